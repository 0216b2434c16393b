//! `pdbops plan`.

use anyhow::Result;

use super::review;
use crate::cli::Exit;
use crate::cli::flags::PlanArgs;
use crate::cli::output::Output;
use crate::engine::Goal;
use crate::run::metrics::Recorder;

pub fn run(args: PlanArgs, output: Output, recorder: &mut Recorder) -> Result<Exit> {
    let request = args.change.request_for(args.source)?;
    let run = review::report(request, Goal::Preview, &args.review, output, recorder)?;

    let has_changes = run.plans.iter().any(|plan| !plan.changes.is_empty());
    Ok(Exit::failed_unless(run.is_finished()).or_found_if(args.exit_code && has_changes))
}
