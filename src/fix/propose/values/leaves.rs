//! Lists the values that a release has or could be given, each by its path.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::fix::propose::{has_hint, has_word};
use crate::model::{Budget, EVICTION_POLICY, Limit};
use crate::source::repo::Repo;
use crate::source::repo::graph::{Release, Values};
use crate::yaml::json::{as_map, fields, items, merge, nested, scalar};

pub type KeyPath = Vec<String>;

/// Every value that the release has, and those that its budgets' templates only mention. `limit` is what the
/// budget in question has.
pub(super) fn leaves_of(
    repo: &Repo,
    release: &Release,
    limit: Option<Limit>,
) -> BTreeMap<KeyPath, Value> {
    let mut merged = json!({});
    let directory = repo
        .reader
        .renderer
        .helm
        .charts
        .load(release)
        .map(|chart| chart.directory)
        .unwrap_or_default();
    let manifest = values_in(&directory, "Chart.yaml");
    for entry in fs::read_dir(directory.join("charts"))
        .into_iter()
        .flatten()
        .flatten()
    {
        let defaults = defaults_in(&entry.path());
        let own_name = scalar(&values_in(&entry.path(), "Chart.yaml")["name"]);
        for name in names_of_dependency(&manifest, &own_name) {
            merge(&mut merged, &nested(&[name], defaults.clone()));
        }
    }
    merge(&mut merged, &defaults_in(&directory));
    for layer in &release.values {
        merge(&mut merged, &as_json(repo, layer, &directory));
    }

    let mut leaves = BTreeMap::new();
    add_leaves(&merged, &[], &mut leaves);
    for path in mentioned(&directory, limit) {
        let is_inside_a_scalar = leaves
            .get(&path[..path.len() - 1])
            .is_some_and(|it| !it.is_null());
        if !is_inside_a_scalar && !leaves.keys().any(|it| it.starts_with(&path)) {
            leaves.insert(path, Value::Null);
        }
    }
    leaves
}

/// The keys under which a subchart takes its values: its aliases, or else its name.
fn names_of_dependency(manifest: &Value, name: &str) -> Vec<String> {
    let uses = items(&manifest["dependencies"])
        .iter()
        .filter(|it| it["name"] == name);
    let mut names: Vec<String> = uses
        .map(|it| it["alias"].as_str().unwrap_or(name).to_owned())
        .collect();
    if names.is_empty() {
        names.push(name.to_owned());
    }
    names
}

/// How many of the keys are in an object's name. A chart of several workloads names its values after them.
pub(super) fn words_in_name(path: &KeyPath, name: &str) -> usize {
    path.iter()
        .filter(|key| name.contains(&key.to_lowercase()))
        .count()
}

/// Some charts, such as Istio's, keep their defaults under a private key, and lay the user's values over those.
fn defaults_in(chart: &Path) -> Value {
    let mut defaults = json!({});
    for (key, value) in fields(&values_in(chart, "values.yaml")) {
        if key.starts_with('_') && key.contains("defaults") && value.is_object() {
            merge(&mut defaults, value);
        } else {
            merge(&mut defaults, &nested(&[key], value.clone()));
        }
    }
    defaults
}

fn values_in(directory: &Path, file: &str) -> Value {
    as_map(&fs::read_to_string(directory.join(file)).unwrap_or_default())
}

fn as_json(repo: &Repo, layer: &Values, chart: &Path) -> Value {
    match layer {
        Values::File(path) => as_map(&repo.tree().read_if_file(path).unwrap_or_default()),
        Values::InChart { path, .. } => values_in(chart, path),
        Values::Text(text) => as_map(text),
        Values::Set { path, value } | Values::SetString { path, value } if !path.contains('[') => {
            nested(&Vec::from_iter(path.split('.')), value.as_str().into())
        }
        _ => json!({}),
    }
}

fn add_leaves(value: &Value, path: &[String], leaves: &mut BTreeMap<KeyPath, Value>) {
    if !value.is_object() && !value.is_array() {
        leaves.insert(path.to_vec(), value.clone());
    }
    for (key, inner) in fields(value) {
        add_leaves(inner, &[path, std::slice::from_ref(key)].concat(), leaves);
    }
}

/// The paths after `.Values` in the templates of budgets. Their defaults are often only a comment.
fn mentioned(chart: &Path, limit: Option<Limit>) -> Vec<KeyPath> {
    let files = ignore::WalkBuilder::new(chart.join("templates"))
        .standard_filters(false)
        .follow_links(true)
        .build();
    let texts = files
        .flatten()
        .filter_map(|it| fs::read_to_string(it.path()).ok());
    let field = limit.map_or("maxUnavailable", Limit::field);

    let mut paths = Vec::new();
    for text in texts.filter(|it| it.contains(Budget::KIND)) {
        for rest in text.split(".Values.").skip(1) {
            let dotted = rest
                .split(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '_')
                .next();
            let path: KeyPath = dotted
                .unwrap_or_default()
                .split('.')
                .map(str::to_owned)
                .collect();
            // The template may print a whole map, or reach into it through a variable.
            if !is_setting(&path) {
                paths.extend(
                    [field, EVICTION_POLICY].map(|key| [&path[..], &[key.to_owned()]].concat()),
                );
            }
            paths.push(path);
        }
    }
    paths.retain(|path| has_hint(path) && is_setting(path));
    paths
}

/// Whether its last key, and no other, names a budget's number, its eviction policy or its switch.
fn is_setting(path: &[String]) -> bool {
    const WORDS: [&str; 5] = ["available", "unhealthy", "enable", "disable", "create"];
    let (above, last) = path.split_at(path.len().saturating_sub(1));
    has_word(last, &WORDS) && !has_word(above, &WORDS)
}
