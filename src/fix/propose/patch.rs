//! The places where a kustomization gives a budget its number or a workload its size, and the patches that
//! could override those.

use serde_json::{Value, json};

use super::file::File;
use super::{Aim, Fixer, Proposal, are_alike, in_form_of};
use crate::model::{Action, Limit, Place, Subject};
use crate::source::repo::graph::{Node, Release, Root};
use crate::source::repo::scan::Kustomization;
use crate::text::paths;
use crate::yaml::edit::{self, Address, Operation, Scalar};
use crate::yaml::json::scalar;

/// How many places that look as if they set the number are tried.
const MOST_PLACES: usize = 6;

/// An operator's budget is in no manifest that a patch could reach.
pub(super) fn new_patches(fixer: &Fixer, node: &Node, aim: Aim) -> Vec<Proposal> {
    let operations = json_patch(aim);
    if aim.budget.operator.is_some() || operations.is_empty() {
        return Vec::new();
    }
    adding_patch(fixer, node, &aim.edit.object, &operations.into())
}

fn json_patch(aim: Aim) -> Vec<Value> {
    let operation = |name: &str, path: &str, value: Value| json!({"op": name, "path": format!("/spec/{path}"), "value": value});
    let old_selector = aim.budget.selector.as_ref();
    let fields = aim.edit.fields().into_iter();
    match (&aim.edit.action, aim.budget.limit) {
        (Action::Limit(new), Some(old)) if old.field() == new.field() => fields
            .map(|(field, value)| operation("replace", field, value))
            .collect(),
        (Action::Limit(_), Some(old)) => {
            let remove = json!({"op": "remove", "path": format!("/spec/{}", old.field())});
            [remove]
                .into_iter()
                .chain(fields.map(|(field, value)| operation("add", field, value)))
                .collect()
        }
        (Action::Selector(new), _) => {
            let added = new.added_to(old_selector).map(|it| it.to_json());
            if old_selector.is_some_and(|old| old.match_expressions().next().is_some()) {
                added
                    .map(|it| operation("add", "selector/matchExpressions/-", it))
                    .collect()
            } else {
                vec![operation(
                    "add",
                    "selector/matchExpressions",
                    added.collect(),
                )]
            }
        }
        _ => fields
            .map(|(field, value)| operation("add", field, value))
            .collect(),
    }
}

/// The deployer and the patches come before the budget's own file, since they would override that.
pub(super) fn where_it_is_written(fixer: &Fixer, node: &Node, aim: Aim) -> Vec<Proposal> {
    let budget = aim.budget;
    let (Some(old), Some(Root::Kustomization { build, variables })) =
        (aim.old_number(), node.root())
    else {
        return Vec::new();
    };
    let mut paths = node.reading.reached.clone();
    paths.extend(asked_at(node).map(|place| place.source().to_owned()));
    let mut files: Vec<File> = paths.iter().filter_map(|it| fixer.file(it)).collect();
    files.extend(
        fixer
            .file(budget.meta.place.source())
            .filter(|it| !paths.contains(&*it.path)),
    );

    // A variable may have any name, and be in any ConfigMap of the environment.
    let own_text = fixer
        .tree()
        .read_if_file(budget.meta.place.source())
        .unwrap_or_default();
    let is_variable = |key: &str| variables.is_some() && own_text.contains(&format!("${{{key}"));
    if variables.is_some() {
        files.extend(
            fixer
                .files_with("ConfigMap")
                .into_iter()
                .filter(|it| !paths.contains(&*it.path)),
        );
    }

    let mut places = Vec::new();
    for file in &files {
        let roots = edit::roots(&file.text);
        for scalar in edit::scalars(&file.text) {
            let is_likely = aim.is_hinted_by(&scalar.keys)
                || scalar.keys.last().is_some_and(|it| is_variable(it));
            if is_likely && are_alike(&scalar.value, &old) {
                let name = roots[scalar.address.document]["metadata"]["name"].as_str();
                let is_for_another = name.is_some_and(|it| !aim.edit.object.name.contains(it));
                let is_own = *file.path == *budget.meta.place.source();
                places.push((
                    (is_own, is_for_another, file.distance_from(&build.directory)),
                    file,
                    scalar,
                ));
            }
        }
    }
    places.sort_by_key(|(order, ..)| *order);
    places
        .iter()
        .take(MOST_PLACES)
        .flat_map(|(_, file, scalar)| at(file, scalar, aim))
        .collect()
}

/// A release's own patches come after its chart, so they win over any value.
pub(super) fn in_post_renderer(fixer: &Fixer, release: &Release, aim: Aim) -> Vec<Proposal> {
    let file = fixer
        .file(release.place.source())
        .filter(|_| !release.patches.is_empty());
    let (Some(file), Some(old)) = (file, aim.old_number()) else {
        return Vec::new();
    };
    let sets_number = |scalar: &Scalar| {
        scalar.keys.iter().any(|it| it == "patch")
            && aim.is_hinted_by(&scalar.keys)
            && are_alike(&scalar.value, &old)
    };
    let places = edit::scalars(&file.text).into_iter().filter(sets_number);
    places
        .take(MOST_PLACES)
        .flat_map(|scalar| at(&file, &scalar, aim))
        .collect()
}

/// Changes a value that may be the number which the aim replaces.
fn at(file: &File, scalar: &Scalar, aim: Aim) -> Vec<Proposal> {
    let Some((field, value)) = aim.edit.fields().pop() else {
        return Vec::new();
    };
    let old_field = match aim.edit.action {
        Action::Limit(_) => aim.budget.written_limit().map_or(field, Limit::field),
        _ => field,
    };
    let (address, key) = (
        &scalar.address,
        scalar.keys.last().map_or("", String::as_str),
    );
    let set = Operation::Set(in_form_of(&scalar.value, &value));

    let ways = if field == old_field {
        vec![vec![(address.clone(), set)]]
    } else if key == old_field && !scalar.is_of_pair {
        let other = (address.up(1).at(&[field]), set);
        vec![
            vec![
                (address.clone(), Operation::Rename(field.to_owned())),
                other.clone(),
            ],
            // A patch must also take out the field that its base has.
            vec![(address.clone(), Operation::Set(Value::Null)), other],
        ]
    } else {
        Vec::new()
    };
    ways.iter()
        .filter_map(|operations| file.changing(scalar, key, operations))
        .collect()
}

/// Adds a patch for `target` to the kustomization that is built, or else to the object that deploys it.
pub(super) fn adding_patch(
    fixer: &Fixer,
    node: &Node,
    target: &Subject,
    patch: &Value,
) -> Vec<Proposal> {
    let own = match node.root() {
        Some(Root::Kustomization { build, .. }) => {
            Kustomization::load(fixer.tree(), &build.directory)
        }
        _ => None,
    };
    let mut lists = Vec::from_iter(own.as_ref().and_then(|it| {
        Some((
            fixer.file(&it.file)?,
            Address::of_document(0).at(&["patches"]),
        ))
    }));
    lists.extend(list_in_deployer(fixer, node, own.is_some()));

    // A kustomization patches first, and renames afterwards.
    let affix = |key: &str| {
        own.as_ref()
            .map(|it| scalar(&it.body[key]))
            .unwrap_or_default()
    };
    let name = target
        .name
        .strip_prefix(&affix("namePrefix"))
        .unwrap_or(&target.name);
    let name = name.strip_suffix(&affix("nameSuffix")).unwrap_or(name);
    let mut targets = vec![json!({"kind": target.kind, "name": name})];
    targets.extend(
        target
            .namespace
            .as_ref()
            .map(|it| json!({"kind": target.kind, "name": name, "namespace": it})),
    );

    let mut proposals = Vec::new();
    for (file, list) in &lists {
        for target in &targets {
            let item = Operation::Append(json!({"patch": edit::to_block(patch), "target": target}));
            proposals.extend(file.with(
                &[(list.clone(), item)],
                format!("through a new patch in {}", file.path),
            ));
        }
    }
    proposals
}

/// Flux patches any directory, and Argo CD only a kustomization.
fn list_in_deployer(fixer: &Fixer, node: &Node, is_kustomization: bool) -> Option<(File, Address)> {
    let place = asked_at(node)?;
    let file = fixer
        .file(place.source())
        .filter(|it| !paths::is_kustomization(&it.path))?;
    let index = edit::scalars(&file.text)
        .into_iter()
        .find(|it| it.line >= place.line)?
        .address
        .document;
    let document = edit::roots(&file.text).swap_remove(index);
    let keys: &[&str] = match document["kind"].as_str()? {
        "Kustomization" => &["spec", "patches"],
        "Application" if is_kustomization && document["spec"]["source"].is_object() => {
            &["spec", "source", "kustomize", "patches"]
        }
        _ => return None,
    };
    Some((file, Address::of_document(index).at(keys)))
}

fn asked_at(node: &Node) -> Option<&Place> {
    node.target()?.asked_at.as_ref()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Amount, Budget, Edit, Meta, PolicyApi, Selector};
    use crate::source::repo::files::Tree;
    use crate::text::splice::Splice;

    #[test]
    fn a_number_is_changed_in_the_form_that_it_is_written_in() {
        let (old, two) = (
            Limit::MinAvailable(Amount::Count(3)),
            Limit::MinAvailable(Amount::Count(2)),
        );
        let json_patch = "- {op: add, path: /spec/minAvailable, value: 3}";
        for (text, limit, expected) in [
            ("minAvailable: 3", two, &["minAvailable: 2"][..]),
            // A Flux variable must stay text.
            ("KEEP: '3'", two, &["KEEP: '2'"]),
            // A strategic merge patch may have to take out the field that its base has.
            (
                "minAvailable: 3",
                Limit::ONE_AT_A_TIME,
                &["maxUnavailable: 1", "maxUnavailable: 1\nminAvailable: null"],
            ),
            (json_patch, Limit::ONE_AT_A_TIME, &[]),
            (
                json_patch,
                two,
                &["- {op: add, path: /spec/minAvailable, value: 2}"],
            ),
        ] {
            let top = tempfile::tempdir().unwrap();
            std::fs::write(top.path().join("a.yaml"), text).unwrap();
            let tree = Tree::exported(top.path().canonicalize().unwrap(), ".", Vec::new());
            let file = File::open(&tree, "a.yaml", ".").unwrap();
            let scalar = edit::scalars(text).pop().unwrap();
            let meta = Meta::new(
                "policy/v1",
                Budget::KIND,
                None,
                "web",
                Place::in_file("a.yaml"),
            );
            let edit = &Edit {
                object: (&meta).into(),
                action: Action::Limit(limit),
            };
            let budget = &Budget::new(meta, PolicyApi::V1, Some(old), Selector::default());
            let proposals = at(
                &file,
                &scalar,
                Aim {
                    edit,
                    budget,
                    size: None,
                },
            );
            let edited = proposals
                .iter()
                .map(|proposal| Splice::apply_all(text, [&proposal.splice].into_iter()));
            assert_eq!(Vec::from_iter(edited), expected, "{text}");
        }
    }
}
