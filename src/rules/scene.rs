//! A set of budgets over an environment's workloads: what the rules look at.

use crate::analysis::Analysis;
use crate::coverage::Coverage;
use crate::evictions::{Block, Load};
use crate::finding::Rule;
use crate::model::{Budget, Origin, Workload};
use crate::paths;
use crate::policy::strategy;

/// The first thing that is wrong with a budget.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Invalid,
    RemovedApi,
    Unscalable,
    Blocks(Block),
}

/// The budgets as they are, or as they will be after the plan.
pub struct Scene<'a> {
    pub analysis: &'a Analysis<'a>,
    pub coverage: &'a Coverage,
    budgets: Vec<&'a Budget>,
    faults: Vec<Option<Fault>>,
}

impl<'a> Scene<'a> {
    pub fn now(analysis: &'a Analysis<'a>) -> Self {
        Self::new(analysis, analysis.inventory().budgets.iter().collect(), &analysis.coverage)
    }

    pub fn new(analysis: &'a Analysis<'a>, budgets: Vec<&'a Budget>, coverage: &'a Coverage) -> Self {
        let mut scene = Self { analysis, coverage, budgets, faults: Vec::new() };
        scene.faults = scene.budgets().map(|(index, budget)| scene.first_fault(index, budget)).collect();
        scene
    }

    fn first_fault(&self, index: usize, budget: &Budget) -> Option<Fault> {
        if budget.defect.is_some() {
            Some(Fault::Invalid)
        } else if !budget.is_template && !self.analysis.environment.version.serves(budget.api) {
            Some(Fault::RemovedApi)
        } else if self.load(index).unscalable().is_some() {
            Some(Fault::Unscalable)
        } else {
            self.block(index).map(Fault::Blocks)
        }
    }

    pub fn budget(&self, index: usize) -> &'a Budget {
        self.budgets[index]
    }

    pub fn budgets(&self) -> impl Iterator<Item = (usize, &'a Budget)> {
        self.budgets.iter().copied().enumerate()
    }

    pub fn budgets_on(&self, workload: usize) -> impl Iterator<Item = (usize, &'a Budget)> {
        self.coverage.budgets[workload].iter().map(|(index, _)| (*index, self.budgets[*index]))
    }

    /// The budgets with this fault.
    pub fn with_fault(&self, fault: Fault) -> impl Iterator<Item = (usize, &'a Budget)> {
        self.budgets().filter(move |(index, _)| self.fault(*index) == Some(&fault))
    }

    pub fn workload(&self, index: usize) -> &'a Workload {
        &self.analysis.inventory().workloads[index]
    }

    pub fn fault(&self, index: usize) -> Option<&Fault> {
        self.faults[index].as_ref()
    }

    /// Whether the API server would hold the budget.
    pub fn is_served(&self, index: usize) -> bool {
        !matches!(self.fault(index), Some(Fault::Invalid | Fault::RemovedApi))
    }

    pub fn load(&self, index: usize) -> Load<'a> {
        Load::new(self.budgets[index].limit, &self.coverage.members[index], &self.analysis.inventory().workloads)
    }

    /// Whether the budget blocks so that eviction-autoscaler adds a pod first.
    pub fn is_surging(&self, index: usize) -> bool {
        let budget = self.budgets[index];
        let by_strategy = match (&self.coverage.members[index][..], budget.limit) {
            ([only], Some(limit)) => {
                let settings = self.analysis.settings[only.workload].as_ref();
                settings.is_some_and(|settings| strategy::surges_past(limit, self.workload(only.workload), settings))
            }
            _ => false,
        };
        by_strategy || budget.meta.annotation("ownedBy") == Some("EvictionAutoScaler")
    }

    /// The sizes at which the budget blocks, unless it does so on purpose.
    pub fn block(&self, index: usize) -> Option<Block> {
        self.load(index).block().filter(|_| !self.is_surging(index))
    }

    /// Whether every pod may go at once, at every size of 2 or more.
    pub fn protects_nothing(&self, index: usize) -> bool {
        let load = self.load(index);
        // The pods that must stay only grow with the size, so the highest decides.
        let highest = *load.sizes().end();
        let pods = load.pods_at(highest).healthy;
        self.fault(index).is_none() && load.is_countable() && pods >= 2 && load.allowed_at(highest) >= pods
    }

    /// The budgets that share one of the workload's pods with another.
    pub fn overlapping(&self, workload: usize) -> Vec<usize> {
        let exists = |entry: &&(usize, _)| self.budgets[entry.0].defect.is_none();
        let on_it = || self.coverage.budgets[workload].iter().filter(exists);
        let size = self.workload(workload).sizes.max;
        let meets_another = |(index, share): &&(usize, crate::coverage::Share)| {
            on_it().any(|(other, theirs)| {
                self.budgets[*other].meta.name != self.budgets[*index].meta.name && share.meets(theirs, size)
            })
        };
        on_it().filter(meets_another).map(|(index, _)| *index).collect()
    }

    /// Whether the budget is this source's own, in a file outside the output directory, which is never pruned.
    pub fn is_stray(&self, budget: &Budget) -> bool {
        let environment = self.analysis.environment;
        budget.is_from(&environment.writer)
            && matches!(&*budget.meta.place.origin, Origin::File(path) if !paths::contains(&environment.out, path))
    }

    /// How to get a generated budget brought up to date or removed; `None` for a hand-written one.
    pub fn renewal(&self, budget: &Budget) -> Option<String> {
        let (writer, environment) = (budget.writer.as_ref()?, self.analysis.environment);
        Some(match budget.meta.place.file().and_then(|path| self.analysis.held.get(path)) {
            Some(hold) => {
                format!("it is kept, because {}; if its workload is really gone, pass `--allow-prune`", hold.reason())
            }
            None if self.is_stray(budget) => format!(
                "it is outside {}, so pdbops leaves it; delete it, or pass the `--out` that it was written with",
                environment.out
            ),
            None if *writer == environment.writer => {
                "run `pdbops write` or `push`, and sync the result with pruning".to_owned()
            }
            None => {
                format!("pdbops generated it from source `{writer}`; run that again, and sync the result with pruning")
            }
        })
    }

    pub fn workload_ignores(&self, workload: usize, rule: Rule) -> bool {
        self.analysis.settings[workload].as_ref().is_some_and(|settings| settings.ignore.contains(&rule))
    }

    /// Whether the rule is off, or ignored on the budget or on every workload that it selects.
    pub fn is_silenced(&self, index: usize, rule: Rule) -> bool {
        let members = &self.coverage.members[index];
        self.analysis.config.severity(rule).is_none()
            || self.analysis.settings_of(&self.budgets[index].meta).ignore.contains(&rule)
            || (!members.is_empty() && members.iter().all(|member| self.workload_ignores(member.workload, rule)))
    }
}
