//! Adds a node when a Pending pod would fit on one, as the cluster autoscaler and Karpenter do.

use super::clock::Event;
use super::world::World;
use crate::forecast::cluster::{Cluster, NodeId, PoolId};
use crate::forecast::scheduler::{self, filters};
use crate::forecast::state::{Presence, State};
use crate::model::live::Seconds;
use index_vec::IndexVec;

const SCAN_EVERY: Seconds = 10;

pub struct Autoscaler {
    /// How many more nodes each pool may get.
    left: IndexVec<PoolId, u32>,
    /// Whether a scan or new nodes are on their way.
    is_busy: bool,
    /// [`State::version`] at the last scan.
    scanned: u64,
}

impl Autoscaler {
    pub fn new(cluster: &Cluster) -> Self {
        Self {
            left: cluster
                .pools
                .iter()
                .map(|it| it.settings().autoscale)
                .collect(),
            is_busy: false,
            scanned: 0,
        }
    }

    /// The next node of each shape that it may still add, with its pool.
    pub fn offers<'s>(&'s self, state: &'s State) -> impl Iterator<Item = (PoolId, NodeId)> + 's {
        let pools = state
            .cluster
            .pools
            .iter_enumerated()
            .filter(|(id, _)| self.left[*id] > 0);
        pools.flat_map(move |(id, pool)| {
            pool.spares.iter().filter_map(move |copies| {
                let unused = copies
                    .iter()
                    .find(|it| state.nodes[**it].presence == Presence::Absent);
                Some((id, *unused?))
            })
        })
    }

    /// Plans a scan, if something has changed that could call for a node.
    pub fn watch(&mut self, world: &mut World) {
        let may_grow = self.left.iter().any(|it| *it > 0);
        if may_grow
            && !self.is_busy
            && self.scanned != world.state.version
            && world.scheduler.pending().next().is_some()
        {
            self.is_busy = true;
            world.clock.add(world.clock.after(SCAN_EVERY), Event::Scan);
        }
    }

    pub fn scan(&mut self, world: &mut World) {
        let wanted = self.wanted(world);
        (self.is_busy, self.scanned) = (wanted.is_some(), world.state.version);
        if let Some((pool, _)) = wanted {
            let join = world.choices.time(world.state.cluster.pools[pool].join);
            world.clock.add(
                world.clock.after(join.saturating_sub(SCAN_EVERY)),
                Event::ScaleUp,
            );
        }
    }

    pub fn scale_up(&mut self, world: &mut World) {
        self.is_busy = false;
        self.add_nodes(world);
    }

    /// Adds all that the Pending pods need now. A real autoscaler has asked for them together, when they became Pending.
    pub fn add_nodes(&mut self, world: &mut World) {
        while let Some((pool, node)) = self.wanted(world) {
            self.left[pool] -= 1;
            world.log.added_nodes += 1;
            world.join(node, false);
        }
    }

    fn wanted(&self, world: &mut World) -> Option<(PoolId, NodeId)> {
        let pending = Vec::from_iter(world.scheduler.pending());
        let offers = Vec::from_iter(self.offers(&world.state).filter(|_| !pending.is_empty()));
        offers.into_iter().find(|(_, node)| {
            with_node(&mut world.state, *node, |state| {
                pending
                    .iter()
                    .any(|pod| scheduler::fits(state, *pod, *node))
            })
        })
    }
}

/// Asks a question of the state as it would be with this node and its DaemonSet pods.
pub fn with_node(state: &mut State, node: NodeId, question: impl FnOnce(&State) -> bool) -> bool {
    state.on_trial(|state| {
        state.set_presence(node, Presence::Open);
        for &pod in &state.cluster.nodes[node].daemons {
            if filters::has_room(state, pod, node).is_ok() {
                state.place(pod, node);
            }
        }
        let answer = question(state);
        for pod in state.nodes[node].pods.clone() {
            state.remove(pod);
        }
        state.set_presence(node, Presence::Absent);
        answer
    })
}
