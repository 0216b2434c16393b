//! `pdbops forecast`.

use anyhow::Result;

use crate::cli::Exit;
use crate::cli::flags::{FailOnVerdict, ForecastArgs};
use crate::cli::output::{self, Output};
use crate::report;
use crate::report::forecast::Format;
use crate::run::metrics::Recorder;
use crate::run::{forecast, next_step, scope};

pub fn run(args: ForecastArgs, output: Output, recorder: &mut Recorder) -> Result<Exit> {
    let (request, options) = (args.request(), args.options()?);
    let forecasts = forecast::run(&request, &options)?;
    let answers = &forecasts.answers;
    recorder.record_forecasts(answers);

    // A single cluster that cannot be read leaves nothing to report.
    let has_report = !matches!(answers[..], [Err(_)]);
    let next = next_step::after_forecasts(&forecasts, &request, &options);
    if has_report {
        let mut scope = scope::of(&request, &forecasts.contexts, None);
        scope.limit_to("nodes", Some(&options.nodes).filter(|it| !it.is_empty()));
        let style = output.grouped_by(args.owners.group_by).style;
        output::print(report::forecast::render(
            answers,
            args.format,
            style,
            &scope,
            &next,
        ))?;
    }
    for incomplete in answers.iter().filter_map(|it| it.as_ref().err()) {
        let environment = if answers.len() > 1 {
            format!("in {}, ", incomplete.name)
        } else {
            String::new()
        };
        for gap in &incomplete.gaps {
            match gap.place.line {
                0 => tracing::error!(help = gap.help, "{environment}{}", gap.message),
                _ => tracing::error!(help = gap.help, "{}: {}", gap.place, gap.message),
            }
        }
    }

    output.end_with(Some(&next), has_report && args.format == Format::Text)?;

    let stalls = answers
        .iter()
        .flatten()
        .any(|it| it.first_stall().is_some());
    Ok(Exit::failed_unless(answers.iter().all(Result::is_ok))
        .or_found_if(stalls && args.fail_on == FailOnVerdict::Stalls))
}
