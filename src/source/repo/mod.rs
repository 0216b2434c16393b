//! Reads a repo, in three stages:
//!
//! ```text
//! files --scan--> Candidates --expand--> Graph --group--> environments
//! ```
//!
//! The [`Graph`](graph::Graph) says what deploys what, and which files each part has read. It stays
//! with the environments, as [`Deployed`], so that nothing has to read the repo again to ask that.

// Each module may import only those below it. `tests/cli/structure.rs` reads the order from here.

mod deployed;

pub mod group;

pub mod expand;

pub mod deployers;

pub mod render;

mod options;

mod cluster_facts;

pub mod fetch;

pub mod programs;

pub mod graph;

pub mod scan;

pub mod files;

use std::collections::HashSet;

use crate::decode;
use anyhow::Result;

use crate::config::Pattern;
use crate::model::{Object, Origin, Subject};
use crate::system::threads;
use crate::text::paths::file_name;
pub use cluster_facts::ClusterFacts;
pub use deployed::{Deployed, Grouped};
use deployers::WrittenCache;
use expand::{Expander, Extent};
use files::{Filter, Links, Mode, Tree, Walker};
use graph::{Graph, Reading, Root, Start};
use group::{Group, Pick};
pub use options::{Purpose, RepoOptions};
use programs::{Renders, check_installed};
use render::Reader;
use scan::{Candidates, Includes, Input, Selection, names};

/// A tree of manifests.
pub struct Repo<'a> {
    pub reader: Reader<'a>,
    options: RepoOptions<'a>,
    written: WrittenCache,
}

impl<'a> Repo<'a> {
    pub fn new(tree: &'a Tree, options: RepoOptions<'a>) -> Self {
        let filter = Filter {
            exclude: options.exclude.to_vec(),
            config_dir: options.config_dir.to_owned(),
            run_directory: tree.root().to_string_lossy().into_owned(),
            outs: options.outs.clone(),
            obeys_sourceignore: true,
        };
        let links = if options.purpose == Purpose::Prove {
            Links::Each
        } else {
            Links::Once
        };
        Self {
            reader: Reader::new(Walker::new(tree, filter, links), &options),
            options,
            written: WrittenCache::default(),
        }
    }

    /// The same repo as `tree` has it, which has edits laid over it.
    pub fn on<'b>(&'b self, tree: &'b Tree, renders: &'b Renders) -> Repo<'b> {
        let options = RepoOptions {
            renders,
            ..self.options.clone()
        };
        Repo {
            reader: Reader::new(self.reader.walker.on(tree), &options),
            options,
            written: self.written.clone(),
        }
    }

    pub fn tree(&self) -> &'a Tree {
        self.reader.tree()
    }

    pub fn renders(&self) -> &'a Renders {
        self.options.renders
    }

    /// The environments that the selection holds, sorted by name. There is at least one.
    ///
    /// If only the environment `wanted` is needed, the others may be left unrendered. It then lacks what
    /// says that a workload has moved to another, so nothing may be deleted on its evidence.
    pub fn discover(
        &self,
        selection: Selection,
        has_previews: bool,
        wanted: Option<&str>,
    ) -> Result<Grouped> {
        let candidates = scan::scan(&self.reader.walker, selection, Mode::Search)?;
        let focus = wanted.and_then(|name| self.directory_named(name, &candidates));
        let expand = |focus| {
            let extent = Extent {
                has_previews,
                focus,
            };
            self.expand(selection, &candidates, extent, &group::discover)
        };
        let (mut graph, mut groups) = expand(focus);
        if graph.starts.iter().any(Start::has_put_off_any) {
            let is_it = |group: &&Group| {
                Some(group.name.as_str()) == wanted && group.stands_alone(&graph, &groups)
            };
            if let Some(group) = groups.iter().find(is_it).cloned() {
                return self.checked(Grouped::some(graph, group));
            }
            (graph, groups) = expand(None);
        }
        self.checked(Grouped::all(graph, groups))
    }

    /// All that the selection holds, as one environment.
    pub fn read_as_one(&self, selection: Selection, pick: Pick) -> Result<Grouped> {
        let candidates = scan::scan(&self.reader.walker, selection, Mode::Search)?;
        let as_one = |graph: &Graph| vec![group::as_one(group::discover(graph), pick.clone())];
        let (graph, mut groups) = self.expand(selection, &candidates, Extent::default(), &as_one);
        self.checked(Grouped::some(graph, groups.remove(0)))
    }

    /// It takes a second expansion if some chart depends on a CRD that its environment installs. That
    /// renders only such charts anew.
    fn expand(
        &self,
        selection: Selection,
        candidates: &Candidates,
        extent: Extent,
        group: &(dyn Fn(&Graph) -> Vec<Group> + Sync),
    ) -> (Graph, Vec<Group>) {
        let mut expander = self.expander(&self.top_of(selection));
        let expand = |expander: &Expander| {
            let graph = match self.options.fetcher.may_fetch_anything() {
                true => threads::with_threads_to_wait(|| expander.expand(candidates, extent)),
                false => expander.expand(candidates, extent),
            };
            let groups = group(&graph);
            (graph, groups)
        };
        let (graph, groups) = expand(&expander);
        let nodes_of =
            |group: &Group| Vec::from_iter(group.nodes.iter().map(|&node| graph.node(node)));
        let environments = groups
            .iter()
            .map(|group| (group.name.as_str(), nodes_of(group)));
        expander.served = expander.served_apis(&Vec::from_iter(environments));
        if expander.served.is_empty() {
            return (graph, groups);
        }
        drop(graph);
        expand(&expander)
    }

    /// The directory that an environment is named after. A name that could be a stage's gives none,
    /// since directories anywhere may belong to that.
    fn directory_named<'n>(&self, name: &'n str, candidates: &Candidates) -> Option<&'n str> {
        let directory = name.split('@').next()?;
        let mut paths = candidates.inputs.iter().map(Input::path);
        let may_be_stage = !directory.contains('/')
            || paths.any(|path| path != directory && names::stage(path) == directory);
        (!may_be_stage && self.tree().is_dir(directory)).then_some(directory)
    }

    fn top_of(&self, selection: Selection) -> String {
        let chart_paths = selection.charts.iter().map(|chart| &chart.path);
        self.tree()
            .common_directory(selection.paths.iter().chain(chart_paths))
    }

    /// `top` is that of the graph.
    pub fn expander(&self, top: &str) -> Expander<'_> {
        Expander::new(&self.reader, &self.options, &self.written, top)
    }

    fn checked(&self, grouped: Grouped) -> Result<Grouped> {
        if self.options.purpose != Purpose::Prove {
            let readings = grouped
                .groups
                .iter()
                .flat_map(|group| group.readings(&grouped.graph));
            check_installed(readings.flat_map(Reading::gaps))?;
        }
        Ok(grouped)
    }

    /// The whole text of each file, kustomization and chart, with no Flux or Argo CD object
    /// followed. Any gap is an error.
    pub fn manifests(&self, selection: Selection) -> Result<Vec<(Input, String)>> {
        let candidates = scan::scan(
            &self.reader.walker,
            selection,
            Mode::Whole { max_depth: None },
        )?;
        render::whole_text::read(
            self.tree(),
            &self.reader.renderer,
            selection.paths,
            candidates,
        )
    }

    /// The files and directories that a glob from `base` names.
    pub fn glob(&self, base: &str, pattern: &Pattern) -> Vec<String> {
        self.reader.walker.expand(base, pattern)
    }

    /// The workloads and budgets that are written in the files below these paths that a search is told to skip.
    pub fn excluded_objects(&self, paths: &[String]) -> HashSet<Subject> {
        let (tree, everything) = (self.tree(), self.reader.walker.without_exclude());
        let directories = paths.iter().filter(|path| tree.is_dir(path));
        let list = |walker: &Walker| -> HashSet<String> {
            directories
                .clone()
                .flat_map(|path| walker.list(path, Mode::Search).files)
                .collect()
        };

        let mut excluded = HashSet::new();
        for file in &list(&everything) - &list(&self.reader.walker) {
            let text = tree.read(&file).unwrap_or_default();
            let objects = self.reader.decoder.stream(&text, Origin::File(file));
            let kept = objects
                .iter()
                .filter(|it| it.workload().is_some() || it.budget().is_some());
            excluded.extend(kept.filter_map(Object::meta).map(Subject::from));
        }
        excluded
    }

    /// Whether `exclude` hides any Flux or Argo CD object below `top`.
    pub fn excludes_deployers(&self, top: &str) -> bool {
        let all = self
            .reader
            .walker
            .without_exclude()
            .list(top, Mode::Search)
            .files;
        let mut texts = all
            .iter()
            .filter(|file| self.is_excluded(file))
            .filter_map(|file| self.tree().read_if_file(file));
        texts.any(|text| decode::may_hold_deployer(&text, self.reader.decoder.deployers))
    }

    /// Each kustomization below `top`, even an excluded one, with all the paths that it includes.
    pub fn all_kustomizations(&self, top: &str) -> Vec<(String, HashSet<String>)> {
        let mut files = self
            .reader
            .walker
            .without_exclude()
            .list(top, Mode::Search)
            .files;
        let includes = Includes::take_from(self.tree(), &mut files);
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

    /// The files, kustomizations and charts below `top` that someone may deploy by themselves, each
    /// with the files that it names. Bases, libraries, tests and examples are not among them.
    pub fn standalone_inputs(&self, top: &str) -> Result<Vec<(Input, Vec<String>)>> {
        let paths = [top.to_owned()];
        let candidates = scan::scan(
            &self.reader.walker,
            Selection::of(&paths, &[]),
            Mode::Search,
        )?;
        let charts = scan::charts::standalone_charts(self.tree(), &candidates);
        let files_of = |input: &Input| match input {
            Input::Chart(path) => charts.contains(path).then(Vec::new),
            Input::File(path) if candidates.includes.is_below_one(path) => None,
            Input::File(path) => Some(vec![path.clone()]),
            Input::Kustomization(path) if names::is_base(file_name(path)) => None,
            Input::Kustomization(path) => {
                let included = candidates.includes.included_by([path.as_str()]);
                Some(included.into_iter().map(str::to_owned).collect())
            }
        };
        let inputs = candidates.inputs.iter();
        Ok(inputs
            .filter(|input| {
                candidates
                    .examples_around(input.path(), self.tree())
                    .is_none()
            })
            .filter_map(|input| Some((input.clone(), files_of(input)?)))
            .collect())
    }

    pub fn has_workload(&self, file: &str) -> bool {
        self.tree().is_file(file)
            && self
                .reader
                .read(&Root::File(file.to_owned()))
                .workloads()
                .next()
                .is_some()
    }

    /// The workloads and deployers of a file or a kustomization.
    pub fn subjects_in(&self, input: &Input) -> Result<Vec<Subject>> {
        let reading = Root::of(input)
            .map(|root| self.reader.read(&root))
            .unwrap_or_default();
        programs::check_installed(reading.gaps())?;
        let deployers = reading
            .gitops_objects()
            .map(|object| Subject::from(&object.meta));
        Ok(reading.workloads().chain(deployers).collect())
    }

    pub fn is_excluded(&self, path: &str) -> bool {
        self.reader.walker.is_excluded(path)
    }
}
