//! A budget that holds pods on purpose, until an operator has moved them or their controller lets go.

use super::{Findings, Rule, RuleContext, Violation, remedy};
use crate::engine::inventory::BudgetId;
use crate::model::{Lifts, Remedy, RuleId, Severity};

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
        if let Some((until, remedy)) =
            by_controller(context, id).or_else(|| by_operator(context, id))
        {
            let message = format!("budget {} holds a drain until {until}", budget.meta);
            findings.on_budget(
                id,
                Violation::with_remedy(message, &budget.limit_at, remedy),
            );
        }
    }
}

/// One that lifts when its pods are healthy delays a drain no more than any other budget.
fn by_controller(context: &RuleContext, id: BudgetId) -> Option<(String, Remedy)> {
    let hold = context
        .hold(id)
        .filter(|it| it.trouble.is_none() && it.lifts != Lifts::WhenHealthy)?;
    Some((hold.until.clone(), context.remedy(id)?.clone()))
}

fn by_operator(context: &RuleContext, id: BudgetId) -> Option<(String, Remedy)> {
    let budget = context.budget(id);
    let operator = budget.operator.as_ref().filter(|it| it.moves_pods)?;
    context.selected_pods(id).block()?;
    let (until, help) = match &operator.moved_by {
        Some(name) => (
            format!("{name} has moved its pods"),
            format!("keep {name} running during upgrades"),
        ),
        None => (
            "its operator has moved the pod".to_owned(),
            operator.help.clone(),
        ),
    };
    Some((until, Remedy::manual(help).by(remedy::author(budget))))
}
