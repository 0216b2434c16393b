//! What only a forecast reads: nodes, volumes, and where each pod is and may go.

mod admission;
mod controllers;
mod needs;
mod pods;
mod quantity;
mod requests;
mod security;
mod times;

use serde_json::{Map, json};

use super::field::Field;
use super::problem::Result;
use super::{Type, budget, containers, meta, selector};
use crate::model::live::{
    Access, Claim, Live, MACHINE_CONFIG, MACHINE_OWNER, Node, POOL_KINDS, PoolResource,
    TOPOLOGY_LABELS, Volume,
};
use crate::model::scheduling::{CORDON, SOFT_EFFECT, Taint};
use crate::model::{Budget, Object, Str, Subject};
pub use quantity::parse_amount;
use times::condition;

/// The annotations that keep an autoscaler from draining, each with the value that does not.
const HOLDS: [(&str, &str); 5] = [
    ("karpenter.sh/do-not-disrupt", "false"),
    ("karpenter.sh/do-not-evict", "false"),
    ("karpenter.sh/do-not-consolidate", "false"),
    ("cluster-autoscaler.kubernetes.io/safe-to-evict", "true"),
    (
        "cluster-autoscaler.kubernetes.io/scale-down-disabled",
        "false",
    ),
];

/// The flags of kured that bear on its drains. Others may hold a secret.
const KURED_FLAGS: [&str; 3] = ["concurrency", "drain-timeout", "prefer-no-schedule-taint"];

pub fn decode(root: &Field, type_meta: Type) -> Result<impl Iterator<Item = Live>> {
    let all = [object(root, type_meta)?, pool_resource(root, type_meta)?];
    Ok(all.into_iter().flatten())
}

fn object(root: &Field, type_meta: Type) -> Result<Option<Live>> {
    Ok(Some(match (type_meta.group(), type_meta.kind) {
        ("", "Node") => Live::Node(Box::new(node(root, type_meta)?)),
        ("", "Pod") => Live::Pod(pods::pod(root, type_meta)?),
        ("apps", "Deployment" | "StatefulSet" | "ReplicaSet" | "DaemonSet")
        | ("", "ReplicationController")
        | ("batch", "Job")
        | ("argoproj.io", "Rollout") => {
            Live::Controller(Box::new(controllers::decode(root, type_meta)?))
        }
        ("policy", Budget::KIND) => return current_budget(root, type_meta),
        ("", "PersistentVolume") => Live::Volume(Box::new(volume(root, type_meta)?)),
        ("", "PersistentVolumeClaim") => Live::Claim(Box::new(claim(root, type_meta)?)),
        ("storage.k8s.io", "CSINode") => volume_limits(root, type_meta)?,
        ("", "Namespace") => {
            let meta = meta::decode(root, type_meta)?;
            Live::Namespace(meta.name, meta.labels)
        }
        _ => return admission::decode(root, type_meta),
    }))
}

fn subject(root: &Field, type_meta: Type) -> Result<Subject> {
    Ok((&meta::identity(root, type_meta)?).into())
}

fn pool_resource(root: &Field, type_meta: Type) -> Result<Option<Live>> {
    let body = if POOL_KINDS.contains(&(type_meta.group(), type_meta.kind)) {
        json!({"spec": root.get("spec").to_json(), "status": root.get("status").to_json()})
    } else if type_meta.kind == "DaemonSet"
        && let Some(kured) = containers::of(root).find(|it| it.runs("kured"))
    {
        let flags = KURED_FLAGS.into_iter();
        Map::from_iter(flags.filter_map(|name| Some((name.to_owned(), kured.flag(name)?.into()))))
            .into()
    } else {
        return Ok(None);
    };
    let object = subject(root, type_meta)?;
    Ok(Some(Live::PoolResource(Box::new(PoolResource {
        object,
        body,
    }))))
}

/// With the limit that it has now, even if a controller has changed that for a while. A selector or a limit that
/// cannot be read is an error here, and not a defect, since a forecast from it would be a guess.
fn current_budget(root: &Field, type_meta: Type) -> Result<Option<Live>> {
    let Object::Budget(mut budget) = budget::decode(root, type_meta)? else {
        return Ok(None);
    };
    selector::decode(&root.at(&["spec", "selector"]))?;
    budget.limit = budget::limit(&root.get("spec"))?;
    Ok(Some(Live::Budget(budget)))
}

fn node(root: &Field, type_meta: Type) -> Result<Node> {
    let meta = meta::decode(root, type_meta)?;
    let mut taints = Vec::new();
    for item in root.at(&["spec", "taints"]).items()? {
        taints.push(Taint {
            key: item.get("key").required_text()?.into(),
            value: item.get("value").text_or_empty()?.into(),
            effect: item.get("effect").required_text()?.into(),
        });
    }
    let is_cordoned =
        root.at(&["spec", "unschedulable"]).is_true() || taints.iter().any(|it| it.key == CORDON);
    taints.retain(|it| it.key != CORDON);
    let soft_taints = taints
        .extract_if(.., |it| it.effect == SOFT_EFFECT)
        .collect();
    let annotations = [MACHINE_OWNER, MACHINE_CONFIG].into_iter();
    let (ready, created) = (condition(root, "Ready")?, times::created(root));

    let allocatable = root.at(&["status", "allocatable"]);
    let room = if allocatable.is_set() {
        allocatable
    } else {
        root.at(&["status", "capacity"])
    };
    Ok(Node {
        name: meta.name,
        labels: meta.labels,
        annotations: annotations
            .filter_map(|key| Some((key, meta::annotation(root, key)?)))
            .collect(),
        taints,
        soft_taints,
        is_cordoned,
        is_ready: ready.is_none_or(|it| it.is_true),
        allocatable: quantity::resources(&room)?,
        hold: hold(root),
        created,
        ready_after: ready.and_then(|it| it.became_true_after(created?)),
        is_from_cloud: root
            .at(&["spec", "providerID"])
            .as_str()
            .is_some_and(is_in_cloud),
        lists_images: root.at(&["status", "images"]).is_set(),
    })
}

/// These run on machines that are there already.
fn is_in_cloud(provider_id: &str) -> bool {
    let scheme = provider_id.split(':').next().unwrap_or_default();
    !["", "kind", "k3s", "rke2", "kwok"].contains(&scheme)
}

fn hold(root: &Field) -> Option<&'static str> {
    let holds = |(key, harmless): &(&'static str, &str)| {
        meta::annotation(root, key).is_some_and(|value| value != *harmless)
    };
    HOLDS.into_iter().find(holds).map(|(key, _)| key)
}

fn volume(root: &Field, type_meta: Type) -> Result<Volume> {
    let meta = meta::decode(root, type_meta)?;
    let mut zones = Vec::new();
    for key in TOPOLOGY_LABELS.into_iter().flat_map(<[&str; 2]>::from) {
        if let Some(value) = meta.labels.get(key) {
            // A volume in several zones joins their names.
            zones.push((key.into(), value.split("__").map(Str::from).collect()));
        }
    }
    Ok(Volume {
        name: meta.name,
        node_affinity: needs::node_terms(&root.at(&["spec", "nodeAffinity", "required"]))?,
        zones,
        csi_driver: root.at(&["spec", "csi", "driver"]).text()?.map(Str::from),
    })
}

fn claim(root: &Field, type_meta: Type) -> Result<Claim> {
    let meta = meta::identity(root, type_meta)?;
    let modes = root.at(&["spec", "accessModes"]).texts()?;
    let access = if modes.iter().any(|it| it == "ReadWriteOncePod") {
        Access::OnePod
    } else if modes.iter().all(|it| it == "ReadWriteOnce") {
        Access::OneNode
    } else {
        Access::ManyNodes
    };
    let volume = root.at(&["spec", "volumeName"]).text()?;
    Ok(Claim {
        namespace: meta.namespace.unwrap_or("default".into()),
        name: meta.name,
        volume: volume.filter(|it| !it.is_empty()).map(Str::from),
        access,
        is_terminating: root.at(&["metadata", "deletionTimestamp"]).is_set(),
    })
}

fn volume_limits(root: &Field, type_meta: Type) -> Result<Live> {
    let mut limits = Vec::new();
    for driver in root.at(&["spec", "drivers"]).items()? {
        if let Some(count) = driver.at(&["allocatable", "count"]).count()? {
            limits.push((driver.get("name").required_text()?.into(), count.into()));
        }
    }
    Ok(Live::VolumeLimits(
        meta::identity(root, type_meta)?.name,
        limits,
    ))
}
