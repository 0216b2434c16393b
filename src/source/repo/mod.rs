//! Reads a repo: walks it, renders what needs rendering, and follows its Flux and Argo CD objects.
//!
//! [`search`] finds what there is to read under some paths, and [`deployers`] what a Flux or
//! Argo CD object deploys. Both only name roots, and [`root`] reads them, through [`render`] where
//! needed. [`environments`] groups the results by the cluster that they are meant for.

mod anchor;
pub(super) mod deployers;
mod directory;
mod environments;
pub mod fix;
mod glob;
mod helmfile;
mod includes;
mod inject;
mod json;
mod jsonnet;
mod kustomization;
mod mounts;
mod render;
mod rendering;
mod root;
mod search;
mod tree;
mod walk;

use std::collections::HashSet;
use std::time::Duration;

use anyhow::Result;

use super::{Found, Input};
use crate::config::{ClusterEntry, Pattern, RepoEntry};
use crate::decode::Decoder;
use crate::model::{KubeVersion, Object, Origin, Subject};
pub use anchor::Anchor;
pub use environments::Discovery;
use includes::Includes;
pub use render::Renders;
use render::{Keep, Renderer};
pub use rendering::{Comparison, Rendering};
use root::RootReader;
pub use search::Selection;
pub use tree::Tree;
use walk::{Mode, Walker};

/// What the manifests are read for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To decide on budgets, so whatever cannot bear on one may be left out.
    Analyse,
    /// Like `Analyse`, but only to see what an edit would change. A renderer that is not installed
    /// is a gap, and no error.
    Compare,
    /// To be passed on and applied, so nothing may be left out.
    Inject,
}

pub struct RepoOptions<'a> {
    pub decoder: Decoder<'a>,
    /// Globs that start from `config_dir`.
    pub exclude: &'a [Pattern],
    pub config_dir: &'a str,
    /// The output directories, which a walk skips.
    pub outs: Vec<String>,
    pub version: KubeVersion,
    /// More APIs that charts are told the cluster serves.
    pub api_versions: Vec<String>,
    /// Whether remote bases and charts may be fetched.
    pub remote: bool,
    /// How long each run of kustomize or helm may take.
    pub timeout: Duration,
    pub purpose: Purpose,
    pub anchor: &'a Anchor,
    pub renders: &'a Renders,
    pub clusters: &'a [ClusterEntry],
    /// With their paths as paths of the run.
    pub checkouts: Vec<RepoEntry>,
}

/// A tree of manifests.
pub struct Repo<'a> {
    walker: Walker<'a>,
    renderer: Renderer<'a>,
    decoder: Decoder<'a>,
    anchor: &'a Anchor,
    clusters: &'a [ClusterEntry],
    checkouts: Vec<RepoEntry>,
    purpose: Purpose,
}

impl<'a> Repo<'a> {
    pub fn new(tree: &'a Tree, options: RepoOptions<'a>) -> Self {
        let walker = Walker::new(tree, &options);
        Self {
            renderer: Renderer::new(&walker, &options),
            walker,
            decoder: options.decoder,
            anchor: options.anchor,
            clusters: options.clusters,
            checkouts: options.checkouts,
            purpose: options.purpose,
        }
    }

    /// The environments that the selection holds, sorted by name. There is at least one.
    pub fn environments(&self, selection: Selection, discovery: Discovery) -> Result<Vec<Found>> {
        let top = self.top_of(selection);
        let contents = search::search(&self.walker, selection, self.purpose)?;
        self.read(|| environments::discover(self.reader(), &top, &contents, discovery))
    }

    /// The environment of this name, with those inside it, if that can be told without rendering the
    /// others. Else there are none. They lack what says that a workload has moved to another, so
    /// nothing may be deleted on their evidence.
    pub fn environment_alone(&self, selection: Selection, name: &str) -> Result<Vec<Found>> {
        let top = self.top_of(selection);
        let contents = search::search(&self.walker, selection, self.purpose)?;
        self.read(|| environments::read_alone(self.reader(), &top, &contents, name))
    }

    fn top_of(&self, selection: Selection) -> String {
        let chart_paths = selection.charts.iter().map(|chart| &chart.path);
        self.walker
            .tree
            .common_directory(selection.paths.iter().chain(chart_paths))
    }

    fn read(&self, environments: impl Fn() -> Vec<Found>) -> Result<Vec<Found>> {
        let environments = self.renderer.renders.with_needed_secrets(environments);
        if self.purpose != Purpose::Compare {
            render::check_installed(environments.iter().flat_map(Found::gaps))?;
        }
        Ok(environments)
    }

    fn reader(&self) -> RootReader<'_> {
        RootReader {
            walker: &self.walker,
            renderer: &self.renderer,
            decoder: self.decoder,
            anchor: self.anchor,
            clusters: self.clusters,
            checkouts: &self.checkouts,
            keeps_renderings: self.purpose == Purpose::Compare,
            keep: Keep::OnDisk,
        }
    }

    /// The whole text of each file, kustomization and chart, with no Flux or Argo CD object
    /// followed. Any gap is an error.
    pub fn manifests(&self, selection: Selection) -> Result<Vec<(Input, String)>> {
        let contents = search::search(&self.walker, selection, self.purpose)?;
        inject::read(self.walker.tree, &self.renderer, selection.paths, contents)
    }

    /// The files and directories that a glob from `base` names.
    pub fn expand(&self, base: &str, pattern: &Pattern) -> Vec<String> {
        self.walker.expand(base, pattern)
    }

    /// The workloads that are written in the files below these paths that a search is told to skip.
    pub fn excluded_workloads(&self, paths: &[String]) -> HashSet<Subject> {
        let (tree, everything) = (self.walker.tree, self.walker.without_exclude());
        let directories = paths.iter().filter(|path| tree.is_dir(path));
        let list = |walker: &Walker| -> HashSet<String> {
            directories
                .clone()
                .flat_map(|path| walker.list(path, Mode::Search).files)
                .collect()
        };

        let mut workloads = HashSet::new();
        for file in &list(&everything) - &list(&self.walker) {
            let text = tree.read(&file).unwrap_or_default();
            let objects = self.decoder.stream(&text, Origin::File(file));
            workloads.extend(
                objects
                    .iter()
                    .filter_map(Object::workload)
                    .map(|it| Subject::from(&it.meta)),
            );
        }
        workloads
    }

    /// Each kustomization below `top`, even an excluded one, with all the paths that it includes.
    pub fn all_kustomizations(&self, top: &str) -> Vec<(String, HashSet<String>)> {
        let mut files = self.walker.without_exclude().list(top, Mode::Search).files;
        let includes = Includes::take_from(self.walker.tree, &mut files);
        let included_by = |directory| {
            includes
                .included_by([directory])
                .into_iter()
                .map(str::to_owned)
                .collect()
        };
        includes
            .buildable()
            .map(|directory| (directory.to_owned(), included_by(directory)))
            .collect()
    }

    /// The charts below `top` that someone may install by themselves.
    pub fn standalone_charts(&self, top: &str) -> Result<Vec<String>> {
        let paths = [top.to_owned()];
        let contents = search::search(&self.walker, Selection::of(&paths, &[]), self.purpose)?;
        Ok(environments::standalone_charts(self.walker.tree, &contents))
    }

    pub fn is_excluded(&self, path: &str) -> bool {
        self.walker.is_excluded(path)
    }
}
