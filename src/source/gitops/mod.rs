//! Follows Flux and Argo CD objects to the manifests that they deploy.

mod application_set;
mod argo;
mod flux;
mod substitute;

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::render::{Build, Kustomization};
use super::survey::Reach;
use super::{Found, Input, Reader};
use crate::model::{Gap, Object, Pointer};
use crate::paths;

/// Argo CD's name for the cluster that it runs in.
pub const IN_CLUSTER: &str = "in-cluster";

pub fn pointers(objects: &[Object]) -> impl Iterator<Item = &Pointer> {
    objects.iter().filter_map(|object| if let Object::Pointer(pointer) = object { Some(&**pointer) } else { None })
}

pub fn deploys_directory(pointer: &Pointer) -> bool {
    matches!(pointer.meta.kind.as_str(), "Kustomization" | "Application" | "ApplicationSet")
}

pub fn deploys(pointer: &Pointer) -> bool {
    deploys_directory(pointer) || pointer.meta.kind == "HelmRelease"
}

/// A Flux GitRepository, HelmRepository or the like.
pub fn is_source(pointer: &Pointer) -> bool {
    pointer.meta.api_version.starts_with("source.")
}

/// The gap that a pointer leaves where it is not followed.
pub fn unfollowed(object: &Object) -> Option<Gap> {
    let pointer = pointers(std::slice::from_ref(object)).find(|pointer| deploys(pointer))?;
    let gap = hidden(pointer, "is not followed from standard input", "give the repo as a PATH");
    Some(gap.within(flux::release_namespace(pointer).filter(|_| pointer.meta.kind == "HelmRelease")))
}

/// A cluster's name or URL, fit for a directory's name.
pub fn cluster_slug(cluster: &str) -> String {
    let host = cluster.rsplit(['@']).next().unwrap_or_default().trim_start_matches("https://");
    host.replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-").trim_matches(['-', '.']).to_owned()
}

fn hidden(pointer: &Pointer, predicate: &str, help: &str) -> Gap {
    Gap::not_visible(
        crate::system::log::redact(&format!("{} {predicate}", pointer.meta.title())),
        help,
        pointer.meta.place.clone(),
    )
}

/// Pointers that patch themselves could go on for ever.
const MOST_WAVES: u32 = 64;
const PIPE_HELP: &str = "render it yourself and pipe the manifests to `pdbops COMMAND -`, or use `--cluster`";

/// What one pointer leads to.
struct Step {
    /// `None` for the cluster that the pointer is in.
    cluster: Option<String>,
    found: Found,
}

pub struct Follower<'a> {
    pub reader: &'a Reader<'a>,
    /// The directories that a pointer's path is tried from, nearest first.
    pub bases: Vec<String>,
    /// Every Flux source in the repo, for a reference that its own environment does not answer.
    pub sources: Vec<Pointer>,
}

impl Follower<'_> {
    /// All that these pointers reach, by destination cluster, and whether any leads to a local directory or
    /// a chart, as a top-level entry does.
    pub fn follow(&self, start: Vec<Pointer>) -> (BTreeMap<Option<String>, Found>, bool) {
        let mut by_cluster = BTreeMap::<Option<String>, Found>::new();
        let (mut known, mut pending, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        let mut is_entry = false;
        let mut arrived: Vec<(Option<String>, Pointer)> = start.into_iter().map(|pointer| (None, pointer)).collect();
        for _ in 0..MOST_WAVES {
            for (cluster, pointer) in arrived.drain(..) {
                if !deploys(&pointer) {
                    known.push(pointer);
                } else if seen.insert((cluster.clone(), pointer.meta.title(), pointer.body.to_string())) {
                    pending.push((cluster, pointer));
                }
            }
            // One that draws on a ConfigMap waits while others may still bring it.
            let is_ready = |pointer: &Pointer| deploys_directory(pointer) && flux::has_its_variables(pointer, &known);
            let mut wave: Vec<_> = pending.extract_if(.., |(_, pointer)| is_ready(pointer)).collect();
            if wave.is_empty() {
                wave = pending.extract_if(.., |(_, pointer)| deploys_directory(pointer)).collect();
            }
            if wave.is_empty() {
                wave = std::mem::take(&mut pending);
            }
            if wave.is_empty() {
                return (by_cluster, is_entry);
            }
            let steps: Vec<_> = wave.par_iter().map(|(_, pointer)| self.steps(pointer, &known)).collect();
            for ((parent, pointer), step) in
                wave.iter().zip(steps).flat_map(|(from, steps)| steps.into_iter().map(move |step| (from, step)))
            {
                let cluster = step.cluster.or(parent.clone());
                is_entry |= deploys_directory(pointer) && (!step.found.read.is_empty() || argo::names_chart(pointer));
                arrived.extend(pointers(&step.found.objects).map(|pointer| (cluster.clone(), pointer.clone())));
                by_cluster.entry(cluster).or_default().absorb(step.found);
            }
        }
        let endless = arrived
            .iter()
            .chain(&pending)
            .filter(|(_, pointer)| deploys(pointer))
            .map(|(_, pointer)| hidden(pointer, "is too many pointers deep", PIPE_HELP));
        by_cluster.entry(None).or_default().objects.extend(endless.map(Object::from));
        (by_cluster, is_entry)
    }

    fn steps(&self, pointer: &Pointer, known: &[Pointer]) -> Vec<Step> {
        match pointer.meta.kind.as_str() {
            "Kustomization" => vec![self.flux_kustomization(pointer, known)],
            "HelmRelease" => vec![self.helm_release(pointer, known)],
            "Application" => vec![self.application(pointer)],
            _ => self.application_set(pointer),
        }
    }

    /// Where a path from the top of some repository is in this one.
    fn resolve(&self, path: &str) -> Option<String> {
        let path = Some(paths::clean(path.trim_start_matches('/'))).filter(|path| !paths::escapes(path))?;
        let tree = self.reader.tree;
        let candidates = || self.bases.iter().map(|base| tree.given(&paths::join(base, &path)));
        // An output directory may be yet to be written, or on another branch.
        candidates()
            .find(|path| tree.is_dir(path) || tree.is_file(path))
            .or_else(|| candidates().find(|path| self.reader.is_output(path)))
    }

    /// The local directory that a pointer names, or else all that there is to say of it.
    fn directory(&self, pointer: &Pointer, path: &str) -> Result<String, Box<Found>> {
        match self.resolve(path) {
            Some(path) if self.reader.tree.is_dir(&path) && !self.reader.is_excluded(&path) => Ok(path),
            Some(path) if !self.reader.tree.is_file(&path) => {
                Err(Box::new(Found { reached: HashSet::from([path]), ..Found::default() }))
            }
            _ => Err(Found::gap(hidden(
                pointer,
                &format!("points at {path}, which is not in this repo"),
                "run pdbops in the repo that holds it",
            ))
            .into()),
        }
    }

    /// What a GitOps tool finds in a directory that has no kustomization. As Flux does, and Argo CD does not,
    /// `builds_below` takes a subdirectory that has one as a whole.
    fn scan(&self, directory: &str, depth: Option<usize>, builds_below: bool) -> (Vec<Input>, Found) {
        let reader = self.reader;
        let mut gaps = Vec::new();
        let files = reader.walk(directory, Reach::Deployed(depth), &mut gaps);
        let roots =
            files.iter().filter(|file| builds_below && paths::is_kustomization(file)).map(|file| paths::parent(file));
        let roots: HashSet<&str> = roots.filter(|root| Kustomization::load(reader.tree, root).is_some()).collect();
        let input = |file: &String| match paths::ancestors(file).filter(|above| roots.contains(above)).last() {
            Some(root) => Some(Input::Kustomization(root.to_owned())),
            None => (!paths::is_kustomization(file)).then(|| Input::File(file.clone())),
        };
        let mut inputs: Vec<Input> = files.iter().filter_map(input).collect();
        inputs.dedup();
        let mut found = Found::of(gaps.into_iter().map(Object::from).collect());
        let outs = reader.outs.iter().filter(|out| depth.is_none() && paths::contains(directory, out));
        found.reached.extend(
            inputs.iter().map(Input::path).chain([directory]).chain(outs.map(String::as_str)).map(str::to_owned),
        );
        (inputs, found)
    }

    fn read(&self, inputs: Vec<Input>) -> Found {
        let one = |input: Input| {
            let mut found = match &input {
                Input::File(path) => self.reader.file(path),
                _ => self.reader.kustomize(&Build::plain(input.path()), &|text| text.into()),
            };
            found.read.insert(input);
            found
        };
        inputs.into_par_iter().map(one).collect::<Vec<_>>().into_iter().collect()
    }
}

fn place_all(found: &mut Found, namespace: Option<&str>, force: bool) {
    if let Some(namespace) = namespace.filter(|namespace| crate::model::names::is_namespace(namespace)) {
        found.objects.iter_mut().for_each(|object| object.place_in(namespace, force));
    }
}
