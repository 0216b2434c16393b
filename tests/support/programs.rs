//! Finds, starts and talks to the real programs that the end-to-end tests use.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command};
use std::time::{Duration, Instant};

use serde_json::Value;
use ureq::tls::TlsConfig;

use super::Sandbox;

/// The directory of one set of programs that `tests/e2e/run` installs.
pub fn tools(set: &str) -> String {
    let root = std::env::var("PDBOPS_E2E_TOOLS").unwrap_or_else(|_| {
        panic!("run this through tests/e2e/run, which installs the real programs")
    });
    format!("{root}/{set}/bin")
}

#[track_caller]
pub fn wait_for(what: &str, seconds: u64, mut is_done: impl FnMut() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(seconds);
    while !is_done() {
        assert!(Instant::now() < deadline, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(200));
    }
}

/// Whether this process has a network of its own, with only loopback. If not, it runs the calling test again in one, and
/// fails if that does. That is for a server which cannot be told to listen on loopback alone.
pub fn has_own_network() -> bool {
    const MARK: &str = "PDBOPS_TEST_HAS_OWN_NETWORK";
    if std::env::var_os(MARK).is_some() {
        return true;
    }
    let is_root = rustix::process::geteuid().is_root();
    let output = Command::new("unshare")
        .args(
            ["--map-current-user", "--keep-caps"]
                .iter()
                .filter(|_| !is_root),
        )
        .args([
            "--net",
            "setpriv",
            "--pdeathsig",
            "KILL",
            "sh",
            "-c",
            r#"ip link set lo up && exec "$@""#,
            "sh",
        ])
        .arg(std::env::current_exe().unwrap())
        .args([
            "--exact",
            std::thread::current().name().unwrap(),
            "--nocapture",
        ])
        .env(MARK, "1")
        .output()
        .unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(
        output.status.success() && printed.contains("1 passed"),
        "{printed}"
    );
    print!("{printed}");
    false
}

/// A server process that ends with the test, even if the test is killed.
pub struct Daemon {
    child: Child,
    log_path: PathBuf,
}

impl Daemon {
    /// Its output goes to `NAME.log` in the sandbox. `line` may start with options of `setpriv`.
    pub fn start(sandbox: &Sandbox, name: &str, line: &str) -> Self {
        let log_path = sandbox.dir.join(format!("{name}.log"));
        let log = File::create(&log_path).unwrap();
        let child = sandbox
            .line(&format!("setpriv --pdeathsig KILL {line}"))
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        Self { child, log_path }
    }

    /// Waits until the server is ready. If it exits first, this fails at once and shows its log.
    pub fn until(mut self, mut is_ready: impl FnMut() -> bool) -> Self {
        wait_for(&self.log_path.display().to_string(), 180, || {
            if self.child.try_wait().unwrap().is_some() {
                panic!("{}", fs::read_to_string(&self.log_path).unwrap());
            }
            is_ready()
        });
        self
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// A JSON client for a server of our own on loopback, whatever certificate it made for itself.
pub struct Api {
    agent: ureq::Agent,
    pub url: String,
    authorization: String,
}

impl Api {
    pub fn new(url: String, authorization: String) -> Self {
        let tls = TlsConfig::builder()
            .disable_verification(true)
            .provider(ureq::tls::TlsProvider::NativeTls)
            .build();
        let config = ureq::Agent::config_builder()
            .tls_config(tls)
            .proxy(None)
            .http_status_as_error(false)
            .timeout_global(Some(Duration::from_secs(120)))
            .build();

        Self {
            agent: config.into(),
            url,
            authorization,
        }
    }

    /// Returns the answer's status and body. Status 0 means that there was no answer.
    pub fn send(&self, method: &str, path: &str, body: &Value) -> (u16, Value) {
        let content_type = if method == "PATCH" && self.authorization.starts_with("Bearer") {
            "application/merge-patch+json"
        } else {
            "application/json"
        };
        let request = http::Request::builder()
            .method(method)
            .uri(format!("{}{path}", self.url))
            .header("Authorization", &self.authorization)
            .header("Content-Type", content_type);

        let answer = if body.is_null() {
            self.agent.run(request.body(()).unwrap())
        } else {
            self.agent.run(request.body(body.to_string()).unwrap())
        };
        let Ok(mut answer) = answer else {
            return (0, Value::Null);
        };

        let reader = answer.body_mut().with_config().limit(1 << 30);
        let body = serde_json::from_slice(&reader.read_to_vec().unwrap()).unwrap_or_default();
        (answer.status().as_u16(), body)
    }

    /// Asserts that the request succeeds, and returns the answer's body.
    #[track_caller]
    pub fn ok(&self, method: &str, path: &str, body: &Value) -> Value {
        let (status, answer) = self.send(method, path, body);
        assert!(
            (200..300).contains(&status),
            "{method} {path}: {status} {answer}"
        );
        answer
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.ok("GET", path, &Value::Null)
    }

    /// Whether a GET of the path answers 200.
    pub fn is_healthy(&self, path: &str) -> bool {
        self.send("GET", path, &Value::Null).0 == 200
    }
}
