//! The rules. Each is one file, with a section in `docs/reference/rules.md` and an entry in [`ALL`].

// What the rules share.
mod blocking;
mod context;
mod findings;
mod guessed_release;
pub mod remedy;
mod unmatched;

pub(super) mod ambiguous_selector;
pub(super) mod below_quorum;
pub(super) mod blocked_now;
pub(super) mod blocks_drain;
pub(super) mod blocks_drain_at_min;
pub(super) mod blocks_vpa;
pub(super) mod delays_drain;
pub(super) mod duplicate_key;
pub(super) mod duplicate_object;
pub(super) mod exceeds_autoscaler_max;
pub(super) mod invalid_budget;
pub(super) mod missing_budget;
pub(super) mod name_taken;
pub(super) mod not_applied;
pub(super) mod not_visible;
pub(super) mod nothing_seen;
pub(super) mod overlapping_budgets;
pub(super) mod protects_nothing;
pub(super) mod removed_api;
pub(super) mod selects_nothing;
pub(super) mod single_replica;
pub(super) mod split_group;
pub(super) mod stale_budget;
pub(super) mod sync_failed;
pub(super) mod too_loose;
pub(super) mod unhealthy_pods_block;
pub(super) mod unknown_namespace;
pub(super) mod unreadable_input;
pub(super) mod unscalable_pods;
pub(super) mod unstable_selector;
pub(super) mod unverified_budget;
pub(super) mod workload_unprotected;

use std::cmp::Reverse;
use std::collections::HashSet;

use crate::config::EnvironmentConfig;
use crate::model::{Finding, Role, RuleId, Severity, Str};
pub use context::{Fault, RuleContext};
use findings::{Findings, MOST_NOTES, Violation};

pub struct Rule {
    pub id: RuleId,
    /// Unless the config's `checks` says otherwise.
    pub severity: Severity,
    check: fn(&RuleContext, &mut Findings),
}

impl Rule {
    /// `None` if it is off.
    pub fn severity_under(&self, config: EnvironmentConfig) -> Option<Severity> {
        if self.id == UNREADABLE_INPUT {
            return Some(Severity::Error);
        }
        config.severity(self.id, self.severity)
    }
}

/// The rule whose findings make a run exit 2. It cannot be turned off.
pub const UNREADABLE_INPUT: RuleId = unreadable_input::RULE.id;

pub const BLOCKED_NOW: RuleId = blocked_now::RULE.id;
pub const OVERLAPPING_BUDGETS: RuleId = overlapping_budgets::RULE.id;
pub const NOT_APPLIED: RuleId = not_applied::RULE.id;

/// These say that the run could not do its job, so no filter leaves them out.
pub const ALWAYS_SHOWN: [RuleId; 2] = [UNREADABLE_INPUT, nothing_seen::RULE.id];

/// The rules for a number that allows no eviction.
pub const ABOUT_BLOCKING: [RuleId; 3] = [
    blocks_drain::RULE.id,
    blocks_drain_at_min::RULE.id,
    exceeds_autoscaler_max::RULE.id,
];

/// In the order of `docs/reference/rules.md`.
pub const ALL: &[Rule] = &[
    invalid_budget::RULE,
    removed_api::RULE,
    unscalable_pods::RULE,
    sync_failed::RULE,
    exceeds_autoscaler_max::RULE,
    blocks_drain::RULE,
    blocks_drain_at_min::RULE,
    overlapping_budgets::RULE,
    name_taken::RULE,
    unreadable_input::RULE,
    nothing_seen::RULE,
    missing_budget::RULE,
    stale_budget::RULE,
    not_applied::RULE,
    selects_nothing::RULE,
    protects_nothing::RULE,
    below_quorum::RULE,
    blocks_vpa::RULE,
    ambiguous_selector::RULE,
    unknown_namespace::RULE,
    duplicate_object::RULE,
    duplicate_key::RULE,
    blocked_now::RULE,
    split_group::RULE,
    workload_unprotected::RULE,
    too_loose::RULE,
    unstable_selector::RULE,
    delays_drain::RULE,
    unverified_budget::RULE,
    not_visible::RULE,
    single_replica::RULE,
    unhealthy_pods_block::RULE,
];

/// Every finding, errors first, and then by place.
pub(super) fn run(context: &RuleContext) -> Vec<Finding> {
    // A large cluster may have a finding for each workload. A list that grew would leave its old copies in memory.
    let mut all = Vec::with_capacity(context.analysis.inventory().workloads.len());
    for rule in ALL {
        if let Some(severity) = rule.severity_under(context.analysis.config) {
            (rule.check)(
                context,
                &mut Findings::new(context, rule.id, severity, &mut all),
            );
        }
    }

    if context.analysis.environment.role == Role::Preview {
        guessed_release::lower_findings(context, &mut all);
    }
    sort(&mut all);
    all.dedup_by(|a, b| a.rule == b.rule && a.message == b.message && order(a) == order(b));
    all
}

/// Adds the errors of another set of budgets, as far as they are about other things.
pub(super) fn add_errors(findings: &mut Vec<Finding>, context: &RuleContext) {
    let identity = |finding: &Finding| (finding.rule, finding.object.clone());
    let known = HashSet::<_>::from_iter(findings.iter().map(identity));
    let is_new = |finding: &Finding| {
        finding.severity == Severity::Error && !known.contains(&identity(finding))
    };
    findings.extend(run(context).into_iter().filter(is_new));
    sort(findings);
}

pub fn sort(findings: &mut [Finding]) {
    // A plain stable sort would take a second copy of them all.
    findings.sort_by_cached_key(order);
}

fn order(finding: &Finding) -> (Reverse<Severity>, Str, u32) {
    (
        Reverse(finding.severity),
        finding.place.source().into(),
        finding.place.line,
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_the_same_rules_in_the_same_order() {
        let listed: Vec<RuleId> = ALL.iter().map(|rule| rule.id).collect();
        let documented: Vec<RuleId> = RuleId::all().collect();
        assert_eq!(
            listed, documented,
            "each rule needs a `## ID` section in docs/reference/rules.md"
        );
    }

    #[test]
    fn every_rule_has_a_page_with_its_severity_and_a_remedy() {
        for Rule { id, severity, .. } in ALL {
            let page = id.page().to_lowercase();
            let opening = format!("**{severity}.** ");
            assert!(
                page.starts_with(&opening),
                "the section on {id} must open with {opening}"
            );
            assert!(
                page.contains("remedy:"),
                "the section on {id} needs a remedy"
            );
        }
    }
}
