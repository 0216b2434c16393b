//! What a local chart's own files tell about it, before it is rendered.

use std::collections::HashSet;

use super::{Candidates, Input, names};
use crate::source::repo::files::Tree;
use crate::text::paths;
use crate::yaml::json::{first_document, items};

/// The values files of these names are for no cluster of their own.
const NOT_CLUSTERS: [&str; 5] = ["example", "sample", "template", "secret", "secrets"];

/// The charts that are not a library, an example, or a part of a kustomization or of another chart.
pub fn standalone_charts(tree: &Tree, candidates: &Candidates) -> Vec<String> {
    let charts = candidates.inputs.iter().filter_map(|input| match input {
        Input::Chart(path) => Some(path),
        _ => None,
    });
    let dependencies: HashSet<String> = charts
        .clone()
        .flat_map(|chart| local_dependencies(tree, chart))
        .collect();

    let is_standalone = |chart: &&String| {
        !dependencies.contains(*chart)
            && !is_library(tree, chart)
            && names::examples_around(chart, &candidates.paths, tree).is_none()
    };
    charts.filter(is_standalone).cloned().collect()
}

/// A library chart makes no objects, so it hides none.
pub fn is_library(tree: &Tree, chart: &str) -> bool {
    let text = tree
        .read(&paths::join(chart, "Chart.yaml"))
        .unwrap_or_default();
    first_document(&text)["type"] == "library"
}

/// The paths of a chart's `file://` dependencies.
fn local_dependencies(tree: &Tree, chart: &str) -> Vec<String> {
    let text = tree.read_if_file(&paths::join(chart, "Chart.yaml"));
    items(&first_document(&text.unwrap_or_default())["dependencies"])
        .iter()
        .filter_map(|it| it["repository"].as_str()?.strip_prefix("file://"))
        .map(|it| paths::join(chart, it))
        .collect()
}

/// The chart, and the local charts that it depends on at any depth.
pub fn with_local_dependencies(tree: &Tree, chart: &str) -> Vec<String> {
    let (mut all, mut waiting, mut seen) = (Vec::new(), vec![chart.to_owned()], HashSet::new());
    while let Some(path) = waiting.pop() {
        if seen.insert(tree.identify(&path)) {
            waiting.extend(local_dependencies(tree, &path));
            all.push(path);
        }
    }
    all
}

/// Each file such as `values-prod.yaml` in a chart, with the cluster that it is named after.
pub fn values_for_clusters(tree: &Tree, chart: &str) -> Vec<(String, String)> {
    let mut files = tree.names_in(chart);
    let below = tree.names_in(&paths::join(chart, "values"));
    files.extend(below.iter().map(|name| format!("values/{name}")));
    files.sort_unstable();
    let with_cluster =
        |file: &String| Some((paths::join(chart, file), cluster_of(file)?.to_owned()));
    files.iter().filter_map(with_cluster).collect()
}

/// The cluster that a values file is for. Files in the other forms are as often for one app each, so
/// those count only with the name of a stage.
fn cluster_of(file: &str) -> Option<&str> {
    let stem = file.strip_suffix(".yaml").or(file.strip_suffix(".yml"))?;
    let (separator, name) = stem.strip_prefix("values")?.split_at_checked(1)?;
    let is_cluster = match separator {
        "-" => !name.trim_matches('.').is_empty(),
        "." | "_" | "/" => names::is_stage(name),
        _ => false,
    };
    (is_cluster && !NOT_CLUSTERS.contains(&name)).then_some(name)
}
