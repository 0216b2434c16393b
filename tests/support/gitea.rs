//! A real Gitea on loopback.

use serde_json::{Value, json};

use super::manifests::deployment;
use super::programs::{Api, Daemon, tools, wait_for};
use super::servers::free_port;
use super::{Sandbox, list};

pub const REPO: &str = "/api/v1/repos/bot/fleet";

/// Makes an SSH host key, a certificate authority, and a certificate that it signs.
const MAKE_KEYS: &str = r"
ssh-keygen -q -t ed25519 -N '' -f host-key
openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=authority -keyout ca.key -out ca.crt
openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=gitea -keyout tls.key -out tls.crt \
  -CA ca.crt -CAkey ca.key -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false
";

/// The user that Gitea runs as.
struct SystemUser {
    name: String,
    setpriv_options: &'static str,
}

impl SystemUser {
    /// Gitea refuses to run as root.
    fn unprivileged(home: &Sandbox) -> Self {
        if home.run("id -u").out.trim() == "0" {
            Self {
                name: "nobody".to_owned(),
                setpriv_options: "--reuid nobody --regid 65534 --clear-groups",
            }
        } else {
            Self {
                name: home.run("id -un").out.trim().to_owned(),
                setpriv_options: "--nnp",
            }
        }
    }
}

fn app_ini(user: &str, dir: &str, scheme: &str, port: u16, ssh_port: u16) -> String {
    format!(
        "\
RUN_USER = {user}
WORK_PATH = {dir}
[server]
PROTOCOL = {scheme}
CERT_FILE = {dir}/tls.crt
KEY_FILE = {dir}/tls.key
HTTP_ADDR = 127.0.0.1
HTTP_PORT = {port}
ROOT_URL = {scheme}://127.0.0.1:{port}/
OFFLINE_MODE = true
START_SSH_SERVER = true
BUILTIN_SSH_SERVER_USER = git
SSH_LISTEN_HOST = 127.0.0.1
SSH_PORT = {ssh_port}
SSH_SERVER_HOST_KEYS = {dir}/host-key
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[picture]
DISABLE_GRAVATAR = true
ENABLE_FEDERATED_AVATAR = false
[cron.update_checker]
ENABLED = false
"
    )
}

/// Sets up the database with the user `bot`, and returns that user's token. `gitea` is the
/// arguments with which `setpriv` runs Gitea.
fn create_bot(home: &Sandbox, gitea: &str) -> String {
    let run = |args: &str| home.run(&format!("setpriv {gitea} {args}")).ok();
    run("migrate");
    run("admin user create --username bot --random-password \
         --email bot@example.invalid --must-change-password=false");
    let token = run("admin user generate-access-token -u bot -t test --scopes all --raw");
    token.out.trim().to_owned()
}

/// A running Gitea with the empty, private repository `bot/fleet`.
pub struct Gitea {
    _daemon: Daemon,
    pub api: Api,
    pub token: String,
    pub port: u16,
    pub ssh_port: u16,
    /// The arguments with which `setpriv` runs it.
    program: String,
    pub home: Sandbox,
}

impl Gitea {
    /// `scheme` is "http" or "https".
    pub fn start(scheme: &str) -> Self {
        let home = Sandbox::new();
        let dir = home.dir.display().to_string();
        let user = SystemUser::unprivileged(&home);
        let (port, ssh_port) = (free_port(), free_port());
        home.write("app.ini", app_ini(&user.name, &dir, scheme, port, ssh_port));

        // The program is copied because `nobody` may not be able to read where it is installed.
        home.run(&format!("cp {}/gitea .", tools("main"))).ok();
        home.pipe(MAKE_KEYS, "sh -e").ok();
        home.run(&format!("chown -R {} ..", user.name)).ok();

        let gitea = format!("{} {dir}/gitea -c {dir}/app.ini", user.setpriv_options);
        let token = create_bot(&home, &gitea);
        let api = Api::new(
            format!("{scheme}://127.0.0.1:{port}"),
            format!("token {token}"),
        );
        let daemon = Daemon::start(&home, "gitea", &format!("{gitea} web"))
            .until(|| api.is_healthy("/api/healthz"));

        let repository = json!({"name": "fleet", "private": true, "default_branch": "main"});
        api.ok("POST", "/api/v1/user/repos", &repository);
        Self {
            _daemon: daemon,
            api,
            token,
            port,
            ssh_port,
            program: gitea,
            home,
        }
    }

    pub fn url(&self) -> String {
        format!("{}/bot/fleet.git", self.api.url)
    }

    pub fn admin(&self, args: &str) -> String {
        self.home
            .run(&format!("setpriv {} admin {args}", self.program))
            .ok()
            .out
    }

    pub fn new_token(&self, user: &str, scopes: &str) -> String {
        self.admin(&format!(
            "user generate-access-token -u {user} -t other --scopes {scopes} --raw"
        ))
        .trim()
        .to_owned()
    }

    pub fn ca_file(&self) -> String {
        format!("{}/ca.crt", self.home.dir.display())
    }

    /// A checkout of a repository with two Deployments, and the token in its environment.
    pub fn checkout(&self) -> Sandbox {
        let mut sandbox = Sandbox::with(&[
            ("web.yaml", &deployment("web", 3)),
            ("other.yaml", &deployment("other", 1)),
        ]);
        sandbox.commit();

        let url_with_login = self
            .url()
            .replace("://", &format!("://bot:{}@", self.token));
        sandbox.git(&format!("remote add origin {url_with_login}"));
        sandbox.git(&format!("config http.sslCAInfo {}", self.ca_file()));
        sandbox.publish();
        sandbox.set("PDBOPS_GIT_TOKEN", &self.token);
        wait_for("the first push", 60, || {
            self.api.get(REPO)["empty"] == false
        });
        sandbox
    }

    pub fn pulls(&self) -> Vec<Value> {
        list(&self.api.get(&format!("{REPO}/pulls?state=all&sort=oldest"))).to_vec()
    }

    /// Gitea refuses to merge until it has checked the pull request, so this keeps trying.
    pub fn squash_merge(&self, number: u64) {
        let path = format!("{REPO}/pulls/{number}/merge");
        wait_for("the merge", 60, || {
            let (status, _) = self.api.send("POST", &path, &json!({"Do": "squash"}));
            status == 200
        });
    }
}
