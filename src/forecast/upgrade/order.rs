//! The order in which a provider takes a pool's nodes, and in which their fresh copies join.

use std::collections::HashMap;

use crate::forecast::choices::Choices;
use crate::forecast::cluster::{Cluster, NodeId, Pool};
use crate::forecast::providers::{Order, SurgeZones};

pub fn of_drains(cluster: &Cluster, pool: &Pool, choices: &mut Choices) -> Vec<NodeId> {
    let (mut nodes, spec) = (pool.nodes.clone(), |node: &NodeId| {
        &cluster.nodes[*node].spec
    });
    match pool.provider.order {
        _ if choices.ignores_order => choices.shuffle(&mut nodes),
        Order::ByName => {}
        Order::Any => choices.shuffle(&mut nodes),
        Order::ByZone => {
            choices.shuffle(&mut nodes);
            let mut turns = HashMap::new();
            for node in &nodes {
                let turn = turns.len();
                turns.entry(spec(node).zone()).or_insert(turn);
            }
            nodes.sort_by_key(|node| turns[&spec(node).zone()]);
        }
        // A node with no zone comes last.
        Order::ByZoneThenAge => {
            nodes.sort_by_key(|it| (spec(it).zone().is_none(), spec(it).zone(), spec(it).created))
        }
    }
    nodes
}

/// The fresh nodes that have yet to join.
pub struct Fresh {
    nodes: Vec<NodeId>,
    zones: SurgeZones,
}

impl Fresh {
    pub fn new(cluster: &Cluster, pool: &Pool, drains: &[NodeId], choices: &mut Choices) -> Self {
        let mut nodes = Vec::from_iter(drains.iter().filter_map(|it| cluster.nodes[*it].fresh));
        match pool.provider.surge_zones {
            SurgeZones::Next => {}
            SurgeZones::Any => choices.shuffle(&mut nodes),
            SurgeZones::Each => {
                let mut counts = HashMap::new();
                nodes.sort_by_cached_key(|node| {
                    let count = counts.entry(cluster.nodes[*node].spec.zone()).or_insert(0);
                    *count += 1;
                    *count
                });
            }
        }
        Self {
            nodes,
            zones: pool.provider.surge_zones,
        }
    }

    pub fn take_first(&mut self, count: u32) -> Vec<NodeId> {
        self.nodes
            .drain(..self.nodes.len().min(count as usize))
            .collect()
    }

    /// The one that joins once `old` is deleted.
    pub fn take_after(&mut self, old: NodeId, cluster: &Cluster) -> Option<NodeId> {
        let zone = cluster.nodes[old].spec.zone();
        let is_wanted =
            |it: &NodeId| self.zones != SurgeZones::Each || cluster.nodes[*it].spec.zone() == zone;
        let position = self.nodes.iter().position(is_wanted).unwrap_or(0);
        (!self.nodes.is_empty()).then(|| self.nodes.remove(position))
    }
}
