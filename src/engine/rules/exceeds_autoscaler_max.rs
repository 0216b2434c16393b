//! A `minAvailable` that the autoscaler can never reach.

use super::blocking::{self, BlockingLimit};
use super::{Findings, MOST_NOTES, Rule, RuleContext, Violation};
use crate::engine::coverage::Block;
use crate::model::Severity;

pub const RULE: Rule = Rule {
    id: Block::ABOVE_MAX_RULE,
    severity: Severity::Error,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    blocking::report(context, findings, describe);
}

fn describe(limit: &BlockingLimit) -> Violation {
    let why = blocking::why_blocked(&limit.pods, limit.pods.highest_size());
    let mut violation = limit
        .violation("needs more pods than the autoscaler ever runs")
        .label(format!("{why} at most"));

    let autoscaled = limit
        .pods
        .workloads
        .iter()
        .filter_map(|(workload, _)| Some((workload.scaled_by.as_ref()?, workload.sizes.max)));
    for (autoscaler, max) in autoscaled.take(MOST_NOTES) {
        let note = format!("{} stops at {max}", autoscaler.title());
        violation = violation.related(&autoscaler.max_at, note);
    }
    violation
}
