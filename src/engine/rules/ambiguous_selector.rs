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
        let help = format!(
            "give its pod template a label of its own, such as `app.kubernetes.io/instance: {}`",
            meta.name
        );
        let violation = Violation::new(message, &meta.place, help).related(
            &other.place,
            format!("`{}` matches these pods too", workload.selector),
        );
        findings.on_workload(id, violation);
    }
}
