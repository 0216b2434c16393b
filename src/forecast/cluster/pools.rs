//! The pools that are upgraded, each with its provider and the nodes that may join it.

use std::collections::{BTreeMap, BTreeSet};

use super::nodes::shape_of;
use super::{Cluster, NodeId, Origin, PoolId};
use crate::forecast::Options;
use crate::forecast::providers::{self, KARPENTER, KUBECTL, PoolSize, Provider};
use crate::forecast::settings::{Basis, Configured, Setting, Settings};
use crate::forecast::snapshot::Snapshot;
use crate::forecast::times::Estimate;
use crate::model::Str;
use crate::model::live::Node;

/// A pool has at most this many spare nodes, or twice its size. Each needs its ids, whether it joins or not.
const MOST_SPARES: usize = 256;

/// Only the cluster autoscaler sets these.
const AUTOSCALER_TAINTS: [&str; 2] = [
    "DeletionCandidateOfClusterAutoscaler",
    "ToBeDeletedByClusterAutoscaler",
];

#[derive(Clone)]
pub struct Pool {
    /// Empty if its nodes name none.
    pub name: Str,
    pub provider: &'static Provider,
    /// In name order.
    pub nodes: Vec<NodeId>,
    /// For each shape of its nodes, the copies that an autoscaler may add.
    pub spares: Vec<Vec<NodeId>>,
    pub size: PoolSize,
    pub configured: Option<Configured>,
    /// What overrides that. Of two values for one flag, the later counts.
    pub flags: Vec<Setting>,
    pub join: Estimate,
    /// What may add nodes to it, though its settings do not say so.
    pub unseen_autoscaler: Option<&'static str>,
}

impl Pool {
    /// How many nodes a solution or a doubt may add beyond those that the autoscaler is known to.
    pub const MOST_NODES_TRIED: u32 = 8;

    pub fn settings(&self) -> Settings {
        self.settings_with(&self.flags)
    }

    /// Those that it would have with these flags in place of its own.
    pub fn settings_with(&self, flags: &[Setting]) -> Settings {
        let known = [self.configured_settings(), flags].concat();
        let mut settings = Settings::of(
            (self.provider.defaults)(self.size, &known)
                .iter()
                .chain(&known),
        );
        if !Setting::Parallel(0).is_among(&known) {
            settings.parallel = settings.parallel.max(self.fewest_at_once(settings));
        }
        settings
    }

    /// The lowest `parallel` that its provider can be set to.
    pub fn fewest_at_once(&self, settings: Settings) -> u32 {
        if self.provider.drains_for_each_surge_node {
            settings.surge.max(1)
        } else {
            1
        }
    }

    pub fn basis(&self, setting: Setting) -> Basis {
        match setting {
            _ if setting.is_among(&self.flags) => Basis::Flag,
            _ if setting.is_among(self.configured_settings()) => Basis::Cluster,
            _ => Basis::Default,
        }
    }

    fn configured_settings(&self) -> &[Setting] {
        self.configured.as_ref().map_or(&[], |it| &it.settings)
    }

    pub fn shuns_old_nodes(&self) -> bool {
        self.provider.shuns_old_nodes
            || self
                .configured
                .as_ref()
                .is_some_and(|it| it.shuns_old_nodes)
    }
}

impl Cluster {
    /// A copy in which one pool has this setting.
    pub fn with_setting(&self, pool: PoolId, setting: Setting) -> Self {
        let mut copy = self.clone();
        copy.pools[pool].flags.push(setting);
        copy
    }

    pub(super) fn add_pools(&mut self, snapshot: &Snapshot, options: &Options) {
        let mut members = BTreeMap::<(Str, &str), (&Provider, Vec<NodeId>)>::new();
        for (id, node) in self.nodes.iter_enumerated() {
            if node.origin == Origin::Read && options.nodes.matches(&node.spec.labels) {
                let (provider, name) = pool_of(&node.spec, options.provider);
                let entry = members.entry((name.into(), provider.name));
                entry.or_insert((provider, Vec::new())).1.push(id);
            }
        }

        let autoscaler = self.autoscaler(snapshot);
        for ((name, _), (provider, nodes)) in members {
            let specs = Vec::from_iter(nodes.iter().map(|it| &*self.nodes[*it].spec));
            let zones = BTreeSet::from_iter(specs.iter().map(|it| it.zone()));
            let mut resources = snapshot.pool_resources.values();
            let mut pool = Pool {
                size: PoolSize {
                    nodes: specs.len() as u32,
                    zones: zones.len() as u32,
                },
                configured: resources.find_map(|it| (provider.read)(it, &name, &specs)),
                join: Estimate::of_join(&specs),
                unseen_autoscaler: autoscaler.or(provider
                    .hides_autoscaler
                    .then_some("the cluster autoscaler")),
                spares: Vec::new(),
                flags: options.settings.clone(),
                name,
                provider,
                nodes,
            };
            self.add_copies(&mut pool);
            self.pools.push(pool);
        }
    }

    fn autoscaler(&self, snapshot: &Snapshot) -> Option<&'static str> {
        let runs = |name: &str| snapshot.controllers.keys().any(|it| it.name.contains(name));
        let nodes = self.nodes.iter().map(|it| &it.spec);
        let mut taints = nodes
            .clone()
            .flat_map(|it| it.taints.iter().chain(&it.soft_taints));
        if runs(KARPENTER.name) || nodes.clone().any(|it| (KARPENTER.pool_of)(it).is_some()) {
            return Some(KARPENTER.title);
        }
        let is_seen = runs("cluster-autoscaler")
            || taints.any(|it| AUTOSCALER_TAINTS.contains(&it.key.as_str()));
        is_seen.then_some("the cluster autoscaler")
    }

    fn add_copies(&mut self, pool: &mut Pool) {
        let mut shapes = BTreeMap::<_, Vec<NodeId>>::new();
        for &old in &pool.nodes {
            self.nodes[old].pool = Some(self.pools.next_idx());
            self.nodes[old].fresh = Some(self.add_copy(old, "new"));
            shapes
                .entry(shape_of(&self.nodes[old].spec))
                .or_default()
                .push(old);
        }

        let mut shapes = Vec::from_iter(shapes.into_values());
        shapes.sort_unstable();
        let wanted = pool
            .settings()
            .autoscale
            .saturating_add(Pool::MOST_NODES_TRIED) as usize;
        for same in &shapes {
            let count = wanted.min((MOST_SPARES / shapes.len()).max(2 * same.len()));
            let copies =
                (1..=count).map(|number| self.add_copy(same[0], &format!("added {number}")));
            pool.spares.push(copies.collect());
        }
    }
}

/// With a provider given, a node that lacks its label is in a pool with no name.
fn pool_of<'n>(node: &'n Node, given: Option<&'static Provider>) -> (&'static Provider, &'n str) {
    let by = |provider: &'static Provider| Some((provider, (provider.pool_of)(node)?));
    match given {
        Some(provider) => by(provider).unwrap_or((provider, "")),
        None => providers::ALL
            .into_iter()
            .find_map(by)
            .unwrap_or((&KUBECTL, "")),
    }
}
