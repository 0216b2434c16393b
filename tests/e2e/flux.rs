//! Flux's variables and values, and its own cluster Kustomization.

use crate::support::gitops::*;
use crate::support::manifests::*;

fn config_map(name: &str, data: &str) -> String {
    object("v1", "ConfigMap", name, &format!("data: {{{data}}}"))
}

#[test]
fn a_size_takes_only_a_variable_that_no_later_source_can_override() {
    let references = "[{kind: ConfigMap, name: settings}, {kind: Secret, name: secrets}]";
    let cluster = flux_kustomization(
        "apps",
        &format!("path: ./apps, postBuild: {{substituteFrom: {references}}}"),
    ) + &config_map("flux-system/settings", "SIZE: '3', NAME: web");
    let web = deployment("NAME", 999)
        .replace("NAME", "'${NAME}'")
        .replace("999", "${SIZE}");
    let sandbox = checkout(&[
        ("clusters/prod/apps.yaml", &cluster),
        ("apps/web.yaml", &web),
    ]);
    assert_eq!(sandbox.seen(""), ["clusters/prod: shop/web=?"]);

    let encrypted = "'ENC[AES256_GCM,data:AA==,type:str]'";
    for (data, size) in [
        ("SIZE: '6'".to_owned(), "6"),
        (format!("OTHER: {encrypted}"), "3"),
        (format!("SIZE: {encrypted}"), "?"),
    ] {
        let secret = object(
            "v1",
            "Secret",
            "flux-system/secrets",
            &format!("stringData: {{{data}}}"),
        );
        sandbox.write("clusters/prod/secret.yaml", secret);
        assert_eq!(
            sandbox.seen(""),
            [format!("clusters/prod: shop/web={size}")],
            "{data}"
        );
    }
}

#[test]
fn defaults_are_substituted_with_no_variable_only_if_that_is_asked_for() {
    let sandbox = checkout(&[
        (
            "clusters/prod/apps.yaml",
            &flux_kustomization("apps", "path: ./apps, postBuild: {}"),
        ),
        (
            "apps/web.yaml",
            &deployment("web", 999).replace("999", "${SIZE:=4}"),
        ),
    ]);
    assert_eq!(sandbox.seen(""), ["clusters/prod: shop/web=?"]);
    sandbox.edit(
        "clusters/prod/apps.yaml",
        "{}",
        "{substituteStrategy: Always}",
    );
    assert_eq!(sandbox.seen(""), ["clusters/prod: shop/web=4"]);
}

#[test]
fn values_merge_as_flux_merges_them() {
    let sandbox = checkout(&[("charts/app/other.yaml", "logLevel: warn")]);
    sandbox.chart("charts/app", 9);
    sandbox.edit(
        "charts/app/templates/app.yaml",
        ".Values.replicas",
        "(.Values.web).replicas | default .Values.replicas",
    );
    let sizes = config_map(
        "shop/sizes",
        "count: '8', values.yaml: 'replicas: 3', nested: 'web: {replicas: 5}'",
    );
    let whole = |key: &str| format!("{{kind: ConfigMap, name: sizes, valuesKey: {key}}}");
    let at = |path: &str| {
        format!("{{kind: ConfigMap, name: sizes, valuesKey: count, targetPath: {path}}}")
    };

    for (chart, spec, size) in [
        (
            "",
            format!("valuesFrom: [{}, {}]", at("replicas"), whole("values.yaml")),
            "3",
        ),
        (
            "",
            format!("valuesFrom: [{}], values: {{replicas: 4}}", at("replicas")),
            "4",
        ),
        (
            "",
            format!(
                "valuesFrom: [{}], values: {{web: {{replicas: 4}}}}",
                at("web.replicas")
            ),
            "8",
        ),
        (
            "",
            format!(
                "valuesFrom: [{}, {}], values: {{web: {{replicas: 4}}}}",
                whole("nested"),
                at("web.replicas")
            ),
            "4",
        ),
        (
            "",
            "valuesFrom: [{kind: Secret, name: more, optional: true}]".to_owned(),
            "?",
        ),
        (
            "",
            "valuesFrom: [{kind: Secret, name: more, targetPath: auth.password}]".to_owned(),
            "9",
        ),
        (
            "",
            "valuesFrom: [{kind: Secret, name: more, targetPath: replicas}]".to_owned(),
            "?",
        ),
        ("", "values: {replicas: '${SIZE}'}".to_owned(), "?"),
        ("valuesFiles: [./charts/app/other.yaml]", String::new(), "2"),
    ] {
        sandbox.write("web.yaml", helm_release("web", chart, &spec) + &sizes);
        assert_eq!(
            sandbox.seen(""),
            [format!(".: shop/web={size}")],
            "{chart}{spec}"
        );
    }
}

#[test]
fn a_cluster_s_objects_count_as_its_own_kustomization_renders_them() {
    let own = flux_kustomization(
        "flux-system",
        "path: ./clusters/prod, postBuild: {substitute: {STAGE: prod}}",
    );
    let sandbox = checkout(&[
        (
            "clusters/prod/sync.yaml",
            &(own + &flux_kustomization("shop", "path: './apps/${STAGE}'")),
        ),
        ("clusters/prod/kustomization.yaml", "resources: [sync.yaml]"),
        ("apps/prod/web.yaml", &deployment("web", 3)),
    ]);
    assert_eq!(sandbox.seen(""), ["clusters/prod: shop/web=3"]);
    assert_eq!(sandbox.not_visible(""), [""; 0]);
}

#[test]
fn a_directory_that_flux_changes_is_built_once() {
    let spec =
        "path: ./apps/web, components: [../none], ignoreMissingComponents: true, nameSuffix: -a";
    let sandbox = checkout(&[
        ("clusters/prod/apps.yaml", &flux_kustomization("web", spec)),
        ("apps/web/kustomization.yaml", "resources: [web.yaml]"),
        ("apps/web/web.yaml", &deployment("web", 3)),
    ]);
    assert_eq!(sandbox.seen(""), ["clusters/prod: shop/web-a=3"]);
    assert_eq!(
        sandbox
            .pdbops("check -v")
            .err
            .matches("running kustomize")
            .count(),
        1
    );
}

#[test]
fn a_resource_set_s_templates_are_evaluated_and_its_releases_followed() {
    let release = helm_release(
        "<< inputs.name | slugify >>",
        "",
        "values: {replicas: << mul inputs.size 2 >>}",
    );
    let template = serde_json::Value::from(release);
    let spec =
        format!("spec: {{inputs: [{{name: Web_Shop, size: 3}}], resourcesTemplate: {template}}}");
    let sandbox = checkout(&[(
        "clusters/prod/set.yaml",
        &object("fluxcd.controlplane.io/v1", "ResourceSet", "apps", &spec),
    )]);
    sandbox.chart("charts/app", 1);
    assert_eq!(sandbox.seen(""), [".: shop/web-shop=6"]);
}
