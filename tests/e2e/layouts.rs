//! How overlays are sorted into environments.

use crate::support::Sandbox;
use crate::support::gitops::*;
use crate::support::manifests::*;

impl Sandbox {
    fn base(&self, directory: &str, objects: &str) {
        self.write(&format!("{directory}/objects.yaml"), objects);
        self.write(
            &format!("{directory}/kustomization.yaml"),
            "resources: [objects.yaml]\n",
        );
    }

    fn overlay(&self, directory: &str, base: &str, name: &str, count: u32) {
        let body = format!("resources: [{base}]\nreplicas: [{{name: {name}, count: {count}}}]\n");
        self.write(&format!("{directory}/kustomization.yaml"), body);
    }
}

#[test]
fn overlays_of_one_name_are_one_cluster_even_over_one_base() {
    let sandbox = Sandbox::new();
    sandbox.base("base", &deployment("app", 1));
    for app in ["web", "api"] {
        for (stage, size) in [("staging", 2), ("prod", 5)] {
            let body = format!(
                "resources: [../../../base]\nnamespace: {app}\nreplicas: [{{name: app, count: {size}}}]"
            );
            sandbox.write(&format!("{app}/overlays/{stage}/kustomization.yaml"), body);
        }
    }
    assert_eq!(
        sandbox.seen(""),
        ["prod: api/app=5 web/app=5", "staging: api/app=2 web/app=2"]
    );
    sandbox
        .pdbops("init")
        .ok()
        .says("pdbs/prod")
        .says("pdbs/staging");
}

#[test]
fn an_extended_overlay_is_checked_and_a_shared_layer_is_not() {
    let sandbox = Sandbox::new();
    sandbox.base(
        "base",
        &(deployment("web", 9) + &budget("web", "minAvailable: 1", "web")),
    );
    sandbox.overlay("overlays/tuned", "../../base", "web", 7);
    sandbox.overlay("overlays/prod", "../tuned", "web", 1);
    sandbox.overlay("overlays/prod-ha", "../prod", "web", 4);
    assert_eq!(
        sandbox.seen(""),
        [".: shop/web=4", "overlays/prod: shop/web=1"]
    );
    sandbox
        .pdbops("check")
        .exits(1)
        .says("overlays/prod (extended by another overlay)");
    sandbox.pdbops("write").ok();
}

#[test]
fn overlays_of_a_job_are_alternatives_too() {
    let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 1))]);
    sandbox.base(
        "db/base",
        &object(
            "batch/v1",
            "Job",
            "shop/migrate",
            "spec: {template: {metadata: {labels: {a: b}}}}",
        ),
    );
    for name in ["hosted", "local"] {
        let body = format!(
            "resources: [../../base]\nlabels: [{{pairs: {{store: {name}}}, includeTemplates: true}}]"
        );
        sandbox.write(&format!("db/overlays/{name}/kustomization.yaml"), body);
    }
    assert_eq!(
        sandbox.pdbops("check --format json").errors_and_warnings(),
        [""; 0]
    );
    sandbox.pdbops("write").ok();
}

#[test]
fn an_unused_patch_casts_no_doubt_but_a_workload_that_is_cut_short_keeps_its_budget() {
    let sandbox = Sandbox::with(&[("plain/api.yaml", &deployment("api", 3))]);
    sandbox.base(
        "config",
        &(deployment("web", 1) + &budget("web", "maxUnavailable: 1", "wbe")),
    );
    let half = |name: &str| {
        object(
            "apps/v1",
            "Deployment",
            name,
            "spec: {template: {metadata: {labels: {a: b}}}}",
        )
    };
    sandbox.write("config/old.yaml", half("web"));
    sandbox.write(
        "config/old-release.yaml",
        object(
            "helm.toolkit.fluxcd.io/v2",
            "HelmRelease",
            "web",
            "spec: {values: {a: b}}",
        ),
    );
    sandbox.pdbops("write").ok();
    assert_eq!(
        sandbox.pdbops("check --format json").errors_and_warnings(),
        ["selects-nothing"]
    );

    sandbox.write("plain/api.yaml", half("shop/api"));
    sandbox.pdbops("write").ok();
    assert_eq!(sandbox.files("pdbs/shop"), ["api-pdbops.yaml"]);
}

#[test]
fn a_budget_that_its_kustomization_does_not_list_replaces_nothing() {
    let sandbox = Sandbox::new();
    sandbox.base("config", &deployment("web", 3));
    sandbox.pdbops("write").ok();
    sandbox.write(
        "config/budget.yaml",
        budget("web", "maxUnavailable: 1", "web"),
    );
    sandbox.pdbops("write");
    assert_eq!(sandbox.files("pdbs/shop"), ["web-pdbops.yaml"]);
}

#[test]
fn a_component_s_patch_for_a_remote_base_hides_nothing_local() {
    let sandbox = Sandbox::with(&[
        (
            "tuning/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\npatches: [{path: proxy.yaml}]",
        ),
        (
            "tuning/proxy.yaml",
            &object("apps/v1", "Deployment", "edge/proxy", "spec: {replicas: 2}"),
        ),
        ("prod/web.yaml", &deployment("web", 3)),
        (
            "prod/kustomization.yaml",
            "resources: ['https://git.example/proxy//deploy?ref=v1', web.yaml]\ncomponents: [../tuning]",
        ),
    ]);
    assert_eq!(sandbox.seen(""), [".: shop/web=3"]);
}

#[test]
fn a_failed_build_keeps_its_cause() {
    let sandbox = Sandbox::with(&[(
        "kustomization.yaml",
        "configMapGenerator: [{name: settings, behavior: merge, literals: [A=b]}]",
    )]);
    sandbox
        .pdbops("check")
        .exits(2)
        .says("ConfigMap settings does not exist; cannot merge or replace");
}

#[test]
fn what_a_plugin_deploys_is_read_as_written_into_its_cluster() {
    let apps = application("web", ORIGIN, "path: web, plugin: {name: vault}")
        + &application("api", ORIGIN, "path: api");
    let sandbox = checkout(&[
        ("argocd/apps.yaml", &apps),
        ("api/api.yaml", &deployment("api", 2)),
    ]);
    sandbox.base("web", &deployment("web", 3));
    assert_eq!(sandbox.seen(""), ["argocd: shop/api=2 shop/web=3"]);
    assert_eq!(
        sandbox.not_visible(""),
        ["Application web is rendered by the plugin vault"]
    );
}

#[test]
fn a_test_that_includes_the_only_kustomization_does_not_replace_it() {
    let sandbox = checkout(&[]);
    sandbox.base("deploy", &deployment("web", 5));
    sandbox.overlay("tests/smoke", "../../deploy", "web", 1);
    assert_eq!(sandbox.seen(""), [".: shop/web=5", "tests: shop/web=1"]);
    assert_eq!(
        sandbox.pdbops("render").ok().budgets(),
        ["shop/web-pdbops minAvailable=4"]
    );
}

#[test]
fn init_makes_no_environment_of_a_chart_that_nothing_installs() {
    let sandbox = Sandbox::from_fixture("shop");
    sandbox
        .pdbops("check charts/api --release other")
        .says("`--release` and `--values` are not used");
    sandbox.run("rm pdbops.yaml").ok();
    sandbox
        .pdbops("init")
        .ok()
        .says("how the chart charts/api is installed")
        .says("--env prod")
        .never_says("--env charts");
}

#[test]
fn a_loose_line_that_a_smaller_environment_shares_is_tightened_in_a_patch() {
    let sandbox = Sandbox::new();
    sandbox.base(
        "base",
        &(deployment("web", 1) + &budget("web", "minAvailable: 1", "web")),
    );
    sandbox.overlay("overlays/staging", "../../base", "web", 2);
    sandbox.overlay("overlays/prod", "../../base", "web", 4);
    sandbox
        .pdbops("check")
        .ok()
        .says("use `minAvailable: 3` in a patch for this environment");
}

#[test]
fn a_chart_that_no_named_environment_has_is_pointed_out() {
    let chart = |name: &str| format!("apiVersion: v2\nname: {name}\nversion: 1.0.0\n");
    let dependency = "dependencies: [{name: sub, version: 1.0.0, repository: 'file://../sub'}]";
    let config =
        |chart: &str| format!("environments: [{{name: prod, paths: [apps], charts: [{chart}]}}]");
    let sandbox = Sandbox::with(&[
        ("pdbops.yaml", &config("")),
        ("apps/web.yaml", &deployment("web", 3)),
        ("charts/api/Chart.yaml", &(chart("api") + dependency)),
        ("charts/api/prod.yaml", "a: b"),
        ("charts/sub/Chart.yaml", &chart("sub")),
        ("charts/lib/Chart.yaml", &(chart("lib") + "type: library")),
        ("examples/demo/Chart.yaml", &chart("demo")),
    ]);
    sandbox
        .pdbops("check")
        .ok()
        .says("they are not checked: charts/api\n");

    sandbox.write(
        "pdbops.yaml",
        config("{path: charts/api, values: [prod.yaml]}"),
    );
    sandbox
        .pdbops("check")
        .exits(2)
        .says("put the chart's directory before it");

    sandbox.write("pdbops.yaml", config("{path: charts/api}"));
    sandbox.pdbops("check").ok().never_says("not checked");
}

#[test]
fn a_missing_resource_is_named_with_its_line_and_is_no_error_among_scripts() {
    let sandbox = Sandbox::with(&[
        ("app/web.yaml", &deployment("web", 3)),
        ("app/kustomization.yaml", "resources:\n- web.yaml\n"),
        ("hack/new/kustomization.yaml", "resources: [../base]"),
    ]);
    sandbox.pdbops("check").ok();

    sandbox.write(
        "app/kustomization.yaml",
        "resources:\n- web.yaml\n- gone.yaml\n",
    );
    sandbox
        .pdbops("check app")
        .exits(2)
        .says("kustomize cannot build app: app/gone.yaml does not exist")
        .says("app/kustomization.yaml:3:3");
}

#[test]
fn a_chart_s_workload_is_placed_at_its_own_name_and_not_at_its_container_s() {
    let sandbox = Sandbox::from_fixture("shop");
    let report = sandbox.pdbops("explain shop/api --env prod").ok();
    report.says("charts/api/templates/deployment.yaml:4:9");
}
