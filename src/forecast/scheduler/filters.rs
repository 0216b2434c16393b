//! The scheduler's filters that look at one node alone.

use std::collections::HashSet;

use super::Misfit;
use crate::forecast::cluster::{Claim, Eligibility, Node, NodeId, PodId};
use crate::forecast::state::{Presence, State};
use crate::model::live::Volume;
use crate::model::scheduling::NodeTerm;

/// `eligibility` is the pod's own.
pub fn check(
    state: &State,
    pod: PodId,
    eligibility: &Eligibility,
    node: NodeId,
) -> Result<(), Misfit> {
    match state.nodes[node].presence {
        Presence::Absent => return Err(Misfit::Absent),
        _ if !eligibility.is_selected[node] => return Err(Misfit::NodeAffinity),
        _ if !eligibility.is_tolerated[node] => return Err(Misfit::Taint),
        _ => {}
    }
    for volume in state.claims_of(pod).filter_map(|it| it.volume.as_ref()) {
        if !reaches(&state.cluster.nodes[node], volume) {
            return Err(Misfit::Volume);
        }
    }
    if state.nodes[node].presence == Presence::Cordoned && !eligibility.tolerates_cordon {
        return Err(Misfit::Cordoned);
    }
    has_room(state, pod, node)
}

pub(super) fn has_room(state: &State, pod: PodId, node: NodeId) -> Result<(), Misfit> {
    let (cluster, here) = (state.cluster, &state.nodes[node]);
    let group = cluster.group(pod);
    for port in &group.template.needs.ports {
        let mut taken = here.pods.iter().flat_map(|it| &cluster.needs(*it).ports);
        if taken.any(|it| it.clashes_with(port)) {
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

/// A node with no zone or region at all passes any volume's zone labels.
fn reaches(node: &Node, volume: &Volume) -> bool {
    let labels = &node.spec.labels;
    let has_zone = || {
        labels
            .iter()
            .any(|(key, _)| key.starts_with("topology.kubernetes.io/"))
    };
    let is_in_zone = volume
        .zones
        .iter()
        .all(|(key, values)| match labels.get(key) {
            Some(value) => values.iter().any(|it| it == value),
            None => !has_zone(),
        });
    is_in_zone && NodeTerm::allow(&volume.node_affinity, &node.spec.name, labels)
}
