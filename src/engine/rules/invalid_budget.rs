//! A budget that the API server would refuse.

use super::{Findings, Rule, RuleContext, Violation};
use crate::model::{RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("invalid-budget"),
    severity: Severity::Error,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in context.budgets() {
        if let Some(defect) = &budget.defect {
            let message = format!("budget {} is not valid: {}", budget.meta, defect.problem);
            findings.on_budget(id, Violation::new(message, &defect.place, &defect.help));
        }
    }
}
