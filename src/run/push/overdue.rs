//! Finds the budgets that have been on the branch for too long without reaching the cluster.

use anyhow::Result;

use crate::engine::environment::Unapplied;
use crate::git::history::History;
use crate::model::{Object, Origin};
use crate::run::environments::Chosen;
use crate::run::project::Project;
use crate::system::clock;

/// `stored` has the path and the text of each file in the output directory.
pub fn find(
    project: &Project,
    chosen: &Chosen,
    stored: &[(String, String)],
    history: &History,
) -> Vec<Unapplied> {
    let decode = |(path, text): &(String, String)| {
        project.decoder().stream(text, Origin::File(path.clone()))
    };
    let committed = stored
        .iter()
        .flat_map(decode)
        .filter_map(|object| match object {
            Object::Budget(budget) if budget.is_generated_by(&chosen.writer) => Some(*budget),
            _ => None,
        });
    let mut unapplied = Unapplied::find(committed, &chosen.found.objects);
    let namespaces = project
        .request
        .engine_options(Default::default())
        .namespaces;
    unapplied.retain(|it| namespaces.include(it.committed.meta.namespace()));

    if !unapplied.is_empty()
        && let Err(error) = keep_overdue(&mut unapplied, project, history)
    {
        tracing::warn!("cannot tell since when budgets have not been applied: {error:#}");
        unapplied.clear();
    }
    unapplied
}

fn keep_overdue(
    unapplied: &mut Vec<Unapplied>,
    project: &Project,
    history: &History,
) -> Result<()> {
    let since = clock::unix_seconds().saturating_sub(project.config.time_to_apply().as_secs());
    let is_old_enough = history.visit_since(since, |commit| {
        unapplied.retain(|it| {
            let text = commit.read(it.committed.meta.place.source()).ok().flatten();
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
