//! Splits what no entry deploys into the largest directories in which no two directories clash.

use std::borrow::Borrow;
use std::collections::BTreeMap;

use super::clash::{Claim, has_clash};
use super::part::Part;
use crate::model::{Object, Role};
use crate::source::Found;
use crate::text::paths;

/// Parts that are to be one environment.
pub struct Group<P = Part> {
    pub name: String,
    pub parts: Vec<P>,
    /// Whether they are all that the directory of that name holds. That decides which paths a config
    /// must list to get them: the directory, or each of them.
    pub is_whole: bool,
    pub role: Role,
}

/// Splits the group for as long as it has a clash, of the claims that count.
pub fn split<P: Borrow<Part>>(group: Group<P>, counts: fn(&Claim) -> bool) -> Vec<Group<P>> {
    if !has_clash(group.parts.iter().map(P::borrow), counts) {
        return vec![group];
    }

    let Group {
        name: directory,
        parts,
        is_whole,
        role,
    } = group;
    let mut by_child = BTreeMap::<String, Vec<P>>::new();
    for part in parts {
        let child = child_toward(&directory, part.borrow().directory());
        by_child.entry(child).or_default().push(part);
    }

    // The directory's own files are an environment too.
    let parts = by_child.remove(&directory).unwrap_or_default();
    let mut groups = vec![Group {
        name: directory,
        parts,
        is_whole: false,
        role,
    }];
    for (name, parts) in by_child {
        groups.extend(split(
            Group {
                name,
                parts,
                is_whole,
                role,
            },
            counts,
        ));
    }
    groups
}

/// The child of `directory` that holds `path`. It is `path` itself if that is not below it.
fn child_toward(directory: &str, path: &str) -> String {
    match paths::below(directory, path) {
        Some(rest) => paths::join(directory, rest.split('/').next().unwrap_or_default()),
        None => path.to_owned(),
    }
}

impl<P: Borrow<Part>> Group<P> {
    /// Some of what the directory `name` holds.
    pub fn new(name: &str, parts: Vec<P>, role: Role) -> Self {
        Self {
            name: name.to_owned(),
            parts,
            is_whole: false,
            role,
        }
    }
}

impl From<Group> for Found {
    fn from(group: Group) -> Self {
        let has_more_than_gaps = |part: &&Part| {
            part.found
                .objects
                .iter()
                .any(|it| !matches!(it, Object::Gap(_)))
        };
        let paths = if group.is_whole {
            vec![group.name.clone()]
        } else {
            group
                .parts
                .iter()
                .filter(has_more_than_gaps)
                .map(|part| part.path().to_owned())
                .collect()
        };
        Self {
            name: group.name,
            paths,
            role: group.role,
            ..group.parts.into_iter().map(|part| part.found).collect()
        }
    }
}
