//! A run that found no workload, while something is not visible.

use super::{Findings, Rule, RuleContext, Violation};
use crate::engine::sources::{Sources, remedy_for};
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

    let sources = Sources::new(0, &analysis.gaps);
    let Some(&(remedy, count)) = sources.remedies_by_use().first() else {
        return;
    };
    let mut gaps = analysis.gaps.iter();
    if let Some(gap) = gaps.find(|gap| !gap.is_unreadable() && remedy_for(gap) == remedy) {
        let message = format!(
            "no workload was seen, so nothing was checked: {}",
            gap.message
        );
        let help = match sources.not_visible {
            1 => gap.help.clone(),
            all => format!("for {count} of the {all} sources that are not visible, {remedy}"),
        };
        findings.on_input(Violation::new(message, &gap.place, help));
    }
}
