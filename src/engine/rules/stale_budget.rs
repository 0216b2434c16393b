//! A generated or managed budget that is not what would be computed now.

use super::{Findings, Rule, RuleContext, Violation};
use crate::engine::inventory::BudgetId;
use crate::engine::policy::{Hold, NoRecommendation, Recommendation, Skip};
use crate::model::{Budget, GROUP, Limit, Remedy, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("stale-budget"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in context.budgets() {
        // What would be computed cannot be told from input that is broken, or that was not read.
        let hold = context.hold_on(budget);
        if context.analysis.damage.touches(budget.meta.namespace())
            || budget
                .workload()
                .is_some_and(|workload| context.is_unapplied(workload))
            || matches!(
                hold,
                Some(
                    Hold::Incomplete
                        | Hold::BadSettings
                        | Hold::OutsideRun(_)
                        | Hold::SeenInPart(_)
                )
            )
        {
            continue;
        }

        let violation = if context.analysis.environment.owns_budget(budget) {
            check_generated(context, context.as_written(id))
        } else if budget.is_managed() {
            check_managed(context, id, budget)
        } else {
            None
        };
        if let Some(violation) = violation {
            findings.on_budget(id, violation);
        }
    }
}

fn out_of_date(budget: &Budget, difference: String, remedy: Remedy) -> Violation {
    let message = format!("budget {} is out of date", budget.meta);
    Violation::with_remedy(message, &budget.limit_at, remedy).label(difference)
}

fn check_generated(context: &RuleContext, budget: &Budget) -> Option<Violation> {
    let difference = difference_from_decision(context, budget)?;
    Some(out_of_date(
        budget,
        difference,
        context.remedy_to_update(budget)?,
    ))
}

fn difference_from_decision(context: &RuleContext, budget: &Budget) -> Option<String> {
    let analysis = context.analysis;
    let key = budget.workload()?;
    let Some(id) = analysis.inventory().workloads.find(key) else {
        return Some(format!("{} {} was not found", key.kind, key.name));
    };
    let Some(wanted) = context.decision(id).generated() else {
        let reason = analysis.reason(id);
        return Some(match context.decision(id).skip() {
            Some(Skip::WouldBlock(..)) => format!("it cannot be brought up to date: {reason}"),
            _ => format!("it is no longer needed: {reason}"),
        });
    };

    // Rendering may add a prefix to a name, so only a stored file's name can be compared.
    let file = budget.meta.place.file();
    let is_stored = file.is_some_and(|path| analysis.environment.stored.contains_key(path));

    let group = wanted.group_name();
    if group.is_some() && group != budget.meta.annotation(GROUP) {
        Some(format!(
            "{} would replace it, for its whole group",
            wanted.name
        ))
    } else if budget.limit != Some(wanted.limit) {
        let workload = context.workload(id);
        let size = match workload.meta.doubt {
            Some(_) => "any size".to_owned(),
            None => workload.replicas(),
        };
        Some(format!("for {size}, it would be `{}`", wanted.limit))
    } else if !budget.same_spec(&wanted.to_budget()) || budget.api != wanted.api {
        Some("its selector, apiVersion or eviction policy would differ".to_owned())
    } else if is_stored && budget.meta.name != wanted.name {
        Some(format!("it would be named {}", wanted.name))
    } else {
        None
    }
}

fn check_managed(context: &RuleContext, id: BudgetId, budget: &Budget) -> Option<Violation> {
    match context
        .analysis
        .recommend(&context.matches_of_budget(id).certain)
    {
        Ok(Recommendation { limit, .. }) if budget.limit == Some(limit) => None,
        Ok(Recommendation { workload, limit }) => Some(out_of_date(
            budget,
            format!("for {}, it would be `{limit}`", workload.replicas()),
            context
                .remedy(id)
                .filter(|it| !it.ways.is_empty())
                .cloned()
                .unwrap_or_else(|| Remedy::manual(format!("use `{limit}`"))),
        )),
        Err(NoRecommendation::BadSettings) => None,
        Err(NoRecommendation::NotCertain(_))
            if matches!(budget.limit, Some(Limit::MaxUnavailable(_))) =>
        {
            None
        }
        Err(NoRecommendation::NotCertain(_)) => Some(out_of_date(
            budget,
            "pdbops cannot keep it right while its workload is not certain".to_owned(),
            Remedy::manual(format!(
                "use `{}`, which allows an eviction at any size",
                Limit::ONE_AT_A_TIME
            )),
        )),
        Err(why) => Some(out_of_date(
            budget,
            format!("pdbops cannot manage it: {why}"),
            Remedy::manual("narrow its selector to one workload, or remove `pdbops.dev/manage`"),
        )),
    }
}
