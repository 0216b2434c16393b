//! Why a pod cannot be evicted, at the moment that its drain stalls.

use std::collections::{BTreeMap, BTreeSet};

use super::cluster::{BudgetId, Cluster, PodId, Replacement, Size, Today, Workload, WorkloadId};
use super::eviction::{BudgetStatus, Failure};
use super::operators;
use super::result::Cause;
use super::scheduler::{self, Misfit};
use super::state::{State, Status};

pub enum Diagnosis {
    SeveralBudgets(Vec<BudgetId>),
    OneBudget(BudgetId, BudgetStatus, Shortfall),
}

/// Why a budget has no eviction to give.
pub enum Shortfall {
    Failed(Failure),
    /// It would allow none even if all its pods were Ready.
    TooFewPods {
        pods: u64,
        /// A workload of which it has lost a pod for good during the upgrade.
        lost: Option<WorkloadId>,
    },
    /// The same, but only because this workload has fewer pods than it wants, as under a quota.
    ShortOfPods {
        workload: WorkloadId,
        wanted: u32,
        has: usize,
    },
    Unscheduled(Unscheduled),
    Unready {
        /// By the names that they have today.
        pods: Vec<PodId>,
    },
}

pub struct Unscheduled {
    pub pod: PodId,
    pub misfits: BTreeMap<Misfit, usize>,
    /// Whether it has been Pending since before the upgrade.
    pub was_pending: bool,
    /// Whether it would fit if its spread constraints left cordoned and tainted nodes out.
    pub needs_honored_taints: bool,
}

impl Diagnosis {
    pub fn of(state: &State, pod: PodId) -> Self {
        let [budget] = state.cluster.group(pod).budgets[..] else {
            return Self::SeveralBudgets(state.cluster.group(pod).budgets.clone());
        };
        let status = BudgetStatus::of(state, budget);
        let shortfall = match status.failure {
            Some(failure) => Shortfall::Failed(failure),
            None => shortfall(state, pod, budget, status),
        };
        Self::OneBudget(budget, status, shortfall)
    }

    pub fn cause(&self) -> Cause {
        match self {
            Self::SeveralBudgets(_) => Cause::SeveralBudgets,
            Self::OneBudget(_, _, Shortfall::Failed(_)) => Cause::BudgetFailed,
            Self::OneBudget(_, _, Shortfall::TooFewPods { .. } | Shortfall::ShortOfPods { .. }) => {
                Cause::NoEvictionAllowed
            }
            Self::OneBudget(_, _, Shortfall::Unscheduled(_)) => Cause::ReplacementUnschedulable,
            Self::OneBudget(_, _, Shortfall::Unready { .. }) => Cause::UnhealthyPods,
        }
    }

    /// The workload whose pods use up the budget or fail it, if one does.
    pub fn culprit(&self, cluster: &Cluster) -> Option<WorkloadId> {
        let Self::OneBudget(_, _, shortfall) = self else {
            return None;
        };
        match shortfall {
            Shortfall::Failed(Failure::Reported) => None,
            Shortfall::Failed(Failure::Workload(workload))
            | Shortfall::ShortOfPods { workload, .. } => Some(*workload),
            Shortfall::TooFewPods { lost, .. } => *lost,
            Shortfall::Unscheduled(unscheduled) => Some(cluster.pods[unscheduled.pod].workload),
            Shortfall::Unready { pods, .. } => Some(cluster.pods[*pods.first()?].workload),
        }
    }

    pub fn budgets(&self) -> &[BudgetId] {
        match self {
            Self::SeveralBudgets(all) => all,
            Self::OneBudget(only, ..) => std::slice::from_ref(only),
        }
    }
}

fn shortfall(state: &State, stuck: PodId, budget: BudgetId, status: BudgetStatus) -> Shortfall {
    let (cluster, spec) = (state.cluster, &state.cluster.budgets[budget].spec);
    let mut pods: Vec<PodId> = cluster.pods_under(budget).collect();
    let lost = pods.iter().copied().find(|it| {
        state.pods[*it].status == Status::Absent
            && cluster.pods[*it].today.is_some_and(Today::is_running)
            && cluster.workload(*it).replacement == Replacement::Never
    });
    // An operator waits for the pods that could take over, too.
    if spec.moves_pods() {
        pods.extend(operators::standbys(state, stuck, budget));
    }
    pods.retain(|it| !matches!(state.pods[*it].status, Status::Absent | Status::Finished));

    let unscheduled = pods
        .iter()
        .copied()
        .find(|it| state.pods[*it].status == Status::Unscheduled);
    let is_unready = |it: &&PodId| state.node_of(**it).is_some() && !state.is_healthy(**it);
    let unready: Vec<PodId> = pods
        .iter()
        .filter(is_unready)
        .map(|it| state.pods[*it].identity)
        .collect();
    let would_allow =
        spec.moves_pods() || (spec.limit.is_some() && pods.len() as u64 > status.desired);

    match unscheduled {
        Some(pod) if would_allow => Shortfall::Unscheduled(Unscheduled {
            needs_honored_taints: !cluster.needs(pod).spread.is_empty()
                && scheduler::fits_if_taints_are_honored(state, pod),
            misfits: scheduler::misfits(state, pod),
            was_pending: cluster.pods[pod].today.is_some_and(|it| it.node.is_none()),
            pod: state.pods[pod].identity,
        }),
        None if would_allow && !unready.is_empty() => Shortfall::Unready { pods: unready },
        _ => short_of_pods(state, &pods, status).unwrap_or(Shortfall::TooFewPods {
            pods: pods.len() as u64,
            lost: lost.map(|it| cluster.pods[it].workload),
        }),
    }
}

/// The first workload whose missing pods would give the budget an eviction.
fn short_of_pods(state: &State, pods: &[PodId], status: BudgetStatus) -> Option<Shortfall> {
    let workloads = BTreeSet::from_iter(pods.iter().map(|it| state.cluster.pods[*it].workload));
    workloads.into_iter().find_map(|workload| {
        let Workload {
            size: Size::Replicas(wanted),
            pods: own,
            ..
        } = &state.cluster.workloads[workload]
        else {
            return None;
        };
        let has = own
            .iter()
            .filter(|it| !matches!(state.pods[**it].status, Status::Absent | Status::Finished))
            .count();
        let missing = (*wanted as usize).checked_sub(has).filter(|it| *it > 0)?;
        ((pods.len() + missing) as u64 > status.desired).then_some(Shortfall::ShortOfPods {
            workload,
            wanted: *wanted,
            has,
        })
    })
}
