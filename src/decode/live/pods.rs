//! Single pods, and the templates that they are made from.

use std::sync::Arc;

use super::needs::{self, Identity};
use super::times::{self, Condition, condition};
use super::{hold, security};
use crate::decode::field::Field;
use crate::decode::problem::Result;
use crate::decode::{Type, meta};
use crate::model::live::{Phase, Pod, Template, Unschedulable};
use crate::model::{Labels, Owner, Str};

const JOB_FINALIZER: &str = "batch.kubernetes.io/job-tracking";

pub fn pod(root: &Field, type_meta: Type) -> Result<Pod> {
    let meta = meta::decode(root, type_meta)?;
    let (spec, namespace) = (root.get("spec"), meta.namespace.unwrap_or("default".into()));
    let mut template = template(root, namespace, meta.labels, meta.controller.map(|it| *it))?;
    let node = node_name(&spec)?;

    // A DaemonSet ties each pod to its node. Without that, its pods can share one template.
    let is_daemon = |owner: &Owner| owner.kind == "DaemonSet" && owner.is_built_in();
    if node.is_some() && template.controller.as_ref().is_some_and(is_daemon) {
        Arc::make_mut(&mut template.needs).nodes.affinity.clear();
    }

    let (scheduled, ready) = (condition(root, "PodScheduled")?, condition(root, "Ready")?);
    Ok(Pod {
        name: meta.name,
        node,
        phase: phase(root, ready)?,
        is_terminating: meta.terminating,
        ready_after: ready.and_then(|ready| times::pod_ready_after(root, scheduled, ready)),
        unschedulable: scheduled
            .and_then(|it| unschedulable(root, it))
            .map(Box::new),
        claims: claims(&spec)?,
        template: Arc::new(template),
    })
}

/// `root` is a pod, or a controller's `template`.
pub fn template(
    root: &Field,
    namespace: Str,
    labels: Labels,
    controller: Option<Owner>,
) -> Result<Template> {
    let spec = root.get("spec");
    let note = meta::annotation(root, "kubernetes.io/limit-ranger");
    let identity = Identity {
        namespace: &namespace,
        labels: &labels,
        defaults_note: note.as_deref().unwrap_or_default(),
    };
    let needs = needs::decode(&spec, identity)?;
    let finalizers = root.at(&["metadata", "finalizers"]).texts()?;
    Ok(Template {
        namespace,
        labels,
        controller,
        is_mirror: meta::annotation(root, "kubernetes.io/config.mirror").is_some(),
        has_finalizer: finalizers.iter().any(|it| it != JOB_FINALIZER),
        hold: hold(root),
        delays: times::delays(&spec)?,
        security_fault: security::fault(&spec, !needs.ports.is_empty())?,
        needs: Arc::new(needs),
    })
}

pub fn node_name(spec: &Field) -> Result<Option<Str>> {
    Ok(spec
        .get("nodeName")
        .text()?
        .filter(|it| !it.is_empty())
        .map(Str::from))
}

fn phase(root: &Field, ready: Option<Condition>) -> Result<Phase> {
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
        _ if ready.is_some_and(|it| it.is_true) => Phase::Ready,
        _ => Phase::NotReady,
    })
}

/// A pod with a nominated node is only waiting for those that it has preempted to stop.
fn unschedulable(root: &Field, scheduled: Condition) -> Option<Unschedulable> {
    if scheduled.is_true || root.at(&["status", "nominatedNodeName"]).is_set() {
        return None;
    }
    let message = scheduled.field.get("message").as_str().unwrap_or_default();
    Some(Unschedulable {
        // What follows is about why it could preempt nothing.
        message: message.split(" preemption:").next()?.to_owned(),
        awaits_claim: message.to_lowercase().contains("persistentvolumeclaim"),
    })
}

fn claims(spec: &Field) -> Result<Box<[Str]>> {
    let volumes = spec.get("volumes").items()?;
    let names = volumes
        .iter()
        .filter_map(|it| it.at(&["persistentVolumeClaim", "claimName"]).as_str());
    Ok(names.map(Str::from).collect())
}
