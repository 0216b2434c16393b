//! Measures pdbops beside kubectl and git on a generated fleet, and prints a Markdown table.
#![allow(
    clippy::unwrap_used,
    clippy::panic,
    reason = "a benchmark fails by panicking"
)]

#[path = "../support/mod.rs"]
mod support;

mod fleet;
mod growth;
mod large_cluster;
mod measure;
mod overlays;

use fleet::Fleet;
use large_cluster::LargeCluster;
use measure::{Baseline, measure};
use support::control_plane::ControlPlane;
use support::programs::tools;
use support::servers::{Server, TOKEN};
use support::{Sandbox, documents, manifests};

fn kubectl(args: &str) -> String {
    format!("{}/kubectl {args}", tools("main"))
}

fn files() {
    let sandbox = Fleet::of(10_000).write();
    let kubectl_seconds = measure(
        &sandbox,
        "`kubectl label --local`, 10,000 workloads",
        &kubectl("label --local -R -f apps x=y -o name"),
        None,
    );
    let cat_seconds = measure(
        &sandbox,
        "`cat` of the files",
        "find apps -type f -exec cat {} +",
        None,
    );
    let render_seconds = measure(
        &sandbox,
        "`render`, 10,000 workloads",
        "pdbops render apps",
        Baseline::named("cat", cat_seconds),
    );
    measure(
        &sandbox,
        "`check`, 10,000 workloads",
        "pdbops check apps",
        Baseline::named("kubectl", kubectl_seconds),
    );

    let one_namespace = Fleet {
        workloads_per_namespace: 10_000,
        ..Fleet::of(10_000)
    };
    measure(
        &one_namespace.write(),
        "`render`, all in one namespace",
        "pdbops render apps",
        Baseline::named("the time in 200", render_seconds),
    );
}

/// Puts the pinned renderers on the path.
fn with_renderers(mut sandbox: Sandbox) -> Sandbox {
    let own = std::path::Path::new(support::PDBOPS).parent().unwrap();
    sandbox.set(
        "PATH",
        &format!("{}:{}:/usr/bin:/bin", own.display(), tools("main")),
    );
    sandbox
}

fn renders() {
    let sandbox = with_renderers(overlays::write(200));
    sandbox.git("init -q");
    sandbox.commit();
    let xargs = measure(
        &sandbox,
        "600 renders under `xargs -P2`",
        "xargs -P2 -L1 -a ../renders env",
        None,
    );

    let overlay = "apps/app-0/overlays/prod/kustomization.yaml";
    let empty = "env XDG_CACHE_HOME=\"$(mktemp -d)\"";
    for command in ["check", "check --since HEAD"] {
        for (cache, prefix) in [("empty", empty), ("warm", "")] {
            let title = format!("`{command}`, {cache} cache");
            measure(
                &sandbox,
                &title,
                &format!("{prefix} pdbops {command} -j2"),
                Baseline::named("xargs", xargs),
            );
        }
        sandbox.write(
            overlay,
            sandbox.read(overlay).replace("count: 6", "count: 8"),
        );
    }
    let line = format!("{empty} pdbops check -j2 --env clusters/prod");
    measure(
        &sandbox,
        "`check --env`, empty cache",
        &line,
        Baseline::named("xargs", xargs),
    );
}

/// Releases whose budgets block, each through its own values file. The unrelated workloads are
/// deployed to the same cluster, by one more Application.
fn fixes() {
    let mut alone = None;
    for (count, title, unrelated) in [
        (8, "alone", 0),
        (8, "beside 4,000 workloads", 4000),
        (30, "alone", 0),
    ] {
        let fleet = Fleet {
            has_budgets: false,
            ..Fleet::of(unrelated)
        };
        let sandbox = with_renderers(fleet.write()).into_checkout();
        sandbox.chart_with_budget(
            "charts/app",
            "replicas: 6\nkeep: 4\n",
            "minAvailable: {{ .Values.keep }}",
        );
        for index in 0..count {
            let source = format!("path: charts/app, helm: {{valueFiles: [/values/{index}.yaml]}}");
            sandbox.write(
                &format!("argocd/{index}.yaml"),
                manifests::application_to("shop", &format!("web-{index}"), &source),
            );
            sandbox.write(&format!("values/{index}.yaml"), "replicas: 3\nkeep: 3\n");
        }
        if unrelated > 0 {
            let source = "path: apps, directory: {recurse: true}";
            sandbox.write(
                "argocd/apps.yaml",
                manifests::application_to("shop", "apps", source),
            );
        }

        let seconds = measure(
            &sandbox,
            &format!("`plan --fix` of {count} Helm values, {title}"),
            "pdbops plan --fix --no-cache",
            alone,
        );
        assert_eq!(
            sandbox.read("../output").matches("through `keep`").count(),
            count
        );
        alone = alone.or(Baseline::named("8 alone", seconds));
        let cold = Baseline::named("the time with no cache", seconds);
        measure(
            &sandbox,
            "The same with a warm cache",
            "pdbops plan --fix",
            cold,
        );
    }
}

fn push() {
    let fleet = Fleet {
        has_budgets: false,
        ..Fleet::of(10_000)
    };
    let mut sandbox = fleet.write();
    let render_seconds = measure(
        &sandbox,
        "`render`, 10,000 budgets",
        "pdbops render apps",
        None,
    );

    sandbox.pdbops("write apps -q").ok();
    sandbox.with_origin();
    sandbox.set("PDBOPS_GIT_TOKEN", TOKEN);
    let server = Server::git(sandbox.top.path().to_owned());
    let url = format!("{}/origin.git", server.url);
    let url_with_login = url.replace("://", &format!("://bot:{TOKEN}@"));

    let clone_seconds = measure(
        &sandbox,
        "`git clone --depth 1` of those and their manifests",
        &format!("git clone -q --depth 1 {url_with_login} \"$(mktemp -d)\""),
        None,
    );
    measure(
        &sandbox,
        "`push` with nothing to change",
        &format!("pdbops push apps --repo {url} --branch main"),
        Baseline::named("those two together", clone_seconds + render_seconds),
    );
}

/// Creates the fleet's namespaces, workloads, HPAs and budgets.
fn populate(plane: &ControlPlane, fleet: Fleet) {
    for team in 0..fleet.workloads / fleet.workloads_per_namespace {
        let namespace = manifests::object("v1", "Namespace", &format!("team-{team}"), "");
        plane.create_all(&documents(&namespace));
    }
    for index in 0..fleet.workloads {
        for object in documents(&fleet.manifests_of(index)) {
            if object["kind"] != "Service" && object["kind"] != "ConfigMap" {
                plane.create(&object);
            }
        }
    }
}

fn cluster() {
    let plane = ControlPlane::start("main");
    populate(&plane, Fleet::of(5000));
    let mut sandbox = Sandbox::new();
    sandbox.set("KUBECONFIG", &plane.kubeconfig);

    let kubectl_seconds = measure(
        &sandbox,
        "`kubectl get deploy,sts,hpa,pdb -A -o json`, 5,000 workloads",
        &kubectl("get deploy,sts,hpa,pdb -A -o json"),
        None,
    );
    sandbox.run("mv ../output ../dump.json").ok();

    measure(
        &sandbox,
        "`render --cluster`, 5,000 workloads",
        "pdbops render --cluster",
        Baseline::named("kubectl", kubectl_seconds),
    );
    measure(
        &sandbox,
        "that `kubectl get` output into `check -`",
        "pdbops check - < ../dump.json",
        None,
    );
}

/// Each cluster has what its repo deploys: plain manifests, and overlays and charts under Argo CD.
fn trace() {
    let fleet = Fleet::of(5000);
    let plane = ControlPlane::start("main");
    populate(&plane, fleet);
    trace_beside_separate_runs(&plane, fleet.write(), "5,000 plain workloads");

    let plane = ControlPlane::start("main");
    plane.create_all(&overlays::deployed_to_prod(200));
    trace_beside_separate_runs(
        &plane,
        with_renderers(overlays::write(200)).into_checkout(),
        "200 apps in 3 clusters",
    );
}

fn trace_beside_separate_runs(plane: &ControlPlane, mut sandbox: Sandbox, size: &str) {
    sandbox.set("KUBECONFIG", &plane.kubeconfig);
    let check = |flags: &str, baseline| {
        let title = format!("`check{flags}`, {size}");
        measure(
            &sandbox,
            &title,
            &format!("pdbops check --fail-on never{flags}"),
            baseline,
        )
    };
    let separate = check("", None) + check(" --cluster", None);
    check(
        " --cluster --trace .",
        Baseline::named("the two runs", separate),
    );
}

fn large_cluster() {
    let server = LargeCluster { pods: 150_000 }.serve();
    let sandbox = Sandbox::for_cluster(&server.url, &serde_json::json!({}));
    for format in ["text", "json"] {
        let line = format!("pdbops check --cluster --fail-on never --format {format}");
        measure(
            &sandbox,
            &format!("`check --cluster`, 150,000 pods, as {format}"),
            &line,
            None,
        );
    }
}

/// The checkout that `PDBOPS_BENCH_REPO` names.
fn repo() {
    let Ok(checkout) = std::env::var("PDBOPS_BENCH_REPO") else {
        return println!(
            "| A real repo: not measured, since `PDBOPS_BENCH_REPO` is not set | | | | |"
        );
    };
    let sandbox = with_renderers(Sandbox::new());
    sandbox.run(&format!("cp -a {checkout}/. .")).ok();
    let check = "pdbops check --fail-on never";
    let cold = measure(
        &sandbox,
        "`check` of the repo, no cache",
        &format!("{check} --no-cache"),
        None,
    );
    measure(
        &sandbox,
        "The same with a warm cache",
        check,
        Baseline::named("that", cold),
    );
}

fn forecast() {
    let server = LargeCluster { pods: 150_000 }.serve();
    let sandbox = Sandbox::for_cluster(&server.url, &serde_json::json!({}));
    let check_seconds = measure(
        &sandbox,
        "`check --cluster`, 150,000 pods",
        "pdbops check --cluster --fail-on never",
        None,
    );
    for flags in ["", " --provider karpenter", " --after-plan"] {
        measure(
            &sandbox,
            &format!("`forecast --cluster{flags}`, 500 of 5,000 nodes"),
            &format!(
                "pdbops forecast --cluster --nodes pool=main --fail-on never --format json{flags}"
            ),
            Baseline::named("`check`", check_seconds),
        );
        let report: serde_json::Value = serde_json::from_str(&sandbox.read("../output")).unwrap();
        let solution = &report["solution"];
        assert_eq!(solution["completes"], true);
        assert!(
            flags.contains("plan") || support::list(&solution["changes"]).len() == 20,
            "{solution:#}"
        );
    }
}

/// Runs the benchmarks that the arguments name, or all of them.
fn main() {
    // Cargo passes flags of its own, such as `--bench`.
    let wanted: Vec<String> = std::env::args()
        .skip(1)
        .filter(|arg| !arg.starts_with('-'))
        .collect();
    let benchmarks: [(&str, fn()); 14] = [
        ("files", files),
        ("renders", renders),
        ("fixes", fixes),
        ("growth", growth::fixes),
        ("operators", growth::operators),
        ("matrix", growth::matrix),
        ("selectors", growth::selectors),
        ("scale", growth::workloads),
        ("push", push),
        ("cluster", cluster),
        ("trace", trace),
        ("large", large_cluster),
        ("forecast", forecast),
        ("repo", repo),
    ];

    println!("| Work | Time | Memory | Beside | Earlier build |\n|-|-|-|-|-|");
    for (name, benchmark) in benchmarks {
        if wanted.is_empty() || wanted.iter().any(|arg| arg == name) {
            benchmark();
        }
    }
}
