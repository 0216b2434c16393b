//! The commands and their flags. The doc comments here are the text of `--help`.

mod fleet;
mod forecast;
mod git;
mod init;
mod source;

use anyhow::Result;
use clap::{Args, Parser, Subcommand, ValueEnum};

use crate::model::{FixMode, RuleId};
use crate::report::Format;
use crate::run::Request;
use crate::run::metrics::MetricsRequest;
use fleet::{MetricsArgs, OwnerArgs};
pub use forecast::{FailOnVerdict, ForecastArgs};
pub use git::{ForgeArgs, PushArgs};
pub use init::InitArgs;
pub use source::SourceArgs;

/// Keeps Kubernetes PodDisruptionBudgets right, through git. It never writes to a cluster.
#[derive(Debug, Parser)]
#[command(
    name = "pdbops",
    version,
    max_term_width = 110,
    after_help = "\
Examples:
  pdbops plan                 see the budgets that this repo needs
  pdbops write                put them in pdbs/
  pdbops check --cluster      find budgets that would stall a drain
  pdbops forecast --cluster   see whether a node upgrade would finish

Exit codes: 0 done, 1 findings or changes, 2 could not run or input incomplete."
)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Command,
    /// How many files to read and renderers to run at once [default: one for each core]
    #[arg(short, long, global = true, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub jobs: Option<u16>,
    /// When to use colour
    #[arg(
        long,
        global = true,
        value_name = "WHEN",
        default_value = "auto",
        help_heading = "Output"
    )]
    pub color: clap::ColorChoice,
    /// Print only results and errors, with no diffs, summaries or progress
    #[arg(
        short,
        long,
        global = true,
        conflicts_with = "verbose",
        help_heading = "Output"
    )]
    pub quiet: bool,
    /// Also print notes, every workload's decision, and every finding that repeats
    #[arg(short, long, global = true, action = clap::ArgAction::Count, help_heading = "Output")]
    pub verbose: u8,
    /// The form of messages on standard error; JSON has `time`, `level`, `message` and `help`
    #[arg(
        long,
        global = true,
        value_name = "FORMAT",
        default_value = "text",
        help_heading = "Output"
    )]
    pub log_format: LogFormat,
}

#[derive(Debug, Subcommand)]
pub enum Command {
    /// Show what `write` would change, and the findings that would remain
    #[command(after_help = "Examples:
  pdbops plan apps
  pdbops plan --format diff | git apply
  pdbops plan --since origin/main --format markdown")]
    Plan(PlanArgs),
    /// Print the generated budgets as YAML
    #[command(after_help = "Examples:
  pdbops render apps
  helm template shop ./chart | pdbops render -")]
    #[command(mut_arg("trace", |flag| flag.hide(true)))]
    Render(RenderArgs),
    /// Make the output directory hold the budgets that are needed
    #[command(after_help = "Examples:
  pdbops write
  pdbops write apps --out clusters/prod/pdbs --fix")]
    Write(WriteArgs),
    /// Commit the same change to a branch of a repository
    #[command(after_help = "Examples:
  pdbops push apps --branch budgets
  pdbops push --branch pdbops/update --base main --pull-request
  pdbops push --cluster --env prod --repo https://git.example/ops/fleet.git --branch budgets
  pdbops push --cluster --trace . --fix --base main --branch pdbops/fix --pull-request --split-by owner")]
    Push(Box<PushArgs>),
    /// Find budgets that block drains, protect nothing or are missing
    #[command(after_help = "Examples:
  pdbops check
  pdbops check --cluster -n shop
  pdbops check --cluster --trace .
  pdbops check --all-contexts --group-by owner
  pdbops check --since origin/main --format github")]
    Check(CheckArgs),
    /// Simulate a node pool's upgrade: will it finish, and if not, who must change what?
    #[command(after_help = "Examples:
  pdbops forecast --cluster --nodes pool=main
  pdbops forecast --cluster --trace .
  pdbops forecast --cluster --surge 0 --after-plan
  kubectl get nodes,pods,pdb,deploy,rs,sts,ds,pv,pvc -A -o json | pdbops forecast -

Exit codes: 0 it completes, 1 it stalls or may stall, 2 could not run or input incomplete.")]
    Forecast(ForecastArgs),
    /// Say why a workload got its budget, or what a rule means
    #[command(after_help = "Examples:
  pdbops explain shop/web
  pdbops explain blocks-drain")]
    Explain(ExplainArgs),
    /// Print the source's objects and then their budgets, for Argo CD, Helm and Kustomize
    #[command(after_help = "Examples:
  kustomize build overlays/preview | pdbops inject - | kubectl apply -f -")]
    #[command(mut_arg("trace", |flag| flag.hide(true)))]
    Inject(SourceArgs),
    /// Write a starting pdbops.yaml, or print an integration's files
    #[command(after_help = "Examples:
  pdbops init
  pdbops init cronjob --env prod --repo https://git.example/ops/fleet.git")]
    Init(InitArgs),
    /// Print completions for a shell
    #[command(after_help = "Examples:
  pdbops completions bash > ~/.local/share/bash-completion/completions/pdbops")]
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Print the manual page, or one command's
    #[command(after_help = "Examples:
  pdbops man push | man -l -")]
    Man {
        /// The command
        command: Option<String>,
    },
}

impl Command {
    pub fn metrics(&self) -> Result<MetricsRequest> {
        let (command, metrics, source) = match self {
            Self::Plan(args) => ("plan", &args.review.metrics, &args.source),
            Self::Check(args) => ("check", &args.review.metrics, &args.source),
            Self::Write(args) => ("write", &args.metrics, &args.source),
            Self::Push(args) => ("push", &args.write.metrics, &args.write.source),
            Self::Forecast(args) => {
                let names = args.env.iter().chain(&args.context);
                return args
                    .metrics
                    .to_request("forecast", names, args.repo.timeout());
            }
            _ => return Ok(MetricsRequest::default()),
        };
        metrics.to_request(command, source.names(), source.repo.timeout())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    Text,
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum ManifestFormat {
    Yaml,
    Json,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum FailOn {
    Note,
    Warning,
    Error,
    Never,
}

#[derive(Clone, Copy, Debug, ValueEnum)]
pub enum WhichFixes {
    /// Those that take no protection away, but for a lone stateless pod's.
    Safe,
    /// Also those that give up a pod with data or a quorum, add a replica, turn a chart's budget off, or edit what is only likely.
    All,
}

impl WhichFixes {
    pub fn mode(self) -> FixMode {
        match self {
            Self::Safe => FixMode::Safe,
            Self::All => FixMode::All,
        }
    }
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Changes")]
pub struct ChangeArgs {
    /// Also fix hand-written budgets that block drains; with `=all`, even where that costs something
    #[arg(long, value_name = "WHICH", num_args = 0..=1, require_equals = true, default_missing_value = "safe")]
    pub fix: Option<WhichFixes>,
    /// Delete the budgets that are held back, and lift the prune guard
    #[arg(long)]
    pub allow_prune: bool,
}

impl RuleArgs {
    pub fn apply_to(&self, request: Request) -> Request {
        Request {
            deny: self.deny.clone(),
            ..request
        }
    }
}

impl ChangeArgs {
    pub fn request_for(&self, source: SourceArgs) -> Result<Request> {
        Ok(Request {
            fix: self.fix.map_or(FixMode::Off, WhichFixes::mode),
            allow_prune: self.allow_prune,
            ..source.into_request()?
        })
    }
}

#[derive(Debug, Args)]
pub struct RuleArgs {
    /// Report this rule's findings as errors, whatever the config says; may be repeated
    #[arg(
        long,
        value_name = "RULE",
        value_delimiter = ',',
        help_heading = "Output"
    )]
    pub deny: Vec<RuleId>,
}

#[derive(Debug, Args)]
#[command(next_help_heading = "Output")]
pub struct ReviewArgs {
    /// The report's form
    #[arg(long, default_value = "text")]
    pub format: Format,
    /// Report only what is new since this git revision
    #[arg(long, value_name = "REF", conflicts_with = "cluster")]
    pub since: Option<String>,
    /// Keep the report as one comment on the pull request
    #[arg(long, help_heading = "Pull requests")]
    pub comment: bool,
    /// The pull request to comment on [default: the one that CI runs for]
    #[arg(
        long,
        value_name = "NUMBER",
        requires = "comment",
        help_heading = "Pull requests"
    )]
    pub pr: Option<u64>,

    #[command(flatten)]
    pub rules: RuleArgs,
    #[command(flatten)]
    pub owners: OwnerArgs,
    #[command(flatten)]
    pub forge: ForgeArgs,
    #[command(flatten)]
    pub metrics: MetricsArgs,
}

#[derive(Debug, Args)]
pub struct PlanArgs {
    /// Exit 1 if there are changes
    #[arg(long)]
    pub exit_code: bool,
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    pub change: ChangeArgs,
    #[command(flatten)]
    pub review: ReviewArgs,
}

#[derive(Debug, Args)]
pub struct CheckArgs {
    /// Exit 1 if a finding is at least this severe
    #[arg(long, value_name = "SEVERITY", default_value = "error")]
    pub fail_on: FailOn,
    /// Read every context of the kubeconfig, each as an environment
    #[arg(long, conflicts_with_all = ["context", "paths", "since"], help_heading = "Cluster")]
    pub all_contexts: bool,
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    pub review: ReviewArgs,
}

#[derive(Debug, Args)]
pub struct RenderArgs {
    /// A YAML stream, or a JSON List
    #[arg(long, default_value = "yaml")]
    pub format: ManifestFormat,
    #[command(flatten)]
    pub source: SourceArgs,
}

#[derive(Debug, Args)]
pub struct WriteArgs {
    #[command(flatten)]
    pub source: SourceArgs,
    #[command(flatten)]
    pub change: ChangeArgs,
    /// Keep each workload's conditions in this JSON file, outside the output directory
    #[arg(long, value_name = "FILE", help_heading = "Changes")]
    pub status: Option<String>,
    /// The report's form
    #[arg(long, default_value = "text", help_heading = "Output")]
    pub format: Format,

    #[command(flatten)]
    pub rules: RuleArgs,
    #[command(flatten)]
    pub metrics: MetricsArgs,
}

#[derive(Debug, Args)]
pub struct ExplainArgs {
    /// NAMESPACE/NAME, NAME, Kind/NAME, or a rule's id
    pub subject: String,
    #[command(flatten)]
    pub source: SourceArgs,
}
