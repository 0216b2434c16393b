//! A budget that lets every pod go at once.

use super::{Findings, Rule, RuleContext, Violation, blocking};
use crate::model::{RuleId, Severity};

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
        let limit = blocking::safe_limit(context, id);
        let follows_settings = budget.is_generated() || budget.limit == limit;
        let help = if follows_settings {
            "lower the workload's `tolerate` or `maxUnavailable` setting, \
             or raise its `minAvailable`"
                .to_owned()
        } else {
            blocking::remedy(context, id)
        };
        let violation = Violation::new(message, &budget.limit_at, help);
        findings.on_budget(id, violation.with_sizes(&context.selected_pods(id)));
    }
}
