//! An enabled workload that can have two or more pods, and has no budget.

use super::{Findings, Scene};
use crate::coverage::Doubt;
use crate::finding::{Finding, Rule};
use crate::policy::{Decision, Skip};

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for (index, workload) in scene.analysis.workloads() {
        let decision = &scene.analysis.decisions[index];
        let has_other_rule = matches!(decision, Decision::Skip(Skip::Ambiguous(_)))
            || scene.coverage.doubts[index].iter().any(|(_, doubt)| *doubt != Doubt::RuntimeLabels);
        if !decision.is_enabled()
            || workload.sizes.max < 2
            || scene.budgets_on(index).next().is_some()
            || has_other_rule
        {
            continue;
        }
        let help = match decision.generated() {
            Some(generated) => format!("`pdbops write` or `push` adds one with `{}`", generated.limit),
            None => format!("pdbops generates none: {}", scene.analysis.reason(index)),
        };
        let message = format!("{} has no budget", workload.meta.title());
        let label = format!("a drain may take all of its {} at once", workload.replicas());
        findings
            .on_workload(index, Finding::new(Rule::MissingBudget, message, &workload.meta.place, help).label(label));
    }
}
