//! Finds a repo's entry directories: those of Flux Kustomizations or Argo CD Applications that no other
//! such directory deploys.

use std::collections::{BTreeSet, HashSet};

use rayon::prelude::*;

use super::left_out::{self, Unlisted};
use super::loose::{Loose, holds};
use crate::source::repo::deployers::{deploys_directories, is_deployer, may_deploy_directories};
use crate::source::repo::graph::{Node, Start, StartKind};
use crate::text::paths;

struct Entry {
    /// Its path is the directory, until all entries are known.
    start: Start,
    /// The files and kustomizations that hold its first deployers.
    holders: Vec<String>,
    reached: HashSet<String>,
}

/// Finds every entry, and takes what they deploy out of `loose`.
pub fn take(loose: &mut Loose) -> Vec<Start> {
    let mut unlisted = left_out::unlisted(loose);
    let commented_out =
        Vec::from_iter(unlisted.extract_if(.., |file| file.is_commented_out(loose)));
    loose.leave_out(commented_out.iter().map(|file| file.path));

    let before = (!unlisted.is_empty()).then(|| loose.clone());
    let mut entries = find(loose);
    unlisted.retain(|file| is_left_out(file, &entries));
    if let Some(before) = before.filter(|_| !unlisted.is_empty()) {
        *loose = before;
        loose.leave_out(unlisted.iter().map(|file| file.path));
        entries = find(loose);
    }
    entries
        .into_iter()
        .map(|entry| entry.finish(loose))
        .collect()
}

/// Whether a cluster is given its kustomization without it, and it is not what deploys that.
fn is_left_out(file: &Unlisted, entries: &[Entry]) -> bool {
    let is_its_own = |entry: &&Entry| entry.holders.iter().any(|holder| holder == file.path);
    let reaches = |entry: &Entry, path| entry.reached.contains(path);
    entries.iter().any(|entry| reaches(entry, file.above))
        && !entries.iter().any(|entry| reaches(entry, file.path))
        && !entries
            .iter()
            .filter(is_its_own)
            .any(|entry| reaches(entry, file.above))
}

/// Entries are looked for first in plain files, then in the kustomizations that seem to hold some,
/// and last in all others. Each step spares the next the builds of what has been deployed by then.
fn find(loose: &mut Loose) -> Vec<Entry> {
    let (mut entries, mut tried) = (Vec::new(), HashSet::new());

    let plain = loose.directories_with(deploys_directories);
    let plain: HashSet<String> = plain.into_keys().map(str::to_owned).collect();
    loose.build(|directory| plain.contains(directory));
    search(loose, &mut tried, &mut entries);

    let (tree, includes) = (loose.expander.tree(), &loose.candidates.includes);
    let included = includes.included_by(loose.not_yet_built.iter().map(String::as_str));
    let holders: HashSet<&str> = included
        .into_par_iter()
        .filter(|file| {
            tree.read_if_file(file)
                .is_some_and(|text| may_deploy_directories(&text))
        })
        .collect();
    loose.build(|directory| {
        !holders.is_empty() && !includes.included_by([directory]).is_disjoint(&holders)
    });
    search(loose, &mut tried, &mut entries);

    loose.build(|_| true);
    search(loose, &mut tried, &mut entries);

    for Entry { start, .. } in &mut entries {
        let directory = start.path.clone();
        for own in loose
            .starts
            .extract_if(.., |own| own.directory() == directory)
        {
            start.nodes.extend(own.nodes);
        }
    }
    take_in_unbuilt(&mut entries, loose);
    entries
}

fn search(loose: &mut Loose, tried: &mut HashSet<String>, entries: &mut Vec<Entry>) {
    let mut waiting = Vec::from_iter(loose.directories_with(deploys_directories));
    waiting.retain(|(directory, _)| tried.insert((*directory).to_owned()));

    // Directories that are alike, such as each `clusters/NAME`, are followed in parallel. The first
    // goes ahead by itself, because it may turn out to deploy the others.
    for alike in waiting.chunk_by(|(a, _), (b, _)| are_alike(a, b)) {
        for batch in [&alike[..1], &alike[1..]] {
            let followed: Vec<Entry> = batch
                .par_iter()
                .filter(|(_, siblings)| !is_deployed(&holders_among(siblings), entries))
                .filter_map(|(directory, siblings)| Entry::follow(loose, directory, siblings))
                .collect();
            for entry in followed {
                if !is_deployed(&entry.holders, entries) {
                    // An earlier directory only seemed to be an entry if this one deploys it.
                    entries.retain(|earlier| !entry.reaches_all(&earlier.holders));
                    entries.push(entry);
                }
            }
        }
    }
    loose.remove(|path| entries.iter().any(|entry| entry.reached.contains(path)));
}

fn is_deployed(holders: &[String], entries: &[Entry]) -> bool {
    entries.iter().any(|entry| entry.reaches_all(holders))
}

/// Whether they are at the same depth of the same top directory.
fn are_alike(a: &str, b: &str) -> bool {
    a.split('/').next() == b.split('/').next() && a.split('/').count() == b.split('/').count()
}

fn holders_among(siblings: &[&Start]) -> Vec<String> {
    let holders = siblings
        .iter()
        .filter(|start| holds(start, deploys_directories));
    holders.map(|start| start.path.clone()).collect()
}

/// What a plugin deploys cannot be rendered as the plugin would. It still belongs to the plugin's
/// cluster, where it is read as it is written.
fn take_in_unbuilt(entries: &mut [Entry], loose: &mut Loose) {
    let mut taken = HashSet::new();
    for Entry { start, .. } in entries {
        let mut unbuilt = BTreeSet::new();
        for (_, node) in start.deployed() {
            unbuilt.extend(
                node.reading
                    .unbuilt
                    .iter()
                    .map(|path| (node.cluster.clone(), path.clone())),
            );
        }
        for (cluster, directory) in unbuilt {
            for other in loose
                .starts
                .iter()
                .filter(|other| other.directory() == directory && !holds(other, is_deployer))
            {
                let as_written = match other.kind {
                    StartKind::File => loose.file(&other.path),
                    StartKind::Kustomization => loose.kustomization(&other.path),
                    _ => continue,
                };
                start
                    .nodes
                    .extend(as_written.nodes.into_iter().map(|node| Node {
                        cluster: cluster.clone(),
                        ..node
                    }));
                taken.insert(other.path.clone());
            }
        }
    }
    loose.remove(|path| taken.contains(path));
}

impl Entry {
    /// `None` if the directory's objects lead to nothing in this repo, and to no chart.
    fn follow(loose: &Loose, directory: &str, siblings: &[&Start]) -> Option<Self> {
        let start = loose.follow(Start::new(StartKind::Entry, directory), directory, siblings);
        start
            .nodes
            .iter()
            .any(|node| node.makes_entry)
            .then(|| Self {
                holders: holders_among(siblings),
                reached: start.reached().map(str::to_owned).collect(),
                start,
            })
    }

    fn reaches_all(&self, paths: &[String]) -> bool {
        paths.iter().all(|path| self.reached.contains(path))
    }

    /// An entry's path is the highest directory above it that it deploys. Flux's bootstrap sits in
    /// `flux-system` and points at the directory above it, which is the one that names the cluster.
    fn finish(self, loose: &Loose) -> Start {
        let mut start = self.start;
        let reached: HashSet<&str> = start.reached().collect();
        let highest = paths::ancestors(&start.path)
            .filter(|path| reached.contains(path))
            .last();
        start.path = highest.unwrap_or(&start.path).to_owned();
        start.examples = loose.examples_around_all_of(&start);
        start
    }
}
