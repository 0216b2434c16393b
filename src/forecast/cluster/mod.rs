//! All that stays the same during an upgrade, indexed for the simulation.
//!
//! A replacement takes over the [`PodId`] of the pod that it replaces, and the nodes that may join and their
//! DaemonSet pods have ids from the start. So what a budget or a term selects is worked out once.

mod admission;
mod edits;
mod index;
mod nodes;
mod pools;
mod revisions;
mod successors;
mod terms;
mod workloads;

use std::cell::OnceCell;
use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;
use std::sync::Arc;

use index_vec::{IndexVec, define_index_type, index_vec};

use super::Options;
use super::snapshot::Snapshot;
use crate::model::admission::EvictionWebhook;
use crate::model::live::{Access, Phase, Template, Unschedulable, Volume};
use crate::model::scheduling::NodeRules;
use crate::model::{self, Labels, Lifts, Selector, Str, Subject};
pub use admission::{Admission, Refusal};
use index::GroupIndex;
pub use nodes::{Eligibility, Node, Origin};
pub use pools::Pool;
use revisions::NextRevision;
pub use revisions::Partition;
pub use terms::{Domains, Peers, Term, TermId, Terms};
pub use workloads::{Replacement, Size, Workload};

define_index_type! { pub struct NodeId = u32; }
define_index_type! { pub struct PoolId = u32; }
define_index_type! { pub struct PodId = u32; }
define_index_type! { pub struct GroupId = u32; }
define_index_type! { pub struct WorkloadId = u32; }
define_index_type! { pub struct BudgetId = u32; }
define_index_type! { pub struct ClaimId = u32; }
define_index_type! { pub struct ResourceId = u32; }

/// The resources that rank nodes. They are the first of [`Cluster::resources`].
pub const RANKED: [ResourceId; 2] = [
    ResourceId::from_raw_unchecked(0),
    ResourceId::from_raw_unchecked(1),
];

/// A copy shares what is large, so that trying a change on one is cheap.
#[derive(Clone, Default)]
pub struct Cluster {
    /// Today's nodes in name order, and then those that may join.
    pub nodes: IndexVec<NodeId, Node>,
    /// In the order in which they are upgraded.
    pub pools: IndexVec<PoolId, Pool>,
    pub pods: IndexVec<PodId, Pod>,
    pub groups: IndexVec<GroupId, Group>,
    pub workloads: IndexVec<WorkloadId, Workload>,
    /// By namespace and name.
    pub budgets: IndexVec<BudgetId, Budget>,
    pub claims: IndexVec<ClaimId, Claim>,
    /// The names of the resources that some pod requests.
    pub resources: IndexVec<ResourceId, Str>,
    pub terms: Rc<Terms>,
    /// No pod of this priority can preempt another.
    pub lowest_priority: i64,
    /// The pods that the scheduler refuses today for a reason that is not modelled, with what it says.
    pub refused_today: BTreeMap<PodId, Unschedulable>,
    pub admission: Rc<Admission>,
    pub webhooks: Vec<EvictionWebhook>,
    /// Empty if their labels were not read.
    pub namespaces: Rc<HashMap<Str, Labels>>,
    eligibility: HashMap<Rc<NodeRules>, Rc<OnceCell<Eligibility>>>,
}

#[derive(Clone)]
pub struct Pod {
    pub name: Str,
    pub workload: WorkloadId,
    pub group: GroupId,
    /// The group of its replacement.
    pub next: GroupId,
    /// The phase that its replacement reaches, once that has a node.
    pub next_phase: Phase,
    next_revision: NextRevision,
    pub claims: Box<[ClaimId]>,
    /// `None` if it does not exist yet.
    pub today: Option<Today>,
}

impl Pod {
    /// One that is not Ready on its node is taken to stay so, and one that has none to start well.
    fn phase_of_a_copy(&self) -> Phase {
        self.today
            .filter(|it| it.is_running())
            .map_or(Phase::Ready, |it| it.phase)
    }

    pub fn is_ready_today(&self) -> bool {
        self.today
            .is_some_and(|it| it.phase == Phase::Ready && it.is_running())
    }
}

#[derive(Clone, Copy)]
pub struct Today {
    pub node: Option<NodeId>,
    pub phase: Phase,
    pub is_terminating: bool,
}

impl Today {
    pub fn is_running(self) -> bool {
        self.node.is_some() && !self.is_terminating && self.phase != Phase::Finished
    }
}

/// The pods that have the same template.
#[derive(Clone)]
pub struct Group {
    pub template: Arc<Template>,
    /// Those that are in it today, or once they are replaced.
    pub pods: Vec<PodId>,
    /// Those that the Eviction API asks.
    pub budgets: Vec<BudgetId>,
    /// One whose controller lifts it for a drain.
    pub lifted: Option<BudgetId>,
    pub requests: Vec<(ResourceId, i64)>,
    /// What it counts for of each of [`RANKED`].
    pub ranked: [i64; 2],
    /// Why the API server would refuse such a pod now.
    pub refusal: Option<Rc<Refusal>>,
    pub peers: Peers,
    eligibility: Rc<OnceCell<Eligibility>>,
}

#[derive(Clone)]
pub struct Budget {
    pub spec: Rc<model::Budget>,
    pub groups: Vec<GroupId>,
    /// Its hold's lists of that name, without those that have a node which was not read.
    pub needs_nodes: Rc<[Vec<NodeId>]>,
}

impl Budget {
    fn new(spec: model::Budget, node_ids: &HashMap<Str, NodeId>) -> Self {
        let lists = spec.hold.iter().flat_map(|it| &it.needs_nodes);
        let lists =
            lists.filter_map(|names| names.iter().map(|it| node_ids.get(it).copied()).collect());
        Self {
            needs_nodes: lists.collect(),
            spec: Rc::new(spec),
            groups: Vec::new(),
        }
    }
}

#[derive(Clone)]
pub struct Claim {
    pub name: Str,
    /// `None` if it is not bound, or was not read.
    pub volume: Option<Rc<Volume>>,
    pub access: Access,
    pub is_terminating: bool,
    pub pods: Vec<PodId>,
}

/// The ids that have been given out while the cluster is built.
#[derive(Default)]
struct Known {
    /// Templates are shared as they are read, so their addresses tell them apart.
    groups: HashMap<*const Template, GroupId>,
    claims: HashMap<(Str, Str), ClaimId>,
}

impl Cluster {
    pub fn new(mut snapshot: Snapshot, options: &Options) -> Self {
        let mut cluster = Self {
            resources: index_vec!["cpu".into(), "memory".into()],
            admission: Rc::new(Admission::new(&mut snapshot)),
            webhooks: std::mem::take(&mut snapshot.webhooks)
                .into_values()
                .collect(),
            namespaces: Rc::new(std::mem::take(&mut snapshot.namespaces)),
            ..Self::default()
        };
        let node_ids = cluster.add_nodes(&mut snapshot);
        cluster.add_pools(&snapshot, options);

        let pods = std::mem::take(&mut snapshot.pods);
        let (mut known, mut owners) = (
            Known::default(),
            workloads::Owners::new(&snapshot.controllers),
        );
        for pod in pods {
            let workload = owners.of(&pod.name, &pod.template, &mut cluster.workloads);
            owners.note_start(workload, pod.ready_after);
            let group = cluster.group_of(&pod.template, &mut known);
            let id = cluster.add_pod(pod.name, group, workload);
            let node = pod.node.and_then(|name| node_ids.get(&name).copied());
            cluster.pods[id].today = Some(Today {
                node,
                phase: pod.phase,
                is_terminating: pod.is_terminating,
            });
            cluster.refused_today.extend(
                pod.unschedulable
                    .filter(|_| node.is_none())
                    .map(|it| (id, *it)),
            );
            cluster.add_claims(id, &pod.claims, &snapshot, &mut known);
        }
        cluster.add_successors(&snapshot.controllers);
        cluster.add_pods_to_come(&snapshot, &mut owners, &mut known);
        cluster.estimate_starts(owners);

        let budgets = snapshot.budgets.into_values();
        cluster.budgets = budgets.map(|spec| Budget::new(spec, &node_ids)).collect();
        cluster
            .budgets
            .sort_by(|a, b| a.spec.meta.key().cmp(&b.spec.meta.key()));
        cluster.link();
        cluster.add_pods_of_each_node();
        cluster
    }

    /// It does not exist today, and will be Ready.
    fn add_pod(&mut self, name: Str, group: GroupId, workload: WorkloadId) -> PodId {
        let id = self.pods.push(Pod {
            name,
            workload,
            group,
            next: group,
            next_phase: Phase::Ready,
            next_revision: NextRevision::Same,
            claims: Box::default(),
            today: None,
        });
        self.groups[group].pods.push(id);
        self.workloads[workload].pods.push(id);
        id
    }

    fn group_of(&mut self, template: &Arc<Template>, known: &mut Known) -> GroupId {
        let entry = known.groups.entry(Arc::as_ptr(template));
        *entry.or_insert_with(|| self.add_group(template.clone()))
    }

    fn add_group(&mut self, template: Arc<Template>) -> GroupId {
        let group = self.new_group(template);
        self.groups.push(group)
    }

    fn new_group(&mut self, template: Arc<Template>) -> Group {
        let needs = &template.needs;
        if !self.eligibility.contains_key(&needs.nodes) {
            self.eligibility
                .insert(Rc::new(needs.nodes.clone()), Rc::default());
        }
        let mut requests = Vec::new();
        for (name, amount) in needs.demand.requests() {
            let id = self.resources.position(|it| *it == name);
            requests.push((id.unwrap_or_else(|| self.resources.push(name)), amount));
        }
        Group {
            pods: Vec::new(),
            budgets: Vec::new(),
            lifted: None,
            requests,
            ranked: needs.demand.ranked(),
            refusal: self.admission.refusal(&template).map(Rc::new),
            peers: Peers::default(),
            eligibility: self.eligibility[&needs.nodes].clone(),
            template,
        }
    }

    fn add_claims(&mut self, pod: PodId, names: &[Str], snapshot: &Snapshot, known: &mut Known) {
        let namespace = self.template(pod).namespace.clone();
        let mut ids = Vec::new();
        for name in names {
            let key = (namespace.clone(), name.clone());
            let claim = snapshot.claims.get(&key);
            let volume = claim.and_then(|it| snapshot.volumes.get(it.volume.as_ref()?));
            let id = *known.claims.entry(key).or_insert_with(|| {
                self.claims.push(Claim {
                    name: name.clone(),
                    volume: volume.cloned().map(Rc::new),
                    access: claim.map_or(Access::ManyNodes, |it| it.access),
                    // A StatefulSet makes its claim again.
                    is_terminating: claim.is_some_and(|it| it.is_terminating)
                        && !name.ends_with(&format!("-{}", self.pods[pod].name)),
                    pods: Vec::new(),
                })
            });
            self.claims[id].pods.push(pod);
            ids.push(id);
        }
        self.pods[pod].claims = ids.into();
    }

    /// Works out what each term and each budget selects. It must follow any change to a template or a selector.
    pub fn link(&mut self) {
        self.measure_nodes();
        let priorities = self.groups.iter().map(|it| it.template.needs.priority);
        self.lowest_priority = priorities.min().unwrap_or(0);

        let index = GroupIndex::new(&self.groups, &self.namespaces);
        let (terms, peers) = Terms::new(&self.groups, &self.nodes, &index);
        self.terms = Rc::new(terms);
        for budget in &mut self.budgets {
            budget.groups = index.selected_by(&budget.spec);
        }

        for (group, peers) in self.groups.iter_mut().zip(peers) {
            (group.peers, group.budgets, group.lifted) = (peers, Vec::new(), None);
        }
        for (id, budget) in self.budgets.iter_enumerated() {
            for &group in budget
                .groups
                .iter()
                .filter(|_| !budget.spec.is_other_kind())
            {
                if budget.spec.lifts_for_a_drain() {
                    self.groups[group].lifted = Some(id);
                } else {
                    self.groups[group].budgets.push(id);
                }
            }
        }
    }

    pub fn node_name(&self, node: NodeId) -> &Str {
        &self.nodes[node].spec.name
    }

    /// The one that it has today.
    pub fn template(&self, pod: PodId) -> &Template {
        &self.groups[self.pods[pod].group].template
    }

    pub fn workload(&self, pod: PodId) -> &Workload {
        &self.workloads[self.pods[pod].workload]
    }

    pub fn budget(&self, subject: &Subject) -> Option<BudgetId> {
        let found = self
            .budgets
            .binary_search_by(|it| it.spec.meta.key().cmp(&subject.key()));
        found.ok()
    }

    /// Those that it selects today, or once they are replaced.
    pub fn pods_under(&self, budget: BudgetId) -> impl Iterator<Item = PodId> + Clone {
        let groups = self.budgets[budget].groups.iter();
        groups.flat_map(|group| &self.groups[*group].pods).copied()
    }

    pub fn eligibility<'a>(&'a self, group: &'a Group) -> &'a Eligibility {
        let rules = &group.template.needs.nodes;
        group
            .eligibility
            .get_or_init(|| Eligibility::new(rules, &self.nodes))
    }

    /// How much of a resource the largest node has that may join, and that such a pod may use.
    pub fn largest_fresh_node(&self, group: &Group, resource: ResourceId) -> Option<i64> {
        let nodes = self
            .eligibility(group)
            .nodes
            .iter()
            .map(|it| &self.nodes[*it]);
        let fresh = nodes.filter(|it| matches!(it.origin, Origin::CopyOf(_)));
        fresh.map(|it| it.room[resource]).max()
    }

    /// Whether an eviction of such a pod starts a migration, which keeps it running until its copy is Ready.
    pub fn migrates(&self, group: &Group) -> bool {
        let hold = group
            .lifted
            .and_then(|it| self.budgets[it].spec.hold.as_ref());
        hold.is_some_and(|hold| hold.lifts == Lifts::OnEviction)
    }

    /// Whether this selects namespaces by labels that were not read.
    pub fn lacks_labels_for(&self, namespaces: &Selector) -> bool {
        let mut requirements = namespaces.requirements().iter();
        self.namespaces.is_empty() && requirements.any(|it| it.key != index::NAMESPACE_NAME)
    }

    pub fn namespace_labels(&self, name: &str) -> Labels {
        index::labels_of(&self.namespaces, name).into_owned()
    }
}
