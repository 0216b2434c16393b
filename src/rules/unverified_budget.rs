//! A budget that selects nothing visible, where pods may come from something that is not.

use super::{Findings, Scene, selects_nothing};
use crate::finding::{Finding, Rule};
use crate::model::{Budget, Place};

/// What may be making the budget's pods.
pub(super) fn hidden_by<'a>(scene: &'a Scene, budget: &Budget) -> Option<(&'a Place, String)> {
    let analysis = scene.analysis;
    budget.selector.as_ref()?;
    let namespace = &budget.meta.namespace;
    let may_share = |other: &Option<_>| other.is_none() || namespace.is_none() || other == namespace;
    let gap = analysis
        .gaps
        .iter()
        .find(|gap| may_share(&gap.namespace))
        .map(|gap| (&gap.place, "this source was not read".to_owned()));
    // A cluster shows every pod, whatever made it.
    let mut customs = analysis.inventory().customs.iter().filter(|_| !analysis.environment.is_cluster);
    gap.or_else(|| {
        customs
            .find(|(other, _)| *other == namespace || namespace.is_none())
            .map(|(_, meta)| (&meta.place, format!("{} may make pods", meta.title())))
    })
}

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for (index, budget) in selects_nothing::empty(scene) {
        if let Some((place, what)) = hidden_by(scene, budget) {
            let message = format!("budget {} selects no pod that is visible", budget.meta);
            let help = "to check it, run with `--cluster` or `--remote`, or declare the custom resource under `kinds`";
            findings.on_budget(
                index,
                Finding::new(Rule::UnverifiedBudget, message, &budget.selector_at, help).related(place, what),
            );
        }
    }
}
