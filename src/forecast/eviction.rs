//! The disruption controller's status of a budget, and the Eviction API's answer for a pod.

use std::collections::{BTreeSet, HashMap};

use super::cluster::{BudgetId, PodId, Size, WorkloadId};
use super::state::{State, Status};
use crate::model::live::Phase;
use crate::model::{Limit, Pods};

#[derive(Clone, Copy)]
pub struct BudgetStatus {
    pub healthy: u64,
    pub desired: u64,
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
            .cluster
            .pods_under(id)
            .filter(|it| state.is_healthy(*it))
            .count() as u64;
        let status = |desired, allowed| Self {
            healthy,
            desired,
            allowed,
            failure: None,
        };
        let Some(limit) = budget.limit else {
            return status(0, 0);
        };
        match expected_pods(state, id, limit) {
            Ok(expected) => status(
                limit.must_stay(expected),
                limit.allowed(Pods { healthy, expected }),
            ),
            // The controller leaves the counts as they were when it last succeeded.
            Err(failure) => Self {
                healthy: budget.live.map_or(0, |it| it.healthy.into()),
                desired: budget.live.map_or(0, |it| it.desired.into()),
                allowed: 0,
                failure: Some(failure),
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
    let existing = cluster.pods_under(id).filter(|it| state.exists(*it));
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
    if budget.sync_failure.is_some() && !cluster.pods_under(id).any(explains_failure) {
        return Err(Failure::Reported);
    }
    let reported = budget.live.filter(|it| is_guess && it.expected > 0);
    Ok(reported.map_or(expected, |it| it.expected.into()))
}

/// Answers the evictions that are asked for at one moment, before any status is brought up to date.
#[derive(Default)]
pub struct EvictionApi {
    statuses: HashMap<BudgetId, BudgetStatus>,
}

impl EvictionApi {
    /// The steps are in the API server's order.
    pub fn admits(&mut self, state: &State, pod: PodId) -> bool {
        let (status, phase) = (state.pods[pod].status, state.pods[pod].phase);
        if status == Status::Finished || phase == Phase::Pending {
            return true;
        }
        let id = match state.cluster.group(pod).budgets[..] {
            [] => return true,
            [only] => only,
            _ => return false,
        };

        let status = self
            .statuses
            .entry(id)
            .or_insert_with(|| BudgetStatus::of(state, id));
        let is_intact = status.healthy >= status.desired && status.desired > 0;
        if phase != Phase::Ready && (state.cluster.budgets[id].spec.always_allow || is_intact) {
            return true;
        }
        if status.allowed == 0 {
            return false;
        }
        status.allowed -= 1;
        true
    }
}
