//! The affinity terms and spread constraints of all pods, each once, with the pods that it is about.

use std::collections::HashMap;
use std::rc::Rc;

use index_vec::{IndexVec, define_index_type, index_vec};

use super::index::GroupIndex;
use super::{Group, GroupId, Node, NodeId};
use crate::model::live::ZONE;
use crate::model::scheduling::PodTerm;

define_index_type! { pub struct TermId = u32; }

/// A number for each node's value of one label.
pub type Domains = IndexVec<NodeId, Option<u32>>;

#[derive(Default)]
pub struct Terms {
    pub all: IndexVec<TermId, Term>,
    pub zones: Domains,
}

pub struct Term {
    /// Those of its topology key.
    pub domains: Rc<Domains>,
    /// The nodes of each domain.
    pub members: Rc<Vec<Vec<NodeId>>>,
    /// The groups that it matches, sorted.
    pub matched: Vec<GroupId>,
    /// The groups that have it as an anti-affinity.
    pub repelling: Vec<GroupId>,
    /// The groups that prefer to be near its pods, or far from them, each with its weight.
    pub weighing: Vec<(GroupId, i64)>,
}

/// The terms that decide where a group's pods may go.
#[derive(Clone, Default)]
pub struct Peers {
    pub affinity: Vec<TermId>,
    pub anti_affinity: Vec<TermId>,
    /// One for each of its spread constraints.
    pub spread: Vec<TermId>,
    /// The anti-affinity terms, of any pod, that match it.
    pub repelled_by: Vec<TermId>,
    /// One for each of its constraints with `ScheduleAnyway`.
    pub preferred_spread: Vec<TermId>,
    /// Its preferred affinity and anti-affinity terms, each with its weight.
    pub preferred: Vec<(TermId, i64)>,
    /// The terms, of any pod, that match it and have a weight.
    pub weighed_by: Vec<TermId>,
    /// The terms whose answer may change when one of its pods comes or goes.
    pub affects: Vec<TermId>,
}

impl Peers {
    /// The terms that can keep its pods off a node.
    pub fn required(&self) -> impl Iterator<Item = TermId> {
        let lists = [
            &self.affinity,
            &self.anti_affinity,
            &self.spread,
            &self.repelled_by,
        ];
        lists.into_iter().flatten().copied()
    }
}

impl Term {
    pub fn matches(&self, group: GroupId) -> bool {
        self.matched.binary_search(&group).is_ok()
    }
}

impl Terms {
    pub(super) fn new<'a>(
        groups: &'a IndexVec<GroupId, Group>,
        nodes: &IndexVec<NodeId, Node>,
        index: &GroupIndex,
    ) -> (Self, IndexVec<GroupId, Peers>) {
        let mut terms = IndexVec::<TermId, Term>::new();
        let (mut ids, mut topologies) = (HashMap::new(), HashMap::new());
        let mut id_of = |term: &'a PodTerm| {
            *ids.entry(term).or_insert_with(|| {
                let key = &term.topology_key;
                let (domains, members) = topologies.entry(key).or_insert_with(|| {
                    let domains = domains_of(key, nodes);
                    let members = members_of(&domains);
                    (Rc::new(domains), Rc::new(members))
                });
                terms.push(Term {
                    domains: domains.clone(),
                    members: members.clone(),
                    matched: index.matching_term(term),
                    repelling: Vec::new(),
                    weighing: Vec::new(),
                })
            })
        };

        let mut all = index_vec![Peers::default(); groups.len()];
        for (peers, group) in all.iter_mut().zip(groups) {
            let needs = &group.template.needs;
            peers.affinity = needs.affinity.iter().map(&mut id_of).collect();
            peers.anti_affinity = needs.anti_affinity.iter().map(&mut id_of).collect();
            peers.spread = needs.spread.iter().map(|it| id_of(&it.term)).collect();
            let preferences = &needs.preferences;
            peers.preferred_spread = preferences
                .spread
                .iter()
                .map(|it| id_of(&it.term))
                .collect();
            peers.preferred = preferences
                .pods
                .iter()
                .map(|(weight, term)| (id_of(term), *weight))
                .collect();
        }

        for (group, peers) in all.iter_mut_enumerated() {
            peers.affects.clone_from(&peers.anti_affinity);
            for &term in &peers.anti_affinity {
                terms[term].repelling.push(group);
            }
            // A pod's required affinity draws the pods that it matches, too.
            let required = peers.affinity.iter().map(|term| (*term, 1));
            for (term, weight) in required.chain(peers.preferred.iter().copied()) {
                terms[term].weighing.push((group, weight));
            }
        }
        for (id, term) in terms.iter_enumerated() {
            for &group in &term.matched {
                let peers = &mut all[group];
                peers.affects.push(id);
                peers
                    .repelled_by
                    .extend((!term.repelling.is_empty()).then_some(id));
                peers
                    .weighed_by
                    .extend((!term.weighing.is_empty()).then_some(id));
            }
        }
        (
            Self {
                all: terms,
                zones: domains_of(ZONE, nodes),
            },
            all,
        )
    }
}

fn domains_of(key: &str, nodes: &IndexVec<NodeId, Node>) -> Domains {
    let mut numbers = HashMap::new();
    let mut domains = Domains::new();
    for node in nodes {
        let next = numbers.len() as u32;
        domains.push(
            node.spec
                .labels
                .get(key)
                .map(|value| *numbers.entry(value).or_insert(next)),
        );
    }
    domains
}

fn members_of(domains: &Domains) -> Vec<Vec<NodeId>> {
    let mut members = vec![
        Vec::new();
        domains
            .iter()
            .flatten()
            .max()
            .map_or(0, |last| *last as usize + 1)
    ];
    for (node, domain) in domains.iter_enumerated() {
        if let Some(domain) = domain {
            members[*domain as usize].push(node);
        }
    }
    members
}
