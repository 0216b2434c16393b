//! A surge upgrade of a GKE node pool.

use super::{AfterTimeout, KUBECTL, Order, Provider};
use crate::forecast::settings::Setting;

pub const PROVIDER: Provider = Provider {
    name: "gke",
    title: "GKE",
    pool_of: |node| node.labels.get("cloud.google.com/gke-nodepool"),
    defaults: |_, _| vec![Setting::DrainTimeout(60 * 60)],
    adjustable: &["surge", "parallel"],
    hides_autoscaler: true,
    drains_for_each_surge_node: true,
    order: Order::ByZone,
    works_in_batches: false,
    after_timeout: AfterTimeout::Forces,
    then: "forces the pods out, whatever their budgets say",
    ..KUBECTL
};
