//! Runs the README, and the guides whose commands need kustomize, helm, a cluster or a forge.
//!
//! A test does only what the page leaves to others: it merges, is the kubelet, and adds nodes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use serde_json::json;

use crate::support::argo_cd::Controllers;
use crate::support::control_plane::ControlPlane;
use crate::support::dump::{app, node, pdb};
use crate::support::gitea::{Gitea, REPO};
use crate::support::kubelet::{Stop, act_as_kubelet};
use crate::support::manual::Walkthrough;
use crate::support::programs::{has_own_network, tools, wait_for};
use crate::support::{PROJECT, Sandbox, documents, text};

const REPO_URL: &str = "https://git.example/ops/fleet.git";

/// A cluster to which Argo CD deploys the `prod` of `fixtures/shop`, and a checkout of the repo that it syncs.
struct Shop<'a> {
    plane: &'a ControlPlane,
    gitea: &'a Gitea,
    argo: Controllers<'a>,
    checkout: Sandbox,
}

fn application(name: &str, url: &str, source: &str) -> String {
    format!(
        "apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {{name: {name}, namespace: argocd}}
spec:
  project: default
  source: {{repoURL: '{url}', targetRevision: main, {source}}}
  destination: {{server: 'https://kubernetes.default.svc', namespace: shop}}
  syncPolicy:
    automated: {{prune: true}}
    syncOptions: [CreateNamespace=true]
"
    )
}

/// It has no `pdbops.yaml`, and no token in its environment, as a new user's has none.
fn shop_checkout(gitea: &Gitea, plane: &ControlPlane) -> Sandbox {
    let (mut repo, url) = (gitea.checkout(), gitea.url());
    gitea.api.ok("PATCH", REPO, &json!({"private": false}));
    repo.run(&format!("cp -R {PROJECT}/fixtures/shop/. .")).ok();
    for path in ["web.yaml", "other.yaml", "pdbops.yaml"] {
        repo.remove(path);
    }
    repo.edit(
        "charts/api/templates/deployment.yaml",
        "\nspec:\n",
        "\n  labels: {team: checkout}\nspec:\n",
    );
    let chart = "path: charts/api, helm: {valueFiles: [/values/api-prod.yaml]}";
    repo.write("clusters/prod/api.yaml", application("api", &url, chart));
    repo.write(
        "clusters/prod/web.yaml",
        application("web", &url, "path: apps/web/overlays/prod"),
    );
    repo.publish();

    repo.git(&format!("remote set-url origin {url}"));
    repo.git("branch -q --set-upstream-to origin/main");
    repo.env.clear();
    repo.set("KUBECONFIG", &plane.kubeconfig);
    repo
}

fn with_shop(test: impl FnOnce(&Shop)) {
    let (plane, gitea) = (
        ControlPlane::start("main").with_scheduler(),
        Gitea::start("http"),
    );
    let is_over = AtomicBool::new(false);
    std::thread::scope(|scope| {
        let _stop = Stop(&is_over);
        scope.spawn(|| {
            while !is_over.load(Ordering::Relaxed) {
                act_as_kubelet(&plane);
                std::thread::sleep(Duration::from_millis(200));
            }
        });
        let shop = Shop {
            checkout: shop_checkout(&gitea, &plane),
            argo: Controllers::start(&plane),
            plane: &plane,
            gitea: &gitea,
        };
        shop.add_nodes(["n1", "n2"]);
        plane.apply(&application("root", &gitea.url(), "path: clusters/prod"));
        shop.sync();
        test(&shop);
    });
}

impl Shop<'_> {
    fn add_nodes(&self, names: [&str; 2]) {
        for name in names {
            self.plane
                .create(&node(name, "metadata: {labels: {pool: main}}"));
            // This lifts the taint that a node has until its kubelet reports.
            let path = format!("/api/v1/nodes/{name}");
            self.plane
                .api
                .ok("PATCH", &path, &json!({"spec": {"taints": []}}));
        }
    }

    fn sync(&self) {
        self.argo.sync("root web api", &self.checkout.tip("main"));
        wait_for("the pods", 120, || {
            let pods = self.plane.items("/api/v1/namespaces/shop/pods");
            pods.len() == 10 && pods.iter().all(|pod| pod["status"]["phase"] == "Running")
        });
        self.plane.settled_budgets();
    }

    fn merge_and_sync(&self) {
        for pull in self.gitea.pulls() {
            self.gitea.squash_merge(pull["number"].as_u64().unwrap());
        }
        self.sync();
    }

    /// Follows a page from its `push` to the end, where it drains the old nodes.
    fn follow_to_a_drained_pool(&self, page: Walkthrough) {
        let mut page = page.replacing("YOUR_TOKEN", &self.gitea.token);
        page.run_through("--pull-request");
        self.merge_and_sync();
        page.run_through("pdbops forecast");
        self.add_nodes(["n3", "n4"]);
        page.finish();

        for pod in self.plane.items("/api/v1/namespaces/shop/pods") {
            let node = text(&pod["spec"]["nodeName"]);
            assert!(node != "n1" && node != "n2", "{pod}");
        }
    }
}

#[test]
fn the_readme_leads_from_a_stalled_upgrade_to_a_drained_pool() {
    if !has_own_network() {
        return;
    }
    with_shop(|shop| {
        // The page also offers this in place of its `push`.
        shop.checkout.pdbops("write --cluster --trace . --fix").ok();
        assert!(
            shop.checkout
                .read("values/api-prod.yaml")
                .contains("minAvailable: 2")
        );
        shop.checkout.git("stash -q --include-untracked");

        // The page starts in the checkout of pdbops, and then moves to the user's repo.
        let mut start = Sandbox::with_fixtures();
        start.set("KUBECONFIG", &shop.plane.kubeconfig);
        let repo = shop.checkout.dir.to_str().unwrap();
        shop.follow_to_a_drained_pool(
            Walkthrough::of("README.md", &start).replacing("YOUR_REPO", repo),
        );
    });
}

#[test]
fn the_guide_to_an_upgrade_leads_there_too() {
    if !has_own_network() {
        return;
    }
    with_shop(|shop| {
        shop.follow_to_a_drained_pool(Walkthrough::of("docs/guides/upgrade.md", &shop.checkout));
    });
}

#[test]
fn the_guide_to_the_cronjob_gets_budgets_into_the_cluster_and_out_again() {
    if !has_own_network() {
        return;
    }
    with_shop(|shop| {
        shop.checkout.write("token", &shop.gitea.token);
        let mut guide = Walkthrough::of("docs/guides/unattended.md", &shop.checkout)
            .replacing(REPO_URL, &shop.gitea.url());
        guide.run_through("kubectl apply -f argocd/application.yaml");
        shop.argo.sync("pdbops-prod", &shop.checkout.tip("budgets"));
        guide.run_through("kubectl get pdb");
        guide.finish();

        let flux = documents(&shop.checkout.read("clusters/prod/pdbops-sync.yaml"));
        assert_eq!(flux[1]["spec"]["path"], "./pdbs/prod");
    });
}

#[test]
fn the_guide_to_a_first_check_works() {
    Walkthrough::of("docs/guides/first-check.md", &Sandbox::with_fixtures()).finish();
}

/// Enough of Argo CD's repo server for the plugin's patch to apply to.
fn add_repo_server(plane: &ControlPlane) {
    plane.kubectl("", "create namespace argocd").ok();
    let volumes = "volumes: [{name: var-files, emptyDir: {}}, {name: plugins, emptyDir: {}}]";
    let mut server = app("Deployment", "argocd-repo-server", 1, volumes);
    server["metadata"]["namespace"] = "argocd".into();
    plane.create(&server);
}

#[test]
fn the_guide_to_budgets_at_deploy_time_works() {
    let plane = ControlPlane::start("main");
    add_repo_server(&plane);
    let mut sandbox = Sandbox::from_fixture("shop");
    sandbox.remove("pdbops.yaml");
    sandbox.remove("charts/api/templates/pdb.yaml");
    sandbox.set("KUBECONFIG", &plane.kubeconfig);

    let mut guide = Walkthrough::of("docs/guides/deploy-time.md", &sandbox)
        .replacing("helm3 ", &format!("{}/helm ", tools("helm-3")));
    guide.run_through("helm upgrade");
    plane.kubectl("", "get pdb api-pdbops").ok();
    guide.finish();
}

/// `api` blocks drains, and `web` has no budget.
fn add_teams(plane: &ControlPlane) {
    for (name, team, replicas) in [("api", "checkout", 2), ("web", "storefront", 3)] {
        let mut workload = app("Deployment", name, replicas, "");
        workload["metadata"]["labels"] = json!({"team": team});
        plane.create(&workload);
    }
    plane.create(&pdb("api", "minAvailable: 2"));
}

#[test]
fn the_guide_to_fleets_works() {
    let planes = ["dev", "prod"].map(|name| (name, ControlPlane::start("main")));
    let mut sandbox = Sandbox::new();
    let mut kubeconfigs = Vec::new();
    for (name, plane) in &planes {
        plane.kubectl("", "create namespace shop").ok();
        let config = std::fs::read_to_string(&plane.kubeconfig).unwrap();
        let path = sandbox.outside(&format!("{name}.kubeconfig"));
        sandbox.write(&path, config.replace("\"test\"", &format!("\"{name}\"")));
        kubeconfigs.insert(0, path);
    }
    planes[0].1.create(&app("Deployment", "web", 1, ""));
    add_teams(&planes[1].1);
    sandbox.set("KUBECONFIG", &kubeconfigs.join(":"));
    Walkthrough::of("docs/guides/fleets.md", &sandbox).finish();
}
