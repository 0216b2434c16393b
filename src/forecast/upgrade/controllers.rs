//! What the controllers do when pods go: replace them at once, in order, or not at all.

use std::collections::{BTreeMap, BTreeSet};

use crate::forecast::cluster::{Admission, NodeId, PodId, Replacement, WorkloadId};
use crate::forecast::scheduler::Scheduler;
use crate::forecast::state::{Presence, State, Status};
use crate::model::live::{Phase, Seconds};
use crate::model::{Str, Subject};

#[derive(Default)]
pub struct Controllers {
    /// The StatefulSets that have yet to make a pod.
    waiting: BTreeSet<WorkloadId>,
    /// When each StatefulSet's last pod to start has been Ready for its `minReadySeconds`.
    pub available: BTreeMap<WorkloadId, Seconds>,
    /// How many pods each Job has lost.
    failures: BTreeMap<WorkloadId, u32>,
    /// What the pods that were refused have given back to each quota, by resource.
    returned: BTreeMap<(Subject, Str), i64>,
}

impl Controllers {
    /// `pod` has just been taken off `node`. It is placed here only if its template names that node.
    pub fn replace(
        &mut self,
        pod: PodId,
        node: Option<NodeId>,
        state: &mut State,
        scheduler: &mut Scheduler,
    ) {
        let (id, workload) = (
            state.cluster.pods[pod].workload,
            state.cluster.workload(pod),
        );
        if let Some(spare) = workload.spare_failures {
            let failures = self.failures.entry(id).or_default();
            *failures += 1;
            if *failures > spare {
                let running = workload
                    .pods
                    .iter()
                    .filter(|it| state.pods[**it].status != Status::Finished);
                for other in Vec::from_iter(running) {
                    state.remove(*other);
                }
                return;
            }
        }

        let own = &mut state.pods[pod];
        (own.group, own.phase, own.status) =
            (state.cluster.pods[pod].next, Phase::Pending, Status::Absent);
        let node = node.filter(|it| state.nodes[*it].presence != Presence::Absent);
        match (&workload.replacement, node) {
            (Replacement::Never | Replacement::HeldOnNode, _)
            | (Replacement::StaysWithNode, None) => {}
            (Replacement::InOrder, _) => self.make_in_order(pod, state),
            _ if !self.is_admitted(pod, state) => state.pods[pod].status = Status::Refused,
            (Replacement::AtOnce, _) => scheduler.add(pod, None, state),
            (Replacement::StaysWithNode, Some(_)) => scheduler.add(pod, node, state),
            (Replacement::On(_), Some(node)) => state.place(pod, node),
            (Replacement::On(_), None) => state.pods[pod].status = Status::Unscheduled,
        }
    }

    pub fn make_in_order(&mut self, pod: PodId, state: &mut State) {
        state.pods[pod].status = Status::Waiting;
        self.waiting.insert(state.cluster.pods[pod].workload);
    }

    /// Makes the pods of StatefulSets that are due.
    pub fn sync(&mut self, now: Seconds, state: &mut State, scheduler: &mut Scheduler) {
        for workload in std::mem::take(&mut self.waiting) {
            let pods = &state.cluster.workloads[workload].pods;
            let next = pods
                .iter()
                .copied()
                .find(|it| !state.is_healthy(*it) && state.pods[*it].status != Status::Absent);
            let is_available = self
                .available
                .get(&workload)
                .is_none_or(|time| *time <= now);
            if let Some(next) =
                next.filter(|it| is_available && state.pods[*it].status == Status::Waiting)
            {
                state.pods[next].status = Status::Refused;
                if self.is_admitted(next, state) {
                    scheduler.add(next, None, state);
                }
            }
            if pods
                .iter()
                .any(|it| state.pods[*it].status == Status::Waiting)
            {
                self.waiting.insert(workload);
            }
        }
    }

    /// A quota that was lowered below what is in use admits no pod until enough have gone.
    fn is_admitted(&mut self, pod: PodId, state: &State) -> bool {
        let group = state.group(pod);
        let quotas = state
            .cluster
            .admission
            .quotas_of(&group.template.namespace)
            .iter();
        let exceeded = quotas.flat_map(|quota| {
            let over = quota.left.iter().filter(|(_, left)| *left < 0);
            over.map(|(resource, left)| ((quota.object.clone(), resource.clone()), -left))
        });
        let mut charges = Vec::new();
        for (key, excess) in exceeded {
            let charge = Admission::charge(&group.template.needs.demand, &key.1);
            if charge > 0 && self.returned.get(&key).is_none_or(|it| *it < excess) {
                charges.push((key, charge));
            }
        }
        let is_admitted = charges.is_empty() && group.refusal.is_none();
        for (key, charge) in charges {
            let returned = self.returned.entry(key).or_default();
            *returned = returned.saturating_add(charge);
        }
        is_admitted
    }
}
