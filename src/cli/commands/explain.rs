//! `pdbops explain`.

use anyhow::Result;

use crate::cli::Exit;
use crate::cli::flags::ExplainArgs;
use crate::cli::output::{self, Output};
use crate::engine::Goal;
use crate::model::RuleId;
use crate::report::explain;
use crate::run::{self, Accept, Run};
use crate::system::failure::failure;
use crate::text::words;

pub fn run(args: ExplainArgs, output: Output) -> Result<Exit> {
    let paint = output.style.paint;
    if let Ok(rule) = args.subject.parse::<RuleId>() {
        output::print(explain::rule(rule, paint))?;
        return Ok(Exit::Done);
    }

    let goal = Goal::Explain(args.subject.clone());
    let run = run::plan(&args.source.into_request()?, goal, Accept::Any)?;
    for plan in &run.plans {
        output::log_unreadable(plan);
    }
    output::print(explain::workloads(&run.plans, paint))?;
    run.summary.log();

    if run.plans.iter().all(|plan| plan.explanations.is_empty()) {
        return Err(not_found(&args.subject, &run));
    }
    Ok(Exit::failed_unless(run.is_complete()))
}

fn not_found(subject: &str, run: &Run) -> anyhow::Error {
    let workloads = run.plans.iter().flat_map(|plan| &plan.workloads);
    let mut known: Vec<String> = workloads
        .map(|outcome| outcome.workload.to_string())
        .collect();
    // Only a workload's name has a slash.
    if !subject.contains('/') {
        known.extend(RuleId::all().map(|rule| rule.to_string()));
    }
    failure(
        words::unknown(
            "workload or rule",
            subject,
            known.iter().map(String::as_str),
        ),
        "`pdbops plan -v` lists the workloads",
    )
}
