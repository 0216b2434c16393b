//! A generated budget whose name is somebody else's.

use super::{Findings, Scene};
use crate::finding::{Finding, Rule};
use crate::policy::{Decision, Skip};

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for (index, workload) in scene.analysis.workloads() {
        if let Decision::Skip(Skip::NameTaken(name, holder)) = &scene.analysis.decisions[index] {
            let message = format!("{} gets no budget, because the name {name} is taken", workload.meta.title());
            let help = "rename the other, or give this one another name with the annotation `pdbops.dev/name`";
            findings.on_workload(
                index,
                Finding::new(Rule::NameTaken, message, &workload.meta.place, help)
                    .related(holder, "the name is in use here"),
            );
        }
    }
}
