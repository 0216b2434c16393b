//! All that stays the same during an upgrade, indexed for the simulation.
//!
//! A replacement takes over the [`PodId`] of the pod that it replaces, and the fresh nodes and their
//! DaemonSet pods have ids from the start. So what a budget or a term selects is worked out once.

mod index;
mod nodes;
mod terms;
mod workloads;

use std::cell::OnceCell;
use std::collections::HashMap;
use std::sync::Arc;

use index_vec::{IndexVec, define_index_type};

use super::snapshot::Snapshot;
use crate::model::live::{self, Access, Template, Volume};
use crate::model::scheduling::{Needs, NodeRules};
use crate::model::{self, Selector, Str};
use index::GroupIndex;
pub use index::NAMESPACE_NAME;
pub use nodes::{Eligibility, Node, Replaced};
pub use terms::{Peers, Term, TermId, Terms};
pub use workloads::{Replacement, Size, Workload};

define_index_type! { pub struct NodeId = u32; }
define_index_type! { pub struct PodId = u32; }
define_index_type! { pub struct GroupId = u32; }
define_index_type! { pub struct WorkloadId = u32; }
define_index_type! { pub struct BudgetId = u32; }
define_index_type! { pub struct ClaimId = u32; }
define_index_type! { pub struct ResourceId = u32; }
define_index_type! { struct RulesId = u32; }

#[derive(Default)]
pub struct Cluster {
    /// Today's nodes in name order, and then the fresh ones.
    pub nodes: IndexVec<NodeId, Node>,
    /// In the order in which they are replaced.
    pub pool: Vec<Replaced>,
    pub pods: IndexVec<PodId, Pod>,
    pub groups: IndexVec<GroupId, Group>,
    pub workloads: IndexVec<WorkloadId, Workload>,
    pub budgets: IndexVec<BudgetId, Budget>,
    pub claims: IndexVec<ClaimId, Claim>,
    /// The names of the resources that some pod requests.
    pub resources: IndexVec<ResourceId, Str>,
    pub terms: Terms,
    /// Whether the labels of namespaces were read.
    pub knows_namespaces: bool,
    eligibility: IndexVec<RulesId, OnceCell<Eligibility>>,
}

pub struct Pod {
    pub name: Str,
    pub group: GroupId,
    pub workload: WorkloadId,
    pub claims: Box<[ClaimId]>,
    /// `None` if it does not exist yet.
    pub today: Option<Today>,
}

#[derive(Clone, Copy)]
pub struct Today {
    pub node: Option<NodeId>,
    pub phase: live::Phase,
    pub is_terminating: bool,
}

impl Today {
    pub fn is_running(self) -> bool {
        self.node.is_some() && !self.is_terminating && self.phase != live::Phase::Finished
    }
}

/// The pods that have the same template.
pub struct Group {
    pub template: Arc<Template>,
    pub pods: Vec<PodId>,
    pub budgets: Vec<BudgetId>,
    pub requests: Vec<(ResourceId, i64)>,
    pub peers: Peers,
    rules: RulesId,
}

pub struct Budget {
    pub spec: model::Budget,
    pub groups: Vec<GroupId>,
}

pub struct Claim {
    pub name: Str,
    /// `None` if it is not bound, or was not read.
    pub volume: Option<Volume>,
    pub access: Access,
    pub pods: Vec<PodId>,
}

/// The ids that have been given out while the cluster is built.
#[derive(Default)]
struct Known {
    /// Templates are shared as they are read, so their addresses tell them apart.
    groups: HashMap<*const Template, GroupId>,
    rules: HashMap<NodeRules, RulesId>,
    claims: HashMap<(Str, Str), ClaimId>,
}

impl Cluster {
    pub fn new(mut snapshot: Snapshot, pool: &Selector) -> Self {
        let mut cluster = Self {
            knows_namespaces: !snapshot.namespaces.is_empty(),
            ..Self::default()
        };
        let node_ids = cluster.add_nodes(&mut snapshot, pool);

        let (mut known, mut owners) = (
            Known::default(),
            workloads::Owners::new(&snapshot.controllers),
        );
        for pod in std::mem::take(&mut snapshot.pods) {
            let today = Today {
                node: pod
                    .node
                    .as_ref()
                    .and_then(|name| node_ids.get(name).copied()),
                phase: pod.phase,
                is_terminating: pod.is_terminating,
            };
            let workload = owners.of(&pod.name, &pod.template, &mut cluster.workloads);
            let id = cluster.add_pod(pod.name, &pod.template, workload, &mut known);
            cluster.pods[id].today = Some(today);
            cluster.add_claims(id, &pod.claims, &snapshot, &mut known);
        }
        cluster.add_pods_to_come(&snapshot, &mut owners, &mut known);
        cluster.measure_nodes();

        let index = GroupIndex::new(&cluster.groups, &snapshot.namespaces);
        let (terms, peers) = Terms::new(&cluster.groups, &cluster.nodes, &index);
        let budgets = snapshot.budgets.into_values().map(|spec| Budget {
            groups: index.selected_by(&spec),
            spec,
        });
        (cluster.budgets, cluster.terms) = (budgets.collect(), terms);
        cluster.link_groups(peers);
        cluster
    }

    fn add_pod(
        &mut self,
        name: Str,
        template: &Arc<Template>,
        workload: WorkloadId,
        known: &mut Known,
    ) -> PodId {
        let group = match known.groups.get(&Arc::as_ptr(template)) {
            Some(group) => *group,
            None => self.add_group(template, known),
        };
        let id = self.pods.push(Pod {
            name,
            group,
            workload,
            claims: Box::default(),
            today: None,
        });
        self.groups[group].pods.push(id);
        self.workloads[workload].pods.push(id);
        id
    }

    fn add_group(&mut self, template: &Arc<Template>, known: &mut Known) -> GroupId {
        let needs = &template.needs;
        let rules = known.rules.entry(needs.nodes.clone());
        let rules = *rules.or_insert_with(|| self.eligibility.push(OnceCell::new()));

        let mut requests = Vec::new();
        for (name, amount) in &needs.requests {
            let id = self.resources.position(|it| it == name);
            requests.push((
                id.unwrap_or_else(|| self.resources.push(name.clone())),
                *amount,
            ));
        }
        let id = self.groups.push(Group {
            template: template.clone(),
            pods: Vec::new(),
            budgets: Vec::new(),
            requests,
            peers: Peers::default(),
            rules,
        });
        known.groups.insert(Arc::as_ptr(template), id);
        id
    }

    fn add_claims(&mut self, pod: PodId, names: &[Str], snapshot: &Snapshot, known: &mut Known) {
        let namespace = self.template(pod).namespace.clone();
        let mut ids = Vec::new();
        for name in names {
            let key = (namespace.clone(), name.clone());
            let claim = snapshot.claims.get(&key);
            let id = *known.claims.entry(key).or_insert_with(|| {
                self.claims.push(Claim {
                    name: name.clone(),
                    volume: claim
                        .and_then(|it| snapshot.volumes.get(it.volume.as_ref()?))
                        .cloned(),
                    access: claim.map_or(Access::ManyNodes, |it| it.access),
                    pods: Vec::new(),
                })
            });
            self.claims[id].pods.push(pod);
            ids.push(id);
        }
        self.pods[pod].claims = ids.into();
    }

    fn link_groups(&mut self, peers: IndexVec<GroupId, Peers>) {
        for (group, peers) in self.groups.iter_mut().zip(peers) {
            group.peers = peers;
        }
        for (id, budget) in self.budgets.iter_enumerated() {
            for &group in budget
                .groups
                .iter()
                .filter(|_| !budget.spec.is_other_kind() && !budget.spec.lifts_for_a_drain())
            {
                self.groups[group].budgets.push(id);
            }
        }
    }

    /// The name of the node at this position in the pool.
    pub fn name_at(&self, turn: usize) -> &Str {
        &self.nodes[self.pool[turn].old].spec.name
    }

    pub fn group(&self, pod: PodId) -> &Group {
        &self.groups[self.pods[pod].group]
    }

    pub fn template(&self, pod: PodId) -> &Template {
        &self.group(pod).template
    }

    pub fn needs(&self, pod: PodId) -> &Needs {
        &self.template(pod).needs
    }

    pub fn workload(&self, pod: PodId) -> &Workload {
        &self.workloads[self.pods[pod].workload]
    }

    pub fn pods_in<'a>(&'a self, groups: &'a [GroupId]) -> impl Iterator<Item = PodId> + 'a {
        groups
            .iter()
            .flat_map(|group| &self.groups[*group].pods)
            .copied()
    }

    pub fn pods_under(&self, budget: BudgetId) -> impl Iterator<Item = PodId> {
        self.pods_in(&self.budgets[budget].groups)
    }

    pub fn eligibility(&self, pod: PodId) -> &Eligibility {
        let group = self.group(pod);
        self.eligibility[group.rules]
            .get_or_init(|| Eligibility::new(&group.template.needs.nodes, &self.nodes))
    }
}
