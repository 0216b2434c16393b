//! A budget that lets every pod go at once.

use super::{Findings, Scene, blocking};
use crate::finding::{Finding, Rule};

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for (index, budget) in scene.budgets().filter(|(index, _)| scene.protects_nothing(*index)) {
        let message = format!("budget {} lets every pod go at once", budget.meta);
        let limit = blocking::safe_limit(scene, index);
        let help = match budget.limit {
            Some(same) if same == limit || budget.writer.is_some() => {
                "lower the workload's `tolerate` or `maxUnavailable` setting, or raise its `minAvailable`".to_owned()
            }
            _ => format!("use `{limit}`"),
        };
        findings.on_budget(
            index,
            blocking::with_sizes(
                Finding::new(Rule::ProtectsNothing, message, &budget.limit_at, help),
                &scene.load(index),
            ),
        );
    }
}
