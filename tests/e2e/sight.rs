//! What Flux, Argo CD and helmfile deploy in ways that are easy to miss, and what they do not deploy.

use crate::support::gitops::*;
use crate::support::manifests::*;
use crate::support::{Sandbox, text};

fn roles(sandbox: &Sandbox) -> Vec<String> {
    let report = sandbox.pdbops("check --format json").ok().json();
    let all = report["environments"].as_array().unwrap().iter();
    all.map(|one| format!("{} {}", text(&one["role"]), text(&one["name"])))
        .collect()
}

#[test]
fn a_deployer_s_options_for_schemas_and_metadata_apply() {
    let sandbox = checkout(&[("charts/app/values.schema.json", r#"{"required": ["host"]}"#)]);
    sandbox.chart("charts/app", 3);
    for release in [
        application("web", ORIGIN, "path: charts/app, helm: {skipSchemaValidation: true}"),
        helm_release("web", "", "install: {disableSchemaValidation: true}"),
        "releases: [{name: web, namespace: shop, chart: charts/app, skipSchemaValidation: true}]".to_owned(),
        "helmDefaults: {skipSchemaValidation: true}\nreleases: [{name: web, namespace: shop, chart: charts/app}]".to_owned(),
    ] {
        sandbox.write("helmfile.yaml", &release);
        assert_eq!(sandbox.seen(""), [".: shop/web=3"], "{release}");
    }

    sandbox.remove("charts/app/values.schema.json");
    sandbox.write(
        "helmfile.yaml",
        helm_release(
            "web",
            "",
            "commonMetadata: {annotations: {pdbops.dev/tolerate: '2'}}",
        ),
    );
    assert_eq!(
        sandbox.pdbops("render").ok().budgets(),
        ["shop/web-pdbops minAvailable=1"]
    );
}

#[test]
fn a_generator_s_missing_file_hides_only_what_reads_it() {
    let generators = "secretGenerator: [{name: token, files: [KEY=hunter2], envs: [secret.env]}]\n\
        configMapGenerator: [{name: sizes, files: [values.yaml], options: {disableNameSuffixHash: true}}]";
    let sandbox = checkout(&[
        (
            "prod/kustomization.yaml",
            &format!("namespace: shop\nresources: [web.yaml, api.yaml]\n{generators}"),
        ),
        ("prod/web.yaml", &deployment("web", 3)),
        (
            "prod/api.yaml",
            &helm_release("api", "", "valuesFrom: [{kind: ConfigMap, name: sizes}]"),
        ),
    ]);
    sandbox.chart("charts/app", 5);
    assert_eq!(sandbox.seen(""), [".: shop/api=? shop/web=3"]);
    assert_eq!(sandbox.certainty_of("web", ""), "certain");
    sandbox
        .pdbops("check -v")
        .ok()
        .says("prod/secret.env, which is not in the repo")
        .never_says("hunter2");
    sandbox.pdbops("inject prod").exits(2).never_says("hunter2");

    sandbox.write("flux/prod.yaml", flux_kustomization("prod", "path: prod"));
    assert!(sandbox.certainty_of("web", "").starts_with("likely"));
}

#[test]
fn a_broken_values_file_is_named_the_same_way_each_time() {
    let sandbox = Sandbox::with(&[("values/prod.yaml", "<<<<<<< HEAD\nreplicas: 3\n")]);
    sandbox.chart("app", 3);
    let check = || {
        sandbox
            .pdbops("check app --values values/prod.yaml")
            .exits(2)
            .says("failed to parse values/prod.yaml")
            .out
    };
    assert_eq!(check(), check());

    let chart = "helmCharts: [{name: app, valuesFile: ../values/prod.yaml}]";
    sandbox.write(
        "built/kustomization.yaml",
        format!("helmGlobals: {{chartHome: ..}}\n{chart}"),
    );
    sandbox
        .pdbops("check built")
        .exits(2)
        .says("values/prod.yaml:");
}

#[test]
fn generated_values_meet_their_release_in_flux_s_target_namespace() {
    let names = "nameReference: [{kind: ConfigMap, version: v1, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}]";
    let release = helm_release("web", "", "valuesFrom: [{kind: ConfigMap, name: sizes}]");
    let sandbox = checkout(&[
        (
            "cluster/web.yaml",
            &flux_kustomization("web", "path: web, targetNamespace: shop"),
        ),
        (
            "web/kustomization.yaml",
            "resources: [web.yaml]\nconfigurations: [names.yaml]\nconfigMapGenerator: [{name: sizes, namespace: shop, files: [values.yaml]}]",
        ),
        ("web/web.yaml", &release.replace("  namespace: shop\n", "")),
        ("web/names.yaml", names),
        ("web/values.yaml", "replicas: 4"),
    ]);
    sandbox.chart("charts/app", 1);
    assert_eq!(sandbox.seen(""), ["cluster: shop/web=4"]);
}

#[test]
fn a_chart_of_applications_for_another_repo_is_followed() {
    let sources = format!(
        "spec: {{destination: {{namespace: shop}}, sources: [{{repoURL: '{ORIGIN}', ref: own}}, \
         {{repoURL: 'https://git.example/charts', path: app, helm: {{valueFiles: [$own/east/sizes.yaml]}}}}]}}"
    );
    let sandbox = checkout(&[
        (
            "east/Chart.yaml",
            "{apiVersion: v2, name: east, version: 1.0.0}",
        ),
        (
            "east/templates/app.yaml",
            &object("argoproj.io/v1alpha1", "Application", "web", &sources),
        ),
        ("east/sizes.yaml", "replicas: 4"),
    ]);
    sandbox
        .pdbops("check")
        .ok()
        .says("nothing-seen")
        .says("--remote");
    sandbox.chart("../charts/app", 1);
    sandbox.write(
        "pdbops.yaml",
        "repos: [{url: 'https://git.example/charts', path: ../charts}]",
    );
    assert_eq!(sandbox.seen(""), ["east: shop/web=4"]);
}

#[test]
fn a_deployer_that_its_kustomization_leaves_out_is_no_cluster() {
    let pointer = |name: &str| flux_kustomization(name, &format!("path: apps/{name}"));
    for (left_out, listed) in [
        ("cache.yaml", "resources:\n- web.yaml\n# - ./cache.yaml"),
        ("cache.yaml", "resources: [web.yaml]"),
        ("disabled/cache.yaml", "resources: [web.yaml]"),
    ] {
        let sandbox = checkout(&[
            (
                "clusters/prod/addons.yaml",
                &flux_kustomization("addons", "path: addons"),
            ),
            ("addons/kustomization.yaml", listed),
            ("addons/web.yaml", &pointer("web")),
            (&format!("addons/{left_out}"), &pointer("cache")),
            (
                "addons/patch.yaml",
                &object(
                    "kustomize.toolkit.fluxcd.io/v1",
                    "Kustomization",
                    "web",
                    "spec: {wait: true}",
                ),
            ),
            ("apps/web/web.yaml", &deployment("web", 3)),
            ("apps/cache/cache.yaml", &deployment("cache", 3)),
            (
                "apps/cache/kustomization.yaml",
                "resources: [cache.yaml, gone.yaml]",
            ),
        ]);
        assert_eq!(
            roles(&sandbox),
            ["remainder .", "deployed clusters/prod"],
            "{listed}"
        );
        assert_eq!(
            sandbox.pdbops("render").ok().budgets(),
            ["shop/web-pdbops minAvailable=2"]
        );
    }
}

#[test]
fn a_root_that_a_person_applies_beside_its_kustomization_is_still_one() {
    let sandbox = checkout(&[
        ("argo/kustomization.yaml", "resources: [web.yaml]"),
        ("argo/web.yaml", &application("web", ORIGIN, "path: web")),
        ("argo/root.yaml", &application("root", ORIGIN, "path: argo")),
        ("argo/api.yaml", &application("api", ORIGIN, "path: api")),
        ("web/web.yaml", &deployment("web", 3)),
        ("api/api.yaml", &deployment("api", 2)),
    ]);
    assert_eq!(sandbox.seen(""), ["argo: shop/api=2 shop/web=3"]);
}

#[test]
fn init_names_the_clusters_and_not_what_is_left_beside_them() {
    let overlay = "resources: [../../base]";
    let sandbox = checkout(&[
        ("web/base/kustomization.yaml", "resources: [web.yaml]"),
        ("web/base/web.yaml", &deployment("web", 3)),
        ("web/overlays/prod/kustomization.yaml", overlay),
        ("web/overlays/staging/kustomization.yaml", overlay),
        ("web/overlays/dev/kustomization.yaml", overlay),
        ("web/overlays/production/kustomization.yaml", overlay),
        ("old/api.yaml", &deployment("api", 2)),
        (
            "bootstrap/helmfile.yaml",
            "releases: [{name: flux, chart: 'oci://registry.example/flux'}]",
        ),
    ]);
    for stage in ["prod", "staging"] {
        sandbox.write(
            &format!("clusters/{stage}/web.yaml"),
            flux_kustomization("web", &format!("path: web/overlays/{stage}")),
        );
    }
    sandbox.pdbops("init").ok();
    let config = sandbox.read("pdbops.yaml");
    let names = Vec::from_iter(
        config
            .lines()
            .filter_map(|line| line.strip_prefix("  - name: ")),
    );
    assert_eq!(names, ["prod", "staging", "dev"]);
}

#[test]
fn beside_overlays_an_unused_base_and_a_pattern_are_no_clusters() {
    let sandbox = Sandbox::with(&[
        ("old/base/kustomization.yaml", "resources: [gone.yaml]"),
        (
            "web/example-demo/kustomization.yaml",
            "resources: [../base]\nnameSuffix: -PLACEHOLDER",
        ),
    ]);
    for app in ["web", "api"] {
        sandbox.write(
            &format!("{app}/base/kustomization.yaml"),
            "resources: [app.yaml]",
        );
        sandbox.write(&format!("{app}/base/app.yaml"), deployment(app, 3));
        for stage in ["dev", "prod"] {
            sandbox.write(
                &format!("{app}/{stage}/kustomization.yaml"),
                "resources: [../base]",
            );
        }
    }
    assert_eq!(
        roles(&sandbox),
        [
            "remainder .",
            "deployed dev",
            "deployed prod",
            "example web/example-demo"
        ]
    );
}

#[test]
fn failing_values_cost_a_few_runs_of_helmfile_and_hide_only_their_release() {
    let release = |name: String, more: &str| {
        format!("- {{name: {name}, namespace: shop, chart: app, {more}}}\n")
    };
    let off = (0..30).map(|number| {
        release(
            format!("off{number}"),
            "installed: false, values: [bad.yaml.gotmpl]",
        )
    });
    let on = (0..15).map(|number| release(format!("web{number}"), ""));
    let releases =
        String::from_iter(off.chain(on)) + &release("bad".to_owned(), "values: [bad.yaml.gotmpl]");
    let sandbox = Sandbox::with(&[
        ("helmfile.yaml", &format!("releases:\n{releases}")),
        ("bad.yaml.gotmpl", "a: {{ .Values.no.such }}"),
    ]);
    sandbox.chart("app", 1);
    let run = sandbox.pdbops("check -vv --format json").ok();
    assert_eq!(run.all("workloads").len(), 15);
    assert!(
        (1..=11).contains(&run.err.matches("helmfile build").count()),
        "{}",
        run.err
    );
}
