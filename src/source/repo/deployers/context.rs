//! What a deployer may consult besides its own object.

use super::argo::clusters::Clusters;
use super::repositories::Repositories;
use super::scan::RepoScan;
use crate::config::ClusterEntry;
use crate::model::GitOpsObject;
use crate::source::repo::render::Renderer;

#[derive(Clone, Copy)]
pub struct Context<'a> {
    pub repositories: &'a Repositories<'a>,
    pub renderer: &'a Renderer<'a>,
    /// The ConfigMaps, Secrets and Flux sources that have been found so far in the same environment.
    pub in_environment: &'a [GitOpsObject],
    /// For a reference that the environment does not answer.
    pub in_repo: &'a RepoScan<'a>,
    pub configured_clusters: &'a [ClusterEntry],
}

impl Context<'_> {
    pub fn clusters(&self) -> Clusters {
        Clusters::new(self.configured_clusters, self.in_environment, self.in_repo)
    }
}
