//! What a repo has outside every environment that its config names. That is not checked, and a clean
//! report would seem to cover it. A workload that moves there would seem to be gone.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use super::load::Loaded;
use super::project::Project;
use super::{environments, renamed};
use crate::engine::environment::Stray;
use crate::model::{Cause, Gap, Place};
use crate::source::Found;
use crate::source::repo::programs::OrGap;
use crate::source::repo::scan::Input;
use crate::text::{paths, words};

/// How many a warning lists.
const MOST_NAMED: usize = 10;

/// For a run over the whole repo. It renders nothing.
pub fn warn(project: &Project, loaded: &[Loaded]) -> Result<()> {
    let is_whole_repo = project.request.env.is_none() && project.reads(&project.config_dir);
    if !project.has_named_environments() {
        return Ok(());
    }
    // A run for one environment reads the others' output only if its own may have just moved.
    let may_have_moved = loaded
        .iter()
        .any(|it| it.environment.stored.is_empty() && project.changes_files);
    let mut generated = if is_whole_repo || may_have_moved {
        project.tree.stored(&project.out)?
    } else {
        Vec::new()
    };
    if !is_whole_repo {
        renamed::warn_of_abandoned(project, generated.into_iter());
        return Ok(());
    }

    let repo = project.repo();
    let (mut charts, mut others) = (Vec::new(), Vec::new());
    for (input, files) in outside(project, loaded.iter().map(|loaded| &loaded.found))? {
        match input {
            Input::Chart(path) => charts.push(path),
            _ if files.iter().any(|file| repo.has_workload(file)) => {
                others.push(input.path().to_owned())
            }
            _ => generated.extend(
                files
                    .into_iter()
                    .filter_map(|file| Some((file.clone(), project.tree.read_if_file(&file)?))),
            ),
        }
    }
    renamed::warn_of_abandoned(project, generated.into_iter());
    if !charts.is_empty() {
        tracing::warn!(
            help = "in pdbops.yaml, list each under an environment's `charts`, or under `exclude`",
            "no environment has these charts, so they are not checked: {}",
            words::list(charts)
        );
    }
    if !others.is_empty() {
        tracing::warn!(
            help = "in pdbops.yaml, add each to an environment's `paths`, or to `exclude`",
            "no environment has the workloads in these paths, so they are not checked: {}",
            some_of(others)
        );
    }
    Ok(())
}

/// A list of the first few paths, and how many more there are.
pub fn some_of(mut paths: Vec<String>) -> String {
    let more = paths.split_off(paths.len().min(MOST_NAMED)).len();
    paths.extend((more > 0).then(|| format!("{more} more")));
    words::list(paths)
}

/// For when a deletion hangs on it. It takes reading every environment, and rendering what is left. If that fails, the
/// gap stands for whatever they may hold.
pub fn read(project: &Project) -> OrGap<Arc<[Stray]>> {
    read_all(project).map_err(|error| {
        let message = format!(
            "cannot tell whether a workload has moved outside every environment: {error:#}"
        );
        let help = "mend that, or pass `--allow-prune` if the workload is gone";
        tracing::warn!(help, "{message}");
        Gap::not_visible(
            Cause::NotFollowed,
            message,
            help,
            Place::in_file(&project.config_dir),
        )
        .into()
    })
}

fn read_all(project: &Project) -> Result<Arc<[Stray]>> {
    let repo = project.repo();
    let all = environments::read_every_named(project)?;
    let stray = |(input, _): (Input, _)| {
        Ok(Stray {
            objects: repo.subjects_in(&input)?,
            path: input.path().to_owned(),
        })
    };
    outside(project, all.iter())?
        .into_iter()
        .map(stray)
        .collect()
}

/// Each with the files that it is made of.
fn outside<'f>(
    project: &Project,
    environments: impl Iterator<Item = &'f Found>,
) -> Result<Vec<(Input, Vec<String>)>> {
    let (mut accounted, listed) = (HashSet::new(), environments::paths_of_every_named(project));
    for found in environments {
        accounted.extend(found.inputs().map(|(input, _)| input.path()));
        accounted.extend(
            found
                .deployed
                .iter()
                .flat_map(|deployed| deployed.reached()),
        );
    }
    let mut all = project.repo().standalone_inputs(&project.config_dir)?;
    all.retain(|(input, _)| {
        let is_listed = !matches!(input, Input::Chart(_))
            && paths::ancestors(input.path()).any(|path| listed.contains(path));
        !is_listed && !accounted.contains(input.path())
    });
    Ok(all)
}
