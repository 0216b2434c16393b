//! Lists the values that a release has or could be given, each by its path.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use serde_json::{Value, json};

use crate::fix::propose::{Fixer, has_hint};
use crate::model::{Budget, Limit};
use crate::source::repo::graph::{Release, Values};
use crate::yaml::json::{as_map, fields, items, merge, nested, scalar};

pub type KeyPath = Vec<String>;

/// Every value that the release has, and those that its budget's template only mentions.
pub(super) fn leaves_of(
    fixer: &Fixer,
    release: &Release,
    budget: &Budget,
) -> BTreeMap<KeyPath, Value> {
    let mut merged = json!({});
    let directory = fixer
        .repos
        .before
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
        let defaults = values_in(&entry.path(), "values.yaml");
        let own_name = scalar(&values_in(&entry.path(), "Chart.yaml")["name"]);
        for name in names_of_dependency(&manifest, &own_name) {
            merge(&mut merged, &nested(&[name], defaults.clone()));
        }
    }
    merge(&mut merged, &values_in(&directory, "values.yaml"));
    for layer in &release.values {
        merge(&mut merged, &as_json(fixer, layer, &directory));
    }

    let mut leaves = BTreeMap::new();
    add_leaves(&merged, &[], &mut leaves);
    for path in mentioned(&directory, budget) {
        if !leaves.keys().any(|it| it.starts_with(&path)) {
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

fn values_in(directory: &Path, file: &str) -> Value {
    as_map(&fs::read_to_string(directory.join(file)).unwrap_or_default())
}

fn as_json(fixer: &Fixer, layer: &Values, chart: &Path) -> Value {
    match layer {
        Values::File(path) => as_map(&fixer.tree().read_if_file(path).unwrap_or_default()),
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
fn mentioned(chart: &Path, budget: &Budget) -> Vec<KeyPath> {
    let files = ignore::WalkBuilder::new(chart.join("templates"))
        .standard_filters(false)
        .follow_links(true)
        .build();
    let texts = files
        .flatten()
        .filter_map(|it| fs::read_to_string(it.path()).ok());
    let field = budget.limit.map_or("maxUnavailable", Limit::field);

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
            paths.extend([path.clone(), [path, vec![field.to_owned()]].concat()]);
        }
    }
    paths.retain(|path| {
        has_hint(path)
            && path
                .last()
                .is_some_and(|it| it.to_lowercase().contains("available"))
    });
    paths.retain(|path| {
        path.iter()
            .filter(|it| it.to_lowercase().contains("available"))
            .count()
            == 1
    });
    paths
}
