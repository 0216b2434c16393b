//! Groups what a repo holds into environments, each one cluster's worth of objects.
//!
//! Each Flux or Argo CD entry directory, chart of Applications and helmfile takes what it deploys.
//! [`rest`] then groups what is left, and [`previews`] checks the charts that nothing installs.

mod alone;
mod app_charts;
mod clash;
mod entry;
mod extended;
mod helmfiles;
mod names;
mod part;
mod previews;
mod rest;
mod roles;
mod split;
mod stages;

use std::collections::BTreeMap;

use rayon::prelude::*;

use super::deployers::{Follower, Leniency, is_deployer};
use super::root::RootReader;
use super::search::Contents;
use crate::config::ChartEntry;
use crate::model::{Object, Role, Root};
use crate::source::{Found, IN_CLUSTER, Input};
use crate::text::paths;
pub use alone::read_alone;
use entry::Entry;
use part::{Part, Parts, Source};
pub use previews::standalone_charts;
use split::Group;

/// Which environments to look for.
#[derive(Clone, Copy, PartialEq)]
pub enum Discovery {
    All,
    WithoutPreviews,
}

/// `top` is the deepest directory that holds all of `contents`.
pub fn discover(
    reader: RootReader,
    top: &str,
    contents: &Contents,
    discovery: Discovery,
) -> Vec<Found> {
    let follower = Follower::new(reader, top);
    let mut parts = Parts::new(reader, contents);

    let mut environments = Vec::new();
    for entry in entry::find(&follower, &mut parts) {
        environments.extend(of_entry(entry, &parts));
    }
    environments.extend(helmfiles::take_environments(&follower, &mut parts));
    environments.extend(app_charts::take_environments(&follower, &mut parts));
    follow_remaining_deployers(&follower, &mut parts);
    take_in_flux_system(&mut environments, &mut parts);
    let previews = deal_with_unnamed_charts(&mut parts, &environments, discovery);

    let all = Group {
        is_whole: environments.is_empty(),
        ..Group::new(top, std::mem::take(&mut parts.read), Role::Deployed)
    };
    let groups = rest::by_purpose(all, &parts, &environments);
    roles::add_groups(groups, &mut environments, !previews.is_empty());

    roles::relate(&mut environments, &previews);
    environments.extend(previews);
    without_empty(merge_by_name(environments), top)
}

fn of_entry(entry: Entry, parts: &Parts) -> Vec<Found> {
    let path = entry.path().to_owned();
    let is_example = |path: &str| rest::examples_around(path, parts).is_some();
    let mut environments = entry.into_environments(&path);
    let mut read = environments.iter().flat_map(|found| &found.read);
    let is_only_examples = is_example(&path) && read.all(|input| is_example(input.path()));

    for found in &mut environments {
        found.paths = vec![path.clone()];
        if is_only_examples {
            found.role = Role::Example;
        }
    }
    environments
}

/// Follows the deployers outside every entry: HelmReleases, and objects that lead out of the repo.
/// What they deploy counts as a part of the directory that they are in.
fn follow_remaining_deployers(follower: &Follower, parts: &mut Parts) {
    let deployed: Vec<Part> = part::directories_with(&parts.read, is_deployer)
        .into_par_iter()
        .filter_map(|(directory, siblings)| {
            let holder = siblings.iter().find(|part| part.holds(is_deployer))?;
            let objects = siblings.iter().flat_map(|part| part.gitops_objects());
            Some(Part {
                source: holder.source.clone(),
                found: follower
                    .follow(directory, objects, Leniency::None)
                    .by_cluster
                    .into_values()
                    .collect(),
            })
        })
        .collect();

    // A chart that one of them installs is not read by itself as well.
    let is_installed = |chart: &str| deployed.iter().any(|by| by.found.reached.contains(chart));
    parts.charts.retain(|chart| !is_installed(chart));
    parts.jsonnet.retain(|file| !is_installed(file));
    parts.read.retain(
        |part| !matches!(&part.source, Source::Input(Input::Chart(chart)) if is_installed(chart)),
    );
    parts.read.extend(deployed);
}

/// The Flux Operator syncs a cluster's `flux-system`, with no Kustomization in the repo to say so.
fn take_in_flux_system(environments: &mut [Found], parts: &mut Parts) {
    for found in environments
        .iter_mut()
        .filter(|it| it.destination.as_deref() == Some(IN_CLUSTER))
    {
        let directory = paths::join(&found.name, "flux-system");
        found.absorb(
            parts
                .read
                .extract_if(.., |part| part.directory() == directory)
                .map(|part| part.found)
                .collect(),
        );
    }
}

/// In a repo that says how it installs charts, one that nothing names is a gap. In any other, it is
/// installed with its defaults if a glob in the config matches it, and else it is a preview.
fn deal_with_unnamed_charts(
    parts: &mut Parts,
    environments: &[Found],
    discovery: Discovery,
) -> Vec<Found> {
    let reader = parts.reader;
    parts
        .charts
        .retain(|chart| !previews::is_library(reader.walker.tree, chart));

    let real = environments
        .iter()
        .filter(|found| found.role != Role::Example);
    let loose = parts.read.iter().filter(|part| {
        !part.found.deployers.is_empty() && rest::examples_around(part.directory(), parts).is_none()
    });
    let installs_charts = real
        .chain(loose.map(|part| &part.found))
        .flat_map(|found| &found.deployers)
        .any(|root| !matches!(root, Root::Deployer(it) if it.kind == "Kustomization"));

    let mut previews = Vec::new();
    if !installs_charts {
        for path in parts
            .charts
            .extract_if(.., |chart| parts.contents.paths.contains(chart))
        {
            let chart = ChartEntry {
                path,
                ..ChartEntry::default()
            };
            parts
                .read
                .push(Part::of_chart(&chart, Leniency::None, reader));
        }
        if discovery == Discovery::All {
            previews = previews::take_environments(parts);
        }
    }
    parts.add_gaps();
    previews
}

/// Also drops the Flux and Argo CD objects, which have all been followed by now.
fn merge_by_name(environments: Vec<Found>) -> Vec<Found> {
    let mut by_name = BTreeMap::<String, Found>::new();
    for mut found in environments {
        found
            .objects
            .retain(|object| !matches!(object, Object::GitOps(_)));
        if let Some(namesake) = by_name.get_mut(&found.name) {
            if found.is_worth_reporting() {
                namesake.role = if namesake.is_worth_reporting() {
                    namesake.role.min(found.role)
                } else {
                    found.role
                };
            }
            namesake.absorb(found);
        } else {
            by_name.insert(found.name.clone(), found);
        }
    }
    by_name.into_values().collect()
}

/// If all are empty, they become one environment that is named `top`.
fn without_empty(mut environments: Vec<Found>, top: &str) -> Vec<Found> {
    if environments.iter().any(Found::is_worth_reporting) {
        environments.retain(Found::is_worth_reporting);
        return environments;
    }
    // Their Jobs and the like need no budget, and those of alternatives would be duplicates.
    vec![Found {
        name: top.to_owned(),
        objects: Vec::new(),
        ..environments.into_iter().collect()
    }]
}
