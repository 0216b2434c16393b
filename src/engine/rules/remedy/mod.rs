//! Works out the one [`Remedy`] for a budget that blocks. Who writes the budget decides it.
//!
//! For a budget that a person, a chart or a known operator writes, [`ways`] lists what would do, with the
//! numbers of [`limits`] and the [`costs`] of each. [`obstacles`] says what keeps pdbops from editing it, and
//! [`words`] makes the help from all that.

mod costs;
mod generated;
mod limits;
mod obstacles;
mod traced;
mod ways;
mod words;

use super::{Fault, RuleContext, blocked_now, sync_failed, unhealthy_pods_block, unscalable_pods};
use crate::engine::inventory::BudgetId;
use crate::engine::options::Outcome;
use crate::model::{Author, Budget, Remedy, RuleId};
pub use generated::for_missing_budget;
pub use limits::recommended;
pub use traced::how_to_sync;
pub use words::{for_operator, to_tighten};

/// What a remedy is needed for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Problem {
    /// Its number or its selector allows no eviction, as this rule reports.
    Spec(RuleId),
    /// Its status allows none, though its spec would with healthy pods.
    BlockedNow,
    /// Pods that crash could block, and the config asks for more than a note of that.
    CouldBlock,
}

/// `None` if the budget needs none.
pub(super) fn for_budget(context: &RuleContext, id: BudgetId) -> Option<Remedy> {
    let budget = context.budget(id);
    if let Some(hold) = context.hold(id) {
        let obstacle = hold
            .trouble
            .as_ref()
            .map(|_| "it blocks on purpose".to_owned());
        let remedy = Remedy::manual(&hold.help).by(Author::Controller);
        return Some(Remedy { obstacle, ..remedy });
    }

    let problem = problem(context, id);
    if (problem.is_some() || budget.is_managed())
        && let Some(remedy) = traced::from_repo(context, id, problem.is_some())
    {
        return Some(remedy);
    }
    let is_unready = problem == Some(Problem::BlockedNow) && context.has_unready_pods(id);
    if budget.is_generated() && !is_unready {
        return problem.and(context.remedy_for_generated(id));
    }
    let is_kept_by_others = budget.is_generated() || !context.is_editable_by_hand(id);
    if is_kept_by_others && is_unready {
        return Some(Remedy::manual(words::find_unready_pods(budget)).by(author(budget)));
    }
    if is_kept_by_others {
        return problem.and(for_operator(budget));
    }

    let mut remedy = Remedy::default().by(author(budget));
    // An annotation asks for the number that a generated budget would have, with no flag.
    let managed = budget.is_managed().then(|| ways::for_managed(context, id));
    match (managed, problem) {
        (Some(Ok(Some(way))), _) => remedy.ways = vec![way],
        (Some(Err(obstacle)), None) => remedy.obstacle = Some(obstacle.to_string()),
        (_, Some(problem)) => remedy.ways = ways::for_problem(context, id, problem),
        (_, None) => return None,
    }
    if remedy.obstacle.is_none() {
        remedy.obstacle = obstacles::first(context, id, &remedy, problem).map(|it| it.to_string());
    }

    let outcome = context.outcome(&budget.meta);
    let all_ways = remedy.ways.clone();
    if let Some(outcome) = outcome {
        take_in(outcome, &mut remedy);
    }
    remedy.help = words::help(context, id, &remedy, &all_ways, outcome);
    Some(remedy)
}

/// Whether the user wants to hear of the budget's problem. One that is ignored is meant, and is left alone.
pub fn is_wanted(context: &RuleContext, id: BudgetId) -> bool {
    let is_ignored = problem(context, id).is_some_and(|it| context.budget_ignores(id, it.rule()));
    !is_ignored || context.budget(id).is_managed()
}

fn problem(context: &RuleContext, id: BudgetId) -> Option<Problem> {
    match (context.fault(id), context.unwanted_block(id)) {
        (Some(Fault::Unscalable), _) => Some(Problem::Spec(unscalable_pods::RULE.id)),
        (Some(Fault::SyncFailed), _) => Some(Problem::Spec(sync_failed::RULE.id)),
        (_, Some(block)) => Some(Problem::Spec(block.rule())),
        _ if blocked_now::applies(context, id) => Some(Problem::BlockedNow),
        _ => unhealthy_pods_block::is_demanded(context, id).then_some(Problem::CouldBlock),
    }
}

impl Problem {
    fn rule(self) -> RuleId {
        match self {
            Self::Spec(rule) => rule,
            Self::BlockedNow => blocked_now::RULE.id,
            Self::CouldBlock => unhealthy_pods_block::RULE.id,
        }
    }
}

pub fn author(budget: &Budget) -> Author {
    match &budget.operator {
        _ if budget.is_generated() => Author::Pdbops,
        Some(operator) => Author::Operator(operator.field.clone()),
        None if budget.unknown_operator().is_some() => Author::Operator(None),
        None if budget.is_from_chart => Author::Chart,
        None => Author::Person,
    }
}

/// What trials of the repo have shown is better than what the budget alone suggests.
fn take_in(outcome: &Outcome, remedy: &mut Remedy) {
    if outcome.found.is_empty() {
        remedy.obstacle = remedy.obstacle.take().or(outcome.refusal.clone());
        if let Some(way) = &outcome.by_hand {
            remedy.ways = vec![way.clone()];
        }
    } else {
        remedy.ways = outcome
            .found
            .iter()
            .map(|found| found.way.clone())
            .collect();
    }
    let place = outcome.found.first().map(|found| &found.place);
    remedy.place = place.or(outcome.set_at.as_ref()).cloned().map(Box::new);
}

impl RuleContext<'_> {
    /// Whether a person can change it for good: in itself, or in a known field of an operator's resource.
    fn is_editable_by_hand(&self, id: BudgetId) -> bool {
        !matches!(author(self.budget(id)), Author::Operator(None))
    }
}
