//! Measures pdbops beside kubectl and git on a generated fleet, and prints a Markdown table.
#![allow(clippy::unwrap_used, clippy::panic, reason = "a benchmark fails by panicking")]

#[path = "../support/mod.rs"]
mod support;

use std::time::Instant;

use support::control_plane::{ControlPlane, tools};
use support::servers::{Server, TOKEN};
use support::{Sandbox, documents, manifests};

const RUNS: usize = 5;

/// One app's file, about 2.4 kB: a workload, a Service and a ConfigMap; every third has an HPA and every fifth a budget.
fn app(index: usize, per_namespace: usize, has_budgets: bool) -> String {
    let (name, team) = (format!("app-{index}"), format!("team-{}", index / per_namespace));
    let (kind, replicas) =
        (if index % 10 == 9 { "StatefulSet" } else { "Deployment" }, index % 7 + if has_budgets { 1 } else { 2 });
    let lines = |count: usize, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let labels = |indent: usize| {
        format!("{0:indent$}app.kubernetes.io/name: {name}\n{0:indent$}app.kubernetes.io/part-of: {team}\n", "")
    };
    let object = |api, kind, body: String| manifests::object(api, kind, &format!("{team}/{name}"), &body);
    let container = format!(
        "        - name: app\n          image: registry.example/{name}:1.{index}.0\n          args: [\"--listen=:8080\", \"--verbosity=2\"]\n          ports:\n            \
         - name: http\n              containerPort: 8080\n          env:\n{}          resources:\n            requests:\n              cpu: 250m\n              memory: 64Mi\n            \
         limits:\n              memory: 512Mi\n          livenessProbe:\n            httpGet:\n              path: /healthz\n              port: http\n            timeoutSeconds: 3",
        lines(8, &|n| format!("            - name: OPTION_{n}\n              value: choice-{n}\n"))
    );
    let pods = format!(
        "  template:\n    metadata:\n      labels:\n{}        app.kubernetes.io/version: \"1.{index}.0\"\n    spec:\n      containers:\n{container}",
        labels(8)
    );
    let mut text = object(
        "apps/v1",
        kind,
        format!(
            "  labels:\n{}spec:\n  replicas: {replicas}\n  selector:\n    matchLabels:\n{}{pods}",
            labels(4),
            labels(6)
        ),
    );
    text += &object(
        "v1",
        "Service",
        format!("spec:\n  selector:\n{}  ports:\n    - port: 80\n      targetPort: http", labels(4)),
    );
    text += &object(
        "v1",
        "ConfigMap",
        format!("data:\n  settings.ini: |\n{}", lines(20, &|n| format!("    option.number.{n}=default\n"))),
    );
    if index.is_multiple_of(3) {
        let target = format!("  scaleTargetRef:\n    apiVersion: apps/v1\n    kind: {kind}\n    name: {name}\n");
        text += &object(
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            format!("spec:\n{target}  minReplicas: {replicas}\n  maxReplicas: 20"),
        );
    }
    if index.is_multiple_of(5) && has_budgets {
        text += &object(
            "policy/v1",
            "PodDisruptionBudget",
            format!("spec:\n  maxUnavailable: 1\n  selector:\n    matchLabels:\n{}", labels(6)),
        );
    }
    text
}

/// Without `has_budgets`, every workload needs a generated one.
fn fleet(workloads: usize, per_namespace: usize, has_budgets: bool) -> Sandbox {
    let sandbox = Sandbox::new();
    (0..workloads).for_each(|index| {
        sandbox.write(&format!("apps/team-{}/app-{index}.yaml", index / 50), app(index, per_namespace, has_budgets))
    });
    sandbox
}

/// Prints a row with the median time and the highest memory, and returns the time. The first run only warms caches.
fn measure(sandbox: &Sandbox, what: &str, line: &str, peer: Option<(f64, &str)>) -> f64 {
    let run = || {
        let started = Instant::now();
        sandbox.pipe(format!("env time -o ../memory -f %M {line} > ../output"), "sh").ok();
        (started.elapsed().as_secs_f64(), sandbox.read("../memory").trim().parse::<u64>().unwrap() / 1024)
    };
    let mut runs: Vec<_> = (0..=RUNS).map(|_| run()).skip(1).collect();
    runs.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (seconds, memory) = (runs[RUNS / 2].0, runs.iter().map(|run| run.1).max().unwrap());
    let ratio = peer.map(|(theirs, name)| match theirs / seconds {
        faster if faster > 1.5 => format!("{faster:.1} times faster than {name}"),
        _ => format!("{:.2} times {name}", seconds / theirs),
    });
    println!("| {what} | {seconds:.2} s | {memory} MiB | {} |", ratio.unwrap_or_default());
    seconds
}

fn files() {
    let sandbox = fleet(10_000, 50, true);
    let kubectl = measure(
        &sandbox,
        "`kubectl label --local`, 10,000 workloads",
        &format!("{}/kubectl label --local -R -f apps x=y -o name", tools("main")),
        None,
    );
    let render = measure(&sandbox, "`render`, 10,000 workloads", "pdbops render apps", Some((kubectl, "kubectl")));
    measure(&sandbox, "`check`, 10,000 workloads", "pdbops check apps", Some((kubectl, "kubectl")));
    measure(
        &fleet(10_000, 10_000, true),
        "`render`, all in one namespace",
        "pdbops render apps",
        Some((render, "the time in 200")),
    );
}

fn scale() {
    let mut smaller = None;
    for (count, shown) in [(1000, "1,000"), (10_000, "10,000"), (100_000, "100,000")] {
        let seconds =
            measure(&fleet(count, 50, true), &format!("`check`, {shown} workloads"), "pdbops check apps", smaller);
        smaller = Some((seconds, "the time of a tenth"));
    }
}

fn push() {
    let mut sandbox = fleet(10_000, 50, false);
    let render = measure(&sandbox, "`render`, 10,000 budgets", "pdbops render apps", None);
    sandbox.pdbops("write apps -q").ok();
    sandbox.with_origin();
    sandbox.set("PDBOPS_GIT_TOKEN", TOKEN);
    let server = Server::git(sandbox.top.path().to_owned());
    let url = format!("{}/origin.git", server.url);
    let clone = format!("git clone -q --depth 1 {} \"$(mktemp -d)\"", url.replace("://", &format!("://bot:{TOKEN}@")));
    let clone = measure(&sandbox, "`git clone --depth 1` of those and their manifests", &clone, None);
    measure(
        &sandbox,
        "`push` with nothing to change",
        &format!("pdbops push apps --repo {url} --branch main"),
        Some((clone + render, "those two together")),
    );
}

fn cluster() {
    let plane = ControlPlane::start("main", false);
    let namespaces = (0..100).map(|team| manifests::object("v1", "Namespace", &format!("team-{team}"), ""));
    let objects: Vec<_> =
        namespaces.chain((0..5000).map(|index| app(index, 50, true))).flat_map(|text| documents(&text)).collect();
    plane.create_all(objects.iter().filter(|object| object["kind"] != "Service" && object["kind"] != "ConfigMap"));
    let mut sandbox = Sandbox::new();
    sandbox.set("KUBECONFIG", &plane.kubeconfig);
    let kubectl = measure(
        &sandbox,
        "`kubectl get deploy,sts,hpa,pdb -A -o json`, 5,000 workloads",
        &format!("{}/kubectl get deploy,sts,hpa,pdb -A -o json", tools("main")),
        None,
    );
    sandbox.run("mv ../output ../dump.json").ok();
    measure(&sandbox, "`render --cluster`, 5,000 workloads", "pdbops render --cluster", Some((kubectl, "kubectl")));
    measure(&sandbox, "that `kubectl get` output into `check -`", "pdbops check - < ../dump.json", None);
}

fn main() {
    let wanted: Vec<String> = std::env::args().skip(1).filter(|arg| !arg.starts_with('-')).collect();
    println!("| Work | Time | Memory | |\n|-|-|-|-|");
    for (name, part) in [("files", files as fn()), ("scale", scale), ("push", push), ("cluster", cluster)] {
        if wanted.is_empty() || wanted.iter().any(|arg| arg == name) {
            part();
        }
    }
}
