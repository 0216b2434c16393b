//! From blockers in a cluster to a drained pool, with the real control plane, Gitea and Argo CD's controllers.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::argo_cd::Controllers;
use crate::support::chart_server::{ChartServer, packaged};
use crate::support::control_plane::ControlPlane;
use crate::support::dump::{app, node};
use crate::support::gitea::{Gitea, REPO};
use crate::support::kubelet::{Stop, act_as_kubelet};
use crate::support::manifests::*;
use crate::support::programs::{has_own_network, wait_for};
use crate::support::{Run, Sandbox, list, text};

const APPLICATIONS: &str = "root web cache cart";

const CHART_BUDGET: &str = "\
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: cache}
spec:
  minAvailable: {{ .Values.pdb.minAvailable }}
  selector: {matchLabels: {app: cache}}
";

fn application(name: &str, spec: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: {name}, namespace: argocd}}
spec:
  project: default
  destination: {{server: 'https://kubernetes.default.svc', namespace: shop}}
  syncPolicy:
    automated: {{prune: true, selfHeal: true}}
    syncOptions: [CreateNamespace=true, RespectIgnoreDifferences=true]
  {spec}
"
    )
}

fn of_team(team: &str, name: &str, replicas: usize) -> String {
    let mut deployment = app("Deployment", name, replicas, "");
    deployment["metadata"]["labels"] = json!({"team": team});
    serde_yaml::to_string(&deployment).unwrap()
}

/// `web` blocks by its manifest, and `cache` by the values of a remote chart. `cart` is right in git, and Argo CD leaves
/// its size alone. `worker` has no budget.
fn write_repo(repo: &Sandbox, url: &str, charts: &str) {
    let source =
        |path: &str| format!("source: {{repoURL: '{url}', targetRevision: main, path: {path}}}");
    let chart = format!(
        "sources:
    - {{repoURL: '{charts}', chart: cache, targetRevision: 1.x, helm: {{valueFiles: [$repo/values/cache.yaml]}}}}
    - {{repoURL: '{url}', targetRevision: main, ref: repo}}"
    );
    let ignored =
        "ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]";

    repo.remove("web.yaml");
    repo.remove("other.yaml");
    repo.write(
        "pdbops.yaml",
        format!(
            "ownerKeys: [team]\nremote: ['{}']\n",
            charts.replace("http://", "")
        ),
    );
    repo.write("argocd/web.yaml", application("web", &source("apps/web")));
    repo.write("argocd/cache.yaml", application("cache", &chart));
    repo.write(
        "argocd/cart.yaml",
        application("cart", &format!("{}\n  {ignored}", source("apps/cart"))),
    );
    repo.write(
        "argocd/budgets.yaml",
        application("budgets", &source("pdbs/prod")),
    );
    repo.write("apps/web/deployment.yaml", of_team("storefront", "web", 3));
    repo.write(
        "apps/web/budget.yaml",
        budget("web", "minAvailable: 3", "web"),
    );
    repo.write("apps/cart/deployment.yaml", of_team("checkout", "cart", 4));
    repo.write("apps/cart/worker.yaml", of_team("checkout", "worker", 3));
    repo.write(
        "apps/cart/budget.yaml",
        budget("cart", "minAvailable: 3", "cart"),
    );
    repo.write("values/cache.yaml", "pdb:\n  minAvailable: 2\n");
    repo.publish();
}

/// Installs the CronJobs, and gives the sandbox their service account. Returns the arguments of each.
fn install_jobs(plane: &ControlPlane, repo: &mut Sandbox, url: &str) -> Vec<String> {
    let flags = "--trace . --fix --base main --pull-request --split-by owner --forecast";
    let manifests = repo
        .pdbops(&format!("init cronjob --env prod --repo {url} {flags}"))
        .ok();
    plane.apply(&manifests.out).never_says("Warning");

    let token = plane.kubectl("", "create token -n pdbops pdbops").ok().out;
    repo.set(
        "KUBECONFIG",
        &plane.kubeconfig_for("job", &json!({"token": token.trim()}), plane.port),
    );
    manifests
        .documents()
        .iter()
        .filter(|it| it["kind"] == "CronJob")
        .map(|job| job_arguments(job).join(" "))
        .collect()
}

fn join(plane: &ControlPlane, name: &str) {
    plane.create(&node(name, ""));
    // This lifts the taint that a node has until its kubelet reports.
    plane.api.ok(
        "PATCH",
        &format!("/api/v1/nodes/{name}"),
        &json!({"spec": {"taints": []}}),
    );
}

fn await_pods(plane: &ControlPlane, count: usize) {
    wait_for("the pods", 120, || {
        let pods = plane.items("/api/v1/namespaces/shop/pods");
        pods.len() == count && pods.iter().all(|pod| pod["status"]["phase"] == "Running")
    });
    plane.settled_budgets();
}

/// The file of each blocker, by its workload.
fn blockers(forecast: &Run) -> BTreeMap<String, String> {
    let report = forecast.json();
    let all = list(&report["nodes"])
        .iter()
        .flat_map(|node| list(&node["blockers"]));
    all.map(|blocker| (text(&blocker["workload"]), text(&blocker["file"])))
        .collect()
}

#[test]
fn one_push_takes_a_stalled_upgrade_to_a_drained_pool() {
    if !has_own_network() {
        return;
    }
    let (plane, gitea, charts) = (
        ControlPlane::start("main").with_scheduler(),
        Gitea::start("http"),
        ChartServer::start(),
    );
    let chart = |version| {
        packaged(
            "cache",
            version,
            2,
            &[("templates/budget.yaml", CHART_BUDGET.as_bytes())],
        )
    };
    charts.publish_archive("cache", "1.0.0", chart("1.0.0"), &[]);
    let (mut repo, url) = (gitea.checkout(), gitea.url());
    gitea.api.ok("PATCH", REPO, &json!({"private": false}));
    write_repo(&repo, &url, &charts.url);

    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let _stop = Stop(&is_over);
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                act_as_kubelet(&plane);
                std::thread::sleep(Duration::from_millis(200));
            }
        });

        ["n1", "n2"].iter().for_each(|name| join(&plane, name));
        let argo = Controllers::start(&plane);
        plane.apply(&application(
            "root",
            &format!("source: {{repoURL: '{url}', targetRevision: main, path: argocd}}"),
        ));
        argo.sync(APPLICATIONS, &repo.tip("main"));
        plane
            .kubectl("", "scale -n shop deployment/cart --replicas=3")
            .ok();
        plane
            .kubectl("", "scale -n shop deployment/worker --replicas=2")
            .ok();
        await_pods(&plane, 10);

        let jobs = install_jobs(&plane, &mut repo, &url);
        see_the_blockers(&repo, &jobs[1]);
        repo.pdbops("write --cluster --owner-references")
            .exits(2)
            .says("Argo CD never prunes");

        // One push, with a pull request for each team, and one for the rest.
        repo.pdbops(&jobs[0]).ok().never_says("not edited");
        let branches = Vec::from_iter(gitea.pulls().iter().map(|pull| text(&pull["head"]["ref"])));
        assert_eq!(
            branches,
            [
                "pdbops/prod",
                "pdbops/prod-checkout",
                "pdbops/prod-storefront"
            ]
        );
        (1..=3).for_each(|number| gitea.squash_merge(number));
        repo.fetched("reset -q --hard origin/main");
        assert!(
            repo.read("apps/web/budget.yaml")
                .contains("minAvailable: 2")
        );
        assert!(
            repo.read("apps/cart/budget.yaml")
                .contains("maxUnavailable: 1")
        );
        assert_eq!(repo.read("values/cache.yaml"), "pdb:\n  minAvailable: 1\n");
        assert!(
            repo.read("pdbs/prod/shop/worker-pdbops.yaml")
                .contains("maxUnavailable: 25%")
        );

        argo.sync(&format!("{APPLICATIONS} budgets"), &repo.tip("main"));
        await_pods(&plane, 10);
        repo.pdbops("forecast --cluster --trace . --env prod")
            .ok()
            .says("The upgrade completes");
        for (old, fresh) in [("n1", "n3"), ("n2", "n4")] {
            join(&plane, fresh);
            plane
                .kubectl("", &format!("drain {old} --timeout=120s"))
                .ok();
        }
        await_pods(&plane, 10);

        repo.pdbops(&jobs[0])
            .ok()
            .never_says("Pushed")
            .never_says("error");
        assert!(gitea.pulls().iter().all(|pull| pull["merged"] == true));
        assert!(plane.assert_only_reads() > 0);
    });
}

fn see_the_blockers(repo: &Sandbox, forecast_job: &str) {
    let forecast = repo
        .pdbops("forecast --cluster --trace . --format json")
        .exits(1);
    let files = [
        ("cache", "values/cache.yaml"),
        ("cart", "apps/cart/budget.yaml"),
        ("web", "apps/web/budget.yaml"),
    ];
    assert_eq!(
        blockers(&forecast),
        files
            .map(|(name, file)| (format!("Deployment/{name}"), file.to_owned()))
            .into()
    );
    repo.pdbops("forecast --cluster --trace . --after-plan")
        .ok();
    repo.pdbops(forecast_job).ok().says("The upgrade stalls");

    let check = repo
        .pdbops("check --cluster --trace . --format json")
        .exits(1);
    let origin = |it: &Value| {
        format!(
            "{} {}, {}",
            text(&it["name"]),
            text(&it["origin"]["state"]),
            text(&it["origin"]["deployer"])
        )
    };
    assert_eq!(
        Vec::from_iter(check.all("workloads").iter().map(origin)),
        [
            "cache in-sync, Application argocd/cache",
            "cart differs, Application argocd/cart",
            "web in-sync, Application argocd/web",
            "worker differs, Application argocd/cart",
        ]
    );
    let report = repo
        .pdbops("check --cluster --trace .")
        .says("git has 4, the cluster 3, set by kubectl scale");
    println!("{}{}", report.out, report.err);
}
