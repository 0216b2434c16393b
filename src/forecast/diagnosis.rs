//! Why a drain stalls, at the moment that it does.

use std::collections::{BTreeMap, BTreeSet};

use super::cluster::{
    BudgetId, Cluster, NodeId, PodId, Refusal, Replacement, ResourceId, Size, Today, Workload,
    WorkloadId,
};
use super::eviction::{BudgetStatus, Failure};
use super::operators;
use super::result::Cause;
use super::scheduler::{self, Misfit};
use super::state::{State, Status};
use super::upgrade::Rounds;
use crate::model::live::{Phase, Seconds};

pub enum Diagnosis {
    SeveralBudgets(Vec<BudgetId>),
    OneBudget(BudgetId, BudgetStatus, Shortfall),
    /// Its controller lifts the budget only while one of these nodes is not cordoned.
    KeptByCordons(BudgetId, Vec<NodeId>),
    /// It may go only once its copy has a node, and none fits.
    NowhereToGo(Unscheduled),
    /// Its replacement lands on the same node each time.
    ComesBack,
    TooSlow(Slowness),
    /// It has this annotation, which its provider obeys.
    NotToBeDisrupted(&'static str),
    /// The pool has this setting, and upgrades no node.
    Halted(String),
    /// The provider does not start while this budget exists.
    NotAccepted(BudgetId),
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
    /// The API server does not admit this pod's replacement.
    Refused(PodId, Refusal),
    Unscheduled(Unscheduled),
    Unready {
        /// By the names that they have today.
        pods: Vec<PodId>,
        /// Whether one of them was Ready, and has come back at a revision whose pods are not.
        has_worse_revision: bool,
    },
}

pub struct Unscheduled {
    pub pod: PodId,
    pub misfits: BTreeMap<Misfit, usize>,
    /// Whether it has been Pending since before the upgrade.
    pub was_pending: bool,
    /// Whether it would fit if its spread constraints left cordoned and tainted nodes out.
    pub needs_honored_taints: bool,
    /// The resource that the nearest nodes lack, and the most of it with which it would fit.
    pub largest_request: Option<(ResourceId, i64)>,
}

/// A workload's pods all leave, but later than the provider allows.
pub struct Slowness {
    /// From the start of the drain until its last pod is gone.
    pub needs: Seconds,
    /// How much of that the last pod takes to stop.
    pub stopping: Seconds,
    pub rounds: u32,
    pub budget: Option<BudgetId>,
}

impl Diagnosis {
    /// For a pod whose eviction is refused.
    pub fn of(state: &State, pod: PodId) -> Self {
        if let Some((budget, nodes)) = operators::kept_by_cordons(state, pod) {
            return Self::KeptByCordons(budget, nodes.to_vec());
        }
        let group = state.group(pod);
        let budget = match (&group.budgets[..], group.lifted) {
            ([only], _) => *only,
            ([], Some(lifted)) => lifted,
            (all, _) => return Self::SeveralBudgets(all.to_vec()),
        };
        let status = BudgetStatus::of(state, budget);
        let shortfall = match status.failure {
            Some(failure) => Shortfall::Failed(failure),
            None => shortfall(state, pod, budget, status),
        };
        Self::OneBudget(budget, status, shortfall)
    }

    pub fn of_migration(state: &State, pod: PodId) -> Self {
        Self::NowhereToGo(Unscheduled::of(state, pod))
    }

    pub fn too_slow(
        state: &State,
        pod: PodId,
        rounds: Rounds,
        start: Seconds,
        gone: Seconds,
    ) -> Self {
        Self::TooSlow(Slowness {
            needs: gone - start,
            stopping: gone - rounds.last.unwrap_or(start).min(gone),
            rounds: rounds.count,
            budget: state.group(pod).budgets.first().copied(),
        })
    }

    pub fn cause(&self) -> Cause {
        match self {
            Self::SeveralBudgets(_) => Cause::SeveralBudgets,
            Self::OneBudget(_, _, shortfall) => match shortfall {
                Shortfall::Failed(_) => Cause::BudgetFailed,
                Shortfall::TooFewPods { .. } | Shortfall::ShortOfPods { .. } => {
                    Cause::NoEvictionAllowed
                }
                Shortfall::Refused(..) => Cause::ReplacementRefused,
                Shortfall::Unscheduled(_) => Cause::ReplacementUnschedulable,
                Shortfall::Unready { .. } => Cause::UnhealthyPods,
            },
            Self::NowhereToGo(_) => Cause::ReplacementUnschedulable,
            Self::ComesBack => Cause::PodComesBack,
            Self::TooSlow(_) => Cause::Timeout,
            Self::NotToBeDisrupted(_) => Cause::DoNotDisrupt,
            Self::Halted(_) => Cause::Paused,
            Self::NotAccepted(_) | Self::KeptByCordons(..) => Cause::NoEvictionAllowed,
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
            Shortfall::Refused(pod, _) | Shortfall::Unscheduled(Unscheduled { pod, .. }) => {
                Some(cluster.pods[*pod].workload)
            }
            Shortfall::Unready { pods, .. } => Some(cluster.pods[*pods.first()?].workload),
        }
    }

    pub fn budgets(&self) -> &[BudgetId] {
        match self {
            Self::SeveralBudgets(all) => all,
            Self::OneBudget(only, ..) | Self::NotAccepted(only) | Self::KeptByCordons(only, _) => {
                std::slice::from_ref(only)
            }
            Self::TooSlow(slowness) => slowness.budget.as_slice(),
            Self::NowhereToGo(_)
            | Self::ComesBack
            | Self::NotToBeDisrupted(_)
            | Self::Halted(_) => &[],
        }
    }

    /// Whether it is about a whole pool, whose upgrade does not begin.
    pub fn prevents_start(&self) -> bool {
        matches!(self, Self::Halted(_) | Self::NotAccepted(_))
    }

    /// The pod that fits on no node, if that is why.
    pub fn unscheduled(&self) -> Option<&Unscheduled> {
        match self {
            Self::OneBudget(_, _, Shortfall::Unscheduled(pod)) | Self::NowhereToGo(pod) => {
                Some(pod)
            }
            _ => None,
        }
    }
}

impl Unscheduled {
    fn of(state: &State, pod: PodId) -> Self {
        let misfits = scheduler::misfits(state, pod);
        let lacking = match misfits.keys().next() {
            Some(Misfit::Resource(resource)) => Some(*resource),
            _ => None,
        };
        Self {
            needs_honored_taints: scheduler::fits_if_taints_are_honored(state, pod),
            largest_request: lacking
                .and_then(|it| Some((it, scheduler::largest_request(state, pod, it)?))),
            was_pending: state.pods[pod].generation == 0
                && state.cluster.pods[pod]
                    .today
                    .is_some_and(|it| it.node.is_none()),
            pod: state.pods[pod].identity,
            misfits,
        }
    }
}

fn shortfall(state: &State, stuck: PodId, budget: BudgetId, status: BudgetStatus) -> Shortfall {
    let (cluster, spec) = (state.cluster, &state.cluster.budgets[budget].spec);
    let mut pods: Vec<PodId> = state.pods_under(budget).collect();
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

    let with_status = |status: Status| {
        pods.iter()
            .copied()
            .find(|it| state.pods[*it].status == status)
    };
    if spec.moves_pods() || (spec.limit.is_some() && pods.len() as u64 > status.desired) {
        if let Some(pod) = with_status(Status::Refused)
            && let Some(refusal) = refusal(state, pod)
        {
            return Shortfall::Refused(pod, refusal);
        }
        if let Some(pod) = with_status(Status::Unscheduled) {
            return Shortfall::Unscheduled(Unscheduled::of(state, pod));
        }
        if let Some(shortfall) = unready(state, &pods) {
            return shortfall;
        }
    }
    short_of_pods(state, &pods, status).unwrap_or(Shortfall::TooFewPods {
        pods: pods.len() as u64,
        lost: lost.map(|it| cluster.pods[it].workload),
    })
}

/// Why a pod has [`Status::Refused`].
pub fn refusal(state: &State, pod: PodId) -> Option<Refusal> {
    let group = state.group(pod);
    let of_template = group.refusal.as_deref().cloned();
    of_template.or_else(|| state.cluster.admission.over_quota(&group.template))
}

fn unready(state: &State, pods: &[PodId]) -> Option<Shortfall> {
    let unready = pods
        .iter()
        .filter(|it| state.node_of(**it).is_some() && !state.is_healthy(**it));
    let pods = Vec::from_iter(unready.map(|it| state.pods[*it].identity));
    let has_worse_revision = pods
        .iter()
        .map(|it| &state.cluster.pods[*it])
        .any(|pod| pod.next_phase != Phase::Ready && pod.is_ready_today());
    (!pods.is_empty()).then_some(Shortfall::Unready {
        pods,
        has_worse_revision,
    })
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
