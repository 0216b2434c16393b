//! Gives a cluster's objects their places in the repo, and the remedies and edits that were found there.

use std::sync::Arc;

use super::compare::Comparison;
use super::sizes::Size;
use crate::engine::coverage::SelectedPods;
use crate::engine::environment::{Environment, Traced};
use crate::model::{Edit, Remedy, Subject};

/// Only the places of values change. That of an object's name still says that it is live.
pub(super) fn sizes_and_places(
    live: &mut Environment,
    declared: &Environment,
    comparison: &Comparison,
) {
    for pair in &comparison.workloads {
        let (workload, source) = (
            &mut live.inventory.workloads[pair.live],
            &declared.inventory.workloads[pair.declared],
        );
        match pair.size {
            Size::AutoscalerNotListed => {
                (workload.sizes, workload.scaled_by) = (source.sizes, source.scaled_by.clone())
            }
            Size::Pending | Size::Drifted => {
                workload.drifts = workload.sizes.union(source.sizes).max > 1
            }
            Size::AsDeclared if !workload.size_source.is_unknown() => workload.drifts = false,
            Size::AsDeclared | Size::OnlyLive | Size::Paused => {}
        }

        // A note on the size would otherwise point at a line that has another.
        if !pair.size.differs() {
            workload.replicas_at = source.replicas_at.clone();
            if let (Some(autoscaler), Some(source)) = (&mut workload.scaled_by, &source.scaled_by) {
                (autoscaler.min_at, autoscaler.max_at) =
                    (source.min_at.clone(), source.max_at.clone());
            }
        }
    }

    for pair in &comparison.budgets {
        let (budget, source) = (
            &mut live.inventory.budgets[pair.live],
            &declared.inventory.budgets[pair.declared],
        );
        (budget.limit_at, budget.selector_at) =
            (source.limit_at.clone(), source.selector_at.clone());
        if !pair.is_same {
            // The file has another value than the one that a finding is about.
            budget.limit_at.excerpt = Default::default();
            budget.selector_at.excerpt = Default::default();
        }
    }
}

/// Each remedy is for the budget of that name in the repo.
pub fn take_remedies(
    live: &mut Environment,
    declared: &Environment,
    remedies: impl Iterator<Item = (Subject, Remedy)>,
) {
    let Traced::Live { traces, .. } = &mut live.traced else {
        return;
    };
    for (budget, mut remedy) in remedies {
        let trace =
            live_name(declared, &budget).and_then(|name| Arc::make_mut(traces).get_mut(name));
        if let Some(trace) = trace {
            remedy
                .ways
                .iter_mut()
                .flat_map(|way| &mut way.edits)
                .for_each(|edit| rename(edit, declared));
            trace.remedy = Some(remedy.into());
        }
    }
}

/// Takes the repo's edits as made and synced.
pub fn take_edits(live: &mut Environment, declared: &Environment, mut edits: Vec<Edit>) {
    edits.iter_mut().for_each(|edit| rename(edit, declared));
    live.inventory.apply(&edits);
}

fn live_name<'e>(declared: &'e Environment, object: &Subject) -> Option<&'e Subject> {
    match &declared.traced {
        Traced::Declared { live_names, .. } => live_names.get(object),
        _ => None,
    }
}

fn rename(edit: &mut Edit, declared: &Environment) {
    if let Some(name) = live_name(declared, &edit.object) {
        edit.object = name.clone();
    }
}

/// The repo's generated budgets that allow no eviction at the sizes to which their workloads have drifted.
pub fn blocked_by_drift<'e>(
    live: &'e Environment,
    declared: &'e Environment,
) -> impl Iterator<Item = Subject> {
    let generated = declared
        .inventory
        .budgets
        .iter()
        .filter(|budget| budget.is_generated());
    generated.filter_map(|stored| {
        let name = Subject::from(&stored.meta);
        let budget = &live.inventory.budgets[live.inventory.budget(live_name(declared, &name)?)?];
        let workload =
            &live.inventory.workloads[live.inventory.workloads.find(budget.workload()?)?];
        let has_drifted = workload.drifts && live.traced.of(&workload.meta)?.pending.is_empty();
        (has_drifted
            && SelectedPods::of_workload(budget.limit?, workload)
                .block()
                .is_some())
        .then_some(name)
    })
}
