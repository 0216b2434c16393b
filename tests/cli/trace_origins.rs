//! Which object, deployer and environment of the repo `--trace` takes a live one to come from.

use serde_json::Value;

use crate::support::dump::{Dump, fields, merged};
use crate::support::gitops::{ORIGIN, application, checkout, flux_kustomization};
use crate::support::manifests::*;
use crate::support::traced::*;

#[test]
fn an_object_goes_by_its_deployer_and_a_namesake_is_never_edited() {
    let blocking = || running(3, Some("minAvailable: 3"));
    let with = |metadata: &'static str| marked(blocking(), move |_, _| fields(metadata));
    let own = "in-sync, Application argocd/web, apps/web/budget.yaml";
    let by_name = "in-sync, null, apps/web/budget.yaml";
    let cases = [
        (under("web", blocking()), own),
        (under("argocd_web", blocking()), own),
        (
            under("web", blocking()).with(live_application(
                "git@git.example:shop/deploy",
                "path: ./apps/web/",
                "",
            )),
            own,
        ),
        (with("labels: {app.kubernetes.io/instance: web}"), own),
        (with("labels: {argocd.argoproj.io/instance: web}"), own),
        (blocking(), by_name),
        (
            with(
                "annotations: {argocd.argoproj.io/tracking-id: 'vendor:apps/Deployment:shop/copied-from'}",
            ),
            by_name,
        ),
        (
            under("vendor", blocking()),
            "not-in-repo, Application vendor, null",
        ),
        (
            under("team_web", blocking()),
            "not-in-repo, Application team/web, null",
        ),
        (
            with("labels: {app.kubernetes.io/instance: vendor}"),
            "not-in-repo, Application vendor, null",
        ),
        (
            under("web", blocking()).with(live_application(ORIGIN, "path: apps/other", "")),
            "not-in-repo, Application argocd/web, null",
        ),
        (
            under("web", blocking()).with(live_application(
                "https://git.example/x.git",
                "path: apps/web",
                "",
            )),
            "not-in-repo, Application argocd/web, null",
        ),
        (
            under_flux(blocking()),
            "not-in-repo, Kustomization flux-system/apps, null",
        ),
        (
            with(
                "annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}",
            ),
            "not-in-repo, Helm release shop/web, null",
        ),
    ];
    for (dump, expected) in cases {
        let sandbox = repo(3, Some("minAvailable: 3"));
        assert_eq!(origin(&sandbox, &dump, "budgets"), expected);
        let number = if expected.starts_with("in-sync") {
            "minAvailable=2"
        } else {
            "minAvailable=3"
        };
        assert_eq!(fixed(&sandbox, &dump), number, "{expected}");
    }
}

#[test]
fn an_application_that_only_the_cluster_has_leads_to_its_directory() {
    let manifests = |replicas| {
        deployment("web", replicas) + &budget("web", &format!("minAvailable: {replicas}"), "web")
    };
    let sandbox = checkout(&[
        ("staging/web.yaml", &manifests(2)),
        ("prod/web.yaml", &manifests(3)),
    ]);
    let dump = under("web", running(3, Some("minAvailable: 3")));
    traced(&sandbox, &dump, "check")
        .exits(2)
        .says("shows the deployers of none")
        .says("--env");

    let dump = dump.with(live_application(
        "https://bot:hunter2@git.example/shop/deploy.git",
        "path: prod",
        "",
    ));
    traced(&sandbox, &dump, "write --fix")
        .ok()
        .never_says("hunter2");
    assert!(sandbox.read("prod/web.yaml").contains("minAvailable: 2"));
    assert_eq!(sandbox.read("staging/web.yaml"), manifests(2));
}

#[test]
fn the_environment_is_the_one_whose_deployers_the_cluster_shows() {
    let sandbox = checkout(&[]);
    for name in ["prod", "staging"] {
        sandbox.write(
            &format!("clusters/{name}/apps.yaml"),
            flux_kustomization("apps", &format!("path: ./apps/{name}")),
        );
        sandbox.write(
            &format!("apps/{name}/web.yaml"),
            deployment("web", 4) + &budget("web", "minAvailable: 3", "web"),
        );
    }
    let dump = under_flux(running(3, Some("minAvailable: 3")));
    traced(&sandbox, &dump, "check")
        .exits(2)
        .says("clusters/prod and clusters/staging each have");
    traced(&sandbox, &dump, "check --env clusters/prdo")
        .exits(2)
        .says("unknown environment");
    traced(&sandbox, &dump, "check --env clusters/prod")
        .exits(1)
        .says("apps/prod/web.yaml");

    let live = "apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: apps, namespace: flux-system}";
    let dump = dump.with(fields(&format!("{live}, spec: {{path: apps/staging}}")));
    traced(&sandbox, &dump, "write --fix --env clusters/prod")
        .ok()
        .says("was not edited");
    traced(&sandbox, &dump, "write --fix").ok();
    assert_eq!(
        sandbox.read("apps/prod/web.yaml"),
        deployment("web", 4) + &budget("web", "minAvailable: 3", "web")
    );
    assert!(
        sandbox
            .read("apps/staging/web.yaml")
            .contains("maxUnavailable: 1")
    );
}

#[test]
fn what_git_lacks_is_told_from_what_was_not_read() {
    let sandbox = repo(3, None);
    let dump = under("web", running(3, Some("minAvailable: 3")));
    assert_eq!(
        origin(&sandbox, &dump, "budgets"),
        "differs, Application argocd/web, argocd/web.yaml"
    );
    let run = traced(&sandbox, &dump, "check --format json")
        .says("sync Application argocd/web with pruning");
    assert_eq!(run.errors_and_warnings(), ["blocks-drain", "not-applied"]);

    let hook = dump.clone().patch(
        "PodDisruptionBudget",
        "web",
        "metadata: {uid: a, annotations: {argocd.argoproj.io/hook: Skip}}",
    );
    assert!(origin(&sandbox, &hook, "budgets").starts_with("not-visible"));

    sandbox.write(
        "argocd/web.yaml",
        application(
            "argocd/web",
            "https://charts.example",
            "chart: web, targetRevision: 1.0.0",
        ),
    );
    assert_eq!(
        origin(&sandbox, &dump, "budgets"),
        "not-visible, Application argocd/web, argocd/web.yaml"
    );
    assert_eq!(
        traced(&sandbox, &dump, "check --format json").errors_and_warnings(),
        ["blocks-drain"]
    );
}

/// The Application `web`, as the Application `root` has applied it.
fn child_of_root(source: &str) -> Value {
    let mark = "metadata: {labels: {argocd.argoproj.io/instance: root}}";
    merged(live_application(ORIGIN, source, ""), &fields(mark))
}

#[test]
fn deployers_that_are_alike_in_two_environments_are_told_apart_by_what_deploys_them() {
    let sandbox = repo(3, Some("minAvailable: 2"));
    sandbox.run("rm -r argocd").ok();
    sandbox.write("apps/api/api.yaml", deployment("api", 3));
    sandbox.write(
        "pdbops.yaml",
        "environments: [{name: prod, paths: [prod]}, {name: staging, paths: [staging]}]",
    );
    for (file, name) in [
        ("prod/web.yaml", "web"),
        ("staging/web.yaml", "web"),
        ("staging/api.yaml", "api"),
    ] {
        sandbox.write(
            file,
            application(
                &format!("argocd/{name}"),
                ORIGIN,
                &format!("path: apps/{name}"),
            ),
        );
    }

    // `api` may be staging's, or have just been taken out of prod.
    let mut dump = under("web", running(3, Some("minAvailable: 2")));
    dump.0.extend(
        under(
            "api",
            Dump::of_nodes("n3").run("Deployment", "api", "n3 n3 n3", ""),
        )
        .0,
    );
    traced(&sandbox, &dump, "check")
        .exits(2)
        .says("prod and staging each have");

    let named = |name: &str, application| {
        merged(application, &fields(&format!("metadata: {{name: {name}}}")))
    };
    for name in ["prod", "staging"] {
        let dump = dump
            .clone()
            .with(child_of_root("path: apps/web"))
            .with(named("api", child_of_root("path: apps/api")))
            .with(named(
                "root",
                live_application(ORIGIN, &format!("path: {name}"), ""),
            ));
        let report = traced(&sandbox, &dump, "check --format json").ok().json();
        assert_eq!(report["environments"][0]["name"], name);
    }
}

#[test]
fn an_application_that_was_changed_in_the_cluster_is_not_taken_to_await_a_sync() {
    let changed = live_application(ORIGIN, "path: apps/web, targetRevision: hotfix", "");
    let by = |manager: &str| {
        let entry = format!(
            "metadata: {{managedFields: [{{manager: {manager}, fieldsV1: {{'f:spec': {{'f:source': {{}}}}}}}}]}}"
        );
        merged(changed.clone(), &fields(&entry))
    };
    let dump =
        under("web", running(3, Some("minAvailable: 3"))).patch("Deployment", "web", APPLIED);
    let cases = [
        (by("argocd-server"), "maxUnavailable=1"),
        (changed.clone(), "maxUnavailable=1"),
        // It is as it was applied, so git has moved on.
        (by("argocd-controller"), "minAvailable=3"),
        (
            live_application(
                ORIGIN,
                "path: apps/web, targetRevision: HEAD, directory: {recurse: false}",
                "",
            ),
            "minAvailable=3",
        ),
    ];
    for (live, expected) in cases {
        assert_eq!(
            fixed(&repo(6, Some("minAvailable: 3")), &dump.clone().with(live)),
            expected
        );
    }

    let dump = dump.with(changed);
    let fixed_in_git = repo(3, Some("minAvailable: 2"));
    traced(&fixed_in_git, &dump, "check")
        .says("give Application argocd/web the settings that git has")
        .never_says("not yet synced");
    traced(&fixed_in_git, &dump, "forecast --after-plan").exits(1);
    assert!(origin(&repo(3, None), &dump, "budgets").starts_with("not-visible"));
}

#[test]
fn a_budget_in_an_excluded_file_was_not_deleted() {
    let sandbox = repo(3, Some("minAvailable: 2"));
    sandbox.write("pdbops.yaml", "exclude: [apps/web/budget.yaml]");
    let dump = under("web", running(3, Some("minAvailable: 2")));
    let run = traced(&sandbox, &dump, "check --format json").says("`exclude` leaves out");
    assert_eq!(run.errors_and_warnings(), [""; 0]);
}

#[test]
fn a_manifest_with_no_namespace_is_not_one_of_several_namesakes() {
    let anywhere = |manifest: String| manifest.replace("  namespace: shop\n", "");
    let sandbox = checkout(&[
        ("apps/web/deployment.yaml", &anywhere(deployment("web", 3))),
        (
            "apps/web/budget.yaml",
            &anywhere(budget("web", "minAvailable: 3", "web")),
        ),
    ]);
    let alone = running(3, Some("minAvailable: 3"));
    let mut twice = alone.clone();
    let copies = running(1, Some("minAvailable: 1"))
        .without("Node")
        .without("Pod")
        .0
        .into_iter();
    twice
        .0
        .extend(copies.map(|copy| merged(copy, &fields("metadata: {namespace: sandbox}"))));

    assert_eq!(
        origin(&sandbox, &alone, "budgets"),
        "in-sync, null, apps/web/budget.yaml"
    );
    traced(&sandbox, &twice, "check").says("pass `--default-namespace`");
    assert_eq!(fixed(&sandbox, &twice), "minAvailable=3");
    traced(&sandbox, &twice, "write --fix --default-namespace shop").ok();
    assert_eq!(
        number_in(&sandbox, "apps/web/budget.yaml"),
        "minAvailable=2"
    );
}
