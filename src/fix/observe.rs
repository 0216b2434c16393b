//! Tells which edits lie between two readings of one root.

use std::collections::BTreeMap;

use crate::model::{Action, Budget, Edit, Key, Meta, Object, Place, Subject};
use crate::source::repo::graph::Reading;

/// A change to a budget or to a size.
pub struct Observed<'r> {
    pub edit: Edit,
    /// The object as it was, or as it is if it is new.
    pub meta: &'r Meta,
    /// Where its number or its size is written.
    pub place: &'r Place,
}

/// An object that names no namespace gets `default_namespace`, as it does on its way to the engine.
pub fn between<'r>(
    before: &'r Reading,
    after: &'r Reading,
    default_namespace: Option<&str>,
) -> Vec<Observed<'r>> {
    let mut all = Vec::new();
    let mut add = |action: Action, meta: &'r Meta, place: &'r Place| {
        let object = subject(meta, default_namespace);
        all.push(Observed {
            edit: Edit { object, action },
            meta,
            place,
        });
    };

    for (old, new) in paired(before.budgets(), after.budgets(), |budget| &budget.meta) {
        if let Some(Budget { meta, limit_at, .. }) = old.or(new) {
            for edit in Edit::between(old, new) {
                add(edit.action, meta, limit_at);
            }
        }
    }
    for pair in paired(sizes(before), sizes(after), |size| size.meta) {
        if let (Some(old), Some(new)) = pair
            && old.lowest != new.lowest
        {
            add(Action::Replicas(new.lowest), old.meta, old.place);
        }
    }
    all
}

pub fn subject(meta: &Meta, default_namespace: Option<&str>) -> Subject {
    Subject {
        namespace: meta.namespace().or(default_namespace).map(Into::into),
        ..meta.into()
    }
}

/// The size of a workload, or the range of an autoscaler.
#[derive(Clone, Copy)]
pub struct Size<'r> {
    pub meta: &'r Meta,
    pub lowest: u32,
    pub place: &'r Place,
    /// Only an autoscaler's is apart from its lowest.
    pub highest: Option<u32>,
}

/// Jobs are left out, since a chart may give them a new name each time.
pub fn sizes(reading: &Reading) -> impl Iterator<Item = Size<'_>> {
    reading.objects.iter().filter_map(|object| match object {
        Object::Autoscaler(autoscaler) => Some(Size {
            meta: &autoscaler.meta,
            lowest: autoscaler.sizes.min,
            place: &autoscaler.min_at,
            highest: Some(autoscaler.sizes.max),
        }),
        _ => object.workload().map(|workload| Size {
            meta: &workload.meta,
            lowest: workload.sizes.min,
            place: &workload.replicas_at,
            highest: (workload.sizes.max != workload.sizes.min).then_some(workload.sizes.max),
        }),
    })
}

/// Each object with its namesake. Of several copies, the first goes with the first.
fn paired<'r, T: Copy>(
    old: impl Iterator<Item = T>,
    new: impl Iterator<Item = T>,
    meta: impl Fn(T) -> &'r Meta,
) -> Vec<(Option<T>, Option<T>)> {
    let mut by_key = BTreeMap::<Key, [Vec<T>; 2]>::new();
    for (side, object) in old.map(|it| (0, it)).chain(new.map(|it| (1, it))) {
        by_key.entry(meta(object).key()).or_default()[side].push(object);
    }
    let mut pairs = Vec::new();
    for [old, new] in by_key.into_values() {
        pairs.extend(
            (0..old.len().max(new.len()))
                .map(|index| (old.get(index).copied(), new.get(index).copied())),
        );
    }
    pairs
}
