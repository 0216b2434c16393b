//! Charts of Applications that nothing names, because a person or a script installs them.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry as Slot;

use rayon::prelude::*;

use super::entry::Entry;
use super::names;
use super::part::{Part, Parts};
use crate::config::ChartEntry;
use crate::decode::may_deploy_directories;
use crate::model::Role;
use crate::source::repo::Tree;
use crate::source::repo::deployers::{Follower, Leniency};
use crate::source::{Found, Variant};
use crate::text::paths;

/// The values files of these names are for no cluster of their own.
const NOT_CLUSTERS: [&str; 5] = ["example", "sample", "template", "secret", "secrets"];

/// One way to install such a chart, and all that it then deploys.
struct Install {
    /// The NAME of its `values-NAME.yaml`, if it has one.
    variant: Option<String>,
    chart: ChartEntry,
    entry: Entry,
}

/// One environment for each NAME of a `values-NAME.yaml`. If no chart has such files, each chart is
/// followed with its defaults.
pub fn take_environments(follower: &Follower, parts: &mut Parts) -> Vec<Found> {
    let tree = parts.reader.walker.tree;
    let candidates: Vec<&String> = parts
        .charts
        .iter()
        .filter(|chart| has_deployer_templates(chart, parts))
        .collect();

    let with_values = candidates.iter().flat_map(|chart| variants(tree, chart));
    let mut installs = follow_all(with_values.collect(), follower, parts);
    if installs.is_empty() {
        let with_defaults = candidates
            .iter()
            .map(|chart| (None, entry_for(chart, Vec::new())));
        installs = follow_all(with_defaults.collect(), follower, parts);
    }
    parts.remove_unless_given(|path| installs.iter().any(|it| it.entry.reaches(path)));

    let mut by_name = BTreeMap::<String, Vec<Install>>::new();
    for install in installs {
        let name = install
            .variant
            .clone()
            .unwrap_or(install.chart.path.clone());
        by_name.entry(name).or_default().push(install);
    }
    let has_several = by_name.len() > 1;
    by_name
        .into_iter()
        .flat_map(|(name, installs)| environments(&name, installs, has_several))
        .collect()
}

fn has_deployer_templates(chart: &str, parts: &Parts) -> bool {
    let tree = parts.reader.walker.tree;
    let in_chart = parts
        .contents
        .all_files
        .iter()
        .filter_map(|file| Some((file, paths::below(chart, file)?)));
    let mut templates = in_chart.filter(|(_, inside)| inside.contains("templates/"));
    templates.any(|(file, _)| {
        tree.read(file)
            .is_ok_and(|text| may_deploy_directories(&text))
    })
}

fn variants(tree: &Tree, chart: &str) -> Vec<(Option<String>, ChartEntry)> {
    let mut files = tree.names_in(chart);
    let below = tree.names_in(&paths::join(chart, "values"));
    files.extend(below.iter().map(|name| format!("values/{name}")));
    files.sort_unstable();

    let mut variants = Vec::new();
    for file in files {
        if let Some(name) = cluster_of(&file) {
            variants.push((
                Some(name.to_owned()),
                entry_for(chart, vec![paths::join(chart, &file)]),
            ));
        }
    }
    variants
}

/// The cluster that a values file is for. Files in the other forms are as often for one app each, so
/// those count only with the name of a stage.
fn cluster_of(file: &str) -> Option<&str> {
    let stem = file.strip_suffix(".yaml").or(file.strip_suffix(".yml"))?;
    let (separator, name) = stem.strip_prefix("values")?.split_at_checked(1)?;
    let is_cluster = match separator {
        "-" => !name.trim_matches('.').is_empty(),
        "." | "_" | "/" => names::is_stage(name),
        _ => false,
    };
    (is_cluster && !NOT_CLUSTERS.contains(&name)).then_some(name)
}

fn entry_for(chart: &str, values: Vec<String>) -> ChartEntry {
    ChartEntry {
        path: chart.to_owned(),
        values,
        ..ChartEntry::default()
    }
}

/// The installs that give Applications, without those of a chart that another one deploys.
fn follow_all(
    ways: Vec<(Option<String>, ChartEntry)>,
    follower: &Follower,
    parts: &Parts,
) -> Vec<Install> {
    let reader = parts.reader;
    let follow = |(_, chart): &(_, ChartEntry)| {
        let part = Part::of_chart(chart, Leniency::Charts, reader);
        let entry = Entry::follow(follower, &chart.path, &[&part], Leniency::Charts);
        (part, entry)
    };
    let followed: Vec<(Part, Option<Entry>)> = ways.par_iter().map(follow).collect();
    let entries = followed.iter().filter_map(|(_, entry)| entry.as_ref());
    let deploying: Vec<String> = entries.map(|entry| entry.directory.clone()).collect();

    let mut installs: Vec<Install> = Vec::new();
    for ((variant, chart), (part, entry)) in ways.into_iter().zip(followed) {
        // If other values work, values that fail are a cluster too, which is not visible.
        let has_failed = !part.found.unread.is_empty() && deploying.contains(&chart.path);
        let Some(mut entry) = entry.or(has_failed.then(|| Entry::empty(&chart.path))) else {
            continue;
        };
        let is_deployed_by =
            |other: &Entry, chart: &str| other.directory != chart && other.reaches(chart);
        if installs
            .iter()
            .any(|earlier| is_deployed_by(&earlier.entry, &chart.path))
        {
            continue;
        }
        installs.retain(|earlier| !is_deployed_by(&entry, &earlier.chart.path));

        // A chart that lists itself has been rendered again, with the values that Argo CD gives it.
        if !entry.reaches(&chart.path) {
            entry.by_cluster.entry(None).or_default().absorb(part.found);
        }
        installs.push(Install {
            variant,
            chart,
            entry,
        });
    }
    installs
}

fn environments(name: &str, installs: Vec<Install>, has_several: bool) -> Vec<Found> {
    let variant = installs
        .iter()
        .find_map(|it| it.variant.clone())
        .filter(|_| has_several);
    let charts: Vec<ChartEntry> = installs.iter().map(|it| it.chart.clone()).collect();

    let mut all = Entry::empty(name);
    for (cluster, found) in installs.into_iter().flat_map(|it| it.entry.by_cluster) {
        match all.by_cluster.entry(cluster) {
            Slot::Vacant(slot) => {
                slot.insert(found);
            }
            Slot::Occupied(mut slot) => slot.get_mut().absorb(found),
        }
    }

    let mut environments = all.into_environments(name);
    for found in &mut environments {
        found.role = Role::Deployed;
        found.variant = variant.clone().map(Variant::Values);
        found.charts.clone_from(&charts);
    }
    environments
}
