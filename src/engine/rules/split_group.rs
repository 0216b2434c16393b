//! Workloads that fail together, and that have separate budgets.

use std::collections::BTreeSet;

use super::{Findings, MOST_NOTES, Rule, RuleContext, Violation};
use crate::engine::inventory::BudgetId;
use crate::engine::policy::groups::{self, Group};
use crate::model::{RuleId, Severity};
use crate::text::words;

pub const RULE: Rule = Rule {
    id: RuleId::new("split-group"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for group in groups::of(&context.analysis.inventory().workloads, |id| {
        context.settings(id)
    }) {
        let budgets = separate_budgets(context, &group);
        for &id in budgets.iter().filter(|_| budgets.len() > 1) {
            findings.on_sound_budget(id, describe(context, &group, id, &budgets));
        }
    }
}

/// The group of which the budget covers a part, if other budgets cover other parts.
pub(super) fn that_splits<'c>(context: &'c RuleContext, id: BudgetId) -> Option<&'c Group> {
    let mut groups = context
        .workloads_under(id)
        .filter_map(|it| context.group_of(it));
    groups.find(|group| {
        let budgets = separate_budgets(context, group);
        budgets.len() > 1 && budgets.contains(&id) && !context.budget_ignores(id, RULE.id)
    })
}

/// Those that select some of the members and not all. An operator has its reasons for its own.
fn separate_budgets(context: &RuleContext, group: &Group) -> BTreeSet<BudgetId> {
    let selects = |id, member| context.budgets_on(member).any(|(budget, _)| budget == id);
    let mut budgets = BTreeSet::new();
    for (id, _) in group.members.iter().flat_map(|it| context.budgets_on(*it)) {
        if context.is_accepted(id)
            && !context.is_written_back(id)
            && !group.members.iter().all(|it| selects(id, *it))
        {
            budgets.insert(id);
        }
    }
    budgets
}

fn describe(
    context: &RuleContext,
    group: &Group,
    id: BudgetId,
    all: &BTreeSet<BudgetId>,
) -> Violation {
    let budget = context.budget(id);
    let message = format!(
        "budget {} covers only a part of the group {}",
        budget.meta, group.name
    );
    let help = if budget.is_generated() {
        "give the group's pods a label in common, and remove any hand-written budget for a part of it"
    } else {
        "use one budget with `maxUnavailable: 1` for the whole group; pdbops generates that if you remove these"
    };
    let label = format!(
        "{} can each let a pod go at once",
        words::count(all.len(), "budget")
    );

    let mut violation = Violation::new(message, &budget.selector_at, help).label(label);
    for other in all
        .iter()
        .filter(|it| **it != id)
        .take(MOST_NOTES)
        .map(|it| context.budget(*it))
    {
        violation = violation.related(
            &other.selector_at,
            format!("budget {} covers another part", other.meta.name),
        );
    }
    violation
}
