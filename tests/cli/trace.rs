//! `--trace`, with what kubectl printed as the cluster.

use crate::support::dump::Dump;
use crate::support::gitops::{ORIGIN, application};
use crate::support::manifests::*;
use crate::support::traced::*;
use crate::support::{documents, list, text};

#[test]
fn a_live_finding_and_a_blocker_name_their_file_and_how_it_differs() {
    let sandbox = repo(4, Some("minAvailable: 3"));
    let dump = under("web", running(3, Some("minAvailable: 3"))).patch("Deployment", "web", SCALED);
    let note = "git has 4, the cluster 3, set by kubectl scale";

    let check = traced(&sandbox, &dump, "check --format json")
        .exits(1)
        .says(note);
    let finding = &check.all("findings")[0];
    assert_eq!(
        (text(&finding["rule"]), text(&finding["file"])),
        ("blocks-drain".into(), "apps/web/budget.yaml".into())
    );
    assert_eq!(
        origin(&sandbox, &dump, "workloads"),
        "differs, Application argocd/web, apps/web/deployment.yaml"
    );
    assert_eq!(
        origin(&sandbox, &dump, "budgets"),
        "in-sync, Application argocd/web, apps/web/budget.yaml"
    );

    let forecast = traced(&sandbox, &dump, "forecast --format json")
        .exits(1)
        .says(note)
        .json();
    let blocker = &forecast["nodes"][0]["blockers"][0];
    assert_eq!(
        (&blocker["file"], &blocker["line"]),
        (&finding["file"], &finding["line"])
    );
    assert_eq!(blocker["remedyDetails"], finding["remedy"]);
    let change = &forecast["solution"]["changes"][0];
    assert_eq!(
        (&change["file"], &change["line"]),
        (&finding["file"], &finding["line"])
    );
    for format in ["text", "markdown", "html"] {
        traced(&sandbox, &dump, &format!("forecast --format {format}"))
            .says(note)
            .says("budget.yaml");
    }
    traced(&sandbox, &dump, "forecast --after-plan").ok();
    traced(&sandbox, &dump, "explain shop/web")
        .ok()
        .says(&format!("differs: {note}"));
}

#[test]
fn a_fix_suits_the_size_in_git_and_the_one_that_runs() {
    let cases = [
        (3, 3, "minAvailable: 3", APPLIED, "minAvailable=2"),
        (4, 2, "minAvailable: 3", SCALED, "maxUnavailable=1"),
        // Nothing shows who has set the size.
        (4, 3, "minAvailable: 3", "", "maxUnavailable=1"),
        // It blocks only once the cluster is back at the size in git.
        (3, 6, "minAvailable: 3", SCALED, "maxUnavailable=1"),
        // Git has added the replica that it takes.
        (4, 3, "minAvailable: 3", APPLIED, "minAvailable=3"),
        (4, 6, "minAvailable: 3", SCALED, "minAvailable=3"),
    ];
    for (declared, live, limit, setter, expected) in cases {
        let dump = under("web", running(live, Some(limit))).patch("Deployment", "web", setter);
        assert_eq!(
            fixed(&repo(declared, Some(limit)), &dump),
            expected,
            "{declared} in git, {live} live"
        );
    }

    let may_undo = "for 2..4 replicas (it was scaled in the cluster, which a sync may undo)";
    let scaled =
        under("web", running(2, Some("minAvailable: 3"))).patch("Deployment", "web", SCALED);
    traced(&repo(4, Some("minAvailable: 3")), &scaled, "plan --fix").says(may_undo);

    let paused = under("web", running(4, Some("minAvailable: 3")))
        .without("Pod")
        .patch("Deployment", "web", "spec: {replicas: 0}");
    assert_eq!(
        fixed(&repo(4, Some("minAvailable: 3")), &paused),
        "minAvailable=3"
    );
}

#[test]
fn a_fix_that_is_merged_is_not_made_again_and_says_what_is_left() {
    let sandbox = repo(3, Some("minAvailable: 3"));
    let dump = under("web", running(3, Some("minAvailable: 3")));
    assert_eq!(fixed(&sandbox, &dump), "minAvailable=2");
    traced(&sandbox, &dump, "check").exits(1).says(
        "fixed in this checkout, not yet synced; once it is pushed and merged, sync Application",
    );
    traced(&sandbox, &dump, "write --fix=all").says(
        "Still open: 1 error. For 1 of those, the repo has the fix, and the cluster does not yet.",
    );

    sandbox.git("commit -q --allow-empty -m Before");
    sandbox.git("update-ref refs/remotes/origin/main HEAD");
    sandbox.git("branch -q --set-upstream-to origin/main");
    sandbox.commit();
    traced(&sandbox, &dump, "check").says("fixed in this checkout");

    sandbox.git("update-ref refs/remotes/origin/main HEAD");
    traced(&sandbox, &dump, "check")
        .exits(1)
        .says("fixed on main, not yet synced; sync Application argocd/web");
    assert_eq!(fixed(&sandbox, &dump), "minAvailable=2");
    traced(&sandbox, &dump, "forecast").exits(1);
    traced(&sandbox, &dump, "forecast --after-plan").ok();

    let edited = "metadata: {managedFields: [{manager: kubectl-edit, fieldsV1: {'f:spec': {'f:minAvailable': {}}}}]}";
    traced(
        &sandbox,
        &dump.patch("PodDisruptionBudget", "web", edited),
        "check",
    )
    .says("set by kubectl edit")
    .never_says("not yet synced");
}

#[test]
fn a_number_that_was_applied_as_zero_and_then_removed_has_been_changed() {
    let applied = r#"metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec": {"minAvailable": 0}}'}}"#;
    let dump = under("web", running(3, Some("maxUnavailable: 0"))).patch(
        "PodDisruptionBudget",
        "web",
        applied,
    );
    traced(&repo(3, Some("minAvailable: 0")), &dump, "check")
        .says("changed since it was last applied")
        .never_says("not yet synced");
}

#[test]
fn a_file_that_another_cluster_shares_is_not_edited_for_this_ones_drift() {
    let sandbox = repo(4, Some("minAvailable: 3"));
    sandbox.write(
        "staging/web.yaml",
        application("argocd/web-staging", ORIGIN, "path: apps/web"),
    );
    let dump = under("web", running(3, Some("minAvailable: 3")));
    traced(&sandbox, &dump, "write --fix")
        .ok()
        .says("was not edited")
        .says("staging");
    assert_eq!(
        number_in(&sandbox, "apps/web/budget.yaml"),
        "minAvailable=3"
    );
}

#[test]
fn the_cluster_lifts_a_doubt_about_a_size_or_a_revision_but_not_a_suspension() {
    let dump = under("web", running(3, Some("minAvailable: 3")));
    let with_application = |source: &str, more: &str| {
        let sandbox = repo(3, Some("minAvailable: 3"));
        let declared = application("argocd/web", ORIGIN, &format!("path: apps/web, {source}"));
        sandbox.write(
            "argocd/web.yaml",
            declared.replace("destination:", &format!("{more} destination:")),
        );
        sandbox.commit();
        sandbox.pdbops("plan --fix").says("was not edited");
        sandbox
    };

    let ignored = with_application(
        "",
        "ignoreDifferences: [{kind: Deployment, jsonPointers: [/spec/replicas]}],",
    );
    assert_eq!(fixed(&ignored, &dump), "maxUnavailable=1");
    let suspended = with_application("", "syncPolicy: {automated: {enabled: false}},");
    assert_eq!(fixed(&suspended, &dump), "minAvailable=3");

    let pinned = with_application("targetRevision: 1.x", "");
    let status = format!("sync: {{revision: '{}'}}", pinned.git("rev-parse HEAD"));
    let at_commit = dump.clone().with(live_application(
        ORIGIN,
        "path: apps/web, targetRevision: 1.x",
        &status,
    ));
    assert_eq!(fixed(&pinned, &dump), "minAvailable=3");
    assert_eq!(fixed(&pinned, &at_commit), "minAvailable=2");
}

#[test]
fn pods_that_are_not_ready_get_their_remedy_in_the_file() {
    let sandbox = repo(3, Some("minAvailable: 2"));
    let dump = Dump::of_nodes("n1")
        .run("Deployment", "web", "n1? n1? n1?", "")
        .budget("web", "minAvailable: 2")
        .status("web", 0, 2, 3);
    assert_eq!(fixed(&sandbox, &under("web", dump)), "minAvailable=2");
    assert!(
        sandbox
            .read("apps/web/budget.yaml")
            .contains("unhealthyPodEvictionPolicy: AlwaysAllow")
    );
}

const GENERATED: &str = "pdbs/shop/web-pdbops.yaml";

#[test]
fn a_workload_that_drifts_gets_a_generated_maximum_until_it_is_in_sync() {
    let sandbox = repo(8, None);
    let write = |replicas| {
        traced(&sandbox, &under("web", running(replicas, None)), "write").ok();
        number_in(&sandbox, GENERATED)
    };
    assert_eq!(
        [write(8), write(6), write(8)],
        ["minAvailable=6", "maxUnavailable=25%", "minAvailable=6"]
    );

    // kubectl may have been asked for another namespace.
    traced(
        &sandbox,
        &Dump::of_nodes("n1").run("Deployment", "other", "n1", ""),
        "write",
    )
    .ok();
    assert_eq!(number_in(&sandbox, GENERATED), "minAvailable=6");
    sandbox
        .pdbops("write")
        .exits(2)
        .says("generated from the cluster");
}

#[test]
fn no_budget_is_generated_under_one_that_is_about_to_be_synced() {
    let sandbox = repo(3, Some("minAvailable: 2"));
    traced(&sandbox, &under("web", running(3, None)), "write")
        .ok()
        .says("not yet synced");
    assert_eq!(sandbox.git("status --porcelain"), "");

    // No sync brings that budget to a namesake.
    traced(&sandbox, &under("vendor", running(3, None)), "write").ok();
    assert_eq!(number_in(&sandbox, GENERATED), "minAvailable=2");
}

#[test]
fn no_budget_is_generated_if_the_clusters_come_from_another_branch() {
    let sandbox = repo(8, None);
    let dump = under("web", running(8, None));
    traced(&sandbox, &dump, "write").ok();
    let synced = dump.with(documents(&sandbox.read(GENERATED)).remove(0));
    sandbox.run("rm -r pdbs").ok();

    traced(&sandbox, &synced, "write --fix")
        .ok()
        .says("leaves them alone");
    assert_eq!(sandbox.git("status --porcelain"), "");
}

#[test]
fn the_repos_generated_files_are_left_alone_unless_one_blocks_and_then_stay_fixed() {
    let sandbox = repo(8, None);
    sandbox.write("apps/web/worker.yaml", deployment("worker", 3));
    sandbox.pdbops("write").ok();
    sandbox.commit();
    let synced = documents(&sandbox.read(GENERATED)).remove(0);
    let at = |replicas| {
        under("web", running(replicas, None))
            .run("Deployment", "legacy", "n1 n1", "")
            .with(synced.clone())
    };

    traced(&sandbox, &at(12), "write --fix")
        .ok()
        .says("leaves them alone");
    traced(&sandbox, &at(6), "write")
        .ok()
        .says("run `pdbops write --fix`");
    traced(&sandbox, &at(6), "forecast --after-plan").ok();
    assert_eq!(sandbox.git("status --porcelain"), "");

    traced(&sandbox, &at(6), "write --fix")
        .ok()
        .never_says("error");
    assert_eq!(sandbox.git("status --porcelain"), format!("M {GENERATED}"));
    assert_eq!(number_in(&sandbox, GENERATED), "maxUnavailable=25%");
    traced(&sandbox, &at(6), "check").says("fixed in this checkout, not yet synced");
    sandbox.pdbops("plan --exit-code").ok();
    sandbox.pdbops("write --allow-prune").ok();
    assert_eq!(number_in(&sandbox, GENERATED), "minAvailable=6");
}

#[test]
fn a_generated_budget_with_no_namespace_is_mended_too() {
    let sandbox = repo(8, None);
    sandbox.run("rm -r argocd").ok();
    sandbox.write(
        "apps/web/deployment.yaml",
        deployment("web", 8).replace("  namespace: shop\n", ""),
    );
    sandbox.pdbops("write").ok();
    let file = "pdbs/_/web-pdbops.yaml";
    let mut synced = documents(&sandbox.read(file)).remove(0);
    synced["metadata"]["namespace"] = "shop".into();

    traced(&sandbox, &running(6, None).with(synced), "write --fix").ok();
    assert_eq!(number_in(&sandbox, file), "maxUnavailable=25%");
}

#[test]
fn a_broken_repo_or_a_missing_cluster_is_an_error_that_names_the_cause() {
    let sandbox = repo(3, Some("minAvailable: 3"));
    sandbox
        .pdbops("check --trace .")
        .exits(2)
        .says("add `--cluster`");
    sandbox
        .pdbops("check . --trace .")
        .exits(2)
        .says(". is a directory");
    sandbox
        .pdbops("render --cluster --trace .")
        .exits(2)
        .says("takes no `--trace`");
    sandbox.write("../cluster.json", "\n");
    sandbox
        .pdbops("check ../cluster.json --trace .")
        .exits(2)
        .says("cluster.json is empty");

    let dump = under("web", running(3, Some("minAvailable: 3")));
    sandbox
        .pipe(dump.text(), "pdbops check - --trace nowhere")
        .exits(2)
        .says("nowhere");
    sandbox.write(
        "apps/web/broken.yaml",
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: [\n",
    );
    let run = traced(&sandbox, &dump, "write --fix --format json").exits(2);
    assert!(
        list(&run.json()["environments"])
            .iter()
            .all(|it| it["complete"] == false)
    );
    assert_eq!(
        run.errors_and_warnings(),
        ["blocks-drain", "unreadable-input"]
    );
    assert_eq!(
        number_in(&sandbox, "apps/web/budget.yaml"),
        "minAvailable=3"
    );
}
