//! Each workload's `Protected` and `Drainable` conditions, and the change to the status file.
//!
//! A message never holds a live count, which would make a commit at every run. For the same
//! reason its wording must stay as it is.

use std::collections::HashMap;

use super::Protection;
use crate::engine::change::Change;
use crate::engine::environment::status::{self, Condition, StatusFile, WorkloadStatus};
use crate::engine::inventory::WorkloadId;
use crate::engine::policy::Skip;
use crate::engine::rules::RuleContext;
use crate::model::Key;
use crate::text::words;

/// The entries that this run cannot judge stay as they are: those outside its namespaces, and those
/// of workloads that are left alone because of an error.
pub fn change(file: &StatusFile, context: &RuleContext) -> Option<Change> {
    let analysis = context.analysis;
    let has_bad_settings =
        |id: WorkloadId| matches!(context.decision(id).skip(), Some(Skip::BadSettings));

    let mut entries: Vec<_> = context
        .workloads()
        .filter(|(id, workload)| analysis.may_change(&workload.meta) && !has_bad_settings(*id))
        .map(|(id, _)| entry(context, id, &file.now))
        .collect();
    keep_times(&mut entries, &file.proposed);
    keep_times(&mut entries, &file.workloads);

    for entry in &file.workloads {
        let (namespace, name, kind) = entry.key();
        let workload = analysis.inventory().workloads.find(Key {
            namespace,
            name,
            kind,
        });
        if !analysis.options.namespaces.include(namespace)
            || analysis.damage.freezes(namespace)
            || workload.is_some_and(has_bad_settings)
        {
            entries.push(entry.clone());
        }
    }
    entries.sort_by(|a, b| a.key().cmp(&b.key()));
    Change::to(&file.path, file.text.as_deref(), status::to_text(entries))
}

/// A condition that says what it said before keeps its time.
fn keep_times(entries: &mut [WorkloadStatus], earlier: &[WorkloadStatus]) {
    let earlier: HashMap<_, _> = earlier.iter().map(|entry| (entry.key(), entry)).collect();
    for entry in entries {
        let Some(&earlier) = earlier.get(&entry.key()) else {
            continue;
        };
        for condition in &mut entry.conditions {
            if let Some(same) = earlier
                .conditions
                .iter()
                .find(|it| it.says_the_same_as(condition))
            {
                condition
                    .last_transition_time
                    .clone_from(&same.last_transition_time);
            }
        }
    }
}

fn entry(context: &RuleContext, id: WorkloadId, now: &str) -> WorkloadStatus {
    let meta = &context.workload(id).meta;
    WorkloadStatus {
        kind: meta.kind.to_string(),
        namespace: meta.namespace().map(str::to_owned),
        name: meta.name.to_string(),
        conditions: vec![
            protected(context, id).into_condition("Protected", now),
            drainable(context, id).into_condition("Drainable", now),
        ],
    }
}

struct State {
    status: &'static str,
    reason: &'static str,
    message: String,
}

impl State {
    fn new(status: &'static str, reason: &'static str, message: impl Into<String>) -> Self {
        Self {
            status,
            reason,
            message: message.into(),
        }
    }

    fn into_condition(self, name: &str, now: &str) -> Condition {
        Condition {
            r#type: name.to_owned(),
            status: self.status.to_owned(),
            reason: self.reason.to_owned(),
            message: self.message,
            last_transition_time: now.to_owned(),
        }
    }
}

fn budget_names(context: &RuleContext, id: WorkloadId) -> String {
    words::list(context.budgets_on(id).map(|(_, budget)| &budget.meta.name))
}

fn protected(context: &RuleContext, id: WorkloadId) -> State {
    if !context.has_budget(id) {
        return unprotected(context, id);
    }

    let names = budget_names(context, id);
    if !context.is_protected(id) {
        let message = format!("{names} is refused, or lets every pod go at once");
        return State::new("False", "BudgetIneffective", message);
    }

    let reason = match context.analysis.budget_for(id) {
        Some(_) => "BudgetGenerated",
        None => "BudgetFound",
    };
    State::new("True", reason, format!("covered by {names}"))
}

fn unprotected(context: &RuleContext, id: WorkloadId) -> State {
    let (status, reason) = match context.decision(id).skip() {
        _ if Protection::of(context, id) == Protection::Unknown => ("Unknown", "Unverified"),
        Some(Skip::OptedOut(_)) => ("False", "OptedOut"),
        Some(Skip::Exempt(_) | Skip::OneNode) => ("False", "Exempt"),
        Some(Skip::TooSmall) => ("False", "TooFewReplicas"),
        Some(Skip::Ambiguous(_)) => ("False", "AmbiguousSelector"),
        Some(Skip::NameTaken { .. }) => ("False", "NameTaken"),
        _ => ("False", "NoBudget"),
    };
    State::new(status, reason, context.analysis.reason(id))
}

fn drainable(context: &RuleContext, id: WorkloadId) -> State {
    let names = budget_names(context, id);
    if !context.overlapping_budgets(id).is_empty() {
        return State::new(
            "False",
            "OverlappingBudgets",
            format!("its pods are under {names}"),
        );
    }

    if let Some(budget) = context.blocking_budget(id) {
        let message = format!(
            "{} allows no eviction at some or all sizes",
            budget.meta.name
        );
        State::new("False", "BudgetBlocks", message)
    } else if context
        .budgets_on(id)
        .any(|(it, _)| context.is_accepted(it))
    {
        State::new(
            "True",
            "EvictionAllowed",
            format!("{names} allows a drain at every size"),
        )
    } else if let Some((budget, _)) = context.coverage().budgets_possibly_on(id).next() {
        let name = &context.budget(budget).meta.name;
        State::new("Unknown", "Unverified", format!("{name} may cover it"))
    } else {
        State::new("True", "NoBudget", "no budget limits evictions")
    }
}
