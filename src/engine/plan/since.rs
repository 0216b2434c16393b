//! For `--since`: keeps only what the plans for an earlier commit did not have.

use std::collections::HashSet;

use super::Plan;
use crate::engine::rules::{ALWAYS_SHOWN, overlapping_budgets};
use crate::model::{Finding, RuleId};

pub fn keep_only_new(plans: &mut [Plan], earlier: &[Plan]) {
    let names: Vec<String> = plans.iter().map(|plan| plan.name.clone()).collect();
    for plan in plans {
        let mut counterparts: Vec<&Plan> =
            earlier.iter().filter(|old| old.name == plan.name).collect();
        // A discovered environment's name can change from commit to commit. So one with a new name
        // is compared with all those whose name is gone.
        if counterparts.is_empty() {
            counterparts = earlier
                .iter()
                .filter(|old| !names.contains(&old.name))
                .collect();
        }
        keep_new_findings(plan, &counterparts);
        keep_new_changes(plan, &counterparts);
    }
}

/// How many sources were unreadable or not visible.
pub fn sources_not_read(plans: &[Plan]) -> usize {
    let sources = plans.iter().map(|plan| &plan.sources);
    sources.map(|it| it.not_visible + it.failed).sum()
}

fn keep_new_findings(plan: &mut Plan, earlier: &[&Plan]) {
    let known: HashSet<_> = earlier
        .iter()
        .flat_map(|old| &old.findings)
        .map(identity)
        .collect();
    plan.findings.retain(|finding| {
        ALWAYS_SHOWN.contains(&finding.rule) || !known.contains(&identity(finding))
    });
}

/// What makes two findings the same. The line is left out, because it moves. So is the message,
/// which holds numbers that change, wherever the object is enough to tell.
fn identity(finding: &Finding) -> (RuleId, String) {
    let subject = match &finding.object {
        // One budget can overlap with several others, and only the message names them.
        Some(_) if finding.rule == overlapping_budgets::RULE.id => finding.message.clone(),
        Some(object) => object.title(),
        None => format!("{} {}", finding.place.source(), finding.message),
    };
    (finding.rule, subject)
}

fn keep_new_changes(plan: &mut Plan, earlier: &[&Plan]) {
    let known: HashSet<_> = earlier
        .iter()
        .flat_map(|old| &old.changes)
        .map(|change| (change.action(), &change.reasons))
        .collect();
    plan.changes.retain(|change| {
        change.reasons.is_empty() || !known.contains(&(change.action(), &change.reasons))
    });

    // A change with no reason only follows from others, so it goes when they all do.
    if plan.changes.iter().all(|change| change.reasons.is_empty()) {
        plan.changes.clear();
    }
}
