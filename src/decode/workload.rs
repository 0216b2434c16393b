//! The built-in kinds that make pods, and Argo Rollouts.

use super::field::{Field, Problem, Result};
use super::{Type, budget, meta, neighbours, temporary};
use crate::model::{Class, JOB_NAME, Object, POD_INDEX, POD_NAME, Selector, Sizes, Workload};

/// A DaemonSet has a pod on each node, and a manifest does not say how many there are.
const MOST_NODES: u32 = 5000;

pub fn replicated(root: &Field, of: Type) -> Result<Option<Object>> {
    let meta = meta::decode(root, of)?;
    let is_revision =
        meta.controller.as_ref().is_some_and(|owner| matches!(owner.kind.as_str(), "Deployment" | "Rollout"));
    if of.kind == "ReplicaSet" && is_revision {
        return Ok(None);
    }
    let spec = root.get("spec");
    let labels = spec.at(&["template", "metadata", "labels"]).labels()?;
    if of.kind == "DaemonSet" {
        let mut workload = Workload::new(meta, Class::DaemonSet, labels, Sizes::fixed(MOST_NODES));
        workload.selector = selector(&spec, of, &workload).unwrap_or_default();
        return Ok(Some(Object::Workload(Box::new(workload))));
    }

    let replicas = spec.get("replicas");
    let (size, baseline) = temporary::lasting_size(root, replicas.count()?.unwrap_or(1), true);
    let mut workload = Workload::new(meta, Class::of_scalable(of.kind), labels, Sizes::fixed(size));
    workload.baseline = baseline;
    workload.replicas_at = replicas.place_or(&workload.meta.place);
    workload.first_ordinal = spec.at(&["ordinals", "start"]).count()?.unwrap_or(0);
    workload.can_surge = workload.class == Class::Deployment && can_surge(&spec.get("strategy"));
    if workload.meta.place.is_live() {
        let status = |key| root.at(&["status", key]).count();
        workload.available = Some(status("availableReplicas")?.or(status("readyReplicas")?).unwrap_or(0));
    }
    if workload.class == Class::Rollout && spec.get("workloadRef").is_set() {
        workload.selector = budget::selector(&spec.get("selector"))?;
        return Ok(Some(Object::Borrower(Box::new(workload), neighbours::target(&spec.get("workloadRef"))?)));
    }
    workload.selector = selector(&spec, of, &workload)?;
    Ok(Some(Object::Workload(Box::new(workload))))
}

fn can_surge(strategy: &Field) -> bool {
    let max_surge = strategy.at(&["rollingUpdate", "maxSurge"]).to_json();
    strategy.get("type").to_json() != "Recreate" && max_surge != 0 && max_surge != "0%"
}

fn selector(spec: &Field, of: Type, workload: &Workload) -> Result<Selector> {
    let field = spec.get("selector");
    let is_plain = of.kind == "ReplicationController";
    let mut selector = if is_plain { Selector::of(&field.labels()?) } else { budget::selector(&field)? };
    if selector.terms().is_empty() && (is_plain || matches!(of.api_version, "extensions/v1beta1" | "apps/v1beta1")) {
        selector = Selector::of(&workload.labels);
    }
    if selector.terms().is_empty() {
        let help = "add `spec.selector`; if this is a patch, name it in a kustomization or add it to `exclude`";
        return Err(Problem { is_partial: workload.labels.is_empty(), ..field.problem("it has no selector", help) });
    }
    match selector.terms().iter().find(|term| !term.admits(workload.labels.get(&term.key))) {
        None => Ok(selector),
        Some(term) => {
            let message = format!("its selector asks for `{term}`, which the pod template's labels do not meet");
            Err(field.problem(message, "make the two agree; the API server refuses it as it is"))
        }
    }
}

pub fn job(root: &Field, of: Type) -> Result<Object> {
    let meta = meta::decode(root, of)?;
    let spec = if of.kind == "CronJob" { root.at(&["spec", "jobTemplate", "spec"]) } else { root.get("spec") };
    let labelled = !spec.get("manualSelector").is_true();
    let mut labels = spec.at(&["template", "metadata", "labels"]).labels()?;
    if labelled && of.kind == "Job" {
        labels.set(JOB_NAME, &meta.name);
        labels.set("batch.kubernetes.io/job-name", &meta.name);
    }
    let sizes = Sizes { min: 0, max: spec.get("parallelism").count()?.unwrap_or(1) };
    Ok(Object::Workload(Box::new(Workload::new(meta, Class::Job { labelled }, labels, sizes))))
}

pub fn pod(root: &Field, of: Type) -> Result<Option<Object>> {
    let mut meta = meta::decode(root, of)?;
    if meta.terminating || meta::annotation(root, "helm.sh/hook").is_some_and(|hooks| hooks.contains("test")) {
        return Ok(None);
    }
    if meta.controller.is_some() {
        // Without what differs from pod to pod, a controller's pods fold into a few groups.
        for key in [POD_NAME, POD_INDEX, "batch.kubernetes.io/job-completion-index"] {
            meta.labels.remove(key);
        }
        return Ok(Some(Object::OwnedPods(Box::new(meta), 1)));
    }
    let labels = root.at(&["metadata", "labels"]).labels()?;
    Ok(Some(Object::Workload(Box::new(Workload::new(meta, Class::BarePod, labels, Sizes::fixed(1))))))
}
