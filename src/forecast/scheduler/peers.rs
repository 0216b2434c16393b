//! The scheduler's filters that depend on where other pods are: spread, affinity and anti-affinity.

use foldhash::{HashMap, HashMapExt, HashSet};

use super::Misfit;
use crate::forecast::cluster::{GroupId, NodeId, PodId, Term, TermId};
use crate::forecast::state::{Presence, State};
use crate::model::live::Access;
use crate::model::scheduling::Spread;

/// What one pod's terms come to, with the other pods where they are now.
pub struct PeerFilter<'a> {
    /// Each with the domains that one more pod would take over the skew.
    spread: Vec<Domains<'a>>,
    /// Each with the domains that have a matching pod.
    affinity: Vec<Domains<'a>>,
    /// The first pod of a set that attracts itself may go anywhere.
    is_first_of_its_kind: bool,
    anti_affinity: Vec<Domains<'a>>,
    repelled: Vec<Domains<'a>>,
    is_claim_taken: bool,
}

/// Some of the domains of a term's topology key.
struct Domains<'a> {
    term: &'a Term,
    set: HashSet<u32>,
}

/// The node of each pod of these groups, which are sorted. For affinity, a pod counts until it is gone.
pub fn nodes_with<'s>(
    state: &'s State,
    groups: &'s [GroupId],
) -> impl Iterator<Item = NodeId> + 's {
    let terminating = state
        .terminating
        .iter()
        .filter(|it| groups.binary_search(&it.group).is_ok());
    let running = state.pods_in(groups).filter_map(|it| state.node_of(it));
    running.chain(terminating.map(|it| it.node))
}

impl<'a> Domains<'a> {
    /// Those that have a pod of these groups.
    fn with(state: &State, term: &'a Term, groups: &[GroupId]) -> Self {
        Self {
            set: nodes_with(state, groups)
                .filter_map(|it| term.domains[it])
                .collect(),
            term,
        }
    }

    /// `None` if the node lacks the topology key.
    fn hold(&self, node: NodeId) -> Option<bool> {
        Some(self.set.contains(&self.term.domains[node]?))
    }
}

impl<'a> PeerFilter<'a> {
    pub fn new(state: &State<'a>, pod: PodId) -> Self {
        Self::with_spread(state, pod, &state.needs(pod).spread)
    }

    /// `spread` stands in for the pod's own constraints, one for one.
    pub fn with_spread(state: &State<'a>, pod: PodId, spread: &[Spread]) -> Self {
        let cluster = state.cluster;
        let peers = &state.group(pod).peers;
        let terms = |ids: &'a [TermId]| ids.iter().map(|id| &cluster.terms.all[*id]);

        // A pod attracts only if it matches all of the terms.
        let matches_all = |group: &GroupId| terms(&peers.affinity).all(|it| it.matches(*group));
        let first = terms(&peers.affinity).take(1).flat_map(|it| &it.matched);
        let attracting: Vec<GroupId> = first.copied().filter(matches_all).collect();
        let affinity: Vec<Domains> = terms(&peers.affinity)
            .map(|it| Domains::with(state, it, &attracting))
            .collect();

        let constraints = spread.iter().zip(terms(&peers.spread));
        let mut exclusive = state
            .claims_of(pod)
            .filter(|it| it.access == Access::OnePod);
        Self {
            spread: constraints
                .map(|(spread, term)| full_domains(state, pod, spread, term))
                .collect(),
            is_first_of_its_kind: affinity.iter().all(|it| it.set.is_empty())
                && matches_all(&state.pods[pod].group),
            affinity,
            anti_affinity: terms(&peers.anti_affinity)
                .map(|it| Domains::with(state, it, &it.matched))
                .collect(),
            repelled: terms(&peers.repelled_by)
                .map(|it| Domains::with(state, it, &it.repelling))
                .collect(),
            is_claim_taken: exclusive.any(|claim| {
                claim
                    .pods
                    .iter()
                    .any(|it| *it != state.pods[pod].identity && state.node_of(*it).is_some())
            }),
        }
    }

    pub fn check(&self, node: NodeId) -> Result<(), Misfit> {
        let any_holds = |all: &[Domains]| all.iter().any(|it| it.hold(node) == Some(true));
        let attracts = |it: &Domains| {
            it.hold(node)
                .is_some_and(|holds| holds || self.is_first_of_its_kind)
        };
        if self.is_claim_taken {
            Err(Misfit::ClaimTaken)
        } else if self.spread.iter().any(|it| it.hold(node).is_none()) {
            Err(Misfit::NoTopologyKey)
        } else if any_holds(&self.spread) {
            Err(Misfit::Spread)
        } else if !self.affinity.iter().all(attracts) {
            Err(Misfit::Affinity)
        } else if any_holds(&self.anti_affinity) {
            Err(Misfit::AntiAffinity)
        } else if any_holds(&self.repelled) {
            Err(Misfit::Repelled)
        } else {
            Ok(())
        }
    }
}

/// Whether a node counts for one of the pod's constraints, which together have these terms. By default it
/// does even if it is cordoned or tainted.
pub fn counts_for_spread(
    state: &State,
    pod: PodId,
    spread: &Spread,
    terms: &[TermId],
    node: NodeId,
) -> bool {
    let (eligibility, presence) = (state.eligibility(pod), state.nodes[node].presence);
    let is_tolerated = eligibility.is_tolerated[node]
        && (presence == Presence::Open || eligibility.tolerates_cordon);
    presence != Presence::Absent
        && (eligibility.is_selected[node] || !spread.honors_affinity)
        && (is_tolerated || !spread.honors_taints)
        && terms
            .iter()
            .all(|it| state.cluster.terms.all[*it].domains[node].is_some())
}

/// The domains in which the pod would exceed `maxSkew`.
fn full_domains<'a>(state: &State, pod: PodId, spread: &Spread, term: &'a Term) -> Domains<'a> {
    let terms = &state.group(pod).peers.spread;
    let is_counted = |node: &NodeId| counts_for_spread(state, pod, spread, terms, *node);

    let mut counts = HashMap::<u32, u32>::new();
    let nodes = state
        .pods_in(&term.matched)
        .filter_map(|it| state.node_of(it));
    for domain in nodes.filter(is_counted).filter_map(|it| term.domains[it]) {
        *counts.entry(domain).or_default() += 1;
    }
    let has_empty_domain = counts.len() < spread.min_domains as usize
        || term.members.iter().enumerate().any(|(domain, nodes)| {
            !counts.contains_key(&(domain as u32)) && nodes.iter().any(is_counted)
        });
    let lowest = counts
        .values()
        .min()
        .filter(|_| !has_empty_domain)
        .copied()
        .unwrap_or(0);

    let own = u32::from(term.matches(state.pods[pod].group));
    counts.retain(|_, count| *count + own - lowest > spread.max_skew);
    Domains {
        set: counts.into_keys().collect(),
        term,
    }
}
