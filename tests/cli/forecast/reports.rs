//! The formats of a forecast, and input that is incomplete or oddly saved.

use serde_json::json;

use super::*;
use crate::support::dump::*;
use crate::support::manual::Walkthrough;
use crate::support::{PROJECT, Sandbox};

fn fixture(flags: &str) -> String {
    let run = Sandbox::new().pdbops(&format!(
        "forecast {PROJECT}/fixtures/forecast/cluster.yaml {flags}"
    ));
    run.exits(1).out
}

#[test]
fn the_manual_shows_real_output() {
    Walkthrough::of("docs/concepts/forecasts.md", &Sandbox::with_fixtures()).finish();
}

#[test]
fn markdown_has_the_same_content() {
    insta::assert_snapshot!(fixture(
        "--nodes pool=main --surge 0 --after-plan --format markdown"
    ));
}

#[test]
fn json_lists_every_node_and_marks_those_after_a_stall() {
    let dump = Dump::of_nodes("n3 n2 n1")
        .run("Deployment", "web", "n1 n1 n1", "")
        .budget("web", ONE_AT_A_TIME)
        .run("StatefulSet", "db", "n2 n2", "")
        .budget("db", "maxUnavailable: 0");
    let report = dump.forecast("--format json").exits(1).json();
    assert_eq!(
        (&report["version"], &report["verdict"]),
        (&json!(1), &json!("stalls"))
    );

    let nodes = &report["nodes"];
    assert_eq!(
        nodes[0],
        json!({"name": "n1", "verdict": "drains", "assumesForced": false, "evictions": 3, "pool": null, "start": 180, "drained": 202, "end": 382,
               "rounds": 3, "blockers": [],
               "slow": [{"namespace": "shop", "workload": "Deployment/web", "rounds": 3}]})
    );
    let cost = "StatefulSet db has 1 of 2 pods during each drain, which is no majority if it needs a quorum";
    assert_eq!(
        nodes[1]["blockers"],
        json!([{"cause": "no-eviction-allowed", "file": null, "line": null, "namespace": "shop", "pod": "db-0", "pods": ["db-0", "db-1"],
                "workload": "StatefulSet/db", "budgets": ["db"], "owner": null,
                "reason": "Budget db (`maxUnavailable: 0`) keeps 2 of 2 pods, so none may go.",
                "remedy": format!("Use `maxUnavailable: 1`; then {cost}. If that will not do, run more replicas if they can share \
                    the work, or add `blocks-drain` to `pdbops.dev/ignore` and move it by hand."),
                "remedyDetails": {"fix": "all", "cost": cost, "author": "person", "obstacle": null, "changes": [
                    {"kind": "PodDisruptionBudget", "namespace": "shop", "name": "db", "field": "spec.maxUnavailable", "value": 1}]}}])
    );
    assert_eq!(
        (&nodes[1]["assumesForced"], &nodes[2]["assumesForced"]),
        (&json!(false), &json!(true))
    );
}

#[test]
fn a_large_pool_is_drawn_compactly_and_each_workload_is_shown_once() {
    let names = Vec::from_iter((100..220).map(|it| format!("n{it}")));
    let dump = Dump::of_nodes(&names.join(" "))
        .run(
            "Deployment",
            "web",
            &names[60..].join(" "),
            &affinity("podAntiAffinity", "web", HOST),
        )
        .budget("web", "maxUnavailable: 0");
    let run = dump
        .forecast("")
        .exits(1)
        .says("  .......... XXXXXXXXXX XXXXXXXXXX XXXXXXXXXX XXXXXXXXXX  from n150");
    assert_eq!(run.out.matches("no-eviction-allowed").count(), 1);
    assert!(run.out.lines().count() < 20, "{}", run.out);
}

fn whole() -> Dump {
    Dump::of_nodes("n1 n2")
        .run("Deployment", "web", "n1 n2", "")
        .run("StatefulSet", "db", "n1", "")
        .run("DaemonSet", "agent", "n1 n2", "")
        .volume("db-0", "")
}

#[test]
fn incomplete_input_gives_no_verdict() {
    whole().forecast("").ok();
    for (kind, words) in [
        ("Node", "lacks nodes"),
        ("Pod", "lacks pods"),
        ("Deployment", "lacks the Deployments"),
        ("StatefulSet", "lacks the StatefulSets"),
        ("DaemonSet", "lacks the DaemonSets"),
        ("PersistentVolumeClaim", "lacks the PersistentVolumeClaims"),
        ("PersistentVolume", "lacks the PersistentVolumes"),
    ] {
        let run = whole()
            .without(kind)
            .forecast("--format json")
            .exits(2)
            .says(words)
            .says("kubectl get nodes,pods");
        assert_eq!(run.out, "");
    }
    whole()
        .run("Pod", "lost", "n9", "")
        .forecast("")
        .exits(2)
        .says("nodes that pods run on: n9");
    whole()
        .forecast("--nodes pool=none")
        .exits(2)
        .says("none of 2 nodes has the labels `pool=none`");
    whole()
        .forecast("--nodes a=b=c")
        .exits(2)
        .says("is not of the form");
    whole()
        .patch("Node", "n1", "status: {allocatable: {cpu: many}}")
        .forecast("")
        .exits(2)
        .says("<stdin>:")
        .says("`cpu` is not a quantity");
    whole()
        .patch("Pod", "web", "status: null")
        .forecast("")
        .exits(2)
        .says("as in a manifest");

    whole()
        .forecast("")
        .says("the input has no PodDisruptionBudget");
    Dump::of_nodes("n1")
        .forecast("")
        .exits(2)
        .says("lacks pods");

    let text = whole().text();
    Sandbox::new()
        .pipe(&text[..text.len() / 2], "pdbops forecast -")
        .exits(2)
        .says("does not parse");
    Sandbox::new()
        .pipe("", "pdbops forecast -")
        .exits(2)
        .says("<stdin> is empty")
        .says("kubectl prints nothing if it fails");
    Sandbox::new()
        .pdbops("forecast absent.json")
        .exits(2)
        .says("cannot read absent.json");
}

#[test]
fn a_dump_is_read_however_it_was_saved_or_split() {
    let (text, sandbox) = (whole().text(), Sandbox::new());
    let expected = whole().forecast("").out;
    let expected_for = |files: &str| {
        expected.replace(
            "… | pdbops forecast - ",
            &format!("pdbops forecast {files} "),
        )
    };
    let utf_16: Vec<u8> = format!("\u{feff}{}", text.replace('\n', "\r\n"))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    sandbox.write("powershell.json", utf_16);
    sandbox.write("nodes.json", Dump::of_nodes("n2 n1").text());
    sandbox.write("rest.json", whole().without("Node").text());
    for files in [
        "powershell.json",
        "rest.json nodes.json",
        "rest.json powershell.json",
    ] {
        assert_eq!(
            sandbox.pdbops(&format!("forecast {files}")).ok().out,
            expected_for(files)
        );
    }
}

#[test]
fn text_from_the_cluster_stays_text() {
    let failure = r#"status: {conditions: [{type: DisruptionAllowed, reason: SyncFailed, message: "a\e[2J|<b>@all\nb"}]}"#;
    let dump = whole()
        .budget("web", ONE_AT_A_TIME)
        .patch("PodDisruptionBudget", "web", failure);
    dump.forecast("").exits(1).says(r"a\u{1b}[2J|<b>@all\nb");
    dump.forecast("--format markdown")
        .says(r"\|&lt;b\>")
        .never_says("@all");
}

#[test]
fn a_change_to_a_sound_budget_has_the_owner_of_its_workload() {
    let report = slow_to_start().report("--provider eks --owner red");
    let change = &report["solution"]["changes"][0];
    assert_eq!(
        (&change["name"], &change["owner"]),
        (&json!("slow"), &json!("red")),
        "{report:#}"
    );
}

#[test]
fn an_owner_with_no_blocker_is_told_so() {
    let dump = slow_to_start().run("Deployment", "web", "n2", "").patch(
        "Deployment",
        "web",
        "metadata: {labels: {team: blue}}",
    );
    dump.forecast("--provider eks --owner blue")
        .says("No workload of blue blocks it.");
}

#[test]
fn a_timeline_says_what_the_rows_after_a_refused_upgrade_assume() {
    let dump = Dump::of_nodes("n1 n2")
        .run("Deployment", "web", "n1 n2", "")
        .budget("web", "maxUnavailable: 0");
    dump.forecast("--provider aks --format html")
        .says("If the upgrade begins after all")
        .never_says("forced out");
}

/// Its budget is sound, but its pods start too slowly for a limit of 15 minutes.
fn slow_to_start() -> Dump {
    let probe = "containers: [{name: c, readinessProbe: {initialDelaySeconds: 300}}]";
    Dump::of_nodes("n1 n2")
        .run("Deployment", "slow", "n1 n1 n1 n1 n1 n1", probe)
        .patch("Deployment", "slow", "metadata: {labels: {team: red}}")
        .budget("slow", ONE_AT_A_TIME)
}
