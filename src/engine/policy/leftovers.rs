//! How a budget that is held back, and the budgets of the workloads that can be seen, keep out of
//! each other's way. No pod may be under two, whether it can be seen or not.

use std::collections::{BTreeMap, HashSet};

use super::pruning::Hold;
use crate::engine::coverage::{Match, PodIndex};
use crate::engine::environment::{Environment, StoredBudget, StoredFile};
use crate::engine::inventory::{WorkloadId, Workloads};
use crate::model::{Class, Key, Limit, Meta, Place, Selector, Sizes, Workload};

/// The line of a generated file below which its selector is written.
pub const SELECTOR_LINE: &str = "\n  selector:\n";

/// The start of the line that holds its count.
pub const MIN_AVAILABLE_LINE: &str = "\n  minAvailable: ";

/// What must become of a held budget so that some workloads can have budgets of their own.
pub enum Fit {
    AsItIs,
    /// That workload's selector matches every pod that the held budget does.
    ReplacedBy(WorkloadId),
    /// With this selector it loses only the pods that those workloads' selectors match.
    Narrowed(Selector),
    /// Any change could cost pods that cannot be seen their budget.
    Overlaps,
}

/// The workloads that a stored budget selects.
pub fn matches_of(index: &PodIndex, budget: &StoredBudget) -> Vec<Match> {
    let Some(selector) = &budget.selector else {
        return Vec::new();
    };
    let namespace = index.workloads.in_namespace(budget.namespace.as_deref());
    let as_match = |(workload, share)| Match { workload, share };
    index.select(selector, namespace).map(as_match).collect()
}

/// `others` are workloads that the budget selects.
pub fn fit(
    index: &PodIndex,
    file: &StoredFile,
    budget: &StoredBudget,
    others: &[WorkloadId],
) -> Fit {
    let Some(held) = budget.selector.as_ref().filter(|_| !others.is_empty()) else {
        return Fit::AsItIs;
    };

    let mut narrowed = held.clone();
    let mut is_exact = file.generated.len() == 1 && file.text.contains(SELECTOR_LINE);
    for &id in others {
        let theirs = index.workloads[id].selector.requirements().iter();
        let extra: Vec<_> = theirs
            .filter(|it| !held.requirements().contains(it))
            .collect();
        match extra[..] {
            [] => return Fit::ReplacedBy(id),
            [only] => narrowed.add(only.negated()),
            // A selector cannot say "not both of these".
            _ => is_exact = false,
        }
    }

    if is_exact {
        Fit::Narrowed(narrowed)
    } else {
        Fit::Overlaps
    }
}

/// What a held `minAvailable` can become when nothing is known of its workload's size or settings. One pod
/// at a time never blocks, and is never weaker. `None` for a kind that may lack the scale that this needs.
pub fn limit_for_any_size(file: &StoredFile, budget: &StoredBudget) -> Option<Limit> {
    let has_scale = Class::of_scalable(&budget.workload.kind) != Class::Replicated;
    let can_change = file.generated.len() == 1 && file.text.contains(MIN_AVAILABLE_LINE);
    (has_scale && can_change).then_some(Limit::ONE_AT_A_TIME)
}

/// What the decisions must know of the files that are held back.
pub struct Leftovers<'a> {
    /// The namespace and name of each budget that stays just as it is, and so still covers its pods.
    pub covering: HashSet<(Option<&'a str>, &'a str)>,
    /// The same for those that keep their names.
    pub named: HashSet<(Option<&'a str>, &'a str)>,
    /// A stand-in for each workload that was not seen, with the pod labels that its budget implies.
    pub unseen: Workloads,
}

impl<'a> Leftovers<'a> {
    pub fn of(environment: &'a Environment, index: &PodIndex, held: &BTreeMap<&str, Hold>) -> Self {
        let (mut covering, mut named) = (HashSet::new(), HashSet::new());
        let mut unseen = Vec::new();
        for (path, hold) in held {
            let file = &environment.stored[*path];
            for budget in &file.generated {
                let name = (budget.namespace.as_deref(), budget.name.as_str());
                let fit = fit(index, file, budget, &other_workloads(index, budget));
                if hold.is_firm() || matches!(fit, Fit::Overlaps) {
                    covering.insert(name);
                }
                if hold.is_firm() || !matches!(fit, Fit::ReplacedBy(_)) {
                    named.insert(name);
                }
                if index.workloads.find(budget.workload_key()).is_none() {
                    unseen.extend(stand_in(path, budget));
                }
            }
        }

        Self {
            covering,
            named,
            unseen: Workloads::new(unseen),
        }
    }
}

/// The workloads, besides its own, that the budget selects and that could get one.
fn other_workloads(index: &PodIndex, budget: &StoredBudget) -> Vec<WorkloadId> {
    let is_other = |id: &WorkloadId| {
        let workload = &index.workloads[*id];
        workload.class.takes_budget() && workload.meta.key() != budget.workload_key()
    };
    let matches = matches_of(index, budget).into_iter();
    matches
        .map(|matched| matched.workload)
        .filter(is_other)
        .collect()
}

fn stand_in(path: &str, budget: &StoredBudget) -> Option<Workload> {
    let selector = budget.selector.clone()?;
    let Key { kind, name, .. } = budget.workload_key();
    let meta = Meta::new(
        "",
        kind,
        budget.namespace.clone(),
        name,
        Place::in_file(path),
    );
    let workload = Workload::new(
        meta,
        Class::of_scalable(kind),
        selector.match_labels(),
        Sizes::fixed(1),
    );
    Some(Workload {
        selector,
        ..workload
    })
}
