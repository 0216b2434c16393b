//! What `selects-nothing` and `unverified-budget` share: the budgets that select no pod, and
//! whether their pods may only be out of sight.

use super::{Fault, RuleContext};
use crate::engine::coverage::MatchDoubt;
use crate::engine::inventory::BudgetId;
use crate::model::{Budget, Place};

/// The budgets that select no pod, where no third rule says why.
pub fn budgets<'a>(context: &'a RuleContext<'a>) -> impl Iterator<Item = (BudgetId, &'a Budget)> {
    context.budgets().filter(|(id, budget)| {
        let has_other_rule = context.fault(*id) == Some(&Fault::Invalid)
            || budget.is_template
            || context.hold(*id).is_some()
            || budget
                .operator
                .as_ref()
                .is_some_and(|it| !it.copies_selector)
            || context.fault(*id) == Some(&Fault::SyncFailed)
            || context.analysis.environment.owns_budget(budget)
            || context
                .matches_of_budget(*id)
                .has_doubt(MatchDoubt::Namespace);
        !context.selects_any_pod(*id) && !has_other_rule
    })
}

/// Something that may be making the budget's pods unseen: its place, and a note about it.
pub fn hidden_pods<'a>(context: &'a RuleContext, budget: &Budget) -> Option<(&'a Place, String)> {
    // With no selector, a budget would not select those pods either.
    budget.selector.as_ref()?;
    let analysis = context.analysis;
    let namespace = &budget.meta.namespace;

    let elsewhere = analysis
        .environment
        .search
        .hub_gaps
        .iter()
        .filter(|gap| gap.namespace().is_none());
    for gap in analysis.gaps.iter().chain(elsewhere) {
        if gap.probably_hides(namespace.as_deref()) {
            return Some((&gap.place, "this source was not read".to_owned()));
        }
    }

    // A cluster shows every pod, whatever made it.
    if analysis.environment.is_cluster {
        return None;
    }
    let resources = &analysis.inventory().custom_resources;
    let resource = match namespace {
        Some(_) => resources.get(namespace)?,
        None => resources.values().next()?,
    };
    Some((
        &resource.place,
        format!("{} may make pods", resource.title()),
    ))
}
