//! A percentage or `maxUnavailable` over pods whose controller has no size.

use super::{Fault, Findings, Rule, RuleContext, Violation};
use crate::model::{RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("unscalable-pods"),
    severity: Severity::Error,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in context.budgets_with(Fault::Unscalable) {
        let pods = context.selected_pods(id);
        let Some(unscalable) = pods.unscalable_workload() else {
            continue;
        };
        let title = unscalable.meta.title();
        let meta = &budget.meta;
        let mut message =
            format!("budget {meta} allows no eviction while it selects pods of {title}");
        if let Some(cause) = &budget.sync_failure {
            message += &format!("; its status is SyncFailed: {cause}");
        }
        let violation = Violation::of_budget(context, id, message)
            .label("this form needs a size from every selected pod's controller")
            .related(
                &unscalable.meta.place,
                format!("{title} has no size to give"),
            );
        findings.on_budget(id, violation);
    }
}
