//! Says which hand-written budgets should get another number: those that are managed, and with `--fix`
//! those that block. Where and how that is written is not the engine's concern.

use std::collections::BTreeMap;

use super::WantedEdit;
use crate::engine::inventory::BudgetId;
use crate::engine::policy::NoRecommendation;
use crate::engine::rules::{self, RuleContext};
use crate::model::{Budget, Limit};

#[derive(Default)]
pub struct Edits {
    /// Those that have not been tried yet, in the order of their lines.
    pub wanted: Vec<WantedEdit>,
    /// The new form of each edited budget, by its id in the inventory.
    pub edited: BTreeMap<BudgetId, Budget>,
    /// One line for each budget that could not be edited.
    pub refusals: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
enum Refusal {
    #[error(transparent)]
    NoRecommendation(#[from] NoRecommendation),
    #[error("it does not have exactly one valid `minAvailable` or `maxUnavailable`")]
    NoValidLimit,
    #[error("it is opted out by {0}")]
    OptedOut(String),
    #[error("its annotations have an error")]
    BadSettings,
    #[error("it is not in a file")]
    NotInAFile,
    #[error("an operator makes it")]
    OperatorMade,
    #[error("what is deployed is not certain, since {0}")]
    NotCertain(String),
    #[error(
        "it asks for more pods than can be seen, and the rest may come from {0}, which is not visible"
    )]
    MayHaveMorePods(String),
    #[error("this run cannot change its file")]
    OtherBranch,
    /// An edit was wanted, and none could be proved.
    #[error("{0}")]
    NotFound(String),
}

pub fn plan(now: &RuleContext) -> Edits {
    let mut due: Vec<_> = now.budgets().filter(|(id, _)| is_due(now, *id)).collect();
    due.sort_by_key(|(_, budget)| (budget.limit_at.line, budget.limit_at.column));

    let mut edits = Edits::default();
    let (environment, fixes) = (now.analysis.environment, &now.analysis.options.fixes);
    for (id, budget) in due {
        let outcome = fixes.outcome(&environment.name, &budget.meta);
        let result = match outcome.and_then(|outcome| outcome.result.clone()) {
            None => wanted(now, id).map(|wanted| edits.wanted.extend(wanted)),
            Some(Err(reason)) => Err(Refusal::NotFound(reason)),
            Some(Ok(limit)) => {
                edits.edited.insert(
                    id,
                    Budget {
                        limit: Some(limit),
                        ..budget.clone()
                    },
                );
                Ok(())
            }
        };
        if let Err(refusal) = result {
            edits.refusals.push(format!(
                "budget {} ({}) was not edited: {refusal}",
                budget.meta, budget.limit_at
            ));
        }
    }
    edits
}

fn is_due(now: &RuleContext, id: BudgetId) -> bool {
    let (analysis, budget) = (now.analysis, now.budget(id));
    let blocks = || {
        now.unwanted_block(id)
            .is_some_and(|block| !now.budget_ignores(id, block.rule()))
    };
    !budget.is_generated()
        && analysis.may_change(&budget.meta)
        && (budget.is_managed() || (analysis.options.fix && blocks()))
}

/// `None` if the budget is right already.
fn wanted(now: &RuleContext, id: BudgetId) -> Result<Option<WantedEdit>, Refusal> {
    let budget = now.budget(id);
    // An operator's budget that follows from a size, say, has no field of its own.
    let has_field =
        budget.limit.is_none() || budget.limit_at.excerpt.to_lowercase().contains("available");
    if budget.operator.is_some() && (!has_field || budget.limit_at.file().is_none()) {
        return Err(Refusal::OperatorMade);
    }

    if let Some(doubt) = now.doubt_about(id) {
        return Err(Refusal::NotCertain(doubt.reason.clone()));
    }

    let mut edit = match now.analysis.recommend(&now.matches_of_budget(id).certain) {
        Ok(recommended) => WantedEdit::new(now, id, recommended.limit, recommended.workload),
        Err(_) if budget.operator.is_some() => {
            let limit = rules::safe_limit(now, id).ok_or(Refusal::OperatorMade)?;
            WantedEdit::for_any_size(budget, limit)
        }
        Err(reason) => return Err(reason.into()),
    };
    if budget.defect.is_some() {
        return Err(Refusal::NoValidLimit);
    }
    let mut hidden = now
        .analysis
        .environment
        .hidden_sources(budget.meta.namespace());
    if let Some(source) = hidden.next() {
        let pods = now.selected_pods(id);
        let has_autoscaler = pods.workloads.iter().all(|(it, _)| it.scaled_by.is_some());
        match budget.limit.and_then(Limit::min_count) {
            // A managed count is one that pdbops wrote itself, before a scale-down.
            Some(count) if u64::from(count) > pods.highest_size() && !budget.is_managed() => {
                return Err(Refusal::MayHaveMorePods(source.place.to_string()));
            }
            // It may be meant for an autoscaler that is out of sight, and a count would then weaken it.
            None if !has_autoscaler
                && now.unwanted_block(id).is_none()
                && edit.best().min_count().is_some() =>
            {
                return Ok(None);
            }
            None if !has_autoscaler => edit.avoid_counts(),
            _ => {}
        }
    }
    if budget.limit == Some(edit.best()) {
        return Ok(None);
    }
    check_is_allowed(now, id)?;
    Ok(Some(edit))
}

fn check_is_allowed(now: &RuleContext, id: BudgetId) -> Result<(), Refusal> {
    let budget = now.budget(id);
    if now.analysis.has_bad_settings(&budget.meta) {
        return Err(Refusal::BadSettings);
    }
    if let Some(by) = now.opt_out_of_edits(id) {
        return Err(Refusal::OptedOut(by));
    }
    if budget.limit_at.file().is_none() {
        return Err(Refusal::NotInAFile);
    }
    if budget.is_on_other_branch {
        return Err(Refusal::OtherBranch);
    }
    Ok(())
}
