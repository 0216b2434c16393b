//! Joins each chosen environment to its output directory, which makes it ready for the engine.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use rayon::prelude::*;

use super::environments::{self, Accept, Chosen};
use super::project::Project;
use super::search;
use crate::engine::environment::{Environment, ForeignFile, StoredFile, merge_with_source};
use crate::engine::inventory::Inventory;
use crate::model::Object;
use crate::source::repo::Rendering;
use crate::source::{self, Found, Input};
use crate::system::failure::failure;
use crate::system::secrets::redact;
use crate::text::paths;

pub struct Loaded {
    pub environment: Environment,
    /// The files, kustomizations and charts that were read for it.
    pub read: BTreeSet<Input>,
    /// The paths that are deployed by something that could not be rendered.
    pub unbuilt: HashSet<String>,
    pub reached: HashSet<String>,
    pub notices: Vec<String>,
    /// Whether a kustomization, Flux or Argo CD deploys the output directory.
    pub is_synced: bool,
    pub source_files: SourceFiles,
    /// Empty unless it was read to try an edit.
    pub renderings: Vec<Rendering>,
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

/// The environments without their output directories.
pub fn sources_only(project: &Project) -> Result<Vec<Loaded>> {
    let all = environments::read(project, Accept::Any)?.into_iter();
    Ok(all
        .map(|chosen| join(project, chosen, Vec::new(), SourceFiles::Editable))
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
    let objects = merge_with_source(stored_objects, source_objects, &stored);
    let editable = match source_files {
        SourceFiles::Editable => files_to_edit(project, &objects),
        SourceFiles::ReadOnly => BTreeMap::new(),
    };

    let inventory = Inventory::new(objects);
    let search = search::of(project, &chosen, &stored, &inventory);
    let Chosen {
        found,
        writer,
        out,
        version,
        is_only_checked,
        ..
    } = chosen;
    let is_synced = found.reached.iter().any(|path| paths::contains(&out, path));
    let mut environment = Environment {
        sources_read: sources_read(project, &found, &inventory),
        name: found.name,
        writer,
        out,
        version,
        is_cluster: project.request.source.is_cluster(),
        role: found.role,
        is_only_checked,
        search,
        inventory,
        stored,
        editable,
        overdue: Vec::new(),
    };
    if !project.request.allow_prune {
        environment.doubt_lost_autoscalers();
    }

    Loaded {
        environment,
        read: found.read,
        unbuilt: found.unbuilt,
        reached: found.reached,
        notices: found.notices,
        source_files,
        renderings: found.renderings,
        is_synced,
    }
}

/// A cluster or a stream is one source.
fn sources_read(project: &Project, found: &Found, inventory: &Inventory) -> usize {
    if project.request.source.is_paths() {
        return found.read.difference(&found.unread).count();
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
    source::refuse_partials(&mut all_objects);
    (by_path, all_objects)
}

/// The text of each file with a budget that the run may edit. The engine cannot read files itself.
fn files_to_edit(project: &Project, objects: &[Object]) -> BTreeMap<String, String> {
    let mut files = BTreeSet::new();
    for object in objects {
        if let Object::Budget(budget) = object
            && (project.request.fix || budget.is_managed())
        {
            files.extend(budget.limit_at.literal_file());
        }
    }
    let with_text = |path: &str| Some((path.to_owned(), project.tree.editable(path)?));
    files.into_iter().filter_map(with_text).collect()
}

/// Two writers that shared an output directory would prune each other's files.
pub fn check_outputs_are_ours(loaded: &[Loaded]) -> Result<()> {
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
