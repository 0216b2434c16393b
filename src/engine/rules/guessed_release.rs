//! A preview's release name is a guess, so a finding that may go away with the real one is a note.

use std::collections::HashSet;

use super::{RuleContext, unmatched};
use crate::model::{Finding, GUESSED_RELEASE, Requirement, Severity, Subject, Workload};

pub fn lower_findings(context: &RuleContext, findings: &mut [Finding]) {
    let mut doubted = HashSet::<Subject>::new();
    for (_, budget) in unmatched::budgets(context) {
        let requirements = budget.selector.iter().flat_map(|it| it.requirements());
        for (_, workload) in context.analysis.inventory().workloads.iter() {
            if budget.selector.is_some() && requirements.clone().all(|it| may_match(it, workload)) {
                doubted.extend([(&budget.meta).into(), (&workload.meta).into()]);
            }
        }
    }

    for finding in findings {
        if finding
            .object
            .as_ref()
            .is_some_and(|it| doubted.contains(it))
            && finding.rule != super::invalid_budget::RULE.id
        {
            finding.severity = Severity::Note;
            finding.remedy.help = format!(
                "{}; another release name may change this, and `--release` with the chart as the PATH tells",
                finding.remedy.help
            );
        }
    }
}

/// Whether the pods meet the requirement, or could if only one side has the release's name in it.
fn may_match(requirement: &Requirement, workload: &Workload) -> bool {
    let value = workload.label_value(&workload.labels, &requirement.key);
    let wanted = requirement.required_values().unwrap_or_default();
    let is_wanted_by_release = wanted.iter().any(|it| it.contains(GUESSED_RELEASE));
    requirement.matches(value)
        || value.is_some_and(|it| it.contains(GUESSED_RELEASE) != is_wanted_by_release)
}
