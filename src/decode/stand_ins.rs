//! Recognises an operator's budget where its custom resource was not read, as in kubectl's output.
//!
//! The labels that the budget selects give the resource's name, and its pods give its size. That is
//! enough to ask the catalogue whether the operator moves the pods.

use std::collections::{HashMap, HashSet};

use serde_json::{Value, json};

use crate::decode::Decoder;
use crate::decode::kinds::{BudgetDefinition, KindDefinition};
use crate::model::{Budget, Object, Origin, OwnedPods, Selector};
use crate::text::template::Template;

/// The budgets that operators are expected to make, for those that no resource accounts for.
pub fn operator_budgets(decoder: Decoder, objects: &[Object]) -> Vec<Object> {
    let budgets = || objects.iter().filter_map(Object::budget);
    let expected: HashSet<_> = budgets()
        .filter(|it| it.operator.is_some())
        .map(|it| it.meta.key())
        .collect();

    let mut pods_by_namespace = HashMap::<_, Vec<&OwnedPods>>::new();
    for object in objects {
        if let Object::OwnedPods(pods) = object {
            pods_by_namespace
                .entry(pods.meta.namespace())
                .or_default()
                .push(pods);
        }
    }

    let mut found = Vec::new();
    for budget in budgets().filter(|it| it.is_live() && !expected.contains(&it.meta.key())) {
        let pods = pods_by_namespace
            .get(&budget.meta.namespace())
            .map_or(&[][..], Vec::as_slice);
        for kind in decoder.kinds {
            let mut definitions = kind.budgets.iter();
            if let Some(resource) = definitions.find_map(|it| resource_for(budget, it, kind, pods))
            {
                found.extend(namesake(decoder, &resource, budget));
            }
        }
    }
    found
}

/// `pods` are those of the budget's namespace.
fn resource_for(
    budget: &Budget,
    definition: &BudgetDefinition,
    kind: &KindDefinition,
    pods: &[&OwnedPods],
) -> Option<Value> {
    if definition.moves_pods.is_none() && definition.moved_by.is_none() {
        return None;
    }
    let (key, _) = definition
        .labels
        .iter()
        .find(|(_, value)| variable_of(value) == Some("name"))?;
    let selected = budget.selector.as_ref()?.match_labels();
    let name = selected.get(key)?;

    let mut resource = json!({
        "apiVersion": kind.api_version,
        "kind": kind.kind,
        "metadata": {"name": name, "namespace": budget.meta.namespace},
        "spec": {},
    });
    let workload = kind.pods.first()?;
    let size_at = workload.size_at.as_ref().map(Template::as_str);
    let size_path = size_at.or(variable_of(&workload.replicas));
    if let Some(field) = size_path.and_then(|it| it.strip_prefix("spec.")) {
        let labels = workload
            .labels
            .iter()
            .map(|(key, it)| (key, it.as_str().replace("{{ name }}", name)));
        let selector = Selector::of(&labels.collect());
        let own = pods.iter().filter(|it| selector.matches(&it.meta.labels));
        let place = field
            .split('.')
            .fold(&mut resource["spec"], |map, key| &mut map[key]);
        *place = own.map(|it| it.count).sum::<u32>().max(1).into();
    }
    Some(resource)
}

/// `spec.size` for the template `{{ spec.size }}`.
fn variable_of(template: &Template) -> Option<&str> {
    let inside = template
        .as_str()
        .strip_prefix("{{")?
        .strip_suffix("}}")?
        .trim();
    let is_path = inside
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || c == '.');
    is_path.then_some(inside)
}

/// The one of the resource's budgets that has this one's name.
fn namesake(decoder: Decoder, resource: &Value, budget: &Budget) -> Option<Object> {
    decoder
        .stream(&resource.to_string(), Origin::Cluster)
        .into_iter()
        .find(|it| matches!(it, Object::Budget(it) if it.meta.key() == budget.meta.key()))
}
