//! Whether a cost grows faster than the work.

use crate::fleet::Fleet;
use crate::measure::{Baseline, measure};
use crate::support::{Sandbox, manifests};

/// Ten times as many fixes in one file should take about ten times as long.
pub fn fixes() {
    let plain = |name: &str| {
        manifests::deployment(name, 3) + &manifests::budget(name, "minAvailable: 3", name)
    };
    let by_operator = |name: &str| {
        let spec =
            "spec:\n  replicas: 3\n  template:\n    podDisruptionBudget:\n      maxUnavailable: 0";
        manifests::object(
            "kafka.strimzi.io/v1",
            "KafkaConnect",
            &format!("shop/{name}"),
            spec,
        )
    };
    for (title, blocked) in [
        ("budgets", plain as fn(&str) -> String),
        ("operators' resources", by_operator),
    ] {
        let mut smaller = None;
        for count in [500, 5000] {
            let all = String::from_iter((0..count).map(|index| blocked(&format!("app-{index}"))));
            let sandbox = Sandbox::with(&[("all.yaml", &all)]);
            let title = format!("`plan --fix` of {count} {title} in one file");
            let seconds = measure(&sandbox, &title, "pdbops plan --fix", smaller);
            assert!(
                sandbox
                    .read("../output")
                    .contains(&format!("{count} budgets to update"))
            );
            smaller = Baseline::named("a tenth of them", seconds);
        }
    }
}

/// Workloads in one namespace whose pods differ by the label `shard`.
pub fn selectors() {
    let workload = |index: usize, selector: &str| {
        let spec = format!(
            "spec:\n  replicas: 3\n  selector:\n    matchLabels:\n      {selector}\n  \
             template:\n    metadata:\n      labels:\n        app: store\n        shard: s-{index}"
        );
        let name = format!("shop/app-{index}");
        manifests::object("apps/v1", "Deployment", &name, &spec)
    };
    let distinct = |index| workload(index, &format!("shard: s-{index}"));
    let with_budget = |index| {
        distinct(index) + &manifests::budget(&format!("app-{index}"), "maxUnavailable: 1", "store")
    };
    let sandbox = Sandbox::new();
    sandbox.write(
        "distinct.yaml",
        String::from_iter((0..10_000).map(distinct)),
    );
    sandbox.write(
        "shared.yaml",
        String::from_iter((0..10_000).map(|it| workload(it, "app: store"))),
    );
    sandbox.write(
        "budgets.yaml",
        String::from_iter((0..4000).map(with_budget)),
    );

    let seconds = measure(
        &sandbox,
        "`check`, 10,000 distinct selectors",
        "pdbops check distinct.yaml",
        None,
    );
    measure(
        &sandbox,
        "`check`, one shared selector",
        "pdbops check shared.yaml",
        Baseline::named("that", seconds),
    );
    measure(
        &sandbox,
        "`check`, 4,000 budgets with one selector",
        "pdbops check --fail-on never budgets.yaml",
        None,
    );
    assert!(sandbox.read("../output").contains("overlap"));
}

pub fn workloads() {
    let mut previous = None;
    for (count, shown) in [(1000, "1,000"), (10_000, "10,000"), (100_000, "100,000")] {
        let seconds = measure(
            &Fleet::of(count).write(),
            &format!("`check`, {shown} workloads"),
            "pdbops check apps",
            previous,
        );
        previous = Baseline::named("the time of a tenth", seconds);
    }
}

/// Resources of CloudNativePG and Strimzi, and Longhorn's replicas with a budget for each node, each in one namespace.
pub fn operators() {
    let database_or_kafka = |index: usize| {
        let (api, kind, spec) = [
            ("postgresql.cnpg.io/v1", "Cluster", "spec: {instances: 3}"),
            (
                "kafka.strimzi.io/v1beta2",
                "Kafka",
                "spec: {kafka: {replicas: 3}, zookeeper: {replicas: 3}}",
            ),
        ][index % 2];
        manifests::object(api, kind, &format!("shop/app-{index}"), spec)
    };
    for (title, make) in [
        (
            "CloudNativePG's and Strimzi's",
            database_or_kafka as fn(usize) -> String,
        ),
        ("Longhorn's", longhorn_replica),
    ] {
        let mut smaller = None;
        for count in [300, 3000, 30_000] {
            let sandbox = Sandbox::with(&[("all.yaml", &String::from_iter((0..count).map(make)))]);
            let title = format!("`check`, {count} of {title} resources");
            let seconds = measure(&sandbox, &title, "pdbops check --fail-on never", smaller);
            smaller = Baseline::named("a tenth of them", seconds);
        }
    }
}

/// Each volume has three replicas, and each node 60. A node's pod and budget come with its first.
fn longhorn_replica(index: usize) -> String {
    let node = index / 180 * 3 + index % 3;
    let spec = format!(
        "spec: {{volumeName: pvc-{}, nodeID: n{node}, healthyAt: earlier}}",
        index / 3
    );
    let replica = manifests::object(
        "longhorn.io/v1beta2",
        "Replica",
        &format!("longhorn-system/r{index}"),
        &spec,
    );
    if index % 180 >= 3 {
        return replica;
    }
    let name = format!("longhorn-system/manager-{node}");
    let labels = format!("longhorn.io/component: instance-manager, longhorn.io/node: n{node}");
    let spec = format!("spec: {{minAvailable: 1, selector: {{matchLabels: {{{labels}}}}}}}");
    replica
        + &manifests::workload("Deployment", &name, 1, &labels, "")
        + &manifests::object("policy/v1", "PodDisruptionBudget", &name, &spec)
}

pub fn matrix() {
    let list = |key: &str| {
        let elements = Vec::from_iter((0..2000).map(|index| format!("{{{key}: a{index}}}")));
        format!("{{list: {{elements: [{}]}}}}", elements.join(", "))
    };
    let spec = format!(
        "spec: {{generators: [{{matrix: {{generators: [{}, {}]}}}}], template: {{spec: {{source: {{path: apps}}}}}}}}",
        list("app"),
        list("tenant")
    );
    let set = manifests::object(
        "argoproj.io/v1alpha1",
        "ApplicationSet",
        "argocd/all",
        &spec,
    );
    let sandbox = Sandbox::with(&[("argocd/set.yaml", &set)]);
    measure(
        &sandbox,
        "`check`, a matrix of 2,000 by 2,000",
        "pdbops check -v",
        None,
    );
    assert!(sandbox.read("../output").contains("more than 20000"));
}
