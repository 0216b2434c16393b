//! Tells whether an edit changes more of what a root gives than its budgets and the sizes that it is meant to.

use std::collections::{BTreeSet, HashSet};

use serde_json::Value;

use super::observe;
use crate::decode::kinds::KindDefinition;
use crate::model::names::group_of;
use crate::model::{Action, Budget, Edit, KUSTOMIZE_ORIGIN, LIMIT_FIELDS, Str, size_field};
use crate::source::repo::graph::{Node, Reading, Root};
use crate::source::repo::{Repo, deployers};
use crate::yaml::json::{differences, first_document, scalar, text_or_empty};

/// The document at a position, and the path of a field in it.
type Field = (usize, Vec<String>);

/// One repo without and with an edit.
#[derive(Clone, Copy)]
pub struct Comparison<'a> {
    pub before: &'a Repo<'a>,
    /// The same as `before`, but with nothing rendered yet.
    pub control: &'a Repo<'a>,
    pub after: &'a Repo<'a>,
}

impl Comparison<'_> {
    /// What else differs in a node that has been read again, as a noun phrase. The sizes that `edits` change are
    /// no difference.
    pub fn of_nodes(
        self,
        before: &Node,
        after: &Node,
        carriers: &HashSet<Str>,
        edits: &[&Edit],
    ) -> Option<String> {
        let old_texts = before
            .root()
            .and_then(|root| self.before.reader.documents(root));
        let (Some(old), Some(new), Some(old_texts)) = (before.root(), after.root(), old_texts)
        else {
            return Some(format!(
                "perhaps {}, which cannot be rendered here",
                title(before)
            ));
        };
        let Some(new_texts) = self.after.reader.documents(new) else {
            return Some(format!("{}, which would fail", title(before)));
        };
        self.of_texts(old, &old_texts, &new_texts, carriers, edits)
            .or_else(|| of_objects(&before.reading, &after.reading))
    }

    /// The same for two roots that both render.
    pub fn of_roots(self, before: &Root, after: &Root, edit: Option<&Edit>) -> Option<String> {
        self.of_texts(
            before,
            &self.before.reader.documents(before)?,
            &self.after.reader.documents(after)?,
            &HashSet::new(),
            edit.as_slice(),
        )
    }

    fn of_texts(
        self,
        root: &Root,
        old: &[String],
        new: &[String],
        carriers: &HashSet<Str>,
        edits: &[&Edit],
    ) -> Option<String> {
        let resized = edits
            .iter()
            .filter(|edit| matches!(edit.action, Action::Replicas(_)));
        let rules = Rules {
            kinds: self.before.reader.decoder.kinds,
            resized: resized
                .map(|it| (it.object.kind.as_str(), it.object.name.as_str()))
                .collect(),
            carriers,
        };
        rules.difference(old, new, || self.control.reader.documents(root))
    }
}

fn title(node: &Node) -> String {
    let asked_at = node.target().and_then(|target| target.asked_at.as_ref());
    match (node.root(), asked_at) {
        (Some(Root::Release(release)), _) => format!("the release at {}", release.place),
        (Some(Root::Kustomization { build, .. }), _) => {
            format!("the kustomization {}", build.directory)
        }
        (_, Some(place)) => format!("what is deployed at {place}"),
        (_, None) => "a source".to_owned(),
    }
}

/// This is all that plain files are compared by, besides the edits that are observed in them.
fn of_objects(before: &Reading, after: &Reading) -> Option<String> {
    let ranges = |reading| {
        Vec::from_iter(observe::sizes(reading).map(|size| (size.meta.key(), size.highest)))
    };
    let defects = |reading: &Reading| reading.budgets().filter(|it| it.defect.is_some()).count();
    if before.gaps().count() != after.gaps().count() {
        Some("what can be read".to_owned())
    } else if ranges(before) != ranges(after) {
        Some("the size of a workload".to_owned())
    } else if defects(after) > defects(before) {
        Some("whether the API server accepts a budget".to_owned())
    } else {
        None
    }
}

/// What may differ between two renders of one root.
struct Rules<'a> {
    kinds: &'a [KindDefinition],
    /// The kinds and names of the objects whose size may.
    resized: HashSet<(&'a str, &'a str)>,
    /// The names of the ConfigMaps and Secrets that deployers take values from.
    carriers: &'a HashSet<Str>,
}

impl Rules<'_> {
    /// `render_again` repeats the render that gave `old_texts`.
    fn difference(
        &self,
        old_texts: &[String],
        new_texts: &[String],
        render_again: impl FnOnce() -> Option<Vec<String>>,
    ) -> Option<String> {
        // Most documents are the same, and a chart's CRDs take long to parse.
        let parse_those_that_differ = |texts: &[String]| -> Vec<Value> {
            let differs = |(index, _): &(usize, _)| {
                old_texts.len() != new_texts.len() || old_texts.get(*index) != new_texts.get(*index)
            };
            let parsed = texts
                .iter()
                .enumerate()
                .filter(differs)
                .map(|(_, text)| without_origin(first_document(text)));
            parsed.filter(Value::is_object).collect()
        };
        let (mut old, mut new) = (
            parse_those_that_differ(old_texts),
            parse_those_that_differ(new_texts),
        );

        // A budget that comes or goes is an edit, and is judged as one.
        let on_one_side = &budget_names(&old) ^ &budget_names(&new);
        let counts = |document: &Value| {
            is_compared(document, self.carriers)
                && budget_name(document).is_none_or(|name| !on_one_side.contains(&name))
        };
        old.retain(counts);
        new.retain(counts);
        if old.len() != new.len() {
            return Some("which objects there are".to_owned());
        }

        let mut changed = self.changed_fields(&old, &new);
        // A chart may make up a password or a certificate each time.
        if !changed.is_empty()
            && let Some(texts) = render_again()
        {
            let mut again = parse_those_that_differ(&texts);
            again.retain(counts);
            changed = &changed - &self.changed_fields(&old, &again);
        }
        let (index, path) = changed.pop_first()?;
        let document = &old[index];
        Some(format!(
            "`{}` of {} {}",
            path.join("."),
            scalar(&document["kind"]),
            scalar(&document["metadata"]["name"])
        ))
    }

    /// Whether a change of this field is one that shows as an edit.
    fn is_observed(&self, document: &Value, path: &[String]) -> bool {
        let (kind, name) = (
            text_or_empty(&document["kind"]),
            text_or_empty(&document["metadata"]["name"]),
        );
        if kind == Budget::KIND {
            return path.first().is_some_and(|key| key == "spec");
        }
        let makes_budgets = self
            .kinds
            .iter()
            .any(|it| it.kind == kind && !it.budgets.is_empty());
        (makes_budgets
            && path
                .last()
                .is_some_and(|key| LIMIT_FIELDS.contains(&key.as_str())))
            || (self.resized.contains(&(kind, name)) && path == ["spec", size_field(kind)])
    }

    fn changed_fields(&self, old: &[Value], new: &[Value]) -> BTreeSet<Field> {
        let mut changed = BTreeSet::new();
        for (index, (a, b)) in old.iter().zip(new).enumerate() {
            let paths = differences(a, b)
                .into_iter()
                .filter(|path| !self.is_observed(a, path));
            changed.extend(paths.map(|path| (index, path)));
        }
        changed
    }
}

fn budget_name(document: &Value) -> Option<String> {
    (document["kind"] == Budget::KIND).then(|| scalar(&document["metadata"]["name"]))
}

fn budget_names(documents: &[Value]) -> HashSet<String> {
    documents.iter().filter_map(budget_name).collect()
}

/// What a deployer deploys is compared in nodes of its own, so an edit may change its values, in
/// its own object or in a ConfigMap that it reads. Any other ConfigMap is some program's settings.
fn is_compared(document: &Value, carriers: &HashSet<Str>) -> bool {
    let (group, kind) = (
        group_of(text_or_empty(&document["apiVersion"])),
        text_or_empty(&document["kind"]),
    );
    let is_deployer = deployers::kinds()
        .iter()
        .any(|deployer| (deployer.group, deployer.kind) == (group, kind));
    let is_carrier = ["ConfigMap", "Secret"].contains(&kind)
        && carriers.contains(text_or_empty(&document["metadata"]["name"]));
    !(is_deployer || is_carrier)
}

/// That annotation may hold paths in the mirror that was built.
fn without_origin(mut document: Value) -> Value {
    if let Some(Value::Object(annotations)) = document.pointer_mut("/metadata/annotations") {
        annotations.remove(KUSTOMIZE_ORIGIN);
    }
    document
}

#[cfg(test)]
mod tests {
    use super::*;

    const BUDGET: &str =
        "{kind: PodDisruptionBudget, metadata: {name: web}, spec: {minAvailable: 3}}";
    const FIXED: &str =
        "{kind: PodDisruptionBudget, metadata: {name: web}, spec: {maxUnavailable: 1}}";

    fn settings(value: &str) -> String {
        format!("{{kind: ConfigMap, metadata: {{name: s}}, data: {{a: {value}}}}}")
    }

    fn release(group: &str, value: &str) -> String {
        format!(
            "{{apiVersion: {group}/v2, kind: HelmRelease, metadata: {{name: r}}, spec: {{a: {value}}}}}"
        )
    }

    #[test]
    fn only_budgets_and_what_carries_them_may_differ() {
        let (x, y, z) = (&*settings("x"), &*settings("y"), &*settings("z"));
        let [flux_x, flux_y] = ["x", "y"].map(|value| release("helm.toolkit.fluxcd.io", value));
        let [other_x, other_y] = ["x", "y"].map(|value| release("example.com", value));
        let in_settings = Some("`data.a` of ConfigMap s");
        for (is_carrier, old, new, again, expected) in [
            (
                false,
                &[BUDGET, x][..],
                &[FIXED, x][..],
                &[BUDGET, x][..],
                None,
            ),
            (false, &[BUDGET, x], &[FIXED, y], &[BUDGET, x], in_settings),
            (false, &[x], &[y], &[x], in_settings),
            (true, &[BUDGET, x], &[FIXED, y], &[BUDGET, x], None),
            // It differs on every render.
            (false, &[BUDGET, x], &[FIXED, y], &[BUDGET, z], None),
            (
                false,
                &[BUDGET, x],
                &[BUDGET],
                &[BUDGET, x],
                Some("which objects there are"),
            ),
            (false, &[BUDGET, x], &[x], &[BUDGET, x], None),
            (false, &[&*flux_x], &[&*flux_y], &[&*flux_x], None),
            (
                false,
                &[&*other_x],
                &[&*other_y],
                &[&*other_x],
                Some("`spec.a` of HelmRelease r"),
            ),
        ] {
            let carriers = &HashSet::from_iter(is_carrier.then(|| "s".into()));
            let owned = |texts: &[&str]| Vec::from_iter(texts.iter().map(ToString::to_string));
            let found = Rules {
                kinds: &[],
                resized: HashSet::new(),
                carriers,
            }
            .difference(&owned(old), &owned(new), || Some(owned(again)));
            assert_eq!(found.as_deref(), expected, "{old:?} to {new:?}");
        }
    }
}
