//! The budgets that operators make from their resources.

use std::collections::BTreeMap;

use super::{Duplicate, Workloads};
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
    for budget in expected.values_mut() {
        if let Some(operator) = &mut budget.operator {
            let mover = operator.moved_by.as_ref();
            operator.moves_pods |=
                mover.is_some_and(|name| workloads.iter().any(|(_, it)| it.meta.name == *name));
        }
    }

    let mut clashes = Vec::new();
    for real in budgets
        .iter_mut()
        .filter(|it| !it.is_generated() && !it.is_other_kind())
    {
        let Some(namesake) = expected.remove(&key(real)) else {
            continue;
        };
        let has_other_pods = selects_other_pods(real, &namesake, workloads);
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
        let selected = selected_by(&budget, workloads);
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

fn selects_other_pods(real: &Budget, expected: &Budget, workloads: &Workloads) -> bool {
    let [real, expected] = [real, expected].map(|it| selected_by(it, workloads));
    // If the expected one selects nothing, the operator has been told to use other labels.
    !real.is_empty()
        && !expected.is_empty()
        && !real.iter().any(|it| {
            expected
                .iter()
                .any(|other| other.meta.key() == it.meta.key())
        })
}

fn selected_by<'w>(budget: &Budget, workloads: &'w Workloads) -> Vec<&'w Workload> {
    let in_namespace = workloads.of_namespace(budget.meta.namespace());
    let is_selected = |workload: &&Workload| {
        budget
            .selector
            .as_ref()
            .is_some_and(|selector| workload.label_sets().any(|it| selector.matches(it)))
    };
    in_namespace.filter(is_selected).collect()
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
