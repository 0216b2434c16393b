//! A budget that holds pods on purpose, until an operator has moved them or a Job has ended.

use super::{Findings, Rule, RuleContext, Violation};
use crate::model::{RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("delays-drain"),
    severity: Severity::Note,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in context
        .budgets()
        .filter(|(id, _)| context.fault(*id).is_none())
    {
        let pods = context.selected_pods(id);
        let mover = budget
            .operator
            .as_ref()
            .filter(|it| it.moves_pods && pods.block().is_some());
        let (until, help) = match mover {
            Some(operator) => match &operator.moved_by {
                Some(name) => (
                    format!("{name} has moved its pods"),
                    format!("keep {name} running during upgrades"),
                ),
                None => (
                    "its operator has moved the pod".to_owned(),
                    operator.help.clone(),
                ),
            },
            None if pods.holds_jobs() => (
                "its Job's pods end".to_owned(),
                "give drains a timeout that is longer than the Job runs".to_owned(),
            ),
            None => continue,
        };
        let message = format!("budget {} holds a drain until {until}", budget.meta);
        findings.on_budget(id, Violation::new(message, &budget.limit_at, help));
    }
}
