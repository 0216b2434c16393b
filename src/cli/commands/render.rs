//! `pdbops render`.

use anyhow::Result;

use crate::cli::flags::{ManifestFormat, RenderArgs};
use crate::cli::{Exit, output};
use crate::engine::Goal;
use crate::report::manifests;
use crate::run::{self, Accept};

pub fn run(args: RenderArgs) -> Result<Exit> {
    let run = run::plan(
        &args.source.into_untraced_request()?,
        Goal::Generate,
        Accept::One,
    )?;
    for plan in &run.plans {
        output::log_decisions(plan);
        // Whatever applies the output may prune what is missing from it, so it is all or nothing.
        if plan.is_complete() {
            output::print(match args.format {
                ManifestFormat::Yaml => manifests::yaml(plan),
                ManifestFormat::Json => manifests::json(plan),
            })?;
        }
    }
    run.summary.log();
    Ok(Exit::failed_unless(run.is_complete()))
}
