//! A replacement may differ from the pod that it replaces, be refused, or push other pods out.

use serde_json::Value;

use super::*;
use crate::support::dump::*;

const REFUSED: &str = "n2: web replacement-refused";

pub(super) fn pair(kind: &str, pod_spec: &str) -> Dump {
    Dump::of_nodes("n1 n2")
        .run(kind, "web", "n1 n2", pod_spec)
        .budget("web", ONE_AT_A_TIME)
}

pub(super) fn object(api: &str, kind: &str, name: &str, rest: &str) -> Value {
    let namespace = if api == "v1" && kind != "Namespace" {
        "namespace: shop"
    } else {
        ""
    };
    merged(
        fields(&format!(
            "apiVersion: {api}, kind: {kind}, metadata: {{name: {name}, {namespace}}}"
        )),
        &fields(rest),
    )
}

fn class(name: &str, rest: &str) -> Value {
    object("scheduling.k8s.io/v1", "PriorityClass", name, rest)
}

#[test]
fn a_namespace_refuses_pods_that_fail_its_security_level() {
    let meets = "securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}, containers: \
                 [{name: c, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]";
    for (level, spec, why) in [
        ("restricted", "", Some("it lacks `runAsNonRoot: true`")),
        ("restricted", meets, None),
        (
            "restricted",
            &meets.replace("drop: [ALL]", ""),
            Some("it does not drop all capabilities"),
        ),
        ("baseline", "", None),
        (
            "baseline",
            "hostNetwork: true",
            Some("it shares a namespace of the host"),
        ),
        ("privileged", "hostNetwork: true", None),
    ] {
        let labels =
            format!("metadata: {{labels: {{pod-security.kubernetes.io/enforce: {level}}}}}");
        let dump = pair("Deployment", spec).with(object("v1", "Namespace", "shop", &labels));
        assert_eq!(
            dump.verdict(""),
            why.map_or("completes", |_| REFUSED),
            "{level} {spec}"
        );
        dump.forecast("").says(why.unwrap_or("completes"));
    }
}

#[test]
fn a_priority_class_must_still_exist_if_the_classes_were_read() {
    let named = pair("Deployment", "priorityClassName: gold");
    assert_eq!(named.verdict(""), "completes");
    assert_eq!(
        named.clone().with(class("gold", "value: 5")).verdict(""),
        "completes"
    );
    assert_eq!(named.with(class("other", "value: 5")).verdict(""), REFUSED);

    // These pods got the class when it was the default, and their template names none.
    let by_default = pair("Deployment", "").patch("Pod", "web", "spec: {priorityClassName: gold}");
    assert_eq!(
        by_default.with(class("other", "value: 5")).verdict(""),
        "completes"
    );
}

#[test]
fn limit_ranges_and_quotas_change_or_refuse_a_replacement() {
    let range = |limits: &str| {
        object(
            "v1",
            "LimitRange",
            "limits",
            &format!("spec: {{limits: [{{type: Container, {limits}}}]}}"),
        )
    };
    let quota = |hard: &str, used: &str| {
        object(
            "v1",
            "ResourceQuota",
            "quota",
            &format!("spec: {{hard: {{{hard}}}}}, status: {{used: {{{used}}}}}"),
        )
    };
    let one = cpu("1");
    for (spec, rule, expected) in [
        (&*one, range("min: {cpu: 2}"), REFUSED),
        (&one, range("max: {cpu: 2}, default: {cpu: 2}"), "completes"),
        (
            &one,
            range("max: {cpu: 500m}, default: {cpu: 500m}"),
            REFUSED,
        ),
        (
            "",
            range("defaultRequest: {cpu: 5}"),
            "n2: web replacement-unschedulable",
        ),
        (
            &one,
            quota("requests.cpu: 2", "requests.cpu: 2"),
            "completes",
        ),
        (
            &one,
            quota("requests.cpu: 1500m", "requests.cpu: 2"),
            REFUSED,
        ),
        (&one, quota("limits.memory: 9Gi", ""), REFUSED),
    ] {
        assert_eq!(
            pair("Deployment", spec).with(rule.clone()).verdict(""),
            expected,
            "{rule}"
        );
    }

    // Its limit was a default of the LimitRange as it used to be.
    let old_default = "metadata: {annotations: {kubernetes.io/limit-ranger: 'LimitRanger plugin set: cpu limit for container app'}}, \
                       spec: {containers: [{name: app, resources: {requests: {cpu: 1}, limits: {cpu: 3}}}]}";
    let dump = pair("Deployment", &one).patch("Pod", "web", old_default);
    assert_eq!(
        dump.with(range("max: {cpu: 2}, default: {cpu: 2}"))
            .verdict(""),
        "completes"
    );

    // Once one pod is lost, the quota has room for the others' replacements.
    let three = Dump::of_nodes("n1 n2 n3")
        .run("Deployment", "web", "n1 n2 n3", "")
        .budget("web", "maxUnavailable: 2");
    let run = three.with(quota("pods: 2", "pods: 3")).forecast("").ok();
    run.says("loses 1 pod for good: the API server refuses its replacements");
}

#[test]
fn a_claim_that_is_being_deleted_takes_no_new_pod() {
    let deleted = "metadata: {deletionTimestamp: '2026-01-05T09:00:00Z'}";
    let dump =
        pair("Deployment", "")
            .volume("web-0", "")
            .patch("PersistentVolumeClaim", "web", deleted);
    dump.forecast("")
        .exits(1)
        .says("claim web-0 is being deleted");
}

#[test]
fn a_pod_that_the_scheduler_refuses_today_stays_pending() {
    let refused = |message: &str| {
        format!(
            "status: {{conditions: [{{type: PodScheduled, status: 'False', message: '{message}'}}]}}"
        )
    };
    let three = |pod_spec: &str| {
        Dump::of_nodes("n1 n2")
            .run("Deployment", "web", "n1 n2 -", pod_spec)
            .budget("web", ONE_AT_A_TIME)
    };
    assert_eq!(three("").verdict(""), "completes");

    let unbound = three("").patch(
        "Pod",
        "web-2",
        &refused("pod has unbound immediate PersistentVolumeClaims. preemption: no"),
    );
    assert_eq!(unbound.verdict(""), "n1: web replacement-unschedulable");
    unbound.forecast("").says(
        "is refused by the scheduler: pod has unbound immediate PersistentVolumeClaims. That",
    );
    // The model sees why this one is refused, and so that a surge node takes it.
    assert_eq!(
        three(&cpu("3"))
            .patch("Pod", "web-2", &refused("2 Insufficient cpu."))
            .verdict(""),
        "completes"
    );
}

#[test]
fn preemption_ends_a_stall_or_causes_one() {
    let full = |own: &str, other: &str| {
        Dump::of_nodes("n1 n2")
            .run(
                "Deployment",
                "web",
                "n1 n1",
                &format!("{}, {own}", cpu("2")),
            )
            .run(
                "Deployment",
                "filler",
                "n2",
                &format!("{}, {other}", cpu("4")),
            )
            .budget("web", ONE_AT_A_TIME)
    };
    let flags = format!("--surge 0 --nodes {HOST}=n1");
    let stalls = "n1: web replacement-unschedulable";
    assert_eq!(full("", "").verdict(&flags), stalls);
    assert_eq!(
        full("priority: 10, preemptionPolicy: Never", "").verdict(&flags),
        stalls
    );
    assert_eq!(full("priority: 10", "").verdict(&flags), "completes");
    assert_eq!(
        full("priority: 10", "").risks(&flags),
        ["downtime Deployment/filler", "preemption Deployment/filler"]
    );
    assert_eq!(
        full("", "priority: -1").risks(&flags),
        ["downtime Deployment/filler"]
    );

    // The gateway takes n2 from web's pod there, whatever the budget says. Web's pods on n1 are then held.
    let dump = Dump::default()
        .with(node("n1", ""))
        .with(node("n2", "status: {allocatable: {cpu: 2}}"))
        .run(
            "Deployment",
            "gateway",
            "n1",
            &format!("{}, priority: 10", cpu("2")),
        )
        .run("Deployment", "web", "n1 n1 n1 n2", &cpu("250m"))
        .budget("web", ONE_AT_A_TIME);
    assert_eq!(dump.verdict(&flags), stalls);
    dump.forecast(&flags)
        .says("shop/web is preempted by shop/gateway, whatever its budget says");
}

#[test]
fn a_victim_is_taken_where_no_budget_breaks() {
    let dump = Dump::of_nodes("n1 n2 n3")
        .run(
            "Deployment",
            "web",
            "n1",
            &format!("{}, priority: 10", cpu("4")),
        )
        .run(
            "Deployment",
            "guarded",
            "n2",
            &format!("{}, priority: 1", cpu("4")),
        )
        .budget("guarded", "minAvailable: 1")
        .run(
            "Deployment",
            "open",
            "n3",
            &format!("{}, priority: 5", cpu("4")),
        );
    dump.forecast(&format!("--surge 0 --nodes {HOST}=n1"))
        .says("shop/open is preempted by shop/web");
}

#[test]
fn the_schedulers_ranking_settles_where_a_pod_lands() {
    // The small pod leaves first. If it takes `large`, the database's replacement fits nowhere.
    let with = |little: &str, small: &str| {
        let dump = Dump::default()
            .with(node(
                "n1",
                "metadata: {labels: {pool: old}}, status: {allocatable: {cpu: 1}}",
            ))
            .with(node("n2", "metadata: {labels: {pool: old}}"))
            .with(node("large", "status: {allocatable: {cpu: 2}}"))
            .with(merged(
                node("little", "status: {allocatable: {cpu: 1}}"),
                &fields(little),
            ))
            .run(
                "Deployment",
                "small",
                "n1",
                &format!("{}, {small}", cpu("500m")),
            )
            .run("Deployment", "db", "n2 n2", &cpu("2"))
            .budget("db", ONE_AT_A_TIME);
        dump.verdict("--nodes pool=old --surge 0")
    };
    let stalls = "n2: db replacement-unschedulable";
    let fast = "metadata: {labels: {disk: fast}}";
    let prefers = "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: \
                   [{weight: 1, preference: {matchExpressions: [{key: disk, operator: Exists}]}}]}}";
    assert_eq!(with("", ""), stalls);
    assert_eq!(with(fast, prefers), "completes");
    assert_eq!(
        with(
            &format!("{fast}, spec: {{taints: [{{key: a, effect: PreferNoSchedule}}]}}"),
            prefers
        ),
        stalls
    );
}

#[test]
fn a_webhook_on_evictions_is_a_doubt() {
    let with = |resource: &str, more: &str| {
        let rule = format!("{{apiGroups: [''], operations: [CREATE], resources: ['{resource}']}}");
        let webhooks = format!("webhooks: [{{name: a.example, rules: [{rule}], {more}}}]");
        pair("Deployment", "").with(object(
            "admissionregistration.k8s.io/v1",
            "ValidatingWebhookConfiguration",
            "doorman",
            &webhooks,
        ))
    };
    assert_eq!(
        with("pods/eviction", "").risks(""),
        ["not-modelled ValidatingWebhookConfiguration/doorman"]
    );
    assert_eq!(with("*", "").risks(""), [""; 0]);
    let elsewhere = "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: vms}}";
    assert_eq!(with("pods/*", elsewhere).risks(""), [""; 0]);
}
