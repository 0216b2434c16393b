//! A selector that matches all of a workload's pods and nobody else's.

use std::collections::BTreeSet;

use crate::coverage::{PodIndex, Share};
use crate::model::{JOB_NAME, KubeVersion, Selector, Term, Test, Workload};

/// A label whose key holds one of these changes with each release, so a budget must not depend on its value.
const VOLATILE: [&str; 6] = ["version", "chart", "hash", "revision", "commit", "build"];

/// The selector, or else the workload whose pods cannot be told from these.
pub fn narrow(index: &PodIndex, own: usize, version: KubeVersion) -> Result<Selector, usize> {
    let ours = &index.workloads[own];
    let mut selector = ours.selector.clone();
    // One Job pod with the app's labels, even a finished one, can make a budget block everything.
    let no_jobs = Term::new(JOB_NAME, Test::DoesNotExist);
    if holds_for_all(&no_jobs, ours) {
        selector.and(no_jobs);
    }
    let namespace = ours.meta.namespace();
    let scopes = [index.namespace(namespace), index.perhaps(namespace)];
    for member in scopes.into_iter().flat_map(|scope| index.select(&ours.selector, scope)) {
        let theirs = &index.workloads[member.workload];
        // The same kind and name is this workload, or would replace it if both came to one namespace.
        let is_same = (&theirs.meta.kind, &theirs.meta.name) == (&ours.meta.kind, &ours.meta.name);
        if !is_same && Share::of(&selector, theirs).is_some() {
            selector.and(tell_apart(ours, theirs, version).ok_or(member.workload)?);
        }
    }
    Ok(selector)
}

fn holds_for_all(term: &Term, workload: &Workload) -> bool {
    workload.label_sets().all(|labels| term.admits(workload.value_in(labels, &term.key)))
}

fn holds_for_none(term: &Term, workload: &Workload) -> bool {
    !workload.label_sets().any(|labels| term.admits(workload.value_in(labels, &term.key)))
}

/// The most lasting term that holds for our pods and not for theirs.
fn tell_apart(ours: &Workload, theirs: &Workload, version: KubeVersion) -> Option<Term> {
    let by_their_selector = theirs.selector.terms().iter().flat_map(|term| {
        let not_in = term.wanted().map(|values| Term::new(&term.key, Test::NotIn(values.to_vec())));
        [Term::new(&term.key, Test::DoesNotExist)].into_iter().chain(not_in)
    });
    let keys: BTreeSet<&str> = [ours, theirs]
        .into_iter()
        .flat_map(|workload| {
            let added = workload.class.added_keys().iter().copied().filter(|key| version.adds_label(key));
            workload.labels.iter().map(|(key, _)| key).chain(added)
        })
        .collect();
    let by_presence = keys.iter().flat_map(|key| [Term::new(key, Test::DoesNotExist), Term::new(key, Test::Exists)]);
    let is_lasting = |key: &str| !VOLATILE.iter().any(|word| key.to_ascii_lowercase().contains(word));
    let by_value = ours
        .labels
        .iter()
        .filter(|(key, _)| is_lasting(key))
        .map(|(key, value)| Term::new(key, Test::Equals(value.into())));
    by_their_selector
        .chain(by_presence)
        .chain(by_value)
        .find(|term| holds_for_all(term, ours) && holds_for_none(term, theirs))
}
