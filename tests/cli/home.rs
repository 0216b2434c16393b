//! Which config and which output directory a run uses, wherever in a repo it is started.

use crate::support::Sandbox;
use crate::support::gitops::checkout;
use crate::support::manifests::*;

fn two_teams() -> Sandbox {
    checkout(&[
        ("teams/cart/web.yaml", &deployment("web", 3)),
        ("teams/search/api.yaml", &deployment("api", 3)),
    ])
}

impl Sandbox {
    fn pdbops_in(&self, directory: &str, args: &str) -> crate::support::Run {
        self.run(&format!("env -C {directory} pdbops {args}"))
    }

    /// Each generated budget's path, with its number.
    fn generated(&self) -> Vec<String> {
        let files = self
            .contents(".")
            .into_iter()
            .filter(|(path, _)| path.ends_with("-pdbops.yaml"));
        let number = |text: &str| text.split("minAvailable: ").nth(1).unwrap()[..1].to_owned();
        files
            .map(|(path, text)| format!("{path}={}", number(&text)))
            .collect()
    }
}

#[test]
fn a_config_in_a_parent_applies_with_its_paths_from_there() {
    let sandbox = two_teams();
    sandbox.write("teams/cart/old/db.yaml", deployment("db", 3));
    sandbox.write(
        "pdbops.yaml",
        "out: budgets\nexclude: [teams/cart/old]\ndefaults: {minAvailable: 1}",
    );
    sandbox.pdbops_in("teams/cart", "write").ok();
    assert_eq!(sandbox.generated(), ["budgets/shop/web-pdbops.yaml=1"]);
    sandbox.pdbops("plan teams/cart --exit-code").ok();

    // The nearest wins.
    sandbox.write("teams/pdbops.yaml", "defaults: {enabled: false}");
    assert_eq!(
        sandbox.pdbops_in("teams/search", "render").ok().budgets(),
        [""; 0]
    );
}

#[test]
fn a_config_above_the_top_of_the_repo_does_not_apply() {
    let sandbox = two_teams();
    sandbox.write("../pdbops.yaml", "defaults: {enabled: false}");
    assert_eq!(
        sandbox.pdbops_in("teams/cart", "render").ok().budgets(),
        ["shop/web-pdbops minAvailable=2"]
    );
}

#[test]
fn a_broken_config_in_a_parent_is_named() {
    let sandbox = two_teams();
    sandbox.write("pdbops.yaml", "defalts: {}");
    sandbox
        .pdbops_in("teams/cart", "check")
        .exits(2)
        .says("../../pdbops.yaml:1:1");
}

#[test]
fn a_team_updates_its_budgets_where_they_are() {
    // Who wrote them first, with which config at the top, and where they then are.
    for (directory, first, config, out) in [
        (".", "write", "", "pdbs"),
        (".", "write", "out: budgets", "budgets"),
        (".", "write teams/cart", "", "pdbs"),
        (
            ".",
            "write",
            "environments: [{name: prod, paths: [teams]}]",
            "pdbs/prod",
        ),
        ("teams/cart", "write", "", "teams/cart/pdbs"),
    ] {
        let sandbox = two_teams();
        if !config.is_empty() {
            sandbox.write("pdbops.yaml", config);
        }
        sandbox.pdbops_in(directory, first).ok();
        let count = sandbox.generated().len();

        for (size, directory, args) in [
            (4, "teams/cart", "write"),
            (2, ".", "write teams/cart"),
            (4, "teams/search", "write ../cart"),
        ] {
            sandbox.write("teams/cart/web.yaml", deployment("web", size));
            sandbox.pdbops_in(directory, args).ok();
            let (now, expected) = (
                sandbox.generated(),
                format!("{out}/shop/web-pdbops.yaml={}", size - 1),
            );
            assert!(
                now.len() == count && now.contains(&expected),
                "{config}, {args}: {now:?}"
            );
        }
    }
}

#[test]
fn a_team_s_own_output_outlasts_a_config_that_appears_above_it() {
    for config in [
        "out: budgets",
        "environments: [{name: prod, paths: [teams]}]",
    ] {
        let sandbox = two_teams();
        sandbox.pdbops_in("teams/cart", "write").ok();
        sandbox.write(
            "pdbops.yaml",
            format!("{config}\ndefaults: {{minAvailable: 1}}"),
        );
        sandbox.pdbops_in("teams/cart", "write").ok();
        sandbox.pdbops("write teams/cart").ok();
        assert_eq!(
            sandbox.generated(),
            ["teams/cart/pdbs/shop/web-pdbops.yaml=1"],
            "{config}"
        );
    }
}

#[test]
fn naming_a_folder_uses_the_config_that_its_budgets_were_written_with() {
    let sandbox = two_teams();
    sandbox.write("pdbops.yaml", "defaults: {minAvailable: 2}");
    sandbox.write(
        "teams/cart/pdbops.yaml",
        "out: budgets\ndefaults: {minAvailable: 1}",
    );
    sandbox.pdbops_in("teams/cart", "write").ok();
    sandbox.pdbops("plan teams/cart --exit-code").ok();
    assert_eq!(
        sandbox.generated(),
        ["teams/cart/budgets/shop/web-pdbops.yaml=1"]
    );
}

#[test]
fn another_cluster_s_output_further_up_is_left_alone() {
    let sandbox = checkout(&[
        ("sites/east/web.yaml", &deployment("web", 4)),
        ("sites/west/web.yaml", &deployment("web", 2)),
    ]);
    sandbox.pdbops("write sites/east").ok();
    sandbox.pdbops_in("sites/west", "write").ok();
    assert_eq!(
        sandbox.generated(),
        [
            "pdbs/shop/web-pdbops.yaml=3",
            "sites/west/pdbs/shop/web-pdbops.yaml=1"
        ]
    );

    for out in ["pdbs", "sites/west/pdbs"] {
        sandbox.remove(out);
    }
    sandbox.pdbops("write --env sites/east").ok();
    sandbox.write("sites/east/web.yaml", deployment("web", 3));
    sandbox.pdbops_in("sites/east", "write").ok();
    assert_eq!(
        sandbox.generated(),
        ["pdbs/sites/east/shop/web-pdbops.yaml=2"]
    );
}

#[test]
fn inject_passes_on_what_a_config_in_a_parent_excludes() {
    let sandbox = two_teams();
    sandbox.write("teams/cart/db.yaml", deployment("db", 1));
    sandbox.write("pdbops.yaml", "exclude: ['**/db.yaml']");
    sandbox
        .pdbops_in("teams/cart", "inject .")
        .ok()
        .says("name: db");
}

#[test]
fn the_argo_cd_plugin_reads_only_the_config_of_its_app() {
    let mut sandbox = two_teams();
    sandbox.write("pdbops.yaml", "defaults: {enabled: false}");
    sandbox
        .pdbops_in("teams/cart", "inject .")
        .ok()
        .never_says("PodDisruptionBudget");
    sandbox.set("ARGOCD_APP_NAME", "cart");
    sandbox
        .pdbops_in("teams/cart", "inject .")
        .ok()
        .says("PodDisruptionBudget");
}

#[test]
fn a_folder_s_config_that_says_nothing_of_output_does_not_move_it() {
    for (config, out) in [
        ("", "pdbs"),
        ("environments: [{name: prod, paths: [teams]}]", "pdbs/prod"),
    ] {
        let sandbox = two_teams();
        sandbox.write("pdbops.yaml", config);
        sandbox.pdbops("write").ok();
        sandbox.write("teams/cart/pdbops.yaml", "checks: {missing-budget: error}");
        sandbox.write("teams/cart/web.yaml", deployment("web", 4));
        sandbox.pdbops_in("teams/cart", "write").ok();
        assert_eq!(
            sandbox.generated(),
            [
                format!("{out}/shop/api-pdbops.yaml=2"),
                format!("{out}/shop/web-pdbops.yaml=3")
            ]
        );
    }
}

#[test]
fn a_folder_outside_the_named_environments_gets_its_own_output() {
    let sandbox = two_teams();
    sandbox.write(
        "pdbops.yaml",
        "out: pdbs\nenvironments: [{name: prod, paths: [teams/search]}]",
    );
    sandbox.pdbops("write").ok();
    sandbox.pdbops_in("teams/cart", "write").ok();
    assert_eq!(
        sandbox.generated(),
        [
            "pdbs/prod/shop/api-pdbops.yaml=2",
            "teams/cart/pdbs/shop/web-pdbops.yaml=2"
        ]
    );
}

#[test]
fn one_cluster_s_numbers_never_overwrite_another_s() {
    let files = [
        ("sites/east/web.yaml", &*deployment("web", 4)),
        ("sites/west/web.yaml", &deployment("web", 2)),
    ];
    let sandbox = checkout(&files);
    sandbox.write("pdbops.yaml", "out: pdbs");
    sandbox.pdbops("write sites/east").ok();
    sandbox
        .pdbops_in("sites/west", "write")
        .exits(2)
        .says("was generated from ./sites/east");
    assert_eq!(sandbox.generated(), ["pdbs/shop/web-pdbops.yaml=3"]);

    let sandbox = checkout(&files);
    sandbox.pdbops_in("sites", "write east").ok();
    sandbox.pdbops("write sites/west").ok();
    assert_eq!(
        sandbox.generated(),
        [
            "pdbs/shop/web-pdbops.yaml=1",
            "sites/pdbs/shop/web-pdbops.yaml=3"
        ]
    );
}

#[test]
fn a_folder_with_its_own_output_still_spares_the_named_environments() {
    let managed = annotated(
        &budget("web", "minAvailable: 2", "web"),
        "pdbops.dev/manage: 'true'",
    );
    let sandbox = two_teams();
    sandbox.pdbops_in("teams/cart", "write").ok();
    sandbox.write("teams/cart/budget.yaml", &managed);
    sandbox.write("teams/cart/web.yaml", deployment("web", 8));
    sandbox.write("small/web.yaml", deployment("web", 3));
    sandbox.write(
        "pdbops.yaml",
        "environments: [{name: small, paths: [small, teams/cart/budget.yaml]}]",
    );
    sandbox
        .pdbops("write teams/cart")
        .ok()
        .says("in environment small");
    assert_eq!(sandbox.read("teams/cart/budget.yaml"), managed);
}
