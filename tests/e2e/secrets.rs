//! A value is secret because of where it came from, whatever its key and its look.

use crate::support::Sandbox;
use crate::support::gitops::*;
use crate::support::manifests::*;

/// Nothing about it says that it is secret.
const SECRET: &str = "marmalade";
const ENCODED: &str = "bWFybWFsYWRl";

#[track_caller]
fn assert_never_shown(sandbox: &Sandbox, expected: &str) {
    for format in ["text", "json", "markdown", "sarif", "html"] {
        let run = sandbox.pdbops(&format!("check -v --format {format}"));
        run.says(expected).never_says(SECRET).never_says(ENCODED);
    }
}

#[test]
fn a_chart_s_error_shows_nothing_of_a_secret_in_any_form() {
    let values = object(
        "v1",
        "Secret",
        "shop/values",
        &format!("stringData: {{values.yaml: 'name: {SECRET}'}}"),
    );
    let release = helm_release("web", "", "valuesFrom: [{kind: Secret, name: values}]");
    for shown in [
        ".Values.name",
        "(.Values.name | b64enc)",
        "(printf \"x%sx\" .Values.name)",
    ] {
        let sandbox = checkout(&[("apps/web.yaml", &(release.clone() + &values))]);
        sandbox.chart("charts/app", 3);
        sandbox.write(
            "charts/app/templates/check.yaml",
            format!("{{{{ fail (print \"cannot use \" {shown}) }}}}"),
        );
        assert_never_shown(&sandbox, "cannot use");
    }
}

#[test]
fn a_variable_from_a_secret_is_not_shown_in_an_excerpt() {
    let secret = object(
        "v1",
        "Secret",
        "flux-system/settings",
        &format!("data: {{COUNT: {ENCODED}}}"),
    );
    let apps = flux_kustomization(
        "apps",
        "path: apps, postBuild: {substituteFrom: [{kind: Secret, name: settings}]}",
    );
    let sandbox = checkout(&[
        ("cluster/apps.yaml", &(apps + &secret)),
        (
            "apps/web.yaml",
            &deployment("web", 3).replace("replicas: 3", "replicas: ${COUNT}"),
        ),
    ]);
    assert_never_shown(&sandbox, "must be a whole number");
}

#[test]
fn a_variable_from_a_secret_is_not_shown_in_a_source_s_address_or_revision() {
    let source = |kind: &str, spec: &str| {
        object(
            "source.toolkit.fluxcd.io/v1",
            kind,
            "shop/charts",
            &format!("spec: {{{spec}}}"),
        )
    };
    let inner = flux_kustomization(
        "inner",
        "path: inner, sourceRef: {kind: GitRepository, name: charts, namespace: shop}",
    );
    for (objects, expected) in [
        (
            source("HelmRepository", "url: 'https://charts.example/${WORD}/a'")
                + &remote_release("shop/cache"),
            "the chart cache from https://charts.example/",
        ),
        (
            source("GitRepository", "url: 'https://${WORD}.example/a.git'") + &inner,
            "was not fetched",
        ),
        (
            source(
                "GitRepository",
                &format!("url: '{ORIGIN}', ref: {{branch: '${{WORD}}'}}"),
            ) + &inner,
            "not in this clone",
        ),
    ] {
        let secret = object(
            "v1",
            "Secret",
            "flux-system/settings",
            &format!("data: {{WORD: {ENCODED}}}"),
        );
        let own = object(
            "source.toolkit.fluxcd.io/v1",
            "GitRepository",
            "flux-system/flux-system",
            &format!("spec: {{url: '{ORIGIN}'}}"),
        );
        let apps = flux_kustomization(
            "apps",
            "path: apps, postBuild: {substituteFrom: [{kind: Secret, name: settings}]}",
        );
        let sandbox = checkout(&[
            ("cluster/apps.yaml", &(apps + &secret + &own)),
            ("apps/all.yaml", &objects),
            ("inner/web.yaml", &deployment("web", 3)),
        ]);
        assert_never_shown(&sandbox, expected);
    }
}

#[test]
fn a_line_that_is_not_utf_8_is_not_shown_as_its_bytes() {
    let sandbox = checkout(&[(
        "app/kustomization.yaml",
        "secretGenerator: [{name: db, envs: [.env]}]",
    )]);
    sandbox.write("app/.env", b"PASSWORD=caf\xe9\n");
    sandbox
        .pdbops("check")
        .exits(2)
        .says("invalid utf8")
        .never_says("99 97 102");
}

#[test]
fn a_value_from_a_file_that_git_ignores_is_not_shown() {
    let sandbox = checkout(&[
        (".gitignore", "local.yaml"),
        (
            "pdbops.yaml",
            "charts: [{path: charts/app, release: web, namespace: shop, values: [local.yaml]}]",
        ),
        ("local.yaml", &format!("replicas: {SECRET}")),
    ]);
    sandbox.chart("charts/app", 3);
    assert_never_shown(&sandbox, "must be a whole number");
}

#[test]
fn a_release_name_in_a_kustomization_cannot_be_a_flag_of_helm() {
    let sandbox = Sandbox::new();
    sandbox.chart("app/charts/web", 3);
    sandbox.fake_program("spy", &format!("touch {}; cat", sandbox.outside("ran")));
    let chart = format!(
        "{{name: web, releaseName: '--post-renderer={}', nameTemplate: web}}",
        sandbox.outside("bin/spy")
    );
    sandbox.write("app/kustomization.yaml", format!("helmCharts: [{chart}]"));
    sandbox.pdbops("check app").exits(2).says("releaseName");
    assert!(!std::path::Path::new(&sandbox.outside("ran")).exists());
}
