//! Remote bases and other repositories, beside what kustomize fetches by itself.

use crate::support::Sandbox;
use crate::support::chart_server::ChartServer;
use crate::support::gitops::*;
use crate::support::manifests::*;
use crate::support::servers::{Server, TOKEN};

/// A repository that is served with a login.
struct Upstream {
    files: Sandbox,
    url: String,
    server: Server,
}

impl Upstream {
    fn with(files: &[(&str, &str)]) -> Self {
        let files = Sandbox::with(files);
        files.with_origin();
        let server = Server::git(files.top.path().to_owned());
        let url = format!("{}/origin.git", server.url);
        Self { files, url, server }
    }

    fn tag(&self, name: &str) {
        self.files.git(&format!("tag -f -a -m release {name}"));
        self.files.git(&format!("push -q -f origin {name}"));
    }

    /// A GitRepository for it with these fields, and a Kustomization of one of its paths.
    fn through_flux(&self, fields: &str, path: &str) -> String {
        let spec = format!("spec: {{url: '{}', {fields}}}", self.url);
        let pointer = format!("path: {path}, sourceRef: {{kind: GitRepository, name: web}}");
        object(
            "source.toolkit.fluxcd.io/v1",
            "GitRepository",
            "flux-system/web",
            &spec,
        ) + &flux_kustomization("web", &pointer)
    }

    /// A repo whose user has given git the login.
    fn user(&self, files: &[(&str, &str)]) -> Sandbox {
        let sandbox = checkout(files);
        sandbox.git("config --global credential.helper store");
        let login = self.server.url.replace("://", &format!("://git:{TOKEN}@"));
        sandbox.write("../home/.git-credentials", format!("{login}\n"));
        sandbox
    }
}

#[test]
fn a_remote_base_gives_what_kustomize_gives() {
    let files = ChartServer::start();
    files
        .state()
        .files
        .insert("/a/b/api.yaml".to_owned(), unplaced("api", 1).into());
    files
        .state()
        .files
        .insert("/settings.txt".to_owned(), "on".into());
    let component = "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\ncommonAnnotations: {tier: gold}";
    let upstream = Upstream::with(&[
        (
            "base/kustomization.yaml",
            "resources: [web.yaml]\nconfigMapGenerator: [{name: web, literals: [a=1]}]",
        ),
        ("base/web.yaml", &unplaced("web", 8)),
        (
            "shop/kustomization.yaml",
            &format!(
                "resources: [../base, '{}/a/b/api.yaml']\nnamePrefix: shop-",
                files.url
            ),
        ),
        ("gold/kustomization.yaml", component),
    ]);
    upstream.tag("v1.0.0");
    let (url, settings) = (&upstream.url, format!("{}/settings.txt", files.url));
    let overlay = format!(
        "resources: ['{url}//shop?ref=v1.0.0']\ncomponents: ['{url}/gold?ref=main']\n\
         configMapGenerator: [{{name: web, behavior: merge, literals: [b=2], files: ['{settings}']}}]\n\
         patches: [{{target: {{kind: Deployment, name: web}}, patch: '- {{op: replace, path: /spec/replicas, value: 1}}'}}]"
    );
    let sandbox = upstream.user(&[("prod/kustomization.yaml", &overlay)]);

    let own = sandbox.run("kustomize build prod").ok().out;
    assert!(
        own.contains("name: shop-web") && !own.contains("replicas: 8"),
        "{own}"
    );
    for _ in ["cold", "warm"] {
        assert_eq!(
            sandbox.pdbops("inject prod --remote").ok().out,
            format!("---\n{own}")
        );
    }

    // A host that the base names needs to be listed too.
    sandbox.write(
        "pdbops.yaml",
        format!("remote: ['{}']", upstream.server.url.replace("http://", "")),
    );
    files.take_count("");
    assert!(
        sandbox
            .not_visible("")
            .concat()
            .contains("a/b/api.yaml was not fetched")
    );
    assert_eq!(files.take_count(""), 0);
}

#[test]
fn a_remote_base_is_held_to_the_rules_of_a_local_one() {
    let upstream = Upstream::with(&[
        (
            "flag/kustomization.yaml",
            "helmCharts: [{name: app, releaseName: --post-renderer=touch}]",
        ),
        (
            "escape/kustomization.yaml",
            "resources: [../../../../../../../../etc/hostname]",
        ),
        (
            "local/kustomization.yaml",
            "resources: ['file:///srv/other//base']",
        ),
    ]);
    upstream.files.chart("flag/charts/app", 3);
    upstream.files.write(
        "loop/kustomization.yaml",
        format!("resources: ['{}//loop']", upstream.url),
    );
    upstream.files.publish();
    for (path, problem) in [
        ("flag", "would take it for a flag"),
        ("escape", "is outside the repository"),
        ("local", "it is on this machine"),
        ("loop", "includes itself"),
        ("gone", "has no kustomization"),
    ] {
        let sandbox = upstream.user(&[(
            "kustomization.yaml",
            &format!("resources: ['{}//{path}']", upstream.url),
        )]);
        sandbox.pdbops("inject . --remote").exits(2).says(problem);
    }
}

#[test]
fn each_kind_of_revision_is_resolved_as_its_deployer_does() {
    let upstream = Upstream::with(&[("web/web.yaml", &unplaced("web", 2))]);
    let first = upstream.files.git("rev-parse HEAD").trim().to_owned();
    for (replicas, tag) in [
        (3, "v1.2.0"),
        (4, "v1.10.0"),
        (5, "v2.0.0-rc.1"),
        (6, "other"),
    ] {
        upstream
            .files
            .write("web/web.yaml", unplaced("web", replicas));
        upstream.files.publish();
        upstream.tag(tag);
    }
    upstream
        .files
        .git("push -q origin v1.2.0^{}:refs/heads/master");
    let sandbox = upstream.user(&[]);
    let size = || {
        sandbox
            .seen("--remote")
            .concat()
            .rsplit('=')
            .next()
            .unwrap()
            .to_owned()
    };

    for (revision, expected) in [
        ("1.*", "4"),
        (">=1.0.0-0", "5"),
        ("v1.2.0", "3"),
        ("HEAD", "6"),
        (&first, "2"),
        (&first[..8], "2"),
    ] {
        sandbox.write(
            "apps.yaml",
            application(
                "web",
                &upstream.url,
                &format!("path: web, targetRevision: '{revision}'"),
            ),
        );
        assert_eq!(size(), expected, "{revision}");
    }
    for (reference, expected) in [
        ("semver: '~1.2'", "3"),
        ("", "3"),
        ("branch: main", "6"),
        ("branch: main, tag: v1.10.0", "4"),
    ] {
        let fields = format!("ref: {{{reference}}}");
        sandbox.write("apps.yaml", upstream.through_flux(&fields, "web"));
        assert_eq!(size(), expected, "{reference}");
    }
    upstream.tag("v1.10.0");
    assert_eq!(size(), "6");
}

#[test]
fn argo_cd_gets_submodules_and_flux_only_if_it_asks() {
    let upstream = Upstream::with(&[("web.yaml", &unplaced("web", 3))]);
    let (files, commit) = (&upstream.files, upstream.files.git("rev-parse HEAD"));
    files.remove("web.yaml");
    files.write(
        ".gitmodules",
        "[submodule \"web\"]\npath = apps/web\nurl = ../origin.git\n",
    );
    files.write("apps/api.yaml", unplaced("api", 2));
    files.git("add -A");
    files.git(&format!(
        "update-index --add --cacheinfo 160000,{},apps/web",
        commit.trim()
    ));
    files.git("commit -q -m submodule");
    files.git("push -q origin main");

    let sandbox = upstream.user(&[(
        "apps.yaml",
        &application(
            "web",
            &upstream.url,
            "path: apps, directory: {recurse: true}",
        ),
    )]);
    assert_eq!(sandbox.seen("--remote"), [".: shop/api=2 shop/web=3"]);
    for (field, expected) in [("true", ".: api=2 web=3"), ("false", ".: api=2")] {
        let fields = format!("ref: {{branch: main}}, recurseSubmodules: {field}");
        sandbox.write("apps.yaml", upstream.through_flux(&fields, "apps"));
        assert_eq!(sandbox.seen("--remote"), [expected]);
    }
}

#[test]
fn a_fetched_repository_s_sourceignore_counts() {
    let upstream = Upstream::with(&[
        (".sourceignore", "apps/old.yaml"),
        ("apps/old.yaml", &unplaced("old", 2)),
        ("apps/web.yaml", &unplaced("web", 3)),
    ]);
    let apps = upstream.through_flux("ref: {branch: main}", "apps");
    let sandbox = upstream.user(&[("apps.yaml", &apps)]);
    assert_eq!(sandbox.seen("--remote"), [".: web=3"]);
}

#[test]
fn kustomize_itself_fetches_nothing_that_is_not_allowed() {
    let server = ChartServer::start();
    let url = format!("{}/file.yaml", server.url);
    let plugin = format!(
        "{{apiVersion: builtin, kind: PatchTransformer, metadata: {{name: a}}, path: '{url}'}}"
    );
    let older = format!(
        "helmChartInflationGenerator: [{{chartName: web, chartRepoUrl: '{}'}}]",
        server.url
    );
    for kustomization in [
        &format!("Resources: ['{url}']"),
        &format!("patches: [{{Path: '{url}'}}]"),
        "transformers: [../plugins]",
        "transformers: [../plugins/list.yaml]",
        &older,
    ] {
        let sandbox = Sandbox::with(&[
            ("web/kustomization.yaml", kustomization),
            ("plugins/kustomization.yaml", "resources: [patch.yaml]"),
            ("plugins/patch.yaml", &plugin),
            (
                "plugins/list.yaml",
                &format!("{{apiVersion: v1, kind: List, items: [{plugin}]}}"),
            ),
        ]);
        assert_eq!(sandbox.not_visible("web").len(), 1, "{kustomization}");
        assert_eq!(server.take_count(""), 0, "{kustomization}");
    }
}
