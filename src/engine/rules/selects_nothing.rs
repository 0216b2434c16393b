//! A budget that matches no pod, and the near miss that explains it.

use super::{Findings, Rule, RuleContext, Violation, unmatched};
use crate::engine::inventory::{BudgetId, WorkloadId};
use crate::model::{Budget, Requirement, RuleId, Selector, Severity, Workload};

pub const RULE: Rule = Rule {
    id: RuleId::new("selects-nothing"),
    severity: Severity::Warning,
    check,
};

/// Limits on the search for a near miss, which keep it fast in a large namespace.
const MOST_REQUIREMENTS_TRIED: usize = 16;
const MOST_WORKLOADS_TRIED: usize = 200;

/// How alike two words must be, from 0 to 1, for one to pass as a typo of the other.
const LIKELY_TYPO: f64 = 0.7;
const ALMOST_SURE_TYPO: f64 = 0.9;

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in unmatched::budgets(context) {
        if unmatched::hidden_pods(context, budget).is_none() {
            findings.on_budget(id, describe(context, id, budget));
        }
    }
}

fn describe(context: &RuleContext, id: BudgetId, budget: &Budget) -> Violation {
    let message = format!("budget {} selects no pod", budget.meta);
    let with_help = |help: &str| Violation::new(&message, &budget.selector_at, help);
    let Some(selector) = &budget.selector else {
        return with_help("add `selector.matchLabels` with the labels of the workload's pods")
            .label("with no selector, nothing is selected");
    };

    let violation = match intended_workload(context, id, selector) {
        Some((workload, help)) => with_help(&help).related(
            &workload.meta.place,
            format!("its pods have {}", workload.labels),
        ),
        None => with_help(
            "select the labels of a workload's pod template, or remove the budget; \
             if its pods are made at run time, add `selects-nothing` to `pdbops.dev/ignore`",
        ),
    };
    violation.label(format!("no pod has `{selector}`"))
}

/// The workload that the budget was probably meant for, and what to change.
fn intended_workload<'a>(
    context: &RuleContext<'a>,
    id: BudgetId,
    selector: &'a Selector,
) -> Option<(&'a Workload, String)> {
    let budget = context.budget(id);
    let nearest = candidates(context, id, selector)
        .into_iter()
        .filter_map(|workload| NearMiss::of(budget, selector, context.workload(workload)))
        .max_by(|a, b| a.score.total_cmp(&b.score));

    let index = &context.analysis.index;
    if nearest
        .as_ref()
        .is_none_or(|miss| miss.score < ALMOST_SURE_TYPO)
        && let Some((elsewhere, _)) = index.select(selector, index.workloads.all()).next()
    {
        let workload = context.workload(elsewhere);
        let help = format!(
            "{} matches, but a budget sees only its own namespace; move it there",
            workload.meta.title()
        );
        return Some((workload, help));
    }
    nearest.map(|miss| (miss.workload, miss.help()))
}

/// The workloads that may meet all of the selector's requirements but one.
fn candidates(context: &RuleContext, id: BudgetId, selector: &Selector) -> Vec<WorkloadId> {
    let index = &context.analysis.index;
    let namespace = index
        .workloads
        .in_namespace(context.budget(id).meta.namespace());
    let possible = context.matches_of_budget(id).possible.iter();
    let mut candidates: Vec<_> = possible.map(|possible| possible.workload).collect();

    for left_out in selector.requirements().iter().take(MOST_REQUIREMENTS_TRIED) {
        let others = selector
            .requirements()
            .iter()
            .filter(|other| *other != left_out);
        let found = index.candidates(others, namespace.clone());
        candidates.extend(found.iter().take(MOST_WORKLOADS_TRIED));
    }
    candidates
}

/// A workload whose pods fail just one of a selector's requirements.
struct NearMiss<'a> {
    workload: &'a Workload,
    failed: &'a Requirement,
    /// Whether the workload itself has the label that its pods lack, which is a common mix-up.
    is_on_workload: bool,
    score: f64,
}

impl<'a> NearMiss<'a> {
    fn of(budget: &Budget, selector: &'a Selector, workload: &'a Workload) -> Option<Self> {
        let mut failures = selector.requirements().iter().filter(|requirement| {
            !requirement.matches(workload.label_value(&workload.labels, &requirement.key))
        });
        let (Some(failed), None) = (failures.next(), failures.next()) else {
            return None;
        };

        let wanted = failed.required_values().and_then(|values| values.first());
        let likeness = match workload.labels.get(&failed.key) {
            Some(value) => strsim::jaro_winkler(value, wanted.map_or("", |value| value.as_str())),
            None => strsim::jaro_winkler(&workload.meta.name, &budget.meta.name),
        };
        let is_on_workload = failed.matches(workload.meta.labels.get(&failed.key));

        // Every workload misses a selector of one requirement by one, so that needs more evidence.
        let is_near = selector.requirements().len() > 1 || likeness > LIKELY_TYPO || is_on_workload;
        let score = likeness + f64::from(is_on_workload);
        is_near.then_some(Self {
            workload,
            failed,
            is_on_workload,
            score,
        })
    }

    fn help(&self) -> String {
        let Self {
            workload, failed, ..
        } = self;
        let title = workload.meta.title();
        if self.is_on_workload {
            return format!(
                "`{failed}` is on {title} but not on its pods; select `{}`",
                workload.selector
            );
        }
        match workload.labels.get(&failed.key) {
            Some(value) => {
                format!(
                    "the pods of {title} have `{}={value}`, not `{failed}`",
                    failed.key
                )
            }
            None => format!(
                "the pods of {title} lack `{failed}`; \
                 if it is added at run time, add `selects-nothing` to `pdbops.dev/ignore`"
            ),
        }
    }
}
