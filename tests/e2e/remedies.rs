//! Each kind of remedy, applied to a real control plane.

use serde_json::json;

use crate::cluster::{as_admin, crd, in_shop};
use crate::operators::{evict, findings, owned_by, pod, start_with};
use crate::support::control_plane::ControlPlane;
use crate::support::gitops::{ORIGIN, application, checkout};
use crate::support::manifests::*;
use crate::support::programs::wait_for;
use crate::support::{Sandbox, list, text};

/// The pods with the label `app: APP`, but for a Job's.
fn pods(plane: &ControlPlane, app: &str) -> Vec<serde_json::Value> {
    plane.items(&format!("/api/v1/pods?labelSelector=app%3D{app},!job-name"))
}

fn may_evict(plane: &ControlPlane, app: &str) -> bool {
    let run = evict(plane, &text(&pods(plane, app)[0]["metadata"]["name"]));
    assert!(
        run.code == 0 || run.err.contains("disruption budget"),
        "{}",
        run.err
    );
    run.code == 0
}

/// What a deployer with pruning would do.
fn sync(plane: &ControlPlane, repo: &Sandbox, pods: usize) {
    let charts =
        [("fixed", "fixed"), ("grown", "fixed"), ("vault", "vault")].map(|(name, chart)| {
            repo.run(&format!(
                "helm template {name} charts/{chart} -n shop -f values/{name}.yaml"
            ))
            .ok()
            .out
        });
    let prune = "--prune --all --prune-allowlist=policy/v1/PodDisruptionBudget";
    plane
        .kubectl(
            &(repo.read("apps/all.yaml") + &charts.concat()),
            &format!("-n shop apply {prune} -f -"),
        )
        .ok();
    plane.run_pods(pods);
    plane.settled_budgets();
}

#[test]
fn each_kind_of_remedy_lets_the_eviction_through() {
    let parallel =
        |set: String| set.replacen("spec:\n", "spec:\n  podManagementPolicy: Parallel\n", 1);
    let manifests = [
        deployment("count", 3) + &budget("count", "minAvailable: 3", "count"),
        deployment("percent", 3) + &budget("percent", "minAvailable: 80%", "percent"),
        deployment("none", 3) + &budget("none", "maxUnavailable: 0", "none"),
        deployment("hooked", 2)
            + &job("hook", "hooked")
            + &budget("hooked", "maxUnavailable: 1", "hooked"),
        deployment("lone", 1) + &budget("lone", "minAvailable: 1", "lone"),
        parallel(stateful_set("db", 1)) + &budget("db", "maxUnavailable: 0", "db"),
        parallel(stateful_set("pair", 2)) + &budget("pair", "minAvailable: 2", "pair"),
    ];
    let release = |name: &str, chart: &str| {
        application(
            name,
            ORIGIN,
            &format!("path: charts/{chart}, helm: {{valueFiles: [/values/{name}.yaml]}}"),
        )
    };
    let deployers = [
        application("apps", ORIGIN, "path: apps"),
        release("fixed", "fixed"),
        release("grown", "fixed"),
        release("vault", "vault"),
    ];
    let repo = checkout(&[
        ("apps/all.yaml", &manifests.concat()),
        ("argocd/apps.yaml", &deployers.concat()),
        ("values/fixed.yaml", "replicas: 2\nkeep: 2\n"),
        ("values/grown.yaml", "replicas: 1\n"),
        ("values/vault.yaml", "replicas: 1\n"),
    ]);
    repo.chart_with_budget(
        "charts/fixed",
        "keep: 1\n",
        "minAvailable: {{ .Values.keep }}",
    );
    repo.chart_with_budget(
        "charts/vault",
        "budget: {enabled: true}\n",
        "maxUnavailable: 0",
    );
    repo.edit(
        "charts/vault/templates/app.yaml",
        "kind: Deployment",
        "kind: StatefulSet",
    );
    let template = repo.read("charts/vault/templates/budget.yaml");
    repo.write(
        "charts/vault/templates/budget.yaml",
        format!("{{{{ if .Values.budget.enabled }}}}\n{template}{{{{ end }}}}\n"),
    );

    let (safe, costly) = (
        ["count", "percent", "none", "hooked", "lone", "fixed"],
        ["db", "pair", "grown", "vault"],
    );
    let evictable = |plane: &ControlPlane| {
        Vec::from_iter(
            safe.iter()
                .chain(&costly)
                .copied()
                .filter(|app| may_evict(plane, app)),
        )
    };
    let plane = start_with(&[crd("pools.example", "v1", "Pool")]);
    sync(&plane, &repo, 20);
    assert_eq!(evictable(&plane), [""; 0]);

    repo.pdbops("write --fix").ok();
    sync(&plane, &repo, 20);
    assert_eq!(evictable(&plane), safe);

    repo.pdbops("write --fix=all")
        .ok()
        .says("replicas 1 → 2")
        .says("shop/vault: it is turned off");
    sync(&plane, &repo, 21);
    assert_eq!(evictable(&plane), [&safe[..], &costly].concat());
    assert_eq!(findings(&as_admin(&plane)), [""; 0]);
}

#[test]
fn always_allow_frees_crashing_pods_and_pending_ones_need_nothing() {
    let manifests = deployment("web", 2) + &budget("web", "maxUnavailable: 1", "web");
    let plane = start_with(&[crd("pools.example", "v1", "Pool")]);
    plane.apply(&manifests);
    wait_for("the pods", 60, || pods(&plane, "web").len() == 2);
    plane.settled_budgets();
    let sandbox = as_admin(&plane);
    assert!(may_evict(&plane, "web"));
    assert_eq!(findings(&sandbox), [""; 0]);

    for pod in pods(&plane, "web") {
        plane.patch_status(&pod, &json!({"status": {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}}));
    }
    plane.settled_budgets();
    assert!(!may_evict(&plane, "web"));
    let finding = sandbox
        .pdbops("check --cluster --format json")
        .all("findings")
        .remove(0);
    assert_eq!(
        (&finding["rule"], &finding["remedy"]["fix"]),
        (&json!("blocked-now"), &json!("safe"))
    );

    let repo = Sandbox::with(&[("web.yaml", &manifests)]);
    repo.pdbops("write --fix --deny unhealthy-pods-block").ok();
    let [change] = list(&finding["remedy"]["changes"]) else {
        panic!("{finding}")
    };
    let line = format!(
        "{}: {}\n",
        text(&change["field"]).replace("spec.", "  "),
        text(&change["value"])
    );
    assert_eq!(repo.read("web.yaml"), manifests + &line);
    plane.apply(&repo.read("web.yaml"));
    plane.settled_budgets();
    assert!(may_evict(&plane, "web"));
    assert_eq!(findings(&sandbox), [""; 0]);
}

/// No Longhorn runs, so the test makes what it would.
#[test]
fn holds_are_recognised_from_a_cluster() {
    let api = "longhorn.io/v1beta2";
    let plane = start_with(
        &["InstanceManager", "Replica", "Setting"].map(|kind| crd("longhorn.io", "v1beta2", kind)),
    );
    let labels = "longhorn.io/component: instance-manager, longhorn.io/node: n1";
    let replica = |node: &str| {
        object(
            api,
            "Replica",
            &format!("shop/r-{node}"),
            &format!("spec: {{volumeName: pvc-1, nodeID: {node}, healthyAt: t}}"),
        )
    };
    plane.apply(&(object(api, "InstanceManager", "shop/im", "") + &replica("n1")));
    plane.apply(
        &[
            owned_by(&pod("im", labels), &plane, api, "InstanceManager", "im"),
            budget("im", "minAvailable: 1", "im").replace("app: im", labels),
            pod("build", "app: build").replace("spec: {", "spec: {restartPolicy: Never, "),
            budget("build", "minAvailable: 1", "build"),
        ]
        .concat(),
    );
    plane.run_pods(2);
    plane.settled_budgets();

    let sandbox = as_admin(&plane);
    assert_eq!(findings(&sandbox), ["blocks-drain im"]);
    sandbox
        .pdbops("check --cluster -v")
        .says("volume pvc-1 has its last replica on n1")
        .says("which run once, have ended");
    plane.apply(&replica("n2"));
    assert_eq!(findings(&sandbox), [""; 0]);
    in_shop(&plane, "delete replicas.longhorn.io r-n2");
    assert_eq!(findings(&sandbox), ["blocks-drain im"]);
}
