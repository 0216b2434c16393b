//! An edit that the engine wants, tied to the place in the graph that its budget comes from.

use crate::config::Config;
use crate::engine::plan::WantedEdit;
use crate::engine::{Environment, Options, Plan};
use crate::model::{Budget, Sizes, Str};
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
    pub edit: &'a WantedEdit,
    pub site: Site,
}

/// A node of one of a view's graphs.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Site {
    pub graph: usize,
    pub node: NodeRef,
}

impl<'a> Planned<'a> {
    /// A halted environment gets none, since nothing of it may be written.
    pub fn wanted_edits(self) -> &'a [WantedEdit] {
        if self.plan.is_halted {
            &[]
        } else {
            &self.plan.wanted_edits
        }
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
    pub fn pods_under(plan: &Plan, budget: &Budget) -> Vec<(Str, Sizes)> {
        let selected = plan.workloads.iter().filter(|outcome| {
            outcome.workload.namespace == budget.meta.namespace
                && outcome.budgets.contains(&budget.meta.name)
        });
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
    /// Whether a budget as a node has it is one that the engine has seen.
    pub fn is_same(self, as_read: &Budget, planned: &Budget) -> bool {
        as_read.meta.name == planned.meta.name
            && as_read.meta.namespace().or(self.default_namespace) == planned.meta.namespace()
    }
}
