//! How each provider upgrades a pool, as its documentation and source say. None but kubectl was run.

mod aks;
mod cluster_api;
mod eks;
mod gke;
mod karpenter;
mod kubectl;
mod kured;
mod openshift;

use serde_json::Value;

use super::settings::{Configured, Setting};
use crate::config::Period;
use crate::model::live::{Node, PoolResource, Seconds, Template};
use crate::model::{Amount, Budget};
use crate::yaml::json::scalar;
pub use karpenter::PROVIDER as KARPENTER;
pub use kubectl::PROVIDER as KUBECTL;

/// A node belongs to the first that knows it. Karpenter's nodes on EKS and AKS have those clouds' labels too.
pub const ALL: [&Provider; 8] = [
    &KUBECTL,
    &KARPENTER,
    &eks::PROVIDER,
    &gke::PROVIDER,
    &aks::PROVIDER,
    &openshift::PROVIDER,
    &cluster_api::PROVIDER,
    &kured::PROVIDER,
];

#[derive(Debug)]
pub struct Provider {
    /// As `--provider` takes it.
    pub name: &'static str,
    pub title: &'static str,
    /// The name of a node's pool, if the node is this provider's.
    pub pool_of: fn(&Node) -> Option<&str>,
    /// What this resource says of the pool with this name and these nodes, if it is about that.
    pub read: fn(&PoolResource, &str, &[&Node]) -> Option<Configured>,
    /// For a pool of this size. Some depend on the settings that are known already.
    pub defaults: fn(PoolSize, &[Setting]) -> Vec<Setting>,
    /// The flags that its user has a setting for.
    pub adjustable: &'static [&'static str],
    /// For each flag that its pool's resource has under another name, that name.
    pub fields: &'static [(&'static str, &'static str)],
    /// Whether its pools often have an autoscaler that is no workload in the cluster.
    pub hides_autoscaler: bool,

    pub order: Order,
    pub surge_zones: SurgeZones,
    /// Whether it drains at least as many nodes at once as it has surge nodes.
    pub drains_for_each_surge_node: bool,
    /// Whether it waits for a whole batch. If not, it starts on another node as soon as one is done.
    pub works_in_batches: bool,
    /// Whether it gives the nodes that wait a `PreferNoSchedule` taint.
    pub shuns_old_nodes: bool,
    /// Whether it leaves a node alone while a pod on it cannot go, unless its drains have a limit.
    pub passes_over: bool,
    /// The annotations, on a pod or a node, that keep it from evicting that.
    pub obeys: &'static [&'static str],
    /// Whether it does not even start while the cluster has this budget.
    pub refuses: fn(&Budget) -> bool,

    /// Whether it looks for pods again on each try, and so finds one that has come back.
    pub lists_again: bool,
    /// Whether it leaves this pod to go with its node.
    pub leaves: fn(&Template) -> bool,
    pub retry_every: Seconds,
    /// Between a drain and the end of its node.
    pub pause: Seconds,
    pub after_timeout: AfterTimeout,
    /// Completes "… after 15 min, EKS".
    pub then: &'static str,
}

#[derive(Clone, Copy)]
pub struct PoolSize {
    pub nodes: u32,
    pub zones: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    ByName,
    Any,
    /// One zone after the other, in any order within each.
    ByZone,
    ByZoneThenAge,
}

/// Which old nodes the first surge nodes are copies of.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SurgeZones {
    /// Those that are drained first.
    Next,
    /// As many in each zone. Later, each zone gets a fresh node for the one that it has lost.
    Each,
    Any,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AfterTimeout {
    Fails,
    Forces,
    Waits,
}

impl Provider {
    pub fn obeyed(&self, annotation: Option<&'static str>) -> Option<&'static str> {
        annotation.filter(|it| self.obeys.contains(it))
    }

    pub fn field_for(&self, setting: Setting) -> Option<&'static str> {
        let found = self.fields.iter().find(|(flag, _)| *flag == setting.flag());
        found.map(|(_, field)| *field)
    }

    /// Whether all that is known of it was read, and never measured.
    pub fn is_documented_only(&self) -> bool {
        self.name != KUBECTL.name
    }
}

impl AfterTimeout {
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Fails => "fails",
            Self::Forces => "forces",
            Self::Waits => "waits",
        }
    }
}

/// A count, or a percentage of the pool's nodes.
fn amount(value: &Value) -> Option<Amount> {
    scalar(value).parse().ok()
}

fn rounded_up(value: &Value, nodes: usize) -> Option<u32> {
    amount(value)?.of(nodes as u64).try_into().ok()
}

fn rounded_down(value: &Value, nodes: usize) -> Option<u32> {
    match amount(value)? {
        Amount::Count(count) => Some(count),
        Amount::Percent(percent) => (nodes * percent as usize / 100).try_into().ok(),
    }
}

/// From a number of seconds, or a text such as `15m`.
fn drain_timeout(value: &Value) -> Option<Setting> {
    let text = scalar(value);
    let seconds = text
        .parse()
        .ok()
        .or_else(|| Some(text.parse::<Period>().ok()?.seconds()));
    seconds.map(Setting::DrainTimeout)
}

impl Configured {
    fn by(resource: &PoolResource, settings: impl IntoIterator<Item = Option<Setting>>) -> Self {
        Self {
            object: resource.object.clone(),
            settings: settings.into_iter().flatten().collect(),
            halt: None,
            left_out: None,
            shuns_old_nodes: false,
        }
    }
}
