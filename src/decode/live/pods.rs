//! Single pods, and the controllers that replace them.

use std::sync::Arc;

use super::needs::{self, Identity};
use super::{condition_is_true, hold};
use crate::decode::field::Field;
use crate::decode::problem::Result;
use crate::decode::{Type, meta};
use crate::model::live::{Controller, Phase, Pod, Template};
use crate::model::{Owner, Str};

const JOB_FINALIZER: &str = "batch.kubernetes.io/job-tracking";

pub fn pod(root: &Field, type_meta: Type) -> Result<Pod> {
    let meta = meta::decode(root, type_meta)?;
    let (spec, namespace) = (root.get("spec"), meta.namespace.unwrap_or("default".into()));
    let node = node_name(&spec)?;

    let mut needs = needs::decode(
        &spec,
        Identity {
            namespace: &namespace,
            labels: &meta.labels,
        },
    )?;
    // A DaemonSet ties each pod to its node. Without that, its pods can share one template.
    if node.is_some()
        && meta
            .controller
            .as_ref()
            .is_some_and(|it| it.kind == "DaemonSet" && it.is_built_in())
    {
        needs.nodes.affinity.clear();
    }

    let finalizers = root.at(&["metadata", "finalizers"]).texts()?;
    let template = Template {
        namespace,
        labels: meta.labels,
        controller: meta.controller.map(|it| *it),
        is_mirror: meta::annotation(root, "kubernetes.io/config.mirror").is_some(),
        has_finalizer: finalizers.iter().any(|it| it != JOB_FINALIZER),
        hold: hold(root),
        needs: Arc::new(needs),
    };
    Ok(Pod {
        name: meta.name,
        node,
        phase: phase(root)?,
        is_terminating: meta.terminating,
        claims: claims(&spec)?,
        template: Arc::new(template),
    })
}

fn node_name(spec: &Field) -> Result<Option<Str>> {
    Ok(spec
        .get("nodeName")
        .text()?
        .filter(|it| !it.is_empty())
        .map(Str::from))
}

fn phase(root: &Field) -> Result<Phase> {
    let field = root.at(&["status", "phase"]);
    let no_status = || {
        field.problem(
            "it has no status, as in a manifest",
            "read it from a cluster",
        )
    };
    Ok(match field.text()?.ok_or_else(no_status)? {
        "Pending" => Phase::Pending,
        "Succeeded" | "Failed" => Phase::Finished,
        _ if condition_is_true(root, "Ready")? == Some(true) => Phase::Ready,
        _ => Phase::NotReady,
    })
}

fn claims(spec: &Field) -> Result<Box<[Str]>> {
    let volumes = spec.get("volumes").items()?;
    let names = volumes
        .iter()
        .filter_map(|it| it.at(&["persistentVolumeClaim", "claimName"]).as_str());
    Ok(names.map(Str::from).collect())
}

pub fn controller(root: &Field, type_meta: Type) -> Result<Controller> {
    let (meta, spec) = (meta::decode(root, type_meta)?, root.get("spec"));
    let replicas = match type_meta.kind {
        "DaemonSet" | "Job" => None,
        _ => Some(spec.get("replicas").count()?.unwrap_or(1)),
    };
    let claims = spec.get("volumeClaimTemplates").items()?;
    let claim_names = claims
        .iter()
        .filter_map(|it| it.at(&["metadata", "name"]).as_str());

    let mut controller = Controller {
        replicas,
        is_ordered: type_meta.kind == "StatefulSet"
            && spec.get("podManagementPolicy").text()? != Some("Parallel"),
        first_ordinal: spec.at(&["ordinals", "start"]).count()?.unwrap_or(0),
        node_name: node_name(&spec.at(&["template", "spec"]))?,
        spare_failures: spare_failures(root, type_meta)?,
        claim_templates: claim_names.map(Str::from).collect(),
        daemon: None,
        meta,
    };
    if type_meta.kind == "DaemonSet" {
        controller.daemon = Some(Arc::new(daemon(&spec.get("template"), &controller)?));
    }
    Ok(controller)
}

fn spare_failures(root: &Field, type_meta: Type) -> Result<Option<u32>> {
    const DEFAULT_BACKOFF_LIMIT: u32 = 6;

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

fn daemon(template: &Field, daemon_set: &Controller) -> Result<Template> {
    let meta = &daemon_set.meta;
    let namespace = meta.namespace().unwrap_or("default");
    let labels = template.at(&["metadata", "labels"]).labels()?;
    let needs = needs::decode(
        &template.get("spec"),
        Identity {
            namespace,
            labels: &labels,
        },
    )?;
    Ok(Template {
        namespace: namespace.into(),
        labels,
        controller: Some(Owner {
            api_version: meta.api_version.clone(),
            kind: meta.kind.clone(),
            name: meta.name.clone(),
            uid: meta.uid.clone().unwrap_or_default(),
        }),
        is_mirror: false,
        has_finalizer: false,
        hold: None,
        needs: Arc::new(needs),
    })
}
