//! Generates a repo of Kustomize overlays and Helm charts, with Argo CD Applications for three clusters.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::dump::{app, merged};
use crate::support::gitops::ORIGIN;
use crate::support::manifests::{deployment, object};

const SIZES: [(&str, usize); 3] = [("dev", 1), ("staging", 2), ("prod", 6)];

/// Every fourth app is a chart. `../renders` lists the commands that render them all, for `xargs`.
pub fn write(apps: usize) -> Sandbox {
    let sandbox = Sandbox::new();
    let mut commands = String::new();
    for index in 0..apps {
        let app = format!("app-{index}");
        let manifests = deployment(&app, 1).replace("  namespace: shop\n", "")
            + &object("v1", "Service", &app, "").replace("  namespace: shop\n", "");
        for (cluster, size) in SIZES {
            let (source, command) = if index % 4 == 3 {
                chart(&sandbox, &app, &manifests, cluster, size)
            } else {
                overlay(&sandbox, &app, &manifests, cluster, size)
            };
            let spec = format!(
                "spec:\n  destination: {{name: {cluster}, namespace: {app}}}\n  \
                 source: {{repoURL: '{ORIGIN}', {source}}}"
            );
            let application = object(
                "argoproj.io/v1alpha1",
                "Application",
                &format!("argocd/{app}-{cluster}"),
                &spec,
            );
            sandbox.write(&format!("clusters/{cluster}/{app}.yaml"), application);
            commands += &(command + "\n");
        }
    }
    sandbox.write("../renders", commands);
    sandbox
}

/// What Argo CD makes of those apps in the cluster `prod`.
pub fn deployed_to_prod(apps: usize) -> Vec<Value> {
    let (cluster, size) = SIZES[2];
    let mut objects = Vec::new();
    for name in (0..apps).map(|index| format!("app-{index}")) {
        let id = format!("{name}-{cluster}:apps/Deployment:{name}/{name}");
        let metadata = json!({"metadata": {"namespace": name, "annotations": {"argocd.argoproj.io/tracking-id": id}}});
        objects.push(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}}));
        objects.push(merged(app("Deployment", &name, size, ""), &metadata));
    }
    objects
}

fn overlay(
    sandbox: &Sandbox,
    app: &str,
    manifests: &str,
    cluster: &str,
    size: usize,
) -> (String, String) {
    let path = format!("apps/{app}/overlays/{cluster}");
    sandbox.write(&format!("apps/{app}/base/app.yaml"), manifests);
    sandbox.write(
        &format!("apps/{app}/base/kustomization.yaml"),
        "resources: [app.yaml]\n",
    );
    sandbox.write(
        &format!("{path}/kustomization.yaml"),
        format!("namespace: {app}\nresources: [../../base]\nreplicas:\n  - name: {app}\n    count: {size}\n"),
    );
    (format!("path: {path}"), format!("kustomize build {path}"))
}

fn chart(
    sandbox: &Sandbox,
    app: &str,
    manifests: &str,
    cluster: &str,
    size: usize,
) -> (String, String) {
    let path = format!("charts/{app}");
    sandbox.write(
        &format!("{path}/Chart.yaml"),
        format!("apiVersion: v2\nname: {app}\nversion: 1.0.0\n"),
    );
    sandbox.write(
        &format!("{path}/templates/app.yaml"),
        manifests.replace("replicas: 1", "replicas: {{ .Values.size }}"),
    );
    sandbox.write(&format!("{path}/{cluster}.yaml"), format!("size: {size}\n"));
    (
        format!("path: {path}, helm: {{releaseName: {app}, valueFiles: [{cluster}.yaml]}}"),
        format!("helm template {app} {path} -n {app} -f {path}/{cluster}.yaml"),
    )
}
