//! The disruption controller's status of a budget, and the Eviction API's answer for a pod.

use std::collections::BTreeSet;

use super::cluster::{BudgetId, PodId, Replacement, Size, WorkloadId};
use super::operators;
use super::state::{State, Status};
use crate::model::live::Phase;
use crate::model::{Limit, Pods};

#[derive(Clone, Copy)]
pub struct BudgetStatus {
    pub healthy: u64,
    pub desired: u64,
    /// The sum of its pods' owners' sizes. It is 0 for a whole-number `minAvailable`.
    pub expected: u64,
    pub allowed: u64,
    pub failure: Option<Failure>,
}

/// Why a budget is in SyncFailed.
#[derive(Clone, Copy)]
pub enum Failure {
    /// It selects a pod of this workload, which has no size to give.
    Workload(WorkloadId),
    /// Its status says so, for a reason that the pods do not show.
    Reported,
}

impl BudgetStatus {
    pub fn of(state: &State, id: BudgetId) -> Self {
        let budget = &state.cluster.budgets[id].spec;
        let healthy = state
            .pods_under(id)
            .filter(|it| state.is_healthy(*it))
            .count() as u64;
        let empty = Self {
            healthy,
            desired: 0,
            expected: 0,
            allowed: 0,
            failure: None,
        };
        let Some(limit) = budget.limit else {
            return empty;
        };
        match expected_pods(state, id, limit) {
            Ok(expected) => Self {
                desired: limit.must_stay(expected),
                expected,
                allowed: limit.allowed(Pods { healthy, expected }),
                ..empty
            },
            // The controller leaves the counts as they were when it last succeeded.
            Err(failure) => Self {
                healthy: budget.live.map_or(0, |it| it.healthy.into()),
                desired: budget.live.map_or(0, |it| it.desired.into()),
                failure: Some(failure),
                ..empty
            },
        }
    }
}

/// The sum of the sizes of the selected pods' owners. A whole-number `minAvailable` needs none.
fn expected_pods(state: &State, id: BudgetId, limit: Limit) -> Result<u64, Failure> {
    let (cluster, budget) = (state.cluster, &state.cluster.budgets[id].spec);
    if limit.min_count().is_some() {
        return Ok(0);
    }
    let existing = state.pods_under(id).filter(|it| state.exists(*it));
    let owners: BTreeSet<WorkloadId> = existing.map(|it| cluster.pods[it].workload).collect();

    let (mut expected, mut is_guess) = (0, false);
    for owner in owners {
        let workload = &cluster.workloads[owner];
        match workload.size {
            Size::Replicas(count) => expected += u64::from(count),
            Size::NoOwner => {}
            Size::Refused => return Err(Failure::Workload(owner)),
            Size::Unknown if budget.sync_failure.is_some() => return Err(Failure::Workload(owner)),
            Size::Unknown => {
                expected += workload.pods.iter().filter(|it| state.exists(**it)).count() as u64;
                is_guess = true;
            }
        }
    }

    let explains_failure =
        |pod| matches!(cluster.workload(pod).size, Size::Refused | Size::Unknown);
    if budget.sync_failure.is_some() && !state.pods_under(id).any(explains_failure) {
        return Err(Failure::Reported);
    }
    let reported = budget.live.filter(|it| is_guess && it.expected > 0);
    Ok(reported.map_or(expected, |it| it.expected.into()))
}

/// The Eviction API's answer. The steps are in the API server's order.
pub fn admits(state: &State, pod: PodId) -> bool {
    let (status, phase) = (state.pods[pod].status, state.pods[pod].phase);
    if status == Status::Finished || phase == Phase::Pending {
        return true;
    }
    let id = match state.group(pod).budgets[..] {
        [] => return operators::kept_by_cordons(state, pod).is_none(),
        // Each such pod has a budget of its own, and this one's controller does not lift it.
        [_] if state.cluster.workload(pod).replacement == Replacement::HeldOnNode => return false,
        [only] => only,
        _ => return false,
    };

    let status = BudgetStatus::of(state, id);
    let is_intact = status.healthy >= status.desired && status.desired > 0;
    (phase != Phase::Ready && (state.cluster.budgets[id].spec.always_allow || is_intact))
        || status.allowed > 0
        || operators::goes_with_its_domain(state, pod, id)
}
