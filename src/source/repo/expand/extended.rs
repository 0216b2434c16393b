//! Finds the overlays that another includes, and that are probably deployed by themselves too.

use std::collections::{BTreeSet, HashSet};

use rayon::prelude::*;

use super::loose::Loose;
use crate::model::Gap;
use crate::source::repo::graph::{Reading, Start, StartKind};
use crate::source::repo::scan::{Includes, names};
use crate::text::paths;

/// Builds those that are in the searched paths, and adds them to `loose`.
pub fn add_overlays(loose: &mut Loose, installed: &[Start]) {
    if installed.iter().all(|start| start.examples.is_some()) {
        let under_tests = under_tests(loose);
        loose.starts.extend(under_tests);
    }

    let includes = &loose.candidates.includes;
    let is_example = |directory: &str| loose.examples_around(directory).is_some();
    let kustomizations = loose
        .starts
        .iter()
        .filter(|start| start.kind == StartKind::Kustomization);
    let (in_examples, others): (Vec<&str>, Vec<&str>) = kustomizations
        .map(|start| start.path.as_str())
        .partition(|path| is_example(path));
    let mut directories = overlays(includes, &others);
    directories.extend(under_examples(includes, &in_examples, &others, is_example));
    directories.retain(|path| {
        !others.contains(path)
            && !installed
                .iter()
                .flat_map(Start::reached)
                .any(|other| other == *path)
    });

    let built = built_alone(directories, loose).into_iter();
    loose.starts.extend(built.map(|start| Start {
        kind: StartKind::ExtendedOverlay,
        ..start
    }));
}

/// If tests are all that nothing includes, the kustomizations that they include are what is deployed.
fn under_tests(loose: &Loose) -> Vec<Start> {
    let is_test = |directory: &str| {
        loose
            .examples_around(directory)
            .is_some_and(names::is_tests)
    };
    let tops = loose
        .starts
        .iter()
        .filter(|start| start.kind != StartKind::Preview && start.may_need_budgets());
    if !tops.clone().all(|start| is_test(start.directory())) {
        return Vec::new();
    }
    let tests: Vec<&str> = tops.map(|start| start.path.as_str()).collect();
    built_alone(
        under_examples(&loose.candidates.includes, &tests, &[], is_test),
        loose,
    )
}

/// One that does not build by itself is only a layer after all.
fn built_alone(mut directories: BTreeSet<&str>, loose: &Loose) -> Vec<Start> {
    directories.retain(|directory| {
        loose
            .candidates
            .paths
            .iter()
            .any(|path| paths::contains(path, directory))
    });
    let built = directories
        .into_par_iter()
        .map(|directory| loose.kustomization(directory));
    built
        .filter(|start| {
            start.may_need_budgets()
                && !start
                    .readings()
                    .flat_map(Reading::gaps)
                    .any(Gap::is_unreadable)
        })
        .collect()
}

/// `tops` are the kustomizations that nothing includes, and that no entry deploys.
fn overlays<'i>(includes: &'i Includes, tops: &[&str]) -> BTreeSet<&'i str> {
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
fn under_examples<'i>(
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
