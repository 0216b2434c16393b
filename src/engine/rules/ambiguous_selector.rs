//! A workload whose pods cannot be told from another's.

use super::{Findings, Rule, RuleContext, Violation};
use crate::engine::policy::Skip;
use crate::model::{RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("ambiguous-selector"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, workload) in context.workloads() {
        let Some(Skip::Ambiguous(other)) = context.decision(id).skip() else {
            continue;
        };

        let meta = &workload.meta;
        let message = format!(
            "{} gets no budget: {}",
            meta.title(),
            context.analysis.reason(id)
        );
        let unused = [
            "app.kubernetes.io/instance",
            "app.kubernetes.io/component",
            "workload",
        ]
        .into_iter()
        .find(|key| workload.labels.get(key).is_none());
        let help = format!(
            "give its pod template a label of its own, such as `{}: {}`",
            unused.unwrap_or("role"),
            meta.name
        );
        let violation = Violation::new(message, &meta.place, help).related(
            &other.place,
            format!("`{}` matches these pods too", workload.selector),
        );
        findings.on_workload(id, violation);
    }
}
