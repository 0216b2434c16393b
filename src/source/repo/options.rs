//! How a run wants its repo read.

use std::time::Duration;

use crate::config::{ClusterEntry, EnvironmentEntry, Pattern, RepoEntry};
use crate::decode::Decoder;
use crate::model::KubeVersion;
use crate::source::repo::cluster_facts::ClusterFacts;
use crate::source::repo::fetch::Fetcher;
use crate::source::repo::files::Anchor;
use crate::source::repo::programs::Renders;

/// What the manifests are read for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    /// To decide on budgets, so whatever cannot bear on one may be left out.
    Analyse,
    /// Like `Analyse`, but only to learn who else uses a file that is to be edited. A renderer that is
    /// not installed is then a gap, and no error.
    Prove,
    /// To be passed on and applied, so nothing may be left out.
    Inject,
}

#[derive(Clone)]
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
    /// For the `apiVersions` of each.
    pub environments: &'a [EnvironmentEntry],
    pub cluster: &'a ClusterFacts,
    pub fetcher: &'a Fetcher,
    /// Whether helmfile may run where it cannot be confined.
    pub unconfined_helmfile: bool,
    /// How long each run of kustomize or helm may take.
    pub timeout: Duration,
    pub purpose: Purpose,
    pub anchor: &'a Anchor,
    pub renders: &'a Renders,
    pub clusters: &'a [ClusterEntry],
    /// With their paths as paths of the run.
    pub checkouts: Vec<RepoEntry>,
}
