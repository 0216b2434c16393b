//! A real etcd and kube-apiserver on loopback, with the controllers if asked, and no kubelet.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::programs::{Api, Daemon, tools, wait_for};
use super::servers::free_port;
use super::{Run, Sandbox, list, text};

const ADMIN_TOKEN: &str = "admin-token-for-tests";

const CONTROLLERS: &str = "deployment,replicaset,replicationcontroller,statefulset,job,disruption";

/// Logs the requests of service accounts, and of no one else.
const AUDIT_POLICY: &str = "\
apiVersion: audit.k8s.io/v1
kind: Policy
rules: [{level: Metadata, userGroups: ['system:serviceaccounts']}]
";

pub struct ControlPlane {
    daemons: Vec<Daemon>,
    pub api: Api,
    pub port: u16,
    /// The path of an administrator's kubeconfig.
    pub kubeconfig: String,
    /// The set of programs that the API server is from.
    set: String,
    home: Sandbox,
}

impl ControlPlane {
    /// Starts etcd and the API server of one set of programs, such as "main".
    pub fn start(set: &str) -> Self {
        let tokens = format!("{ADMIN_TOKEN},admin,admin,system:masters\n");
        let home = Sandbox::with(&[("tokens.csv", &tokens), ("audit.yaml", AUDIT_POLICY)]);
        home.run("openssl genrsa -out accounts.key 2048").ok();

        let port = free_port();
        let etcd_url = format!("http://127.0.0.1:{}", free_port());
        let api = Api::new(
            format!("https://127.0.0.1:{port}"),
            format!("Bearer {ADMIN_TOKEN}"),
        );
        let daemons = vec![
            start_etcd(&home, &etcd_url),
            start_api_server(&home, set, &etcd_url, port).until(|| api.is_healthy("/readyz")),
        ];

        let mut plane = Self {
            daemons,
            api,
            port,
            kubeconfig: String::new(),
            set: set.to_owned(),
            home,
        };
        plane.kubeconfig = plane.kubeconfig_for("admin", &json!({"token": ADMIN_TOKEN}), port);
        plane
    }

    /// Also starts the controllers that make pods and compute the status of budgets.
    pub fn with_controllers(self) -> Self {
        self.with_program(
            "kube-controller-manager",
            &format!("--controllers={CONTROLLERS}"),
        )
    }

    /// Also starts those, the ones that matter once there are nodes, and the scheduler.
    pub fn with_scheduler(self) -> Self {
        let controllers = format!("--controllers={CONTROLLERS},daemonset,persistentvolume-binder");
        self.with_program("kube-controller-manager", &controllers)
            .with_program("kube-scheduler", "")
    }

    fn with_program(mut self, name: &str, flags: &str) -> Self {
        let line = format!(
            "{}/{name} --kubeconfig={} --leader-elect=false --secure-port=0 \
             --kube-api-qps=2000 --kube-api-burst=2000 {flags}",
            tools(&self.set),
            self.kubeconfig
        );
        self.daemons.push(Daemon::start(&self.home, name, &line));
        self
    }

    /// Writes a kubeconfig for this user, and returns its path.
    pub fn kubeconfig_for(&self, name: &str, user: &Value, port: u16) -> String {
        let cluster = json!({
            "server": format!("https://127.0.0.1:{port}"),
            "certificate-authority": self.home.dir.join("certs/apiserver.crt"),
        });
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": user}],
        });

        let path = format!("{}/{name}.kubeconfig", self.home.dir.display());
        self.home.write(&path, config.to_string());
        path
    }

    /// The API server's certificate and its authority, as PEM.
    pub fn certificate(&self) -> String {
        self.home.read("certs/apiserver.crt")
    }

    /// Runs kubectl as the administrator, with `input` on its standard input.
    pub fn kubectl(&self, input: &str, args: &str) -> Run {
        let kubectl = format!("{}/kubectl --kubeconfig={}", tools("main"), self.kubeconfig);
        self.home.pipe(input, &format!("{kubectl} {args}"))
    }

    #[track_caller]
    pub fn apply(&self, manifests: &str) -> Run {
        self.kubectl(manifests, "apply -f -").ok()
    }

    /// Waits for all CRDs. `kubectl wait` is repeated, as it fails on a CRD that has no status yet.
    pub fn await_definitions(&self) {
        wait_for("the CRDs", 120, || {
            let run = self.kubectl("", "wait --for condition=established --all crd");
            run.code == 0
        });
    }

    /// Creates an object of a built-in kind, far faster than kubectl.
    #[track_caller]
    pub fn create(&self, object: &Value) {
        let group = match object["apiVersion"].as_str().unwrap() {
            "v1" => "/api/v1".to_owned(),
            api_version => format!("/apis/{api_version}"),
        };
        let plural = text(&object["kind"]).to_lowercase() + "s";
        let path = match object["metadata"]["namespace"].as_str() {
            Some(namespace) => format!("{group}/namespaces/{namespace}/{plural}"),
            None => format!("{group}/{plural}"),
        };

        let (status, answer) = self.api.send("POST", &path, object);
        assert_eq!(status, 201, "{answer}");
    }

    #[track_caller]
    pub fn create_all<'a>(&self, objects: impl IntoIterator<Item = &'a Value>) {
        for object in objects {
            self.create(object);
        }
    }

    /// The items of the list at this path of the API.
    pub fn items(&self, path: &str) -> Vec<Value> {
        list(&self.api.get(path)["items"]).to_vec()
    }

    /// Does the kubelet's job: makes each new pod Ready, until `count` are running.
    pub fn run_pods(&self, count: usize) {
        let ready = json!({
            "status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]},
        });
        wait_for("the pods", 900, || {
            let pending = self.pods_in_phase("Pending");
            for pod in &pending {
                self.patch_status(pod, &ready);
            }
            pending.is_empty() && self.pods_in_phase("Running").len() == count
        });
    }

    fn pods_in_phase(&self, phase: &str) -> Vec<Value> {
        self.items(&format!(
            "/api/v1/pods?fieldSelector=status.phase%3D{phase}"
        ))
    }

    #[track_caller]
    pub fn patch_status(&self, pod: &Value, patch: &Value) {
        let namespace = text(&pod["metadata"]["namespace"]);
        let name = text(&pod["metadata"]["name"]);
        let path = format!("/api/v1/namespaces/{namespace}/pods/{name}/status");
        self.api.ok("PATCH", &path, patch);
    }

    /// Every budget, once the disruption controller has given each a status and stopped changing
    /// them.
    pub fn settled_budgets(&self) -> Vec<Value> {
        let mut budgets = Vec::new();
        let mut last_change = Instant::now();
        wait_for("the budgets' status", 600, || {
            let current = self.items("/apis/policy/v1/poddisruptionbudgets");
            let lacks_status = current
                .iter()
                .any(|budget| budget["status"]["conditions"].is_null());
            if current != budgets || lacks_status {
                budgets = current;
                last_change = Instant::now();
            }
            last_change.elapsed() > Duration::from_secs(3)
        });
        budgets
    }

    /// Asserts that service accounts have only read, and neither a Secret nor a ConfigMap. Returns
    /// how many requests they made.
    pub fn assert_only_reads(&self) -> usize {
        let audit = self.audit();
        for event in &audit {
            let resource = event["objectRef"]["resource"].as_str();
            assert!(
                matches!(event["verb"].as_str(), Some("get" | "list")),
                "{event}"
            );
            assert!(
                !matches!(resource, Some("secrets" | "configmaps")),
                "{event}"
            );
        }
        audit.len()
    }

    /// The audit events of all that service accounts have asked of the API server.
    pub fn audit(&self) -> Vec<Value> {
        self.home
            .read("audit.log")
            .lines()
            .map(|line| serde_json::from_str(line).unwrap())
            .collect()
    }
}

fn start_etcd(home: &Sandbox, url: &str) -> Daemon {
    let peer_url = format!("http://127.0.0.1:{}", free_port());
    let line = format!(
        "{}/etcd --data-dir=etcd --unsafe-no-fsync \
         --listen-client-urls={url} --advertise-client-urls={url} \
         --listen-peer-urls={peer_url} --initial-advertise-peer-urls={peer_url} \
         --initial-cluster=default={peer_url}",
        tools("main")
    );
    Daemon::start(home, "etcd", &line)
}

fn start_api_server(home: &Sandbox, set: &str, etcd_url: &str, port: u16) -> Daemon {
    let line = format!(
        "{}/kube-apiserver --etcd-servers={etcd_url} \
         --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} \
         --cert-dir=certs --token-auth-file=tokens.csv --authorization-mode=RBAC \
         --endpoint-reconciler-type=none --service-cluster-ip-range=10.0.0.0/16 \
         --service-account-issuer=https://localhost --service-account-key-file=accounts.key \
         --service-account-signing-key-file=accounts.key \
         --disable-admission-plugins=ServiceAccount,Priority \
         --audit-policy-file=audit.yaml --audit-log-path=audit.log",
        tools(set)
    );
    Daemon::start(home, "apiserver", &line)
}
