//! What `plan` and `check` share: the report, what is new in it, and the pull request's comment.

use anyhow::Result;

use super::load::{Loaded, refuse_foreign_files};
use super::output::{self, Output};
use super::pick::Need;
use super::project::Project;
use crate::analysis::Analysis;
use crate::cli::{ChangeArgs, ReviewArgs, SourceArgs};
use crate::report::{Format, Moment, Report, markdown, since};
use crate::sink::git::checkout;
use crate::source::tree::Tree;
use crate::system::failure::failure;
use crate::system::log;
use crate::{paths, words};

fn reports(project: &Project, loaded: &[Loaded], change: &ChangeArgs, moment: Moment) -> Vec<Report> {
    let options = project.options(change);
    loaded
        .iter()
        .map(|one| Report::new(&Analysis::new(&one.environment, &project.config, &options), moment, None))
        .collect()
}

/// Prints the reports, and returns them for the exit code.
pub fn run(
    source: &SourceArgs,
    change: &ChangeArgs,
    args: &ReviewArgs,
    moment: Moment,
    output: Output,
) -> Result<Vec<Report>> {
    if args.since.is_some() && source.is_stdin() {
        return Err(failure("`--since` needs files that git knows, not standard input", "give a PATH"));
    }
    let project = Project::here(source)?;
    let loaded = project.load(if args.format == Format::Diff { Need::Fixed } else { Need::Any }, change.fix)?;
    if moment == Moment::After {
        refuse_foreign_files(&loaded)?;
    }
    let mut reports = reports(&project, &loaded, change, moment);
    let roots = project.roots();
    if let Some(reference) = &args.since {
        let earlier = earlier(source, change, reference, moment, &roots)?;
        if since::gaps(&earlier) > since::gaps(&reports) {
            log::warn(&format!("parts of the repo cannot be read at {reference}, so their findings count as new"));
        }
        since::subtract(&mut reports, &earlier);
    }
    let view = crate::report::View { since: args.since.as_deref(), ..output.view(&reports, moment, &roots) };
    output::print(view.render(args.format))?;
    if args.format == Format::Diff {
        output::log_findings(&reports, crate::finding::Severity::Error);
    }
    output::log_notices(&reports);
    output::log_coverage(&loaded);
    if args.comment {
        let (forge, number) = super::forge::for_comment(args, source.timeout())?;
        // One comment for each command and source, so that several jobs can each keep their own.
        let key = words::digest(
            &format!("{moment:?} {} {:?} {:?} {}", view.in_repository("."), source.paths, source.env, source.cluster),
            12,
        );
        log::info(&format!(
            "{} on pull request {number}.",
            forge.comment(number, &key, &markdown::render(&view, forge.body_limit()))?
        ));
    }
    Ok(reports)
}

/// The same run on an earlier commit. What it lacks or cannot read there counts as new here.
fn earlier(
    source: &SourceArgs,
    change: &ChangeArgs,
    reference: &str,
    moment: Moment,
    (root, top): &(String, String),
) -> Result<Vec<Report>> {
    let export = checkout::export_fork_point(reference)?;
    let tree = Tree::exported(export.top, paths::below(top, root).unwrap_or_default());
    let here = Tree::current()?;
    let existing: Vec<String> = source
        .paths
        .iter()
        .map(|path| here.given(path))
        .filter(|path| tree.is_dir(path) || tree.is_file(path))
        .collect();
    if !tree.is_dir(".") || (existing.is_empty() && !source.paths.is_empty()) {
        return Ok(Vec::new());
    }
    let args = SourceArgs { paths: existing, ..source.clone() };
    let attempt = Project::open(&args, tree)
        .and_then(|project| Ok(reports(&project, &project.load(Need::Any, change.fix)?, change, moment)));
    Ok(attempt.unwrap_or_else(|error| {
        log::warn(&format!("cannot read the repo at {reference}, so everything counts as new: {error:#}"));
        Vec::new()
    }))
}
