//! A pod may come back from another template than it was made from.

use serde_json::{Value, json};

use super::replacements::{object, pair};
use super::*;
use crate::support::dump::*;
use crate::support::{list, text};

#[test]
fn a_stateful_sets_pod_comes_back_at_the_revision_that_its_ordinal_gets() {
    let revision =
        |name: &str| format!("metadata: {{labels: {{controller-revision-hash: {name}}}}}");
    let with = |places: &str, spec: &str| {
        Dump::of_nodes("n1 n2 n3")
            .run("StatefulSet", "db", places, "")
            .patch("Pod", "db", &revision("old"))
            .patch("Pod", "db-2", &revision("new"))
            .patch("StatefulSet", "db", &format!("spec: {{podManagementPolicy: Parallel, {spec}}}, status: {{updateRevision: new}}"))
            .budget("db", "minAvailable: 1")
    };
    assert_eq!(with("n1 n2 n3", "").verdict(""), "completes");
    assert_eq!(with("n1 n2 n3?", "").verdict(""), "n2: db unhealthy-pods");
    with("n1 n2 n3?", "")
        .forecast("")
        .says("come back at its new revision")
        .says("set `partition: 3`");
    assert_eq!(
        with(
            "n1 n2 n3?",
            "updateStrategy: {rollingUpdate: {partition: 2}}"
        )
        .verdict(""),
        "completes"
    );
}

#[test]
fn only_a_deployments_pods_keep_a_template_that_has_been_changed() {
    let moved = "spec: {template: {spec: {nodeSelector: {disk: ssd}}}}";
    for (kind, expected) in [
        ("StatefulSet", "n2: web replacement-unschedulable"),
        ("ReplicaSet", "n2: web replacement-unschedulable"),
        ("Deployment", "completes"),
    ] {
        assert_eq!(
            pair(kind, "").patch(kind, "web", moved).verdict(""),
            expected,
            "{kind}"
        );
    }
}

/// A StatefulSet whose pods are all at an older revision than its `spec`.
fn outdated(spec: &str) -> Dump {
    pair("StatefulSet", "")
        .patch(
            "Pod",
            "web",
            "metadata: {labels: {controller-revision-hash: old}}",
        )
        .patch(
            "StatefulSet",
            "web",
            &format!("spec: {{{spec}}}, status: {{updateRevision: new}}"),
        )
}

fn default_request(cpu: &str) -> Value {
    let spec = format!("spec: {{limits: [{{type: Container, defaultRequest: {{cpu: {cpu}}}}}]}}");
    object("v1", "LimitRange", "limits", &spec)
}

const ON_SSD: &str = "template: {spec: {nodeSelector: {disk: ssd}}}";

#[test]
fn a_rollout_whose_pods_fit_nowhere_is_held_for_the_upgrade() {
    for dump in [
        outdated(ON_SSD),
        outdated(ON_SSD).with(default_request("1")),
    ] {
        let solution = &dump.report("")["solution"];
        assert_eq!(solution["completes"], true);
        assert_eq!(
            solution["changes"][0]["patch"],
            fields("spec: {updateStrategy: {rollingUpdate: {partition: 2}}}")
        );
    }
}

#[test]
fn a_partition_does_not_hold_back_what_admission_fills_in() {
    let current = outdated("").patch("StatefulSet", "web", "status: {updateRevision: old}");
    for dump in [current.clone(), outdated(""), outdated(ON_SSD)] {
        let solution = &dump.with(default_request("16")).report("")["solution"];
        assert_eq!(solution["completes"], false, "{solution}");
    }
    let run = current.with(default_request("16")).forecast("").exits(1);
    run.says("Give it a request of its own, since a LimitRange's default makes it ask for 16 CPU.")
        .never_says("partition");
}

#[test]
fn a_pod_that_no_node_could_hold_needs_a_larger_one() {
    for (requests, help) in [
        ("cpu: 9", "Add a node that has room for 9 CPU"),
        (
            "nvidia.com/gpu: 1",
            "Add a node that has room for 1 of nvidia.com/gpu",
        ),
    ] {
        let containers =
            format!("[{{name: app, image: app, resources: {{requests: {{{requests}}}}}}}]");
        let dump = outdated(&format!(
            "updateStrategy: {{type: OnDelete}}, template: {{spec: {{containers: {containers}}}}}"
        ));
        dump.forecast("").exits(1).says(help);
    }
}

#[test]
fn a_template_that_no_pod_has_run_is_a_doubt() {
    outdated("updateStrategy: {type: OnDelete}")
        .forecast("")
        .ok()
        .says("has a newer template than its pods");
}

fn runs(image: &str) -> String {
    format!("spec: {{containers: [{{name: app, image: '{image}'}}]}}")
}

/// The image in the template of the ReplicaSet `web`, and the one that its pods run.
fn with_images(dump: Dump, written: &str, running: &str) -> Dump {
    let template = format!("spec: {{template: {{{}}}}}", runs(written));
    dump.patch("Pod", "web", &runs(running))
        .patch("ReplicaSet", "web", &template)
}

#[test]
fn a_plain_replica_sets_pods_come_back_with_its_image() {
    let with = |places: &str| {
        let set = Dump::of_nodes("n1 n2 n3").run("ReplicaSet", "web", places, "");
        with_images(set, "app:2", "app:1").budget("web", "minAvailable: 1")
    };
    assert_eq!(with("n1 n2 n3").risks(""), ["not-modelled ReplicaSet/web"]);

    let mirrored = runs("mirror.example:5000/library/app:2@sha256:0f");
    let tried = with("n1 n2 n3").patch("Pod", "web-2", &mirrored);
    assert_eq!(
        (&*tried.verdict(""), tried.risks("").len()),
        ("completes", 0)
    );

    let broken = with("n1 n2 n3?").patch("Pod", "web-2", &mirrored);
    assert_eq!(broken.verdict(""), "n2: web unhealthy-pods");
}

/// A rollout from `old` to `new` that has reached the last of three pods.
fn canary(places: &str, spec: &str) -> Dump {
    let revision =
        |name: &str| format!("metadata: {{labels: {{controller-revision-hash: {name}}}}}");
    Dump::of_nodes("n1 n2 n3")
        .run("StatefulSet", "db", places, "")
        .patch("Pod", "db", &revision("old"))
        .patch("Pod", "db-2", &revision("new"))
        .patch(
            "StatefulSet",
            "db",
            &format!("spec: {{{spec}}}, status: {{currentRevision: old, updateRevision: new}}"),
        )
        .budget("db", ONE_AT_A_TIME)
}

fn partition(count: u32) -> String {
    format!("updateStrategy: {{rollingUpdate: {{partition: {count}}}}}")
}

fn steps(dump: &Dump, flags: &str) -> Vec<String> {
    let solution = dump.report(flags)["solution"].take();
    assert_eq!(solution["completes"], true, "{solution}");
    let step = |it: &Value| format!("{}: {}", text(&it["name"]), text(&it["description"]));
    list(&solution["changes"]).iter().map(step).collect()
}

#[test]
fn a_pod_under_a_partition_goes_back_to_the_current_revision() {
    let with = |count| {
        let on_ssd = "spec: {nodeSelector: {disk: ssd}}";
        canary("ssd ssd n1", &partition(count))
            .with(node(
                "ssd",
                "metadata: {labels: {disk: ssd}}, spec: {unschedulable: true}",
            ))
            .patch("Pod", "db-0", on_ssd)
            .patch("Pod", "db-1", on_ssd)
            .risks("--nodes !disk")
    };
    assert_eq!(with(2), [""; 0]);
    assert_eq!(with(3), ["never-returns StatefulSet/db"]);
}

#[test]
fn a_partition_counts_from_the_first_ordinal() {
    let with = |count| {
        let spec = format!("ordinals: {{start: 5}}, {ON_SSD}, {}", partition(count));
        outdated(&spec)
            .patch("Pod", "web-0", "metadata: {name: web-5}")
            .patch("Pod", "web-1", "metadata: {name: web-6}")
    };
    assert_eq!(with(2).verdict(""), "completes");
    assert_eq!(
        steps(&with(0), ""),
        ["web: set `partition: 2`, so that its pods come back at the old revision"]
    );
}

#[test]
fn a_partition_takes_back_only_a_pod_that_is_not_ready() {
    let large = format!("spec: {{{}}}", cpu("9"));
    let sound = canary("n1 n2 large", "")
        .with(node(
            "large",
            "metadata: {labels: {large: 'true'}}, status: {allocatable: {cpu: 9}}",
        ))
        .patch("Pod", "db-2", &large);
    let change = &sound.report("--nodes !large")["solution"]["changes"][0];
    assert_eq!(
        change["patch"],
        fields(&format!("spec: {{{}}}", partition(2)))
    );
    assert_eq!(
        change["cost"],
        "its rollout stops until the partition is lowered"
    );

    let broken = canary("n1 n2 n3?", "");
    let deletion = "db-2: delete it last, so that it comes back at the old revision";
    assert_eq!(
        steps(&broken, ""),
        [
            "db: set `partition: 3`, so that its pods come back at the old revision",
            deletion
        ]
    );
    broken
        .forecast("")
        .says("goes back to it when it is replaced");

    let rolled_back = broken.patch("StatefulSet", "db", "status: {updateRevision: old}");
    for dump in [canary("n1 n2 n3?", &partition(3)), rolled_back] {
        assert_eq!(steps(&dump, ""), [deletion]);
        dump.forecast("").says("help: Delete db-2,");
    }
}

#[test]
fn no_template_is_changed_whose_rollout_is_held() {
    for (kind, spec) in [
        ("Deployment", "paused: true".to_owned()),
        ("StatefulSet", partition(8)),
    ] {
        let dump = Dump::of_nodes("n1 n2")
            .run(
                kind,
                "web",
                "n1 n1 n1 n1 n2 n2 n2 n2",
                &spread("web", HOST, ""),
            )
            .budget("web", ONE_AT_A_TIME);
        let is_template_changed = |dump: &Dump| {
            dump.report("--in-place")["solution"]["changes"][0]["patch"]["spec"]["template"]
                .is_object()
        };
        assert!(is_template_changed(&dump), "{kind}");

        let held = dump.patch(kind, "web", &format!("spec: {{{spec}}}"));
        assert!(!is_template_changed(&held), "{kind}");
        held.forecast("--in-place").says("and resume its rollout");
    }
}

#[test]
fn a_lower_request_fits_a_node_and_its_limit_range() {
    let with = |resources: &str| {
        let containers = format!("[{{name: app, image: app, resources: {{{resources}}}}}]");
        outdated(&format!(
            "updateStrategy: {{type: OnDelete}}, template: {{spec: {{containers: {containers}}}}}"
        ))
        .patch("Pod", "web", &format!("spec: {{{}}}", cpu("1")))
    };
    let dump = with("requests: {cpu: 6}, limits: {cpu: 9}");
    assert_eq!(steps(&dump, ""), ["web: request 4 CPU, not 6"]);
    dump.forecast("").says("help: Request 4 CPU, not 6.");

    let ratio = |value: &str| {
        let spec = format!(
            "spec: {{limits: [{{type: Container, maxLimitRequestRatio: {{cpu: {value}}}}}]}}"
        );
        dump.clone()
            .with(object("v1", "LimitRange", "limits", &spec))
    };
    assert_eq!(steps(&ratio("2250m"), ""), ["web: request 4 CPU, not 6"]);
    assert_eq!(ratio("2").report("")["solution"]["changes"], json!([]));
    ratio("2")
        .forecast("")
        .says("help: Add a node that has room for 6 CPU.");
    ratio("1")
        .forecast("")
        .says("a limit of at most 1 times the request for cpu");

    let sidecar = outdated(
        "template: {spec: {containers: [{name: app, image: app, resources: {requests: {cpu: 9}}}, {name: proxy}]}}",
    );
    sidecar
        .with(default_request("100m"))
        .forecast("")
        .says("help: Add a node that has room for 9.1 CPU.");
}

#[test]
fn an_image_that_a_webhook_has_pinned_is_the_same() {
    for (written, running, doubts) in [
        ("app:1", "app@sha256:0f", 0),
        ("app:1", "app:1@sha256:0f", 0),
        ("app:1@sha256:1a", "app:1@sha256:0f", 1),
        ("other:1", "app:1", 1),
    ] {
        let with = |places: &str| {
            let set = Dump::of_nodes("n1 n2").run("ReplicaSet", "web", places, "");
            with_images(set, written, running).budget("web", ONE_AT_A_TIME)
        };
        assert_eq!(with("n1 n2").risks("").len(), doubts, "{written} {running}");
        assert_eq!(with("n1? n2").verdict(""), "n2: web unhealthy-pods");
    }
}
