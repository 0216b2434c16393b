//! The flags of `forecast`.

use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{ArgGroup, Args, ValueEnum};

use super::WhichFixes;
use super::fleet::{self, MetricsArgs, OwnerArgs};
use super::source::RepoArgs;
use crate::config::Period;
use crate::forecast::Options;
use crate::forecast::providers::{self, Provider};
use crate::forecast::settings::{Cordon, Setting};
use crate::model::Selector;
use crate::model::live::Seconds;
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
    /// The nodes to upgrade, as `kubectl get nodes -l` takes them [default: all]
    #[arg(long, short = 'l', value_name = "LABEL_SELECTOR")]
    pub nodes: Option<Selector>,
    /// Forecast as if the generated budgets and the remedies of `--fix` were applied
    #[arg(long)]
    pub after_plan: bool,
    /// With `=all`, take the remedies that cost something as applied too
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "safe", requires = "after_plan")]
    pub fix: Option<WhichFixes>,
    /// Exit 1 if the upgrade stalls or may stall, or never
    #[arg(long, value_name = "VERDICT", default_value = "stalls")]
    pub fail_on: FailOnVerdict,

    /// The config; by default the nearest one [default: pdbops.yaml]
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
    /// The kubeconfig's context; `check` and `forecast` take several
    #[arg(
        long,
        value_name = "NAME",
        requires = "cluster",
        help_heading = "Cluster"
    )]
    pub context: Vec<String>,
    /// Read every context of the kubeconfig, each as an environment
    #[arg(long, conflicts_with = "context", help_heading = "Cluster")]
    pub all_contexts: bool,
    #[command(
        flatten,
        next_help_heading = "Upgrade (a pool's provider may have other defaults)"
    )]
    pub upgrade: UpgradeArgs,
    #[command(flatten, next_help_heading = "Repo")]
    pub repo: RepoArgs,

    #[command(flatten)]
    pub owners: OwnerArgs,
    #[command(flatten)]
    pub metrics: MetricsArgs,
}

/// Each overrides what the cluster or the provider's documentation says.
#[derive(Debug, Args)]
pub struct UpgradeArgs {
    /// Who runs the upgrade [default: from each node's labels, or else kubectl]
    #[arg(long, value_name = "NAME", value_parser = provider_parser())]
    provider: Option<&'static Provider>,
    /// How many fresh nodes join ahead of the drains; with 0, each joins after one [default: 1]
    #[arg(long, value_name = "N")]
    surge: Option<u32>,
    /// How many nodes are drained at once [default: 1]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    parallel: Option<u32>,
    /// When old nodes are cordoned [default: batch]
    #[arg(long, value_name = "WHICH")]
    cordon: Option<Cordon>,
    /// How many more nodes an autoscaler may add to a pool for Pending pods [default: 0]
    #[arg(long, value_name = "N")]
    autoscale: Option<u32>,
    /// Restart each node and uncordon it, with no surge node, in place of replacing it
    #[arg(long)]
    in_place: bool,
    /// How long one node's drain may take, such as 30m; 0 is no limit [default: 0]
    #[arg(long, value_name = "TIME", value_parser = parse_timeout)]
    drain_timeout: Option<Seconds>,
}

fn provider_parser() -> impl TypedValueParser<Value = &'static Provider> {
    let names = PossibleValuesParser::new(providers::ALL.map(|it| it.name));
    names.try_map(|name| {
        providers::ALL
            .into_iter()
            .find(|it| it.name == name)
            .ok_or("no such provider")
    })
}

/// A plain number is refused, since kubectl would take it for nothing, and AKS for minutes.
fn parse_timeout(text: &str) -> Result<Seconds, String> {
    if text == "0" {
        Ok(0)
    } else {
        text.parse().map(Period::seconds)
    }
}

impl UpgradeArgs {
    fn settings(&self) -> Result<Vec<Setting>> {
        if self.in_place && self.surge.is_some_and(|count| count > 0) {
            bail!(
                "`--in-place` adds no node, so it needs `--surge 0`; `--provider aks` upgrades in place with surge nodes"
            );
        }
        let all = [
            self.surge
                .or(self.in_place.then_some(0))
                .map(Setting::Surge),
            self.parallel.map(Setting::Parallel),
            self.cordon.map(Setting::Cordon),
            self.autoscale.map(Setting::Autoscale),
            self.in_place.then_some(Setting::InPlace(true)),
            self.drain_timeout.map(Setting::DrainTimeout),
        ];
        Ok(all.into_iter().flatten().collect())
    }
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
            owners: self.owners.owners.clone(),
            is_for_page: self.format == Format::Html,
            ..self.repo.to_request()
        }
    }

    pub fn options(&self) -> Result<Options> {
        Ok(Options {
            nodes: self.nodes.clone().unwrap_or_default(),
            provider: self.upgrade.provider,
            settings: self.upgrade.settings()?,
            after_plan: self
                .after_plan
                .then(|| self.fix.unwrap_or(WhichFixes::Safe).mode()),
            owners: self.owners.owners.clone(),
            is_from_dump: !self.dumps.is_empty(),
        })
    }
}
