//! Holds this build to what released builds stored and offered, as recorded in `fixtures/releases`.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::support::{PROJECT, Sandbox, list, text};

const RELEASES: [&str; 2] = ["a2b8624", "5dfc121"];

fn recorded(release: &str, path: &str) -> String {
    std::fs::read_to_string(format!("{PROJECT}/fixtures/releases/{release}/{path}")).unwrap()
}

fn recorded_json(release: &str, path: &str) -> Value {
    serde_json::from_str(&recorded(release, path)).unwrap()
}

/// The manifests and the config that the release ran on.
fn repo(release: &str) -> Sandbox {
    Sandbox::from_fixture(&format!("releases/{release}/repo"))
}

/// That repo after the release's `write`.
fn written(release: &str) -> Sandbox {
    let sandbox = repo(release);
    let work_tree = format!("{PROJECT}/fixtures/releases/{release}/stores/work-tree");
    sandbox.run(&format!("cp -R {work_tree}/. .")).ok();
    sandbox
}

/// A clone of the repository that the release pushed to.
fn pushed(release: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    let origin = sandbox.outside("origin.git");
    sandbox.git(&format!("init -q --bare -b main {origin}"));
    let branches = recorded(release, "stores/branches.fast-import");
    sandbox
        .pipe(branches, &format!("git -C {origin} fast-import --quiet"))
        .ok();
    sandbox.git(&format!("clone -q {origin} ."));
    sandbox
}

/// The lines that a diff adds or removes, other than comments, which a cluster never sees.
fn changed_lines(sandbox: &Sandbox, revisions: &str) -> Vec<String> {
    let diff = sandbox.git(&format!("diff --unified=0 {revisions}"));
    let is_change = |line: &&str| {
        line.starts_with(['+', '-']) && !line.starts_with("+++") && !line.starts_with("---")
    };
    let changes = diff.lines().filter(is_change);
    changes
        .filter(|line| !line[1..].starts_with('#'))
        .map(str::to_owned)
        .collect()
}

#[test]
fn an_output_directory_and_its_status_file_stay_as_they_are() {
    for release in RELEASES {
        let sandbox = written(release);
        sandbox.commit();
        sandbox
            .pdbops("check apps --format json")
            .exits(1)
            .never_says("stale-budget");

        sandbox.pdbops("write apps --status status.json").ok();
        sandbox.git("add -A");
        assert_eq!(changed_lines(&sandbox, "--cached"), [""; 0]);
        assert_eq!(
            sandbox.read("status.json"),
            recorded(release, "stores/work-tree/status.json")
        );
    }
}

#[test]
fn its_generated_files_are_still_updated_and_pruned() {
    for release in RELEASES {
        let sandbox = written(release);
        sandbox.edit("apps/web.yaml", "replicas: 3", "replicas: 4");
        sandbox.remove("apps/search.yaml");

        sandbox.pdbops("write apps --status status.json").ok();
        assert!(
            sandbox
                .read("pdbs/production/shop/web-pdbops.yaml")
                .contains("minAvailable: 3")
        );
        assert!(
            !sandbox
                .files("pdbs/production/shop")
                .contains(&"search-pdbops.yaml".to_owned())
        );
        assert!(
            !sandbox
                .read("pdbs/production/kustomization.yaml")
                .contains("search")
        );
    }
}

#[test]
fn a_synced_branch_is_carried_on() {
    for release in RELEASES {
        let sandbox = pushed(release);
        let (push, before) = (
            "push apps --branch budgets --status status.json",
            sandbox.tip("budgets"),
        );
        sandbox.pdbops(push).ok();
        sandbox.git("fetch -q");
        assert_eq!(
            changed_lines(&sandbox, &format!("{before} origin/budgets")),
            [""; 0]
        );

        sandbox.edit("apps/web.yaml", "replicas: 3", "replicas: 4");
        sandbox.publish();
        sandbox.pdbops(push).ok();
        sandbox.fetched(&format!("merge-base --is-ancestor {before} origin/budgets"));
        assert_eq!(
            changed_lines(&sandbox, &format!("{before} origin/budgets")),
            ["-  minAvailable: 2", "+  minAvailable: 3"]
        );
    }
}

#[test]
fn an_open_proposal_is_recognised_and_kept_up_to_date() {
    for release in RELEASES {
        let sandbox = pushed(release);
        let push = "push apps --branch pdbops/update --base main --status status.json";
        let before = sandbox.tip("pdbops/update");
        sandbox.pdbops(push).ok();
        sandbox.git("fetch -q");
        assert_eq!(
            changed_lines(&sandbox, &format!("{before} origin/pdbops/update")),
            [""; 0]
        );

        // Only a commit that pdbops knows for its own is ever replaced.
        let sandbox = pushed(release);
        sandbox.edit("apps/web.yaml", "replicas: 3", "replicas: 4");
        sandbox.publish();
        sandbox.pdbops(push).ok();
        assert_eq!(
            sandbox.fetched("rev-parse origin/pdbops/update^"),
            sandbox.tip("main")
        );
    }
}

/// What a help page offers: each command, flag, environment variable, default and listed value.
fn offers(help: &str) -> BTreeSet<String> {
    let mut offers = BTreeSet::new();
    let (mut section, mut option) = ("", "");
    for line in help.lines().take_while(|line| *line != "Examples:") {
        let words: Vec<&str> = line
            .split([' ', ','])
            .filter(|word| !word.is_empty())
            .collect();
        let indent = line.len() - line.trim_start().len();
        match words[..] {
            [] => {}
            [heading, ..] if indent == 0 => section = heading,
            [command, ..] if section == "Commands:" && indent == 2 => {
                offers.insert(command.to_owned());
            }
            ["-", value, ..] => {
                offers.insert(format!("{option} {}", value.trim_end_matches(':')));
            }
            _ if indent <= 6 => {
                for flag in words.iter().take_while(|word| word.starts_with('-')) {
                    // A flag that has gained an optional value reads `--fix[=<WHICH>]`.
                    option = flag.trim_end_matches('.').split('[').next().unwrap();
                    offers.insert(option.to_owned());
                }
            }
            _ => {}
        }
        for bracket in line.split('[').skip(1) {
            let inside = bracket.split(']').next().unwrap();
            let Some((what, values)) = inside.split_once(": ") else {
                continue;
            };
            // A default of several words is prose, not a value. The default image follows the version.
            if what != "default" || !(values.contains(' ') || values.starts_with("pdbops:")) {
                offers.extend(
                    values
                        .split(", ")
                        .map(|value| format!("{option} {what} {value}")),
                );
            }
        }
    }
    offers
}

#[test]
fn every_command_flag_and_value_is_still_offered() {
    let sandbox = Sandbox::new();
    for release in RELEASES {
        let mut total = 0;
        let pages = std::fs::read_dir(format!("{PROJECT}/fixtures/releases/{release}/offers/help"));
        for page in pages.unwrap() {
            let page = page.unwrap().path();
            let command = page
                .file_stem()
                .unwrap()
                .to_str()
                .unwrap()
                .replace("pdbops", "");
            let then = offers(&std::fs::read_to_string(&page).unwrap());
            let now = offers(&sandbox.pdbops(&format!("{command} --help")).ok().out);
            assert_eq!(
                then.difference(&now).collect::<Vec<_>>(),
                [""; 0],
                "pdbops {command}"
            );
            total += then.len();
        }
        assert!(total > 300, "only {total} were found in the recorded help");
    }
}

#[test]
fn every_rule_is_still_known_and_has_its_severity() {
    for release in RELEASES {
        let rules = recorded(release, "offers/rules.txt");
        assert!(rules.lines().count() >= 24);
        for line in rules.lines() {
            let (severity, rule) = line.split_once(' ').unwrap();
            let sandbox = Sandbox::with(&[("pdbops.yaml", &format!("checks: {{{rule}: note}}"))]);
            sandbox.pdbops("render -").ok();
            let page = sandbox
                .pdbops(&format!("explain {rule}"))
                .ok()
                .out
                .to_lowercase();
            assert!(
                page.starts_with(&format!("{rule}\n\n{severity}.")),
                "{page}"
            );
        }
    }
}

/// Asserts that `now` has all that `then` has. It may have more fields and more items, and other prose.
#[track_caller]
fn assert_has_all_of(now: &Value, then: &Value, prose: &[&str]) {
    fn has_all(now: &Value, then: &Value, prose: &[&str]) -> bool {
        match then {
            Value::Object(fields) => fields.iter().all(|(key, field)| match now.get(key) {
                Some(new) if prose.contains(&key.as_str()) => {
                    std::mem::discriminant(new) == std::mem::discriminant(field)
                }
                Some(new) => has_all(new, field, prose),
                None => false,
            }),
            Value::Array(items) => {
                now.is_array()
                    && items
                        .iter()
                        .all(|item| list(now).iter().any(|new| has_all(new, item, prose)))
            }
            scalar => now == scalar,
        }
    }
    assert!(
        has_all(now, then, prose),
        "the release gave\n{then:#}\nand this build gives\n{now:#}"
    );
}

#[test]
fn every_field_of_the_json_report_is_still_there_with_its_value() {
    const PROSE: [&str; 4] = ["message", "help", "reason", "reasons"];
    for release in RELEASES {
        for (command, exit_code) in [("plan", 0), ("check", 1)] {
            let now = repo(release)
                .pdbops(&format!("{command} apps --format json"))
                .exits(exit_code);
            let then = recorded_json(release, &format!("offers/{command}.json"));
            // The changelog has this one change: a workload whose budget blocks was `protected`.
            let now = now
                .out
                .replace(r#""protection": "blocked""#, r#""protection": "protected""#);
            assert_has_all_of(&serde_json::from_str(&now).unwrap(), &then, &PROSE);
        }
    }
}

#[test]
fn every_config_key_is_still_in_the_schema_and_the_recorded_config_uses_each() {
    for release in RELEASES {
        let then = recorded_json(release, "offers/schema.json");
        let now = Sandbox::new().pdbops("init schema").ok().json();
        let config = recorded(release, "repo/pdbops.yaml");

        let definitions = then["definitions"].as_object().unwrap();
        let types = definitions
            .iter()
            .map(|(name, then)| (then, &now["definitions"][name]));
        for (then, now) in types.chain([(&then, &now)]) {
            for key in then["properties"]
                .as_object()
                .into_iter()
                .flat_map(|keys| keys.keys())
            {
                assert!(
                    now["properties"].get(key).is_some(),
                    "the key `{key}` is gone"
                );
                assert!(
                    config.contains(&format!("{key}:")),
                    "the recorded config lacks `{key}`"
                );
            }
            for value in list(&then["enum"]) {
                assert!(
                    list(&now["enum"]).contains(value),
                    "the value `{}` is gone",
                    text(value)
                );
            }
        }
    }
}

#[test]
fn exit_codes_keep_their_meaning() {
    for release in RELEASES {
        let sandbox = repo(release);
        sandbox.pdbops("plan apps").ok();
        sandbox.pdbops("plan apps --exit-code").exits(1);
        sandbox.pdbops("check apps").exits(1);
        sandbox.pdbops("check apps --fail-on never").ok();
        sandbox.edit("apps/web.yaml", "spec:", "spec: [");
        sandbox.pdbops("check apps --fail-on never").exits(2);
    }
}
