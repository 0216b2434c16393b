//! The scheduler's filters that look at one node alone.

use std::collections::HashSet;

use super::Misfit;
use crate::forecast::cluster::{Claim, Node, NodeId, PodId};
use crate::forecast::state::{Presence, State};
use crate::model::live::{TOPOLOGY_LABELS, Volume};
use crate::model::scheduling::NodeTerm;

pub fn check(state: &State, pod: PodId, node: NodeId) -> Result<(), Misfit> {
    may_use(state, pod, node).and_then(|()| has_room(state, pod, node))
}

/// The filters that no preemption can change. A DaemonSet has chosen its pod's node, and gives the pod the
/// tolerations that it needs.
pub fn may_use(state: &State, pod: PodId, node: NodeId) -> Result<(), Misfit> {
    let presence = state.nodes[node].presence;
    if presence == Presence::Absent {
        return Err(Misfit::Absent);
    }
    if state.cluster.workload(pod).belongs_to_nodes() {
        return Ok(());
    }
    let eligibility = state.eligibility(pod);
    if !eligibility.is_selected[node] {
        return Err(Misfit::NodeAffinity);
    }
    if !eligibility.is_tolerated[node] {
        return Err(Misfit::Taint);
    }
    for claim in state.claims_of(pod) {
        if claim.is_terminating {
            return Err(Misfit::ClaimDeleted);
        }
        if claim
            .volume
            .as_ref()
            .is_some_and(|it| !reaches(&state.cluster.nodes[node], it))
        {
            return Err(Misfit::Volume);
        }
    }
    if presence == Presence::Cordoned && !eligibility.tolerates_cordon {
        return Err(Misfit::Cordoned);
    }
    Ok(())
}

pub fn has_room(state: &State, pod: PodId, node: NodeId) -> Result<(), Misfit> {
    let (cluster, here) = (state.cluster, &state.nodes[node]);
    let group = state.group(pod);
    for port in &group.template.needs.ports {
        let terminating = state
            .terminating_on(node)
            .map(|it| &cluster.groups[it.group]);
        let groups = here
            .pods
            .iter()
            .map(|it| state.group(*it))
            .chain(terminating);
        if groups
            .flat_map(|it| &it.template.needs.ports)
            .any(|it| it.clashes_with(port))
        {
            return Err(Misfit::Port(port.number));
        }
    }
    if let Some((resource, _)) = group
        .requests
        .iter()
        .find(|(id, amount)| here.free[*id] < *amount)
    {
        return Err(Misfit::Resource(*resource));
    }

    for (driver, limit) in cluster.nodes[node].volume_limits.iter().flatten() {
        let has_own = state.claims_of(pod).any(|it| driver_of(it) == Some(driver));
        if has_own && attached(state, here.pods.iter().chain([&pod]), driver) as i64 > *limit {
            return Err(Misfit::VolumeLimit);
        }
    }
    Ok(())
}

pub fn driver_of(claim: &Claim) -> Option<&str> {
    claim.volume.as_ref()?.csi_driver.as_deref()
}

/// How many volumes of one driver these pods use.
pub fn attached<'p>(state: &State, pods: impl Iterator<Item = &'p PodId>, driver: &str) -> usize {
    let claims = pods
        .flat_map(|it| state.claims_of(*it))
        .filter(|it| driver_of(it) == Some(driver));
    let names: HashSet<_> = claims
        .filter_map(|it| Some(&it.volume.as_ref()?.name))
        .collect();
    names.len()
}

/// A node with no zone or region at all passes any volume's zone labels. A volume's older label is met by a
/// node's newer one too, but not the other way round.
pub fn reaches(node: &Node, volume: &Volume) -> bool {
    let labels = &node.spec.labels;
    let is_in_zone = volume.zones.iter().all(|(key, values)| {
        let newer = TOPOLOGY_LABELS.iter().find(|(older, _)| older == key);
        match labels.get(key).or_else(|| labels.get(newer?.1)) {
            Some(value) => values.iter().any(|it| it == value),
            None => TOPOLOGY_LABELS
                .iter()
                .all(|(older, newer)| labels.get(older).or(labels.get(newer)).is_none()),
        }
    });
    is_in_zone && NodeTerm::allow(&volume.node_affinity, &node.spec.name, labels)
}
