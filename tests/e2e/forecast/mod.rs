//! Forecasts beside real upgrades, with the real scheduler, controllers and `kubectl drain`.
//!
//! Each scenario has a namespace and a node pool of its own, so that all of them can run at once.
//! This test is the kubelet and the cloud.

mod solutions;
mod time;
mod verdicts;

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::control_plane::ControlPlane;
use crate::support::dump::*;
use crate::support::kubelet::{Stop, act_as_kubelet, delete, now};
use crate::support::programs::wait_for;
use crate::support::{Sandbox, text};

const HOST: &str = "kubernetes.io/hostname";

/// Two nodes, NAME-1 and NAME-2, and what runs on them.
struct Scenario {
    name: &'static str,
    surge: u32,
    objects: Vec<Value>,
    expected: &'static str,
}

impl Scenario {
    fn join(&self, plane: &ControlPlane, suffix: &str) {
        let name = format!("{}-{suffix}", self.name);
        plane.create(&node(
            &name,
            &format!("metadata: {{labels: {{pool: {}}}}}", self.name),
        ));
        let ready = json!({"status": {"conditions": [{"type": "Ready", "status": "True", "lastTransitionTime": now()}]}});
        plane
            .api
            .ok("PATCH", &format!("/api/v1/nodes/{name}/status"), &ready);
        // This lifts the taint that a node has until its kubelet reports.
        plane.api.ok(
            "PATCH",
            &format!("/api/v1/nodes/{name}"),
            &json!({"spec": {"taints": []}}),
        );
    }

    fn set_up(&self, plane: &ControlPlane) {
        plane.create(
            &json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.name}}),
        );
        for mut object in self.objects.clone() {
            if object["metadata"]["namespace"].is_string() {
                object["metadata"]["namespace"] = self.name.into();
            }
            if object["spec"]["template"].is_object() {
                object["spec"]["template"]["spec"]["nodeSelector"] = json!({"pool": self.name});
            }
            plane.create(&object);
        }
    }

    fn flags(&self) -> String {
        format!(
            "--nodes pool={} --surge {} --format json",
            self.name, self.surge
        )
    }

    fn forecast(&self, plane: &ControlPlane) -> Value {
        let mut sandbox = Sandbox::new();
        sandbox.set("KUBECONFIG", &plane.kubeconfig);
        sandbox
            .pdbops(&format!("forecast --cluster {}", self.flags()))
            .json()
    }

    fn pods_on(&self, plane: &ControlPlane, node: &str) -> Vec<Value> {
        plane.items(&format!(
            "/api/v1/pods?fieldSelector=spec.nodeName%3D{node}"
        ))
    }

    /// "completes", or the number of the node that stalls with its stuck workloads.
    fn upgrade(&self, plane: &ControlPlane) -> String {
        for number in 1..=2 {
            let (old, fresh) = (format!("{}-{number}", self.name), format!("{number}-new"));
            if self.surge > 0 {
                self.join(plane, &fresh);
            }
            // The controller that adds this taint would also find that no kubelet reports.
            let cordon = json!({"spec": {"unschedulable": true, "taints": [{"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}]}});
            plane
                .api
                .ok("PATCH", &format!("/api/v1/nodes/{old}"), &cordon);

            let drain = format!(
                "drain {old} --ignore-daemonsets --delete-emptydir-data --force --timeout={}s",
                if self.expected == "completes" {
                    180
                } else {
                    50
                }
            );
            if plane.kubectl("", &drain).code != 0 {
                let stuck = BTreeSet::from_iter(
                    self.pods_on(plane, &old)
                        .iter()
                        .map(|it| text(&it["metadata"]["labels"]["app"])),
                );
                return format!("{number}: {}", Vec::from_iter(stuck).join(", "));
            }
            plane
                .api
                .ok("DELETE", &format!("/api/v1/nodes/{old}"), &json!({}));
            for pod in self.pods_on(plane, &old) {
                delete(plane, &pod);
            }
            if self.surge == 0 {
                self.join(plane, &fresh);
            }
        }
        "completes".to_owned()
    }
}

/// Runs `test` on a control plane with a scheduler, once the scenarios have so many pods, of which so many are Pending.
fn with_scenarios(scenarios: &[Scenario], pods: (usize, usize), test: impl FnOnce(&ControlPlane)) {
    let (plane, is_over) = (
        ControlPlane::start("main").with_scheduler(),
        AtomicBool::new(false),
    );
    std::thread::scope(|scope| {
        let (plane, _stop) = (&plane, Stop(&is_over));
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                act_as_kubelet(plane);
                std::thread::sleep(Duration::from_millis(200));
            }
        });
        for scenario in scenarios {
            scenario.join(plane, "1");
            scenario.join(plane, "2");
            scenario.set_up(plane);
        }
        wait_for("the pods", 180, || {
            let all = plane.items("/api/v1/pods");
            (
                all.len(),
                all.iter()
                    .filter(|it| it["status"]["phase"] == "Pending")
                    .count(),
            ) == pods
        });
        plane.settled_budgets();
        test(plane);
    });
}

/// Upgrades all the pools at once.
fn assert_upgrades_end_as_expected(plane: &ControlPlane, scenarios: &[Scenario]) {
    std::thread::scope(|scope| {
        let upgrades = Vec::from_iter(scenarios.iter().map(|it| scope.spawn(|| it.upgrade(plane))));
        for (scenario, upgrade) in scenarios.iter().zip(upgrades) {
            assert_eq!(
                upgrade.join().unwrap(),
                scenario.expected,
                "{}",
                scenario.name
            );
        }
    });
}
