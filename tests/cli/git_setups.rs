//! The ways in which people and CI systems set git up, against the real `git http-backend`.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

use crate::support::Sandbox;
use crate::support::manifests::*;
use crate::support::servers::{Listener, Reply, Server, TOKEN, git_backend};

/// A checkout, and the URL of its origin on a server that wants the token.
fn served() -> (Sandbox, Server, String) {
    let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 3))]);
    sandbox.with_origin();
    let server = Server::git(sandbox.top.path().to_owned());
    let url = format!("{}/origin.git", server.url);
    (sandbox, server, url)
}

#[track_caller]
fn assert_pushes(sandbox: &Sandbox, flags: &str) {
    let branch = format!("budgets-{}", fastrand::u32(..));
    sandbox
        .pdbops(&format!("push --branch {branch} {flags}"))
        .ok()
        .says("Pushed")
        .never_says(TOKEN);
}

#[test]
fn gitlab_s_token_beats_the_job_token_in_origin() {
    let (mut sandbox, server, url) = served();
    sandbox.git(&format!(
        "remote set-url origin {}",
        url.replace("://", "://gitlab-ci-token:job-token@")
    ));
    sandbox.set("CI_SERVER_URL", &server.url);
    sandbox.set("GITLAB_TOKEN", TOKEN);
    assert_pushes(&sandbox, "");
}

#[test]
fn every_helper_is_asked_and_the_checkout_s_config_counts() {
    let (sandbox, _server, url) = served();
    sandbox.fake_program(
        "git-credential-knows",
        &format!("echo username=bot; echo password={TOKEN}"),
    );
    sandbox.fake_program("git-credential-silent", "true");
    sandbox.git("config --add credential.helper knows");
    sandbox.git("config --add credential.helper silent");
    assert_pushes(&sandbox, &format!("--repo {url}"));
}

#[test]
fn an_extra_header_goes_to_its_own_host_only() {
    let (sandbox, server, url) = served();
    let header = format!(
        "AUTHORIZATION: basic {}",
        BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"))
    );
    let config = sandbox.read(".git/config");
    let with_header = |prefix: &str| {
        sandbox.write(
            ".git/config",
            format!("{config}[http \"{prefix}\"]\nextraheader = {header}\n"),
        )
    };

    with_header(&format!("{}/", server.url));
    assert_pushes(&sandbox, &format!("--repo {url}"));
    with_header(&server.url[..server.url.len() - 1]);
    sandbox
        .pdbops(&format!("push --branch other --repo {url}"))
        .exits(2)
        .says("asks for credentials");
}

#[test]
fn other_extra_headers_are_sent_as_they_are() {
    let (mut sandbox, _, _) = served();
    let root = sandbox.top.path().to_owned();
    let gate = Server::start(move |request| match request.header("X-Gate") {
        "open" => git_backend(&root, request),
        _ => Reply::json(403, &Value::Null),
    });
    sandbox.set("PDBOPS_GIT_TOKEN", TOKEN);
    sandbox.write("../home/.gitconfig", "[http]\nextraHeader = X-Gate: open\n");
    assert_pushes(&sandbox, &format!("--repo {}/origin.git", gate.url));
}

#[test]
fn the_token_goes_where_instead_of_leads() {
    let (mut sandbox, server, _) = served();
    sandbox.set("PDBOPS_GIT_TOKEN", TOKEN);
    let rules = format!(
        "[url \"{}/\"]\ninsteadOf = git@git.example:\ninsteadOf = https://git.example/\n",
        server.url
    );
    sandbox.write("../home/.gitconfig", rules);
    assert_pushes(&sandbox, "--repo git@git.example:origin.git");
    assert_pushes(&sandbox, "--repo https://git.example/origin.git");
}

#[test]
fn no_proxy_takes_a_range() {
    let counting = || {
        let connections = Arc::new(AtomicU32::new(0));
        let count = connections.clone();
        let listener = Listener::start(move |_| {
            count.fetch_add(1, Ordering::SeqCst);
        });
        (listener, move || connections.swap(0, Ordering::SeqCst) > 0)
    };
    let ((proxy, proxy_was_asked), (server, server_was_asked)) = (counting(), counting());
    let mut sandbox = Sandbox::new();
    let push = format!(
        "push --branch budgets --repo https://127.0.0.1:{}/origin.git",
        server.port
    );

    sandbox.set("https_proxy", &format!("127.0.0.1:{}", proxy.port));
    sandbox.pdbops(&push).exits(2);
    assert_eq!((proxy_was_asked(), server_was_asked()), (true, false));

    sandbox.set("NO_PROXY", "git.example, 127.0.0.0/8");
    sandbox.pdbops(&push).exits(2);
    assert_eq!((proxy_was_asked(), server_was_asked()), (false, true));
}

#[test]
fn stock_git_serves_a_commit_by_its_id() {
    let (mut sandbox, _server, url) = served();
    sandbox.set("PDBOPS_GIT_TOKEN", TOKEN);
    let earlier = sandbox.tip("main");
    sandbox.write("web.yaml", deployment("web", 8));
    sandbox.publish();

    let at = |id: &str| sandbox.pdbops(&format!("push --branch budgets --repo {url} --ref {id}"));
    at(&sandbox.tip("main")).ok().says("for 8 replicas");
    at(&earlier).ok().says("6 → 2, for 3 replicas");
    at(&"1".repeat(40))
        .exits(2)
        .says("leads to the commit 1111");
}

#[test]
fn the_cronjob_takes_the_flags_of_a_proposal_and_warns_of_its_image() {
    let init = |flags: &str| Sandbox::new().pdbops(&format!("init cronjob --env prod {flags}"));
    let https = "--repo https://x-bitbucket-api-token-auth@git.example/o/r.git";
    init(https)
        .ok()
        .says("no `--image` is given")
        .says("value: x-bitbucket-api-token-auth")
        .says("ttlSecondsAfterFinished");

    let run = init(&format!("{https} --image a --base main --pull-request --status s.json --metrics-push http://gateway:9091")).ok();
    for argument in [
        "--branch=pdbops/prod",
        "--base=main",
        "--pull-request",
        "--status=s.json",
        "--metrics-push=http://gateway:9091",
    ] {
        assert!(run.out.contains(argument), "{argument}");
    }
    assert_eq!(run.err, "");

    init("--repo git@git.example:o/r.git --base main --pull-request")
        .says("PDBOPS_SSH_KEY")
        .says("PDBOPS_GIT_TOKEN");
    init(&format!("{https} --github-app"))
        .says("PDBOPS_GITHUB_APP_KEY")
        .says("mountPath: /etc/pdbops")
        .never_says("PDBOPS_GIT_TOKEN");
    init(&format!("{https} --metrics-push http://a:hunter2@gateway"))
        .exits(2)
        .never_says("hunter2");
}

#[test]
fn flux_gets_a_secret_that_suits_the_url() {
    let init = |url: &str| {
        Sandbox::new()
            .pdbops(&format!("init flux --repo {url}"))
            .ok()
    };
    let run = init("https://git.example/o/r.git").says("--password=TOKEN");
    assert_eq!(run.documents()[0]["spec"]["secretRef"]["name"], "pdbops");
    init("git@git.example:o/r.git")
        .says("flux create secret git")
        .never_says("TOKEN");
}

#[test]
fn the_cronjob_gets_no_status_file_that_push_would_refuse() {
    for (path, cause) in [
        ("pdbs/prod/s.json", "in the output directory"),
        ("../s.json", "inside the repository"),
    ] {
        Sandbox::new()
            .pdbops(&format!(
                "init cronjob --env prod --repo https://git.example/o/r.git --status {path}"
            ))
            .exits(2)
            .says(cause);
    }
}
