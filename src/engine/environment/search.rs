//! Where a run looked for workloads, which decides what it may conclude from not finding one.

use std::collections::HashSet;
use std::sync::Arc;

use super::StoredBudget;
use crate::model::{
    Area, DeployedRoot, Doubt, Gap, Key, Meta, Record, RootName, Sizing, Str, Subject,
};
use crate::text::paths;

#[derive(Debug, Default)]
pub struct Search {
    /// What the run read: one area, or one for each PATH.
    pub areas: Vec<SearchedArea>,
    /// Whether that is a whole repository, a cluster or a named environment.
    pub is_whole: bool,
    /// Whether it is kubectl's output, which may be any part of a cluster.
    pub is_dump: bool,
    /// The areas that stored files name, and that no longer exist.
    pub removed_areas: HashSet<Area>,
    /// How certain each part of a repo is.
    pub roots: Arc<[DeployedRoot]>,
    /// The Flux and Argo CD objects that were followed to this environment.
    pub deployers: HashSet<RootName>,
    /// The roots that still exist, but that the run passed over.
    pub skipped_roots: HashSet<RootName>,
    /// The workloads and budgets that exist where the run was told not to look, or among tests and examples.
    pub excluded: HashSet<Subject>,
    /// What the repo has outside every named environment, or else its leftovers. It is looked for only if a
    /// deletion hangs on it.
    pub strays: Arc<[Stray]>,
    /// The kinds of workload that may come from resources which the run was not allowed to list.
    pub unlisted_kinds: HashSet<Str>,
    /// Gaps that are reported elsewhere, but may hide what is deployed here: those of the cluster that
    /// Flux or Argo CD runs in, and charts that nothing names.
    pub hub_gaps: Vec<Gap>,
}

/// A file, kustomization or chart that no environment has.
#[derive(Debug)]
pub struct Stray {
    pub path: String,
    /// Its workloads and deployers.
    pub objects: Vec<Subject>,
}

#[derive(Debug)]
pub struct SearchedArea {
    pub area: Area,
    /// The PATH as a path of the run, if the area is one.
    pub path: Option<String>,
}

impl Search {
    /// Whether the repo has this object where the run did not look. It may name no namespace there.
    pub fn excludes(&self, object: Key) -> bool {
        let is_there = |namespace| {
            self.excluded
                .contains(&Subject::new(object.kind, namespace, object.name))
        };
        is_there(object.namespace) || is_there(None)
    }

    /// Whether a workload that was once found in this area would have been found again.
    pub fn covers(&self, area: &Area) -> bool {
        self.areas.iter().any(|it| it.area.contains(area)) || self.removed_areas.contains(area)
    }

    /// The path of a stray to which the budget's workload has moved, by itself or with its `root`. If that
    /// root is still here, it says for itself what it deploys.
    pub fn stray_with(&self, budget: &StoredBudget, root: Option<&RootName>) -> Option<&str> {
        if root.is_some() && self.roots.iter().any(|it| it.name.as_ref() == root) {
            return None;
        }
        let has = |stray: &Stray, key: Key| {
            stray.objects.iter().any(|object| {
                (&*object.kind, &*object.name) == (key.kind, key.name)
                    && (object.namespace.is_none()
                        || key.namespace.is_none()
                        || object.namespace.as_deref() == key.namespace)
            })
        };
        let has_it = |stray: &&Stray| match root {
            Some(RootName::Deployer(deployer)) => has(stray, deployer.key()),
            Some(RootName::Chart(path) | RootName::Helmfile(path)) => {
                paths::file_name(path.as_str()) == paths::file_name(&stray.path)
            }
            Some(RootName::Kustomization(_)) | None => has(stray, budget.workload_key()),
        };
        Some(&self.strays.iter().find(has_it)?.path)
    }

    /// Why some root may deploy other workloads than it was seen to.
    pub fn hiding_doubt(&self) -> Option<&Arc<Doubt>> {
        self.doubts().find(|doubt| doubt.cause.may_hide_workloads())
    }

    pub fn doubts(&self) -> impl Iterator<Item = &Arc<Doubt>> {
        self.roots.iter().flat_map(|root| &root.doubts)
    }

    /// What a workload's file should record, given what it records now. `others` share its budget.
    pub fn record_for(
        &self,
        workload: &Meta,
        others: &[&Meta],
        uses_namespace: bool,
        sizing: Sizing,
        earlier: Option<&Record>,
    ) -> Option<Record> {
        let areas = others.iter().filter_map(|it| self.area_of(it));
        let area = &areas.fold(self.area_of(workload)?.clone(), Area::widened_to);

        // A run over one part of a repo says nothing about the rest, which may hold the workload's
        // autoscaler or its Application. So a record never gets narrower.
        if let Some(earlier) = earlier
            && earlier.area != *area
            && earlier.area.contains(area)
        {
            return Some(Record {
                sizing,
                pruned: earlier.pruned.max(workload.pruned()),
                ..earlier.clone()
            });
        }

        Some(Record {
            area: area.clone(),
            root: workload.lineage.as_ref().map(|it| it.root.clone()),
            uses_namespace,
            sizing,
            pruned: workload.pruned(),
        })
    }

    fn area_of(&self, workload: &Meta) -> Option<&Area> {
        let start = match &workload.lineage {
            Some(lineage) => &lineage.start,
            None => workload.place.source(),
        };
        let holds_it = |searched: &&SearchedArea| {
            let path = searched.path.as_ref();
            path.is_some_and(|path| paths::contains(path, start))
        };
        let searched = self.areas.iter().find(holds_it).or(self.areas.first());
        Some(&searched?.area)
    }
}
