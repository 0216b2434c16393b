//! Reads each thing that a search found by itself, before it is known which environment it is in.

use std::collections::BTreeMap;

use rayon::prelude::*;

use crate::config::ChartEntry;
use crate::model::{self, Gap, GapKind, GitOpsObject, Lineage, Object};
use crate::source::repo::deployers::{Leniency, Target, read_target};
use crate::source::repo::jsonnet;
use crate::source::repo::render::Release;
use crate::source::repo::root::{Root, RootReader};
use crate::source::repo::search::{Contents, unnamed_chart};
use crate::source::{Found, Input, refuse_partials};
use crate::text::paths;

/// The smallest piece of an environment: what one file, kustomization or chart holds.
pub struct Part {
    pub source: Source,
    pub found: Found,
}

#[derive(Clone)]
pub enum Source {
    Input(Input),
    /// The path of something that gives only a gap, such as a link that leads nowhere.
    Unread(String),
}

/// What is not yet in any environment.
pub struct Parts<'a> {
    pub reader: RootReader<'a>,
    pub contents: &'a Contents,
    pub read: Vec<Part>,
    /// The kustomizations that have not been built. One that Flux or Argo CD turns out to deploy is
    /// then built only in the way that it is deployed.
    pub unbuilt: Vec<String>,
    /// The charts that nothing has named so far.
    pub charts: Vec<String>,
    pub jsonnet: Vec<String>,
}

impl<'a> Parts<'a> {
    /// Reads the plain files, and the charts that the run was given.
    pub fn new(reader: RootReader<'a>, contents: &'a Contents) -> Self {
        let (mut files, mut unbuilt, mut charts) = (Vec::new(), Vec::new(), Vec::new());
        for input in &contents.inputs {
            match input {
                Input::File(path) => files.push(path),
                Input::Kustomization(path) => unbuilt.push(path.clone()),
                Input::Chart(path) => charts.push(path.clone()),
            }
        }

        let mut read: Vec<Part> = files
            .par_iter()
            .map(|path| Part::of_file(path, reader, contents))
            .collect();
        read.par_extend(
            contents
                .charts
                .par_iter()
                .map(|chart| Part::of_chart(chart, Leniency::None, reader)),
        );
        read.extend(contents.gaps.iter().cloned().map(Part::of_gap));

        let programs = contents.programs.iter().cloned();
        let jsonnet = programs
            .filter(|file| jsonnet::may_be_deployed(reader.walker.tree, file))
            .collect();
        Self {
            reader,
            contents,
            read,
            unbuilt,
            charts,
            jsonnet,
        }
    }

    pub fn build(&mut self, is_wanted: impl Fn(&str) -> bool) {
        let wanted: Vec<String> = self.unbuilt.extract_if(.., |it| is_wanted(it)).collect();
        let reader = self.reader;
        self.read.par_extend(
            wanted
                .par_iter()
                .map(|it| Part::of_kustomization(it, reader)),
        );
    }

    /// Drops what has been read again in the way that it is deployed.
    pub fn remove(&mut self, is_deployed: impl Fn(&str) -> bool) {
        self.read.retain(|part| !is_deployed(part.path()));
        for paths in [&mut self.unbuilt, &mut self.charts, &mut self.jsonnet] {
            paths.retain(|path| !is_deployed(path));
        }
    }

    /// The same, but a chart that the run was given stays, since that may be another release of it.
    pub fn remove_unless_given(&mut self, is_deployed: impl Fn(&str) -> bool) {
        let is_chart = |part: &mut Part| matches!(part.source, Source::Input(Input::Chart(_)));
        let given: Vec<Part> = self.read.extract_if(.., is_chart).collect();
        self.remove(is_deployed);
        self.read.extend(given);
    }

    /// Turns the charts that are left into gaps, and the Jsonnet, with one for each directory.
    pub fn add_gaps(&mut self) {
        for chart in self.charts.drain(..) {
            let found = Found::of_gaps([unnamed_chart(&chart)]);
            self.read
                .push(Part::new(Input::Chart(chart), found, self.reader));
        }
        let by_directory: BTreeMap<&str, &String> = self
            .jsonnet
            .iter()
            .rev()
            .map(|it| (paths::parent(it), it))
            .collect();
        self.read.extend(
            by_directory
                .into_values()
                .map(|file| Part::of_gap(jsonnet::not_rendered(file))),
        );
    }
}

impl Part {
    /// An input counts as read even if all that came of it is a gap.
    fn new(input: Input, mut found: Found, reader: RootReader) -> Self {
        if found.read.insert(input.clone()) {
            found.unread.insert(input.clone());
        }
        if let Some(lineage) = lineage_of(&input, reader) {
            found.set_lineage(lineage);
        }
        Self {
            source: Source::Input(input),
            found,
        }
    }

    fn of_file(path: &str, reader: RootReader, contents: &Contents) -> Self {
        let mut found = reader.read(&Root::File(path.to_owned()));
        if contents.includes.is_empty() {
            refuse_partials(&mut found.objects);
        } else {
            discount_unlisted(&mut found, contents.includes.is_below_one(path));
        }
        Self::new(Input::File(path.to_owned()), found, reader)
    }

    pub fn of_kustomization(directory: &str, reader: RootReader) -> Self {
        let found = reader.read(&Root::kustomization(directory));
        Self::new(Input::Kustomization(directory.to_owned()), found, reader)
    }

    pub fn of_chart(chart: &ChartEntry, leniency: Leniency, reader: RootReader) -> Self {
        let release = Release::from(chart);
        let place = release.place.clone();
        let target = Target::of_root(Root::Release(release)).lenient(leniency);
        Self::new(
            Input::Chart(chart.path.clone()),
            read_target(reader, target, &place),
            reader,
        )
    }

    fn of_gap(gap: Gap) -> Self {
        Self {
            source: Source::Unread(gap.place.source().to_owned()),
            found: Found::of_gaps([gap]),
        }
    }

    pub fn path(&self) -> &str {
        match &self.source {
            Source::Input(input) => input.path(),
            Source::Unread(path) => path,
        }
    }

    pub fn directory(&self) -> &str {
        match &self.source {
            Source::Input(Input::File(path)) => paths::parent(path),
            Source::Unread(path) if path.ends_with(".jsonnet") => paths::parent(path),
            _ => self.path(),
        }
    }

    /// Makes each failure a source that is not visible, even for lack of a program.
    pub fn forgive(&mut self) {
        for object in &mut self.found.objects {
            if let Object::Gap(gap) = object
                && gap.is_unreadable()
            {
                gap.kind = GapKind::NotVisible;
            }
        }
    }

    pub fn is_kustomization(&self) -> bool {
        matches!(self.source, Source::Input(Input::Kustomization(_)))
    }

    pub fn gitops_objects(&self) -> impl Iterator<Item = &GitOpsObject> {
        self.found.gitops_objects()
    }

    pub fn holds(&self, is_wanted: fn(&GitOpsObject) -> bool) -> bool {
        self.gitops_objects().any(is_wanted)
    }
}

/// For a file that no kustomization lists, in a repo that has some. Half a workload in it is taken
/// for a patch that nothing uses. Away from any kustomization it may also be a workload that has
/// been cut short, whose budget must then stay.
fn discount_unlisted(found: &mut Found, is_below_kustomization: bool) {
    for object in &mut found.objects {
        match object {
            Object::Gap(gap) if gap.kind == GapKind::Partial => {
                gap.kind = GapKind::Irrelevant;
                let subject = gap.object.take().filter(|_| !is_below_kustomization);
                found.set_aside.extend(subject.map(|it| *it));
            }
            Object::Budget(budget) => budget.is_unlisted = is_below_kustomization,
            _ => {}
        }
    }
    if is_below_kustomization {
        drop_half_resources(found);
    }
    found
        .objects
        .retain(|object| !matches!(object, Object::GitOps(it) if is_half_a_release(it)));
    if !found.gaps().any(Gap::hides_objects) {
        found.unread.clear();
    }
}

/// Drops all that an operator would make of a resource that gives no size. `found` is one file, in
/// which they all have the resource's line.
fn drop_half_resources(found: &mut Found) {
    let halves: Vec<u32> = found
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
    let dropped = Found::of(found.objects.extract_if(.., is_of_half).collect());
    found.set_aside.extend(dropped.workloads());
}

fn is_half_a_release(object: &GitOpsObject) -> bool {
    let sources = [
        &object.body["chartRef"],
        &object.body["chart"]["spec"]["sourceRef"],
    ];
    object.meta.kind == "HelmRelease" && sources.iter().all(|it| it.is_null())
}

fn lineage_of(input: &Input, reader: RootReader) -> Option<Lineage> {
    let root = match input {
        Input::File(_) => return None,
        Input::Kustomization(_) => model::Root::Kustomization,
        Input::Chart(_) => model::Root::Chart,
    };
    Some(Lineage {
        root: root(reader.anchor.record(reader.walker.tree, input.path())?),
        start: input.path().to_owned(),
    })
}

/// Each directory that holds a wanted object, with all the parts that are directly in it.
pub fn directories_with(
    parts: &[Part],
    is_wanted: fn(&GitOpsObject) -> bool,
) -> BTreeMap<&str, Vec<&Part>> {
    let mut directories: BTreeMap<&str, Vec<&Part>> = parts
        .iter()
        .filter(|part| part.holds(is_wanted))
        .map(|part| (part.directory(), Vec::new()))
        .collect();
    for part in parts {
        if let Some(siblings) = directories.get_mut(part.directory()) {
            siblings.push(part);
        }
    }
    directories
}
