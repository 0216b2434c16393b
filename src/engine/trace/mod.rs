//! Joins a cluster to the repo that deploys it.
//!
//! The two stay environments of their own, since they answer different questions. The cluster's says what is wrong
//! now, and the repo's which edit to make.
//!
//! 1. [`deployers`] tells whether a live object comes from a node of the repo.
//! 2. [`origin`] tells where each live object comes from. [`compare`] pairs the objects, and says what differs.
//! 3. [`inform`] gives the repo's objects what the cluster knows: sizes, pods and statuses.
//! 4. [`mark`] gives the live objects their files, and later the remedies that were found for those.

mod compare;
mod deployers;
mod inform;
mod mark;
mod origin;
mod sizes;

pub use deployers::{LocalPath, Trackings, loose_start};
pub use mark::{blocked_by_drift, take_edits, take_remedies};

use super::environment::{Environment, Traced};

/// `branch` is the one that has the repo's files, unless only a checkout does.
pub fn join(
    live: &mut Environment,
    declared: &mut Environment,
    trackings: &Trackings,
    branch: Option<String>,
) {
    let comparison = compare::of(live, declared, trackings);
    mark::sizes_and_places(live, declared, &comparison);
    inform::declared(declared, live, &comparison);
    live.traced = Traced::Live {
        traces: comparison.traces.into(),
        branch,
    };
}

/// For another reading of the same part of the repo.
pub fn inform(declared: &mut Environment, live: &Environment, trackings: &Trackings) {
    let comparison = compare::of(live, declared, trackings);
    inform::declared(declared, live, &comparison);
}
