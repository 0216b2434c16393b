//! A real etcd and kube-apiserver on loopback, with the controllers if asked. There is no kubelet.

use std::fs::File;
use std::process::Child;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::servers::free_port;
use super::{Run, Sandbox, list};

const ADMIN_TOKEN: &str = "admin-token-for-tests";

/// The directory of one set of programs that `tests/e2e/run` installs.
pub fn tools(set: &str) -> String {
    let root = std::env::var("PDBOPS_E2E_TOOLS")
        .unwrap_or_else(|_| panic!("run this through tests/e2e/run, which installs the real programs"));
    format!("{root}/{set}/bin")
}

/// A server that ends with the test, even if that is killed.
pub struct Daemon(Child, std::path::PathBuf);

impl Daemon {
    /// Its output goes to `NAME.log` in the sandbox.
    pub fn start(sandbox: &Sandbox, name: &str, line: &str) -> Self {
        let path = sandbox.dir.join(format!("{name}.log"));
        let log = File::create(&path).unwrap();
        Self(
            sandbox
                .line(&format!("setpriv --pdeathsig KILL {line}"))
                .stdout(log.try_clone().unwrap())
                .stderr(log)
                .spawn()
                .unwrap(),
            path,
        )
    }

    /// Fails at once, with its log, if the server ends before it is ready.
    pub fn until(mut self, mut is_ready: impl FnMut() -> bool) -> Self {
        wait_for(&self.1.display().to_string(), 180, || {
            assert!(self.0.try_wait().unwrap().is_none(), "{}", std::fs::read_to_string(&self.1).unwrap());
            is_ready()
        });
        self
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[track_caller]
pub fn wait_for(what: &str, seconds: u64, mut is_there: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(seconds);
    while !is_there() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(200));
    }
}

/// A JSON client for a server of our own on loopback, whatever certificate it made for itself.
pub struct Api {
    agent: ureq::Agent,
    pub url: String,
    pub authorization: String,
}

impl Api {
    pub fn new(url: String, authorization: String) -> Self {
        #[expect(deprecated, reason = "the provider that pdbops itself is built with")]
        let provider = rustls::crypto::ring::default_provider().into();
        let tls = ureq::tls::TlsConfig::builder()
            .disable_verification(true)
            .unversioned_rustls_crypto_provider(provider)
            .build();
        let config = ureq::Agent::config_builder().tls_config(tls).proxy(None).http_status_as_error(false);
        Self { agent: config.timeout_global(Some(Duration::from_secs(120))).build().into(), url, authorization }
    }

    /// Status 0 means no answer.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let kind = if method == "PATCH" && path.ends_with("/status") {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let request = http::Request::builder().method(method).uri(format!("{}{path}", self.url));
        let request = request.header("Authorization", &self.authorization).header("Content-Type", kind);
        let answer = if body.is_null() {
            self.agent.run(request.body(()).unwrap())
        } else {
            self.agent.run(request.body(body.to_string()).unwrap())
        };
        answer.map_or((0, Value::Null), |mut answer| {
            let bytes = answer.body_mut().with_config().limit(1 << 30).read_to_vec().unwrap();
            (answer.status().as_u16(), serde_json::from_slice(&bytes).unwrap_or_default())
        })
    }

    #[track_caller]
    pub fn ok(&self, method: &str, path: &str, body: &Value) -> Value {
        let (status, answer) = self.send(method, path, body);
        assert!((200..300).contains(&status), "{method} {path}: {status} {answer}");
        answer
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.ok("GET", path, &Value::Null)
    }
}

pub struct ControlPlane {
    _daemons: Vec<Daemon>,
    pub api: Api,
    pub port: u16,
    /// An administrator's.
    pub kubeconfig: String,
    home: Sandbox,
}

impl ControlPlane {
    /// `set` is the set of programs that holds the API server.
    pub fn start(set: &str, with_controllers: bool) -> Self {
        let home = Sandbox::with(&[
            ("tokens.csv", &format!("{ADMIN_TOKEN},admin,admin,system:masters\n")),
            (
                "audit.yaml",
                "apiVersion: audit.k8s.io/v1\nkind: Policy\nrules: [{level: Metadata, userGroups: ['system:serviceaccounts']}]",
            ),
        ]);
        home.run("openssl genrsa -out accounts.key 2048").ok();
        let (port, clients, peers) =
            (free_port(), format!("http://127.0.0.1:{}", free_port()), format!("http://127.0.0.1:{}", free_port()));
        let etcd = format!(
            "{}/etcd --data-dir=etcd --unsafe-no-fsync --listen-client-urls={clients} --advertise-client-urls={clients} \
             --listen-peer-urls={peers} --initial-advertise-peer-urls={peers} --initial-cluster=default={peers}",
            tools("main")
        );
        let server = format!(
            "{}/kube-apiserver --etcd-servers={clients} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 --secure-port={port} \
             --cert-dir=certs --token-auth-file=tokens.csv --authorization-mode=RBAC --endpoint-reconciler-type=none \
             --service-cluster-ip-range=10.0.0.0/16 --service-account-issuer=https://localhost --service-account-key-file=accounts.key \
             --service-account-signing-key-file=accounts.key --disable-admission-plugins=ServiceAccount,Priority \
             --audit-policy-file=audit.yaml --audit-log-path=audit.log",
            tools(set)
        );
        let api = Api::new(format!("https://127.0.0.1:{port}"), format!("Bearer {ADMIN_TOKEN}"));
        let is_ready = || api.send("GET", "/readyz", &Value::Null).0 == 200;
        let daemons =
            vec![Daemon::start(&home, "etcd", &etcd), Daemon::start(&home, "apiserver", &server).until(is_ready)];
        let mut this = Self { _daemons: daemons, api, port, kubeconfig: String::new(), home };
        this.kubeconfig = this.kubeconfig_for("admin", &json!({"token": ADMIN_TOKEN}), port);
        if with_controllers {
            let manager = format!(
                "{}/kube-controller-manager --kubeconfig={} --leader-elect=false --secure-port=0 --kube-api-qps=2000 --kube-api-burst=2000 \
                 --controllers=deployment,replicaset,replicationcontroller,statefulset,job,disruption",
                tools(set),
                this.kubeconfig
            );
            this._daemons.push(Daemon::start(&this.home, "controllers", &manager));
        }
        this
    }

    /// Writes a kubeconfig for this user, and returns its path.
    pub fn kubeconfig_for(&self, name: &str, user: &Value, port: u16) -> String {
        let cluster = json!({"server": format!("https://127.0.0.1:{port}"), "certificate-authority": self.home.dir.join("certs/apiserver.crt")});
        let config = json!({
            "apiVersion": "v1", "kind": "Config", "current-context": "test",
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "clusters": [{"name": "test", "cluster": cluster}], "users": [{"name": "test", "user": user}],
        });
        self.home.write(&format!("{name}.kubeconfig"), config.to_string());
        format!("{}/{name}.kubeconfig", self.home.dir.display())
    }

    pub fn kubectl(&self, input: &str, args: &str) -> Run {
        self.home.pipe(input, &format!("{}/kubectl --kubeconfig={} {args}", tools("main"), self.kubeconfig))
    }

    #[track_caller]
    pub fn apply(&self, manifests: &str) -> Run {
        self.kubectl(manifests, "apply -f -").ok()
    }

    /// kubectl's own wait fails on a CRD that has no status yet.
    pub fn await_definitions(&self) {
        wait_for("the CRDs", 120, || self.kubectl("", "wait --for condition=established --all crd").code == 0);
    }

    /// Creates an object of a built-in kind, far faster than kubectl.
    pub fn create(&self, object: &Value) -> (u16, Value) {
        let api = object["apiVersion"].as_str().unwrap();
        let scope =
            object["metadata"]["namespace"].as_str().map(|name| format!("/namespaces/{name}")).unwrap_or_default();
        let plural = object["kind"].as_str().unwrap().to_lowercase() + "s";
        self.api.send("POST", &format!("/{}/{api}{scope}/{plural}", if api == "v1" { "api" } else { "apis" }), object)
    }

    #[track_caller]
    pub fn create_all<'a>(&self, objects: impl IntoIterator<Item = &'a Value>) {
        for object in objects {
            let (status, answer) = self.create(object);
            assert_eq!(status, 201, "{answer}");
        }
    }

    pub fn items(&self, path: &str) -> Vec<Value> {
        list(&self.api.get(path)["items"]).to_vec()
    }

    /// Plays the kubelet: waits for so many pods, and makes them Ready.
    pub fn run_pods(&self, count: usize) {
        let ready = json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}});
        wait_for("the pods", 900, || {
            let pending = self.items("/api/v1/pods?fieldSelector=status.phase%3DPending");
            for meta in pending.iter().map(|pod| &pod["metadata"]) {
                self.api.ok(
                    "PATCH",
                    &format!(
                        "/api/v1/namespaces/{}/pods/{}/status",
                        super::text(&meta["namespace"]),
                        super::text(&meta["name"])
                    ),
                    &ready,
                );
            }
            pending.is_empty() && self.items("/api/v1/pods?fieldSelector=status.phase%3DRunning").len() == count
        });
    }

    /// Every budget, once the disruption controller has judged them all and gone quiet.
    pub fn settled_budgets(&self) -> Vec<Value> {
        let (mut budgets, mut changed) = (Vec::new(), Instant::now());
        wait_for("the budgets' status", 600, || {
            let now = self.items("/apis/policy/v1/poddisruptionbudgets");
            if now != budgets || now.iter().any(|budget| budget["status"]["conditions"].is_null()) {
                (budgets, changed) = (now, Instant::now());
            }
            changed.elapsed() > Duration::from_secs(3)
        });
        budgets
    }

    /// What service accounts have asked of the API server.
    pub fn audit(&self) -> Vec<Value> {
        self.home.read("audit.log").lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}
