//! Which budget selects which pods, and how many evictions that allows.

mod evictions;
mod index;
mod share;

use std::collections::BTreeSet;

use index_vec::{IndexVec, define_index_type, index_vec};

use super::inventory::{BudgetId, WorkloadId};
use crate::model::{Budget, Selector, Workload};
pub use evictions::{Block, SelectedPods};
pub use index::PodIndex;
pub use share::Share;

/// A budget selects these pods of a workload.
#[derive(Clone, Debug)]
pub struct Match {
    pub workload: WorkloadId,
    pub share: Share,
}

/// A budget does not select a workload as it was read, but may do so in a cluster.
#[derive(Clone, Copy, Debug)]
pub struct PossibleMatch {
    pub workload: WorkloadId,
    pub doubt: MatchDoubt,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatchDoubt {
    /// One of the two names no namespace.
    Namespace,
    /// The budget asks for labels that an operator may add to the pods.
    RuntimeLabels,
    /// The budget is a template, which may or may not be applied.
    Template,
}

/// What one budget selects.
#[derive(Clone, Debug, Default)]
pub struct Matches {
    pub certain: Vec<Match>,
    pub possible: Vec<PossibleMatch>,
}

define_index_type! {
    pub struct SelectionId = u32;
}

/// Budgets that have the same selector share their matches, which would otherwise number the product
/// of budgets and workloads.
#[derive(Clone, Debug)]
struct Selection {
    matches: Matches,
    budgets: Vec<BudgetId>,
}

/// The selections that a workload is in, each with its position among their matches.
#[derive(Clone, Debug, Default)]
struct Selected {
    certainly: Vec<(SelectionId, usize)>,
    possibly: Vec<(SelectionId, MatchDoubt)>,
}

/// The matches between a list of budgets and an environment's workloads, from either side.
#[derive(Clone, Debug)]
pub struct Coverage {
    selections: IndexVec<SelectionId, Selection>,
    of_budget: IndexVec<BudgetId, SelectionId>,
    of_workload: IndexVec<WorkloadId, Selected>,
}

impl Coverage {
    /// Each budget's id is its position in `budgets`.
    pub fn new<'b>(index: &PodIndex, budgets: impl IntoIterator<Item = &'b Budget>) -> Self {
        let mut coverage = Self {
            selections: IndexVec::new(),
            of_budget: IndexVec::new(),
            of_workload: index_vec![Selected::default(); index.workloads.len()],
        };
        let mut known = foldhash::HashMap::default();
        for budget in budgets {
            let key = (
                budget.meta.namespace(),
                &budget.selector,
                budget.is_template,
                budget.operator.is_some(),
            );
            let selection = *known
                .entry(key)
                .or_insert_with(|| coverage.add(matches_of(index, budget)));
            coverage.selections[selection]
                .budgets
                .push(coverage.of_budget.push(selection));
        }
        coverage
    }

    fn add(&mut self, matches: Matches) -> SelectionId {
        let id = self.selections.next_idx();
        for (position, certain) in matches.certain.iter().enumerate() {
            self.of_workload[certain.workload]
                .certainly
                .push((id, position));
        }
        for possible in &matches.possible {
            self.of_workload[possible.workload]
                .possibly
                .push((id, possible.doubt));
        }
        self.selections.push(Selection {
            matches,
            budgets: Vec::new(),
        })
    }

    pub fn of_budget(&self, id: BudgetId) -> &Matches {
        &self.selections[self.of_budget[id]].matches
    }

    /// The budgets that select any of the workload's pods, and which pods.
    pub fn budgets_on(&self, id: WorkloadId) -> impl Iterator<Item = (BudgetId, &Share)> {
        self.of_workload[id]
            .certainly
            .iter()
            .flat_map(|&(selection, position)| {
                let Selection { matches, budgets } = &self.selections[selection];
                budgets
                    .iter()
                    .map(move |budget| (*budget, &matches.certain[position].share))
            })
    }

    /// The budgets that may select it in a cluster.
    pub fn budgets_possibly_on(
        &self,
        id: WorkloadId,
    ) -> impl Iterator<Item = (BudgetId, MatchDoubt)> {
        self.of_workload[id]
            .possibly
            .iter()
            .flat_map(|&(selection, doubt)| {
                self.selections[selection]
                    .budgets
                    .iter()
                    .map(move |budget| (*budget, doubt))
            })
    }

    /// It is the same for two workloads that the same budgets select.
    pub fn selections_of(&self, id: WorkloadId) -> Vec<SelectionId> {
        self.of_workload[id]
            .certainly
            .iter()
            .map(|(selection, _)| *selection)
            .collect()
    }
}

impl Matches {
    pub fn has_doubt(&self, doubt: MatchDoubt) -> bool {
        self.possible.iter().any(|possible| possible.doubt == doubt)
    }
}

fn matches_of(index: &PodIndex, budget: &Budget) -> Matches {
    let mut matches = Matches::default();
    let Some(selector) = &budget.selector else {
        return matches;
    };
    let same_namespace = index.workloads.in_namespace(budget.meta.namespace());
    let possibly_same = index
        .workloads
        .possibly_in_namespace(budget.meta.namespace());
    let possible = |workload, doubt| PossibleMatch { workload, doubt };

    for (workload, share) in index.select(selector, same_namespace.clone()) {
        if budget.is_template {
            matches
                .possible
                .push(possible(workload, MatchDoubt::Template));
        } else {
            matches.certain.push(Match { workload, share });
        }
    }
    for (workload, _) in index.select(selector, possibly_same.clone()) {
        let doubt = if budget.is_template {
            MatchDoubt::Template
        } else {
            MatchDoubt::Namespace
        };
        matches.possible.push(possible(workload, doubt));
    }
    if budget.is_template
        || budget.operator.is_some()
        || !matches.certain.is_empty()
        || !matches.possible.is_empty()
    {
        return matches;
    }

    // The budget selects nothing. It may be waiting for a label such as `role=primary`.
    for scope in [same_namespace, possibly_same] {
        let mut candidates: BTreeSet<WorkloadId> = index
            .with_selector_within(selector, scope.clone())
            .into_iter()
            .collect();
        candidates.extend(index.with_operator_labels(selector, scope));
        for workload in candidates {
            if may_gain_labels(&index.workloads[workload], selector) {
                matches
                    .possible
                    .push(possible(workload, MatchDoubt::RuntimeLabels));
            }
        }
    }
    matches
}

/// Whether the selector misses the workload only for labels that its pod template lacks. Live pods
/// show which labels were really added, and roles which values a label gets, so then there is no doubt.
fn may_gain_labels(workload: &Workload, selector: &Selector) -> bool {
    workload.live.is_empty()
        && selector.requirements().iter().all(|it| {
            workload
                .roles
                .iter()
                .all(|role| role.labels.get(&it.key) == workload.labels.get(&it.key))
        })
        && selector.requirements().iter().all(|requirement| {
            let value = workload.label_value(&workload.labels, &requirement.key);
            value.is_none() || requirement.matches(value)
        })
}
