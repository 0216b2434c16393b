//! Finds the directory that helm can render a chart from, with all the chart's dependencies in it.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{Fetcher, stub, title_of};
use crate::model::names::{is_exact_version, is_label_value};
use crate::model::{Cause, Gap, Place, Resolved};
use crate::source::repo::files::{Mirror, Replacement, Replacements, Walker};
use crate::source::repo::graph::{Chart, ChartVersion, RemoteChart};
use crate::source::repo::programs::{OrGap, scratch_failed};
use crate::text::paths;
use crate::yaml::json::{first_document, items, scalar, text_or_empty};

/// How deep charts may depend on local charts.
const MAX_DEPTH: u32 = 8;

const LOGIN: &str = "log in with `helm repo add` or `helm registry login`";

pub struct ChartLoader<'a> {
    pub walker: &'a Walker<'a>,
    pub fetcher: &'a Fetcher,
    /// What asks for the chart. A failure is reported there.
    pub place: &'a Place,
    /// Whether a stub may stand in for a dependency that is not fetched.
    pub may_stub: bool,
}

#[derive(Clone, Default)]
pub struct LoadedChart {
    pub directory: PathBuf,
    /// The gap of each dependency that a stub has been put in for.
    pub stubbed: Vec<Gap>,
    /// What the ranges of its own version and of its dependencies' stood for.
    pub resolved: Vec<Resolved>,
}

struct Dependency {
    chart: RemoteChart,
    /// Whether the chart imports values from it.
    gives_values: bool,
    /// Archives of other versions that `helm dependency update` has left in `charts`, and that git ignores.
    stale_copies: Vec<String>,
}

impl ChartLoader<'_> {
    pub fn load(&self, chart: &Chart) -> OrGap<LoadedChart> {
        match chart {
            Chart::Local(path) => self.with_dependencies(path, 0),
            Chart::Remote(chart) => self.fetch(chart),
        }
    }

    fn fetch(&self, chart: &RemoteChart) -> OrGap<LoadedChart> {
        let fetched = self
            .fetcher
            .chart(chart)
            .map_err(|failure| failure.gap(&title_of(chart), LOGIN, self.place))?;
        Ok(LoadedChart {
            directory: fetched.directory,
            stubbed: Vec::new(),
            resolved: Vec::from_iter(fetched.resolved),
        })
    }

    /// Helm insists that a chart's dependencies are in its `charts` directory. If some are missing,
    /// they are added to a mirror of the chart.
    fn with_dependencies(&self, path: &str, depth: u32) -> OrGap<LoadedChart> {
        if !self.walker.tree.is_file(&paths::join(path, "Chart.yaml")) || depth > MAX_DEPTH {
            let message = format!("{path} is not a chart, or depends on itself");
            return Err(Gap::unreadable(
                Cause::MissingPath,
                message,
                "fix its path",
                self.place.clone(),
            )
            .into());
        }
        let real = self
            .walker
            .tree
            .real(path)
            .map_err(scratch_failed(self.place))?;
        let (mut loaded, mut added) = (LoadedChart::default(), Replacements::new());

        // Helm tells the copies of one chart apart by their versions, and not by their directories.
        let mut copies = HashSet::new();
        for (position, dependency) in self.missing_dependencies(path).iter().enumerate() {
            let (chart, stale) = (&dependency.chart, dependency.stale_copies.iter());
            added.extend(stale.map(|file| (real.join("charts").join(file), Replacement::Absent)));
            let inner = match chart.repository.strip_prefix("file://") {
                Some(local) => self.with_dependencies(&paths::join(path, local), depth + 1)?,
                None => self.fetched_or_stub(dependency, &real)?,
            };
            let manifest = fs::read_to_string(inner.directory.join("Chart.yaml"))
                .map_err(scratch_failed(self.place))?;
            loaded.resolved.extend(inner.resolved);
            if copies.insert((
                chart.name.clone(),
                scalar(&first_document(&manifest)["version"]),
            )) {
                let link = real.join(format!("charts/{}-{position}", chart.name));
                added.insert(link, Replacement::Link(inner.directory));
                loaded.stubbed.extend(inner.stubbed);
            }
        }

        for (file, text) in self.walker.tree.edited_below(path) {
            added.insert(file.to_owned(), Replacement::Text(text.to_owned()));
        }
        loaded.directory = if added.is_empty() {
            real
        } else {
            let mirror = Mirror::new(&real, &added).map_err(scratch_failed(self.place))?;
            mirror.path_of(&real)
        };
        Ok(loaded)
    }

    fn fetched_or_stub(&self, dependency: &Dependency, parent: &Path) -> OrGap<LoadedChart> {
        match self.fetch(&dependency.chart) {
            // A stub has no values to give, so a chart that imports some would come out wrong.
            Err(gap) if !gap.is_unreadable() && self.may_stub && !dependency.gives_values => {
                let RemoteChart { name, version, .. } = &dependency.chart;
                let stub = stub::write(name, version.text(), parent, &gap);
                Ok(LoadedChart {
                    directory: stub.map_err(scratch_failed(self.place))?,
                    stubbed: vec![*gap],
                    resolved: Vec::new(),
                })
            }
            result => result,
        }
    }

    /// The dependencies that are not vendored, each at its locked version if it has one.
    fn missing_dependencies(&self, chart: &str) -> Vec<Dependency> {
        let vendored = self.walker.tree.names_in(&paths::join(chart, "charts"));
        let in_both =
            |files: [&str; 2]| files.map(|file| self.dependencies_in(chart, file)).concat();
        let mut locked = in_both(["Chart.lock", "requirements.lock"]);

        let mut missing = Vec::new();
        for dependency in in_both(["Chart.yaml", "requirements.yaml"]) {
            // The name becomes part of a path in the mirror, so it must be a plain one.
            let name = text_or_empty(&dependency["name"]);
            if !is_label_value(name) {
                continue;
            }

            // A lock has no aliases. It lists a chart once for each, in the same order.
            let position = locked.iter().position(|lock| lock["name"] == name);
            let lock = position.map(|position| locked.remove(position));
            let declared = scalar(&dependency["version"]);
            let version = match lock {
                Some(lock) if !is_exact_version(&declared) => scalar(&lock["version"]),
                _ => declared,
            };
            let copies = vendored.iter().filter(|file| is_copy_of(name, file));
            if !copies
                .clone()
                .all(|file| self.is_stale(chart, file, &version))
            {
                continue;
            }
            missing.push(Dependency {
                stale_copies: copies.cloned().collect(),
                chart: RemoteChart {
                    repository: text_or_empty(&dependency["repository"]).to_owned(),
                    name: name.to_owned(),
                    version: ChartVersion::Range(version),
                    plain_http: false,
                },
                gives_values: !items(&dependency["import-values"]).is_empty(),
            });
        }
        missing
    }

    /// A deployer never sees a file that git ignores, and fetches the version that the chart asks for.
    fn is_stale(&self, chart: &str, file: &str, version: &str) -> bool {
        file.ends_with(".tgz")
            && is_exact_version(version)
            && !file.ends_with(&format!("{}.tgz", version.trim_start_matches('v')))
            && self
                .walker
                .is_ignored_by_git(&paths::join(chart, &format!("charts/{file}")))
    }

    fn dependencies_in(&self, chart: &str, file: &str) -> Vec<Value> {
        let text = self
            .walker
            .tree
            .read(&paths::join(chart, file))
            .unwrap_or_default();
        items(&first_document(&text)["dependencies"]).to_vec()
    }
}

/// Whether an entry of a `charts` directory is this chart, unpacked or as `NAME-VERSION.tgz`.
fn is_copy_of(chart: &str, file: &str) -> bool {
    let is_version = |text: &str| {
        text.trim_start_matches('v')
            .starts_with(|c: char| c.is_ascii_digit())
    };
    file.strip_prefix(chart).is_some_and(|rest| {
        rest.is_empty()
            || (rest.ends_with(".tgz") && rest.strip_prefix('-').is_some_and(is_version))
    })
}
