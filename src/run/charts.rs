//! The charts that the config and the flags ask a run to render.

use anyhow::Result;

use super::project::Project;
use crate::config::ChartEntry;
use crate::system::failure::failure;

/// The config's charts that are under a PATH, and each PATH that is itself a chart. `--release`
/// and `--values` apply to the latter.
pub fn requested(project: &Project) -> Result<Vec<ChartEntry>> {
    let request = project.request;
    let mut charts = from_config(project, &project.config.charts);
    charts.retain(|chart| project.reads(&chart.path));

    let given: Vec<_> = project
        .paths
        .iter()
        .filter(|path| project.tree.is_chart(path))
        .collect();
    if given.is_empty() && (request.release.is_some() || !request.values.is_empty()) {
        return Err(failure(
            "`--release` and `--values` are for a chart, and no PATH is one",
            "give the chart's directory as the PATH",
        ));
    }

    for path in given {
        if !charts.iter().any(|chart| chart.path == *path) {
            charts.push(ChartEntry {
                path: path.clone(),
                namespace: request.default_namespace.clone(),
                ..ChartEntry::default()
            });
        }
        for chart in charts.iter_mut().filter(|chart| chart.path == *path) {
            chart.release = request.release.clone().or(chart.release.take());
            chart
                .values
                .extend(request.values.iter().map(|file| project.given(file)));
        }
    }
    Ok(charts)
}

/// Entries of the config, with their paths as paths of the run.
pub fn from_config(project: &Project, entries: &[ChartEntry]) -> Vec<ChartEntry> {
    let resolve = |entry: &ChartEntry| ChartEntry {
        path: project.path_in_config(&entry.path),
        values: entry
            .values
            .iter()
            .map(|file| project.path_in_config(file))
            .collect(),
        namespace: entry
            .namespace
            .clone()
            .or(project.request.default_namespace.clone()),
        release: entry.release.clone(),
    };
    entries.iter().map(resolve).collect()
}
