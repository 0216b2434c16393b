//! What only a forecast reads: nodes, volumes, and where each pod is and may go.

mod needs;
mod pods;
mod quantity;
mod requests;

use super::field::Field;
use super::problem::Result;
use super::{Type, budget, meta, selector};
use crate::model::live::{Access, Claim, Live, Node, Volume};
use crate::model::scheduling::{CORDON, Taint};
use crate::model::{Budget, Object, Str};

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

const ZONE_LABELS: [&str; 2] = ["zone", "region"];

pub fn decode(root: &Field, type_meta: Type) -> Result<Option<Live>> {
    Ok(Some(match (type_meta.group(), type_meta.kind) {
        ("", "Node") => Live::Node(Box::new(node(root, type_meta)?)),
        ("", "Pod") => Live::Pod(pods::pod(root, type_meta)?),
        ("apps", "Deployment" | "StatefulSet" | "ReplicaSet" | "DaemonSet")
        | ("", "ReplicationController")
        | ("batch", "Job")
        | ("argoproj.io", "Rollout") => {
            Live::Controller(Box::new(pods::controller(root, type_meta)?))
        }
        ("policy", Budget::KIND) => return current_budget(root, type_meta),
        ("", "PersistentVolume") => Live::Volume(Box::new(volume(root, type_meta)?)),
        ("", "PersistentVolumeClaim") => Live::Claim(Box::new(claim(root, type_meta)?)),
        ("storage.k8s.io", "CSINode") => volume_limits(root, type_meta)?,
        ("", "Namespace") => {
            let meta = meta::decode(root, type_meta)?;
            Live::Namespace(meta.name, meta.labels)
        }
        _ => return Ok(None),
    }))
}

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
    taints.retain(|it| it.key != CORDON && it.effect != "PreferNoSchedule");

    let allocatable = root.at(&["status", "allocatable"]);
    let room = if allocatable.is_set() {
        allocatable
    } else {
        root.at(&["status", "capacity"])
    };
    Ok(Node {
        name: meta.name,
        labels: meta.labels,
        taints,
        is_cordoned,
        is_ready: condition_is_true(root, "Ready")? != Some(false),
        allocatable: quantity::resources(&room)?,
        hold: hold(root),
    })
}

/// `None` if the object has no such condition.
fn condition_is_true(root: &Field, name: &str) -> Result<Option<bool>> {
    let conditions = root.at(&["status", "conditions"]).items()?;
    let condition = conditions
        .iter()
        .find(|it| it.get("type").as_str() == Some(name));
    Ok(condition.map(|it| it.get("status").as_str() == Some("True") || it.get("status").is_true()))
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
    for name in ZONE_LABELS {
        let key = format!("topology.kubernetes.io/{name}");
        let older = || {
            meta.labels
                .get(&format!("failure-domain.beta.kubernetes.io/{name}"))
        };
        if let Some(value) = meta.labels.get(&key).or_else(older) {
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
