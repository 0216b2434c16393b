//! A person or a script that runs `kubectl drain` on one node after the other.

use super::{AfterTimeout, Order, Provider, SurgeZones};

pub const PROVIDER: Provider = Provider {
    name: "kubectl",
    title: "kubectl",
    pool_of: |_| None,
    read: |_, _, _| None,
    defaults: |_, _| Vec::new(),
    adjustable: &["surge", "parallel", "cordon", "in-place", "drain-timeout"],
    fields: &[],
    hides_autoscaler: false,

    order: Order::ByName,
    surge_zones: SurgeZones::Next,
    drains_for_each_surge_node: false,
    works_in_batches: true,
    shuns_old_nodes: false,
    passes_over: false,
    obeys: &[],
    refuses: |_| false,

    lists_again: false,
    leaves: |_| false,
    retry_every: 5,
    pause: 0,
    after_timeout: AfterTimeout::Fails,
    then: "fails",
};
