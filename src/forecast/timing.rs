//! What a run's duration rests on, which workloads make it long, and when each is down.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::cluster::{Cluster, WorkloadId};
use super::result::{Delay, Outage, Timing};
use super::upgrade::Outcome;
use crate::model::live::Seconds;

const MOST_NAMED: usize = 5;
/// A workload is named if drains wait for it for at least this long, and for a twentieth of the upgrade.
const LEAST_DELAY: Seconds = 30;

pub fn outages(cluster: &Cluster, outcome: &Outcome) -> Vec<Outage> {
    let all = outcome.log.outages.iter().map(|outage| Outage {
        workload: cluster.workloads[outage.workload].subject.clone(),
        owner: None,
        node: outage.node.map(|node| cluster.node_name(node).clone()),
        from: outage.from,
        until: outage.until,
    });
    all.collect()
}

pub fn of(cluster: &Cluster, outcome: &Outcome) -> Timing {
    let moved = BTreeSet::from_iter(
        outcome
            .log
            .moved
            .iter()
            .map(|(pod, _)| cluster.pods[*pod].workload),
    );
    let starting = Vec::from_iter(
        moved
            .into_iter()
            .filter(|it| cluster.workloads[*it].can_be_down()),
    );
    let measured_starts = starting
        .iter()
        .filter(|it| cluster.workloads[**it].start.is_measured)
        .count();

    // Each drain is as long as the workload that leaves last makes it.
    let mut delays = BTreeMap::<WorkloadId, Seconds>::new();
    for drain in &outcome.drains {
        if let Some((workload, wait)) = drain.waits.iter().max_by_key(|(_, wait)| wait.until) {
            let delay = delays.entry(*workload).or_default();
            *delay =
                delay.saturating_add(wait.until.min(drain.drained).saturating_sub(drain.start));
        }
    }
    let mut delays = Vec::from_iter(
        delays
            .into_iter()
            .filter(|(_, it)| *it >= LEAST_DELAY.max(outcome.seconds / 20)),
    );
    delays.sort_by_key(|(_, seconds)| Reverse(*seconds));
    let slowest = delays
        .into_iter()
        .take(MOST_NAMED)
        .map(|(id, seconds)| Delay {
            workload: cluster.workloads[id].subject.clone(),
            seconds,
            start: cluster.workloads[id].start,
            stop: super::times::Estimate::of_stop(
                cluster.template(cluster.workloads[id].pods[0]).delays,
            ),
        });
    Timing {
        measured_starts,
        assumed_starts: starting.len() - measured_starts,
        slowest: slowest.collect(),
    }
}
