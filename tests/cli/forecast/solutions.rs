//! The changes with which an upgrade completes. Each is applied to the dump, and tried again.

use serde_json::{Value, json};

use super::*;
use crate::support::dump::*;
use crate::support::{Sandbox, list, text};

/// The solution's flags and changes in short. With them, the upgrade must complete.
#[track_caller]
fn solved(dump: &Dump, flags: &str) -> Vec<String> {
    let solution = dump.report(flags)["solution"].take();
    assert_eq!(solution["completes"], true, "{solution:#}");

    let (mut after, mut steps) = (dump.clone(), Vec::new());
    for (flag, value) in solution["settings"].as_object().unwrap() {
        steps.push(match value {
            Value::Bool(_) => format!("--{flag}"),
            _ => format!("--{flag} {}", value.to_string().trim_matches('"')),
        });
    }
    let own = flags
        .split("--")
        .filter(|it| solution["settings"][it.split(' ').next().unwrap()].is_null());
    let flags = format!("{} {}", Vec::from_iter(own).join("--"), steps.join(" "));

    for change in list(&solution["changes"]) {
        let (kind, name) = (text(&change["kind"]), text(&change["name"]));
        steps.push(format!("{kind} {name}: {}", text(&change["description"])));
        for object in &mut after.0 {
            if object["kind"] == kind && object["metadata"]["name"] == name {
                *object = if change["delete"] == true {
                    Value::Null
                } else {
                    merged(object.take(), &change["patch"])
                };
            } else if object["kind"] == "Pod"
                && object["metadata"]["labels"]["app"] == name
                && change["patch"]["spec"]["template"].is_object()
            {
                *object = merged(object.take(), &change["patch"]["spec"]["template"]);
            }
        }
        after.0.retain(Value::is_object);
        // Its new pod is yet to be made.
        if change["patch"]["spec"]["replicas"].is_number() {
            let mut pod = after
                .0
                .iter()
                .find(|it| it["metadata"]["name"] == format!("{name}-0"))
                .unwrap()
                .clone();
            pod = merged(
                pod,
                &fields(
                    "metadata: {name: added}, spec: {nodeName: null}, status: {phase: Pending}",
                ),
            );
            after.0.push(pod);
        }
    }
    assert_eq!(after.verdict(&flags), "completes", "{steps:?}");
    steps
}

fn web(places: &str, pod_spec: &str, budget: &str) -> Dump {
    Dump::of_nodes("n1 n2")
        .run("Deployment", "web", places, pod_spec)
        .budget("web", budget)
}

#[test]
fn a_budget_gets_the_remedy_of_check_or_the_least_that_will_do() {
    let with_job = web("n1 n2", "", ONE_AT_A_TIME)
        .run("Job", "migrate", "n2.", "")
        .patch(
            "Pod",
            "migrate",
            "metadata: {labels: {app: web, job-name: migrate}}",
        )
        .patch(
            "Job",
            "migrate",
            "spec: {template: {metadata: {labels: {app: web}}}}",
        );
    let beside_api = web("n1 n2", "", ONE_AT_A_TIME).run("Deployment", "api", "n1 n2", "");
    for (dump, expected) in [
        (
            web("n1 n1 n2", "", "minAvailable: 3"),
            "web: use `minAvailable: 2`, not 3",
        ),
        (
            web("n1? n2?", "", ONE_AT_A_TIME),
            "web: set `unhealthyPodEvictionPolicy: AlwaysAllow`",
        ),
        (
            web("n1 n1 n2?", "", ONE_AT_A_TIME),
            "web: use `maxUnavailable: 2`, not 1",
        ),
        (with_job, "web: select `app=web,!job-name`"),
        (
            beside_api.budget("all", "maxUnavailable: 1, selector: {}"),
            "all: select `app notin (web)`",
        ),
        (
            web("n1 n2", "", ONE_AT_A_TIME).budget("web-2", "minAvailable: 1, selector: {}"),
            "web-2: delete it",
        ),
    ] {
        assert_eq!(
            solved(&dump, ""),
            [format!("PodDisruptionBudget {expected}")]
        );
    }
}

#[test]
fn what_costs_no_downtime_comes_first() {
    assert_eq!(
        solved(&web("n1", "", "minAvailable: 1"), ""),
        ["Deployment web: set `replicas: 2`"]
    );

    // A pod that must run alone can only go down.
    let alone = web("n1", "", "minAvailable: 1").patch(
        "Deployment",
        "web",
        "spec: {strategy: {type: Recreate}}",
    );
    let change = &alone.report("")["solution"]["changes"][0];
    assert_eq!(
        change["patch"],
        json!({"spec": {"minAvailable": null, "maxUnavailable": 1}})
    );
    assert_eq!(
        change["cost"],
        "Deployment web is down during each drain, until its only pod has moved"
    );
}

#[test]
fn a_number_and_its_cost_are_for_the_size_that_the_solution_leaves() {
    for places in ["n1? n2", "n1 n2?"] {
        let all = solved(&web(places, "", "minAvailable: 2"), "");
        assert_eq!(all[0], "Deployment web: set `replicas: 3`");
        assert!(all[1].contains("use `minAvailable: 1`, not 2"), "{all:?}");

        let report = web(places, "", "minAvailable: 100%").report("");
        let [change] = list(&report["solution"]["changes"]) else {
            panic!("{report}")
        };
        assert_eq!(change["patch"]["spec"]["maxUnavailable"], 2);
        assert_eq!(change["cost"], "a drain may take all of its pods at once");
    }
}

#[test]
fn room_comes_from_the_least_setting_that_gives_it() {
    let full = web("n1 n1 n2 n2", &cpu("2"), ONE_AT_A_TIME);
    assert_eq!(solved(&full, "--surge 0"), ["--surge 1"]);
    assert_eq!(solved(&full, "--in-place"), ["--autoscale 1"]);
    assert_eq!(
        solved(
            &web("n1 n1", &cpu("2"), ONE_AT_A_TIME),
            "--in-place --cordon all --parallel 1"
        )
        .len(),
        1
    );
    full.forecast("--surge 0")
        .says("`--surge 1`: Use one more surge node.");

    let spread = web(
        "n1 n1 n1 n1 n2 n2 n2 n2",
        &spread("web", HOST, ""),
        ONE_AT_A_TIME,
    );
    let [only] = &solved(&spread, "")[..] else {
        panic!()
    };
    assert!(
        only.starts_with("Deployment web: set `nodeTaintsPolicy: Honor`"),
        "{only}"
    );
}

#[test]
fn a_second_problem_behind_the_first_is_found_and_a_sound_budget_is_left() {
    let dump = web("n1 n1 n2 n2", &cpu("2"), "maxUnavailable: 0")
        .run("Deployment", "api", "n1 n2", "")
        .budget("api", ONE_AT_A_TIME);
    assert_eq!(dump.verdict("--surge 0"), "n1: web no-eviction-allowed");
    assert_eq!(
        solved(&dump, "--surge 0"),
        [
            "--surge 1",
            "PodDisruptionBudget web: use `maxUnavailable: 1`, not 0"
        ]
    );
}

#[test]
fn a_template_is_changed_where_no_node_would_help() {
    let together = web(
        "n1 n1",
        &affinity("podAffinity", "web", HOST),
        ONE_AT_A_TIME,
    );
    assert_eq!(
        solved(&together, ""),
        ["Deployment web: make its pod affinity preferred"]
    );

    let tainted = web("n1 n2", "", ONE_AT_A_TIME).patch(
        "Node",
        "n",
        "spec: {taints: [{key: node.kubernetes.io/gpu, effect: NoSchedule}]}",
    );
    assert_eq!(
        solved(&tainted, ""),
        [
            "Deployment web: let it tolerate `node.kubernetes.io/gpu`, the taint of the node that it runs on"
        ]
    );
}

/// Its pods may use only n1 and the smaller n2, so no new node is of use.
fn too_large(container: &str) -> Dump {
    let hosts = format!(
        "affinity: {{nodeAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: \
         {{nodeSelectorTerms: [{{matchExpressions: [{{key: {HOST}, operator: In, values: [n1, n2]}}]}}]}}}}}}"
    );
    let spec = format!(
        "{hosts}, containers: [{{name: app, image: app, resources: {{requests: {{cpu: 2}}}}, {container}}}]"
    );
    web("n1 n1", &spec, ONE_AT_A_TIME).patch("Node", "n2", "status: {allocatable: {cpu: 1520m}}")
}

#[test]
fn a_lower_request_has_its_amount_and_its_patch_prints_no_secret() {
    let flags = format!("--nodes {HOST}=n1");
    assert_eq!(
        solved(&too_large(""), &flags),
        ["Deployment web: request 1.5 CPU, not 2"]
    );
    too_large("")
        .forecast(&flags)
        .says("help: Request 1.5 CPU, not 2");

    let with_secret = too_large("env: [{name: PASSWORD, value: correct-horse}]");
    let report = with_secret
        .forecast(&format!("{flags} --format json"))
        .never_says("correct-horse")
        .json();
    let change = &report["solution"]["changes"][0];
    assert_eq!(change["patchType"], "strategic");
    assert_eq!(
        change["patch"]["spec"]["template"]["spec"],
        json!({"containers": [{"name": "app", "resources": {"requests": {"cpu": "1.5"}}}]})
    );
}

#[test]
fn no_budget_is_loosened_that_is_meant_or_that_keeps_pods_from_being_lost() {
    let meant = web("n1 n2", "", "maxUnavailable: 0").patch(
        "PodDisruptionBudget",
        "web",
        "metadata: {annotations: {pdbops.dev/ignore: blocks-drain}}",
    );
    let bare = Dump::of_nodes("n1 n2")
        .run("Pod", "web", "n1 n2", "")
        .budget("web", "minAvailable: 1");
    for (dump, left) in [(meant, "Deployment/web"), (bare, "Pod/web-1")] {
        let dump = dump
            .run("Deployment", "api", "n1 n2", "")
            .budget("api", "minAvailable: 2");
        let solution = dump.report("")["solution"].take();
        let names = |key: &str, field: &str| {
            Vec::from_iter(list(&solution[key]).iter().map(|it| text(&it[field])))
        };
        assert_eq!(solution["completes"], false);
        assert_eq!(
            [names("changes", "name"), names("left", "workload")],
            [["api"], [left]]
        );
        dump.forecast("")
            .says("With this change, it still stalls on ");
    }
}

#[test]
fn a_quorum_keeps_its_majority() {
    let set = Dump::of_nodes("n1 n2 n3")
        .run("StatefulSet", "db", "n1 n2 n3?", "")
        .budget("db", "minAvailable: 2");
    let set = set.patch("StatefulSet", "db", "spec: {podManagementPolicy: Parallel}");
    assert_eq!(
        set.report("")["solution"]["changes"][0]["cost"],
        "a drain may leave only 1 pod Ready, which is no majority if they need a quorum"
    );
    let quorum = set.patch(
        "StatefulSet",
        "db",
        "metadata: {annotations: {pdbops.dev/strategy: quorum}}",
    );
    let solution = quorum.report("")["solution"].take();
    assert_eq!(
        [&solution["completes"], &solution["changes"]],
        [&json!(false), &json!([])]
    );
}

#[test]
fn of_two_budgets_the_one_that_protects_is_kept() {
    for (loose, sound) in [("a", "b"), ("b", "a")] {
        let over_web = |limit: &str| format!("{limit}, selector: {{matchLabels: {{app: web}}}}");
        for limit in ["maxUnavailable: 100%", "minAvailable: 1"] {
            let dump = Dump::of_nodes("n1 n2")
                .run("Deployment", "web", "n1 n1 n1", "")
                .budget(loose, &over_web(limit))
                .budget(sound, &over_web(ONE_AT_A_TIME));
            assert_eq!(
                solved(&dump, ""),
                [format!("PodDisruptionBudget {loose}: delete it")]
            );
        }
    }
}

#[test]
fn a_replica_is_added_only_if_its_quota_has_room() {
    let with = |hard: &str| {
        let spec =
            format!("spec: {{hard: {{{hard}}}}}, status: {{used: {{pods: 1, requests.cpu: 1}}}}");
        let quota = super::replacements::object("v1", "ResourceQuota", "quota", &spec);
        solved(&web("n1", &cpu("1"), "minAvailable: 1").with(quota), "")
    };
    assert_eq!(
        with("pods: 2, requests.cpu: 2"),
        ["Deployment web: set `replicas: 2`"]
    );
    for hard in ["pods: 1", "pods: 2, requests.cpu: 1500m"] {
        assert_eq!(
            with(hard),
            ["PodDisruptionBudget web: use `maxUnavailable: 1`, not `minAvailable: 1`"]
        );
    }
}

#[test]
fn no_budget_is_loosened_for_a_pod_that_no_fresh_node_could_hold() {
    let dump = Dump::of_nodes("n1 n2")
        .with(node(
            "large",
            "metadata: {labels: {large: 'true'}}, status: {allocatable: {cpu: 9}}",
        ))
        .run("ReplicaSet", "web", "n1 n2 large", "")
        .patch("Pod", "web-2", &format!("spec: {{{}}}", cpu("9")))
        .patch(
            "ReplicaSet",
            "web",
            &format!("spec: {{template: {{spec: {{{}}}}}}}", cpu("9")),
        )
        .budget("web", ONE_AT_A_TIME);
    let solution = dump.report("--nodes !large")["solution"].take();
    assert_eq!(
        [&solution["completes"], &solution["changes"]],
        [&json!(false), &json!([])]
    );
}

#[test]
fn a_spread_that_becomes_a_preference_is_not_there_twice() {
    let constraint = |action: &str| {
        format!(
            "{{maxSkew: 1, topologyKey: rack, whenUnsatisfiable: {action}, labelSelector: {{matchLabels: {{app: web}}}}}}"
        )
    };
    let spec = format!(
        "topologySpreadConstraints: [{}, {}]",
        constraint("DoNotSchedule"),
        constraint("ScheduleAnyway")
    );
    // The node in the other rack is full, and no new one joins there.
    let dump = web("n1 n1 n1", &format!("{spec}, {}", cpu("1")), ONE_AT_A_TIME)
        .patch("Node", "n1", "metadata: {labels: {rack: a}}")
        .patch(
            "Node",
            "n2",
            "metadata: {labels: {rack: b}}, status: {allocatable: {cpu: 100m}}",
        );
    let patch = dump.report("--nodes rack=a")["solution"]["changes"][0]["patch"].take();
    assert_eq!(
        patch["spec"]["template"]["spec"],
        fields(&format!(
            "topologySpreadConstraints: [{}]",
            constraint("ScheduleAnyway")
        ))
    );
}

#[test]
fn a_setting_is_only_for_the_pool_that_stalls() {
    let dump = web(
        "n1 n1",
        &format!(
            "{}, nodeSelector: {{cloud.google.com/gke-nodepool: full}}",
            cpu("2")
        ),
        ONE_AT_A_TIME,
    )
    .patch(
        "Node",
        "n1",
        "metadata: {labels: {cloud.google.com/gke-nodepool: full}}",
    )
    .patch(
        "Node",
        "n2",
        "metadata: {labels: {cloud.google.com/gke-nodepool: empty}}",
    );
    let solution = dump.report("--surge 0")["solution"].take();
    assert_eq!(
        [&solution["settings"], &solution["settingsByPool"]],
        [&json!({"surge": 1}), &json!([{}, {"surge": 1}])]
    );
    dump.forecast("--surge 0")
        .says("`--surge 1` for full: Use one more surge node.");
}

#[test]
fn a_pod_on_a_local_volume_is_kept_by_an_upgrade_in_place() {
    let on_n1 = format!(
        "spec: {{nodeAffinity: {{required: {{nodeSelectorTerms: [{{matchExpressions: [{{key: {HOST}, operator: In, values: [n1]}}]}}]}}}}}}"
    );
    let dump = Dump::of_nodes("n1 n2")
        .run("StatefulSet", "db", "n1", "")
        .volume("db-0", &on_n1)
        .budget("db", "minAvailable: 1");
    assert_eq!(
        solved(&dump, ""),
        [
            "--in-place",
            "--surge 0",
            "PodDisruptionBudget db: use `maxUnavailable: 1`, not `minAvailable: 1`"
        ]
    );
    assert_eq!(
        dump.report("--provider gke")["solution"]["changes"],
        json!([])
    );
}

#[test]
fn each_change_names_its_owner_and_an_owner_sees_only_their_own() {
    let team = |name: &str| format!("metadata: {{labels: {{team: {name}}}}}");
    let dump = web("n1 n2", "", "minAvailable: 2")
        .patch("Deployment", "web", &team("checkout"))
        .run("Deployment", "api", "n1 n2", "")
        .budget("api", "minAvailable: 2")
        .patch("Deployment", "api", &team("payments"));
    let sandbox = Sandbox::with(&[("pdbops.yaml", "ownerKeys: [team]")]);
    let forecast = |flags: &str| {
        sandbox
            .pipe(dump.text(), &format!("pdbops forecast - {flags}"))
            .exits(1)
    };
    let solution = forecast("--format json").json()["solution"].take();
    assert_eq!(
        Vec::from_iter(
            list(&solution["changes"])
                .iter()
                .map(|it| text(&it["owner"]))
        ),
        ["payments", "checkout"]
    );
    forecast("--owner checkout")
        .says("PodDisruptionBudget shop/web (owner: checkout): Use `minAvailable: 1`, not 2.")
        .says("With 2 changes, 1 of them other owners', no run stalls")
        .never_says("api");
}

#[test]
fn a_cluster_of_one_node_gets_no_first_budget() {
    let web = |nodes: &str| Dump::of_nodes(nodes).run("Deployment", "web", "n1 n1", "");
    assert_eq!(web("n1").verdict("--surge 0 --after-plan"), "completes");
    let sandbox = Sandbox::new();
    let render = |dump: Dump| {
        sandbox
            .pipe(dump.text(), "pdbops render -")
            .ok()
            .budgets()
            .len()
    };
    assert_eq!([render(web("n1")), render(web("n1 n2"))], [0, 1]);
    sandbox
        .pipe(web("n1").text(), "pdbops explain shop/web -")
        .says("the cluster has one node");

    // A manifest that only labels a node says nothing of how many there are.
    assert_eq!(render(web("n1").patch("Node", "n1", "status: null")), 1);

    // A cluster of two nodes has one during its upgrade, and must keep its budgets.
    sandbox.pipe(web("n1 n2").text(), "pdbops write -").ok();
    let written = sandbox.contents("pdbs");
    sandbox.pipe(web("n1").text(), "pdbops write -").ok();
    assert!(written.len() > 1 && sandbox.contents("pdbs") == written);
}
