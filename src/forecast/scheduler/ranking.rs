//! Chooses among the nodes that a pod fits on, with the scheduler's default plugins and their weights.

use std::cmp::Reverse;

use foldhash::{HashMap, HashMapExt, HashSet};

use super::peers::{counts_for_spread, nodes_with};
use crate::forecast::choices::Choices;
use crate::forecast::cluster::{Domains, NodeId, PodId, RANKED, Size, Term};
use crate::forecast::state::State;
use crate::model::live::HOSTNAME;
use crate::model::scheduling::{SOFT_EFFECT, Taint};

/// What each plugin gives the best node, before its weight.
const BEST: i64 = 100;
/// What a node may gain from having a pod's images. Which it has is not modelled.
const MOST_FOR_IMAGES: u32 = 10;

/// The `maxSkew`s for a pod that has no constraints of its own.
const DEFAULT_HOST_SKEW: u32 = 3;
const DEFAULT_ZONE_SKEW: u32 = 5;

/// A score for each node. It is empty if all are alike.
type Scores = Vec<i64>;

/// Of several that rank alike, the first.
pub fn best(state: &State, pod: PodId, nodes: &[NodeId], choices: &mut Choices) -> NodeId {
    if let [only] = nodes {
        return *only;
    }
    let mut totals = Vec::from_iter(nodes.iter().map(|node| {
        let has_images = state.cluster.nodes[*node].spec.lists_images;
        let for_images = if has_images {
            choices.up_to(MOST_FOR_IMAGES)
        } else {
            0
        };
        emptiness(state, pod, *node) + balance(state, pod, *node) + i64::from(for_images)
    }));
    for (weight, scores) in [
        (3, soft_taints(state, pod, nodes)),
        (2, node_affinity(state, pod, nodes)),
        (2, pod_affinity(state, pod, nodes)),
        (2, spread(state, pod, nodes)),
    ] {
        for (total, score) in totals.iter_mut().zip(scores) {
            *total += weight * score;
        }
    }
    let position = (0..nodes.len()).min_by_key(|it| Reverse(totals[*it]));
    nodes[position.unwrap_or(0)]
}

/// The mean of the shares of CPU and of memory that stay free.
fn emptiness(state: &State, pod: PodId, node: NodeId) -> i64 {
    let (mut sum, mut count) = (0, 0);
    for (position, resource) in RANKED.into_iter().enumerate() {
        let room = state.cluster.nodes[node].room[resource];
        let used =
            state.nodes[node].ranked[position].saturating_add(state.group(pod).ranked[position]);
        if room > 0 {
            sum += (room - used.min(room)).saturating_mul(BEST) / room;
            count += 1;
        }
    }
    sum / count.max(1)
}

/// How alike the shares of CPU and of memory in use would be. It does not count for a pod that requests neither.
fn balance(state: &State, pod: PodId, node: NodeId) -> i64 {
    let requests = &state.group(pod).requests;
    let own = RANKED.map(|resource| {
        requests
            .iter()
            .find(|(id, _)| *id == resource)
            .map_or(0, |it| it.1)
    });
    let [cpu, memory] = [0, 1].map(|position| {
        let room = state.cluster.nodes[node].room[RANKED[position]] as f64;
        let used = room - state.nodes[node].free[RANKED[position]] as f64 + own[position] as f64;
        (room > 0.0).then(|| (used / room).min(1.0))
    });
    match cpu.zip(memory) {
        Some((cpu, memory)) if own != [0, 0] => {
            ((1.0 - (cpu - memory).abs() / 2.0) * BEST as f64) as i64
        }
        _ => BEST,
    }
}

fn as_share_of_highest(mut scores: Scores) -> Scores {
    let highest = scores.iter().copied().max().unwrap_or(0).max(1);
    scores
        .iter_mut()
        .for_each(|score| *score = BEST * *score / highest);
    scores
}

fn soft_taints(state: &State, pod: PodId, nodes: &[NodeId]) -> Scores {
    let rules = &state.needs(pod).nodes;
    let minds_any = !rules.tolerate(&Taint::new("", SOFT_EFFECT));
    let counts = nodes.iter().map(|node| {
        let taints = state.cluster.nodes[*node].spec.soft_taints.iter();
        taints.filter(|it| !rules.tolerate(it)).count() as i64
            + i64::from(minds_any && state.nodes[*node].is_shunned)
    });
    as_share_of_highest(counts.collect())
        .into_iter()
        .map(|share| BEST - share)
        .collect()
}

fn node_affinity(state: &State, pod: PodId, nodes: &[NodeId]) -> Scores {
    let terms = &state.needs(pod).preferences.nodes;
    let sums = nodes.iter().filter(|_| !terms.is_empty()).map(|node| {
        let spec = &state.cluster.nodes[*node].spec;
        let matching = terms
            .iter()
            .filter(|(_, term)| term.matches(&spec.name, &spec.labels));
        matching.map(|(weight, _)| weight).sum()
    });
    as_share_of_highest(sums.collect())
}

/// The pod's own preferences count, and those of the pods that are there.
fn pod_affinity(state: &State, pod: PodId, nodes: &[NodeId]) -> Scores {
    let (terms, peers) = (&state.cluster.terms.all, &state.group(pod).peers);
    if peers.preferred.is_empty() && peers.weighed_by.is_empty() {
        return Scores::new();
    }
    let mut sums = vec![0; nodes.len()];
    for &(term, weight) in &peers.preferred {
        let pods = nodes_with(state, &terms[term].matched).map(|node| (node, weight));
        add_by_domain(&mut sums, nodes, &terms[term], pods);
    }
    for term in peers.weighed_by.iter().map(|it| &terms[*it]) {
        let pods = term.weighing.iter().flat_map(|(group, weight)| {
            nodes_with(state, std::slice::from_ref(group)).map(|node| (node, *weight))
        });
        add_by_domain(&mut sums, nodes, term, pods);
    }
    let lowest = sums.iter().copied().min().unwrap_or(0);
    as_share_of_highest(sums.into_iter().map(|sum| sum - lowest).collect())
}

fn add_by_domain(
    sums: &mut [i64],
    nodes: &[NodeId],
    term: &Term,
    pods: impl Iterator<Item = (NodeId, i64)>,
) {
    let mut weights = HashMap::<u32, i64>::new();
    for (domain, weight) in pods.filter_map(|(node, weight)| Some((term.domains[node]?, weight))) {
        *weights.entry(domain).or_default() += weight;
    }
    for (sum, node) in sums.iter_mut().zip(nodes) {
        *sum += term.domains[*node]
            .and_then(|it| weights.get(&it))
            .unwrap_or(&0);
    }
}

/// One constraint with `ScheduleAnyway`.
struct Skew<'a> {
    /// `None` stands for hostnames.
    domains: Option<&'a Domains>,
    max_skew: u32,
    /// The node of each pod that it counts.
    pods: Vec<NodeId>,
}

impl Skew<'_> {
    fn domain(&self, node: NodeId) -> Option<u32> {
        self.domains.map_or(Some(node.raw()), |it| it[node])
    }
}

/// Each pod in a node's domain counts against the node, and for more where there are many domains.
fn spread(state: &State, pod: PodId, nodes: &[NodeId]) -> Scores {
    let (skews, are_own) = skews(state, pod);
    if skews.is_empty() {
        return Scores::new();
    }
    let is_ranked = |node: &NodeId| !are_own || skews.iter().all(|it| it.domain(*node).is_some());
    let mut sums = Vec::from_iter(nodes.iter().map(|node| is_ranked(node).then_some(0.0)));
    for skew in &skews {
        let ranked = nodes.iter().filter(|it| is_ranked(it));
        let domains = match skew.domains {
            Some(domains) => HashSet::from_iter(ranked.map(|it| domains[*it])).len(),
            None => ranked.count(),
        };
        let (weight, mut counts) = ((domains as f64 + 2.0).ln(), HashMap::<u32, f64>::new());
        for domain in skew.pods.iter().filter_map(|it| skew.domain(*it)) {
            *counts.entry(domain).or_default() += 1.0;
        }
        for (sum, node) in sums.iter_mut().zip(nodes) {
            if let Some((sum, domain)) = sum.as_mut().zip(skew.domain(*node)) {
                *sum +=
                    counts.get(&domain).unwrap_or(&0.0) * weight + f64::from(skew.max_skew) - 1.0;
            }
        }
    }

    let sums = Vec::from_iter(sums.into_iter().map(|sum| Some(sum?.round() as i64)));
    let (lowest, highest) = (sums.iter().flatten().min(), sums.iter().flatten().max());
    let score = |sum: &Option<i64>| match (sum, lowest.zip(highest)) {
        (Some(sum), Some((lowest, highest))) if *highest > 0 => {
            BEST * (highest + lowest - sum) / highest
        }
        (Some(_), _) => BEST,
        (None, _) => 0,
    };
    sums.iter().map(score).collect()
}

/// The pod's constraints, and whether they are its own. One with none is spread among its workload's pods.
fn skews<'a>(state: &State<'a>, pod: PodId) -> (Vec<Skew<'a>>, bool) {
    let (cluster, needs) = (state.cluster, state.needs(pod));
    let (own, ids) = (
        &needs.preferences.spread,
        &state.group(pod).peers.preferred_spread,
    );
    let workload = cluster.workload(pod);
    if own.is_empty() && needs.spread.is_empty() && matches!(workload.size, Size::Replicas(_)) {
        let pods = Vec::from_iter(workload.pods.iter().filter_map(|it| state.node_of(*it)));
        let is_selected = &state.eligibility(pod).is_selected;
        let in_zones = pods
            .iter()
            .copied()
            .filter(|node| is_selected[*node])
            .collect();
        let zones = Skew {
            domains: Some(&cluster.terms.zones),
            max_skew: DEFAULT_ZONE_SKEW,
            pods: in_zones,
        };
        return (
            vec![
                zones,
                Skew {
                    domains: None,
                    max_skew: DEFAULT_HOST_SKEW,
                    pods,
                },
            ],
            false,
        );
    }

    let skews = own.iter().zip(ids).map(|(spread, id)| {
        let term = &cluster.terms.all[*id];
        let pods = state
            .pods_in(&term.matched)
            .filter_map(|it| state.node_of(it));
        Skew {
            domains: (spread.term.topology_key != HOSTNAME).then_some(&*term.domains),
            max_skew: spread.max_skew,
            pods: pods
                .filter(|node| counts_for_spread(state, pod, spread, ids, *node))
                .collect(),
        }
    });
    (skews.collect(), true)
}
