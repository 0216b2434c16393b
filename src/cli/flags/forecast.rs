//! The flags of `forecast`.

use std::path::PathBuf;

use clap::{ArgGroup, Args, ValueEnum};

use super::WhichFixes;
use super::fleet::{self, MetricsArgs, OwnerArgs};
use super::source::RepoArgs;
use crate::forecast::Options;
use crate::model::Selector;
use crate::report::forecast::Format;
use crate::run::{Request, Source};

#[derive(Debug, Args)]
#[command(group = ArgGroup::new("source").required(true).multiple(true).args(["dumps", "cluster", "all_contexts"]))]
pub struct ForecastArgs {
    /// What `kubectl get` printed as JSON or YAML, or `-` for standard input
    #[arg(value_name = "FILE", conflicts_with_all = ["cluster", "all_contexts"])]
    pub dumps: Vec<String>,
    /// Read a cluster instead
    #[arg(long)]
    pub cluster: bool,
    /// The nodes to replace, as `kubectl get nodes -l` takes them [default: all]
    #[arg(long, short = 'l', value_name = "LABEL_SELECTOR")]
    pub nodes: Option<Selector>,
    /// How many fresh nodes join ahead of each drain; with 0, one joins after it
    #[arg(long, value_name = "N", default_value = "1")]
    pub surge: u32,
    /// Forecast as if the generated budgets and the remedies of `--fix` were applied
    #[arg(long)]
    pub after_plan: bool,
    /// With `=all`, take the remedies that cost something as applied too
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "safe", requires = "after_plan")]
    pub fix: Option<WhichFixes>,
    /// Exit 1 if the upgrade stalls, or never
    #[arg(long, value_name = "VERDICT", default_value = "stalls")]
    pub fail_on: FailOnVerdict,

    /// The config [default: pdbops.yaml]
    #[arg(long, value_name = "FILE")]
    pub config: Option<String>,
    /// The cluster's name, as its budgets are generated with
    #[arg(long, value_name = "NAME")]
    pub env: Option<String>,
    /// The report's form
    #[arg(long, default_value = "text", help_heading = "Output")]
    pub format: Format,
    /// The kubeconfig [default: $KUBECONFIG, ~/.kube/config, or the pod's service account]
    #[arg(
        long,
        value_name = "FILE",
        requires = "cluster",
        help_heading = "Cluster"
    )]
    pub kubeconfig: Option<PathBuf>,
    /// The kubeconfig's context; may be repeated
    #[arg(
        long,
        value_name = "NAME",
        requires = "cluster",
        help_heading = "Cluster"
    )]
    pub context: Vec<String>,
    /// Read every context of the kubeconfig
    #[arg(long, conflicts_with = "context", help_heading = "Cluster")]
    pub all_contexts: bool,
    #[command(flatten, next_help_heading = "Repo")]
    pub repo: RepoArgs,

    #[command(flatten)]
    pub owners: OwnerArgs,
    #[command(flatten)]
    pub metrics: MetricsArgs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum FailOnVerdict {
    Stalls,
    Never,
}

impl ForecastArgs {
    pub fn request(&self) -> Request {
        Request {
            source: match &self.dumps[..] {
                [] => Source::Cluster {
                    kubeconfig: self.kubeconfig.clone(),
                    contexts: fleet::contexts(self.context.clone(), self.all_contexts),
                },
                dumps => Source::Dump(dumps.to_vec()),
            },
            config: self.config.clone(),
            env: self.env.clone(),
            ..self.repo.to_request()
        }
    }

    pub fn options(&self) -> Options {
        Options {
            nodes: self.nodes.clone().unwrap_or_default(),
            surge: self.surge,
            after_plan: self
                .after_plan
                .then(|| self.fix.unwrap_or(WhichFixes::Safe).mode()),
            owners: self.owners.owners.clone(),
            is_from_dump: !self.dumps.is_empty(),
        }
    }
}
