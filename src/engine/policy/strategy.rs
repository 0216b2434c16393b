//! The number that a workload's budget gets.

use std::fmt;

use super::Certain;
use crate::config::{Field, SetBy, Settings, Strategy};
use crate::engine::coverage::{Block, SelectedPods};
use crate::model::{Amount, Limit, Pods, Scale, SizeSource, Sizes, Workload};
use crate::text::words;

/// Where a limit comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    /// The `balanced` strategy, with this `tolerate`.
    Balanced(Amount),
    Quorum,
    Surge,
    /// The workloads of a group fail together.
    Group,
    /// A `minAvailable` or `maxUnavailable` setting.
    Explicit(SetBy),
    /// The workload has no pods for now, and keeps the limit that it had.
    KeptAtZero,
    /// The workload's usual size is unknown, so it keeps the limit that it had.
    KeptInDoubt,
    /// The workload is not certain, so it gets a limit that suits every size.
    SafeAtAnySize,
}

/// The strategy in force. A workload that asks for `surge` but cannot surge gets `balanced`.
pub fn effective(workload: &Workload, settings: &Settings) -> Strategy {
    match settings.strategy.value {
        Strategy::Surge if !workload.can_surge => Strategy::Balanced,
        strategy => strategy,
    }
}

/// How many pods a drain may take at once under `balanced`. The defaults are what a rolling update
/// of that kind takes.
pub fn tolerate(workload: &Workload, settings: &Settings) -> Amount {
    let default = if workload.is_stateful {
        Amount::Count(1)
    } else {
        Amount::Percent(25)
    };
    settings.tolerate.value.unwrap_or(default)
}

/// Whether pods that are not Ready may always be evicted. A member of a stateful group that is not
/// Ready may still hold data, or be about to rejoin.
pub fn is_stateless(workload: &Workload, settings: &Settings) -> bool {
    !workload.is_stateful && settings.strategy.value != Strategy::Quorum
}

/// The strategy's limit for the workload if it had these sizes; `None` if no budget can help.
pub fn limit_at(sizes: Sizes, certain: Certain, settings: &Settings) -> Option<(Limit, Basis)> {
    let workload = certain.workload();
    // A whole number that allows an eviction at the lowest size allows one at every size.
    let (sizes, field) = match workload.scale {
        Scale::Yes => (sizes, settings.field.value),
        Scale::No | Scale::Unknown => (
            Sizes::fixed(sizes.lowest().min(sizes.max)),
            Field::MinAvailable,
        ),
    };
    match effective(workload, settings) {
        Strategy::Surge if sizes.max > 0 => Some((min_count(sizes.lowest()), Basis::Surge)),
        _ if sizes.max <= 1 => None,
        Strategy::Quorum if sizes.is_fixed() && sizes.max >= 3 => {
            Some((min_count(sizes.max / 2 + 1), Basis::Quorum))
        }
        Strategy::Quorum if workload.scale != Scale::Yes => Some((min_count(1), Basis::Quorum)),
        Strategy::Quorum => Some((Limit::ONE_AT_A_TIME, Basis::Quorum)),
        _ => {
            let tolerate = tolerate(workload, settings);
            let limit = balanced(sizes, tolerate, field);
            Some((limit, Basis::Balanced(tolerate)))
        }
    }
}

/// A `maxUnavailable`, which allows an eviction at any size.
fn limit_for_any_size(workload: &Workload, settings: &Settings) -> Limit {
    match settings.limit.value {
        Some(explicit @ Limit::MaxUnavailable(_)) if !explicit.blocks_at_any_size() => explicit,
        _ if settings.strategy.value == Strategy::Quorum => Limit::ONE_AT_A_TIME,
        _ => Limit::MaxUnavailable(tolerate(workload, settings)),
    }
}

/// The limit of a workload that is not certain. The one that it had may block at its real size, so that
/// stays only while there is reason to think that it is still right, or if no other form works.
pub fn limit_in_doubt(
    workload: &Workload,
    settings: &Settings,
    previous: Option<Limit>,
) -> (Limit, Basis) {
    let may_stay = |limit: Limit| match workload.size_source {
        _ if workload.scale != Scale::Yes => true,
        SizeSource::UnknownForNow(_) | SizeSource::LostAutoscaler { is_passing: true } => true,
        // The autoscaler may really be gone, and the workload then has the size in its manifest.
        SizeSource::LostAutoscaler { .. } if workload.meta.doubt.is_none() => {
            workload.omits_replicas || limit.allowed(Pods::all(workload.sizes.lowest().into())) > 0
        }
        _ => false,
    };
    let safe = limit_for_any_size(workload, settings);
    match previous {
        Some(limit) if limit != safe && may_stay(limit) => (limit, Basis::KeptInDoubt),
        _ => (safe, Basis::SafeAtAnySize),
    }
}

fn balanced(sizes: Sizes, tolerate: Amount, field: Field) -> Limit {
    let min_available = match field {
        Field::MaxUnavailable => None,
        _ if sizes.is_fixed() => Some(for_fixed_size(sizes.lowest(), tolerate)),
        Field::Auto => complement_of(tolerate, sizes.lowest()),
        Field::MinAvailable => complement_of(tolerate, sizes.lowest())
            .or_else(|| largest_percentage(tolerate, sizes.lowest())),
    };
    // `maxUnavailable` allows an eviction at every size, so it is always a safe answer.
    min_available.unwrap_or(Limit::MaxUnavailable(tolerate))
}

/// At least one pod may go, and at least one must stay. `size` is 2 or more.
fn for_fixed_size(size: u32, tolerate: Amount) -> Limit {
    let may_go = match tolerate {
        Amount::Count(count) => count,
        Amount::Percent(percent) => (u64::from(size) * u64::from(percent) / 100) as u32,
    };
    min_count(size - may_go.clamp(1, size - 1))
}

/// `minAvailable: 75%` for a `tolerate` of 25%, if that allows an eviction at the lowest size.
fn complement_of(tolerate: Amount, lowest: u32) -> Option<Limit> {
    let Amount::Percent(percent) = tolerate else {
        return None;
    };
    let limit = Limit::MinAvailable(Amount::Percent(100 - percent));
    (limit.allowed(Pods::all(lowest.into())) > 0).then_some(limit)
}

/// The largest percentage that leaves an eviction at the lowest size, or as many evictions as
/// `tolerate` if that is a count. No percentage above 0 leaves one at a size of 1.
fn largest_percentage(tolerate: Amount, lowest: u32) -> Option<Limit> {
    if lowest < 2 {
        return None;
    }
    let may_go = match tolerate {
        Amount::Count(count) => count.min(lowest - 1),
        Amount::Percent(_) => 1,
    };
    let percent = 100 * u64::from(lowest - may_go) / u64::from(lowest);
    Some(Limit::MinAvailable(Amount::Percent(percent.max(1) as u32)))
}

fn min_count(count: u32) -> Limit {
    Limit::MinAvailable(Amount::Count(count))
}

/// Whether the limit blocks on purpose, until eviction-autoscaler has added one more pod.
pub fn is_lifted_by_surge(limit: Limit, workload: &Workload, settings: &Settings) -> bool {
    effective(workload, settings) == Strategy::Surge
        && limit
            .min_count()
            .is_some_and(|count| count <= workload.sizes.lowest())
}

/// The sizes at which an explicit limit would block, unless the settings show that this is meant.
pub fn unwanted_block(limit: Limit, workload: &Workload, settings: &Settings) -> Option<Block> {
    let pods = SelectedPods::of_workload(limit, workload);
    let block = pods
        .unscalable_workload()
        .map(|_| Block::Always)
        .or_else(|| pods.block())?;
    let is_meant =
        settings.ignore.contains(&block.rule()) || is_lifted_by_surge(limit, workload, settings);
    (!is_meant).then_some(block)
}

/// What a hand-written budget over this workload should say.
pub fn recommended_limit(certain: Certain, settings: &Settings) -> Limit {
    let workload = certain.workload();
    if let Some(explicit) = settings.limit.value
        && unwanted_block(explicit, workload, settings).is_none()
    {
        return explicit;
    }
    limit_at(workload.sizes, certain, settings).map_or(Limit::ONE_AT_A_TIME, |(limit, _)| limit)
}

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Balanced(Amount::Count(count)) => {
                write!(
                    f,
                    "a drain may take {} at once",
                    words::count(*count as usize, "pod")
                )
            }
            Self::Balanced(percent) => write!(
                f,
                "a drain may take {percent} at once, and at least one pod"
            ),
            Self::Quorum => f.write_str("a drain must leave a quorum"),
            Self::Surge => f.write_str("eviction-autoscaler adds a pod before each eviction"),
            Self::Group => {
                f.write_str("its workloads fail together, so a drain may take one pod of them all")
            }
            Self::Explicit(by) => write!(f, "the value is set by {by}"),
            Self::KeptAtZero => f.write_str("it keeps the budget that it had while it has no pods"),
            Self::SafeAtAnySize => f.write_str("that allows a drain at any size"),
            Self::KeptInDoubt => f.write_str("it keeps the committed value"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn balanced_follows_the_manual() {
        let limit = |min, max, tolerate: &str, field| {
            balanced(Sizes { min, max }, tolerate.parse().unwrap(), field).to_string()
        };
        for (size, expected) in [(2, 1), (3, 2), (8, 6), (10, 8)] {
            assert_eq!(
                limit(size, size, "25%", Field::Auto),
                format!("minAvailable: {expected}")
            );
        }
        assert_eq!(limit(3, 3, "7", Field::Auto), "minAvailable: 1");
        assert_eq!(limit(4, 20, "25%", Field::Auto), "minAvailable: 75%");
        assert_eq!(limit(2, 50, "25%", Field::Auto), "maxUnavailable: 25%");
        assert_eq!(limit(3, 9, "1", Field::Auto), "maxUnavailable: 1");
        assert_eq!(limit(2, 9, "25%", Field::MinAvailable), "minAvailable: 50%");
        assert_eq!(limit(3, 9, "1", Field::MinAvailable), "minAvailable: 66%");
        assert_eq!(
            limit(0, 9, "25%", Field::MinAvailable),
            "maxUnavailable: 25%"
        );
        assert_eq!(
            limit(8, 8, "25%", Field::MaxUnavailable),
            "maxUnavailable: 25%"
        );
    }
}
