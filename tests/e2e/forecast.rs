//! Forecasts beside real upgrades, with the real scheduler, controllers and `kubectl drain`.
//!
//! Each scenario has a namespace and a node pool of its own, so that all of them can run at once.
//! This test is the kubelet and the cloud.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::control_plane::ControlPlane;
use crate::support::dump::*;
use crate::support::kubelet::{Stop, act_as_kubelet, delete};
use crate::support::programs::wait_for;
use crate::support::{Sandbox, list, text};

const HOST: &str = "kubernetes.io/hostname";
const DUMP: &str = "get nodes,pods,pdb,deploy,rs,sts,ds,pv,pvc -A -o";

/// Two nodes, NAME-1 and NAME-2, and what runs on them.
struct Scenario {
    name: &'static str,
    surge: u32,
    objects: Vec<Value>,
    expected: &'static str,
}

fn scenarios() -> Vec<Scenario> {
    let guarded = |replicas, pod_spec: &str| {
        vec![
            app("Deployment", "web", replicas, pod_spec),
            pdb("web", "maxUnavailable: 1"),
        ]
    };
    let with = |mut objects: Vec<Value>, more: Value| {
        objects.push(more);
        objects
    };
    let apart = affinity("podAntiAffinity", "web", HOST);
    let crashing = format!("{apart}, containers: [{{name: app, image: crashes}}]");
    let always_allow = "maxUnavailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow";
    let port = "containers: [{name: app, image: app, ports: [{containerPort: 80, hostPort: 80}]}]";
    let overlap = pdb("all", "minAvailable: 0, selector: {}");
    let all = [
        ("full", 0, guarded(4, &cpu("2")), "1: web"),
        ("surged", 1, guarded(4, &cpu("2")), "completes"),
        ("apart", 0, guarded(2, &apart), "completes"),
        ("pending", 0, guarded(3, port), "1: web"),
        ("pending-surged", 1, guarded(3, port), "completes"),
        (
            "daemon",
            0,
            with(
                guarded(2, &cpu("2")),
                app("DaemonSet", "agent", 0, &cpu("1")),
            ),
            "completes",
        ),
        ("spread", 1, guarded(8, &spread("web", HOST, "")), "1: web"),
        (
            "honored",
            1,
            guarded(8, &spread("web", HOST, "nodeTaintsPolicy: Honor")),
            "completes",
        ),
        ("overlap", 1, with(guarded(2, &apart), overlap), "1: web"),
        ("crashing", 1, guarded(2, &crashing), "1: web"),
        (
            "allowed",
            1,
            vec![
                app("Deployment", "web", 2, &crashing),
                pdb("web", always_allow),
            ],
            "completes",
        ),
        ("local", 1, on_local_volumes(), "2: db"),
    ];
    Vec::from(all.map(|(name, surge, objects, expected)| Scenario {
        name,
        surge,
        objects,
        expected,
    }))
}

fn on_local_volumes() -> Vec<Value> {
    let storage = "accessModes: [ReadWriteOnce], storageClassName: ''";
    let claim = format!("{storage}, resources: {{requests: {{storage: 1Gi}}}}");
    let claims = fields(&format!(
        "spec: {{volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {{{claim}}}}}]}}"
    ));
    let volume = |ordinal: u32| {
        let on_node = format!(
            "{{matchExpressions: [{{key: {HOST}, operator: In, values: [local-{}]}}]}}",
            ordinal + 1
        );
        fields(&format!(
            "apiVersion: v1, kind: PersistentVolume, metadata: {{name: disk-{ordinal}}}, spec: {{{storage}, \
             capacity: {{storage: 1Gi}}, local: {{path: /data}}, claimRef: {{namespace: local, name: data-db-{ordinal}}}, \
             nodeAffinity: {{required: {{nodeSelectorTerms: [{on_node}]}}}}}}"
        ))
    };
    vec![
        volume(0),
        volume(1),
        merged(app("StatefulSet", "db", 2, ""), &claims),
        pdb("db", "maxUnavailable: 1"),
    ]
}

impl Scenario {
    fn join(&self, plane: &ControlPlane, suffix: &str) {
        let name = format!("{}-{suffix}", self.name);
        plane.create(&node(
            &name,
            &format!("metadata: {{labels: {{pool: {}}}}}", self.name),
        ));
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
                "drain {old} --ignore-daemonsets --delete-emptydir-data --force --timeout=50s"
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

fn outcome_in(report: &Value) -> String {
    let Some(node) = list(&report["nodes"])
        .iter()
        .find(|it| it["verdict"] == "stalls")
    else {
        return "completes".to_owned();
    };
    let last_part =
        |value: &Value, separator| text(value).rsplit(separator).next().unwrap().to_owned();
    let stuck = list(&node["blockers"])
        .iter()
        .map(|it| last_part(&it["workload"], '/'));
    format!(
        "{}: {}",
        last_part(&node["name"], '-'),
        Vec::from_iter(stuck).join(", ")
    )
}

/// A sandbox whose kubeconfig is that of a new service account with this ClusterRole.
fn reader(plane: &ControlPlane, name: &str, role: &str) -> Sandbox {
    plane.apply(&role.replace("name: pdbops-forecast", &format!("name: {name}")));
    plane
        .kubectl("", &format!("create serviceaccount {name}"))
        .ok();
    plane.kubectl("", &format!("create clusterrolebinding {name} --clusterrole={name} --serviceaccount=default:{name}")).ok();
    let token = plane.kubectl("", &format!("create token {name}")).ok().out;

    let mut sandbox = Sandbox::new();
    sandbox.set(
        "KUBECONFIG",
        &plane.kubeconfig_for(name, &json!({"token": token.trim()}), plane.port),
    );
    sandbox
}

fn check_roles(plane: &ControlPlane, role: &str) {
    let narrow = reader(
        plane,
        "narrow",
        &role
            .replace(", nodes", "")
            .replace("csinodes", "csidrivers"),
    );
    let run = narrow
        .pdbops("forecast --cluster")
        .exits(2)
        .says("grant `list` on nodes in a ClusterRole");
    assert_eq!(
        run.says("csinodes.storage.k8s.io may not be read")
            .never_says("-n")
            .out,
        ""
    );

    let job = Sandbox::new().pdbops("init cronjob --env prod --repo https://git.example/o/r.git");
    job.ok().never_says("nodes").never_says("persistentvolume");
}

#[test]
fn forecasts_agree_with_real_upgrades_and_only_read() {
    let (plane, scenarios) = (ControlPlane::start("main").with_scheduler(), scenarios());
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let (plane, _stop) = (&plane, Stop(&is_over));
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                act_as_kubelet(plane);
                std::thread::sleep(Duration::from_millis(200));
            }
        });
        for scenario in &scenarios {
            scenario.join(plane, "1");
            scenario.join(plane, "2");
            scenario.set_up(plane);
        }
        // Two scenarios have a third pod that fits nowhere.
        wait_for("the pods", 180, || {
            let pods = plane.items("/api/v1/pods");
            (
                pods.len(),
                pods.iter()
                    .filter(|it| it["status"]["phase"] == "Pending")
                    .count(),
            ) == (44, 2)
        });
        plane.settled_budgets();

        let role = Sandbox::new().pdbops("init forecast").ok().out;
        let sandbox = reader(plane, "forecast", &role);
        let dumps =
            ["json", "yaml"].map(|format| plane.kubectl("", &format!("{DUMP} {format}")).ok().out);
        for scenario in &scenarios {
            let run = sandbox
                .pdbops(&format!("forecast --cluster {}", scenario.flags()))
                .never_says("warning");
            assert_eq!(
                outcome_in(&run.json()),
                scenario.expected,
                "{}",
                scenario.name
            );
            for dump in &dumps {
                assert_eq!(
                    sandbox
                        .pipe(dump, &format!("pdbops forecast - {}", scenario.flags()))
                        .out,
                    run.out
                );
            }
        }
        sandbox
            .pdbops("forecast --cluster --nodes pool=crashing --after-plan")
            .ok()
            .never_says("warning");
        check_roles(plane, &role);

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
    assert!(plane.assert_only_reads() > 100);
}
