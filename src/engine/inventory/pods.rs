//! Gives live pods and roles to their workloads, so that labels added at run time count.

use std::collections::BTreeMap;

use super::Workloads;
use super::operators::StandIns;
use crate::model::{Class, Key, LivePods, Meta, OwnedPods, Owner, Sizes, Subject, Workload};

/// The kinds of pod owners that pdbops lists from a cluster.
const LISTED_KINDS: [&str; 5] = [
    "ReplicaSet",
    "ReplicationController",
    "StatefulSet",
    "DaemonSet",
    "Job",
];

pub(super) fn attach(
    workloads: &mut Workloads,
    all_pods: impl Iterator<Item = OwnedPods>,
    stand_ins: &StandIns,
) {
    let mut unknown_owners = BTreeMap::new();
    for OwnedPods {
        meta,
        count,
        not_running,
        runs_once,
    } in all_pods
    {
        let Some(owner) = meta.controller.as_deref() else {
            continue;
        };
        let is_listed = LISTED_KINDS.contains(&owner.kind.as_str()) && owner.is_built_in();
        let find = |key: Key| {
            workloads.find(key).or_else(|| {
                let subject = Subject {
                    kind: key.kind.into(),
                    namespace: meta.namespace.clone(),
                    name: key.name.into(),
                };
                workloads.find(meta.key_of(stand_ins.get(&subject)?))
            })
        };
        let found = find(meta.key_in_namespace(&owner.kind, &owner.name))
            .or_else(|| find(meta.owner_of_replica_set()?));

        let workload = match found {
            Some(id) if is_listed || workloads[id].class.takes_budget() => &mut workloads[id],
            // We would have seen this owner, so it was deleted, and its pods are about to go.
            _ if is_listed => continue,
            _ => unknown_owners
                .entry((
                    meta.namespace.clone(),
                    owner.name.clone(),
                    owner.kind.clone(),
                ))
                .or_insert_with(|| unknown_workload(owner, &meta)),
        };
        if workload.class == Class::Unknown {
            workload.runs_once = runs_once && (workload.runs_once || workload.live.is_empty());
        }
        add_pods(
            workload,
            LivePods {
                labels: meta.labels,
                count,
                not_running,
            },
        );
    }
    workloads.add(unknown_owners.into_values().collect());
}

/// Gives each role the labels that all the workload's pods have, now that those are settled.
pub(super) fn complete_roles(workloads: &mut Workloads) {
    for workload in workloads.iter_mut() {
        for role in &mut workload.roles {
            let added = std::mem::replace(&mut role.labels, workload.labels.clone());
            role.labels.extend(&added);
        }
    }
}

/// A workload for pods whose controller is of a kind that pdbops does not read.
fn unknown_workload(owner: &Owner, pod: &Meta) -> Workload {
    let meta = Meta::new(
        &owner.api_version,
        &owner.kind,
        pod.namespace.clone(),
        &owner.name,
        pod.place.clone(),
    );
    Workload::new(meta, Class::Unknown, pod.labels.clone(), Sizes::fixed(0))
}

fn add_pods(workload: &mut Workload, pods: LivePods) {
    if workload.class == Class::Unknown {
        workload.sizes = Sizes::fixed(workload.sizes.max + pods.count);
    }
    match workload
        .live
        .iter_mut()
        .find(|group| group.labels == pods.labels)
    {
        Some(group) => {
            group.count += pods.count;
            group.not_running += pods.not_running;
        }
        None => {
            workload.live.reserve_exact(1);
            workload.live.push(pods);
        }
    }
}
