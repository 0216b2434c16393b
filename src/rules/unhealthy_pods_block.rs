//! A budget under which a stateless workload's crashing pods can stall a drain.

use super::{Findings, Scene};
use crate::coverage::Member;
use crate::finding::{Finding, Rule};
use crate::policy;

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    let is_stateless = |member: &Member| {
        let workload = scene.workload(member.workload);
        let settings = scene.analysis.settings[member.workload].as_ref();
        workload.class.takes_budget() && settings.is_some_and(|settings| policy::is_stateless(workload, settings))
    };
    for (index, budget) in scene.budgets().filter(|_| scene.analysis.environment.version.has_eviction_policy()) {
        let members = &scene.coverage.members[index];
        if !budget.always_allow && scene.is_served(index) && !members.is_empty() && members.iter().all(is_stateless) {
            let message = format!("under budget {}, pods that crash cannot be evicted", budget.meta);
            let help = "add `unhealthyPodEvictionPolicy: AlwaysAllow`";
            findings.on_budget(index, Finding::new(Rule::UnhealthyPodsBlock, message, &budget.meta.place, help));
        }
    }
}
