//! The number that a workload's budget gets.

use std::fmt;

use crate::config::{Field, SetBy, Settings, Strategy};
use crate::evictions::{Block, Load};
use crate::model::{Amount, Class, Limit, Pods, Sizes, Workload};
use crate::words;

/// Where a limit comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Basis {
    Balanced(Amount),
    Quorum,
    Surge,
    Explicit(SetBy),
    /// The workload has no pods for now, and keeps what it had.
    KeptAtZero,
    /// The workload's lasting size is unknown for this reason, so it keeps what it had.
    KeptUnder(&'static str),
}

/// The strategy in force: only a Deployment that can surge does.
pub fn effective(workload: &Workload, settings: &Settings) -> Strategy {
    match settings.strategy.value {
        Strategy::Surge if !workload.can_surge => Strategy::Balanced,
        strategy => strategy,
    }
}

/// Whether the limit blocks on purpose: one more pod, which eviction-autoscaler will add, lifts it.
pub fn surges_past(limit: Limit, workload: &Workload, settings: &Settings) -> bool {
    effective(workload, settings) == Strategy::Surge
        && limit.min_count().is_some_and(|count| count <= workload.sizes.lowest())
}

/// Where an explicit limit blocks, unless that is meant.
pub fn unwanted_block(limit: Limit, workload: &Workload, settings: &Settings) -> Option<Block> {
    Load::on(limit, workload)
        .block()
        .filter(|block| !settings.ignore.contains(&block.rule()) && !surges_past(limit, workload, settings))
}

pub fn tolerate(workload: &Workload, settings: &Settings) -> Amount {
    let usual = if workload.class == Class::StatefulSet { Amount::Count(1) } else { Amount::Percent(25) };
    settings.tolerate.value.unwrap_or(usual)
}

/// The strategy's limit for the workload if it had these sizes; `None` if no budget can help.
pub fn limit_at(sizes: Sizes, workload: &Workload, settings: &Settings) -> Option<(Limit, Basis)> {
    let min_count = |count| Limit::MinAvailable(Amount::Count(count));
    Some(match effective(workload, settings) {
        Strategy::Surge if sizes.max > 0 => (min_count(sizes.lowest()), Basis::Surge),
        _ if sizes.max <= 1 => return None,
        Strategy::Quorum if sizes.is_fixed() && sizes.max >= 3 => (min_count(sizes.max / 2 + 1), Basis::Quorum),
        Strategy::Quorum => (Limit::MaxUnavailable(Amount::Count(1)), Basis::Quorum),
        _ => {
            let tolerate = tolerate(workload, settings);
            (balanced(sizes, tolerate, settings.field.value), Basis::Balanced(tolerate))
        }
    })
}

fn balanced(sizes: Sizes, tolerate: Amount, field: Field) -> Limit {
    let lowest = u64::from(sizes.lowest());
    let min_percent = |percent: u64| Limit::MinAvailable(Amount::Percent(percent as u32));
    // The largest percentage that leaves this many evictions at the lowest size.
    let leaving = |pods: u64| 100 * (lowest - pods.min(lowest - 1)) / lowest;
    match (field, tolerate) {
        (Field::MaxUnavailable, _) => Limit::MaxUnavailable(tolerate),
        _ if sizes.is_fixed() => {
            let pods = match tolerate {
                Amount::Count(count) => count.into(),
                Amount::Percent(percent) => lowest * u64::from(percent) / 100,
            };
            Limit::MinAvailable(Amount::Count((lowest - pods.clamp(1, lowest - 1)) as u32))
        }
        (_, Amount::Percent(percent)) if min_percent((100 - percent).into()).allowed(Pods::all(lowest)) > 0 => {
            min_percent((100 - percent).into())
        }
        (Field::MinAvailable, Amount::Percent(_)) if lowest >= 2 => min_percent(leaving(1)),
        (Field::MinAvailable, Amount::Count(count)) if lowest >= 2 => min_percent(leaving(count.into()).max(1)),
        _ => Limit::MaxUnavailable(tolerate),
    }
}

/// What a hand-written budget over this workload should say.
pub fn remedy(workload: &Workload, settings: &Settings) -> Limit {
    let explicit = settings.limit.value.filter(|&limit| unwanted_block(limit, workload, settings).is_none());
    let computed = || limit_at(workload.sizes, workload, settings).map(|(limit, _)| limit);
    explicit.or_else(computed).unwrap_or(Limit::MaxUnavailable(Amount::Count(1)))
}

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Balanced(Amount::Count(count)) => {
                write!(f, "a drain may take {} at once", words::count(*count as usize, "pod"))
            }
            Self::Balanced(percent) => write!(f, "a drain may take {percent} at once, and at least one pod"),
            Self::Quorum => f.write_str("a drain must leave a quorum"),
            Self::Surge => f.write_str("eviction-autoscaler adds a pod before each eviction"),
            Self::Explicit(by) => write!(f, "the value is set by {by}"),
            Self::KeptAtZero => f.write_str("it keeps the budget that it had while it has no pods"),
            Self::KeptUnder(why) => write!(f, "it keeps the committed value, since {why}"),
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
            assert_eq!(limit(size, size, "25%", Field::Auto), format!("minAvailable: {expected}"));
        }
        assert_eq!(limit(3, 3, "7", Field::Auto), "minAvailable: 1");
        assert_eq!(limit(4, 20, "25%", Field::Auto), "minAvailable: 75%");
        assert_eq!(limit(2, 50, "25%", Field::Auto), "maxUnavailable: 25%");
        assert_eq!(limit(3, 9, "1", Field::Auto), "maxUnavailable: 1");
        assert_eq!(limit(2, 9, "25%", Field::MinAvailable), "minAvailable: 50%");
        assert_eq!(limit(3, 9, "1", Field::MinAvailable), "minAvailable: 66%");
        assert_eq!(limit(0, 9, "25%", Field::MinAvailable), "maxUnavailable: 25%");
        assert_eq!(limit(8, 8, "25%", Field::MaxUnavailable), "maxUnavailable: 25%");
    }
}
