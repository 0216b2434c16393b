//! `pdbops render`.

use anyhow::Result;

use super::pick::Need;
use super::project::Project;
use super::{Exit, output};
use crate::analysis::Analysis;
use crate::cli::{ChangeArgs, ManifestFormat, RenderArgs};
use crate::plan::manifest;

pub fn run(args: &RenderArgs) -> Result<Exit> {
    let project = Project::here(&args.source)?;
    let loaded = project.load(Need::One, false)?;
    let options = project.options(&ChangeArgs::default());
    let mut is_complete = true;
    for one in &loaded {
        let analysis = Analysis::new(&one.environment, &project.config, &options);
        is_complete &= output::log_problems(&analysis);
        let budgets = analysis.generated().map(|(_, generated)| generated).filter(|_| is_complete);
        match args.format {
            ManifestFormat::Yaml => output::print(budgets.map(manifest::budget).collect::<Vec<_>>().join("---\n"))?,
            ManifestFormat::Json if is_complete => {
                let items: Vec<_> = budgets.map(manifest::json).collect();
                output::print(format!(
                    "{:#}\n",
                    serde_json::json!({"apiVersion": "v1", "kind": "List", "items": items})
                ))?;
            }
            ManifestFormat::Json => {}
        }
    }
    output::log_coverage(&loaded);
    Ok(Exit::of(is_complete, false))
}
