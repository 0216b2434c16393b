//! Faults of an API server, which a real one does not show on demand.

use std::sync::Mutex;

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::servers::{Listener, Reply, Server};
use crate::support::{Sandbox, documents};

/// Serves two Deployments, one a page. Requests for the second page meet these statuses first.
fn api_server(faults: &[u16]) -> Server {
    let faults = Mutex::new(faults.iter().rev().copied().collect::<Vec<_>>());
    Server::start(move |request| {
        assert_eq!(request.method, "GET");
        let group = |name: &str| json!({"name": name, "versions": [{"groupVersion": format!("{name}/v1"), "version": "v1"}]});
        let serves = |version: &str, name: &str, kind: &str| json!({"groupVersion": version, "resources": [{"name": name, "singularName": "", "kind": kind, "namespaced": true, "verbs": []}]});
        let page = |name, next: &str| json!({"metadata": {"continue": next}, "items": documents(&deployment(name, 3))});
        let body = match (request.path.as_str(), request.parameter("continue")) {
            ("/version", _) => json!({"gitVersion": "v1.26.4-eks-1", "minor": "26+"}),
            ("/apis", _) => json!({"groups": [group("apps"), group("policy")]}),
            ("/api/v1", _) => serves("v1", "secrets", "Secret"),
            ("/apis/apps/v1", _) => serves("apps/v1", "deployments", "Deployment"),
            ("/apis/policy/v1", _) => {
                serves("policy/v1", "poddisruptionbudgets", "PodDisruptionBudget")
            }
            ("/apis/policy/v1/poddisruptionbudgets", _) => {
                json!({"metadata": {}, "items": Value::Null})
            }
            ("/apis/apps/v1/deployments", None) => page("a", "x/+="),
            ("/apis/apps/v1/deployments", Some(token)) if token == "x/+=" => {
                match faults.lock().unwrap().pop() {
                    Some(status) => {
                        return Reply::json(status, &json!({"message": "injected"}))
                            .header("Retry-After", "0");
                    }
                    None => page("b", ""),
                }
            }
            _ => return Reply::json(404, &Value::Null),
        };
        Reply::json(200, &body)
    })
}

#[test]
fn passing_faults_and_expired_pages_are_outlasted() {
    let server = api_server(&[429, 500, 410, 503, 502, 410]);
    let run = Sandbox::for_cluster(&server.url, &json!({}))
        .pdbops("render --cluster")
        .ok()
        .never_says("AlwaysAllow");
    assert_eq!(
        run.budgets(),
        [
            "shop/a-pdbops minAvailable=2",
            "shop/b-pdbops minAvailable=2"
        ]
    );
}

#[test]
fn a_list_that_keeps_failing_gives_no_budgets() {
    for status in [410, 500] {
        let server = api_server(&[status; 9]);
        let run = Sandbox::for_cluster(&server.url, &json!({}))
            .pdbops("render --cluster --log-format json")
            .exits(2)
            .says("cannot list deployments.apps");
        assert!(
            run.out.is_empty()
                && run
                    .err
                    .lines()
                    .all(|line| serde_json::from_str::<Value>(line)
                        .is_ok_and(|entry| entry["level"].is_string()))
        );
    }
}

#[test]
fn a_server_or_plugin_that_fails_is_an_error_with_no_secret() {
    let silent = Listener::silent();
    let url = format!("http://127.0.0.1:{}", silent.port);
    Sandbox::for_cluster(&url, &json!({}))
        .pdbops("check --cluster --timeout 1")
        .exits(2)
        .says("no answer in 1 s");
    let plugin = |script: &str| json!({"exec": {"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script], "interactiveMode": "Never"}});
    Sandbox::for_cluster(
        &url,
        &plugin("echo sec''ret-value; echo log in aga''in >&2; exit 1"),
    )
    .pdbops("check --cluster")
    .exits(2)
    .says("log in again")
    .never_says("secret-value");
    Sandbox::for_cluster(&url, &plugin("exec sleep 3"))
        .pdbops("check --cluster --timeout 1")
        .exits(2)
        .says("the credentials plugin did not finish");
    Sandbox::for_cluster(&url, &json!({}))
        .pdbops("check --cluster --context other")
        .exits(2)
        .says("other");
    Sandbox::for_cluster(&url["http://".len()..], &json!({}))
        .pdbops("check --cluster")
        .exits(2)
        .says("must start with https://");
    Sandbox::for_cluster(&url, &json!({"token": "secret-value\n"}))
        .pdbops("check --cluster")
        .exits(2)
        .says("line end")
        .never_says("secret-value");
    Sandbox::new()
        .pdbops("check --cluster")
        .exits(2)
        .says("there is no kubeconfig");
    Sandbox::with(&[(
        "config",
        "users: [{name: u, user: {token: secret-value, x: [}}]",
    )])
    .pdbops("check --cluster --kubeconfig config")
    .exits(2)
    .never_says("secret-value");
}

#[test]
fn a_budget_that_is_written_and_not_synced_protects_nothing() {
    let server = api_server(&[]);
    let sandbox = Sandbox::for_cluster(&server.url, &json!({}));
    sandbox
        .pdbops("write --cluster")
        .ok()
        .says("2 budgets created");
    sandbox
        .pdbops("check --cluster")
        .ok()
        .says("budget shop/a-pdbops is in pdbs, and is not applied")
        .says("0 of 2 (0%)")
        .says("2 workloads and 0 budgets");
    sandbox
        .pdbops("plan --cluster")
        .ok()
        .says("Plan: no changes.")
        .never_says("not applied");
}
