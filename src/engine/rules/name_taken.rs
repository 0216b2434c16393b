//! A generated budget whose name is somebody else's.

use super::{Findings, Rule, RuleContext, Violation};
use crate::engine::policy::Skip;
use crate::model::{RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("name-taken"),
    severity: Severity::Error,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, workload) in context.workloads() {
        let Some(Skip::NameTaken { name, used_at }) = context.decision(id).skip() else {
            continue;
        };

        let title = workload.meta.title();
        let message = format!("{title} gets no budget, because the name {name} is taken");
        let help = "rename the other, or give this one another name \
                    with the annotation `pdbops.dev/name`";
        let violation = Violation::new(message, &workload.meta.place, help)
            .related(used_at, "the name is in use here");
        findings.on_workload(id, violation);
    }
}
