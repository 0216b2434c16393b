//! A solution's patches are applied with kubectl, and the real upgrade then completes.

use super::{HOST, Scenario, assert_upgrades_end_as_expected, with_scenarios};
use crate::support::control_plane::ControlPlane;
use crate::support::dump::*;
use crate::support::programs::wait_for;
use crate::support::{list, text};

/// Returns the names of the objects that it changes.
fn apply_solution(plane: &ControlPlane, scenario: &Scenario) -> Vec<String> {
    let report = scenario.forecast(plane);
    let solution = &report["solution"];
    assert_eq!(report["verdict"], "stalls", "{}", scenario.name);
    assert!(
        solution["completes"] == true && solution["settings"] == fields(""),
        "{solution:#}"
    );
    for change in list(&solution["changes"]) {
        let object = format!(
            "-n {} {} {}",
            scenario.name,
            text(&change["kind"]),
            text(&change["name"])
        );
        let command = match change["patchType"].as_str() {
            Some(kind) => format!("patch {object} --type {kind} --patch-file /dev/stdin"),
            None => format!("delete {object}"),
        };
        plane.kubectl(&change["patch"].to_string(), &command).ok();
    }
    list(&solution["changes"])
        .iter()
        .map(|it| text(&it["name"]))
        .collect()
}

#[test]
fn an_upgrade_that_stalls_completes_with_its_solution() {
    let web = |replicas, pod_spec: &str, budget| {
        vec![
            app("Deployment", "web", replicas, pod_spec),
            pdb("web", budget),
        ]
    };
    let apart = affinity("podAntiAffinity", "web", HOST);
    let crashing = format!("{apart}, containers: [{{name: app, image: crashes}}]");
    let scenarios = [
        (
            "spread",
            web(8, &spread("web", HOST, ""), "maxUnavailable: 1"),
        ),
        (
            "together",
            web(
                2,
                &affinity("podAffinity", "web", HOST),
                "maxUnavailable: 1",
            ),
        ),
        ("crashing", web(2, &crashing, "maxUnavailable: 1")),
        ("alone", web(1, "", "minAvailable: 1")),
        (
            "overlap",
            [
                web(2, &apart, "minAvailable: 2"),
                vec![pdb("web-2", "minAvailable: 0, selector: {}")],
            ]
            .concat(),
        ),
    ]
    .map(|(name, objects)| Scenario {
        name,
        surge: 1,
        objects,
        expected: "completes",
    });

    with_scenarios(&scenarios, (15, 0), |plane| {
        for scenario in &scenarios {
            apply_solution(plane, scenario);
        }
        for scenario in &scenarios {
            let path = format!("/apis/apps/v1/namespaces/{}/deployments", scenario.name);
            wait_for("the rollout", 180, || {
                let web = plane.items(&path).remove(0);
                let (status, wanted) = (&web["status"], &web["spec"]["replicas"]);
                status["observedGeneration"] == web["metadata"]["generation"]
                    && [&status["replicas"], &status["updatedReplicas"]] == [wanted; 2]
            });
        }
        assert_upgrades_end_as_expected(plane, &scenarios);
    });
}

#[test]
fn a_partition_and_a_deletion_undo_a_rollout_that_is_stuck() {
    let mut set = app("StatefulSet", "db", 3, "");
    set["spec"]["ordinals"] = fields("start: 5");
    let scenarios = [Scenario {
        name: "rollout",
        surge: 1,
        objects: vec![set, pdb("db", "maxUnavailable: 1")],
        expected: "completes",
    }];
    with_scenarios(&scenarios, (3, 0), |plane| {
        let status = || {
            plane
                .items("/apis/apps/v1/namespaces/rollout/statefulsets")
                .remove(0)["status"]
                .take()
        };
        let runs = |image: &str| {
            let last = plane
                .items("/api/v1/namespaces/rollout/pods")
                .pop()
                .unwrap();
            last["metadata"]["name"] == "db-7"
                && last["spec"]["containers"][0]["image"] == image
                && last["status"]["phase"] == "Running"
        };
        wait_for("all three pods", 180, || status()["readyReplicas"] == 3);
        // On the first node, the drain itself would take the broken pod away, and the partition would be enough.
        plane.kubectl("", "cordon rollout-1").ok();
        plane
            .kubectl("", "-n rollout set image statefulset/db app=crashes")
            .ok();
        wait_for("the broken pod", 180, || runs("crashes"));
        plane.kubectl("", "uncordon rollout-1").ok();

        assert_eq!(apply_solution(plane, &scenarios[0]), ["db", "db-7"]);
        wait_for("the old revision", 180, || {
            runs("app") && status()["readyReplicas"] == 3
        });
        assert_upgrades_end_as_expected(plane, &scenarios);
    });
}
