//! A shared budget that lets all the pods of one of its workloads go at once.

use super::{Findings, Rule, RuleContext, Violation, remedy};
use crate::engine::coverage::SelectedPods;
use crate::model::{Limit, Remedy, RuleId, Severity, Workload};

pub const RULE: Rule = Rule {
    id: RuleId::new("workload-unprotected"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in context.budgets() {
        let Some(pods) = context
            .countable_pods(id)
            .filter(|it| it.workloads.len() > 1)
        else {
            continue;
        };
        let Some((workload, evictions)) = unprotected(&pods) else {
            continue;
        };

        let message = format!(
            "budget {} lets every pod of {} go at once",
            budget.meta,
            workload.meta.title()
        );
        let remedy = if context.is_written_back(id) {
            remedy::to_tighten(context, id, Some(Limit::ONE_AT_A_TIME))
        } else {
            Remedy::manual("give each workload a budget of its own, or use `maxUnavailable: 1`")
        };
        let label = format!("the pods of its other workloads count too, so {evictions} may go");
        findings.on_sound_budget(
            id,
            Violation::with_remedy(message, &budget.limit_at, remedy)
                .label(label)
                .with_sizes(&pods),
        );
    }
}

/// A workload that the budget does not keep one pod of, and how many evictions it allows. Jobs are
/// taken to have no pods, and the other workloads their fewest.
fn unprotected<'a>(pods: &SelectedPods<'a>) -> Option<(&'a Workload, u64)> {
    let evictions = pods.evictions_at(*pods.sizes().start());
    let is_unprotected = |size: u32| size >= 2 && evictions >= size.into();
    let mut whole = pods
        .workloads
        .iter()
        .filter(|(it, share)| it.class.takes_budget() && share.is_whole());
    whole
        .find(|(it, _)| is_unprotected(it.sizes.min))
        .map(|(it, _)| (*it, evictions))
}
