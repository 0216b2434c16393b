//! Makes room for a pod that fits nowhere, by deleting pods of lower priority. A budget is only a preference here.

use std::cmp::Reverse;
use std::collections::HashMap;

use super::{Binding, ENOUGH_NODES, filters, fits};
use crate::forecast::choices::Choices;
use crate::forecast::cluster::{BudgetId, NodeId, PodId};
use crate::forecast::eviction::BudgetStatus;
use crate::forecast::state::State;

struct Candidate {
    node: NodeId,
    victims: Vec<PodId>,
    /// How many of them their budgets would not let go.
    violations: usize,
}

/// A node where other pods would be in the way even then is added to `near_misses`.
pub fn find(
    state: &mut State,
    pod: PodId,
    nodes: impl Iterator<Item = NodeId>,
    near_misses: &mut Vec<NodeId>,
    choices: &mut Choices,
) -> Option<Binding> {
    let needs = state.needs(pod);
    if !needs.may_preempt || needs.priority <= state.cluster.lowest_priority {
        return None;
    }
    let mut nodes =
        Vec::from_iter(nodes.filter(|node| filters::may_use(state, pod, *node).is_ok()));
    choices.shuffle(&mut nodes);

    let mut candidates = Vec::new();
    for node in nodes {
        let mut lower = state.nodes[node].pods.clone();
        lower.retain(|it| state.needs(*it).priority < needs.priority);
        choices.shuffle(&mut lower);
        match state.on_trial(|state| fewest_victims(state, pod, node, lower)) {
            Ok(candidate) => candidates.push(candidate),
            Err(Obstacle::Peers) => near_misses.push(node),
            Err(Obstacle::Room) => {}
        }
        if candidates.len() == ENOUGH_NODES {
            break;
        }
    }
    let best = candidates.into_iter().min_by_key(|it| harm(state, it))?;
    Some(Binding {
        node: best.node,
        victims: Some(best.victims),
    })
}

/// The scheduler's order: broken budgets, the highest priority, and the sum of priorities, in which each victim
/// counts for more than any difference between them.
fn harm(state: &State, candidate: &Candidate) -> impl Ord + use<> {
    let priorities = candidate.victims.iter().map(|it| state.needs(*it).priority);
    let sum: i128 = priorities
        .clone()
        .map(|it| i128::from(it) + (1 << 31))
        .sum();
    (candidate.violations, priorities.max(), sum)
}

enum Obstacle {
    Room,
    Peers,
}

/// It takes all the `lower` pods off, and puts back as many as it can. It leaves the node as it was.
fn fewest_victims(
    state: &mut State,
    pod: PodId,
    node: NodeId,
    lower: Vec<PodId>,
) -> Result<Candidate, Obstacle> {
    let priority = state.needs(pod).priority;
    let mut stopping = Vec::from_iter(state.terminating_on(node));
    stopping.retain(|it| {
        it.until.is_some() && state.cluster.groups[it.group].template.needs.priority < priority
    });
    if lower.is_empty() && stopping.is_empty() {
        return Err(Obstacle::Room);
    }

    let lower = most_important_first(state, lower);
    for &other in &stopping {
        state.remove_terminating(other);
    }
    for &(other, _) in &lower {
        state.remove(other);
    }

    let mut result = match filters::has_room(state, pod, node) {
        Err(_) => Err(Obstacle::Room),
        Ok(()) if !fits(state, pod, node) => Err(Obstacle::Peers),
        Ok(()) => Ok(Candidate {
            node,
            victims: Vec::new(),
            violations: 0,
        }),
    };
    for (other, breaks_budget) in lower {
        state.place(other, node);
        if let Ok(candidate) = &mut result
            && !fits(state, pod, node)
        {
            state.remove(other);
            candidate.victims.push(other);
            candidate.violations += usize::from(breaks_budget);
        }
    }

    for &victim in result.iter().flat_map(|it| &it.victims) {
        state.place(victim, node);
    }
    for other in stopping {
        state.add_terminating(other);
    }
    result
}

/// Each with whether its budget would break if it went with those before it. Those that would come first.
fn most_important_first(state: &State, mut pods: Vec<PodId>) -> Vec<(PodId, bool)> {
    pods.sort_by_key(|it| Reverse(state.needs(*it).priority));
    let mut allowed = HashMap::<BudgetId, i64>::new();
    let mut all = Vec::new();
    for pod in pods {
        let mut breaks_budget = false;
        for &budget in &state.group(pod).budgets {
            let left = allowed
                .entry(budget)
                .or_insert_with(|| BudgetStatus::of(state, budget).allowed as i64);
            *left -= 1;
            breaks_budget |= *left < 0;
        }
        all.push((pod, breaks_budget));
    }
    all.sort_by_key(|(_, breaks_budget)| !breaks_budget);
    all
}
