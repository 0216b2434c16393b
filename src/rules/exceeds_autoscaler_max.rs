//! A `minAvailable` that the autoscaler can never reach.

use super::{Findings, Scene, blocking};
use crate::finding::Rule;

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    blocking::report(scene, findings, Rule::ExceedsAutoscalerMax, |case| {
        let finding = case
            .finding("needs more pods than the autoscaler ever runs")
            .label(blocking::sum(&case.load, *case.load.sizes().end()) + " at most");
        let scaled =
            case.load.members.iter().filter_map(|(workload, _)| Some((workload, workload.scaled_by.as_ref()?)));
        scaled.take(4).fold(finding, |finding, (workload, scaler)| {
            finding.related(&scaler.max_at, format!("{} stops at {}", scaler.title, workload.sizes.max))
        })
    });
}
