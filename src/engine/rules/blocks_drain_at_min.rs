//! A budget that allows no eviction at some sizes.

use super::blocking::{self, BlockingLimit};
use super::{Findings, Rule, RuleContext, Violation};
use crate::engine::coverage::Block;
use crate::model::Severity;

pub const RULE: Rule = Rule {
    id: Block::SOME_SIZES_RULE,
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    blocking::report(context, findings, describe);
}

fn describe(limit: &BlockingLimit) -> Violation {
    let Block::At(sizes) = limit.block else {
        return limit.violation("allows no eviction");
    };
    // With no eviction to give at a size that blocks, it stalls a drain that starts now.
    let size_now = limit
        .status
        .filter(|status| status.allowed == 0)
        .and_then(|status| {
            let size = u64::from(status.expected.max(status.healthy));
            sizes
                .0
                .iter()
                .any(|range| range.contains(&size))
                .then_some(size)
        });
    let violation = match size_now {
        Some(_) => limit
            .violation(&format!(
                "allows no eviction at {sizes}, and so none right now"
            ))
            .severity(Severity::Error),
        None => limit.violation(&format!("allows no eviction at {sizes}")),
    };
    let example = size_now.unwrap_or(sizes.0.first().map_or(1, |range| *range.end()));
    violation
        .label(blocking::why_blocked(&limit.pods, example))
        .with_sizes(&limit.pods)
}
