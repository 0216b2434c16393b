//! What a chart is told of its cluster's APIs.

use std::collections::BTreeSet;

use crate::support::control_plane::ControlPlane;
use crate::support::gitops::*;
use crate::support::manifests::*;
use crate::support::{Sandbox, list, text};

const INSISTS: &str = r#"{{ if not (.Capabilities.APIVersions.Has "monitoring.example/v1") }}{{ fail "install the CRDs" }}{{ end }}
{{ if .Capabilities.APIVersions.Has "route.example/v1" }}{{ fail "not on this platform" }}{{ end }}"#;

fn definition() -> String {
    let spec = "spec: {group: monitoring.example, names: {kind: Monitor}, versions: [{name: v1, served: true}]}";
    object(
        "apiextensions.k8s.io/v1",
        "CustomResourceDefinition",
        "monitors.monitoring.example",
        spec,
    )
}

fn with_release(template: &str) -> Sandbox {
    let sandbox = checkout(&[(
        "argo/web.yaml",
        &application("web", ORIGIN, "path: charts/app"),
    )]);
    sandbox.chart("charts/app", 3);
    sandbox.write("charts/app/templates/more.yaml", template);
    sandbox
}

#[test]
fn a_chart_is_told_just_what_that_version_of_kubernetes_serves() {
    let served_by = |set: &str| {
        let plane = ControlPlane::start(set);
        let get = |path: &str| plane.kubectl("", &format!("get --raw {path}")).ok().json();
        let mut served = BTreeSet::new();
        for version in list(&get("/apis")["groups"])
            .iter()
            .flat_map(|group| list(&group["versions"]))
        {
            let api = text(&version["groupVersion"]);
            for resource in list(&get(&format!("/apis/{api}"))["resources"]) {
                served.extend(
                    (!text(&resource["name"]).contains('/'))
                        .then(|| format!("{api}/{}", text(&resource["kind"]))),
                );
            }
            served.insert(api);
        }
        served
    };
    let clusters = [
        ("1.20", "kubernetes-1.20"),
        ("1.25", "kubernetes-1.25"),
        ("1.34", "main"),
    ]
    .map(|(version, set)| (version, served_by(set)));
    let all = BTreeSet::from_iter(clusters.iter().flat_map(|(_, served)| served));
    let questions = all.iter().map(|api| {
        format!("{{{{ if .Capabilities.APIVersions.Has \"{api}\" }}}} {api}{{{{ end }}}}")
    });
    let answers = format!("data: {{served: '{}'}}", String::from_iter(questions));
    let sandbox = with_release(&object("v1", "ConfigMap", "answers", &answers));

    for (version, served) in &clusters {
        let printed = sandbox
            .pdbops(&format!("inject charts/app --kube-version {version}"))
            .ok()
            .documents();
        let answers = text(
            &printed
                .iter()
                .find(|object| object["kind"] == "ConfigMap")
                .unwrap()["data"]["served"],
        );
        assert_eq!(
            &BTreeSet::from_iter(answers.split_whitespace().map(str::to_owned)),
            served,
            "{version}"
        );
    }
}

#[test]
fn a_chart_that_insists_on_an_api_is_likely_until_something_installs_it() {
    let sandbox = with_release(INSISTS);
    assert_eq!(sandbox.seen(""), ["argo: shop/web=3"]);
    assert!(
        sandbox
            .certainty_of("web", "")
            .starts_with("likely: a chart needs the API monitoring.example/v1,")
    );

    for config in [
        "apiVersions: [monitoring.example/v1]",
        "environments: [{name: prod, paths: [argo], apiVersions: [monitoring.example/v1]}]",
    ] {
        sandbox.write("pdbops.yaml", config);
        assert_eq!(sandbox.certainty_of("web", ""), "certain", "{config}");
    }
    sandbox.write("pdbops.yaml", "apiVersions: [monitoring]");
    sandbox
        .pdbops("check")
        .exits(2)
        .says("`monitoring` is not an API");
    sandbox.remove("pdbops.yaml");

    sandbox.write(
        "argo/operator.yaml",
        application("operator", ORIGIN, "path: charts/operator"),
    );
    sandbox.chart("charts/operator", 1);
    for directory in ["crds", "templates"] {
        let file = format!("charts/operator/{directory}/monitor.yaml");
        sandbox.write(&file, definition());
        assert_eq!(sandbox.certainty_of("web", ""), "certain", "{directory}");
        sandbox.remove(&file);
    }

    sandbox.write(
        "charts/app/templates/host.yaml",
        r#"{{ required "give a host" .Values.host }}"#,
    );
    sandbox.pdbops("check").exits(2);
}

#[test]
fn only_the_cluster_that_installs_a_definition_gets_what_depends_on_it() {
    let blocks = budget("web", "minAvailable: 3", "web");
    let sandbox = with_release(&format!(
        "{{{{ if .Capabilities.APIVersions.Has \"monitoring.example/v1/Monitor\" }}}}\n{blocks}{{{{ end }}}}"
    ));
    sandbox.write("argo/definition.yaml", definition());
    sandbox.write(
        "other/web.yaml",
        application(
            "web",
            ORIGIN,
            "path: charts/app, helm: {valuesObject: {replicas: 2}}",
        ),
    );
    sandbox
        .pdbops("check --env argo")
        .exits(1)
        .says("blocks-drain");
    assert_eq!(sandbox.certainty_of("web", "--env argo"), "certain");
    sandbox.pdbops("check --env other").ok();
    assert!(
        sandbox
            .certainty_of("web", "--env other")
            .contains("if the cluster serves")
    );
}

#[test]
fn a_release_that_two_clusters_share_is_told_of_each_one_s_definitions() {
    let sandbox = checkout(&[
        ("apps/web.yaml", &helm_release("web", "", "")),
        (
            "clusters/prod/apps.yaml",
            &flux_kustomization("apps", "path: apps"),
        ),
        ("clusters/prod/definition.yaml", &definition()),
        (
            "clusters/dev/apps.yaml",
            &flux_kustomization("apps", "path: apps"),
        ),
    ]);
    sandbox.chart("charts/app", 3);
    let question = r#"{{ if .Capabilities.APIVersions.Has "monitoring.example/v1" }}"#;
    let exporter = deployment("exporter", 2);
    sandbox.write(
        "charts/app/templates/more.yaml",
        format!("{question}\n{exporter}{{{{ end }}}}"),
    );
    assert_eq!(
        sandbox.seen(""),
        [
            "clusters/dev: shop/web=3",
            "clusters/prod: shop/exporter=2 shop/web=3"
        ]
    );
}

#[test]
fn each_way_to_ask_gets_the_same_answer() {
    for question in [
        r#""policy/v1beta1" | .Capabilities.APIVersions.Has"#,
        r#"has "policy/v1beta1" .Capabilities.APIVersions"#,
        r#"$apis.Has "policy/v1beta1""#,
    ] {
        let old = deployment("old", 2);
        let sandbox = with_release(&format!(
            "{{{{ $apis := .Capabilities.APIVersions }}}}{{{{ if {question} }}}}\n{old}{{{{ end }}}}"
        ));
        assert_eq!(sandbox.seen("--kube-version 1.25"), ["argo: shop/web=3"]);
        assert_eq!(
            sandbox.seen("--kube-version 1.24"),
            ["argo: shop/old=2 shop/web=3"]
        );
    }

    let sandbox = with_release(
        r#"{{ if not (.Capabilities.APIVersions.Has (printf "%s/v1" "monitoring.example")) }}{{ fail "no CRDs" }}{{ end }}"#,
    );
    assert!(sandbox.certainty_of("web", "").starts_with("likely"));
    sandbox.write("pdbops.yaml", "apiVersions: [monitoring.example/v1]");
    assert_eq!(sandbox.certainty_of("web", ""), "certain");
}

#[test]
fn a_fix_and_a_kustomization_s_chart_get_the_same_apis() {
    let sandbox = with_release(INSISTS);
    sandbox.chart_with_budget(
        "charts/app",
        "{replicas: 3, keep: 3}",
        "minAvailable: {{ .Values.keep }}",
    );
    sandbox.write("argo/definition.yaml", definition());
    sandbox.pdbops("write --fix").ok();
    sandbox.pdbops("check").ok();

    let built = "helmGlobals: {chartHome: ../charts}\nhelmCharts: [{name: app, releaseName: api}]";
    sandbox.write("built/kustomization.yaml", built);
    assert!(
        sandbox
            .certainty_of("api", "built")
            .contains("needs the API")
    );
    sandbox.write("built/definition.yaml", definition());
    sandbox.write(
        "built/kustomization.yaml",
        format!("{built}\nresources: [definition.yaml]"),
    );
    assert_eq!(sandbox.certainty_of("api", "built"), "certain");
}
