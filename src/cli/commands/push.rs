//! `pdbops push`.

use anyhow::Result;

use crate::cli::flags::PushArgs;
use crate::cli::output::{self, Output};
use crate::cli::{Exit, fail};
use crate::engine::rules::NOT_APPLIED;
use crate::report::{Format, Stage};
use crate::run::metrics::Recorder;
use crate::run::push::push;
use crate::run::{Request, Run, next_step};
use crate::sink::branch::Outcome;

pub fn run(args: PushArgs, output: Output, recorder: &mut Recorder) -> Result<Exit> {
    let push_request = args.to_request();
    let request = args.write.change.request_for(args.write.source)?;
    let request = Request {
        is_for_page: args.write.format == Format::Html,
        ..args.write.rules.apply_to(request)
    };
    let mut pushed = push(&request, &push_request)?;

    // A proposal's changes stay pending until it is merged.
    let is_made = !args.dry_run && args.base.is_none();
    recorder.record_plans(&pushed.run.view(if is_made {
        Stage::Applied
    } else {
        Stage::Planned
    }));

    // A job that runs every few minutes should not list an open proposal's changes each time.
    let outcomes = || pushed.outcomes.values().flatten();
    let is_repeat = outcomes().any(|it| matches!(it, Outcome::AlreadyProposed(_)))
        && !outcomes().any(|it| matches!(it, Outcome::Pushed(_)));
    let stage = if args.dry_run {
        Stage::Planned
    } else {
        Stage::Applied
    };
    let next = next_step::after_push(&pushed.run, &request, args.dry_run);
    let view = output.view(&pushed.run, &request, stage, Some(&pushed.source), next);
    if !is_repeat || args.write.format != Format::Text {
        output.report_delivery(&view, args.write.format)?;
        output::log_unsynced(
            &pushed.run,
            Some(args.base.as_ref().unwrap_or(&push_request.branch)),
        );
    } else {
        output::log_findings(&view, |it| it.rule == NOT_APPLIED);
    }
    let next = view.next;
    output::log_notices(&pushed.run);
    if push_request.splits_by_owner {
        log_not_split(&pushed.run, &push_request.branch);
    }

    let mut is_finished = pushed.run.is_finished();
    for (branch, outcome) in std::mem::take(&mut pushed.outcomes) {
        let delivered = outcome.and_then(|outcome| {
            tracing::info!("{}", describe(outcome, &branch));
            pushed.update_pull_request(&push_request, &branch, outcome)
        });
        if let Err(error) = delivered {
            is_finished = false;
            fail(error);
        }
    }
    pushed.run.summary.log();
    output.end_with(
        next.as_ref(),
        args.write.format == Format::Text && is_finished,
    )?;
    Ok(Exit::failed_unless(is_finished))
}

fn log_not_split(run: &Run, branch: &str) {
    let view = run.view(Stage::Applied);
    let shares = view.changes().flat_map(|change| change.shares.values());
    let edits = shares.flat_map(|share| &share.not_split);
    let edits = Vec::from_iter(edits.map(|(owner, budget)| format!("{budget} of {owner}")));
    if !edits.is_empty() {
        tracing::info!(
            "These edits stay on {branch}, since each must merge with a generated budget or with another owner's edit: {}.",
            edits.join(", ")
        );
    }
}

fn describe(outcome: Outcome, branch: &str) -> String {
    match outcome {
        Outcome::Pushed(commit) => format!("Pushed {commit:.8} to {branch}."),
        Outcome::AlreadyProposed(commit) => {
            format!("{branch} already proposes this, in {commit:.8}.")
        }
        Outcome::DryRun => format!("This is a dry run; nothing was pushed to {branch}."),
        Outcome::NothingToDo | Outcome::Obsolete => format!("Nothing was pushed to {branch}."),
    }
}
