//! An environment that `environments` in the config names.

use anyhow::Result;

use crate::config::{self, ChartEntry, EnvironmentEntry, Pattern};
use crate::model::{Cause, Gap, Place};
use crate::run::charts;
use crate::run::project::Project;
use crate::source::Found;
use crate::source::repo::Repo;
use crate::source::repo::group::{Pick, Reason};
use crate::source::repo::scan::Selection;
use crate::text::paths;

pub struct Configured<'a> {
    entry: &'a EnvironmentEntry,
    /// What its globs match.
    pub paths: Vec<String>,
    /// Those of them that only a wildcard matches.
    matched: Vec<String>,
    unmatched_globs: Vec<&'a Pattern>,
    charts: Vec<ChartEntry>,
}

impl<'a> Configured<'a> {
    /// A PATH asks for each environment that it touches, and that environment is then read whole.
    pub fn touched_by_paths(project: &'a Project, repo: &Repo) -> Vec<Self> {
        let mut all = Self::all(project, repo);
        all.retain(|environment| environment.is_touched(project));
        all
    }

    pub fn all(project: &'a Project, repo: &Repo) -> Vec<Self> {
        let entries = project.config.environments.iter();
        entries
            .filter(|entry| entry.has_sources() && !project.ignores_named_environments)
            .map(|entry| Self::new(entry, project, repo))
            .collect()
    }

    fn new(entry: &'a EnvironmentEntry, project: &Project, repo: &Repo) -> Self {
        let (mut paths, mut matched, mut unmatched_globs) = (Vec::new(), Vec::new(), Vec::new());
        for glob in &entry.paths {
            let matches = repo.glob(&project.config_dir, glob);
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
        let pick = Pick {
            name: self.name(),
            reason: Reason::Configured,
            variant: self.entry.helmfile.as_deref().unwrap_or(self.name()),
            destination: self.entry.destination.as_deref(),
        };
        let mut found = Found::in_each(repo.read_as_one(selection, pick)?).remove(0);
        for glob in &self.unmatched_globs {
            let message = format!(
                "environment {}: `{}` matches nothing",
                self.name(),
                glob.as_str()
            );
            let place = Place::in_file(&project.path_in_config(config::FILE_NAME));
            found.objects.push(
                Gap::unreadable(Cause::InvalidSetting, message, "fix or remove it", place).into(),
            );
        }
        Ok(found)
    }
}
