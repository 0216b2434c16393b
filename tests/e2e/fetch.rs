//! Charts from repositories and registries, with Helm 3 and 4.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Barrier};

use serde_json::json;

use crate::support::chart_server::{ChartServer, digest, packaged};
use crate::support::gitops::*;
use crate::support::manifests::*;
use crate::support::programs::tools;
use crate::support::servers::{Listener, Reply, Server};
use crate::support::{Sandbox, list};

fn with_each_helm(test: impl Fn(&Sandbox, &ChartServer)) {
    for helm in ["main", "helm-3"] {
        let mut sandbox = Sandbox::new();
        let path = std::env::var("PATH").unwrap();
        sandbox.set("PATH", &format!("{}:{path}", tools(helm)));
        test(&sandbox, &ChartServer::start());
    }
}

fn from_index(url: &str, name: &str, version: &str) -> String {
    application(
        name,
        url,
        &format!("chart: {name}, targetRevision: '{version}'"),
    )
}

fn from_registry(host: &str, name: &str, reference: &str) -> String {
    let source = format!(
        "spec: {{url: 'oci://{host}/charts/{name}', insecure: true, ref: {{{reference}}}}}"
    );
    let release = format!("spec: {{chartRef: {{kind: OCIRepository, name: {name}}}}}");
    let name = format!("shop/{name}");
    object(
        "source.toolkit.fluxcd.io/v1",
        "OCIRepository",
        &name,
        &source,
    ) + &object("helm.toolkit.fluxcd.io/v2", "HelmRelease", &name, &release)
}

#[test]
fn the_user_s_logins_are_used_and_never_shown() {
    with_each_helm(|sandbox, server| {
        server.publish("web", "1.0.0", 3, &[]);
        server.publish("api", "1.0.0", 4, &["latest"]);
        server.state().login = Some("ci:open-sesame".to_owned());
        sandbox.write(
            "apps.yaml",
            from_index(&server.url, "web", "1.0.0")
                + &from_registry(&server.host, "api", "tag: latest"),
        );
        sandbox
            .pdbops("check --remote")
            .exits(2)
            .says("401")
            .says("helm repo add");

        let login = "--username ci --password open-sesame";
        sandbox
            .run(&format!("helm repo add private {}/ {login}", server.url))
            .ok();
        sandbox
            .run(&format!(
                "helm registry login {} --plain-http {login}",
                server.host
            ))
            .ok();
        assert_eq!(sandbox.seen("--remote"), [".: shop/api=4 shop/web=3"]);
        sandbox
            .pdbops("check --remote --no-cache -vv")
            .ok()
            .never_says("open-sesame");
    });
}

#[test]
fn an_index_is_read_once_and_a_range_is_reported() {
    with_each_helm(|sandbox, server| {
        for (version, replicas) in [("1.0.0", 2), ("1.4.0", 3), ("1.5.0-rc.1", 4), ("2.0.0", 5)] {
            ["web", "api", "db"]
                .iter()
                .for_each(|name| server.publish(name, version, replicas, &[]));
        }
        let ranges = [
            ("web", "^1.0"),
            ("api", ">=1.0.0-0, <2.0.0-0"),
            ("db", "v1.0.0"),
        ];
        sandbox.write(
            "apps.yaml",
            ranges
                .map(|(name, range)| from_index(&server.url, name, range))
                .concat(),
        );
        assert_eq!(
            sandbox.seen("--remote"),
            [".: shop/api=4 shop/db=2 shop/web=3"]
        );
        assert_eq!(
            (server.take_count("index.yaml"), server.take_count(".tgz")),
            (1, 3)
        );

        let source = format!("{}/web", server.url);
        sandbox
            .pdbops("check --remote")
            .says(&format!("The range ^1.0 of {source} is 1.4.0."));
        assert_eq!(
            (server.take_count("index.yaml"), server.take_count(".tgz")),
            (1, 0)
        );
        let roots = sandbox.pdbops("check --remote --format json").all("roots");
        let resolved = Vec::from_iter(roots.iter().flat_map(|root| list(&root["resolved"])));
        assert_eq!(resolved.len(), 2);
        assert!(
            resolved.contains(&&json!({"source": source, "range": "^1.0", "version": "1.4.0"}))
        );

        sandbox.write("apps.yaml", from_index(&server.url, "web", "${VERSION}"));
        sandbox
            .pdbops("check --remote")
            .ok()
            .says("holds a value that is not in the repo");

        sandbox.write("apps.yaml", from_index(&server.url, "web", "3.x"));
        sandbox
            .pdbops("check --remote")
            .exits(2)
            .says("no version that matches `3.x`");
    });
}

#[test]
fn an_oci_repository_s_ref_is_taken_as_flux_takes_it() {
    with_each_helm(|sandbox, server| {
        server.publish("web", "1.0.0", 2, &["latest"]);
        server.publish("web", "1.1.0-rc.1", 3, &["stable"]);
        server.publish("web", "1.2.0", 4, &[]);
        server.publish("web", "v2.0.0", 5, &[]);
        server.publish("web", "v2.1.0", 6, &[]);
        let first = digest(&server.state().files["/v2/charts/web/manifests/1.0.0"]);
        for (reference, replicas) in [
            (String::new(), 2),
            ("tag: stable".to_owned(), 3),
            ("tag: stable, semver: '1.x'".to_owned(), 4),
            ("semver: '>=1.0.0-0', semverFilter: '.*-rc.*'".to_owned(), 3),
            ("semver: '1.2'".to_owned(), 4),
            ("semver: '2.0.0'".to_owned(), 5),
            ("semver: '>=1.0.0'".to_owned(), 6),
            (format!("semver: '1.x', digest: '{first}'"), 2),
            (format!("tag: '1.2.0@{first}'"), 2),
        ] {
            sandbox.write("web.yaml", from_registry(&server.host, "web", &reference));
            assert_eq!(
                sandbox.seen("--remote"),
                [format!(".: shop/web={replicas}")],
                "{reference}"
            );
        }
        sandbox.write("web.yaml", from_registry(&server.host, "web", "tag: gone"));
        sandbox
            .pdbops("check --remote")
            .exits(2)
            .says("web:gone: not found");
    });
}

#[test]
fn tags_are_listed_page_by_page_with_a_token_for_the_user_s_login() {
    with_each_helm(|sandbox, server| {
        for (version, replicas) in [("v1.0.0", 2), ("v1.1.0", 3), ("v1.2.0", 4), ("v2.0.0", 5)] {
            server.publish("web", version, replicas, &[]);
        }
        server.state().login = Some("ci:open-sesame".to_owned());
        sandbox.write(
            "web.yaml",
            from_registry(&server.host, "web", "semver: 1.x"),
        );
        let login = "--plain-http --username ci --password open-sesame";
        sandbox
            .run(&format!("helm registry login {} {login}", server.host))
            .ok();
        assert_eq!(sandbox.seen("--remote"), [".: shop/web=4"]);

        server.state().token_url = Some(format!("{}/token", server.url));
        assert_eq!(sandbox.seen("--remote --no-cache"), [".: shop/web=4"]);
        assert!(server.take_count("/token") > 0);
    });
}

#[test]
fn a_version_that_moves_is_followed_and_one_that_cannot_be_asked_for_is_kept() {
    with_each_helm(|sandbox, server| {
        sandbox.write(
            "apps.yaml",
            from_index(&server.url, "web", "1.0.0")
                + &from_registry(&server.host, "api", "tag: 1.0.0"),
        );
        for replicas in [3, 5] {
            ["web", "api"]
                .iter()
                .for_each(|name| server.publish(name, "1.0.0", replicas, &[]));
            assert_eq!(
                sandbox.seen("--remote"),
                [format!(".: shop/api={replicas} shop/web={replicas}")]
            );
        }
        server.take_count("");
        sandbox.pdbops("check --remote").ok();
        assert_eq!(server.take_count("/blobs/") + server.take_count(".tgz"), 0);

        server.state().files.clear();
        assert_eq!(sandbox.seen("--remote"), [".: shop/api=5 shop/web=5"]);
        sandbox
            .pdbops("check --remote")
            .says("using the cached copy of the chart web");
    });
}

#[test]
fn what_is_damaged_or_too_large_is_not_used() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::start());
    server.publish("web", "1.0.0", 3, &[]);
    sandbox.write("web.yaml", from_index(&server.url, "web", "1.0.0"));
    sandbox
        .pdbops("write --remote")
        .ok()
        .says("1 budget created");

    for file in sandbox.files("../home/.cache/pdbops") {
        let path = sandbox.dir.join("../home/.cache/pdbops").join(file);
        let bytes = std::fs::read(&path).unwrap();
        std::fs::write(path, &bytes[..bytes.len() / 2]).unwrap();
    }
    assert_eq!(sandbox.seen("--remote"), [".: shop/web=3"]);

    server.state().files.insert(
        "/web-1.0.0.tgz".to_owned(),
        packaged("web", "1.0.0", 9, &[]),
    );
    sandbox
        .pdbops("write --remote --no-cache")
        .exits(2)
        .says("does not have the digest that the index gives");

    let zeros = vec![0; 101 << 20];
    server.publish_archive(
        "web",
        "1.0.0",
        packaged("web", "1.0.0", 9, &[("zeros", &zeros)]),
        &[],
    );
    sandbox
        .pdbops("write --remote")
        .exits(2)
        .says("larger than 100 MiB");
    assert!(
        sandbox
            .read("pdbs/shop/web-pdbops.yaml")
            .contains("minAvailable: 2")
    );
}

#[test]
fn a_passing_fault_is_tried_again_and_a_silent_host_is_given_up_once() {
    with_each_helm(|sandbox, server| {
        server.publish("web", "1.0.0", 3, &[]);
        for apps in [
            from_index(&server.url, "web", "1.0.0"),
            from_registry(&server.host, "web", "tag: 1.0.0"),
        ] {
            sandbox.write("apps.yaml", apps);
            server.state().failures = 2;
            assert_eq!(sandbox.seen("--remote --no-cache"), [".: shop/web=3"]);
        }
    });

    let connections = Arc::new(AtomicUsize::new(0));
    let counted = connections.clone();
    let silent = Listener::start(move |mut stream| {
        counted.fetch_add(1, Ordering::SeqCst);
        let _ = std::io::copy(&mut stream, &mut std::io::sink());
    });
    let apps = ["a", "b", "c", "d"].map(|name| {
        from_index(
            &format!("http://127.0.0.1:{}/{name}", silent.port),
            name,
            "1.0.0",
        )
    });
    let sandbox = Sandbox::with(&[("apps.yaml", &apps.concat())]);
    sandbox
        .pdbops("check --remote --timeout 2")
        .exits(2)
        .says("4 failed");
    assert_eq!(connections.load(Ordering::SeqCst), 1);
}

#[test]
fn charts_are_fetched_side_by_side_even_with_one_job() {
    let (sandbox, charts) = (Sandbox::new(), ChartServer::start());
    let names = ["a", "b", "c", "d"];
    names
        .iter()
        .for_each(|name| charts.publish(name, "1.0.0", 2, &[]));

    // It gives no archive until all have been asked for.
    let (files, all_waiting) = (charts.state().files.clone(), Barrier::new(names.len()));
    let server = Server::start(move |request| {
        if request.path.ends_with(".tgz") {
            all_waiting.wait();
        }
        Reply {
            status: 200,
            headers: Vec::new(),
            body: files[&request.path].clone(),
        }
    });
    sandbox.write(
        "apps.yaml",
        names
            .map(|name| from_index(&server.url, name, "1.0.0"))
            .concat(),
    );
    assert_eq!(
        sandbox.seen("--remote --jobs 1 --timeout 30"),
        [".: shop/a=2 shop/b=2 shop/c=2 shop/d=2"]
    );
}

#[test]
fn the_config_allows_hosts_and_a_pull_request_cannot_add_one() {
    let (listed, other) = (ChartServer::start(), ChartServer::start());
    listed.publish("web", "1.0.0", 3, &[]);
    other.publish("api", "1.0.0", 4, &[]);
    let sandbox = checkout(&[("web.yaml", &from_index(&listed.url, "web", "1.0.0"))]);
    sandbox.pdbops("init").ok();
    assert_eq!(listed.take_count(""), 0);
    assert_eq!(sandbox.seen(""), [".: shop/web=3"]);
    sandbox.commit();

    sandbox.write("api.yaml", from_index(&other.url, "api", "1.0.0"));
    assert_eq!(sandbox.seen(""), [".: shop/web=3"]);
    sandbox.edit(
        "pdbops.yaml",
        "remote:\n",
        &format!("remote:\n  - '{}'\n", other.host),
    );
    for flags in ["", "--config pdbops.yaml"] {
        sandbox
            .pdbops(&format!("check --since HEAD {flags}"))
            .ok()
            .says("`remote` does not list it at HEAD");
    }
    assert_eq!(other.take_count(""), 0);
    assert_eq!(sandbox.seen(""), [".: shop/api=4 shop/web=3"]);

    sandbox.write(
        "pdbops.yaml",
        "remote: ['https://bot:hunter2@charts.example']",
    );
    sandbox
        .pdbops("check")
        .exits(2)
        .says("pdbops.yaml:1:")
        .says("give only a host")
        .never_says("hunter2");
}

#[test]
fn each_alias_of_a_dependency_gets_its_own_locked_version() {
    with_each_helm(|sandbox, server| {
        for (version, replicas) in [("1.0.0", 2), ("2.0.0", 4)] {
            server.publish("web", version, replicas, &[]);
        }
        let need = |alias, version| json!({"name": "web", "alias": alias, "version": version, "repository": server.url});
        let chart = json!({"apiVersion": "v2", "name": "shop", "version": "1.0.0", "dependencies": [need("blue", "1.x"), need("green", "2.x")]});
        sandbox.write("chart/Chart.yaml", chart.to_string());
        sandbox.run("helm dependency update chart").ok();
        sandbox.remove("chart/charts");
        server.publish("web", "1.1.0", 3, &[]);
        server.publish("web", "2.1.0", 5, &[]);

        assert_eq!(sandbox.seen("chart --remote"), ["chart: blue=2 green=4"]);
        sandbox.remove("chart/Chart.lock");
        assert_eq!(sandbox.seen("chart --remote"), ["chart: blue=3 green=5"]);
    });
}

#[test]
fn a_copy_of_another_version_counts_only_if_git_has_it() {
    with_each_helm(|sandbox, server| {
        server.publish("web", "2.0.0", 5, &[]);
        let need = json!({"name": "web", "version": "2.0.0", "repository": server.url});
        let chart =
            json!({"apiVersion": "v2", "name": "shop", "version": "1.0.0", "dependencies": [need]});
        sandbox.write("chart/Chart.yaml", chart.to_string());
        sandbox.write(
            "chart/charts/web-1.0.0.tgz",
            packaged("web", "1.0.0", 2, &[]),
        );
        sandbox.git("init -q");
        assert_eq!(sandbox.seen("chart --remote"), ["chart: web=2"]);
        sandbox.write(".gitignore", "*.tgz");
        assert_eq!(sandbox.seen("chart --remote"), ["chart: web=5"]);
    });
}

#[test]
fn no_schema_leads_to_the_network() {
    with_each_helm(|sandbox, server| {
        let schema = json!({"$id": format!("{}/values.schema.json", server.url), "properties": {"pod": {"$ref": "pod.json"}}}).to_string();
        let inner = packaged(
            "inner",
            "1.0.0",
            4,
            &[("values.schema.json", schema.as_bytes())],
        );
        sandbox.chart("app", 3);
        sandbox.write(
            "app/charts/outer-1.0.0.tgz",
            packaged("outer", "1.0.0", 2, &[("charts/inner-1.0.0.tgz", &inner)]),
        );
        sandbox.write(
            "built/kustomization.yaml",
            "helmGlobals: {chartHome: ..}\nhelmCharts: [{name: app, releaseName: web}]",
        );
        for flags in ["app --release web", "app --release web --remote"] {
            assert_eq!(sandbox.seen(flags), ["app: inner=4 outer=2 web=3"]);
        }
        assert_eq!(sandbox.seen("built"), ["built: inner=4 outer=2 web=3"]);
        for unusual in [
            format!("\u{feff}{schema}"),
            json!({"$schema": format!("{}/?://json-schema.org/", server.url)}).to_string(),
        ] {
            sandbox.write("app/values.schema.json", unusual);
            sandbox.pdbops("check app").ok();
        }
        assert_eq!(server.take_count(""), 0);
    });
}

#[test]
fn each_way_to_name_a_chart_finds_it() {
    let (sandbox, server) = (Sandbox::new(), ChartServer::start());
    server.publish("web", "2.0.0", 3, &[]);
    sandbox.chart("built/charts/web", 8);
    let entry = format!("{{name: web, repo: '{}', version: 2.0.0}}", server.url);
    sandbox.write("built/kustomization.yaml", format!("helmCharts: [{entry}]"));
    assert_eq!(sandbox.seen("built --remote"), ["built: web=3"]);

    sandbox.write(
        "listed/helmfile.yaml",
        format!(
            "releases: [{{name: web, namespace: shop, chart: '{}/web-2.0.0.tgz'}}]",
            server.url
        ),
    );
    assert_eq!(sandbox.seen("listed --remote"), ["listed: shop/web=3"]);

    // Argo CD has no field for a registry without TLS, so only the address that it gives is checked.
    for source in ["chart: web", "path: ."] {
        sandbox.write(
            "argo/web.yaml",
            application("web", "oci://registry.example/charts/web", source),
        );
        assert_eq!(
            sandbox.not_visible("argo"),
            ["the chart web from oci://registry.example/charts was not fetched"]
        );
    }
}
