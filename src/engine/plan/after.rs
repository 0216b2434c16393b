//! The budgets that there will be once the plan is applied, and synced with pruning.

use std::collections::{BTreeMap, HashSet};

use crate::engine::inventory::BudgetId;
use crate::engine::policy::Analysis;
use crate::model::{Budget, Edit, Key};

/// The budgets that the plan writes.
pub struct Changed {
    generated: Vec<Budget>,
    amended: BTreeMap<BudgetId, Budget>,
}

impl Changed {
    pub fn of(analysis: &Analysis) -> Self {
        Self {
            generated: analysis.generated().map(|(_, it)| it.to_budget()).collect(),
            amended: amended(analysis),
        }
    }
}

/// The new form of each held budget that is amended.
fn amended(analysis: &Analysis) -> BTreeMap<BudgetId, Budget> {
    let mut amended = BTreeMap::new();
    for (id, budget) in analysis.inventory().budgets.iter_enumerated() {
        if let Some(amendment) = analysis.pruning.amended.get(budget.meta.place.source()) {
            let mut budget = budget.clone();
            budget.selector = amendment.selector.clone().or(budget.selector);
            budget.limit = amendment.limit.or(budget.limit);
            amended.insert(id, budget);
        }
    }
    amended
}

/// The edits to each generated budget that the plan changes, in the order of their names.
pub fn edits(analysis: &Analysis) -> Vec<Vec<Edit>> {
    let changed = Changed::of(analysis);
    let mut forms = BTreeMap::<Key, (Option<&Budget>, Option<&Budget>)>::new();
    for old in &analysis.inventory().budgets {
        forms.entry(old.meta.key()).or_default().0 = Some(old);
    }
    for new in budgets(analysis, &changed) {
        forms.entry(new.meta.key()).or_default().1 = Some(new);
    }
    let all = forms
        .into_values()
        .map(|(old, new)| Edit::between(old, new));
    all.filter(|edits| !edits.is_empty()).collect()
}

pub fn budgets<'a>(analysis: &'a Analysis, changed: &'a Changed) -> Vec<&'a Budget> {
    if analysis.environment.is_others {
        return analysis.inventory().budgets.iter().collect();
    }
    let mut budgets = Vec::from_iter(&changed.generated);
    let generated: HashSet<Key> = budgets.iter().map(|budget| budget.meta.key()).collect();

    for (id, budget) in analysis.inventory().budgets.iter_enumerated() {
        if remains(analysis, budget, &generated) {
            budgets.push(changed.amended.get(&id).unwrap_or(budget));
        }
    }
    budgets
}

/// Whether a budget that exists now is neither replaced nor pruned.
fn remains(analysis: &Analysis, budget: &Budget, generated: &HashSet<Key>) -> bool {
    let environment = analysis.environment;
    if !environment.owns_budget(budget) || !analysis.may_change(&budget.meta) {
        return true;
    }
    if generated.contains(&budget.meta.key()) {
        return false;
    }
    // Outside the output directory, even our own file is never deleted.
    let is_kept =
        |path| analysis.pruning.held.contains_key(path) || !environment.stored.contains_key(path);
    budget.meta.place.literal_file().is_some_and(is_kept)
}
