//! A budget that lets more than half of its pods go at once.

use super::{Findings, Rule, RuleContext, Violation, remedy};
use crate::model::{Remedy, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("too-loose"),
    severity: Severity::Warning,
    check,
};

/// With fewer pods, keeping one is as much as many people ask.
const FEWEST_PODS: u64 = 4;

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in context.budgets() {
        let Some(pods) = context.countable_pods(id) else {
            continue;
        };
        let lowest = *pods.sizes().start();
        let (count, evictions) = (pods.pods_at(lowest).healthy, pods.evictions_at(lowest));
        if count < FEWEST_PODS || evictions * 2 <= count {
            continue;
        }

        let message = format!(
            "budget {} lets over half of its pods go at once",
            budget.meta
        );
        let limit = remedy::recommended(context, id);
        let remedy = if budget.is_generated() || budget.limit == limit {
            Remedy::manual(
                "tighten the workload's settings, or add `too-loose` to its `pdbops.dev/ignore`",
            )
        } else {
            remedy::to_tighten(context, id, limit)
        };
        let violation = Violation::with_remedy(message, &budget.limit_at, remedy)
            .label(format!("{evictions} of {count} may go"));
        findings.on_sound_budget(id, violation.with_sizes(&pods));
    }
}
