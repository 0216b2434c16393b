//! The flags of `init`.

use clap::{Args, ValueEnum};

use crate::config::EnvironmentName;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Integration {
    /// A CronJob that reads its cluster and pushes to a branch
    Cronjob,
    /// Argo CD's plugin, and an Application for the budgets branch
    Argocd,
    /// A Flux GitRepository and Kustomization for the budgets branch
    Flux,
    /// A GitHub Actions workflow that reports on pull requests
    Github,
    /// A GitLab CI job that reports on merge requests
    Gitlab,
    /// A Helm 4 post-renderer plugin
    Helm,
    /// A Kustomize transformer
    Kustomize,
    /// The JSON Schema of pdbops.yaml, for editors
    Schema,
}

#[derive(Debug, Args)]
pub struct InitArgs {
    /// What to print; without it, pdbops.yaml is written
    pub integration: Option<Integration>,
    /// The environment's name
    #[arg(long, value_name = "NAME", required_if_eq("integration", "cronjob"), requires = "integration")]
    pub env: Option<EnvironmentName>,
    /// The repository that holds the budgets [default: this checkout's origin]
    #[arg(long, value_name = "URL", requires = "integration")]
    pub repo: Option<String>,
    /// The branch that holds the budgets
    #[arg(long, value_name = "BRANCH", default_value = "budgets")]
    pub branch: String,
    /// The directory of generated budgets [default: the config's, else pdbs]
    #[arg(long, value_name = "DIR")]
    pub out: Option<String>,
    /// The config [default: pdbops.yaml]
    #[arg(long, value_name = "FILE", requires = "integration")]
    pub config: Option<String>,
    /// The image that holds pdbops
    #[arg(long, value_name = "IMAGE", default_value = concat!("pdbops:", env!("CARGO_PKG_VERSION")))]
    pub image: String,
    /// When the CronJob runs
    #[arg(long, value_name = "CRON", default_value = "*/10 * * * *")]
    pub schedule: String,
    /// Let the CronJob read only this namespace; may be repeated
    #[arg(short, long = "namespace", value_name = "NAME", value_delimiter = ',', value_parser = super::source::namespace)]
    pub namespaces: Vec<String>,
    /// Write the files to this directory instead of printing them
    #[arg(long, value_name = "DIR", requires = "integration")]
    pub dir: Option<String>,
}
