//! Withdraws each generated budget whose name or file belongs to something else.

use std::collections::{HashMap, HashSet};

use index_vec::IndexVec;

use super::previous::PreviousBudget;
use super::{Decision, Generated, Skip};
use crate::engine::environment::Environment;
use crate::engine::inventory::WorkloadId;
use crate::model::{Budget, Key, Place};

/// `staying` are the budgets that stay whatever is decided. Of two workloads that want one name, the
/// one whose `previous` budget had that name keeps it.
pub fn withdraw<'a>(
    decisions: &mut IndexVec<WorkloadId, Decision>,
    environment: &Environment,
    staying: impl Iterator<Item = &'a Budget>,
    previous: &HashMap<Key, PreviousBudget>,
) {
    let workloads = &environment.inventory.workloads;
    let existing = ExistingNames::of(staying.filter(|it| !it.is_other_kind()));
    // A group's budget stays its own when its first member changes.
    let of_groups: HashSet<Key> = environment
        .inventory
        .budgets
        .iter()
        .filter(|budget| budget.is_for_group() && environment.owns_budget(budget))
        .map(|budget| budget.meta.key())
        .collect();
    let had_name = |id: WorkloadId, budget: &Generated| {
        let previous = previous.get(&workloads[id].meta.key());
        previous.is_some_and(|previous| previous.name == budget.name)
            || (budget.group.is_some() && of_groups.contains(&budget.key()))
    };

    let mut wanted: Vec<(WorkloadId, &Generated)> = decisions
        .iter_enumerated()
        .filter_map(|(id, decision)| Some((id, decision.generated()?)))
        .collect();
    wanted.sort_by_cached_key(|(id, budget)| !had_name(*id, budget));

    let mut given = foldhash::HashMap::default();
    let mut withdrawn = Vec::new();
    for (id, budget) in wanted {
        // A budget loses the name that it has only to one that is sure to take its place.
        let takes_name = |other: &&Budget| {
            !had_name(id, budget)
                || (other.meta.namespace() == budget.namespace()
                    && other.takes_effect_on(environment.version)
                    && !environment.owns_budget(other))
        };
        let used_at = existing
            .namesake_of(budget)
            .filter(takes_name)
            .map(|other| &other.meta.place)
            .or_else(|| given.get(&budget.key()).copied())
            .cloned()
            .or_else(|| is_file_taken(environment, budget).then(|| Place::in_file(&budget.path)));

        if let Some(used_at) = used_at {
            let name = budget.name.to_string();
            withdrawn.push((id, Skip::NameTaken { name, used_at }));
        } else {
            given.insert(budget.key(), &workloads[id].meta.place);
        }
    }

    for (id, skip) in withdrawn {
        decisions[id] = Decision::Skip(skip);
    }
}

/// Whether the budget's file exists, and holds something that this source did not generate. A
/// damaged file is reported as unreadable, which already keeps it from being overwritten.
fn is_file_taken(environment: &Environment, budget: &Generated) -> bool {
    // Nothing is written to another run's directory, so nothing there is in the way.
    let file = environment
        .stored
        .get(&*budget.path)
        .filter(|_| !environment.is_others);
    file.is_some_and(|file| {
        !environment.owns_file(file) && !file.is_damaged && !file.text.trim().is_empty()
    })
}

#[derive(Default)]
struct ExistingNames<'a> {
    by_namespace_and_name: HashMap<(Option<&'a str>, &'a str), &'a Budget>,
    by_name: HashMap<&'a str, &'a Budget>,
}

impl<'a> ExistingNames<'a> {
    fn of(budgets: impl Iterator<Item = &'a Budget>) -> Self {
        let mut names = Self::default();
        for budget in budgets {
            let meta = &budget.meta;
            names
                .by_namespace_and_name
                .insert((meta.namespace(), &meta.name), budget);
            names.by_name.insert(&meta.name, budget);
        }
        names
    }

    /// A budget that names no namespace may end up in any, so it clashes with its name in all of them.
    fn namesake_of(&self, budget: &Generated) -> Option<&'a Budget> {
        let name = budget.name.as_str();
        let in_namespace = |namespace| self.by_namespace_and_name.get(&(namespace, name)).copied();
        in_namespace(budget.namespace()).or_else(|| match budget.namespace() {
            None => self.by_name.get(name).copied(),
            Some(_) => in_namespace(None),
        })
    }
}
