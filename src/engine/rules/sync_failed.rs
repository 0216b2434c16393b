//! A live budget that the disruption controller cannot work out, and that so refuses every eviction.

use super::{Fault, Findings, Rule, RuleContext, Violation};
use crate::model::{RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("sync-failed"),
    severity: Severity::Error,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in context.budgets_with(Fault::SyncFailed) {
        let cause = budget.sync_failure.as_deref().unwrap_or_default();
        let message = format!(
            "budget {} is in SyncFailed, and allows no eviction: {cause}",
            budget.meta
        );
        findings.on_budget(id, Violation::of_budget(context, id, message));
    }
}
