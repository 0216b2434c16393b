//! Environments, and Flux and Argo CD objects, as far as they need no renderer.

use crate::support::manifests::*;
use crate::support::{Sandbox, list, text};

/// Each environment as "name: namespace/workload ...".
fn layout(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox.pdbops("plan --format json").ok().json();
    let workload =
        |row: &serde_json::Value| format!(" {}/{}", text(&row["namespace"]), text(&row["name"]));
    list(&report["environments"])
        .iter()
        .map(|one| {
            format!(
                "{}:{}",
                text(&one["name"]),
                list(&one["workloads"])
                    .iter()
                    .map(workload)
                    .collect::<String>()
            )
        })
        .collect()
}

fn application(name: &str, path: &str, destination: &str) -> String {
    object(
        "argoproj.io/v1alpha1",
        "Application",
        name,
        &format!("spec: {{source: {{path: {path}}}, destination: {{{destination}}}}}"),
    )
}

fn flux(name: &str, spec: &str) -> String {
    object(
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        name,
        &format!("spec: {{{spec}}}"),
    )
}

fn unplaced(name: &str) -> String {
    workload("Deployment", name, 3, &format!("app: {name}"), "")
}

#[test]
fn directories_that_clash_are_environments_and_init_names_them() {
    let sandbox = Sandbox::with(&[
        ("envs/dev/web.yaml", &deployment("web", 2)),
        ("envs/prod/a/web.yaml", &deployment("web", 8)),
        ("envs/prod/b/api.yaml", &deployment("api", 2)),
        ("envs/tools.yaml", &deployment("tools", 2)),
    ]);
    assert_eq!(
        layout(&sandbox),
        [
            "envs: shop/tools",
            "envs/dev: shop/web",
            "envs/prod: shop/api shop/web"
        ]
    );
    for command in ["render", "write", "plan --format diff"] {
        sandbox
            .pdbops(command)
            .exits(2)
            .says("there are 3 environments");
    }
    assert_eq!(
        sandbox.pdbops("render --env envs/dev").ok().budgets(),
        ["shop/web-pdbops minAvailable=1"]
    );
    sandbox
        .pdbops("render --env envs/pord")
        .exits(2)
        .says("did you mean `envs/prod`?");

    sandbox.pdbops("init").ok().says("pdbs/prod");
    assert_eq!(
        layout(&sandbox),
        [
            "envs: shop/tools",
            "dev: shop/web",
            "prod: shop/api shop/web"
        ]
    );
    sandbox.pdbops("init").exits(2).says("exists already");
    sandbox.write("envs/dev/broken.yaml", "apiVersion: v1\nkind: [");
    sandbox.pdbops("write").exits(2);
    assert!(
        sandbox.files("pdbs/dev").is_empty()
            && sandbox
                .read("pdbs/prod/shop/web-pdbops.yaml")
                .contains("pdbops.dev/source: prod")
    );
}

#[test]
fn flux_pointers_make_one_environment_for_each_entry() {
    let cluster = |name: &str| flux("flux-system", &format!("path: ./clusters/{name}"));
    let sandbox = Sandbox::with(&[
        ("clusters/prod/flux-system/sync.yaml", &cluster("prod")),
        (
            "clusters/prod/apps.yaml",
            &(flux("apps", "path: ./apps, targetNamespace: live")
                + &flux("budgets", "path: ./pdbs/prod")),
        ),
        ("clusters/test/flux-system/sync.yaml", &cluster("test")),
        (
            "clusters/test/apps.yaml",
            &(flux("apps", "path: ./apps") + &flux("far", "path: ./elsewhere")),
        ),
        ("apps/deep/web.yaml", &deployment("web", 3)),
    ]);
    assert_eq!(
        layout(&sandbox),
        ["clusters/prod: live/web", "clusters/test: shop/web"]
    );
    sandbox
        .pdbops("check")
        .ok()
        .says("Not visible: Kustomization far points at ./elsewhere");
    sandbox.pdbops("init").ok();
    sandbox
        .pdbops("write")
        .ok()
        .says("syncs pdbs/test")
        .never_says("syncs pdbs/prod");
    assert!(
        sandbox
            .pdbops("plan --exit-code --format json")
            .ok()
            .errors_and_warnings()
            .is_empty()
    );
}

#[test]
fn argo_destinations_are_separate_environments() {
    let set = "spec:\n  generators:\n    - git: {directories: [{path: 'teams/*'}, {path: teams/old, exclude: true}]}\n    - plugin: {}\n  \
        template:\n    metadata: {name: '{{path.basename}}'}\n    spec: {source: {path: '{{ path }}'}, destination: {name: east, namespace: '{{path[1]}}'}}";
    let sandbox = Sandbox::with(&[
        (
            "root/root.yaml",
            &application("root", "argo", "server: 'https://kubernetes.default.svc'"),
        ),
        (
            "argo/west.yaml",
            &application(
                "west",
                "web",
                "server: 'https://west.example:6443', namespace: front",
            ),
        ),
        (
            "argo/set.yaml",
            &object("argoproj.io/v1alpha1", "ApplicationSet", "teams", set),
        ),
        ("web/web.yaml", &unplaced("web")),
        ("teams/blue/api.yaml", &unplaced("api")),
        ("teams/old/notes.yaml", "a: b"),
    ]);
    assert_eq!(
        layout(&sandbox),
        [
            "root: ".trim_end(),
            "root@east: blue/api",
            "root@west.example-6443: front/web"
        ]
    );
    sandbox
        .pdbops("check")
        .says("uses the generator `plugin`, which the repo alone cannot answer");
    sandbox.pdbops("init").ok();
    assert_eq!(
        layout(&sandbox)[1..],
        ["east: blue/api", "west-example-6443: front/web"]
    );
}

#[test]
fn a_missing_renderer_is_one_clear_error() {
    let mut sandbox = Sandbox::with(&[
        ("a/kustomization.yaml", "resources: []"),
        ("b/kustomization.yaml", "resources: []"),
    ]);
    sandbox.set("PATH", &sandbox.outside("home"));
    assert_eq!(
        sandbox
            .pdbops("plan")
            .exits(2)
            .says("install kustomize or kubectl")
            .err
            .matches("error")
            .count(),
        1
    );
}

#[test]
fn a_renderer_that_hangs_is_stopped() {
    let mut sandbox = Sandbox::with(&[
        ("kustomization.yaml", "resources: []"),
        ("../home/kustomize", "#!/bin/sh\nexec sleep 60\n"),
    ]);
    sandbox.run("chmod +x ../home/kustomize").ok();
    sandbox.set(
        "PATH",
        &format!("{}:/usr/bin:/bin", sandbox.outside("home")),
    );
    sandbox
        .pdbops("plan --timeout 1")
        .exits(2)
        .says("did not finish in 1 s");
}

#[test]
fn a_named_path_that_matches_nothing_is_an_error() {
    let sandbox = Sandbox::with(&[
        ("apps/a/prod/web.yaml", &deployment("web", 3)),
        (
            "pdbops.yaml",
            "environments: [{name: prod, paths: [apps/*/prod, gone]}]",
        ),
    ]);
    sandbox
        .pdbops("write")
        .exits(2)
        .says("`gone` matches nothing");
    sandbox.edit("pdbops.yaml", ", gone]", "], out: clusters/prod/pdbs");
    sandbox.pdbops("write").ok();
    assert_eq!(
        sandbox.files("clusters/prod/pdbs"),
        ["kustomization.yaml", "shop/web-pdbops.yaml"]
    );
}

#[test]
fn one_environment_never_prunes_or_edits_for_another() {
    let sandbox = Sandbox::with(&[
        ("a/web.yaml", &deployment("web", 2)),
        ("b/web.yaml", &deployment("web", 8)),
    ]);
    sandbox.pdbops("write --env a").ok();
    sandbox
        .pdbops("write b")
        .exits(2)
        .says("was generated for the output directory pdbs/a");

    let shared = budget("web", "minAvailable: 4", "web");
    sandbox.write("shared/budget.yaml", &shared);
    sandbox.remove("pdbs");
    sandbox.write(
        "pdbops.yaml",
        "environments: [{name: a, paths: [a, shared]}, {name: b, paths: [b, shared]}]",
    );
    sandbox
        .pdbops("write --fix")
        .ok()
        .says("budget shop/web in environment b would change too");
    assert_eq!(sandbox.read("shared/budget.yaml"), shared);
}

#[test]
fn a_destination_keeps_to_its_own_cluster() {
    let chart = "spec: {source: {repoURL: 'https://charts.example', chart: web}, destination: {name: test, namespace: web}}";
    let apps = application("web", "web", "name: prod, namespace: shop")
        + &object("argoproj.io/v1alpha1", "Application", "remote", chart);
    let sandbox = Sandbox::with(&[
        ("argo/apps.yaml", &apps),
        ("web/vendor.yaml", &unplaced("web")),
    ]);
    sandbox.pdbops("init").ok();
    sandbox.edit("pdbops.yaml", "remote:\n  - charts.example\n", "");
    assert_eq!(layout(&sandbox), ["prod: shop/web", "test:"]);
    sandbox
        .pdbops("init argocd --env prod --repo https://git.example/a/b")
        .ok()
        .says("destination:\n    name: prod");
}

#[test]
fn a_deployed_directory_is_read_whole() {
    let sandbox = Sandbox::with(&[
        ("cluster/apps.yaml", &flux("apps", "path: apps")),
        ("apps/vendor/web.yaml", &deployment("web", 3)),
    ]);
    assert_eq!(layout(&sandbox), ["cluster: shop/web"]);
    assert_eq!(sandbox.pdbops("inject apps").ok().documents().len(), 2);
}
