//! A budget under which a stateless workload's crashing pods can stall a drain.

use super::{Findings, Rule, RuleContext, Violation};
use crate::engine::inventory::WorkloadId;
use crate::engine::policy::strategy;
use crate::model::{Fix, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("unhealthy-pods-block"),
    severity: Severity::Note,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    if !context.analysis.environment.version.has_eviction_policy() {
        return;
    }
    for (id, budget) in context.budgets() {
        if budget.always_allow
            || budget.operator.is_some()
            || !context.is_accepted(id)
            || !context.selects_any_pod(id)
        {
            continue;
        }
        if context
            .workloads_under(id)
            .all(|workload| is_stateless(context, workload))
        {
            let message = format!(
                "under budget {}, pods that crash cannot be evicted",
                budget.meta
            );
            let help = "add `unhealthyPodEvictionPolicy: AlwaysAllow`";
            let violation = Violation::new(message, &budget.meta.place, help);
            findings.on_budget(id, violation.fix(Some(Fix::AlwaysAllow)));
        }
    }
}

fn is_stateless(context: &RuleContext, id: WorkloadId) -> bool {
    let (workload, settings) = (context.workload(id), context.settings(id));
    workload.class.takes_budget()
        && settings.is_some_and(|settings| strategy::is_stateless(workload, settings))
}
