//! Pull requests, comments, credentials and refusals on a real Gitea.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};

use crate::support::gitea::{Gitea, REPO};
use crate::support::manifests::*;
use crate::support::programs::{Api, Daemon, wait_for};
use crate::support::servers::{Listener, relay};
use crate::support::{PROJECT, Sandbox, list, text};

impl Gitea {
    /// Takes one pull request from opened to merged, and a second one from opened to closed.
    fn check_pull_request_lifecycle(&self, sandbox: &Sandbox, flags: &str) {
        let label = json!({"name": "budgets", "color": "#00aabb"});
        self.api.ok("POST", &format!("{REPO}/labels"), &label);
        let push =
            format!("push --branch proposal --base main --pull-request --label budgets {flags}");
        let rescale = |replicas| {
            sandbox.write("web.yaml", deployment("web", replicas));
            sandbox.publish();
            sandbox.pdbops(&push).ok().never_says(&self.token)
        };

        sandbox.pdbops(&push).ok().says("Opened pull request");
        rescale(8).says("Updated pull request");
        let pull = self.pulls().remove(0);
        assert!(text(&pull["body"]).contains("minAvailable 6, for 8 replicas"));
        assert_eq!(pull["labels"][0]["name"], "budgets");

        let tip = sandbox.tip("proposal");
        sandbox.pdbops(&push).ok().says("Up to date");
        assert_eq!(sandbox.tip("proposal"), tip);

        self.squash_merge(1);
        sandbox
            .pdbops(&push)
            .ok()
            .says("Nothing was pushed")
            .never_says("pull request");

        sandbox.git("pull -q origin main");
        rescale(3).says("Opened pull request");
        rescale(8).says("Closed pull request");
        let states: Vec<Value> = self
            .pulls()
            .iter()
            .map(|pull| json!([pull["state"], pull["merged"]]))
            .collect();
        assert_eq!(states, [json!(["closed", true]), json!(["closed", false])]);
    }
}

#[test]
fn over_http() {
    let gitea = Gitea::start("http");
    let mut sandbox = gitea.checkout();
    let repo = format!("--repo {}", gitea.url());
    gitea.check_pull_request_lifecycle(&sandbox, &repo);

    for (replicas, message) in [(2, "Added a comment"), (4, "Updated the comment")] {
        sandbox.write("web.yaml", deployment("web", replicas));
        sandbox
            .pdbops(&format!("plan --comment --pr 2 {repo}"))
            .ok()
            .says(message);
    }
    let comments = gitea.api.get(&format!("{REPO}/issues/2/comments"));
    assert!(
        matches!(list(&comments), [only] if text(&only["body"]).contains("for 4 replicas")),
        "{comments}"
    );

    sandbox.publish();
    gitea.api.ok(
        "POST",
        &format!("{REPO}/branch_protections"),
        &json!({"rule_name": "main", "enable_push": false}),
    );
    sandbox
        .pdbops(&format!("push --branch main {repo}"))
        .exits(2)
        .says("refused the push to main")
        .says("protected");

    sandbox.set("PDBOPS_GIT_TOKEN", "not-the-token");
    sandbox
        .pdbops(&format!("push --branch budgets {repo}"))
        .exits(2)
        .says("refused the token");
}

#[test]
fn people_s_drafts_closes_and_comments_are_respected() {
    let gitea = Gitea::start("http");
    let mut sandbox = gitea.checkout();
    let (push, pull) = (
        "push --branch proposal --base main --pull-request",
        format!("{REPO}/pulls/1"),
    );
    sandbox.pdbops(push).ok();
    gitea.api.ok("PATCH", &pull, &json!({"title": "WIP: wait"}));
    sandbox.pdbops(push).ok().says("Updated pull request");
    assert_eq!(gitea.api.get(&pull)["draft"], true);

    gitea.api.ok("PATCH", &pull, &json!({"state": "closed"}));
    sandbox.pdbops(push).ok().says("Left closed");
    sandbox.git("push -q origin :proposal");
    sandbox.pdbops(push).ok().says("Left closed");
    sandbox.write("web.yaml", deployment("web", 8));
    sandbox.publish();
    sandbox.pdbops(push).ok().says("Opened pull request");

    // A reader copies our comment from the first pull request to the second.
    sandbox.pdbops("plan --comment --pr 1").ok();
    let copy = json!({"body": gitea.api.get(&format!("{REPO}/issues/1/comments"))[0]["body"]});
    gitea.admin("user create --username reader --random-password --email reader@example.invalid --must-change-password=false");
    gitea.api.ok(
        "PUT",
        &format!("{REPO}/collaborators/reader"),
        &json!({"permission": "read"}),
    );
    let reader = Api::new(
        gitea.api.url.clone(),
        format!("token {}", gitea.new_token("reader", "all")),
    );
    reader.ok("POST", &format!("{REPO}/issues/2/comments"), &copy);

    sandbox
        .pdbops("plan --comment --pr 2")
        .ok()
        .says("Added a comment");
    sandbox.set(
        "PDBOPS_GIT_TOKEN",
        &gitea.new_token("bot", "write:repository,write:issue"),
    );
    sandbox.write("web.yaml", deployment("web", 4));
    sandbox
        .pdbops("plan --comment --pr 2")
        .ok()
        .says("Updated the comment");
    assert_eq!(
        gitea.api.get(&format!("{REPO}/issues/2/comments"))[0]["body"],
        copy["body"]
    );
}

/// Writes these files beside the checkout:
///
/// - `key`, an SSH key that Gitea accepts; `stranger`, one that it does not
/// - `signing`, a key with a passphrase
/// - `known`, with Gitea's host key; `changed`, with another key for that host
/// - `signers`, with which git verifies commits that `key` or `signing` signed
fn set_up_ssh(gitea: &Gitea, sandbox: &Sandbox) {
    let script = "
        ssh-keygen -q -t ed25519 -N '' -f ../key
        ssh-keygen -q -t ecdsa -N locked-key -f ../signing
        ssh-keygen -q -t ed25519 -N '' -f ../stranger";
    sandbox.pipe(script, "sh -e").ok();
    let [key, signing, stranger] =
        ["key", "signing", "stranger"].map(|name| sandbox.read(&format!("../{name}.pub")));
    gitea.api.ok(
        "POST",
        "/api/v1/user/keys",
        &json!({"title": "test", "key": key}),
    );

    let host = format!("[127.0.0.1]:{}", gitea.ssh_port);
    let host_key = gitea.home.read("host-key.pub");
    sandbox.write("../known", format!("{host} {host_key}"));
    sandbox.write("../changed", format!("{host} {stranger}"));
    sandbox.write(
        "../signers",
        format!("pdbops@localhost {signing}pdbops@localhost {key}"),
    );
}

#[test]
fn an_rsa_key_is_refused_for_signing_before_anything_is_pushed() {
    let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 3))]);
    sandbox.with_origin();
    sandbox
        .pipe("ssh-keygen -q -t rsa -b 2048 -N '' -f ../rsa", "sh -e")
        .ok();
    sandbox
        .pdbops("push --branch budgets --signing-key ../rsa")
        .exits(2)
        .says("use an ed25519 or ecdsa-p256 key");
    assert_eq!(sandbox.git("ls-remote origin budgets"), "");
}

#[test]
fn over_ssh_with_signed_commits() {
    let gitea = Gitea::start("http");
    let mut sandbox = gitea.checkout();
    set_up_ssh(&gitea, &sandbox);

    let repo = format!(
        "--repo ssh://git@127.0.0.1:{}/bot/fleet.git",
        gitea.ssh_port
    );
    let flags = format!(
        "{repo} --ssh-key ../key --known-hosts ../known --signing-key ../key \
         --forge-url {}/api/v1",
        gitea.api.url
    );
    gitea.check_pull_request_lifecycle(&sandbox, &flags);
    sandbox.fetched("-c gpg.ssh.allowedSignersFile=../signers verify-commit origin/proposal");

    let push = format!("push --branch budgets {repo}");
    for (flags, error) in [
        (
            "--ssh-key ../key --known-hosts ../changed",
            "is unknown, or has changed",
        ),
        ("--ssh-key ../key", "is unknown, or has changed"),
        (
            "--ssh-key ../stranger --known-hosts ../known",
            "accepted no SSH key",
        ),
        ("--signing-key ../signing", "it is locked"),
    ] {
        sandbox
            .pdbops(&format!("{push} {flags}"))
            .exits(2)
            .says(error);
    }

    // With no flags for SSH, the key comes from the agent, and the host key from a hashed file.
    sandbox.write("../home/.ssh/known_hosts", sandbox.read("../known"));
    sandbox
        .run("ssh-keygen -H -f ../home/.ssh/known_hosts")
        .ok();
    let socket = sandbox.outside("agent");
    let _agent = Daemon::start(&gitea.home, "agent", &format!("ssh-agent -D -a {socket}"));
    sandbox.set("SSH_AUTH_SOCK", &socket);
    sandbox.set("PDBOPS_KEY_PASSPHRASE", "locked-key");
    wait_for("the agent", 30, || sandbox.run("ssh-add ../key").code == 0);
    sandbox
        .pdbops(&format!("{push} --signing-key ../signing"))
        .ok()
        .says("Pushed");
    sandbox.fetched("-c gpg.ssh.allowedSignersFile=../signers verify-commit origin/budgets");
}

/// Reads a request to an HTTP proxy, and accepts it if it is a CONNECT to this port on loopback.
fn accept_tunnel(client: &mut TcpStream, port: u16) -> bool {
    let mut head = Vec::new();
    let mut byte = [0];
    while !head.ends_with(b"\r\n\r\n") && client.read_exact(&mut byte).is_ok() {
        head.push(byte[0]);
    }
    if !head.starts_with(format!("CONNECT 127.0.0.1:{port} ").as_bytes()) {
        return false;
    }
    let answer = b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n";
    client.write_all(answer).is_ok()
}

#[test]
fn over_https_with_a_private_authority_and_a_proxy() {
    let gitea = Gitea::start("https");
    let mut sandbox = gitea.checkout();
    let push = format!(
        "push --branch proposal --base main --pull-request --forge gitea --repo {}",
        gitea.url()
    );
    sandbox.pdbops(&push).exits(2).says("is not trusted");

    let port = gitea.port;
    let tunnels = Arc::new(AtomicU32::new(0));
    let counter = tunnels.clone();
    let proxy = Listener::start(move |mut client| {
        if accept_tunnel(&mut client, port) {
            counter.fetch_add(1, Ordering::SeqCst);
            relay(client, port, |_| false);
        }
    });
    sandbox.set("HTTPS_PROXY", &format!("http://127.0.0.1:{}", proxy.port));
    sandbox
        .pdbops(&format!("{push} --ca-file {}", gitea.ca_file()))
        .ok()
        .says("Opened pull request");

    // Listing refs, fetching, pushing and the API each need a tunnel.
    assert!(tunnels.load(Ordering::SeqCst) >= 4);
}

#[test]
fn a_chart_comes_from_an_oci_registry() {
    let gitea = Gitea::start("http");
    let sandbox = Sandbox::from_fixture("gitops");
    let registry = format!("127.0.0.1:{}", gitea.port);

    let login = format!("helm registry login {registry} --plain-http -u bot --password-stdin");
    sandbox.pipe(&gitea.token, &login).ok();
    sandbox.run("helm package charts/queue -d ..").ok();
    let upload = format!("helm push ../queue-1.2.3.tgz oci://{registry}/bot --plain-http");
    sandbox.run(&upload).ok();

    let url = format!("oci://{registry}/bot/queue");
    let source = object(
        "source.toolkit.fluxcd.io/v1",
        "OCIRepository",
        "jobs/queue",
        &format!("spec: {{url: '{url}', ref: {{tag: 1.2.3}}, insecure: true}}"),
    );
    let release = object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        "jobs/mail",
        "spec: {chartRef: {kind: OCIRepository, name: queue}}",
    );
    sandbox.write("oci.yaml", source + &release);

    assert_eq!(
        sandbox.pdbops("render oci.yaml --remote").ok().budgets(),
        ["jobs/mail-queue-pdbops minAvailable=1"]
    );

    sandbox.edit("oci.yaml", "{chartRef:", "{values: {budget: 2}, chartRef:");
    sandbox.pdbops("write oci.yaml --remote --fix").ok();
    assert!(
        sandbox
            .read("oci.yaml")
            .contains("{values: {budget: 1}, chartRef:")
    );
}

#[test]
fn a_pull_request_carries_a_fix_in_a_values_file() {
    let gitea = Gitea::start("http");
    let sandbox = gitea.checkout();
    sandbox
        .run(&format!("cp -R {PROJECT}/fixtures/gitops/charts ."))
        .ok();
    sandbox.write("prod.yaml", "budget: 2 # both\npassword: opensesame\n");
    sandbox.write(
        "pdbops.yaml",
        "charts: [{path: charts/queue, release: mail, namespace: jobs, values: [prod.yaml]}]",
    );
    sandbox.publish();

    sandbox
        .pdbops("push --fix --branch proposal --base main --pull-request")
        .ok()
        .says("Opened pull request");
    let body = text(&gitea.pulls()[0]["body"]).replace('\\', "");
    assert!(
        body.contains(
            "jobs/mail: minAvailable 2 → 1, for 2 replicas, through `budget` in prod.yaml:1"
        ),
        "{body}"
    );
    assert!(!body.contains("opensesame"));
    assert_eq!(
        sandbox.fetched("show origin/proposal:prod.yaml"),
        "budget: 1 # both\npassword: opensesame"
    );
}

#[test]
fn three_owners_pull_requests_merge_and_one_that_is_no_longer_needed_is_closed() {
    let gitea = Gitea::start("http");
    let sandbox = gitea.checkout();
    let blocked = |team: &str, workload: String| {
        annotated(&workload, &format!("team: {team}")) + &budget(team, "maxUnavailable: 0", team)
    };
    let shared =
        blocked("cart", deployment("cart", 3)) + &blocked("search", deployment("search", 3));
    sandbox.write("shared.yaml", shared);
    sandbox.write("data.yaml", blocked("data", stateful_set("data", 1)));
    sandbox.write("ads.yaml", blocked("ads", deployment("ads", 3)));
    sandbox.publish();

    let push = "push --fix=all --base main --branch pdbops/fix --split-by owner --pull-request";
    sandbox.pdbops(push).ok();
    let pulls = gitea.pulls();
    let titles = pulls
        .iter()
        .map(|it| format!("{}: {}", text(&it["head"]["ref"]), text(&it["title"])));
    assert_eq!(
        Vec::from_iter(titles),
        [
            "pdbops/fix: Update disruption budgets: 1 budget added",
            "pdbops/fix-ads: Unblock node drains for ads: shop/ads",
            "pdbops/fix-cart: Unblock node drains for cart: shop/cart",
            "pdbops/fix-data: Unblock node drains for data: shop/data",
            "pdbops/fix-search: Unblock node drains for search: shop/search",
        ]
    );
    let body = text(&pulls[3]["body"]);
    assert!(
        body.contains("whose only pod holds data") && !body.contains("cart"),
        "{body}"
    );

    sandbox.remove("ads.yaml");
    sandbox.publish();
    sandbox.pdbops(push).ok().says("Closed pull request");
    assert_eq!(gitea.pulls()[1]["state"], "closed");

    for number in [5, 1, 4, 3] {
        gitea.squash_merge(number);
    }
    sandbox.git("pull -q origin main");
    sandbox.pdbops("check --fail-on warning").ok();
    sandbox
        .pdbops(push)
        .ok()
        .never_says("Pushed")
        .never_says("Opened");
}
