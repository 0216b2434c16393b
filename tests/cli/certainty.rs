//! What makes a root only likely, and what pdbops then writes, keeps and refuses.

use crate::support::gitops::*;
use crate::support::manifests::*;
use crate::support::manual::Walkthrough;
use crate::support::{Sandbox, documents, summary, text};

const WEB: &str = "pdbs/shop/web-pdbops.yaml";
const COUNT: &str = "shop/web-pdbops minAvailable=6";
const CAREFUL: &str = "shop/web-pdbops maxUnavailable=25%";

fn at(revision: &str) -> String {
    application(
        "shop",
        ORIGIN,
        &format!("path: apps, targetRevision: '{revision}'"),
    )
}

/// An Application of `apps`, with these fields in its spec.
fn argo_with(fields: &str) -> String {
    at("HEAD").replace("spec: {", &format!("spec: {{{fields}, "))
}

/// A Kustomization of `apps`, and its source, each with these fields in its spec.
fn flux_with(fields: &str, source_fields: &str) -> String {
    let spec = format!("spec: {{url: '{ORIGIN}', {source_fields}}}");
    let source = object(
        "source.toolkit.fluxcd.io/v1",
        "GitRepository",
        "flux-system/own",
        &spec,
    );
    let spec = format!("path: apps, sourceRef: {{kind: GitRepository, name: own}}, {fields}");
    source + &flux_kustomization("apps", &spec)
}

/// A checkout in which `deployer` deploys web, of 8 replicas, and api.
fn deployed_by(deployer: &str) -> Sandbox {
    checkout(&[
        ("cluster/shop.yaml", deployer),
        ("apps/web.yaml", &deployment("web", 8)),
        ("apps/api.yaml", &deployment("api", 3)),
    ])
}

fn written(deployer: &str) -> Sandbox {
    let sandbox = deployed_by(deployer);
    sandbox.pdbops("write").ok();
    assert_eq!(stored(&sandbox), COUNT);
    sandbox
}

#[track_caller]
fn stored(sandbox: &Sandbox) -> String {
    summary(&documents(&sandbox.read(WEB))[0])
}

#[test]
fn each_doubt_is_named_and_turns_a_stored_count_into_max_unavailable_once() {
    let ignoring = |rule: &str| {
        argo_with(&format!(
            "ignoreDifferences: [{{group: apps, kind: Deployment, {rule}}}]"
        ))
    };
    for (deployer, reason) in [
        (at("v9"), "the revision v9, which is not in this clone"),
        (at("1.*"), "1.*"),
        (
            argo_with("syncPolicy: {automated: {enabled: false}}"),
            "Application shop",
        ),
        (
            annotated(&at("HEAD"), "argocd.argoproj.io/skip-reconcile: 'true'"),
            "Application shop",
        ),
        (ignoring("jsonPointers: [/spec/replicas]"), "ignore"),
        (ignoring("jqPathExpressions: [.spec.replicas]"), "ignore"),
        (ignoring("managedFieldsManagers: [kubectl]"), "ignore"),
        (argo_with("scaleFactor: 2"), "scaleFactor"),
        (
            argo_with("sourceHydrator: {hydrateTo: {targetBranch: next}}"),
            "hydrateTo",
        ),
        (
            application("shop", ORIGIN, "path: apps, overlays: [a]"),
            "overlays",
        ),
        (
            application("shop", "https://git.example/fork.git", "path: apps"),
            "only assumed to be this repo",
        ),
        (
            flux_with("suspend: true", ""),
            "Kustomization flux-system/apps is suspended",
        ),
        (
            flux_with("", "suspend: true"),
            "GitRepository flux-system/own is suspended",
        ),
        (flux_with("", "ref: {semver: '>=1'}"), ">=1"),
        (flux_with("", "ignore: 'web.yaml'"), "web.yaml"),
        (
            flux_with(
                "",
                "include: [{repository: {name: more}, toPath: apps/more}]",
            ),
            "include",
        ),
        (flux_with("mutate: {replicas: 2}", ""), "mutate"),
    ] {
        let sandbox = written(&if deployer.contains("fluxcd") {
            flux_with("", "")
        } else {
            at("HEAD")
        });
        sandbox.write("cluster/shop.yaml", &deployer);

        let certainty = sandbox.certainty_of("web", "");
        assert!(
            certainty.starts_with("likely: ") && certainty.contains(reason),
            "{certainty}\n{deployer}"
        );
        sandbox.pdbops("explain shop/web").ok().says(&certainty);
        sandbox.pdbops("write").ok().says("Likely but not certain");
        assert_eq!(stored(&sandbox), CAREFUL, "{deployer}");
        sandbox.pdbops("plan --exit-code").ok();
    }
}

#[test]
fn what_is_known_to_be_harmless_leaves_a_root_certain() {
    for deployer in [
        at(""),
        at("main"),
        at("refs/heads/main"),
        argo_with("project: shop, revisionHistoryLimit: 3, info: [{name: a, value: b}]"),
        argo_with(
            "syncPolicy: {automated: {prune: true, selfHeal: true}, retry: {limit: 2}, syncOptions: [CreateNamespace=true]}",
        ),
        argo_with(
            "ignoreDifferences: [{group: apps, kind: Deployment, name: api, jsonPointers: [/spec/replicas]}]",
        ),
        argo_with("ignoreDifferences: [{kind: Secret, jsonPointers: [/data]}]"),
        flux_with(
            "interval: 1m, prune: true, wait: true, timeout: 5m, suspend: false, dependsOn: [{name: a}]",
            "",
        ),
        flux_with(
            "",
            "interval: 1m, ref: {branch: main}, secretRef: {name: key}, ignore: '*.md'",
        ),
    ] {
        let sandbox = written(&deployer);
        assert_eq!(sandbox.certainty_of("web", ""), "certain", "{deployer}");
        assert!(!sandbox.read(WEB).contains("maxUnavailable"));
    }
}

#[test]
fn an_autoscaler_in_sight_explains_why_replicas_are_ignored() {
    let sandbox = deployed_by(&argo_with(
        "ignoreDifferences: [{group: apps, kind: Deployment, jsonPointers: [/spec/replicas]}]",
    ));
    sandbox.write("apps/hpa.yaml", hpa("web", 4, 8));
    assert_eq!(sandbox.certainty_of("web", ""), "certain");
    assert!(sandbox.certainty_of("api", "").starts_with("likely"));
}

#[test]
fn a_revision_counts_only_where_the_files_that_are_read_differ() {
    let sandbox = deployed_by(&at("v1.0.0"));
    sandbox.commit();
    sandbox.git("tag v1.0.0");
    sandbox.write("README.md", "Another file.");
    sandbox.pdbops("write").ok();
    sandbox.commit();
    assert_eq!(stored(&sandbox), COUNT);

    sandbox.write("apps/web.yaml", deployment("web", 12));
    let reason = "Application shop deploys the revision v1.0.0, where apps/web.yaml differs";
    assert_eq!(sandbox.certainty_of("web", ""), format!("likely: {reason}"));
    sandbox.pdbops("write").ok().says(reason);
    assert_eq!(stored(&sandbox), CAREFUL);

    // The tag still has it.
    sandbox.remove("apps/web.yaml");
    sandbox.pdbops("write").ok().says("it is kept");
    assert_eq!(stored(&sandbox), CAREFUL);

    sandbox.write("apps/web.yaml", deployment("web", 12));
    sandbox.commit();
    sandbox.git("tag -f v1.0.0");
    sandbox.pdbops("write").ok();
    assert_eq!(stored(&sandbox), "shop/web-pdbops minAvailable=9");
}

#[test]
fn the_count_of_a_workload_that_seems_gone_becomes_one_pod_at_a_time() {
    let sandbox = written(&at("HEAD"));
    sandbox.write("cluster/shop.yaml", at("v9"));
    sandbox.remove("apps/web.yaml");
    sandbox
        .pdbops("write")
        .ok()
        .says("minAvailable 6 → maxUnavailable 1");
    assert_eq!(stored(&sandbox), "shop/web-pdbops maxUnavailable=1");
    sandbox.pdbops("plan --exit-code").ok();
}

#[test]
fn a_checkout_stands_for_the_default_branch_and_a_pull_request_s_base() {
    let mut sandbox = deployed_by(&at("main"));
    sandbox.commit();
    sandbox.git("branch release");
    sandbox.git("checkout -q -b feature");
    sandbox.write("apps/web.yaml", deployment("web", 12));
    sandbox.commit();
    assert_eq!(sandbox.certainty_of("web", ""), "certain");

    sandbox.write("cluster/shop.yaml", at("release"));
    assert!(sandbox.certainty_of("web", "").starts_with("likely"));
    assert_eq!(sandbox.certainty_of("web", "--since release"), "certain");
    sandbox.set("GITHUB_BASE_REF", "release");
    assert_eq!(sandbox.certainty_of("web", ""), "certain");
}

#[test]
fn push_fetches_the_revision_that_is_deployed() {
    let sandbox = Sandbox::with(&[
        ("pdbops.yaml", &origin_is_here()),
        ("cluster/shop.yaml", &at("v1.0.0")),
        ("apps/web.yaml", &deployment("web", 8)),
    ]);
    sandbox.with_origin();
    sandbox.git("push -q origin main:refs/tags/v1.0.0");
    let pushed = || {
        sandbox.pdbops("push --branch main").ok();
        sandbox.git("pull -q origin main");
        stored(&sandbox)
    };
    assert_eq!(pushed(), COUNT);
    sandbox.write("apps/web.yaml", deployment("web", 12));
    sandbox.publish();
    assert_eq!(pushed(), CAREFUL);
}

#[test]
fn a_likely_root_gets_its_findings_and_no_edit() {
    let sandbox = deployed_by(&flux_with("suspend: true", ""));
    let blocking = budget("web", "minAvailable: 8", "web");
    sandbox.write("apps/budget.yaml", &blocking);

    let findings = sandbox
        .pdbops("check --format json")
        .exits(1)
        .all("findings");
    let finding = findings
        .iter()
        .find(|finding| finding["rule"] == "blocks-drain")
        .unwrap();
    assert!(
        text(&finding["doubt"]).contains("is suspended"),
        "{finding}"
    );
    sandbox
        .pdbops("write --fix")
        .ok()
        .says("was not edited")
        .says("is suspended");
    assert_eq!(sandbox.read("apps/budget.yaml"), blocking);

    sandbox.write("cluster/shop.yaml", flux_with("", ""));
    sandbox
        .pdbops("write --fix")
        .ok()
        .says("minAvailable 8 → 7");
}

#[test]
fn json_has_the_certainty_of_each_root() {
    let sandbox = deployed_by(
        &(flux_with("suspend: true", "") + &application_to("a", "cache", REMOTE_CHART)),
    );
    let roots = sandbox.pdbops("check --format json").all("roots");
    let mut states = Vec::from_iter(roots.iter().map(|root| {
        format!(
            "{} {}",
            text(&root["deployer"]),
            text(&root["certainty"]["state"])
        )
    }));
    states.retain(|state| !state.starts_with("null"));
    states.sort();
    states.dedup();
    assert_eq!(
        states,
        [
            "Application argocd/cache unknown",
            "Kustomization flux-system/apps likely"
        ]
    );
}

#[test]
fn a_budget_that_the_deployer_does_not_keep_covers_nothing() {
    let hook = "argocd.argoproj.io/hook";
    for (annotations, covers) in [
        (format!("{hook}: Skip"), false),
        (
            format!("{hook}: PreSync, {hook}-delete-policy: HookSucceeded"),
            false,
        ),
        (format!("{hook}: PostDelete"), false),
        ("helm.sh/hook: test".to_owned(), false),
        ("argocd.argoproj.io/sync-wave: '1'".to_owned(), true),
    ] {
        let sandbox = written(&at("HEAD"));
        sandbox.write(
            "apps/budget.yaml",
            annotated(&budget("web", "maxUnavailable: 1", "web"), &annotations),
        );
        sandbox.pdbops("write").ok();
        assert_eq!(sandbox.dir.join(WEB).exists(), !covers, "{annotations}");
    }
}

#[test]
fn a_directory_that_a_plugin_renders_is_only_likely() {
    let plugin = application("shop", ORIGIN, "path: apps, plugin: {name: scale}");
    for others in [String::new(), application("more", ORIGIN, "path: more")] {
        let sandbox = deployed_by(&(plugin.clone() + &others));
        sandbox.write("apps/team/cart.yaml", deployment("cart", 3));
        sandbox.write("more/db.yaml", deployment("db", 3));
        for name in ["web", "cart"] {
            let certainty = sandbox.certainty_of(name, "");
            assert!(
                certainty.starts_with("likely") && certainty.contains("plugin scale"),
                "{certainty}"
            );
        }
        assert_eq!(sandbox.certainty_of("db", ""), "certain");
    }
}

#[test]
fn an_autoscaler_that_a_pinned_root_may_still_deploy_is_not_taken_for_gone() {
    let pinned = application("scaling", ORIGIN, "path: scaling, targetRevision: v1");
    let sandbox = deployed_by(&(at("HEAD") + &pinned));
    sandbox.write("scaling/all.yaml", hpa("web", 2, 10) + &hpa("api", 2, 10));
    sandbox.pdbops("write").ok();
    sandbox.commit();
    sandbox.git("tag v1");
    sandbox.write("scaling/all.yaml", hpa("api", 2, 10));
    sandbox.pdbops("write").ok();
    assert_eq!(stored(&sandbox), CAREFUL);
}

#[test]
fn nor_is_one_that_its_deployer_does_not_prune() {
    for (prune, expected) in [("prune: false", CAREFUL), ("prune: true", COUNT)] {
        let sandbox = deployed_by(&flux_with(prune, ""));
        sandbox.write("apps/hpa.yaml", hpa("web", 2, 10));
        sandbox.pdbops("write").ok();
        sandbox.remove("apps/hpa.yaml");
        sandbox.pdbops("write").ok();
        assert_eq!(stored(&sandbox), expected);
    }
}

#[test]
fn an_autoscaler_that_has_gone_from_sight_costs_no_budget_while_any_source_is_hidden() {
    let sandbox = Sandbox::with(&[
        ("web.yaml", &deployment("web", 1)),
        ("hpa.yaml", &hpa("web", 4, 8)),
    ]);
    sandbox.pdbops("write").ok();
    sandbox.write("hpa.yaml", remote_release("elsewhere/scaling"));
    sandbox.pdbops("write").ok();
    assert_eq!(stored(&sandbox), CAREFUL);
    sandbox.pdbops("plan --exit-code").ok();

    sandbox.remove("hpa.yaml");
    sandbox.pdbops("write").ok().says("1 budget deleted");
}

#[test]
fn a_workload_that_falls_outside_every_environment_is_reported_and_keeps_its_budget() {
    let sandbox = Sandbox::with(&[
        (
            "pdbops.yaml",
            "environments: [{name: prod, paths: ['apps/*/prod'], out: pdbs}]",
        ),
        ("apps/web/prod/web.yaml", &deployment("web", 8)),
        ("apps/api/prod/api.yaml", &deployment("api", 3)),
    ]);
    sandbox.pdbops("write").ok();
    sandbox.remove("apps/web");
    sandbox.write("apps/team/web/prod/web.yaml", deployment("web", 8));
    for command in ["check", "write"] {
        sandbox
            .pdbops(command)
            .ok()
            .says("no environment has the workloads in these paths")
            .says("apps/team/web/prod");
    }
    assert_eq!(stored(&sandbox), COUNT);

    sandbox.remove("apps/team");
    sandbox.pdbops("write").ok().says("1 budget deleted");
}

#[test]
fn a_manifest_in_a_fence_or_in_look_alike_letters_is_not_taken_for_gone() {
    let json = documents(&deployment("web", 8))[0].to_string();
    for (file, content) in [
        ("apps/web.yaml", format!("```json\n{json}\n```\n")),
        (
            "cluster/shop.yaml",
            at("HEAD").replace("Application", "Ａｐｐｌｉｃａｔｉｏｎ"),
        ),
    ] {
        let sandbox = written(&at("HEAD"));
        sandbox.write(file, content);
        sandbox.pdbops("write").exits(2).says(file);
        assert_eq!(stored(&sandbox), COUNT);
    }
}

#[test]
fn the_manual_shows_real_output() {
    let source = "path: apps, targetRevision: v1.0.0";
    let sandbox = checkout(&[
        (
            "argocd/shop.yaml",
            application_to("shop", "shop", source).trim_start_matches("---\n"),
        ),
        ("apps/web.yaml", &deployment("web", 3)),
    ]);
    sandbox.commit();
    sandbox.git("tag v1.0.0");
    sandbox.write("apps/web.yaml", deployment("web", 8));

    Walkthrough::of("docs/concepts/certainty.md", &sandbox).finish();
}
