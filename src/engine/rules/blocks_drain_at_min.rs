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
    let example = sizes.0.first().map_or(1, |range| *range.end());
    limit
        .violation(&format!("allows no eviction at {sizes}"))
        .label(blocking::why_blocked(&limit.pods, example))
        .with_sizes(&limit.pods)
}
