//! A budget under which a stateless workload's crashing pods can stall a drain.

use super::{Findings, Rule, RuleContext, Violation, remedy};
use crate::engine::inventory::{BudgetId, WorkloadId};
use crate::engine::policy::strategy;
use crate::model::{Action, Remedy, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("unhealthy-pods-block"),
    severity: Severity::Note,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in context.budgets().filter(|(id, _)| applies(context, *id)) {
        let message = format!(
            "under budget {}, pods that crash cannot be evicted",
            budget.meta
        );
        let adds_it = |remedy: &&Remedy| {
            let mut edits = remedy.first_way().into_iter().flat_map(|way| &way.edits);
            edits.any(|edit| edit.action == Action::AlwaysAllow(true))
        };
        let remedy = context
            .remedy(id)
            .filter(adds_it)
            .cloned()
            .unwrap_or_else(|| {
                Remedy::manual("add `unhealthyPodEvictionPolicy: AlwaysAllow`")
                    .by(remedy::author(budget))
            });
        findings.on_budget(
            id,
            Violation::with_remedy(message, &budget.meta.place, remedy),
        );
    }
}

pub(super) fn applies(context: &RuleContext, id: BudgetId) -> bool {
    context.analysis.environment.version.has_eviction_policy()
        && !context.budget(id).always_allow
        && !context.is_written_back(id)
        && context.is_accepted(id)
        && context.selects_any_pod(id)
        && context
            .workloads_under(id)
            .all(|it| is_stateless(context, it))
}

/// Whether it applies, and the config or `--deny` makes it more than a note. `--fix` then adds the field
/// before any pod has crashed.
pub(super) fn is_demanded(context: &RuleContext, id: BudgetId) -> bool {
    RULE.severity_under(context.analysis.config) > Some(Severity::Note)
        && applies(context, id)
        && !context.budget_ignores(id, RULE.id)
}

fn is_stateless(context: &RuleContext, id: WorkloadId) -> bool {
    let (workload, settings) = (context.workload(id), context.settings(id));
    workload.class.takes_budget()
        && !workload.holds_data()
        && settings.is_some_and(|settings| strategy::is_stateless(workload, settings))
}
