//! `pdbops plan`.

use anyhow::Result;

use super::output::Output;
use super::{Exit, review};
use crate::cli::PlanArgs;
use crate::report::{Moment, Report};

pub fn run(args: &PlanArgs, output: Output) -> Result<Exit> {
    let reports = review::run(&args.source, &args.change, &args.review, Moment::After, output)?;
    let is_whole = reports.iter().all(Report::is_whole);
    Ok(Exit::of(is_whole, args.exit_code && reports.iter().any(|report| !report.changes.is_empty())))
}
