//! `--fix` and `pdbops.dev/manage`, where a number is in values, in a patch or in a shared base.

use crate::support::gitops::*;
use crate::support::manifests::*;
use crate::support::{Run, Sandbox};

const FLOOR: &str = "minAvailable: {{ .Values.ha.floor }}";
const DEFAULTS: &str = "replicas: 6\nha:\n  floor: 4 # agreed\n";

fn with_chart(values: &str, limit: &str, files: &[(&str, &str)]) -> Sandbox {
    let sandbox = checkout(files);
    sandbox.chart_with_budget("charts/app", values, limit);
    sandbox
}

impl Sandbox {
    /// Asserts that `write --fix` leaves no error, and changes just this text of this file, once.
    #[track_caller]
    fn assert_fixes(&self, flags: &str, path: &str, from: &str, to: &str) -> Run {
        let sources = || {
            let mut files = self.contents(".");
            files.retain(|path, _| !path.starts_with("pdbs/") && !path.starts_with(".git/"));
            files
        };
        let mut expected = sources();
        assert!(expected[path].contains(from), "{}", expected[path]);
        expected.insert(path.to_owned(), expected[path].replacen(from, to, 1));

        let run = self.pdbops(&format!("write --fix {flags}")).ok();
        assert_eq!(sources(), expected, "{}", run.err);
        self.pdbops(&format!("check {flags}")).ok();
        self.pdbops(&format!("plan --fix --exit-code {flags}")).ok();
        run
    }

    fn named(&self, environments: &[&str], directory: &str) {
        let entries = environments
            .iter()
            .map(|name| format!("- {{name: {name}, paths: [{directory}/{name}]}}\n"));
        self.write(
            "pdbops.yaml",
            format!("environments:\n{}", String::from_iter(entries)),
        );
    }
}

fn web_with(helm: &str) -> String {
    application(
        "web",
        ORIGIN,
        &format!("path: charts/app, helm: {{{helm}}}"),
    )
}

#[test]
fn a_value_is_found_by_what_it_does_and_overridden_where_it_blocks() {
    let sandbox = with_chart(
        DEFAULTS,
        FLOOR,
        &[
            ("argocd/dev/web.yaml", &web_with("valueFiles: [/dev.yaml]")),
            ("argocd/prod/web.yaml", &web_with("")),
            (
                "dev.yaml",
                "# Small.\r\nreplicas: 3\r\nimage:\r\n    tag: '4'\r\n",
            ),
        ],
    );
    sandbox.named(&["dev", "prod"], "argocd");
    sandbox
        .pdbops("explain web --env dev")
        .ok()
        .says("from `floor: 4` (charts/app/values.yaml:3:10)");
    sandbox
        .assert_fixes("", "dev.yaml", "'4'\r\n", "'4'\r\nha:\r\n    floor: 2\r\n")
        .says("through a new `ha.floor` in dev.yaml, which overrides charts/app/values.yaml:3");
}

#[test]
fn each_form_of_an_application_s_values_is_edited_in_its_own_style() {
    for (helm, from, to) in [
        (
            "valuesObject: {replicas: 4}",
            "{replicas",
            "{ha: {floor: 3}, replicas",
        ),
        (
            "values: '{replicas: 3, ha: {floor: 3}}'",
            "floor: 3",
            "floor: 2",
        ),
        ("parameters: [{name: ha.floor, value: '6'}]", "'6'", "'5'"),
        (
            "parameters: [{name: replicas, value: '2'}]",
            "{parameters",
            "{valuesObject: {ha: {floor: 1}}, parameters",
        ),
    ] {
        with_chart(DEFAULTS, FLOOR, &[("argocd/web.yaml", &web_with(helm))]).assert_fixes(
            "",
            "argocd/web.yaml",
            from,
            to,
        );
    }
    with_chart(
        "replicas: 4\nha: {floor: 4}\n",
        FLOOR,
        &[("argocd/web.yaml", &web_with(""))],
    )
    .assert_fixes("", "charts/app/values.yaml", "floor: 4", "floor: 3");
}

#[test]
fn one_field_is_cleared_and_the_other_set_as_the_chart_needs() {
    let each = "{{- with .Values.pdb.keep }}\n  minAvailable: {{ . }}\n  {{- end }}\n  {{- with .Values.pdb.spare }}\n  maxUnavailable: {{ . }}\n  {{- end }}";
    let whole = "{{- toYaml .Values.pdb | nindent 2 }}";
    for (limit, defaults, own, from, to) in [
        (
            each,
            "pdb: {keep: 1, spare: ''}",
            "replicas: 1\n",
            "1\n",
            "1\npdb:\n  spare: 1\n  keep: \"\"\n",
        ),
        (
            whole,
            "pdb: {minAvailable: 1}",
            "replicas: 1\n",
            "1\n",
            "1\npdb:\n  maxUnavailable: 1\n  minAvailable: null\n",
        ),
        (
            whole,
            "pdb: {}",
            "replicas: 1\npdb:\n  minAvailable: 1 # why\n",
            "minAvailable",
            "maxUnavailable",
        ),
    ] {
        with_chart(
            defaults,
            limit,
            &[
                ("argocd/web.yaml", &web_with("valueFiles: [/own.yaml]")),
                ("own.yaml", own),
            ],
        )
        .assert_fixes("", "own.yaml", from, to);
    }
}

#[test]
fn a_random_password_is_no_change_but_a_checksum_or_a_size_is() {
    let values = "replicas: 2\nha:\n  floor: 2\n";
    let sandbox = with_chart(values, FLOOR, &[("argocd/web.yaml", &web_with(""))]);
    let config = |value: &str| {
        object(
            "v1",
            "ConfigMap",
            "settings",
            &format!("data:\n  a: {{{{ {value} | quote }}}}"),
        )
    };
    sandbox.write(
        "charts/app/templates/more.yaml",
        config("toYaml .Values | sha256sum"),
    );
    sandbox.pdbops("write --fix").ok().says("the value `ha.floor` of charts/app sets its number, and would change `data.a` of ConfigMap settings too");
    assert_eq!(sandbox.read("charts/app/values.yaml"), values);

    sandbox.write("charts/app/templates/more.yaml", config("randAlphaNum 20"));
    sandbox.assert_fixes("", "charts/app/values.yaml", "floor: 2", "floor: 1");

    for (limit, reason) in [
        (
            "minAvailable: {{ .Values.replicas }}",
            "the value `replicas` of charts/app sets its number",
        ),
        ("minAvailable: 2", "no value of charts/app sets its number"),
    ] {
        let sandbox = with_chart(values, limit, &[("argocd/web.yaml", &web_with(""))]);
        sandbox.pdbops("write --fix").ok().says(reason);
        assert_eq!(sandbox.read("charts/app/values.yaml"), values);
    }
}

#[test]
fn a_values_file_that_a_hidden_chart_shares_is_left_alone() {
    let sources = format!(
        "spec: {{sources: [{{{REMOTE_CHART}, helm: {{valueFiles: [$here/all.yaml]}}}}, {{repoURL: '{ORIGIN}', ref: here}}], destination: {{namespace: cache}}}}"
    );
    let cache = object(
        "argoproj.io/v1alpha1",
        "Application",
        "argocd/cache",
        &sources,
    );
    with_chart(
        DEFAULTS,
        FLOOR,
        &[
            ("argocd/web.yaml", &web_with("valueFiles: [/all.yaml]")),
            ("argocd/cache.yaml", &cache),
            ("all.yaml", "ha: {floor: 6}\n"),
        ],
    )
    .assert_fixes(
        "",
        "argocd/web.yaml",
        "{valueFiles",
        "{valuesObject: {ha: {floor: 5}}, valueFiles",
    );
}

#[test]
fn a_managed_budget_follows_its_size_through_values() {
    let sandbox = with_chart(
        DEFAULTS,
        FLOOR,
        &[(
            "argocd/web.yaml",
            &web_with("valuesObject: {replicas: 12, ha: {floor: 2}}"),
        )],
    );
    sandbox.edit(
        "charts/app/templates/budget.yaml",
        "metadata:\n",
        "metadata:\n  annotations: {pdbops.dev/manage: 'true'}\n",
    );
    sandbox.pdbops("write").ok();
    assert!(sandbox.read("argocd/web.yaml").contains("floor: 9"));
    sandbox.pdbops("plan --exit-code").ok();
}

#[test]
fn a_helm_release_in_a_base_is_patched_for_the_cluster_that_blocks() {
    let small = "resources: [../base]\npatches:\n- target: {kind: HelmRelease}\n  patch: '[{\"op\": \"add\", \"path\": \"/spec/values/replicas\", \"value\": 2}]'\n";
    let sandbox = with_chart(
        DEFAULTS,
        FLOOR,
        &[
            (
                "apps/base/web.yaml",
                &helm_release("web", "", "values: {ha: {floor: 3}}"),
            ),
            ("apps/base/kustomization.yaml", "resources: [web.yaml]\n"),
            ("apps/dev/kustomization.yaml", small),
            ("apps/prod/kustomization.yaml", "resources: [../base]\n"),
            (
                "clusters/dev/apps.yaml",
                &flux_kustomization("apps", "path: ./apps/dev"),
            ),
            (
                "clusters/prod/apps.yaml",
                &flux_kustomization("apps", "path: ./apps/prod"),
            ),
        ],
    );
    sandbox.named(&["dev", "prod"], "clusters");
    let patch = "\
- patch: |-
    apiVersion: helm.toolkit.fluxcd.io/v2
    kind: HelmRelease
    metadata:
      name: web
    spec:
      values:
        ha:
          floor: 1
  target:
    kind: HelmRelease
    name: web
";
    sandbox.assert_fixes(
        "",
        "apps/dev/kustomization.yaml",
        small,
        &format!("{small}{patch}"),
    );
}

#[test]
fn helmfile_s_values_are_edited_for_one_environment() {
    let helmfile = "environments: {dev: {}, prod: {}}\n---\nreleases:\n- name: web\n  namespace: shop\n  chart: ./charts/app\n  values:\n  - values/{{ .Environment.Name }}.yaml.gotmpl\n";
    for (own, from, to) in [
        (
            "replicas: 2\nstage: {{ .Environment.Name }}\nha:\n  floor: 2\n",
            "floor: 2",
            "floor: 1",
        ),
        ("replicas: 2\n", "2\n", "2\nha:\n  floor: 1\n"),
    ] {
        with_chart(
            DEFAULTS,
            FLOOR,
            &[
                ("helmfile.yaml.gotmpl", helmfile),
                ("values/dev.yaml.gotmpl", own),
                ("values/prod.yaml.gotmpl", "replicas: 8\n"),
            ],
        )
        .assert_fixes("--env dev", "values/dev.yaml.gotmpl", from, to);
    }
}

fn overlays(sizes: &[(&str, u32)]) -> Sandbox {
    let base = deployment("web", 3) + &budget("web", "minAvailable: 2", "web");
    let sandbox = checkout(&[
        ("base/web.yaml", &base),
        ("base/kustomization.yaml", "resources: [web.yaml]\n"),
    ]);
    for (name, count) in sizes {
        let text = format!(
            "namePrefix: x-\nreplicas: [{{name: web, count: {count}}}]\nresources:\n  - ../../base\n"
        );
        sandbox.write(&format!("overlays/{name}/kustomization.yaml"), text);
    }
    sandbox.named(
        &Vec::from_iter(sizes.iter().map(|(name, _)| *name)),
        "overlays",
    );
    sandbox
}

#[test]
fn a_base_is_edited_if_that_suits_all_and_patched_otherwise() {
    let patch = "base\npatches:\n  - patch: |-\n      - op: replace\n        path: /spec/minAvailable\n        value: 1\n    target:\n      kind: PodDisruptionBudget\n      name: web\n";
    overlays(&[("a", 2), ("b", 2)]).assert_fixes(
        "",
        "base/web.yaml",
        "minAvailable: 2",
        "minAvailable: 1",
    );
    overlays(&[("a", 2), ("b", 2)]).assert_fixes(
        "--env a",
        "overlays/a/kustomization.yaml",
        "base\n",
        patch,
    );
    overlays(&[("a", 2), ("b", 3)]).assert_fixes(
        "",
        "overlays/a/kustomization.yaml",
        "base\n",
        patch,
    );
}

#[test]
fn a_base_that_blocks_in_several_environments_is_shown_once() {
    let sandbox = overlays(&[("a", 2), ("b", 2), ("c", 1), ("d", 3)]);
    let run = sandbox
        .pdbops("check")
        .exits(1)
        .says("--> overlays/a/kustomization.yaml")
        .says("this number blocks in 3 environments: a, b, c")
        .says("in c, 2 must stay, out of 1 replica; use `maxUnavailable: 1` through a new patch in overlays/c/");
    assert_eq!(run.out.matches("error[").count(), 1);
    sandbox
        .pdbops("check --format markdown")
        .says("also in b, c");
}

fn two_stage_helmfile(values: &str) -> String {
    format!(
        "environments:\n  dev: {{values: [env/dev.yaml]}}\n  prod: {{values: [env/prod.yaml]}}\n---\n\
         releases:\n- {{name: web, namespace: shop, chart: ./charts/app, values: [{values}]}}\n"
    )
}

#[test]
fn a_file_is_left_alone_if_an_environment_that_is_not_listed_uses_it() {
    let files = [
        (
            "argo/dev/web.yaml",
            web_with("valueFiles: [/common.yaml, /dev.yaml]"),
        ),
        ("argo/prod/web.yaml", web_with("valueFiles: [/common.yaml]")),
    ];
    let sandbox = with_chart(
        DEFAULTS,
        FLOOR,
        &[
            (files[0].0, &files[0].1),
            (files[1].0, &files[1].1),
            ("common.yaml", "replicas: 3\nha:\n  floor: 2\n"),
            ("dev.yaml", "replicas: 2\ndbPassword: hunter2"),
        ],
    );
    sandbox.named(&["dev"], "argo");
    sandbox.pdbops("plan --fix").never_says("hunter2");
    sandbox.assert_fixes("", "dev.yaml", "dbPassword", "ha:\n  floor: 1\ndbPassword");
}

#[test]
fn a_value_is_followed_through_a_template_to_its_environment() {
    with_chart(
        DEFAULTS,
        FLOOR,
        &[
            (
                "helmfile.yaml.gotmpl",
                &two_stage_helmfile("web.yaml.gotmpl"),
            ),
            (
                "web.yaml.gotmpl",
                "replicas: {{ .Values.size }}\nha:\n  floor: {{ .Values.keep }}\n",
            ),
            ("env/dev.yaml", "size: 2\nkeep: 2\n"),
            ("env/prod.yaml", "size: 3\nkeep: 2\n"),
        ],
    )
    .assert_fixes("--env dev", "env/dev.yaml", "keep: 2", "keep: 1");
}

#[test]
fn a_subchart_takes_its_values_under_its_alias() {
    let sandbox = checkout(&[
        ("argo/web.yaml", &web_with("")),
        (
            "charts/app/Chart.yaml",
            "apiVersion: v2\nname: app\nversion: 1.0.0\ndependencies: [{name: inner, version: '*', alias: front}]\n",
        ),
        ("charts/app/values.yaml", "front:\n  replicas: 2\n"),
    ]);
    sandbox.chart_with_budget("charts/app/charts/inner", DEFAULTS, FLOOR);
    sandbox
        .pdbops("check")
        .exits(1)
        .says("charts/app/charts/inner/templates/");
    sandbox.assert_fixes(
        "",
        "charts/app/values.yaml",
        "2\n",
        "2\n  ha:\n    floor: 1\n",
    );
}

#[test]
fn a_variable_is_left_alone_if_a_release_that_cannot_be_read_uses_it() {
    let substitute = "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}";
    let deployers = flux_kustomization("web", &format!("path: ./web, {substitute}"))
        + &flux_kustomization("redis", &format!("path: ./redis, {substitute}"));
    let variables = "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: vars, namespace: flux-system}\ndata:\n  KEEP: \"3\"\n";
    let redis = "apiVersion: helm.toolkit.fluxcd.io/v2\nkind: HelmRelease\nmetadata: {name: redis, namespace: cache}\nspec:\n  \
                 chart: {spec: {chart: redis, sourceRef: {kind: HelmRepository, name: elsewhere}}}\n  values:\n    shards: ${KEEP}\n";
    let sandbox = checkout(&[
        ("clusters/prod/apps.yaml", &deployers),
        ("clusters/prod/vars.yaml", variables),
        (
            "web/web.yaml",
            &(deployment("web", 3) + &budget("web", "minAvailable: ${KEEP}", "web")),
        ),
        (
            "web/kustomization.yaml",
            "resources: [web.yaml]\npatches: [] # none yet\n",
        ),
        ("redis/redis.yaml", redis),
    ]);
    let patch = "patches: # none yet\n  - patch: |-\n      - op: replace\n        path: /spec/minAvailable\n        value: 2\n    target:\n      kind: PodDisruptionBudget\n      name: web\n";
    sandbox.assert_fixes(
        "",
        "web/kustomization.yaml",
        "patches: [] # none yet\n",
        patch,
    );
}
