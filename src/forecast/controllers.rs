//! What the controllers do when pods go: replace them at once, in order, or not at all.

use std::collections::{BTreeMap, BTreeSet};

use super::cluster::{NodeId, PodId, Replacement, WorkloadId};
use super::scheduler::{self, Misfit, Scheduler};
use super::state::{Presence, State, Status};

#[derive(Default)]
pub struct Controllers {
    /// The StatefulSets that have yet to make a pod.
    waiting: BTreeSet<WorkloadId>,
    /// How many pods each Job has lost.
    failures: BTreeMap<WorkloadId, u32>,
    /// The DaemonSet pods that may yet start on their fresh nodes.
    daemons: Vec<(PodId, NodeId)>,
}

impl Controllers {
    /// `pod` has just been taken off `node`.
    pub fn replace(
        &mut self,
        pod: PodId,
        node: NodeId,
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

        match workload.replacement {
            Replacement::Never | Replacement::StaysWithNode => {}
            Replacement::AtOnce => scheduler.add(pod, state),
            Replacement::InOrder => self.make_in_order(pod, state),
            Replacement::On(_) if state.nodes[node].presence == Presence::Absent => {
                state.pods[pod].status = Status::Unscheduled;
            }
            Replacement::On(_) => state.place(pod, node),
        }
    }

    pub fn make_in_order(&mut self, pod: PodId, state: &mut State) {
        state.pods[pod].status = Status::Waiting;
        self.waiting.insert(state.cluster.pods[pod].workload);
    }

    pub fn make_daemon(&mut self, pod: PodId, node: NodeId, state: &mut State) {
        state.pods[pod].status = Status::Unscheduled;
        if !state.cluster.needs(pod).is_gated {
            self.daemons.push((pod, node));
        }
    }

    /// Makes the pods that are due. Those of DaemonSets are placed here, so they get their room first.
    pub fn sync(&mut self, state: &mut State, scheduler: &mut Scheduler) {
        self.daemons.retain(
            |&(pod, node)| match scheduler::check_daemon(state, pod, node) {
                Ok(()) => {
                    state.place(pod, node);
                    false
                }
                // Nothing ever leaves a fresh node, so only other pods can still change the answer.
                Err(misfit) => !matches!(misfit, Misfit::Resource(_) | Misfit::Port(_)),
            },
        );

        self.waiting.retain(|workload| {
            let pods = &state.cluster.workloads[*workload].pods;
            let is_next =
                |it: &&PodId| !state.is_healthy(**it) && state.pods[**it].status != Status::Absent;
            let next = pods.iter().find(is_next);
            if let Some(&next) = next.filter(|it| state.pods[**it].status == Status::Waiting) {
                scheduler.add(next, state);
            }
            pods.iter()
                .any(|it| state.pods[*it].status == Status::Waiting)
        });
    }
}
