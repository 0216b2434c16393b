//! A size that depends on a value from outside the repo is unknown, whatever that value's key is.

use crate::support::Sandbox;
use crate::support::gitops::*;
use crate::support::manifests::*;

const WEB: &str = "releases:\n- name: web\n  namespace: shop\n  chart: ./charts/app\n";

/// A checkout whose chart takes its size from this expression.
fn sized_by(expression: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = checkout(files);
    sandbox.chart("charts/app", 2);
    sandbox.edit(
        "charts/app/templates/app.yaml",
        ".Values.replicas | default 2",
        expression,
    );
    sandbox
}

fn with_variables(path: &str, sources: &str) -> String {
    flux_kustomization(
        "apps",
        &format!("path: {path}, postBuild: {{substituteFrom: [{sources}]}}"),
    )
}

#[test]
fn a_value_counts_if_the_chart_s_sizes_change_with_it() {
    let cluster = with_variables("./apps", "{kind: Secret, name: secrets}")
        .replace("postBuild: {", "postBuild: {substitute: {A: b}, ");
    for (expression, spec, size) in [
        (
            ".Values.pods | int | default 1",
            "values: {pods: '${PODS}'}",
            "?",
        ),
        (
            "ternary 9 1 (eq (toString .Values.ha) \"true\")",
            "values: {ha: '${HA}'}",
            "?",
        ),
        (
            ".Values.pods | int | default 1",
            "valuesFrom: [{kind: Secret, name: s, targetPath: pods}]",
            "?",
        ),
        (".Values.replicas", "values: {host: '${HOST}'}", "2"),
    ] {
        let sandbox = sized_by(
            expression,
            &[
                ("clusters/prod/apps.yaml", &cluster),
                ("apps/web.yaml", &helm_release("web", "", spec)),
            ],
        );
        assert_eq!(
            sandbox.seen(""),
            [format!("clusters/prod: shop/web={size}")],
            "{spec}"
        );
    }
}

#[test]
fn an_encrypted_values_file_hides_only_a_size_that_it_sets() {
    let web = application(
        "web",
        ORIGIN,
        "path: charts/app, helm: {valueFiles: [secrets.yaml]}",
    );
    let sandbox = sized_by(".Values.replicas | int", &[("argocd/web.yaml", &web)]);
    for (key, size) in [("replicas", "?"), ("port", "2")] {
        sandbox.write(
            "charts/app/secrets.yaml",
            format!("{key}: ENC[AES256_GCM,data:AA==,type:int]\n"),
        );
        assert_eq!(sandbox.seen(""), [format!("argocd: shop/web={size}")]);
    }
}

#[test]
fn a_number_that_may_be_overridden_stays_unknown_when_it_is_passed_on() {
    let sources = "{kind: ConfigMap, name: settings}, {kind: Secret, name: secrets}";
    let cluster = with_variables("./between", sources)
        + &object(
            "v1",
            "ConfigMap",
            "flux-system/settings",
            "data: {PODS: '1'}",
        );
    let patch = r#"patches: [{target: {kind: Deployment}, patch: "- op: replace\n  path: /spec/replicas\n  value: ${PODS}\n"}]"#;
    for spec in [patch, "postBuild: {substitute: {WEB: '${PODS}'}}"] {
        let web = deployment("web", 999).replace("999", if spec == patch { "2" } else { "${WEB}" });
        let between = flux_kustomization("web", &format!("path: ./apps, {spec}"));
        let sandbox = checkout(&[
            ("clusters/prod/apps.yaml", &cluster),
            ("between/web.yaml", &between),
            ("apps/web.yaml", &web),
        ]);
        assert_eq!(sandbox.seen(""), ["clusters/prod: shop/web=?"], "{spec}");
    }
}

#[test]
fn a_copy_of_a_config_map_has_its_original_s_data() {
    let original = object(
        "v1",
        "ConfigMap",
        "flux-system/sizes",
        "data: {values.yaml: 'replicas: 9'}",
    );
    let copy = annotated(
        &object("v1", "ConfigMap", "shop/sizes", ""),
        "fluxcd.controlplane.io/copyFrom: flux-system/sizes",
    );
    let web = helm_release(
        "web",
        "",
        "valuesFrom: [{kind: ConfigMap, name: sizes, optional: true}]",
    );
    let sandbox = sized_by(
        ".Values.replicas",
        &[
            (
                "clusters/prod/apps.yaml",
                &flux_kustomization("apps", "path: ./apps"),
            ),
            ("apps/web.yaml", &(copy + &web)),
        ],
    );
    assert_eq!(sandbox.seen(""), ["clusters/prod: shop/web=?"]);
    sandbox.write("clusters/prod/sizes.yaml", original);
    assert_eq!(sandbox.seen(""), ["clusters/prod: shop/web=9"]);
}

#[test]
fn a_chart_that_imports_values_needs_its_dependency() {
    let sandbox = sized_by(
        ".Values.pods | default 1",
        &[(
            "argocd/web.yaml",
            &application("web", ORIGIN, "path: charts/app"),
        )],
    );
    let dependency = "{name: common, version: 1.0.0, repository: 'https://charts.example', import-values: [defaults]}";
    sandbox.edit(
        "charts/app/Chart.yaml",
        "version: 1.0.0",
        &format!("version: 1.0.0\ndependencies: [{dependency}]"),
    );
    sandbox.pdbops("render").ok().never_says("web-pdbops");
    assert!(sandbox.not_visible("")[0].contains("the chart common"));
}

#[test]
fn every_way_to_read_an_environment_variable_in_a_helmfile_counts() {
    for (value, size) in [
        (r#"{{ "PODS" | env | default 3 }}"#, "?"),
        ("{{ env `PODS` | default 3 }}", "?"),
        (r#"{{ expandenv "${PODS}" | default 3 }}"#, "?"),
        (r#"{{ env "HELM_PODS" | default 3 }}"#, "?"),
        (
            r#"{{ if eq (requiredEnv "STAGE") "prod" }}9{{ else }}1{{ end }}"#,
            "?",
        ),
        (
            r#"{{ $stage := env "STAGE" }}{{ if eq $stage "prod" }}9{{ else }}1{{ end }}"#,
            "?",
        ),
        ("3\n    tag: {{ env \"TAG\" | default \"latest\" }}", "3"),
    ] {
        let helmfile = format!("{WEB}  values:\n  - pods: {value}\n");
        let sandbox = sized_by(".Values.pods", &[("helmfile.yaml.gotmpl", &helmfile)]);
        assert_eq!(sandbox.seen(""), [format!(".: shop/web={size}")], "{value}");
    }
}

#[test]
fn a_release_that_helmfile_may_install_otherwise_is_not_visible() {
    let other = "- {name: api, namespace: shop, chart: ./charts/app, kubeContext: west}\n";
    for (more, seen, problem) in [
        (
            "  installed: {{ eq (env \"WEB\") \"yes\" }}\n".to_owned(),
            ".:",
            "web depends on an environment variable",
        ),
        (
            format!("  kubeContext: east\n{other}"),
            ".: shop/web=2",
            "api goes to another cluster, west",
        ),
        (
            "helmDefaults: {args: [--set, replicas=9]}\n".to_owned(),
            ".: shop/web=?",
            "web depends on `helmDefaults.args`",
        ),
    ] {
        let sandbox = sized_by(
            ".Values.replicas",
            &[("helmfile.yaml.gotmpl", &format!("{WEB}{more}"))],
        );
        assert_eq!(sandbox.seen(""), [seen]);
        assert!(
            sandbox
                .not_visible("")
                .contains(&format!("the release {problem}")),
            "{problem}"
        );
    }
}
