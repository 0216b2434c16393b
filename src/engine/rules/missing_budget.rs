//! An enabled workload that can have two or more pods, and has no budget.

use super::{Findings, Rule, RuleContext, Violation, remedy};
use crate::engine::coverage::MatchDoubt;
use crate::engine::inventory::WorkloadId;
use crate::engine::policy::Skip;
use crate::engine::policy::strategy::Basis;
use crate::model::names::group_of;
use crate::model::{
    Author, Exemption, Place, Remedy, Requirement, RuleId, Selector, Severity, Workload,
};

pub const RULE: Rule = Rule {
    id: RuleId::new("missing-budget"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    for (id, workload) in context.workloads() {
        let decision = context.decision(id);
        let generated = context.analysis.budget_for(id);
        let is_in_group = generated.is_some_and(|it| it.basis == Basis::Group);
        let may_have_several =
            workload.sizes.max >= 2 || workload.size_source.is_unknown() || is_in_group;
        let own_field = context.field_for_missing_budget(id);
        let needs_budget = (decision.is_enabled() || own_field.is_some()) && may_have_several;
        if !needs_budget
            || (context.has_budget(id) && !has_only_passing_pods_covered(context, id))
            || is_left_to_another_rule(context, id)
        {
            continue;
        }

        let message = format!("{} has no budget", workload.meta.title());
        let altered = generated.and_then(|it| context.analysis.as_it_would_be_deployed(it));
        let remedy = remedy::for_missing_budget(context, id).unwrap_or_else(|| {
            Remedy::manual(match own_field {
                Some(field) => format!("set `{field}`, and its operator makes one"),
                None if context.has_budget(id) => {
                    "its budget selects only the pods that a rollout adds; \
                    widen that one's selector, or add another for the rest"
                        .to_owned()
                }
                None => format!("pdbops generates none: {}", context.analysis.reason(id)),
            })
        });
        let pods = if workload.has_known_size() {
            workload.replicas()
        } else {
            "pods".to_owned()
        };
        let label = if is_in_group {
            "a drain may take its whole group at once".to_owned()
        } else {
            format!("a drain may take all of its {pods} at once")
        };
        let mut violation =
            Violation::with_remedy(message, &workload.meta.place, remedy).label(label);
        if let Some((place, note)) = about_flagger(context, workload) {
            violation = violation.related(place, note);
        }
        if let Some(budget) = altered {
            let selects = match &budget.selector {
                Some(selector) => format!("selects `{selector}`"),
                None => "is left out".to_owned(),
            };
            violation = violation.related(
                &budget.selector_at,
                format!("as it is deployed, budget {} {selects}", budget.meta),
            );
        }
        findings.on_workload(id, violation);
    }

    for (resource, turned_off) in &context.analysis.inventory().holds.turned_off {
        let message = format!("{} has its budgets turned off", resource.title());
        let remedy = Remedy::manual(&turned_off.help).by(Author::Controller);
        let violation = Violation::with_remedy(message, &turned_off.place, remedy);
        findings.on_object(resource, violation.label(&turned_off.risk));
    }
}

impl RuleContext<'_> {
    /// For a workload whose labels are not known, the field that would give it a budget. `None` also if a
    /// budget that selects nothing in sight seems meant for it, by a label that it has or that is its operator's.
    pub fn field_for_missing_budget(&self, id: WorkloadId) -> Option<&str> {
        let Some(Skip::Exempt(Exemption::UnknownLabels(field))) = self.decision(id).skip() else {
            return None;
        };
        let workload = self.analysis.workload(id);
        let is_about_it = |requirement: &Requirement| {
            requirement
                .key
                .starts_with(group_of(&workload.meta.api_version))
                || workload
                    .labels
                    .get(&requirement.key)
                    .is_some_and(|value| requirement.matches(Some(value)))
        };
        let unmatched = self.budgets().filter(|(id, _)| !self.selects_any_pod(*id));
        let mut requirements = unmatched
            .flat_map(|(_, budget)| budget.selector.iter().flat_map(Selector::requirements));
        (!requirements.any(is_about_it)).then_some(field)
    }
}

/// Whether its budgets select only a role that has pods during a rollout, such as the canary.
fn has_only_passing_pods_covered(context: &RuleContext, id: WorkloadId) -> bool {
    context.has_budget(id)
        && context
            .coverage()
            .budgets_on(id)
            .all(|(_, share)| share.is_passing())
}

/// A primary is in no repo, so the reader must be told where it comes from.
fn about_flagger<'a>(context: &RuleContext<'a>, primary: &Workload) -> Option<(&'a Place, String)> {
    let workloads = &context.analysis.inventory().workloads;
    let id = workloads.find(primary.meta.key_of(primary.made_from.as_ref()?))?;
    let original =
        Some(&workloads[id]).filter(|it| matches!(it.exemption, Some(Exemption::CanaryOf(_))))?;

    let relabels = format!(
        "Flagger runs the pods of {} as `{}`",
        original.meta.title(),
        primary.selector
    );
    Some(match context.budgets_on(id).next() {
        Some((_, budget)) => (
            &budget.selector_at,
            format!(
                "{relabels}, so budget {} selects only the canary",
                budget.meta.name
            ),
        ),
        None => (&original.meta.place, relabels),
    })
}

/// `ambiguous-selector`, `not-applied`, `unknown-namespace` and `not-visible` each say more about their case.
fn is_left_to_another_rule(context: &RuleContext, id: WorkloadId) -> bool {
    let mut possible = context.coverage().budgets_possibly_on(id);
    matches!(context.decision(id).skip(), Some(Skip::Ambiguous(_)))
        || context.is_unapplied(context.workload(id).meta.key())
        || possible.any(|(_, doubt)| doubt != MatchDoubt::RuntimeLabels)
}
