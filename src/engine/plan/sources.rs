//! Counts the sources that a run read, and those that it did not.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use crate::engine::policy::Analysis;

#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub read: usize,
    pub not_visible: usize,
    pub failed: usize,
    /// What would reveal the sources that are not visible, and how many each would.
    remedies: BTreeMap<String, usize>,
}

impl Sources {
    pub(super) fn of(analysis: &Analysis) -> Self {
        let mut sources = Self {
            read: analysis.environment.sources_read,
            ..Self::default()
        };

        let mut counted = HashSet::new();
        for gap in &analysis.gaps {
            // A plain file is one source, however many of its documents were not read.
            let is_plain_file = gap.lineage.is_none() && gap.place.file().is_some();
            let part = (!is_plain_file).then_some((gap.place.line, &gap.message));
            let is_bad_setting = gap.is_unreadable() && !gap.hides_objects();
            if is_bad_setting || !counted.insert((gap.is_unreadable(), gap.place.source(), part)) {
                continue;
            }

            if gap.is_unreadable() {
                sources.failed += 1;
            } else {
                sources.not_visible += 1;
                *sources.remedies.entry(gap.help.clone()).or_default() += 1;
            }
        }
        sources
    }

    pub fn are_all_read(&self) -> bool {
        self.not_visible + self.failed == 0
    }

    /// The remedy that would reveal the most comes first.
    pub fn remedies_by_use(&self) -> Vec<(&str, usize)> {
        let mut remedies: Vec<_> = self
            .remedies
            .iter()
            .map(|(remedy, count)| (remedy.as_str(), *count))
            .collect();
        remedies.sort_by_key(|(_, count)| Reverse(*count));
        remedies
    }

    /// Those of several environments together.
    pub fn sum<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut total = Self::default();
        for sources in all {
            total.read += sources.read;
            total.not_visible += sources.not_visible;
            total.failed += sources.failed;
            for (remedy, count) in &sources.remedies {
                *total.remedies.entry(remedy.clone()).or_default() += count;
            }
        }
        total
    }
}
