//! The affinity terms and spread constraints of all pods, each once, with the pods that it is about.

use std::collections::HashMap;
use std::rc::Rc;

use index_vec::{IndexVec, define_index_type, index_vec};

use super::index::GroupIndex;
use super::{Group, GroupId, Node, NodeId};
use crate::model::scheduling::PodTerm;

define_index_type! { pub struct TermId = u32; }

/// A number for each node's value of one label.
type Domains = IndexVec<NodeId, Option<u32>>;

#[derive(Default)]
pub struct Terms(pub IndexVec<TermId, Term>);

pub struct Term {
    /// Those of its topology key.
    pub domains: Rc<Domains>,
    /// The groups that it matches, sorted.
    pub matched: Vec<GroupId>,
    /// The groups that have it as an anti-affinity.
    pub repelling: Vec<GroupId>,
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
                let domains = topologies
                    .entry(key)
                    .or_insert_with(|| Rc::new(domains_of(key, nodes)));
                terms.push(Term {
                    domains: domains.clone(),
                    matched: index.matching_term(term),
                    repelling: Vec::new(),
                })
            })
        };

        let mut all = index_vec![Peers::default(); groups.len()];
        for (peers, group) in all.iter_mut().zip(groups) {
            let needs = &group.template.needs;
            peers.affinity = needs.affinity.iter().map(&mut id_of).collect();
            peers.anti_affinity = needs.anti_affinity.iter().map(&mut id_of).collect();
            peers.spread = needs.spread.iter().map(|it| id_of(&it.term)).collect();
        }

        for (group, peers) in all.iter_enumerated() {
            for &term in &peers.anti_affinity {
                terms[term].repelling.push(group);
            }
        }
        for (id, term) in terms
            .iter_enumerated()
            .filter(|(_, it)| !it.repelling.is_empty())
        {
            for &group in &term.matched {
                all[group].repelled_by.push(id);
            }
        }
        (Self(terms), all)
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
