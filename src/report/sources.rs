//! Says how much of the input a report is about, in the same words for every format.

use std::collections::BTreeSet;

use super::View;
use crate::engine::plan::Sources;
use crate::model::{Certainty, Resolved};
use crate::text::words;

/// How many remedies a report names at most.
const MOST_REMEDIES: usize = 5;
const MOST_RANGES: usize = 5;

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

/// One sentence for each range of versions that was fetched.
pub fn ranges(view: &View) -> Vec<String> {
    let roots = view.plans.iter().flat_map(|plan| plan.roots.iter());
    let all = BTreeSet::from_iter(roots.flat_map(|root| &root.resolved));
    let most = if view.style.is_verbose {
        all.len()
    } else {
        MOST_RANGES
    };
    let sentence =
        |Resolved {
             source,
             range,
             version,
         }: &Resolved| format!("The range {range} of {source} is {version}.");
    let mut sentences = Vec::from_iter(all.iter().copied().take(most).map(sentence));
    if all.len() > most {
        sentences.push(format!(
            "`-v` shows {}.",
            words::count(all.len() - most, "more range")
        ));
    }
    sentences
}

/// How many workloads are only likely, and why if they share a reason. `None` if there are none.
pub fn doubts(view: &View) -> Option<String> {
    let workloads = view.plans.iter().flat_map(|plan| &plan.workloads);
    let mut reasons = workloads.filter_map(|workload| match &workload.certainty {
        Certainty::Likely(reason) => Some(reason),
        Certainty::Certain | Certainty::Unknown(_) => None,
    });
    let first = reasons.next()?;
    let others = Vec::from_iter(reasons);
    let workloads = words::count(others.len() + 1, "workload");
    Some(if others.iter().all(|reason| *reason == first) {
        format!("Likely but not certain: {workloads}, since {first}.")
    } else {
        format!("Likely but not certain: {workloads}. `pdbops explain NAME` says why.")
    })
}

/// The counts and the remedies on one line.
pub fn paragraph(sources: &Sources) -> String {
    [vec![counts(sources)], remedies(sources)]
        .concat()
        .join(" ")
}
