//! What changes during an upgrade: which nodes there are, and where each pod is.

use index_vec::{IndexVec, index_vec};

use super::cluster::{Claim, Cluster, NodeId, PodId, Replacement, ResourceId, WorkloadId};
use crate::model::live::Phase;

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
    /// Its StatefulSet waits for an earlier pod before it makes this one.
    Waiting,
    Unscheduled,
    Placed(NodeId),
    Finished,
}

#[derive(Clone, Copy)]
pub struct PodState {
    pub status: Status,
    /// The phase that it has, or will have once it is placed.
    pub phase: Phase,
    /// The pod whose name and claims it has. That is another once an operator has swapped their roles.
    pub identity: PodId,
}

pub struct NodeState {
    pub presence: Presence,
    /// Without those that have finished, which take no room.
    pub pods: Vec<PodId>,
    pub finished: Vec<PodId>,
    pub free: IndexVec<ResourceId, i64>,
}

pub struct State<'a> {
    pub cluster: &'a Cluster,
    pub nodes: IndexVec<NodeId, NodeState>,
    pub pods: IndexVec<PodId, PodState>,
    /// How many Ready pods each workload has.
    pub healthy: IndexVec<WorkloadId, u32>,
    /// Each node that has joined or lost a pod, in that order. Only there can room have come free.
    pub freed: Vec<NodeId>,
}

impl<'a> State<'a> {
    /// The cluster today, once the pods that are being deleted have gone.
    pub fn new(cluster: &'a Cluster) -> Self {
        let nodes = cluster.nodes.iter().map(|node| NodeState {
            presence: if node.spec.is_cordoned {
                Presence::Cordoned
            } else {
                Presence::Open
            },
            pods: Vec::new(),
            finished: Vec::new(),
            free: node.room.clone(),
        });
        let pods = cluster.pods.indices().map(|identity| PodState {
            status: Status::Absent,
            phase: Phase::Ready,
            identity,
        });
        let mut state = Self {
            cluster,
            nodes: nodes.collect(),
            pods: pods.collect(),
            healthy: index_vec![0; cluster.workloads.len()],
            freed: Vec::new(),
        };
        for replaced in &cluster.pool {
            state.nodes[replaced.fresh].presence = Presence::Absent;
        }
        for pod in cluster.pods.indices() {
            state.start(pod);
        }
        state
    }

    fn start(&mut self, pod: PodId) {
        let workload = self.cluster.workload(pod);
        let is_ordered = workload.replacement == Replacement::InOrder;
        // Other controllers make the new pod while the old one is still terminating.
        let awaits_deletion =
            workload.subject.kind == "StatefulSet" && workload.replacement != Replacement::Never;

        let today = self.cluster.pods[pod].today;
        self.pods[pod].status = match today {
            None if is_ordered => Status::Waiting,
            Some(today) if today.is_terminating && awaits_deletion => Status::Unscheduled,
            Some(today) if today.phase == Phase::Finished => {
                if let Some(node) = today.node {
                    self.nodes[node].finished.push(pod);
                }
                Status::Finished
            }
            Some(today) if !today.is_terminating => match today.node {
                Some(node) => {
                    self.pods[pod].phase = today.phase;
                    return self.place(pod, node);
                }
                None => Status::Unscheduled,
            },
            _ => Status::Absent,
        };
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
        !matches!(self.pods[pod].status, Status::Absent | Status::Waiting)
    }

    pub fn claims_of(&self, pod: PodId) -> impl Iterator<Item = &'a Claim> + use<'a> {
        let cluster = self.cluster;
        cluster.pods[self.pods[pod].identity]
            .claims
            .iter()
            .map(|it| &cluster.claims[*it])
    }

    pub fn place(&mut self, pod: PodId, node: NodeId) {
        self.pods[pod].status = Status::Placed(node);
        self.nodes[node].pods.push(pod);
        for &(resource, amount) in &self.cluster.group(pod).requests {
            let free = &mut self.nodes[node].free[resource];
            *free = free.saturating_sub(amount);
        }
        self.healthy[self.cluster.pods[pod].workload] += u32::from(self.is_healthy(pod));
    }

    pub fn remove(&mut self, pod: PodId) {
        self.healthy[self.cluster.pods[pod].workload] -= u32::from(self.is_healthy(pod));
        if let Some(node) = self.node_of(pod) {
            self.nodes[node].pods.retain(|it| *it != pod);
            for &(resource, amount) in &self.cluster.group(pod).requests {
                let free = &mut self.nodes[node].free[resource];
                *free = free.saturating_add(amount);
            }
            self.freed.push(node);
        }
        self.pods[pod].status = Status::Absent;
    }

    pub fn join(&mut self, node: NodeId) {
        self.nodes[node].presence = Presence::Open;
        self.freed.push(node);
    }

    /// Two placed pods trade their labels, as a primary and a replica do in a switchover. Labels
    /// belong to the id, so it is all else that moves.
    pub fn swap_roles(&mut self, a: PodId, b: PodId) {
        let before = [(a, self.pods[b]), (b, self.pods[a])];
        self.remove(a);
        self.remove(b);
        for (pod, other) in before {
            self.pods[pod] = other;
            if let Status::Placed(node) = other.status {
                self.place(pod, node);
            }
        }
    }
}
