//! How plain manifests are sorted into environments.

use crate::support::Sandbox;
use crate::support::gitops::{ORIGIN, application, checkout};
use crate::support::manifests::*;

fn with_examples() -> Sandbox {
    Sandbox::with(&[
        ("manifests/web.yaml", &deployment("web", 3)),
        ("examples/hello/app.yaml", &deployment("hello", 4)),
        ("pkg/tests/before.yaml", &deployment("sample", 2)),
        ("pkg/tests/after.yaml", &deployment("sample", 5)),
        (
            "pkg/tests/broken.yaml",
            "apiVersion: apps/v1\nkind: Deployment\nmetadata: [",
        ),
    ])
}

#[test]
fn tests_and_examples_are_checked_apart_and_get_no_files() {
    let sandbox = with_examples();
    assert_eq!(
        sandbox.seen(""),
        [
            ".: shop/web=3",
            "examples: shop/hello=4",
            "pkg/tests: shop/sample=2"
        ]
    );
    sandbox
        .pdbops("check")
        .ok()
        .says("Environment examples (tests and examples)")
        .never_says("duplicate-object");

    sandbox.pdbops("write").ok();
    assert_eq!(
        sandbox.files("pdbs"),
        ["kustomization.yaml", "shop/web-pdbops.yaml"]
    );
    sandbox.pdbops("plan --exit-code").ok();
    assert_eq!(
        sandbox.pdbops("render").ok().budgets(),
        ["shop/web-pdbops minAvailable=2"]
    );
    assert_eq!(
        sandbox.pdbops("render --env examples").ok().budgets(),
        ["shop/hello-pdbops minAvailable=3"]
    );
    assert_eq!(
        sandbox.pdbops("render examples").ok().budgets(),
        ["shop/hello-pdbops minAvailable=3"]
    );

    sandbox.remove("pdbs");
    sandbox.write("pdbops.yaml", "environments: [{name: all, paths: [.]}]");
    assert_eq!(sandbox.seen(""), ["all: shop/web=3"]);
}

#[test]
fn examples_count_where_they_are_all_there_is_and_their_budgets_outlive_that() {
    let sandbox = Sandbox::with(&[("examples/hello/app.yaml", &deployment("hello", 4))]);
    sandbox.pdbops("write").ok();
    sandbox.write("web.yaml", deployment("web", 3));
    sandbox.pdbops("write").ok();
    assert_eq!(
        sandbox.files("pdbs/shop"),
        ["hello-pdbops.yaml", "web-pdbops.yaml"]
    );
}

#[test]
fn a_stage_or_an_app_that_is_called_test_is_deployed() {
    let sandbox = Sandbox::with(&[
        ("test/web.yaml", &deployment("web", 2)),
        ("prod/web.yaml", &deployment("web", 5)),
        ("prod/apps/example/app.yaml", &deployment("example", 3)),
    ]);
    assert_eq!(
        sandbox.seen(""),
        ["prod: shop/example=3 shop/web=5", "test: shop/web=2"]
    );
    sandbox
        .pdbops("write")
        .exits(2)
        .says("there are 2 environments");
}

#[test]
fn an_output_directory_that_is_no_environment_s_stops_the_run() {
    let sandbox = Sandbox::with(&[
        ("manifests/web.yaml", &deployment("web", 3)),
        ("examples/web.yaml", &deployment("web", 9)),
    ]);
    sandbox.pdbops("write manifests --out pdbs/manifests").ok();
    let before = sandbox.contents("pdbs");

    sandbox
        .pdbops("write --env manifests")
        .exits(2)
        .says("give its PATH with `--out pdbs/manifests`");
    sandbox
        .pdbops("write")
        .exits(2)
        .says("for the output directory pdbs/manifests");
    assert_eq!(sandbox.contents("pdbs"), before);
}

#[test]
fn directories_for_one_stage_are_one_environment() {
    let sandbox = Sandbox::with(&[("ingress/proxy.yaml", &deployment("proxy", 2))]);
    for app in ["web", "api"] {
        for (stage, size) in [("staging", 2), ("prod", 5)] {
            sandbox.write(
                &format!("apps/{app}/envs/{stage}/app.yaml"),
                deployment(app, size),
            );
        }
    }
    sandbox.write(
        "policies/prod/web.yaml",
        budget("web", "minAvailable: 5", "web"),
    );
    assert_eq!(
        sandbox.seen(""),
        [
            ".: shop/proxy=2",
            "prod: shop/api=5 shop/web=5",
            "staging: shop/api=2 shop/web=2"
        ]
    );
    sandbox
        .pdbops("check")
        .exits(1)
        .says("blocks-drain")
        .never_says("selects-nothing");

    sandbox.pdbops("write").exits(2).says("run `pdbops init`");
    assert_eq!(
        sandbox.seen("apps/web/envs/prod"),
        ["apps/web/envs/prod: shop/web=5"]
    );

    let discovered = sandbox.seen("");
    sandbox.pdbops("init").ok();
    assert_eq!(
        sandbox.seen(""),
        [
            discovered[0].replace(".:", "main:"),
            discovered[1].clone(),
            discovered[2].clone()
        ]
    );
}

#[test]
fn a_template_that_makes_no_pods_casts_no_doubt() {
    let template = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: zones\ndata:\n{% for zone in zones %}\n  {{ zone }}: a\n{% endfor %}\n";
    let sandbox = Sandbox::with(&[
        (
            "web.yaml",
            &(deployment("web", 1) + &budget("web", "maxUnavailable: 1", "wbe")),
        ),
        ("roles/dns/templates/zones.yaml", template),
    ]);
    assert_eq!(
        sandbox.pdbops("check --format json").errors_and_warnings(),
        ["selects-nothing"]
    );
}

#[test]
fn the_only_environment_keeps_the_directory_that_it_was_written_to() {
    let web = application("web", ORIGIN, "path: web");
    let sandbox = checkout(&[
        ("argocd/web.yaml", &web),
        ("web/app.yaml", &deployment("web", 3)),
    ]);
    sandbox.pdbops("write --env argocd").ok();
    assert_eq!(sandbox.files("pdbs/argocd/shop"), ["web-pdbops.yaml"]);
    sandbox.pdbops("plan --exit-code").ok();
}

#[test]
fn a_verbose_check_says_why_each_environment_is_one() {
    let sandbox = checkout(&[
        ("argocd/web.yaml", &application("web", ORIGIN, "path: web")),
        ("web/app.yaml", &deployment("web", 3)),
        ("sites/east/api.yaml", &deployment("api", 2)),
        ("sites/west/api.yaml", &deployment("api", 4)),
        ("examples/hello.yaml", &deployment("hello", 2)),
    ]);
    sandbox.pdbops("check").ok().never_says("because");
    let report = sandbox.pdbops("check -v").ok().out;
    let lines = report
        .lines()
        .filter(|line| line.starts_with("Environment ") || line.starts_with("This is one"));
    insta::assert_snapshot!(Vec::from_iter(lines).join("\n"));
}
