//! A remedy that the engine has, tied to the place in the graph that its budget comes from.

use std::collections::HashMap;

use super::observe;
use crate::config::Config;
use crate::engine::plan::BudgetRemedy;
use crate::engine::{Environment, Options, Plan};
use crate::model::{Budget, Edit, FixMode, Meta, Sizes, Str, Subject, Way};
use crate::source::repo::Deployed;
use crate::source::repo::graph::NodeRef;

/// One environment of the run.
#[derive(Clone, Copy)]
pub struct Planned<'a> {
    pub environment: &'a Environment,
    pub plan: &'a Plan,
    /// `None` if it is not from a repo.
    pub deployed: Option<&'a Deployed>,
    /// Whether the run can change the files that its source was read from.
    pub is_editable: bool,
}

#[derive(Clone, Copy)]
pub struct Due<'a> {
    pub planned: Planned<'a>,
    pub wanted: &'a BudgetRemedy,
    /// `None` for a budget in the output directory, which is in no graph.
    pub site: Option<Site>,
}

/// A node of one of a view's graphs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub graph: usize,
    pub node: NodeRef,
}

/// Which ways may be taken at one point of a search.
#[derive(Clone, Copy)]
pub struct Consent {
    pub mode: FixMode,
    /// One value may turn several budgets off, so that is tried only once all else has been.
    pub may_delete: bool,
}

impl Consent {
    pub fn covers(self, way: &Way) -> bool {
        way.needs <= self.mode && (self.may_delete || !way.deletes())
    }
}

impl<'a> Due<'a> {
    /// The ways that may be taken and that go on from the edits made so far, best first.
    pub fn open_ways(self, consent: Consent, made: &[Edit]) -> impl Iterator<Item = &'a Way> {
        let ways = self.wanted.ways_in(consent.mode);
        ways.filter(move |way| consent.covers(way) && way.includes(made))
    }

    /// Whether the run is to make one of its ways.
    pub fn is_to_be_made(self, mode: FixMode) -> bool {
        self.planned.plan.takes_edits && self.wanted.ways_in(mode).next().is_some()
    }
}

impl<'a> Planned<'a> {
    /// The remedies whose budgets are in files, and that have something to try.
    pub fn remedies(self) -> impl Iterator<Item = &'a BudgetRemedy> {
        self.plan.remedies.iter().filter(|it| {
            it.is_wanted && !it.remedy.ways.is_empty() && it.budget.limit_at.file().is_some()
        })
    }

    /// The text of the budget's file, if that is in the output directory.
    pub fn stored_text(self, budget: &Budget) -> Option<&'a str> {
        let file = self
            .environment
            .stored
            .get(budget.limit_at.literal_file()?)?;
        Some(&file.text)
    }

    /// The workloads that a budget selects, with their sizes.
    pub fn pods_under(plan: &Plan, budget: &Subject) -> Vec<(Str, Sizes)> {
        let workloads = &plan.workloads;
        let start = workloads.partition_point(|it| it.workload.namespace < budget.namespace);
        let in_namespace = workloads[start..]
            .iter()
            .take_while(|it| it.workload.namespace == budget.namespace);
        let selected = in_namespace.filter(|outcome| outcome.budgets.contains(&budget.name));
        selected
            .map(|outcome| (outcome.workload.name.clone(), outcome.sizes))
            .collect()
    }
}

/// What a proof needs of the run.
#[derive(Clone, Copy)]
pub struct RunSettings<'a> {
    pub config: &'a Config,
    /// Those for a plan that previews.
    pub options: &'a Options,
    pub default_namespace: Option<&'a str>,
    /// The top of the checkout.
    pub top: &'a str,
}

impl RunSettings<'_> {
    /// An object of a node, as the engine knows it.
    pub fn subject(self, as_read: &Meta) -> Subject {
        observe::subject(as_read, self.default_namespace)
    }
}

/// For each object that some remedies would edit, their positions.
pub fn by_object<'r>(
    remedies: impl Iterator<Item = &'r BudgetRemedy>,
) -> HashMap<Subject, Vec<usize>> {
    let mut all = HashMap::<Subject, Vec<usize>>::new();
    for (position, wanted) in remedies.enumerate() {
        for edit in wanted.remedy.ways.iter().flat_map(|way| &way.edits) {
            let positions = all.entry(edit.object.clone()).or_default();
            if positions.last() != Some(&position) {
                positions.push(position);
            }
        }
    }
    all
}
