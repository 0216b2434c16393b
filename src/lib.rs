//! pdbops keeps Kubernetes PodDisruptionBudgets right, through git. Its interface is the command line;
//! this library is that program, and [`run`] is all that it offers.
//!
//! ```text
//! source -> decode -> inventory -> coverage -+-> policy -> plan -> diff | work tree | git -> forge
//!                                            +-> rules -> report
//! ```
//!
//! Only `source`, `sink` and `system` touch the world, and only `commands` joins them to the rest.
//! Everything else is pure: no I/O, clock, environment or async.

mod cli;
mod commands;

mod sink;
mod source;
mod system;

mod analysis;
mod config;
mod coverage;
mod decode;
mod environment;
mod evictions;
mod finding;
mod inventory;
mod model;
mod paths;
mod plan;
mod policy;
mod report;
mod rules;
mod template;
mod words;
mod yaml;

#[cfg(test)]
mod properties;

use std::process::ExitCode;

/// Runs the command that the process's arguments name. The exit code is 0 when it is done, 1 for
/// findings or changes, and 2 if it could not run or its input is incomplete.
pub fn run() -> ExitCode {
    ExitCode::from(commands::run(<cli::Cli as clap::Parser>::parse()) as u8)
}
