//! A budget whose live status allows no eviction, where no other rule explains it.

use super::{Findings, Rule, RuleContext, Violation};
use crate::engine::inventory::BudgetId;
use crate::model::{LiveStatus, RuleId, Severity, Trouble};

pub const RULE: Rule = Rule {
    id: RuleId::new("blocked-now"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in context.budgets() {
        let message = || format!("budget {} allows no eviction right now", budget.meta);
        let trouble = context.hold(id).and_then(|hold| hold.trouble.as_ref());
        if let Some(Trouble::Waiting(reason)) = trouble {
            let message = format!("{}, since {reason}", message());
            findings.on_budget(id, Violation::of_budget(context, id, message));
        } else if let Some(status) = budget.live.filter(|_| applies(context, id)) {
            let LiveStatus {
                healthy,
                expected,
                desired,
                ..
            } = status;
            let label =
                format!("{healthy} of {expected} pods are healthy, and {desired} must stay");
            findings.on_budget(
                id,
                Violation::of_budget(context, id, message()).label(label),
            );
        }
    }
}

pub(super) fn applies(context: &RuleContext, id: BudgetId) -> bool {
    let budget = context.budget(id);
    budget.live.is_some_and(|status| {
        // A pod that is Pending or has finished can always be evicted, and so can an unready one under `AlwaysAllow`.
        let keeps_a_pod =
            status.healthy > 0 || (!budget.always_allow && running_pods(context, id, status) > 0);
        status.allowed == 0 && keeps_a_pod && !is_explained(context, id, status)
    })
}

/// If the input has none of its pods, the status is all that there is to go by.
fn running_pods(context: &RuleContext, id: BudgetId, status: LiveStatus) -> u32 {
    let selector = context.budget(id).selector.clone().unwrap_or_default();
    let all = context
        .workloads_under(id)
        .flat_map(|it| &context.workload(it).live);
    let selected = all.filter(|pods| selector.matches(&pods.labels));
    let running = selected
        .map(|pods| pods.count - pods.not_running)
        .reduce(u32::saturating_add);
    running.unwrap_or(status.expected)
}

/// Whether another rule reports the budget, or it blocks on purpose while all is well.
fn is_explained(context: &RuleContext, id: BudgetId, status: LiveStatus) -> bool {
    context.fault(id).is_some()
        || context.hold(id).is_some()
        || context.shares_a_pod(id)
        || (context.blocks_on_purpose(id) && status.healthy >= status.desired)
}

impl RuleContext<'_> {
    /// Whether its status allows no eviction, and counts fewer healthy pods than it expects.
    pub(super) fn has_unready_pods(&self, id: BudgetId) -> bool {
        let status = self.budget(id).live;
        status.is_some_and(|status| status.allowed == 0 && status.healthy < status.expected)
    }

    /// Whether it refuses the eviction of running pods that are not Ready. While it has as many healthy ones
    /// as it wants, Kubernetes lets those go.
    pub(super) fn keeps_unready_pods(&self, id: BudgetId) -> bool {
        self.budget(id).live.is_some_and(|status| {
            let is_intact = status.healthy >= status.desired && status.desired > 0;
            status.allowed == 0 && !is_intact && running_pods(self, id, status) > status.healthy
        })
    }
}
