//! What a job must notice or refuse, with a real cluster, real renderers and real TLS.

use std::net::TcpStream;

use serde_json::json;

use crate::support::control_plane::ControlPlane;
use crate::support::manifests::*;
use crate::support::programs::{Daemon, tools};
use crate::support::servers::free_port;
use crate::support::{PDBOPS, Sandbox};

const WEB: &str = "pdbs/prod/shop/web-pdbops.yaml";

/// A cluster with `web`, and a repo with this config that has it too.
fn cluster_and_repo(config: &str) -> (ControlPlane, Sandbox) {
    let plane = ControlPlane::start("main");
    plane.apply(&(object("v1", "Namespace", "shop", "") + &deployment("web", 8)));
    let mut sandbox = Sandbox::with(&[
        ("pdbops.yaml", config),
        ("apps/web.yaml", &deployment("web", 8)),
    ]);
    sandbox.set("KUBECONFIG", &plane.kubeconfig);
    sandbox.with_origin();
    (plane, sandbox)
}

#[test]
fn a_deleted_budget_that_is_not_pruned_is_reported_and_counts_as_blocking() {
    let (plane, sandbox) = cluster_and_repo("notAppliedAfter: 1s\n");
    let job = "push --cluster --env prod --branch budgets --format json --metrics-file ../metrics";
    let blocking = || {
        sandbox
            .read("../metrics")
            .contains("pdbops_blocking_workloads{environment=\"prod\"} 1")
    };
    sandbox.pdbops(job).ok();
    plane.apply(&sandbox.fetched(&format!("show origin/budgets:{WEB}")));

    plane.apply(&budget("web", "maxUnavailable: 1", "web"));
    assert_eq!(sandbox.pdbops(job).ok().errors_and_warnings(), [""; 0]);
    assert!(!blocking());

    std::thread::sleep(std::time::Duration::from_secs(2));
    let late = sandbox
        .pdbops(job)
        .ok()
        .says("was deleted in git over 1s ago, and is still in the cluster");
    assert_eq!(
        late.errors_and_warnings(),
        ["not-applied", "overlapping-budgets"]
    );
    assert!(blocking());

    plane.kubectl("", "delete pdb -n shop web-pdbops").ok();
    assert_eq!(sandbox.pdbops(job).ok().errors_and_warnings(), [""; 0]);
}

#[test]
fn a_traced_job_reports_a_budget_that_a_run_from_the_repo_has_deleted() {
    let (plane, sandbox) =
        cluster_and_repo("notAppliedAfter: 1s\nenvironments: [{name: prod, paths: [apps]}]\n");
    sandbox.write("apps/api.yaml", deployment("api", 3));
    sandbox.pdbops("write").ok();
    plane.apply(&sandbox.read(WEB));
    sandbox.write("apps/web.yaml", deployment("web", 1));
    sandbox.pdbops("write").ok();
    sandbox.commit();
    sandbox.git("push origin main");

    std::thread::sleep(std::time::Duration::from_secs(2));
    sandbox
        .pdbops("push --cluster --trace . --fix --base main --branch fix")
        .ok()
        .says("budget shop/web-pdbops was deleted in git over 1s ago")
        .says("budget shop/api-pdbops was committed over 1s ago");
}

#[test]
fn of_a_run_from_the_repo_and_one_from_the_cluster_the_second_stops() {
    let (plane, sandbox) = cluster_and_repo("environments: [{name: prod, paths: [apps]}]\n");
    let (from_repo, from_cluster) = ("write", "write --cluster --env prod");
    plane
        .kubectl("", "scale -n shop deployment/web --replicas=12")
        .ok();

    // The cluster's count for 12 replicas blocks the 8 in git, which `check` then reports.
    for (first, second, says, check_exit) in [
        (from_repo, from_cluster, "from the repo", 0),
        (from_cluster, from_repo, "from the cluster", 1),
    ] {
        sandbox.pdbops(first).ok();
        let written = sandbox.contents("pdbs");
        sandbox
            .pdbops(second)
            .exits(2)
            .says(says)
            .says("would undo each other");
        sandbox
            .pdbops(&second.replace("write", "check"))
            .exits(check_exit)
            .never_says("undo each other")
            .never_says("stale-budget");
        assert_eq!(sandbox.contents("pdbs"), written);
        sandbox.run("rm -r pdbs").ok();
    }

    // What a traced run has learnt stays, whoever reads the cluster next.
    sandbox.pdbops("write --cluster --trace .").ok();
    assert!(sandbox.read(WEB).contains("maxUnavailable: 25%"));
    sandbox.pdbops("plan --cluster --env prod --exit-code").ok();
}

#[test]
fn a_renamed_job_takes_its_moved_budgets_over_before_and_after_the_sync() {
    let (plane, sandbox) = cluster_and_repo("");
    sandbox.pdbops("write --cluster --env prod").ok();
    plane.apply(&sandbox.read(WEB));
    sandbox.run("mv pdbs/prod pdbs/live").ok();

    sandbox.pdbops("write --cluster --env live").ok();
    sandbox.pdbops("plan --cluster --env live --exit-code").ok();
    assert!(
        sandbox
            .read(&WEB.replace("prod", "live"))
            .contains("pdbops.dev/source: live")
    );
}

#[test]
fn a_push_starts_again_if_its_source_moves_on_while_it_renders() {
    let sandbox = Sandbox::with(&[
        ("apps/kustomization.yaml", "resources: [web.yaml]\n"),
        ("apps/web.yaml", &deployment("web", 8)),
    ]);
    let origin = sandbox.with_origin();
    sandbox.write("apps/web.yaml", deployment("web", 3));
    sandbox.commit();

    let (directory, once) = (sandbox.dir.display(), sandbox.outside("once"));
    let land = format!(
        "[ $1 = build ] && mkdir {once} 2>/dev/null && git -C {directory} push -q {origin} HEAD:main"
    );
    sandbox.fake_program(
        "kustomize",
        &format!("{land}\nexec {}/kustomize \"$@\"", tools("main")),
    );
    sandbox.run(&format!("{PDBOPS} push --branch budgets")).ok();
    assert!(
        sandbox
            .fetched("show origin/budgets:pdbs/shop/web-pdbops.yaml")
            .contains("minAvailable: 2")
    );
    assert_eq!(sandbox.git("rev-list --count origin/budgets"), "1");
}

/// The server's is self-signed and marked as an authority. The client's is of X.509 version 1, having no extensions.
const MAKE_CERTIFICATES: &str = "
openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=server -addext subjectAltName=IP:127.0.0.1 -keyout tls.key -out tls.crt
openssl req -newkey rsa:2048 -nodes -subj /CN=me -keyout me.key -out me.csr
openssl x509 -req -in me.csr -CA tls.crt -CAkey tls.key -out me.crt
openssl x509 -in me.crt -text | grep 'Version: 1 '
";

/// Answers each request with a page that is no JSON, once the handshake has passed.
fn tls_server(sandbox: &Sandbox, flags: &str) -> (Daemon, String) {
    sandbox.pipe(MAKE_CERTIFICATES, "sh -e").ok();
    let port = free_port();
    let line = format!(
        "openssl s_server -accept 127.0.0.1:{port} -cert tls.crt -key tls.key -www {flags}"
    );
    let server = Daemon::start(sandbox, "tls", &line)
        .until(|| TcpStream::connect(("127.0.0.1", port)).is_ok());
    (server, format!("https://127.0.0.1:{port}"))
}

#[test]
fn a_forge_may_have_a_self_signed_certificate() {
    let mut sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 3))]);
    sandbox.set("PDBOPS_GIT_TOKEN", "a-token");
    let (_server, url) = tls_server(&sandbox, "");
    let comment = format!("plan --comment --pr 1 --repo {url}/ops/shop.git --forge github");
    sandbox.pdbops(&comment).exits(2).says("certificate");
    sandbox
        .pdbops(&format!("{comment} --ca-file tls.crt"))
        .exits(2)
        .says("did not answer with a list");
}

#[test]
fn a_client_certificate_may_be_of_version_1() {
    let sandbox = Sandbox::new();
    let (_server, url) = tls_server(&sandbox, "-Verify 1 -verify_return_error -CAfile tls.crt");
    let kubeconfig = json!({
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "me"}}],
        "clusters": [{"name": "c", "cluster": {"server": url, "insecure-skip-tls-verify": true}}],
        "users": [{"name": "me", "user": {"client-certificate": "me.crt", "client-key": "me.key"}}],
    });
    sandbox.write("kubeconfig", kubeconfig.to_string());
    sandbox
        .pdbops("check --cluster --kubeconfig kubeconfig")
        .exits(2)
        .says("not what an API server sends");
}
