//! A budget that allows no eviction at any size.

use super::blocking::{self, BlockingLimit};
use super::{Fault, Findings, Rule, RuleContext, Violation};
use crate::engine::coverage::Block;
use crate::model::{Severity, Trouble};

pub const RULE: Rule = Rule {
    id: Block::ALWAYS_RULE,
    severity: Severity::Error,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    blocking::report(context, findings, describe);
    for (id, budget) in context.budgets_with(Fault::Stuck) {
        let trouble = context.hold(id).and_then(|hold| hold.trouble.as_ref());
        let reason = trouble.map_or("", Trouble::reason);
        let message = format!(
            "budget {} will not let a drain through, since {reason}",
            budget.meta
        );
        findings.on_budget(id, Violation::of_budget(context, id, message));
    }
}

fn describe(limit: &BlockingLimit) -> Violation {
    let why = blocking::why_blocked(&limit.pods, limit.pods.highest_size());
    limit
        .violation("allows no eviction")
        .label(why)
        .with_sizes(&limit.pods)
}
