//! A budget that lets every pod go at once.

use super::{Findings, Rule, RuleContext, Violation, remedy};
use crate::model::{Remedy, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("protects-nothing"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in context.budgets() {
        if !context.protects_nothing(id) {
            continue;
        }

        let message = format!("budget {} lets every pod go at once", budget.meta);
        let limit = remedy::recommended(context, id);
        let follows_settings = budget.is_generated() || budget.limit == limit;
        let remedy = if follows_settings {
            Remedy::manual(
                "lower the workload's `tolerate` or `maxUnavailable` setting, or raise its `minAvailable`",
            )
        } else {
            remedy::to_tighten(context, id, limit)
        };
        let violation = Violation::with_remedy(message, &budget.limit_at, remedy);
        findings.on_budget(id, violation.with_sizes(&context.selected_pods(id)));
    }
}
