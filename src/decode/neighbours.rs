//! The objects around workloads: autoscalers, namespaces, GitOps pointers and other custom resources.

use super::field::{Field, Result};
use super::{Type, meta, temporary};
use crate::model::{Autoscaler, Canary, Object, Pointer, Reference, Sizes, Vpa};

/// API groups whose resources make no pods that a user's budget would select.
const PODLESS_GROUPS: [&str; 17] = [
    "k8s.io",
    "cert-manager.io",
    "toolkit.fluxcd.io",
    "istio.io",
    "projectcontour.io",
    "traefik.io",
    "traefik.containo.us",
    "route.openshift.io",
    "external-secrets.io",
    "bitnami.com",
    "kyverno.io",
    "cilium.io",
    "projectcalico.org",
    "gatekeeper.sh",
    "keda.sh",
    "kubewharf.io",
    "pdbops.dev",
];
const PODLESS_KINDS: [&str; 8] = [
    "ServiceMonitor",
    "PodMonitor",
    "PrometheusRule",
    "Probe",
    "AppProject",
    "AnalysisTemplate",
    "Certificate",
    "BackendConfig",
];

pub fn decode(root: &Field, of: Type) -> Result<Option<Object>> {
    let spec = root.get("spec");
    let meta = || meta::decode(root, of);
    Ok(match (of.group(), of.kind) {
        ("", "Namespace") => Some(Object::Namespace(Box::new(meta()?))),
        ("", "PodTemplate") => {
            Some(Object::Template(Box::new(meta()?), root.at(&["template", "metadata", "labels"]).labels()?))
        }
        ("autoscaling", "HorizontalPodAutoscaler") => {
            Some(autoscaler(root, of, ("minReplicas", 1), ("maxReplicas", None))?)
        }
        ("keda.sh", "ScaledObject") => {
            Some(autoscaler(root, of, ("minReplicaCount", 0), ("maxReplicaCount", Some(100)))?)
        }
        ("autoscaling.k8s.io", "VerticalPodAutoscaler") => {
            vpa(root, of, "updateMode", |mode| matches!(mode, None | Some("Auto" | "Recreate" | "InPlaceOrRecreate")))?
        }
        ("autoscaling.katalyst.kubewharf.io", "KatalystVerticalPodAutoscaler") => {
            vpa(root, of, "podUpdatingStrategy", |mode| matches!(mode, Some("Recreate" | "BestEffortInplace")))?
        }
        ("flagger.app", "Canary") => {
            let primary = spec.at(&["autoscalerRef", "primaryScalerReplicas"]);
            let (primary_min, primary_max) = (primary.get("minReplicas").count()?, primary.get("maxReplicas").count()?);
            Some(Object::Canary(Box::new(Canary {
                meta: meta()?,
                target: target(&spec.get("targetRef"))?,
                primary_min,
                primary_max,
            })))
        }
        ("eviction-autoscaler.azure.com", "EvictionAutoScaler") => {
            match (spec.get("targetName").text()?, root.at(&["status", "minReplicas"]).count()?) {
                (Some(target), Some(size @ 1..)) => Some(Object::SurgeRecord(Box::new(meta()?), target.into(), size)),
                _ => None,
            }
        }
        ("kustomize.toolkit.fluxcd.io", "Kustomization")
        | ("helm.toolkit.fluxcd.io", "HelmRelease")
        | ("argoproj.io", "Application" | "ApplicationSet") => {
            Some(Object::Pointer(Box::new(Pointer { meta: meta::identity(root, of)?, body: spec.to_json() })))
        }
        ("source.toolkit.fluxcd.io", _) | ("", "ConfigMap") => {
            let body = if of.kind == "ConfigMap" { root.get("data") } else { spec };
            let meta = meta::identity(root, of).ok().filter(|_| !root.get("sops").is_set());
            meta.map(|meta| Object::Pointer(Box::new(Pointer { meta, body: body.to_json() })))
        }
        (group, kind) => {
            let is_podless =
                |known: &&str| group.strip_suffix(known).is_some_and(|rest| rest.is_empty() || rest.ends_with('.'));
            let may_make_pods =
                group.contains('.') && !PODLESS_GROUPS.iter().any(is_podless) && !PODLESS_KINDS.contains(&kind);
            // The sample controller sits in a group of the Kubernetes project, and does make pods.
            let meta = (may_make_pods || group == "samplecontroller.k8s.io").then(|| meta::identity(root, of).ok());
            meta.flatten().map(|meta| Object::Custom(Box::new(meta)))
        }
    })
}

pub fn target(field: &Field) -> Result<Reference> {
    if !field.is_set() {
        return Err(field.missing());
    }
    let kind = field.get("kind");
    if kind.text()?.is_some_and(|kind| kind.contains("${")) {
        return Err(kind.problem("its target's kind is not known", ""));
    }
    Ok(Reference { kind: kind.text()?.unwrap_or("Deployment").into(), name: field.get("name").required_text()?.into() })
}

/// `min` and `max` are each a field's name and its default.
fn autoscaler(root: &Field, of: Type, min: (&'static str, u32), max: (&'static str, Option<u32>)) -> Result<Object> {
    let meta = meta::decode(root, of)?;
    let spec = root.get("spec");
    let (min_field, max_field) = (spec.get(min.0), spec.get(max.0));
    let (mut lowest, baseline) = temporary::lasting_size(root, min_field.count()?.unwrap_or(min.1), false);
    let highest = max_field.count()?.or(max.1).ok_or_else(|| max_field.missing())?;
    if lowest > highest {
        return Err(min_field.problem(
            format!("its minimum, {lowest}, is above its maximum, {highest}"),
            "lower the one or raise the other",
        ));
    }
    // KEDA jumps between its idle size and its minimum, so an idle size of 0 adds no size to evict at.
    if let Some(idle @ 1..) = spec.get("idleReplicaCount").count()? {
        lowest = lowest.min(idle);
    }
    Ok(Object::Autoscaler(Box::new(Autoscaler {
        target: target(&spec.get("scaleTargetRef"))?,
        sizes: Sizes { min: lowest, max: highest },
        baseline,
        min_at: min_field.place_or(&meta.place),
        max_at: max_field.place_or(&meta.place),
        meta,
    })))
}

fn vpa(root: &Field, of: Type, key: &'static str, evicts: fn(Option<&str>) -> bool) -> Result<Option<Object>> {
    let mode = root.at(&["spec", "updatePolicy", key]);
    // A bare `Off` is a boolean in YAML 1.1, and no mode that evicts.
    if !mode.text().is_ok_and(evicts) {
        return Ok(None);
    }
    let meta = meta::decode(root, of)?;
    let target = target(&root.at(&["spec", "targetRef"]))?;
    Ok(Some(Object::Vpa(Box::new(Vpa { target, mode_at: mode.place_or(&meta.place), meta }))))
}
