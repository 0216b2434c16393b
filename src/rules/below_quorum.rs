//! A budget that lets a `quorum` workload lose its majority.

use super::{Findings, Scene};
use crate::config::Strategy;
use crate::finding::{Finding, Rule};
use crate::policy::strategy;

/// A percentage can cross half only among the smallest sizes or by the largest, so those are tried.
const MOST_TRIED: u32 = 200;

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for (workload_index, workload) in scene.analysis.workloads() {
        let Some(settings) =
            scene.analysis.settings[workload_index].as_ref().filter(|s| s.strategy.value == Strategy::Quorum)
        else {
            continue;
        };
        let Some((wanted, _)) = strategy::limit_at(workload.sizes, workload, settings) else { continue };
        for (index, budget) in scene.budgets_on(workload_index).filter(|(index, _)| scene.is_served(*index)) {
            let load = scene.load(index);
            // The other workloads under the budget are taken at their largest, where it allows the most.
            let others = load.sizes().end() - u64::from(workload.sizes.max);
            let (lowest, highest) = (workload.sizes.min.max(3), workload.sizes.max);
            let sizes = (lowest..=highest.min(lowest + MOST_TRIED)).chain(Some(highest).filter(|&size| size >= 3));
            let mut outcomes = sizes.map(u64::from).map(|size| (size, load.allowed_at(others + size).min(size)));
            let Some((size, allowed)) =
                outcomes.find(|(size, allowed)| size - allowed <= size / 2).filter(|_| load.unscalable().is_none())
            else {
                continue;
            };
            let message = format!("budget {} lets {} lose its quorum", budget.meta, workload.meta.title());
            let finding = Finding::new(Rule::BelowQuorum, message, &budget.limit_at, format!("use `{wanted}`"))
                .label(format!("{allowed} of {size} may go at once, and a majority is {}", size / 2 + 1))
                .related(workload.size_at(), format!("it has {}", workload.replicas()));
            findings.on_budget(index, finding);
        }
    }
}
