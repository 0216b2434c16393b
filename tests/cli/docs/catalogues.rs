//! Generates the manual's lists of built-in operators, providers, metrics and alerts.

use std::collections::{BTreeMap, BTreeSet};

use super::{assert_parts_current, code_list, files};
use crate::support::dump::{Dump, node};
use crate::support::manual::page;
use crate::support::{PROJECT, Sandbox, documents, list, text};

/// The first paragraph of a definition's opening comment is its entry: a name, a full stop, and what it does.
#[test]
fn the_list_of_operators_is_current() {
    let (mut operators, mut holds) = (String::new(), String::new());
    for path in files("templates/kinds", ".yaml") {
        let file = page(&path);
        let paragraph = Vec::from_iter(file.lines().map_while(|line| line.strip_prefix("# ")));
        let paragraph = paragraph.join(" ");
        let (name, description) = paragraph
            .split_once(". ")
            .unwrap_or_else(|| panic!("{path} must open with a name and a description"));

        let definitions = documents(&file);
        if definitions[0]["controller"].is_string() {
            holds += &format!("- **{name}:** {description}\n");
        } else {
            let kinds = Vec::from_iter(definitions.iter().map(|kind| text(&kind["kind"])));
            operators += &format!("- **{name}** ({}): {description}\n", kinds.join(", "));
        }
    }
    assert_parts_current(
        "docs/reference/operators.md",
        &[("operators", operators), ("holds", holds)],
    );
}

fn providers(sandbox: &Sandbox) -> Vec<String> {
    let refusal = sandbox.pdbops("forecast - --provider none").exits(2).err;
    let (_, names) = refusal.split_once("[possible values: ").unwrap();
    let names = names.split(']').next().unwrap().split(',');
    names.map(|name| name.trim().to_owned()).collect()
}

/// Some defaults follow from a pool's size, so these are for the pool that the page describes.
#[test]
fn the_table_of_providers_is_current() {
    let mut pool = Dump::default();
    for number in 0..30 {
        let zone = number % 3;
        let labels = format!("metadata: {{labels: {{topology.kubernetes.io/zone: z{zone}}}}}");
        pool = pool.with(node(&format!("n{number}"), &labels));
    }
    let pool = pool.run("Deployment", "web", "n1 n2", "");

    let flags = ["surge", "parallel", "cordon", "autoscale", "in-place"];
    let mut table = format!(
        "| `--provider` | `--{}` | `--drain-timeout` |\n|-|-|-|-|-|-|-|\n",
        flags.join("` | `--")
    );
    for provider in providers(&Sandbox::new()) {
        let run = pool.forecast(&format!("--provider {provider} --format json"));
        let report = run.ok().json();
        let pool = &report["pools"][0];
        let values = flags.map(|flag| match text(&pool["settings"][flag]).as_str() {
            "true" => "yes".to_owned(),
            "false" => "no".to_owned(),
            "null" => panic!("{provider} has no setting `{flag}`: {pool}"),
            value => value.to_owned(),
        });
        let timeout = match text(&pool["settings"]["drain-timeout"]).as_str() {
            "0s" => "none".to_owned(),
            limit => format!("{limit}, then {}", text(&pool["afterTimeout"])),
        };
        table += &format!("| `{provider}` | {} | {timeout} |\n", values.join(" | "));
    }
    assert_parts_current("docs/concepts/forecasts.md", &[("providers", table)]);
}

fn metrics() -> String {
    let sandbox = Sandbox::from_fixture("demo");
    sandbox.pdbops("check --metrics-file ../a.prom").exits(1);
    let dump = format!("{PROJECT}/fixtures/forecast/cluster.yaml");
    sandbox
        .pdbops(&format!("forecast {dump} --metrics-file ../b.prom"))
        .exits(1);
    let printed = sandbox.read("../a.prom") + &sandbox.read("../b.prom");

    let label = regex::Regex::new(r#"(\w+)=""#).unwrap();
    let mut entries = BTreeMap::new();
    for line in printed.lines() {
        let Some(help) = line.strip_prefix("# HELP ") else {
            continue;
        };
        let (name, meaning) = help.split_once(' ').unwrap();
        let series = printed
            .lines()
            .filter(|line| line.starts_with(&format!("{name}{{")));
        let labels = BTreeSet::from_iter(
            series.flat_map(|line| label.captures_iter(line).map(|found| found[1].to_owned())),
        );
        let labels = match code_list(labels).as_str() {
            "" => String::new(),
            labels => format!(" ({labels})"),
        };
        entries.insert(name, format!("- `{name}`{labels}: {meaning}\n"));
    }
    entries.into_values().collect()
}

fn alerts() -> String {
    let rule = &Sandbox::new().pdbops("init alerts").ok().documents()[0];
    let mut entries = String::new();
    for alert in list(&rule["spec"]["groups"][0]["rules"]) {
        let summary = text(&alert["annotations"]["summary"])
            .replace("{{ $labels.instance }}", "INSTANCE")
            .replace("{{ $labels.environment }}", "ENVIRONMENT");
        let (name, wait) = (text(&alert["alert"]), text(&alert["for"]));
        entries += &format!("- `{name}`, after {wait}: {summary}\n");
    }
    entries
}

#[test]
fn the_lists_of_metrics_and_alerts_are_current() {
    assert_parts_current(
        "docs/reference/reports.md",
        &[("metrics", metrics()), ("alerts", alerts())],
    );
}
