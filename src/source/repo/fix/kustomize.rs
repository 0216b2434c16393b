//! The places where a kustomization, or an operator's resource, gives a budget its number, and the
//! patches that could override it.

use serde_json::{Value, json};

use super::{File, Fixer, Proposal, Wanted, are_alike, has_hint, in_form_of};
use crate::model::{Limit, Meta};
use crate::source::repo::Rendering;
use crate::source::repo::json::scalar;
use crate::source::repo::kustomization::Kustomization;
use crate::source::repo::render::Release;
use crate::source::repo::root::Root;
use crate::text::paths;
use crate::yaml::edit::{self, Address, Operation, Scalar};

/// How many places that look as if they set the number are tried.
const MOST_PLACES: usize = 6;

pub fn proposals(fixer: &Fixer, rendering: &Rendering, wanted: Wanted) -> Vec<Proposal> {
    let budget = wanted.budget;
    let (mut proposals, added) = (
        where_it_is_written(fixer, rendering, wanted),
        wanted.limits.first(),
    );
    if let Some(&limit) = added.filter(|_| budget.operator.is_none()) {
        let operation = |name: &str, limit: Limit| json!({"op": name, "path": format!("/spec/{}", limit.field()), "value": limit.amount().to_json()});
        let patch = match budget.limit {
            Some(old) if old.field() == limit.field() => json!([operation("replace", limit)]),
            Some(old) => {
                json!([{"op": "remove", "path": format!("/spec/{}", old.field())}, operation("add", limit)])
            }
            None => json!([operation("add", limit)]),
        };
        proposals.extend(adding_patch(fixer, rendering, &budget.meta, &patch, limit));
    }
    proposals
}

/// The deployer and the patches come before the budget's own file, since they would override that.
fn where_it_is_written(fixer: &Fixer, rendering: &Rendering, wanted: Wanted) -> Vec<Proposal> {
    let budget = wanted.budget;
    let (Some(old), Root::Kustomization { build, variables }) = (budget.limit, &rendering.root)
    else {
        return Vec::new();
    };
    let mut paths = fixer.repos.before.renderer.kustomize.prepare(build).named;
    paths.extend(rendering.deployer.iter().map(|it| it.source().to_owned()));
    let mut files: Vec<File> = paths.iter().filter_map(|it| fixer.file(it)).collect();
    files.extend(
        fixer
            .file(budget.meta.place.source())
            .filter(|it| !paths.contains(&it.path)),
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
                .filter(|it| wanted.reached.contains(&it.path) && !paths.contains(&it.path)),
        );
    }

    let mut places = Vec::new();
    for file in &files {
        let roots = edit::roots(&file.text);
        for scalar in edit::scalars(&file.text) {
            let is_likely =
                has_hint(&scalar.keys) || scalar.keys.last().is_some_and(|it| is_variable(it));
            if is_likely && are_alike(&scalar.value, &old.amount().to_json()) {
                let name = roots[scalar.address.document]["metadata"]["name"].as_str();
                let is_for_another = name.is_some_and(|it| !budget.meta.name.contains(it));
                let is_own = file.path == budget.meta.place.source();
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
        .flat_map(|(_, file, scalar)| at(file, scalar, old, wanted.limits))
        .collect()
}

/// A release's own patches come after its chart, so they win over any value.
pub fn in_post_renderer(fixer: &Fixer, release: &Release, wanted: Wanted) -> Vec<Proposal> {
    let file = fixer
        .file(release.place.source())
        .filter(|_| !release.patches.is_empty());
    let (Some(file), Some(old)) = (file, wanted.budget.limit) else {
        return Vec::new();
    };
    let sets_number = |scalar: &Scalar| {
        scalar.keys.iter().any(|it| it == "patch")
            && has_hint(&scalar.keys)
            && are_alike(&scalar.value, &old.amount().to_json())
    };
    let places = edit::scalars(&file.text).into_iter().filter(sets_number);
    places
        .take(MOST_PLACES)
        .flat_map(|scalar| at(&file, &scalar, old, wanted.limits))
        .collect()
}

/// The best new number for the same field, and the best of all if that is for the other field.
fn at(file: &File, scalar: &Scalar, old: Limit, limits: &[Limit]) -> Vec<Proposal> {
    let (address, key) = (
        &scalar.address,
        scalar.keys.last().map_or("", String::as_str),
    );
    let set = |limit: Limit| Operation::Set(in_form_of(&scalar.value, &limit.amount().to_json()));

    let mut ways = Vec::new();
    if let Some(&best) = limits
        .first()
        .filter(|it| it.field() != old.field() && key == old.field() && !scalar.is_of_pair)
    {
        let other = (address.up(1).at(&[best.field()]), set(best));
        ways.push((
            best,
            vec![
                (address.clone(), Operation::Rename(best.field().to_owned())),
                other.clone(),
            ],
        ));
        // A patch must also take out the field that its base has.
        ways.push((
            best,
            vec![(address.clone(), Operation::Set(Value::Null)), other],
        ));
    }
    if let Some(&same) = limits.iter().find(|it| it.field() == old.field()) {
        ways.push((same, vec![(address.clone(), set(same))]));
    }
    ways.iter()
        .filter_map(|(limit, operations)| file.changing(scalar, key, operations, Some(*limit)))
        .collect()
}

/// For the field of an operator's resource that a budget is made from.
pub fn in_resource(fixer: &Fixer, wanted: Wanted) -> Vec<Proposal> {
    let (budget, place) = (wanted.budget, &wanted.budget.limit_at);
    let Some(file) = fixer.file(place.source()) else {
        return Vec::new();
    };
    let scalars = edit::scalars(&file.text);
    let Some(old) = budget.limit else {
        // An empty `podDisruptionBudget: {}` is the only value on its line.
        let (line, limit) = (
            file.text
                .lines()
                .nth(place.line.saturating_sub(1) as usize)
                .unwrap_or_default(),
            wanted.limits[0],
        );
        let lines = file.text.split_inclusive('\n').zip(1..);
        let filled = |(text, number): (&str, u32)| {
            if number == place.line {
                text.replace("{}", &format!("{{{limit}}}"))
            } else {
                text.to_owned()
            }
        };
        let how = format!("through {}:{}", file.path, place.line);
        let proposal = Proposal {
            path: file.path.clone(),
            text: lines.map(filled).collect(),
            limit: Some(limit),
            changes: Some(place.clone()),
            how,
        };
        return Vec::from_iter((line.matches("{}").count() == 1).then_some(proposal));
    };

    match scalars
        .iter()
        .find(|it| (it.line, it.column) == (place.line, place.column))
    {
        // The operator works `minAvailable` out from how many may go.
        Some(scalar) if scalar.keys.last().is_some_and(|it| it != old.field()) => {
            let operation = (scalar.address.clone(), Operation::Set(json!(1)));
            Vec::from_iter(file.changing(scalar, Limit::ONE_AT_A_TIME.field(), &[operation], None))
        }
        Some(scalar) => at(&file, scalar, old, wanted.limits),
        None => Vec::new(),
    }
}

/// Adds a patch for `target` to the kustomization that is built, or else to the object that deploys it.
pub fn adding_patch(
    fixer: &Fixer,
    rendering: &Rendering,
    target: &Meta,
    patch: &Value,
    limit: Limit,
) -> Vec<Proposal> {
    let own = match &rendering.root {
        Root::Kustomization { build, .. } => Kustomization::load(fixer.tree(), &build.directory),
        _ => None,
    };
    let mut lists = Vec::from_iter(own.as_ref().and_then(|it| {
        Some((
            fixer.file(&it.file)?,
            Address::of_document(0).at(&["patches"]),
        ))
    }));
    lists.extend(list_in_deployer(fixer, rendering, own.is_some()));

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
            .namespace()
            .map(|it| json!({"kind": target.kind, "name": name, "namespace": it})),
    );

    let mut proposals = Vec::new();
    for (file, list) in &lists {
        for target in &targets {
            let item = Operation::Append(json!({"patch": edit::to_block(patch), "target": target}));
            proposals.extend(file.with(
                &[(list.clone(), item)],
                Some(limit),
                format!("through a new patch in {}", file.path),
            ));
        }
    }
    proposals
}

/// Flux patches any directory, and Argo CD only a kustomization.
fn list_in_deployer(
    fixer: &Fixer,
    rendering: &Rendering,
    is_kustomization: bool,
) -> Option<(File, Address)> {
    let place = rendering.deployer.as_ref()?;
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
