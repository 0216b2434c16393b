//! A rolling update of a Cluster API MachineDeployment.

use super::{AfterTimeout, KUBECTL, Order, Provider, drain_timeout, rounded_down, rounded_up};
use crate::forecast::settings::{Configured, Setting};
use crate::model::live::{MACHINE_OWNER, Node, PoolResource};

pub const PROVIDER: Provider = Provider {
    name: "cluster-api",
    title: "Cluster API",
    pool_of: |node| node.annotations.get(MACHINE_OWNER),
    read,
    adjustable: &["surge", "parallel", "drain-timeout"],
    drains_for_each_surge_node: true,
    order: Order::Any,
    works_in_batches: false,
    shuns_old_nodes: true,
    lists_again: true,
    leaves: |pod| pod.labels.get("cluster.x-k8s.io/drain") == Some("skip"),
    retry_every: 20,
    after_timeout: AfterTimeout::Forces,
    then: "deletes the machine with the pods that are left on it",
    ..KUBECTL
};

/// Only a cluster that manages itself has its MachineDeployments. A node names its MachineSet, which is
/// named after that with one more word. The second place of each setting is that of `v1beta1`.
fn read(resource: &PoolResource, pool: &str, nodes: &[&Node]) -> Option<Configured> {
    if resource.object.kind != "MachineDeployment"
        || resource.object.name != pool.rsplit_once('-')?.0
    {
        return None;
    }
    let spec = &resource.body["spec"];
    let strategies = [&spec["rollout"]["strategy"], &spec["strategy"]];
    let update = &strategies
        .into_iter()
        .find(|it| !it.is_null())
        .unwrap_or(spec)["rollingUpdate"];
    let surge = rounded_up(&update["maxSurge"], nodes.len());
    let unavailable = rounded_down(&update["maxUnavailable"], nodes.len());

    let machine = &spec["template"]["spec"];
    let limits = [
        &machine["deletion"]["nodeDrainTimeoutSeconds"],
        &machine["nodeDrainTimeout"],
    ];
    let settings = [
        surge.map(Setting::Surge),
        unavailable
            .filter(|it| *it > 0)
            .map(|it| Setting::Parallel(it.saturating_add(surge.unwrap_or(1)))),
        limits.into_iter().find_map(drain_timeout),
    ];
    Some(Configured {
        halt: (spec["paused"] == true).then(|| "`paused: true`".to_owned()),
        ..Configured::by(resource, settings)
    })
}
