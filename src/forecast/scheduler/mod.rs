//! Finds a node for each pod that is Pending, as Kubernetes' default scheduler would.

pub mod filters;
mod peers;
mod preemption;
mod ranking;

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::choices::Choices;
use super::cluster::{NodeId, PodId, ResourceId};
use super::state::{State, Status};
use crate::model::live::Access;
use crate::model::scheduling::Spread;
use peers::PeerFilter;

/// Like the real scheduler, it stops looking once it has this many nodes to choose from.
const ENOUGH_NODES: usize = 100;

/// The first filter that a node fails. They are in the order of how near the node comes to fitting.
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
    ClaimDeleted,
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
    /// Whether a pod may land on any node that fits, as one may have before the upgrade.
    pub ranks_at_random: bool,
}

pub struct Queued {
    pub pod: PodId,
    /// The node that its DaemonSet has chosen.
    only: Option<NodeId>,
    last_attempt: Option<Attempt>,
}

/// A pod that fitted nowhere can later fit only where room has come free, or where just other pods
/// were in its way. Without this, each such pod would search the whole cluster at every event.
struct Attempt {
    near_misses: Vec<NodeId>,
    /// The length of [`State::freed`] at the time, and its version.
    freed: usize,
    version: u64,
}

/// The nodes to look at for one pod. The search of a large cluster usually ends early, so its nodes are not copied.
struct Candidates<'a> {
    first: Vec<NodeId>,
    then: [&'a [NodeId]; 2],
}

impl Candidates<'_> {
    fn only(nodes: Vec<NodeId>) -> Self {
        Self {
            first: nodes,
            then: [&[], &[]],
        }
    }

    fn iter(&self) -> impl Iterator<Item = NodeId> {
        self.first
            .iter()
            .chain(self.then.into_iter().flatten())
            .copied()
    }
}

pub struct Binding {
    pub node: NodeId,
    /// The pods to delete first, if it preempts.
    pub victims: Option<Vec<PodId>>,
}

impl Scheduler {
    pub fn add(&mut self, pod: PodId, only: Option<NodeId>, state: &mut State) {
        state.pods[pod].status = Status::Unscheduled;
        if !state.needs(pod).is_gated {
            self.queue.push(Queued {
                pod,
                only,
                last_attempt: None,
            });
        }
    }

    /// The pods that have found no node, other than those of DaemonSets.
    pub fn pending(&self) -> impl Iterator<Item = PodId> {
        self.queue
            .iter()
            .filter(|it| it.only.is_none())
            .map(|it| it.pod)
    }

    /// Takes out the pods that are worth a try, in the order in which to give them to [`Self::try_one`].
    pub fn take_due(&mut self, state: &State, choices: &mut Choices) -> Vec<Queued> {
        self.queue
            .retain(|it| state.pods[it.pod].status == Status::Unscheduled);
        let mut due = Vec::from_iter(self.queue.extract_if(.., |it| it.is_due(state)));
        choices.shuffle(&mut due);
        due.sort_by_key(|it| (it.only.is_none(), Reverse(state.needs(it.pod).priority)));
        due
    }

    /// A pod that gets no node goes back into the queue.
    pub fn try_one(
        &mut self,
        queued: Queued,
        state: &mut State,
        choices: &mut Choices,
    ) -> Option<Binding> {
        let pod = queued.pod;
        let (candidates, mut near_misses) = self.candidates(state, &queued);
        let mut fitting = Vec::new();
        for (node, fits) in search(state, pod, candidates.iter()) {
            if fits { &mut fitting } else { &mut near_misses }.push(node);
            if fitting.len() == ENOUGH_NODES {
                break;
            }
        }
        choices.shuffle(&mut fitting);
        if let Some(&first) = fitting.first() {
            let is_random = self.ranks_at_random && choices.up_to(1) == 1;
            let node = if is_random {
                first
            } else {
                ranking::best(state, pod, &fitting, choices)
            };
            return Some(Binding {
                node,
                victims: None,
            });
        }

        let binding = preemption::find(state, pod, candidates.iter(), &mut near_misses, choices);
        if binding.is_none() {
            near_misses.sort_unstable();
            near_misses.dedup();
            let attempt = Attempt {
                near_misses,
                freed: state.freed.len(),
                version: state.version,
            };
            self.queue.push(Queued {
                last_attempt: Some(attempt),
                ..queued
            });
        }
        binding
    }

    /// The nodes to look at, and the near misses that need no second look yet.
    fn candidates<'a>(
        &mut self,
        state: &State<'a>,
        queued: &Queued,
    ) -> (Candidates<'a>, Vec<NodeId>) {
        if let Some(node) = queued.only {
            return (Candidates::only(vec![node]), Vec::new());
        }
        if let Some(attempt) = &queued.last_attempt {
            let (mut nodes, mut near_misses) = (
                state.freed[attempt.freed..].to_vec(),
                attempt.near_misses.clone(),
            );
            if have_peers_changed(state, queued.pod, attempt.version) {
                nodes.append(&mut near_misses);
            }
            nodes.sort_unstable();
            nodes.dedup();
            return (Candidates::only(nodes), near_misses);
        }

        let eligible = &state.eligibility(queued.pod).nodes;
        if eligible.len() <= ENOUGH_NODES {
            return (Candidates::only(eligible.clone()), Vec::new());
        }
        self.next_start += ENOUGH_NODES;
        let (before, after) = eligible.split_at(self.next_start % eligible.len());
        let candidates = Candidates {
            first: Vec::from_iter(self.newest),
            then: [after, before],
        };
        (candidates, Vec::new())
    }
}

impl Queued {
    fn is_due(&self, state: &State) -> bool {
        self.last_attempt.as_ref().is_none_or(|attempt| {
            let has_freed = |node: &NodeId| self.only.is_none_or(|only| only == *node);
            state.freed[attempt.freed..].iter().any(has_freed)
                || (!attempt.near_misses.is_empty()
                    && have_peers_changed(state, self.pod, attempt.version))
        })
    }
}

fn have_peers_changed(state: &State, pod: PodId, since: u64) -> bool {
    let mut terms = state.group(pod).peers.required();
    state.version > since
        && (state.nodes_version > since
            || terms.any(|term| state.term_versions[term] > since)
            || state.claims_of(pod).any(|it| it.access == Access::OnePod))
}

/// Each of the nodes that passes the filters which look at it alone, with whether the other pods let the pod go there.
fn search<'s>(
    state: &'s State,
    pod: PodId,
    candidates: impl IntoIterator<Item = NodeId> + 's,
) -> impl Iterator<Item = (NodeId, bool)> + 's {
    let mut peers = None;
    let open = candidates
        .into_iter()
        .filter(move |node| filters::check(state, pod, *node).is_ok());
    open.map(move |node| {
        (
            node,
            peers
                .get_or_insert_with(|| PeerFilter::new(state, pod))
                .check(node)
                .is_ok(),
        )
    })
}

/// The nodes that the pod fits on.
pub fn fitting<'s>(state: &'s State, pod: PodId) -> impl Iterator<Item = NodeId> + 's {
    let eligible = state.eligibility(pod).nodes.iter().copied();
    search(state, pod, eligible).filter_map(|(node, fits)| fits.then_some(node))
}

pub fn fits(state: &State, pod: PodId, node: NodeId) -> bool {
    search(state, pod, [node]).any(|(_, fits)| fits)
}

/// How many nodes fail each filter. Those that the pod fits on are not counted.
pub fn misfits(state: &State, pod: PodId) -> BTreeMap<Misfit, usize> {
    let (peers, mut counts) = (PeerFilter::new(state, pod), BTreeMap::new());
    for node in state.nodes.indices() {
        match filters::check(state, pod, node).and_then(|()| peers.check(node)) {
            Ok(()) | Err(Misfit::Absent) => {}
            Err(misfit) => *counts.entry(misfit).or_default() += 1,
        }
    }
    counts
}

/// Whether it would fit with `nodeTaintsPolicy: Honor` on all its spread constraints.
pub fn fits_if_taints_are_honored(state: &State, pod: PodId) -> bool {
    let own = &state.needs(pod).spread;
    let spread = Vec::from_iter(own.iter().map(|it| Spread {
        honors_taints: true,
        ..it.clone()
    }));
    let peers = PeerFilter::with_spread(state, pod, &spread);
    let mut nodes = state.eligibility(pod).nodes.iter();
    spread != *own
        && nodes.any(|node| {
            filters::check(state, pod, *node)
                .and(peers.check(*node))
                .is_ok()
        })
}

/// The most of a resource that the pod could request and fit, if its siblings requested the same.
pub fn largest_request(state: &State, pod: PodId, resource: ResourceId) -> Option<i64> {
    let (peers, workload) = (
        PeerFilter::new(state, pod),
        state.cluster.pods[pod].workload,
    );
    let request_of = |pod: &PodId| {
        let mut requests = state.group(*pod).requests.iter();
        requests
            .find(|(id, _)| *id == resource)
            .map_or(0, |(_, amount)| *amount)
    };
    let lacks_only_that = |node: &&NodeId| {
        filters::check(state, pod, **node) == Err(Misfit::Resource(resource))
            && peers.check(**node).is_ok()
    };
    let shares = state
        .eligibility(pod)
        .nodes
        .iter()
        .filter(lacks_only_that)
        .map(|node| {
            let node = &state.nodes[*node];
            let siblings = node
                .pods
                .iter()
                .filter(|it| state.cluster.pods[**it].workload == workload);
            let room = siblings
                .clone()
                .map(request_of)
                .fold(node.free[resource], i64::saturating_add);
            room / (siblings.count() as i64 + 1)
        });
    shares.max()
}
