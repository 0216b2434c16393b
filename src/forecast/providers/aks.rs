//! A rolling upgrade of an AKS node pool. Old nodes are reimaged and come back, and the surge nodes are drained last.

use super::{KUBECTL, Order, Provider, SurgeZones};
use crate::forecast::settings::Setting;
use crate::model::Limit;

pub const PROVIDER: Provider = Provider {
    name: "aks",
    title: "AKS",
    pool_of: |node| node.labels.get("kubernetes.azure.com/agentpool"),
    defaults: |_, _| vec![Setting::InPlace(true), Setting::DrainTimeout(30 * 60)],
    adjustable: &["surge", "parallel", "drain-timeout"],
    hides_autoscaler: true,
    drains_for_each_surge_node: true,
    order: Order::Any,
    surge_zones: SurgeZones::Any,
    refuses: |budget| budget.limit == Some(Limit::NONE_MAY_GO),
    then: "fails the upgrade",
    ..KUBECTL
};
