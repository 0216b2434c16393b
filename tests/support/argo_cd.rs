//! Argo CD's real API server and repo server, on a real control plane.

use serde_json::{Value, json};

use super::control_plane::ControlPlane;
use super::programs::{Api, Daemon};
use super::servers::free_port;
use super::{Sandbox, list, text};

const SETTINGS: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: argocd}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
---
{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret, namespace: argocd}}
";

pub struct ArgoCd {
    _daemons: Vec<Daemon>,
    api: Api,
    _cluster: ControlPlane,
    _home: Sandbox,
}

impl ArgoCd {
    /// `secrets` register its clusters.
    pub fn start(secrets: &str) -> Self {
        let cluster = ControlPlane::start("main");
        for kind in ["Application", "ApplicationSet", "AppProject"] {
            cluster.create(&definition(kind));
        }
        cluster.await_definitions();
        cluster.apply(SETTINGS);
        cluster.apply(secrets);

        let mut home = Sandbox::new();
        home.set("KUBECONFIG", &cluster.kubeconfig);
        home.set("ARGOCD_FAKE_IN_CLUSTER", "true");
        home.set("ARGOCD_GPG_ENABLED", "false");
        home.set("ARGOCD_PLUGINSOCKFILEPATH", &home.outside("tmp"));
        let [redis, repos, port] = [(); 3].map(|()| free_port());
        let argocd = |name: &str, port: u16, flags: &str| {
            let line = format!(
                "env ARGOCD_BINARY_NAME=argocd-{name} argocd --redis=127.0.0.1:{redis} --address=127.0.0.1 \
                 --port={port} --metrics-address=127.0.0.1 --metrics-port={} {flags}",
                free_port()
            );
            Daemon::start(&home, name, &line)
        };

        let api = Api::new(format!("http://127.0.0.1:{port}"), String::new());
        let listens = |port| move || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok();
        let server_flags = format!(
            "--namespace=argocd --insecure --disable-auth --repo-server=127.0.0.1:{repos} --repo-server-plaintext"
        );
        let daemons = vec![
            Daemon::start(
                &home,
                "redis",
                &format!("redis-server --bind 127.0.0.1 --port {redis}"),
            )
            .until(listens(redis)),
            argocd("repo-server", repos, "--disable-tls").until(listens(repos)),
            argocd("server", port, &server_flags).until(|| api.is_healthy("/api/v1/applications")),
        ];
        Self {
            _daemons: daemons,
            api,
            _cluster: cluster,
            _home: home,
        }
    }

    /// The Applications that an ApplicationSet gives.
    pub fn generate(&self, set: &Value) -> Vec<Value> {
        let answer = self.api.ok(
            "POST",
            "/api/v1/applicationsets/generate",
            &json!({"applicationSet": set}),
        );
        list(&answer["applications"]).to_vec()
    }

    /// The objects that an Application deploys. It is sent to the one real cluster, whichever it
    /// names, since Argo CD asks the destination for its version.
    pub fn manifests(&self, application: &Value) -> Vec<Value> {
        let name = text(&application["metadata"]["name"]);
        let mut spec = application["spec"].clone();
        spec["destination"] =
            json!({"name": "in-cluster", "namespace": spec["destination"]["namespace"]});
        let application = json!({"metadata": {"name": name, "namespace": "argocd"}, "spec": spec});
        self.api
            .ok("POST", "/api/v1/applications?validate=false", &application);

        let answer = self
            .api
            .get(&format!("/api/v1/applications/{name}/manifests"));
        list(&answer["manifests"])
            .iter()
            .map(|it| serde_json::from_str(&text(it)).unwrap())
            .collect()
    }
}

fn definition(kind: &str) -> Value {
    let plural = format!("{}s", kind.to_lowercase());
    let schema = json!({"type": "object", "x-kubernetes-preserve-unknown-fields": true});
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": format!("{plural}.argoproj.io")},
        "spec": {
            "group": "argoproj.io",
            "scope": "Namespaced",
            "names": {"kind": kind, "plural": plural},
            "versions": [{"name": "v1alpha1", "served": true, "storage": true, "schema": {"openAPIV3Schema": schema}}],
        },
    })
}
