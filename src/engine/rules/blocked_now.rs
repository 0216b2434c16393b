//! A budget whose live status allows no eviction, where no other rule explains it.

use super::{Findings, Rule, RuleContext, Violation};
use crate::engine::inventory::BudgetId;
use crate::model::{LiveStatus, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("blocked-now"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in context.budgets() {
        let Some(status) = budget.live else { continue };
        if status.allowed > 0 || !has_pods(context, id, status) || is_explained(context, id, status)
        {
            continue;
        }

        let message = format!("budget {} allows no eviction right now", budget.meta);
        let help = format!(
            "look for pods that are not Ready: `kubectl get pods -n {} -l '{}'`",
            budget.meta.namespace().unwrap_or_default(),
            budget.selector.clone().unwrap_or_default()
        );
        let LiveStatus {
            healthy,
            expected,
            desired,
            ..
        } = status;
        let label = format!("{healthy} of {expected} pods are healthy, and {desired} must stay");
        findings.on_budget(
            id,
            Violation::new(message, &budget.limit_at, help).label(label),
        );
    }
}

fn has_pods(context: &RuleContext, id: BudgetId, status: LiveStatus) -> bool {
    let has_live_pods = |workload| !context.workload(workload).live.is_empty();
    status.expected > 0 || status.healthy > 0 || context.workloads_under(id).any(has_live_pods)
}

/// Whether another rule reports the budget, or it blocks on purpose while all is well.
fn is_explained(context: &RuleContext, id: BudgetId, status: LiveStatus) -> bool {
    let overlaps_on = |workload| context.overlapping_budgets(workload).contains(&id);
    context.fault(id).is_some()
        || context.selected_pods(id).holds_jobs()
        || context.workloads_under(id).any(overlaps_on)
        || (context.blocks_on_purpose(id) && status.healthy >= status.desired)
}
