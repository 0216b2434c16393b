//! Finds the objects that the lists left out, but that a listed object refers to.

use std::collections::{BTreeSet, HashSet};

use crate::model::{Key, Object};

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Missing {
    pub kind: String,
    pub namespace: String,
    pub name: String,
}

/// A Rollout's template, the PriorityClass of pods that do nothing, and the ReplicaSet of pods that no
/// Deployment or Rollout accounts for.
pub fn missing_objects(objects: &[Object]) -> BTreeSet<Missing> {
    let workloads: HashSet<Key> = objects
        .iter()
        .filter_map(Object::workload)
        .map(|workload| workload.meta.key())
        .collect();

    objects
        .iter()
        .filter_map(|object| needed_by(object, &workloads))
        .filter(|key| !workloads.contains(key))
        .map(|key| Missing {
            kind: key.kind.to_owned(),
            namespace: key.namespace.unwrap_or_default().to_owned(),
            name: key.name.to_owned(),
        })
        .collect()
}

fn needed_by<'a>(object: &'a Object, workloads: &HashSet<Key>) -> Option<Key<'a>> {
    match object {
        Object::Workload(workload) if workload.idle_priority_class.is_some() => Some(Key {
            namespace: None,
            name: workload.idle_priority_class.as_deref()?,
            kind: "PriorityClass",
        }),
        Object::Workload(rollout) => {
            // Deployments are all listed, so one that is not among them does not exist.
            let template = rollout.template_ref.as_ref()?;
            (template.kind != "Deployment").then(|| rollout.meta.key_of(template))
        }
        Object::OwnedPods(pods) => {
            let pod = &pods.meta;
            let owner = pod.controller.as_ref()?;
            if owner.kind != "ReplicaSet" {
                return None;
            }

            let parent = pod.owner_of_replica_set();
            let has_parent = parent.is_some_and(|parent| workloads.contains(&parent));
            (!has_parent).then(|| pod.key_in_namespace(&owner.kind, &owner.name))
        }
        _ => None,
    }
}
