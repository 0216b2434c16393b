//! Runs the pages whose commands need only files and git. `tests/e2e/guides.rs` runs the others.

use super::{files, pages};
use crate::support::Sandbox;
use crate::support::manual::{Walkthrough, blocks, page, shows};

/// The commands that the README and the guides show and no test runs. They build the program that a test would run, or
/// need a container engine. They stand in `sh` blocks, and every other command in a `console` block.
const NOT_RUN: [&str; 4] = [
    "cargo install --locked --path .",
    "cargo test",
    "docker build ",
    "docker push ",
];

#[test]
fn every_command_in_a_guide_is_run_by_some_test() {
    let tests: String = files("tests/cli", ".rs")
        .iter()
        .chain(&files("tests/e2e", ".rs"))
        .flat_map(|path| Vec::from_iter(page(path).split_whitespace().map(str::to_owned)))
        .collect();
    for (text, path) in pages() {
        let is_guide = path == "README.md" || path.starts_with("docs/guides/");
        for (language, body) in blocks(&text) {
            match language {
                "console" => assert!(
                    tests.contains(&format!("Walkthrough::of(\"{path}\"")),
                    "no test runs {path}"
                ),
                "yaml" => {}
                _ if is_guide => {
                    for line in body.lines() {
                        let is_known = NOT_RUN.iter().any(|start| line.starts_with(start));
                        assert!(is_known, "{path}: put this in a console block: {line}");
                    }
                }
                _ => {}
            }
        }
    }
}

#[test]
fn an_ellipsis_stands_for_lines_or_for_text_and_nothing_else_may_differ() {
    let printed = ["one", "two (2)", "three"];
    for (shown, is_match) in [
        ("one\ntwo (2)\nthree", true),
        ("…\ntwo (…)\n…", true),
        ("one\n…\ntwo (2)\nthree\n…", true),
        ("one\ntwo (2)", false),
        ("two (2)\n…", false),
        ("…\nthree\n…\none\n…", false),
        ("one\ntwo\nthree", false),
        ("one\nthree\n…", false),
    ] {
        let lines = Vec::from_iter(shown.lines().map(str::to_owned));
        assert_eq!(shows(&lines, &printed), is_match, "{shown}");
    }
}

#[test]
fn the_readme_opens_with_real_output() {
    Walkthrough::of_opening("README.md", &Sandbox::with_fixtures()).finish();
}

#[test]
fn the_ci_guide_works() {
    let sandbox = Sandbox::from_fixture("demo");
    sandbox.pdbops("write").ok();
    sandbox.commit();
    sandbox.git("switch -q -c scale-down");
    sandbox.edit("shop/web.yaml", "replicas: 3", "replicas: 2");
    sandbox.commit();
    Walkthrough::of("docs/guides/ci.md", &sandbox).finish();

    let workflow = sandbox.read(".github/workflows/pdbops.yml");
    for pipeline in [workflow, sandbox.read(".gitlab-ci.yml")] {
        assert!(pipeline.contains("pdbops check --since \"$BASE\" --deny nothing-seen"));
    }
}

#[test]
fn the_page_on_budgets_shows_a_real_file() {
    let sandbox = Sandbox::from_fixture("demo");
    Walkthrough::of("docs/concepts/budgets.md", &sandbox).finish();
}
