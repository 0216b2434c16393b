//! What keeps pdbops from editing a budget, though it knows what would do.

use super::{Problem, is_wanted};
use crate::config::SetBy;
use crate::engine::inventory::BudgetId;
use crate::engine::policy::NoRecommendation;
use crate::engine::rules::{RuleContext, split_group};
use crate::model::{ENABLED, Limit, MANAGE, Remedy, Role};

#[derive(Debug, thiserror::Error)]
pub(super) enum Obstacle {
    #[error(transparent)]
    NoRecommendation(#[from] NoRecommendation),
    #[error("what is deployed is not certain, since {0}")]
    NotCertain(String),
    #[error("its finding is ignored, so it is taken to be meant")]
    Ignored,
    #[error("the API server would refuse it as it is")]
    Invalid,
    #[error("no number is known that both protects its pods and allows a drain")]
    NoNumber,
    #[error("the group {0} has other budgets, so a drain could then take a pod under each at once")]
    SplitsGroup(String),
    #[error(
        "it asks for more pods than can be seen, and the rest may come from {0}, which is not visible"
    )]
    MayHaveMorePods(String),
    #[error("its annotations, or its workload's, have an error")]
    BadSettings,
    #[error("it is opted out by {0}")]
    OptedOut(String),
    #[error("this run cannot change its file")]
    OtherBranch,
    #[error("nothing in the repo installs its chart")]
    OnlyPreviewed,
    #[error("{0}")]
    NotTraced(String),
    #[error(
        "it is managed, so a run from the repo would give it a number for the size in git again"
    )]
    ManagedAndDrifts,
}

pub(super) fn first(
    context: &RuleContext,
    id: BudgetId,
    remedy: &Remedy,
    problem: Option<Problem>,
) -> Option<Obstacle> {
    let (analysis, budget) = (context.analysis, context.budget(id));
    let is_about_spec = matches!(problem, Some(Problem::Spec(_)));
    let has_bad_settings = analysis.has_bad_settings(&budget.meta)
        || context
            .workloads_under(id)
            .any(|it| context.settings(it).is_none());

    Some(if !is_wanted(context, id) {
        Obstacle::Ignored
    } else if budget.defect.is_some() {
        Obstacle::Invalid
    } else if remedy.ways.is_empty() {
        return is_about_spec.then_some(Obstacle::NoNumber);
    } else if has_bad_settings {
        Obstacle::BadSettings
    } else if let Some(by) = opt_out(context, id) {
        Obstacle::OptedOut(by)
    } else if let Some(group) = split_group::that_splits(context, id).filter(|_| is_about_spec) {
        Obstacle::SplitsGroup(group.name.clone())
    } else if let Some(source) = source_of_more_pods(context, id) {
        Obstacle::MayHaveMorePods(source)
    } else if let Some(trace) = analysis.environment.traced.of(&budget.meta) {
        // One that the repo can mend has the remedy from there, and never gets here.
        Obstacle::NotTraced(match trace.note.as_str() {
            "" => "the repo does not show why it blocks".to_owned(),
            note => note.to_owned(),
        })
    } else if budget.is_managed()
        && context
            .selected_pods(id)
            .each_workload()
            .any(|it| it.drifts)
    {
        Obstacle::ManagedAndDrifts
    } else if budget.is_on_other_branch {
        Obstacle::OtherBranch
    } else if analysis.environment.role == Role::Preview {
        Obstacle::OnlyPreviewed
    } else {
        return None;
    })
}

/// A managed count is one that pdbops wrote itself, before a scale-down.
fn source_of_more_pods(context: &RuleContext, id: BudgetId) -> Option<String> {
    let budget = context.budget(id);
    let count = budget.limit.and_then(Limit::min_count).filter(|_| {
        !budget.is_managed()
            && !context
                .analysis
                .environment
                .traced
                .is_confirmed(&budget.meta)
    })?;
    let mut hidden = context
        .analysis
        .environment
        .hidden_sources(budget.meta.namespace());
    let source = hidden.next()?;
    (u64::from(count) > context.selected_pods(id).highest_size()).then(|| source.place.to_string())
}

/// What tells pdbops to leave a hand-written budget alone, if anything does.
fn opt_out(context: &RuleContext, id: BudgetId) -> Option<String> {
    let budget = context.budget(id);
    if [MANAGE, ENABLED]
        .iter()
        .any(|key| budget.meta.annotation(key) == Some("false"))
    {
        return Some("its own annotation".to_owned());
    }

    for workload in context.workloads_under(id) {
        let enabled = &context.settings(workload)?.enabled;
        // With `enabled: false` as the default, asking for a budget to be managed is opting in.
        let has_opted_in = budget.is_managed()
            && matches!(enabled.by, SetBy::Defaults | SetBy::EnvironmentDefaults);
        if !enabled.value && !has_opted_in {
            return Some(match enabled.by {
                SetBy::Annotation => "its workload's annotation".to_owned(),
                by => by.to_string(),
            });
        }
    }
    None
}
