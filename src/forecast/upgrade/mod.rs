//! One run of the upgrade, as a queue of events: the provider adds, cordons, drains and renews nodes, while
//! the [`World`] replaces their pods.

mod autoscaler;
mod clock;
mod controllers;
mod drain;
mod order;
mod outcome;
mod refusals;
mod world;

use std::collections::VecDeque;

use super::choices::Choices;
use super::cluster::{Cluster, NodeId, Origin, Pool, PoolId};
use super::settings::{Cordon, Settings};
use super::state::{Presence, State};
use super::times::UNSEEN_NODE;
use crate::model::live::Seconds;
use autoscaler::Autoscaler;
use clock::Event;
use drain::Draining;
use order::Fresh;
pub use outcome::{Drain, Outcome, Rounds, Stuck};
use refusals::Checks;
use world::World;

/// The pools are upgraded one after the other.
pub fn simulate(cluster: &Cluster, choices: Choices) -> Outcome<'_> {
    let mut world = World::at_rest(cluster, choices);
    let (mut autoscaler, mut drains) = (Autoscaler::new(cluster), Vec::new());
    for (id, pool) in cluster.pools.iter_enumerated() {
        let order = order::of_drains(cluster, pool, &mut world.choices);
        let upgrade = Upgrade {
            fresh: Fresh::new(cluster, pool, &order, &mut world.choices),
            waiting: order.into(),
            settings: pool.settings(),
            world: &mut world,
            autoscaler: &mut autoscaler,
            drains: &mut drains,
            id,
            pool,
            borrowed: Vec::new(),
            draining: Vec::new(),
            busy: 0,
            has_begun: false,
            retry: Retry::default(),
        };
        upgrade.run();
        if world.choices.stops_at_stall && drains.iter().any(Drain::stalls) {
            break;
        }
    }
    let seconds = world.clock.now;
    world.come_to_rest();
    Outcome {
        drains,
        seconds,
        log: world.log,
        end: world.state,
    }
}

/// That of one pool.
struct Upgrade<'u, 'a> {
    world: &'u mut World<'a>,
    autoscaler: &'u mut Autoscaler,
    drains: &'u mut Vec<Drain>,
    id: PoolId,
    pool: &'a Pool,
    settings: Settings,

    waiting: VecDeque<NodeId>,
    fresh: Fresh,
    /// The surge nodes of an upgrade in place, which are drained last.
    borrowed: Vec<NodeId>,
    draining: Vec<Draining>,
    /// How many nodes are being drained or renewed.
    busy: u32,
    /// Whether the first surge nodes are there.
    has_begun: bool,
    retry: Retry,
}

#[derive(Default)]
struct Retry {
    is_planned: bool,
    /// When the drains last asked, and the state's version after that.
    last: Seconds,
    version: u64,
}

impl<'a> Upgrade<'_, 'a> {
    fn run(mut self) {
        self.add_surge_nodes();
        while self.busy > 0 || !self.waiting.is_empty() {
            if self.world.choices.stops_at_stall
                && self
                    .drains
                    .iter()
                    .rev()
                    .take(self.busy as usize + 1)
                    .any(Drain::stalls)
            {
                return;
            }
            match self.world.clock.next() {
                Some(event) => self.handle(event),
                None => self.give_up(),
            }
            if self.world.choices.schedules_singly || !self.world.clock.has_more_now() {
                self.world.settle();
            }
            // A pod that has just been placed may start within the same moment.
            if self.has_begun && !self.world.clock.has_more_now() {
                self.follow_up();
            }
        }
    }

    /// The provider goes on a little after a node takes its first pods, once it has seen that all is well.
    /// This gives the two times, for a node that takes `seconds` in all.
    fn ready_and_done(&self, delay: Seconds, seconds: Seconds) -> (Seconds, Seconds) {
        let done = self.world.clock.after(delay.saturating_add(seconds));
        (done - seconds / 4, done)
    }

    fn add_surge_nodes(&mut self) {
        let mut all_done = self.world.clock.now;
        for node in self.fresh.take_first(self.settings.surge) {
            let seconds = self.world.choices.time(self.pool.join);
            let (ready, done) = self.ready_and_done(0, seconds);
            self.world.clock.add(ready, Event::Join(node));
            self.borrowed.extend(self.settings.in_place.then_some(node));
            all_done = all_done.max(done);
        }
        self.world.clock.add(all_done, Event::Begin);
    }

    fn handle(&mut self, event: Event) {
        match event {
            Event::Pod(event) => self.world.handle(event),
            Event::Join(node) => self.world.join(node, self.world.choices.daemons_come_last),
            Event::Renew { drain, fresh } => self.renew(self.drains[drain].node, fresh),
            Event::Begin => {
                self.catch_up();
                self.mark_old_nodes();
                self.has_begun = true;
                self.begin_drains();
            }
            Event::Done(drain) => {
                self.catch_up();
                self.drains[drain].end = self.world.clock.now;
                self.busy -= 1;
                self.begin_drains();
            }
            Event::Deadline(drain) => {
                if let Some(draining) = self.draining.iter_mut().find(|it| it.position == drain) {
                    draining.run_out_of_time(self.world, &mut self.drains[drain]);
                }
            }
            Event::Retry => {
                self.retry.is_planned = false;
                self.world.settle();
                self.begin_drains();
                self.evict();
            }
            Event::Scan => self.autoscaler.scan(self.world),
            Event::ScaleUp => self.autoscaler.scale_up(self.world),
        }
    }

    /// The scheduler and an autoscaler are quicker than a cloud, and so have acted before its next step.
    fn catch_up(&mut self) {
        self.world.settle();
        self.autoscaler.add_nodes(self.world);
    }

    fn mark_old_nodes(&mut self) {
        for &node in &self.waiting {
            self.world.state.nodes[node].is_shunned = self.pool.shuns_old_nodes();
            if self.settings.cordon == Cordon::All {
                self.world.state.set_presence(node, Presence::Cordoned);
            }
        }
    }

    fn begin_drains(&mut self) {
        if self.waiting.is_empty() && self.busy == 0 {
            self.waiting.extend(self.borrowed.drain(..));
        }
        if !self.has_begun || (self.pool.provider.works_in_batches && self.busy > 0) {
            return;
        }
        let (first, mut position) = (self.drains.len(), 0);
        while self.busy < self.settings.parallel && position < self.waiting.len() {
            let node = self.waiting[position];
            let (checks, state) = self.checks();
            if checks.pass(node, state) {
                let batch = if self.pool.provider.works_in_batches {
                    first
                } else {
                    self.drains.len()
                };
                self.begin_drain(position, batch);
            } else {
                position += 1;
            }
        }
        if self.drains.len() > first {
            self.evict();
        }
    }

    fn checks(&mut self) -> (Checks<'_>, &mut State<'a>) {
        let checks = Checks {
            provider: self.pool.provider,
            has_limit: self.settings.drain_timeout.is_some(),
            autoscaler: self.autoscaler,
        };
        (checks, &mut self.world.state)
    }

    /// `position` is that of the node among those that wait.
    fn begin_drain(&mut self, position: usize, batch: usize) {
        let Some(node) = self.waiting.remove(position) else {
            return;
        };
        let now = self.world.clock.now;
        self.world.state.set_presence(node, Presence::Cordoned);
        self.world.latest_drain = Some(node);
        let mut drain = Drain {
            node,
            pool: self.id,
            batch,
            start: now,
            drained: now,
            end: now,
            rounds: 0,
            waits: Default::default(),
            stuck: Default::default(),
        };
        if self.drains.last().is_none_or(|last| last.pool != self.id) {
            refusals::note_for_pool(self.pool, &self.world.state, &mut drain);
        }
        let (provider, limit) = (self.pool.provider, self.settings.drain_timeout);
        self.draining.push(Draining::new(
            self.drains.len(),
            node,
            provider,
            limit,
            self.world,
        ));
        self.drains.push(drain);
        self.busy += 1;
    }

    /// All the drains ask for their evictions at the same moment.
    fn evict(&mut self) {
        let mut requests = Vec::new();
        for (position, draining) in self.draining.iter_mut().enumerate() {
            draining.refresh(self.world, &mut self.drains[draining.position]);
            requests.extend(
                draining
                    .pods_to_ask_for(self.world)
                    .into_iter()
                    .map(|pod| (pod, position)),
            );
        }
        self.world.choices.order_evictions(&mut requests);

        (self.retry.last, self.retry.version) = (self.world.clock.now, self.world.state.version);
        for (pod, position) in requests {
            let draining = &mut self.draining[position];
            if draining.ask_for(pod, self.world, &mut self.drains[draining.position])
                && self.world.choices.schedules_singly
            {
                self.world.settle();
            }
        }
    }

    /// After all that happens at one moment: ends the drains that are through, and plans what the others need.
    fn follow_up(&mut self) {
        let mut has_pods_left = false;
        for draining in &mut self.draining {
            has_pods_left |= draining.refresh(self.world, &mut self.drains[draining.position]);
        }
        let state = &self.world.state;
        for draining in Vec::from_iter(self.draining.extract_if(.., |it| it.is_empty(state))) {
            let position = draining.position;
            draining.finish(self.world, &mut self.drains[position]);
            self.plan_renewal(position);
        }

        let has_passed_over = self.pool.provider.passes_over
            && self.busy < self.settings.parallel
            && !self.waiting.is_empty();
        let is_worth_it =
            (has_pods_left || has_passed_over) && self.retry.version != self.world.state.version;
        if is_worth_it && !self.retry.is_planned {
            let every = self.pool.provider.retry_every;
            let tries = (self.world.clock.now - self.retry.last)
                .div_ceil(every)
                .max(1);
            self.world.clock.add(
                self.retry.last.saturating_add(tries.saturating_mul(every)),
                Event::Retry,
            );
            self.retry.is_planned = true;
        }
        self.autoscaler.watch(self.world);
    }

    fn comes_back(&self, node: NodeId) -> bool {
        self.settings.in_place && self.world.state.cluster.nodes[node].origin == Origin::Read
    }

    fn plan_renewal(&mut self, drain: usize) {
        let (cluster, node) = (self.world.state.cluster, self.drains[drain].node);
        let fresh = if self.settings.in_place {
            None
        } else {
            self.fresh.take_after(node, cluster)
        };
        let seconds = match fresh {
            _ if self.comes_back(node) => self.world.choices.time(UNSEEN_NODE),
            Some(_) => self.world.choices.time(self.pool.join),
            // A node is deleted sooner than one is made.
            None => self.world.choices.time(self.pool.join) / 2,
        };
        let (mut ready, done) = self.ready_and_done(self.pool.provider.pause, seconds);
        if self.world.choices.replaces_at_once
            && !self.draining.is_empty()
            && self.pool.provider.works_in_batches
        {
            ready = self.world.clock.now;
        }
        self.world.clock.add(ready, Event::Renew { drain, fresh });
        self.world.clock.add(done, Event::Done(drain));
    }

    fn renew(&mut self, node: NodeId, fresh: Option<NodeId>) {
        self.catch_up();
        if self.comes_back(node) {
            self.world.state.nodes[node].is_shunned = false;
            return self.world.state.set_presence(node, Presence::Open);
        }
        self.world.remove_node(node);
        if let Some(fresh) = fresh {
            self.world.join(fresh, self.world.choices.daemons_come_last);
        }
    }

    /// Nothing more happens by itself. The pods that are stuck are forced out, once their drains' time is up.
    fn give_up(&mut self) {
        if self.draining.is_empty() {
            return self.take_node_that_is_passed_over();
        }
        for draining in &self.draining {
            draining.diagnose(&self.world.state, &mut self.drains[draining.position]);
        }
        let deadline = self.draining.iter().filter_map(|it| it.deadline).max();
        self.world.clock.now = self.world.clock.now.max(deadline.unwrap_or(0));
        for draining in &mut self.draining {
            draining.force_out(|_| true, self.world);
        }
    }

    fn take_node_that_is_passed_over(&mut self) {
        let node = self.waiting[0];
        let (checks, state) = self.checks();
        let hindrances = checks.all(node, state);
        self.begin_drain(0, self.drains.len());
        let draining = &mut self.draining[0];
        refusals::note_for_node(
            &hindrances,
            &self.world.state,
            &mut self.drains[draining.position],
        );
        draining.force_out(
            |pod| hindrances.iter().any(|it| it.pod() == Some(pod)),
            self.world,
        );
        self.evict();
    }
}
