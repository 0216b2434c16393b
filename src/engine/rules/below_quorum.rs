//! A budget that lets a `quorum` workload lose its majority.

use super::{Findings, Rule, RuleContext, Violation, remedy};
use crate::config::Strategy;
use crate::engine::coverage::SelectedPods;
use crate::engine::policy::{Certain, strategy};
use crate::model::{Limit, RuleId, Severity, Sizes};

pub const RULE: Rule = Rule {
    id: RuleId::new("below-quorum"),
    severity: Severity::Warning,
    check,
};

/// A percentage can cross one half only among the smallest sizes, where rounding matters, or by
/// the largest. So this many sizes are tried from the lowest, and then the highest.
const MOST_SIZES_TRIED: u32 = 200;

/// With fewer members, no budget can both keep a majority and allow a drain.
const SMALLEST_QUORUM: u32 = 3;

fn check(context: &RuleContext, findings: &mut Findings) {
    for (workload_id, workload) in context.workloads() {
        let Some(settings) = context.settings(workload_id) else {
            continue;
        };
        if settings.strategy.value != Strategy::Quorum {
            continue;
        }
        let wanted = Certain::of(workload)
            .and_then(|certain| strategy::limit_at(workload.sizes, certain, settings))
            .map_or(Limit::ONE_AT_A_TIME, |(limit, _)| limit);

        for (id, budget) in context.budgets_on(workload_id) {
            let pods = context.selected_pods(id);
            if !context.is_accepted(id)
                || !pods.are_countable()
                || pods.unscalable_workload().is_some()
            {
                continue;
            }
            let Some(Loss { size, evictions }) = first_loss(&pods, workload.sizes) else {
                continue;
            };

            let message = format!(
                "budget {} lets {} lose its quorum",
                budget.meta,
                workload.meta.title()
            );
            let majority = size / 2 + 1;
            let label =
                format!("{evictions} of {size} may go at once, and a majority is {majority}");
            let violation = Violation::with_remedy(
                message,
                &budget.limit_at,
                remedy::to_tighten(context, id, Some(wanted)),
            )
            .label(label)
            .related(
                workload.size_at(),
                format!("it has {}", workload.replicas()),
            );
            findings.on_budget(id, violation);
        }
    }
}

/// At this size, this many members may be evicted at once.
struct Loss {
    size: u64,
    evictions: u64,
}

/// The lowest of the workload's sizes at which the budget leaves it no majority.
fn first_loss(pods: &SelectedPods, sizes: Sizes) -> Option<Loss> {
    if sizes.max < SMALLEST_QUORUM {
        return None;
    }
    // The budget's other workloads are taken at their largest, where it allows the most evictions.
    // The workload itself is not counted if the budget selects only the pods that a rollout adds to it.
    let other_pods = pods.highest_size().checked_sub(sizes.max.into())?;
    let lowest = sizes.min.max(SMALLEST_QUORUM);
    let tried = (lowest..=sizes.max.min(lowest + MOST_SIZES_TRIED)).chain([sizes.max]);

    for size in tried.map(u64::from) {
        let evictions = pods.evictions_at(other_pods + size).min(size);
        if size - evictions <= size / 2 {
            return Some(Loss { size, evictions });
        }
    }
    None
}
