//! Today's nodes, the copies of them that may join, and which of them a pod may use.

use std::collections::HashMap;
use std::rc::Rc;

use index_vec::IndexVec;

use super::{Cluster, NodeId, PodId, PoolId, ResourceId};
use crate::forecast::snapshot::Snapshot;
use crate::model::demand::{Resources, amount_of};
use crate::model::live::{self, HOSTNAME};
use crate::model::scheduling::NodeRules;
use crate::model::{Labels, Str};

/// Taints that tell a node's state, and that a fresh node does not inherit. A pool may have a taint of its
/// own under `node.kubernetes.io/`, so those are listed one by one.
const PASSING_TAINTS: [&str; 16] = [
    "node.kubernetes.io/disk-pressure",
    "node.kubernetes.io/memory-pressure",
    "node.kubernetes.io/network-unavailable",
    "node.kubernetes.io/not-ready",
    "node.kubernetes.io/out-of-service",
    "node.kubernetes.io/pid-pressure",
    "node.kubernetes.io/unreachable",
    "node.cloudprovider.kubernetes.io/shutdown",
    "node.cloudprovider.kubernetes.io/uninitialized",
    "node.cluster.x-k8s.io/outdated-revision",
    "DeletionCandidateOfClusterAutoscaler",
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupted",
    "karpenter.sh/disruption",
    "karpenter.sh/unregistered",
    "cloud.google.com/impending-node-termination",
];

/// Storage drivers label each node with its own name, under a key that ends like this.
const NAMING_LABELS: [&str; 3] = ["/node", "nodename", "hostname"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Read,
    /// It is known only from the pods on it.
    Unread,
    /// It may join during the upgrade, as a copy of this one.
    CopyOf(NodeId),
}

#[derive(Clone)]
pub struct Node {
    pub spec: Rc<live::Node>,
    pub origin: Origin,
    /// What it can hold of each resource.
    pub room: IndexVec<ResourceId, i64>,
    /// How many volumes each CSI driver can attach. `None` if that was not read.
    pub volume_limits: Option<Resources>,
    /// For a node that is upgraded: its pool, and the copy that may replace it.
    pub pool: Option<PoolId>,
    pub fresh: Option<NodeId>,
    /// For a copy: the DaemonSet pods that it gets.
    pub daemons: Vec<PodId>,
}

/// How the nodes stand with one set of node rules.
pub struct Eligibility {
    pub is_selected: IndexVec<NodeId, bool>,
    pub is_tolerated: IndexVec<NodeId, bool>,
    pub tolerates_cordon: bool,
    /// Those that are both selected and tolerated.
    pub nodes: Vec<NodeId>,
}

impl Eligibility {
    pub(super) fn new(rules: &NodeRules, nodes: &IndexVec<NodeId, Node>) -> Self {
        let is_selected: IndexVec<NodeId, bool> = nodes
            .iter()
            .map(|it| rules.select(&it.spec.name, &it.spec.labels))
            .collect();
        let is_tolerated: IndexVec<NodeId, bool> = nodes
            .iter()
            .map(|it| it.spec.taints.iter().all(|taint| rules.tolerate(taint)))
            .collect();
        Self {
            nodes: nodes
                .indices()
                .filter(|id| is_selected[*id] && is_tolerated[*id])
                .collect(),
            tolerates_cordon: rules.tolerate_cordon(),
            is_selected,
            is_tolerated,
        }
    }
}

impl Cluster {
    /// Returns the ids of today's nodes by name.
    pub(super) fn add_nodes(&mut self, snapshot: &mut Snapshot) -> HashMap<Str, NodeId> {
        let unknown = Vec::from_iter(
            snapshot
                .unknown_nodes()
                .into_iter()
                .map(|it| (stand_in(it), Origin::Unread)),
        );
        let read = std::mem::take(&mut snapshot.nodes).into_values();
        let mut ids = HashMap::new();
        for (spec, origin) in read.map(|it| (it, Origin::Read)).chain(unknown) {
            let limits = snapshot.volume_limits.remove(&spec.name);
            ids.insert(spec.name.clone(), self.add_node(spec, origin, limits));
        }
        ids
    }

    /// It is named "n1 (new)" if `note` is "new".
    pub(super) fn add_copy(&mut self, id: NodeId, note: &str) -> NodeId {
        let old = &self.nodes[id];
        let spec = fresh_copy(&old.spec, &format!("{} ({note})", old.spec.name));
        self.add_node(spec, Origin::CopyOf(id), old.volume_limits.clone())
    }

    fn add_node(
        &mut self,
        spec: live::Node,
        origin: Origin,
        volume_limits: Option<Resources>,
    ) -> NodeId {
        self.nodes.push(Node {
            spec: Rc::new(spec),
            origin,
            room: IndexVec::new(),
            volume_limits,
            pool: None,
            fresh: None,
            daemons: Vec::new(),
        })
    }

    /// Each node that may join, with the one that it is a copy of.
    pub(super) fn copies(&self) -> Vec<(NodeId, NodeId)> {
        let copy = |(id, node): (NodeId, &Node)| match node.origin {
            Origin::CopyOf(old) => Some((id, old)),
            Origin::Read | Origin::Unread => None,
        };
        self.nodes.iter_enumerated().filter_map(copy).collect()
    }

    /// A node that reports no capacity at all is taken to have room for anything.
    pub(super) fn measure_nodes(&mut self) {
        for Node { spec, room, .. } in &mut self.nodes {
            let capacity = |name: &Str| match amount_of(&spec.allocatable, name) {
                Some(amount) => amount,
                None if spec.allocatable.is_empty() && !spec.is_cordoned => i64::MAX,
                None => 0,
            };
            *room = self.resources.iter().map(capacity).collect();
        }
    }
}

/// The same for all nodes whose copies would take the same pods. Machines of one type differ by a few pages of memory.
pub(super) fn shape_of(node: &live::Node) -> String {
    let copy = fresh_copy(node, "");
    let rounded = |(name, amount): &(Str, i64)| {
        (
            name.clone(),
            if name == "memory" {
                amount >> 24
            } else {
                *amount
            },
        )
    };
    let room = Vec::from_iter(copy.allocatable.iter().map(rounded));
    format!("{} {:?} {room:?}", copy.labels, copy.taints)
}

fn fresh_copy(old: &live::Node, name: &str) -> live::Node {
    let names_node = |key: &str, value: &str| {
        NAMING_LABELS.iter().any(|end| key.ends_with(end))
            && (value == old.name || Some(value) == old.labels.get(HOSTNAME))
    };
    let labels = old
        .labels
        .iter()
        .map(|(key, value)| (key, if names_node(key, value) { name } else { value }));
    let mut labels: Labels = labels.collect();
    labels.set(HOSTNAME, name);

    let mut copy = live::Node {
        name: name.into(),
        labels,
        taints: old.taints.clone(),
        soft_taints: old.soft_taints.clone(),
        is_ready: true,
        allocatable: old.allocatable.clone(),
        lists_images: old.lists_images,
        ..live::Node::default()
    };
    for taints in [&mut copy.taints, &mut copy.soft_taints] {
        taints.retain(|taint| !PASSING_TAINTS.contains(&taint.key.as_str()));
    }
    copy
}

/// Its pods count for their budgets, and it takes no more.
fn stand_in(name: &Str) -> live::Node {
    live::Node {
        name: name.clone(),
        is_cordoned: true,
        is_ready: true,
        ..live::Node::default()
    }
}
