//! A budget that matches only if an unset namespace turns out to be the other side's.

use super::{Findings, Scene};
use crate::coverage::Doubt;
use crate::finding::{Finding, Rule};

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for (index, budget) in scene.budgets() {
        // Where both have a certain partner, the doubt changes nothing.
        let matters = |workload: usize| {
            scene.coverage.members[index].is_empty()
                || (scene.workload(workload).class.takes_budget() && scene.budgets_on(workload).next().is_none())
        };
        let mut doubtful = scene.coverage.doubtful[index].iter().filter(|(_, doubt)| *doubt == Doubt::Namespace);
        let Some(&(workload, _)) = doubtful.find(|(workload, _)| matters(*workload)) else { continue };
        let meta = &scene.workload(workload).meta;
        let namespace = meta.namespace().or(budget.meta.namespace()).unwrap_or_default();
        let (unset, set) = if budget.meta.namespace.is_none() { (&budget.meta, meta) } else { (meta, &budget.meta) };
        let message =
            format!("budget {} covers {} only if both are in namespace {namespace}", budget.meta, meta.title());
        let help = format!("set `namespace: {namespace}`, or pass `--default-namespace {namespace}`");
        let finding =
            Finding::new(Rule::UnknownNamespace, message, &unset.place, help).label("this names no namespace");
        let finding = finding.related(&set.place, format!("{} is in {namespace}", set.title()));
        if scene.analysis.options.covers(budget.meta.namespace()) {
            findings.on_budget(index, finding)
        } else {
            findings.on_workload(workload, finding)
        }
    }
}
