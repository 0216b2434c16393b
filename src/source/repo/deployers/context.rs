//! What a deployer may consult besides its own object.

use std::cell::RefCell;

use super::argo::clusters::Clusters;
use super::repositories::Repositories;
use super::written::Written;
use crate::config::ClusterEntry;
use crate::model::GitOpsObject;
use crate::source::repo::cluster_facts::ClusterFacts;
use crate::source::repo::files::{Tree, Used};
use crate::source::repo::render::Renderer;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub repositories: &'a Repositories<'a>,
    pub renderer: &'a Renderer<'a>,
    /// The ConfigMaps, Secrets and Flux sources that have been found so far in the same environment.
    pub in_environment: &'a [GitOpsObject],
    /// For a reference that the environment does not answer.
    pub in_repo: &'a Written<'a>,
    pub configured_clusters: &'a [ClusterEntry],
    pub cluster: &'a ClusterFacts,
    /// The files that the deployer has read so far.
    pub files: &'a RefCell<Vec<Used>>,
}

impl<'a> Context<'a> {
    pub fn clusters(&self) -> Clusters {
        Clusters::new(self.configured_clusters, self.in_environment, self.in_repo)
    }

    pub fn tree(&self) -> &'a Tree {
        self.repositories.here.tree()
    }

    /// The text of a file, if there is one. A deployer must read through this or [`Self::bytes`], so
    /// that the graph knows to follow it again when that file is edited.
    pub fn read(&self, path: &str) -> Option<String> {
        let text = self.tree().read_if_file(path)?;
        self.note(path);
        Some(text)
    }

    pub fn bytes(&self, path: &str) -> Option<Vec<u8>> {
        self.note(path);
        self.tree().bytes(path).ok()
    }

    fn note(&self, path: &str) {
        let original = self
            .tree()
            .original_of(path)
            .unwrap_or_else(|| path.to_owned());
        self.files.borrow_mut().push(Used::File(original));
    }
}
