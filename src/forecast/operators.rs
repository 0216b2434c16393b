//! How an operator moves a pod that its own budget holds, or lets it go.

use super::cluster::{BudgetId, NodeId, PodId};
use super::state::{Presence, State};

/// The pod's one budget, if an operator moves the pods that it holds.
pub fn moving_budget(state: &State, pod: PodId) -> Option<BudgetId> {
    let [only] = state.group(pod).budgets[..] else {
        return None;
    };
    (state.cluster.budgets[only].spec.moves_pods() && state.node_of(pod).is_some()).then_some(only)
}

/// The pod's siblings that the budget does not hold, as a primary's replicas are.
pub fn standbys(state: &State, pod: PodId, budget: BudgetId) -> impl Iterator<Item = PodId> {
    let siblings = state.cluster.workload(pod).pods.iter().copied();
    siblings.filter(move |it| state.exists(*it) && !state.group(*it).budgets.contains(&budget))
}

/// Makes a Ready standby on an open node the primary. Returns the pod that is then in its place.
pub fn switch_over(state: &mut State, pod: PodId, budget: BudgetId) -> Option<PodId> {
    let can_take_over = |it: &PodId| {
        let presence = state.node_of(*it).map(|node| state.nodes[node].presence);
        state.is_healthy(*it) && presence == Some(Presence::Open)
    };
    let standby = standbys(state, pod, budget)
        .find(can_take_over)
        .filter(|_| !state.pods[pod].is_starting)?;
    state.swap_roles(pod, standby);
    Some(standby)
}

/// With no standby, it deletes the pod itself: one at a time, and only while the rest are Ready.
pub fn may_restart(state: &State, pod: PodId, budget: BudgetId) -> bool {
    let is_well = |it: PodId| it == pod || !state.exists(it) || state.is_healthy(it);
    standbys(state, pod, budget).next().is_none() && state.pods_under(budget).all(is_well)
}

/// The pod's budget that a drain would lift, with the nodes that keep it in place by all being cordoned. What a
/// node that is gone held is taken to have been made again elsewhere.
pub fn kept_by_cordons<'a>(state: &State<'a>, pod: PodId) -> Option<(BudgetId, &'a [NodeId])> {
    let budget = state.group(pod).lifted?;
    let is_cordoned = |node: &NodeId| state.nodes[*node].presence == Presence::Cordoned;
    let mut lists = state.cluster.budgets[budget].needs_nodes.iter();
    Some((budget, lists.find(|nodes| nodes.iter().all(is_cordoned))?))
}

/// Whether the budget's controller lets the pod go because the only pods that are down are in its failure
/// domain, as Rook does with the OSDs of one host.
pub fn goes_with_its_domain(state: &State, pod: PodId, budget: BudgetId) -> bool {
    let hold = state.cluster.budgets[budget].spec.hold.as_ref();
    let Some(label) = hold.and_then(|it| it.domain_label.as_ref()) else {
        return false;
    };
    let domain = |pod: PodId| state.group(pod).template.labels.get(label);
    let mut down = state
        .pods_under(budget)
        .filter(|it| state.exists(*it) && !state.is_healthy(*it))
        .peekable();
    domain(pod).is_some() && down.peek().is_some() && down.all(|it| domain(it) == domain(pod))
}
