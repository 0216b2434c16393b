//! The events to come, in the order of their times.

use std::collections::BTreeMap;

use crate::forecast::cluster::{NodeId, PodId};
use crate::forecast::state::Terminating;
use crate::model::live::Seconds;

pub enum Event {
    Pod(PodEvent),
    /// A surge node is Ready.
    Join(NodeId),
    /// A drained node is deleted and this fresh one joins, or it is back from its restart.
    Renew {
        drain: usize,
        fresh: Option<NodeId>,
    },
    /// The provider has its first surge nodes.
    Begin,
    /// It is done with this drain's node.
    Done(usize),
    /// This drain's time is up, and its provider forces the pods out.
    Deadline(usize),
    /// The drains ask again for the evictions that were refused.
    Retry,
    /// The autoscaler looks for Pending pods.
    Scan,
    /// The nodes that it then asked for are Ready.
    ScaleUp,
}

pub enum PodEvent {
    /// With the generation of the pod that has started.
    Ready(PodId, u32),
    Stopped(Terminating),
    /// A StatefulSet's `minReadySeconds` have passed.
    Available,
}

#[derive(Default)]
pub struct Clock {
    pub now: Seconds,
    /// At one moment, pods stop in the order of their names. The other events follow as they were added.
    events: BTreeMap<(Seconds, usize, u64), Event>,
    added: u64,
}

impl Clock {
    pub fn after(&self, delay: Seconds) -> Seconds {
        self.now.saturating_add(delay)
    }

    pub fn add(&mut self, time: Seconds, event: Event) {
        self.added += 1;
        let turn = match &event {
            Event::Pod(PodEvent::Stopped(old)) => old.pod.index(),
            _ => usize::MAX,
        };
        self.events
            .insert((time.max(self.now), turn, self.added), event);
    }

    /// Its drain is over, and waiting for it would only move the clock.
    pub fn cancel_deadline(&mut self, drain: usize) {
        self.events
            .retain(|_, event| !matches!(event, Event::Deadline(other) if *other == drain));
    }

    /// Moves on to the next event.
    pub fn next(&mut self) -> Option<Event> {
        let ((time, ..), event) = self.events.pop_first()?;
        self.now = time;
        Some(event)
    }

    pub fn has_more_now(&self) -> bool {
        self.events
            .first_key_value()
            .is_some_and(|((time, ..), _)| *time == self.now)
    }
}
