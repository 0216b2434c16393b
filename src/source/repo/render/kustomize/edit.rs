//! Changes the body of a kustomization in memory, for the copy of it that goes into a mirror.

use serde_json::{Map, Value, json};

use crate::source::repo::files::Tree;
use crate::source::repo::scan::Kustomization;
use crate::yaml;
use crate::yaml::json::map_strings;

/// An annotation may well give the address of the base.
const FIELDS_WITHOUT_PATHS: [&str; 4] = [
    "metadata",
    "commonAnnotations",
    "generatorOptions",
    "images",
];

/// Appends to lists, merges maps, and replaces other values.
pub fn merge(body: &mut Value, edits: &Map<String, Value>) {
    if !body.is_object() {
        return;
    }
    for (key, edit) in edits {
        match (&mut body[key], edit) {
            (Value::Array(list), Value::Array(more)) => list.extend(more.iter().cloned()),
            (Value::Object(map), Value::Object(more)) => map.extend(more.clone()),
            (field, _) => *field = edit.clone(),
        }
    }
}

/// Removes every list item and field that names `entry`.
pub fn remove_entry(body: &mut Value, entry: &str) {
    match body {
        Value::Array(list) => {
            list.retain(|item| !names_entry(item, entry));
            list.iter_mut().for_each(|item| remove_entry(item, entry));
        }
        Value::Object(fields) => {
            fields.retain(|_, field| !names_entry(field, entry));
            fields
                .values_mut()
                .for_each(|field| remove_entry(field, entry));
        }
        _ => {}
    }
}

/// Puts another path in each place where `entry` is named.
pub fn replace_entry(body: &mut Value, entry: &str, replacement: &str) {
    let replace = |text: &str| match text.strip_suffix(entry) {
        Some(key) if key.is_empty() || key.ends_with('=') => format!("{key}{replacement}"),
        _ => text.to_owned(),
    };
    for (key, field) in body.as_object_mut().into_iter().flatten() {
        if !FIELDS_WITHOUT_PATHS.contains(&key.as_str()) {
            *field = map_strings(field, &replace);
        }
    }
}

/// An entry may be written as it is, as `key=entry`, or as `{path: entry}`.
fn names_entry(value: &Value, entry: &str) -> bool {
    match value.as_str() {
        Some(text) => text == entry || text.ends_with(&format!("={entry}")),
        None => value["path"] == entry,
    }
}

/// Turns each HelmChartInflationGenerator into an entry of `helmCharts`, which has the same fields.
pub fn inline_chart_generators(tree: &Tree, kustomization: &mut Kustomization) {
    for entry in kustomization.plugin_entries() {
        let configs = kustomization.configs_in(tree, &entry);
        if configs.is_empty()
            || configs
                .iter()
                .any(|it| it["kind"] != "HelmChartInflationGenerator")
        {
            continue;
        }

        remove_entry(&mut kustomization.body, &entry);
        for mut chart in configs.iter().filter_map(Value::as_object).cloned() {
            let mut edits = Map::new();
            edits.extend(
                chart
                    .remove("chartHome")
                    .map(|home| ("helmGlobals".to_owned(), json!({"chartHome": home}))),
            );
            chart.retain(|key, _| {
                !["apiVersion", "kind", "metadata", "configHome"].contains(&key.as_str())
            });
            edits.insert("helmCharts".to_owned(), json!([chart]));
            merge(&mut kustomization.body, &edits);
        }
    }
}

/// Gives each patch an explicit `target`. A patch for an object that was left out fails the build,
/// unless it names its target.
pub fn add_patch_targets(tree: &Tree, kustomization: &mut Kustomization) {
    // The older `patchesStrategicMerge` cannot name targets, so its entries move to `patches`.
    let patches = kustomization.patches();
    let Some(fields) = kustomization.body.as_object_mut() else {
        return;
    };
    fields.remove("patchesStrategicMerge");

    let mut targeted = Vec::new();
    for patch in patches {
        let parts = split_by_target(tree, kustomization, &patch);
        if parts.is_empty() {
            targeted.push(patch);
        } else {
            targeted.extend(parts);
        }
    }
    kustomization.body["patches"] = targeted.into();
}

/// One patch with a target for each document of `patch`. It is empty if the patch has a target
/// already, or if none can be told.
fn split_by_target(tree: &Tree, kustomization: &Kustomization, patch: &Value) -> Vec<Value> {
    if !patch["target"].is_null() {
        return Vec::new();
    }

    let text = kustomization.text_of_patch(tree, patch).unwrap_or_default();
    yaml::documents(&text)
        .iter()
        .filter_map(with_target)
        .collect()
}

fn with_target(document: &yaml::Document) -> Option<Value> {
    let object = document.parse().ok()?.root.to_json();
    let metadata = &object["metadata"];

    // The name of a target is a regular expression.
    let name = metadata["name"].as_str()?.replace('.', "\\.");
    Some(json!({
        "patch": document.text,
        "target": {"kind": object["kind"], "name": name, "namespace": metadata["namespace"]},
    }))
}
