//! Karpenter, once all the nodes of a NodePool have drifted. Its replacements are taken to be like the old nodes.

use serde_json::Value;

use super::{AfterTimeout, KUBECTL, Order, PoolSize, Provider, drain_timeout, rounded_up};
use crate::decode::live::parse_amount;
use crate::forecast::settings::{Configured, Setting, Settings};
use crate::model::demand::amount_of;
use crate::model::live::{Node, PoolResource};
use crate::model::scheduling::Taint;
use crate::yaml::json::{items, scalar};

/// A NodePool with no limits may grow without end. No upgrade needs more than this, or than twice its size.
const FEWEST_SPARE_NODES: u32 = 10;

pub const PROVIDER: Provider = Provider {
    name: "karpenter",
    title: "Karpenter",
    pool_of: |node| node.labels.get("karpenter.sh/nodepool"),
    read,
    defaults,
    adjustable: &["parallel"],
    fields: &[
        ("autoscale", "limits"),
        ("drain-timeout", "terminationGracePeriod"),
    ],
    order: Order::Any,
    works_in_batches: false,
    passes_over: true,
    obeys: &["karpenter.sh/do-not-disrupt", "karpenter.sh/do-not-evict"],
    leaves: |pod| {
        pod.needs
            .nodes
            .tolerate(&Taint::new("karpenter.sh/disrupted", "NoSchedule"))
    },
    retry_every: 10,
    after_timeout: AfterTimeout::Forces,
    then: "deletes the pods, whatever their budgets say",
    ..KUBECTL
};

/// A NodePool with no disruption budget has one of 10%.
fn default_parallel(nodes: u32) -> u32 {
    nodes.div_ceil(10)
}

fn defaults(size: PoolSize, known: &[Setting]) -> Vec<Setting> {
    let parallel = Setting::Parallel(default_parallel(size.nodes));
    let at_once = Settings::of([&parallel].into_iter().chain(known)).parallel;
    let spare = size.nodes.max(FEWEST_SPARE_NODES);
    vec![parallel, Setting::Surge(at_once), Setting::Autoscale(spare)]
}

fn read(resource: &PoolResource, pool: &str, nodes: &[&Node]) -> Option<Configured> {
    if resource.object.kind != "NodePool" || resource.object.name != pool {
        return None;
    }
    let spec = &resource.body["spec"];
    let budgets = items(&spec["disruption"]["budgets"])
        .iter()
        .filter(|it| limits_drift(it));
    let (always, scheduled): (Vec<_>, Vec<_>) = budgets.partition(|it| it["schedule"].is_null());
    let parallel = always
        .iter()
        .filter_map(|it| rounded_up(&it["nodes"], nodes.len()))
        .min();

    let at_once = parallel
        .unwrap_or(default_parallel(nodes.len() as u32))
        .max(1);
    let room = room_for_nodes(&resource.body, nodes);
    let settings = [
        parallel.map(Setting::Parallel),
        room.map(|room| Setting::Surge(room.min(at_once))),
        room.map(|room| Setting::Autoscale(room.saturating_sub(at_once))),
        drain_timeout(&spec["template"]["spec"]["terminationGracePeriod"]),
    ];
    Some(Configured {
        halt: (parallel == Some(0)).then(|| "a disruption budget of 0 nodes".to_owned()),
        left_out: (!scheduled.is_empty()).then_some("has a disruption budget with a `schedule`, which is taken not to apply, and may slow or stop the upgrade"),
        ..Configured::by(resource, settings)
    })
}

fn limits_drift(budget: &Value) -> bool {
    let reasons = items(&budget["reasons"]);
    reasons.is_empty() || reasons.contains(&"Drifted".into())
}

/// How many more of its largest nodes the NodePool's `limits` allow.
fn room_for_nodes(pool: &Value, nodes: &[&Node]) -> Option<u32> {
    let by_resource = ["cpu", "memory"].into_iter().filter_map(|name| {
        let limit = parse_amount(name, &scalar(&pool["spec"]["limits"][name]))?;
        let sizes = nodes
            .iter()
            .filter_map(|it| amount_of(&it.allocatable, name));
        let used = parse_amount(name, &scalar(&pool["status"]["resources"][name]));
        let used = used.unwrap_or_else(|| sizes.clone().fold(0, i64::saturating_add));
        (limit - used).max(0).checked_div(sizes.max()?)
    });
    Some(by_resource.min()?.try_into().unwrap_or(u32::MAX))
}
