//! A workload that no budget can protect.

use super::{Findings, Scene};
use crate::finding::{Finding, Rule};
use crate::policy::strategy::Basis;

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for (index, workload) in scene.analysis.workloads() {
        let decision = &scene.analysis.decisions[index];
        let surges = decision.generated().is_some_and(|generated| generated.basis == Basis::Surge);
        if workload.sizes.max == 1 && workload.has_known_size() && decision.is_enabled() && !surges {
            let message = format!("{} has one replica, so every drain interrupts it", workload.meta.title());
            findings.on_workload(
                index,
                Finding::new(Rule::SingleReplica, message, workload.size_at(), "run two or more, if it must stay up"),
            );
        }
    }
}
