//! `pdbops check`.

use anyhow::Result;

use super::output::Output;
use super::{Exit, review};
use crate::cli::{ChangeArgs, CheckArgs, FailOn};
use crate::finding::Severity;
use crate::report::{Format, Moment};
use crate::system::failure::failure;

pub fn run(args: &CheckArgs, output: Output) -> Result<Exit> {
    if args.review.format == Format::Diff {
        return Err(failure("`check` has no diff", "use `pdbops plan --format diff`"));
    }
    let reports = review::run(&args.source, &ChangeArgs::default(), &args.review, Moment::Now, output)?;
    let threshold = match args.fail_on {
        FailOn::Note => Some(Severity::Note),
        FailOn::Warning => Some(Severity::Warning),
        FailOn::Error => Some(Severity::Error),
        FailOn::Never => None,
    };
    let gravest = reports.iter().flat_map(|report| &report.findings).map(|finding| finding.severity).max();
    Ok(Exit::of(reports.iter().all(|report| report.is_complete), threshold.is_some() && gravest >= threshold))
}
