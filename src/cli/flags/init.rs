//! The flags of `init`.

use clap::Args;
use clap::builder::ArgPredicate;

use super::source::namespace;
use crate::config::EnvironmentName;
use crate::run::init::{DEFAULT_IMAGE, InitRequest, Integration};

#[derive(Debug, Args)]
pub struct InitArgs {
    /// What to print; without it, pdbops.yaml is written
    pub integration: Option<Integration>,
    /// The environment's name
    #[arg(
        long,
        value_name = "NAME",
        required_if_eq("integration", "cronjob"),
        requires = "integration"
    )]
    pub env: Option<EnvironmentName>,
    /// The repository that holds the budgets [default: this checkout's origin]
    #[arg(long, value_name = "URL", requires = "integration")]
    pub repo: Option<String>,
    /// The branch that holds the budgets; with `--base`, the default is pdbops/ENV
    #[arg(
        long,
        value_name = "BRANCH",
        default_value = "budgets",
        default_value_if("base", ArgPredicate::IsPresent, None)
    )]
    pub branch: Option<String>,
    /// The directory of generated budgets [default: the config's, else pdbs]
    #[arg(long, value_name = "DIR")]
    pub out: Option<String>,
    /// The config [default: pdbops.yaml]
    #[arg(long, value_name = "FILE", requires = "integration")]
    pub config: Option<String>,
    /// The image that holds pdbops
    #[arg(long, value_name = "IMAGE", default_value = DEFAULT_IMAGE)]
    pub image: String,
    /// When the CronJob runs
    #[arg(long, value_name = "CRON", default_value = "*/10 * * * *")]
    pub schedule: String,
    /// Let the CronJob read only this namespace; may be repeated
    #[arg(short, long = "namespace", value_name = "NAME")]
    #[arg(value_delimiter = ',', value_parser = namespace)]
    pub namespaces: Vec<String>,
    /// Write the files to this directory instead of printing them
    #[arg(long, value_name = "DIR", requires = "integration")]
    pub dir: Option<String>,
    /// Make the branch a proposal for this one
    #[arg(long, value_name = "BRANCH", help_heading = "CronJob")]
    pub base: Option<String>,
    /// Keep a pull request for that proposal
    #[arg(long, requires = "base", help_heading = "CronJob")]
    pub pull_request: bool,
    /// Keep each workload's conditions in this file of the repository
    #[arg(long, value_name = "FILE", help_heading = "CronJob")]
    pub status: Option<String>,
    /// Send each run's metrics to this Pushgateway
    #[arg(long, value_name = "URL", help_heading = "CronJob")]
    pub metrics_push: Option<String>,
    /// Log in as a GitHub App, in place of a token
    #[arg(long, help_heading = "CronJob")]
    pub github_app: bool,
}

impl InitArgs {
    pub fn into_request(self) -> InitRequest {
        let env = self.env.map(|name| name.0);
        let branch = self
            .branch
            .unwrap_or_else(|| format!("pdbops/{}", env.as_deref().unwrap_or("update")));
        InitRequest {
            integration: self.integration,
            env,
            repo: self.repo,
            branch,
            out: self.out,
            config: self.config,
            image: self.image,
            schedule: self.schedule,
            namespaces: self.namespaces,
            dir: self.dir,
            base: self.base,
            pull_request: self.pull_request,
            status: self.status,
            metrics_push: self.metrics_push,
            github_app: self.github_app,
        }
    }
}
