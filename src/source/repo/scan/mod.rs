//! Sorts what is under some paths into files to read as they are, kustomizations and charts. Nothing
//! is run, and nothing is decided yet about what is deployed.

pub mod charts;
mod directory;
pub mod fleet;
pub mod helmfiles;
mod includes;
pub mod jsonnet;
mod kustomization;
mod mentions;
pub mod names;

pub use directory::Directory;
pub use includes::Includes;
pub use kustomization::{Kustomization, drop_missing_components, is_remote};
pub use mentions::files_named_in;

use std::collections::{BTreeSet, HashSet};

use anyhow::Result;

use crate::config::ChartEntry;
use crate::model::{Cause, Gap, Place};
use crate::source::repo::files::{Mode, Tree, Walker};
use crate::system::failure::failure;
use crate::text::paths;

/// A file, or the directory of a kustomization or chart.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Input {
    File(String),
    Kustomization(String),
    Chart(String),
}

impl Input {
    pub fn noun(&self) -> &'static str {
        match self {
            Self::File(_) => "file",
            Self::Kustomization(_) => "kustomization",
            Self::Chart(_) => "chart",
        }
    }

    pub fn path(&self) -> &str {
        let (Self::File(path) | Self::Kustomization(path) | Self::Chart(path)) = self;
        path
    }
}

/// What there is to read under some paths.
#[derive(Default)]
pub struct Candidates {
    /// The files, kustomizations and charts that no kustomization and no chart entry names.
    pub inputs: Vec<Input>,
    /// The charts to render.
    pub charts: Vec<ChartEntry>,
    pub includes: Includes,
    /// The paths that were searched.
    pub paths: Vec<String>,
    /// Every YAML and JSON file below them, whatever it is a part of.
    pub all_files: Vec<String>,
    /// The Jsonnet files and helmfile templates.
    pub programs: Vec<String>,
    /// What could not be listed.
    pub gaps: Vec<Gap>,
    /// Whether a file is listed under only one of the paths that link to it.
    pub has_skipped_link: bool,
}

/// Where to look.
#[derive(Clone, Copy)]
pub struct Selection<'a> {
    pub paths: &'a [String],
    pub charts: &'a [ChartEntry],
    /// Those of the paths that a wildcard matched, and that nobody named.
    pub matched: &'a [String],
}

impl<'a> Selection<'a> {
    pub fn of(paths: &'a [String], charts: &'a [ChartEntry]) -> Self {
        Self {
            paths,
            charts,
            matched: &[],
        }
    }
}

/// A chart that is itself named as a path is rendered with its defaults, unless `charts` has it.
pub fn scan(walker: &Walker, selection: Selection, mode: Mode) -> Result<Candidates> {
    let Selection {
        paths,
        charts,
        matched,
    } = selection;
    let tree = walker.tree;
    let mut candidates = Candidates {
        charts: charts.to_vec(),
        paths: paths.to_vec(),
        ..Candidates::default()
    };

    let mut files = Vec::new();
    for path in paths {
        if tree.is_chart(path) && !matched.contains(path) {
            if !charts.iter().any(|chart| chart.path == *path) {
                candidates.charts.push(ChartEntry {
                    path: path.clone(),
                    ..ChartEntry::default()
                });
            }
        } else if tree.is_dir(path) {
            let listing = walker.list(path, mode);
            files.extend(listing.files);
            candidates.has_skipped_link |= listing.has_skipped_link;
            candidates.gaps.extend(listing.gaps);
            candidates.programs.extend(listing.programs);
        } else if path.ends_with(".gotmpl") && tree.is_file(path) && mode == Mode::Search {
            candidates.programs.push(path.clone());
        } else if tree.allows(path) && tree.absolute(path).exists() {
            files.push(path.clone());
        } else {
            return Err(no_such_path(tree, path));
        }
    }

    if paths.len() > 1 {
        let mut seen = HashSet::new();
        files.retain(|file| seen.insert(file.clone()));
    }
    candidates.add_files(tree, files);
    Ok(candidates)
}

impl Candidates {
    /// The outermost directory of tests or examples that holds `directory`.
    pub fn examples_around<'d>(&self, directory: &'d str, tree: &Tree) -> Option<&'d str> {
        names::examples_around(directory, &self.paths, tree)
    }

    fn add_files(&mut self, tree: &Tree, mut files: Vec<String>) {
        self.all_files.clone_from(&files);
        let charts = take_charts(&mut files);
        self.includes = Includes::take_from(tree, &mut files);

        // What a kustomization or chart entry names is read through it, and not by itself.
        let mut named = self.includes.named();
        for chart in &self.charts {
            named.insert(&chart.path);
            named.extend(chart.values.iter().map(String::as_str));
        }

        let kustomizations = self.includes.buildable().map(str::to_owned);
        self.inputs.extend(files.into_iter().map(Input::File));
        self.inputs.extend(kustomizations.map(Input::Kustomization));
        self.inputs.extend(charts.into_iter().map(Input::Chart));
        self.inputs.retain(|input| !named.contains(input.path()));
    }
}

/// Removes every file that belongs to a chart, and returns the outermost charts' directories.
fn take_charts(files: &mut Vec<String>) -> Vec<String> {
    let charts: BTreeSet<String> = files
        .iter()
        .filter(|file| paths::file_name(file) == "Chart.yaml")
        .map(|file| paths::parent(file).to_owned())
        .collect();
    if charts.is_empty() {
        return Vec::new();
    }

    let is_in_chart = |path: &str| {
        let mut parents = paths::ancestors(path).skip(1);
        parents.any(|parent| charts.contains(parent))
    };
    files.retain(|file| !is_in_chart(file));
    let outermost = charts.iter().filter(|chart| !is_in_chart(chart));
    outermost.cloned().collect()
}

fn no_such_path(tree: &Tree, path: &str) -> anyhow::Error {
    let cause = if tree.is_commit() {
        format!("{path} does not exist in the repository, from its top")
    } else {
        format!("{path} does not exist")
    };
    failure(
        cause,
        "give a directory or file of manifests, `-` or `--cluster`",
    )
}

/// The gap for a chart that nothing says how to install.
pub fn unnamed_chart(path: &str) -> Gap {
    Gap::not_visible(
        Cause::UnnamedChart,
        format!("the chart {path} is named by no HelmRelease or Application"),
        "list it under `charts` in pdbops.yaml, give it as the PATH, or add it to `exclude`",
        Place::in_file(&paths::join(path, "Chart.yaml")),
    )
}
