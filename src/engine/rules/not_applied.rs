//! A change to a budget that git has, and that does not reach the cluster.

use std::collections::{HashMap, HashSet};

use super::{Findings, Rule, RuleContext, Violation, remedy};
use crate::engine::environment::{Evidence, Unapplied};
use crate::model::{Budget, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("not-applied"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    let analysis = context.analysis;
    let environment = analysis.environment;
    if environment.traced.traces().is_some() {
        check_left_behind(context, findings);
    }
    if environment.unapplied.is_empty() {
        return;
    }

    let ids: HashMap<_, _> = context
        .budgets()
        .map(|(id, it)| (it.meta.key(), id))
        .collect();
    let generated = HashSet::<_>::from_iter(analysis.generated().map(|(_, it)| it.key()));
    for unapplied in &environment.unapplied {
        let Some(Budget { meta, .. }) = unapplied.budget() else {
            continue;
        };
        // This run reverses the change.
        let is_undone = match unapplied.committed {
            Some(_) => analysis.pruning.deleted.contains_key(meta.place.source()),
            None => generated.contains(&meta.key()),
        };
        if is_undone || analysis.damage.touches(meta.namespace()) {
            continue;
        }
        match (describe(context, unapplied), ids.get(&meta.key())) {
            (Some(violation), Some(id)) => findings.on_budget(*id, violation),
            (Some(violation), None) => findings.on_object(meta, violation),
            (None, _) => {}
        }
    }
}

fn describe(context: &RuleContext, unapplied: &Unapplied) -> Option<Violation> {
    let Budget {
        meta,
        limit,
        limit_at,
        ..
    } = unapplied.budget()?;
    let (out, period) = (
        &context.analysis.environment.out,
        context.analysis.config.shared.time_to_apply(),
    );

    if let Evidence::UnreadBy(application, place) = &unapplied.evidence {
        let message = format!(
            "budget {meta} is not applied, since {} reads only the top of {out}",
            application.title()
        );
        let help = "give it `directory: {recurse: true}`, or remove `kustomization: false` from pdbops.yaml";
        return Some(Violation::new(message, place, help));
    }
    if unapplied.committed.is_none() {
        let message = format!(
            "budget {meta} was deleted in git over {period:#} ago, and is still in the cluster"
        );
        let help = format!(
            "check that Flux or Argo CD syncs {out} with pruning; Argo CD prunes nothing that has an owner reference"
        );
        return Some(Violation::new(message, limit_at, help));
    }

    let label = match unapplied.live.as_ref().map(|it| it.limit) {
        None => "the cluster does not have it".to_owned(),
        Some(Some(live)) if Some(live) != *limit => format!("the cluster has `{live}`"),
        Some(_) => "the cluster has another version".to_owned(),
    };
    let message = match unapplied.evidence {
        Evidence::Overdue => {
            format!("budget {meta} was committed over {period:#} ago, and is not applied")
        }
        _ => format!("budget {meta} is in {out}, and is not applied"),
    };
    Some(
        Violation::new(
            message,
            limit_at,
            format!("check that Flux or Argo CD syncs {out}"),
        )
        .label(label),
    )
}

/// The hand-written budgets whose deployers no longer have them.
fn check_left_behind(context: &RuleContext, findings: &mut Findings) {
    for (id, budget) in context.budgets() {
        let trace = context.analysis.environment.traced.of(&budget.meta);
        if let Some(trace) = trace.filter(|trace| trace.is_left_behind()) {
            let message = format!(
                "budget {} was deleted in git, and is still in the cluster",
                budget.meta
            );
            findings.on_budget(
                id,
                Violation::new(message, &budget.meta.place, remedy::how_to_sync(trace)),
            );
        }
    }
}
