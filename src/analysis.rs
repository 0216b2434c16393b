//! The pure core's front door: from an environment to decisions, changes and findings.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::config::{Config, Layer, Settings};
use crate::coverage::{Coverage, PodIndex};
use crate::environment::{Environment, StoredFile};
use crate::evictions::Load;
use crate::inventory::Inventory;
use crate::model::{Budget, Gap, GapKind, Meta, Origin, Workload};
use crate::plan::prune::{self, Hold};
use crate::policy::{Decision, Generated, Policy};

/// What the command line asks of the core.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Empty for all.
    pub namespaces: Vec<String>,
    pub fix: bool,
    pub allow_prune: bool,
    pub owner_references: bool,
    /// The output goes to a branch of its own, which Flux or Argo CD syncs.
    pub is_synced_branch: bool,
}

impl Options {
    pub fn covers(&self, namespace: Option<&str>) -> bool {
        self.namespaces.is_empty() || self.namespaces.iter().any(|wanted| Some(wanted.as_str()) == namespace)
    }

    pub fn covers_file(&self, file: &StoredFile) -> bool {
        file.generated.iter().all(|earlier| self.covers(earlier.namespace.as_deref()))
    }

    /// A gap that names no namespace may hide objects of any.
    fn covers_gap(&self, gap: &Gap) -> bool {
        gap.namespace.is_none() || self.covers(gap.namespace.as_deref())
    }
}

pub struct Analysis<'a> {
    pub environment: &'a Environment,
    pub config: &'a Config,
    pub options: &'a Options,
    pub index: PodIndex<'a>,
    /// Of the inventory's budgets.
    pub coverage: Coverage,
    /// For each workload; `None` where its annotations have an error.
    pub settings: Vec<Option<Settings>>,
    pub decisions: Vec<Decision>,
    pub held: BTreeMap<&'a str, Hold>,
    /// The source's gaps and the errors in settings, as far as they touch this run's namespaces.
    pub gaps: Vec<Gap>,
    namespaces: HashMap<&'a str, Layer>,
}

impl<'a> Analysis<'a> {
    pub fn new(environment: &'a Environment, config: &'a Config, options: &'a Options) -> Self {
        let inventory = &environment.inventory;
        let index = PodIndex::new(&inventory.workloads);
        let coverage = Coverage::new(&index, &inventory.budgets.iter().collect::<Vec<_>>());
        let mut gaps = inventory.gaps.clone();
        let mut layer_of = |meta: &Meta| Layer::from_annotations(meta).map_err(|gap| gaps.push(*gap)).ok();
        let namespaces: HashMap<_, _> =
            inventory.namespaces.values().filter_map(|meta| Some((meta.name.as_str(), layer_of(meta)?))).collect();
        inventory.budgets.iter().for_each(|budget| drop(layer_of(&budget.meta)));
        let resolve = |workload: &Workload| {
            let namespace = workload.meta.namespace().and_then(|name| namespaces.get(name));
            Some(Settings::resolve(config, &workload.meta, Some(workload), namespace, &layer_of(&workload.meta)?))
        };
        let settings: Vec<_> = inventory.workloads.iter().map(resolve).collect();

        let is_complete = !gaps.iter().any(|gap| gap.kind == GapKind::Unreadable && options.covers_gap(gap));
        let mut held = prune::held(environment, options, is_complete);
        // After a rename, the old budget may be blocking pods that are in plain sight. That is no doubt.
        for (budget, members) in inventory.budgets.iter().zip(&coverage.members) {
            if let Some(path) = budget.meta.place.file().filter(|path| held.get(path) == Some(&Hold::NotVisible))
                && Load::new(budget.limit, members, &inventory.workloads).block().is_some()
            {
                held.remove(path);
            }
        }
        let held_files = held.keys().filter_map(|path| environment.stored.get(*path));
        let held_names: HashSet<_> =
            held_files.flat_map(|file| &file.generated).map(|earlier| (&earlier.namespace, &earlier.name)).collect();
        let stays = |budget: &Budget| {
            !budget.is_from(&environment.writer) || held_names.contains(&(&budget.meta.namespace, &budget.meta.name))
        };
        let stays: Vec<bool> = inventory.budgets.iter().map(stays).collect();
        let policy = Policy {
            environment,
            index: &index,
            coverage: &coverage,
            stays: &stays,
            owner_references: options.owner_references,
        };
        let decisions = policy.decide(&settings, &mut gaps);
        gaps.retain(|gap| options.covers_gap(gap));
        Self { environment, config, options, index, coverage, settings, decisions, held, gaps, namespaces }
    }

    pub fn inventory(&self) -> &'a Inventory {
        &self.environment.inventory
    }

    pub fn is_complete(&self) -> bool {
        self.gaps.iter().all(|gap| gap.kind != GapKind::Unreadable)
    }

    /// The workloads in this run's namespaces, with their positions.
    pub fn workloads(&self) -> impl Iterator<Item = (usize, &'a Workload)> {
        let all = self.inventory().workloads.iter().enumerate();
        all.filter(|(_, workload)| workload.class.takes_budget() && self.options.covers(workload.meta.namespace()))
    }

    pub fn generated(&self) -> impl Iterator<Item = (usize, &Generated)> {
        self.workloads().filter_map(|(index, _)| Some((index, self.decisions[index].generated()?)))
    }

    pub fn reason(&self, workload: usize) -> String {
        self.decisions[workload].reason(&self.inventory().workloads[workload], self.inventory())
    }

    /// The settings of an object other than a workload, of which only `ignore` matters.
    pub fn settings_of(&self, meta: &Meta) -> Settings {
        let namespace = meta.namespace().and_then(|name| self.namespaces.get(name));
        Settings::resolve(self.config, meta, None, namespace, &Layer::from_annotations(meta).unwrap_or_default())
    }

    /// The budgets that there will be once the plan is applied and synced with pruning.
    /// `edited` holds the hand-written ones that change, by their position in the inventory.
    pub fn budgets_after<'s>(&'s self, edited: &'s BTreeMap<usize, Budget>) -> Vec<&'s Budget> {
        let mut budgets: Vec<&Budget> = self.generated().map(|(_, generated)| &generated.budget).collect();
        let replaced: HashSet<_> = budgets.iter().map(|budget| budget.meta.key()).collect();
        let remains = |budget: &Budget| match &*budget.meta.place.origin {
            _ if !budget.is_from(&self.environment.writer) || !self.options.covers(budget.meta.namespace()) => true,
            _ if replaced.contains(&budget.meta.key()) => false,
            // Outside the output directory, even our own file is never deleted.
            Origin::File(path) => self.held.contains_key(path.as_str()) || !self.environment.stored.contains_key(path),
            _ => false,
        };
        let staying = self.inventory().budgets.iter().enumerate().filter(|(_, budget)| remains(budget));
        budgets.extend(staying.map(|(index, budget)| edited.get(&index).unwrap_or(budget)));
        budgets
    }
}
