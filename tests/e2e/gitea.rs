//! Pull requests, comments, credentials and refusals on a real Gitea.

use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::support::control_plane::{Api, Daemon, tools, wait_for};
use crate::support::manifests::*;
use crate::support::servers::{Listener, free_port, relay};
use crate::support::{Sandbox, list, text};

const REPO: &str = "/api/v1/repos/bot/fleet";

struct Gitea {
    _daemon: Daemon,
    api: Api,
    token: String,
    port: u16,
    ssh_port: u16,
    home: Sandbox,
}

impl Gitea {
    fn start(scheme: &str) -> Self {
        let (home, port, ssh_port) = (Sandbox::new(), free_port(), free_port());
        // Gitea refuses to run as root, and `nobody` may not be able to read where it is installed.
        let is_root = home.run("id -u").out.trim() == "0";
        let user = if is_root { "nobody".to_owned() } else { home.run("id -un").out.trim().to_owned() };
        let (dir, url) = (home.dir.display(), format!("{scheme}://127.0.0.1:{port}"));
        let config = format!(
            "RUN_USER = {user}\nWORK_PATH = {dir}\n[server]\nPROTOCOL = {scheme}\nCERT_FILE = {dir}/tls.crt\nKEY_FILE = {dir}/tls.key\nHTTP_ADDR = 127.0.0.1\n\
             HTTP_PORT = {port}\nROOT_URL = {url}/\nOFFLINE_MODE = true\nSTART_SSH_SERVER = true\nBUILTIN_SSH_SERVER_USER = git\nSSH_LISTEN_HOST = 127.0.0.1\n\
             SSH_PORT = {ssh_port}\nSSH_SERVER_HOST_KEYS = {dir}/host-key\n[database]\nDB_TYPE = sqlite3\n[security]\nINSTALL_LOCK = true\n\
             [picture]\nDISABLE_GRAVATAR = true\nENABLE_FEDERATED_AVATAR = false\n[cron.update_checker]\nENABLED = false\n"
        );
        home.write("app.ini", config);
        let certificates = "openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=authority -keyout ca.key -out ca.crt
            openssl req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=gitea -CA ca.crt -CAkey ca.key -keyout tls.key -out tls.crt \
              -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:false";
        home.pipe(
            format!(
                "set -e; cp {}/gitea .; ssh-keygen -q -t ed25519 -N '' -f host-key; {certificates}; chown -R {user} ..",
                tools("main")
            ),
            "sh",
        )
        .ok();
        let gitea = format!(
            "{} {dir}/gitea -c {dir}/app.ini",
            if is_root { "--reuid nobody --regid 65534 --clear-groups" } else { "--nnp" }
        );
        let admin = |args: &str| home.run(&format!("setpriv {gitea} {args}")).ok().out;
        admin("migrate");
        admin(
            "admin user create --username bot --random-password --email bot@example.invalid --must-change-password=false",
        );
        let token = admin("admin user generate-access-token -u bot -t test --scopes all --raw").trim().to_owned();
        let api = Api::new(url, format!("token {token}"));
        let daemon = Daemon::start(&home, "gitea", &format!("{gitea} web"))
            .until(|| api.send("GET", "/api/healthz", &Value::Null).0 == 200);
        let this = Self { _daemon: daemon, api, token, port, ssh_port, home };
        this.api.ok("POST", "/api/v1/user/repos", &json!({"name": "fleet", "private": true, "default_branch": "main"}));
        this
    }

    fn url(&self) -> String {
        format!("{}/bot/fleet.git", self.api.url)
    }

    fn ca_file(&self) -> String {
        format!("{}/ca.crt", self.home.dir.display())
    }

    /// A checkout of a repository with two Deployments, and the token in its environment.
    fn checkout(&self) -> Sandbox {
        let mut sandbox =
            Sandbox::with(&[("web.yaml", &deployment("web", 3)), ("other.yaml", &deployment("other", 1))]);
        sandbox.commit();
        sandbox.git(&format!("remote add origin {}", self.url().replace("://", &format!("://bot:{}@", self.token))));
        sandbox.git(&format!("config http.sslCAInfo {}", self.ca_file()));
        sandbox.publish();
        sandbox.set("PDBOPS_GIT_TOKEN", &self.token);
        wait_for("the first push", 60, || self.api.get(REPO)["empty"] == false);
        sandbox
    }

    fn pulls(&self) -> Vec<Value> {
        list(&self.api.get(&format!("{REPO}/pulls?state=all&sort=oldest"))).to_vec()
    }

    fn lifecycle(&self, sandbox: &Sandbox, flags: &str) {
        self.api.ok("POST", &format!("{REPO}/labels"), &json!({"name": "budgets", "color": "#00aabb"}));
        let push = format!("push --branch proposal --base main --pull-request --label budgets {flags}");
        let rescale = |replicas| {
            sandbox.write("web.yaml", deployment("web", replicas));
            sandbox.publish();
            sandbox.pdbops(&push).ok().never_says(&self.token)
        };
        sandbox.pdbops(&push).ok().says("Opened pull request");
        rescale(8).says("Updated pull request");
        let (tip, pull) = (sandbox.tip("proposal"), self.pulls().remove(0));
        assert!(
            text(&pull["body"]).contains("minAvailable 6, for 8 replicas") && pull["labels"][0]["name"] == "budgets"
        );
        sandbox.pdbops(&push).ok().says("Up to date");
        assert_eq!(sandbox.tip("proposal"), tip);

        wait_for("the merge", 60, || {
            self.api.send("POST", &format!("{REPO}/pulls/1/merge"), &json!({"Do": "squash"})).0 == 200
        });
        sandbox.pdbops(&push).ok().says("Nothing was pushed").never_says("pull request");
        sandbox.git("pull -q origin main");
        rescale(3).says("Opened pull request");
        rescale(8).says("Closed pull request");
        assert_eq!(
            self.pulls().iter().map(|pull| json!([pull["state"], pull["merged"]])).collect::<Vec<_>>(),
            [json!(["closed", true]), json!(["closed", false])]
        );
    }
}

#[test]
fn over_http() {
    let gitea = Gitea::start("http");
    let mut sandbox = gitea.checkout();
    let repo = format!("--repo {}", gitea.url());
    gitea.lifecycle(&sandbox, &repo);

    for (replicas, said) in [(2, "Added a comment"), (4, "Updated the comment")] {
        sandbox.write("web.yaml", deployment("web", replicas));
        sandbox.pdbops(&format!("plan --comment --pr 2 {repo}")).ok().says(said);
    }
    let comments = gitea.api.get(&format!("{REPO}/issues/2/comments"));
    assert!(matches!(list(&comments), [only] if text(&only["body"]).contains("for 4 replicas")), "{comments}");

    sandbox.publish();
    gitea.api.ok("POST", &format!("{REPO}/branch_protections"), &json!({"rule_name": "main", "enable_push": false}));
    sandbox.pdbops(&format!("push --branch main {repo}")).exits(2).says("refused the push to main").says("protected");
    sandbox.set("PDBOPS_GIT_TOKEN", "not-the-token");
    sandbox.pdbops(&format!("push --branch budgets {repo}")).exits(2).says("refused the token");
}

#[test]
fn over_ssh_with_signed_commits() {
    let gitea = Gitea::start("http");
    let mut sandbox = gitea.checkout();
    sandbox.pipe("ssh-keygen -q -t ed25519 -N '' -f ../key && ssh-keygen -q -t ecdsa -N locked-key -f ../signing && ssh-keygen -q -t ed25519 -N '' -f ../stranger", "sh").ok();
    gitea.api.ok("POST", "/api/v1/user/keys", &json!({"title": "test", "key": sandbox.read("../key.pub")}));
    let host = |key: String| format!("[127.0.0.1]:{} {key}", gitea.ssh_port);
    sandbox.write("../known", host(gitea.home.read("host-key.pub")));
    sandbox.write("../changed", host(sandbox.read("../stranger.pub")));
    sandbox.write(
        "../signers",
        format!("pdbops@localhost {}pdbops@localhost {}", sandbox.read("../signing.pub"), sandbox.read("../key.pub")),
    );
    let repo = format!("--repo ssh://git@127.0.0.1:{}/bot/fleet.git", gitea.ssh_port);
    gitea.lifecycle(
        &sandbox,
        &format!(
            "{repo} --ssh-key ../key --known-hosts ../known --signing-key ../key --forge-url {}/api/v1",
            gitea.api.url
        ),
    );
    sandbox.fetched("-c gpg.ssh.allowedSignersFile=../signers verify-commit origin/proposal");

    let push = format!("push --branch budgets {repo}");
    sandbox
        .pdbops(&format!("{push} --ssh-key ../key --known-hosts ../changed"))
        .exits(2)
        .says("is unknown, or has changed");
    sandbox.pdbops(&format!("{push} --ssh-key ../key")).exits(2).says("is unknown, or has changed");
    sandbox
        .pdbops(&format!("{push} --ssh-key ../stranger --known-hosts ../known"))
        .exits(2)
        .says("accepted no SSH key");
    sandbox.pdbops(&format!("{push} --signing-key ../signing")).exits(2).says("it is locked");

    sandbox.write("../home/.ssh/known_hosts", sandbox.read("../known"));
    sandbox.run("ssh-keygen -H -f ../home/.ssh/known_hosts").ok();
    let socket = sandbox.outside("agent");
    let _agent = Daemon::start(&gitea.home, "agent", &format!("ssh-agent -D -a {socket}"));
    sandbox.set("SSH_AUTH_SOCK", &socket);
    sandbox.set("PDBOPS_KEY_PASSPHRASE", "locked-key");
    wait_for("the agent", 30, || sandbox.run("ssh-add ../key").code == 0);
    sandbox.pdbops(&format!("{push} --signing-key ../signing")).ok().says("Pushed");
    sandbox.fetched("-c gpg.ssh.allowedSignersFile=../signers verify-commit origin/budgets");
}

#[test]
fn over_https_with_a_private_authority_and_a_proxy() {
    let gitea = Gitea::start("https");
    let mut sandbox = gitea.checkout();
    let push = format!("push --branch proposal --base main --pull-request --forge gitea --repo {}", gitea.url());
    sandbox.pdbops(&push).exits(2).says("is not trusted");

    let (tunnels, port) = (Arc::new(AtomicU32::new(0)), gitea.port);
    let counter = tunnels.clone();
    let proxy = Listener::start(move |mut client| {
        let (mut head, mut byte) = (Vec::new(), [0]);
        while !head.ends_with(b"\r\n\r\n") && client.read_exact(&mut byte).is_ok() {
            head.push(byte[0]);
        }
        if head.starts_with(format!("CONNECT 127.0.0.1:{port} ").as_bytes())
            && client.write_all(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n").is_ok()
        {
            counter.fetch_add(1, Ordering::SeqCst);
            relay(client, port, |_| false);
        }
    });
    sandbox.set("HTTPS_PROXY", &format!("http://127.0.0.1:{}", proxy.port));
    sandbox.pdbops(&format!("{push} --ca-file {}", gitea.ca_file())).ok().says("Opened pull request");
    // Listing refs, fetching, pushing, and the API.
    assert!(tunnels.load(Ordering::SeqCst) >= 4);
}

#[test]
fn a_chart_comes_from_an_oci_registry() {
    let gitea = Gitea::start("http");
    let (sandbox, registry) = (Sandbox::from_fixture("gitops"), format!("127.0.0.1:{}", gitea.port));
    sandbox.pipe(&gitea.token, &format!("helm registry login {registry} --plain-http -u bot --password-stdin")).ok();
    sandbox.run("helm package charts/queue -d ..").ok();
    sandbox.run(&format!("helm push ../queue-1.2.3.tgz oci://{registry}/bot --plain-http")).ok();
    let source = object(
        "source.toolkit.fluxcd.io/v1",
        "OCIRepository",
        "jobs/queue",
        &format!("spec: {{url: 'oci://{registry}/bot/queue', ref: {{tag: 1.2.3}}, insecure: true}}"),
    );
    sandbox.write(
        "oci.yaml",
        source
            + &object(
                "helm.toolkit.fluxcd.io/v2",
                "HelmRelease",
                "jobs/mail",
                "spec: {chartRef: {kind: OCIRepository, name: queue}}",
            ),
    );
    assert_eq!(sandbox.pdbops("render oci.yaml --remote").ok().budgets(), ["jobs/mail-queue-pdbops minAvailable=1"]);
}
