//! What a plan says about each workload and each budget.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use super::explanation::{EvictionsAtSize, evictions_by_size};
use crate::engine::inventory::{BudgetId, WorkloadId};
use crate::engine::policy::{Analysis, Skip};
use crate::engine::rules::RuleContext;
use crate::model::{Certainty, Exemption, Limit, SizeSource, Sizes, Str, Subject};

#[derive(Clone, Debug)]
pub struct WorkloadOutcome {
    pub workload: Subject,
    pub owner: Option<Arc<str>>,
    pub sizes: Sizes,
    pub size_source: SizeSource,
    pub certainty: Certainty,
    /// `status.availableReplicas`, from a cluster.
    pub available: Option<u32>,
    /// The names of the budgets that select it. Empty in a plan that only generates.
    pub budgets: Arc<[Str]>,
    /// `generate`, `covered` or `skip`.
    pub decision: &'static str,
    pub reason: String,
    /// Whether its owner probably expects a budget for its present size, and gets none.
    pub is_unexpected: bool,
    /// It is not worked out in a plan that only generates.
    pub protection: Protection,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Protection {
    Protected,
    /// Its budgets keep it up only by stalling every drain.
    Blocked,
    Unprotected,
    /// It has one replica, is opted out or is exempt.
    NotNeeded,
    /// A budget may cover it, but that cannot be told.
    Unknown,
}

impl Protection {
    pub const ALL: [Self; 5] = [
        Self::Protected,
        Self::Blocked,
        Self::Unprotected,
        Self::NotNeeded,
        Self::Unknown,
    ];

    pub fn as_str(self) -> &'static str {
        match self {
            Self::Protected => "protected",
            Self::Blocked => "blocked",
            Self::Unprotected => "unprotected",
            Self::NotNeeded => "not-needed",
            Self::Unknown => "unknown",
        }
    }

    pub(super) fn of(context: &RuleContext, id: WorkloadId) -> Self {
        match context.decision(id).skip() {
            _ if blocks_drains(context, id) => Self::Blocked,
            _ if context.is_protected(id) => Self::Protected,
            _ if context.has_budget(id) => Self::Unprotected,
            Some(Skip::MayBeCovered(..) | Skip::Exempt(Exemption::OperatorBudget(_))) => {
                Self::Unknown
            }
            Some(Skip::Exempt(Exemption::UnknownLabels(_)))
                if context.analysis.workload(id).sizes.max > 1 =>
            {
                match context.field_for_missing_budget(id) {
                    Some(_) => Self::Unprotected,
                    None => Self::Unknown,
                }
            }
            Some(Skip::OptedOut(_) | Skip::Exempt(_) | Skip::TooSmall | Skip::OneNode) => {
                Self::NotNeeded
            }
            _ => Self::Unprotected,
        }
    }
}

/// Whether its budgets overlap, or allow no eviction at some size.
fn blocks_drains(context: &RuleContext, id: WorkloadId) -> bool {
    !context.overlapping_budgets(id).is_empty() || context.blocking_budget(id).is_some()
}

#[derive(Debug)]
pub struct BudgetOutcome {
    pub namespace: Option<Str>,
    pub name: Str,
    /// Whether it allows no eviction at some size, or shares a pod with another budget.
    pub blocks: bool,
    /// `None` if that cannot be told.
    pub evictions: Option<Evictions>,
    pub owner: Option<Arc<str>>,
    pub limit: Option<Limit>,
    /// Empty unless the options ask for it.
    pub by_size: Vec<EvictionsAtSize>,
}

/// What a budget allows when all its workloads are at their lowest size, and at their highest.
#[derive(Clone, Copy, Debug)]
pub struct Evictions {
    pub at_min: u64,
    pub at_max: u64,
}

pub fn of_workloads(analysis: &Analysis) -> Vec<WorkloadOutcome> {
    analysis
        .workloads()
        .map(|(id, _)| of_workload(analysis, id))
        .collect()
}

pub fn of_workloads_with_budgets(context: &RuleContext) -> Vec<WorkloadOutcome> {
    let names_on = |id| {
        let mut budgets: Vec<_> = context.budgets_on(id).collect();
        budgets.sort_by_key(|(id, _)| *id);
        budgets.iter().map(|(_, it)| it.meta.name.clone()).collect()
    };
    let mut shared_names = HashMap::<_, Arc<[Str]>>::new();
    let outcome = |(id, _)| WorkloadOutcome {
        budgets: shared_names
            .entry(context.coverage().selections_of(id))
            .or_insert_with(|| names_on(id))
            .clone(),
        protection: Protection::of(context, id),
        ..of_workload(context.analysis, id)
    };
    let mut all = Vec::with_capacity(context.analysis.decisions.len());
    all.extend(context.workloads().map(outcome));
    all
}

fn of_workload(analysis: &Analysis, id: WorkloadId) -> WorkloadOutcome {
    let (workload, decision) = (analysis.workload(id), &analysis.decisions[id]);
    let is_prevented = matches!(
        decision.skip(),
        Some(
            Skip::WouldBlock(..)
                | Skip::NoWholeNumber
                | Skip::Ambiguous(_)
                | Skip::NameTaken { .. }
                | Skip::MayBeCovered(..)
        )
    );
    WorkloadOutcome {
        workload: (&workload.meta).into(),
        owner: analysis.inventory().owner_of(&workload.meta),
        protection: Protection::Unknown,
        sizes: workload.sizes,
        size_source: workload.size_source,
        certainty: workload.certainty(),
        available: workload.available,
        budgets: Arc::default(),
        decision: decision.as_str(),
        reason: analysis.reason(id),
        is_unexpected: is_prevented || workload.size_source.is_unknown(),
    }
}

pub fn of_budgets(context: &RuleContext) -> Vec<BudgetOutcome> {
    let overlapping: HashSet<BudgetId> = context.overlaps().flat_map(|(_, all)| all).collect();
    context
        .budgets()
        .filter(|(_, budget)| context.analysis.is_in_scope(&budget.meta))
        .map(|(id, budget)| BudgetOutcome {
            namespace: budget.meta.namespace.clone(),
            name: budget.meta.name.clone(),
            blocks: overlapping.contains(&id)
                || (context.is_accepted(id) && context.fault(id).is_some()),
            evictions: evictions(context, id),
            owner: context.owner_of_budget(id),
            limit: budget.limit,
            by_size: match context.workloads_under(id).next() {
                Some(first) if context.analysis.options.lists_sizes => {
                    evictions_by_size(context, id, first)
                }
                _ => Vec::new(),
            },
        })
        .collect()
}

fn evictions(context: &RuleContext, id: BudgetId) -> Option<Evictions> {
    let pods = context.countable_pods(id)?;
    if pods.unscalable_workload().is_some() {
        return Some(Evictions {
            at_min: 0,
            at_max: 0,
        });
    }
    let (lowest, highest) = pods.sizes().into_inner();
    Some(Evictions {
        at_min: pods.evictions_at(lowest),
        at_max: pods.evictions_at(highest),
    })
}
