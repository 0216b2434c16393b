//! Tells parts that are alternatives to each other, and so cannot be in one cluster.

use foldhash::HashMap;

use super::part::Part;
use crate::model::{Key, Object};

/// Something that only one directory of an environment can have.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Claim<'p> {
    Workload(Key<'p>),
    /// The file of a base that holds a workload.
    Base(&'p str),
    /// A Job, a budget or the like, and the file of the base that it comes from.
    Other(Key<'p>, &'p str),
}

pub fn claims(part: &Part) -> impl Iterator<Item = Claim<'_>> {
    part.found
        .objects
        .iter()
        .flat_map(move |object| {
            let (
                Object::Workload(_)
                | Object::Declared(_)
                | Object::Budget(_)
                | Object::Autoscaler(_),
                Some(meta),
            ) = (object, object.meta())
            else {
                return [None, None];
            };
            let base = meta
                .place
                .file()
                .filter(|file| part.is_kustomization() && part.found.reached.contains(*file));
            match object.workload() {
                Some(_) => [Some(Claim::Workload(meta.key())), base.map(Claim::Base)],
                None => [base.map(|file| Claim::Other(meta.key(), file)), None],
            }
        })
        .flatten()
}

/// Whether two directories make the same claim, of those that count.
pub fn has_clash<'p>(parts: impl Iterator<Item = &'p Part>, counts: fn(&Claim) -> bool) -> bool {
    let mut directory_by_claim = HashMap::default();
    for part in parts {
        let directory = part.directory();
        for claim in claims(part).filter(counts) {
            if *directory_by_claim.entry(claim).or_insert(directory) != directory {
                return true;
            }
        }
    }
    false
}

/// Apps that share a base are in one cluster all the same, if their objects differ.
pub fn is_about_object(claim: &Claim) -> bool {
    !matches!(claim, Claim::Base(_))
}
