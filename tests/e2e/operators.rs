//! Operators' resources and budgets on a real control plane. No operator runs, so the tests make what one would.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::cluster::{as_admin, crd, in_shop, install, namespace};
use crate::support::control_plane::ControlPlane;
use crate::support::manifests::*;
use crate::support::{PROJECT, Run, Sandbox, documents, operator_cases, text};

/// The manifest, with a controller in `shop`.
pub fn owned_by(
    manifest: &str,
    plane: &ControlPlane,
    api_version: &str,
    kind: &str,
    name: &str,
) -> String {
    let group = api_version.split_once('/').unwrap().0;
    let uid = plane
        .kubectl(
            "",
            &format!("-n shop get {kind}.{group} {name} -o jsonpath={{.metadata.uid}}"),
        )
        .ok()
        .out;
    let owner = format!(
        "{{apiVersion: {api_version}, kind: {kind}, name: {name}, uid: {uid}, controller: true}}"
    );
    manifest.replace(
        "\nmetadata:\n",
        &format!("\nmetadata:\n  ownerReferences: [{owner}]\n"),
    )
}

pub fn pod(name: &str, labels: &str) -> String {
    let body = format!("  labels: {{{labels}}}\nspec: {{containers: [{{name: app, image: app}}]}}");
    object("v1", "Pod", &format!("shop/{name}"), &body)
}

pub fn start_with(definitions: &[String]) -> ControlPlane {
    let plane = ControlPlane::start("main").with_controllers();
    install(&plane, &(namespace("shop") + &definitions.concat()));
    plane
}

/// The errors and warnings, each as "RULE NAME".
pub fn findings(sandbox: &Sandbox) -> Vec<String> {
    let all = sandbox
        .pdbops("check --cluster --format json")
        .all("findings");
    let mut lines: Vec<String> = all
        .iter()
        .filter(|it| it["severity"] != "note")
        .map(|it| format!("{} {}", text(&it["rule"]), text(&it["object"]["name"])))
        .collect();
    lines.sort();
    lines
}

pub fn evict(plane: &ControlPlane, pod: &str) -> Run {
    let eviction =
        json!({"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod}});
    let path = format!("/api/v1/namespaces/shop/pods/{pod}/eviction?dryRun=All");
    plane.kubectl(&eviction.to_string(), &format!("create --raw {path} -f -"))
}

#[test]
fn every_operator_s_case_is_the_same_from_a_cluster() {
    let is_custom = |object: &Value| {
        !text(&object["apiVersion"]).starts_with("scheduling")
            && text(&object["apiVersion"]).contains('.')
    };
    let mut cases = operator_cases::all();
    // A cluster shows Flagger's real primary and which budgets operators have made, and no ConfigMap.
    cases.retain(|it| {
        ![
            "flagger.yaml",
            "proportional-autoscaler.yaml",
            "From a repo",
        ]
        .iter()
        .any(|word| it.title.contains(word))
    });

    let (mut definitions, mut objects) = (BTreeSet::new(), Vec::new());
    for (number, case) in cases.iter().enumerate() {
        let moved = case
            .manifests
            .replace("namespace: shop", &format!("namespace: case-{number}"));
        objects.extend(documents(&(namespace(&format!("case-{number}")) + &moved)));
    }
    for object in objects.iter_mut().filter(|it| is_custom(it)) {
        let group = text(&object["apiVersion"])
            .split('/')
            .next()
            .unwrap()
            .to_owned();
        definitions.insert(crd(&group, "v1", &text(&object["kind"])));
        object["apiVersion"] = format!("{group}/v1").into();
    }

    let plane = ControlPlane::start("main");
    install(&plane, &String::from_iter(definitions));
    plane
        .kubectl(
            &objects.iter().map(Value::to_string).collect::<String>(),
            "create -f -",
        )
        .ok();

    let sandbox = as_admin(&plane);
    for (number, case) in cases.iter().enumerate() {
        let run = |command: &str| sandbox.pdbops(&format!("{command} --cluster -n case-{number}"));
        let mut outcome = case.outcome(&run("check --format json"), &run("render").ok());
        let mut expected: Vec<&str> = case
            .expected
            .iter()
            .map(|it| it.split(" at `").next().unwrap())
            .collect();
        outcome.sort();
        expected.sort();
        assert_eq!(outcome, expected, "{}", case.title);
    }
}

#[test]
fn pods_whose_owner_has_no_scale_need_a_whole_number() {
    let plane = start_with(&[crd("pools.example", "v1", "Pool")]);
    plane.apply(&object(
        "pools.example/v1",
        "Pool",
        "shop/a",
        "spec: {size: 3}",
    ));
    let pods: String = ["a-0", "a-1", "a-2"]
        .map(|name| pod(name, "app: a"))
        .concat();
    plane.apply(&owned_by(&pods, &plane, "pools.example/v1", "Pool", "a"));
    plane.run_pods(3);

    let sandbox = as_admin(&plane);
    for limit in ["maxUnavailable: 1", "minAvailable: 50%"] {
        plane.apply(&budget("mine", limit, "a"));
        let condition = plane.settled_budgets()[0]["status"]["conditions"][0].take();
        assert_eq!(condition["reason"], "SyncFailed");
        evict(&plane, "a-0").exits(1);
        assert_eq!(findings(&sandbox), ["sync-failed mine"]);
        sandbox
            .pdbops("check --cluster")
            .exits(1)
            .says(&text(&condition["message"]));
        in_shop(&plane, "delete pdb mine");
    }

    let pods = "{workload: 'Pool/{{ name }}', replicas: '{{ spec.size }}', labels: {app: a}}";
    sandbox.write("pdbops.yaml", format!("defaults: {{field: maxUnavailable}}\nkinds: [{{apiVersion: pools.example/v1, kind: Pool, pods: [{pods}]}}]"));
    let run = sandbox.pdbops("render --cluster").ok();
    assert_eq!(run.budgets(), ["shop/a-pool-pdbops minAvailable=2"]);
    plane.apply(&run.out);
    plane.settled_budgets();
    evict(&plane, "a-0").ok();
}

#[test]
fn a_terminating_budget_counts_and_a_held_job_is_no_error() {
    let plane = start_with(&[crd("pools.example", "v1", "Pool")]);
    let job = "spec: {template: {metadata: {labels: {app: work}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}";
    let stuck = budget("stuck", "minAvailable: 2", "web").replace(
        "metadata:\n",
        "metadata:\n  finalizers: [pools.example/keep]\n",
    );
    plane.apply(
        &[
            deployment("web", 2),
            stuck,
            object("batch/v1", "Job", "shop/work", job),
            budget("hold", "maxUnavailable: 0", "work"),
        ]
        .concat(),
    );
    plane.run_pods(3);
    in_shop(&plane, "delete pdb stuck --wait=false");
    plane.settled_budgets();

    let pod = plane
        .items("/api/v1/pods?labelSelector=app%3Dweb")
        .remove(0);
    evict(&plane, &text(&pod["metadata"]["name"]))
        .exits(1)
        .says("disruption budget");
    let sandbox = as_admin(&plane);
    assert_eq!(findings(&sandbox), ["blocks-drain stuck"]);
    assert!(sandbox.pdbops("render --cluster").ok().budgets().is_empty());
    sandbox
        .pdbops("check --cluster -v")
        .says("until its pods, which run once, have ended");
}

#[test]
fn a_live_primary_s_budget_is_an_error_only_with_one_instance() {
    let api = "postgresql.cnpg.io/v1";
    let plane = start_with(&[crd("postgresql.cnpg.io", "v1", "Cluster")]);
    for (name, instances) in [("lone", 1), ("pair", 2)] {
        plane.apply(&object(
            api,
            "Cluster",
            &format!("shop/{name}"),
            &format!("spec: {{instances: {instances}}}"),
        ));
        let labels = |role: &str| format!("cnpg.io/cluster: {name}, cnpg.io/instanceRole: {role}");
        let mut made = budget(&format!("{name}-primary"), "minAvailable: 1", "x")
            .replace("app: x", &labels("primary"));
        for role in &["primary", "replica"][..instances] {
            made += &pod(
                &format!("{name}-{role}"),
                &(labels(role) + ", cnpg.io/podRole: instance"),
            );
        }
        plane.apply(&owned_by(&made, &plane, api, "Cluster", name));
    }
    plane.run_pods(3);
    plane.settled_budgets();

    let sandbox = as_admin(&plane);
    assert_eq!(findings(&sandbox), ["blocks-drain lone-primary"]);
    sandbox
        .pdbops("check --cluster")
        .says("run 2 or more `instances`");
    assert!(sandbox.pdbops("render --cluster").ok().budgets().is_empty());
}

#[test]
fn workloads_with_names_of_their_own_share_their_resource_s_budget() {
    let api = "postgres-operator.crunchydata.com/v1";
    let plane = start_with(&[crd(
        "postgres-operator.crunchydata.com",
        "v1",
        "PostgresCluster",
    )]);
    plane.apply(&object(
        api,
        "PostgresCluster",
        "shop/db",
        "spec: {instances: [{name: main, replicas: 2, minAvailable: 0}]}",
    ));
    let set = "postgres-operator.crunchydata.com/cluster: db, postgres-operator.crunchydata.com/instance-set: main";
    let instances = ["x7", "k2"].map(|id| {
        workload(
            "StatefulSet",
            &format!("shop/db-main-{id}"),
            1,
            &format!("{set}, instance: {id}"),
            "",
        )
    });
    plane.apply(&owned_by(
        &instances.concat(),
        &plane,
        api,
        "PostgresCluster",
        "db",
    ));
    plane.run_pods(2);

    let sandbox = as_admin(&plane);
    let run = sandbox.pdbops("render --cluster").ok();
    assert_eq!(
        run.budgets(),
        ["shop/db-main-statefulset-pdbops minAvailable=1"]
    );
    plane.apply(&run.out);
    assert_eq!(
        plane.settled_budgets()[0]["status"]["disruptionsAllowed"],
        1
    );
    assert!(findings(&sandbox).is_empty());
}

#[test]
fn the_first_release_s_role_gives_warnings_and_costs_no_budget() {
    let plane = ControlPlane::start("main");
    install(
        &plane,
        &(namespace("shop") + &crd("apps.kruise.io", "v1alpha1", "CloneSet")),
    );
    let clone_set = workload("CloneSet", "shop/api", 4, "app: api", "")
        .replace("apps/v1", "apps.kruise.io/v1alpha1");
    plane.apply(&(deployment("web", 3) + &clone_set));

    let mut sandbox = Sandbox::new();
    plane.apply(
        &sandbox
            .pdbops("init cronjob --env prod --repo https://git.example/fleet.git")
            .out,
    );
    let token = plane.kubectl("", "create token -n pdbops pdbops").ok().out;
    sandbox.set(
        "KUBECONFIG",
        &plane.kubeconfig_for("job", &json!({"token": token.trim()}), plane.port),
    );
    sandbox
        .pdbops("write --cluster")
        .ok()
        .never_says("may not be read");
    let before = sandbox.contents("pdbs/shop");
    assert_eq!(
        Vec::from_iter(before.keys()),
        ["api-cloneset-pdbops.yaml", "web-pdbops.yaml"]
    );

    plane
        .kubectl(
            "",
            &format!("apply -f {PROJECT}/fixtures/releases/a2b8624/offers/cronjob.yaml"),
        )
        .ok();
    sandbox
        .pdbops("write --cluster")
        .ok()
        .says("clonesets.apps.kruise.io may not be read");
    assert_eq!(sandbox.contents("pdbs/shop"), before);

    in_shop(&plane, "scale deploy/web --replicas=4");
    sandbox
        .pdbops("write --cluster")
        .ok()
        .says("1 budget updated");
}
