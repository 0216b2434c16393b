//! What `plan` and `check` share: the report, `--since` and `--comment`.

use anyhow::{Result, ensure};

use crate::cli::flags::ReviewArgs;
use crate::cli::output::{self, Output};
use crate::engine::Goal;
use crate::model::Severity;
use crate::report::{self, Format, Stage};
use crate::run::metrics::Recorder;
use crate::run::{self, Accept, Request, Run, next_step};
use crate::system::failure::failure;

/// Prints the report, and gives the run back for the exit code.
pub fn report(
    request: Request,
    goal: Goal,
    args: &ReviewArgs,
    output: Output,
    recorder: &mut Recorder,
) -> Result<Run> {
    let request = &Request {
        is_for_page: args.format == Format::Html,
        owners: args.owners.owners.clone(),
        since: args.since.clone(),
        ..args.rules.apply_to(request)
    };
    if args.since.is_some() && !request.source.is_paths() {
        return Err(failure(
            "`--since` needs files that git knows, not a cluster or standard input",
            "give a PATH",
        ));
    }
    let stage = if goal == Goal::Check {
        Stage::Checked
    } else {
        Stage::Planned
    };
    // A patch writes files when it is applied, so it needs paths that `write` would use too.
    let is_patch = args.format == Format::Diff;
    ensure!(
        !is_patch || args.owners.owners.is_empty(),
        "a patch cannot be limited with `--owner`"
    );
    let accept = if is_patch {
        Accept::OneOrNamed
    } else {
        Accept::Any
    };

    let mut run = run::plan(request, goal.clone(), accept)?;
    if let Some(revision) = &args.since {
        run::since::keep_only_new(&mut run, request, goal, revision)?;
    }

    run.keep_only_owners(&request.owners)?;

    let output = output.grouped_by(args.owners.group_by);
    let next = next_step::after_plans(&run, request, stage);
    let view = output.view(&run, request, stage, None, Some(next));
    recorder.record_plans(&view);
    output::print_report(&view, args.format)?;
    if is_patch {
        output::log_findings(&view, |it| it.severity == Severity::Error);
        for warning in report::diff::edits_left_out(&view) {
            tracing::warn!("{warning}");
        }
    }
    output::log_notices(&run);
    run.summary.log();

    if args.comment {
        run::forge::comment(&view, request, args.forge.to_request(), args.pr)?;
    }
    output.end_with(view.next.as_ref(), args.format == Format::Text)?;
    Ok(run)
}
