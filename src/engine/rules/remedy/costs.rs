//! What is given up when a budget starts to allow an eviction, and whether `--fix` may decide that.

use super::limits;
use crate::config::{SetBy, Strategy};
use crate::engine::coverage::SelectedPods;
use crate::engine::inventory::{BudgetId, WorkloadId};
use crate::engine::rules::RuleContext;
use crate::model::{Edit, FixMode, Limit, Way, Workload};

/// How many workloads a cost names.
const MOST_NAMED: usize = 3;

#[derive(Clone)]
pub(super) struct Cost {
    /// The least mode that accepts it.
    pub needs: FixMode,
    pub clause: String,
}

/// What evicting one of the budget's pods would cost, gravest first. It is empty if the others serve on.
pub(super) fn of_an_eviction(context: &RuleContext, id: BudgetId) -> Vec<Cost> {
    let workloads = context.workloads_under(id);
    let mut costs = Vec::from_iter(workloads.filter_map(|it| of_workload(context, id, it)));
    costs.sort_by_key(|cost| std::cmp::Reverse(cost.needs));
    if let Some(rest) = costs.get(MOST_NAMED..).filter(|rest| !rest.is_empty()) {
        let summary = Cost {
            needs: rest[0].needs,
            clause: format!("the like holds for {} more", rest.len()),
        };
        costs.splice(MOST_NAMED.., [summary]);
    }
    costs
}

fn of_workload(context: &RuleContext, budget: BudgetId, id: WorkloadId) -> Option<Cost> {
    let workload = context.workload(id);
    if !workload.class.takes_budget() || workload.sizes.max == 0 {
        return None;
    }
    let (title, strategy) = (short_title(workload), &context.settings(id)?.strategy);
    let is_quorum = strategy.value == Strategy::Quorum;
    // Nothing in a manifest tells a pair that votes from a primary and its standby, unless its owner says.
    let may_be_quorum =
        workload.is_stateful && workload.sizes.is_fixed() && strategy.by == SetBy::BuiltIn;
    let at_lowest = if workload.sizes.is_fixed() {
        ""
    } else {
        "at its lowest size, "
    };

    let (needs, clause) = match peers(context, budget, id) {
        _ if workload.size_source.is_unknown() => (
            FixMode::All,
            format!(
                "{title} is down during each drain if it has only one pod, which cannot be told"
            ),
        ),
        1 if is_quorum => (
            FixMode::All,
            format!("{at_lowest}{title}, a quorum of one, is down during each drain"),
        ),
        1 if workload.holds_data() => (
            FixMode::All,
            format!("{at_lowest}{title}, whose only pod holds data, is down during each drain"),
        ),
        1 if workload.is_tied_to_node => (
            FixMode::All,
            format!(
                "{at_lowest}{title}, which may run on one node only, is down until that node is back"
            ),
        ),
        1 => (
            FixMode::Safe,
            format!("{at_lowest}{title} is down during each drain, until its only pod has moved"),
        ),
        2 if is_quorum => (
            FixMode::All,
            format!(
                "{at_lowest}{title} loses its quorum during each drain, since 1 of 2 is no majority"
            ),
        ),
        2 if may_be_quorum => (
            FixMode::All,
            format!(
                "{title} has 1 of 2 pods during each drain, which is no majority if it needs a quorum"
            ),
        ),
        _ => return None,
    };
    Some(Cost { needs, clause })
}

/// The cost of a number that suits the lowest size only.
pub(super) fn of_loosening(
    context: &RuleContext,
    id: BudgetId,
    pods: &SelectedPods,
    new: Limit,
) -> Option<Cost> {
    let size = limits::loosened_at(pods, new)?;
    let evictions = pods.under(new).evictions_at(size);
    // A size that was set by hand may be for a day. The usual one should not lose its protection for that unasked.
    let has_drifted = context
        .workloads_under(id)
        .any(|it| context.workload(it).drifts);
    Some(Cost {
        needs: if has_drifted {
            FixMode::All
        } else {
            FixMode::Safe
        },
        clause: format!("at {size} pods, a drain may take {evictions} at once"),
    })
}

/// "Deployment web". It is in the budget's namespace.
pub(super) fn short_title(workload: &Workload) -> String {
    format!("{} {}", workload.meta.kind, workload.meta.name)
}

/// The fewest pods under the budget that can stand in for each other: the workload's, or its group's.
fn peers(context: &RuleContext, budget: BudgetId, id: WorkloadId) -> u32 {
    let own = context.workload(id).sizes.lowest();
    let members = context
        .group_of(id)
        .into_iter()
        .flat_map(|group| &group.members);
    let others = members.filter(|member| {
        **member != id && context.budgets_on(**member).any(|(it, _)| it == budget)
    });
    others.fold(own, |sum, it| {
        sum.saturating_add(context.workload(*it).sizes.min)
    })
}

/// The cost of editing a budget that may be deployed in another form than was read.
pub(super) fn of_doubt(context: &RuleContext, id: BudgetId) -> Option<Cost> {
    context.doubt_about(id).map(|doubt| Cost {
        needs: FixMode::All,
        clause: format!(
            "the cluster may not get what was tried, since {}",
            doubt.reason
        ),
    })
}

/// These edits, as a way that needs the mode which accepts all their costs.
pub(super) fn way<'c>(edits: Vec<Edit>, costs: impl IntoIterator<Item = &'c Cost>) -> Way {
    let costs = Vec::from_iter(costs);
    let clauses = Vec::from_iter(costs.iter().map(|cost| cost.clause.as_str()));
    Way {
        edits,
        needs: costs
            .iter()
            .map(|cost| cost.needs)
            .max()
            .unwrap_or(FixMode::Safe),
        cost: (!clauses.is_empty()).then(|| clauses.join(", and ")),
    }
}
