//! What is rendered, and what is kept between runs, with the real kustomize and helm.

use std::fs;

use crate::support::Sandbox;
use crate::support::manifests::*;
use crate::support::programs::tools;

const CHART: &str = "apiVersion: v2\nname: web\nversion: 1.0.0\n";

/// A sandbox whose kustomize and helm note each render.
fn watched(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = Sandbox::with(files);
    for name in ["kustomize", "helm"] {
        let (log, version) = (sandbox.outside("log"), sandbox.outside("version"));
        sandbox.fake_program(
            name,
            &format!(
                "case $1 in build|template) echo >> {log};; version) cat {version} 2> /dev/null;; esac\n\
                 exec {}/{name} \"$@\"",
                tools("main")
            ),
        );
    }
    sandbox
}

/// How many renders a command takes, and all that it prints.
fn run(sandbox: &Sandbox, line: &str) -> (usize, String) {
    sandbox.write("../log", "");
    let outcome = sandbox.pdbops(line);
    (
        sandbox.read("../log").lines().count(),
        outcome.out + &outcome.err,
    )
}

fn stored(sandbox: &Sandbox) -> Vec<std::path::PathBuf> {
    let entries = fs::read_dir(sandbox.outside("home/.cache/pdbops/renders"));
    entries
        .into_iter()
        .flatten()
        .map(|it| it.unwrap().path())
        .collect()
}

fn template() -> String {
    deployment("web", 3).replace("replicas: 3", "replicas: {{ .Values.size }}")
}

/// The edit keeps the file's length and its time.
#[track_caller]
fn assert_invalidates(files: &[(&str, &str)], edited: &str) {
    let sandbox = watched(files);
    let (renders, first) = run(&sandbox, "plan app");
    assert!(
        renders > 0 && first.contains("for 3 replicas"),
        "{edited}: {first}"
    );
    assert_eq!(run(&sandbox, "plan app"), (0, first), "{edited}");

    let path = sandbox.dir.join(edited);
    let time = path.metadata().unwrap().modified().unwrap();
    sandbox.write(edited, sandbox.read(edited).replace('3', "8"));
    fs::File::open(path).unwrap().set_modified(time).unwrap();
    sandbox.pdbops("plan app").ok().says("for 8 replicas");
}

#[test]
fn each_file_that_a_build_reads_invalidates_it() {
    let (three, one) = (deployment("web", 3), deployment("web", 1));
    let patch = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: shop}, spec: {replicas: 3}}";
    let copy = "replacements: [{source: {kind: ConfigMap, fieldPath: data.size}, \
                targets: [{select: {kind: Deployment}, fieldPaths: [spec.replicas]}]}]";
    let transformer =
        "{apiVersion: builtin, kind: PatchTransformer, metadata: {name: p}, path: p.txt}";
    for (kustomization, edited, text) in [
        (
            "resources: [web.yaml]\nreplicas: [{name: web, count: 3}]".to_owned(),
            "app/kustomization.yaml",
            None,
        ),
        (
            "resources: [../base]".to_owned(),
            "base/web.yaml",
            Some(&*three),
        ),
        (
            "resources: [web.yaml]\npatches: [{path: p.txt}]".to_owned(),
            "app/p.txt",
            Some(patch),
        ),
        (
            "resources: [web.yaml]\npatches: [{Path: p.txt}]".to_owned(),
            "app/p.txt",
            Some(patch),
        ),
        (
            "resources: [web.yaml]\ncomponents: [../size]".to_owned(),
            "size/p.txt",
            Some(patch),
        ),
        (
            "resources: [web.yaml]\ntransformers: [t.txt]".to_owned(),
            "app/p.txt",
            Some(patch),
        ),
        (
            format!("resources: [web.yaml]\nconfigMapGenerator: [{{name: c, envs: [e]}}]\n{copy}"),
            "app/e",
            Some("size=3"),
        ),
        (
            format!(
                "resources: [web.yaml]\nconfigMapGenerator: [{{name: c, files: [size=f]}}]\n{copy}"
            ),
            "app/f",
            Some("3"),
        ),
        (
            "helmGlobals: {chartHome: ../charts}\nhelmCharts: [{name: web}]".to_owned(),
            "charts/web/values.yaml",
            Some("size: 3"),
        ),
        (
            "helmGlobals: {chartHome: ../charts}\nhelmCharts: [{name: web, valuesFile: v}]"
                .to_owned(),
            "app/v",
            Some("size: 3"),
        ),
    ] {
        let template = template();
        let mut files = vec![
            ("app/kustomization.yaml", &*kustomization),
            ("app/t.txt", transformer),
            ("base/kustomization.yaml", "resources: [web.yaml]"),
            (
                "size/kustomization.yaml",
                "{kind: Component, patches: [{path: p.txt}]}",
            ),
            ("charts/web/Chart.yaml", CHART),
            ("charts/web/values.yaml", "size: 1"),
            ("charts/web/templates/web.yaml", &template),
        ];
        files.extend(
            kustomization
                .contains("web.yaml")
                .then_some(("app/web.yaml", &*one)),
        );
        files.extend(text.map(|it| (edited, it)));
        assert_invalidates(&files, edited);
    }
}

#[test]
fn each_file_that_a_release_reads_invalidates_it() {
    let (template, three) = (template(), deployment("web", 3));
    let from_file = template.replace(".Values.size", r#".Files.Get "size""#);
    let with_dependency = format!(
        "{CHART}dependencies: [{{name: sub, version: 1.0.0, repository: 'file://../sub'}}]"
    );
    let sub = CHART.replace("web", "sub");
    let config = "charts: [{path: app, values: [prod.yaml]}]";
    for files in [
        &[("app/templates/web.yaml", &*three)][..],
        &[
            ("app/values.yaml", "size: 3"),
            ("app/templates/web.yaml", &template),
        ],
        &[("app/size", "3"), ("app/templates/web.yaml", &from_file)],
        &[
            ("prod.yaml", "size: 3"),
            ("app/templates/web.yaml", &template),
            ("pdbops.yaml", config),
        ],
        &[
            ("sub/templates/web.yaml", &three),
            ("sub/Chart.yaml", &sub),
            ("app/Chart.yaml", &with_dependency),
        ],
    ] {
        assert_invalidates(&[&[("app/Chart.yaml", CHART)], files].concat(), files[0].0);
    }
}

#[test]
fn so_do_new_files_links_flags_variables_and_versions() {
    let by_namespace =
        deployment("web", 3).replace("namespace: shop", "namespace: {{ .Release.Namespace }}");
    let mut sandbox = watched(&[
        ("app/Chart.yaml", CHART),
        ("app/templates/web.yaml", &by_namespace),
        ("db", &deployment("db", 3)),
    ]);
    sandbox.pdbops("plan app").says("default/web");

    sandbox.run("ln -s ../../db app/templates/db.yaml").ok();
    sandbox.pdbops("plan app").says("shop/db: minAvailable 2");
    sandbox.write("db", deployment("db", 8));
    sandbox.pdbops("plan app").says("shop/db: minAvailable 6");

    let kubeconfig = "{current-context: c, contexts: [{name: c, context: {cluster: c, namespace: lab}}], \
                      clusters: [{name: c, cluster: {server: 'https://127.0.0.1:1'}}]}";
    sandbox.write("../home/.kube/config", kubeconfig);
    sandbox.pdbops("plan app").says("lab/web");
    sandbox.set("HELM_NAMESPACE", "other");
    sandbox.pdbops("plan app").says("other/web");

    for (line, renders) in [
        ("", 0),
        ("--kube-version 1.30", 1),
        ("--release two", 1),
        ("--no-cache", 1),
        ("", 0),
    ] {
        assert_eq!(
            run(&sandbox, &format!("plan app {line}")).0,
            renders,
            "{line}"
        );
    }
    sandbox.write("../version", "newer");
    assert_eq!(run(&sandbox, "plan app").0, 1);
}

#[test]
fn a_build_whose_inputs_are_not_all_known_is_never_stored() {
    let prefix = "{apiVersion: builtin, kind: PrefixTransformer, metadata: {name: a}, prefix: a-, fieldSpecs: [{path: metadata/name}]}";
    let sandbox = watched(&[
        (
            "app/kustomization.yaml",
            "resources: [web.yaml]\ntransformers: [../plugins]",
        ),
        ("app/web.yaml", &deployment("web", 3)),
        ("plugins/kustomization.yaml", "resources: [prefix.yaml]"),
        ("plugins/prefix.yaml", prefix),
    ]);
    sandbox
        .pdbops("plan app")
        .says("a-web")
        .says("for 3 replicas");
    assert_eq!(stored(&sandbox).len(), 0);
}

#[test]
fn a_field_in_another_case_still_names_its_inputs() {
    assert_invalidates(
        &[
            ("app/kustomization.yaml", "Resources: [../base]"),
            ("base/kustomization.yaml", "resources: [web.yaml]"),
            ("base/web.yaml", &deployment("web", 3)),
        ],
        "base/web.yaml",
    );
}

fn is_in_cache(sandbox: &Sandbox, text: &str) -> bool {
    let holds = |path| String::from_utf8_lossy(&fs::read(path).unwrap()).contains(text);
    stored(sandbox).into_iter().any(holds)
}

#[test]
fn what_is_stored_cannot_be_read_without_the_repo_and_inject_stores_nothing() {
    let sandbox = watched(&[
        ("app/web.yaml", &deployment("web", 3)),
        (
            "app/kustomization.yaml",
            "resources: [web.yaml]\nsecretGenerator: [{name: db, literals: [password=opensesame]}]",
        ),
    ]);
    let encoded = "b3BlbnNlc2FtZQ==";
    sandbox.pdbops("inject app").ok().says(encoded);
    sandbox.pdbops("check app --no-cache").ok();
    assert_eq!(stored(&sandbox).len(), 0);

    let (_, first) = run(&sandbox, "plan app");
    assert_eq!(run(&sandbox, "plan app"), (0, first));
    for text in [encoded, "opensesame", "Deployment"] {
        assert!(!is_in_cache(&sandbox, text), "{text}");
    }
    sandbox.pdbops("inject app").ok().says(encoded);
}

#[test]
fn a_render_of_a_file_that_git_ignores_is_never_stored() {
    let sandbox = watched(&[
        (".gitignore", "local.yaml"),
        ("local.yaml", "size: 8"),
        ("chart/Chart.yaml", CHART),
        ("chart/templates/web.yaml", &template()),
    ])
    .into_checkout();
    sandbox
        .pdbops("plan chart --values local.yaml")
        .says("for 8 replicas");
    assert_eq!(stored(&sandbox).len(), 0);

    sandbox.remove(".gitignore");
    sandbox.pdbops("plan chart --values local.yaml").ok();
    assert_eq!(stored(&sandbox).len(), 1);
}

#[test]
fn values_from_a_secret_are_read_for_real_and_never_stored() {
    let release = object(
        "helm.toolkit.fluxcd.io/v2",
        "HelmRelease",
        "web",
        "spec:\n  chart: {spec: {chart: chart, sourceRef: {kind: GitRepository, name: flux-system}}}\n  \
         valuesFrom: [{kind: Secret, name: values}]",
    );
    let kustomization = "namespace: shop\nresources: [release.yaml]\ngeneratorOptions: {disableNameSuffixHash: true}\n\
                         secretGenerator: [{name: values, files: [values.yaml=v]}]";
    let sandbox = watched(&[
        ("app/release.yaml", &release),
        ("app/kustomization.yaml", kustomization),
        ("app/v", "size: 8\npassword: opensesame"),
        ("chart/Chart.yaml", CHART),
        ("chart/values.yaml", "size: 2"),
        (
            "chart/templates/web.yaml",
            &(template() + "# {{ .Values.password }}\n"),
        ),
    ]);
    let (_, first) = run(&sandbox, "plan");
    assert!(first.contains("for 8 replicas"), "{first}");
    assert_eq!(run(&sandbox, "plan").1, first);
    assert_eq!(run(&sandbox, "plan"), (1, first));
    assert!(!is_in_cache(&sandbox, "opensesame"));
}

#[test]
fn a_failure_is_kept_until_its_input_changes_unless_it_blames_the_machine() {
    let sandbox = watched(&[
        (
            "app/kustomization.yaml",
            "resources: [web.yaml]\npatches: [{path: p.yaml}]",
        ),
        ("app/web.yaml", &deployment("web", 3)),
        ("app/p.yaml", &deployment("api", 4)),
        ("chart/Chart.yaml", CHART),
        (
            "chart/templates/web.yaml",
            "{{ required \"give a size\" .Values.size }}",
        ),
    ]);
    for (path, error) in [("app", "no resource matches"), ("chart", "give a size")] {
        let (renders, first) = run(&sandbox, &format!("check {path} --format json"));
        assert!(renders > 0 && first.contains(error), "{first}");
        assert_eq!(
            run(&sandbox, &format!("check {path} --format json")),
            (0, first)
        );
    }
    sandbox.write("app/p.yaml", deployment("web", 4));

    let (full, real) = (sandbox.outside("full"), tools("main"));
    sandbox.fake_program(
        "kustomize",
        &format!(
            "[ $1 = build ] && [ -e {full} ] && echo 'Error: write: no space left on device' >&2 && exit 1\n\
             exec {real}/kustomize \"$@\""
        ),
    );
    sandbox.write("../full", "");
    sandbox.pdbops("plan app").exits(2).says("no space left");
    sandbox.remove("../full");
    sandbox.pdbops("plan app").ok().says("for 4 replicas");
}

#[test]
fn a_file_that_is_saved_during_a_build_leaves_nothing_under_its_old_key() {
    let sandbox = Sandbox::with(&[
        ("app/kustomization.yaml", "resources: [web.yaml]"),
        ("app/web.yaml", &deployment("web", 3)),
    ]);
    let (saved, file) = (sandbox.outside("saved"), sandbox.dir.join("app/web.yaml"));
    sandbox.fake_program(
        "kustomize",
        &format!(
            "[ $1 = build ] && [ -e {saved} ] && mv {saved} {}\nexec {}/kustomize \"$@\"",
            file.display(),
            tools("main")
        ),
    );
    sandbox.write("../saved", deployment("web", 8));
    sandbox.pdbops("plan app").ok().says("for 8 replicas");

    sandbox.write("app/web.yaml", deployment("web", 3));
    sandbox.pdbops("plan app").ok().says("for 3 replicas");
}

#[test]
fn the_go_templates_of_an_application_set_are_kept() {
    let spec = "spec: {goTemplate: true, generators: [{list: {elements: [{name: WEB}]}}], \
                template: {metadata: {name: a}, spec: {source: {path: '{{ lower .name }}'}, destination: {namespace: shop}}}}";
    let sandbox = watched(&[
        (
            "argocd/set.yaml",
            &object("argoproj.io/v1alpha1", "ApplicationSet", "argocd/all", spec),
        ),
        ("web/web.yaml", &deployment("web", 3)),
        ("api/api.yaml", &deployment("api", 8)),
    ]);
    let (renders, first) = run(&sandbox, "plan argocd");
    assert!(renders == 1 && first.contains("+ shop/web"), "{first}");
    assert_eq!(run(&sandbox, "plan argocd"), (0, first));
    sandbox.edit("argocd/set.yaml", "WEB", "API");
    sandbox.pdbops("plan argocd").says("+ shop/api");
}

/// helmfile runs confined, where no script could note it. So a run that adds no entry and rewrites none has not run it.
#[test]
fn the_output_of_helmfile_is_kept_wherever_the_checkout_is_until_any_file_changes() {
    let helmfile = "releases: [{name: web, namespace: shop, chart: ./chart, values: ['sizes/{{ print \"w\" \"eb\" }}.txt']}]";
    let sandbox = Sandbox::with(&[
        ("a/helmfile.yaml.gotmpl", helmfile),
        ("a/sizes/web.txt", "size: 3"),
        ("a/chart/Chart.yaml", CHART),
        ("a/chart/templates/web.yaml", &template()),
    ]);
    let plan_in = |directory: &str| {
        sandbox
            .pipe(format!("cd {directory} && pdbops plan"), "sh")
            .ok()
    };
    let entries = || {
        std::collections::BTreeSet::from_iter(
            stored(&sandbox).iter().map(|it| fs::read(it).unwrap()),
        )
    };
    let first = plan_in("a").says("for 3 replicas").out;
    let before = entries();
    assert!(before.len() >= 2);

    sandbox.run("mv a b").ok();
    assert_eq!(plan_in("b").out, first);
    assert!(entries() == before);
    sandbox.write("b/sizes/web.txt", "size: 8");
    plan_in("b").says("for 8 replicas");
}

fn two_clusters() -> Sandbox {
    let sandbox = watched(&[
        ("base/kustomization.yaml", "resources: [web.yaml]"),
        ("base/web.yaml", &deployment("web", 3)),
    ]);
    for cluster in ["dev", "prod"] {
        sandbox.write(
            &format!("overlays/{cluster}/kustomization.yaml"),
            "resources: [../../base]\nreplicas: [{name: web, count: 4}]",
        );
        sandbox.write(
            &format!("clusters/{cluster}/web.yaml"),
            flux("web", &format!("overlays/{cluster}")),
        );
    }
    sandbox
}

#[test]
fn a_damaged_or_unusable_cache_and_runs_that_race_change_nothing() {
    let mut sandbox = two_clusters();
    let expected = run(&sandbox, "plan --no-cache");
    std::thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert!(expected.1.starts_with(&sandbox.pdbops("plan").ok().out)));
        }
    });
    assert_eq!(stored(&sandbox).len(), 2);

    for path in stored(&sandbox) {
        let mut bytes = fs::read(&path).unwrap();
        let middle = bytes.len() / 2;
        bytes[middle] ^= 1;
        fs::write(&path, bytes).unwrap();
    }
    assert_eq!(run(&sandbox, "plan"), expected);
    assert_eq!(run(&sandbox, "plan").0, 0);

    sandbox.set("XDG_CACHE_HOME", &sandbox.outside("log"));
    assert_eq!(run(&sandbox, "plan --jobs 1"), expected);
}

#[test]
fn only_what_a_command_needs_is_rendered() {
    let sandbox = two_clusters();
    sandbox.git("init -q");
    sandbox.commit();
    let renders = |line: &str| run(&sandbox, &format!("{line} --no-cache")).0;
    assert_eq!(renders("check"), 2);
    assert_eq!(renders("check --env clusters/prod"), 1);
    assert_eq!(renders("explain web --env clusters/prod"), 1);
    assert_eq!(renders("explain blocks-drain"), 0);

    let all = sandbox.pdbops("check --format json").json();
    let alone = sandbox
        .pdbops("check --format json --env clusters/prod")
        .json();
    assert_eq!(alone["environments"][0], all["environments"][1]);

    sandbox.write("overlays/dev/kustomization.yaml", "resources: [../../base]");
    assert_eq!(renders("check --since HEAD"), 3);

    // A cluster's directory may take its Flux objects from elsewhere.
    for cluster in ["dev", "prod"] {
        sandbox
            .run(&format!("mv clusters/{cluster} flux-{cluster}"))
            .ok();
        let write = |directory: String, resource: String| {
            let path = format!("{directory}/kustomization.yaml");
            sandbox.write(&path, format!("resources: [{resource}]"));
        };
        write(format!("flux-{cluster}"), "web.yaml".to_owned());
        write(
            format!("clusters/{cluster}"),
            format!("../../flux-{cluster}"),
        );
    }
    assert_eq!(renders("check"), 4);
    // Only a build of dev's Flux objects can show that they do not deploy prod. Its overlay is not built.
    assert_eq!(renders("check --env clusters/prod"), 3);

    sandbox.run("rm -r clusters flux-dev flux-prod").ok();
    assert_eq!(renders("check --env overlays/prod"), 1);
}

/// Without Kubernetes' schema, the patch would replace the list of containers, and lose the first.
#[test]
fn a_patch_of_a_built_in_kind_still_merges_by_its_schema() {
    let pods = |containers: &str| {
        format!(
            "{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web, namespace: shop}}, spec: {{{containers}}}}}"
        )
    };
    let whole = pods(
        "replicas: 3, selector: {matchLabels: {app: web}}, \
         template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: first-image}]}}",
    );
    let patch = pods("template: {spec: {containers: [{name: b, image: second-image}]}}");
    for target in [
        "",
        ", target: {kind: Deployment}",
        ", target: {name: web}",
        ", target: {group: 'a.ps'}",
    ] {
        let sandbox = watched(&[
            ("app/web.yaml", &whole),
            ("app/patch.yaml", &patch),
            (
                "app/kustomization.yaml",
                &format!("resources: [web.yaml]\npatches: [{{path: patch.yaml{target}}}]"),
            ),
        ]);
        let (real, log) = (tools("main"), sandbox.outside("log"));
        sandbox.fake_program(
            "kustomize",
            &format!("{real}/kustomize \"$@\" | tee -a {log}"),
        );
        sandbox.pdbops("check app").ok();
        let text = sandbox.read("../log");
        assert!(
            text.contains("first-image") && text.contains("second-image"),
            "{target}: {text}"
        );
    }
}

#[test]
fn a_path_that_leaves_a_linked_directory_is_followed_as_kustomize_does() {
    let sandbox = watched(&[
        ("common/base/kustomization.yaml", "resources: [web.yaml]"),
        ("common/base/web.yaml", &deployment("web", 3)),
        ("common/web/kustomization.yaml", "resources: [../base]"),
        ("prod/kustomization.yaml", "resources: [web]"),
    ]);
    sandbox.run("ln -s ../common/web prod/web").ok();
    for size in [3, 8] {
        sandbox.write("common/base/web.yaml", deployment("web", size));
        for path in ["prod", "prod/web"] {
            let plan = sandbox.pdbops(&format!("plan {path}")).ok();
            plan.says(&format!("for {size} replicas"));
        }
    }
    sandbox
        .pdbops("explain web prod/web")
        .says("common/base/web.yaml");
}

#[test]
fn a_cache_inside_a_chart_is_not_used() {
    let mut sandbox = watched(&[
        ("Chart.yaml", CHART),
        ("templates/web.yaml", &deployment("web", 3)),
    ]);
    let cache = sandbox.dir.join(".cache");
    sandbox.set("XDG_CACHE_HOME", cache.to_str().unwrap());
    sandbox.pdbops("plan").ok().says("for 3 replicas");
    assert!(!cache.join("pdbops/renders").exists());
}

fn flux(name: &str, path: &str) -> String {
    let spec =
        format!("spec: {{path: {path}, sourceRef: {{kind: GitRepository, name: flux-system}}}}");
    object(
        "kustomize.toolkit.fluxcd.io/v1",
        "Kustomization",
        name,
        &spec,
    )
}

/// Whatever `--env` leaves unread, it gives that environment of a full run, or there is none.
#[track_caller]
fn assert_same_as_full_run(files: &[(&str, &str)], name: &str) {
    let sandbox = Sandbox::with(files);
    let all = sandbox.pdbops("check --format json").json();
    let mut environments = all["environments"].as_array().unwrap().iter();
    let alone = sandbox.pdbops(&format!("check --format json --env {name}"));
    match environments.find(|it| it["name"] == name) {
        Some(expected) => {
            for key in ["workloads", "findings", "sources"] {
                assert_eq!(alone.json()["environments"][0][key], expected[key]);
            }
        }
        None => drop(alone.exits(2).says("unknown environment")),
    }
}

#[test]
fn one_environment_is_the_same_as_in_a_full_run() {
    let (web, api) = (deployment("web", 3), deployment("api", 3));
    let apps = flux("apps", "apps");

    let helmfile = "environments: {prod: {}, staging: {}}\n---\n\
                    releases: [{name: api, namespace: shop, chart: ./chart}]";
    let with_namesake = [
        ("prod/apps.yaml", &*apps),
        ("staging/apps.yaml", &apps),
        ("apps/web.yaml", &web),
        ("helmfile.yaml", helmfile),
        ("chart/Chart.yaml", CHART),
        ("chart/templates/api.yaml", &api),
    ];
    assert_same_as_full_run(&with_namesake, "prod");

    let only_cluster = [
        ("clusters/prod/apps.yaml", &*apps),
        ("apps/web.yaml", &web),
        ("examples/flux/apps.yaml", &flux("demo", "examples/app")),
        ("examples/app/api.yaml", &api),
        (
            "other/kustomization.yaml",
            "resources: ['https://example.invalid/x?ref=v1']",
        ),
    ];
    assert_same_as_full_run(&only_cluster, "clusters/prod");

    let deployed_by_another = [
        ("flux/hub/tenant.yaml", &*flux("tenant", "flux/tenant")),
        ("flux/tenant/apps.yaml", &apps),
        ("apps/web.yaml", &web),
    ];
    assert_same_as_full_run(&deployed_by_another, "flux/tenant");

    let json_patch = "patches: [{target: {kind: Kustomization}, \
                      patch: '[{op: replace, path: /spec/path, value: flux/tenant}]'}]";
    let replacement = "commonAnnotations: {to: flux/tenant}\n\
                       replacements: [{\
                       source: {kind: Kustomization, fieldPath: metadata.annotations.to}, \
                       targets: [{select: {kind: Kustomization}, fieldPaths: [spec.path]}]}]";
    for redirect in [json_patch, replacement] {
        let hub = format!("resources: [tenant.yaml]\n{redirect}");
        let redirected_by_another = [
            ("flux/hub/kustomization.yaml", &*hub),
            ("flux/hub/tenant.yaml", &flux("tenant", "placeholder")),
            ("flux/tenant/apps.yaml", &apps),
            ("apps/web.yaml", &web),
        ];
        assert_same_as_full_run(&redirected_by_another, "flux/tenant");
    }

    let app = "resources: [app.yaml]\ncomponents: [../../common]";
    let shared_component = [
        ("apps/web/kustomization.yaml", app),
        ("apps/web/app.yaml", &web),
        ("apps/api/kustomization.yaml", app),
        ("apps/api/app.yaml", &api),
        (
            "common/kustomization.yaml",
            "{kind: Component, commonAnnotations: {a: b}}",
        ),
    ];
    assert_same_as_full_run(&shared_component, "apps/web");
}
