//! A budget that keeps a vertical autoscaler from resizing pods.

use super::{Fault, Findings, Scene, blocking};
use crate::finding::{Finding, Rule};

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    let inventory = scene.analysis.inventory();
    for vpa in &inventory.vpas {
        let targets = inventory.targets(vpa.meta.key_of(&vpa.target));
        for (index, budget) in targets.into_iter().flat_map(|workload| scene.budgets_on(workload)) {
            // A surge does not help here: it follows a cordoned node, not a refused eviction.
            let blocks = scene.fault(index) == Some(&Fault::Unscalable)
                || (scene.is_served(index) && scene.load(index).block().is_some());
            if blocks {
                let message = format!("budget {} keeps {} from resizing pods", budget.meta, vpa.meta.title());
                let remedy = if scene.is_surging(index) {
                    "use the `balanced` strategy".to_owned()
                } else {
                    format!("use `{}`", blocking::safe_limit(scene, index))
                };
                let finding = Finding::new(
                    Rule::BlocksVpa,
                    message,
                    &budget.limit_at,
                    format!("{remedy}, or an update mode that does not evict"),
                );
                findings.on_budget(index, finding.related(&vpa.mode_at, "this mode evicts a pod to resize it"));
            }
        }
    }
}
