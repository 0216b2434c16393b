//! Custom resources of kinds that are not declared, whose operators may make pods unseen.

use super::field::Field;
use super::openshift_template::is_openshift_template;
use super::{Type, meta};
use crate::model::{CustomResource, Object};
use crate::yaml::{Entry, Node, Value};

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

/// These make pods even if their `spec` says nothing of them.
const MAKERS_OF_PODS: [(&str, &str); 23] = [
    ("actions.github.com", "AutoscalingRunnerSet"),
    ("argoproj.io", "ArgoCD EventBus EventSource Sensor"),
    (
        "ceph.rook.io",
        "CephCluster CephFilesystem CephNFS CephObjectStore",
    ),
    ("clickhouse.altinity.com", "ClickHouseInstallation"),
    ("database.arangodb.com", "ArangoDeployment"),
    ("fluxcd.controlplane.io", "FluxInstance"),
    ("install.istio.io", "IstioOperator"),
    ("integreatly.org", "Grafana"),
    ("k8s.elastic.co", "ApmServer EnterpriseSearch Logstash"),
    ("keda.sh", "KedaController"),
    ("kubevirt.io", "CDI HyperConverged KubeVirt VirtualMachine"),
    ("loki.grafana.com", "LokiStack"),
    ("minio.min.io", "Tenant"),
    ("mongodb.com", "MongoDBCommunity"),
    ("monitoring.coreos.com", "PrometheusAgent"),
    ("operator.knative.dev", "KnativeEventing KnativeServing"),
    ("operator.tigera.io", "Installation"),
    (
        "operator.victoriametrics.com",
        "VMAlert VMAlertmanager VMAuth VMSingle",
    ),
    ("operators.coreos.com", "Subscription"),
    ("pkg.crossplane.io", "Function Provider"),
    (
        "redis.opstreelabs.in",
        "Redis RedisCluster RedisReplication RedisSentinel",
    ),
    ("tekton.dev", "EventListener TektonConfig"),
    ("tempo.grafana.com", "TempoMonolithic TempoStack"),
];

/// What these groups describe is a machine, a service of a cloud, a policy, or a pod that runs once.
const NO_LASTING_PODS: &str = "x-k8s.io machine.openshift.io autoscaling.openshift.io hive.openshift.io \
    hypershift.openshift.io build.openshift.io karpenter.sh crossplane.io upbound.io cnrm.cloud.google.com \
    services.k8s.aws azure.com open-cluster-management.io tekton.dev argoproj.io upgrade.cattle.io velero.io \
    k8up.io volsync.backube jetstream.nats.io chaos-mesh.org kro.run";

/// So is what a kind with one of these endings describes, unless it is only a pattern for other resources.
const NO_LASTING_PODS_SUFFIXES: &str = "Backup Class Config Dashboard Defaults Definition Instrumentation Job Policy Profile \
    Quota Restore Run Schedule Template Test Topic User";

/// How far below `spec` a sign of pods is looked for.
const MOST_DEPTH: u32 = 6;

/// Keeps the resource's identity, unless it is known to make no pods.
pub fn decode(root: &Field, type_meta: Type) -> Option<Object> {
    if !may_make_pods(type_meta) && !is_known_to_make_pods(type_meta) {
        return None;
    }
    let meta = meta::identity(root, type_meta).ok()?;
    // A cluster shows the pods themselves.
    let has_unknown_pods =
        !meta::is_from_cluster(root, &meta) && evidently_makes_pods(root, type_meta);
    Some(Object::CustomResource(Box::new(CustomResource {
        meta,
        has_unknown_pods,
    })))
}

fn is_known_to_make_pods(type_meta: Type) -> bool {
    MAKERS_OF_PODS.iter().any(|(domain, kinds)| {
        is_in_domain(type_meta.group(), domain)
            && kinds.split(' ').any(|kind| kind == type_meta.kind)
    })
}

fn evidently_makes_pods(root: &Field, type_meta: Type) -> bool {
    let is_other_group = NO_LASTING_PODS
        .split_whitespace()
        .any(|domain| is_in_domain(type_meta.group(), domain));
    let is_other_kind = NO_LASTING_PODS_SUFFIXES
        .split_whitespace()
        .any(|suffix| type_meta.kind.ends_with(suffix));
    let is_template =
        is_openshift_template(type_meta) && describes_pods(root.get("objects").value(), MOST_DEPTH);
    is_known_to_make_pods(type_meta)
        || is_template
        || (!is_other_group
            && !is_other_kind
            && describes_pods(root.get("spec").value(), MOST_DEPTH))
}

/// Whether it has a number of replicas, containers, or what a container may use.
fn describes_pods(value: &Value, depth: u32) -> bool {
    let is_evidence = |Entry { key, node, .. }: &Entry| match (key.as_ref(), &node.value) {
        ("replicas" | "replicaCount" | "instances" | "minReplicas", Value::Int(count)) => {
            *count > 0
        }
        ("containers" | "podTemplate" | "podTemplateSpec", inner) => inner.is_collection(),
        ("resources", _) => ["requests", "limits"].iter().any(|key| {
            node.get(key)
                .is_some_and(|amounts| amounts.get("cpu").or(amounts.get("memory")).is_some())
        }),
        ("image", _) => depth == MOST_DEPTH,
        _ => false,
    };
    let is_inside = |node: &Node| depth > 0 && describes_pods(&node.value, depth - 1);
    match value {
        Value::Map(entries) => entries
            .iter()
            .any(|entry| is_evidence(entry) || is_inside(&entry.node)),
        Value::List(items) => items.iter().any(is_inside),
        _ => false,
    }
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
