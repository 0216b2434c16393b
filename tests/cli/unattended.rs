//! What goes wrong between runs that nobody watches.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::support::gitops::{ORIGIN, application, checkout};
use crate::support::manifests::*;
use crate::support::servers::{Listener, Reply, Server};
use crate::support::{Sandbox, text};

fn environment(entry: &str) -> String {
    format!("environments: [{{{entry}, paths: [apps]}}]\n")
}

#[test]
fn a_renamed_environment_is_warned_of_and_either_way_out_keeps_a_held_budget() {
    for moves in [false, true] {
        let sandbox = checkout(&[
            ("pdbops.yaml", &environment("name: prod")),
            (
                "apps/all.yaml",
                &(deployment("web", 3) + &deployment("api", 3)),
            ),
        ]);
        sandbox.pdbops("write").ok();
        // `api` moves out of sight, so no run could generate its budget again.
        sandbox.write(
            "apps/all.yaml",
            deployment("web", 8) + &remote_release("api"),
        );
        sandbox.write("pdbops.yaml", environment("name: live"));
        sandbox
            .pdbops("plan")
            .says("pdbs/prod is no longer kept up to date");
        sandbox
            .pdbops("plan --env live")
            .says("pdbs/prod is no longer kept up to date");

        let out = if moves { "pdbs/live" } else { "pdbs/prod" };
        match moves {
            true => drop(sandbox.run("mv pdbs/prod pdbs/live").ok()),
            false => sandbox.write("pdbops.yaml", environment("name: live, out: pdbs/prod")),
        }
        sandbox.pdbops("write").ok().never_says("no longer kept");
        let web = sandbox.read(&format!("{out}/shop/web-pdbops.yaml"));
        assert!(
            web.contains("minAvailable: 6") && web.contains("pdbops.dev/source: live"),
            "{web}"
        );
        assert!(
            sandbox
                .read(&format!("{out}/kustomization.yaml"))
                .contains("api-pdbops")
        );
        sandbox.pdbops("plan --exit-code").ok();
    }
}

#[test]
fn a_moved_output_directory_is_warned_of_wherever_it_was() {
    for old in ["pdbs", "deploy/budgets"] {
        let config = |out: &str| format!("out: {out}\n{}", environment("name: prod"));
        let sandbox = checkout(&[
            ("pdbops.yaml", &config(old)),
            ("apps/web.yaml", &deployment("web", 3)),
        ]);
        sandbox.pdbops("write").ok();
        sandbox.write("pdbops.yaml", config("generated"));
        sandbox
            .pdbops("write")
            .ok()
            .says(&format!("{old}/prod is no longer kept up to date"))
            .says("now writes to generated/prod");
    }
}

#[test]
fn a_directory_that_its_application_does_not_descend_into_is_not_applied() {
    let sandbox = checkout(&[
        (
            "argocd/web.yaml",
            &application("argocd/web", ORIGIN, "path: apps"),
        ),
        (
            "argocd/budgets.yaml",
            &application("argocd/budgets", ORIGIN, "path: pdbs"),
        ),
        ("apps/web.yaml", &deployment("web", 3)),
    ]);
    sandbox.pdbops("write").ok().never_says("not-applied");
    sandbox.write("pdbops.yaml", "kustomization: false\n");
    sandbox
        .pdbops("write")
        .ok()
        .says("Application argocd/budgets reads only the top of pdbs");

    let check = sandbox.pdbops("check --format json --metrics-file ../metrics");
    assert_eq!(check.errors_and_warnings(), ["not-applied"]);
    assert_eq!(check.all("workloads")[0]["protection"], "unprotected");
    assert!(
        sandbox
            .read("../metrics")
            .contains(r#"rule="not-applied",severity="warning"} 1"#)
    );

    let printed = sandbox
        .pdbops("init argocd --branch main")
        .ok()
        .never_says("ConfigManagementPlugin")
        .never_says("--image")
        .documents()
        .pop()
        .unwrap();
    sandbox.write("argocd/budgets.yaml", printed.to_string());
    assert_eq!(
        sandbox.pdbops("check --format json").errors_and_warnings(),
        [""; 0]
    );
}

#[test]
fn a_proposal_is_replaced_only_by_a_job_for_the_same_namespaces() {
    let sandbox = Sandbox::with(&[(
        "all.yaml",
        &(deployment("web", 3) + &deployment_in("bank", "ledger")),
    )]);
    sandbox.with_origin();
    let push = |flags: &str| sandbox.pdbops(&format!("push --branch proposal --base main {flags}"));
    push("-n shop").ok();
    push("-n bank").exits(2).says("from shop in the repo");
    push("-n shop,bank").ok().says("Pushed");
    push("").ok();
    sandbox.write(
        "all.yaml",
        deployment("web", 8) + &deployment_in("bank", "ledger"),
    );
    sandbox.publish();
    push("").ok().says("Pushed");
    push("-n shop").exits(2).says("holds another proposal");
}

fn jobs(flags: &str) -> Vec<Value> {
    let line =
        format!("init cronjob --env prod --repo {ORIGIN} --metrics-push http://gateway {flags}");
    let mut all = Sandbox::new().pdbops(&line).ok().documents();
    all.retain(|it| it["kind"] == "CronJob");
    all
}

#[test]
fn each_teams_job_has_its_own_name_branch_and_metrics() {
    let long = "a".repeat(60);
    let teams = [
        "",
        "-n shop",
        "-n bank",
        "-n bank,shop",
        "-n shop --name checkout",
        &format!("-n {long}1"),
        &format!("-n {long}2"),
    ];
    let mut seen = BTreeSet::new();
    for team in teams {
        let job = jobs(&format!("--base main {team}")).remove(0);
        let name = text(&job["metadata"]["name"]);
        assert!(name.len() <= 52 && seen.insert(name), "{team}");
        for flag in ["--branch=", "--metrics-name="] {
            let value = job_arguments(&job)
                .into_iter()
                .find(|it| it.starts_with(flag));
            assert!(seen.insert(value.unwrap_or_default()), "{team}: {flag}");
        }
    }
    assert_eq!(
        jobs("-n shop,bank")[0]["metadata"],
        jobs("-n bank,shop")[0]["metadata"]
    );
}

#[test]
fn the_forecasts_job_sends_metrics_and_has_no_git_login() {
    let job = jobs("--forecast").remove(1);
    assert_eq!(
        job_arguments(&job)[..5],
        [
            "forecast",
            "--cluster",
            "--env=prod",
            "--fail-on=never",
            "--metrics-push=http://gateway"
        ]
    );
    assert!(!job.to_string().contains("pdbops-git"));
    let init = format!("init cronjob --env prod --repo {ORIGIN} --trace . --fix");
    Sandbox::new()
        .pdbops(&init)
        .exits(2)
        .says("the branch budgets has none");
}

#[test]
fn the_report_on_a_pull_request_has_the_errors_that_its_check_fails_on() {
    let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 3))]);
    sandbox.pdbops("write").ok();
    sandbox.commit();
    sandbox.write("budget.yaml", budget("web", "maxUnavailable: 1", "web"));
    sandbox
        .pdbops("check --since HEAD")
        .exits(1)
        .says("overlapping-budgets");
    sandbox
        .pdbops("plan --since HEAD --format markdown")
        .ok()
        .says("overlapping-budgets")
        .never_says("no new errors");
    sandbox
        .pdbops("plan")
        .ok()
        .never_says("overlapping-budgets");
}

#[test]
fn the_timeout_ends_a_push_of_metrics() {
    let (sandbox, silent) = (
        Sandbox::with(&[("web.yaml", &deployment("web", 1))]),
        Listener::silent(),
    );
    let line = format!(
        "timeout 25 pdbops check --timeout 1 --metrics-push http://127.0.0.1:{}",
        silent.port
    );
    sandbox.run(&line).exits(2).says("cannot push the metrics");
}

#[test]
fn the_global_git_config_is_the_one_that_the_environment_names() {
    let mut sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 3))]);
    let origin = sandbox.with_origin();
    sandbox.write(
        "../elsewhere.gitconfig",
        format!("[url \"{origin}\"]\ninsteadOf = fleet:\n"),
    );
    sandbox.set("GIT_CONFIG_GLOBAL", &sandbox.outside("elsewhere.gitconfig"));
    sandbox
        .pdbops("push --repo fleet: --branch inside")
        .ok()
        .says("Pushed");
    sandbox
        .run("env -C / pdbops push --repo fleet: --branch outside")
        .ok()
        .says("Pushed");
}

#[test]
fn a_credentials_plugin_is_told_that_there_is_no_terminal() {
    let server = Server::start(|_| Reply::json(404, &Value::Null));
    let plugin = |mode: &str| {
        let script = r#"echo "$KUBERNETES_EXEC_INFO" > asked; exit 1"#;
        let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "sh", "args": ["-c", script], "interactiveMode": mode});
        Sandbox::for_cluster(&server.url, &json!({"exec": exec}))
    };
    let sandbox = plugin("IfAvailable");
    sandbox.pdbops("check --cluster").exits(2);
    assert!(sandbox.read("asked").contains(r#""interactive":false"#));
    plugin("Always")
        .pdbops("check --cluster")
        .exits(2)
        .says("no terminal");
}

#[test]
fn init_says_why_it_cannot_use_the_origin() {
    let sandbox = Sandbox::new().into_checkout();
    sandbox.git("remote set-url origin git://git.example/shop.git");
    sandbox
        .pdbops("init argocd --branch main")
        .ok()
        .says("left for you to fill in: the repository's address is not one that pdbops can use");
}
