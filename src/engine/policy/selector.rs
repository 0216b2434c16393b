//! A selector that matches all of a workload's pods, and nobody else's.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::engine::coverage::{PodIndex, Share};
use crate::engine::inventory::WorkloadId;
use crate::model::{JOB_NAME, KubeVersion, Labels, Operator, Requirement, Selector, Workload};

/// A label whose key holds one of these words changes with each release, so a budget must not
/// depend on its value.
const CHANGES_WITH_RELEASES: [&str; 6] =
    ["version", "chart", "hash", "revision", "commit", "build"];

/// Starts from the workload's own selector, and adds a requirement for each other workload that it
/// matches too. The error is a workload whose pods cannot be told from these.
///
/// `members` are the workloads that `ours` stands for. `has_budget` says that the workload has a generated budget already. It does not lose that to a
/// workload that only may be in its namespace.
pub fn narrow<'a>(
    index: &PodIndex<'a>,
    ours: &Workload,
    members: &[WorkloadId],
    version: KubeVersion,
    has_budget: bool,
) -> Result<Selector, &'a Workload> {
    let mut selector = ours.selector.clone();

    // One Job pod with the app's labels, even a finished one, can make a budget block everything.
    let no_jobs = Requirement::new(JOB_NAME, Operator::DoesNotExist);
    if matches_every_pod(&no_jobs, ours) {
        selector.add(no_jobs);
    }

    let is_member = |theirs: &Workload| {
        members
            .iter()
            .any(|id| index.workloads[*id].meta.key() == theirs.meta.key())
    };
    let mut neighbours = Neighbours::of(index, ours);
    while let Some(theirs) = neighbours.next(&selector, |it| !is_member(it)) {
        match tell_apart(ours, theirs, version) {
            Some(requirement) => selector.add(requirement),
            None if has_budget && theirs.meta.namespace != ours.meta.namespace => {}
            None => return Err(theirs),
        }
    }
    Ok(selector)
}

/// Keeps the selector off the pods of workloads that were not seen, and whose budgets are held back.
/// A held budget that selects our own pods gives way to ours instead.
pub fn avoid_unseen(
    selector: &mut Selector,
    unseen: &PodIndex,
    ours: &Workload,
    version: KubeVersion,
) {
    let mut neighbours = Neighbours::of(unseen, ours);
    while let Some(theirs) = neighbours.next(selector, |it| Share::of(&it.selector, ours).is_none())
    {
        if let Some(requirement) = tell_apart(ours, theirs, version) {
            selector.add(requirement);
        }
    }
}

/// Goes through the other workloads that are or may be in our namespace.
struct Neighbours<'a, 'i> {
    index: &'i PodIndex<'a>,
    ours: &'i Workload,
    /// Those that are yet to be seen.
    scopes: [Range<WorkloadId>; 2],
}

impl<'a, 'i> Neighbours<'a, 'i> {
    fn of(index: &'i PodIndex<'a>, ours: &'i Workload) -> Self {
        let (workloads, namespace) = (index.workloads, ours.meta.namespace());
        let scopes = [
            workloads.in_namespace(namespace),
            workloads.possibly_in_namespace(namespace),
        ];
        Self {
            index,
            ours,
            scopes,
        }
    }

    /// The next that the selector matches. The index is asked each time, because a selector that has
    /// been narrowed since often rules out all the rest at once.
    fn next(
        &mut self,
        selector: &Selector,
        is_wanted: impl Fn(&Workload) -> bool,
    ) -> Option<&'a Workload> {
        let (workloads, ours) = (self.index.workloads, &self.ours.meta);
        for scope in &mut self.scopes {
            for (id, _) in self.index.select(selector, scope.clone()) {
                // One of the same kind and name is this workload, or would replace it if both ended
                // up in one namespace.
                let theirs = &workloads[id];
                if (theirs.meta.kind != ours.kind || theirs.meta.name != ours.name)
                    && is_wanted(theirs)
                {
                    scope.start = id + 1;
                    return Some(theirs);
                }
            }
            scope.start = scope.end;
        }
        None
    }
}

/// A requirement that our pods meet and theirs do not. Those least likely to change come first.
fn tell_apart(ours: &Workload, theirs: &Workload, version: KubeVersion) -> Option<Requirement> {
    let keys = label_keys(ours, theirs, version);
    excluding_their_selector(theirs)
        .chain(by_presence(&keys))
        .chain(by_our_values(ours))
        .find(|candidate| matches_every_pod(candidate, ours) && matches_no_pod(candidate, theirs))
}

/// A workload's selector cannot be changed, so its labels are the safest to rely on.
fn excluding_their_selector(theirs: &Workload) -> impl Iterator<Item = Requirement> {
    theirs
        .selector
        .requirements()
        .iter()
        .flat_map(|requirement| {
            let not_in = requirement
                .required_values()
                .map(|values| Operator::NotIn(values.to_vec()));
            let operators = [Operator::DoesNotExist].into_iter().chain(not_in);
            operators.map(|operator| Requirement::new(&requirement.key, operator))
        })
}

fn by_presence(keys: &BTreeSet<&str>) -> impl Iterator<Item = Requirement> {
    keys.iter().flat_map(|key| {
        [Operator::DoesNotExist, Operator::Exists].map(|operator| Requirement::new(key, operator))
    })
}

fn by_our_values(ours: &Workload) -> impl Iterator<Item = Requirement> {
    ours.labels
        .iter()
        .filter(|(key, _)| !may_change_with_releases(key))
        .map(|(key, value)| Requirement::new(key, Operator::Equals(value.into())))
}

pub fn may_change_with_releases(key: &str) -> bool {
    let key = key.to_ascii_lowercase();
    CHANGES_WITH_RELEASES.iter().any(|word| key.contains(word))
}

/// The label keys that the pods of either workload have, in alphabetical order.
fn label_keys<'a>(
    ours: &'a Workload,
    theirs: &'a Workload,
    version: KubeVersion,
) -> BTreeSet<&'a str> {
    let mut keys = BTreeSet::new();
    for workload in [ours, theirs] {
        keys.extend(workload.labels.iter().map(|(key, _)| key));
        keys.extend(
            workload
                .class
                .added_labels()
                .iter()
                .filter(|key| version.adds_label(key)),
        );
    }
    keys
}

fn matches(requirement: &Requirement, workload: &Workload, labels: &Labels) -> bool {
    requirement.matches(workload.label_value(labels, &requirement.key))
}

fn matches_every_pod(requirement: &Requirement, workload: &Workload) -> bool {
    workload
        .label_sets()
        .all(|labels| matches(requirement, workload, labels))
}

fn matches_no_pod(requirement: &Requirement, workload: &Workload) -> bool {
    !workload
        .label_sets()
        .any(|labels| matches(requirement, workload, labels))
}
