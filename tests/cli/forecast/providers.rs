//! How pools are upgraded: the flags, each provider's ways, and the settings that a cluster holds.

use serde_json::{Value, json};

use super::*;
use crate::support::dump::*;
use crate::support::{list, text};

const EKS: &str = "labels: {eks.amazonaws.com/nodegroup: main}";
const GKE: &str = "labels: {cloud.google.com/gke-nodepool: main}";
const AKS: &str = "labels: {kubernetes.azure.com/agentpool: main}";
const KARPENTER: &str = "labels: {karpenter.sh/nodepool: main}";
const CLUSTER_API: &str = "annotations: {cluster.x-k8s.io/owner-name: main-7x2kq}";
const OPENSHIFT: &str =
    "annotations: {machineconfiguration.openshift.io/currentConfig: rendered-main-0a1b}";

fn run_by(metadata: &str, dump: Dump) -> Dump {
    dump.patch("Node", "n", &format!("metadata: {{{metadata}}}"))
}

fn sound(nodes: &str) -> Dump {
    Dump::of_nodes(nodes)
        .run("Deployment", "web", "n1 n2", "")
        .budget("web", ONE_AT_A_TIME)
}

fn resource(api: &str, kind: &str, rest: &str) -> Value {
    fields(&format!(
        "apiVersion: {api}, kind: {kind}, metadata: {{name: main}}, {rest}"
    ))
}

/// "surge parallel cordon autoscale in-place drain-timeout", each with `*` if it was read from the cluster.
fn settings(pool: &Value) -> String {
    let flags = [
        "surge",
        "parallel",
        "cordon",
        "autoscale",
        "in-place",
        "drain-timeout",
    ];
    let value = |flag: &str| {
        let mark = if pool["sources"][flag] == "cluster" {
            "*"
        } else {
            ""
        };
        format!(
            "{}{mark}",
            pool["settings"][flag].to_string().trim_matches('"')
        )
    };
    flags.map(value).join(" ")
}

#[test]
fn a_pools_provider_comes_from_its_nodes_and_flags_override_its_settings() {
    for (metadata, flags, provider, expected, then) in [
        ("", "", "kubectl", "1 1 batch 0 false 0s", "waits"),
        (EKS, "", "eks", "2 1 all 0 false 15m", "fails"),
        (
            EKS,
            "--parallel 3 --drain-timeout 0",
            "eks",
            "3 3 all 0 false 0s",
            "waits",
        ),
        (
            EKS,
            "--provider kubectl --in-place",
            "kubectl",
            "0 1 batch 0 true 0s",
            "waits",
        ),
        (GKE, "--surge 3", "gke", "3 3 batch 0 false 60m", "forces"),
        (
            AKS,
            "--drain-timeout 1h30m",
            "aks",
            "1 1 batch 0 true 90m",
            "fails",
        ),
        (KARPENTER, "", "karpenter", "1 1 batch 10 false 0s", "waits"),
        (
            CLUSTER_API,
            "--cordon all --autoscale 2",
            "cluster-api",
            "1 1 all 2 false 0s",
            "waits",
        ),
        (OPENSHIFT, "", "openshift", "0 1 batch 0 true 60m", "waits"),
        (
            "",
            "--provider kured",
            "kured",
            "0 1 batch 0 true 0s",
            "waits",
        ),
    ] {
        let report = run_by(metadata, sound("n1 n2 n3 n4")).report(flags);
        let pool = &report["pools"][0];
        assert_eq!(
            [
                text(&report["provider"]),
                settings(pool),
                text(&pool["afterTimeout"]),
                text(&report["verdict"])
            ],
            [provider, expected, then, "completes"],
            "{metadata} {flags}"
        );
    }
    run_by(EKS, sound("n1 n2"))
        .forecast("--parallel 1")
        .says("The nodes say that the provider is EKS, taken as its documentation describes it.")
        .says("Assumed: `--surge 2 --cordon all --autoscale 0 --drain-timeout 15m`.");
}

#[test]
fn flags_that_make_no_sense_are_refused() {
    for (flags, words) in [
        ("--in-place --surge 1", "it needs `--surge 0`"),
        ("--parallel 0", "--parallel"),
        ("--drain-timeout 30", "is not a length of time"),
        ("--provider ek", "eks"),
    ] {
        sound("n1 n2").forecast(flags).exits(2).says(words);
    }
    let most =
        "--surge 4294967295 --parallel 4294967295 --autoscale 4294967295 --drain-timeout 9999999h";
    assert_eq!(sound("n1 n2").verdict(most), "completes");
}

#[test]
fn settings_are_read_from_the_cluster_where_it_has_them() {
    let node_pool = |rest: &str| resource("karpenter.sh/v1", "NodePool", rest);
    let machines = |version: &str, spec: &str| {
        resource(
            &format!("cluster.x-k8s.io/{version}"),
            "MachineDeployment",
            spec,
        )
    };
    let kured = "containers: [{name: kured, image: kubereboot/kured:1.20, command: [/usr/bin/kured, --concurrency=2, \
                 --drain-timeout, 10m, --notify-url=https://hooks.example/correct-horse]}]";
    for (metadata, object, expected) in [
        (
            KARPENTER,
            node_pool(
                "spec: {disruption: {budgets: [{nodes: 60%}, {nodes: '0', reasons: [Empty]}, {nodes: '0', schedule: '@daily'}]}, \
                 template: {spec: {terminationGracePeriod: 2h}}}",
            ),
            "3 3* batch 10 false 120m*",
        ),
        (
            KARPENTER,
            node_pool("spec: {limits: {cpu: 28}}, status: {resources: {cpu: '16'}}"),
            "1* 1 batch 2* false 0s",
        ),
        (
            CLUSTER_API,
            machines(
                "v1beta1",
                "spec: {strategy: {rollingUpdate: {maxSurge: 2, maxUnavailable: 30%}}, template: {spec: {nodeDrainTimeout: 5m0s}}}",
            ),
            "2* 3* batch 0 false 5m*",
        ),
        (
            CLUSTER_API,
            machines(
                "v1beta2",
                "spec: {rollout: {strategy: {rollingUpdate: {maxSurge: 2}}}, template: {spec: {deletion: {nodeDrainTimeoutSeconds: 600}}}}",
            ),
            "2* 2 batch 0 false 10m*",
        ),
        (
            OPENSHIFT,
            resource(
                "machineconfiguration.openshift.io/v1",
                "MachineConfigPool",
                "spec: {maxUnavailable: 60%}",
            ),
            "0 2* batch 0 true 60m",
        ),
        (
            "",
            app("DaemonSet", "kured", 0, kured),
            "0 2* batch 0 true 10m*",
        ),
    ] {
        let flags = if metadata.is_empty() {
            "--provider kured"
        } else {
            ""
        };
        let dump = run_by(metadata, sound("n1 n2 n3 n4")).with(object);
        assert_eq!(settings(&dump.report(flags)["pools"][0]), expected);
        dump.forecast(flags)
            .says("Read from ")
            .never_says("correct-horse");
    }
}

#[test]
fn a_pool_that_is_paused_is_never_upgraded() {
    for (metadata, object) in [
        (
            KARPENTER,
            resource(
                "karpenter.sh/v1",
                "NodePool",
                "spec: {disruption: {budgets: [{nodes: '0'}]}}",
            ),
        ),
        (
            OPENSHIFT,
            resource(
                "machineconfiguration.openshift.io/v1",
                "MachineConfigPool",
                "spec: {paused: true}",
            ),
        ),
    ] {
        assert_eq!(
            run_by(metadata, sound("n1 n2")).with(object).verdict(""),
            "n1: main paused"
        );
    }
}

#[test]
fn a_node_pools_limits_settle_a_stall_and_its_schedules_are_a_doubt() {
    let with = |spec: &str| {
        run_by(KARPENTER, crowded("n2 n3")).with(resource("karpenter.sh/v1", "NodePool", spec))
    };
    with("spec: {limits: {cpu: 12}}")
        .forecast("")
        .exits(1)
        .says("in the `limits` of NodePool main")
        .never_says("if Karpenter adds nodes");
    let frozen =
        with("spec: {disruption: {budgets: [{nodes: '0', schedule: '@daily', duration: 24h}]}}");
    frozen
        .forecast("")
        .ok()
        .says("NodePool main has a disruption budget with a `schedule`");
}

#[test]
fn each_pool_is_upgraded_in_turn_by_its_own_provider() {
    let dump = sound("n1 n2 n3")
        .patch("Node", "n1", &format!("metadata: {{{KARPENTER}}}"))
        .patch(
            "Node",
            "n2",
            "metadata: {labels: {eks.amazonaws.com/nodegroup: base}}",
        );
    let report = dump.report("");
    let nodes = list(&report["nodes"]);
    assert_eq!(report["provider"], "mixed");
    assert_eq!(
        Vec::from_iter(nodes.iter().map(|it| json!([it["name"], it["pool"]]))),
        [
            json!(["n3", null]),
            json!(["n2", "base"]),
            json!(["n1", "main"])
        ]
    );
    assert!(
        nodes
            .windows(2)
            .all(|pair| pair[0]["end"].as_u64() <= pair[1]["start"].as_u64())
    );
}

/// The two pods on n1 leave one by one, and the first needs 2 CPUs somewhere.
fn crowded(others: &str) -> Dump {
    Dump::of_nodes("n1 n2 n3")
        .run("Deployment", "web", "n1 n1", &cpu("2"))
        .budget("web", ONE_AT_A_TIME)
        .run("Deployment", "filler", others, &cpu("4"))
}

#[test]
fn cordoned_nodes_leave_less_room_and_an_autoscaler_adds_some() {
    const STALLS: &str = "n1: web replacement-unschedulable";
    for (dump, flags, expected) in [
        (crowded("n3"), "--surge 0", "completes"),
        (crowded("n3"), "--surge 0 --cordon all", STALLS),
        (
            crowded("n3"),
            "--surge 0 --cordon all --autoscale 1",
            "completes",
        ),
        (crowded("n2 n3"), "--surge 0", STALLS),
        (crowded("n2 n3"), "--surge 0 --autoscale 1", "completes"),
        (crowded("n2 n3"), "--in-place", STALLS),
        // A Pending pod takes the one node that may be added.
        (crowded("n2 n3 -"), "--surge 0 --autoscale 1", STALLS),
    ] {
        assert_eq!(dump.verdict(flags), expected, "{flags}");
    }
    assert_eq!(
        crowded("n2 n3").report("--surge 0 --autoscale 5")["addedNodes"],
        1
    );
}

#[test]
fn a_batch_begins_together_and_the_next_waits_for_all_of_it() {
    let report = sound("n1 n2 n3").report("--surge 2 --parallel 2");
    let times = |key: &str| {
        Vec::from_iter(
            list(&report["nodes"])
                .iter()
                .map(|it| it[key].as_u64().unwrap()),
        )
    };
    let (starts, ends) = (times("start"), times("end"));
    assert_eq!([starts[1], starts[2]], [starts[0], ends[0].max(ends[1])]);

    // GKE starts on the next node as soon as one is done.
    let slow = "terminationGracePeriodSeconds: 900, containers: [{name: c, lifecycle: {preStop: {sleep: {seconds: 900}}}}]";
    let report =
        run_by(GKE, sound("n1 n2 n3").run("Deployment", "slow", "n1", slow)).report("--surge 2");
    assert_eq!(report["nodes"][2]["start"], report["nodes"][1]["end"]);
    assert!(report["nodes"][2]["start"].as_u64() < report["nodes"][0]["drained"].as_u64());
}

fn on_local_volumes() -> Dump {
    let on = |node: &str| {
        format!(
            "spec: {{nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: {HOST}, operator: In, values: [{node}]}}]}}]}}}}}}"
        )
    };
    Dump::of_nodes("n1 n2")
        .run("StatefulSet", "db", "n1 n2", "")
        .volume("db-0", &on("n1"))
        .volume("db-1", &on("n2"))
        .budget("db", ONE_AT_A_TIME)
}

#[test]
fn a_node_that_comes_back_keeps_its_volumes() {
    assert_eq!(
        on_local_volumes().verdict(""),
        "n2: db replacement-unschedulable"
    );
    for flags in [
        "--in-place",
        "--provider aks",
        "--provider openshift",
        "--provider kured",
    ] {
        assert_eq!(on_local_volumes().verdict(flags), "completes", "{flags}");
    }
}

#[test]
fn openshifts_guard_pods_come_back_with_their_nodes() {
    let namespace = "metadata: {namespace: openshift-etcd}";
    let guards = Dump::of_nodes("n1 n2 n3")
        .run("Pod", "guard", "n1 n2 n3", "")
        .budget("guard", "minAvailable: 2");
    let dump =
        guards
            .patch("Pod", "guard", namespace)
            .patch("PodDisruptionBudget", "guard", namespace);
    assert_eq!(run_by(OPENSHIFT, dump).verdict(""), "completes");
}

#[test]
fn karpenter_passes_over_a_node_and_upgrades_the_others() {
    let held = "metadata: {annotations: {karpenter.sh/do-not-disrupt: 'true'}}";
    let pool = || run_by(KARPENTER, sound("n1 n2"));
    let pinned = pool().run(
        "Deployment",
        "pinned",
        "n1",
        &format!("nodeSelector: {{{HOST}: n1}}"),
    );
    let lone = |pod_spec: &str| {
        pool()
            .run("Deployment", "lone", "n1", pod_spec)
            .budget("lone", "minAvailable: 1")
    };
    for (dump, expected) in [
        (pool().patch("Pod", "web-0", held), "n1: web do-not-disrupt"),
        (pool().patch("Node", "n1", held), "n1: n1 do-not-disrupt"),
        (lone(""), "n1: lone no-eviction-allowed"),
        (pinned, "n1: pinned replacement-unschedulable"),
    ] {
        assert_eq!(dump.verdict(""), expected);
        let first = &dump.report("")["nodes"][0];
        assert_eq!([&first["name"], &first["verdict"]], ["n2", "drains"]);
        dump.forecast("")
            .says("Karpenter upgrades the other nodes, and waits for ever.");
    }
    // It never evicts a pod that tolerates its taint.
    assert_eq!(
        lone("tolerations: [{operator: Exists}]").verdict(""),
        "completes"
    );

    // With a limit it starts all the same, and waits for the pod until the time is up.
    let limited = pool().patch("Pod", "web-0", held);
    assert_eq!(
        limited.verdict("--drain-timeout 1h"),
        "n1: web do-not-disrupt"
    );
    limited
        .forecast("--drain-timeout 1h")
        .says("After 1 h, Karpenter deletes the pods");
}

#[test]
fn aks_does_not_start_while_any_budget_allows_none_to_go() {
    let dump = run_by(AKS, sound("n1 n2").with(node("other", "")))
        .run("Deployment", "far", "other other", "")
        .budget("far", "maxUnavailable: 0");
    let flags = "--nodes kubernetes.azure.com/agentpool";
    assert_eq!(dump.verdict(flags), "n1: far no-eviction-allowed");
    assert_eq!(
        dump.report(flags)["solution"]["changes"][0]["patch"],
        json!({"spec": {"maxUnavailable": 1}})
    );
    assert_eq!(
        dump.verdict(&format!("{flags} --provider gke")),
        "completes"
    );
    dump.forecast(flags)
        .says("AKS does not begin, because of Deployment shop/far.")
        .never_says("After 30 min");

    let unused = run_by(AKS, sound("n1 n2")).budget("old", "maxUnavailable: 0");
    assert_eq!(unused.report("")["solution"]["completes"], true);
}

#[test]
fn a_pod_that_comes_back_stalls_only_those_who_look_again() {
    let spec = "tolerations: [{operator: Exists}], containers: [{name: c, ports: [{containerPort: 80, hostPort: 80}]}]";
    let dump = Dump::of_nodes("n1 n2")
        .run("Deployment", "typha", "n1 n2", spec)
        .budget("typha", ONE_AT_A_TIME);
    assert_eq!(dump.verdict("--surge 0"), "completes");
    assert!(
        dump.risks("--surge 0")
            .contains(&"pod-comes-back Deployment/typha".to_owned())
    );
    for provider in ["eks", "cluster-api"] {
        assert_eq!(
            dump.verdict(&format!("--surge 0 --provider {provider}")),
            "n1: typha pod-comes-back"
        );
    }
    let skipped = dump.patch(
        "Pod",
        "typha",
        "metadata: {labels: {cluster.x-k8s.io/drain: skip}}",
    );
    assert_eq!(
        skipped.verdict("--surge 0 --provider cluster-api"),
        "completes"
    );
}

#[test]
fn an_order_that_the_provider_does_not_fix_is_sampled() {
    // The budget is in SyncFailed until the Job's pod has gone with n1.
    let dump = Dump::of_nodes("n1 n2")
        .run("Deployment", "web", "n2 n2", "")
        .run("Job", "migrate", "n1.", "")
        .budget("web", "maxUnavailable: 1, selector: {}");
    assert_eq!(dump.verdict(""), "completes");
    dump.forecast("")
        .says("shop/web stalls n2 if the nodes are drained in another order");

    let report = dump
        .forecast("--provider gke --format json")
        .exits(1)
        .json();
    let stalled = report["runs"]["stalled"].as_u64().unwrap();
    assert_eq!(
        [&report["verdict"], &report["runs"]["total"]],
        [&json!("may-stall"), &json!(200)]
    );
    assert!((70..130).contains(&stalled), "{stalled}");
    assert_eq!(
        dump.verdict("--provider gke"),
        "may stall at n2: web budget-failed"
    );
    dump.forecast("--provider gke --fail-on never")
        .ok()
        .says("After 1 h, GKE forces the pods out");
}
