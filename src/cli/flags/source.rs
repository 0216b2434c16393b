//! The flags that say what to read.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;

use super::fleet;
use crate::model::KubeVersion;
use crate::model::names::{NAMESPACE_RULE, is_namespace};
use crate::run::{DEFAULT_TIMEOUT_SECONDS, Request, Source};
use crate::system::failure::failure;

#[derive(Debug, Args)]
#[command(next_help_heading = "Source")]
pub struct SourceArgs {
    /// Directories or files of manifests, or `-` for standard input [default: .]
    #[arg(value_name = "PATH", conflicts_with = "cluster")]
    pub paths: Vec<String>,
    /// Read a cluster instead
    #[arg(long)]
    pub cluster: bool,
    /// The config; by default the nearest one [default: pdbops.yaml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<String>,
    /// Pick one environment; or name a cluster, a stream or a list of files
    #[arg(long, value_name = "NAME")]
    pub env: Option<String>,
    /// Report on and change only this namespace; may be repeated
    #[arg(short, long = "namespace", value_name = "NAME")]
    #[arg(value_delimiter = ',', value_parser = namespace)]
    pub namespaces: Vec<String>,
    /// The namespace of objects that name none
    #[arg(long, value_name = "NAME", value_parser = namespace)]
    pub default_namespace: Option<String>,
    /// The Kubernetes version to write for [default: the cluster's, else the config's, else 1.34]
    #[arg(long, value_name = "VERSION")]
    pub kube_version: Option<KubeVersion>,
    /// The directory of generated budgets [default: pdbs]
    #[arg(long, value_name = "DIR")]
    pub out: Option<String>,
    /// The release name for a chart given as PATH
    #[arg(long, value_name = "NAME")]
    pub release: Option<String>,
    /// A values file for a chart given as PATH; may be repeated
    #[arg(long, value_name = "FILE")]
    pub values: Vec<String>,
    #[command(flatten)]
    pub repo: RepoArgs,

    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(
        long,
        value_name = "FILE",
        requires = "cluster",
        help_heading = "Cluster"
    )]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context; `check` and `forecast` take several
    #[arg(
        long,
        value_name = "NAME",
        requires = "cluster",
        help_heading = "Cluster"
    )]
    pub context: Vec<String>,
    /// Make each workload the owner of its budget, so that Kubernetes deletes them together
    #[arg(long, requires = "cluster", help_heading = "Cluster")]
    pub owner_references: bool,
}

/// How a repo is read. A forecast takes these too, for the repo that it is traced to.
#[derive(Debug, Args)]
pub struct RepoArgs {
    /// Tie a cluster's objects to the repo at this path, which deploys them
    #[arg(long, value_name = "PATH")]
    pub trace: Option<String>,

    /// Fetch remote charts, bases and repositories from any host
    #[arg(long)]
    pub remote: bool,

    /// Run helmfile even where it cannot be confined; the repo can then run commands
    #[arg(long)]
    pub unconfined_helmfile: bool,

    /// Render and fetch everything anew, and keep nothing for later runs
    #[arg(long)]
    pub no_cache: bool,

    /// The limit for each render and each network call
    #[arg(long, value_name = "SECONDS", default_value_t = DEFAULT_TIMEOUT_SECONDS)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
}

impl RepoArgs {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }

    /// A request that has only these flags.
    pub fn to_request(&self) -> Request {
        Request {
            trace: self.trace.clone(),
            remote: self.remote,
            unconfined_helmfile: self.unconfined_helmfile,
            no_cache: self.no_cache,
            timeout: self.timeout(),
            ..Request::default()
        }
    }
}

impl SourceArgs {
    pub fn names(&self) -> impl Iterator<Item = &String> {
        self.env.iter().chain(&self.context)
    }

    /// A request that changes no hand-written budget, and keeps the prune guard on.
    pub fn into_request(self) -> Result<Request> {
        ensure!(
            self.context.len() < 2,
            "only `check` and `forecast` take several contexts"
        );
        self.into_fleet_request(false)
    }

    /// The same for a command that only prints manifests.
    pub fn into_untraced_request(self) -> Result<Request> {
        ensure!(self.repo.trace.is_none(), "this command takes no `--trace`");
        self.into_request()
    }

    /// The same for a command that may read several clusters.
    pub fn into_fleet_request(self, all_contexts: bool) -> Result<Request> {
        let source = if self.cluster || all_contexts {
            Source::Cluster {
                kubeconfig: self.kubeconfig,
                contexts: fleet::contexts(self.context, all_contexts),
            }
        } else if self.repo.trace.is_some() {
            if self.paths.is_empty() {
                return Err(failure(
                    "`--trace` ties a cluster to a repo, and no cluster is given",
                    "add `--cluster`, or a file with what kubectl printed",
                ));
            }
            Source::Dump(self.paths)
        } else if self.paths.iter().any(|path| path == "-") {
            ensure!(
                self.paths.len() == 1,
                "`-` cannot be given together with other paths"
            );
            Source::Stdin
        } else {
            Source::Paths(self.paths)
        };

        Ok(Request {
            source,
            config: self.config,
            env: self.env,
            namespaces: self.namespaces,
            default_namespace: self.default_namespace,
            kube_version: self.kube_version,
            out: self.out,
            release: self.release,
            values: self.values,
            owner_references: self.owner_references,
            ..self.repo.to_request()
        })
    }
}

pub(super) fn namespace(text: &str) -> Result<String, String> {
    if is_namespace(text) {
        Ok(text.to_owned())
    } else {
        Err(format!("a namespace has {NAMESPACE_RULE}"))
    }
}
