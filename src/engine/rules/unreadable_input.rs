//! A manifest, render or API call that failed.

use super::{Findings, Rule, RuleContext, Violation};
use crate::model::{RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("unreadable-input"),
    severity: Severity::Error,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for gap in &context.analysis.gaps {
        if gap.is_unreadable() {
            findings.on_input(Violation::new(&gap.message, &gap.place, &gap.help));
        }
    }
}
