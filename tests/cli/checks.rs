//! `check` and `explain`.

use crate::support::manifests::*;
use crate::support::{Run, Sandbox};

fn check(manifests: &str) -> Run {
    Sandbox::new().pipe(manifests, "pdbops check - --format json")
}

fn with_spec(spec: &str) -> String {
    object(
        "policy/v1",
        "PodDisruptionBudget",
        "shop/b",
        &format!("spec: {spec}"),
    )
}

#[test]
fn each_rule_reads_well() {
    let cases = "above-hpa-max both-min-and-max hpa-min-equals-min-available identical-labels katalyst-vpa name-taken namespace-omitted \
        policy-v1beta1 quorum-too-loose runtime-role-label selector-matches-cronjob stale-after-scale-down two-pdbs-one-pod";
    let reports = cases.split_whitespace().map(|case| {
        format!(
            "# {case}\n{}",
            Sandbox::from_fixture(&format!("cases/{case}"))
                .pdbops("check input.yaml -q")
                .out
        )
    });
    insta::assert_snapshot!(reports.collect::<String>());
}

#[test]
fn explain_shows_settings_sizes_and_evictions() {
    let sandbox = Sandbox::from_fixture("demo");
    insta::assert_snapshot!(
        ["shop/search", "data/etcd", "api"]
            .map(|name| sandbox.pdbops(&format!("explain {name}")).ok().out)
            .join("\n")
    );
    sandbox
        .pdbops("explain blocks-drain")
        .ok()
        .says("80% of 3 is 3");
    let rules = std::fs::read_to_string(format!(
        "{}/docs/reference/rules.md",
        crate::support::PROJECT
    ))
    .unwrap();
    for page in rules
        .split("\n## ")
        .skip(1)
        .filter(|page| page.contains("]("))
    {
        let rule = page.lines().next().unwrap();
        sandbox
            .pdbops(&format!("explain {rule}"))
            .ok()
            .never_says("](");
    }
    sandbox
        .pdbops("explain shop/wbe")
        .exits(2)
        .says("did you mean `shop/web`?");
}

#[test]
fn what_the_api_server_refuses_is_named() {
    for (spec, cause) in [
        (
            "{minAvaliable: 1, selector: {matchLabels: {app: web}}}",
            "`minAvaliable` is misspelt",
        ),
        (
            "{minAvailable: 1, selector: {app: web}}",
            "the label `app` is directly under `selector`",
        ),
        (
            "{selector: {matchLabels: {app: web}, minAvailable: 1}}",
            "`minAvailable` is in the wrong place",
        ),
        (
            "{minAvailable: '1', selector: {matchLabels: {app: web}}}",
            "remove the quotes",
        ),
        (
            "{minAvailable: 101%, selector: {matchLabels: {app: web}}}",
            "`101%` is not",
        ),
        (
            "{minAvailable: 33.3%, selector: {matchLabels: {app: web}}}",
            "`33.3%` is not",
        ),
        (
            "{maxUnavailable: -1, selector: {matchLabels: {app: web}}}",
            "a whole number from 0",
        ),
        (
            "{minAvailable: 1, selector: {matchExpressions: [{key: app, operator: in, values: [web]}]}}",
            "did you mean `In`?",
        ),
    ] {
        assert_eq!(
            check(&(deployment("web", 3) + &with_spec(spec)))
                .exits(1)
                .says(cause)
                .errors_and_warnings(),
            ["invalid-budget"],
            "{spec}"
        );
    }
}

#[test]
fn a_budget_that_selects_nothing_names_the_near_miss() {
    check(&(deployment("website", 3) + &budget("b", "maxUnavailable: 1", "webiste")))
        .says("have `app=website`, not `app=webiste`");
    check(
        &(deployment("web", 3) + &budget("b", "maxUnavailable: 1", "web").replace("shop", "other")),
    )
    .says("sees only its own namespace");
    let labelled =
        deployment("web", 3).replacen("metadata:\n", "metadata:\n  labels: {team: a}\n", 1);
    check(&(labelled + &with_spec("{maxUnavailable: 1, selector: {matchLabels: {team: a}}}")))
        .says("but not on its pods");
}

#[test]
fn an_operator_s_resource_makes_an_empty_budget_a_note() {
    let empty = budget("b", "maxUnavailable: 1", "db");
    let run = check(&(empty.clone() + &object("databases.example/v1", "Cluster", "shop/db", "")))
        .ok()
        .says("unverified-budget");
    assert!(run.errors_and_warnings().is_empty());
    assert_eq!(
        check(&(empty + &object("monitoring.coreos.com/v1", "ServiceMonitor", "shop/db", "")))
            .errors_and_warnings(),
        ["selects-nothing"]
    );
}

#[test]
fn budgets_on_single_pods_of_a_stateful_set_are_counted_by_pod() {
    let on = |name: &str, limit: &str, pods: &str| {
        let selector = format!(
            "{{matchExpressions: [{{key: statefulset.kubernetes.io/pod-name, operator: In, values: [{pods}]}}]}}"
        );
        with_spec(&format!("{{{limit}, selector: {selector}}}"))
            .replace("name: b\n", &format!("name: {name}\n"))
    };
    let db = workload("StatefulSet", "shop/db", 4, "app: db", "");
    let apart = db.clone()
        + &on("x", "minAvailable: 1", "db-0, db-1")
        + &on("z", "minAvailable: 1", "db-2, db-3");
    assert!(check(&apart).ok().errors_and_warnings().is_empty());
    assert_eq!(
        check(&apart.replace("db-2", "db-1")).errors_and_warnings(),
        ["overlapping-budgets"]
    );
    check(&(db + &on("x", "maxUnavailable: 1", "db-0, db-1")))
        .exits(1)
        .says("it selects 2 of 4 pods");
}

#[test]
fn the_remaining_rules_fire() {
    let web = deployment("web", 3);
    assert_eq!(
        check(&(web.clone() + &budget("b", "maxUnavailable: 3", "web"))).errors_and_warnings(),
        ["protects-nothing"]
    );
    assert_eq!(
        check(&(web.clone() + &deployment("web", 1))).errors_and_warnings(),
        ["duplicate-object"]
    );
    assert_eq!(
        check(&web.replace("replicas: 3", "replicas: 3\n  replicas: 1")).errors_and_warnings(),
        ["duplicate-key"]
    );
    let agent = workload("DaemonSet", "shop/agent", 1, "app: web", "");
    assert_eq!(
        check(&(web + &agent + &budget("b", "minAvailable: 50%", "web"))).errors_and_warnings(),
        ["unscalable-pods"]
    );
    assert_eq!(
        check(
            &(object("v1", "Pod", "shop/p", "  labels: {app: p}")
                + &budget("b", "maxUnavailable: 1", "p"))
        )
        .errors_and_warnings(),
        ["unscalable-pods"]
    );
}

#[test]
fn severities_thresholds_and_ignores_decide_the_exit_code() {
    let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 3))]);
    sandbox.pdbops("check").ok();
    sandbox.pdbops("check --fail-on warning").exits(1);
    sandbox.write("pdbops.yaml", "checks: {missing-budget: error}");
    sandbox
        .pdbops("check")
        .exits(1)
        .says("error[missing-budget]");
    sandbox.pdbops("check --fail-on never").ok();
    sandbox.pdbops("check -n other").ok();

    let blocking = budget("b", "minAvailable: 3", "web");
    sandbox.write(
        "b.yaml",
        annotated(
            &blocking,
            "pdbops.dev/ignore: 'blocks-drain, unhealthy-pods-block'",
        ),
    );
    sandbox.pdbops("check --fail-on note").ok();
    sandbox.write("b.yaml", "apiVersion: v1\nkind: [");
    sandbox.write("pdbops.yaml", "checks: {unreadable-input: 'off'}");
    sandbox
        .pdbops("check --fail-on never")
        .exits(2)
        .says("error[unreadable-input]");
}
