//! The built-in kinds that make pods, and Argo Rollouts.

use super::autoscaler::KEDA_DEFAULT_MAX;
use super::field::Field;
use super::problem::{Problem, Result};
use super::{Type, containers, meta, pod_spec, selector, temporary, typos};
use crate::model::{
    Class, JOB_INDEX, JOB_NAME, Labels, Meta, Object, OwnedPods, POD_INDEX, POD_NAME, PodRole,
    PodTemplate, Selector, SizeSource, Sizes, Workload,
};

/// A DaemonSet has a pod on each node, and a manifest does not say how many nodes there are. This
/// is the most that Kubernetes supports.
const MAX_NODES: u32 = 5000;

/// The labels that differ between the pods of one controller.
const PER_POD_LABELS: [&str; 3] = [POD_NAME, POD_INDEX, JOB_INDEX];

/// A kind that has `replicas`. A ReplicaSet that is a revision of another workload is left out.
pub fn replicated(root: &Field, type_meta: Type) -> Result<Option<Object>> {
    let meta = meta::decode(root, type_meta)?;
    if is_revision(&meta) {
        return Ok(None);
    }
    if !meta.place.is_live() {
        typos::refuse_misspelt_keys(root, &["replicas"])?;
    }

    let spec = root.get("spec");
    let labels = template_labels(&spec)?;
    let replicas = spec.get("replicas");
    let (size, size_source) = if replicas.holds_variable() {
        (
            1,
            SizeSource::Unknown("its `replicas` holds a variable whose value is not known"),
        )
    } else {
        temporary::usual_replicas(root, replicas.count()?.unwrap_or(1))
    };
    let class = Class::of_scalable(type_meta.kind);

    let mut workload = Workload::new(meta, class, labels, Sizes::fixed(size));
    workload.size_source = size_source;
    workload.omits_replicas = !replicas.is_set();
    workload.replicas_at = replicas.place_or(&workload.meta.place);
    workload.first_ordinal = spec.at(&["ordinals", "start"]).count()?.unwrap_or(0);
    workload.can_surge = class == Class::Deployment && can_surge(&spec.get("strategy"));
    let pod_spec = spec.at(&["template", "spec"]);
    workload.stores_data = pod_spec::stores_data(root, &pod_spec);
    workload.is_tied_to_node = pod_spec::is_tied_to_node(&pod_spec);
    if meta::is_from_cluster(root, &workload.meta) {
        workload.available = Some(available_replicas(&root.get("status"))?);
    }

    if class == Class::Rollout {
        workload.roles = rollout_roles(&spec.get("strategy"))?;
    }
    if let Some(name) = spec.at(&["template", "spec", "priorityClassName"]).as_str()
        && has_image(&spec)
        && containers::of(root).all(|it| it.is_idle())
    {
        workload.idle_priority_class = Some(name.into());
    }

    let workload_ref = spec.get("workloadRef");
    if class == Class::Rollout && workload_ref.is_set() {
        // The pod template is in another object, so the selector cannot be checked against it.
        workload.selector = selector::decode(&spec.get("selector"))?;
        workload.template_ref = Some(Box::new(workload_ref.reference()?));
    } else {
        workload.selector = checked_selector(&spec, type_meta, &workload.labels)?;
    }
    Ok(Some(Object::Workload(Box::new(workload))))
}

/// A Rollout labels the pods that serve, and while it runs also the new ones.
fn rollout_roles(strategy: &Field) -> Result<Vec<PodRole>> {
    let labels_of = |paths: [[&'static str; 3]; 2]| -> Result<Labels> {
        let mut labels = strategy.at(&paths[0]).labels()?;
        labels.extend(&strategy.at(&paths[1]).labels()?);
        Ok(labels)
    };
    let serving = labels_of([
        ["canary", "stableMetadata", "labels"],
        ["blueGreen", "activeMetadata", "labels"],
    ])?;
    let new = labels_of([
        ["canary", "canaryMetadata", "labels"],
        ["blueGreen", "previewMetadata", "labels"],
    ])?;
    if serving.is_empty() && new.is_empty() {
        return Ok(Vec::new());
    }
    Ok(vec![
        PodRole {
            labels: serving,
            count: None,
        },
        PodRole {
            labels: new,
            count: Some(0),
        },
    ])
}

pub fn daemon_set(root: &Field, type_meta: Type) -> Result<Object> {
    let meta = meta::decode(root, type_meta)?;
    let spec = root.get("spec");
    let labels = template_labels(&spec)?;

    let mut workload = Workload::new(meta, Class::DaemonSet, labels, Sizes::fixed(MAX_NODES));
    // A DaemonSet gets no budget, so a bad selector is no reason to refuse it.
    workload.selector = checked_selector(&spec, type_meta, &workload.labels).unwrap_or_default();
    Ok(Object::Workload(Box::new(workload)))
}

/// A Job, a CronJob or a KEDA ScaledJob.
pub fn job(root: &Field, type_meta: Type) -> Result<Object> {
    let meta = meta::decode(root, type_meta)?;
    let spec = match type_meta.kind {
        "CronJob" => root.at(&["spec", "jobTemplate", "spec"]),
        "ScaledJob" => root.at(&["spec", "jobTargetRef"]),
        _ => root.get("spec"),
    };

    let labelled = !spec.get("manualSelector").is_true();
    let mut labels = template_labels(&spec)?;
    // The controller labels each pod with its Job's name. The Jobs of a CronJob get their names
    // when they are created, so those values cannot be known.
    if labelled && type_meta.kind == "Job" {
        labels.set(JOB_NAME, &meta.name);
        labels.set("batch.kubernetes.io/job-name", &meta.name);
    }

    let completions = spec.get("completions").count().unwrap_or_default();
    let mut max = spec
        .get("parallelism")
        .count()?
        .unwrap_or(1)
        .min(completions.unwrap_or(u32::MAX));
    if type_meta.kind == "ScaledJob" {
        labels.set("scaledjob.keda.sh/name", &meta.name);
        let jobs = root
            .at(&["spec", "maxReplicaCount"])
            .count()?
            .unwrap_or(KEDA_DEFAULT_MAX);
        max = max.saturating_mul(jobs).min(Sizes::UNBOUNDED);
    }

    let mut workload = Workload::new(meta, Class::Job { labelled }, labels, Sizes { min: 0, max });
    workload.indexes =
        completions.filter(|_| spec.get("completionMode").as_str() == Some("Indexed"));
    Ok(Object::Workload(Box::new(workload)))
}

/// A Pod, unless it is being deleted or is one of Helm's test hooks.
pub fn pod(root: &Field, type_meta: Type) -> Result<Option<Object>> {
    let mut meta = meta::decode(root, type_meta)?;
    let helm_hooks = meta::annotation(root, "helm.sh/hook");
    if meta.terminating || helm_hooks.is_some_and(|hooks| hooks.contains("test")) {
        return Ok(None);
    }

    let policy = root.at(&["spec", "restartPolicy"]);
    let runs_once = matches!(policy.as_str(), Some("Never" | "OnFailure"));
    if meta.controller.is_some() {
        // Without these labels, the pods of a controller can be counted in a few groups.
        for key in PER_POD_LABELS {
            meta.labels.remove(key);
        }
        let phase = root.at(&["status", "phase"]);
        let pods = OwnedPods {
            meta,
            count: 1,
            not_running: matches!(phase.as_str(), Some("Pending" | "Succeeded" | "Failed")).into(),
            runs_once,
        };
        return Ok(Some(Object::OwnedPods(Box::new(pods))));
    }

    let labels = root.at(&["metadata", "labels"]).labels()?;
    let workload = Workload {
        runs_once,
        ..Workload::new(meta, Class::BarePod, labels, Sizes::fixed(1))
    };
    Ok(Some(Object::Workload(Box::new(workload))))
}

pub fn pod_template(root: &Field, type_meta: Type) -> Result<Object> {
    Ok(Object::PodTemplate(Box::new(PodTemplate {
        meta: meta::decode(root, type_meta)?,
        pod_labels: template_labels(root)?,
    })))
}

fn is_revision(meta: &Meta) -> bool {
    let owner_kind = meta.controller.as_ref().map(|owner| owner.kind.as_str());
    meta.kind == "ReplicaSet" && matches!(owner_kind, Some("Deployment" | "Rollout"))
}

fn template_labels(parent: &Field) -> Result<Labels> {
    parent.at(&["template", "metadata", "labels"]).labels()
}

fn can_surge(strategy: &Field) -> bool {
    let max_surge = strategy.at(&["rollingUpdate", "maxSurge"]).to_json();
    strategy.get("type").as_str() != Some("Recreate") && max_surge != 0 && max_surge != "0%"
}

fn available_replicas(status: &Field) -> Result<u32> {
    let available = status.get("availableReplicas").count()?;
    let ready = status.get("readyReplicas").count()?;
    Ok(available.or(ready).unwrap_or(0))
}

/// A workload's selector, which must not be empty and must match its own pods.
fn checked_selector(spec: &Field, type_meta: Type, pod_labels: &Labels) -> Result<Selector> {
    let field = spec.get("selector");
    let selector = selector_or_default(&field, type_meta, pod_labels)?;

    if selector.is_empty() {
        let help = "add `spec.selector`; if this is a patch, \
                    name it in a kustomization or add it to `exclude`";
        return Err(Problem {
            may_be_patch: pod_labels.is_empty() || !has_image(spec),
            ..field.problem("it has no selector", help)
        });
    }

    for requirement in selector.requirements() {
        if !requirement.matches(pod_labels.get(&requirement.key)) {
            let message = format!(
                "its selector asks for `{requirement}`, \
                 which the pod template's labels do not meet"
            );
            let help = "make the two agree; the API server refuses it as it is";
            return Err(field.problem(message, help));
        }
    }
    Ok(selector)
}

fn has_image(spec: &Field) -> bool {
    let containers = spec.at(&["template", "spec", "containers"]).items();
    containers.is_ok_and(|all| all.iter().any(|container| container.get("image").is_set()))
}

fn selector_or_default(field: &Field, type_meta: Type, pod_labels: &Labels) -> Result<Selector> {
    // A ReplicationController's selector is a plain map of labels.
    let is_replication_controller = type_meta.kind == "ReplicationController";
    let selector = if is_replication_controller {
        Selector::of(&field.labels()?)
    } else {
        selector::decode(field)?
    };

    // In these older APIs, the selector defaults to the pod template's labels.
    let has_default = is_replication_controller
        || matches!(type_meta.api_version, "extensions/v1beta1" | "apps/v1beta1");
    if selector.is_empty() && has_default {
        return Ok(Selector::of(pod_labels));
    }
    Ok(selector)
}
