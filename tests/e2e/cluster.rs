//! A real cluster as the source.

use serde_json::{Value, json};

use crate::support::control_plane::ControlPlane;
use crate::support::manifests::*;
use crate::support::programs::wait_for;
use crate::support::{PROJECT, Run, Sandbox, documents, text};

pub fn namespace(name: &str) -> String {
    object("v1", "Namespace", name, "")
}

/// A CustomResourceDefinition that accepts any fields.
pub fn crd(group: &str, version: &str, kind: &str) -> String {
    let plural = kind.to_lowercase() + "s";
    let spec = format!(
        "\
spec:
  group: {group}
  scope: Namespaced
  names: {{kind: {kind}, plural: {plural}}}
  versions:
    - name: {version}
      served: true
      storage: true
      schema:
        openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}"
    );
    let name = format!("{plural}.{group}");
    let definition = object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        &name,
        &spec,
    );

    // The API server demands this annotation for groups below k8s.io.
    annotated(&definition, "api-approved.kubernetes.io: unapproved")
}

pub fn install(plane: &ControlPlane, definitions: &str) {
    plane.apply(definitions);
    plane.await_definitions();
}

pub fn as_admin(plane: &ControlPlane) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("KUBECONFIG", &plane.kubeconfig);
    sandbox
}

/// Runs kubectl in the namespace `shop`, and asserts that it succeeds.
#[track_caller]
pub fn in_shop(plane: &ControlPlane, args: &str) {
    plane.kubectl("", &format!("-n shop {args}")).ok();
}

/// The sample controller's custom resource, which asks for a Deployment of this name.
fn foo(deployment_name: &str) -> String {
    let spec = format!("spec: {{deploymentName: {deployment_name}, replicas: 3}}");
    object(
        "samplecontroller.k8s.io/v1alpha1",
        "Foo",
        "shop/example",
        &spec,
    )
}

/// The Deployment that the sample controller makes for `foo("old")`.
fn deployment_of_foo() -> String {
    let owner = "{apiVersion: samplecontroller.k8s.io/v1alpha1, kind: Foo, \
                 name: example, uid: u, controller: true}";
    let labels = "app: nginx, controller: example";
    let metadata = format!("metadata:\n  ownerReferences: [{owner}]\n");
    workload("Deployment", "shop/old", 3, labels, "").replacen("metadata:\n", &metadata, 1)
}

#[test]
fn operators_kinds_work_as_real_custom_resources() {
    let plane = ControlPlane::start("main");
    let definitions = [
        namespace("shop"),
        crd("mysql.oracle.com", "v1", "NdbCluster"),
        crd("samplecontroller.k8s.io", "v1alpha1", "Foo"),
    ];
    install(&plane, &definitions.concat());
    let sandbox = as_admin(&plane);
    let config = format!("{PROJECT}/fixtures/cases/declared-kind/pdbops.yaml");
    sandbox.run(&format!("cp {config} .")).ok();

    let ndb_spec = "spec: {dataNode: {nodeCount: 4}, mysqlNode: {nodeCount: 3}}";
    let ndb_cluster = object("mysql.oracle.com/v1", "NdbCluster", "shop/db", ndb_spec);
    plane.apply(&[foo("old"), deployment_of_foo(), ndb_cluster].concat());
    sandbox.pdbops("write --cluster").ok();
    let management = "db-mgmd-statefulset-pdbops.yaml";
    let sql = "db-mysqld-statefulset-pdbops.yaml";
    let data = "db-ndbmtd-statefulset-pdbops.yaml";
    assert_eq!(
        sandbox.files("pdbs/shop"),
        [management, sql, data, "old-pdbops.yaml"]
    );
    plane.apply(&sandbox.run("kustomize build pdbs").out);

    // The sample controller leaves the old Deployment behind after a rename, and the NDB operator
    // makes its own budget for the data nodes.
    let spec = "\
spec:
  minAvailable: 3
  selector:
    matchLabels: {mysql.oracle.com/v1: db, mysql.oracle.com/node-type: ndbmtd}";
    let operators_budget = object(
        "policy/v1",
        "PodDisruptionBudget",
        "shop/db-pdb-ndbmtd",
        spec,
    );
    plane.apply(&(foo("new") + &operators_budget));
    sandbox
        .pdbops("write --cluster")
        .ok()
        .says("ambiguous-selector");
    assert_eq!(sandbox.files("pdbs/shop"), [management, sql]);

    in_shop(&plane, "delete deploy/old");
    sandbox.pdbops("write --cluster").ok();
    assert_eq!(
        sandbox.files("pdbs/shop"),
        [management, sql, "new-pdbops.yaml"]
    );
}

#[test]
fn old_api_servers_accept_the_output() {
    for (set, api) in [
        ("kubernetes-1.20", "policy/v1beta1"),
        ("kubernetes-1.25", "policy/v1"),
    ] {
        let plane = ControlPlane::start(set);
        let manifests = [
            namespace("shop"),
            deployment("web", 3),
            deployment("api", 1),
            hpa("api", 4, 9).replace("autoscaling/v2", "autoscaling/v1"),
        ];
        plane.create_all(&documents(&manifests.concat()));

        let sandbox = as_admin(&plane);
        let run = sandbox
            .pdbops("render --cluster")
            .ok()
            .says(&format!("apiVersion: {api}\n"))
            .never_says("AlwaysAllow");
        assert_eq!(
            run.budgets(),
            [
                "shop/api-pdbops minAvailable=75%",
                "shop/web-pdbops minAvailable=2"
            ]
        );

        plane.create_all(&run.documents());
        let check = sandbox.pdbops("check --cluster --format json").ok();
        assert!(check.errors_and_warnings().is_empty());
    }
}

/// The manifests of a case in `fixtures/cases`, moved to a namespace of the case's name.
fn in_own_namespace(case: &str) -> String {
    let path = format!("{PROJECT}/fixtures/cases/{case}/input.yaml");
    let input = std::fs::read_to_string(path).unwrap();
    let moved = input.replace("namespace: shop", &format!("namespace: {case}"));
    format!("{}---\n{moved}", namespace(case))
}

/// The name and spec of each budget that a successful run printed.
#[track_caller]
fn specs(run: Run) -> Vec<(Value, Value)> {
    run.ok()
        .documents()
        .into_iter()
        .map(|mut budget| (budget["metadata"]["name"].take(), budget["spec"].take()))
        .collect()
}

#[test]
fn the_cluster_and_files_give_the_same_budgets() {
    let plane = ControlPlane::start("main").with_controllers();
    let definitions = [
        crd("keda.sh", "v1alpha1", "ScaledObject"),
        crd("argoproj.io", "v1alpha1", "Rollout"),
    ];
    install(&plane, &definitions.concat());
    let cases = [
        "argo-rollout",
        "autoscaled-sizes",
        "canary-shares-selector",
        "fixed-sizes",
        "identical-labels",
        "job-shares-labels",
        "label-values-need-quotes",
        "match-expressions",
        "name-taken",
        "null-selector",
        "same-name-two-kinds",
        "surge-strategy",
        "yaml-merge-keys",
    ];
    let manifests = cases.map(in_own_namespace).concat();
    plane.apply(&manifests);

    let sandbox = as_admin(&plane);
    let from_files = specs(sandbox.pipe(&manifests, "pdbops render -"));
    assert!(from_files.len() > 20);

    wait_for("some pods", 120, || plane.items("/api/v1/pods").len() > 80);
    assert_eq!(specs(sandbox.pdbops("render --cluster")), from_files);

    let kinds = "deploy,sts,rs,pods,cronjobs,hpa,pdb,scaledobjects,rollouts";
    let dump = plane.kubectl("", &format!("get {kinds} -A -o yaml")).ok();
    assert_eq!(specs(sandbox.pipe(dump.out, "pdbops render -")), from_files);
}

#[test]
fn live_pods_and_live_status_count() {
    let plane = ControlPlane::start("main").with_controllers();
    let manifests = [
        namespace("shop"),
        deployment("db", 3),
        budget("primary", "minAvailable: 1", "db, role: primary"),
        deployment("api", 3),
        budget("unused", "minAvailable: 1", "api, role: primary"),
        deployment("web", 2),
        budget("web", "minAvailable: 1", "web"),
    ];
    plane.apply(&manifests.concat());
    plane.run_pods(8);

    // One pod of db gets a label that its template lacks, and one pod of web stops being Ready.
    let first_pod = |app: &str| {
        let path = format!("/api/v1/pods?labelSelector=app%3D{app}");
        plane.items(&path).remove(0)
    };
    let primary = text(&first_pod("db")["metadata"]["name"]);
    in_shop(&plane, &format!("label pod {primary} role=primary"));
    let not_ready = json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}});
    plane.patch_status(&first_pod("web"), &not_ready);
    plane.settled_budgets();

    let sandbox = as_admin(&plane);
    assert_eq!(
        sandbox.pdbops("render --cluster").ok().budgets(),
        ["shop/api-pdbops minAvailable=2"]
    );
    let check = sandbox
        .pdbops("check --cluster --format json")
        .exits(1)
        .says("1 of 2 pods are healthy");
    assert_eq!(
        check.errors_and_warnings(),
        [
            "blocked-now",
            "blocks-drain",
            "missing-budget",
            "selects-nothing"
        ]
    );
    let workloads = check.all("workloads");
    let available: Vec<&Value> = workloads
        .iter()
        .map(|row| &row["availableReplicas"])
        .collect();
    assert_eq!(available, [3, 3, 1]);

    sandbox
        .pdbops("explain shop/web --cluster")
        .ok()
        .says("1 available now");
}
