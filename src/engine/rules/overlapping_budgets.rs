//! A pod under two budgets, which the Eviction API never evicts.

use std::cmp::Reverse;
use std::collections::HashSet;

use super::{Findings, MOST_NOTES, Rule, RuleContext, Violation, remedy};
use crate::engine::inventory::{BudgetId, WorkloadId};
use crate::model::{Class, Remedy, RuleId, Severity, Workload};
use crate::text::words;

pub const RULE: Rule = Rule {
    id: RuleId::new("overlapping-budgets"),
    severity: Severity::Error,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    // The same budgets may overlap on many workloads, and are reported once.
    let mut seen = HashSet::new();

    for (id, mut budgets) in context.overlaps() {
        let is_ignored = |budget: &BudgetId| context.budget_ignores(*budget, RULE.id);
        if context.workload_ignores(id, RULE.id)
            || !seen.insert(budgets.clone())
            || budgets.iter().any(is_ignored)
        {
            continue;
        }

        budgets.sort_by_key(|budget| Reverse(blame(context, *budget)));
        findings.on_budget(
            budgets[0],
            describe(context, context.workload(id), &budgets),
        );
    }
}

impl RuleContext<'_> {
    /// Each workload that has a pod under several budgets, with those. A drain does not evict a DaemonSet's pods.
    pub fn overlaps(&self) -> impl Iterator<Item = (WorkloadId, Vec<BudgetId>)> {
        let all = self.analysis.inventory().workloads.iter();
        all.filter(|(_, workload)| workload.class != Class::DaemonSet)
            .map(|(id, _)| (id, self.overlapping_budgets(id)))
            .filter(|(_, budgets)| !budgets.is_empty())
    }

    /// Whether another budget selects one of its pods too.
    pub(super) fn shares_a_pod(&self, id: BudgetId) -> bool {
        self.workloads_under(id)
            .any(|workload| self.overlapping_budgets(workload).contains(&id))
    }
}

/// How likely a budget is the one to change: first one of ours that was left outside the output
/// directory, then any generated one, then any but an operator's, then the one that selects the most
/// workloads.
fn blame(context: &RuleContext, id: BudgetId) -> impl Ord {
    let budget = context.budget(id);
    let workloads = context.matches_of_budget(id).certain.len();
    (
        context.is_misplaced(budget),
        budget.is_generated(),
        !context.is_written_back(id),
        workloads,
    )
}

/// The finding is on the first of `budgets`.
fn describe(context: &RuleContext, workload: &Workload, budgets: &[BudgetId]) -> Violation {
    let names = words::list(budgets.iter().map(|id| &context.budget(*id).meta.name));
    let title = workload.meta.title();
    let message = format!("pods of {title} are under budgets {names}, so none can be evicted");

    let first = context.budget(budgets[0]);
    let (options, version) = (
        context.analysis.options,
        context.analysis.environment.version,
    );
    let may_not_be_deployed = |id: &&BudgetId| {
        let other = context.budget(**id);
        other.takes_effect_on(version) && !options.replaces_generated(other, version)
    };
    let remedy = match (
        context.remedy_for_generated(budgets[0]),
        budgets.iter().find(may_not_be_deployed),
    ) {
        (Some(_), Some(other)) => Remedy::manual(format!(
            "it is kept, because budget {} is not certain to be deployed; once that is, pass `--allow-prune`",
            context.budget(*other).meta.name
        )),
        (Some(remedy), None) => remedy,
        (None, _) => Remedy::manual(by_hand(context, budgets)).by(remedy::author(first)),
    };

    let mut violation = Violation::with_remedy(message, &first.selector_at, remedy);
    for id in budgets.iter().skip(1).take(MOST_NOTES) {
        let other = context.budget(*id);
        let note = match &other.operator {
            Some(operator) => format!(
                "an operator makes budget {} from {}",
                other.meta.name, operator.resource
            ),
            None => format!("budget {} selects them too", other.meta.name),
        };
        violation = violation.related(&other.selector_at, note);
    }
    violation
}

/// A budget that a controller writes would come back, and may be what guards the data.
fn by_hand(context: &RuleContext, budgets: &[BudgetId]) -> String {
    let name = &context.budget(budgets[0]).meta.name;
    match budgets.iter().position(|id| context.is_written_back(*id)) {
        None => format!("remove one, or narrow the selector of {name}"),
        Some(0) => "controllers write each of them, so have one of those make none".to_owned(),
        Some(_) => format!("remove {name}, or narrow its selector; a controller writes the other"),
    }
}
