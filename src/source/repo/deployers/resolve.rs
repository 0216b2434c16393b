//! Finds where in a repository the paths are that Flux and Argo CD objects name.

use std::sync::Arc;

use super::gaps::not_visible;
use crate::model::{Doubt, DoubtCause, Gap, GitOpsObject, Resolved};
use crate::source::repo::files::{Needed, SourceSpec, Tree, Walker};
use crate::source::repo::graph::{Leniency, Root, Target};
use crate::source::repo::scan::{Directory, Kustomization};
use crate::system::secrets::redact;
use crate::text::paths;

/// An object's paths start from the top of some repository, which need not be the top of this one.
/// So each is tried from several directories.
#[derive(Clone)]
pub struct PathResolver<'a> {
    pub walker: &'a Walker<'a>,
    /// The directories to try, nearest first.
    pub bases: Vec<String>,
    pub leniency: Leniency,
    /// `None` if these are just the files that the deployer gets, as when they were fetched for it.
    pub spec: Option<SourceSpec>,
    /// What is in doubt about all of them.
    pub doubts: Vec<Arc<Doubt>>,
    /// The tag that they were fetched at, if a range was asked for.
    pub resolved: Option<Resolved>,
}

impl<'a> PathResolver<'a> {
    /// Tries `directory`, and then each of its parents up to the git root.
    pub fn here(walker: &'a Walker<'a>, directory: &str) -> Self {
        Self {
            walker,
            bases: walker.tree.ancestors(directory),
            leniency: Leniency::None,
            spec: None,
            doubts: Vec::new(),
            resolved: None,
        }
    }

    /// For a repository or an artifact that is mounted at `top`.
    pub fn elsewhere(walker: &'a Walker<'a>, top: &str, leniency: Leniency) -> Self {
        Self {
            walker,
            bases: vec![top.to_owned()],
            leniency,
            spec: None,
            doubts: Vec::new(),
            resolved: None,
        }
    }

    /// The same checkout, where `object` asks for this revision of it. An empty one is the default branch.
    pub fn at(self, object: &GitOpsObject, revision: &str) -> Self {
        let spec = SourceSpec {
            deployer: object.meta.title(),
            place: object.meta.place.clone(),
            bases: self.bases.clone(),
            revision: (!revision.is_empty()).then(|| revision.to_owned()),
            commit: None,
            includes: Vec::new(),
            ignore: String::new(),
        };
        Self {
            spec: Some(spec),
            ..self
        }
    }

    /// The same files, which stand in for those of `source` only because the paths are here.
    pub fn assumed(mut self, object: &GitOpsObject, source: &str) -> Self {
        let reason = format!(
            "{} takes its files from {}, which is only assumed to be this repo",
            object.meta.title(),
            redact(source)
        );
        self.doubts.push(Doubt::new(
            DoubtCause::AssumedSource,
            reason,
            &object.meta.place,
        ));
        self
    }

    /// The target, as one whose root is among these files.
    pub fn holding(&self, target: Target) -> Target {
        Target {
            source: self.spec.clone().map(Arc::new),
            resolved: self.resolved.clone(),
            ..target.lenient(self.leniency).doubted(self.doubts.clone())
        }
    }

    /// What is in doubt about files that the deployer reads by itself, and not through a root.
    pub fn doubts_about(&self, needed: &[Needed]) -> Vec<Arc<Doubt>> {
        let of_files = self
            .spec
            .iter()
            .flat_map(|spec| spec.doubts(self.walker, needed));
        of_files.chain(self.doubts.clone()).collect()
    }

    fn is_here(&self) -> bool {
        !self.bases.iter().any(|base| self.tree().is_mounted(base))
    }

    pub fn tree(&self) -> &'a Tree {
        self.walker.tree
    }

    pub fn resolve(&self, path: &str) -> Option<String> {
        let path = paths::clean(path.trim_start_matches('/'));
        if paths::escapes(&path) {
            return None;
        }

        let tree = self.tree();
        let candidates: Vec<String> = self
            .bases
            .iter()
            .map(|base| tree.given(&paths::join(base, &path)))
            .collect();
        let existing = candidates
            .iter()
            .find(|path| tree.is_dir(path) || tree.is_file(path));

        // An output directory may be yet to be written, or on another branch.
        let output = || candidates.iter().find(|path| self.walker.is_output(path));
        existing.or_else(output).cloned()
    }

    /// The target for the directory that `object` names as `path`. If there is such a directory to
    /// read, `deploy` is called with it to say how.
    pub fn directory_target(
        &self,
        object: &GitOpsObject,
        path: &str,
        deploy: impl FnOnce(&str) -> Target,
    ) -> Target {
        let tree = self.tree();
        let Some(directory) = self.resolve(path).filter(|path| !tree.is_file(path)) else {
            return Target::of_gap(self.not_found(object, path));
        };

        // An output directory that does not exist has nothing to read, and neither it nor an
        // excluded directory is a gap.
        if !tree.is_dir(&directory) || self.walker.is_excluded(&directory) {
            return Target {
                reached: vec![directory],
                ..Target::default()
            };
        }
        // What syncs the generated budgets often takes them from a branch of their own.
        if self.walker.is_output(&directory) {
            return deploy(&directory).lenient(self.leniency);
        }
        self.holding(deploy(&directory))
    }

    pub fn not_found(&self, object: &GitOpsObject, path: &str) -> Gap {
        let (source, help) = match &self.bases[..] {
            [top] if !self.is_here() => (top.as_str(), "fix the path"),
            _ => (
                "this repo",
                "fix the path, or run pdbops in the repo that holds it",
            ),
        };
        not_visible(
            object,
            &format!("points at {path}, which is not in {source}"),
            help,
        )
    }
}

/// A directory's kustomization, or else all the manifests in and below it.
pub fn root_of_directory(tree: &Tree, directory: &str) -> Root {
    match Kustomization::load(tree, directory) {
        Some(_) => Root::kustomization(directory),
        None => Root::Directory(Directory {
            path: directory.to_owned(),
            recurse: true,
            ..Directory::default()
        }),
    }
}
