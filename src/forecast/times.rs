//! How long a pod or a node takes, from what the cluster shows of it or else by assumption.

use crate::model::live::{Delays, Node, Seconds};

/// A pod that last became Ready later than this has probably failed a probe since its start.
const LONGEST_START: Seconds = 3600;
/// The same for a node, which has then been restarted.
const LONGEST_JOIN: Seconds = 1800;

/// What a fresh node may need to pull an image that the old ones had.
const IMAGE_PULL: Seconds = 60;
/// How long most programs take to end, once they are told to.
const USUAL_EXIT: Seconds = 2;
/// How long a slow one takes. A longer grace period is usually set just in case.
const SLOW_EXIT: Seconds = 30;
/// No pod is taken to use more of its grace period. That is beyond every provider's usual limit.
const LONGEST_GRACE: Seconds = 3660;

/// For a pod with no timestamps, on top of its probes' delay.
const UNSEEN_START: Estimate = Estimate::assumed(2, 10, IMAGE_PULL);
/// Until a cloud's new machine registers as a node, which no timestamp shows.
const BOOT: Estimate = Estimate::assumed(30, 120, 240);
/// For a node with no timestamps, and for any restart. The autoscaler's FAQ gives 3 to 4 minutes for a node.
pub const UNSEEN_NODE: Estimate = Estimate::assumed(60, 180, 360);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Estimate {
    pub low: Seconds,
    pub likely: Seconds,
    pub high: Seconds,
    pub is_measured: bool,
}

impl Estimate {
    const fn assumed(low: Seconds, likely: Seconds, high: Seconds) -> Self {
        Self {
            low,
            likely,
            high,
            is_measured: false,
        }
    }

    /// The least, the median and the most. One far above the others is from a later loss of readiness.
    fn measured(mut samples: Vec<Seconds>) -> Option<Self> {
        samples.sort_unstable();
        let usual = *samples.get(samples.len().checked_sub(1)? / 2)?;
        samples.retain(|it| it.saturating_sub(2 * IMAGE_PULL) / 3 <= usual);
        Some(Self {
            low: *samples.first()?,
            likely: samples[(samples.len() - 1) / 2].midpoint(samples[samples.len() / 2]),
            high: *samples.last()?,
            is_measured: true,
        })
    }

    fn plus(self, other: Self) -> Self {
        Self {
            low: self.low.saturating_add(other.low),
            likely: self.likely.saturating_add(other.likely),
            high: self.high.saturating_add(other.high),
            is_measured: self.is_measured,
        }
    }

    /// From a pod's scheduling until it is Ready. `samples` are what the pods of its workload took.
    pub fn of_start(mut samples: Vec<Seconds>, delays: Delays) -> Self {
        let floor = delays.probe;
        samples.retain(|it| (floor..=floor.saturating_add(LONGEST_START)).contains(it));
        match Self::measured(samples) {
            Some(measured) => measured.plus(Self::assumed(0, 0, IMAGE_PULL)),
            None => UNSEEN_START.plus(Self::assumed(floor, floor, floor)),
        }
    }

    /// From a pod's eviction until it is gone. That leaves no trace, so its spec can only bound it.
    pub fn of_stop(delays: Delays) -> Self {
        let after_hook = |exit: Seconds| {
            delays
                .pre_stop
                .saturating_add(exit)
                .min(delays.grace_period)
        };
        Self::assumed(
            delays.pre_stop,
            after_hook(USUAL_EXIT),
            after_hook(SLOW_EXIT),
        )
    }

    /// The same, if it takes all that it may.
    pub fn longest_stop(delays: Delays) -> Seconds {
        delays
            .grace_period
            .min(LONGEST_GRACE)
            .max(Self::of_stop(delays).high)
    }

    /// From the request for a node like these until it is Ready.
    pub fn of_join(nodes: &[&Node]) -> Self {
        let samples = nodes.iter().filter_map(|it| it.ready_after);
        match Self::measured(samples.filter(|it| *it <= LONGEST_JOIN).collect()) {
            Some(measured) if nodes.iter().any(|it| it.is_from_cloud) => measured.plus(BOOT),
            Some(measured) => measured,
            None => UNSEEN_NODE,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn range(estimate: Estimate) -> (Seconds, Seconds, Seconds, bool) {
        (
            estimate.low,
            estimate.likely,
            estimate.high,
            estimate.is_measured,
        )
    }

    #[test]
    fn a_start_is_the_median_of_the_pods_that_show_one() {
        for (samples, probe, expected) in [
            (vec![50, 20, 30], 0, (20, 30, 110, true)),
            (vec![20, 40], 0, (20, 30, 100, true)),
            // One has failed a probe a day after its start.
            (vec![20, 86_400], 0, (20, 20, 80, true)),
            (vec![10, 1500, 10], 0, (10, 10, 70, true)),
            (vec![4000], 3000, (4000, 4000, 4060, true)),
            (vec![], 0, (2, 10, 60, false)),
            (vec![5], 120, (122, 130, 180, false)),
        ] {
            let delays = Delays {
                probe,
                pre_stop: 0,
                grace_period: 30,
            };
            assert_eq!(range(Estimate::of_start(samples, delays)), expected);
        }
    }

    #[test]
    fn a_stop_lies_between_the_hook_and_the_grace_period() {
        for (pre_stop, grace_period, expected) in [
            (0, 30, (0, 2, 30)),
            (30, 30, (30, 30, 30)),
            (0, 0, (0, 0, 0)),
            (10, 3600, (10, 12, 40)),
        ] {
            let stop = Estimate::of_stop(Delays {
                probe: 0,
                pre_stop,
                grace_period,
            });
            assert_eq!((stop.low, stop.likely, stop.high), expected);
        }
    }
}
