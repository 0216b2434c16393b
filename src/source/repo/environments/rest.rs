//! Groups what no entry deploys.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use rayon::prelude::*;

use super::part::{Part, Parts};
use super::split::{Group, split};
use super::{extended, names, stages};
use crate::model::Role;
use crate::source::Found;

use crate::text::paths;

/// Sets tests and examples apart, adds extended overlays, and joins the overlays of one stage.
/// `deployed` are the environments that have been found so far.
pub fn by_purpose(mut all: Group, parts: &Parts, deployed: &[Found]) -> Vec<Group> {
    let top = all.name.clone();
    let has_deployed = deployed.iter().any(|it| it.role < Role::Example);
    if !has_deployed {
        all.parts.extend(under_tests(&all.parts, parts));
    }
    let examples = take_examples(&mut all.parts, parts, has_deployed);
    let mut extended = extended_overlays(&all.parts, &examples, parts, deployed);

    let mut groups = split(all, |_| true);
    groups.append(&mut extended);
    let mut groups = stages::join(&top, groups);
    groups.extend(
        examples
            .into_iter()
            .flat_map(|group| split(group, |_| true)),
    );
    groups.retain(|group| !group.parts.is_empty());

    groups
}

/// If tests are all that nothing includes, the kustomizations that they include are what is deployed.
fn under_tests(all: &[Part], parts: &Parts) -> Vec<Part> {
    let is_test = |directory: &str| examples_around(directory, parts).is_some_and(names::is_tests);
    let tops: Vec<&Part> = all
        .iter()
        .filter(|it| it.found.may_need_budgets())
        .collect();
    if !tops.iter().all(|it| is_test(it.directory())) {
        return Vec::new();
    }
    let tests: Vec<&str> = tops.iter().map(|it| it.path()).collect();
    let included = extended::under_examples(&parts.contents.includes, &tests, &[], is_test);
    built_alone(included, parts)
}

/// One group for each directory of tests or examples. There are none if those are all there is.
fn take_examples(all: &mut Vec<Part>, parts: &Parts, has_deployed: bool) -> Vec<Group> {
    let mut known = HashMap::<String, Option<String>>::new();
    let mut around = |part: &Part| {
        let directory = part.directory();
        if !known.contains_key(directory) {
            known.insert(
                directory.to_owned(),
                examples_around(directory, parts).map(str::to_owned),
            );
        }
        known[directory].clone()
    };
    if !has_deployed
        && !all
            .iter()
            .any(|part| part.found.may_need_budgets() && around(part).is_none())
    {
        return Vec::new();
    }

    let mut by_directory = BTreeMap::<String, Vec<Part>>::new();
    for mut part in std::mem::take(all) {
        match around(&part) {
            Some(directory) => {
                // A fixture may be broken on purpose.
                part.forgive();
                by_directory.entry(directory).or_default().push(part);
            }
            None => all.push(part),
        }
    }
    by_directory
        .into_iter()
        .map(|(name, parts)| Group::new(&name, parts, Role::Example))
        .collect()
}

pub fn examples_around<'d>(directory: &'d str, parts: &Parts) -> Option<&'d str> {
    names::examples_around(directory, &parts.contents.paths, parts.reader.walker.tree)
}

fn extended_overlays(
    all: &[Part],
    examples: &[Group],
    parts: &Parts,
    deployed: &[Found],
) -> Vec<Group> {
    fn kustomizations<'p>(parts: impl Iterator<Item = &'p Part>) -> Vec<&'p str> {
        parts
            .filter(|part| part.is_kustomization())
            .map(Part::path)
            .collect()
    }
    let includes = &parts.contents.includes;
    let is_example = |directory: &str| examples_around(directory, parts).is_some();
    let everything = kustomizations(all.iter().chain(examples.iter().flat_map(|it| &it.parts)));
    let (in_examples, others): (Vec<&str>, Vec<&str>) =
        everything.into_iter().partition(|it| is_example(it));

    let mut directories = extended::overlays(includes, &others);
    directories.extend(extended::under_examples(
        includes,
        &in_examples,
        &others,
        is_example,
    ));
    directories.retain(|it| {
        !others.contains(it) && !deployed.iter().any(|found| found.reached.contains(*it))
    });
    built_alone(directories, parts)
        .into_iter()
        .map(|part| {
            let name = part.path().to_owned();
            Group::new(&name, vec![part], Role::Extended)
        })
        .collect()
}

/// Those in the searched paths. One that does not build by itself is only a layer after all.
fn built_alone(mut directories: BTreeSet<&str>, parts: &Parts) -> Vec<Part> {
    directories.retain(|it| {
        parts
            .contents
            .paths
            .iter()
            .any(|path| paths::contains(path, it))
    });
    directories
        .into_par_iter()
        .map(|it| Part::of_kustomization(it, parts.reader))
        .filter(|part| {
            part.found.may_need_budgets() && !part.found.gaps().any(|gap| gap.is_unreadable())
        })
        .collect()
}
