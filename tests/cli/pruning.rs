//! A generated file is deleted only on evidence.

use crate::support::gitops::{application_set, checkout, flux_kustomization};
use crate::support::manifests::*;
use crate::support::{Sandbox, documents};

const WEB: &str = "pdbs/shop/web-pdbops.yaml";

fn written(files: &[(&str, &str)]) -> Sandbox {
    let sandbox = checkout(files);
    sandbox.pdbops("write").ok();
    sandbox
}

fn web_and_api() -> Sandbox {
    written(&[
        ("apps/web/web.yaml", &deployment("web", 3)),
        ("apps/api/api.yaml", &deployment("api", 3)),
    ])
}

/// Ten Deployments whose pods all have the label `tier: web`.
fn ten(replicas: u32) -> String {
    let one = |index| {
        workload(
            "Deployment",
            &format!("shop/app-{index}"),
            replicas,
            &format!("app: app-{index}"),
            "tier: web",
        )
    };
    (0..10).map(one).collect()
}

#[track_caller]
fn assert_changes_nothing(sandbox: &Sandbox, args: &str) -> crate::support::Run {
    let before = sandbox.contents("pdbs");
    let run = sandbox.pdbops(args);
    assert_eq!(sandbox.contents("pdbs"), before, "{}{}", run.out, run.err);
    run
}

#[test]
fn a_file_records_its_root_and_printed_budgets_do_not() {
    let sandbox = written(&[
        (
            "argocd/web.yaml",
            &application_to("shop", "web", "path: apps"),
        ),
        ("apps/web.yaml", &deployment("web", 3)),
    ]);
    assert!(
        sandbox
            .read(WEB)
            .contains("\n# Root: Application argocd/web\n# Found in: ./\napiVersion")
    );
    sandbox
        .pdbops("render")
        .ok()
        .says("minAvailable")
        .never_says("# Root");
    sandbox
        .pdbops("inject apps")
        .ok()
        .says("minAvailable")
        .never_says("# Root");
}

#[test]
fn the_record_is_the_same_from_any_directory_and_after_a_move() {
    for is_checkout in [false, true] {
        let mut sandbox = web_and_api();
        if is_checkout {
            sandbox.commit();
        }
        sandbox.run("mv apps/web/web.yaml apps/api/moved.yaml").ok();
        sandbox.dir.push("apps");
        sandbox.pdbops("plan .. --out ../pdbs --exit-code").ok();
        sandbox.pdbops("plan web --out ../pdbs --exit-code").ok();
    }
}

#[test]
fn a_narrower_source_updates_what_it_sees_and_deletes_nothing() {
    let sandbox = web_and_api();
    assert_changes_nothing(&sandbox, "write apps/web")
        .ok()
        .says("keeping 1 budget")
        .never_says("stale-budget");
    assert_changes_nothing(&sandbox, "write apps/web/web.yaml").ok();

    sandbox.write("apps/web/web.yaml", deployment("web", 8));
    sandbox
        .pdbops("write apps/web")
        .ok()
        .says("minAvailable 2 → 6");
    sandbox.pdbops("plan --exit-code").ok();

    sandbox.pipe(deployment("web", 8), "pdbops write -").ok();
    assert_eq!(sandbox.files("pdbs/shop").len(), 2);
    sandbox.pdbops("write apps/web --allow-prune").ok();
    assert_eq!(sandbox.files("pdbs/shop"), ["web-pdbops.yaml"]);
}

#[test]
fn a_path_that_is_always_given_prunes_and_so_does_one_that_is_gone() {
    let sandbox = Sandbox::with(&[
        ("a.yaml", &deployment("a", 3)),
        ("apps/all.yaml", &(deployment("b", 3) + &deployment("c", 3))),
    ]);
    sandbox.pdbops("write a.yaml apps").ok();
    sandbox.write("apps/all.yaml", deployment("b", 3));
    sandbox.pdbops("write apps").ok();
    assert_eq!(
        sandbox.files("pdbs/shop"),
        ["a-pdbops.yaml", "b-pdbops.yaml"]
    );

    sandbox.remove("a.yaml");
    sandbox.pdbops("write apps").ok();
    assert_eq!(sandbox.files("pdbs/shop"), ["b-pdbops.yaml"]);
}

#[test]
fn a_file_with_no_record_goes_only_in_a_whole_run_with_nothing_hidden() {
    let sandbox = web_and_api();
    sandbox.edit(WEB, "# Root: ./\n", "");
    sandbox.remove("apps/web");
    assert_changes_nothing(&sandbox, "write apps")
        .ok()
        .says("does not say where");

    sandbox.write("apps/cache.yaml", remote_release("other/cache"));
    assert_changes_nothing(&sandbox, "write").ok();
    sandbox.remove("apps/cache.yaml");
    sandbox.pdbops("write").ok().says("1 budget deleted");
}

#[test]
fn a_file_gains_its_record_with_an_honest_reason() {
    let sandbox = web_and_api();
    let text = sandbox.read(WEB);
    sandbox.edit(WEB, "# Root: ./\n", "");
    sandbox
        .pdbops("write")
        .ok()
        .says("shop/web: only comments change");
    assert_eq!(sandbox.read(WEB), text);
}

#[test]
fn an_excluded_workload_is_not_gone() {
    let sandbox = web_and_api();
    sandbox.write("pdbops.yaml", "exclude: [apps/web]");
    assert_changes_nothing(&sandbox, "write")
        .ok()
        .says("under `exclude`");
    sandbox.remove("apps/web");
    sandbox.pdbops("write").ok().says("1 budget deleted");
}

#[test]
fn a_root_that_is_hidden_keeps_its_budgets_in_every_namespace() {
    let flux = |path: &str| {
        let spec = format!("spec: {{path: {path}, targetNamespace: argocd}}");
        object(
            "kustomize.toolkit.fluxcd.io/v1",
            "Kustomization",
            "flux-system/root",
            &spec,
        )
    };
    let sandbox = written(&[
        (
            "cluster/root.yaml",
            &(flux("argocd") + &deployment("api", 3)),
        ),
        (
            "argocd/dns.yaml",
            &application_to("platform", "dns", "path: dns"),
        ),
        ("dns/dns.yaml", &deployment_in("network", "dns")),
    ]);
    assert!(
        sandbox
            .files("pdbs")
            .contains(&"network/dns-pdbops.yaml".to_owned())
    );

    sandbox.remove("dns");
    sandbox.write(
        "argocd/dns.yaml",
        application_to("platform", "dns", REMOTE_CHART),
    );
    assert_changes_nothing(&sandbox, "write")
        .ok()
        .says("came from Application argocd/dns");

    // Now the Application itself is out of sight.
    sandbox.remove("argocd");
    assert_changes_nothing(&sandbox, "write")
        .ok()
        .says("came from Application argocd/dns");

    sandbox.write("cluster/root.yaml", deployment("api", 3));
    sandbox.pdbops("write").ok().says("1 budget deleted");
}

#[test]
fn a_hidden_source_in_any_namespace_holds_the_file_of_a_workload_that_is_gone() {
    for (hidden, is_held) in [
        (remote_release("shop/cache"), true),
        (remote_release("other/cache"), true),
        (deployment_in("other", "cache"), false),
        (application_to("other", "cache", REMOTE_CHART), true),
    ] {
        let sandbox = web_and_api();
        sandbox.remove("apps/web");
        sandbox.write("apps/api/hidden.yaml", &hidden);
        sandbox.pdbops("write").ok();
        assert_eq!(sandbox.files("pdbs/shop").len() == 2, is_held, "{hidden}");
    }
}

#[test]
fn a_hidden_generator_on_the_hub_keeps_the_budgets_of_other_clusters() {
    let to_east = |name: &str| application_to("shop, name: east", name, &format!("path: {name}"));
    let sandbox = written(&[
        (
            "pdbops.yaml",
            "environments: [{name: east, paths: [argocd], destination: east}]",
        ),
        ("argocd/apps.yaml", &(to_east("web") + &to_east("api"))),
        ("web/web.yaml", &deployment("web", 3)),
        ("api/api.yaml", &deployment("api", 3)),
    ]);
    let set = object(
        "argoproj.io/v1alpha1",
        "ApplicationSet",
        "argocd/all",
        "spec: {generators: [{plugin: {}}]}",
    );
    sandbox.remove("web");
    sandbox.write("argocd/apps.yaml", to_east("api") + &set);
    assert_changes_nothing(&sandbox, "write").ok();

    sandbox.write("argocd/apps.yaml", to_east("api"));
    sandbox.pdbops("write").ok().says("1 budget deleted");
}

#[test]
fn what_is_refused_or_only_may_apply_deletes_nothing() {
    let valid = budget("all", "maxUnavailable: 1", "web");
    for stray in [
        budget("all", "minAvailable: 1\n  maxUnavailable: 1", "web"),
        valid.replace("policy/v1", "policy/v1beta1"),
        valid.replace("  namespace: shop\n", ""),
        valid.replace("app: web", "app: web, role: primary"),
        budget("all", "minAvailable: ${N}", "web"),
        budget(
            "web-pdbops",
            "minAvailable: 1\n  maxUnavailable: 1",
            "other",
        ),
        budget("web-pdbops", "minAvailable: 1", "other").replace("  namespace: shop\n", ""),
        workload("Deployment", "example", 1, "app: web", ""),
    ] {
        let sandbox = web_and_api();
        sandbox.write("apps/stray.yaml", &stray);
        assert_changes_nothing(&sandbox, "write --allow-prune").ok();

        sandbox.write("apps/web/web.yaml", deployment("web", 2));
        sandbox.pdbops("write").ok().says("minAvailable 2 → 1");
    }
}

#[test]
fn the_guard_counts_every_reason_but_a_certain_replacement() {
    let sandbox = written(&[("apps.yaml", &ten(3))]);
    sandbox.write("pdbops.yaml", "defaults: {enabled: false}");
    assert_changes_nothing(&sandbox, "write")
        .exits(2)
        .says("10 of 10")
        .says("--allow-prune");
    sandbox.remove("pdbops.yaml");

    sandbox.write("apps.yaml", ten(1));
    assert_changes_nothing(&sandbox, "write")
        .exits(2)
        .says("10 of 10");

    sandbox.write("apps.yaml", ten(3).replace("name: app-", "name: new-"));
    sandbox
        .pdbops("write")
        .ok()
        .says("10 budgets created, 10 deleted");

    sandbox.write(
        "all.yaml",
        budget("all", "maxUnavailable: 1", "x").replace("app: x", "tier: web"),
    );
    sandbox.pdbops("write").ok().says("10 budgets deleted");
}

#[test]
fn a_setting_that_cannot_be_written_costs_no_budget() {
    let sandbox = web_and_api();
    sandbox.write(
        "apps/web/web.yaml",
        annotated(&deployment("web", 3), "pdbops.dev/min-available: '3'"),
    );
    assert_changes_nothing(&sandbox, "write")
        .ok()
        .says("blocks-drain");

    // At two replicas the old budget blocks too.
    sandbox.edit("apps/web/web.yaml", "replicas: 3", "replicas: 2");
    sandbox.pdbops("write").ok().says("1 budget deleted");
}

fn selector_of(sandbox: &Sandbox, name: &str) -> String {
    let budget = documents(&sandbox.read(&format!("pdbs/shop/{name}-pdbops.yaml"))).remove(0);
    budget["spec"]["selector"]["matchExpressions"].to_string()
}

#[test]
fn a_new_workload_and_a_held_budget_keep_off_each_other_s_pods() {
    let web = deployment("web", 3);
    let stable = workload(
        "Deployment",
        "shop/stable",
        3,
        "app: web, track: stable",
        "",
    );
    for (first, second, narrowed, requirement) in [
        (
            &stable,
            &web,
            "web",
            r#"{"key":"track","operator":"DoesNotExist"}"#,
        ),
        (
            &web,
            &stable,
            "web",
            r#"{"key":"track","operator":"NotIn","values":["stable"]}"#,
        ),
    ] {
        let sandbox = written(&[
            ("app.yaml", first),
            ("cache.yaml", &remote_release("shop/cache")),
        ]);
        sandbox.write("app.yaml", second);
        sandbox
            .pdbops("write")
            .ok()
            .never_says("overlapping-budgets");

        assert_eq!(
            sandbox.files("pdbs/shop"),
            ["stable-pdbops.yaml", "web-pdbops.yaml"]
        );
        assert!(selector_of(&sandbox, narrowed).contains(requirement));
        assert!(sandbox.read(WEB).ends_with("AlwaysAllow\n"));
        assert_changes_nothing(&sandbox, "write").ok();
    }
}

#[test]
fn a_budget_that_the_guard_holds_is_not_overlapped() {
    let canary = workload(
        "Deployment",
        "shop/canary",
        3,
        "app: web, track: canary",
        "",
    );
    let sandbox = written(&[
        ("web.yaml", &deployment("web", 3)),
        ("rest.yaml", &(ten(3) + &canary)),
    ]);
    sandbox.remove("rest.yaml");
    assert_changes_nothing(&sandbox, "write").exits(2);
}

/// Whether web's budget outlives web's manifest, and also its deployer if `is_root_removed`.
fn is_kept(parent: &str, deployer: &str, annotations: &str, is_root_removed: bool) -> bool {
    let sandbox = written(&[
        ("cluster/parent.yaml", parent),
        (
            "children/api.yaml",
            &application_to("shop", "api", "path: api"),
        ),
        ("children/web.yaml", deployer),
        ("api/api.yaml", &deployment("api", 3)),
        (
            "web/web.yaml",
            &annotated(&deployment("web", 3), annotations),
        ),
        ("web/cart.yaml", &deployment("cart", 1)),
    ]);
    sandbox.remove("web/web.yaml");
    if is_root_removed {
        sandbox.remove("children/web.yaml");
        sandbox.remove("web");
    }
    sandbox.pdbops("write").ok();
    let is_kept = sandbox.dir.join(WEB).exists();
    sandbox.pdbops("write --allow-prune").ok();
    assert!(!sandbox.dir.join(WEB).exists());
    is_kept
}

#[test]
fn a_workload_that_is_left_running_keeps_its_budget() {
    let argo = |path: &str, policy: &str| {
        application_to("shop", path, &format!("path: {path}"))
            + &format!("  syncPolicy: {{{policy}}}\n")
    };
    let flux = |fields: &str| flux_kustomization("web", &format!("path: web, {fields}"));
    let set = |policy: &str| {
        let spec = &documents(&argo("web", ""))[0]["spec"];
        application_set(&format!(
            "syncPolicy: {{{policy}}}, generators: [{{list: {{elements: [{{a: b}}]}}}}], template: {{metadata: {{name: web}}, spec: {spec}}}"
        ))
    };
    let prunes = "automated: {prune: true}";

    // Each has whether it is kept once its manifest is removed, and once its deployer is too.
    for (parent_policy, deployer, annotations, expected) in [
        (prunes, argo("web", prunes), "", [false, false]),
        (prunes, argo("web", ""), "", [false, false]),
        (
            prunes,
            argo("web", "automated: {selfHeal: true}"),
            "",
            [true, true],
        ),
        (
            prunes,
            argo("web", prunes),
            "argocd.argoproj.io/sync-options: Prune=false",
            [true, true],
        ),
        (
            prunes,
            argo("web", prunes),
            "helm.sh/resource-policy: keep",
            [true, true],
        ),
        ("automated: {}", argo("web", prunes), "", [false, true]),
        (
            prunes,
            set("preserveResourcesOnDeletion: true"),
            "",
            [true, true],
        ),
        (
            prunes,
            set("applicationsSync: create-update"),
            "",
            [true, true],
        ),
        (prunes, flux("prune: true"), "", [false, false]),
        (prunes, flux("prune: false"), "", [true, true]),
        (
            prunes,
            flux("prune: true, deletionPolicy: Orphan"),
            "",
            [false, true],
        ),
        (
            prunes,
            flux("prune: true"),
            "kustomize.toolkit.fluxcd.io/prune: disabled",
            [true, true],
        ),
    ] {
        let parent = argo("children", parent_policy);
        let found = [false, true]
            .map(|is_root_removed| is_kept(&parent, &deployer, annotations, is_root_removed));
        assert_eq!(found, expected, "{parent}{deployer}{annotations}");
    }
}

#[test]
fn a_budget_stays_if_it_cannot_be_told_whether_its_workload_has_left_every_environment() {
    let sandbox = Sandbox::with(&[
        ("a/web.yaml", &deployment("web", 3)),
        ("a/api.yaml", &deployment("api", 3)),
        ("b/Chart.yaml", "{apiVersion: v2, name: b, version: 1.0.0}"),
        (
            "pdbops.yaml",
            "environments: [{name: a, paths: [a]}, {name: b, charts: [{path: b, release: b}]}]",
        ),
    ]);
    sandbox.pdbops("write --env a").ok();
    sandbox.write("other/web.yaml", sandbox.read("a/web.yaml"));
    sandbox.remove("a/web.yaml");
    // With nothing on PATH there is no helm to read the other environment with.
    let without_helm = format!("env PATH=/nowhere {} write --env a", crate::support::PDBOPS);
    sandbox
        .run(&without_helm)
        .says("cannot tell whether a workload has moved");
    assert_eq!(sandbox.files("pdbs/a/shop").len(), 2);
}
