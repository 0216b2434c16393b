//! Custom resources of kinds that are not declared, whose operators may make pods unseen.

use super::field::Field;
use super::{Type, meta};
use crate::model::Object;

/// The resources of these API groups, and of their subdomains, make no pods that a user's budget
/// would select.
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

/// These kinds make no such pods, whichever group they are in.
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

/// Keeps the resource's identity, unless it is known to make no pods.
pub fn decode(root: &Field, type_meta: Type) -> Option<Object> {
    if !may_make_pods(type_meta) {
        return None;
    }
    let meta = meta::identity(root, type_meta).ok()?;
    Some(Object::CustomResource(Box::new(meta)))
}

fn may_make_pods(type_meta: Type) -> bool {
    let group = type_meta.group();
    // The sample controller is in a group of the Kubernetes project, and yet does make pods.
    if group == "samplecontroller.k8s.io" {
        return true;
    }
    let is_podless_group = PODLESS_GROUPS
        .iter()
        .any(|domain| is_in_domain(group, domain));
    !is_podless_group && !PODLESS_KINDS.contains(&type_meta.kind)
}

fn is_in_domain(group: &str, domain: &str) -> bool {
    group
        .strip_suffix(domain)
        .is_some_and(|subdomain| subdomain.is_empty() || subdomain.ends_with('.'))
}
