//! The controllers that replace pods.

use std::sync::Arc;

use serde_json::{Map, Value};

use super::pods::{self, node_name};
use crate::decode::field::Field;
use crate::decode::problem::Result;
use crate::decode::{Type, meta};
use crate::model::live::{Controller, Template, Updates, WrittenSpec};
use crate::model::{Meta, Owner, Str};

const DEFAULT_BACKOFF_LIMIT: u32 = 6;

/// The fields of a container that hold no secret. An `env`, a command or a probe may.
const PRINTABLE_FIELDS: [&str; 10] = [
    "envFrom",
    "image",
    "imagePullPolicy",
    "name",
    "ports",
    "resources",
    "securityContext",
    "terminationMessagePath",
    "terminationMessagePolicy",
    "volumeMounts",
];

pub fn decode(root: &Field, type_meta: Type) -> Result<Controller> {
    let (meta, spec) = (meta::decode(root, type_meta)?, root.get("spec"));
    let replicas = match type_meta.kind {
        "DaemonSet" | "Job" => None,
        _ => Some(spec.get("replicas").count()?.unwrap_or(1)),
    };
    let claims = spec.get("volumeClaimTemplates").items()?;
    let claim_names = claims
        .iter()
        .filter_map(|it| it.at(&["metadata", "name"]).as_str());

    // A Deployment makes another ReplicaSet for another template, and a Job's cannot be changed.
    let is_a_revision = type_meta.kind == "ReplicaSet" && meta.controller.is_some();
    let may_differ = !is_a_revision && !matches!(type_meta.kind, "Deployment" | "Rollout" | "Job");
    let template = spec.get("template");
    Ok(Controller {
        replicas,
        is_ordered: type_meta.kind == "StatefulSet"
            && spec.get("podManagementPolicy").text()? != Some("Parallel"),
        first_ordinal: spec.at(&["ordinals", "start"]).count()?.unwrap_or(0),
        node_name: node_name(&template.get("spec"))?,
        spare_failures: spare_failures(root, type_meta)?,
        claim_templates: claim_names.map(Str::from).collect(),
        min_ready: spec.get("minReadySeconds").count()?.unwrap_or(0),
        template: may_differ.then(|| next_pod(&template, &meta)).transpose()?,
        update_revision: root
            .at(&["status", "updateRevision"])
            .text()?
            .map(Str::from),
        current_revision: root
            .at(&["status", "currentRevision"])
            .text()?
            .map(Str::from),
        updates: updates(&spec, type_meta.kind)?,
        written: if is_a_revision {
            WrittenSpec::default()
        } else {
            written(&template.get("spec"))?
        },
        meta,
    })
}

fn spare_failures(root: &Field, type_meta: Type) -> Result<Option<u32>> {
    let spec = root.get("spec");
    let has_policy =
        spec.get("podFailurePolicy").is_set() || spec.get("backoffLimitPerIndex").is_set();
    if type_meta.kind != "Job" || has_policy {
        return Ok(None);
    }
    let limit = spec
        .get("backoffLimit")
        .count()?
        .unwrap_or(DEFAULT_BACKOFF_LIMIT);
    Ok(Some(limit.saturating_sub(
        root.at(&["status", "failed"]).count()?.unwrap_or(0),
    )))
}

fn next_pod(template: &Field, controller: &Meta) -> Result<Arc<Template>> {
    let owner = Owner {
        api_version: controller.api_version.clone(),
        kind: controller.kind.clone(),
        name: controller.name.clone(),
        uid: controller.uid.clone().unwrap_or_default(),
    };
    let namespace = controller.namespace().unwrap_or("default").into();
    let labels = template.at(&["metadata", "labels"]).labels()?;
    Ok(Arc::new(pods::template(
        template,
        namespace,
        labels,
        Some(owner),
    )?))
}

fn updates(spec: &Field, kind: &str) -> Result<Updates> {
    let strategy = spec.get("updateStrategy");
    Ok(match kind {
        _ if spec.get("paused").is_true() => Updates::Paused,
        _ if strategy.get("type").text()? == Some("OnDelete") => Updates::OnDelete,
        "ReplicaSet" | "ReplicationController" => Updates::OnDelete,
        "StatefulSet" => Updates::Partitioned(
            strategy
                .at(&["rollingUpdate", "partition"])
                .count()?
                .unwrap_or(0),
        ),
        _ => Updates::Rolling,
    })
}

fn written(spec: &Field) -> Result<WrittenSpec> {
    let containers = spec.get("containers").items()?;
    let is_other_field = |key: &str| !PRINTABLE_FIELDS.contains(&key);
    let may_hold_secret = containers
        .iter()
        .any(|it| it.find_entry(is_other_field).is_some());

    let mut lists = Map::new();
    for key in [
        "affinity",
        "tolerations",
        "topologySpreadConstraints",
        "containers",
    ] {
        if spec.get(key).is_set() && !(key == "containers" && may_hold_secret) {
            lists.insert(key.to_owned(), spec.get(key).to_json());
        }
    }
    let names = containers.iter().filter_map(|it| it.get("name").as_str());
    Ok(WrittenSpec {
        container_names: names.map(Str::from).collect(),
        names_priority_class: spec.get("priorityClassName").is_set(),
        json: Value::from(lists).to_string().into(),
    })
}
