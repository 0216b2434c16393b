//! Says how much of the input a report is about, in the same words for every format.

use crate::engine::plan::Sources;
use crate::text::words;

/// How many remedies a report names at most.
const MOST_REMEDIES: usize = 5;

/// "Sources: 12 read, 3 not visible, 0 failed."
pub fn counts(sources: &Sources) -> String {
    let Sources {
        read,
        not_visible,
        failed,
        ..
    } = sources;
    format!("Sources: {read} read, {not_visible} not visible, {failed} failed.")
}

/// One sentence for each thing that would reveal some of the sources.
pub fn remedies(sources: &Sources) -> Vec<String> {
    let remedies = sources.remedies_by_use().into_iter().take(MOST_REMEDIES);
    remedies
        .map(|(remedy, count)| format!("For {}: {remedy}.", words::count(count, "source")))
        .collect()
}

/// The counts and the remedies on one line.
pub fn paragraph(sources: &Sources) -> String {
    [vec![counts(sources)], remedies(sources)]
        .concat()
        .join(" ")
}
