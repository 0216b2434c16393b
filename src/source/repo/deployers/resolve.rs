//! Finds where in a repository the paths are that Flux and Argo CD objects name.

use super::gaps::not_visible;
use crate::model::{Gap, GitOpsObject};
use crate::source::repo::files::{Tree, Walker};
use crate::source::repo::graph::{Leniency, Root, Target};
use crate::source::repo::scan::{Directory, Kustomization};
use crate::text::paths;

/// An object's paths start from the top of some repository, which need not be the top of this one.
/// So each is tried from several directories.
#[derive(Clone)]
pub struct PathResolver<'a> {
    pub walker: &'a Walker<'a>,
    /// The directories to try, nearest first.
    pub bases: Vec<String>,
    pub leniency: Leniency,
    /// The branch, tag or commit that was asked for, if any.
    pub revision: Option<String>,
}

impl<'a> PathResolver<'a> {
    /// Tries `directory`, and then each of its parents up to the git root.
    pub fn here(walker: &'a Walker<'a>, directory: &str) -> Self {
        Self {
            walker,
            bases: walker.tree.ancestors(directory),
            leniency: Leniency::None,
            revision: None,
        }
    }

    /// For a repository or an artifact that is mounted at `top`.
    pub fn elsewhere(walker: &'a Walker<'a>, top: &str, leniency: Leniency) -> Self {
        Self {
            walker,
            bases: vec![top.to_owned()],
            leniency,
            revision: None,
        }
    }

    /// The same files, as those of this revision. An empty one is the default branch.
    pub fn at(self, revision: &str) -> Self {
        Self {
            revision: (!revision.is_empty()).then(|| revision.to_owned()),
            ..self
        }
    }

    /// `object`'s target, as one whose root is among these files.
    pub fn holding(&self, object: &GitOpsObject, target: Target) -> Target {
        let mut target = Target {
            revision: self.revision.clone(),
            ..target.lenient(self.leniency)
        };
        if let Some(revision) = self.unusual_revision().filter(|_| target.root.is_some()) {
            target.notices.push(format!(
                "{}s deploy the revision {revision}; their paths were read as they are here",
                object.meta.kind
            ));
        }
        target
    }

    /// The revision that was asked for, if these files are this checkout's and that may be at another.
    pub fn unusual_revision(&self) -> Option<&str> {
        let revision = self.revision.as_deref().filter(|_| self.is_here())?;
        (!["HEAD", "main", "master"].contains(&revision.trim_start_matches("refs/heads/")))
            .then_some(revision)
    }

    pub fn is_here(&self) -> bool {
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
        self.holding(object, deploy(&directory))
    }

    pub fn not_found(&self, object: &GitOpsObject, path: &str) -> Gap {
        let (source, help) = match &self.bases[..] {
            [top] if !self.is_here() => (top.as_str(), "fix the path"),
            _ => ("this repo", "run pdbops in the repo that holds it"),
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
