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
        let help = if budget.limit.is_some_and(|it| it.min_count().is_none()) {
            "use a whole-number `minAvailable`, which needs no size from the pods' owner, or narrow the selector".to_owned()
        } else {
            format!(
                "see `kubectl describe pdb -n {} {}`",
                budget.meta.namespace().unwrap_or_default(),
                budget.meta.name
            )
        };
        findings.on_budget(id, Violation::new(message, &budget.limit_at, help));
    }
}
