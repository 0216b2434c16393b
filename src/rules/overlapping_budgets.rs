//! A pod under two budgets, which the Eviction API never evicts.

use std::collections::HashSet;

use super::{Findings, Scene};
use crate::finding::{Finding, Rule};
use crate::model::Class;
use crate::words;

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    let mut reported = HashSet::new();
    for (index, workload) in scene.analysis.inventory().workloads.iter().enumerate() {
        let mut budgets = scene.overlapping(index);
        // A drain does not evict a DaemonSet's pods.
        let is_silent = workload.class == Class::DaemonSet || scene.workload_ignores(index, Rule::OverlappingBudgets);
        if is_silent
            || budgets.iter().any(|&budget| scene.is_silenced(budget, Rule::OverlappingBudgets))
            || !reported.insert(budgets.clone())
        {
            continue;
        }
        // The one to change is a leftover, a generated one, or else the widest.
        budgets.sort_by_key(|&budget| {
            (
                !scene.is_stray(scene.budget(budget)),
                scene.budget(budget).writer.is_none(),
                std::cmp::Reverse(scene.coverage.members[budget].len()),
            )
        });
        let Some((&first, others)) = budgets.split_first() else { continue };
        let budget = scene.budget(first);
        let names = words::list(budgets.iter().map(|&budget| &scene.budget(budget).meta.name));
        let message = format!("pods of {} are under budgets {names}, so none can be evicted", workload.meta.title());
        let help = scene
            .renewal(budget)
            .unwrap_or_else(|| format!("remove one, or narrow the selector of {}", budget.meta.name));
        let finding = others.iter().take(4).map(|&other| scene.budget(other)).fold(
            Finding::new(Rule::OverlappingBudgets, message, &budget.selector_at, help),
            |finding, other| {
                finding.related(&other.selector_at, format!("budget {} selects them too", other.meta.name))
            },
        );
        findings.on_budget(first, finding);
    }
}
