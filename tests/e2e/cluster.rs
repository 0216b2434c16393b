//! The cluster as a source, and the CronJob.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::support::control_plane::ControlPlane;
use crate::support::manifests::*;
use crate::support::servers::{Listener, relay};
use crate::support::{Run, Sandbox, documents, list, text};

fn namespace(name: &str) -> String {
    object("v1", "Namespace", name, "")
}

fn crd(group: &str, version: &str, kind: &str) -> String {
    let plural = kind.to_lowercase() + "s";
    let versions = format!(
        "[{{name: {version}, served: true, storage: true, schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}}}}}}]"
    );
    let spec = format!(
        "spec: {{group: {group}, scope: Namespaced, names: {{kind: {kind}, plural: {plural}}}, versions: {versions}}}"
    );
    annotated(
        &object("apiextensions.k8s.io/v1", "CustomResourceDefinition", &format!("{plural}.{group}"), &spec),
        "api-approved.kubernetes.io: unapproved",
    )
}

fn install(plane: &ControlPlane, definitions: &str) {
    plane.apply(definitions);
    plane.await_definitions();
}

fn as_admin(plane: &ControlPlane) -> Sandbox {
    let mut sandbox = Sandbox::new();
    sandbox.set("KUBECONFIG", &plane.kubeconfig);
    sandbox
}

/// What `init cronjob` prints, applied, and a sandbox that runs its arguments under its account.
struct CronJob {
    sandbox: Sandbox,
    args: String,
    token: Value,
}

impl CronJob {
    fn install(plane: &ControlPlane, flags: &str) -> Self {
        let mut sandbox = Sandbox::new();
        let repo = sandbox.with_origin();
        let manifests = sandbox.pdbops(&format!("init cronjob --env prod --repo {repo} {flags}")).ok();
        plane.apply(&manifests.out).never_says("Warning");
        let pod = manifests.documents().pop().unwrap()["spec"]["jobTemplate"]["spec"]["template"]["spec"].take();
        let create = |spec: &Value| {
            plane.kubectl(
                &json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": spec}).to_string(),
                "create -n pdbops --dry-run=server -f -",
            )
        };
        create(&pod).ok();
        create(&json!({"containers": [{"name": "a", "image": "a"}]})).exits(1).says("restricted");
        let token = json!({"token": plane.kubectl("", "create token -n pdbops pdbops").ok().out.trim()});
        sandbox.set("KUBECONFIG", &plane.kubeconfig_for("job", &token, plane.port));
        Self {
            sandbox,
            args: list(&pod["containers"][0]["args"]).iter().map(text).collect::<Vec<_>>().join(" "),
            token,
        }
    }

    fn run(&self) -> Run {
        self.sandbox.pdbops(&self.args)
    }

    /// Runs, syncs the branch with pruning, and returns what the one commit did; nothing if there was none.
    #[track_caller]
    fn commit(&self, plane: &ControlPlane) -> Vec<String> {
        let before = self.sandbox.tip("budgets");
        self.run().ok();
        if self.sandbox.tip("budgets") == before {
            return Vec::new();
        }
        self.sandbox.fetched("checkout -q origin/budgets");
        assert_eq!(self.sandbox.git("log -1 --format=%P"), before);
        let prune = "apply --prune -l app.kubernetes.io/managed-by=pdbops,!theirs --prune-allowlist policy/v1/PodDisruptionBudget -f -";
        plane.kubectl(&self.sandbox.run("kustomize build pdbs/prod").ok().out, prune).ok();
        let changes = self.sandbox.git("show --no-renames --name-status --format=");
        changes
            .lines()
            .filter(|line| !line.ends_with("kustomization.yaml"))
            .map(|line| line.replace("\tpdbs/prod/", " "))
            .collect()
    }
}

#[test]
fn the_cronjob_makes_exactly_the_right_commits_and_only_reads() {
    let plane = ControlPlane::start("main", false);
    let team: String = (0..7)
        .map(|index| workload("Deployment", &format!("team/t{index}"), 2, &format!("app: t{index}"), ""))
        .collect();
    let system = workload("Deployment", "kube-system/dns", 2, "app: dns", "");
    plane.apply(
        &[
            namespace("shop"),
            namespace("team"),
            team,
            system,
            deployment("web", 3),
            deployment("api", 5),
            hpa("api", 4, 9),
        ]
        .concat(),
    );
    for (name, command) in [("injected", "pdbops inject -"), ("rendered", "pdbops render -")] {
        plane.apply(&deployment(name, 2));
        plane.apply(&Sandbox::new().pipe(deployment(name, 2), command).ok().out);
        plane.kubectl("", &format!("label -n shop pdb {name}-pdbops theirs=yes")).ok();
    }
    let mut job = CronJob::install(&plane, "");
    let first = job.commit(&plane);
    assert_eq!(
        (&first[..2], first.len()),
        (&["A shop/api-pdbops.yaml", "A shop/web-pdbops.yaml"].map(String::from)[..], 9)
    );
    assert!(job.commit(&plane).is_empty());

    let set = |args: &str| drop(plane.kubectl("", &format!("-n shop {args}")).ok());
    for steps in [
        ["scale deploy/api --replicas 8", "get pdb"],
        [
            "scale deploy/web --replicas 5",
            "annotate deploy/web evictionSurgeReplicas=5 eviction-autoscaler.azure.com/original-min-replicas=3",
        ],
        ["annotate deploy/web eviction-autoscaler.azure.com/original-min-replicas-", "get pdb"],
        ["scale deploy/web --replicas 1", "annotate deploy/web evictionSurgeReplicas- downscaler/original-replicas=3"],
        ["scale deploy/web --replicas 0", "annotate deploy/web downscaler/original-replicas-"],
    ] {
        steps.into_iter().for_each(set);
        assert!(job.commit(&plane).is_empty(), "{steps:?}");
    }
    set("scale deploy/web --replicas 4");
    assert_eq!(job.commit(&plane), ["M shop/web-pdbops.yaml"]);
    set("delete deploy/web");
    plane.apply(&workload("Deployment", "shop/site", 4, "app: web", ""));
    assert_eq!(job.commit(&plane), ["A shop/site-pdbops.yaml", "D shop/web-pdbops.yaml"]);
    set("delete namespace team --wait=false");
    assert_eq!(job.commit(&plane), (0..7).map(|index| format!("D team/t{index}-pdbops.yaml")).collect::<Vec<_>>());

    job.args += " --status status.json --owner-references";
    assert_eq!(job.commit(&plane), ["M shop/api-pdbops.yaml", "M shop/site-pdbops.yaml", "A\tstatus.json"]);
    assert!(job.commit(&plane).is_empty());
    set("delete deploy/site");
    plane.apply(&workload("Deployment", "shop/site", 4, "app: web", ""));
    assert_eq!(job.commit(&plane), ["M shop/site-pdbops.yaml"]);
    let uid = plane.api.get("/apis/apps/v1/namespaces/shop/deployments/site")["metadata"]["uid"].take();
    assert_eq!(
        plane.api.get("/apis/policy/v1/namespaces/shop/poddisruptionbudgets/site-pdbops")["metadata"]["ownerReferences"],
        json!([{"apiVersion": "apps/v1", "kind": "Deployment", "name": "site", "uid": uid, "controller": true, "blockOwnerDeletion": true}])
    );

    let audit = plane.audit();
    assert!(audit.len() > 100);
    for event in audit {
        assert!(
            matches!(event["verb"].as_str(), Some("get" | "list"))
                && !matches!(event["objectRef"]["resource"].as_str(), Some("secrets" | "configmaps")),
            "{event}"
        );
    }
}

#[test]
fn a_cut_connection_or_a_forbidden_list_never_costs_a_budget() {
    let plane = ControlPlane::start("main", false);
    plane.apply(&namespace("shop"));
    plane.create_all(&documents(&(0..700).map(|index| deployment(&format!("app-{index}"), 3)).collect::<String>()));
    let mut job = CronJob::install(&plane, "");
    let first_page = plane.api.get("/apis/apps/v1/deployments?limit=500").to_string().len() as u64;

    // One cut after the first of the two pages has passed; then a cut in every connection, too early for any page.
    let port = plane.port;
    for (is_once, code) in [(true, 0), (false, 2)] {
        let (passed, tip) = (Arc::new(AtomicU64::new(0)), job.sandbox.tip("budgets"));
        let (counter, mark) = (passed.clone(), first_page * 5 / 4);
        let cutter = Listener::start(move |client| {
            let mut own = 0;
            relay(client, port, |length| {
                let before = counter.fetch_add(length, Ordering::SeqCst);
                own += length;
                if is_once { (before..before + length).contains(&mark) } else { own > first_page / 2 }
            });
        });
        job.sandbox.set("KUBECONFIG", &plane.kubeconfig_for("cut", &job.token, cutter.port));
        job.run().exits(code);
        assert!(passed.load(Ordering::SeqCst) > mark);
        assert_eq!(job.sandbox.tip("budgets") == tip, code == 2);
        assert_eq!(job.sandbox.fetched("ls-tree -r --name-only origin/budgets").lines().count(), 701);
    }

    job.sandbox.set("KUBECONFIG", &plane.kubeconfig_for("job", &job.token, port));
    let role = plane.kubectl("", "get clusterrole pdbops -o yaml").out;
    plane.kubectl(&role.replace("- horizontalpodautoscalers", "- nothing"), "replace -f -").ok();
    plane.kubectl("", "-n shop scale deploy/app-1 --replicas 9").ok();
    let tip = job.sandbox.tip("budgets");
    job.run().exits(2).says("grant `list` on horizontalpodautoscalers.autoscaling");
    assert_eq!(job.sandbox.tip("budgets"), tip);
}

#[test]
fn a_role_in_one_namespace_is_enough_and_exec_credentials_work() {
    let plane = ControlPlane::start("main", false);
    plane.apply(
        &[namespace("shop"), deployment("web", 3), workload("Deployment", "default/other", 3, "app: other", "")]
            .concat(),
    );
    let mut job = CronJob::install(&plane, "-n shop");
    let answer =
        json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": job.token});
    let plugin = json!({"exec": {"apiVersion": answer["apiVersion"], "command": "echo", "args": [answer.to_string()], "interactiveMode": "Never"}});
    job.sandbox.set("KUBECONFIG", &plane.kubeconfig_for("exec", &plugin, plane.port));
    assert_eq!(job.commit(&plane), ["A shop/web-pdbops.yaml"]);
    job.sandbox.pdbops("check --cluster").exits(2).says("or pass `-n`");
}

#[test]
fn operators_kinds_work_as_real_custom_resources() {
    let plane = ControlPlane::start("main", false);
    install(
        &plane,
        &[
            namespace("shop"),
            crd("mysql.oracle.com", "v1", "NdbCluster"),
            crd("samplecontroller.k8s.io", "v1alpha1", "Foo"),
        ]
        .concat(),
    );
    let sandbox = as_admin(&plane);
    sandbox.run(&format!("cp {}/fixtures/cases/declared-kind/pdbops.yaml .", crate::support::PROJECT)).ok();
    let foo = |name: &str| {
        object(
            "samplecontroller.k8s.io/v1alpha1",
            "Foo",
            "shop/example",
            &format!("spec: {{deploymentName: {name}, replicas: 3}}"),
        )
    };
    let owned = workload("Deployment", "shop/old", 3, "app: nginx, controller: example", "").replacen(
        "metadata:\n",
        "metadata:\n  ownerReferences: [{apiVersion: samplecontroller.k8s.io/v1alpha1, kind: Foo, name: example, uid: u, controller: true}]\n",
        1,
    );
    plane.apply(
        &[
            foo("old"),
            owned,
            object(
                "mysql.oracle.com/v1",
                "NdbCluster",
                "shop/db",
                "spec: {dataNode: {nodeCount: 4}, mysqlNode: {nodeCount: 3}}",
            ),
        ]
        .concat(),
    );
    sandbox.pdbops("write --cluster").ok();
    let node_types = ["db-mgmd", "db-mysqld", "db-ndbmtd"].map(|name| format!("{name}-statefulset-pdbops.yaml"));
    assert_eq!(sandbox.files("pdbs/shop"), [&node_types[..], &["old-pdbops.yaml".to_owned()]].concat());
    plane.apply(&sandbox.run("kustomize build pdbs").out);

    // The sample controller leaves the old Deployment behind, and the operator now makes its own budget.
    let theirs = "spec: {minAvailable: 3, selector: {matchLabels: {mysql.oracle.com/v1: db, mysql.oracle.com/node-type: ndbmtd}}}";
    plane.apply(&(foo("new") + &object("policy/v1", "PodDisruptionBudget", "shop/db-pdb-ndbmtd", theirs)));
    sandbox.pdbops("write --cluster").ok().says("ambiguous-selector");
    assert_eq!(sandbox.files("pdbs/shop"), node_types[..2]);
    plane.kubectl("", "-n shop delete deploy/old").ok();
    sandbox.pdbops("write --cluster").ok();
    assert_eq!(sandbox.files("pdbs/shop"), [&node_types[..2], &["new-pdbops.yaml".to_owned()]].concat());
}

#[test]
fn old_api_servers_accept_the_output() {
    for (set, api) in [("kubernetes-1.20", "policy/v1beta1"), ("kubernetes-1.25", "policy/v1")] {
        let plane = ControlPlane::start(set, false);
        let scaler = hpa("api", 4, 9).replace("autoscaling/v2", "autoscaling/v1");
        plane.create_all(&documents(&[namespace("shop"), deployment("web", 3), deployment("api", 1), scaler].concat()));
        let sandbox = as_admin(&plane);
        let run =
            sandbox.pdbops("render --cluster").ok().says(&format!("apiVersion: {api}\n")).never_says("AlwaysAllow");
        assert_eq!(run.budgets(), ["shop/api-pdbops minAvailable=75%", "shop/web-pdbops minAvailable=2"]);
        plane.create_all(&run.documents());
        assert!(sandbox.pdbops("check --cluster --format json").ok().rules().is_empty());
    }
}

#[test]
fn the_cluster_and_files_give_the_same_budgets() {
    let plane = ControlPlane::start("main", true);
    install(&plane, &(crd("keda.sh", "v1alpha1", "ScaledObject") + &crd("argoproj.io", "v1alpha1", "Rollout")));
    let cases = "argo-rollout autoscaled-sizes canary-shares-selector fixed-sizes identical-labels job-shares-labels label-values-need-quotes \
        match-expressions name-taken null-selector same-name-two-kinds surge-strategy yaml-merge-keys";
    let in_own_namespace = |case: &str| {
        let text =
            std::fs::read_to_string(format!("{}/fixtures/cases/{case}/input.yaml", crate::support::PROJECT)).unwrap();
        format!("{}---\n{}", namespace(case), text.replace("namespace: shop", &format!("namespace: {case}")))
    };
    let manifests: String = cases.split_whitespace().map(in_own_namespace).collect();
    plane.apply(&manifests);
    let sandbox = as_admin(&plane);
    let specs = |run: Run| {
        run.ok()
            .documents()
            .into_iter()
            .map(|mut budget| (budget["metadata"]["name"].take(), budget["spec"].take()))
            .collect::<Vec<_>>()
    };
    let from_files = specs(sandbox.pipe(&manifests, "pdbops render -"));
    assert!(from_files.len() > 20);
    crate::support::control_plane::wait_for("some pods", 120, || plane.items("/api/v1/pods").len() > 80);
    assert_eq!(specs(sandbox.pdbops("render --cluster")), from_files);
    let dump = plane.kubectl("", "get deploy,sts,rs,pods,cronjobs,hpa,pdb,scaledobjects,rollouts -A -o yaml").ok().out;
    assert_eq!(specs(sandbox.pipe(dump, "pdbops render -")), from_files);
}

#[test]
fn live_pods_and_live_status_count() {
    let plane = ControlPlane::start("main", true);
    let primary = budget("primary", "minAvailable: 1", "db, role: primary");
    let unused = budget("unused", "minAvailable: 1", "api, role: primary");
    plane.apply(
        &[
            namespace("shop"),
            deployment("db", 3),
            primary,
            deployment("api", 3),
            unused,
            deployment("web", 2),
            budget("web", "minAvailable: 1", "web"),
        ]
        .concat(),
    );
    plane.run_pods(8);
    let pod = |app: &str| {
        format!(
            "/api/v1/namespaces/shop/pods/{}",
            text(&plane.items(&format!("/api/v1/pods?labelSelector=app%3D{app}"))[0]["metadata"]["name"])
        )
    };
    plane.kubectl("", &format!("-n shop label pod {} role=primary", pod("db").rsplit('/').next().unwrap())).ok();
    plane.api.ok(
        "PATCH",
        &format!("{}/status", pod("web")),
        &json!({"status": {"conditions": [{"type": "Ready", "status": "False"}]}}),
    );
    plane.settled_budgets();

    let sandbox = as_admin(&plane);
    assert_eq!(sandbox.pdbops("render --cluster").ok().budgets(), ["shop/api-pdbops minAvailable=2"]);
    let check = sandbox.pdbops("check --cluster --format json").exits(1).says("1 of 2 pods are healthy");
    assert_eq!(check.rules(), ["blocked-now", "blocks-drain", "missing-budget", "selects-nothing"]);
    assert_eq!(check.all("workloads").iter().map(|row| &row["availableReplicas"]).collect::<Vec<_>>(), [3, 3, 1]);
    sandbox.pdbops("explain shop/web --cluster").ok().says("1 available now");
}
