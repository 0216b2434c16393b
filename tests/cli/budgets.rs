//! Which budget a workload gets.

use serde_json::{Value, json};

use crate::support::manifests::*;
use crate::support::{PROJECT, Sandbox, documents, list, text};

fn render(manifests: &str) -> Vec<Value> {
    Sandbox::new()
        .pipe(manifests, "pdbops render -")
        .ok()
        .documents()
}

fn budgets(manifests: &str) -> Vec<String> {
    Sandbox::new()
        .pipe(manifests, "pdbops render -")
        .ok()
        .budgets()
}

#[test]
fn every_case_gives_its_budgets_and_findings() {
    let cases: Vec<_> = std::fs::read_dir(format!("{PROJECT}/fixtures/cases"))
        .unwrap()
        .map(|entry| entry.unwrap().file_name())
        .collect();
    assert!(cases.len() >= 33);
    for case in cases {
        let sandbox = Sandbox::from_fixture(&format!("cases/{}", case.display()));
        let expected = documents(&sandbox.read("expected.yaml")).remove(0);
        let args = list(&expected["args"])
            .iter()
            .map(text)
            .collect::<Vec<_>>()
            .join(" ");
        let mut rendered = json!({});
        for budget in sandbox
            .pdbops(&format!("render input.yaml {args}"))
            .ok()
            .documents()
        {
            let mut fields = budget["spec"].as_object().unwrap().clone();
            fields.retain(|key, _| key == "minAvailable" || key == "maxUnavailable");
            fields.extend(
                Some(("apiVersion".to_owned(), budget["apiVersion"].clone()))
                    .filter(|(_, api)| api != "policy/v1"),
            );
            rendered[format!(
                "{}/{}",
                text(&budget["metadata"]["namespace"]),
                text(&budget["metadata"]["name"])
            )] = fields.into();
        }
        assert_eq!(rendered, expected["render"], "{case:?}");
        let check = sandbox.pdbops(&format!("check input.yaml --format json {args}"));
        assert_eq!(
            json!(check.errors_and_warnings()),
            expected["findings"],
            "{case:?}"
        );
        for note in list(&expected["notes"]) {
            assert!(check.rules(&["note"]).contains(&text(note)), "{case:?}");
        }
        assert_eq!(
            check.code == 1,
            check
                .all("findings")
                .iter()
                .any(|finding| finding["severity"] == "error"),
            "{case:?}"
        );
    }
}

#[test]
fn a_selector_is_narrowed_by_the_most_lasting_label() {
    let selector = |ours: &str, theirs: String| {
        let spec = render(&(workload("Deployment", "shop/a", 3, "app: x", ours) + &theirs))
            .remove(0)["spec"]
            .take();
        let mut expressions = list(&spec["selector"]["matchExpressions"]).to_vec();
        expressions.retain(|term| term["key"] != "job-name");
        json!([spec["selector"]["matchLabels"], expressions])
    };
    let other = |labels, more| workload("Deployment", "shop/b", 1, labels, more);
    let term =
        |key: &str, operator: &str| json!([{"app": "x"}, [{"key": key, "operator": operator}]]);
    assert_eq!(
        selector("aaa: one", other("app: x, track: canary", "")),
        term("track", "DoesNotExist")
    );
    assert_eq!(
        selector("track: stable", other("app: x, track: canary", "")),
        json!([{"app": "x"}, [{"key": "track", "operator": "NotIn", "values": ["canary"]}]])
    );
    assert_eq!(
        selector("tier: web", other("app: x", "")),
        term("tier", "Exists")
    );
    assert_eq!(
        selector("", object("v1", "Pod", "shop/debug", "  labels: {app: x}")),
        term("pod-template-hash", "Exists")
    );
    assert_eq!(
        selector("build: a, tier: web", other("app: x", "build: b, tier: db")),
        json!([{"app": "x", "tier": "web"}, []])
    );
    assert!(
        render(
            &(workload("Deployment", "shop/a", 3, "app: x", "version: a")
                + &other("app: x", "version: b"))
        )
        .is_empty()
    );
}

#[test]
fn a_label_that_old_controllers_do_not_add_is_not_relied_on() {
    let both = workload("StatefulSet", "shop/db", 3, "app: x", "")
        + &workload("Deployment", "shop/admin", 1, "app: x", "");
    Sandbox::new()
        .pipe(&both, "pdbops render -")
        .says("apps.kubernetes.io/pod-index");
    Sandbox::new()
        .pipe(&both, "pdbops render - --kube-version 1.25")
        .says("controller-revision-hash")
        .never_says("pod-index");
}

#[test]
fn long_names_are_cut_apart_and_can_be_written() {
    let long = |end: &str| {
        workload(
            "Deployment",
            &format!("shop/{}{end}", "a".repeat(250)),
            2,
            &format!("app: {end}"),
            "",
        )
    };
    let sandbox = Sandbox::with(&[("a.yaml", &(long("one") + &long("two")))]);
    sandbox.pdbops("write").ok();
    assert_eq!(
        sandbox
            .files("pdbs/shop")
            .iter()
            .map(String::len)
            .collect::<Vec<_>>(),
        [255, 255]
    );
}

#[test]
fn settings_reach_the_budget() {
    let config = "defaults: {name: '{{ name }}-{{ kind }}', labels: {team: 'on'}, annotations: {note: 'a: b'}, tolerate: 2}\nrules:\n  - {match: {labels: {app: b}}, tolerate: 50%}";
    let sandbox = Sandbox::with(&[
        ("pdbops.yaml", config),
        ("a.yaml", &(deployment("a", 8) + &deployment("b", 8))),
    ]);
    let run = sandbox
        .pdbops("render")
        .ok()
        .says("team: \"on\"")
        .says("note: \"a: b\"");
    assert_eq!(
        run.budgets(),
        [
            "shop/a-deployment minAvailable=6",
            "shop/b-deployment minAvailable=4"
        ]
    );
}

#[test]
fn a_bad_annotation_is_an_error_with_its_place_and_the_nearest_word() {
    let run = |annotation| {
        Sandbox::with(&[("a.yaml", &annotated(&deployment("web", 3), annotation))])
            .pdbops("render")
            .exits(2)
    };
    assert_eq!(
        run("pdbops.dev/stratgy: quorum")
            .says("a.yaml:5:")
            .says("did you mean `strategy`?")
            .out,
        ""
    );
    run("pdbops.dev/ignore: blocks-drian").says("did you mean `blocks-drain`?");
    run("pdbops.dev/enabled: false").says("put the value in quotes");
    run("pdbops.dev/name: '{{ name * 99999999 }}'").says("may only insert");
    run("pdbops.dev/name: 'a{{ nmae }}'").says("did you mean `name`?");
    run("pdbops.dev/name: ../x").says("the `name` setting gives `../x`");
}

#[test]
fn an_explicit_value_that_blocks_is_written_only_if_the_rule_is_ignored() {
    let pinned = annotated(&deployment("web", 3), "pdbops.dev/min-available: '3'");
    assert!(budgets(&pinned).is_empty());
    assert_eq!(
        Sandbox::new()
            .pipe(&pinned, "pdbops check - --format json")
            .exits(1)
            .errors_and_warnings(),
        ["blocks-drain", "missing-budget"]
    );
    let meant = pinned.replace("'3'", "'3', pdbops.dev/ignore: blocks-drain");
    assert_eq!(budgets(&meant), ["shop/web-pdbops minAvailable=3"]);
    assert!(
        Sandbox::new()
            .pipe(&meant, "pdbops plan - --format json")
            .ok()
            .errors_and_warnings()
            .is_empty()
    );
}

#[test]
fn a_rollout_and_the_deployment_it_borrows_from_share_one_budget() {
    let rollout = object(
        "argoproj.io/v1alpha1",
        "Rollout",
        "shop/web",
        "spec: {replicas: 4, workloadRef: {kind: Deployment, name: web}}",
    );
    assert_eq!(
        budgets(&(deployment("web", 2) + &rollout)),
        ["shop/web-rollout-pdbops minAvailable=3"]
    );
    assert!(budgets(&rollout).is_empty());
}

#[test]
fn flagger_s_primary_gets_the_budget() {
    let spec = "spec: {targetRef: {kind: Deployment, name: web}, autoscalerRef: {primaryScalerReplicas: {minReplicas: 4}}}";
    let rendered = render(
        &(deployment("web", 1)
            + &hpa("web", 2, 9)
            + &object("flagger.app/v1beta1", "Canary", "shop/web", spec)),
    );
    assert_eq!(
        rendered
            .iter()
            .map(crate::support::summary)
            .collect::<Vec<_>>(),
        ["shop/web-primary-pdbops minAvailable=75%"]
    );
    assert_eq!(
        rendered[0]["spec"]["selector"]["matchLabels"],
        json!({"app": "web-primary"})
    );

    let canary = object(
        "flagger.app/v1beta1",
        "Canary",
        "shop/web",
        "spec: {targetRef: {kind: Deployment, name: web}}",
    );
    let pair = workload("Deployment", "shop/web", 2, "app: web", "tier: front") + &canary;
    let by_tier = budget("b", "minAvailable: 2", "web").replace("app: web", "tier: front");
    Sandbox::new()
        .pipe(pair.clone() + &by_tier, "pdbops check -")
        .says("2 must stay, out of 2 replicas");
    let opted_out = Sandbox::with(&[(
        "pdbops.yaml",
        "rules: [{match: {kind: deployment, name: web}, enabled: false}]",
    )]);
    assert_eq!(opted_out.pipe(pair, "pdbops render -").ok().out, "");
}

#[test]
fn temporary_sizes_change_no_file() {
    let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 3))]);
    sandbox.pdbops("write").ok();
    let record = object(
        "eviction-autoscaler.azure.com/v1",
        "EvictionAutoScaler",
        "shop/web",
        "spec: {targetName: web}\nstatus: {minReplicas: 3}",
    );
    let surged = annotated(&deployment("web", 5), "evictionSurgeReplicas: '5'");
    for state in [
        annotated(&deployment("web", 0), "downscaler/original-replicas: '3'"),
        surged.clone() + &record,
    ] {
        sandbox.write("web.yaml", state);
        sandbox
            .pdbops("plan --exit-code")
            .ok()
            .never_says("cannot be read");
    }
    sandbox.write("web.yaml", surged);
    sandbox
        .pdbops("plan --exit-code")
        .ok()
        .says("it keeps the committed value");
}

#[test]
fn the_largest_autoscaler_range_is_answered() {
    let manifests = deployment("web", 1)
        + &hpa("web", 1, 2_147_483_647)
        + &budget("web", "minAvailable: 2000000000", "web");
    Sandbox::new()
        .pipe(&manifests, "pdbops check -")
        .ok()
        .says("no eviction at 1 to 2000000000 pods");
    Sandbox::new()
        .pipe(&manifests, "pdbops explain web -")
        .ok()
        .says("… 2147483647");
}

#[test]
fn a_declared_resource_with_a_bad_value_is_unreadable() {
    let sandbox = Sandbox::from_fixture("cases/declared-kind");
    sandbox.edit("input.yaml", "replicas: 3", "replicas: lots");
    sandbox
        .pdbops("check input.yaml")
        .exits(2)
        .says("its `replicas` renders as `lots`");
}
