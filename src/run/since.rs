//! `--since`: makes the same plans for an earlier commit, and keeps only what is new.

use std::path::Path;

use anyhow::Result;

use super::home::Home;
use super::project::{self, Project};
use super::{Accept, Request, Run, Source, load};
use crate::config::{self, Config};
use crate::engine::plan::since;
use crate::engine::{Goal, Plan};
use crate::git::checkout;
use crate::git::revisions::Revisions;
use crate::source::repo::files::Tree;
use crate::system::progress;
use crate::text::paths;

/// A pull request must not be able to send CI to a host of its own choice. So `remote` is taken from the
/// config as the base has it, unless that file is outside the checkout.
pub(super) fn fetch_only_what_base_allows(project: &mut Project) -> Result<()> {
    let (request, tree) = (project.request, &project.tree);
    let Some(revision) = request.since.as_ref().filter(|_| !request.remote) else {
        return Ok(());
    };
    let file = match &request.config {
        Some(given) => Tree::current()?.absolute(given),
        None => tree.absolute(&project.path_in_config(config::FILE_NAME)),
    };
    // A link in the file's place is followed as the base has it.
    let file = file.to_string_lossy();
    let directory = Path::new(paths::parent(&file)).canonicalize()?;
    let file = paths::join(&directory.to_string_lossy(), paths::file_name(&file));
    let Some(path) = paths::below(&project.directories().repository, &file).map(str::to_owned)
    else {
        return Ok(());
    };
    let export = checkout::export_fork_point(revision, Some(&path))?;
    let text = Tree::exported(export, ".", Vec::new()).read_if_file(&path);
    let base = text
        .and_then(|text| Config::parse(&text, &path).ok())
        .unwrap_or_default();
    if let Some(host) = project
        .config
        .remote
        .iter()
        .find(|host| !base.remote.iter().any(|listed| listed.covers(host)))
    {
        tracing::warn!("{host} is not fetched from, since `remote` does not list it at {revision}");
    }
    project.fetcher = project::fetcher(request, &base.remote);
    Ok(())
}

pub fn keep_only_new(run: &mut Run, request: &Request, goal: Goal, revision: &str) -> Result<()> {
    let _step = progress::step(format!("reading {revision}"));
    let earlier = earlier_plans(request, goal, revision, run)?;
    if since::sources_not_read(&earlier) > since::sources_not_read(&run.plans) {
        tracing::warn!(
            "parts of the repo cannot be read at {revision}, so their findings count as new"
        );
    }
    since::keep_only_new(&mut run.plans, &earlier);
    Ok(())
}

/// Whatever is missing or unreadable in the earlier commit has no plan, and so counts as new.
fn earlier_plans(request: &Request, goal: Goal, revision: &str, run: &Run) -> Result<Vec<Plan>> {
    let directories = &run.directories;
    let export = checkout::export_fork_point(revision, None)?;
    let run_directory = paths::below(&directories.repository, &directories.run).unwrap_or_default();
    let disk = Tree::current()?;
    let tree = Tree::exported(export, run_directory, disk.remotes("."));
    tree.set_revisions(
        Revisions::of_checkout(disk.git_root(".").as_deref(), Some(revision)).into(),
    );
    let Some(source) = source_in(&tree, &request.source, &run.home)? else {
        return Ok(Vec::new());
    };

    let request = Request {
        source,
        ..request.clone()
    };
    Ok(
        plan_commit(&request, tree, goal, run).unwrap_or_else(|error| {
            tracing::warn!(
                "cannot read the repo at {revision}, so everything counts as new: {error:#}"
            );
            Vec::new()
        }),
    )
}

/// The source without the paths that the commit lacks; `None` if it lacks them all.
fn source_in(commit: &Tree, source: &Source, home: &Home) -> Result<Option<Source>> {
    let Source::Paths(given) = source else {
        return Ok(None);
    };
    let disk = Tree::current()?;
    let mut existing: Vec<String> = given.iter().map(|path| disk.given(path)).collect();
    existing.retain(|path| {
        let path = home.given(commit, path);
        commit.is_dir(&path) || commit.is_file(&path)
    });

    let has_any = commit.is_dir(&home.started_in) && (given.is_empty() || !existing.is_empty());
    Ok(has_any.then_some(Source::Paths(existing)))
}

fn plan_commit(request: &Request, commit: Tree, goal: Goal, run: &Run) -> Result<Vec<Plan>> {
    let mut project = Project::open(request, commit, run.home.clone())?;
    project.changes_files = goal.changes_files();
    project.renders = run.renders.clone();
    project.fetcher = run.fetcher.clone();
    let loaded = load::from_work_tree(&project, Accept::Any)?;
    Ok(Run::with_proved_edits(&project, loaded, request.engine_options(goal))?.plans)
}
