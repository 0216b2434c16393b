//! The drain of one node: it asks for each pod's eviction again and again, and waits until all are gone.

use std::collections::BTreeMap;

use super::clock::{Event, Planned};
use super::outcome::{Drain, Rounds, Stuck};
use super::world::{Exit, World};
use crate::forecast::cluster::{BudgetId, NodeId, PodId, Replacement, WorkloadId};
use crate::forecast::diagnosis::Diagnosis;
use crate::forecast::providers::{AfterTimeout, Provider};
use crate::forecast::state::{State, Status};
use crate::forecast::{eviction, operators};
use crate::model::live::Seconds;

/// A pod that has come back this often will do so again, as long as the nodes stay as they are.
const MOST_RETURNS: u32 = 4;

pub struct Draining {
    /// The position of its [`Drain`].
    pub position: usize,
    node: NodeId,
    provider: &'static Provider,
    lists_again: bool,
    pub deadline: Option<Seconds>,
    /// The event at which its provider forces the pods out.
    forcing: Option<Planned>,
    /// The pods that it has yet to evict, each with its generation.
    left: Vec<(PodId, u32)>,
    /// The pods that it has evicted, and that run on until they have migrated.
    migrating: Vec<PodId>,
    rounds: BTreeMap<BudgetId, Rounds>,
    /// How often it has evicted each pod since [`State::nodes_version`] had this value.
    evictions: (u64, BTreeMap<PodId, u32>),
}

/// The pods on a node that this provider evicts.
pub fn listed(state: &State, node: NodeId, provider: &Provider) -> impl Iterator<Item = PodId> {
    state.nodes[node].pods.iter().copied().filter(move |pod| {
        let group = state.group(*pod);
        let is_left_alone = match state.cluster.workload(*pod).replacement {
            Replacement::StaysWithNode => true,
            // A fresh node's has a budget of its own, which nothing holds up.
            Replacement::HeldOnNode => state.cluster.pods[*pod].today.is_none(),
            _ => false,
        };
        !is_left_alone && !(provider.leaves)(&group.template)
    })
}

impl Draining {
    /// The node has just been cordoned.
    pub fn new(
        position: usize,
        node: NodeId,
        provider: &'static Provider,
        limit: Option<Seconds>,
        world: &mut World,
    ) -> Self {
        let mut pods = std::mem::take(&mut world.state.nodes[node].finished);
        pods.extend(listed(&world.state, node, provider));
        pods.sort_unstable();
        let deadline = limit.map(|limit| world.clock.after(limit));
        let forced_at = deadline.filter(|_| provider.after_timeout == AfterTimeout::Forces);
        Self {
            position,
            node,
            provider,
            lists_again: provider.lists_again,
            deadline,
            forcing: forced_at.map(|time| world.clock.add(time, Event::Deadline(position))),
            left: pods
                .into_iter()
                .map(|pod| (pod, world.state.pods[pod].generation))
                .collect(),
            migrating: Vec::new(),
            rounds: BTreeMap::new(),
            evictions: (0, BTreeMap::new()),
        }
    }

    /// Forgets the pods that have gone in another way, and returns whether any are left to evict.
    pub fn refresh(&mut self, world: &World, drain: &mut Drain) -> bool {
        let state = &world.state;
        self.left.retain(|(pod, generation)| {
            state.exists(*pod) && state.pods[*pod].generation == *generation
        });
        if self.lists_again {
            for pod in listed(state, self.node, self.provider) {
                if self.left.iter().all(|(other, _)| *other != pod) {
                    self.left.push((pod, state.pods[pod].generation));
                }
            }
        }
        let is_done = |pod: &mut PodId| state.terminating_on(self.node).all(|it| it.pod != *pod);
        for pod in Vec::from_iter(self.migrating.extract_if(.., is_done)) {
            self.note_gone(pod, world.clock.now, state, drain);
        }
        !self.left.is_empty()
    }

    pub fn is_empty(&self, state: &State) -> bool {
        self.left.is_empty() && state.terminating_on(self.node).next().is_none()
    }

    /// Lets operators switch over, and returns the pods to ask for.
    pub fn pods_to_ask_for(&mut self, world: &mut World) -> Vec<PodId> {
        for entry in &mut self.left {
            if let Some(budget) = operators::moving_budget(&world.state, entry.0)
                && let Some(standby) = operators::switch_over(&mut world.state, entry.0, budget)
            {
                world.log.operated.entry(budget).or_insert(self.node);
                *entry = (standby, world.state.pods[standby].generation);
            }
        }
        if self.evictions.0 != world.state.nodes_version {
            self.evictions = (world.state.nodes_version, BTreeMap::new());
        }
        let pods = self.left.iter().map(|(pod, _)| *pod);
        pods.filter(|pod| self.why_not_to_ask(*pod, &world.state).is_none())
            .collect()
    }

    fn why_not_to_ask(&self, pod: PodId, state: &State) -> Option<Diagnosis> {
        if self
            .evictions
            .1
            .get(&pod)
            .is_some_and(|count| *count >= MOST_RETURNS)
        {
            return Some(Diagnosis::ComesBack);
        }
        let annotation = state
            .group(pod)
            .template
            .hold
            .filter(|_| state.node_of(pod).is_some());
        self.provider
            .obeyed(annotation)
            .map(Diagnosis::NotToBeDisrupted)
    }

    /// Returns whether the pod went.
    pub fn ask_for(&mut self, pod: PodId, world: &mut World, drain: &mut Drain) -> bool {
        let state = &world.state;
        let Some(position) = self
            .left
            .iter()
            .position(|it| *it == (pod, state.pods[pod].generation))
        else {
            return false;
        };
        if !eviction::admits(state, pod) {
            let budget = operators::moving_budget(state, pod);
            let Some(budget) = budget.filter(|it| operators::may_restart(state, pod, *it)) else {
                return false;
            };
            world.log.operated.entry(budget).or_insert(self.node);
        }

        self.left.remove(position);
        *self.evictions.1.entry(pod).or_default() += 1;
        let (now, workload) = (world.clock.now, state.cluster.pods[pod].workload);
        let of_budgets = state
            .group(pod)
            .budgets
            .iter()
            .map(|it| self.rounds.entry(*it).or_default().add(now));
        let wait = drain.waits.entry(workload).or_default();
        wait.evictions += 1;
        let of_workload = wait.rounds.add(now);
        drain.rounds = of_budgets.fold(drain.rounds.max(of_workload), u32::max);
        match world.delete(pod, Exit::Graceful) {
            Some(time) => self.note_gone(pod, time, &world.state, drain),
            None => self.migrating.push(pod),
        }
        true
    }

    fn note_gone(&self, pod: PodId, time: Seconds, state: &State, drain: &mut Drain) {
        let wait = drain
            .waits
            .entry(state.cluster.pods[pod].workload)
            .or_default();
        wait.until = wait.until.max(time);
        if self.deadline.is_some_and(|deadline| time > deadline) && !wait.late.contains(&pod) {
            wait.late.push(pod);
        }
    }

    /// Nothing more will happen by itself. This notes why each pod is stuck.
    pub fn diagnose(&self, state: &State, drain: &mut Drain) {
        for &(pod, _) in &self.left {
            self.diagnose_one(pod, state, drain);
        }
        self.diagnose_migrations(state, drain);
    }

    fn diagnose_one(&self, pod: PodId, state: &State, drain: &mut Drain) {
        drain.add_stuck(pod, state, || {
            self.why_not_to_ask(pod, state)
                .unwrap_or_else(|| Diagnosis::of(state, pod))
        });
    }

    fn diagnose_migrations(&self, state: &State, drain: &mut Drain) {
        for &pod in &self.migrating {
            match self.deadline.filter(|_| state.pods[pod].is_starting) {
                Some(deadline) => self.note_gone(pod, deadline.saturating_add(1), state, drain),
                None => drain.add_stuck(pod, state, || Diagnosis::of_migration(state, pod)),
            }
        }
    }

    /// The provider takes the pods that are left. Those that only had to wait get the time at which they would have gone.
    pub fn run_out_of_time(&mut self, world: &mut World, drain: &mut Drain) {
        self.refresh(world, drain);
        let (state, now) = (&world.state, world.clock.now);
        let mut waiting = BTreeMap::<WorkloadId, Vec<PodId>>::new();
        for &(pod, _) in &self.left {
            let mut peers = state
                .group(pod)
                .budgets
                .iter()
                .flat_map(|it| state.pods_under(*it));
            let is_on_its_way = |peer: PodId| {
                state.pods[peer].is_starting || state.pods[peer].status == Status::Stopping
            };
            if self.why_not_to_ask(pod, state).is_none()
                && (eviction::admits(state, pod) || peers.any(is_on_its_way))
            {
                waiting
                    .entry(state.cluster.pods[pod].workload)
                    .or_default()
                    .push(pod);
            } else {
                self.diagnose_one(pod, state, drain);
            }
        }
        for (workload, pods) in waiting {
            let (wait, start) = (
                drain.waits.entry(workload).or_default(),
                state.cluster.workloads[workload].start,
            );
            let rounds =
                (pods.len() as u32 * wait.rounds.count.max(1)).div_ceil(wait.evictions.max(1));
            let end = wait
                .rounds
                .last
                .unwrap_or(now)
                .saturating_add(rounds.saturating_mul(start.likely));
            let end = end.max(now.saturating_add(1));
            wait.rounds = Rounds {
                count: wait.rounds.count + rounds,
                last: Some(end),
            };
            pods.into_iter()
                .for_each(|pod| self.note_gone(pod, end, state, drain));
        }
        self.diagnose_migrations(state, drain);
        self.force_out(|_| true, world);
    }

    /// The run goes on as if these pods had been deleted, so that it finds what stalls the later nodes too.
    pub fn force_out(&mut self, is_forced: impl Fn(PodId) -> bool, world: &mut World) {
        for (pod, _) in Vec::from_iter(self.left.extract_if(.., |(pod, _)| is_forced(*pod))) {
            world.delete(pod, Exit::Forced);
        }
        // One that came back would stall it again.
        self.lists_again = false;
        self.migrating.clear();
        for old in Vec::from_iter(world.state.terminating_on(self.node)) {
            world.finish_stopping(old);
        }
    }

    /// The node is empty, as far as its provider can tell.
    pub fn finish(self, world: &mut World, drain: &mut Drain) {
        // Waiting for its deadline would only move the clock.
        if let Some(event) = self.forcing {
            world.clock.cancel(event);
        }
        let state = &world.state;
        drain.drained = world.clock.now;
        for pod in listed(state, self.node, self.provider).filter(|_| !drain.stalls()) {
            world
                .log
                .came_back
                .entry(state.cluster.pods[pod].workload)
                .or_insert(self.node);
        }

        let late = Vec::from_iter(
            drain
                .waits
                .values()
                .flat_map(|wait| wait.late.iter().map(|pod| (*pod, wait.rounds))),
        );
        for (pod, rounds) in late {
            let wait = &drain.waits[&state.cluster.pods[pod].workload];
            let diagnosis = Diagnosis::too_slow(state, pod, rounds, drain.start, wait.until);
            drain.add_stuck(pod, state, || diagnosis);
        }
    }
}

impl Drain {
    pub fn add_stuck(&mut self, pod: PodId, state: &State, diagnose: impl FnOnce() -> Diagnosis) {
        let workload = state.cluster.pods[pod].workload;
        let stuck = self
            .stuck
            .entry(state.cluster.workloads[workload].subject.clone())
            .or_insert_with(|| Stuck {
                pods: Vec::new(),
                diagnosis: diagnose(),
            });
        let identity = state.pods[pod].identity;
        if !stuck.pods.contains(&identity) {
            stuck.pods.push(identity);
        }
    }
}
