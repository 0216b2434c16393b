//! A selector that depends on a label which changes with each release.

use super::{Findings, Rule, RuleContext, Violation};
use crate::engine::inventory::BudgetId;
use crate::model::{Requirement, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("unstable-selector"),
    severity: Severity::Warning,
    check,
};

/// A label with one of these words in its name. `release` is none, since it names a Helm release.
const WORDS: [&str; 9] = [
    "version", "chart", "hash", "revision", "commit", "build", "sha", "checksum", "tag",
];

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in context.budgets().filter(|(_, it)| it.operator.is_none()) {
        let mut requirements = budget.selector.iter().flat_map(|it| it.requirements());
        let Some(requirement) =
            requirements.find(|it| changes_with_releases(it) && is_relied_on(context, id, it))
        else {
            continue;
        };

        let message = format!(
            "budget {} selects on `{}`, which changes with each release",
            budget.meta, requirement.key
        );
        let help = format!("remove `{}` from its selector", requirement.key);
        let violation = Violation::new(message, &budget.selector_at, help);
        findings.on_sound_budget(
            id,
            violation.label("during a rollout, it misses the old pods or the new"),
        );
    }
}

fn changes_with_releases(requirement: &Requirement) -> bool {
    let name = requirement.key.rsplit('/').next().unwrap_or_default();
    let spaced = name.replace("Version", "-version").to_lowercase();
    requirement.required_values().is_some()
        && spaced
            .split(['-', '_', '.'])
            .any(|word| WORDS.contains(&word))
}

/// A workload's own selector cannot change, so a label in that is stable whatever its name.
fn is_relied_on(context: &RuleContext, id: BudgetId, requirement: &Requirement) -> bool {
    context
        .workloads_under(id)
        .map(|it| context.workload(it))
        .any(|workload| {
            workload.class.takes_budget()
                && workload
                    .selector
                    .requirements()
                    .iter()
                    .all(|it| it.key != requirement.key)
        })
}
