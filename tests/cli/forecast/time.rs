//! How long an upgrade takes, and drains that take too long.

use serde_json::{Value, json};

use super::*;
use crate::support::dump::*;
use crate::support::list;

/// A status with which a pod took so long to become Ready.
fn ready_after(seconds: u32, restarts: u32) -> String {
    let (minutes, seconds) = (seconds / 60, seconds % 60);
    format!(
        "status: {{containerStatuses: [{{restartCount: {restarts}}}], conditions: [\
         {{type: PodScheduled, status: 'True', lastTransitionTime: '2026-01-05T09:00:00Z'}}, \
         {{type: Ready, status: 'True', lastTransitionTime: '2026-01-05T09:{minutes:02}:{seconds:02}Z'}}]}}"
    )
}

/// Four pods that leave n1 one by one.
fn four(pod_spec: &str) -> Dump {
    Dump::of_nodes("n1")
        .run("Deployment", "web", "n1 n1 n1 n1", pod_spec)
        .budget("web", ONE_AT_A_TIME)
}

fn drain_seconds(node: &Value) -> u64 {
    node["drained"].as_u64().unwrap() - node["start"].as_u64().unwrap()
}

#[test]
fn a_drain_takes_a_start_for_each_round_and_then_a_stop() {
    let probe = "containers: [{name: c, readinessProbe: {initialDelaySeconds: 50}}]";
    let hook =
        "containers: [{name: c, lifecycle: {preStop: {exec: {command: [sh, -c, sleep 20]}}}}]";
    let in_order = |more: &str| {
        Dump::of_nodes("n1")
            .run("StatefulSet", "web", "n1 n1", hook)
            .budget("web", ONE_AT_A_TIME)
            .patch("StatefulSet", "web", more)
    };
    for (dump, expected) in [
        (four(""), 3 * 10 + 2),
        (four(probe), 3 * 60 + 2),
        (four(hook), 3 * 10 + 22),
        (
            four("").patch("Pod", "web", &ready_after(360, 0)),
            3 * 360 + 2,
        ),
        // kubectl asks again every 5 s.
        (
            four("").patch("Pod", "web", &ready_after(11, 0)),
            3 * 15 + 2,
        ),
        // The last change of a pod that has restarted is not its start.
        (
            four("").patch("Pod", "web", &ready_after(3000, 1)).patch(
                "Pod",
                "web-0",
                &ready_after(20, 0),
            ),
            3 * 20 + 2,
        ),
        // A StatefulSet's new pod is made only once the old one is gone.
        (in_order("spec: {}"), 35 + 22),
    ] {
        assert_eq!(drain_seconds(&dump.report("")["nodes"][0]), expected);
    }
}

#[test]
fn the_duration_has_a_range_and_says_what_it_rests_on() {
    let dump = four("").patch("Pod", "web", &ready_after(360, 0));
    let report = dump.report("");
    assert_eq!(
        report["duration"],
        json!({"low": (60 + 1080 + 30) * 9 / 10, "likely": 180 + 1082 + 90, "high": 360 + 1290 + 180})
    );
    assert_eq!(report["nodes"][0]["end"], report["duration"]["likely"]);
    assert_eq!(
        list(&report["timing"]["slowest"]),
        [
            json!({"namespace": "shop", "workload": "Deployment/web", "seconds": 1082,
                "start": {"seconds": 360, "basis": "measured"}, "stop": {"seconds": 2, "basis": "assumed"}})
        ]
    );
    dump.forecast("")
        .ok()
        .says("Drains wait 18 min for Deployment shop/web, whose pods take 6 min to be Ready (measured).")
        .says("A node takes 3 min to join (assumed).")
        .says("The upgrade completes in about 23 min (18 min to 31 min)");
}

#[test]
fn a_node_takes_as_long_to_join_as_its_timestamps_show() {
    let node = |ready: &str, spec: &str| {
        let patch = format!(
            "metadata: {{creationTimestamp: '2026-01-05T09:00:00Z'}}, spec: {{{spec}}}, \
             status: {{conditions: [{{type: Ready, status: 'True', lastTransitionTime: '2026-01-{ready}Z'}}]}}"
        );
        four("").patch("Node", "n1", &patch).report("")["pools"][0]["nodeTime"].take()
    };
    assert_eq!(
        node("05T09:00:40", ""),
        json!({"seconds": 40, "basis": "measured"})
    );
    // A cloud's machine has booted before its Node is made.
    assert_eq!(
        node("05T09:00:40", "providerID: 'aws:///a/i-1'"),
        json!({"seconds": 160, "basis": "measured"})
    );
    // This one has been restarted since.
    assert_eq!(
        node("20T09:00:40", ""),
        json!({"seconds": 180, "basis": "assumed"})
    );
}

#[test]
fn a_drain_that_outlasts_its_limit_stalls() {
    let slow = four("").patch("Pod", "web", &ready_after(420, 0));
    assert_eq!(slow.verdict("--provider eks"), "n1: web timeout");
    slow.forecast("--provider eks")
        .says("Its pods leave in 4 rounds, since budget web waits for their replacements, about 7 min each time.")
        .says("That takes about 21 min, and after 15 min EKS fails the update with `PodEvictionFailure`");
    assert_eq!(slow.verdict("--provider gke"), "completes");
    let quorum = slow.clone().patch(
        "Deployment",
        "web",
        "metadata: {annotations: {pdbops.dev/strategy: quorum}}",
    );
    quorum
        .forecast("--provider eks")
        .says("help: Spread its pods over more nodes.");

    // EKS' limit cannot be changed, and that of AKS can.
    let solution = |flags: &str| slow.report(flags)["solution"].take();
    assert_eq!(
        solution("--provider eks")["changes"][0]["patch"],
        json!({"spec": {"maxUnavailable": 2}})
    );
    assert_eq!(
        solution("--provider aks --drain-timeout 10m")["settings"],
        json!({"drain-timeout": "30m"})
    );

    let hook = "terminationGracePeriodSeconds: 1900, containers: [{name: c, lifecycle: {preStop: {sleep: {seconds: 1800}}}}]";
    let run = four(hook).forecast("--provider eks").exits(1);
    run.says("timeout: Deployment shop/web")
        .says("Shorten its `preStop` hook")
        .says("No safe change was found");
}

#[test]
fn a_long_grace_period_is_a_doubt_and_one_late_pod_is_none() {
    let patient = four("terminationGracePeriodSeconds: 604800");
    assert_eq!(patient.verdict("--provider eks"), "completes");
    patient
        .forecast("--provider eks")
        .says("outlasts the limit on n1's drain if pods take all of their grace periods");
    assert_eq!(patient.risks(""), [""; 0]);
    assert!((3600..7200).contains(&patient.report("")["duration"]["high"].as_u64().unwrap()));

    // It has failed a probe once, long after its start.
    let flapped = four("").patch("Pod", "web", &ready_after(10, 0)).patch(
        "Pod",
        "web-0",
        &ready_after(1500, 0),
    );
    assert_eq!(flapped.verdict("--provider eks"), "completes");
}

#[test]
fn a_start_near_the_limit_may_stall() {
    let dump = four("").patch("Pod", "web", &ready_after(280, 0));
    assert_eq!(
        dump.verdict("--provider eks"),
        "may stall at n1: web timeout"
    );
}

#[test]
fn a_provider_that_forces_pods_out_does_so_at_its_limit() {
    let hook = "terminationGracePeriodSeconds: 10800, containers: [{name: c, lifecycle: {preStop: {sleep: {seconds: 10800}}}}]";
    let slow = four("").patch("Pod", "web", &ready_after(1700, 0));
    for (dump, cause, words) in [
        (four(hook), "timeout", "That takes about 3 h"),
        (
            slow,
            "timeout",
            "leave in 4 rounds, since budget web waits for their replacements, about 28 min each time",
        ),
        (
            four("").patch("PodDisruptionBudget", "web", "spec: {maxUnavailable: 0}"),
            "no-eviction-allowed",
            "none may go",
        ),
    ] {
        assert_eq!(dump.verdict("--provider gke"), format!("n1: web {cause}"));
        assert_eq!(
            drain_seconds(&dump.report("--provider gke")["nodes"][0]),
            3600
        );
        dump.forecast("--provider gke").says(words);
    }
}
