//! A budget that selects no visible pod, where its pods may come from something that is not visible.

use super::{Findings, Rule, RuleContext, Violation, unmatched};
use crate::model::{RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("unverified-budget"),
    severity: Severity::Note,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in unmatched::budgets(context) {
        let Some((place, note)) = unmatched::hidden_pods(context, budget) else {
            continue;
        };

        let message = format!("budget {} selects no pod that is visible", budget.meta);
        let help = "to check it, run with `--cluster` or `--remote`, \
                    or declare the custom resource under `kinds`";
        let violation = Violation::new(message, &budget.selector_at, help).related(place, note);
        findings.on_budget(id, violation);
    }
}
