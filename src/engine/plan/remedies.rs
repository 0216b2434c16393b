//! The remedies of the budgets that pdbops did not generate. Where and how an edit is written is not the
//! engine's concern.

use std::sync::Arc;

use super::reasons;
use crate::engine::environment::Traced;
use crate::engine::inventory::BudgetId;
use crate::engine::rules::{RuleContext, remedy};
use crate::model::{Action, Budget, Edit, FixMode, Place, Remedy, Way, Workload, size_field};

#[derive(Clone, Debug)]
pub struct BudgetRemedy {
    pub budget: Budget,
    pub remedy: Remedy,
    pub owner: Option<Arc<str>>,
    /// Whether the budget blocks drains. If not, it is only out of date.
    pub blocks: bool,
    /// Whether the run is about it: it is in the run's namespaces, and its finding is not ignored.
    pub is_wanted: bool,
    /// Whether its finding is ignored, which is how people say that it is meant to block.
    pub is_meant: bool,
    /// The lowest size of its first workload, and where that is set.
    pub size: Option<(u32, Place)>,
    pub may_have_several_pods: bool,
    /// Why a way that asks for less than those that are left cannot be taken.
    refusal: Option<String>,
    /// "3 replicas".
    pods: String,
}

/// In the order of their lines.
pub(super) fn of(context: &RuleContext) -> Vec<BudgetRemedy> {
    let mut all = Vec::from_iter(
        context
            .budgets()
            .filter_map(|(id, _)| of_budget(context, id)),
    );
    all.sort_by_key(|it| (it.budget.limit_at.line, it.budget.limit_at.column));
    all
}

fn of_budget(context: &RuleContext, id: BudgetId) -> Option<BudgetRemedy> {
    let (analysis, budget) = (context.analysis, context.budget(id));
    let remedy = context.remedy(id)?.clone();
    let (outcome, traced) = (context.outcome(&budget.meta), &analysis.environment.traced);
    let pods = context.selected_pods(id);
    let mut lasting = pods.each_workload().filter(|it| it.class.takes_budget());
    let (first, second) = (lasting.next(), lasting.next());
    Some(BudgetRemedy {
        budget: budget.clone(),
        remedy,
        owner: context.owner_of_budget(id),
        blocks: context.fault(id).is_some() || budget.live.is_some_and(|it| it.allowed == 0),
        is_wanted: (!budget.is_generated()
            || traced
                .of(&budget.meta)
                .is_some_and(|it| it.remedy.is_some()))
            && traced.may_edit(&budget.meta)
            && analysis.may_change(&budget.meta)
            && remedy::is_wanted(context, id),
        is_meant: !remedy::is_wanted(context, id),
        size: first.map(|it| (it.sizes.min, it.size_at().clone())),
        refusal: outcome.and_then(|it| it.refusal.clone()),
        may_have_several_pods: pods.highest_size() > 1,
        pods: first
            .filter(|_| second.is_none())
            .map_or("its pods".to_owned(), |it| pods_of(it, traced)),
    })
}

/// Whoever merges the edit should know that its sync may also undo a scale by hand.
fn pods_of(workload: &Workload, traced: &Traced) -> String {
    let is_set_by_git =
        !workload.omits_replicas && workload.scaled_by.is_none() && workload.meta.doubt.is_none();
    let is_scaled = workload.drifts
        && workload.sizes.min < workload.sizes.max
        && traced.is_confirmed(&workload.meta);
    match is_set_by_git && is_scaled {
        true => format!(
            "{} (it was scaled in the cluster, which a sync may undo)",
            workload.replicas()
        ),
        false => workload.replicas(),
    }
}

impl BudgetRemedy {
    /// The ways that a run in this mode may take, best first.
    pub fn ways_in(&self, mode: FixMode) -> impl Iterator<Item = &Way> {
        self.remedy.ways_in(mode).filter(|_| self.is_wanted)
    }

    /// "minAvailable 3 → 2, for 3 replicas".
    pub fn describe(&self, edit: &Edit) -> String {
        let Edit { object, action } = edit;
        match action {
            Action::Limit(new) => {
                format!(
                    "{}, for {}",
                    reasons::new_limit(self.budget.written_limit(), *new),
                    self.pods
                )
            }
            Action::Selector(_) => "its selector leaves out the pods of Jobs".to_owned(),
            Action::AlwaysAllow(_) => "pods that are not Ready may always be evicted".to_owned(),
            Action::Replicas(count) => {
                let old = self.size.as_ref().map_or(0, |(size, _)| *size);
                let field = size_field(&object.kind);
                format!("{field} {old} → {count} in {} {}", object.kind, object.name)
            }
            Action::Delete => "it is turned off".to_owned(),
            Action::Create(..) => "it is added".to_owned(),
        }
    }

    /// A warning, if the run was asked to edit the budget and has left it.
    pub(super) fn why_left(&self, mode: FixMode) -> Option<String> {
        let (budget, remedy) = (&self.budget, &self.remedy);
        if !self.is_wanted || (mode == FixMode::Off && !budget.is_managed()) {
            return None;
        }
        let reason = match (&remedy.obstacle, remedy.first_way()) {
            (Some(obstacle), _) => obstacle.clone(),
            (None, None) => return None,
            _ if budget.limit_at.file().is_none() => {
                "it is not in a file; `--trace PATH` finds it in a repo".to_owned()
            }
            (None, Some(way)) if way.needs > mode => match (&way.cost, &self.refusal) {
                (Some(cost), None) => {
                    format!("its remedy has a cost, which only `--fix=all` accepts: {cost}")
                }
                (Some(cost), Some(refusal)) => {
                    format!("{refusal}. `--fix=all` takes another way, and then {cost}")
                }
                (None, _) => return None,
            },
            (None, Some(_)) => return None,
        };
        Some(format!(
            "budget {} ({}) was not edited: {reason}",
            budget.meta, budget.limit_at
        ))
    }
}
