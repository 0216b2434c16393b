//! The budgets that would differ once the generated ones and the findings' fixes were applied.

use std::collections::BTreeMap;

use super::after;
use crate::engine::policy::Analysis;
use crate::engine::rules::{self, RuleContext};
use crate::model::{Budget, Fix, Key};

#[derive(Clone, Debug)]
pub enum Suggestion {
    Add(Budget),
    /// With the budget's new form.
    Change(Budget),
    Remove(Budget),
}

impl Suggestion {
    pub fn budget(&self) -> &Budget {
        let (Self::Add(budget) | Self::Change(budget) | Self::Remove(budget)) = self;
        budget
    }
}

pub fn of(analysis: &Analysis) -> Vec<Suggestion> {
    let amended = after::amended(analysis);
    let planned = after::budgets(analysis, &amended);
    let mut wanted: BTreeMap<Key, Budget> = planned
        .iter()
        .map(|it| (it.meta.key(), (*it).clone()))
        .collect();

    let findings = rules::run(&RuleContext::with_budgets(analysis, planned));
    for finding in &findings {
        if let (Some(object), Some(fix)) = (&finding.object, &finding.fix)
            && let Some(budget) = wanted.get_mut(&object.key())
        {
            apply(fix, budget);
        }
    }

    let mut suggestions = Vec::new();
    for budget in &analysis.inventory().budgets {
        match wanted.remove(&budget.meta.key()) {
            Some(new) if new.same_spec(budget) => {}
            Some(new) => suggestions.push(Suggestion::Change(new)),
            None => suggestions.push(Suggestion::Remove(budget.clone())),
        }
    }
    suggestions.extend(wanted.into_values().map(Suggestion::Add));
    suggestions
}

fn apply(fix: &Fix, budget: &mut Budget) {
    match (fix, &mut budget.selector) {
        (Fix::Limit(limit), _) => budget.limit = Some(*limit),
        (Fix::AlwaysAllow, _) => budget.always_allow = true,
        (Fix::Require(requirement), Some(selector)) => selector.add(requirement.clone()),
        (Fix::Require(_), None) => {}
    }
}
