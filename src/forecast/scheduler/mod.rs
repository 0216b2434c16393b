//! Places the pods that are Pending, as far as the scheduler's hard filters let it.

pub mod filters;
mod peers;

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use super::choices::{Choices, Ranking};
use super::cluster::{NodeId, PodId, ResourceId};
use super::state::{Presence, State, Status};
use crate::model::scheduling::Spread;
use peers::PeerFilter;

/// Like the real scheduler, it stops looking once it has this many nodes to choose from.
const ENOUGH_NODES: usize = 100;

/// The first filter that a node fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Misfit {
    Resource(ResourceId),
    Port(u32),
    AntiAffinity,
    /// The anti-affinity of a pod that is there already.
    Repelled,
    Affinity,
    Spread,
    /// It lacks the label that a spread constraint counts by.
    NoTopologyKey,
    VolumeLimit,
    ClaimTaken,
    Volume,
    Taint,
    NodeAffinity,
    Cordoned,
    Absent,
}

#[derive(Default)]
pub struct Scheduler {
    queue: Vec<Queued>,
    /// Where the next search of a large cluster starts.
    next_start: usize,
    /// The fresh node that joined last, which has the most room.
    pub newest: Option<NodeId>,
}

struct Queued {
    pod: PodId,
    last_attempt: Option<Attempt>,
}

/// A pod that fitted nowhere can later fit only where room has come free, or where just other pods
/// were in its way. Without this, each such pod would search the whole cluster in every round.
struct Attempt {
    near_misses: Vec<NodeId>,
    /// The length of [`State::freed`] at the time.
    freed: usize,
}

impl Scheduler {
    pub fn add(&mut self, pod: PodId, state: &mut State) {
        state.pods[pod].status = Status::Unscheduled;
        self.queue.push(Queued {
            pod,
            last_attempt: None,
        });
    }

    /// Tries each Pending pod once, and returns whether it placed any.
    pub fn run(&mut self, state: &mut State, choices: &mut Choices) -> bool {
        let mut queue = std::mem::take(&mut self.queue);
        queue.retain(|it| state.pods[it.pod].status == Status::Unscheduled);
        choices.shuffle(&mut queue);
        queue.sort_by_key(|it| Reverse(state.cluster.needs(it.pod).priority));

        let count = queue.len();
        for Queued { pod, last_attempt } in queue {
            let candidates = self.candidates(state, pod, last_attempt);
            let (mut fitting, near_misses) = search(state, pod, candidates);
            choices.shuffle(&mut fitting);
            match best(state, pod, &fitting, choices.ranking) {
                Some(node) => state.place(pod, node),
                None => {
                    let last_attempt = Some(Attempt {
                        near_misses,
                        freed: state.freed.len(),
                    });
                    self.queue.push(Queued { pod, last_attempt });
                }
            }
        }
        self.queue.len() < count
    }

    fn candidates<'a>(
        &mut self,
        state: &State<'a>,
        pod: PodId,
        last_attempt: Option<Attempt>,
    ) -> Box<dyn Iterator<Item = NodeId> + 'a> {
        if let Some(Attempt {
            mut near_misses,
            freed,
        }) = last_attempt
        {
            near_misses.extend(&state.freed[freed..]);
            near_misses.sort_unstable();
            near_misses.dedup();
            return Box::new(near_misses.into_iter());
        }

        let eligible = &state.cluster.eligibility(pod).nodes;
        if eligible.len() <= ENOUGH_NODES {
            return Box::new(eligible.iter().copied());
        }
        self.next_start += ENOUGH_NODES;
        let (before, after) = eligible.split_at(self.next_start % eligible.len());
        Box::new(
            self.newest
                .into_iter()
                .chain(after.iter().chain(before).copied()),
        )
    }
}

/// The nodes that the pod fits on, and those where only other pods are in its way.
fn search(
    state: &State,
    pod: PodId,
    candidates: impl Iterator<Item = NodeId>,
) -> (Vec<NodeId>, Vec<NodeId>) {
    let (eligibility, mut peers) = (state.cluster.eligibility(pod), None);
    let (mut fitting, mut near_misses) = (Vec::new(), Vec::new());
    for node in candidates.filter(|it| filters::check(state, pod, eligibility, *it).is_ok()) {
        match peers
            .get_or_insert_with(|| PeerFilter::new(state, pod))
            .check(node)
        {
            Ok(()) => fitting.push(node),
            Err(_) => near_misses.push(node),
        }
        if fitting.len() == ENOUGH_NODES {
            break;
        }
    }
    (fitting, near_misses)
}

/// Of several that rank alike, the first.
fn best(state: &State, pod: PodId, fitting: &[NodeId], ranking: Ranking) -> Option<NodeId> {
    let cluster = state.cluster;
    // In thousandths, summed over the resources that the pod requests.
    let free_share = |node: &NodeId| -> i64 {
        let (free, room) = (&state.nodes[*node].free, &cluster.nodes[*node].room);
        let share = |id: ResourceId| (free[id] as f64 / room[id].max(1) as f64 * 1000.0) as i64;
        cluster
            .group(pod)
            .requests
            .iter()
            .map(|(id, _)| share(*id))
            .sum()
    };

    let mut nodes = fitting.iter().copied();
    match ranking {
        _ if fitting.len() < 2 => nodes.next(),
        Ranking::Random => nodes.next(),
        Ranking::Fullest => nodes.min_by_key(free_share),
        Ranking::NextToDrain => {
            nodes.min_by_key(|it| cluster.nodes[*it].turn.unwrap_or(usize::MAX))
        }
        Ranking::Spread => {
            let mut siblings = HashMap::<NodeId, u32>::new();
            for node in cluster
                .workload(pod)
                .pods
                .iter()
                .filter_map(|it| state.node_of(*it))
            {
                *siblings.entry(node).or_default() += 1;
            }
            nodes.min_by_key(|it| {
                let is_cordoned = state.nodes[*it].presence == Presence::Cordoned;
                (
                    is_cordoned,
                    siblings.get(it).copied(),
                    Reverse(free_share(it)),
                )
            })
        }
    }
}

/// How many nodes fail each filter. Those that the pod fits on are not counted.
pub fn misfits(state: &State, pod: PodId) -> BTreeMap<Misfit, usize> {
    let (eligibility, peers) = (state.cluster.eligibility(pod), PeerFilter::new(state, pod));
    let mut counts = BTreeMap::new();
    for node in state.nodes.indices() {
        match filters::check(state, pod, eligibility, node).and_then(|()| peers.check(node)) {
            Ok(()) | Err(Misfit::Absent) => {}
            Err(misfit) => *counts.entry(misfit).or_default() += 1,
        }
    }
    counts
}

/// A DaemonSet has chosen the node, so its node rules need no check.
pub fn check_daemon(state: &State, pod: PodId, node: NodeId) -> Result<(), Misfit> {
    filters::has_room(state, pod, node).and_then(|()| PeerFilter::new(state, pod).check(node))
}

/// Whether it would fit with `nodeTaintsPolicy: Honor` on all its spread constraints.
pub fn fits_if_taints_are_honored(state: &State, pod: PodId) -> bool {
    let eligibility = state.cluster.eligibility(pod);
    let honoring = |it: &Spread| Spread {
        honors_taints: true,
        ..it.clone()
    };
    let spread: Vec<Spread> = state
        .cluster
        .needs(pod)
        .spread
        .iter()
        .map(honoring)
        .collect();
    let peers = PeerFilter::with_spread(state, pod, &spread);
    let fits = |node: &NodeId| {
        filters::check(state, pod, eligibility, *node)
            .and(peers.check(*node))
            .is_ok()
    };
    eligibility.nodes.iter().any(fits)
}

pub fn fits_somewhere(state: &State, pod: PodId) -> bool {
    let eligible = state.cluster.eligibility(pod).nodes.iter().copied();
    !search(state, pod, eligible).0.is_empty()
}
