//! Finds the overlays that another includes, and that are probably deployed by themselves too.

use std::collections::{BTreeSet, HashSet};

use super::names;
use crate::source::repo::includes::Includes;
use crate::text::paths;

/// `tops` are the kustomizations that nothing includes, and that no entry deploys.
pub fn overlays<'i>(includes: &'i Includes, tops: &[&str]) -> BTreeSet<&'i str> {
    let included: Vec<(&str, HashSet<&str>)> = tops
        .iter()
        .map(|top| (*top, includes.included_by([*top])))
        .collect();

    let mut extended = BTreeSet::new();
    for (variant, its_paths) in &included {
        let is_sibling = |directory: &str| paths::parent(directory) == paths::parent(variant);
        for &candidate in its_paths
            .iter()
            .filter(|it| is_sibling(it) && includes.is_buildable(it))
        {
            let name = paths::file_name(candidate);
            let mut bases = includes.included_by([candidate]);
            bases.retain(|it| includes.is_buildable(it) && !paths::contains(candidate, it));

            // A layer that all overlays of its base include is itself a base, unless its name says
            // that it is a stage, or that the other is a variant of it.
            let has_peer = included.iter().any(|(peer, paths)| {
                is_sibling(peer) && !paths.contains(candidate) && !paths.is_disjoint(&bases)
            });
            let is_named_as_overlay =
                names::is_stage(name) || paths::file_name(variant).starts_with(name);
            if !bases.is_empty() && !names::is_base(name) && (is_named_as_overlay || has_peer) {
                extended.insert(candidate);
            }
        }
    }
    extended
}

/// The outermost kustomizations that only tests and examples include, and that are not among them.
pub fn under_examples<'i>(
    includes: &'i Includes,
    examples: &[&str],
    others: &[&str],
    is_example: impl Fn(&str) -> bool,
) -> BTreeSet<&'i str> {
    let mut candidates = includes.included_by(examples.iter().copied());
    candidates.retain(|it| includes.is_buildable(it) && !is_example(it));
    let inner = includes.included_by(candidates.iter().chain(others).copied());
    candidates.difference(&inner).copied().collect()
}
