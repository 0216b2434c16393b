//! The status file: each workload's `Protected` and `Drainable` conditions, once the plan is applied.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::change::Change;
use crate::analysis::Options;
use crate::model::Exemption;
use crate::policy::{Decision, Skip};
use crate::rules::Scene;
use crate::words;

const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct StatusFile {
    version: u32,
    workloads: Vec<WorkloadStatus>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct WorkloadStatus {
    kind: String,
    namespace: Option<String>,
    name: String,
    conditions: Vec<Condition>,
}

/// No live count goes into a message: it would make a commit at every run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Condition {
    r#type: String,
    status: String,
    reason: String,
    message: String,
    last_transition_time: String,
}

type State = (&'static str, &'static str, String);

/// The conditions of the workloads in scope, all dated `time`.
pub fn conditions(after: &Scene, time: &str) -> Vec<WorkloadStatus> {
    let condition = |name: &str, (status, reason, message): State| Condition {
        r#type: name.to_owned(),
        status: status.to_owned(),
        reason: reason.to_owned(),
        message,
        last_transition_time: time.to_owned(),
    };
    let entry = |(index, workload): (usize, &crate::model::Workload)| WorkloadStatus {
        kind: workload.meta.kind.to_string(),
        namespace: workload.meta.namespace().map(str::to_owned),
        name: workload.meta.name.to_string(),
        conditions: vec![
            condition("Protected", protected(after, index)),
            condition("Drainable", drainable(after, index)),
        ],
    };
    after.analysis.workloads().map(entry).collect()
}

fn names(after: &Scene, workload: usize) -> String {
    words::list(after.budgets_on(workload).map(|(_, budget)| &budget.meta.name))
}

fn protected(after: &Scene, workload: usize) -> State {
    let decision = &after.analysis.decisions[workload];
    let holds = |index: usize| after.is_served(index) && !after.protects_nothing(index);
    if after.budgets_on(workload).any(|(index, _)| holds(index)) {
        let reason = if decision.generated().is_some() { "BudgetGenerated" } else { "BudgetFound" };
        return ("True", reason, format!("covered by {}", names(after, workload)));
    } else if after.budgets_on(workload).next().is_some() {
        return (
            "False",
            "BudgetIneffective",
            format!("{} is refused, or lets every pod go at once", names(after, workload)),
        );
    }
    let (status, reason) = match decision {
        Decision::Skip(Skip::MayBeCovered(..) | Skip::SizeUnknown(_) | Skip::Exempt(Exemption::OperatorBudget(_))) => {
            ("Unknown", "Unverified")
        }
        Decision::Skip(Skip::OptedOut(_)) => ("False", "OptedOut"),
        Decision::Skip(Skip::Exempt(_)) => ("False", "Exempt"),
        Decision::Skip(Skip::TooSmall) => ("False", "TooFewReplicas"),
        Decision::Skip(Skip::Ambiguous(_)) => ("False", "AmbiguousSelector"),
        Decision::Skip(Skip::NameTaken(..)) => ("False", "NameTaken"),
        _ => ("False", "NoBudget"),
    };
    (status, reason, after.analysis.reason(workload))
}

fn drainable(after: &Scene, workload: usize) -> State {
    if !after.overlapping(workload).is_empty() {
        return ("False", "OverlappingBudgets", format!("its pods are under {}", names(after, workload)));
    }
    let mut served = after.budgets_on(workload).filter(|(index, _)| after.is_served(*index)).peekable();
    if served.peek().is_none() {
        return match after.coverage.doubts[workload].first() {
            Some((index, _)) => ("Unknown", "Unverified", format!("{} may cover it", after.budget(*index).meta.name)),
            None => ("True", "NoBudget", "no budget limits evictions".to_owned()),
        };
    }
    match served.find(|(index, _)| after.fault(*index).is_some()) {
        Some((_, budget)) => {
            ("False", "BudgetBlocks", format!("{} allows no eviction at some or all sizes", budget.meta.name))
        }
        None => ("True", "EvictionAllowed", format!("{} allows a drain at every size", names(after, workload))),
    }
}

/// The status file's text as it is, and as an open proposal has it.
pub struct StatusFiles {
    pub before: Option<String>,
    pub proposed: Option<String>,
}

fn parse(path: &str, text: Option<&str>) -> Result<Vec<WorkloadStatus>, String> {
    let text = text.map(|text| text.trim_start_matches('\u{feff}')).filter(|text| !text.trim().is_empty());
    match text.map(serde_json::from_str::<StatusFile>) {
        None => Ok(Vec::new()),
        Some(Ok(file)) if file.version == VERSION => Ok(file.workloads),
        Some(Ok(file)) => Err(format!("{path} has status format {}, and this pdbops reads {VERSION}", file.version)),
        Some(Err(error)) => {
            Err(format!("{path}:{}:{}: this is not a pdbops status file", error.line(), error.column()))
        }
    }
}

/// The change to the status file. A condition that says what it said keeps its time, and
/// entries outside this run's namespaces stay.
pub fn update(
    path: &str,
    files: &StatusFiles,
    mut workloads: Vec<WorkloadStatus>,
    options: &Options,
) -> Result<Option<Change>, String> {
    let old = parse(path, files.before.as_deref())?;
    let key = |entry: &WorkloadStatus| (entry.namespace.clone(), entry.name.clone(), entry.kind.clone());
    let says = |c: &Condition| [c.r#type.clone(), c.status.clone(), c.reason.clone(), c.message.clone()];
    let mut times = BTreeMap::new();
    for entry in parse(path, files.proposed.as_deref()).unwrap_or_default().iter().chain(&old) {
        times.extend(
            entry
                .conditions
                .iter()
                .map(|condition| ((key(entry), says(condition)), condition.last_transition_time.clone())),
        );
    }
    for entry in &mut workloads {
        let key = key(entry);
        for condition in &mut entry.conditions {
            if let Some(time) = times.remove(&(key.clone(), says(condition))) {
                condition.last_transition_time = time;
            }
        }
    }
    workloads.extend(old.into_iter().filter(|entry| !options.covers(entry.namespace.as_deref())));
    workloads.sort_by_cached_key(key);
    let text =
        serde_json::to_string_pretty(&StatusFile { version: VERSION, workloads }).map_err(|error| error.to_string())?;
    Ok(Change::to(path, files.before.as_deref(), text + "\n"))
}
