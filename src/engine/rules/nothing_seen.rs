//! A run that found no workload, while something is not visible.

use super::{Findings, Rule, RuleContext, Violation};
use crate::model::{RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("nothing-seen"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    let analysis = context.analysis;
    if analysis.options.run_has_workloads {
        return;
    }

    if let Some(gap) = analysis.gaps.iter().find(|gap| !gap.is_unreadable()) {
        let message = format!(
            "no workload was seen, so nothing was checked: {}",
            gap.message
        );
        findings.on_input(Violation::new(message, &gap.place, &gap.help));
    }
}
