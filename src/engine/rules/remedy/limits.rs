//! The numbers that a budget which blocks could have instead.

use crate::config::Strategy;
use crate::engine::coverage::SelectedPods;
use crate::engine::inventory::BudgetId;
use crate::engine::rules::RuleContext;
use crate::model::{Amount, Class, Limit, Scale};

/// Those that allow an eviction of these pods at every size, best first. The best keeps the field and the
/// form that its owner chose, and lets no more go than a drain needs, which is one pod.
pub(super) fn that_allow_a_drain(
    context: &RuleContext,
    id: BudgetId,
    pods: &SelectedPods,
) -> Vec<Limit> {
    let budget = context.budget(id);
    if budget.all_but().is_some() {
        return vec![Limit::ONE_AT_A_TIME];
    }

    let fewest = fewest(pods);
    let count = (fewest >= 2).then(|| Limit::MinAvailable(Amount::Count(fewest - 1)));
    let percent =
        count.map(|_| Limit::MinAvailable(Amount::Percent(100 - 100_u32.div_ceil(fewest))));
    let one = Some(Limit::ONE_AT_A_TIME);
    let by_form = match budget.limit {
        Some(Limit::MinAvailable(Amount::Count(kept))) if kept <= fewest || is_fixed(pods) => {
            vec![count, one]
        }
        // A count that suits the lowest size would let most of the pods go at the highest.
        Some(Limit::MinAvailable(amount)) if !is_fixed(pods) => {
            vec![percent, as_maximum(amount), one, count]
        }
        Some(Limit::MinAvailable(_)) => vec![percent, count, one],
        Some(Limit::MaxUnavailable(_)) | None => vec![one, count],
    };
    let mut by_form = Vec::from_iter(by_form.into_iter().flatten());
    by_form.retain(|limit| suits(context, id, pods, *limit));
    by_form.sort_by_key(|limit| loosened_at(pods, *limit).is_some());

    let mut limits = Vec::from_iter(from_settings(context, id));
    limits.extend(by_form);
    limits.retain(|limit| Some(*limit) != budget.limit && pods.under(*limit).allow_a_drain());
    if let Some(field) = budget.operator.as_ref().and_then(|it| it.field.as_ref())
        && !field.takes_either
    {
        limits.retain(|limit| budget.limit.is_some_and(|old| old.field() == limit.field()));
    }
    if context.doubt_about(id).is_some() || pods.each_workload().any(|it| it.drifts) {
        limits.sort_by_key(|limit| matches!(limit, Limit::MinAvailable(_)));
    }
    limits.dedup();
    limits
}

/// `maxUnavailable: 20%` for `minAvailable: 80%`. It means the same, but is rounded so that a pod may go. Above a
/// third, that would be two of three.
fn as_maximum(minimum: Amount) -> Option<Limit> {
    match minimum {
        Amount::Percent(kept @ 67..100) => Some(Limit::MaxUnavailable(Amount::Percent(100 - kept))),
        _ => None,
    }
}

/// A size at which the `new` limit lets far more pods go than the budget did: over one more, and over a quarter.
pub(super) fn loosened_at(pods: &SelectedPods, new: Limit) -> Option<u64> {
    let old_count = pods.limit.and_then(Limit::min_count).map(u64::from);
    let sizes = [Some(pods.highest_size()), old_count].into_iter().flatten();
    let after = pods.under(new);
    sizes
        .filter(|size| pods.are_countable() && pods.sizes().contains(size))
        .find(|&size| {
            after.evictions_at(size) > (pods.evictions_at(size) + 1).max(size.div_ceil(4))
        })
}

/// How many pods there are at the lowest size; 0 if they cannot be counted.
fn fewest(pods: &SelectedPods) -> u32 {
    if !pods.are_countable() {
        return 0;
    }
    u32::try_from(pods.pods_at(*pods.sizes().start()).healthy).unwrap_or(u32::MAX)
}

/// A Job's pods come and go, and are no part of the size that a budget is meant for.
fn is_fixed(pods: &SelectedPods) -> bool {
    let mut lasting = pods.each_workload().filter(|it| !it.runs_once);
    lasting.all(|workload| workload.sizes.is_fixed())
}

/// The number that the settings of its one workload ask for.
fn from_settings(context: &RuleContext, id: BudgetId) -> Option<Limit> {
    let workload = context.workloads_under(id).next()?;
    let explicit = context.settings(workload)?.limit.value?;
    let recommended = context
        .analysis
        .recommend(&context.matches_of_budget(id).certain);
    recommended
        .is_ok_and(|it| it.limit == explicit)
        .then_some(explicit)
}

fn suits(context: &RuleContext, id: BudgetId, pods: &SelectedPods, limit: Limit) -> bool {
    let budget = context.budget(id);
    // A drain's eviction of a bare pod is for good, and would leave the budget blocking again.
    if pods
        .each_workload()
        .any(|it| matches!(it.class, Class::BarePod | Class::Unknown))
    {
        return false;
    }
    let needs_sizes = limit.min_count().is_none();
    if needs_sizes && (budget.sync_failure.is_some() && !has_jobs(context, id)) {
        return false;
    }
    if needs_sizes
        && !(pods.are_whole_workloads() && pods.each_workload().all(|it| it.scale == Scale::Yes))
    {
        return false;
    }

    let mut settings = context
        .workloads_under(id)
        .filter_map(|it| context.settings(it));
    let is_quorum = settings.any(|it| it.strategy.value == Strategy::Quorum);
    match (limit, budget.limit.and_then(Limit::min_count)) {
        (Limit::MaxUnavailable(_), _) => true,
        // At a larger size a minimum lets more go, which a quorum cannot afford.
        _ if is_quorum && !is_fixed(pods) => false,
        (Limit::MinAvailable(Amount::Percent(_)), _) | (_, Some(_)) => true,
        // A new count is right only at the sizes in sight, and there may be others.
        (_, None) => context.doubt_about(id).is_none() && !may_have_unseen_autoscaler(context, id),
    }
}

/// Their pods explain a status of SyncFailed, which then ends once they are left out.
fn has_jobs(context: &RuleContext, id: BudgetId) -> bool {
    context
        .selected_pods(id)
        .each_workload()
        .any(|it| it.runs_once)
}

pub(super) fn may_have_unseen_autoscaler(context: &RuleContext, id: BudgetId) -> bool {
    let (environment, budget) = (context.analysis.environment, context.budget(id));
    !environment.traced.is_confirmed(&budget.meta)
        && environment
            .hidden_sources(budget.meta.namespace())
            .next()
            .is_some()
        && context
            .selected_pods(id)
            .each_workload()
            .any(|it| it.scaled_by.is_none())
}

/// For a budget that is too loose: what a generated one would have, or else a number that lets one pod go.
/// `None` if only one that protects nothing would allow a drain.
pub fn recommended(context: &RuleContext, id: BudgetId) -> Option<Limit> {
    // Nothing keeps the number in a custom resource right, so it must not depend on the size.
    if context.budget(id).operator.is_none()
        && let Ok(recommended) = context
            .analysis
            .recommend(&context.matches_of_budget(id).certain)
    {
        return Some(recommended.limit);
    }
    let pods = context.selected_pods(id).under(Limit::ONE_AT_A_TIME);
    if pods.are_whole_workloads() && pods.unscalable_workload().is_none() {
        return Some(Limit::ONE_AT_A_TIME);
    }
    // Only a whole-number `minAvailable` works over any set of pods.
    let fewest = fewest(&pods);
    (fewest >= 2).then(|| Limit::MinAvailable(Amount::Count(fewest - 1)))
}
