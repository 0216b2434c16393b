//! Which of a workload's pods a selector matches.

use std::collections::BTreeSet;

use crate::model::{Class, Labels, POD_INDEX, POD_NAME, Selector, Term, Test, Workload};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Share {
    All,
    /// These pods of a StatefulSet, counted from its first.
    Only(BTreeSet<u32>),
    AllBut(BTreeSet<u32>),
    /// These groups of live pods, and how many pods they hold.
    Live(BTreeSet<u32>, u32),
}

impl Share {
    /// `None` if the selector matches none of the workload's pods.
    pub fn of(selector: &Selector, workload: &Workload) -> Option<Self> {
        let names_pods = |term: &&Term| {
            workload.class == Class::StatefulSet
                && (term.key == POD_NAME || term.key == POD_INDEX)
                && !matches!(term.test, Test::Exists | Test::DoesNotExist)
        };
        let matches = |labels: &Labels| {
            let mut terms = selector.terms().iter().filter(|term| !names_pods(term));
            terms.all(|term| term.admits(workload.value_in(labels, &term.key)))
        };
        let live = || workload.live.iter().zip(0..).filter(|(group, _)| matches(&group.labels));
        let by_labels = match live().count() {
            0 if matches(&workload.labels) => Self::All,
            0 => return None,
            groups if groups == workload.live.len() => Self::All,
            _ => Self::Live(live().map(|(_, index)| index).collect(), live().map(|(group, _)| group.count).sum()),
        };
        let by_name =
            selector.terms().iter().filter(names_pods).map(|term| Self::named(term, workload)).reduce(|a, b| a.and(&b));
        by_name.map_or(Some(by_labels), |share| Some(share).filter(|share| share.count(workload.sizes.max) > 0))
    }

    fn named(term: &Term, workload: &Workload) -> Self {
        let ordinal = |value: &str| {
            let digits = if term.key == POD_NAME {
                value.strip_prefix(workload.meta.name.as_str())?.strip_prefix('-')?
            } else {
                value
            };
            digits
                .parse::<u32>()
                .ok()
                .filter(|number| number.to_string() == digits)?
                .checked_sub(workload.first_ordinal)
        };
        match &term.test {
            Test::NotIn(values) => Self::AllBut(values.iter().filter_map(|value| ordinal(value)).collect()),
            _ => Self::Only(term.wanted().unwrap_or_default().iter().filter_map(|value| ordinal(value)).collect()),
        }
    }

    fn and(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Only(a), Self::Only(b)) => Self::Only(a & b),
            (Self::Only(only), Self::AllBut(but)) | (Self::AllBut(but), Self::Only(only)) => Self::Only(only - but),
            (Self::AllBut(a), Self::AllBut(b)) => Self::AllBut(a | b),
            (Self::Live(a, count), Self::Live(b, _)) => Self::Live(a & b, if a.is_disjoint(b) { 0 } else { *count }),
            (Self::All | Self::Live(..), narrow) | (narrow, _) => narrow.clone(),
        }
    }

    /// How many pods that is, when the workload has `size`.
    pub fn count(&self, size: u32) -> u32 {
        match self {
            Self::All => size,
            Self::Only(ordinals) => ordinals.range(..size).count() as u32,
            Self::AllBut(ordinals) => size - ordinals.range(..size).count() as u32,
            Self::Live(_, count) => size.min(*count),
        }
    }

    /// Whether some pod is in both, when the workload has `size`.
    pub fn meets(&self, other: &Self, size: u32) -> bool {
        self.and(other).count(size) > 0
    }
}
