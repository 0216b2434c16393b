//! kured, which restarts each node that asks for it. No label tells its nodes.

use super::{AfterTimeout, KUBECTL, Order, Provider, drain_timeout};
use crate::forecast::settings::{Configured, Setting};
use crate::model::live::{Node, PoolResource};
use crate::yaml::json::scalar;

pub const PROVIDER: Provider = Provider {
    name: "kured",
    title: "kured",
    read,
    defaults: |_, _| vec![Setting::Surge(0), Setting::InPlace(true)],
    adjustable: &["parallel", "drain-timeout"],
    order: Order::Any,
    works_in_batches: false,
    after_timeout: AfterTimeout::Waits,
    then: "uncordons the node, and tries again later",
    ..KUBECTL
};

fn read(resource: &PoolResource, _: &str, _: &[&Node]) -> Option<Configured> {
    let flags = &resource.body;
    let settings = [
        scalar(&flags["concurrency"])
            .parse()
            .ok()
            .map(Setting::Parallel),
        drain_timeout(&flags["drain-timeout"]),
    ];
    (resource.object.kind == "DaemonSet").then(|| Configured {
        shuns_old_nodes: !scalar(&flags["prefer-no-schedule-taint"]).is_empty(),
        ..Configured::by(resource, settings)
    })
}
