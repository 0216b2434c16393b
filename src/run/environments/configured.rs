//! An environment that `environments` in the config names.

use anyhow::Result;

use crate::config::{self, ChartEntry, EnvironmentEntry, Pattern};
use crate::model::{Gap, Place, Role};
use crate::run::charts;
use crate::run::project::Project;
use crate::source::repo::{Discovery, Repo, Selection};
use crate::source::{Found, Variant};
use crate::text::{paths, words};

pub struct Configured<'a> {
    entry: &'a EnvironmentEntry,
    /// What its globs match.
    paths: Vec<String>,
    /// Those of them that only a wildcard matches.
    matched: Vec<String>,
    unmatched_globs: Vec<&'a Pattern>,
    charts: Vec<ChartEntry>,
}

impl<'a> Configured<'a> {
    /// A PATH asks for each environment that it touches, and that environment is then read whole.
    pub fn touched_by_paths(project: &'a Project, repo: &Repo) -> Vec<Self> {
        let entries = project.config.environments.iter();
        entries
            .filter(|entry| entry.has_sources())
            .map(|entry| Self::new(entry, project, repo))
            .filter(|environment| environment.is_touched(project))
            .collect()
    }

    fn new(entry: &'a EnvironmentEntry, project: &Project, repo: &Repo) -> Self {
        let (mut paths, mut matched, mut unmatched_globs) = (Vec::new(), Vec::new(), Vec::new());
        for glob in &entry.paths {
            let matches = repo.expand(&project.config_dir, glob);
            if matches.is_empty() {
                unmatched_globs.push(glob);
            }
            if glob.as_str().contains(['*', '?', '[', '{']) {
                matched.extend(matches.iter().cloned());
            }
            paths.extend(matches);
        }
        let charts = charts::from_config(project, &entry.charts);
        Self {
            entry,
            paths,
            matched,
            unmatched_globs,
            charts,
        }
    }

    fn is_touched(&self, project: &Project) -> bool {
        let mut own_paths = self
            .paths
            .iter()
            .chain(self.charts.iter().map(|chart| &chart.path));
        project.reads(&project.config_dir)
            || own_paths.any(|path| project.reads(path) || project.has_path_in(path))
    }

    pub fn name(&self) -> &str {
        &self.entry.name.0
    }

    fn is_destination_of(&self, part: &Found) -> bool {
        let (Some(wanted), Some(destination)) = (&self.entry.destination, &part.destination) else {
            return true;
        };
        wanted == destination || part.destinations.contains(wanted)
    }

    pub fn read(&self, project: &Project, repo: &Repo) -> Result<Found> {
        let mut charts = charts::from_config(project, &project.config.charts);
        charts.retain(|chart| {
            self.paths
                .iter()
                .any(|path| paths::contains(path, &chart.path))
        });
        charts.extend(self.charts.iter().cloned());

        let selection = Selection {
            paths: &self.paths,
            charts: &charts,
            matched: &self.matched,
        };
        let mut parts = repo.environments(selection, Discovery::WithoutPreviews)?;
        keep_those_for(
            self.entry.helmfile.as_deref().unwrap_or(self.name()),
            &mut parts,
        );

        let mut found = Found::default();
        for part in parts {
            if self.is_destination_of(&part) {
                found.absorb(part);
            } else {
                found.hub_gaps.extend(part.hub_gaps);
                found.skipped_roots.extend(part.skipped_roots);
            }
        }

        for glob in &self.unmatched_globs {
            let message = format!(
                "environment {}: `{}` matches nothing",
                self.name(),
                glob.as_str()
            );
            let place = Place::in_file(&project.path_in_config(config::FILE_NAME));
            found
                .objects
                .push(Gap::unreadable(message, "fix or remove it", place).into());
        }
        Ok(found)
    }
}

/// Of what was discovered, keeps what can be joined into one environment. That leaves out tests,
/// examples and extended overlays unless they are all there is, and each variant but the one named.
pub fn keep_those_for(variant: &str, parts: &mut Vec<Found>) {
    let first_role = parts.iter().map(|part| part.role).min().unwrap_or_default();
    parts.retain(|part| {
        part.role == first_role || !matches!(part.role, Role::Example | Role::Extended)
    });

    let name_of = |part: &Found| {
        part.variant
            .clone()
            .map(|(Variant::Helmfile(name) | Variant::Values(name))| name)
    };
    let others: Vec<Found> = parts
        .extract_if(.., |part| name_of(part).is_some_and(|it| it != variant))
        .collect();
    let Some(first) = others
        .first()
        .filter(|_| parts.iter().all(|part| part.variant.is_none()))
    else {
        return;
    };

    let names = words::list(others.iter().filter_map(name_of));
    let (path, help) = match first.charts.first() {
        Some(chart) => (
            &chart.path,
            "list the chart with its values under the environment's `charts`",
        ),
        None => (
            first.paths.first().unwrap_or(&first.name),
            "pick one with the environment's `helmfile`",
        ),
    };
    let message = format!("{path} is for {names}, and none of them is `{variant}`");
    parts.push(Found::of(vec![
        Gap::not_visible(message, help, Place::in_file(path)).into(),
    ]));
}
