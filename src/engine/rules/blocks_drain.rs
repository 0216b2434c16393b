//! A budget that allows no eviction at any size.

use super::blocking::{self, BlockingLimit};
use super::{Findings, Rule, RuleContext, Violation};
use crate::engine::coverage::Block;
use crate::model::Severity;

pub const RULE: Rule = Rule {
    id: Block::ALWAYS_RULE,
    severity: Severity::Error,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    blocking::report(context, findings, describe);
}

fn describe(limit: &BlockingLimit) -> Violation {
    let why = blocking::why_blocked(&limit.pods, limit.pods.highest_size());
    limit
        .violation("allows no eviction")
        .label(why)
        .with_sizes(&limit.pods)
}
