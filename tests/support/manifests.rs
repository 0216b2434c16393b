//! Small manifests, each one YAML document.

/// A Deployment in `shop`, with the label `app: NAME`.
pub fn deployment(name: &str, replicas: u32) -> String {
    workload("Deployment", &format!("shop/{name}"), replicas, &format!("app: {name}"), "")
}

fn metadata(name: &str) -> String {
    name.split_once('/')
        .map_or(format!("  name: {name}\n"), |(namespace, name)| format!("  name: {name}\n  namespace: {namespace}\n"))
}

/// `name` may start with `namespace/`. `labels` select its pods, and `more` are their other labels.
pub fn workload(kind: &str, name: &str, replicas: u32, labels: &str, more: &str) -> String {
    let all = if more.is_empty() { labels.to_owned() } else { format!("{labels}, {more}") };
    let template = format!(
        "  template:\n    metadata:\n      labels: {{{all}}}\n    spec:\n      containers: [{{name: app, image: app}}]\n"
    );
    let spec = format!("  replicas: {replicas}\n  selector:\n    matchLabels: {{{labels}}}\n{template}");
    format!("---\napiVersion: apps/v1\nkind: {kind}\nmetadata:\n{}spec:\n{spec}", metadata(name))
}

/// Any object; `body` is the YAML after its metadata.
pub fn object(api_version: &str, kind: &str, name: &str, body: &str) -> String {
    format!("---\napiVersion: {api_version}\nkind: {kind}\nmetadata:\n{}{body}\n", metadata(name))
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
    manifest.replacen("metadata:\n", &format!("metadata:\n  annotations: {{{annotations}}}\n"), 1)
}
