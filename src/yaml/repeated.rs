//! Finds a key that appears twice in one mapping.

use std::collections::HashSet;
use std::ops::Range;

use super::{Entry, Span};

/// Up to this many keys, comparing every pair is cheaper than building a hash set.
const SMALL_MAPPING: usize = 12;

/// A key that kubectl and kustomize read differently: it appears twice, or a later `<<` merge key
/// overrides it.
#[derive(Debug)]
pub struct RepeatedKey {
    pub key: String,
    /// Where its second appearance is.
    pub span: Span,
    /// Whether the second appearance comes from a `<<` merge key.
    pub by_merge: bool,
}

/// The first entry that overrides a key which is written out in the mapping. Overriding a merged
/// key does not count, because that is what merge keys are for.
///
/// `merged` holds the indexes of the entries that came from merge keys, in ascending order.
pub(super) fn first_in(entries: &[Entry], merged: &[Range<usize>]) -> Option<RepeatedKey> {
    if entries.len() <= SMALL_MAPPING && has_distinct_keys(entries) {
        return None;
    }

    let mut written_keys = HashSet::new();
    let mut merged = merged.iter().peekable();
    for (index, entry) in entries.iter().enumerate() {
        while merged.peek().is_some_and(|range| range.end <= index) {
            merged.next();
        }
        let by_merge = merged.peek().is_some_and(|range| range.contains(&index));

        if written_keys.contains(&entry.key) {
            return Some(RepeatedKey {
                key: entry.key.to_string(),
                span: entry.key_span,
                by_merge,
            });
        }
        if !by_merge {
            written_keys.insert(&entry.key);
        }
    }
    None
}

fn has_distinct_keys(entries: &[Entry]) -> bool {
    entries.iter().enumerate().all(|(index, entry)| {
        let earlier = &entries[..index];
        earlier.iter().all(|other| other.key != entry.key)
    })
}
