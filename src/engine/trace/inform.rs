//! Gives the repo's objects what the cluster knows, so that an edit suits both.

use std::collections::{HashMap, HashSet};

use super::compare::Comparison;
use super::sizes::Size;
use crate::engine::environment::{Environment, Traced};
use crate::engine::inventory::WorkloadId;
use crate::model::{DoubtCause, Meta, SizeSource, Subject, Workload};

pub(super) fn declared(declared: &mut Environment, live: &Environment, comparison: &Comparison) {
    let (inventory, running) = (&mut declared.inventory, &live.inventory);
    let (mut live_names, mut settled) = (HashMap::new(), HashSet::new());

    for pair in &comparison.workloads {
        let (workload, real) = (
            &mut inventory.workloads[pair.declared],
            &running.workloads[pair.live],
        );
        take_size(workload, real, pair.size);
        (workload.live, workload.available) = (real.live.clone(), real.available);
        workload.meta.owner = workload.meta.owner.take().or(running.owner_of(&real.meta));
        if pair.has_same_selector && !real.size_source.is_unknown() {
            lift_doubt(&mut workload.meta, &mut settled);
        }
        live_names.insert(Subject::from(&workload.meta), Subject::from(&real.meta));
    }

    let paired =
        HashSet::<WorkloadId>::from_iter(comparison.workloads.iter().map(|pair| pair.declared));
    for id in (0..inventory.workloads.len())
        .map(WorkloadId::new)
        .filter(|id| !paired.contains(id))
    {
        // The cluster lacks it, or has a namesake in its place. A budget over it must not count on its size.
        let workload = &mut inventory.workloads[id];
        workload.drifts = workload.class.takes_budget();
        if let Some(namesake) = running.workloads.find(workload.meta.key()) {
            take_size(workload, &running.workloads[namesake], Size::Drifted);
        }
    }

    for pair in &comparison.budgets {
        let (budget, real) = (
            &mut inventory.budgets[pair.declared],
            &running.budgets[pair.live],
        );
        if pair.is_same {
            (budget.live, budget.sync_failure, budget.is_template) =
                (real.live, real.sync_failure.clone(), false);
            // No sync would change a number that its deployer ignores.
            if budget.meta.doubt_cause() != Some(DoubtCause::IgnoredField) {
                lift_doubt(&mut budget.meta, &mut settled);
            }
        }
        live_names.insert(Subject::from(&budget.meta), Subject::from(&real.meta));
    }

    let workloads = inventory
        .workloads
        .iter()
        .filter(|(_, it)| it.class.takes_budget())
        .map(|(_, it)| &it.meta);
    for doubt in workloads
        .chain(inventory.budgets.iter().map(|it| &it.meta))
        .filter_map(|meta| meta.doubt.as_ref())
    {
        settled.remove(&doubt.reason);
    }

    // A budget also counts the pods that are in no manifest, such as those of a Job that was started by hand.
    let namespaces = comparison
        .budgets
        .iter()
        .map(|pair| &inventory.budgets[pair.declared]);
    let namespaces = HashSet::<_>::from_iter(
        namespaces
            .filter(|it| !it.is_generated())
            .map(|it| it.meta.namespace()),
    );
    let others = running
        .workloads
        .iter()
        .map(|(_, workload)| workload)
        .filter(|workload| {
            namespaces.contains(&workload.meta.namespace())
                && inventory.workloads.find(workload.meta.key()).is_none()
        });
    let others = others
        .map(|workload| Workload {
            drifts: workload.class.takes_budget(),
            ..workload.clone()
        })
        .collect();
    inventory.workloads.add(others);

    declared.traced = Traced::Declared {
        live_names,
        settled,
    };
}

fn take_size(declared: &mut Workload, live: &Workload, size: Size) {
    match size {
        Size::AsDeclared | Size::AutoscalerNotListed | Size::Paused => {
            declared.drifts |= declared.meta.doubt_cause() == Some(DoubtCause::IgnoredField);
            return;
        }
        Size::Pending => {}
        Size::Drifted if live.sizes.max == 0 || live.size_source.is_unknown() => {}
        Size::Drifted if declared.sizes.max > 0 && !declared.size_source.is_unknown() => {
            declared.sizes = declared.sizes.union(live.sizes);
        }
        Size::Drifted | Size::OnlyLive => {
            (declared.sizes, declared.size_source) = (live.sizes, SizeSource::Declared)
        }
    }
    declared.drifts = declared.class.takes_budget();
}

fn lift_doubt(meta: &mut Meta, settled: &mut HashSet<String>) {
    let lifted = meta
        .doubt
        .take_if(|doubt| doubt.cause.is_about_the_render());
    settled.extend(lifted.map(|doubt| doubt.reason.clone()));
}
