//! The charts that the config and the flags ask a run to render.

use anyhow::Result;

use super::load::Loaded;
use super::project::Project;
use crate::config::ChartEntry;
use crate::source::repo::scan::Input;
use crate::system::failure::failure;
use crate::text::words;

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

/// Once the config names the environments, a chart outside all of them is not read, and a clean
/// report would seem to cover it.
pub fn warn_of_unlisted(project: &Project, loaded: &[Loaded]) -> Result<()> {
    let is_whole_repo = project.request.env.is_none() && project.reads(&project.config_dir);
    if !is_whole_repo || !project.has_named_environments() {
        return Ok(());
    }

    let is_covered = |chart: &String| {
        let input = Input::Chart(chart.clone());
        let mut deployed = loaded
            .iter()
            .filter_map(|loaded| loaded.found.deployed.as_ref());
        deployed.any(|deployed| deployed.accounts_for(&input))
    };
    let mut charts = project.repo().standalone_charts(&project.config_dir)?;
    charts.retain(|chart| !is_covered(chart));
    if !charts.is_empty() {
        tracing::warn!(
            help = "in pdbops.yaml, list each under an environment's `charts`, or under `exclude`",
            "no environment has these charts, so they are not checked: {}",
            words::list(charts)
        );
    }
    Ok(())
}
