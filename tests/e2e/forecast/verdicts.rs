//! A forecast's verdict is that of the real upgrade, and it only reads.

use serde_json::{Value, json};

use super::{HOST, Scenario, assert_upgrades_end_as_expected, with_scenarios};
use crate::support::control_plane::ControlPlane;
use crate::support::dump::*;
use crate::support::{Sandbox, list, text};

const DUMP: &str = "get nodes,pods,pdb,deploy,rs,sts,ds,pv,pvc -A -o";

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
    let filler_apart = affinity("podAntiAffinity", "filler", HOST);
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
        // Its pods take the room of the fillers, where those of `full` find none.
        (
            "preempts",
            0,
            with(
                guarded(4, &format!("{}, priority: 10", cpu("1"))),
                app(
                    "Deployment",
                    "filler",
                    2,
                    &format!("{}, {filler_apart}", cpu("2")),
                ),
            ),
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
    job.ok()
        .never_says("csinodes")
        .never_says("persistentvolume");
}

#[test]
fn forecasts_agree_with_real_upgrades_and_only_read() {
    let scenarios = scenarios();
    // Two scenarios have a third pod that fits nowhere.
    with_scenarios(&scenarios, (50, 2), |plane| {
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

        assert_upgrades_end_as_expected(plane, &scenarios);
        assert!(plane.assert_only_reads() > 100);
    });
}
