//! The cluster as it runs by itself: pods stop, are replaced, are scheduled and start, and each takes its time.

use std::collections::BTreeMap;

use super::clock::{Clock, Event, PodEvent};
use super::controllers::Controllers;
use super::outcome::{Log, Outage};
use crate::forecast::choices::Choices;
use crate::forecast::cluster::{Cluster, NodeId, PodId, WorkloadId};
use crate::forecast::scheduler::{Binding, Scheduler};
use crate::forecast::state::{Presence, State, Status, Terminating};
use crate::model::live::{Access, Phase, Seconds};

/// How a pod leaves its node.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Exit {
    /// It is evicted or preempted, and takes its time to stop.
    Graceful,
    /// It goes with its node.
    AtOnce,
    /// The same, after a stall. Nobody has decided on that, so what it does is no risk of this upgrade.
    Forced,
}

pub struct World<'a> {
    pub state: State<'a>,
    pub clock: Clock,
    pub choices: Choices,
    pub scheduler: Scheduler,
    pub log: Log,
    /// The node whose drain began last. `None` before the upgrade, when nothing takes time.
    pub latest_drain: Option<NodeId>,
    controllers: Controllers,
    /// The position in [`Log::outages`] of each that has not ended.
    down: BTreeMap<WorkloadId, usize>,
}

impl<'a> World<'a> {
    /// The cluster once the pods that are Pending today, and fit, are Ready.
    pub fn at_rest(cluster: &'a Cluster, choices: Choices) -> Self {
        let mut world = Self {
            state: State::new(cluster),
            clock: Clock::default(),
            scheduler: Scheduler::default(),
            log: Log::default(),
            latest_drain: None,
            controllers: Controllers::default(),
            down: BTreeMap::new(),
            choices,
        };
        for pod in cluster.pods.indices() {
            let is_refused =
                || cluster.refused_today.contains_key(&pod) && !world.choices.refused_start;
            match world.state.pods[pod].status {
                Status::Waiting => world.controllers.make_in_order(pod, &mut world.state),
                Status::Stopping => world.replace(pod, None),
                Status::Unscheduled if !is_refused() => {
                    world.scheduler.add(pod, None, &mut world.state)
                }
                _ => {}
            }
        }
        world.scheduler.ranks_at_random = true;
        world.come_to_rest();
        world.scheduler.ranks_at_random = false;
        world.clock = Clock::default();
        world.controllers.available.clear();
        world.log = Log::default();
        world.down.clear();
        world
    }

    /// Goes through all the events that are left. Only those of pods still matter.
    pub fn come_to_rest(&mut self) {
        self.settle();
        while let Some(event) = self.clock.next() {
            if let Event::Pod(event) = event {
                self.handle(event);
                self.settle();
            }
        }
    }

    pub fn handle(&mut self, event: PodEvent) {
        match event {
            PodEvent::Ready(pod, generation) => {
                if self.state.pods[pod].generation == generation
                    && self.state.node_of(pod).is_some()
                {
                    self.become_ready(pod);
                }
            }
            PodEvent::Stopped(old) => self.finish_stopping(old),
            PodEvent::Available => {}
        }
    }

    /// Lets the controllers and the scheduler do all that they can at this moment.
    pub fn settle(&mut self) {
        loop {
            self.controllers
                .sync(self.clock.now, &mut self.state, &mut self.scheduler);
            let mut has_placed = false;
            for queued in self.scheduler.take_due(&self.state, &mut self.choices) {
                let pod = queued.pod;
                // A Job that has just lost a pod to preemption may have failed.
                if self.state.pods[pod].status == Status::Unscheduled
                    && let Some(binding) =
                        self.scheduler
                            .try_one(queued, &mut self.state, &mut self.choices)
                {
                    self.bind(pod, binding);
                    has_placed = true;
                }
            }
            if !has_placed {
                return;
            }
        }
    }

    /// A pod that preempts has its room from now on, and starts once its victims are gone.
    fn bind(&mut self, pod: PodId, Binding { node, victims }: Binding) {
        for &victim in victims.iter().flatten() {
            let workload = self.state.cluster.pods[victim].workload;
            self.log
                .preempted
                .entry(workload)
                .or_insert((self.latest_drain, pod));
            self.delete(victim, Exit::Graceful);
        }
        let has_own_volume = self
            .state
            .claims_of(pod)
            .any(|it| it.access != Access::ManyNodes);
        let awaited = self.state.terminating.iter().filter(|old| {
            (victims.is_some() && old.node == node) || (has_own_volume && old.pod == pod)
        });
        let begin = awaited.filter_map(|old| old.until).max();
        self.state.place(pod, node);
        self.start(pod, begin.unwrap_or(self.clock.now));
    }

    fn start(&mut self, id: PodId, begin: Seconds) {
        let cluster = self.state.cluster;
        let pod = &mut self.state.pods[id];
        pod.phase = cluster.pods[pod.identity].next_phase;
        if pod.phase == Phase::Ready || self.choices.unready_recover {
            (pod.phase, pod.is_starting) = (Phase::NotReady, true);
            let ready = begin.saturating_add(self.choices.time(cluster.workload(id).start));
            self.clock
                .add(ready, Event::Pod(PodEvent::Ready(id, pod.generation)));
        }
    }

    fn become_ready(&mut self, pod: PodId) {
        self.state.make_ready(pod);
        let (id, workload) = (
            self.state.cluster.pods[pod].workload,
            self.state.cluster.workload(pod),
        );
        if let Some(position) = self.down.remove(&id) {
            self.log.outages[position].until = Some(self.clock.now);
        }
        if workload.reuses_names && workload.min_ready > 0 {
            let time = self.clock.after(workload.min_ready);
            self.controllers.available.insert(id, time);
            self.clock.add(time, Event::Pod(PodEvent::Available));
        }

        let source = self
            .state
            .terminating
            .iter()
            .find(|it| it.pod == pod && it.until.is_none());
        if let Some(&source) = source {
            self.state.remove_terminating(source);
            self.stop(source);
        }
    }

    /// Returns when it will be gone, unless that depends on a migration.
    pub fn delete(&mut self, pod: PodId, exit: Exit) -> Option<Seconds> {
        let (cluster, now) = (self.state.cluster, self.clock.now);
        let (group, was_healthy) = (self.state.pods[pod].group, self.state.is_healthy(pod));
        let place = self.state.node_of(pod);
        self.state.remove(pod);
        let Some(node) = place else {
            return Some(now);
        };
        self.state.pods[pod].generation += 1;
        self.state.pods[pod].is_starting = false;

        let (id, workload) = (cluster.pods[pod].workload, cluster.workload(pod));
        let blamed = cluster.nodes[node].pool.map(|_| node).or(self.latest_drain);
        if !workload.belongs_to_nodes() {
            self.log.moved.push((pod, blamed));
        }
        let old = Terminating {
            pod,
            group,
            node,
            until: None,
        };
        if exit == Exit::Graceful && was_healthy && cluster.migrates(&cluster.groups[group]) {
            self.state.add_terminating(old);
            self.replace(pod, place);
            return None;
        }

        if was_healthy
            && exit != Exit::Forced
            && self.state.healthy[id] == 0
            && workload.can_be_down()
        {
            self.down.insert(id, self.log.outages.len());
            self.log.outages.push(Outage {
                workload: id,
                node: blamed,
                from: now,
                until: None,
            });
        }
        let gone = if exit == Exit::Graceful {
            self.stop(old)
        } else {
            now
        };
        if exit == Exit::Graceful && workload.reuses_names {
            self.state.pods[pod].status = Status::Stopping;
        } else {
            self.replace(pod, place);
        }
        Some(gone)
    }

    fn stop(&mut self, old: Terminating) -> Seconds {
        let delays = self.state.cluster.groups[old.group].template.delays;
        let until = self.clock.after(self.choices.stop_time(delays));
        let old = Terminating {
            until: Some(until),
            ..old
        };
        self.state.add_terminating(old);
        self.clock.add(until, Event::Pod(PodEvent::Stopped(old)));
        until
    }

    pub fn finish_stopping(&mut self, old: Terminating) {
        if self.state.remove_terminating(old) && self.state.pods[old.pod].status == Status::Stopping
        {
            self.replace(old.pod, Some(old.node));
        }
    }

    fn replace(&mut self, pod: PodId, node: Option<NodeId>) {
        self.controllers
            .replace(pod, node, &mut self.state, &mut self.scheduler);
        if self.state.node_of(pod).is_some() {
            self.start(pod, self.clock.now);
        }
    }

    /// With `daemons_come_last`, the pods that are Pending get there before its DaemonSet pods are made.
    pub fn join(&mut self, node: NodeId, daemons_come_last: bool) {
        self.state.set_presence(node, Presence::Open);
        self.scheduler.newest = Some(node);
        if daemons_come_last {
            self.settle();
        }
        for &pod in &self.state.cluster.nodes[node].daemons {
            if self.state.group(pod).refusal.is_none() {
                self.scheduler.add(pod, Some(node), &mut self.state);
            }
        }
        self.settle();
    }

    /// What is still on the node goes with it, whatever any budget says.
    pub fn remove_node(&mut self, node: NodeId) {
        self.state.set_presence(node, Presence::Absent);
        for pod in self.state.nodes[node].pods.clone() {
            self.delete(pod, Exit::AtOnce);
        }
        for &pod in &self.state.cluster.nodes[node].daemons {
            self.state.remove(pod);
        }
        self.settle();
    }
}
