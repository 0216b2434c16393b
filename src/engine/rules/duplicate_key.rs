//! A key that kubectl and kustomize read differently.

use super::{Findings, Rule, RuleContext, Violation};
use crate::model::{RepeatedKey, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("duplicate-key"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for RepeatedKey {
        meta,
        key,
        by_merge,
    } in &context.analysis.inventory().repeated_keys
    {
        let subject = format!("in {}, the key `{key}`", meta.title());
        let violation = if *by_merge {
            let message = format!("{subject} is set before a `<<` that sets it too");
            Violation::new(
                message,
                &meta.place,
                "move the `<<` line to the top of its mapping",
            )
            .label("kubectl takes this merged value, and kustomize the other")
        } else {
            let message = format!("{subject} appears twice");
            Violation::new(message, &meta.place, "remove one of the two")
                .label("kubectl takes this one, and kustomize refuses the file")
        };
        findings.on_object(meta, violation);
    }
}
