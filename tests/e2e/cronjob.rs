//! The CronJob of `init cronjob`, against a real API server.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use serde_json::{Value, json};

use crate::cluster::{in_shop, namespace};
use crate::support::control_plane::ControlPlane;
use crate::support::manifests::*;
use crate::support::programs::wait_for;
use crate::support::servers::{Listener, relay};
use crate::support::{Run, Sandbox, documents, list, text};

/// The CronJob of `init cronjob`. There is no kubelet, so a sandbox runs pdbops with the job's
/// arguments and its service account.
struct CronJob {
    sandbox: Sandbox,
    args: String,
    /// The service account, as a kubeconfig's `user`.
    user: Value,
}

impl CronJob {
    fn install(plane: &ControlPlane, flags: &str) -> Self {
        let mut sandbox = Sandbox::new();
        let repo = sandbox.with_origin();
        let manifests = sandbox
            .pdbops(&format!("init cronjob --env prod --repo {repo} {flags}"))
            .ok();
        plane.apply(&manifests.out).never_says("Warning");

        let cronjob = manifests.documents().pop().unwrap();
        let pod_spec = &cronjob["spec"]["jobTemplate"]["spec"]["template"]["spec"];
        assert_meets_restricted_standard(plane, pod_spec);
        let args: Vec<String> = list(&pod_spec["containers"][0]["args"])
            .iter()
            .map(text)
            .collect();

        let token = plane.kubectl("", "create token -n pdbops pdbops").ok().out;
        let user = json!({"token": token.trim()});
        sandbox.set(
            "KUBECONFIG",
            &plane.kubeconfig_for("job", &user, plane.port),
        );
        Self {
            sandbox,
            args: args.join(" "),
            user,
        }
    }

    fn run(&self) -> Run {
        self.sandbox.pdbops(&self.args)
    }

    /// Has later runs reach the API server at this port.
    fn connect_to(&mut self, plane: &ControlPlane, port: u16) {
        let kubeconfig = plane.kubeconfig_for("job", &self.user, port);
        self.sandbox.set("KUBECONFIG", &kubeconfig);
    }

    /// Runs the job, and syncs its branch to the cluster with pruning. Returns the changes of the
    /// one commit that it made, such as "A shop/web-pdbops.yaml"; none if it made no commit.
    #[track_caller]
    fn run_and_sync(&self, plane: &ControlPlane) -> Vec<String> {
        let before = self.sandbox.tip("budgets");
        self.run().ok();
        if self.sandbox.tip("budgets") == before {
            return Vec::new();
        }
        self.sandbox.fetched("checkout -q origin/budgets");
        assert_eq!(self.sandbox.git("log -1 --format=%P"), before);

        let budgets = self.sandbox.run("kustomize build pdbs/prod").ok().out;
        let sync = "apply --prune -l app.kubernetes.io/managed-by=pdbops,!theirs \
                    --prune-allowlist policy/v1/PodDisruptionBudget -f -";
        plane.kubectl(&budgets, sync).ok();

        self.sandbox
            .git("show --no-renames --name-status --format=")
            .lines()
            .filter(|line| !line.ends_with("kustomization.yaml"))
            .map(|line| line.replace("\tpdbs/prod/", " "))
            .collect()
    }
}

/// Asserts that the job's namespace enforces the restricted Pod Security Standard, and admits a pod
/// with this spec.
fn assert_meets_restricted_standard(plane: &ControlPlane, pod_spec: &Value) {
    let create = |spec: &Value| {
        let pod = json!({
            "apiVersion": "v1",
            "kind": "Pod",
            "metadata": {"name": "p"},
            "spec": spec,
        });
        plane.kubectl(&pod.to_string(), "create -n pdbops --dry-run=server -f -")
    };
    create(pod_spec).ok();
    create(&json!({"containers": [{"name": "a", "image": "a"}]}))
        .exits(1)
        .says("restricted");
}

#[test]
fn the_cronjob_makes_exactly_the_right_commits_and_only_reads() {
    let plane = ControlPlane::start("main");
    create_workloads(&plane);
    let mut job = CronJob::install(&plane, "");

    let first = job.run_and_sync(&plane);
    assert_eq!(
        first[..2],
        ["A shop/api-pdbops.yaml", "A shop/web-pdbops.yaml"]
    );
    assert_eq!(first.len(), 9);
    assert!(job.run_and_sync(&plane).is_empty());

    temporary_scaling_makes_no_commit(&plane, &job);
    lasting_changes_are_committed(&plane, &job);

    job.args += " --status status.json --owner-references";
    owner_references_follow_the_workload(&plane, &job);

    service_account_has_only_read(&plane);
}

/// Nine workloads that need a budget from the job, and three that do not.
fn create_workloads(plane: &ControlPlane) {
    let mut manifests = vec![
        namespace("shop"),
        namespace("team"),
        workload("Deployment", "kube-system/dns", 2, "app: dns", ""),
        deployment("web", 3),
        deployment("api", 5),
        hpa("api", 4, 9),
    ];
    for index in 0..7 {
        let (name, labels) = (format!("team/t{index}"), format!("app: t{index}"));
        manifests.push(workload("Deployment", &name, 2, &labels, ""));
    }
    plane.apply(&manifests.concat());

    // These two get their budgets from other uses of pdbops. The label keeps our sync from pruning
    // those budgets.
    for (name, command) in [
        ("injected", "pdbops inject -"),
        ("rendered", "pdbops render -"),
    ] {
        plane.apply(&deployment(name, 2));
        plane.apply(&Sandbox::new().pipe(deployment(name, 2), command).ok().out);
        in_shop(plane, &format!("label pdb {name}-pdbops theirs=yes"));
    }
}

fn temporary_scaling_makes_no_commit(plane: &ControlPlane, job: &CronJob) {
    let original_min = "eviction-autoscaler.azure.com/original-min-replicas";
    let scenarios: [&[&str]; 5] = [
        // An HPA scales within its range.
        &["scale deploy/api --replicas 8"],
        // The eviction autoscaler adds replicas for a drain.
        &[
            "scale deploy/web --replicas 5",
            &format!("annotate deploy/web evictionSurgeReplicas=5 {original_min}=3"),
        ],
        // It does so without recording the original size.
        &[&format!("annotate deploy/web {original_min}-")],
        // A downscaler shrinks the workload for the night.
        &[
            "scale deploy/web --replicas 1",
            "annotate deploy/web evictionSurgeReplicas- downscaler/original-replicas=3",
        ],
        // The workload is scaled to zero.
        &[
            "scale deploy/web --replicas 0",
            "annotate deploy/web downscaler/original-replicas-",
        ],
    ];
    for commands in scenarios {
        for command in commands {
            in_shop(plane, command);
        }
        assert!(job.run_and_sync(plane).is_empty(), "{commands:?}");
    }
}

fn lasting_changes_are_committed(plane: &ControlPlane, job: &CronJob) {
    in_shop(plane, "scale deploy/web --replicas 4");
    assert_eq!(job.run_and_sync(plane), ["M shop/web-pdbops.yaml"]);

    in_shop(plane, "delete deploy/web");
    plane.apply(&workload("Deployment", "shop/site", 4, "app: web", ""));
    assert_eq!(
        job.run_and_sync(plane),
        ["A shop/site-pdbops.yaml", "D shop/web-pdbops.yaml"]
    );

    in_shop(plane, "delete namespace team --wait=false");
    let deletions: Vec<String> = (0..7)
        .map(|index| format!("D team/t{index}-pdbops.yaml"))
        .collect();
    assert_eq!(job.run_and_sync(plane), deletions);
}

fn owner_references_follow_the_workload(plane: &ControlPlane, job: &CronJob) {
    assert_eq!(
        job.run_and_sync(plane),
        [
            "M shop/api-pdbops.yaml",
            "M shop/site-pdbops.yaml",
            "A\tstatus.json"
        ]
    );
    assert!(job.run_and_sync(plane).is_empty());

    // A workload that is created again has a new uid.
    in_shop(plane, "delete deploy/site");
    plane.apply(&workload("Deployment", "shop/site", 4, "app: web", ""));
    assert_eq!(job.run_and_sync(plane), ["M shop/site-pdbops.yaml"]);

    let site = plane
        .api
        .get("/apis/apps/v1/namespaces/shop/deployments/site");
    let budget = plane
        .api
        .get("/apis/policy/v1/namespaces/shop/poddisruptionbudgets/site-pdbops");
    let owner = json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "name": "site",
        "uid": site["metadata"]["uid"],
        "controller": true,
        "blockOwnerDeletion": true,
    });
    assert_eq!(budget["metadata"]["ownerReferences"], json!([owner]));
}

fn service_account_has_only_read(plane: &ControlPlane) {
    assert!(plane.assert_only_reads() > 100);
}

#[derive(Clone, Copy)]
enum Cut {
    /// Cuts one connection, when this many bytes have passed through all of them.
    Once(u64),
    /// Cuts every connection, when this many bytes have passed through it.
    Always(u64),
}

/// A relay to the API server that cuts connections, and its count of the bytes of all answers.
fn cutting_relay(port: u16, cut: Cut) -> (Listener, Arc<AtomicU64>) {
    let total = Arc::new(AtomicU64::new(0));
    let counter = total.clone();
    let listener = Listener::start(move |client| {
        let mut in_this_connection = 0;
        relay(client, port, |length| {
            let before = counter.fetch_add(length, Ordering::SeqCst);
            in_this_connection += length;
            match cut {
                Cut::Once(offset) => (before..before + length).contains(&offset),
                Cut::Always(limit) => in_this_connection > limit,
            }
        });
    });
    (listener, total)
}

#[test]
fn a_cut_connection_or_a_forbidden_list_never_costs_a_budget() {
    let plane = ControlPlane::start("main");
    plane.apply(&namespace("shop"));
    for index in 0..700 {
        plane.create_all(&documents(&deployment(&format!("app-{index}"), 3)));
    }
    let mut job = CronJob::install(&plane, "");

    // The Deployments take two pages. The run survives one cut in the second page, but not cuts
    // that come too early for any page to arrive.
    let first_page = plane.api.get("/apis/apps/v1/deployments?limit=500");
    let page_bytes = first_page.to_string().len() as u64;
    let in_second_page = page_bytes * 5 / 4;
    for (cut, code) in [
        (Cut::Once(in_second_page), 0),
        (Cut::Always(page_bytes / 2), 2),
    ] {
        let tip = job.sandbox.tip("budgets");
        let (listener, relayed_bytes) = cutting_relay(plane.port, cut);
        job.connect_to(&plane, listener.port);

        job.run().exits(code);
        assert!(relayed_bytes.load(Ordering::SeqCst) > in_second_page);
        assert_eq!(job.sandbox.tip("budgets") == tip, code == 2);
        let files = job.sandbox.fetched("ls-tree -r --name-only origin/budgets");
        assert_eq!(files.lines().count(), 701);
    }

    job.connect_to(&plane, plane.port);
    let role = plane.kubectl("", "get clusterrole pdbops -o yaml").out;
    let without_hpas = role.replace("- horizontalpodautoscalers", "- nothing");
    plane.kubectl(&without_hpas, "replace -f -").ok();
    in_shop(&plane, "scale deploy/app-1 --replicas 9");

    let tip = job.sandbox.tip("budgets");
    job.run()
        .exits(2)
        .says("grant `list` on horizontalpodautoscalers.autoscaling");
    assert_eq!(job.sandbox.tip("budgets"), tip);
}

#[test]
fn a_role_in_one_namespace_is_enough_and_exec_credentials_work() {
    let plane = ControlPlane::start("main");
    plane.apply(
        &[
            namespace("shop"),
            deployment("web", 3),
            workload("Deployment", "default/other", 3, "app: other", ""),
        ]
        .concat(),
    );
    let mut job = CronJob::install(&plane, "-n shop");

    let api_version = "client.authentication.k8s.io/v1";
    let credential = json!({
        "apiVersion": api_version,
        "kind": "ExecCredential",
        "status": job.user,
    });
    job.user = json!({"exec": {
        "apiVersion": api_version,
        "command": "echo",
        "args": [credential.to_string()],
        "interactiveMode": "Never",
    }});
    job.connect_to(&plane, plane.port);

    assert_eq!(job.run_and_sync(&plane), ["A shop/web-pdbops.yaml"]);
    job.sandbox
        .pdbops("check --cluster")
        .exits(2)
        .says("or pass `-n`");
}

#[test]
fn a_deleted_namespace_does_not_stop_the_others() {
    let plane = ControlPlane::start("main");
    plane.apply(
        &[
            namespace("shop"),
            namespace("team"),
            deployment("web", 3),
            deployment_in("team", "api"),
        ]
        .concat(),
    );
    let job = CronJob::install(&plane, "-n shop,team");
    assert_eq!(job.run_and_sync(&plane).len(), 2);

    plane.kubectl("", "delete rolebinding -n team pdbops").ok();
    wait_for("the refusal", 30, || job.run().code == 2);
    job.run()
        .says("if the namespace was deleted, drop its `-n`");
    plane.kubectl("", "delete namespace team --wait=false").ok();
    assert_eq!(job.run_and_sync(&plane), ["D team/api-pdbops.yaml"]);
}

#[test]
fn in_a_pod_it_uses_the_mounted_service_account() {
    let plane = ControlPlane::start("main");
    plane.apply(&(namespace("shop") + &deployment("web", 3)));
    let CronJob {
        mut sandbox,
        args,
        user,
    } = CronJob::install(&plane, "");
    sandbox.write("../account/token", text(&user["token"]));
    sandbox.write("../account/namespace", "pdbops");
    sandbox.write("../account/ca.crt", plane.certificate());
    sandbox.env.clear();
    sandbox.set("KUBERNETES_SERVICE_HOST", "127.0.0.1");
    sandbox.set("KUBERNETES_SERVICE_PORT", &plane.port.to_string());

    // The mounts exist only for this one command.
    let in_pod = format!(
        "mount -t tmpfs none /var/run\n\
         mkdir -p /var/run/secrets/kubernetes.io/serviceaccount\n\
         mount --bind ../account /var/run/secrets/kubernetes.io/serviceaccount\n\
         pdbops {args}"
    );
    sandbox
        .pipe(in_pod, "unshare --map-root-user --mount sh -e")
        .ok()
        .says("shop/web: minAvailable 2");
    assert!(plane.assert_only_reads() > 10);
    sandbox.pdbops(&args).exits(2).says("this is not a pod");
}
