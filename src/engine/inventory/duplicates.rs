//! Keeps the last definition of each object, and notes where the definitions differ.

use std::collections::BTreeMap;

use crate::model::{Autoscaler, Budget, Declared, Key, Meta, Place, Str, Workload};

/// An object that is defined twice, differently.
#[derive(Debug)]
pub struct Duplicate {
    pub kept: Meta,
    pub earlier: Place,
}

pub(super) trait Definition {
    fn meta(&self) -> &Meta;

    /// Whether the two say the same, as far as evictions go.
    fn agrees_with(&self, other: &Self) -> bool;

    /// The pdbops source that generated it.
    fn writer(&self) -> Option<&str> {
        None
    }

    /// A generated budget and a hand-written one of the same name are both kept, so that the
    /// clash can be reported.
    fn identity(&self) -> (Key<'_>, Option<&str>) {
        (self.meta().key(), self.writer())
    }
}

/// Sorts the objects by key, and leaves one of each.
pub(super) fn keep_last<T: Definition>(objects: &mut Vec<T>, duplicates: &mut Vec<Duplicate>) {
    objects.sort_by(|a, b| a.identity().cmp(&b.identity()));
    objects.dedup_by(|later, earlier| {
        // A name that ends in `*` comes from `generateName`, and gives a new object each time.
        if later.identity() != earlier.identity() || later.meta().name.ends_with('*') {
            return false;
        }

        // Nobody wrote it twice if one is the cluster's copy of a file, or both are generated.
        let is_written_twice = later.writer().is_none() && !later.meta().place.is_live();
        if is_written_twice && !later.agrees_with(earlier) {
            duplicates.push(Duplicate {
                kept: later.meta().clone(),
                earlier: earlier.meta().place.clone(),
            });
        }

        // `dedup_by` drops the later of two, and that is the one to keep.
        std::mem::swap(later, earlier);
        true
    });
}

impl<T: Definition> Definition for Box<T> {
    fn meta(&self) -> &Meta {
        T::meta(self)
    }

    fn agrees_with(&self, other: &Self) -> bool {
        T::agrees_with(self, other)
    }

    fn writer(&self) -> Option<&str> {
        T::writer(self)
    }
}

impl Definition for Workload {
    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.sizes == other.sizes
            && self.selector == other.selector
            && self.labels == other.labels
            && annotations(&self.meta) == annotations(&other.meta)
    }
}

fn annotations(meta: &Meta) -> BTreeMap<&Str, &Str> {
    let all = meta.annotations.iter();
    all.map(|annotation| (&annotation.key, &annotation.value))
        .collect()
}

impl Definition for Budget {
    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.same_spec(other) && self.api == other.api
    }

    fn writer(&self) -> Option<&str> {
        self.writer.as_deref()
    }
}

impl Definition for Declared {
    fn meta(&self) -> &Meta {
        &self.workload.meta
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.workload.agrees_with(&other.workload)
    }
}

impl Definition for Autoscaler {
    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.sizes == other.sizes && self.target == other.target
    }
}
