//! The environments of a repo whose config names none, and where their output goes.

use anyhow::Result;

use super::{Accept, Chosen, REPO_WRITER, nested_in};
use crate::model::Role;
use crate::run::project::Project;
use crate::run::{charts, strays};
use crate::source::Found;
use crate::source::repo::graph::Graph;
use crate::source::repo::group::{Group, Reason, role_that_gets_files};
use crate::source::repo::scan::Selection;
use crate::source::repo::{Grouped, Purpose, Repo};
use crate::system::failure::failure;
use crate::text::paths;

pub fn read(project: &Project, repo: &Repo, accept: Accept) -> Result<Vec<Chosen>> {
    let wanted = project.request.env.as_deref().map(paths::clean);
    let grouped = find(project, repo, accept, wanted.as_deref())?;
    let groups = &grouped.groups;
    let first_role = role_that_gets_files(groups);
    let gets_files = |group: &Group| {
        group.role != Role::Preview
            && (group.role == first_role || Some(&group.name) == wanted.as_ref())
    };
    let without_files = groups.iter().filter(|group| !gets_files(group));
    if project.changes_files && project.purpose == Purpose::Analyse && wanted.is_none() {
        warn_of_leftovers(without_files, &grouped.graph);
    }
    let is_single =
        wanted.is_none() && groups.iter().filter(|group| gets_files(group)).count() == 1;
    let out_of = |group: &Group| {
        // An output directory never moves by itself, so one that `--env` has made stays in use.
        let own = project.out_of(&group.name);
        let has_own =
            is_written(project, &own) && (groups.len() > 1 || !is_written(project, &project.out));
        if is_single && gets_files(group) && !has_own {
            project.out.clone()
        } else {
            own
        }
    };
    let outs: Vec<String> = groups.iter().map(out_of).collect();
    let each: Vec<(String, bool)> = groups
        .iter()
        .map(|group| (group.name.clone(), !gets_files(group)))
        .collect();

    let mut chosen = Vec::new();
    for ((found, (name, is_only_checked)), out) in
        Found::in_each(grouped).into_iter().zip(each).zip(&outs)
    {
        // Its name may give the directory of the one that is written, or one of that's namespaces.
        let is_taken = is_only_checked && is_single && !is_output_directory(project, out, &outs);
        chosen.push(Chosen {
            name,
            found,
            writer: REPO_WRITER.to_owned(),
            is_only_checked,
            out: if is_taken {
                paths::join(out, "@")
            } else {
                out.clone()
            },
            version: project.version(),
            nested_outs: Vec::new(),
            repo: None,
        });
    }

    let outs: Vec<String> = chosen.iter().map(|it| it.out.clone()).collect();
    for chosen in &mut chosen {
        chosen.nested_outs = nested_in(&chosen.out, &outs);
    }
    Ok(chosen)
}

/// They may be deployed by hand, or from another repo.
fn warn_of_leftovers<'g>(groups: impl Iterator<Item = &'g Group>, graph: &Graph) {
    let leftovers = groups.filter(|group| group.reason == Reason::Leftover);
    let paths = leftovers.filter(|group| group.may_need_budgets(graph));
    let paths = Vec::from_iter(paths.flat_map(|group| group.paths.iter().cloned()));
    if !paths.is_empty() {
        tracing::warn!(
            help = "if they are deployed in another way, run `pdbops init` and add each to an environment's `paths`",
            "no cluster was seen to deploy these paths, so they get no budgets: {}",
            strays::some_of(paths)
        );
    }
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

fn find(project: &Project, repo: &Repo, accept: Accept, wanted: Option<&str>) -> Result<Grouped> {
    let charts = charts::requested(project)?;
    let has_previews = accept == Accept::Any && project.purpose == Purpose::Analyse;
    // Deleting a file needs evidence from every environment.
    let only = wanted.filter(|_| !project.changes_files);
    let all = repo.discover(Selection::of(&project.paths, &charts), has_previews, only)?;
    if let Some(wanted) = wanted
        && all.groups.iter().all(|group| group.name != wanted)
        && project.tree.is_chart(wanted)
        && !has_previews
    {
        return Err(failure(
            format!(
                "nothing says how the chart {wanted} is installed, so no budgets are generated for it"
            ),
            "list it under `charts` in pdbops.yaml, or give it as the PATH with `--release`",
        ));
    }
    Ok(all)
}
