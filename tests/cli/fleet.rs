//! Owners, each environment's own settings, reports of many findings, and the metrics file.

use serde_json::json;

use crate::support::dump::Dump;
use crate::support::manifests::*;
use crate::support::{Sandbox, list, text};

fn labelled(manifest: &str, labels: &str) -> String {
    manifest.replacen(
        "metadata:\n",
        &format!("metadata:\n  labels: {{{labels}}}\n"),
        1,
    )
}

/// `web` has its own owner and a budget that blocks; `api` has its Namespace's; `dns` has none.
fn owned() -> Sandbox {
    let namespace = "---\napiVersion: v1\nkind: Namespace\nmetadata:\n  name: shop\n  annotations: {owner: Shop Floor}\n";
    let all = [
        namespace.to_owned(),
        labelled(
            &deployment("web", 3),
            "owner: someone, team: checkout, squad: red",
        ),
        budget("web", "minAvailable: 3", "web"),
        deployment("api", 3),
        deployment_in("infra", "dns"),
    ];
    Sandbox::with(&[("all.yaml", &all.concat())])
}

fn owners_of_findings(sandbox: &Sandbox, flags: &str) -> Vec<String> {
    let findings = sandbox
        .pdbops(&format!("check --format json {flags}"))
        .all("findings");
    let serious = findings.iter().filter(|it| it["severity"] != "note");
    serious
        .map(|it| format!("{} {}", text(&it["object"]["name"]), text(&it["owner"])))
        .collect()
}

#[test]
fn an_owner_is_the_first_key_on_the_workload_or_else_on_its_namespace() {
    let sandbox = owned();
    assert_eq!(
        owners_of_findings(&sandbox, ""),
        ["web checkout", "api Shop Floor", "dns null"]
    );
    assert_eq!(
        owners_of_findings(&sandbox, "--owner checkout"),
        ["web checkout"]
    );
    sandbox.write("pdbops.yaml", "ownerKeys: [squad]");
    assert_eq!(
        owners_of_findings(&sandbox, ""),
        ["web red", "api null", "dns null"]
    );
}

#[test]
fn a_filter_decides_the_exit_code_and_a_misspelt_owner_fails() {
    let sandbox = owned();
    sandbox
        .pdbops("check --owner checkout")
        .exits(1)
        .says("its owner is checkout")
        .never_says("shop/api");
    sandbox
        .pdbops("check --owner checkout --owner chekout")
        .exits(2)
        .says("nothing that was read belongs to owner `chekout`")
        .says("did you mean `checkout`");
    sandbox
        .pdbops("plan --owner checkout")
        .never_says("api-pdbops");
}

#[test]
fn findings_are_grouped() {
    let headings = |flag: &str| {
        let report = owned().pdbops(&format!("check --group-by {flag}")).out;
        Vec::from_iter(
            report
                .lines()
                .filter(|it| it.ends_with(" finding") || it.ends_with(" findings"))
                .map(str::to_owned),
        )
    };
    assert_eq!(
        headings("owner"),
        [
            "Owner Shop Floor: 1 finding",
            "Owner checkout: 1 finding",
            "No owner: 1 finding"
        ]
    );
    assert_eq!(
        headings("namespace"),
        ["Namespace infra: 1 finding", "Namespace shop: 2 findings"]
    );
    assert_eq!(
        headings("rule"),
        ["blocks-drain: 1 finding", "missing-budget: 2 findings"]
    );
    owned()
        .pdbops("check --group-by owner --format markdown")
        .says("| | **Owner checkout** | | |");
}

#[test]
fn a_forecast_names_owners_and_keeps_its_verdict_under_a_filter() {
    let dump = Dump::of_nodes("n1 n2")
        .run("Deployment", "web", "n1", "")
        .patch("Deployment", "web", "metadata: {labels: {team: checkout}}")
        .budget("web", "minAvailable: 1")
        .run("Deployment", "api", "n2", "")
        .budget("api", "minAvailable: 1");
    let nodes = &dump
        .forecast("--format json --owner checkout")
        .exits(1)
        .json()["nodes"];
    assert_eq!(nodes[0]["blockers"][0]["owner"], "checkout");
    assert_eq!(
        (&nodes[1]["verdict"], &nodes[1]["blockers"]),
        (&json!("stalls"), &json!([]))
    );
    dump.forecast("--owner chekout")
        .exits(2)
        .says("did you mean `checkout`");
    dump.forecast("--group-by owner")
        .says("Owner checkout\n")
        .says("No owner\n");
}

fn two_environments(config: &str) -> Sandbox {
    let blocking = deployment("db", 2) + &budget("db", "minAvailable: 2", "db");
    Sandbox::with(&[
        ("dev/web.yaml", &deployment("web", 8)),
        (
            "prod/web.yaml",
            &(deployment("web", 8) + &blocking + &deployment("cron", 1)),
        ),
        ("pdbops.yaml", config),
    ])
}

const PLAIN: &str = "environments: [{name: dev, paths: [dev]}, {name: prod, paths: [prod]}]";

#[test]
fn an_environment_has_its_own_defaults_rules_and_checks() {
    let sandbox = two_environments(
        "defaults: {tolerate: 1}\nchecks: {missing-budget: error}\nenvironments:\n\
         - {name: dev, paths: [dev], defaults: {tolerate: 50%}, checks: {missing-budget: 'off'}}\n\
         - {name: prod, paths: [prod], rules: [{match: {name: web}, maxUnavailable: 2}]}\n",
    );
    assert_eq!(
        sandbox.pdbops("render --env dev").budgets(),
        ["shop/web-pdbops minAvailable=4"]
    );
    assert_eq!(
        sandbox.pdbops("render --env prod").budgets(),
        ["shop/web-pdbops maxUnavailable=2"]
    );
    sandbox
        .pdbops("explain shop/web")
        .says("its environment's `defaults`")
        .says("its environment's rule 1");
    sandbox.pdbops("check --env dev").ok();
    sandbox
        .pdbops("check --env dev --deny missing-budget")
        .exits(1);
    sandbox
        .pdbops("check --env prod")
        .says("error[missing-budget]");

    sandbox.edit(
        "pdbops.yaml",
        "maxUnavailable: 2",
        "maxUnavailable: 2, minAvailable: 1",
    );
    sandbox
        .pdbops("check")
        .exits(2)
        .says("environments[1].rules[0]");
}

#[test]
fn errors_come_first_and_a_table_comes_last() {
    insta::assert_snapshot!(two_environments(PLAIN).pdbops("check").exits(1).out);
}

#[test]
fn what_repeats_is_counted_unless_all_is_asked_for() {
    let workloads: String = (0..2000)
        .map(|it| deployment(&format!("app-{it}"), 3))
        .collect();
    let sandbox = Sandbox::with(&[("all.yaml", &workloads)]);
    for (command, count) in [
        ("check", "… and 1995 more of missing-budget"),
        ("plan", "… and 1990 more budgets"),
    ] {
        let run = sandbox.pdbops(command).ok().says(count);
        assert!(run.out.lines().count() < 100, "{}", run.out);
        sandbox
            .pdbops(&format!("{command} -v"))
            .says("app-1999")
            .never_says("… and");
    }
    assert_eq!(
        list(&sandbox.pdbops("check --format json").json()["environments"][0]["findings"]).len(),
        2000
    );
}

fn gauge(sandbox: &Sandbox, series: &str) -> f64 {
    let text = sandbox.read("../run.prom");
    let value = text
        .lines()
        .find_map(|line| line.strip_prefix(series)?.strip_prefix(' '));
    value
        .unwrap_or_else(|| panic!("no {series} in {text}"))
        .parse()
        .unwrap()
}

#[test]
fn the_metrics_file_has_zeros_and_keeps_the_last_success() {
    const LAST_SUCCESS: &str = "pdbops_last_success_timestamp_seconds";
    let sandbox = two_environments(PLAIN);
    let run = |command: &str| sandbox.pdbops(&format!("{command} --metrics-file ../run.prom"));
    run("check --env none").exits(2);
    assert_eq!(gauge(&sandbox, LAST_SUCCESS), 0.0);

    run("check").exits(1);
    for (series, value) in [
        ("pdbops_last_run_success", 1.0),
        (
            r#"pdbops_findings{environment="prod",rule="blocks-drain",severity="error"}"#,
            1.0,
        ),
        (
            r#"pdbops_findings{environment="dev",rule="blocks-drain",severity="error"}"#,
            0.0,
        ),
        (
            r#"pdbops_workloads{environment="prod",protection="not-needed"}"#,
            1.0,
        ),
        (r#"pdbops_blocking_workloads{environment="prod"}"#, 1.0),
        (r#"pdbops_pending_changes{environment="dev"}"#, 2.0),
    ] {
        assert_eq!(gauge(&sandbox, series), value, "{series}");
    }
    run("write").ok();
    assert_eq!(
        gauge(&sandbox, r#"pdbops_pending_changes{environment="dev"}"#),
        0.0
    );

    let succeeded = gauge(&sandbox, LAST_SUCCESS);
    sandbox.edit(
        "../run.prom",
        &format!("{LAST_SUCCESS} {succeeded}"),
        &format!("{LAST_SUCCESS} 1700000000"),
    );
    sandbox.write("pdbops.yaml", "broken: [");
    run("plan").exits(2);
    assert_eq!(
        (
            gauge(&sandbox, LAST_SUCCESS),
            gauge(&sandbox, "pdbops_last_run_success")
        ),
        (1.7e9, 0.0)
    );
    Sandbox::new()
        .pdbops("check --metrics-file missing/run.prom")
        .exits(2)
        .says("cannot write the metrics");
}
