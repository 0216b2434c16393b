//! In-place edits of hand-written budgets.

use crate::support::Sandbox;
use crate::support::gitops::{checkout, origin_is_here};
use crate::support::manifests::*;

#[test]
fn fix_changes_one_line_for_each_budget_that_blocks() {
    let text = [
        deployment("a", 3),
        budget("a", "minAvailable: '80%' # keep most", "a"),
        deployment("b", 1) + &hpa("b", 1, 20),
        budget("b", "minAvailable: \"80%\"", "b"),
        deployment("c", 1),
        budget("c", "minAvailable: 1", "c"),
        deployment("fine", 9),
        budget("fine", "minAvailable: 5", "fine"),
    ];
    let before = format!("\u{feff}# café\n{}", text.concat()).replace('\n', "\r\n");
    let sandbox = Sandbox::with(&[("app.yaml", &before)]);
    sandbox.pdbops("write").ok();
    assert_eq!(sandbox.read("app.yaml"), before);
    sandbox.write("broken.yaml", "apiVersion: v1\nkind: [");
    sandbox
        .pdbops("write --fix")
        .exits(2)
        .says("error[blocks-drain]");
    sandbox.remove("broken.yaml");
    sandbox.pdbops("write --fix").ok().says("3 budgets updated");
    let expected = before
        .replace("'80%'", "2")
        .replace("minAvailable: \"80%\"", "maxUnavailable: \"25%\"")
        .replacen("minAvailable: 1", "maxUnavailable: 1", 1);
    assert_eq!(sandbox.read("app.yaml"), expected);
    sandbox.pdbops("check --fail-on warning").ok();
}

#[test]
fn a_managed_budget_follows_its_workload() {
    let managed = annotated(
        &budget("web", "minAvailable: 2", "web"),
        "pdbops.dev/manage: 'true'",
    );
    let sandbox = Sandbox::with(&[
        ("web.yaml", &deployment("web", 8)),
        ("budget.yaml", &managed),
    ]);
    assert_eq!(
        sandbox.pdbops("check --format json").errors_and_warnings(),
        ["stale-budget"]
    );
    sandbox
        .pdbops("write")
        .ok()
        .says("shop/web: minAvailable 2 → 6, for 8 replicas");
    assert_eq!(
        sandbox.read("budget.yaml"),
        managed.replace("minAvailable: 2", "minAvailable: 6")
    );
    sandbox.pdbops("plan --exit-code").ok();
}

#[test]
fn what_cannot_be_edited_safely_is_left_with_advice() {
    let two = workload("Deployment", "shop/a", 2, "app: x, t: a", "")
        + &workload("Deployment", "shop/b", 2, "app: x, t: b", "");
    for (text, advice) in [
        (
            two + &budget("x", "minAvailable: 4", "x"),
            "use `maxUnavailable: 1`",
        ),
        (
            deployment("x", 3) + &budget("x", "minAvailable: &n 3", "x"),
            "anchor",
        ),
        (
            deployment("x", 3) + &budget("x", "", "x"),
            "add `minAvailable: 2`",
        ),
        (
            deployment("x", 3)
                + &annotated(
                    &budget("x", "minAvailable: 3", "x"),
                    "pdbops.dev/ignore: blocks-drain",
                ),
            "no changes",
        ),
    ] {
        let sandbox = Sandbox::with(&[("app.yaml", &text)]);
        sandbox.pdbops("write --fix").ok().says(advice);
        assert_eq!(sandbox.read("app.yaml"), text);
    }
}

#[test]
fn no_edit_goes_against_an_opt_out() {
    let (web, blocking) = (
        deployment("web", 3),
        budget("web", "maxUnavailable: 0", "web"),
    );
    let managed = annotated(&blocking, "pdbops.dev/manage: 'true'");
    let opted_out = annotated(&web, "pdbops.dev/enabled: 'false'");
    for (text, config, is_edited) in [
        (opted_out.clone() + &blocking, "", false),
        (opted_out + &managed, "", false),
        (
            web.clone() + &annotated(&blocking, "pdbops.dev/manage: 'false'"),
            "",
            false,
        ),
        (
            web.clone() + &blocking,
            "rules: [{match: {name: web}, enabled: false}]",
            false,
        ),
        (web.clone() + &blocking, "defaults: {enabled: false}", false),
        (web + &managed, "defaults: {enabled: false}", true),
    ] {
        let sandbox = Sandbox::with(&[("app.yaml", &text), ("pdbops.yaml", config)]);
        let run = sandbox.pdbops("write --fix").ok();
        assert_eq!(
            sandbox.read("app.yaml") != text,
            is_edited,
            "{text}{config}"
        );
        assert_eq!(run.err.contains("it is opted out by"), !is_edited);
    }
}

#[test]
fn a_file_that_another_environment_uses_is_not_edited_whatever_is_picked() {
    let managed = annotated(
        &budget("web", "minAvailable: 6", "web"),
        "pdbops.dev/manage: 'true'",
    );
    let sandbox = Sandbox::with(&[
        (
            "pdbops.yaml",
            "environments: [{name: staging, paths: [common, staging]}, {name: prod, paths: [common, prod]}]",
        ),
        ("common/budget.yaml", &managed),
        ("staging/web.yaml", &deployment("web", 2)),
        ("prod/web.yaml", &deployment("web", 8)),
    ]);
    sandbox.with_origin();
    for args in [
        "write --env staging",
        "write staging",
        "write common/budget.yaml staging/web.yaml --out x",
        "push --branch main --env staging",
    ] {
        sandbox.pdbops(args).ok().says("in environment prod");
        assert_eq!(sandbox.read("common/budget.yaml"), managed);
    }
    assert_eq!(
        sandbox.fetched("show origin/main:common/budget.yaml"),
        managed.trim()
    );
}

#[test]
fn a_file_that_a_link_or_a_second_application_shares_is_edited_only_if_that_fixes_all() {
    let blocking = budget("web", "minAvailable: 3", "web");
    let mut sandbox = checkout(&[
        (
            "pdbops.yaml",
            "environments: [{name: staging, paths: [staging]}, {name: prod, paths: [prod]}]",
        ),
        ("staging/budget.yaml", &blocking),
        ("staging/web.yaml", &deployment("web", 3)),
        ("prod/web.yaml", &deployment("web", 4)),
    ]);
    sandbox
        .run("ln -s ../staging/budget.yaml prod/budget.yaml")
        .ok();
    sandbox.commit();
    sandbox.pdbops("write --fix").ok().says("was not edited");
    sandbox.remove("pdbops.yaml");

    sandbox.write(
        "prod/sync.yaml",
        application_to("shop", "prod", "path: prod"),
    );
    sandbox.dir.push("staging");
    sandbox.pdbops("write --fix").ok().says("was not edited");
    assert_eq!(sandbox.read("budget.yaml"), blocking);

    let unplaced = (deployment("web", 3) + &blocking).replace("  namespace: shop\n", "");
    let sandbox = checkout(&[
        (
            "argocd/apps.yaml",
            &(application_to("a", "a", "path: web") + &application_to("b", "b", "path: web")),
        ),
        ("web/web.yaml", &unplaced),
    ]);
    for narrower in ["web", "-n a"] {
        sandbox
            .pdbops(&format!("write --fix {narrower}"))
            .ok()
            .says("was not edited");
    }
    assert_eq!(sandbox.read("web/web.yaml"), unplaced);

    // Both block, and one number suits both.
    sandbox.pdbops("write --fix").ok().says("2 budgets updated");
    sandbox.write("web/web.yaml", &unplaced);
    sandbox.write("argocd/apps.yaml", application_to("a", "a", "path: web"));
    sandbox
        .pdbops("write web --fix")
        .ok()
        .says("minAvailable 3 → 2");
}

#[test]
fn a_displayed_diff_shows_nothing_beside_the_number_and_the_patch_still_applies() {
    let secret = r#"{"apiVersion": "v1", "kind": "Secret", "stringData": {"a": "hunter2"}}"#;
    let blocking = crate::support::documents(&budget("web", "minAvailable: 3", "web")).remove(0);
    for list in [
        format!("apiVersion: v1\nkind: List\nitems:\n- {secret}\n- {blocking}\n- {secret}\n"),
        format!(
            "{{\"apiVersion\": \"v1\", \"kind\": \"List\", \"items\": [{secret}, {blocking}]}}\n"
        ),
    ] {
        let sandbox = Sandbox::with(&[("web.yaml", &deployment("web", 3)), ("list.yaml", &list)]);
        for format in ["text", "markdown"] {
            sandbox
                .pdbops(&format!("plan --fix --format {format}"))
                .ok()
                .says("+ … minAvailable: 2 …")
                .never_says("hunter2");
        }
        let patch = sandbox.pdbops("plan --fix --format diff").ok();
        let patch = patch.never_says("hunter2");
        if list.starts_with('{') {
            // A patch cannot leave out a part of the very line that it changes.
            patch.says("The patch leaves out list.yaml");
            sandbox.pdbops("write --fix").ok();
        } else {
            let patch = patch.says("--unidiff-zero");
            sandbox.pipe(patch.out, "git apply --unidiff-zero").ok();
        }
        sandbox.pdbops("check").ok();
    }
}

#[test]
fn a_file_that_an_unlisted_cluster_deploys_is_not_edited() {
    let managed = annotated(
        &budget("web", "minAvailable: 3", "web"),
        "pdbops.dev/manage: 'true'",
    );
    let sandbox = Sandbox::with(&[
        (
            "pdbops.yaml",
            &(origin_is_here() + "environments: [{name: staging, paths: [argocd/staging]}]"),
        ),
        ("shared/budget.yaml", &managed),
    ]);
    for (stage, size) in [("staging", 8), ("prod", 4)] {
        sandbox.write(&format!("apps/{stage}/web.yaml"), deployment("web", size));
        let web = application_to("shop", "web", &format!("path: apps/{stage}"));
        let budgets = application_to("shop", "budgets", "path: shared");
        sandbox.write(&format!("argocd/{stage}/apps.yaml"), web + &budgets);
    }
    sandbox.with_origin();

    for command in ["write", "push --branch main"] {
        sandbox.pdbops(command).ok().says("argocd/prod");
    }
    assert_eq!(sandbox.read("shared/budget.yaml"), managed);
    assert_eq!(
        sandbox.fetched("show origin/main:shared/budget.yaml"),
        managed.trim()
    );
}

/// One that is refused must not hold back the others, though they are tried together.
#[test]
fn many_literal_edits_are_made_beside_some_that_are_refused() {
    let pair = |index: usize| {
        let name = format!("app-{index}");
        deployment(&name, 3) + &budget(&name, "minAvailable: 3", &name)
    };
    let config = "environments: [{name: a, paths: [a, shared]}, {name: b, paths: [b, shared]}]";
    let sandbox = Sandbox::with(&[
        ("pdbops.yaml", config),
        ("a/all.yaml", &String::from_iter((0..600).map(pair))),
        ("a/web.yaml", &deployment("web", 3)),
        ("b/web.yaml", &deployment("web", 5)),
        (
            "shared/budget.yaml",
            &budget("web", "minAvailable: 3", "web"),
        ),
    ]);
    sandbox
        .pdbops("write --fix")
        .ok()
        .says("600 budgets updated")
        .says("budget shop/web in environment b would change too");
    assert!(!sandbox.read("a/all.yaml").contains("minAvailable: 3"));
    assert!(
        sandbox
            .read("shared/budget.yaml")
            .contains("minAvailable: 3")
    );
}

#[test]
fn a_managed_budget_in_the_output_directory_is_edited() {
    let managed = annotated(
        &budget("web", "minAvailable: 2", "web"),
        "pdbops.dev/manage: 'true'",
    );
    let sandbox = Sandbox::with(&[
        ("apps/web.yaml", &deployment("web", 8)),
        ("pdbs/own.yaml", &managed),
    ]);
    sandbox.pdbops("write apps").ok().says("minAvailable 2 → 6");
    assert_eq!(
        sandbox.read("pdbs/own.yaml"),
        managed.replace("minAvailable: 2", "minAvailable: 6")
    );
}

#[test]
fn an_edited_file_keeps_its_owner_and_its_group() {
    use std::os::unix::fs::{MetadataExt, chown};

    let manifests = deployment("web", 3) + &budget("web", "minAvailable: 3", "web");
    let sandbox = Sandbox::with(&[("web.yaml", &manifests)]);
    let path = sandbox.dir.join("web.yaml");
    let owner = || {
        path.metadata()
            .map(|file| (file.uid(), file.gid()))
            .unwrap()
    };
    // Only root can give a file away, and so only root could take one.
    if owner().0 == 0 {
        chown(&path, Some(1234), Some(5678)).unwrap();
    }
    let before = owner();
    sandbox
        .pdbops("write --fix")
        .ok()
        .says("minAvailable 3 → 2");
    assert_eq!(owner(), before);
}
