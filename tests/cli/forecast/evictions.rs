//! The Eviction API's order, the budgets' status, and the controllers that replace pods.

use serde_json::json;

use super::*;
use crate::support::dump::*;

fn web(places: &str, budget: &str) -> Dump {
    Dump::of_nodes("n1 n2 n3")
        .run("Deployment", "web", places, "")
        .budget("web", budget)
}

#[test]
fn each_cause_is_told_apart() {
    let second = "minAvailable: 0, selector: {}";
    let with_job =
        |places| web("n1 n2", "maxUnavailable: 1, selector: {}").run("Job", "migrate", places, "");
    for (dump, expected) in [
        (web("n1 n1 n2", ONE_AT_A_TIME), "completes"),
        (
            web("n2 n3", "minAvailable: 66%"),
            "n2: web no-eviction-allowed",
        ),
        (web("n2 n3", ""), "n2: web no-eviction-allowed"),
        (
            web(
                "n2? n3",
                "maxUnavailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow",
            )
            .budget("all", second),
            "n2: web several-budgets",
        ),
        (web("n1 n2?", ONE_AT_A_TIME), "n1: web unhealthy-pods"),
        (with_job("n3."), "n1: web budget-failed"),
        // The failure lasts only as long as the pod that causes it.
        (with_job("n1."), "completes"),
    ] {
        assert_eq!(dump.verdict(""), expected);
    }
}

#[test]
fn a_pod_that_is_not_ready_goes_only_as_the_policy_says() {
    let always = "maxUnavailable: 1, unhealthyPodEvictionPolicy: AlwaysAllow";
    let starting = "status: {phase: Pending}";
    for (dump, expected) in [
        (web("n1? n2?", ONE_AT_A_TIME), "n1: web unhealthy-pods"),
        (web("n1? n2?", always), "completes"),
        // With `desiredHealthy` at 0, the exception for an intact budget does not apply.
        (web("n1?", ONE_AT_A_TIME), "n1: web unhealthy-pods"),
        (web("n1? n2", "minAvailable: 1"), "n2: web unhealthy-pods"),
        (
            web("n1?", "minAvailable: 1").patch("Pod", "web", starting),
            "completes",
        ),
    ] {
        assert_eq!(dump.verdict(""), expected);
    }
}

#[test]
fn a_drain_leaves_the_pods_of_a_daemon_set_and_static_pods() {
    let agent = Dump::of_nodes("n1 n2")
        .run("DaemonSet", "agent", "n1 n2", "")
        .budget("agent", ONE_AT_A_TIME);
    assert_eq!(agent.verdict(""), "completes");

    let mirror = "metadata: {annotations: {kubernetes.io/config.mirror: abc}}";
    let etcd = Dump::of_nodes("n1")
        .run("Pod", "etcd", "n1", "")
        .budget("etcd", "minAvailable: 1");
    assert_eq!(etcd.verdict(""), "n1: etcd-0 no-eviction-allowed");
    assert_eq!(etcd.patch("Pod", "etcd", mirror).verdict(""), "completes");
}

#[test]
fn a_pod_that_nothing_replaces_uses_up_its_budget() {
    let dump = Dump::of_nodes("n1 n2 n3")
        .run("Pod", "store", "n1 n2 n3", "")
        .budget("store", "minAvailable: 2");
    assert_eq!(dump.verdict(""), "n2: store-1 no-eviction-allowed");
    dump.forecast("")
        .says("Give store-0 a controller")
        .says("Pod shop/store-0 never comes back");
}

#[test]
fn a_stateful_set_replaces_no_pod_while_an_earlier_one_is_not_ready() {
    let dump = Dump::of_nodes("n1 n2 n3")
        .run("StatefulSet", "db", "n3? n1 n2", "")
        .budget("db", "maxUnavailable: 2");
    assert_eq!(dump.verdict(""), "n2: db unhealthy-pods");
    let parallel = dump.patch("StatefulSet", "db", "spec: {podManagementPolicy: Parallel}");
    assert_eq!(parallel.verdict(""), "completes");
}

#[test]
fn a_stateful_set_makes_its_other_pods_once_a_surge_node_takes_the_pending_one() {
    let dump = Dump::of_nodes("n1")
        .run(
            "StatefulSet",
            "db",
            "n1 -",
            &affinity("podAntiAffinity", "db", HOST),
        )
        .patch("StatefulSet", "db", "spec: {replicas: 3}")
        .budget("db", "minAvailable: 2");
    assert_eq!(dump.verdict(""), "n1: db replacement-unschedulable");
    let with_room = dump.with(node("n2", "metadata: {labels: {spare: 'yes'}}"));
    assert_eq!(with_room.verdict("--nodes !spare"), "completes");
}

#[test]
fn the_size_of_an_owner_that_was_not_read_comes_from_the_status() {
    let owner = "metadata: {ownerReferences: [{apiVersion: example.com/v1, kind: Herd, name: herd, controller: true}]}";
    let dump = Dump::of_nodes("n1 n2")
        .run("Pod", "herd", "n1 n2", "")
        .patch("Pod", "herd", owner)
        .budget("herd", ONE_AT_A_TIME);
    assert_eq!(dump.verdict(""), "completes");

    let with_status = |status: &str| {
        dump.clone().patch(
            "PodDisruptionBudget",
            "herd",
            &format!("metadata: {{generation: 1}}, status: {{{status}}}"),
        )
    };
    let short = "observedGeneration: 1, expectedPods: 3, currentHealthy: 2, desiredHealthy: 2, disruptionsAllowed: 0";
    assert_eq!(
        with_status(short).verdict(""),
        "n1: herd no-eviction-allowed"
    );
    let failed = "conditions: [{type: DisruptionAllowed, reason: SyncFailed, message: no scale}]";
    assert_eq!(with_status(failed).verdict(""), "n1: herd budget-failed");
}

fn postgres(places: &str) -> Dump {
    let instance = "metadata: {labels: {cnpg.io/cluster: db, cnpg.io/podRole: instance, cnpg.io/instanceRole: replica}, \
                    ownerReferences: [{apiVersion: postgresql.cnpg.io/v1, kind: Cluster, name: db, controller: true}]}";
    Dump::of_nodes("n1 n2")
        .run("Pod", "db", places, "")
        .patch("Pod", "db", instance)
        .patch("Pod", "db-0", "metadata: {labels: {cnpg.io/instanceRole: primary}}")
        .budget("db-primary", "minAvailable: 1, selector: {matchLabels: {cnpg.io/cluster: db, cnpg.io/instanceRole: primary}}")
}

#[test]
fn an_operator_switches_over_if_it_has_a_ready_standby() {
    for (places, expected) in [
        ("n1 n2", "completes"),
        ("n1 n1", "completes"),
        ("n1 n2?", "n1: db unhealthy-pods"),
        ("n1", "n1: db no-eviction-allowed"),
    ] {
        let resource = json!({"apiVersion": "postgresql.cnpg.io/v1", "kind": "Cluster",
                              "metadata": {"name": "db", "namespace": "shop"}, "spec": {"instances": places.split(' ').count()}});
        assert_eq!(postgres(places).verdict(""), expected, "{places}");
        assert_eq!(
            postgres(places).with(resource).verdict(""),
            expected,
            "{places}"
        );
    }
    assert_eq!(
        postgres("n1 n2").risks(""),
        ["assumption PodDisruptionBudget/db-primary"]
    );
    postgres("n1")
        .forecast("")
        .says("In Cluster shop/db, run 2 or more `instances`");
}

#[test]
fn drain_cleaner_rolls_kafka_if_it_is_installed() {
    let labels = "strimzi.io/cluster: log, strimzi.io/kind: Kafka, strimzi.io/name: log-kafka";
    let owner = "ownerReferences: [{apiVersion: core.strimzi.io/v1, kind: StrimziPodSet, name: log-kafka, controller: true}]";
    let kafka = Dump::of_nodes("n1 n2")
        .run("Pod", "log-kafka", "n1 n1 n2", "")
        .patch(
            "Pod",
            "log",
            &format!("metadata: {{labels: {{{labels}}}, {owner}}}"),
        )
        .budget(
            "log-kafka",
            &format!("minAvailable: 3, selector: {{matchLabels: {{{labels}}}}}"),
        );
    assert_eq!(kafka.verdict(""), "n1: log-kafka no-eviction-allowed");
    kafka
        .run("Deployment", "strimzi-drain-cleaner", "n2", "")
        .forecast("")
        .ok()
        .says("n1  drains in 2 rounds");
}

#[test]
fn after_the_plan_generated_budgets_and_fixes_count() {
    let blocking = web("n1 n2 n3", "minAvailable: 3");
    assert_eq!(blocking.verdict(""), "n1: web no-eviction-allowed");
    blocking
        .forecast("--after-plan")
        .ok()
        .says("change shop/web: `minAvailable: 2`\n");

    let with_job = web("n1 n2", ONE_AT_A_TIME)
        .run("Job", "migrate", "n3.", "")
        .patch(
            "Pod",
            "migrate",
            "metadata: {labels: {app: web, job-name: migrate}}",
        );
    assert_eq!(with_job.verdict(""), "n1: web budget-failed");
    assert_eq!(with_job.verdict("--after-plan"), "completes");

    // A new budget can stall an upgrade that would finish without it.
    let crowded = Dump::of_nodes("n1 n2").run("Deployment", "api", "n1 n1 n2 n2", &cpu("2"));
    assert_eq!(crowded.verdict("--surge 0"), "completes");
    assert_eq!(
        crowded.verdict("--surge 0 --after-plan"),
        "n1: api replacement-unschedulable"
    );
}

#[test]
fn a_job_fails_once_evictions_use_up_its_backoff_limit() {
    let job = |places, limit: u32, budget| {
        Dump::of_nodes("n1 n2 n3")
            .run("Job", "batch", places, "")
            .patch("Job", "batch", &format!("spec: {{backoffLimit: {limit}}}"))
            .budget("batch", budget)
    };
    // It then deletes its other pods, which no budget can prevent.
    assert_eq!(job("n1 n2", 0, "minAvailable: 1").verdict(""), "completes");
    job("n1 n2 n3", 1, "minAvailable: 2")
        .forecast("")
        .ok()
        .says("the Job fails");
    job("n1 n2 n3", 9, "minAvailable: 2")
        .forecast("")
        .ok()
        .never_says("the Job fails");
}

#[test]
fn a_workload_that_is_short_of_pods_is_not_blamed_on_its_budget() {
    let dump = web("n1 n2", ONE_AT_A_TIME).patch("Deployment", "web", "spec: {replicas: 3}");
    dump.forecast("")
        .exits(1)
        .says("Deployment web wants 3 pods, and has 2")
        .says("such as a quota");
}

#[test]
fn the_workload_that_uses_up_a_shared_budget_is_named() {
    let dump = Dump::of_nodes("n1 n2")
        .run(
            "Deployment",
            "a",
            "n1",
            &format!("nodeSelector: {{{HOST}: n1}}"),
        )
        .run("Deployment", "b", "n2", "")
        .budget("all", "maxUnavailable: 1, selector: {}");
    let blocker = &dump.forecast("--format json").json()["nodes"][1]["blockers"][0];
    assert_eq!(
        (&blocker["workload"], &blocker["causedBy"]),
        (&json!("Deployment/b"), &json!("Deployment/a"))
    );
    dump.forecast("").says("For a, stop tying it to a hostname");
}
