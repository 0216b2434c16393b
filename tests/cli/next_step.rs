//! The command that a report ends with can be run as it stands, and leads on.

use crate::support::dump::{Dump, cpu};
use crate::support::manifests::*;
use crate::support::{Run, Sandbox};

fn next(run: &Run) -> &str {
    let last = run.out.lines().last().unwrap();
    assert!(last.starts_with("Next, "), "{}", run.out);
    last.split_once(": ").unwrap().1
}

/// Runs each next command in a shell, until one needs a cluster or comes again.
fn follow(sandbox: &Sandbox, first: &str) -> Vec<String> {
    let mut commands = vec![first.to_owned()];
    loop {
        let run = sandbox.pipe(commands.last().unwrap(), "sh");
        assert!(run.code < 2, "{commands:?}: {}", run.err);
        let command = next(&run).to_owned();
        let is_last = command.contains("--cluster")
            || command.contains("init")
            || commands.contains(&command);
        commands.push(command);
        if is_last {
            return commands.split_off(1);
        }
    }
}

fn blocked(name: &str) -> String {
    deployment(name, 3) + &budget(name, "minAvailable: 3", name)
}

#[test]
fn a_check_leads_through_the_fix_to_a_forecast_and_keeps_its_flags() {
    let sandbox = Sandbox::with(&[("-it's $HOME/web.yaml", &blocked("web"))]);
    let source = "\"./-it's \"'$HOME' --namespace shop";
    assert_eq!(
        follow(
            &sandbox,
            "pdbops check -n shop --format text -- \"-it's \\$HOME\""
        ),
        [
            format!("pdbops plan {source} --fix"),
            format!("pdbops write {source} --fix"),
            "pdbops forecast --cluster".to_owned()
        ]
    );
    assert!(
        sandbox
            .read("-it's $HOME/web.yaml")
            .contains("minAvailable: 2")
    );
}

#[test]
fn what_is_wrong_decides_the_next_command() {
    let lone_database = stateful_set("db", 1) + &budget("db", "minAvailable: 1", "db");
    for (manifests, expected) in [
        (deployment("web", 3), "pdbops plan"),
        (lone_database, "pdbops plan --fix=all"),
        (
            deployment("web", 3) + &budget("web", "maxUnavailable: 1", "web"),
            "pdbops forecast --cluster",
        ),
        (
            deployment("web", 1) + &budget("old", "maxUnavailable: 1", "gone"),
            "pdbops explain selects-nothing",
        ),
        (
            blocked("web") + "---\nkind: Deployment\napiVersion: [",
            "pdbops check",
        ),
    ] {
        let sandbox = Sandbox::with(&[("all.yaml", &manifests)]);
        assert_eq!(next(&sandbox.pdbops("check")), expected, "{manifests}");
        sandbox.pdbops("check -q").never_says("Next");
    }
}

#[test]
fn environments_that_were_only_discovered_are_named_before_anything_is_written() {
    let sandbox = Sandbox::with(&[
        ("dev/web.yaml", &blocked("web")),
        ("prod/web.yaml", &blocked("web")),
    ]);
    assert_eq!(
        follow(&sandbox, "pdbops check"),
        ["pdbops plan --fix", "pdbops init"]
    );
    sandbox.pdbops("write --fix").exits(2);
    sandbox.write("pdbops.yaml", "exclude: [docs]");
    assert_eq!(
        follow(&sandbox, "pdbops plan --fix")[0],
        "pdbops write --env dev --fix"
    );
    sandbox.remove("pdbops.yaml");
    sandbox.pdbops("init").ok();
    assert_eq!(
        follow(&sandbox, "pdbops plan --fix")[0],
        "pdbops write --fix"
    );
}

#[test]
fn a_forecast_leads_to_the_fix_to_other_settings_or_to_its_timeline() {
    let pool = |limit: &str| {
        Dump::of_nodes("n1 n2")
            .run("Deployment", "web", "n1 n2", "")
            .budget("web", limit)
    };
    assert_eq!(
        next(&pool("minAvailable: 2").forecast("")),
        "… | pdbops plan - --trace . --fix"
    );
    assert_eq!(
        next(&pool("minAvailable: 2").forecast("--after-plan")),
        "… | pdbops plan - --trace . --fix"
    );
    assert_eq!(
        next(&pool("minAvailable: 1").forecast("--parallel 2")),
        "… | pdbops forecast - --parallel 2 --format html > forecast.html"
    );

    let full = Dump::of_nodes("n1 n2").run("Deployment", "web", "n1 n1 n2 n2", &cpu("2"));
    let full = full.budget("web", "maxUnavailable: 1");
    for (flags, next_flags) in [
        ("--surge 0", "--surge 1"),
        ("--provider aks --in-place", "--provider aks --surge 1"),
    ] {
        assert_eq!(
            next(&full.forecast(flags)),
            format!("… | pdbops forecast - {next_flags}")
        );
        full.forecast(next_flags).ok();
    }
}
