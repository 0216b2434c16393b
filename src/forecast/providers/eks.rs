//! A managed node group of Amazon EKS, with the default update strategy. `minimal` is `--surge 0`.

use super::{KUBECTL, Order, PoolSize, Provider, SurgeZones};
use crate::forecast::settings::{Cordon, Setting, Settings};

pub const PROVIDER: Provider = Provider {
    name: "eks",
    title: "EKS",
    pool_of: |node| node.labels.get("eks.amazonaws.com/nodegroup"),
    defaults,
    adjustable: &["parallel"],
    order: Order::Any,
    surge_zones: SurgeZones::Each,
    lists_again: true,
    pause: 60,
    then: "fails the update with `PodEvictionFailure`, or deletes the pods if the update is forced",
    ..KUBECTL
};

/// It adds two nodes for each zone, or `maxUnavailable` if that is more.
fn defaults(size: PoolSize, known: &[Setting]) -> Vec<Setting> {
    let surge = Settings::of(known).parallel.max(2 * size.zones);
    vec![
        Setting::Surge(surge.min(size.nodes)),
        Setting::Cordon(Cordon::All),
        Setting::DrainTimeout(15 * 60),
    ]
}
