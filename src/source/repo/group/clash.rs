//! Tells parts that are alternatives to each other, and so cannot be in one cluster.

use foldhash::{HashMap, HashSet};

use super::reason::Clash;
use crate::model::{Key, Object, Subject};
use crate::source::repo::graph::{Graph, NodeRef, Start, StartId, StartKind};

/// A start that nothing installs: the smallest piece of an environment.
pub struct Part<'g> {
    id: StartId,
    pub start: &'g Start,
    pub claims: Vec<Claim<'g>>,
}

/// Something that only one directory of an environment can have.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Claim<'g> {
    Workload(Key<'g>),
    /// The file of a base that holds a workload.
    Base(&'g str),
    /// A Job, a budget or the like, and the file of the base that it comes from.
    Other(Key<'g>, &'g str),
}

impl<'g> Part<'g> {
    pub fn all_loose(graph: &'g Graph) -> Vec<Self> {
        let loose = graph
            .starts
            .iter_enumerated()
            .filter(|(_, start)| !start.is_installed());
        let mut parts: Vec<Self> = loose
            .map(|(id, start)| Self {
                id,
                start,
                claims: claims_of(start),
            })
            .collect();

        // An overlay whose build was put off has no objects, but it has the bases of those that were built.
        if parts.iter().any(|part| part.start.has_put_off_any()) {
            let built: HashSet<Claim> = parts.iter().flat_map(|part| part.claims.clone()).collect();
            for part in parts.iter_mut().filter(|part| part.start.has_put_off_any()) {
                part.claims.extend(
                    part.start
                        .reached()
                        .map(Claim::Base)
                        .filter(|claim| built.contains(claim)),
                );
            }
        }
        parts
    }

    pub fn nodes(&self) -> impl Iterator<Item = NodeRef> {
        self.start.deployed().map(|(node, _)| (self.id, node))
    }

    pub fn is_kustomization(&self) -> bool {
        is_kustomization(self.start)
    }
}

fn is_kustomization(start: &Start) -> bool {
    matches!(
        start.kind,
        StartKind::Kustomization | StartKind::ExtendedOverlay
    )
}

fn claims_of(start: &Start) -> Vec<Claim<'_>> {
    let mut claims = Vec::new();
    for reading in start.readings() {
        for object in &reading.objects {
            let (
                Object::Workload(_)
                | Object::Declared(_)
                | Object::Budget(_)
                | Object::Autoscaler(_),
                Some(meta),
            ) = (object, object.meta())
            else {
                continue;
            };
            let base = meta
                .place
                .file()
                .filter(|file| is_kustomization(start) && reading.reached.contains(*file));
            if object.workload().is_some() {
                claims.push(Claim::Workload(meta.key()));
                claims.extend(base.map(Claim::Base));
            } else {
                claims.extend(base.map(|file| Claim::Other(meta.key(), file)));
            }
        }
    }
    claims
}

/// The first claim that two directories make, of those that count.
pub fn first_clash<'p>(
    parts: impl Iterator<Item = &'p Part<'p>>,
    counts: fn(&Claim) -> bool,
) -> Option<Clash> {
    let mut directory_by_claim = HashMap::default();
    for part in parts {
        let directory = part.start.directory();
        for claim in part.claims.iter().filter(|claim| counts(claim)) {
            let first = *directory_by_claim.entry(claim).or_insert(directory);
            if first != directory {
                let over = match claim {
                    Claim::Workload(key) => format!("define {}", title_of(key)),
                    Claim::Base(file) | Claim::Other(_, file) => format!("build on {file}"),
                };
                return Some(Clash {
                    directories: [first, directory].map(str::to_owned),
                    over,
                });
            }
        }
    }
    None
}

fn title_of(key: &Key) -> String {
    Subject::new(key.kind, key.namespace, key.name).title()
}

/// Apps that share a base are in one cluster all the same, if their objects differ.
pub fn is_about_object(claim: &Claim) -> bool {
    !matches!(claim, Claim::Base(_))
}
