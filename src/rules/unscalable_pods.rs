//! A percentage or `maxUnavailable` over pods whose controller has no size.

use super::{Fault, Findings, Scene, blocking};
use crate::finding::{Finding, Rule};
use crate::model::Class;

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for (index, budget) in scene.with_fault(Fault::Unscalable) {
        let load = scene.load(index);
        let Some(culprit) = load.unscalable() else { continue };
        let title = culprit.meta.title();
        let has_workload = load.members.iter().any(|(workload, _)| workload.class.takes_budget());
        let count = blocking::safe_limit(scene, index);
        let help = match culprit.class {
            Class::Job { labelled: true } if has_workload => {
                "add `{key: job-name, operator: DoesNotExist}` to `selector.matchExpressions`".to_owned()
            }
            _ if has_workload => format!("narrow the selector so that it leaves out {title}, or use `{count}`"),
            _ => format!("use a whole number, such as `{count}`, or remove the budget"),
        };
        let message = format!("budget {} allows no eviction while it selects pods of {title}", budget.meta);
        let finding = Finding::new(Rule::UnscalablePods, message, &budget.limit_at, help)
            .label("this form needs a size from every selected pod's controller")
            .related(&culprit.meta.place, format!("{title} has no size to give"));
        findings.on_budget(index, finding);
    }
}
