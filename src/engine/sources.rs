//! Counts the sources that a run read, and those that it did not.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};

use crate::model::{Cause, Gap};

#[derive(Clone, Debug, Default)]
pub struct Sources {
    pub read: usize,
    pub not_visible: usize,
    pub failed: usize,
    /// What would reveal the sources that are not visible, by its words.
    remedies: BTreeMap<String, Gain>,
}

#[derive(Clone, Copy, Debug, Default)]
struct Gain {
    sources: usize,
    /// How likely they are to hold workloads, all together.
    weight: usize,
}

/// The step that would reveal a gap's source. One that `--remote` would fetch may have more to say in its own help.
pub(super) fn remedy_for(gap: &Gap) -> &str {
    match gap.cause {
        Cause::NotFetched => Gap::REMOTE_HELP,
        _ => &gap.help,
    }
}

/// A chart nearly always has a workload, and an encrypted file hardly ever.
fn weight_of(gap: &Gap) -> usize {
    match gap.cause {
        Cause::NotFetched | Cause::FetchFailed => 100,
        Cause::UnknownKind | Cause::NotFollowed | Cause::NotSupported | Cause::ProgramFailed => 50,
        Cause::Encrypted => 1,
        _ if !gap.hides_objects() => 1,
        _ => 20,
    }
}

impl Sources {
    pub(super) fn new(read: usize, gaps: &[Gap]) -> Self {
        let mut sources = Self {
            read,
            ..Self::default()
        };
        let mut counted = HashSet::new();
        for gap in gaps {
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
                sources.add(
                    remedy_for(gap),
                    Gain {
                        sources: 1,
                        weight: weight_of(gap),
                    },
                );
            }
        }
        sources
    }

    pub fn are_all_read(&self) -> bool {
        self.not_visible + self.failed == 0
    }

    /// The remedy that would reveal the most comes first.
    pub fn remedies_by_use(&self) -> Vec<(&str, usize)> {
        let mut remedies = Vec::from_iter(&self.remedies);
        remedies.sort_by_key(|(_, gain)| Reverse(gain.weight));
        remedies
            .into_iter()
            .map(|(remedy, gain)| (remedy.as_str(), gain.sources))
            .collect()
    }

    fn add(&mut self, remedy: &str, more: Gain) {
        let gain = self.remedies.entry(remedy.to_owned()).or_default();
        gain.sources += more.sources;
        gain.weight += more.weight;
    }

    /// Those of several environments together.
    pub fn sum<'a>(all: impl IntoIterator<Item = &'a Self>) -> Self {
        let mut total = Self::default();
        for sources in all {
            total.read += sources.read;
            total.not_visible += sources.not_visible;
            total.failed += sources.failed;
            for (remedy, gain) in &sources.remedies {
                total.add(remedy, *gain);
            }
        }
        total
    }
}
