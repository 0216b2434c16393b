//! A run that could not see everything does not look like a pass.

use serde_json::json;

use crate::support::Sandbox;
use crate::support::manifests::*;

#[test]
fn every_report_counts_its_sources_and_says_what_would_reveal_the_rest() {
    let sandbox = Sandbox::with(&[
        (
            "web.yaml",
            &(deployment("web", 3) + &budget("web", "maxUnavailable: 1", "web")),
        ),
        (
            "apps.yaml",
            &(application_to("a", "a", REMOTE_CHART) + &application_to("b", "b", REMOTE_CHART)),
        ),
    ]);
    for format in ["text", "markdown", "github", "junit", "sarif"] {
        let out = sandbox.pdbops(&format!("check --format {format}")).ok().out;
        assert!(
            out.contains("Sources: 2 read, 2 not visible, 0 failed."),
            "{out}"
        );
        assert!(out.contains("For 2 sources: pass `--remote`"), "{out}");
    }
    sandbox
        .pdbops("render")
        .ok()
        .says("and 1 more. Help: pass `--remote`");

    sandbox.write(
        "broken.yaml",
        "apiVersion: v1\nkind: [\n---\napiVersion: v1\nkind: [",
    );
    let report = sandbox.pdbops("check --format json").exits(2).json();
    assert_eq!(
        report["environments"][0]["sources"],
        json!({"read": 2, "notVisible": 2, "failed": 1})
    );
}

#[test]
fn the_verdict_has_no_tick_while_something_is_not_visible() {
    let sandbox = Sandbox::with(&[
        ("web.yaml", &deployment("web", 1)),
        ("pdbops.yaml", "checks: {not-visible: 'off'}"),
    ]);
    sandbox.pdbops("check --format markdown").says("✅");

    sandbox.write("cache.yaml", remote_release("shop/cache"));
    sandbox.commit();
    sandbox
        .pdbops("check --format markdown --since HEAD")
        .ok()
        .never_says("✅")
        .says("1 source not visible");
}

#[test]
fn nothing_seen_is_a_warning_that_since_keeps_and_deny_makes_an_error() {
    let sandbox = Sandbox::with(&[("notes.yaml", "a: b")]);
    sandbox.pdbops("check --deny nothing-seen").ok();

    sandbox.write("cache.yaml", remote_release("shop/cache"));
    sandbox.commit();
    sandbox
        .pdbops("check --since HEAD")
        .ok()
        .says("warning[nothing-seen]");
    sandbox
        .pdbops("check --since HEAD --deny single-replica --deny nothing-seen")
        .exits(1)
        .says("error[nothing-seen]");
    sandbox
        .pdbops("check --deny nothing-sen")
        .exits(2)
        .says("did you mean `nothing-seen`");

    sandbox.write("pdbops.yaml", "checks: {nothing-seen: 'off'}");
    sandbox.pdbops("check --deny nothing-seen").exits(1);
    for template in ["github", "gitlab"] {
        sandbox
            .pdbops(&format!("init {template}"))
            .ok()
            .says("--deny nothing-seen");
    }
}

#[test]
fn a_workload_in_any_environment_is_something_seen() {
    let sandbox = Sandbox::with(&[
        (
            "pdbops.yaml",
            "environments: [{name: a, paths: [a]}, {name: b, paths: [b]}]",
        ),
        ("a/web.yaml", &deployment("web", 1)),
        ("b/cache.yaml", &remote_release("shop/cache")),
    ]);
    sandbox.pdbops("check --deny nothing-seen").ok();
    sandbox.pdbops("check --deny nothing-seen --env b").exits(1);
}
