//! A budget that matches a workload only if an unset namespace turns out to be the other's.

use super::{Findings, Rule, RuleContext, Violation};
use crate::engine::coverage::{MatchDoubt, PossibleMatch};
use crate::engine::inventory::BudgetId;
use crate::model::{Meta, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("unknown-namespace"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in context.budgets() {
        let mut possible = context.matches_of_budget(id).possible.iter();
        let Some(doubtful) = possible.find(|possible| matters(context, id, possible)) else {
            continue;
        };

        let violation = describe(&budget.meta, &context.workload(doubtful.workload).meta);
        // Under `-n`, a budget with no namespace is out of scope, but its workload may be in it.
        if context.analysis.is_in_scope(&budget.meta) {
            findings.on_budget(id, violation);
        } else {
            findings.on_workload(doubtful.workload, violation);
        }
    }
}

/// The doubt changes nothing if the budget and the workload each have a certain match elsewhere.
fn matters(context: &RuleContext, id: BudgetId, possible: &PossibleMatch) -> bool {
    let lacks_budget = context.workload(possible.workload).class.takes_budget()
        && !context.has_budget(possible.workload);
    possible.doubt == MatchDoubt::Namespace && (lacks_budget || !context.selects_any_pod(id))
}

fn describe(budget: &Meta, workload: &Meta) -> Violation {
    let (without, with) = match budget.namespace {
        None => (budget, workload),
        Some(_) => (workload, budget),
    };
    let namespace = with.namespace().unwrap_or_default();

    let title = workload.title();
    let message =
        format!("budget {budget} covers {title} only if both are in namespace {namespace}");
    let help = format!("set `namespace: {namespace}`, or pass `--default-namespace {namespace}`");
    Violation::new(message, &without.place, help)
        .label("this names no namespace")
        .related(&with.place, format!("{} is in {namespace}", with.title()))
}
