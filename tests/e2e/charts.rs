//! Charts: previews, charts of Applications, and dependencies that were not fetched.

use crate::support::gitops::*;
use crate::support::manifests::*;
use crate::support::{Sandbox, text};

/// A budget in the release's namespace.
fn own_budget(name: &str, limit: &str, app: &str) -> String {
    budget(name, limit, app).replace("shop", "'{{ .Release.Namespace }}'")
}

#[test]
fn a_repo_of_charts_is_previewed_and_gets_no_files() {
    let sandbox = Sandbox::with(&[(
        "charts/common/Chart.yaml",
        "{apiVersion: v2, name: common, version: 1.0.0, type: library}",
    )]);
    for (name, size) in [("web", 3), ("api", 2), ("picky", 2)] {
        sandbox.chart(&format!("charts/{name}"), size);
    }
    sandbox.write(
        "charts/api/templates/budget.yaml",
        own_budget("api", "minAvailable: 2", "'{{ .Release.Name }}'"),
    );
    sandbox.write(
        "charts/picky/templates/host.yaml",
        "# {{ required \"set a host\" .Values.host }}",
    );
    assert_eq!(
        sandbox.seen(""),
        [
            ".:",
            "charts/api: default/release-name=2",
            "charts/web: default/release-name=3"
        ]
    );

    let check = sandbox
        .pdbops("check")
        .exits(1)
        .says("charts/api (preview with the chart's defaults)");
    check
        .says("set `replicas: 3` in charts/api/values.yaml")
        .says("here (charts/api/templates/budget.yaml")
        .never_says("--fix")
        .says("set a host")
        .never_says("charts/common");
    sandbox
        .pdbops("plan --exit-code --fix --env charts/web")
        .ok()
        .never_says("pdbs/");
    sandbox.pdbops("write").ok();
    sandbox
        .pdbops("write --env charts/web")
        .exits(2)
        .says("list it under `charts`");
    assert_eq!(sandbox.files("pdbs"), [""; 0]);
}

#[test]
fn a_finding_that_hangs_on_the_release_name_is_a_note() {
    let sandbox = Sandbox::new();
    sandbox.chart("chart", 3);
    sandbox.write(
        "chart/templates/budget.yaml",
        own_budget("web", "maxUnavailable: 1", "web"),
    );
    assert_eq!(
        sandbox
            .pdbops("check --format json")
            .ok()
            .errors_and_warnings(),
        [""; 0]
    );

    sandbox.edit("chart/templates/budget.yaml", "app: web", "name: web");
    assert_eq!(
        sandbox.pdbops("check --format json").errors_and_warnings(),
        ["missing-budget", "selects-nothing"]
    );

    sandbox.write(
        "chart/templates/budget.yaml",
        own_budget("web", "minAvailable: 3", "'{{ .Release.Name }}'")
            + &hpa("web", 5, 9).replace("shop", "default"),
    );
    assert_eq!(sandbox.seen(""), ["chart: default/release-name=?"]);
}

fn chart_of_applications() -> Sandbox {
    let one = application(
        "'{{ $name }}'",
        ORIGIN,
        "path: charts/app, helm: {valuesObject: {replicas: {{ $size }} } }",
    );
    let sandbox = checkout(&[
        (
            "root/Chart.yaml",
            "{apiVersion: v2, name: root, version: 1.0.0}",
        ),
        ("root/values.yaml", "apps: {web: 4}"),
        (
            "root/templates/apps.yaml",
            &format!("{{{{ range $name, $size := .Values.apps }}}}\n{one}{{{{ end }}}}"),
        ),
    ]);
    sandbox.chart("charts/app", 1);
    sandbox
}

#[test]
fn a_chart_of_applications_has_an_environment_for_each_values_file() {
    let sandbox = chart_of_applications();
    assert_eq!(sandbox.seen(""), ["root: shop/web=4"]);

    sandbox.write("root/values-staging.yaml", "apps: {web: 2}");
    sandbox.write("root/values-production.yaml", "apps: {web: 6, api: 3}");
    let clusters = ["production: shop/api=3 shop/web=6", "staging: shop/web=2"];
    assert_eq!(sandbox.seen(""), clusters);
    sandbox.pdbops("write").exits(2).says("run `pdbops init`");

    sandbox.pdbops("init").ok();
    assert_eq!(sandbox.seen(""), clusters);
    sandbox.pdbops("write").ok();
    assert_eq!(sandbox.files("pdbs/staging/shop"), ["web-pdbops.yaml"]);
}

#[test]
fn values_files_in_other_forms_count_only_with_the_name_of_a_stage() {
    let sandbox = chart_of_applications();
    for file in [
        "values.dev.yaml",
        "values/prod.yaml",
        "values/ingress.yaml",
        "values-example.yaml",
    ] {
        sandbox.write(&format!("root/{file}"), "apps: {web: 7}");
    }
    assert_eq!(sandbox.seen(""), ["dev: shop/web=7", "prod: shop/web=7"]);
}

#[test]
fn a_repo_that_gains_environments_stops_and_leaves_its_output_where_it_is() {
    let sandbox = chart_of_applications();
    sandbox.write("plain/db.yaml", deployment("db", 3));
    assert_eq!(sandbox.seen(""), [".: shop/db=3 shop/web=4"]);
    sandbox.pdbops("write").ok();
    let before = sandbox.contents("pdbs");

    sandbox.write("root/values-staging.yaml", "apps: {web: 2}");
    sandbox.write("root/values-production.yaml", "apps: {web: 6}");
    sandbox
        .pdbops("write")
        .exits(2)
        .says("pdbs holds the budgets of one");
    assert_eq!(sandbox.contents("pdbs"), before);
}

#[test]
fn a_glob_in_the_config_installs_no_chart_that_applications_pass_over() {
    let sandbox = checkout(&[
        (
            "argocd/web.yaml",
            &application("web", ORIGIN, "path: charts/app"),
        ),
        (
            "pdbops.yaml",
            "environments: [{name: prod, paths: [argocd, 'charts/*']}]",
        ),
    ]);
    sandbox.chart("charts/app", 5);
    sandbox.chart("charts/draft", 3);
    assert_eq!(sandbox.seen(""), ["prod: shop/web=5"]);

    sandbox.write("argocd/web.yaml", "");
    sandbox.remove("charts/app");
    assert_eq!(sandbox.seen(""), ["prod: release-name=3"]);
}

#[test]
fn an_unfetched_dependency_hides_only_itself() {
    let sandbox = checkout(&[(
        "argocd/web.yaml",
        &application("web", ORIGIN, "path: charts/app"),
    )]);
    sandbox.chart("charts/app", 3);
    let dependency = "{name: redis, alias: cache, version: ^1.2, repository: 'https://charts.example', condition: cache.enabled}";
    sandbox.write(
        "charts/app/Chart.yaml",
        format!("{{apiVersion: v2, name: app, version: 1.0.0, dependencies: [{dependency}]}}"),
    );
    sandbox.write(
        "charts/app/values.yaml",
        "{replicas: 3, cache: {enabled: false}}",
    );
    assert_eq!(sandbox.not_visible(""), [""; 0]);

    sandbox.edit("charts/app/values.yaml", "false", "true");
    sandbox.write(
        "charts/app/templates/url.yaml",
        object(
            "v1",
            "ConfigMap",
            "url",
            "data: {host: '{{ include \"redis.fullname\" . }}'}",
        ),
    );
    assert_eq!(sandbox.seen(""), ["argocd: shop/web=3"]);
    assert_eq!(
        sandbox.not_visible(""),
        ["the chart redis from https://charts.example was not fetched"]
    );
    sandbox.pdbops("inject charts/app").exits(2);

    sandbox.write(
        "charts/app/templates/url.yaml",
        "{{ include \"redis.everything\" . }}",
    );
    sandbox
        .pdbops("check")
        .ok()
        .says("the chart redis from https://charts.example was not fetched");
}

#[test]
fn values_in_another_repository_make_a_size_unknown() {
    let sources = format!(
        "sources: [{{repoURL: '{ORIGIN}', path: charts/app, helm: {{valueFiles: [$values/web.yaml], ignoreMissingValueFiles: true}}}}, \
         {{repoURL: 'https://git.example/other', ref: values}}]"
    );
    let web = object(
        "argoproj.io/v1alpha1",
        "Application",
        "web",
        &format!("spec: {{{sources}, destination: {{namespace: shop}}}}"),
    );
    let sandbox = checkout(&[
        ("argocd/web.yaml", &web),
        ("../other/web.yaml", "replicas: 8"),
    ]);
    sandbox.chart("charts/app", 3);
    assert_eq!(sandbox.seen(""), ["argocd: shop/web=?"]);
    assert_eq!(
        sandbox.pdbops("render").ok().budgets(),
        ["shop/web-pdbops maxUnavailable=25%"]
    );

    sandbox.write(
        "pdbops.yaml",
        "repos: [{url: 'https://git.example/other', path: ../other}]",
    );
    assert_eq!(sandbox.seen(""), ["argocd: shop/web=8"]);
}

#[test]
fn our_own_plugin_and_the_patch_version_reach_the_chart() {
    let plugin = "plugin: {name: pdbops, parameters: [{name: release, string: store}, {name: values, array: [prod.yaml]}]}";
    let sandbox = checkout(&[
        (
            "argocd/web.yaml",
            &application("web", ORIGIN, &format!("path: chart, {plugin}")),
        ),
        ("chart/prod.yaml", "replicas: 6"),
    ]);
    sandbox.chart("chart", 2);
    sandbox.edit(
        "chart/Chart.yaml",
        "version:",
        "kubeVersion: '>=1.34.2-0'\nversion:",
    );
    sandbox.write(
        "chart/values.schema.json",
        r#"{"$ref": "http://127.0.0.1:1/schema.json"}"#,
    );
    assert_eq!(
        sandbox.seen("--kube-version 1.34.3"),
        ["argocd: shop/store=6"]
    );
}

#[test]
fn kustomize_s_chart_generator_is_rendered() {
    let generator = object(
        "builtin",
        "HelmChartInflationGenerator",
        "web",
        "name: app\nreleaseName: web\nvaluesInline: {replicas: 7}",
    );
    let sandbox = Sandbox::with(&[
        ("kustomization.yaml", "generators: [chart.yaml]"),
        ("chart.yaml", &generator),
    ]);
    sandbox.chart("charts/app", 2);
    assert_eq!(sandbox.seen("")[0], ".: web=7");
}

#[test]
fn a_go_template_that_fails_is_not_visible_and_says_why() {
    let set = |name: &str, options: &str| {
        application_set(&format!(
            "goTemplate: true, goTemplateOptions: [{options}], generators: [{{list: {{elements: [{{name: web}}]}}}}], \
         template: {{metadata: {{name: '{name}'}}, spec: {{source: {{path: web}}}}}}"
        ))
    };
    for (name, options, cause) in [
        (
            "{{ .size | default 3 }}",
            "missingkey=error",
            "has a template that fails: there is no parameter `size`",
        ),
        ("{{ .size }}", "", "leaves `<no value>` in an Application"),
        (
            "{{ env \"HOME\" }}",
            "",
            "has a template that fails: function \"env\" not defined",
        ),
        ("{{ fail \"no luck\" }}", "", "no luck"),
    ] {
        let sandbox = checkout(&[
            ("set.yaml", &set(name, options)),
            ("web/web.yaml", &deployment("web", 3)),
        ]);
        let findings = sandbox
            .pdbops("check --format json")
            .ok()
            .never_says("t/templates")
            .all("findings");
        assert!(
            findings
                .iter()
                .any(|it| text(&it["message"]).contains(cause)),
            "{findings:#?}"
        );
    }
}

#[test]
fn clusters_that_a_generator_reveals_get_budgets_like_any_other() {
    let set = application_set(
        "generators: [{clusters: {selector: {matchLabels: {env: prod}}}}], template: {metadata: {name: web}, \
         spec: {source: {path: charts/app}, destination: {name: '{{name}}', namespace: shop}}}",
    );
    let sandbox = checkout(&[
        (
            "argocd/apps.yaml",
            &(set + &application("db", ORIGIN, "path: db")),
        ),
        ("db/db.yaml", &deployment("db", 3)),
        (
            "pdbops.yaml",
            "clusters: [{name: east, labels: {env: prod}}]",
        ),
    ]);
    sandbox.chart("charts/app", 4);
    assert_eq!(
        sandbox.seen(""),
        ["argocd: shop/db=3", "argocd@east: shop/web=4"]
    );
    sandbox.pdbops("write").exits(2).says("run `pdbops init`");
    sandbox.pdbops("write --env argocd@east").ok();
    assert_eq!(sandbox.files("pdbs/argocd@east/shop"), ["web-pdbops.yaml"]);
}
