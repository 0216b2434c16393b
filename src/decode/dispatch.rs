//! Chooses how to decode an object, by its API group and kind.

use super::field::Field;
use super::gitops::{self, DeployerKind};
use super::problem::Result;
use super::{
    Decoder, Type, autoscaler, budget, custom_resource, declared, facts, gaps, holds, meta, typos,
    workload,
};
use crate::model::{Budget, Object};

/// Adds what the object means for evictions to `found`. Most kinds mean nothing, and add nothing.
pub fn decode(
    root: &Field,
    type_meta: Type,
    decoder: &Decoder,
    found: &mut Vec<Object>,
) -> Result<()> {
    typos::refuse_lost_objects(root, type_meta)?;

    // Secrets and ConfigMaps make no pods, so encrypting one hides no workload.
    let sops = root.get("sops");
    if sops.get("mac").is_set() && !matches!(type_meta.kind, "Secret" | "ConfigMap") {
        found.push(gaps::for_encrypted("SOPS", sops.place()).into());
        return Ok(());
    }

    let (group, kind) = (type_meta.group(), type_meta.kind);
    let is_its_kind = |deployer: &DeployerKind| (deployer.kind, deployer.group) == (kind, group);
    let definition = decoder
        .kinds
        .iter()
        .find(|definition| definition.describes(group, kind));
    match definition {
        Some(definition) => {
            let found_before = found.len();
            match declared::decode(root, type_meta, definition, found) {
                Err(problem) if definition.is_from_catalogue => {
                    found.truncate(found_before);
                    found.push(gaps::for_operator_resource(problem, root, type_meta).into());
                }
                result => result?,
            }
        }
        None if decoder.deployers.iter().any(is_its_kind) => {
            found.push(gitops::deployer(root, type_meta)?)
        }
        None => {
            let object = decode_known_kind(root, type_meta)?;
            let has_variable_size = object.as_ref().and_then(Object::workload).is_some()
                && root.at(&["spec", "replicas"]).holds_variable();
            found.extend(object);
            facts::add(root, type_meta, decoder, found);
            if has_variable_size {
                found.push(gaps::for_variable_size(root, type_meta).into());
            }
        }
    }
    if type_meta.has_custom_group() {
        holds::add_resources(root, type_meta, decoder.holds, found);
    }
    Ok(())
}

fn decode_known_kind(root: &Field, type_meta: Type) -> Result<Option<Object>> {
    match (type_meta.group(), type_meta.kind) {
        // A budget with a wrong built-in group is still a budget, and gets a defect.
        (_, Budget::KIND) if !type_meta.has_custom_group() => {
            budget::decode(root, type_meta).map(Some)
        }

        ("apps" | "extensions", "Deployment" | "StatefulSet" | "ReplicaSet")
        | ("", "ReplicationController")
        | ("argoproj.io", "Rollout") => workload::replicated(root, type_meta),
        ("apps" | "extensions", "DaemonSet") => workload::daemon_set(root, type_meta).map(Some),
        ("batch", "Job" | "CronJob") | ("keda.sh", "ScaledJob") => {
            workload::job(root, type_meta).map(Some)
        }
        ("", "Pod") => workload::pod(root, type_meta),
        ("", "PodTemplate") => workload::pod_template(root, type_meta).map(Some),

        ("autoscaling", "HorizontalPodAutoscaler") => autoscaler::hpa(root, type_meta).map(Some),
        ("keda.sh", "ScaledObject") => autoscaler::scaled_object(root, type_meta).map(Some),
        ("http.keda.sh", "HTTPScaledObject") => {
            autoscaler::http_scaled_object(root, type_meta).map(Some)
        }
        ("rollout-operator.grafana.com", "ZoneAwarePodDisruptionBudget") => {
            budget::zone_aware(root, type_meta).map(Some)
        }
        ("autoscaling.k8s.io", "VerticalPodAutoscaler") => autoscaler::vpa(root, type_meta),
        ("autoscaling.katalyst.kubewharf.io", "KatalystVerticalPodAutoscaler") => {
            autoscaler::katalyst_vpa(root, type_meta)
        }
        ("flagger.app", "Canary") => autoscaler::canary(root, type_meta).map(Some),
        ("eviction-autoscaler.azure.com", "EvictionAutoScaler") => {
            autoscaler::eviction_autoscaler(root, type_meta)
        }

        ("source.toolkit.fluxcd.io" | "source.extensions.fluxcd.io", _)
        | ("fluxcd.controlplane.io", "ResourceSetInputProvider")
        | ("", "ConfigMap" | "Secret") => Ok(gitops::deployer_input(root, type_meta)),

        ("bitnami.com", "SealedSecret") | ("external-secrets.io", "ExternalSecret") => {
            Ok(gitops::cluster_secret(root, type_meta))
        }

        ("", "Namespace") => {
            let meta = meta::decode(root, type_meta)?;
            Ok(Some(Object::Namespace(Box::new(meta))))
        }

        _ => {
            typos::refuse_mistyped(root, type_meta)?;
            let is_custom = type_meta.has_custom_group();
            Ok(is_custom
                .then(|| custom_resource::decode(root, type_meta))
                .flatten())
        }
    }
}
