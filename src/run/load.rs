//! Joins each chosen environment to its output directory, which makes it ready for the engine.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;

use super::environments::{self, Accept, Chosen};
use super::project::Project;
use super::search;
use crate::decode::stand_ins;
use crate::engine::doubt_lost_autoscalers;
use crate::engine::environment::{Environment, ForeignFile, StoredFile, merge_with_source};
use crate::engine::inventory::Inventory;
use crate::model::{Area, Object, Record, Role, refuse_partials};
use crate::source::Found;
use crate::source::repo::graph::Progress;
use crate::source::repo::scan::Input;
use crate::system::failure::failure;
use crate::system::secrets::redact;
use crate::text::paths;

pub struct Loaded {
    pub environment: Environment,
    /// Its objects have gone into the environment.
    pub found: Found,
    pub source_files: SourceFiles,
}

/// Whether the run can write to the files that the source was read from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum SourceFiles {
    Editable,
    ReadOnly,
}

/// The environments, with their output directories as they are in the project's own tree.
pub fn from_work_tree(project: &Project, accept: Accept) -> Result<Vec<Loaded>> {
    let mut loaded = Vec::new();
    for chosen in environments::read(project, accept)? {
        check_source_is_outside(project, &chosen.out)?;
        let stored = project.tree.stored(&chosen.out)?;
        loaded.push(join(project, chosen, stored, SourceFiles::Editable));
    }
    Ok(loaded)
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

/// The environments without their output directories, each as if it got files.
pub fn sources_only(project: &Project) -> Result<Vec<Loaded>> {
    let all = environments::read(project, Accept::Any)?.into_iter();
    let all = all.map(|chosen| Chosen {
        is_only_checked: false,
        ..chosen
    });
    Ok(all
        .map(|chosen| join(project, chosen, Vec::new(), SourceFiles::ReadOnly))
        .collect())
}

fn check_source_is_outside(project: &Project, out: &str) -> Result<()> {
    let is_inside = |path: &&String| paths::contains(out, path) && project.tree.is_dir(path);
    match project.paths.iter().find(is_inside) {
        Some(path) => Err(failure(
            format!("{path} is in the output directory {out}, which holds only budgets"),
            "give the directory of the workloads, or another `--out`",
        )),
        None => Ok(()),
    }
}

/// `stored` has the path and the text of each file in the output directory.
pub fn join(
    project: &Project,
    mut chosen: Chosen,
    mut stored: Vec<(String, String)>,
    source_files: SourceFiles,
) -> Loaded {
    let mut source_objects = std::mem::take(&mut chosen.found.objects);
    for object in &mut source_objects {
        if let Some(namespace) = &project.request.default_namespace {
            object.default_namespace_to(namespace);
        }
        // A gap may quote a URL or another program's words.
        if let Object::Gap(gap) = object {
            gap.message = redact(&gap.message);
        }
    }

    stored.retain(|(path, _)| {
        !chosen
            .nested_outs
            .iter()
            .any(|nested| paths::contains(nested, path))
    });
    let (stored, stored_objects) = read_stored(project, stored);
    let mut objects = merge_with_source(stored_objects, source_objects, &stored);
    if !project.request.source.is_paths() {
        objects.extend(stand_ins::operator_budgets(project.decoder(), &objects));
    }
    let inventory = Inventory::new(objects, &project.config.holds);
    let search = search::of(project, &chosen, &stored, &inventory);
    let (found, group) = (&chosen.found, chosen.found.group());
    let mut environment = Environment {
        sources_read: sources_read(project, found, &inventory),
        role: group.map_or(Role::Deployed, |group| group.role),
        reason: group.map(|group| group.reason.to_string()),
        name: chosen.name,
        writer: chosen.writer,
        out: chosen.out,
        version: chosen.version,
        is_cluster: project.request.source.is_cluster(),
        is_only_checked: chosen.is_only_checked,
        search,
        inventory,
        stored,
        overdue: Vec::new(),
    };
    if !project.request.allow_prune {
        doubt_lost_autoscalers(&mut environment, &project.config);
    }

    Loaded {
        environment,
        found: chosen.found,
        source_files,
    }
}

/// A cluster or a stream is one source.
fn sources_read(project: &Project, found: &Found, inventory: &Inventory) -> usize {
    if project.request.source.is_paths() {
        let failed = found
            .inputs()
            .filter(|(_, progress)| *progress == Progress::Failed);
        let failed: HashSet<&Input> = failed.map(|(input, _)| input).collect();
        let read = found
            .inputs()
            .map(|(input, _)| input)
            .filter(|input| !failed.contains(input));
        return read.collect::<HashSet<_>>().len();
    }
    let mut gaps = inventory.gaps.iter();
    usize::from(!gaps.any(|gap| gap.is_unreadable() && gap.place.file().is_none()))
}

/// The files by path, and the objects in them in the order of those paths.
fn read_stored(
    project: &Project,
    mut files: Vec<(String, String)>,
) -> (BTreeMap<String, StoredFile>, Vec<Object>) {
    let (decoder, namespace) = (
        project.decoder(),
        project.request.default_namespace.as_deref(),
    );
    files.sort_by(|(a, _), (b, _)| a.cmp(b));
    let decoded: Vec<_> = files
        .into_par_iter()
        .map(|(path, text)| (StoredFile::read(&path, text, decoder, namespace), path))
        .collect();

    let (mut by_path, mut all_objects) = (BTreeMap::new(), Vec::new());
    for ((file, objects), path) in decoded {
        by_path.insert(path, file);
        all_objects.extend(objects);
    }
    refuse_partials(&mut all_objects);
    (by_path, all_objects)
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
        if let Some(ForeignFile {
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
