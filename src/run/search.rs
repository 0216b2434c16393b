//! Describes to the engine where a run looked, and what has become of the places that stored files
//! name. The engine cannot look at the disk itself.

use std::collections::{BTreeMap, HashSet};

use super::environments::Chosen;
use super::project::Project;
use super::{Source, strays};
use crate::engine::environment::{Search, SearchedArea, StoredFile, Stray};
use crate::engine::inventory::Inventory;
use crate::model::{Area, Record, RecordedPath, RootName};
use crate::source::repo::Deployed;
use crate::source::repo::scan::Input;
use crate::text::paths;

pub fn of(
    project: &Project,
    chosen: &Chosen,
    stored: &BTreeMap<String, StoredFile>,
    inventory: &Inventory,
) -> Search {
    let areas = areas(project, chosen);
    let is_whole = |searched: &SearchedArea| match &searched.area {
        Area::Path(path) => path.is_top(),
        Area::Environment(_) | Area::Cluster => true,
        Area::OutsideRepository | Area::Stdin => false,
    };
    let mut search = Search {
        is_whole: areas.iter().any(is_whole),
        is_dump: project.request.source.is_dump(),
        areas,
        unlisted_kinds: chosen.found.unlisted_kinds.clone(),
        ..Search::default()
    };
    if let Some(deployed) = &chosen.found.deployed {
        search.roots = deployed.roots.clone();
        search.deployers = deployed.deployers();
        search.skipped_roots = deployed.skipped_roots();
        search.hub_gaps.clone_from(&deployed.group().elsewhere.gaps);
    }

    let records: HashSet<&Record> = stored
        .values()
        .filter_map(|file| file.record.as_ref())
        .collect();
    for Record { area, root, .. } in records {
        if is_removed(project, area) {
            search.removed_areas.insert(area.clone());
        }
        search.skipped_roots.extend(
            root.clone()
                .filter(|root| is_skipped(project, chosen, root)),
        );
    }

    // Excluded files are opened only if a deletion hangs on them.
    let mut budgets = stored.values().flat_map(|file| &file.generated);
    if project.request.source.is_paths()
        && budgets.any(|it| inventory.workloads.find(it.workload_key()).is_none())
    {
        let configured = chosen.found.group().filter(|_| chosen.is_configured());
        search.excluded = project
            .repo()
            .excluded_objects(configured.map_or(&project.paths, |group| &group.paths));
        let set_aside = chosen.found.deployed.iter().flat_map(Deployed::set_aside);
        search.excluded.extend(set_aside.cloned());
        if chosen.is_configured() {
            match project.strays.get_or_init(|| strays::read(project)) {
                Ok(strays) => search.strays = strays.clone(),
                Err(gap) => search.hub_gaps.push((**gap).clone()),
            }
        } else if let Some(group) = chosen.found.group() {
            let as_stray = |(path, objects)| Stray { path, objects };
            let leftovers = group.elsewhere.leftovers.iter().cloned();
            search.strays = leftovers.map(as_stray).collect();
        }
    }
    search
}

fn areas(project: &Project, chosen: &Chosen) -> Vec<SearchedArea> {
    let only = |area| vec![SearchedArea { area, path: None }];
    let of_path = |path: &String| SearchedArea {
        area: project
            .anchor
            .record(&project.tree, path)
            .map_or(Area::OutsideRepository, Area::Path),
        path: Some(path.clone()),
    };
    match project.request.source {
        Source::Cluster { .. } | Source::Dump(_) => only(Area::Cluster),
        Source::Stdin => only(Area::Stdin),
        Source::Paths(_) if chosen.is_configured() => only(Area::Environment(chosen.name.clone())),
        Source::Paths(_) => project.paths.iter().map(of_path).collect(),
    }
}

/// A recorded path as a path of the run. Only a run on a repo can tell what is there.
fn resolve(project: &Project, recorded: &RecordedPath) -> Option<String> {
    let path = project.anchor.resolve(&project.tree, recorded);
    path.filter(|_| project.request.source.is_paths())
}

fn is_removed(project: &Project, area: &Area) -> bool {
    let Area::Path(recorded) = area else {
        return false;
    };
    resolve(project, recorded).is_some_and(|path| !project.tree.absolute(&path).exists())
}

/// Whether a kustomization, chart or helmfile still exists, and the run neither read it nor knows it to be no
/// part of this environment.
fn is_skipped(project: &Project, chosen: &Chosen, root: &RootName) -> bool {
    let (recorded, files, input): (_, &[&str], fn(String) -> Input) = match root {
        RootName::Kustomization(path) => (path, &paths::KUSTOMIZATIONS, Input::Kustomization),
        RootName::Chart(path) => (path, &["Chart.yaml"], Input::Chart),
        RootName::Helmfile(path) => (path, &[""], Input::File),
        RootName::Deployer(_) => return false,
    };
    let Some(directory) = resolve(project, recorded) else {
        return false;
    };

    if chosen
        .found
        .deployed
        .as_ref()
        .is_some_and(|deployed| deployed.accounts_for(&input(directory.clone())))
    {
        return false;
    }
    let exists = files
        .iter()
        .any(|file| project.tree.is_file(&paths::join(&directory, file)));
    exists && (!chosen.is_configured() || project.repo().is_excluded(&directory))
}
