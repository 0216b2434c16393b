//! What changes during an upgrade: which nodes there are, and where each pod is.

use index_vec::{IndexVec, index_vec};

use super::cluster::{
    BudgetId, Claim, Cluster, Eligibility, Group, GroupId, NodeId, Origin, PodId, Replacement,
    ResourceId, TermId, WorkloadId,
};
use crate::model::live::{Phase, Seconds};
use crate::model::scheduling::Needs;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Presence {
    /// It has not joined yet, or has been deleted.
    Absent,
    Open,
    Cordoned,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// It is gone for good, or belongs to a node that has not joined yet.
    Absent,
    /// It is terminating, and its StatefulSet makes the new one once it is gone.
    Stopping,
    /// Its StatefulSet waits for an earlier pod before it makes this one.
    Waiting,
    /// The API server does not admit it.
    Refused,
    Unscheduled,
    Placed(NodeId),
    Finished,
}

#[derive(Clone, Copy)]
pub struct PodState {
    pub status: Status,
    pub group: GroupId,
    /// The phase that it has, if it is placed.
    pub phase: Phase,
    /// Whether it is placed, and will be Ready in time.
    pub is_starting: bool,
    /// The pod whose name and claims it has. That is another once an operator has swapped their roles.
    pub identity: PodId,
    /// How many pods have had this id before it.
    pub generation: u32,
}

pub struct NodeState {
    pub presence: Presence,
    /// Whether its provider has given it a `PreferNoSchedule` taint.
    pub is_shunned: bool,
    /// Without those that have finished, which take no room.
    pub pods: Vec<PodId>,
    pub finished: Vec<PodId>,
    pub free: IndexVec<ResourceId, i64>,
    /// The sums of its pods' [`Group::ranked`].
    pub ranked: [i64; 2],
}

/// A pod that has been deleted, and still has its room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Terminating {
    pub pod: PodId,
    pub group: GroupId,
    pub node: NodeId,
    /// `None` while it runs on, until it has migrated.
    pub until: Option<Seconds>,
}

pub struct State<'a> {
    pub cluster: &'a Cluster,
    pub nodes: IndexVec<NodeId, NodeState>,
    pub pods: IndexVec<PodId, PodState>,
    pub terminating: Vec<Terminating>,
    /// How many Ready pods each workload has.
    pub healthy: IndexVec<WorkloadId, u32>,

    /// Each node that has opened or lost a pod, in that order. Only there can room have come free.
    pub freed: Vec<NodeId>,
    /// It goes up with every change. The other two have its value at the last change of their kind.
    pub version: u64,
    pub nodes_version: u64,
    pub term_versions: IndexVec<TermId, u64>,
}

impl<'a> State<'a> {
    /// The cluster today, once the pods that are being deleted have gone.
    pub fn new(cluster: &'a Cluster) -> Self {
        let nodes = cluster.nodes.iter().map(|node| NodeState {
            presence: match node.origin {
                Origin::CopyOf(_) => Presence::Absent,
                _ if node.spec.is_cordoned => Presence::Cordoned,
                _ => Presence::Open,
            },
            is_shunned: false,
            pods: Vec::new(),
            finished: Vec::new(),
            free: node.room.clone(),
            ranked: [0; 2],
        });
        let pods = cluster
            .pods
            .iter_enumerated()
            .map(|(identity, pod)| PodState {
                status: Status::Absent,
                group: pod.group,
                phase: pod.today.map_or(Phase::Pending, |it| it.phase),
                is_starting: false,
                identity,
                generation: 0,
            });
        let mut state = Self {
            cluster,
            nodes: nodes.collect(),
            pods: pods.collect(),
            terminating: Vec::new(),
            healthy: index_vec![0; cluster.workloads.len()],
            freed: Vec::new(),
            version: 0,
            nodes_version: 0,
            term_versions: index_vec![0; cluster.terms.all.len()],
        };
        for pod in cluster.pods.indices() {
            state.start(pod);
        }
        state
    }

    fn start(&mut self, pod: PodId) {
        let workload = self.cluster.workload(pod);
        self.pods[pod].status = match self.cluster.pods[pod].today {
            None if workload.replacement == Replacement::InOrder => Status::Waiting,
            Some(today) if today.is_terminating && workload.reuses_names => Status::Stopping,
            Some(today) if today.phase == Phase::Finished => {
                if let Some(node) = today.node {
                    self.nodes[node].finished.push(pod);
                }
                Status::Finished
            }
            Some(today) if !today.is_terminating => match today.node {
                Some(node) => return self.place(pod, node),
                None => Status::Unscheduled,
            },
            _ => Status::Absent,
        };
    }

    pub fn group(&self, pod: PodId) -> &'a Group {
        &self.cluster.groups[self.pods[pod].group]
    }

    pub fn needs(&self, pod: PodId) -> &'a Needs {
        &self.group(pod).template.needs
    }

    pub fn eligibility(&self, pod: PodId) -> &'a Eligibility {
        self.cluster.eligibility(self.group(pod))
    }

    /// Those that are in these groups now.
    pub fn pods_in<'s>(&'s self, groups: &'s [GroupId]) -> impl Iterator<Item = PodId> + 's {
        groups.iter().flat_map(move |group| {
            let pods = self.cluster.groups[*group].pods.iter().copied();
            pods.filter(move |pod| self.pods[*pod].group == *group)
        })
    }

    pub fn pods_under(&self, budget: BudgetId) -> impl Iterator<Item = PodId> {
        self.pods_in(&self.cluster.budgets[budget].groups)
    }

    pub fn node_of(&self, pod: PodId) -> Option<NodeId> {
        match self.pods[pod].status {
            Status::Placed(node) => Some(node),
            _ => None,
        }
    }

    pub fn is_healthy(&self, pod: PodId) -> bool {
        self.node_of(pod).is_some() && self.pods[pod].phase == Phase::Ready
    }

    /// Whether the API server has it.
    pub fn exists(&self, pod: PodId) -> bool {
        !matches!(
            self.pods[pod].status,
            Status::Absent | Status::Waiting | Status::Refused
        )
    }

    pub fn claims_of(&self, pod: PodId) -> impl Iterator<Item = &'a Claim> + use<'a> {
        let cluster = self.cluster;
        let ids = cluster.pods[self.pods[pod].identity].claims.iter();
        ids.map(|it| &cluster.claims[*it])
    }

    pub fn place(&mut self, pod: PodId, node: NodeId) {
        self.pods[pod].status = Status::Placed(node);
        self.nodes[node].pods.push(pod);
        self.take_room(self.pods[pod].group, node, 1);
        self.healthy[self.cluster.pods[pod].workload] += u32::from(self.is_healthy(pod));
    }

    pub fn remove(&mut self, pod: PodId) {
        self.healthy[self.cluster.pods[pod].workload] -= u32::from(self.is_healthy(pod));
        if let Some(node) = self.node_of(pod) {
            self.nodes[node].pods.retain(|it| *it != pod);
            self.take_room(self.pods[pod].group, node, -1);
        }
        self.pods[pod].status = Status::Absent;
        self.version += 1;
    }

    pub fn make_ready(&mut self, pod: PodId) {
        (self.pods[pod].phase, self.pods[pod].is_starting) = (Phase::Ready, false);
        self.healthy[self.cluster.pods[pod].workload] += 1;
        self.version += 1;
    }

    pub fn add_terminating(&mut self, pod: Terminating) {
        self.terminating.push(pod);
        self.take_room(pod.group, pod.node, 1);
    }

    /// Returns whether it was there.
    pub fn remove_terminating(&mut self, pod: Terminating) -> bool {
        let Some(position) = self.terminating.iter().position(|it| *it == pod) else {
            return false;
        };
        self.terminating.swap_remove(position);
        self.take_room(pod.group, pod.node, -1);
        true
    }

    pub fn terminating_on(&self, node: NodeId) -> impl Iterator<Item = Terminating> {
        self.terminating
            .iter()
            .copied()
            .filter(move |it| it.node == node)
    }

    /// `sign` is 1 to take it, and -1 to give it back.
    fn take_room(&mut self, group: GroupId, id: NodeId, sign: i64) {
        let (group, node) = (&self.cluster.groups[group], &mut self.nodes[id]);
        for &(resource, amount) in &group.requests {
            node.free[resource] = node.free[resource].saturating_sub(sign * amount);
        }
        for (sum, amount) in node.ranked.iter_mut().zip(group.ranked) {
            *sum = sum.saturating_add(sign * amount);
        }
        self.version += 1;
        for &term in &group.peers.affects {
            self.term_versions[term] = self.version;
        }
        self.freed.extend((sign < 0).then_some(id));
    }

    pub fn set_presence(&mut self, node: NodeId, presence: Presence) {
        self.nodes[node].presence = presence;
        self.version += 1;
        self.nodes_version = self.version;
        self.freed
            .extend((presence == Presence::Open).then_some(node));
    }

    /// Answers a question for which it must change the state, and change it back. No room has then come free.
    pub fn on_trial<T>(&mut self, question: impl FnOnce(&mut Self) -> T) -> T {
        let (freed, version, nodes_version) = (self.freed.len(), self.version, self.nodes_version);
        let answer = question(self);
        self.freed.truncate(freed);
        (self.version, self.nodes_version) = (version, nodes_version);
        answer
    }

    /// Two placed pods trade their labels, as a primary and a replica do in a switchover. Labels
    /// belong to the id, so it is all else that moves.
    pub fn swap_roles(&mut self, a: PodId, b: PodId) {
        let before = [(a, self.pods[b]), (b, self.pods[a])];
        self.remove(a);
        self.remove(b);
        for (pod, other) in before {
            (self.pods[pod].phase, self.pods[pod].identity) = (other.phase, other.identity);
            if let Status::Placed(node) = other.status {
                self.place(pod, node);
            }
        }
    }
}
