//! `pdbops write`, and the drafting of changes that `push` shares with it.

use std::collections::BTreeMap;

use anyhow::{Context, Result, anyhow};

use super::Exit;
use super::load::{Loaded, refuse_foreign_files};
use super::output::{self, Output};
use super::pick::Need;
use super::project::Project;
use crate::analysis::{Analysis, Options};
use crate::cli::WriteArgs;
use crate::paths;
use crate::plan::change::Change;
use crate::plan::status::{self, StatusFiles};
use crate::report::{Moment, Report, View};
use crate::sink::worktree;
use crate::system::failure::failure;
use crate::system::log;

pub fn run(args: &WriteArgs, output: Output) -> Result<Exit> {
    let project = Project::here(&args.source)?;
    let loaded = project.load(if args.status.is_some() { Need::One } else { Need::Fixed }, args.change.fix)?;
    let outs: Vec<&str> = loaded.iter().map(|one| one.environment.out.as_str()).collect();
    // A flag is the user's own word; the repo's config and links may not lead anywhere they like.
    if let Some(out) =
        outs.iter().find(|out| args.source.out.is_none() && !project.tree.is_enclosed(out, &project.config_dir))
    {
        return Err(failure(
            format!("the output directory {out} is outside this repository"),
            "if that is meant, give it with `--out`",
        ));
    }
    let read = |path: &str| {
        let before = project.tree.absolute(path).exists().then(|| project.tree.read(path)).transpose();
        Ok(StatusFiles { before: before.with_context(|| format!("cannot read {path}"))?, proposed: None })
    };
    let reports = draft(&project, &loaded, &project.options(&args.change), args.status.as_deref(), &read)?;
    worktree::apply(project.tree.root(), &outs, &changes_of(&reports)?)?;

    let roots = project.roots();
    output::report_done(&View { is_done: true, ..output.view(&reports, Moment::After, &roots) }, args.format)?;
    for (one, report) in loaded.iter().zip(&reports) {
        if !one.is_synced
            && !project.paths.is_empty()
            && report.is_complete
            && report.changes.iter().any(|change| change.before().is_none())
        {
            log::info(&format!(
                "No kustomization, Flux Kustomization or Application that was read syncs {}; see `pdbops init flux` or `argocd`.",
                report.out
            ));
        }
    }
    output::log_coverage(&loaded);
    Ok(Exit::of(reports.iter().all(Report::is_whole), false))
}

/// Each environment's report, with the status file among its changes. `read` gives that file as it is now.
pub fn draft(
    project: &Project,
    loaded: &[Loaded],
    options: &Options,
    status: Option<&str>,
    read: &dyn Fn(&str) -> Result<StatusFiles>,
) -> Result<Vec<Report>> {
    refuse_foreign_files(loaded)?;
    let time = status.map(|_| log::now());
    let report = |one: &Loaded| {
        let analysis = Analysis::new(&one.environment, &project.config, options);
        // Nothing will change in an incomplete environment, so its findings are those of now.
        let moment = if analysis.is_complete() { Moment::After } else { Moment::Now };
        let mut report = Report::new(&analysis, moment, time.as_deref());
        let Some(path) = status.map(|path| project.tree.given(path)) else { return Ok(report) };
        if paths::contains(&report.out, &path) || paths::contains(&project.out(), &path) {
            return Err(failure(
                format!(
                    "the status file {path} is in the output directory, where Flux and Argo CD would try to apply it"
                ),
                "give `--status` a path outside it",
            ));
        }
        anyhow::ensure!(!paths::contains(&path, &report.out), "`--status` needs a file, and {path} is a directory");
        let change = status::update(&path, &read(&path)?, std::mem::take(&mut report.status), options);
        report.changes.extend(change.map_err(|error| anyhow!(error))?);
        Ok(report)
    };
    loaded.iter().map(report).collect()
}

/// The changes of the environments that were read in full.
pub fn changes_of(reports: &[Report]) -> Result<Vec<Change>> {
    let mut by_path = BTreeMap::<&str, &Change>::new();
    for change in reports.iter().filter(|report| report.is_complete).flat_map(|report| &report.changes) {
        if by_path.insert(&change.path, change).is_some_and(|other| other.content != change.content) {
            return Err(failure(
                format!("two environments need different edits in {}", change.path),
                "edit it by hand, to a value that suits both",
            ));
        }
    }
    Ok(by_path.into_values().cloned().collect())
}
