//! OpenShift's machine config operator, which restarts the nodes of a MachineConfigPool.

use super::{AfterTimeout, KUBECTL, Order, Provider, rounded_down};
use crate::forecast::settings::{Configured, Setting};
use crate::model::live::{MACHINE_CONFIG, Node, PoolResource, Template};

pub const PROVIDER: Provider = Provider {
    name: "openshift",
    title: "OpenShift",
    pool_of,
    read,
    defaults: |_, _| {
        vec![
            Setting::Surge(0),
            Setting::InPlace(true),
            Setting::DrainTimeout(60 * 60),
        ]
    },
    adjustable: &["parallel"],
    order: Order::ByZoneThenAge,
    works_in_batches: false,
    shuns_old_nodes: true,
    leaves: is_guard,
    after_timeout: AfterTimeout::Waits,
    then: "reports the pool as degraded, and keeps trying for ever",
    ..KUBECTL
};

/// An operator keeps such a pod beside each static pod of the control plane, so that a budget can hold the next
/// node. It has no owner, and yet is back with its node.
fn is_guard(pod: &Template) -> bool {
    pod.controller.is_none()
        && pod.namespace.starts_with("openshift-")
        && pod.labels.get("app") == Some("guard")
}

/// A node's config is named `rendered-POOL-HASH`.
fn pool_of(node: &Node) -> Option<&str> {
    let config = node.annotations.get(MACHINE_CONFIG)?;
    let name = config
        .strip_prefix("rendered-")
        .and_then(|it| it.rsplit_once('-'));
    Some(name.map_or(config, |(pool, _)| pool))
}

fn read(resource: &PoolResource, pool: &str, nodes: &[&Node]) -> Option<Configured> {
    if resource.object.kind != "MachineConfigPool" || resource.object.name != pool {
        return None;
    }
    let spec = &resource.body["spec"];
    let parallel = rounded_down(&spec["maxUnavailable"], nodes.len());
    Some(Configured {
        halt: (spec["paused"] == true).then(|| "`paused: true`".to_owned()),
        ..Configured::by(resource, [parallel.map(Setting::Parallel)])
    })
}
