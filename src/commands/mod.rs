//! One file a command; they only wire sources, the core and sinks together.

mod check;
mod explain;
mod forge;
mod init;
mod init_config;
mod inject;
mod load;
mod manual;
mod output;
mod pick;
mod plan;
mod project;
mod push;
mod render;
mod review;
mod write;

use crate::cli::{Cli, Command, LogFormat};
use crate::report::paint::Paint;
use crate::system::failure::Failure;
use crate::system::log::{self, Level, Log};
use crate::system::{interrupt, scratch};
use output::Output;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// Findings or changes, where the command was asked to fail on them.
    Found = 1,
    /// Could not run, or the input is incomplete.
    Failed = 2,
}

impl Exit {
    fn of(is_whole: bool, has_found: bool) -> Self {
        match (is_whole, has_found) {
            (false, _) => Self::Failed,
            (true, true) => Self::Found,
            (true, false) => Self::Done,
        }
    }
}

pub fn run(cli: Cli) -> Exit {
    let review = match &cli.command {
        Command::Plan(args) => Some(&args.review),
        Command::Check(args) => Some(&args.review),
        _ => None,
    };
    if matches!(cli.command, Command::Push(_) | Command::Init(_))
        || review.is_some_and(|review| review.comment || review.since.is_some())
    {
        crate::sink::git::setup::start();
    }
    let paint = |automatic| match cli.color {
        clap::ColorChoice::Auto => Paint(automatic != anstream::ColorChoice::Never),
        choice => Paint(choice == clap::ColorChoice::Always),
    };
    let level = match (cli.quiet, cli.verbose) {
        (true, _) => Level::Warning,
        (_, 0) => Level::Info,
        _ => Level::Debug,
    };
    log::start(Log {
        level,
        json: cli.log_format == LogFormat::Json,
        paint: paint(anstream::AutoStream::choice(&std::io::stderr())),
    });
    interrupt::watch();
    let output = Output {
        paint: paint(anstream::AutoStream::choice(&std::io::stdout())),
        is_verbose: cli.verbose > 0,
        is_quiet: cli.quiet,
    };

    let result = match &cli.command {
        Command::Plan(args) => plan::run(args, output),
        Command::Render(args) => render::run(args),
        Command::Write(args) => write::run(args, output),
        Command::Push(args) => push::run(args, output),
        Command::Check(args) => check::run(args, output),
        Command::Explain(args) => explain::run(args, output),
        Command::Inject(args) => inject::run(args),
        Command::Init(args) => init::run(args),
        Command::Completions { shell } => manual::completions(*shell),
        Command::Man { command } => manual::man(command.as_deref()),
    };
    let _uninterrupted = interrupt::defer();
    scratch::remove_all();
    result.unwrap_or_else(|error| {
        log::error(&format!("{error:#}"), error.downcast_ref::<Failure>().map(|failure| failure.help.as_str()));
        Exit::Failed
    })
}
