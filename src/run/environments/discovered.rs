//! The environments of a repo whose config names none, and where their output goes.

use anyhow::Result;

use super::{Accept, Chosen, REPO_WRITER, nested_in};
use crate::model::Role;
use crate::run::charts;
use crate::run::project::Project;
use crate::source::Found;
use crate::source::repo::{Discovery, Purpose, Repo, Selection};
use crate::system::failure::failure;
use crate::text::{paths, words};

pub fn read(project: &Project, repo: &Repo, accept: Accept) -> Result<Vec<Chosen>> {
    let wanted = project.request.env.as_deref().map(paths::clean);
    let mut all = find(project, repo, accept, wanted.as_deref())?;

    let first_role = all.iter().map(|found| found.role).min().unwrap_or_default();
    let gets_files = |found: &Found| {
        found.role != Role::Preview
            && (found.role == first_role || Some(&found.name) == wanted.as_ref())
    };
    let is_single = wanted.is_none() && all.iter().filter(|found| gets_files(found)).count() == 1;
    if is_single && accept != Accept::Any {
        name_those_left_out(&mut all, first_role);
    }

    let out_of = |found: &Found| {
        // Beside other environments, the first release wrote it to a directory of its own.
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

fn is_written(project: &Project, out: &str) -> bool {
    project
        .tree
        .is_file(&paths::join(out, paths::KUSTOMIZATIONS[0]))
}

/// If `--env` gives a name that an earlier release had for an environment, that environment has it.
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
    let mut all = repo.environments(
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
    if let Some(found) = all
        .iter_mut()
        .find(|found| found.aliases.iter().any(|it| it == wanted))
    {
        wanted.clone_into(&mut found.name);
        return Ok(all);
    }

    let earlier = repo.environments(selection, Discovery::FirstRelease)?;
    if earlier.iter().any(|found| found.name == wanted) {
        return Ok(earlier);
    }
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

/// A helmfile or a chart of Applications is really deployed, so it must not be passed over in silence.
fn name_those_left_out(all: &mut [Found], first_role: Role) {
    let left_out = all
        .iter()
        .filter(|it| it.role == Role::NewlySeen && it.role != first_role && it.may_need_budgets());
    let names = words::list(left_out.map(|it| &it.name));
    if let Some(written) = all
        .iter_mut()
        .find(|it| it.role == first_role)
        .filter(|_| !names.is_empty())
    {
        written.notices.push(format!(
            "no budgets are generated for {names}; `pdbops init` names every environment"
        ));
    }
}
