//! A generated or managed budget that is not what would be computed now.

use super::{Findings, Scene};
use crate::finding::{Finding, Rule};
use crate::model::Budget;
use crate::plan::edit;

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    let analysis = scene.analysis;
    for (index, budget) in scene.budgets().filter(|_| analysis.is_complete()) {
        let problem = match budget.is_from(&analysis.environment.writer) {
            true => generated(scene, budget),
            false => budget.is_managed().then(|| managed(scene, index, budget)).flatten(),
        };
        if let Some((label, help)) = problem {
            let message = format!("budget {} is out of date", budget.meta);
            findings.on_budget(index, Finding::new(Rule::StaleBudget, message, &budget.limit_at, help).label(label));
        }
    }
}

fn generated(scene: &Scene, budget: &Budget) -> Option<(String, String)> {
    let analysis = scene.analysis;
    let (kind, name) = budget.workload()?;
    let is_stored = budget.meta.place.file().is_some_and(|path| analysis.environment.stored.contains_key(path));
    let label = match analysis.inventory().find((budget.meta.namespace(), name, kind)) {
        None => format!("{kind} {name} was not found"),
        Some(workload) => match analysis.decisions[workload].generated() {
            None => format!("it is no longer needed: {}", analysis.reason(workload)),
            Some(now) if budget.limit != Some(now.limit) => {
                format!("for {}, it would be `{}`", scene.workload(workload).replicas(), now.limit)
            }
            Some(now) if !budget.same_spec(&now.budget) || budget.api != now.budget.api => {
                "its selector, apiVersion or eviction policy would differ".to_owned()
            }
            Some(now) if is_stored && budget.meta.name != now.budget.meta.name => {
                format!("it would be named {}", now.budget.meta.name)
            }
            Some(_) => return None,
        },
    };
    Some((label, scene.renewal(budget)?))
}

fn managed(scene: &Scene, index: usize, budget: &Budget) -> Option<(String, String)> {
    let (workload, limit) = match edit::wanted(scene.analysis, &scene.coverage.members[index]) {
        Ok(wanted) => wanted,
        Err(why) => {
            return Some((
                format!("pdbops cannot manage it: {why}"),
                "narrow its selector to one workload, or remove `pdbops.dev/manage`".to_owned(),
            ));
        }
    };
    let label = format!("for {}, it would be `{limit}`", scene.workload(workload).replicas());
    (budget.limit != Some(limit))
        .then(|| (label, format!("use `{limit}`; `pdbops write` does so where it can edit the file")))
}
