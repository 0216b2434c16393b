//! What the scan found, for as long as nothing is known to deploy it. Each is read by itself.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::{Effort, Expander, Extent};
use crate::config::ChartEntry;
use crate::model::names::group_of;
use crate::model::{
    DeclaredDeployer, Gap, GapKind, GitOpsObject, HELM_RELEASE, Lineage, Object, Pruned, RootName,
    Subject, refuse_partials,
};
use crate::source::repo::deployers::{is_deployer, source_references};
use crate::source::repo::graph::{
    Leniency, Progress, Reading, Release, Root, Start, StartKind, Target,
};
use crate::source::repo::scan::{Candidates, Input, jsonnet, unnamed_chart};
use crate::text::paths;

#[derive(Clone)]
pub struct Loose<'a> {
    pub expander: &'a Expander<'a>,
    pub candidates: &'a Candidates,
    pub extent: Extent<'a>,
    pub starts: Vec<Start>,
    /// The kustomizations that have not been built. One that Flux or Argo CD turns out to deploy is
    /// then built only in the way that it is deployed.
    pub not_yet_built: Vec<String>,
    /// The charts that nothing has named so far.
    pub charts: Vec<String>,
    pub jsonnet: Vec<String>,
    /// The files and kustomizations whose deployers are turned off.
    left_out: HashSet<String>,
}

impl<'a> Loose<'a> {
    /// Reads the plain files, and the charts that the run was given.
    pub fn read(
        expander: &'a Expander<'a>,
        candidates: &'a Candidates,
        extent: Extent<'a>,
    ) -> Self {
        let mut loose = Self {
            expander,
            candidates,
            extent,
            starts: Vec::new(),
            not_yet_built: Vec::new(),
            charts: Vec::new(),
            jsonnet: candidates.programs.clone(),
            left_out: HashSet::new(),
        };
        loose
            .jsonnet
            .retain(|file| jsonnet::may_be_deployed(expander.tree(), file));
        let mut files = Vec::new();
        for input in &candidates.inputs {
            match input {
                Input::File(path) => files.push(path),
                Input::Kustomization(path) => loose.not_yet_built.push(path.clone()),
                Input::Chart(path) => loose.charts.push(path.clone()),
            }
        }

        let mut starts: Vec<Start> = files
            .par_iter()
            .map(|path| loose.unlisted_file(path))
            .collect();
        starts.par_extend(
            candidates
                .charts
                .par_iter()
                .map(|chart| loose.chart(chart, Leniency::None)),
        );
        starts.extend(candidates.gaps.iter().map(|gap| loose.unread(gap.clone())));
        Self { starts, ..loose }
    }

    pub fn build(&mut self, is_wanted: impl Fn(&str) -> bool) {
        let wanted: Vec<String> = self
            .not_yet_built
            .extract_if(.., |path| is_wanted(path))
            .collect();
        let built: Vec<Start> = wanted
            .par_iter()
            .map(|path| self.kustomization(path))
            .collect();
        self.starts.extend(built);
        self.leave_out([].into_iter());
    }

    /// Drops the deployers of these files and kustomizations, now or once they are built.
    pub fn leave_out<'p>(&mut self, paths: impl Iterator<Item = &'p str>) {
        self.left_out.extend(paths.map(str::to_owned));
        let starts = self
            .starts
            .iter_mut()
            .filter(|start| self.left_out.contains(&start.path));
        for node in starts.flat_map(|start| &mut start.nodes) {
            node.reading
                .objects
                .retain(|object| !object.gitops().is_some_and(is_deployer));
        }
    }

    /// Drops what has been read again in the way that it is deployed.
    pub fn remove(&mut self, is_deployed: impl Fn(&str) -> bool) {
        self.starts.retain(|start| !is_deployed(&start.path));
        for paths in [&mut self.not_yet_built, &mut self.charts, &mut self.jsonnet] {
            paths.retain(|path| !is_deployed(path));
        }
    }

    /// Drops what these starts deploy. A chart that the run was given stays, since that may be another
    /// release of it.
    pub fn remove_what_is_installed_by(&mut self, starts: &[Start]) {
        if starts.is_empty() {
            return;
        }
        let reached: HashSet<&str> = starts.iter().flat_map(Start::reached).collect();
        let given: Vec<Start> = self
            .starts
            .extract_if(.., |start| start.kind == StartKind::Chart)
            .collect();
        self.remove(|path| reached.contains(path));
        self.starts.extend(given);
    }

    /// Follows the deployers outside every entry: HelmReleases, and objects that lead out of the repo.
    /// What they deploy counts as a part of the directory that they are in.
    pub fn follow_remaining_deployers(&mut self) {
        let directories = self.directories_with(is_deployer).into_par_iter();
        let deployed: Vec<Start> = directories
            .filter_map(|(directory, siblings)| {
                let holder = siblings.iter().find(|start| holds(start, is_deployer))?;
                Some(self.follow(
                    Start::new(holder.kind.clone(), &holder.path),
                    directory,
                    &siblings,
                ))
            })
            .collect();

        // A chart that one of them installs is not read by itself as well.
        let installed: HashSet<&str> = deployed.iter().flat_map(Start::reached).collect();
        self.charts
            .retain(|chart| !installed.contains(chart.as_str()));
        self.jsonnet
            .retain(|file| !installed.contains(file.as_str()));
        self.starts.retain(|start| {
            start.kind != StartKind::Chart || !installed.contains(start.path.as_str())
        });
        self.starts.extend(deployed);
    }

    /// Fills `start` with all that the objects of one directory deploy.
    pub fn follow(&self, mut start: Start, directory: &str, siblings: &[&Start]) -> Start {
        let nodes = siblings.iter().flat_map(|sibling| &sibling.nodes);
        for node in nodes.filter(|node| node.reading.gitops_objects().next().is_some()) {
            start.nodes.extend(node.with_only_deployers());
        }
        self.expander.follow(
            start,
            directory,
            Leniency::None,
            self.extent.effort_for(directory),
        )
    }

    /// Each directory that holds a wanted object, with all the starts that are directly in it.
    pub fn directories_with(
        &self,
        is_wanted: fn(&GitOpsObject) -> bool,
    ) -> BTreeMap<&str, Vec<&Start>> {
        let holders = self
            .starts
            .par_iter()
            .filter(|start| holds(start, is_wanted));
        let mut directories: BTreeMap<&str, Vec<&Start>> = holders
            .map(|start| (start.directory(), Vec::new()))
            .collect();
        if directories.is_empty() {
            return directories;
        }
        for start in &self.starts {
            if let Some(siblings) = directories.get_mut(start.directory()) {
                siblings.push(start);
            }
        }
        directories
    }

    /// Turns the charts that are left into gaps, and the Jsonnet, with one for each directory.
    pub fn add_gaps(&mut self) {
        for chart in std::mem::take(&mut self.charts) {
            let target = Target::of_gap(unnamed_chart(&chart));
            self.starts.push(self.start(Input::Chart(chart), target));
        }
        let by_directory: BTreeMap<&str, &String> = self
            .jsonnet
            .iter()
            .rev()
            .map(|file| (paths::parent(file), file))
            .collect();
        let unread: Vec<Start> = by_directory
            .into_values()
            .map(|file| self.unread(jsonnet::not_rendered(file)))
            .collect();
        self.starts.extend(unread);
    }

    pub fn examples_around<'d>(&self, directory: &'d str) -> Option<&'d str> {
        self.candidates
            .examples_around(directory, self.expander.tree())
    }

    /// The directory of tests or examples that holds a start, unless it deploys something outside those.
    pub fn examples_around_all_of(&self, start: &Start) -> Option<String> {
        let examples = self.examples_around(&start.path)?;
        let mut inputs = start
            .readings()
            .filter_map(|reading| reading.input.as_ref());
        inputs
            .all(|input| self.examples_around(input.path()).is_some())
            .then(|| examples.to_owned())
    }

    pub fn file(&self, path: &str) -> Start {
        self.start(
            Input::File(path.to_owned()),
            Target::of_root(Root::File(path.to_owned())),
        )
    }

    pub fn kustomization(&self, directory: &str) -> Start {
        self.start(
            Input::Kustomization(directory.to_owned()),
            Target::of_root(Root::kustomization(directory)),
        )
    }

    pub fn chart(&self, chart: &ChartEntry, leniency: Leniency) -> Start {
        let release = Release::from(chart);
        let target = Target {
            asked_at: Some(release.place.clone()),
            leniency,
            ..Target::of_root(release)
        };
        self.start(Input::Chart(chart.path.clone()), target)
    }

    /// A file that no kustomization lists.
    fn unlisted_file(&self, path: &str) -> Start {
        let (mut start, includes) = (self.file(path), &self.candidates.includes);
        for node in &mut start.nodes {
            if includes.is_empty() {
                refuse_partials(&mut node.reading.objects);
            } else {
                discount_unlisted(&mut node.reading, includes.is_below_one(path));
            }
        }
        start
    }

    fn unread(&self, gap: Gap) -> Start {
        let mut start = Start::new(StartKind::Unread, gap.place.source());
        let (node, _) = self.expander.read(Target::of_gap(gap).into(), Effort::All);
        start.add(None, node, Vec::new());
        start
    }

    fn start(&self, input: Input, target: Target) -> Start {
        let effort = self.extent.effort_for(input.path());
        let (mut node, _) = self.expander.read(target.into(), effort);
        let recorded = || {
            self.expander
                .options
                .anchor
                .record(self.expander.tree(), input.path())
        };
        let (kind, name) = match input {
            Input::File(_) => (StartKind::File, None),
            Input::Kustomization(_) => (
                StartKind::Kustomization,
                recorded().map(RootName::Kustomization),
            ),
            Input::Chart(_) => (StartKind::Chart, recorded().map(RootName::Chart)),
        };
        if let Some(root) = name {
            let release = node.target().and_then(Target::release);
            let installed = release.and_then(|it| {
                Some(Subject::new(
                    HELM_RELEASE,
                    it.namespace.as_deref(),
                    it.name.as_ref()?,
                ))
            });
            node.set_lineage(&Lineage {
                pruned: Pruned::Always,
                root,
                start: input.path().to_owned(),
                deployer: installed.map(|release| DeclaredDeployer::new(release).into()),
            });
        }

        let mut start = Start::new(kind, input.path());
        // It counts among the sources even if all that came of it is a gap.
        if node.reading.input.is_none() {
            node.reading.input = Some(input);
            node.reading.progress = Progress::Failed;
        }
        start.add(None, node, Vec::new());
        start
    }
}

pub fn holds(start: &Start, is_wanted: fn(&GitOpsObject) -> bool) -> bool {
    start
        .readings()
        .flat_map(Reading::gitops_objects)
        .any(is_wanted)
}

/// For a file that no kustomization lists, in a repo that has some. Half a workload in it is taken
/// for a patch that nothing uses. Away from any kustomization it may also be a workload that has
/// been cut short, whose budget must then stay.
fn discount_unlisted(reading: &mut Reading, is_below_kustomization: bool) {
    for object in &mut reading.objects {
        match object {
            Object::Gap(gap) if gap.kind == GapKind::Partial => {
                gap.kind = GapKind::Irrelevant;
                let subject = gap.object.take().filter(|_| !is_below_kustomization);
                reading.set_aside.extend(subject.map(|it| *it));
            }
            Object::Budget(budget) => budget.is_unlisted = is_below_kustomization,
            _ => {}
        }
    }
    if is_below_kustomization {
        drop_half_resources(reading);
    }
    reading
        .objects
        .retain(|object| !matches!(object, Object::GitOps(it) if is_half_a_deployer(it)));
    if !reading.gaps().any(Gap::hides_objects) {
        reading.progress = Progress::Read;
    }
}

/// Drops all that an operator would make of a resource that gives no size. `reading` is one file, in
/// which they all have the resource's line.
fn drop_half_resources(reading: &mut Reading) {
    let halves: Vec<u32> = reading
        .objects
        .iter()
        .filter_map(|object| match object {
            Object::Declared(it) if it.omits_size => Some(it.workload.meta.place.line),
            _ => None,
        })
        .collect();
    let is_of_half = |object: &mut Object| {
        object
            .meta()
            .is_some_and(|it| halves.contains(&it.place.line))
    };
    let objects = reading.objects.extract_if(.., is_of_half).collect();
    reading.set_aside.extend(
        Reading {
            objects,
            ..Reading::default()
        }
        .workloads(),
    );
}

/// Whether it is a Flux object that names no source.
fn is_half_a_deployer(object: &GitOpsObject) -> bool {
    is_deployer(object)
        && group_of(&object.meta.api_version).ends_with(".toolkit.fluxcd.io")
        && source_references(object)
            .iter()
            .all(|source| source.is_null())
}
