//! Which remedy a budget gets, and that `check`, `--fix` and `forecast` agree on it.

use serde_json::{Value, json};

use crate::support::dump::Dump;
use crate::support::gitops::{checkout, flux_kustomization};
use crate::support::manifests::*;
use crate::support::{Sandbox, list, text};

const NO_JOBS: &str = "    matchLabels: {app: x}\n    matchExpressions:\n      - key: job-name\n        operator: DoesNotExist\n";

fn with_limit(workloads: &str, limit: &str) -> String {
    format!("{workloads}{}", budget("x", limit, "x"))
}

fn in_spec(manifest: &str, line: &str) -> String {
    manifest.replacen("spec:\n", &format!("spec:\n  {line}\n"), 1)
}

fn in_pod(manifest: &str, line: &str) -> String {
    manifest.replace(
        "      containers:",
        &format!("      {line}\n      containers:"),
    )
}

fn with_volume(manifest: &str, volume: &str) -> String {
    in_pod(manifest, &format!("volumes: [{{name: v, {volume}}}]"))
}

fn quorum(replicas: u32) -> String {
    annotated(&deployment("x", replicas), "pdbops.dev/strategy: quorum")
}

fn serious(findings: Vec<Value>) -> Vec<Value> {
    findings
        .into_iter()
        .filter(|it| it["severity"] != "note")
        .collect()
}

/// The file after `write` with these flags, and what that printed.
fn fixed(before: &str, flags: &str) -> (String, String) {
    let sandbox = Sandbox::with(&[("app.yaml", before)]);
    let run = sandbox.pdbops(&format!("write {flags}")).ok();
    let after = sandbox.read("app.yaml");
    if after != before {
        assert_eq!(
            sandbox.pdbops("check --format json").errors_and_warnings(),
            [""; 0],
            "{after}"
        );
        sandbox.pdbops(&format!("plan --exit-code {flags}")).ok();
    }
    (after, run.out + &run.err)
}

fn remedy(manifests: &str) -> Value {
    let sandbox = Sandbox::with(&[("app.yaml", manifests)]);
    serious(sandbox.pdbops("check --format json").all("findings")).remove(0)["remedy"].take()
}

#[test]
fn a_safe_number_keeps_the_owner_s_field_and_lets_one_pod_go() {
    let scaled = |min, max| deployment("x", min) + &hpa("x", min, max);
    let two = workload("Deployment", "shop/a", 2, "app: x, t: a", "")
        + &workload("Deployment", "shop/b", 2, "app: x, t: b", "");
    for (workloads, old, new) in [
        (
            deployment("x", 20),
            "maxUnavailable: 0",
            "maxUnavailable: 1",
        ),
        (
            deployment("x", 20),
            "maxUnavailable: 0%",
            "maxUnavailable: 1",
        ),
        (deployment("x", 20), "minAvailable: 20", "minAvailable: 19"),
        (deployment("x", 3), "minAvailable: 9", "minAvailable: 2"),
        (
            deployment("x", 3),
            "minAvailable: 100%",
            "minAvailable: 66%",
        ),
        (
            deployment("x", 3),
            "minAvailable:\n    3",
            "minAvailable:\n    2",
        ),
        (
            deployment("x", 3),
            "minAvailable:\n  maxUnavailable: 0",
            "minAvailable:\n  maxUnavailable: 1",
        ),
        (stateful_set("x", 3), "minAvailable: 3", "minAvailable: 2"),
        (scaled(3, 10), "minAvailable: 3", "minAvailable: 2"),
        // A count of 2 would let 8 of 10 go.
        (scaled(3, 10), "minAvailable: 8", "minAvailable: 66%"),
        // 50% would let 20 of 40 go, where 8 could.
        (scaled(2, 40), "minAvailable: 80%", "maxUnavailable: 20%"),
        (scaled(2, 40), "minAvailable: 10", "maxUnavailable: 1"),
        (scaled(2, 40), "minAvailable: 100%", "maxUnavailable: 1"),
        (quorum(5), "minAvailable: 5", "minAvailable: 4"),
        (
            quorum(3) + &hpa("x", 3, 9),
            "minAvailable: 3",
            "maxUnavailable: 1",
        ),
        (two, "minAvailable: 4", "minAvailable: 3"),
        (
            annotated(&stateful_set("x", 2), "pdbops.dev/strategy: balanced"),
            "minAvailable: 2",
            "minAvailable: 1",
        ),
        (
            annotated(&deployment("x", 8), "pdbops.dev/max-unavailable: '2'"),
            "minAvailable: 8",
            "maxUnavailable: 2",
        ),
    ] {
        let before = with_limit(&workloads, old);
        for flags in ["--fix", "--fix=all"] {
            assert_eq!(
                fixed(&before, flags).0,
                with_limit(&workloads, new),
                "{flags}"
            );
        }

        let (remedy, (field, value)) = (remedy(&before), new.rsplit_once(':').unwrap());
        assert_eq!(
            (&remedy["fix"], &remedy["cost"]),
            (&json!("safe"), &Value::Null),
            "{before}"
        );
        let change = &remedy["changes"][0];
        assert_eq!(
            text(&change["field"]),
            format!("spec.{}", field.rsplit(' ').next().unwrap())
        );
        assert_eq!(text(&change["value"]), value.trim());
    }

    let (after, _) = fixed(&with_limit(&deployment("x", 3), ""), "--fix");
    assert!(after.contains("  maxUnavailable: 1\n"), "{after}");
}

#[test]
fn a_job_s_pods_are_left_out_of_the_selector() {
    let pods = deployment("x", 3) + &job("migrate", "x");
    for (old, new) in [
        ("maxUnavailable: 1", "maxUnavailable: 1"),
        ("maxUnavailable: 0", "maxUnavailable: 1"),
        ("minAvailable: 3", "minAvailable: 2"),
    ] {
        let expected = format!(
            "{pods}{}",
            budget("x", new, "x").replace("    matchLabels: {app: x}\n", NO_JOBS)
        );
        let (after, report) = fixed(&with_limit(&pods, old), "--fix");
        assert_eq!(after, expected);
        assert!(report.contains("1 budget updated"), "{report}");
    }
}

#[test]
fn always_allow_is_added_ahead_of_a_crash_only_if_the_rule_is_raised() {
    let before = with_limit(&deployment("x", 3), "minAvailable: 2");
    assert_eq!(fixed(&before, "--fix=all").0, before);
    let (after, _) = fixed(&before, "--fix --deny unhealthy-pods-block");
    assert_eq!(
        after,
        before + "  unhealthyPodEvictionPolicy: AlwaysAllow\n"
    );

    for workload in [
        stateful_set("x", 3),
        with_volume(&deployment("x", 3), "persistentVolumeClaim: {claimName: a}"),
    ] {
        let before = with_limit(&workload, "minAvailable: 2");
        assert_eq!(
            fixed(&before, "--fix=all --deny unhealthy-pods-block").0,
            before
        );
    }
}

#[test]
fn a_lone_stateless_pod_is_given_up_with_its_downtime_stated_or_gets_a_replica() {
    let lone = deployment("x", 1);
    let no_size = lone.replace("  replicas: 1\n", "");
    let alone = |strategy: &str| in_spec(&lone, &format!("strategy: {strategy}"));
    for (workloads, old, grown, limit) in [
        (
            lone.clone(),
            "minAvailable: 1",
            Some(deployment("x", 2)),
            "minAvailable: 1",
        ),
        (
            lone.clone(),
            "maxUnavailable: 0",
            Some(deployment("x", 2)),
            "maxUnavailable: 1",
        ),
        (
            no_size.clone(),
            "minAvailable: 1",
            Some(no_size + "  replicas: 2\n"),
            "minAvailable: 1",
        ),
        (
            lone.clone() + &hpa("x", 1, 5),
            "minAvailable: 1",
            Some(lone.clone() + &hpa("x", 2, 5)),
            "minAvailable: 1",
        ),
        (
            with_volume(&lone, "emptyDir: {}"),
            "minAvailable: 1",
            Some(with_volume(&deployment("x", 2), "emptyDir: {}")),
            "minAvailable: 1",
        ),
        // These must run alone.
        (
            alone("{type: Recreate}"),
            "minAvailable: 1",
            None,
            "maxUnavailable: 1",
        ),
        (
            alone("{rollingUpdate: {maxSurge: 0}}"),
            "minAvailable: 1",
            None,
            "maxUnavailable: 1",
        ),
        (
            lone.clone() + &hpa("x", 1, 1),
            "minAvailable: 1",
            None,
            "maxUnavailable: 1",
        ),
    ] {
        let before = with_limit(&workloads, old);
        let (after, report) = fixed(&before, "--fix");
        assert_eq!(after, with_limit(&workloads, "maxUnavailable: 1"));
        assert!(
            report.contains("Deployment x is down during each drain"),
            "{report}"
        );
        assert_eq!(remedy(&before)["fix"], "safe");

        let (after, report) = fixed(&before, "--fix=all");
        assert_eq!(
            after,
            with_limit(grown.as_ref().unwrap_or(&workloads), limit)
        );
        assert_eq!(
            report.contains("runs one more pod"),
            grown.is_some(),
            "{report}"
        );
        assert_eq!(report.contains("is down"), grown.is_none(), "{report}");
    }
}

#[test]
fn data_and_a_quorum_are_given_up_only_by_fix_all_and_get_no_replica() {
    for (workloads, old, new, cost) in [
        (
            stateful_set("x", 1),
            "maxUnavailable: 0",
            "maxUnavailable: 1",
            "holds data",
        ),
        (
            with_volume(&deployment("x", 1), "persistentVolumeClaim: {claimName: a}"),
            "minAvailable: 1",
            "maxUnavailable: 1",
            "holds data",
        ),
        (
            with_volume(&deployment("x", 1), "hostPath: {path: /data}"),
            "minAvailable: 1",
            "maxUnavailable: 1",
            "holds data",
        ),
        (
            deployment("x", 1).replace("image: ", "image: redis:7, workingDir: "),
            "minAvailable: 1",
            "maxUnavailable: 1",
            "holds data",
        ),
        (
            in_pod(
                &deployment("x", 1),
                "nodeSelector: {kubernetes.io/hostname: n1}",
            ),
            "minAvailable: 1",
            "maxUnavailable: 1",
            "until that node is back",
        ),
        (
            in_pod(&deployment("x", 1), &format!("affinity: {ON_N1}")),
            "minAvailable: 1",
            "maxUnavailable: 1",
            "until that node is back",
        ),
        (
            quorum(2),
            "minAvailable: 2",
            "minAvailable: 1",
            "loses its quorum",
        ),
        (
            stateful_set("x", 2),
            "minAvailable: 2",
            "minAvailable: 1",
            "no majority",
        ),
    ] {
        let before = with_limit(&workloads, old);
        let (after, report) = fixed(&before, "--fix");
        assert_eq!(after, before);
        assert!(
            report.contains("only `--fix=all` accepts") && report.contains(cost),
            "{report}"
        );
        let remedy = remedy(&before);
        assert!(
            remedy["fix"] == "all" && text(&remedy["cost"]).contains(cost),
            "{remedy}"
        );

        let (after, report) = fixed(&before, "--fix=all");
        assert_eq!(after, with_limit(&workloads, new));
        assert!(report.contains(cost), "{report}");
    }
}

#[test]
fn zones_are_never_each_given_an_eviction() {
    let zone = |name: &str| {
        annotated(&stateful_set(name, 3), "pdbops.dev/group: ring")
            + &budget(name, "maxUnavailable: 0", name)
    };
    let before = zone("a") + &zone("b");
    let (after, report) = fixed(&before, "--fix=all");
    assert_eq!(after, before);
    assert!(
        report.contains("replace the budgets of the group ring by one"),
        "{report}"
    );
    assert_eq!(remedy(&before)["fix"], "manual");
}

#[test]
fn a_likely_root_is_edited_only_by_fix_all_and_gets_no_count() {
    let before = with_limit(&deployment("x", 3), "minAvailable: 3");
    let sandbox = checkout(&[
        ("apps/app.yaml", &before),
        (
            "cluster/apps.yaml",
            &flux_kustomization("apps", "path: ./apps, suspend: true"),
        ),
    ]);
    sandbox
        .pdbops("write --fix")
        .ok()
        .says("only `--fix=all` accepts");
    assert_eq!(sandbox.read("apps/app.yaml"), before);
    sandbox
        .pdbops("write --fix=all")
        .ok()
        .says("then the cluster may not get what was tried, since");
    assert_eq!(
        sandbox.read("apps/app.yaml"),
        with_limit(&deployment("x", 3), "maxUnavailable: 1")
    );
}

#[test]
fn the_diff_the_report_and_the_commit_state_each_cost() {
    let free = String::from_iter((0..250).map(|n| {
        deployment(&format!("a{n}"), 3)
            + &budget(&format!("a{n}"), "minAvailable: 3", &format!("a{n}"))
    }));
    let sandbox = Sandbox::with(&[
        ("a.yaml", &free),
        (
            "z.yaml",
            &with_limit(&stateful_set("x", 1), "maxUnavailable: 0"),
        ),
    ]);
    let cost = "then StatefulSet x, whose only pod holds data, is down during each drain";
    for format in ["text", "markdown", "html", "json"] {
        sandbox
            .pdbops(&format!("plan --fix=all --format {format}"))
            .ok()
            .says(cost);
    }

    sandbox.with_origin();
    sandbox
        .pdbops("push --fix=all --base main --branch fix")
        .ok();
    assert!(
        sandbox
            .fetched("log -1 --format=%B origin/fix")
            .contains(cost)
    );

    let patch = sandbox
        .pdbops("plan --fix=all --format diff")
        .ok()
        .says(cost)
        .out;
    sandbox.pipe(patch, "git apply").ok();
    assert_eq!(sandbox.git("diff origin/fix"), "");
}

#[test]
fn a_word_after_fix_is_a_path() {
    let before = with_limit(&stateful_set("x", 1), "maxUnavailable: 0");
    let sandbox = Sandbox::with(&[("all/app.yaml", &before)]);
    sandbox
        .pdbops("plan --fix all")
        .ok()
        .says("Read 1 file")
        .says("only `--fix=all` accepts");
    sandbox.pdbops("plan --fix=most").exits(2).says("safe, all");
}

fn web(places: &str, spec: &str) -> Dump {
    Dump::of_nodes("n1 n2 n3")
        .run("Deployment", "web", places, "")
        .budget("web", spec)
}

fn changes(dump: &Dump, flags: &str) -> Vec<String> {
    let answer = dump
        .forecast(&format!("--after-plan --format json {flags}"))
        .json();
    let all = list(&answer["afterPlan"]).iter();
    all.map(|it| {
        text(&it["description"])
            .split(';')
            .next()
            .unwrap()
            .to_owned()
    })
    .collect()
}

#[test]
fn a_forecast_gives_the_remedy_of_check_and_takes_that_as_made() {
    let db = Dump::of_nodes("n1 n2")
        .run("StatefulSet", "db", "n1", "")
        .budget("db", "maxUnavailable: 0");
    for (dump, safe, all) in [
        (
            web("n1 n2 n3", "minAvailable: 3"),
            &["change shop/web: `minAvailable: 2`"][..],
            &["change shop/web: `minAvailable: 2`"][..],
        ),
        (
            web("n1", "minAvailable: 1"),
            &["change shop/web: `maxUnavailable: 1`"],
            &["change Deployment shop/web: `replicas: 2`"],
        ),
        (
            web("n1? n2?", "maxUnavailable: 1").status("web", 0, 1, 2),
            &["change shop/web: `AlwaysAllow`"],
            &["change shop/web: `AlwaysAllow`"],
        ),
        (db, &[], &["change shop/db: `maxUnavailable: 1`"]),
    ] {
        let finding = serious(dump.findings("")).remove(0);
        let answer = dump.forecast("--format json").exits(1).json();
        let blocker = &answer["nodes"][0]["blockers"][0];
        assert_eq!(blocker["remedyDetails"], finding["remedy"]);
        assert_eq!(
            text(&blocker["remedy"])[1..],
            format!("{}.", &text(&finding["help"])[1..])
        );

        assert_eq!(
            (changes(&dump, ""), changes(&dump, "--fix=all")),
            (
                Vec::from_iter(safe.iter().map(ToString::to_string)),
                Vec::from_iter(all.iter().map(ToString::to_string))
            )
        );
        assert_eq!(
            dump.verdict("--after-plan") == "completes",
            !safe.is_empty()
        );
        assert_eq!(dump.verdict("--after-plan --fix=all"), "completes");
    }

    let opted_out = web("n1 n2 n3", "minAvailable: 3").patch(
        "PodDisruptionBudget",
        "web",
        "metadata: {annotations: {pdbops.dev/manage: 'false'}}",
    );
    assert_eq!(changes(&opted_out, "--fix=all"), [""; 0]);
}

#[test]
fn an_unknown_operator_s_budget_is_left_to_it() {
    for mark in [
        "ownerReferences: [{apiVersion: caches.example/v1, kind: Cache, name: c, controller: true}]",
        "ownerReferences: [{apiVersion: caches.example/v1, kind: Cache, name: c}]",
        "labels: {app.kubernetes.io/managed-by: cache-operator}",
    ] {
        let dump = web("n1 n2 n3", "minAvailable: 80%").patch(
            "PodDisruptionBudget",
            "web",
            &format!("metadata: {{{mark}}}"),
        );
        let [finding] = &dump.findings("")[..] else {
            panic!("{mark}")
        };
        let help = text(&finding["help"]);
        assert!(
            help.contains("would write back")
                && help.contains("5 or more replicas")
                && !help.contains('`'),
            "{help}"
        );
        assert!(
            help.contains("Cache shop/c") || help.starts_with("cache-operator"),
            "{help}"
        );
        assert_eq!(
            (&finding["remedy"]["fix"], &finding["remedy"]["author"]),
            (&json!("manual"), &json!("operator"))
        );
        assert_eq!(
            dump.verdict("--after-plan --fix=all"),
            "n1: web no-eviction-allowed"
        );
    }
}

#[test]
fn a_budget_that_blocks_at_the_autoscaler_s_minimum_is_an_error_while_it_does() {
    let scaled = |places: &str, pods| {
        let autoscaler = crate::support::documents(&hpa("web", 2, 9)).remove(0);
        web(places, "minAvailable: 2")
            .with(autoscaler)
            .status("web", pods, 2, pods)
    };
    let severity = |dump: Dump, config| text(&serious(dump.findings(config))[0]["severity"]);
    assert_eq!(severity(scaled("n1 n2", 2), ""), "error");
    assert_eq!(severity(scaled("n1 n2 n3", 3), ""), "warning");
    assert_eq!(
        severity(scaled("n1 n2", 2), "checks: {blocks-drain-at-min: warning}"),
        "warning"
    );
}

#[test]
fn blocked_now_is_only_for_pods_that_cannot_be_evicted() {
    const ALWAYS: &str = "maxUnavailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow";
    for (places, spec, healthy, fix) in [
        ("n1? n2? n3?", "maxUnavailable: 1", 0, Some("safe")),
        ("n1? n2? n3?", ALWAYS, 0, None),
        ("- - -", "maxUnavailable: 1", 0, None),
        // The healthy pods stay, whatever becomes of the others.
        ("n1 n2? n3?", ALWAYS, 1, Some("manual")),
        ("n1 n2 n3?", "maxUnavailable: 1", 2, Some("manual")),
        ("n1 - -", "maxUnavailable: 1", 1, Some("manual")),
    ] {
        let findings = serious(web(places, spec).status("web", healthy, 2, 3).findings(""));
        let found = Vec::from_iter(
            findings
                .iter()
                .map(|it| format!("{} {}", text(&it["rule"]), text(&it["remedy"]["fix"]))),
        );
        assert_eq!(
            found,
            Vec::from_iter(fix.map(|fix| format!("blocked-now {fix}"))),
            "{places} {spec}"
        );
    }
}
