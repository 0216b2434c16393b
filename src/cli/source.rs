//! The flags that say what to read.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;

use crate::model::KubeVersion;
use crate::model::names::{NAMESPACE_RULE, is_namespace};

#[derive(Clone, Debug, Default, Args)]
#[command(next_help_heading = "Source")]
pub struct SourceArgs {
    /// Directories or files of manifests, or `-` for standard input [default: .]
    #[arg(value_name = "PATH", conflicts_with = "cluster")]
    pub paths: Vec<String>,
    /// Read a cluster instead
    #[arg(long)]
    pub cluster: bool,
    /// The config [default: pdbops.yaml here, else in the source's directory]
    #[arg(long, value_name = "FILE")]
    pub config: Option<String>,
    /// Pick one environment; or name a cluster, a stream or a list of files
    #[arg(long, value_name = "NAME")]
    pub env: Option<String>,
    /// Only this namespace; may be repeated
    #[arg(short, long = "namespace", value_name = "NAME", value_delimiter = ',', value_parser = namespace)]
    pub namespaces: Vec<String>,
    /// The namespace of objects that name none
    #[arg(long, value_name = "NAME", value_parser = namespace)]
    pub default_namespace: Option<String>,
    /// The Kubernetes version to write for [default: the cluster's, else 1.34]
    #[arg(long, value_name = "VERSION")]
    pub kube_version: Option<KubeVersion>,
    /// The directory of generated budgets [default: pdbs]
    #[arg(long, value_name = "DIR")]
    pub out: Option<String>,
    /// Fetch remote bases and charts
    #[arg(long)]
    pub remote: bool,
    /// The release name for a chart given as PATH
    #[arg(long, value_name = "NAME")]
    pub release: Option<String>,
    /// A values file for a chart given as PATH; may be repeated
    #[arg(long, value_name = "FILE")]
    pub values: Vec<String>,
    /// The limit for each render and each network call
    #[arg(long, value_name = "SECONDS", default_value = "120", value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: u32,
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(long, value_name = "FILE", requires = "cluster", help_heading = "Cluster")]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context
    #[arg(long, value_name = "NAME", requires = "cluster", help_heading = "Cluster")]
    pub context: Option<String>,
    /// Make each workload the owner of its budget, so that Kubernetes deletes them together
    #[arg(long, requires = "cluster", help_heading = "Cluster")]
    pub owner_references: bool,
}

impl SourceArgs {
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout.into())
    }

    pub fn is_stdin(&self) -> bool {
        self.paths.iter().any(|path| path == "-")
    }
}

pub(super) fn namespace(text: &str) -> Result<String, String> {
    if is_namespace(text) { Ok(text.to_owned()) } else { Err(format!("a namespace has {NAMESPACE_RULE}")) }
}
