//! pdbops keeps Kubernetes PodDisruptionBudgets right, through git. Its interface is the command
//! line; this library is that program, and [`run`] is all that it offers.
//!
//! `docs/contributing/architecture.md` follows a manifest through the modules below.

// Each module may import only those below it. `tests/cli/structure.rs` reads the order from here.

// These run a command.
mod cli;

mod run;

// These touch the world.
mod fix;

mod sink;

mod source;

mod git;

mod system;

// These are pure: no I/O, clock, environment variables or async.
mod report;

mod forecast;

mod engine;

mod config;

mod decode;

mod model;

mod text;

mod yaml;

use std::process::ExitCode;

/// Runs the command that the process's arguments name. The exit code is 0 when it is done, 1 for
/// findings or changes, and 2 if it could not run or its input is incomplete.
pub fn run() -> ExitCode {
    ExitCode::from(cli::main() as u8)
}
