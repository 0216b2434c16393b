//! `pdbops write`.

use anyhow::Result;

use crate::cli::Exit;
use crate::cli::flags::WriteArgs;
use crate::cli::output::{self, Output};
use crate::report::Stage;
use crate::run::metrics::Recorder;
use crate::run::write::write;

pub fn run(args: WriteArgs, output: Output, recorder: &mut Recorder) -> Result<Exit> {
    let request = args.rules.apply_to(args.change.request_for(args.source)?);
    let run = write(&request, args.status.as_deref())?;

    recorder.record_plans(&run.view(Stage::Applied));
    output.report_delivery(&run, Stage::Applied, args.format)?;
    output::log_notices(&run);
    output::log_unsynced(&run);
    run.summary.log();
    Ok(Exit::failed_unless(run.is_finished()))
}
