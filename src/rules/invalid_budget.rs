//! A budget that the API server would refuse.

use super::{Findings, Scene};
use crate::finding::{Finding, Rule};

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for (index, budget) in scene.budgets() {
        if let Some(defect) = &budget.defect {
            let message = format!("budget {} is not valid: {}", budget.meta, defect.problem);
            findings.on_budget(index, Finding::new(Rule::InvalidBudget, message, &defect.place, &defect.help));
        }
    }
}
