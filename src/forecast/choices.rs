//! What a real upgrade leaves to chance, or what cannot be known beforehand.

use fastrand::Rng;

use super::times::Estimate;
use crate::model::live::{Delays, Seconds};

/// Which of its possible times each pod and each node takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Pace {
    Likely,
    Slowest,
    Fastest,
    /// Most are near the likely time, and some are anywhere up to the longest.
    Mixed,
}

#[derive(Clone, Copy)]
pub enum EvictionOrder {
    ByName,
    Reversed,
    Any,
}

#[derive(Clone)]
pub struct Choices {
    pub pace: Pace,
    pub eviction_order: EvictionOrder,
    /// Whether the scheduler places each pod before the next one of that moment is made. It usually does, so
    /// that priorities seldom decide their order.
    pub schedules_singly: bool,
    /// Whether Pending pods reach a fresh node before its DaemonSet pods do.
    pub daemons_come_last: bool,
    /// Whether a drained node's replacement is there before the other drains go on. It may be, if their pods are slow.
    pub replaces_at_once: bool,

    /// Whether to take the nodes in any order, though the provider has a fixed one.
    pub ignores_order: bool,
    /// Whether the replacement of a pod that is not Ready becomes Ready.
    pub unready_recover: bool,
    /// Whether a pod that the scheduler refuses today, although it seems to fit, gets a node after all.
    pub refused_start: bool,
    /// Whether each pod takes all of its grace period to stop.
    pub uses_grace_periods: bool,
    /// Whether the run ends at the first stall, since only its verdict is wanted.
    pub stops_at_stall: bool,

    /// It is seeded, so that the same input gives the same forecast. `None` keeps things in order.
    pub rng: Option<Rng>,
}

impl Choices {
    /// Run 0 does all in name order, and takes the likely times. Runs 1 and 2 are the slowest and the fastest.
    pub fn of_run(number: usize) -> Self {
        let mut rng = (number > 0).then(|| Rng::with_seed(number as u64));
        let [is_busy, is_slow, daemons_come_last, replaces_at_once] =
            std::array::from_fn(|_| rng.as_mut().is_some_and(|rng| number > 2 && rng.bool()));
        Self {
            pace: match number {
                1 => Pace::Slowest,
                2 => Pace::Fastest,
                _ if number % 4 == 3 => Pace::Mixed,
                _ => Pace::Likely,
            },
            eviction_order: match number % 5 {
                0 => EvictionOrder::ByName,
                1 => EvictionOrder::Reversed,
                _ => EvictionOrder::Any,
            },
            schedules_singly: !(is_busy && is_slow),
            daemons_come_last,
            replaces_at_once,
            ignores_order: false,
            unready_recover: false,
            refused_start: false,
            uses_grace_periods: false,
            stops_at_stall: false,
            rng,
        }
    }

    /// It bounds the duration, and is no part of the verdict.
    pub fn slowest_possible() -> Self {
        Self {
            uses_grace_periods: true,
            ..Self::of_run(1)
        }
    }

    pub fn stop_time(&mut self, delays: Delays) -> Seconds {
        if self.uses_grace_periods {
            Estimate::longest_stop(delays)
        } else {
            self.time(Estimate::of_stop(delays))
        }
    }

    pub fn has_likely_times(&self) -> bool {
        self.pace == Pace::Likely
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        if let Some(rng) = &mut self.rng {
            rng.shuffle(items);
        }
    }

    /// A drain asks in the order of names, but its requests may overtake each other.
    pub fn order_evictions<T: Ord>(&mut self, requests: &mut [T]) {
        requests.sort_unstable();
        match self.eviction_order {
            EvictionOrder::ByName => {}
            EvictionOrder::Reversed => requests.reverse(),
            EvictionOrder::Any => self.shuffle(requests),
        }
    }

    /// A number from 0 to `most`. In run 0 it is 0.
    pub fn up_to(&mut self, most: u32) -> u32 {
        self.rng.as_mut().map_or(0, |rng| rng.u32(..=most))
    }

    pub fn time(&mut self, estimate: Estimate) -> Seconds {
        let Estimate {
            low, likely, high, ..
        } = estimate;
        let is_slow = self.pace == Pace::Mixed && self.up_to(3) == 0;
        match self.pace {
            Pace::Likely => likely,
            Pace::Slowest => high,
            Pace::Fastest => low,
            Pace::Mixed if is_slow => likely + self.up_to(high - likely),
            Pace::Mixed => likely - self.up_to((likely - low) / 2),
        }
    }
}
