//! `pdbops check`.

use anyhow::Result;

use super::review;
use crate::cli::Exit;
use crate::cli::flags::{CheckArgs, FailOn};
use crate::cli::output::Output;
use crate::engine::Goal;
use crate::model::Severity;
use crate::report::Format;
use crate::run::metrics::Recorder;
use crate::system::failure::failure;

pub fn run(args: CheckArgs, output: Output, recorder: &mut Recorder) -> Result<Exit> {
    if args.review.format == Format::Diff {
        return Err(failure(
            "`check` has no diff",
            "use `pdbops plan --format diff`",
        ));
    }
    let run = review::report(
        args.source.into_fleet_request(args.all_contexts)?,
        Goal::Check,
        &args.review,
        output,
        recorder,
    )?;

    let mut findings = run.plans.iter().flat_map(|plan| &plan.findings);
    let fails = findings.any(|finding| is_failure(finding.severity, args.fail_on));
    Ok(Exit::failed_unless(run.is_complete()).or_found_if(fails))
}

fn is_failure(severity: Severity, fail_on: FailOn) -> bool {
    match fail_on {
        FailOn::Note => true,
        FailOn::Warning => severity >= Severity::Warning,
        FailOn::Error => severity == Severity::Error,
        FailOn::Never => false,
    }
}
