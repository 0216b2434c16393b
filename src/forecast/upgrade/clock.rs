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

/// An event's place in the queue. At one moment, pods stop in the order of their names. The other events follow
/// as they were added.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Planned {
    time: Seconds,
    turn: usize,
    number: u64,
}

#[derive(Default)]
pub struct Clock {
    pub now: Seconds,
    events: BTreeMap<Planned, Event>,
    added: u64,
}

impl Clock {
    pub fn after(&self, delay: Seconds) -> Seconds {
        self.now.saturating_add(delay)
    }

    pub fn add(&mut self, time: Seconds, event: Event) -> Planned {
        self.added += 1;
        let turn = match &event {
            Event::Pod(PodEvent::Stopped(old)) => old.pod.index(),
            _ => usize::MAX,
        };
        let planned = Planned {
            time: time.max(self.now),
            turn,
            number: self.added,
        };
        self.events.insert(planned, event);
        planned
    }

    pub fn cancel(&mut self, planned: Planned) {
        self.events.remove(&planned);
    }

    /// Moves on to the next event.
    pub fn next(&mut self) -> Option<Event> {
        let (planned, event) = self.events.pop_first()?;
        self.now = planned.time;
        Some(event)
    }

    pub fn has_more_now(&self) -> bool {
        self.events
            .first_key_value()
            .is_some_and(|(first, _)| first.time == self.now)
    }
}
