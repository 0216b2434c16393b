//! Runs each rule of the proof over each kind of edit.
//!
//! In each repo, the cluster `dev` has 3 replicas and a budget of `minAvailable: 3`. That number is set
//! in `shared/number.yaml`, in one of several ways.

use crate::support::Sandbox;
use crate::support::gitops::*;
use crate::support::manifests::*;

const FILE: &str = "shared/number.yaml";
const CONFIG: &str = "kinds: [{apiVersion: example.com/v1, kind: Store, \
    budgets: [{name: web, labels: {app: web}, copy: spec.budget}]}]\n";

struct Kind {
    name: &'static str,
    files: Vec<(&'static str, String)>,
    /// The Flux objects with which a cluster gets the budget.
    deployers: String,
    /// The same, but they set the number again, so that an edit of the file does nothing.
    overriding: String,
}

fn deploying_shared(name: &'static str, files: Vec<(&'static str, String)>, more: &str) -> Kind {
    let (kind, path) = match name {
        "an operator's field" => ("Store", "/spec/budget/minAvailable"),
        _ => ("PodDisruptionBudget", "/spec/minAvailable"),
    };
    let patch = format!(
        "patches: [{{target: {{kind: {kind}}}, patch: '[{{\"op\": \"add\", \"path\": \"{path}\", \"value\": 3}}]'}}]"
    );
    Kind {
        name,
        files,
        deployers: flux_kustomization("budget", &format!("path: ./shared, {more}")),
        overriding: flux_kustomization("budget", &format!("path: ./shared, {patch}, {more}")),
    }
}

fn installing_chart(
    name: &'static str,
    text: String,
    chart: &str,
    spec: &str,
    others: &str,
) -> Kind {
    let template = budget("web", "minAvailable: {{ .Values.keep }}", "web");
    Kind {
        name,
        files: vec![
            (FILE, text),
            (
                "charts/app/Chart.yaml",
                "{apiVersion: v2, name: app, version: 1.0.0}".into(),
            ),
            ("charts/app/values.yaml", "keep: 1\n".into()),
            ("charts/app/templates/budget.yaml", template),
        ],
        deployers: helm_release("web", chart, spec) + others,
        overriding: helm_release("web", chart, &format!("values: {{keep: 3}}, {spec}")) + others,
    }
}

fn kinds() -> Vec<Kind> {
    let with = |number: &str| budget("web", &format!("minAvailable: {number}"), "web");
    let listing = |body: &str| ("shared/kustomization.yaml", body.to_owned());
    let patch = object(
        "policy/v1",
        "PodDisruptionBudget",
        "shop/web",
        "spec:\n  minAvailable: 3",
    );
    let store = object(
        "example.com/v1",
        "Store",
        "shop/web",
        "spec:\n  budget:\n    minAvailable: 3",
    );
    let config_map =
        |name: &str, data: &str| object("v1", "ConfigMap", name, &format!("data:\n  {data}"));
    let shared = flux_kustomization("shared", "path: ./shared");

    let mut variable = deploying_shared(
        "a variable",
        vec![
            (FILE, config_map("flux-system/vars", "KEEP: '3'")),
            ("budget/budget.yaml", with("${KEEP}")),
        ],
        "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}",
    );
    for objects in [&mut variable.deployers, &mut variable.overriding] {
        *objects = objects.replace("./shared", "./budget") + &shared;
    }

    vec![
        deploying_shared("a manifest", vec![(FILE, with("3"))], ""),
        deploying_shared(
            "a base",
            vec![(FILE, with("3")), listing("resources: [number.yaml]")],
            "",
        ),
        deploying_shared(
            "a patch",
            vec![
                (FILE, patch),
                ("shared/budget.yaml", with("1")),
                listing("resources: [budget.yaml]\npatches: [{path: number.yaml}]"),
            ],
            "",
        ),
        deploying_shared("an operator's field", vec![(FILE, store)], ""),
        variable,
        installing_chart(
            "a values file",
            "keep: 3\n".into(),
            &format!("valuesFiles: [{FILE}], reconcileStrategy: Revision"),
            "",
            "",
        ),
        installing_chart(
            "values in a ConfigMap",
            config_map("shop/values", "values.yaml: |\n    keep: 3"),
            "",
            "valuesFrom: [{kind: ConfigMap, name: values}]",
            &shared,
        ),
    ]
}

impl Kind {
    fn repo(&self) -> Sandbox {
        let sandbox = checkout(&[("pdbops.yaml", CONFIG)]);
        for (path, text) in &self.files {
            sandbox.write(path, text);
        }
        add_cluster(&sandbox, "dev", 3, &self.deployers);
        sandbox
    }

    /// Asserts that the run leaves the file as it is. It may fix dev in a file of dev's own.
    #[track_caller]
    fn assert_is_not_edited(&self, sandbox: &Sandbox, flags: &str) {
        let before = sandbox.read(FILE);
        let run = sandbox.pdbops(&format!("write --fix {flags}")).ok();
        assert_eq!(
            sandbox.read(FILE),
            before,
            "{}, {flags}: {}",
            self.name,
            run.err
        );
        let has_fixed = run.out.contains("minAvailable 3 → ");
        assert!(
            has_fixed || run.err.contains("was not edited"),
            "{}, {flags}: {}{}",
            self.name,
            run.out,
            run.err
        );
    }
}

fn add_cluster(sandbox: &Sandbox, name: &str, replicas: u32, deployers: &str) {
    sandbox.write(
        &format!("apps/{name}/web.yaml"),
        deployment("web", replicas),
    );
    let web = flux_kustomization("web", &format!("path: ./apps/{name}"));
    sandbox.write(&format!("clusters/{name}/all.yaml"), web + deployers);
}

fn name_environments(sandbox: &Sandbox, names: &[&str]) {
    let entries = names
        .iter()
        .map(|name| format!("- {{name: {name}, paths: [clusters/{name}]}}\n"));
    sandbox.write(
        "pdbops.yaml",
        format!("{CONFIG}environments:\n{}", String::from_iter(entries)),
    );
}

#[test]
fn each_kind_is_edited_where_it_is_written_if_that_suits_every_user() {
    for kind in kinds() {
        for clusters in [&["dev"][..], &["dev", "prod"]] {
            let sandbox = kind.repo();
            add_cluster(&sandbox, clusters[clusters.len() - 1], 3, &kind.deployers);
            name_environments(&sandbox, clusters);
            let before = sandbox.read(FILE);
            let run = sandbox.pdbops("write --fix").ok();
            assert_ne!(sandbox.read(FILE), before, "{}: {}", kind.name, run.err);
            sandbox.pdbops("check").ok();
        }
    }
}

#[test]
fn an_edit_that_does_not_change_the_budget_is_not_made() {
    for kind in kinds() {
        let sandbox = kind.repo();
        add_cluster(&sandbox, "dev", 3, &kind.overriding);
        kind.assert_is_not_edited(&sandbox, "");
    }
}

#[test]
fn a_file_is_not_edited_if_something_that_cannot_be_read_uses_it() {
    for kind in kinds() {
        let sandbox = kind.repo();
        let by_plugin = application("other", ORIGIN, "path: shared, plugin: {name: vault}");
        sandbox.write(
            "argocd/apps.yaml",
            by_plugin + &application("db", ORIGIN, "path: db"),
        );
        sandbox.write("db/db.yaml", deployment("db", 2));
        kind.assert_is_not_edited(&sandbox, "--env clusters/dev");
    }
}

/// The name of a generated ConfigMap has a hash of its file, so the edit would restart these pods.
#[test]
fn a_file_is_not_edited_if_that_changes_more_than_budgets() {
    for kind in kinds() {
        let sandbox = kind.repo();
        let tool = deployment("tool", 2).replace(
            "image: app",
            "image: app, envFrom: [{configMapRef: {name: all}}]",
        );
        sandbox.write("tool/tool.yaml", tool);
        let generator =
            format!("configMapGenerator: [{{name: all, namespace: shop, files: [../{FILE}]}}]");
        sandbox.write(
            "tool/kustomization.yaml",
            format!("resources: [tool.yaml]\n{generator}"),
        );
        sandbox.write(
            "clusters/dev/tool.yaml",
            flux_kustomization("tool", "path: ./tool"),
        );
        kind.assert_is_not_edited(&sandbox, "");
    }
}

#[test]
fn a_file_is_not_edited_if_that_changes_a_budget_which_does_not_block() {
    for kind in kinds() {
        let sandbox = kind.repo();
        add_cluster(&sandbox, "prod", 5, &kind.deployers);
        name_environments(&sandbox, &["dev", "prod"]);
        kind.assert_is_not_edited(&sandbox, "");
    }
}

/// With 3 replicas prod blocks too, but the run was not asked to fix it.
#[test]
fn a_file_is_not_edited_if_a_cluster_that_the_run_has_not_read_uses_it() {
    for kind in kinds() {
        for (replicas, listed, flags) in [
            (5, &[][..], "--env clusters/dev"),
            (3, &[], "clusters/dev"),
            (3, &["dev", "prod"], "--env dev"),
            (5, &["dev"], ""),
            (3, &["dev"], ""),
        ] {
            let sandbox = kind.repo();
            add_cluster(&sandbox, "prod", replicas, &kind.deployers);
            if !listed.is_empty() {
                name_environments(&sandbox, listed);
            }
            kind.assert_is_not_edited(&sandbox, flags);
        }
    }
}

#[test]
fn a_fix_may_move_an_application_that_cannot_be_rendered_to_another_line() {
    let block = "  source:\n    repoURL: ADDRESS\n    path: charts/app\n    helm:\n      valuesObject:\n        replicas: 3\n";
    let web = object(
        "argoproj.io/v1alpha1",
        "Application",
        "web",
        &format!(
            "spec:\n{}  destination: {{namespace: shop}}",
            block.replace("ADDRESS", ORIGIN)
        ),
    );
    let sandbox = checkout(&[(
        "argocd/apps.yaml",
        &(web + &application_to("cache", "cache", REMOTE_CHART)),
    )]);
    sandbox.chart_with_budget(
        "charts/app",
        "replicas: 6\nkeep: 3\n",
        "minAvailable: {{ .Values.keep }}",
    );
    sandbox
        .pdbops("write --fix")
        .ok()
        .never_says("was not edited");
    assert!(
        sandbox
            .read("argocd/apps.yaml")
            .contains("replicas: 3\n        keep: 2\n")
    );
}

/// `web` blocks drains through `values/shared.yaml`, and each of these may use that file too.
#[test]
fn a_values_file_is_left_alone_if_something_that_is_not_followed_names_it() {
    let shared = "helm: {valueFiles: [/values/shared.yaml]}";
    let sources = format!(
        "spec: {{sources: [{{repoURL: 'https://git.example/other.git', path: chart, helm: {{valueFiles: [$own/values/shared.yaml]}}}}, {{repoURL: '{ORIGIN}', ref: own}}]}}"
    );
    let for_unknown_clusters = application_set(&format!(
        "generators: [{{clusters: {{selector: {{matchLabels: {{a: b}}}}}}}}], template: {{metadata: {{name: x}}, spec: {{source: {{path: charts/app, {shared}}}}}}}"
    ));
    let plugin = "path: charts/app, plugin: {name: x, env: [{name: FLAGS, value: -f ../../values/shared.yaml}]}";
    let release =
        "{name: big, namespace: big, chart: ../charts/app, values: [../values/shared.yaml]}";
    let larger = application(
        "big",
        ORIGIN,
        "path: charts/app, helm: {valueFiles: [/values/shared.yaml], valuesObject: {replicas: 9}}",
    );
    let charts = "charts: [{path: ../charts/app, release: big, namespace: big, values: [../values/shared.yaml]}]";
    for files in [
        vec![(
            "argocd/other.yaml",
            object("argoproj.io/v1alpha1", "Application", "other", &sources),
        )],
        vec![("argocd/other.yaml", for_unknown_clusters)],
        vec![("argocd/other.yaml", application("other", ORIGIN, plugin))],
        vec![
            ("old/big.yaml", larger),
            ("pdbops.yaml", "exclude: [old]".to_owned()),
        ],
        vec![(
            "lab/helmfile.yaml.gotmpl",
            format!("releases: [{release}]\nx: {{{{ fail \"no\" }}}}\n"),
        )],
        vec![(
            "lab/helmfile.yaml",
            format!(
                "releases:\n- {{name: a, kubeContext: a, chart: a/a}}\n- {}\n",
                release.replace("name: big,", "name: big, kubeContext: b,")
            ),
        )],
        vec![(
            "team/pdbops.yaml",
            format!("environments: [{{name: big, {charts}}}]"),
        )],
    ] {
        let sandbox = checkout(&[
            (
                "argocd/web.yaml",
                &application("web", ORIGIN, &format!("path: charts/app, {shared}")),
            ),
            ("values/shared.yaml", "keep: 3\n"),
        ]);
        sandbox.chart_with_budget(
            "charts/app",
            "replicas: 3\nkeep: 1\n",
            "minAvailable: {{ .Values.keep }}",
        );
        for (path, text) in &files {
            sandbox.write(path, text);
        }
        sandbox.pdbops("write --fix --env argocd").ok();
        assert_eq!(sandbox.read("values/shared.yaml"), "keep: 3\n", "{files:?}");
        assert!(
            sandbox.read("argocd/web.yaml").contains("keep: 2"),
            "{files:?}"
        );
    }
}

#[test]
fn a_variable_that_is_also_a_program_s_setting_is_left_alone() {
    let kind = kinds()
        .into_iter()
        .find(|kind| kind.name == "a variable")
        .unwrap();
    let sandbox = kind.repo();
    sandbox.write(
        "kafka/settings.yaml",
        object(
            "v1",
            "ConfigMap",
            "shop/kafka",
            "data: {a: 'min.insync.replicas=${KEEP}'}",
        ),
    );
    let spec = "path: ./kafka, postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}";
    sandbox.write("clusters/dev/kafka.yaml", flux_kustomization("kafka", spec));
    kind.assert_is_not_edited(&sandbox, "");
    sandbox.pdbops("check").ok();
}

#[test]
fn values_are_edited_in_place_though_that_renames_their_generated_config_map() {
    let reference = "nameReference: [{kind: ConfigMap, version: v1, fieldSpecs: [{kind: HelmRelease, path: spec/valuesFrom/name}]}]";
    let kustomization = "namespace: shop\nresources: [web.yaml]\nconfigurations: [names.yaml]\nconfigMapGenerator: [{name: values, files: [values.yaml]}]\n";
    let sandbox = checkout(&[
        (
            "clusters/dev/web.yaml",
            &flux_kustomization("web", "path: ./web"),
        ),
        (
            "web/web.yaml",
            &helm_release("web", "", "valuesFrom: [{kind: ConfigMap, name: values}]"),
        ),
        ("web/kustomization.yaml", kustomization),
        ("web/names.yaml", reference),
        ("web/values.yaml", "keep: 3\n"),
    ]);
    sandbox.chart_with_budget(
        "charts/app",
        "replicas: 3\nkeep: 1\n",
        "minAvailable: {{ .Values.keep }}",
    );
    sandbox.pdbops("write --fix").ok();
    assert_eq!(sandbox.read("web/values.yaml"), "keep: 2\n");
}
