//! The scheduler's filters. In each case the second pod on n1 can go only if the first finds a node.

use serde_json::json;

use super::*;
use crate::support::dump::*;

const STALLS: &str = "n1: web replacement-unschedulable";

/// n1 is replaced, and n2 has this patch.
fn pair(other_node: &str, pod_spec: &str) -> Dump {
    Dump::default()
        .with(node("n1", "metadata: {labels: {pool: old}}"))
        .with(node("n2", other_node))
        .run("Deployment", "web", "n1 n1", pod_spec)
        .budget("web", ONE_AT_A_TIME)
}

#[track_caller]
fn assert_fits(dump: &Dump, misfit: Option<&str>) {
    let flags = "--nodes pool=old --surge 0";
    assert_eq!(dump.verdict(flags), misfit.map_or("completes", |_| STALLS));
    dump.forecast(flags)
        .says(misfit.unwrap_or("The upgrade completes"));
}

#[test]
fn requests_add_up_as_in_the_scheduler() {
    let asks = |amount: &str, more: &str| {
        format!("{{name: c, image: c, resources: {{requests: {{cpu: {amount}}}}}, {more}}}")
    };
    let (small, sidecar) = (asks("600m", ""), asks("600m", "restartPolicy: Always"));
    for (spec, misfit) in [
        (
            format!("containers: [{small}], initContainers: [{small}]"),
            None,
        ),
        (
            format!("containers: [{small}, {small}]"),
            Some("1 lacks CPU"),
        ),
        (
            format!("containers: [{small}], initContainers: [{sidecar}]"),
            Some("1 lacks CPU"),
        ),
        (
            format!("initContainers: [{sidecar}, {small}]"),
            Some("1 lacks CPU"),
        ),
        (format!("initContainers: [{small}, {sidecar}]"), None),
        (
            format!("containers: [{small}], overhead: {{cpu: 0.5}}"),
            Some("1 lacks CPU"),
        ),
        (
            "resources: {requests: {memory: 8.5Gi}}".to_owned(),
            Some("1 lacks memory"),
        ),
        (
            "containers: [{name: c, resources: {limits: {example.com/gpu: 1}}}]".to_owned(),
            Some("1 lacks example.com/gpu"),
        ),
    ] {
        assert_fits(&pair("status: {allocatable: {cpu: 1}}", &spec), misfit);
    }

    let one_pod = pair("status: {allocatable: {pods: 1}}", "");
    assert_fits(&one_pod.clone().run("Job", "done", "n2.", ""), None);
    assert_fits(
        &one_pod.run("Job", "busy", "n2", ""),
        Some("1 lacks room for another pod"),
    );
}

#[test]
fn taints_and_node_affinity_rule_nodes_out() {
    let taint =
        |effect: &str| format!("spec: {{taints: [{{key: team, value: db, effect: {effect}}}]}}");
    let required = |term: &str| {
        format!(
            "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: {{nodeSelectorTerms: [{{matchExpressions: [{{key: pool, operator: Exists}}]}}, {term}]}}}}}}"
        )
    };
    let (tainted, unselected) = (Some("1 has a taint"), Some("1 fails its node selector"));
    let gen_5 = "metadata: {labels: {generation: '5'}}".to_owned();
    for (other, spec, misfit) in [
        (taint("NoExecute"), String::new(), tainted),
        (taint("PreferNoSchedule"), String::new(), None),
        (
            taint("NoSchedule"),
            "tolerations: [{key: team, value: db}]".to_owned(),
            None,
        ),
        (
            taint("NoSchedule"),
            "tolerations: [{key: team, value: web}]".to_owned(),
            tainted,
        ),
        (
            taint("NoSchedule"),
            "tolerations: [{operator: Exists, effect: NoExecute}]".to_owned(),
            tainted,
        ),
        (
            "spec: {unschedulable: true}".to_owned(),
            String::new(),
            Some("2 are cordoned"),
        ),
        (
            String::new(),
            "nodeSelector: {pool: old}".to_owned(),
            unselected,
        ),
        (
            gen_5.clone(),
            required("{matchExpressions: [{key: generation, operator: Gt, values: ['4']}]}"),
            None,
        ),
        (
            gen_5,
            required("{matchExpressions: [{key: generation, operator: Lt, values: ['5']}]}"),
            unselected,
        ),
        (
            String::new(),
            required("{matchFields: [{key: metadata.name, operator: In, values: [n2]}]}"),
            None,
        ),
        (String::new(), required("{}"), unselected),
    ] {
        assert_fits(&pair(&other, &spec), misfit);
    }
}

#[test]
fn other_pods_attract_repel_and_hold_ports() {
    let port = |more: &str| {
        format!("containers: [{{name: c, ports: [{{containerPort: 80, hostPort: 80, {more}}}]}}]")
    };
    let beside = |own: &str, place: &str, other: &str| {
        pair("", own).run("Deployment", "cache", place, other)
    };
    for (dump, misfit) in [
        (
            beside(&port(""), "n2", &port("hostIP: 10.0.0.1")),
            Some("1 has host port 80 in use"),
        ),
        (beside(&port(""), "n2", &port("protocol: UDP")), None),
        (
            beside(&affinity("podAntiAffinity", "cache", HOST), "n2", ""),
            Some("1 fails its anti-affinity"),
        ),
        (
            beside(&affinity("podAntiAffinity", "cache", ZONE), "n2", ""),
            None,
        ),
        (
            beside("", "n2", &affinity("podAntiAffinity", "web", HOST)),
            Some("1 fails another pod's anti-affinity"),
        ),
        (
            beside(&affinity("podAffinity", "cache", HOST), "n2", ""),
            None,
        ),
        (
            beside(&affinity("podAffinity", "cache", ZONE), "n2", ""),
            Some("1 fails its pod affinity"),
        ),
        (
            pair("", &affinity("podAffinity", "web", HOST)),
            Some("1 fails its pod affinity"),
        ),
    ] {
        assert_fits(&dump, misfit);
    }
}

#[test]
fn a_volume_ties_its_pod_to_a_node_or_a_zone() {
    let in_zone = |zone: &str| format!("metadata: {{labels: {{{ZONE}: {zone}}}}}");
    let local = format!(
        "spec: {{nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: {HOST}, operator: In, values: [n1]}}]}}]}}}}}}"
    );
    let with_volumes = |patch: &str| {
        pair(&in_zone("b"), "")
            .volume("web-0", patch)
            .volume("web-1", patch)
    };
    assert_fits(&with_volumes(&in_zone("a__b")), None);
    assert_fits(
        &with_volumes(&in_zone("a")),
        Some("1 cannot reach its volume"),
    );
    // A node with only the older label has a zone all the same.
    let older = |zone: &str| {
        format!("metadata: {{labels: {{failure-domain.beta.kubernetes.io/zone: {zone}}}}}")
    };
    for (zone, misfit) in [("a", None), ("b", Some("1 cannot reach its volume"))] {
        assert_fits(
            &pair(&older(zone), "")
                .volume("web-0", &older("a"))
                .volume("web-1", &older("a")),
            misfit,
        );
    }
    assert_eq!(with_volumes(&local).verdict("--nodes pool=old"), STALLS);

    let limit = json!({"apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": "n2"},
                       "spec": {"drivers": [{"name": "disk", "allocatable": {"count": 1}}]}});
    let disk = "spec: {csi: {driver: disk}}";
    let full = with_volumes(disk)
        .run("Pod", "other", "n2", "")
        .volume("other-0", disk);
    assert_fits(&full.with(limit), Some("1 can attach no more volumes"));
}

#[test]
fn a_cordoned_node_still_counts_in_a_spread() {
    let over_hosts = |places: &str, more: &str| {
        Dump::of_nodes("n1 n2")
            .run("Deployment", "web", places, &spread("web", HOST, more))
            .budget("web", ONE_AT_A_TIME)
    };
    let eight = "n1 n1 n1 n1 n2 n2 n2 n2";
    assert_eq!(over_hosts("n1 n1 n1 n2 n2 n2", "").verdict(""), "completes");
    assert_eq!(over_hosts(eight, "").verdict(""), STALLS);
    assert_eq!(
        over_hosts(eight, "nodeTaintsPolicy: Honor").verdict(""),
        "completes"
    );
    assert_eq!(
        over_hosts("n1 n1 n1 n2", "nodeTaintsPolicy: Honor, minDomains: 9").verdict(""),
        STALLS
    );
}

#[test]
fn a_fresh_node_has_a_new_hostname_its_daemons_and_no_passing_taint() {
    let alone = |pod_spec: &str| {
        Dump::of_nodes("n1")
            .run("Deployment", "web", "n1 n1", pod_spec)
            .budget("web", ONE_AT_A_TIME)
    };
    let under_pressure =
        "spec: {taints: [{key: node.kubernetes.io/disk-pressure, effect: NoSchedule}]}";
    assert_eq!(
        alone("").patch("Node", "n1", under_pressure).verdict(""),
        "completes"
    );
    assert_eq!(
        alone(&format!("nodeSelector: {{{HOST}: n1}}")).verdict(""),
        STALLS
    );

    // It has no pod on n1, which was full before it came.
    let agent = app("DaemonSet", "agent", 0, &cpu("3"));
    assert_eq!(alone(&cpu("2")).verdict(""), "completes");
    assert_eq!(alone(&cpu("2")).with(agent).verdict(""), STALLS);
}

#[test]
fn more_surge_nodes_join_ahead() {
    let dump = Dump::of_nodes("n1 n2")
        .run(
            "Deployment",
            "web",
            "n1 n2 - -",
            &affinity("podAntiAffinity", "web", HOST),
        )
        .budget("web", ONE_AT_A_TIME);
    assert_eq!(dump.verdict("--surge 1"), STALLS);
    // It is no remedy here, since the upgrade would only stall later.
    dump.forecast("")
        .says("help: Make its anti-affinity preferred.");
    assert_eq!(
        dump.verdict("--surge 2"),
        "n2: web replacement-unschedulable"
    );
}

#[test]
fn a_pod_finds_the_one_node_among_hundreds_that_fits() {
    let mut dump = pair("spec: {unschedulable: true}", &cpu("2"));
    for number in 0..300 {
        let cpus = if number == 17 { 4 } else { 1 };
        dump = dump.with(node(
            &format!("m{number}"),
            &format!("status: {{allocatable: {{cpu: {cpus}}}}}"),
        ));
    }
    assert_fits(&dump, None);
    assert_fits(
        &dump.patch("Node", "m17", "status: {allocatable: {cpu: 1}}"),
        Some("300 lack CPU"),
    );
}

#[test]
fn a_daemon_that_cannot_start_on_a_fresh_node_takes_no_room() {
    for obstacle in [
        "schedulingGates: [{name: later}]".to_owned(),
        "nodeName: n1".to_owned(),
        affinity("podAffinity", "absent", HOST),
    ] {
        let dump = Dump::of_nodes("n1")
            .run("Deployment", "web", "n1 n1", &cpu("2"))
            .budget("web", ONE_AT_A_TIME)
            .with(app(
                "DaemonSet",
                "agent",
                0,
                &format!("{}, {obstacle}", cpu("3")),
            ));
        assert_eq!(dump.verdict(""), "completes", "{obstacle}");
    }
}

#[test]
fn a_pod_that_is_not_made_yet_has_the_claim_of_its_ordinal() {
    let elsewhere = format!("metadata: {{labels: {{{ZONE}: b}}}}");
    let dump = Dump::of_nodes("n1")
        .patch(
            "Node",
            "n1",
            &format!("metadata: {{labels: {{{ZONE}: a}}}}"),
        )
        .run("StatefulSet", "web", "n1 -", &cpu("1"))
        .patch(
            "StatefulSet",
            "web",
            "spec: {replicas: 3, volumeClaimTemplates: [{metadata: {name: data}}]}",
        )
        .budget("web", ONE_AT_A_TIME);
    assert_eq!(dump.verdict(""), "completes");
    assert_eq!(dump.volume("data-web-2", &elsewhere).verdict(""), STALLS);
}

#[test]
fn honoring_taints_is_advised_only_where_it_helps() {
    for (key, more, advice) in [
        (HOST, "", "`nodeTaintsPolicy: Honor`"),
        (HOST, "minDomains: 9", "emove `minDomains`"),
        (ZONE, "", "by a label that the nodes have"),
    ] {
        let dump = Dump::of_nodes("n1 n2")
            .run(
                "Deployment",
                "web",
                "n1 n1 n1 n1 n2 n2 n2 n2",
                &spread("web", key, more),
            )
            .budget("web", ONE_AT_A_TIME);
        dump.forecast("").exits(1).says(advice);
    }
}
