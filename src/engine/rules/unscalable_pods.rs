//! A percentage or `maxUnavailable` over pods whose controller has no size.

use super::{Fault, Findings, Rule, RuleContext, Violation, blocking};
use crate::model::{Class, Fix, JOB_NAME, Operator, Requirement, RuleId, Scale, Severity};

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

        let count = blocking::safe_limit(context, id).filter(|it| it.min_count().is_some());
        let has_others = pods
            .workloads
            .iter()
            .any(|(it, _)| it.class.takes_budget() && it.scale != Scale::No);
        let is_job = unscalable.class == (Class::Job { labelled: true });
        let help = match count {
            _ if has_others && is_job => {
                "add `{key: job-name, operator: DoesNotExist}` to `selector.matchExpressions`"
                    .to_owned()
            }
            Some(count) if has_others => {
                format!("narrow the selector so that it leaves out {title}, or use `{count}`")
            }
            None if has_others => format!("narrow the selector so that it leaves out {title}"),
            Some(count) => format!("use a whole number, such as `{count}`, or remove the budget"),
            None if is_job => format!(
                "to hold its pods until they end, use `minAvailable: {}`; to let them go, remove the budget",
                pods.highest_size()
            ),
            None => blocking::remedy(context, id),
        };

        let fix = if has_others && is_job {
            Some(Fix::Require(Requirement::new(
                JOB_NAME,
                Operator::DoesNotExist,
            )))
        } else {
            count.map(Fix::Limit)
        };

        let meta = &budget.meta;
        let mut message =
            format!("budget {meta} allows no eviction while it selects pods of {title}");
        if let Some(cause) = &budget.sync_failure {
            message += &format!("; its status is SyncFailed: {cause}");
        }
        let violation = Violation::new(message, &budget.limit_at, help)
            .fix(fix)
            .label("this form needs a size from every selected pod's controller")
            .related(
                &unscalable.meta.place,
                format!("{title} has no size to give"),
            );
        findings.on_budget(id, violation);
    }
}
