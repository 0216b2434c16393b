//! Joins each chosen environment to its output directory, which makes it ready for the engine.

use std::collections::{BTreeMap, HashSet};

use anyhow::Result;
use rayon::prelude::*;

use super::environments::{self, Accept, Chosen, ChosenRepo, RepoReading};
use super::project::Project;
use super::{renamed, search, writers};
use crate::decode::stand_ins;
use crate::engine::environment::{Environment, StoredFile, Traced, merge_with_source};
use crate::engine::inventory::Inventory;
use crate::engine::{doubt_lost_autoscalers, remember_drift, trace};
use crate::git::checkout;
use crate::model::{Object, Role, refuse_partials};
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
    /// For a cluster, with `--trace`: the environment of the repo that deploys it.
    pub repo: Option<Box<LoadedRepo>>,
}

pub struct LoadedRepo {
    pub loaded: Loaded,
    pub reading: RepoReading,
}

/// Gives the path and the text of each file in an output directory.
pub type ReadOutput<'a> = &'a dyn Fn(&str) -> Result<Vec<(String, String)>>;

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
        loaded.push(with_output(
            project,
            chosen,
            &|out| project.tree.stored(out),
            SourceFiles::Editable,
        )?);
    }
    Ok(loaded)
}

/// Joins an environment to its output directory, and a traced one also to its repo.
pub fn with_output(
    project: &Project,
    mut chosen: Chosen,
    read: ReadOutput,
    source_files: SourceFiles,
) -> Result<Loaded> {
    let stored = read(&chosen.out)?;
    let Some(ChosenRepo {
        chosen: in_repo,
        reading,
    }) = chosen.repo.take().map(|repo| *repo)
    else {
        return Ok(join(project, chosen, stored, source_files));
    };
    let stored_of_repo = if in_repo.out == chosen.out {
        stored.clone()
    } else {
        read(&in_repo.out)?
    };

    let mut loaded = join(project, chosen, stored, source_files);
    let of_repo = reading.project(project);
    let mut declared = join(&of_repo, in_repo, stored_of_repo, source_files);
    if !project.config.exclude.is_empty() {
        let excluded = of_repo.repo().excluded_objects(&of_repo.paths);
        declared.environment.search.excluded.extend(excluded);
    }
    trace::join(
        &mut loaded.environment,
        &mut declared.environment,
        &reading.trackings,
        branch_with_files(project),
    );
    loaded.repo = Some(Box::new(LoadedRepo {
        loaded: declared,
        reading,
    }));
    Ok(loaded)
}

/// `None` if the repo's files have changes that are not committed, or not pushed.
fn branch_with_files(project: &Project) -> Option<String> {
    project.branch.clone().or_else(|| {
        let directory = project.tree.common_directory(project.paths.iter());
        let head = checkout::head(&project.tree.git_root(&directory)?)?;
        head.branch.filter(|_| head.is_clean && !head.is_ahead)
    })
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
    let (mut stored, mut stored_objects) = read_stored(project, stored);
    renamed::adopt(
        project,
        &chosen,
        &mut stored,
        stored_objects.iter_mut().chain(&mut source_objects),
    );
    let is_others = writers::is_others(project, &chosen, &stored, &source_objects);
    if is_others && project.request.source.is_cluster() {
        // This run does not keep those files, and the cluster says for itself which budgets it has.
        stored_objects.clear();
    }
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
        unapplied: Vec::new(),
        is_others,
        traced: Traced::No,
    };
    if !project.request.allow_prune {
        doubt_lost_autoscalers(&mut environment, &project.config);
        remember_drift(&mut environment);
    }

    Loaded {
        environment,
        found: chosen.found,
        source_files,
        repo: None,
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
