//! The command line: parses the flags, runs one command, and turns its result into an exit code.

mod commands;
mod flags;
mod output;

use std::ffi::OsString;
use std::path::Path;

use anstream::AutoStream;
use anyhow::Result;
use clap::{ColorChoice, Parser};
use tracing::Level;

use crate::git;
use crate::report::Style;
use crate::run::metrics::Recorder;
use crate::system::failure::Failure;
use crate::system::log::{self, LogStyle};
use crate::system::{interrupt, scratch, threads};
use crate::text::paint::Paint;
use flags::{Cli, Command, LogFormat};
use output::Output;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    /// There are findings or changes, and the command was asked to fail on them.
    Found = 1,
    /// It could not run, or its input is incomplete.
    Failed = 2,
}

impl Exit {
    fn failed_unless(is_finished: bool) -> Self {
        if is_finished {
            Self::Done
        } else {
            Self::Failed
        }
    }

    /// `Found` in place of `Done`. A failure stays one.
    fn or_found_if(self, has_found: bool) -> Self {
        if self == Self::Done && has_found {
            Self::Found
        } else {
            self
        }
    }
}

pub fn main() -> Exit {
    let cli = Cli::parse_from(arguments());
    if uses_git(&cli.command) {
        git::setup::start();
    }
    start_logging(&cli);
    interrupt::watch();

    let output = Output {
        style: Style {
            paint: paint(cli.color, AutoStream::choice(&std::io::stdout())),
            is_verbose: cli.verbose > 0,
            is_quiet: cli.quiet,
            group_by: None,
        },
        logs_json: cli.log_format == LogFormat::Json,
    };
    let mut recorder = match cli.command.metrics() {
        Ok(request) => Recorder::start(request),
        Err(error) => return fail(error),
    };
    let result = threads::in_pool(cli.jobs, || run(cli.command, output, &mut recorder));
    interrupt::stop_if_requested();

    let uninterrupted = interrupt::defer();
    scratch::remove_all();
    scratch::remove_abandoned();
    let exit = result.unwrap_or_else(fail);
    drop(uninterrupted);
    recorder
        .finish(exit != Exit::Failed)
        .map_or_else(fail, |()| exit)
}

/// Kubectl runs the program by the name `kubectl-pdbops`, which is not what the user typed.
fn arguments() -> Vec<OsString> {
    let mut arguments: Vec<OsString> = std::env::args_os().collect();
    if let Some(name) = arguments
        .first_mut()
        .filter(|it| Path::new(it).ends_with("kubectl-pdbops"))
    {
        *name = "kubectl pdbops".into();
    }
    arguments
}

fn fail(error: anyhow::Error) -> Exit {
    let help = error
        .downcast_ref::<Failure>()
        .map(|failure| failure.help.as_str());
    tracing::error!(help, "{error:#}");
    Exit::Failed
}

fn run(command: Command, output: Output, recorder: &mut Recorder) -> Result<Exit> {
    match command {
        Command::Plan(args) => commands::plan::run(args, output, recorder),
        Command::Render(args) => commands::render::run(args),
        Command::Write(args) => commands::write::run(args, output, recorder),
        Command::Push(args) => commands::push::run(*args, output, recorder),
        Command::Check(args) => commands::check::run(args, output, recorder),
        Command::Forecast(args) => commands::forecast::run(args, output, recorder),
        Command::Explain(args) => commands::explain::run(args, output),
        Command::Inject(args) => commands::inject::run(args),
        Command::Init(args) => commands::init::run(args),
        Command::Completions { shell } => commands::manual::completions(shell),
        Command::Man { command } => commands::manual::man(command.as_deref()),
    }
}

/// libgit2 must start before any thread does, and starting it takes time that other commands save.
fn uses_git(command: &Command) -> bool {
    let review = match command {
        Command::Push(_) | Command::Init(_) => return true,
        Command::Plan(args) => &args.review,
        Command::Check(args) => &args.review,
        _ => return false,
    };
    review.comment || review.since.is_some()
}

fn start_logging(cli: &Cli) {
    let level = match cli.verbose {
        _ if cli.quiet => Level::WARN,
        0 => Level::INFO,
        _ => Level::DEBUG,
    };
    let style = match cli.log_format {
        LogFormat::Text => LogStyle::Text(paint(cli.color, AutoStream::choice(&std::io::stderr()))),
        LogFormat::Json => LogStyle::Json,
    };
    log::start(level, style);
}

/// `detected` is what suits the stream, given whether it is a terminal and `NO_COLOR`.
fn paint(flag: ColorChoice, detected: anstream::ColorChoice) -> Paint {
    match flag {
        ColorChoice::Auto => Paint(detected != anstream::ColorChoice::Never),
        ColorChoice::Always => Paint(true),
        ColorChoice::Never => Paint(false),
    }
}
