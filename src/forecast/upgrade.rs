//! One run of the upgrade: nodes join, are drained and are deleted, and controllers replace pods.

use std::collections::{BTreeMap, BTreeSet};

use super::choices::Choices;
use super::cluster::{BudgetId, Cluster, NodeId, PodId, Replaced, Replacement, WorkloadId};
use super::controllers::Controllers;
use super::diagnosis::Diagnosis;
use super::eviction::EvictionApi;
use super::operators;
use super::scheduler::{self, Scheduler};
use super::state::{Presence, State, Status};
use crate::model::live::Phase;

/// A `usize` in here is a position in [`Cluster::pool`].
pub struct Outcome<'a> {
    pub drains: Vec<Drain>,
    /// The workloads that had no Ready pod for a time, each with the first drain that did it.
    pub down: BTreeMap<WorkloadId, usize>,
    /// Each pod that was taken off its node, with the last drain that did it.
    pub moved: BTreeMap<PodId, usize>,
    /// The budgets whose operator had to move a pod, each with the first drain that needed it.
    pub operated: BTreeMap<BudgetId, usize>,
    /// The pods that are Pending today although they seem to fit.
    pub pending_but_fitting: Vec<PodId>,
    pub end: State<'a>,
}

#[derive(Default)]
pub struct Drain {
    pub evictions: usize,
    pub rounds: u32,
    /// In how many rounds each workload lost a pod.
    pub rounds_of: BTreeMap<WorkloadId, u32>,
    pub stuck: BTreeMap<WorkloadId, Stuck>,
}

pub struct Stuck {
    pub pods: Vec<PodId>,
    /// For the first of them, in a run that diagnoses.
    pub diagnosis: Option<Diagnosis>,
}

struct Upgrade<'a> {
    cluster: &'a Cluster,
    state: State<'a>,
    scheduler: Scheduler,
    choices: Choices,
    controllers: Controllers,
    turn: usize,
    down: BTreeMap<WorkloadId, usize>,
    moved: BTreeMap<PodId, usize>,
    operated: BTreeMap<BudgetId, usize>,
}

pub fn simulate(cluster: &Cluster, choices: Choices) -> Outcome<'_> {
    let surge = choices.surge as usize;
    let mut upgrade = Upgrade {
        cluster,
        state: State::new(cluster),
        scheduler: Scheduler::default(),
        choices,
        controllers: Controllers::default(),
        turn: 0,
        down: BTreeMap::new(),
        moved: BTreeMap::new(),
        operated: BTreeMap::new(),
    };
    let pending_but_fitting = upgrade.start();

    let (mut to_join, mut drains) = (cluster.pool.iter(), Vec::new());
    for replaced in to_join.by_ref().take(surge) {
        upgrade.join(replaced);
    }
    for (turn, replaced) in cluster.pool.iter().enumerate() {
        upgrade.turn = turn;
        let drain = upgrade.drain(replaced.old);
        upgrade.delete(replaced.old, &drain);
        drains.push(drain);
        if let Some(next) = to_join.next() {
            upgrade.join(next);
        }
    }

    let Upgrade {
        state,
        down,
        moved,
        operated,
        ..
    } = upgrade;
    Outcome {
        drains,
        down,
        moved,
        operated,
        pending_but_fitting,
        end: state,
    }
}

impl Upgrade<'_> {
    /// Queues the pods that are Pending today, and returns those of them that fit already.
    fn start(&mut self) -> Vec<PodId> {
        let mut fitting = Vec::new();
        for (id, pod) in self.cluster.pods.iter_enumerated() {
            match self.state.pods[id].status {
                Status::Waiting => self.controllers.make_in_order(id, &mut self.state),
                Status::Unscheduled if !self.cluster.needs(id).is_gated => {
                    let is_pending = pod.today.is_some_and(|it| !it.is_terminating);
                    let fits = is_pending && scheduler::fits_somewhere(&self.state, id);
                    fitting.extend(fits.then_some(id));
                    if !(fits && self.choices.pending_stay) {
                        self.scheduler.add(id, &mut self.state);
                    }
                }
                _ => {}
            }
        }
        self.settle();
        fitting
    }

    fn join(&mut self, replaced: &Replaced) {
        self.state.join(replaced.fresh);
        self.scheduler.newest = Some(replaced.fresh);
        if self.choices.daemons_come_last {
            self.settle();
        }
        for &(pod, is_ready) in &replaced.daemons {
            self.state.pods[pod].phase = if is_ready {
                Phase::Ready
            } else {
                Phase::NotReady
            };
            self.controllers
                .make_daemon(pod, replaced.fresh, &mut self.state);
        }
        self.settle();
    }

    /// kubectl lists the pods once, so one that lands here later is not evicted.
    fn drain(&mut self, node: NodeId) -> Drain {
        self.state.nodes[node].presence = Presence::Cordoned;
        let mut left = std::mem::take(&mut self.state.nodes[node].finished);
        left.extend(&self.state.nodes[node].pods);
        left.retain(|it| {
            self.state.pods[*it].status == Status::Finished
                || self.cluster.workload(*it).replacement != Replacement::StaysWithNode
        });
        left.sort_unstable();

        let mut drain = Drain::default();
        self.settle();
        loop {
            let evicted = self.evict_some(&mut left);
            if evicted.is_empty() {
                break;
            }
            drain.rounds += 1;
            drain.evictions += evicted.len();
            for workload in
                BTreeSet::from_iter(evicted.iter().map(|it| self.cluster.pods[*it].workload))
            {
                *drain.rounds_of.entry(workload).or_default() += 1;
            }
            let emptied = self.replace(&evicted);
            self.note_down(emptied);
            self.settle();
        }

        for pod in left {
            let stuck = drain
                .stuck
                .entry(self.cluster.pods[pod].workload)
                .or_insert_with(|| Stuck {
                    pods: Vec::new(),
                    diagnosis: self
                        .choices
                        .diagnoses
                        .then(|| Diagnosis::of(&self.state, pod)),
                });
            stuck.pods.push(self.state.pods[pod].identity);
        }
        drain
    }

    /// Takes the pods that may go now out of `left`.
    fn evict_some(&mut self, left: &mut Vec<PodId>) -> Vec<PodId> {
        // A Job that has failed has deleted its other pods.
        left.retain(|it| self.state.exists(*it));
        for pod in left.iter_mut() {
            if let Some(budget) = operators::moving_budget(&self.state, *pod)
                && let Some(standby) = operators::switch_over(&mut self.state, *pod, budget)
            {
                self.operated.entry(budget).or_insert(self.turn);
                *pod = standby;
            }
        }
        self.choices.shuffle(left);

        let (mut api, mut evicted) = (EvictionApi::default(), Vec::new());
        for pod in std::mem::take(left) {
            let must_wait = self.choices.evicts_singly && !evicted.is_empty();
            if !must_wait && (api.admits(&self.state, pod) || self.is_restarted(pod, &evicted)) {
                evicted.push(pod);
            } else {
                left.push(pod);
            }
        }
        evicted
    }

    fn is_restarted(&mut self, pod: PodId, leaving: &[PodId]) -> bool {
        let budget = operators::moving_budget(&self.state, pod);
        let Some(budget) =
            budget.filter(|it| operators::may_restart(&self.state, pod, *it, leaving))
        else {
            return false;
        };
        self.operated.entry(budget).or_insert(self.turn);
        true
    }

    /// What is still on the node goes with it, whatever any budget says.
    fn delete(&mut self, node: NodeId, drain: &Drain) {
        self.state.nodes[node].presence = Presence::Absent;
        let emptied = self.replace(&self.state.nodes[node].pods.clone());
        // Nobody has decided to force a stuck workload out, so that is no risk of this upgrade.
        self.note_down(
            emptied
                .into_iter()
                .filter(|it| !drain.stuck.contains_key(it)),
        );
        self.settle();
    }

    fn note_down(&mut self, workloads: impl IntoIterator<Item = WorkloadId>) {
        for workload in workloads {
            self.down.entry(workload).or_insert(self.turn);
        }
    }

    /// Deletes the pods, and lets their controllers make new ones. Returns the workloads that lost
    /// their last Ready pod.
    fn replace(&mut self, pods: &[PodId]) -> Vec<WorkloadId> {
        let (mut running, mut emptied) = (Vec::new(), Vec::new());
        for &pod in pods {
            let (workload, was_healthy) =
                (self.cluster.pods[pod].workload, self.state.is_healthy(pod));
            running.extend(self.state.node_of(pod).map(|node| (pod, node)));
            self.state.remove(pod);
            if was_healthy && self.state.healthy[workload] == 0 {
                emptied.push(workload);
            }
        }

        running.retain(|(pod, _)| {
            self.cluster.workload(*pod).replacement != Replacement::StaysWithNode
        });
        for (pod, node) in running {
            self.moved.insert(pod, self.turn);
            if self.choices.unready_recover {
                self.state.pods[pod].phase = Phase::Ready;
            }
            self.controllers
                .replace(pod, node, &mut self.state, &mut self.scheduler);
        }
        emptied
    }

    /// Lets the controllers and the scheduler work until nothing more happens.
    fn settle(&mut self) {
        loop {
            self.controllers.sync(&mut self.state, &mut self.scheduler);
            if !self.scheduler.run(&mut self.state, &mut self.choices) {
                return;
            }
        }
    }
}
