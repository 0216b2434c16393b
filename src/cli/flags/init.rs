//! The flags of `init`.

use clap::Args;
use clap::builder::ArgPredicate;

use super::WhichFixes;
use super::git::SplitBy;
use super::source::namespace;
use crate::config::EnvironmentName;
use crate::model::FixMode;
use crate::run::init::{DEFAULT_BRANCH, InitRequest, Integration, team_of};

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
    /// The branch that holds the budgets; with `--base`, the default is pdbops/ENV, or pdbops/ENV-NAME
    #[arg(
        long,
        value_name = "BRANCH",
        default_value = DEFAULT_BRANCH,
        default_value_if("base", ArgPredicate::IsPresent, None)
    )]
    pub branch: Option<String>,
    /// The directory of generated budgets [default: the config's, else pdbs]
    #[arg(long, value_name = "DIR")]
    pub out: Option<String>,
    /// The config [default: pdbops.yaml]
    #[arg(long, value_name = "FILE", requires = "integration")]
    pub config: Option<String>,
    /// The image that holds pdbops; with it, `init argocd` adds the plugin [default: pdbops:VERSION]
    #[arg(long, value_name = "IMAGE")]
    pub image: Option<String>,
    /// When the CronJob runs
    #[arg(long, value_name = "CRON", default_value = "*/10 * * * *")]
    pub schedule: String,
    /// Let the CronJob read only this namespace; may be repeated
    #[arg(short, long = "namespace", value_name = "NAME")]
    #[arg(value_delimiter = ',', value_parser = namespace)]
    pub namespaces: Vec<String>,
    /// What tells this job from others for the same environment, such as a team [default: its namespaces]
    #[arg(long, value_name = "NAME", value_parser = namespace, help_heading = "CronJob")]
    pub name: Option<String>,

    /// The limit for each render and each network call, here and in the CronJob [default: 120]
    #[arg(long, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    pub timeout: Option<u32>,

    /// Write the files to this directory instead of printing them
    #[arg(long, value_name = "DIR", requires = "integration")]
    pub dir: Option<String>,
    /// Make the branch a proposal for this one
    #[arg(long, value_name = "BRANCH", help_heading = "CronJob")]
    pub base: Option<String>,
    /// Keep a pull request for that proposal
    #[arg(long, requires = "base", help_heading = "CronJob")]
    pub pull_request: bool,
    /// Tie the cluster's objects to this path of the repository
    #[arg(long, value_name = "PATH", num_args = 0..=1, default_missing_value = ".", help_heading = "CronJob")]
    pub trace: Option<String>,

    /// Also fix the hand-written budgets that block drains
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "safe")]
    #[arg(requires = "trace", help_heading = "CronJob")]
    pub fix: Option<WhichFixes>,

    /// Propose each owner's fixes on a branch of their own
    #[arg(long, value_name = "KEY", requires_all = ["base", "fix"], help_heading = "CronJob")]
    pub split_by: Option<SplitBy>,

    /// Let the job fetch remote bases and charts from any host
    #[arg(long, requires = "trace", help_heading = "CronJob")]
    pub remote: bool,

    /// Add a second CronJob, which forecasts a node upgrade once a day and reads no pdbops.yaml
    #[arg(long, conflicts_with = "namespaces", help_heading = "CronJob")]
    pub forecast: bool,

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
        let team = self.name.or_else(|| team_of(&self.namespaces));
        let proposal = [env.as_deref().or(Some("update")), team.as_deref()]
            .into_iter()
            .flatten();
        let branch = self
            .branch
            .unwrap_or_else(|| format!("pdbops/{}", Vec::from_iter(proposal).join("-")));
        InitRequest {
            integration: self.integration,
            env,
            team,
            timeout: self.timeout,
            trace: self.trace,
            fix: self.fix.map_or(FixMode::Off, WhichFixes::mode),
            splits_by_owner: self.split_by.is_some(),
            remote: self.remote,
            forecast: self.forecast,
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
