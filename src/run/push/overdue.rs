//! Finds the changes to budgets that have been on the branch for too long without reaching the cluster.

use anyhow::Result;

use crate::engine::environment::{StoredFile, Unapplied, generated_path};
use crate::git::history::History;
use crate::model::{Budget, Object, Origin};
use crate::run::load::Loaded;
use crate::run::project::Project;
use crate::system::clock;

pub fn find(project: &Project, loaded: &Loaded, history: &History) -> Vec<Unapplied> {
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
    if !unapplied.is_empty()
        && let Err(error) = keep_overdue(&mut unapplied, project, &environment.out, history)
    {
        tracing::warn!("cannot tell since when budgets have not been applied: {error:#}");
        unapplied.clear();
    }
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
