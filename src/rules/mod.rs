//! The rules: one table, one file each.

mod ambiguous_selector;
mod below_quorum;
mod blocked_now;
mod blocking;
mod blocks_drain;
mod blocks_drain_at_min;
mod blocks_vpa;
mod duplicate_key;
mod duplicate_object;
mod exceeds_autoscaler_max;
mod invalid_budget;
mod missing_budget;
mod name_taken;
mod not_visible;
mod overlapping_budgets;
mod protects_nothing;
mod removed_api;
mod scene;
mod selects_nothing;
mod single_replica;
mod stale_budget;
mod unhealthy_pods_block;
mod unknown_namespace;
mod unreadable_input;
mod unscalable_pods;
mod unverified_budget;

use crate::finding::{Finding, Rule, Severity};
use crate::model::Meta;
pub use scene::{Fault, Scene};

fn check_of(rule: Rule) -> fn(&Scene, &mut Findings) {
    match rule {
        Rule::InvalidBudget => invalid_budget::check,
        Rule::RemovedApi => removed_api::check,
        Rule::UnscalablePods => unscalable_pods::check,
        Rule::ExceedsAutoscalerMax => exceeds_autoscaler_max::check,
        Rule::BlocksDrain => blocks_drain::check,
        Rule::BlocksDrainAtMin => blocks_drain_at_min::check,
        Rule::OverlappingBudgets => overlapping_budgets::check,
        Rule::NameTaken => name_taken::check,
        Rule::UnreadableInput => unreadable_input::check,
        Rule::MissingBudget => missing_budget::check,
        Rule::StaleBudget => stale_budget::check,
        Rule::SelectsNothing => selects_nothing::check,
        Rule::ProtectsNothing => protects_nothing::check,
        Rule::BelowQuorum => below_quorum::check,
        Rule::BlocksVpa => blocks_vpa::check,
        Rule::AmbiguousSelector => ambiguous_selector::check,
        Rule::UnknownNamespace => unknown_namespace::check,
        Rule::DuplicateObject => duplicate_object::check,
        Rule::DuplicateKey => duplicate_key::check,
        Rule::BlockedNow => blocked_now::check,
        Rule::UnverifiedBudget => unverified_budget::check,
        Rule::NotVisible => not_visible::check,
        Rule::SingleReplica => single_replica::check,
        Rule::UnhealthyPodsBlock => unhealthy_pods_block::check,
    }
}

/// Every finding, the gravest first, then by place.
pub fn run(scene: &Scene) -> Vec<Finding> {
    let mut all = Vec::new();
    for &rule in Rule::ALL {
        // What makes a run exit 2 is always shown.
        let severity =
            if rule == Rule::UnreadableInput { Some(Severity::Error) } else { scene.analysis.config.severity(rule) };
        if let Some(severity) = severity {
            check_of(rule)(scene, &mut Findings { scene, severity, all: &mut all });
        }
    }
    all.sort_by(|a, b| (b.severity, a.place.source(), a.place.line).cmp(&(a.severity, b.place.source(), b.place.line)));
    all.dedup_by(|a, b| {
        (a.rule, &a.message, a.place.source(), a.place.line) == (b.rule, &b.message, b.place.source(), b.place.line)
    });
    all
}

/// Collects one rule's findings, without those that are ignored or outside the run's namespaces.
struct Findings<'a> {
    scene: &'a Scene<'a>,
    severity: Severity,
    all: &'a mut Vec<Finding>,
}

impl Findings<'_> {
    fn add(&mut self, finding: Finding) {
        self.all.push(Finding { severity: self.severity, ..finding });
    }

    fn add_about(&mut self, meta: &Meta, is_ignored: bool, finding: Finding) {
        if !is_ignored && self.scene.analysis.options.covers(meta.namespace()) {
            self.add(Finding { object: Some(meta.into()), ..finding });
        }
    }

    fn on_budget(&mut self, index: usize, finding: Finding) {
        self.add_about(&self.scene.budget(index).meta, self.scene.is_silenced(index, finding.rule), finding);
    }

    fn on_workload(&mut self, index: usize, finding: Finding) {
        self.add_about(&self.scene.workload(index).meta, self.scene.workload_ignores(index, finding.rule), finding);
    }

    fn on_object(&mut self, meta: &Meta, finding: Finding) {
        self.add_about(meta, self.scene.analysis.settings_of(meta).ignore.contains(&finding.rule), finding);
    }
}
