//! The environments of a repo whose config names none, and where their output goes.

use anyhow::Result;

use super::{Accept, Chosen, REPO_WRITER, nested_in};
use crate::model::Role;
use crate::run::charts;
use crate::run::project::Project;
use crate::source::Found;
use crate::source::repo::{Discovery, Purpose, Repo, Selection};
use crate::system::failure::failure;
use crate::text::paths;

pub fn read(project: &Project, repo: &Repo, accept: Accept) -> Result<Vec<Chosen>> {
    let wanted = project.request.env.as_deref().map(paths::clean);
    let all = find(project, repo, accept, wanted.as_deref())?;

    let first_role = all.iter().map(|found| found.role).min().unwrap_or_default();
    let gets_files = |found: &Found| {
        found.role != Role::Preview
            && (found.role == first_role || Some(&found.name) == wanted.as_ref())
    };
    let is_single = wanted.is_none() && all.iter().filter(|found| gets_files(found)).count() == 1;
    let out_of = |found: &Found| {
        // An output directory never moves by itself, so one that `--env` has made stays in use.
        let own = project.out_of(&found.name);
        let has_own =
            is_written(project, &own) && (all.len() > 1 || !is_written(project, &project.out()));
        if is_single && gets_files(found) && !has_own {
            project.out()
        } else {
            own
        }
    };
    let outs: Vec<String> = all.iter().map(out_of).collect();

    let mut chosen = Vec::new();
    for (found, out) in all.into_iter().zip(&outs) {
        let is_only_checked = !gets_files(&found);
        // Its name may give the directory of the one that is written, or one of that's namespaces.
        let is_taken = is_only_checked && is_single && !is_output_directory(project, out, &outs);
        chosen.push(Chosen {
            found,
            writer: REPO_WRITER.to_owned(),
            is_configured: false,
            is_only_checked,
            out: if is_taken {
                paths::join(out, "@")
            } else {
                out.clone()
            },
            version: project.version(),
            nested_outs: Vec::new(),
        });
    }

    let outs: Vec<String> = chosen.iter().map(|it| it.out.clone()).collect();
    for chosen in &mut chosen {
        chosen.nested_outs = nested_in(&chosen.out, &outs);
    }
    Ok(chosen)
}

/// Whether `out` is one environment's alone, and an earlier run has written it.
fn is_output_directory(project: &Project, out: &str, all: &[String]) -> bool {
    all.iter().filter(|other| *other == out).count() == 1 && is_written(project, out)
}

pub fn is_written(project: &Project, out: &str) -> bool {
    project
        .tree
        .is_file(&paths::join(out, paths::KUSTOMIZATIONS[0]))
}

fn find(
    project: &Project,
    repo: &Repo,
    accept: Accept,
    wanted: Option<&str>,
) -> Result<Vec<Found>> {
    let charts = charts::requested(project)?;
    let selection = Selection::of(&project.paths, &charts);
    if let Some(wanted) =
        wanted.filter(|_| !project.changes_files && project.purpose == Purpose::Analyse)
    {
        let alone = repo.environment_alone(selection, wanted)?;
        if !alone.is_empty() {
            return Ok(alone);
        }
    }

    let has_previews = accept == Accept::Any && project.purpose == Purpose::Analyse;
    let all = repo.environments(
        selection,
        if has_previews {
            Discovery::All
        } else {
            Discovery::WithoutPreviews
        },
    )?;

    let Some(wanted) = wanted.filter(|wanted| all.iter().all(|found| found.name != *wanted)) else {
        return Ok(all);
    };
    if project.tree.is_chart(wanted) && !has_previews {
        return Err(failure(
            format!(
                "nothing says how the chart {wanted} is installed, so no budgets are generated for it"
            ),
            "list it under `charts` in pdbops.yaml, or give it as the PATH with `--release`",
        ));
    }
    Ok(all)
}
