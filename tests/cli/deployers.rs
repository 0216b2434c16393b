//! Which repository, cluster and files Argo CD and Flux objects mean, as far as that needs no renderer.

use crate::support::Sandbox;
use crate::support::gitops::*;
use crate::support::manifests::*;
use crate::support::servers::{Server, TOKEN};

const OTHER: &str = "https://git.example/other/deploy.git";

fn with_applications(applications: &[String]) -> Sandbox {
    checkout(&[
        ("argocd/apps.yaml", &applications.concat()),
        ("web/web.yaml", &unplaced("web", 3)),
        ("api/api.yaml", &unplaced("api", 4)),
    ])
}

#[test]
fn a_path_belongs_to_its_repository() {
    let sandbox = with_applications(&[
        application("web", ORIGIN, "path: web"),
        application("api", OTHER, "path: api"),
    ]);
    assert_eq!(sandbox.seen(""), [".: api=4", "argocd: shop/web=3"]);
    assert_eq!(
        sandbox.not_visible(""),
        [format!(
            "Application api points at api in {OTHER}, which was not fetched"
        )]
    );

    for spelling in [
        "git@git.example:shop/deploy.git",
        "git@git.example/shop/deploy",
        "https://token@git.example/Shop/deploy/",
        "ssh://git@ssh.git.example:443/shop/deploy",
    ] {
        let apps =
            application("web", ORIGIN, "path: web") + &application("api", spelling, "path: api");
        sandbox.write("argocd/apps.yaml", apps);
        assert_eq!(
            sandbox.seen(""),
            ["argocd: shop/api=4 shop/web=3"],
            "{spelling}"
        );
    }
}

#[test]
fn a_fork_follows_the_paths_that_it_has() {
    let sandbox = with_applications(&[
        application("web", OTHER, "path: web"),
        application("api", OTHER, "path: api"),
    ]);
    assert_eq!(sandbox.seen(""), ["argocd: shop/api=4 shop/web=3"]);
}

#[test]
fn the_config_maps_a_repository_to_a_checkout_that_is_never_edited() {
    let sandbox = with_applications(&[
        application("web", ORIGIN, "path: web"),
        application("api", OTHER, "path: api"),
    ]);
    sandbox.remove("api");
    sandbox.write(
        "pdbops.yaml",
        "repos: [{url: 'git@git.example:other/deploy', path: ../other}]",
    );
    sandbox
        .pdbops("check")
        .ok()
        .says("has no checkout at ../other");

    let theirs = deployment("api", 7) + &budget("api", "minAvailable: 7", "api");
    sandbox.write("../other/api/api.yaml", &theirs);
    assert_eq!(sandbox.seen(""), ["argocd: shop/api=7 shop/web=3"]);
    sandbox
        .pdbops("write --fix")
        .says("@git.example/other/deploy/api/api.yaml");
    assert_eq!(sandbox.read("../other/api/api.yaml"), theirs);
}

#[test]
fn remote_fetches_another_repository_at_its_revision() {
    let other = Sandbox::with(&[("api/api.yaml", &unplaced("api", 5))]);
    other.with_origin();
    other.git("push -q origin main:refs/tags/v1.0.0");
    other.write("api/api.yaml", unplaced("api", 8));
    other.run("ln -s /etc/passwd api/outside.yaml").ok();
    other.publish();
    let server = Server::git(other.top.path().to_owned());
    let url = format!(
        "{}/origin.git",
        server.url.replace("://", &format!("://git:{TOKEN}@"))
    );

    let sandbox = with_applications(&[
        application("web", ORIGIN, "path: web"),
        application("api", &url, "path: api"),
    ]);
    sandbox.remove("api");
    assert_eq!(sandbox.seen(""), ["argocd: shop/web=3"]);
    assert_eq!(sandbox.seen("--remote"), ["argocd: shop/api=8 shop/web=3"]);
    sandbox
        .pdbops("check --remote")
        .says("outside.yaml leads to no file here")
        .never_says(TOKEN);

    sandbox.edit(
        "argocd/apps.yaml",
        "path: api",
        "path: api, targetRevision: v1.0.0",
    );
    assert_eq!(sandbox.seen("--remote"), ["argocd: shop/api=5 shop/web=3"]);
    sandbox.edit("argocd/apps.yaml", "v1.0.0", "gone");
    sandbox
        .pdbops("check --remote")
        .ok()
        .says("which cannot be fetched")
        .never_says(TOKEN);

    sandbox.edit(
        "argocd/apps.yaml",
        &url,
        &format!("file://{}", other.outside("origin.git")),
    );
    sandbox.edit("argocd/apps.yaml", "gone", "main");
    assert_eq!(sandbox.seen("--remote"), ["argocd: shop/web=3"]);
}

#[test]
fn push_compares_addresses_with_the_repository_that_it_is_given() {
    let sandbox = Sandbox::with(&[
        ("web/web.yaml", &unplaced("web", 3)),
        ("api/api.yaml", &object("v1", "Service", "api", "")),
    ]);
    let origin = sandbox.with_origin();
    sandbox.write(
        "argocd/apps.yaml",
        application("web", &origin, "path: web")
            + &application("copy", OTHER, "path: web").replace("shop", "other"),
    );
    sandbox.publish();
    sandbox.pdbops("push --branch main").ok();
    assert_eq!(
        sandbox.fetched("ls-tree -d --name-only origin/main pdbs/"),
        "pdbs/shop"
    );
}

fn for_each_cluster(selector: &str) -> Sandbox {
    let set = application_set(&format!(
        "generators: [{{clusters: {{{selector}}}}}], template: {{metadata: {{name: 'web-{{{{name}}}}'}}, \
         spec: {{source: {{path: web}}, destination: {{server: '{{{{server}}}}', namespace: shop}}}}}}"
    ));
    checkout(&[
        ("argocd/set.yaml", &set),
        ("web/web.yaml", &unplaced("web", 3)),
    ])
}

#[test]
fn clusters_that_nothing_registers_are_not_visible_until_the_config_lists_them() {
    let sandbox = for_each_cluster("");
    assert_eq!(sandbox.seen(""), ["argocd: shop/web=3"]);
    sandbox
        .pdbops("check")
        .says("list them under `clusters` in pdbops.yaml");

    let sandbox = for_each_cluster("selector: {matchLabels: {env: prod}}");
    let clusters = "clusters:\n- {name: east, labels: {env: prod}}\n- {name: west, server: 'https://west.example', labels: {env: prod}}\n- {name: lab}";
    sandbox.write("pdbops.yaml", clusters);
    assert_eq!(
        sandbox.seen(""),
        ["argocd@east: shop/web=3", "argocd@west: shop/web=3"]
    );
    assert_eq!(sandbox.not_visible(""), [""; 0]);
}

#[test]
fn a_sealed_or_external_secret_registers_a_cluster() {
    let template =
        "template: {metadata: {labels: {argocd.argoproj.io/secret-type: cluster, env: prod}}}";
    let sandbox = for_each_cluster("selector: {matchLabels: {env: prod}}");
    let secrets = [
        object(
            "bitnami.com/v1alpha1",
            "SealedSecret",
            "argocd/east",
            &format!("spec: {{{template}}}"),
        ),
        object(
            "external-secrets.io/v1",
            "ExternalSecret",
            "argocd/west",
            &format!("spec: {{target: {{{template}}}}}"),
        ),
    ];
    sandbox.write("argocd/clusters.yaml", secrets.concat());
    let seen = sandbox.seen("");
    assert_eq!(
        Vec::from_iter(seen.iter().filter_map(|it| it.split(':').next())),
        ["argocd@east", "argocd@west"]
    );
}

#[test]
fn a_cluster_is_one_environment_under_its_name_and_its_url() {
    let secret = "---\napiVersion: v1\nkind: Secret\nmetadata: {name: s, labels: {argocd.argoproj.io/secret-type: cluster}}\n\
        data: {name: ZWFzdA==, server: aHR0cHM6Ly9lLmV4YW1wbGU=}\n";
    let to = |name: &str, destination: &str| {
        application(name, ORIGIN, &format!("path: {name}")).replace(
            "namespace: shop",
            &format!("namespace: shop, {destination}"),
        )
    };
    let sandbox = with_applications(&[
        secret.to_owned(),
        to("web", "name: in-cluster"),
        to("api", "server: 'https://e.example'"),
    ]);
    assert_eq!(
        sandbox.seen(""),
        ["argocd: shop/web=3", "argocd@e.example: shop/api=4"]
    );

    sandbox.write("db/db.yaml", unplaced("db", 5));
    sandbox.write("argocd/db.yaml", to("db", "name: east"));
    assert_eq!(sandbox.seen("")[1], "argocd@east: shop/api=4 shop/db=5");
    sandbox.write(
        "pdbops.yaml",
        "environments: [{name: e, paths: [argocd], destination: 'https://e.example'}]",
    );
    assert_eq!(sandbox.seen(""), ["e: shop/api=4 shop/db=5"]);
}

#[test]
fn a_generator_that_cannot_be_known_or_that_argo_cd_refuses_deletes_nothing() {
    let template = "template: {metadata: {name: '{{name}}'}, spec: {source: {path: '{{name}}'}, destination: {namespace: shop}}}";
    let list = "{list: {elements: [{name: web}]}}";
    let long_list = |key: &str| {
        let elements = Vec::from_iter((0..3000).map(|it| format!("{{{key}: a{it}}}")));
        format!("{{list: {{elements: [{}]}}}}", elements.join(", "))
    };
    for (generator, cause) in [
        (
            format!("{{matrix: {{generators: [{list}, {{plugin: {{}}}}]}}}}"),
            "the generator `plugin`",
        ),
        (
            format!("{{merge: {{mergeKeys: [name], generators: [{list}, {{clusters: {{}}}}]}}}}"),
            "no Secret in this repo",
        ),
        (
            format!(
                "{{matrix: {{generators: [{list}, {{list: {{elements: [{{name: api}}]}}}}]}}}}"
            ),
            "`name` two values",
        ),
        (
            format!("{{git: {{repoURL: '{OTHER}', directories: [{{path: '*'}}]}}}}"),
            "was not fetched",
        ),
        (
            format!(
                "{{matrix: {{generators: [{}, {}]}}}}",
                long_list("name"),
                long_list("tenant")
            ),
            "more than 20000 Applications",
        ),
        (
            "{list: {elements: [{name: web, size: 3}]}}".to_owned(),
            "not text",
        ),
        (
            "{list: {elements: [{nmae: web}]}}".to_owned(),
            "leaves `{{name}}`",
        ),
    ] {
        let sandbox = with_applications(&[application("api", ORIGIN, "path: api")]);
        sandbox.write(
            "argocd/set.yaml",
            application_set(&format!("generators: [{list}], {template}")),
        );
        sandbox.pdbops("write").ok();

        sandbox.write(
            "argocd/set.yaml",
            application_set(&format!("generators: [{generator}], {template}")),
        );
        sandbox.remove("web");
        sandbox.pdbops("check").says(cause);
        sandbox.pdbops("write").ok();
        assert!(
            sandbox
                .files("pdbs")
                .contains(&"shop/web-pdbops.yaml".to_owned()),
            "{generator}"
        );
    }
}

#[test]
fn go_templates_need_helm_only_where_they_do_more_than_insert_parameters() {
    let set = |name: &str| {
        application_set(&format!(
            "goTemplate: true, generators: [{{git: {{directories: [{{path: web}}]}}}}], template: {{metadata: {{name: '{name}'}}, \
         spec: {{source: {{path: '{{{{ .path.path }}}}'}}, destination: {{namespace: '{{{{index .path.segments 0}}}}'}}}}}}"
        ))
    };
    let mut sandbox = checkout(&[
        ("argocd/set.yaml", &set("{{ .path.basename }}")),
        ("web/web.yaml", &unplaced("web", 3)),
    ]);
    sandbox.set("PATH", "/nowhere");
    assert_eq!(sandbox.seen(""), ["argocd: web/web=3"]);

    sandbox.write("argocd/set.yaml", set("{{ .path.basename | lower }}"));
    sandbox
        .pdbops("check")
        .exits(2)
        .says("need helm, which is not on PATH");
}

#[test]
fn a_missing_program_fails_the_run_unless_only_a_preview_needs_it() {
    let mut sandbox = checkout(&[("web.yaml", &deployment("web", 3))]);
    sandbox.chart("charts/app", 3);
    sandbox.set("PATH", "/nowhere");
    assert_eq!(sandbox.not_visible(""), ["helm is not installed"]);
    sandbox.pdbops("write").ok();

    sandbox.write(
        "helmfile.yaml",
        "releases: [{name: app, chart: ./charts/app}]",
    );
    sandbox
        .pdbops("check")
        .exits(2)
        .says("need helmfile, which is not on PATH");
    sandbox.remove("helmfile.yaml");

    sandbox.write("app.yaml", application("app", ORIGIN, "path: charts/app"));
    sandbox
        .pdbops("check")
        .exits(2)
        .says("need helm, which is not on PATH");
}

#[test]
fn a_hydrator_deploys_its_dry_source_and_jsonnet_is_noted_at_any_depth() {
    let hydrated = application("web", ORIGIN, "path: web, directory: {recurse: true}")
        .replace("source: {", "sourceHydrator: {drySource: {")
        .replace("}, destination", "}}, destination");
    let sandbox = with_applications(&[
        hydrated,
        application(
            "api",
            ORIGIN,
            "path: api, helm: {}, directory: {recurse: false}",
        ),
    ]);
    sandbox.write("web/more/main.jsonnet", "{}");
    sandbox.write(
        "dashboards/main.jsonnet",
        "local g = import 'grafonnet/main.libsonnet'; {}",
    );
    assert_eq!(sandbox.seen(""), ["argocd: shop/api=4 shop/web=3"]);
    assert_eq!(
        sandbox.not_visible(""),
        ["the Jsonnet in web/more/main.jsonnet was not evaluated"]
    );
}

#[test]
fn flux_applies_no_json_and_no_local_config_and_renames_the_namespace() {
    let namespace = annotated(
        &object("v1", "Namespace", "tenant", ""),
        "pdbops.dev/max-unavailable: '1'",
    );
    let local = annotated(
        &budget("local", "maxUnavailable: 2", "web"),
        "config.kubernetes.io/local-config: 'true'",
    );
    let json =
        crate::support::documents(&budget("json", "maxUnavailable: 2", "web"))[0].to_string();
    let sandbox = checkout(&[
        (
            "clusters/prod/apps.yaml",
            &flux_kustomization("apps", "path: ./apps, targetNamespace: shop"),
        ),
        ("apps/all.yaml", &(namespace + &unplaced("web", 8) + &local)),
        ("apps/budget.json", &json),
    ]);
    assert_eq!(
        sandbox.pdbops("render").ok().budgets(),
        ["shop/web-pdbops maxUnavailable=1"]
    );
}

#[test]
fn an_artifact_is_put_together_from_the_repo_s_own_files() {
    let cluster = |stage: &str| {
        let copy = format!(
            "[{{from: '@repo/apps/base/**', to: '@artifact/', exclude: ['*.old.yaml']}}, {{from: '@repo/apps/{stage}', to: '@artifact/more/'}}]"
        );
        let spec = format!(
            "spec: {{sources: [{{alias: repo, kind: GitRepository, name: flux-system}}], artifacts: [{{name: apps, copy: {copy}}}]}}"
        );
        object(
            "source.extensions.fluxcd.io/v1beta1",
            "ArtifactGenerator",
            "flux-system/all",
            &spec,
        ) + &flux_kustomization(
            "apps",
            "path: ./, sourceRef: {kind: ExternalArtifact, name: apps}",
        )
    };
    let sandbox = checkout(&[
        ("clusters/prod/apps.yaml", &cluster("prod")),
        ("clusters/test/apps.yaml", &cluster("test")),
        ("apps/base/web.yaml", &deployment("web", 3)),
        (
            "apps/base/web.old.yaml",
            &object("v1", "Namespace", "NOT VALID", "").replace("Namespace", "Service"),
        ),
        (
            "apps/prod/api.yaml",
            &(deployment("api", 6) + &budget("api", "minAvailable: 6", "api")),
        ),
        ("apps/test/api.yaml", &deployment("api", 2)),
    ]);
    assert_eq!(
        sandbox.seen(""),
        [
            "clusters/prod: shop/api=6 shop/web=3",
            "clusters/test: shop/api=2 shop/web=3"
        ]
    );
    sandbox
        .pdbops("check")
        .exits(1)
        .says("--> apps/prod/api.yaml:");
    sandbox.pdbops("write --fix --env clusters/prod").ok();
    assert!(
        sandbox
            .read("apps/prod/api.yaml")
            .contains("minAvailable: 5")
    );
}

#[test]
fn a_resource_set_applies_its_resources_for_each_input() {
    let resource = crate::support::documents(&deployment("NAME", 999))[0]
        .to_string()
        .replace("NAME", "<< inputs.name >>")
        .replace("999", "\"<< inputs.size >>\"");
    let spec = format!(
        "spec: {{inputs: [{{name: web, size: '4'}}, {{name: api, size: '6'}}], resources: [{resource}]}}"
    );
    let sandbox = checkout(&[(
        "set.yaml",
        &object("fluxcd.controlplane.io/v1", "ResourceSet", "apps", &spec),
    )]);
    assert_eq!(sandbox.seen(""), [".: shop/api=6 shop/web=4"]);

    sandbox.edit(
        "set.yaml",
        "inputs: [",
        "inputsFrom: [{name: pull-requests}], inputs: [",
    );
    assert_eq!(
        sandbox.not_visible(""),
        ["ResourceSet apps takes inputs that the repo alone cannot tell"]
    );
}

#[test]
fn another_revision_of_this_repo_is_pointed_out_for_flux_too() {
    let source = |reference: &str| {
        let spec = format!("spec: {{url: '{ORIGIN}', ref: {{{reference}}}}}");
        object(
            "source.toolkit.fluxcd.io/v1",
            "GitRepository",
            "flux-system/own",
            &spec,
        )
    };
    let web = flux_kustomization(
        "web",
        "path: ./web, sourceRef: {kind: GitRepository, name: own}",
    );
    let sandbox = checkout(&[("web/web.yaml", &deployment("web", 3))]);
    sandbox.write("cluster/all.yaml", source("branch: main") + &web);
    sandbox.pdbops("check").ok().never_says("revision");
    sandbox.write("cluster/all.yaml", source("tag: v1.2.3") + &web);
    sandbox
        .pdbops("check")
        .ok()
        .says("Kustomization flux-system/web deploys the revision v1.2.3");
}

#[test]
fn a_generator_deletes_nothing_for_what_a_sparse_checkout_lacks() {
    let template = "template: {metadata: {name: '{{path.basename}}'}, spec: {source: {path: '{{path}}'}, destination: {namespace: shop}}}";
    for (wanted, left_out) in [
        ("directories: [{path: 'apps/*'}]", "apps/api"),
        ("files: [{path: 'apps/*/*.yaml'}]", "apps/api"),
        ("directories: [{path: 'apps/*'}]", "apps"),
    ] {
        let generator =
            format!("generators: [{{git: {{repoURL: '{ORIGIN}', {wanted}}}}}], {template}");
        let sandbox = checkout(&[
            ("argocd/set.yaml", &application_set(&generator)),
            ("apps/web/web.yaml", &unplaced("web", 3)),
            ("apps/api/api.yaml", &unplaced("api", 4)),
        ]);
        if wanted.starts_with("files") {
            sandbox.edit(
                "argocd/set.yaml",
                "generators:",
                "goTemplate: true, generators:",
            );
            sandbox.edit("argocd/set.yaml", "{{path.basename}}", "{{.path.basename}}");
            sandbox.edit("argocd/set.yaml", "{{path}}", "{{.path.path}}");
        }
        sandbox
            .pdbops("write argocd")
            .ok()
            .says("2 budgets created");
        sandbox.commit();
        sandbox.git(&format!("sparse-checkout set --no-cone /* !/{left_out}/"));
        sandbox.pdbops("write argocd").says("is not checked out");
        assert_eq!(
            sandbox.files("pdbs/shop").len(),
            2,
            "{wanted} without {left_out}"
        );
    }
}

#[test]
fn a_directory_s_glob_that_is_not_valid_gives_no_count() {
    let sandbox = with_applications(&[application(
        "web",
        ORIGIN,
        "path: web, directory: {include: '[x.yaml'}",
    )]);
    sandbox
        .pdbops("plan argocd")
        .says("is no valid glob")
        .never_says("minAvailable");
}
