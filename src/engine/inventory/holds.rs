//! Recognises the budgets that block on purpose, and the workloads that their controllers guard.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use minijinja::Value;

use super::Workloads;
use crate::decode::holds::{HeldPods, HoldDefinition, HoldingBudget};
use crate::model::{
    Amount, Budget, DrainHold, Exemption, HoldResource, LIMIT_FIELDS, Labels, Lifts, Meta, Str,
    Trouble, TurnedOff, Workload,
};
use crate::text::indexed_list::IndexedList;
use crate::text::template::{self, Template};

#[derive(Debug, Default)]
pub struct Holds {
    definitions: Vec<HoldDefinition>,
    /// The lists that templates read, by controller, namespace and variable.
    lists: HashMap<(Str, Option<Str>, Str), Value>,
    /// The resources that have their controller's budgets turned off.
    pub turned_off: Vec<(Meta, TurnedOff)>,
}

/// What is known of the pods that a budget selects.
pub struct HeldBy {
    /// How many there are at the least; or at the most, if they run once.
    pub count: u64,
    /// Whether all run once, and no controller keeps them running as Longhorn does its own.
    pub run_once: bool,
    /// Whether the budget allows no eviction of them. If it does, its hold has no trouble.
    pub are_blocked: bool,
}

const DOWN: &str = "down";

impl Holds {
    /// It also exempts the workloads that a controller guards.
    pub(super) fn new(
        definitions: &[HoldDefinition],
        resources: Vec<HoldResource>,
        workloads: &mut Workloads,
    ) -> Self {
        let (mut lists, mut turned_off) = (HashMap::<_, Vec<Value>>::new(), Vec::new());
        for resource in resources {
            let key = (
                resource.controller,
                resource.meta.namespace.clone(),
                resource.variable,
            );
            lists
                .entry(key)
                .or_default()
                .push(template::context(&resource.body));
            turned_off.extend(resource.turned_off.map(|it| (resource.meta, it)));
        }

        for workload in workloads.iter_mut() {
            let guards = |hold: &&HoldDefinition| hold.pods.iter().any(|it| it.include(workload));
            let Some(hold) = definitions.iter().find(guards) else {
                continue;
            };
            let controller = Str::from(&hold.controller);
            if workload.available == Some(0) && workload.sizes.max > 0 {
                let key = (
                    controller.clone(),
                    workload.meta.namespace.clone(),
                    DOWN.into(),
                );
                lists
                    .entry(key)
                    .or_default()
                    .push(workload.meta.name.as_str().into());
            }
            workload.exemption = Some(Exemption::Held(controller));
        }
        Self {
            definitions: definitions.to_vec(),
            lists: lists
                .into_iter()
                .map(|(key, list)| (key, IndexedList::of(list)))
                .collect(),
            turned_off,
        }
    }

    /// `None` for an ordinary budget. A template that fails is reported as the hold's trouble, so that a
    /// mistake in a description neither passes unseen nor gets the budget loosened.
    pub fn recognise(&self, budget: &Budget, pods: &HeldBy) -> Option<DrainHold> {
        if budget.is_generated() || budget.operator.is_some() {
            return None;
        }
        self.definitions.iter().find_map(|hold| {
            let mut entries = hold.budgets.iter().filter(|entry| entry.fits(budget, pods));
            entries.find_map(|entry| {
                let variables = self.variables(hold, budget, pods);
                describe(&hold.controller, entry, &variables, pods).unwrap_or_else(|error| {
                    Some(DrainHold {
                        controller: hold.controller.clone(),
                        lifts: entry.lifts,
                        domain_label: None,
                        needs_nodes: BTreeSet::new(),
                        until: format!("{} lets go", hold.controller),
                        help: format!("fix the entry for {} under `holds`", hold.controller),
                        trouble: Some(Trouble::Stuck(error)),
                    })
                })
            })
        })
    }

    fn variables(&self, hold: &HoldDefinition, budget: &Budget, pods: &HeldBy) -> Value {
        let selected = selected_labels(budget);
        let mut variables = BTreeMap::<&str, Value>::from([
            ("name", budget.meta.name.as_str().into()),
            ("ns", budget.meta.namespace().unwrap_or_default().into()),
            (
                "labels",
                template::context(&BTreeMap::from_iter(selected.iter())),
            ),
            (
                "owner",
                budget.owned_by.as_ref().map_or("", |it| &it.name).into(),
            ),
            ("pods", pods.count.into()),
        ]);
        for field in LIMIT_FIELDS {
            let amount = budget
                .limit
                .filter(|it| it.field() == field)
                .map(|it| it.amount());
            variables.insert(field, template::context(&amount.map(Amount::to_json)));
        }
        for name in hold.resources.keys().map(String::as_str).chain([DOWN]) {
            let key = (
                Str::from(&hold.controller),
                budget.meta.namespace.clone(),
                name.into(),
            );
            let list = self.lists.get(&key).cloned();
            variables.insert(name, list.unwrap_or_else(|| IndexedList::of(Vec::new())));
        }
        variables.into()
    }
}

fn describe(
    controller: &str,
    entry: &HoldingBudget,
    variables: &Value,
    pods: &HeldBy,
) -> Result<Option<DrainHold>, String> {
    if let Some(when) = &entry.when
        && !template::is_true(&template::evaluate(when.as_str(), variables)?)
    {
        return Ok(None);
    }
    let mut hold = DrainHold {
        controller: controller.to_owned(),
        lifts: entry.lifts,
        domain_label: entry.domain_label.as_ref().map(Str::from),
        needs_nodes: node_lists(entry.needs_nodes.as_ref(), variables)?,
        until: line(&entry.until, variables)?,
        help: line(&entry.help, variables)?,
        trouble: None,
    };
    let troubles = [
        (&entry.stuck, Trouble::Stuck as fn(String) -> Trouble),
        (&entry.waiting, Trouble::Waiting),
    ];
    for (definition, kind) in troubles {
        if let Some(definition) = definition.as_ref().filter(|_| pods.are_blocked) {
            let reason = line(&definition.reason, variables)?;
            if template::is_true(&reason.as_str().into()) {
                (hold.trouble, hold.help) =
                    (Some(kind(reason)), line(&definition.help, variables)?);
                break;
            }
        }
    }
    // No drain lifts such a hold, so it is never all right that it blocks.
    if pods.are_blocked && entry.lifts == Lifts::WhenHealthy && hold.trouble.is_none() {
        hold.trouble = Some(Trouble::Waiting(format!(
            "{controller} waits until {}",
            hold.until
        )));
    }
    Ok(Some(hold))
}

fn node_lists(
    template: Option<&Template>,
    variables: &Value,
) -> Result<BTreeSet<BTreeSet<Str>>, String> {
    let text = template.map(|it| line(it, variables)).transpose()?;
    let lists = text.iter().flat_map(|it| it.split(';'));
    let lists = lists.map(|list| BTreeSet::from_iter(list.split_whitespace().map(Str::from)));
    Ok(lists.filter(|it| !it.is_empty()).collect())
}

/// A template's text on one line, with single spaces.
fn line(template: &Template, variables: &Value) -> Result<String, String> {
    let text = template::render(template.as_str(), variables)?;
    Ok(Vec::from_iter(text.split_whitespace()).join(" "))
}

/// The labels for which a budget's selector allows one value only.
fn selected_labels(budget: &Budget) -> Labels {
    let requirements = budget.selector.iter().flat_map(|it| it.requirements());
    requirements
        .filter_map(|requirement| match requirement.required_values()? {
            [only] => Some((requirement.key.clone(), only.clone())),
            _ => None,
        })
        .collect()
}

impl HeldPods {
    fn include(&self, workload: &Workload) -> bool {
        has_labels(&workload.labels, &self.labels)
            && has_labels(&workload.meta.labels, &self.workload_labels)
            && self
                .namespace
                .as_ref()
                .is_none_or(|it| workload.meta.namespace() == Some(it))
    }
}

impl HoldingBudget {
    fn fits(&self, budget: &Budget, pods: &HeldBy) -> bool {
        let owner = budget.owned_by.as_ref().map(|it| it.kind.as_str());
        (pods.run_once || !self.pods_run_once)
            && self.owner.as_ref().is_none_or(|kind| owner == Some(kind))
            && self
                .name
                .as_ref()
                .is_none_or(|name| is_like(&budget.meta.name, name))
            && (self.labels.is_empty() || has_labels(&selected_labels(budget), &self.labels))
    }
}

fn has_labels(labels: &Labels, wanted: &BTreeMap<String, String>) -> bool {
    let has =
        |(key, pattern): (&String, &String)| labels.get(key).is_some_and(|it| is_like(it, pattern));
    wanted.iter().all(has)
}

/// A `*` in the pattern stands for any text. Unlike in a glob, no other character is special.
fn is_like(text: &str, pattern: &str) -> bool {
    let mut parts = pattern.split('*');
    let (Some(first), Some(last)) = (parts.next(), parts.next_back()) else {
        return text == pattern;
    };
    text.strip_prefix(first)
        .and_then(|rest| rest.strip_suffix(last))
        .and_then(|middle| parts.try_fold(middle, |rest, part| Some(rest.split_once(part)?.1)))
        .is_some()
}

#[cfg(test)]
mod tests {
    use super::is_like;

    #[test]
    fn a_star_stands_for_any_text() {
        for (text, pattern, expected) in [
            ("osd", "osd", true),
            ("osd-1", "osd", false),
            ("", "*", true),
            ("osd-", "osd-*", true),
            ("a", "a*a", false),
            ("a-b-c", "a**-*c", true),
            ("a-c-b", "a*b*c*", false),
        ] {
            assert_eq!(is_like(text, pattern), expected, "{text} {pattern}");
        }
    }
}
