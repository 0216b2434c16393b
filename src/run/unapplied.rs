//! Finds the generated budgets that a cluster does not have as git does.

use anyhow::Result;

use super::Source;
use super::load::Loaded;
use super::project::Project;
use crate::engine::environment::{Evidence, StoredFile, Unapplied, generated_path};
use crate::git::history::History;
use crate::model::{Budget, Object, Origin};
use crate::system::clock;

/// For a check, which is about the cluster as it is. A file protects nothing until it is synced. One that the cluster has
/// in another version needs no entry, since that version is the one that counts anyway.
pub fn missing(project: &Project, loaded: &Loaded) -> Vec<Unapplied> {
    let mut all = differences(project, loaded);
    all.retain(|it| it.live.is_none());
    all
}

/// For `push`: those that have been on the branch for too long.
pub fn overdue(project: &Project, loaded: &Loaded, history: &History) -> Vec<Unapplied> {
    let mut all = differences(project, loaded);
    if !all.is_empty()
        && let Err(error) = keep_overdue(&mut all, project, &loaded.environment.out, history)
    {
        tracing::warn!("cannot tell since when budgets have not been applied: {error:#}");
        all.clear();
    }
    for unapplied in &mut all {
        unapplied.evidence = Evidence::Overdue;
    }
    all
}

fn differences(project: &Project, loaded: &Loaded) -> Vec<Unapplied> {
    // What kubectl printed may be any part of a cluster.
    if !matches!(project.request.source, Source::Cluster { .. }) {
        return Vec::new();
    }
    let environment = &loaded.environment;
    // Runs from the repo cannot see whether their files arrive, so a traced run tells for them.
    let keeper = match &loaded.repo {
        _ if !environment.is_others => environment,
        Some(repo) if repo.loaded.environment.own_files().next().is_some() => {
            &repo.loaded.environment
        }
        _ => return Vec::new(),
    };
    let decode = |(path, file): (&str, &StoredFile)| {
        project
            .decoder()
            .stream(&file.text, Origin::File(path.to_owned()))
    };
    let committed = keeper
        .own_files()
        .flat_map(decode)
        .filter_map(|object| match object {
            Object::Budget(budget) => Some(*budget),
            _ => None,
        });
    let live = Vec::from_iter(
        environment
            .inventory
            .budgets
            .iter()
            .filter(|budget| budget.meta.place.is_live()),
    );
    let mut unapplied = Unapplied::find(committed, &live, &keeper.writer);

    let namespaces = project
        .request
        .engine_options(Default::default())
        .namespaces;
    unapplied.retain(|it| {
        it.budget()
            .is_some_and(|budget| namespaces.include(budget.meta.namespace()))
    });
    unapplied
}

fn keep_overdue(
    unapplied: &mut Vec<Unapplied>,
    project: &Project,
    out: &str,
    history: &History,
) -> Result<()> {
    let since = clock::unix_seconds().saturating_sub(project.config.time_to_apply().as_secs());
    let is_old_enough = history.visit_since(since, |commit| {
        unapplied.retain(|it| {
            let path = it.budget().map_or(String::new(), |Budget { meta, .. }| {
                match meta.place.file() {
                    Some(path) => path.to_owned(),
                    None => generated_path(out, meta.namespace(), &meta.name),
                }
            });
            let text = commit.read(&path).ok().flatten();
            it.is_unapplied_in(
                &project
                    .decoder()
                    .stream(&text.unwrap_or_default(), Origin::Stdin),
            )
        });
    })?;
    if !is_old_enough {
        unapplied.clear();
    }
    Ok(())
}
