//! Gives live pods to their workloads, so that labels added at run time count.

use std::collections::BTreeMap;

use super::{find, sort};
use crate::model::{Class, LivePods, Meta, Sizes, Workload};

/// Kinds that pdbops reads. If such an owner is missing, it was deleted, and its pods are about to go.
const READ_KINDS: [&str; 5] = ["ReplicaSet", "ReplicationController", "StatefulSet", "DaemonSet", "Job"];

pub(super) fn attach(workloads: &mut Vec<Workload>, pods: Vec<(Meta, u32)>) {
    let mut strangers = BTreeMap::new();
    for (meta, count) in pods {
        let Some(owner) = meta.controller.as_deref() else { continue };
        let is_read = READ_KINDS.contains(&owner.kind.as_str()) && !owner.api_version.contains('.');
        let direct = find(workloads, (meta.namespace(), &owner.name, &owner.kind));
        let workload = match direct.or_else(|| find(workloads, meta.grandparent()?)) {
            Some(index) if is_read || workloads[index].class.takes_budget() => &mut workloads[index],
            _ if is_read => continue,
            _ => {
                strangers.entry((meta.namespace.clone(), owner.name.clone(), owner.kind.clone())).or_insert_with(|| {
                    let own = Meta::new(
                        &owner.api_version,
                        &owner.kind,
                        meta.namespace.clone(),
                        &owner.name,
                        meta.place.clone(),
                    );
                    Workload::new(own, Class::Unknown, meta.labels.clone(), Sizes::fixed(0))
                })
            }
        };
        if workload.class == Class::Unknown {
            workload.sizes = Sizes::fixed(workload.sizes.max + count);
        }
        match workload.live.iter_mut().find(|group| group.labels == meta.labels) {
            Some(group) => group.count += count,
            None => workload.live.push(LivePods { labels: meta.labels, count }),
        }
    }
    if !strangers.is_empty() {
        workloads.extend(strangers.into_values());
        sort(workloads);
    }
}
