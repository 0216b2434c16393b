//! Tells a misspelt `--owner` from one that has nothing to fix.

use std::collections::BTreeSet;

use crate::text::words;

pub fn warn_of_unknown<'a>(wanted: &[String], known: impl Iterator<Item = &'a str>) {
    let known = BTreeSet::from_iter(known);
    for owner in wanted.iter().filter(|it| !known.contains(it.as_str())) {
        tracing::warn!("{}", words::unknown("owner", owner, known.iter().copied()));
    }
}
