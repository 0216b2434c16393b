//! Today's nodes, the fresh ones that replace them, and which of them a pod may use.

use std::collections::HashMap;

use index_vec::IndexVec;

use super::{Cluster, NodeId, PodId, ResourceId};
use crate::forecast::snapshot::Snapshot;
use crate::model::live::{self, HOSTNAME};
use crate::model::scheduling::{NodeRules, Resources};
use crate::model::{Labels, Selector, Str};

/// Taints that tell a node's state, and that a fresh node does not inherit.
const PASSING_TAINTS: [&str; 6] = [
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "karpenter.sh/disrupt",
    "karpenter.sh/unregistered",
    "cloud.google.com/impending-node-termination",
];

/// Storage drivers label each node with its own name, under a key that ends like this.
const NAMING_LABELS: [&str; 3] = ["/node", "nodename", "hostname"];

pub struct Node {
    pub spec: live::Node,
    /// What it can hold of each resource.
    pub room: IndexVec<ResourceId, i64>,
    /// How many volumes each CSI driver can attach. `None` if that was not read.
    pub volume_limits: Option<Resources>,
    /// Its position among the nodes that are replaced.
    pub turn: Option<usize>,
    /// False for one that is known only from the pods on it.
    pub was_read: bool,
}

pub struct Replaced {
    pub old: NodeId,
    pub fresh: NodeId,
    /// The DaemonSet pods of the fresh node, each with whether it will be Ready.
    pub daemons: Vec<(PodId, bool)>,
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
    pub(super) fn add_nodes(
        &mut self,
        snapshot: &mut Snapshot,
        pool: &Selector,
    ) -> HashMap<Str, NodeId> {
        let unknown: Vec<live::Node> = snapshot.unknown_nodes().into_iter().map(stand_in).collect();
        let read = std::mem::take(&mut snapshot.nodes).into_values();
        let mut ids = HashMap::new();
        for (spec, was_read) in read
            .map(|it| (it, true))
            .chain(unknown.into_iter().map(|it| (it, false)))
        {
            ids.insert(spec.name.clone(), self.nodes.next_idx());
            self.nodes.push(Node {
                volume_limits: snapshot.volume_limits.remove(&spec.name),
                room: IndexVec::new(),
                turn: None,
                was_read,
                spec,
            });
        }

        for old in self.nodes.indices() {
            let node = &mut self.nodes[old];
            if node.was_read && pool.matches(&node.spec.labels) {
                let fresh = Node {
                    spec: fresh_copy(&node.spec),
                    room: IndexVec::new(),
                    volume_limits: node.volume_limits.clone(),
                    ..*node
                };
                node.turn = Some(self.pool.len());
                let fresh = self.nodes.push(fresh);
                self.pool.push(Replaced {
                    old,
                    fresh,
                    daemons: Vec::new(),
                });
            }
        }
        ids
    }

    /// A node that reports no capacity at all is taken to have room for anything.
    pub(super) fn measure_nodes(&mut self) {
        for Node { spec, room, .. } in &mut self.nodes {
            let amount_of = |name: &Str| match spec.allocatable.iter().find(|(it, _)| it == name) {
                Some((_, amount)) => *amount,
                None if spec.allocatable.is_empty() && !spec.is_cordoned => i64::MAX,
                None => 0,
            };
            *room = self.resources.iter().map(amount_of).collect();
        }
    }
}

fn fresh_copy(old: &live::Node) -> live::Node {
    let name = Str::from(format!("{} (new)", old.name));
    let names_node = |key: &str, value: &str| {
        NAMING_LABELS.iter().any(|end| key.ends_with(end))
            && (value == old.name || Some(value) == old.labels.get(HOSTNAME))
    };
    let labels = old
        .labels
        .iter()
        .map(|(key, value)| (key, if names_node(key, value) { &name } else { value }));
    let mut labels: Labels = labels.collect();
    labels.set(HOSTNAME, &name);

    let mut taints = old.taints.clone();
    taints.retain(|taint| !PASSING_TAINTS.iter().any(|it| taint.key.starts_with(it)));
    live::Node {
        name,
        labels,
        taints,
        is_cordoned: false,
        is_ready: true,
        allocatable: old.allocatable.clone(),
        hold: None,
    }
}

/// Its pods count for their budgets, and it takes no more.
fn stand_in(name: &Str) -> live::Node {
    live::Node {
        name: name.clone(),
        labels: Labels::default(),
        taints: Vec::new(),
        is_cordoned: true,
        is_ready: true,
        allocatable: Resources::new(),
        hold: None,
    }
}
