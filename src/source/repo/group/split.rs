//! Splits what nothing installs into the largest directories in which no two directories clash.

use std::collections::BTreeMap;

use super::Group;
use super::clash::{Part, first_clash};
use super::reason::Reason;
use crate::model::Role;
use crate::source::repo::graph::StartKind;
use crate::source::repo::scan::unnamed_chart;
use crate::text::paths;

/// Parts that are to be one environment.
pub struct Pile<'g> {
    pub name: String,
    pub parts: Vec<Part<'g>>,
    /// Whether they are all that the directory of that name holds. That decides which paths a config
    /// must list to get them: the directory, or each of them.
    pub is_whole: bool,
    pub role: Role,
    pub reason: Reason,
}

pub fn split(pile: Pile) -> Vec<Pile> {
    let Some(clash) = first_clash(pile.parts.iter(), |_| true) else {
        return vec![pile];
    };
    let mut by_child = BTreeMap::<String, Vec<Part>>::new();
    for part in pile.parts {
        by_child
            .entry(child_toward(&pile.name, part.start.directory()))
            .or_default()
            .push(part);
    }

    // The directory's own files are an environment too.
    let reason = if pile.role == Role::Example {
        pile.reason
    } else {
        Reason::Split(clash)
    };
    let parts = by_child.remove(&pile.name).unwrap_or_default();
    let mut piles = vec![Pile {
        parts,
        ..Pile::new(&pile.name, pile.role, reason.clone())
    }];
    for (name, parts) in by_child {
        piles.extend(split(Pile {
            parts,
            is_whole: pile.is_whole,
            ..Pile::new(&name, pile.role, reason.clone())
        }));
    }
    piles
}

/// The child of `directory` that holds `path`. It is `path` itself if that is not below it.
fn child_toward(directory: &str, path: &str) -> String {
    match paths::below(directory, path) {
        Some(rest) => paths::join(directory, rest.split('/').next().unwrap_or_default()),
        None => path.to_owned(),
    }
}

impl Pile<'_> {
    /// For some of what the directory `name` holds.
    pub fn new(name: &str, role: Role, reason: Reason) -> Self {
        Self {
            name: name.to_owned(),
            parts: Vec::new(),
            is_whole: false,
            role,
            reason,
        }
    }
}

impl From<Pile<'_>> for Group {
    fn from(pile: Pile) -> Self {
        let mut group = Self::new(&pile.name, pile.role, pile.reason);
        for part in &pile.parts {
            group.nodes.extend(part.nodes());
            let mut objects = part.start.readings().flat_map(|reading| &reading.objects);
            // What a kustomization has failed to build, or to fetch, is a part of it all the same.
            if !pile.is_whole
                && (part.is_kustomization() || objects.any(|object| object.gap().is_none()))
            {
                group.paths.push(part.start.path.clone());
            }
            // Its defaults give nothing, but its real values may.
            if part.start.kind == StartKind::Preview {
                group.elsewhere.gaps.push(unnamed_chart(&part.start.path));
            }
        }
        if pile.is_whole {
            group.paths.push(pile.name);
        }
        group
    }
}
