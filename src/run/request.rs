//! What the command line asks a run to read, and what it allows the run to change.

use std::path::PathBuf;
use std::time::Duration;

use crate::engine::{Goal, Namespaces, Options};
use crate::model::{FixMode, KubeVersion, RuleId};

pub const DEFAULT_TIMEOUT_SECONDS: u32 = 120;

/// Each field is the flag of that name; `cli::flags` describes them.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub source: Source,
    pub trace: Option<String>,
    pub config: Option<String>,
    pub env: Option<String>,
    pub namespaces: Vec<String>,
    pub default_namespace: Option<String>,
    pub kube_version: Option<KubeVersion>,
    pub out: Option<String>,
    pub remote: bool,
    pub unconfined_helmfile: bool,
    pub no_cache: bool,
    pub release: Option<String>,
    pub values: Vec<String>,
    pub timeout: Duration,
    pub owner_references: bool,
    pub since: Option<String>,
    pub fix: FixMode,
    pub allow_prune: bool,
    pub deny: Vec<RuleId>,
    pub owners: Vec<String>,
    /// Whether the report is an HTML page, which shows more than the others.
    pub is_for_page: bool,
}

#[derive(Clone, Debug)]
pub enum Source {
    /// Directories and files, as they were typed. None at all means the current directory.
    Paths(Vec<String>),
    Stdin,
    /// Files with what kubectl printed, which stand for a cluster. `-` is standard input.
    Dump(Vec<String>),
    Cluster {
        kubeconfig: Option<PathBuf>,
        contexts: Contexts,
    },
}

/// Which of the kubeconfig's contexts to read.
#[derive(Clone, Debug)]
pub enum Contexts {
    /// The current one, unless this names another.
    One(Option<String>),
    /// Each is an environment.
    Several(Vec<String>),
    All,
}

impl Default for Source {
    fn default() -> Self {
        Self::Paths(Vec::new())
    }
}

impl Source {
    pub fn is_cluster(&self) -> bool {
        matches!(self, Self::Cluster { .. } | Self::Dump(_))
    }

    pub fn is_dump(&self) -> bool {
        matches!(self, Self::Dump(_))
    }

    pub fn is_paths(&self) -> bool {
        matches!(self, Self::Paths(_))
    }
}

impl Request {
    /// The paths of the repo that it reads or is traced to, as they were typed. `None` if it reads no repo.
    pub(super) fn repo_paths(&self) -> Option<&[String]> {
        match &self.source {
            Source::Paths(paths) => Some(paths),
            _ => self.trace.as_ref().map(std::slice::from_ref),
        }
    }

    pub(super) fn engine_options(&self, goal: Goal) -> Options {
        Options {
            goal,
            namespaces: Namespaces(self.namespaces.clone()),
            fix: self.fix,
            allow_prune: self.allow_prune,
            owner_references: self.owner_references,
            lists_sizes: self.is_for_page,
            shows_present_errors: self.since.is_some(),
            ..Options::default()
        }
    }
}
