//! How an operator moves a pod that its own budget holds.

use super::cluster::{BudgetId, PodId};
use super::state::{Presence, State};

/// The pod's one budget, if an operator moves the pods that it holds.
pub fn moving_budget(state: &State, pod: PodId) -> Option<BudgetId> {
    let [only] = state.cluster.group(pod).budgets[..] else {
        return None;
    };
    (state.cluster.budgets[only].spec.moves_pods() && state.node_of(pod).is_some()).then_some(only)
}

/// The pod's siblings that the budget does not hold, as a primary's replicas are.
pub fn standbys(state: &State, pod: PodId, budget: BudgetId) -> impl Iterator<Item = PodId> {
    let siblings = state.cluster.workload(pod).pods.iter().copied();
    siblings
        .filter(move |it| state.exists(*it) && !state.cluster.group(*it).budgets.contains(&budget))
}

/// Makes a Ready standby on an open node the primary. Returns the pod that is then in its place.
pub fn switch_over(state: &mut State, pod: PodId, budget: BudgetId) -> Option<PodId> {
    let can_take_over = |it: &PodId| {
        let presence = state.node_of(*it).map(|node| state.nodes[node].presence);
        state.is_healthy(*it) && presence == Some(Presence::Open)
    };
    let standby = standbys(state, pod, budget).find(can_take_over)?;
    state.swap_roles(pod, standby);
    Some(standby)
}

/// With no standby, it deletes the pod itself: one at a time, and only while the rest are Ready.
pub fn may_restart(state: &State, pod: PodId, budget: BudgetId, leaving: &[PodId]) -> bool {
    let is_well = |it: PodId| {
        it == pod || !state.exists(it) || (state.is_healthy(it) && !leaving.contains(&it))
    };
    standbys(state, pod, budget).next().is_none() && state.cluster.pods_under(budget).all(is_well)
}
