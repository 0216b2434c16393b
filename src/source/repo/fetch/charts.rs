//! Finds the directory that helm can render a chart from, with all the chart's dependencies in it.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Fetcher, stub};
use crate::model::names::is_label_value;
use crate::model::{Cause, Gap, Place};
use crate::source::repo::files::{Mirror, Replacement, Replacements, Tree};
use crate::source::repo::graph::{Chart, RemoteChart};
use crate::source::repo::options::Purpose;
use crate::source::repo::programs::{OrGap, scratch_failed};
use crate::text::paths;
use crate::yaml;
use crate::yaml::json::{items, text_or_empty};

/// How deep charts may depend on local charts.
const MAX_DEPTH: u32 = 8;

pub struct ChartLoader<'a> {
    pub tree: &'a Tree,
    pub fetcher: &'a Fetcher,
    /// What asks for the chart. A failure is reported there.
    pub place: &'a Place,
    pub purpose: Purpose,
    /// The gap of each dependency that a stub has been put in for.
    pub stubbed: Vec<Gap>,
}

impl ChartLoader<'_> {
    pub fn directory_of(&mut self, chart: &Chart) -> OrGap<PathBuf> {
        match chart {
            Chart::Local(path) => self.with_dependencies(path, 0),
            Chart::Remote(chart) => self.fetcher.chart(chart, self.place),
        }
    }

    /// Helm insists that a chart's dependencies are in its `charts` directory. If some are missing,
    /// they are added to a mirror of the chart.
    fn with_dependencies(&mut self, path: &str, depth: u32) -> OrGap<PathBuf> {
        if !self.tree.is_file(&paths::join(path, "Chart.yaml")) || depth > MAX_DEPTH {
            let message = format!("{path} is not a chart, or depends on itself");
            return Err(Gap::unreadable(
                Cause::MissingPath,
                message,
                "fix its path",
                self.place.clone(),
            )
            .into());
        }
        let real = self.tree.real(path).map_err(scratch_failed(self.place))?;

        let mut added = Replacements::new();
        for (dependency, gives_values) in self.missing_dependencies(path) {
            let directory = match dependency.repository.strip_prefix("file://") {
                Some(local) => self.with_dependencies(&paths::join(path, local), depth + 1)?,
                // A stub has no values to give, so the chart itself would come out wrong.
                None if gives_values => self.fetcher.chart(&dependency, self.place)?,
                None => self.fetched_or_stub(&dependency, &real)?,
            };
            let link = real.join("charts").join(&dependency.name);
            added.insert(link, Replacement::Link(directory));
        }

        for (file, text) in self.tree.edited_below(path) {
            added.insert(file.to_owned(), Replacement::Text(text.to_owned()));
        }

        if added.is_empty() {
            return Ok(real);
        }
        let mirror = Mirror::new(&real, &added).map_err(scratch_failed(self.place))?;
        Ok(mirror.path_of(&real))
    }

    fn fetched_or_stub(&mut self, dependency: &RemoteChart, parent: &Path) -> OrGap<PathBuf> {
        match self.fetcher.chart(dependency, self.place) {
            Err(gap) if !gap.is_unreadable() && self.purpose != Purpose::Inject => {
                let stub =
                    stub::write(dependency, parent, &gap).map_err(scratch_failed(self.place))?;
                self.stubbed.push(*gap);
                Ok(stub)
            }
            result => result,
        }
    }

    /// The dependencies that are not vendored, each at its locked version if it has one, and with
    /// whether the chart imports values from it.
    fn missing_dependencies(&self, chart: &str) -> Vec<(RemoteChart, bool)> {
        let vendored = self.tree.names_in(&paths::join(chart, "charts"));
        let locked = self.dependencies_in(chart, "Chart.lock");
        let mut declared = self.dependencies_in(chart, "Chart.yaml");
        declared.extend(self.dependencies_in(chart, "requirements.yaml"));

        let mut missing = Vec::new();
        for dependency in &declared {
            // The name becomes part of a path in the mirror, so it must be a plain one.
            let name = text_or_empty(&dependency["name"]);
            if !is_label_value(name) || vendored.iter().any(|file| is_copy_of(name, file)) {
                continue;
            }

            let lock = locked.iter().find(|lock| lock["name"] == name);
            let remote = RemoteChart {
                repository: text_or_empty(&dependency["repository"]).to_owned(),
                name: name.to_owned(),
                version: text_or_empty(&lock.unwrap_or(dependency)["version"]).to_owned(),
                plain_http: false,
            };
            missing.push((remote, !items(&dependency["import-values"]).is_empty()));
        }
        missing
    }

    fn dependencies_in(&self, chart: &str, file: &str) -> Vec<Value> {
        let text = self
            .tree
            .read(&paths::join(chart, file))
            .unwrap_or_default();
        match yaml::to_json(&text).unwrap_or_default().first() {
            Some(document) => items(&document["dependencies"]).to_vec(),
            None => Vec::new(),
        }
    }
}

/// Whether an entry of a `charts` directory is this chart, unpacked or as `NAME-VERSION.tgz`.
fn is_copy_of(chart: &str, file: &str) -> bool {
    file.strip_prefix(chart)
        .is_some_and(|rest| rest.is_empty() || (rest.starts_with('-') && rest.ends_with(".tgz")))
}
