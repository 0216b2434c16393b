//! An object that is defined twice, differently.

use super::{Findings, Rule, RuleContext, Violation};
use crate::engine::inventory::Duplicate;
use crate::model::{Role, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("duplicate-object"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    // Test data often holds one object in several states.
    if context.analysis.environment.role == Role::Example {
        return;
    }

    for Duplicate { kept, earlier } in &context.analysis.inventory().duplicates {
        let message = format!("{} is defined twice, differently", kept.title());
        let help = "remove one; if they belong to different clusters, \
                    name those under `environments`";
        let violation = Violation::new(message, &kept.place, help)
            .label("this one counts")
            .related(earlier, "the other definition");
        findings.on_object(kept, violation);
    }
}
