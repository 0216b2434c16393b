//! Finds a repo's entry directories, and names the environments that they deploy.

use std::collections::{BTreeMap, HashSet};

use rayon::prelude::*;

use super::part::{self, Part, Parts};
use crate::decode::may_deploy_directories;
use crate::model::Gap;
use crate::source::repo::deployers::{
    Followed, Follower, Leniency, deploys_directories, is_deployer,
};
use crate::source::repo::root::Root;
use crate::source::{Found, IN_CLUSTER, Input};
use crate::text::paths;

/// Flux Kustomizations or Argo CD Applications in one directory, which no other such directory deploys.
pub struct Entry {
    pub directory: String,
    /// The files and kustomizations that hold them.
    holders: Vec<String>,
    /// All that it deploys; `None` is the cluster that its own objects are in.
    pub by_cluster: BTreeMap<Option<String>, Found>,
}

/// Finds every entry, and removes what they deploy from `parts`.
///
/// Entries are looked for first in plain files, then in the kustomizations that seem to hold some,
/// and last in all others. Each step spares the next the builds of what has been deployed by then.
pub fn find(follower: &Follower, parts: &mut Parts) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut tried = HashSet::new();
    let mut search = |parts: &mut Parts| {
        add_entries(follower, &parts.read, &mut tried, &mut entries);
        parts.remove(|path| entries.iter().any(|entry| entry.reaches(path)));
    };

    let plain = part::directories_with(&parts.read, deploys_directories);
    let plain: HashSet<String> = plain.into_keys().map(str::to_owned).collect();
    parts.build(|directory| plain.contains(directory));
    search(parts);

    let (tree, includes) = (parts.reader.walker.tree, &parts.contents.includes);
    let holds_deployers = |file: &&str| {
        tree.read_if_file(file)
            .is_some_and(|it| may_deploy_directories(&it))
    };
    let holders: HashSet<&str> = includes
        .included_by(parts.unbuilt.iter().map(String::as_str))
        .into_iter()
        .filter(holds_deployers)
        .collect();
    parts.build(|directory| {
        !holders.is_empty() && !includes.included_by([directory]).is_disjoint(&holders)
    });
    search(parts);

    parts.build(|_| true);
    search(parts);

    for entry in &mut entries {
        let own = parts
            .read
            .extract_if(.., |part| part.directory() == entry.directory);
        entry
            .by_cluster
            .entry(None)
            .or_default()
            .absorb(own.map(|part| part.found).collect());
    }
    take_in_unbuilt(&mut entries, parts);
    entries
}

fn add_entries(
    follower: &Follower,
    parts: &[Part],
    tried: &mut HashSet<String>,
    entries: &mut Vec<Entry>,
) {
    let mut waiting = Vec::from_iter(part::directories_with(parts, deploys_directories));
    waiting.retain(|(directory, _)| tried.insert((*directory).to_owned()));
    let is_deployed = |entries: &[Entry], siblings: &[&Part]| {
        entries
            .iter()
            .any(|it| it.reaches_all(&holders_among(siblings)))
    };

    // Directories that are alike, such as each `clusters/NAME`, are followed in parallel. The first
    // goes ahead by itself, because it may turn out to deploy the others.
    for alike in waiting.chunk_by(|(a, _), (b, _)| are_alike(a, b)) {
        for batch in [&alike[..1], &alike[1..]] {
            let followed: Vec<(Entry, &[&Part])> = batch
                .par_iter()
                .filter(|(_, siblings)| !is_deployed(entries, siblings))
                .filter_map(|(directory, siblings)| {
                    Some((
                        Entry::follow(follower, directory, siblings, Leniency::None)?,
                        &siblings[..],
                    ))
                })
                .collect();
            for (entry, siblings) in followed {
                if !is_deployed(entries, siblings) {
                    // An earlier directory only seemed to be an entry if this one deploys it.
                    entries.retain(|earlier| !entry.reaches_all(&earlier.holders));
                    entries.push(entry);
                }
            }
        }
    }
}

/// Whether they are at the same depth of the same top directory.
fn are_alike(a: &str, b: &str) -> bool {
    a.split('/').next() == b.split('/').next() && a.split('/').count() == b.split('/').count()
}

fn holders_among(parts: &[&Part]) -> Vec<String> {
    let holders = parts.iter().filter(|part| part.holds(deploys_directories));
    holders.map(|part| part.path().to_owned()).collect()
}

/// What a plugin deploys cannot be rendered as the plugin would. It still belongs to the plugin's
/// cluster, where it is read as it is written.
fn take_in_unbuilt(entries: &mut [Entry], parts: &mut Parts) {
    let mut taken = HashSet::new();
    for found in entries
        .iter_mut()
        .flat_map(|entry| entry.by_cluster.values_mut())
    {
        for part in &parts.read {
            if let part::Source::Input(input @ (Input::File(_) | Input::Kustomization(_))) =
                &part.source
                && found.unbuilt.contains(part.directory())
                && !part.holds(is_deployer)
            {
                found.absorb(match input {
                    Input::File(path) => parts.reader.read(&Root::File(path.clone())),
                    _ => Part::of_kustomization(input.path(), parts.reader).found,
                });
                taken.insert(part.path().to_owned());
            }
        }
    }
    parts.remove(|path| taken.contains(path));
}

impl Entry {
    pub fn empty(directory: &str) -> Self {
        Self {
            directory: directory.to_owned(),
            holders: Vec::new(),
            by_cluster: BTreeMap::new(),
        }
    }

    /// `None` if these parts lead to nothing in this repo, and to no chart.
    pub fn follow(
        follower: &Follower,
        directory: &str,
        parts: &[&Part],
        leniency: Leniency,
    ) -> Option<Self> {
        let objects = parts.iter().flat_map(|part| part.gitops_objects());
        let Followed {
            by_cluster,
            is_entry,
        } = follower.follow(directory, objects, leniency);
        is_entry.then(|| Self {
            directory: directory.to_owned(),
            holders: holders_among(parts),
            by_cluster,
        })
    }

    pub fn reaches(&self, path: &str) -> bool {
        self.by_cluster
            .values()
            .any(|found| found.reached.contains(path))
    }

    fn reaches_all(&self, paths: &[String]) -> bool {
        paths.iter().all(|path| self.reaches(path))
    }

    /// Its directory, or the highest one above that it deploys. Flux's bootstrap sits in
    /// `flux-system` and points at the directory above it, which is the one that names the cluster.
    pub fn path(&self) -> &str {
        let deployed = paths::ancestors(&self.directory).filter(|path| self.reaches(path));
        deployed.last().unwrap_or(&self.directory)
    }

    /// One environment for each cluster that it deploys to, named `name` or `name@cluster`.
    pub fn into_environments(self, name: &str) -> Vec<Found> {
        let mut by_cluster = self.by_cluster;
        if by_cluster.values().any(Found::is_worth_reporting) {
            by_cluster.retain(|_, found| found.is_worth_reporting());
        }

        let has_several = by_cluster.len() > 1;
        let hub_gaps: Vec<Gap> = by_cluster
            .get(&None)
            .into_iter()
            .flat_map(Found::gaps)
            .cloned()
            .collect();
        let name_at = |cluster: &String| format!("{name}@{}", slug(cluster));

        let mut environments = Vec::new();
        for (cluster, found) in by_cluster {
            environments.push(Found {
                name: cluster
                    .as_ref()
                    .filter(|_| has_several)
                    .map_or(name.to_owned(), name_at),
                role: if found.may_need_budgets() {
                    crate::model::Role::Deployed
                } else {
                    found.role
                },
                hub_gaps: hub_gaps.clone(),
                destination: Some(cluster.unwrap_or_else(|| IN_CLUSTER.to_owned())),
                ..found
            });
        }
        environments
    }
}

/// A cluster's name or URL, without any credentials, and fit to be part of a directory's name.
fn slug(cluster: &str) -> String {
    let after_credentials = cluster.rsplit('@').next().unwrap_or_default();
    after_credentials
        .trim_start_matches("https://")
        .replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-")
        .trim_matches(['-', '.'])
        .to_owned()
}
