//! `pdbops inject`.

use anyhow::Result;

use crate::cli::flags::SourceArgs;
use crate::cli::{Exit, output};
use crate::run::inject::{Injected, inject};

pub fn run(args: SourceArgs) -> Result<Exit> {
    let Injected { run, output } = inject(&args.into_untraced_request()?)?;
    for plan in &run.plans {
        output::log_decisions(plan);
    }
    if let Some(manifests) = output {
        output::print(manifests)?;
    }
    run.summary.log();
    Ok(Exit::failed_unless(run.is_complete()))
}
