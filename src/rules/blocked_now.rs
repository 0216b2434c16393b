//! A budget whose live status allows no eviction, where no other rule explains it.

use super::{Findings, Scene};
use crate::finding::{Finding, Rule};

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for (index, budget) in scene.budgets() {
        let Some(live) = budget.live.filter(|live| live.allowed == 0) else { continue };
        let members = &scene.coverage.members[index];
        let has_pods = live.expected > 0
            || live.healthy > 0
            || members.iter().any(|member| !scene.workload(member.workload).live.is_empty());
        let overlaps = members.iter().any(|member| scene.overlapping(member.workload).contains(&index));
        let is_explained =
            scene.fault(index).is_some() || overlaps || (scene.is_surging(index) && live.healthy >= live.desired);
        if has_pods && !is_explained {
            let message = format!("budget {} allows no eviction right now", budget.meta);
            let selector = budget.selector.clone().unwrap_or_default();
            let help = format!(
                "look for pods that are not Ready: `kubectl get pods -n {} -l '{selector}'`",
                budget.meta.namespace().unwrap_or_default()
            );
            let label =
                format!("{} of {} pods are healthy, and {} must stay", live.healthy, live.expected, live.desired);
            findings.on_budget(index, Finding::new(Rule::BlockedNow, message, &budget.limit_at, help).label(label));
        }
    }
}
