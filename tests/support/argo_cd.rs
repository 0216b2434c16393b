//! Argo CD's real programs, on a real control plane.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::control_plane::ControlPlane;
use super::programs::{Api, Daemon, tools, wait_for};
use super::servers::free_port;
use super::{Sandbox, list, text};

const SETTINGS: &str = "
{apiVersion: v1, kind: Namespace, metadata: {name: argocd}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: argocd-cm, namespace: argocd, labels: {app.kubernetes.io/part-of: argocd}}
---
{apiVersion: v1, kind: Secret, metadata: {name: argocd-secret, namespace: argocd}, stringData: {server.secretkey: unused}}
";

const PROJECT: &str = "
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata: {name: default, namespace: argocd}
spec:
  sourceRepos: ['*']
  destinations: [{server: '*', namespace: '*'}]
  clusterResourceWhitelist: [{group: '*', kind: '*'}]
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
        let (home, RepoServer { mut daemons, flags }) = install(&cluster);
        cluster.apply(secrets);

        let port = free_port();
        let api = Api::new(format!("http://127.0.0.1:{port}"), String::new());
        let line = format!(
            "{} {flags} --namespace=argocd --insecure --disable-auth",
            serving("server", port)
        );
        daemons.push(
            Daemon::start(&home, "server", &line).until(|| api.is_healthy("/api/v1/applications")),
        );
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

/// Argo CD's application controller, which syncs, prunes and heals. It cannot keep its metrics on loopback, so it needs a
/// [network of its own](super::programs::has_own_network).
pub struct Controllers<'a> {
    _daemons: Vec<Daemon>,
    cluster: &'a ControlPlane,
    _home: Sandbox,
}

impl<'a> Controllers<'a> {
    pub fn start(cluster: &'a ControlPlane) -> Self {
        let (home, RepoServer { mut daemons, flags }) = install(cluster);
        cluster.apply(PROJECT);

        // Argo CD prunes by foreground deletion, which never ends without the garbage collector.
        let collector = format!(
            "{}/kube-controller-manager --kubeconfig={} --leader-elect=false --secure-port=0 --controllers=garbagecollector",
            tools("main"),
            cluster.kubeconfig
        );
        daemons.push(Daemon::start(&home, "collector", &collector));
        let metrics = free_port();
        let controller = format!(
            "env ARGOCD_BINARY_NAME=argocd-application-controller argocd {flags} --namespace=argocd --metrics-port={metrics} \
             --status-processors=2 --operation-processors=2"
        );
        daemons.push(Daemon::start(&home, "controller", &controller).until(listens(metrics)));
        Self {
            _daemons: daemons,
            cluster,
            _home: home,
        }
    }

    /// Has each of these Applications look at git now, and waits until it has synced this commit.
    pub fn sync(&self, names: &str, commit: &str) {
        for name in names.split(' ') {
            let path = format!("/apis/argoproj.io/v1alpha1/namespaces/argocd/applications/{name}");
            wait_for(name, 120, || self.cluster.api.is_healthy(&path));
            self.cluster.kubectl("", &format!("annotate -n argocd --overwrite applications {name} argocd.argoproj.io/refresh=normal")).ok();
            let mut application = Value::Null;
            let deadline = Instant::now() + Duration::from_secs(180);
            while application["status"]["sync"]["status"] != "Synced"
                || !application["status"]["sync"].to_string().contains(commit)
                || application["operation"].is_object()
            {
                assert!(
                    Instant::now() < deadline,
                    "{name} does not sync: {:#}",
                    application["status"]
                );
                std::thread::sleep(Duration::from_millis(300));
                application = self.cluster.api.get(&path);
            }
        }
    }
}

struct RepoServer {
    daemons: Vec<Daemon>,
    /// Those with which the other programs reach it, and redis.
    flags: String,
}

/// Also gives the sandbox that its programs run in.
fn install(cluster: &ControlPlane) -> (Sandbox, RepoServer) {
    for kind in ["Application", "ApplicationSet", "AppProject"] {
        cluster.create(&definition(kind));
    }
    cluster.await_definitions();
    cluster.apply(SETTINGS);

    let mut home = Sandbox::new();
    home.set("KUBECONFIG", &cluster.kubeconfig);
    home.set("ARGOCD_FAKE_IN_CLUSTER", "true");
    home.set("ARGOCD_GPG_ENABLED", "false");
    home.set("ARGOCD_PLUGINSOCKFILEPATH", &home.outside("tmp"));
    home.set("ARGOCD_ASK_PASS_SOCK", &home.outside("tmp/ask.sock"));
    let [redis, repos] = [(); 2].map(|()| free_port());
    let line = format!(
        "{} --redis=127.0.0.1:{redis} --disable-tls",
        serving("repo-server", repos)
    );
    let daemons = vec![
        Daemon::start(
            &home,
            "redis",
            &format!("redis-server --bind 127.0.0.1 --port {redis}"),
        )
        .until(listens(redis)),
        Daemon::start(&home, "repo-server", &line).until(listens(repos)),
    ];
    let flags = format!(
        "--redis=127.0.0.1:{redis} --repo-server=127.0.0.1:{repos} --repo-server-plaintext"
    );
    (home, RepoServer { daemons, flags })
}

fn serving(name: &str, port: u16) -> String {
    format!(
        "env ARGOCD_BINARY_NAME=argocd-{name} argocd --address=127.0.0.1 --port={port} \
         --metrics-address=127.0.0.1 --metrics-port={}",
        free_port()
    )
}

fn listens(port: u16) -> impl FnMut() -> bool {
    move || std::net::TcpStream::connect(("127.0.0.1", port)).is_ok()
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
