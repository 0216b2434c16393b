//! A workload whose pods cannot be told from another's.

use super::{Findings, Scene};
use crate::finding::{Finding, Rule};
use crate::policy::{Decision, Skip};

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for (index, workload) in scene.analysis.workloads() {
        if let Decision::Skip(Skip::Ambiguous(other)) = scene.analysis.decisions[index] {
            let other = &scene.workload(other).meta;
            let message = format!("{} gets no budget: {}", workload.meta.title(), scene.analysis.reason(index));
            let help = format!(
                "give its pod template a label of its own, such as `app.kubernetes.io/instance: {}`",
                workload.meta.name
            );
            let finding = Finding::new(Rule::AmbiguousSelector, message, &workload.meta.place, help);
            findings.on_workload(
                index,
                finding.related(&other.place, format!("`{}` matches these pods too", workload.selector)),
            );
        }
    }
}
