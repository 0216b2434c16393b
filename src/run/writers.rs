//! Keeps to one writer for each output directory.

use std::collections::BTreeMap;

use anyhow::Result;

use super::Source;
use super::environments::Chosen;
use super::load::Loaded;
use super::project::Project;
use crate::engine::environment::{Environment, ForeignFile, INJECT_WRITER, StoredFile};
use crate::model::{Area, Object, Record};
use crate::system::failure::failure;

type Stored = BTreeMap<String, StoredFile>;

/// Whether the output directory is kept by another kind of run. One from the repo and one from the cluster see other
/// sizes and other workloads, and so would undo each other for ever.
pub fn is_others(project: &Project, chosen: &Chosen, stored: &Stored, source: &[Object]) -> bool {
    // A traced run has its fixes to make, and so need not insist on a directory that is not surely its own.
    let is_foreign = |file: &StoredFile| {
        file.generated
            .iter()
            .any(|budget| budget.writer != chosen.writer || file.record.is_none())
    };
    // The cluster's generated budgets may come from another branch, or from `render`.
    let is_kept_elsewhere = || {
        let mut budgets = source.iter().filter_map(Object::budget);
        stored.is_empty()
            && budgets.any(|budget| budget.is_generated() && !budget.is_generated_by(INJECT_WRITER))
    };
    of_other_kind(project, stored).is_some()
        || (project.request.trace.is_some()
            && (stored.values().any(is_foreign) || is_kept_elsewhere()))
}

fn of_other_kind<'s>(project: &Project, stored: &'s Stored) -> Option<&'s String> {
    let is_cluster = match project.request.source {
        Source::Stdin => return None,
        ref source => source.is_cluster(),
    };
    let is_it = |(_, file): &(&String, &StoredFile)| {
        !file.generated.is_empty()
            && file
                .record
                .as_ref()
                .is_some_and(|it| it.area.is_cluster() == Some(!is_cluster))
    };
    stored.iter().find(is_it).map(|(path, _)| path)
}

/// A traced run still makes its fixes, and the report on a pull request still has its findings.
fn check_may_leave_to_others(project: &Project, environment: &Environment) -> Result<()> {
    let (request, out) = (project.request, &environment.out);
    let Some(path) = of_other_kind(project, &environment.stored)
        .filter(|_| request.trace.is_none() && request.since.is_none())
    else {
        tracing::info!("Another run generates the budgets, so this one leaves them alone.");
        return Ok(());
    };
    let (theirs, ours, instead) = match environment.is_cluster {
        true => (
            "the repo",
            "the cluster",
            "add `--trace PATH --fix` to make only the fixes that the cluster calls for",
        ),
        false => (
            "the cluster",
            "the repo",
            "add `--cluster --trace .`, or use `pdbops check` on the repo",
        ),
    };
    Err(failure(
        format!(
            "{path} was generated from {theirs}, and this run reads {ours}; the two would undo each other"
        ),
        format!(
            "keep one of them, and {instead}; to hand {out} over to this run, stop the other, \
             then delete the generated files and run `pdbops write` in one commit"
        ),
    ))
}

/// Two writers that shared an output directory would prune each other's files.
pub fn check_outputs_are_ours(project: &Project, loaded: &[Loaded]) -> Result<()> {
    check_takes_nothing_over(project, loaded)?;
    let mut names_by_out = BTreeMap::new();
    for environment in loaded
        .iter()
        .map(|it| &it.environment)
        .filter(|it| !it.is_only_checked)
    {
        if environment.is_others {
            check_may_leave_to_others(project, environment)?;
        } else if let Some(ForeignFile {
            path,
            generated_how,
        }) = environment.foreign_file()
        {
            return Err(failure(
                format!("{path} was generated {generated_how}"),
                "give each source its own `--out` or `--env`; \
                 to hand the directory over, delete its files first",
            ));
        }

        let Environment { name, out, .. } = environment;
        if let Some(other) = names_by_out.insert(out, name) {
            return Err(failure(
                format!("environments {other} and {name} share the output directory {out}"),
                "give each its own `out`",
            ));
        }
    }
    Ok(())
}

/// The `out` of a config in another directory may hold the budgets of another overlay, whose workloads
/// have the same names. Whoever stands in this one does not mean to overwrite those.
fn check_takes_nothing_over(project: &Project, loaded: &[Loaded]) -> Result<()> {
    if project.config_dir == "."
        || project.paths.contains(&project.config_dir)
        || project.request.out.is_some()
    {
        return Ok(());
    }
    for Loaded { environment, .. } in loaded {
        let Environment {
            search, inventory, ..
        } = environment;
        let is_elsewhere = |area: &Area| {
            matches!(area, Area::Path(_))
                && !search.covers(area)
                && !search.areas.iter().any(|own| area.contains(&own.area))
        };
        for (path, file) in environment.own_files() {
            if let Some(Record { area, .. }) = &file.record
                && is_elsewhere(area)
                && file
                    .generated
                    .iter()
                    .any(|budget| inventory.workloads.find(budget.workload_key()).is_some())
            {
                return Err(failure(
                    format!(
                        "{path} was generated from {area}, and this run reads another workload of that name"
                    ),
                    "give this one its own `--out`; if the workload has moved here, run pdbops beside pdbops.yaml",
                ));
            }
        }
    }
    Ok(())
}
