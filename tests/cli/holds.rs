//! Budgets with which a controller blocks on purpose.

use serde_json::Value;

use crate::support::dump::{Dump, cpu, fields, node};
use crate::support::manifests::*;
use crate::support::{Sandbox, list, text};

fn resource(api_version: &str, kind: &str, name: &str, rest: &str) -> Value {
    fields(&format!(
        "apiVersion: {api_version}, kind: {kind}, metadata: {{name: {name}, namespace: shop, uid: u}}, {rest}"
    ))
}

fn owner(api_version: &str, kind: &str, name: &str) -> String {
    format!(
        "ownerReferences: [{{apiVersion: {api_version}, kind: {kind}, name: {name}, controller: true}}]"
    )
}

/// Each error and warning as "severity: message". No remedy may change anything, whatever the mode.
fn problems(dump: &Dump, config: &str) -> Vec<String> {
    let sandbox = Sandbox::with(&[("pdbops.yaml", config)]);
    let answer = sandbox
        .pipe(
            dump.text(),
            "pdbops forecast - --after-plan --fix=all --format json",
        )
        .json();
    assert_eq!(list(&answer["afterPlan"]), [Value::Null; 0]);

    let findings = dump.findings(config);
    assert!(
        findings
            .iter()
            .all(|it| it["remedy"]["fix"] == "manual" && it["remedy"]["author"] == "controller"),
        "{findings:#?}"
    );
    let serious = findings.iter().filter(|it| it["severity"] != "note");
    serious
        .map(|it| format!("{}: {}", text(&it["severity"]), text(&it["message"])))
        .collect()
}

/// Each replica is `VOLUME NODE` and more of its fields.
fn longhorn(policy: &str, replicas: &[(&str, &str)]) -> Dump {
    const API: &str = "longhorn.io/v1beta2";
    let mut dump = Dump::of_nodes("n1 n2");
    if !policy.is_empty() {
        dump = dump.with(resource(
            API,
            "Setting",
            "node-drain-policy",
            &format!("value: {policy}"),
        ));
    }
    for node in ["n1", "n2"] {
        let (name, labels) = (
            format!("im-{node}"),
            format!("longhorn.io/component: instance-manager, longhorn.io/node: {node}"),
        );
        dump = dump
            .run("Pod", &name, node, "restartPolicy: Never")
            .patch(
                "Pod",
                &name,
                &format!(
                    "metadata: {{labels: {{{labels}}}, {}}}",
                    owner(API, "InstanceManager", &name)
                ),
            )
            .budget(
                &name,
                &format!("minAvailable: 1, selector: {{matchLabels: {{{labels}}}}}"),
            )
            .status(&name, 1, 1, 1);
    }
    for (place, state) in replicas {
        let (volume, node) = place.split_once(' ').unwrap();
        let (healthy, failed, running) = match *state {
            "healthy" => ("t", "''", "running"),
            "stopped" => ("t", "''", "stopped"),
            "failed" => ("t", "t", "stopped"),
            _ => ("''", "''", "stopped"),
        };
        let rest = format!(
            "spec: {{volumeName: {volume}, nodeID: {node}, healthyAt: {healthy}, failedAt: {failed}}}, status: {{currentState: {running}}}"
        );
        dump = dump.with(resource(API, "Replica", &format!("{volume}-{node}"), &rest));
    }
    dump
}

#[test]
fn longhorn_is_an_error_only_for_a_last_replica_that_it_will_not_move() {
    let last = "error: budget shop/im-n1 will not let a drain through, since volume a has its last replica on n1";
    let both = "error: budget shop/im-n1 will not let a drain through, since 2 volumes have their last replicas on n1: a, b";
    for (policy, replicas, expected) in [
        ("", &[("a n1", "healthy"), ("a n2", "healthy")][..], None),
        ("", &[("a n1", "healthy")], Some(last)),
        ("", &[("a n1", "healthy"), ("b n1", "stopped")], Some(both)),
        (
            "block-if-contains-last-replica",
            &[("a n1", "healthy"), ("a n2", "failed")],
            Some(last),
        ),
        ("", &[("a n1", "healthy"), ("a n2", "empty")], Some(last)),
        ("", &[("a n1", "empty")], None),
        ("allow-if-replica-is-stopped", &[("a n1", "stopped")], None),
        (
            "allow-if-replica-is-stopped",
            &[("a n1", "healthy")],
            Some(last),
        ),
        (
            "block-for-eviction-if-contains-last-replica",
            &[("a n1", "healthy")],
            None,
        ),
    ] {
        let dump = longhorn(policy, replicas);
        assert_eq!(
            problems(&dump, ""),
            Vec::from_iter(expected),
            "{policy} {replicas:?}"
        );
        match expected {
            Some(_) => dump
                .forecast("")
                .exits(1)
                .says("last replica")
                .says("Copy the data to another node first"),
            None => dump.forecast("").ok().says("holds a drain until Longhorn"),
        };
    }
}

#[test]
fn longhorns_pod_stays_with_its_node_and_only_a_last_replica_stalls() {
    let dump = longhorn("", &[("a n1", "healthy")]);
    let report = dump.report("");
    assert_eq!(
        Vec::from_iter(list(&report["nodes"]).iter().map(|it| text(&it["verdict"]))),
        ["stalls", "drains"]
    );
    assert_eq!(
        [
            &report["solution"]["completes"],
            &report["solution"]["changes"]
        ],
        [&false.into(), &Value::Array(Vec::new())]
    );

    let healthy = longhorn("", &[("a n1", "healthy"), ("a n2", "healthy")]);
    assert_eq!(healthy.risks(""), ["assumption PodDisruptionBudget/im-n1"]);
    assert_eq!(healthy.verdict("--provider gke"), "completes");
    // Karpenter waits for the budget, and Longhorn for a cordon.
    assert_eq!(
        healthy.verdict("--provider karpenter"),
        "n1: im-n1 no-eviction-allowed"
    );
}

#[test]
fn longhorn_counts_no_replica_on_a_cordoned_node() {
    let (pair, stalls) = (
        [("a n1", "healthy"), ("a n2", "healthy")],
        "n1: im-n1 no-eviction-allowed",
    );
    let stopped = [("a n1", "stopped"), ("a n2", "stopped")];
    let one_outside = [pair[0], pair[1], ("a n3", "healthy")];
    for (policy, replicas, flags, expected) in [
        ("", &pair[..], "--provider eks", stalls),
        ("", &pair, "--cordon all", stalls),
        ("", &pair, "--parallel 2", stalls),
        ("", &pair, "--in-place", "completes"),
        ("", &one_outside, "--cordon all", "completes"),
        ("allow-if-replica-is-stopped", &pair, "--cordon all", stalls),
        (
            "allow-if-replica-is-stopped",
            &stopped,
            "--cordon all",
            "completes",
        ),
        ("block-for-eviction", &pair, "--cordon all", "completes"),
    ] {
        let dump =
            longhorn(policy, replicas).with(node("n3", "metadata: {labels: {storage: 'true'}}"));
        let verdict = dump.verdict(&format!("--nodes !storage {flags}"));
        assert_eq!(verdict, expected, "{policy} {replicas:?} {flags}");
    }

    let dump = longhorn("", &pair);
    dump.forecast("--provider eks")
        .says("help: First have Longhorn put a copy");
    dump.clone()
        .patch("Node", "n2", "spec: {unschedulable: true}")
        .forecast("")
        .says("help: Uncordon n2, or");
    dump.forecast("--cordon all")
        .says("That rests on n2, which is cordoned too by then.");
    for (flags, settings) in [
        ("--cordon all", "cordon: batch"),
        ("--parallel 2", "parallel: 1"),
        ("--provider gke --surge 2", "surge: 1"),
    ] {
        assert_eq!(dump.report(flags)["solution"]["settings"], fields(settings));
    }
}

fn ceph(is_managed: bool, first_osd: &str) -> Dump {
    let spec = format!("spec: {{disruptionManagement: {{managePodBudgets: {is_managed}}}}}");
    let mut dump =
        Dump::of_nodes("n1 n2").with(resource("ceph.rook.io/v1", "CephCluster", "ceph", &spec));
    for (name, place) in [("rook-ceph-osd-0", first_osd), ("rook-ceph-osd-1", "n2")] {
        let labels = format!(
            "labels: {{app: rook-ceph-osd, topology-location-host: {}}}",
            &place[..2]
        );
        let available = u32::from(!place.ends_with('?'));
        dump = dump.run("Deployment", name, place, "").patch("Pod", name, &format!("metadata: {{{labels}}}")).patch(
            "Deployment",
            name,
            &format!("metadata: {{uid: u}}, spec: {{selector: {{matchLabels: {{app: rook-ceph-osd}}}}, template: {{metadata: {{{labels}}}}}}}, status: {{availableReplicas: {available}}}"),
        );
    }
    dump
}

#[test]
fn rook_is_left_to_guard_a_degraded_cluster_and_is_asked_to_guard_at_all() {
    let with_budget = |dump: Dump, name: &str, spec: &str| {
        let metadata = format!(
            "metadata: {{{}}}",
            owner("ceph.rook.io/v1", "CephCluster", "ceph")
        );
        dump.budget(name, spec)
            .patch("PodDisruptionBudget", name, &metadata)
    };
    let all = "maxUnavailable: 1, selector: {matchExpressions: [{key: app, operator: In, values: [rook-ceph-osd]}]}";
    let healthy =
        with_budget(ceph(true, "n1"), "rook-ceph-osd", all).status("rook-ceph-osd", 2, 1, 2);
    assert_eq!(healthy.findings(""), [Value::Null; 0]);

    let name = "rook-ceph-osd-host-n2";
    let degraded = with_budget(
        ceph(true, "n1?"),
        name,
        "maxUnavailable: 0, selector: {matchLabels: {topology-location-host: n2}}",
    )
    .status(name, 1, 1, 1);
    assert_eq!(
        problems(&degraded, ""),
        [
            "warning: budget shop/rook-ceph-osd-host-n2 allows no eviction right now, since Rook guards the remaining copies of the data while rook-ceph-osd-0 is down or recovering"
        ]
    );
    degraded
        .forecast("")
        .exits(1)
        .says("Bring the OSDs that are down back");

    let [unguarded] = &problems(&ceph(false, "n1"), "")[..] else {
        panic!()
    };
    assert!(
        unguarded.starts_with("warning: CephCluster shop/ceph has its budgets turned off"),
        "{unguarded}"
    );
}

#[test]
fn rook_lets_the_osds_of_one_host_go_together_and_no_others() {
    let mut dump = Dump::of_nodes("n1 n2");
    for (number, node) in ["n1", "n1", "n2", "n2"].into_iter().enumerate() {
        let name = format!("rook-ceph-osd-{number}");
        let labels =
            format!("metadata: {{labels: {{app: rook-ceph-osd, topology-location-host: {node}}}}}");
        dump = dump
            .run(
                "Deployment",
                &name,
                node,
                &format!("nodeSelector: {{kubernetes.io/hostname: {node}}}"),
            )
            .patch("Pod", &name, &labels);
    }
    let metadata = format!(
        "metadata: {{{}}}",
        owner("ceph.rook.io/v1", "CephCluster", "ceph")
    );
    let dump = dump.budget("rook-ceph-osd", "maxUnavailable: 1").patch(
        "PodDisruptionBudget",
        "rook",
        &metadata,
    );
    assert_eq!(dump.verdict("--in-place"), "completes");

    // The first host's OSDs never come back if it is replaced.
    assert!(
        dump.verdict("")
            .starts_with("n2: rook-ceph-osd-2 replacement-unschedulable")
    );
    let solution = dump.report("")["solution"].take();
    assert_eq!(
        [&solution["settings"]["in-place"], &solution["changes"]],
        [&true.into(), &Value::Array(Vec::new())]
    );
}

#[test]
fn a_vm_migrates_with_no_downtime_if_a_node_has_room_for_it() {
    let metadata = format!(
        "metadata: {{{}}}",
        owner("kubevirt.io/v1", "VirtualMachineInstance", "vm")
    );
    let dump = Dump::of_nodes("n1 n2")
        .run("Pod", "vm", "n1", &cpu("3"))
        .run("Deployment", "filler", "n2 n2", &cpu("1"))
        .budget("vm", "minAvailable: 1")
        .patch("Pod", "vm", &metadata)
        .patch("PodDisruptionBudget", "vm", &metadata);
    let first = "--nodes kubernetes.io/hostname=n1";
    assert_eq!(dump.verdict(first), "completes");
    assert_eq!(dump.risks(first), ["assumption PodDisruptionBudget/vm"]);
    assert_eq!(
        dump.verdict(&format!("{first} --surge 0")),
        "n1: vm replacement-unschedulable"
    );
}

#[test]
fn a_vm_is_an_error_only_if_it_cannot_migrate() {
    const API: &str = "kubevirt.io/v1";
    let refusal = "status: {conditions: [{type: LiveMigratable, status: 'False', reason: DisksNotLiveMigratable}]}";
    for (machine, expected) in [
        (
            "status: {conditions: [{type: LiveMigratable, status: 'True'}]}",
            None,
        ),
        (
            refusal,
            Some("VM vm cannot be migrated (DisksNotLiveMigratable)"),
        ),
        (
            "spec: {nodeSelector: {kubernetes.io/hostname: n1}}",
            Some("VM vm may run only on n1, and so has nowhere to migrate to"),
        ),
        (
            &format!("spec: {{affinity: {ON_N1}}}"),
            Some("VM vm may run only on n1, and so has nowhere to migrate to"),
        ),
        (
            &format!("spec: {{affinity: {}}}", ON_N1.replace("[n1]", "[n1, n2]")),
            None,
        ),
        (
            &format!("spec: {{evictionStrategy: External}}, {refusal}"),
            None,
        ),
    ] {
        let metadata = format!(
            "metadata: {{{}}}",
            owner(API, "VirtualMachineInstance", "vm")
        );
        let dump = Dump::of_nodes("n1 n2")
            .with(resource(API, "VirtualMachineInstance", "vm", machine))
            .run("Pod", "vm", "n1", "restartPolicy: Never")
            .budget("vm", "minAvailable: 1")
            .status("vm", 1, 1, 1)
            .patch("Pod", "vm", &metadata)
            .patch("PodDisruptionBudget", "vm", &metadata);
        let expected = expected
            .map(|why| format!("error: budget shop/vm will not let a drain through, since {why}"));
        assert_eq!(problems(&dump, ""), Vec::from_iter(expected));
    }
}

#[test]
fn pods_that_run_once_are_left_to_end() {
    let builds = |policy: &str| {
        Dump::of_nodes("n1 n2")
            .run("Pod", "build", "n1 n2", policy)
            .budget("build", "maxUnavailable: 0")
    };
    let bare = builds("restartPolicy: Never");
    let owned = bare.clone().patch(
        "Pod",
        "build",
        &format!("metadata: {{{}}}", owner("ci.example/v1", "Runner", "r")),
    );
    for dump in [bare, owned] {
        assert_eq!(problems(&dump, ""), [""; 0]);
        assert_eq!(dump.findings("")[0]["rule"], "delays-drain");
        dump.forecast("")
            .exits(1)
            .says("Give drains a timeout")
            .never_says("emove");
    }
    assert_eq!(
        builds("restartPolicy: Always").findings("")[0]["rule"],
        "unscalable-pods"
    );
}

#[test]
fn nothing_is_generated_on_a_controller_s_pods() {
    let attacher = |namespace: &str| {
        workload(
            "Deployment",
            &format!("{namespace}/csi-attacher"),
            3,
            "app: csi-attacher",
            "",
        )
    };
    let manifests = attacher("longhorn-system")
        + &attacher("other")
        + &workload("Deployment", "ceph/rgw", 2, "app: rook-ceph-rgw", "");
    let run = Sandbox::new().pipe(manifests, "pdbops render -").ok();
    assert_eq!(
        Vec::from_iter(
            run.documents()
                .iter()
                .map(|it| text(&it["metadata"]["namespace"]))
        ),
        ["other"]
    );
}

#[test]
fn a_user_can_describe_a_controller_as_the_manual_shows() {
    let manual = crate::support::manual::page("docs/reference/operators.md");
    let config = manual
        .split("```yaml\n")
        .find(|it| it.starts_with("# pdbops.yaml\nholds:"))
        .unwrap();
    let config = config.split("```").next().unwrap();
    let dump = |phase: &str| {
        let metadata = format!(
            "metadata: {{{}}}",
            owner("games.example/v1", "Match", "final")
        );
        Dump::of_nodes("n1 n2")
            .with(resource(
                "games.example/v1",
                "Match",
                "final",
                &format!("status: {{phase: {phase}}}"),
            ))
            .run("Deployment", "game-server", "n1 n2", "")
            .budget("game-server", "maxUnavailable: 0")
            .patch("PodDisruptionBudget", "game-server", &metadata)
    };
    assert_eq!(problems(&dump("Playing"), config), [""; 0]);
    assert_eq!(
        problems(&dump("Paused"), config),
        [
            "error: budget shop/game-server will not let a drain through, since match final is paused"
        ]
    );

    let failing = config.replace("until: ", "until: \"{{ 1 // 0 }}\" # ");
    let problem = problems(&dump("Playing"), &failing).remove(0);
    assert!(problem.starts_with("error") && problem.contains("the template fails"));

    let when_healthy = config.replace("when-pods-end", "when-healthy");
    assert!(
        problems(&dump("Playing"), &when_healthy)[0].contains("waits until match final is over")
    );
}

#[test]
fn a_description_that_would_fit_everything_or_read_secrets_is_refused() {
    let rest = "lifts: on-cordon, until: a, help: b";
    for (entry, problem) in [
        (
            format!("budgets: [{{{rest}}}]"),
            "needs `name`, `labels`, `owner` or `podsRunOnce`",
        ),
        (
            "pods: [{namespace: shop}]".to_owned(),
            "needs `labels` or `workloadLabels`",
        ),
        (
            "resources: {keys: {apiVersion: v1, kind: Secret}}".to_owned(),
            "`Secret` is not a custom resource",
        ),
        (
            format!("budgets: [{{name: a, when: '{{{{ lables }}}}', {rest}}}]"),
            "did you mean `labels`",
        ),
        (
            format!("budgets: [{{name: a, when: pods == 1, {rest}}}]"),
            "is always true",
        ),
    ] {
        let sandbox = Sandbox::with(&[(
            "pdbops.yaml",
            &format!("holds: [{{controller: Mine, {entry}}}]"),
        )]);
        sandbox
            .pdbops("check")
            .exits(2)
            .says("holds: `Mine`")
            .says(problem);
    }
}
