//! `pdbops write`.

use anyhow::Result;

use crate::cli::Exit;
use crate::cli::flags::WriteArgs;
use crate::cli::output::{self, Output};
use crate::report::{Format, Stage};
use crate::run::metrics::Recorder;
use crate::run::write::write;
use crate::run::{Request, next_step};

pub fn run(args: WriteArgs, output: Output, recorder: &mut Recorder) -> Result<Exit> {
    let request = Request {
        is_for_page: args.format == Format::Html,
        ..args.rules.apply_to(args.change.request_for(args.source)?)
    };
    let run = write(&request, args.status.as_deref())?;

    let next = next_step::after_plans(&run, &request, Stage::Applied);
    let view = output.view(&run, &request, Stage::Applied, None, Some(next));
    recorder.record_plans(&view);
    output.report_delivery(&view, args.format)?;
    output::log_notices(&run);
    output::log_unsynced(&run, None);
    run.summary.log();
    output.end_with(view.next.as_ref(), args.format == Format::Text)?;
    Ok(Exit::failed_unless(run.is_finished()))
}
