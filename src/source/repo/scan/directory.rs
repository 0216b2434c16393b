//! A directory of plain manifests, and which of its files Flux or Argo CD would deploy.

use std::collections::{BTreeSet, HashSet};

use super::kustomization::Kustomization;
use super::{Input, jsonnet};
use crate::model::{Cause, Gap, Place};
use crate::source::repo::files::{Glob, Mode, Tree, Walker};
use crate::text::{paths, words};

/// A directory that is deployed without a kustomization or chart of its own.
#[derive(Clone, Default, Hash)]
pub struct Directory {
    pub path: String,
    /// Whether its subdirectories are deployed too.
    pub recurse: bool,
    /// Flux builds a subdirectory that has a kustomization, obeys `.sourceignore`, and takes neither
    /// JSON nor local config. Argo CD reads every file.
    pub is_for_flux: bool,
    /// A glob for the only files to deploy. As in Argo CD, `*` crosses directories.
    pub include: Option<String>,
    /// A glob for files to leave out.
    pub exclude: Option<String>,
    /// A file that holds this text is left out.
    pub skip_marker: Option<&'static str>,
}

pub struct Scan {
    /// The files and kustomizations that are deployed.
    pub inputs: Vec<Input>,
    /// The directory, all its files and kustomizations, and the output directories that it takes
    /// in. A file that is left out is here too, so that it is not taken for another environment's.
    pub reached: BTreeSet<String>,
    /// What could not be listed, and Jsonnet.
    pub gaps: Vec<Gap>,
}

impl Directory {
    pub fn scan(&self, walker: &Walker) -> Scan {
        let max_depth = if self.recurse { None } else { Some(1) };
        let mode = if self.is_for_flux {
            Mode::Flux
        } else {
            Mode::Whole { max_depth }
        };
        let listing = walker.list(&self.path, mode);
        let is_jsonnet = |file: &String| !self.is_for_flux && file.ends_with(".jsonnet");
        let mut jsonnet: Vec<Input> = listing
            .programs
            .into_iter()
            .filter(is_jsonnet)
            .map(Input::File)
            .collect();
        let mut inputs = self.inputs_of(walker.tree, &listing.files);

        let mut reached = BTreeSet::from([self.path.clone()]);
        reached.extend(
            inputs
                .iter()
                .chain(&jsonnet)
                .map(|input| input.path().to_owned()),
        );
        if self.recurse {
            let outs = walker.outs().iter();
            reached.extend(outs.filter(|out| paths::contains(&self.path, out)).cloned());
        }

        self.remove_left_out(walker.tree, &mut inputs);
        self.remove_left_out(walker.tree, &mut jsonnet);
        let mut gaps = listing.gaps;
        gaps.extend(self.unreadable_glob());
        gaps.extend(
            jsonnet
                .first()
                .map(|file| jsonnet::not_rendered(file.path())),
        );
        Scan {
            inputs,
            reached,
            gaps,
        }
    }

    /// Each file, or in its place the outermost kustomization above it, if those are built.
    fn inputs_of(&self, tree: &Tree, files: &[String]) -> Vec<Input> {
        let built: HashSet<&str> = files
            .iter()
            .filter(|file| self.is_for_flux && paths::is_kustomization(file))
            .map(|file| paths::parent(file))
            .filter(|directory| Kustomization::load(tree, directory).is_some())
            .collect();

        let mut inputs = Vec::new();
        for file in files {
            let above = paths::ancestors(file).filter(|directory| built.contains(directory));
            if let Some(outermost) = above.last() {
                inputs.push(Input::Kustomization(outermost.to_owned()));
            } else if !paths::is_kustomization(file) {
                inputs.push(Input::File(file.clone()));
            }
        }
        inputs.dedup();
        inputs
    }

    /// Such a glob leaves nothing out here, and may leave out anything in the cluster.
    fn unreadable_glob(&self) -> Option<Gap> {
        let mut globs = self.include.iter().chain(&self.exclude);
        let glob = globs.find(|text| Glob::crossing(text).is_none())?;
        Some(Gap::not_visible(
            Cause::NotFollowed,
            format!(
                "which files of {} are deployed is not known, since `{}` is no valid glob",
                self.path,
                words::truncate(glob, 80)
            ),
            "fix `directory.include` or `directory.exclude` in its Application",
            Place::in_file(&self.path),
        ))
    }

    fn remove_left_out(&self, tree: &Tree, inputs: &mut Vec<Input>) {
        let include = self.include.as_deref().and_then(Glob::crossing);
        let exclude = self.exclude.as_deref().and_then(Glob::crossing);

        inputs.retain(|input| {
            let inside = paths::below(&self.path, input.path()).unwrap_or_default();
            let is_included = include.as_ref().is_none_or(|glob| glob.matches(inside));
            let is_excluded = exclude.as_ref().is_some_and(|glob| glob.matches(inside));
            let is_json = matches!(input, Input::File(path) if path.ends_with(".json"));
            let is_passed_over =
                (self.is_for_flux && is_json) || self.has_skip_marker(tree, input.path());
            is_included && !is_excluded && !is_passed_over
        });
    }

    fn has_skip_marker(&self, tree: &Tree, file: &str) -> bool {
        self.skip_marker
            .is_some_and(|marker| tree.read(file).is_ok_and(|text| text.contains(marker)))
    }
}
