//! The budgets that operators make from their resources.

use std::collections::{BTreeMap, HashSet};

use super::{ByLabel, Duplicate, Workloads};
use crate::model::{Amount, Budget, Limit, Workload};

/// Adds each expected budget, unless the source shows the real one, or shows that there is none.
/// `budgets` is sorted by key, and stays so. Returns the hand-written ones that take an operator's name.
pub(super) fn add(
    budgets: &mut Vec<Budget>,
    expected: Vec<Budget>,
    workloads: &Workloads,
) -> Vec<Duplicate> {
    if expected.is_empty() {
        return Vec::new();
    }

    let key = |budget: &Budget| (budget.meta.namespace.clone(), budget.meta.name.clone());
    let mut expected: BTreeMap<_, Budget> = expected.into_iter().map(|it| (key(&it), it)).collect();
    let names = HashSet::<&str>::from_iter(workloads.iter().map(|(_, it)| it.meta.name.as_str()));
    for budget in expected.values_mut() {
        if let Some(operator) = &mut budget.operator {
            let mover = operator.moved_by.as_ref();
            operator.moves_pods |= mover.is_some_and(|name| names.contains(name.as_str()));
        }
    }

    let by_label = ByLabel::of_pods(workloads);
    let selected_by = |budget: &Budget| selected_by(budget, workloads, &by_label);
    let mut clashes = Vec::new();
    for real in budgets
        .iter_mut()
        .filter(|it| !it.is_generated() && !it.is_other_kind())
    {
        let Some(namesake) = expected.remove(&key(real)) else {
            continue;
        };
        let has_other_pods = are_other_pods(&selected_by(real), &selected_by(&namesake));
        if real.meta.controller.is_some() || (real.is_live() && !has_other_pods) {
            real.operator = namesake.operator;
            continue;
        }

        clashes.push(Duplicate {
            kept: real.meta.clone(),
            earlier: namesake.meta.place.clone(),
        });
        if has_other_pods {
            expected.insert(key(real), namesake);
        }
    }

    for mut budget in expected.into_values() {
        let selected = selected_by(&budget);
        // If it has made the pods and not this budget, its own config has turned budgets off.
        if selected.iter().any(|it| !it.live.is_empty()) {
            continue;
        }
        if let Some(all_but) = budget.all_but() {
            keep_all_but(&mut budget, all_but, &selected);
        }
        budgets.push(budget);
    }
    budgets.sort_by(|a, b| a.meta.key().cmp(&b.meta.key()));
    clashes
}

fn are_other_pods(real: &[&Workload], expected: &[&Workload]) -> bool {
    // If the expected one selects nothing, the operator has been told to use other labels.
    !real.is_empty()
        && !expected.is_empty()
        && !real.iter().any(|it| {
            expected
                .iter()
                .any(|other| other.meta.key() == it.meta.key())
        })
}

fn selected_by<'w>(
    budget: &Budget,
    workloads: &'w Workloads,
    by_label: &ByLabel,
) -> Vec<&'w Workload> {
    let (Some(selector), namespace) = (&budget.selector, budget.meta.namespace()) else {
        return Vec::new();
    };
    let (labels, scope) = (selector.match_labels(), workloads.in_namespace(namespace));
    let lists = labels
        .iter()
        .map(|(key, value)| by_label.get(key, value, &scope));
    let candidates = match lists.min_by_key(|list| list.len()) {
        Some(rarest) => Vec::from_iter(rarest.iter().map(|id| &workloads[*id])),
        None => Vec::from_iter(workloads.of_namespace(namespace)),
    };
    let is_selected = |workload: &&Workload| workload.label_sets().any(|it| selector.matches(it));
    candidates.into_iter().filter(is_selected).collect()
}

/// The operator follows the size, so where that varies its budget acts as a `maxUnavailable` would.
/// The lowest size gives the same verdict.
fn keep_all_but(budget: &mut Budget, all_but: u32, selected: &[&Workload]) {
    let pods = selected
        .iter()
        .filter(|it| it.class.takes_budget())
        .map(|it| it.sizes.min)
        .fold(0, u32::saturating_add);
    budget.limit = Some(Limit::MinAvailable(Amount::Count(
        pods.saturating_sub(all_but),
    )));
}
