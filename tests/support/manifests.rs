//! Small manifests, each one YAML document.

use super::gitops::ORIGIN;

/// A Deployment in `shop`, with the label `app: NAME`.
pub fn deployment(name: &str, replicas: u32) -> String {
    workload(
        "Deployment",
        &format!("shop/{name}"),
        replicas,
        &format!("app: {name}"),
        "",
    )
}

/// The YAML below `metadata:`, for `name` or `namespace/name`.
fn metadata(name: &str) -> String {
    match name.split_once('/') {
        Some((namespace, name)) => format!("  name: {name}\n  namespace: {namespace}\n"),
        None => format!("  name: {name}\n"),
    }
}

/// `name` may start with `namespace/`. `labels` select its pods, and `more` are their other labels.
pub fn workload(kind: &str, name: &str, replicas: u32, labels: &str, more: &str) -> String {
    let pod_labels = if more.is_empty() {
        labels.to_owned()
    } else {
        format!("{labels}, {more}")
    };
    let spec = format!(
        "\
spec:
  replicas: {replicas}
  selector:
    matchLabels: {{{labels}}}
  template:
    metadata:
      labels: {{{pod_labels}}}
    spec:
      containers: [{{name: app, image: app}}]"
    );
    object("apps/v1", kind, name, &spec)
}

/// Any object; `body` is the YAML after its metadata.
pub fn object(api_version: &str, kind: &str, name: &str, body: &str) -> String {
    format!(
        "---\napiVersion: {api_version}\nkind: {kind}\nmetadata:\n{}{body}\n",
        metadata(name)
    )
}

/// A budget in `shop` over `app: APP`.
pub fn budget(name: &str, limit: &str, app: &str) -> String {
    object(
        "policy/v1",
        "PodDisruptionBudget",
        &format!("shop/{name}"),
        &format!("spec:\n  {limit}\n  selector:\n    matchLabels: {{app: {app}}}"),
    )
}

/// An HPA for the Deployment of that name in `shop`.
pub fn hpa(name: &str, min: u32, max: u32) -> String {
    let target = format!("scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: {name}}}");
    object(
        "autoscaling/v2",
        "HorizontalPodAutoscaler",
        &format!("shop/{name}"),
        &format!("spec:\n  {target}\n  minReplicas: {min}\n  maxReplicas: {max}"),
    )
}

/// The manifest with these annotations, given as the inside of a flow mapping.
pub fn annotated(manifest: &str, annotations: &str) -> String {
    manifest.replacen(
        "metadata:\n",
        &format!("metadata:\n  annotations: {{{annotations}}}\n"),
        1,
    )
}

/// An Application in `argocd` whose destination is `namespace`. `source` is the inside of a flow mapping.
/// Its repository is [`ORIGIN`], unless it names another.
pub fn application_to(namespace: &str, name: &str, source: &str) -> String {
    let source = if source.contains("repoURL") {
        source.to_owned()
    } else {
        format!("repoURL: '{ORIGIN}', {source}")
    };
    let spec = format!("spec:\n  source: {{{source}}}\n  destination: {{namespace: {namespace}}}");
    object(
        "argoproj.io/v1alpha1",
        "Application",
        &format!("argocd/{name}"),
        &spec,
    )
}

/// The source of an Application that is not visible.
pub const REMOTE_CHART: &str =
    "repoURL: 'https://charts.example', chart: web, targetRevision: 1.0.0";

/// A HelmRelease whose chart is not visible. `name` may start with `namespace/`.
pub fn remote_release(name: &str) -> String {
    let chart = "chart: {spec: {chart: cache, sourceRef: {kind: HelmRepository, name: charts}}}";
    object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        name,
        &format!("spec:\n  {chart}"),
    )
}

/// A Deployment of three replicas with the label `app: NAME`.
pub fn deployment_in(namespace: &str, name: &str) -> String {
    workload(
        "Deployment",
        &format!("{namespace}/{name}"),
        3,
        &format!("app: {name}"),
        "",
    )
}

/// A Job in `shop` whose pods have the label `app: APP`.
pub fn job(name: &str, app: &str) -> String {
    let pod = "spec: {restartPolicy: Never, containers: [{name: a, image: a}]}";
    let spec = format!("spec: {{template: {{metadata: {{labels: {{app: {app}}}}}, {pod}}}}}");
    object("batch/v1", "Job", &format!("shop/{name}"), &spec)
}

/// A StatefulSet in `shop`, with the label `app: NAME`.
pub fn stateful_set(name: &str, replicas: u32) -> String {
    deployment(name, replicas).replace("kind: Deployment", "kind: StatefulSet")
}

/// An affinity for that node alone.
pub const ON_N1: &str = "{nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: \
    [{matchExpressions: [{key: kubernetes.io/hostname, operator: In, values: [n1]}]}]}}}";

/// Those of a CronJob's container.
pub fn job_arguments(cron_job: &serde_json::Value) -> Vec<String> {
    let container = &cron_job["spec"]["jobTemplate"]["spec"]["template"]["spec"]["containers"][0];
    super::list(&container["args"])
        .iter()
        .map(super::text)
        .collect()
}
