//! A workload that no budget can protect.

use super::{Findings, Rule, RuleContext, Violation};
use crate::engine::policy::strategy::Basis;
use crate::model::{RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("single-replica"),
    severity: Severity::Note,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, workload) in context.workloads() {
        let decision = context.decision(id);
        let is_single = workload.sizes.max == 1 && workload.has_known_size();
        let surges = decision
            .generated()
            .is_some_and(|generated| generated.basis == Basis::Surge);
        let is_in_group = context
            .analysis
            .budget_for(id)
            .is_some_and(|it| it.basis == Basis::Group);
        if !is_single || !decision.is_enabled() || surges || is_in_group {
            continue;
        }

        let title = workload.meta.title();
        let message = format!("{title} has one replica, so every drain interrupts it");
        let help = "run two or more, if it must stay up";
        findings.on_workload(id, Violation::new(message, workload.size_at(), help));
    }
}
