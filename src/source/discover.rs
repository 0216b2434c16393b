//! Finds a repo's environments: what each top-level pointer reaches, and then the rest, split where it clashes.

use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use rayon::prelude::*;

use super::gitops::{self, Follower};
use super::render::Build;
use super::{Found, Input, Reader, refuse_partials, unnamed_chart};
use crate::config::ChartEntry;
use crate::model::{Object, Pointer};
use crate::paths;

/// One file, kustomization or chart, read by itself.
struct Unit {
    input: Input,
    found: Found,
}

impl Unit {
    fn pointers(&self) -> impl Iterator<Item = &Pointer> {
        gitops::pointers(&self.found.objects)
    }

    fn into_found(mut self) -> Found {
        self.found.read.insert(self.input);
        self.found
    }
}

/// A directory of Flux Kustomizations or Argo CD Applications, and all that they lead to.
struct Entry {
    directory: String,
    by_cluster: BTreeMap<Option<String>, Found>,
}

impl Entry {
    fn reaches(&self, input: &Input) -> bool {
        self.by_cluster.values().any(|found| found.reached.contains(input.path()))
    }
}

impl Reader<'_> {
    pub fn discover(&self, paths: &[String], charts: &[ChartEntry]) -> Result<Vec<Found>> {
        let start = self.tree.common_directory(paths.iter().chain(charts.iter().map(|chart| &chart.path)));
        let mut units = self.units(paths, charts)?;
        let sources =
            units.iter().flat_map(Unit::pointers).filter(|pointer| gitops::is_source(pointer)).cloned().collect();
        let follower = Follower { reader: self, bases: self.tree.ancestors(&start), sources };

        let entries = top_level_entries(&follower, &units);
        units.retain(|unit| !entries.iter().any(|entry| entry.reaches(&unit.input)));
        let has_entries = !entries.is_empty();
        let mut environments = Vec::new();
        for entry in entries {
            let own =
                units.extract_if(.., |unit| unit.input.directory() == entry.directory).map(Unit::into_found).collect();
            environments.extend(name_entry(entry, own));
        }
        expand_releases(&follower, &mut units);
        let mut rest = Vec::new();
        split(&start, units, has_entries, &mut rest);
        for found in rest {
            match &mut environments[..] {
                // Something unseen beside the only entry may well be its own, and must keep it from pruning.
                [only] if has_entries && !found.has_substance() => only.absorb(Found { paths: Vec::new(), ..found }),
                _ => environments.push(found),
            }
        }
        self.renders.check_programs()?;

        let mut by_name = BTreeMap::<String, Found>::new();
        for mut found in environments {
            found.objects.retain(|object| !matches!(object, Object::Pointer(_)));
            match by_name.get_mut(&found.name) {
                Some(same) => same.absorb(found),
                None => drop(by_name.insert(found.name.clone(), found)),
            }
        }
        if by_name.values().any(Found::has_content) {
            return Ok(by_name.into_values().filter(Found::has_content).collect());
        }
        Ok(vec![Found { name: start, ..by_name.into_values().collect() }])
    }

    fn units(&self, paths: &[String], charts: &[ChartEntry]) -> Result<Vec<Unit>> {
        let survey = self.survey(paths, charts)?;
        let read = |input: Input| {
            let mut found = match &input {
                Input::File(path) => self.file(path),
                Input::Kustomization(directory) => self.kustomize(&Build::plain(directory), &|text| text.into()),
                Input::Chart(directory) => Found::gap(unnamed_chart(directory)),
            };
            if !survey.has_kustomizations {
                refuse_partials(&mut found.objects);
            }
            Unit { input, found }
        };
        let mut units: Vec<Unit> = survey.inputs.into_par_iter().map(read).collect();
        units.par_extend(
            survey
                .charts
                .par_iter()
                .map(|chart| Unit { input: Input::Chart(chart.path.clone()), found: self.helm(&chart.into()) }),
        );
        let unlisted = |gap: crate::model::Gap| Unit {
            input: Input::Kustomization(gap.place.source().to_owned()),
            found: Found::gap(gap),
        };
        units.extend(survey.gaps.into_iter().map(unlisted));
        Ok(units)
    }
}

fn by_directory(units: &[Unit], is_wanted: fn(&Pointer) -> bool) -> BTreeMap<&str, Vec<&Unit>> {
    let holders = units.iter().filter(|unit| unit.pointers().any(is_wanted));
    let mut groups: BTreeMap<&str, Vec<&Unit>> = holders.map(|unit| (unit.input.directory(), Vec::new())).collect();
    for unit in units {
        groups.get_mut(unit.input.directory()).into_iter().for_each(|group| group.push(unit));
    }
    groups
}

fn top_level_entries(follower: &Follower, units: &[Unit]) -> Vec<Entry> {
    let groups = by_directory(units, gitops::deploys_directory);
    let is_reached = |directory: &str, by: &Entry| {
        groups[directory]
            .iter()
            .filter(|unit| unit.pointers().any(gitops::deploys_directory))
            .all(|unit| by.reaches(&unit.input))
    };
    let mut entries: Vec<Entry> = Vec::new();
    for (directory, group) in &groups {
        if entries.iter().any(|entry| is_reached(directory, entry)) {
            continue;
        }
        let (by_cluster, is_entry) = follower.follow(group.iter().flat_map(|unit| unit.pointers()).cloned().collect());
        if is_entry {
            let entry = Entry { directory: (*directory).to_owned(), by_cluster };
            entries.retain(|earlier| !is_reached(&earlier.directory, &entry));
            entries.push(entry);
        }
    }
    entries
}

/// One environment for each cluster that the entry deploys to. `own` is what stands beside its pointers.
fn name_entry(mut entry: Entry, own: Found) -> Vec<Found> {
    // Flux's bootstrap sits in `flux-system`, and points at the directory above it.
    let reached = |path: &&str| entry.by_cluster.values().any(|found| found.reached.contains(*path));
    let name = paths::ancestors(&entry.directory).filter(reached).last().unwrap_or(&entry.directory).to_owned();
    entry.by_cluster.entry(None).or_default().absorb(own);
    if entry.by_cluster.values().any(Found::has_content) {
        entry.by_cluster.retain(|_, found| found.has_content());
    }
    let is_several = entry.by_cluster.len() > 1;
    let named = entry.by_cluster.into_iter().map(|(cluster, found)| {
        let destination = Some(cluster.as_deref().unwrap_or(gitops::IN_CLUSTER).to_owned());
        let suffix = cluster.filter(|_| is_several).map(|cluster| format!("@{}", gitops::cluster_slug(&cluster)));
        Found { name: format!("{name}{}", suffix.unwrap_or_default()), paths: vec![name.clone()], destination, ..found }
    });
    named.collect()
}

/// HelmReleases that no entry reaches, and pointers that lead out of the repo, count where they stand.
fn expand_releases(follower: &Follower, units: &mut Vec<Unit>) {
    let expand = |(_, group): (&str, Vec<&Unit>)| {
        let (by_cluster, _) = follower.follow(group.iter().flat_map(|unit| unit.pointers()).cloned().collect());
        let holder = group.iter().find(|unit| unit.pointers().any(gitops::deploys))?;
        Some(Unit { input: holder.input.clone(), found: by_cluster.into_values().collect() })
    };
    let expanded: Vec<Unit> = by_directory(units, gitops::deploys).into_par_iter().filter_map(expand).collect();
    units.retain(|unit| {
        !matches!(unit.input, Input::Chart(_))
            || !expanded.iter().any(|by| by.found.reached.contains(unit.input.path()))
    });
    units.extend(expanded);
}

/// The largest directories in which no two directories clash.
fn split(directory: &str, units: Vec<Unit>, is_partial: bool, environments: &mut Vec<Found>) {
    let mut finish = |units: Vec<Unit>, is_partial: bool| {
        let matters = |unit: &&Unit| unit.found.objects.iter().any(|object| !matches!(object, Object::Gap(_)));
        let paths = match is_partial {
            true => units.iter().filter(matters).map(|unit| unit.input.path().to_owned()).collect(),
            false => vec![directory.to_owned()],
        };
        environments.push(Found {
            name: directory.to_owned(),
            paths,
            ..units.into_iter().map(Unit::into_found).collect()
        });
    };
    if !clashes(&units) {
        return finish(units, is_partial);
    }
    let mut children = BTreeMap::<String, Vec<Unit>>::new();
    for unit in units {
        let own = unit.input.directory();
        let child = paths::below(directory, own)
            .map_or(own.to_owned(), |rest| paths::join(directory, rest.split('/').next().unwrap_or_default()));
        children.entry(child).or_default().push(unit);
    }
    finish(children.remove(directory).unwrap_or_default(), true);
    for (child, units) in children {
        split(&child, units, is_partial, environments);
    }
}

/// Whether two directories define the same workload, or are overlays of one base that holds a workload.
fn clashes(units: &[Unit]) -> bool {
    let (mut by_key, mut by_base) = (HashMap::new(), HashMap::new());
    units.iter().any(|unit| {
        let directory = unit.input.directory();
        unit.found.objects.iter().filter_map(Object::workload).any(|workload| {
            let is_overlay =
                |file: &&str| matches!(unit.input, Input::Kustomization(_)) && unit.found.reached.contains(*file);
            let base = workload.meta.place.file().filter(is_overlay);
            *by_key.entry(workload.meta.key()).or_insert(directory) != directory
                || base.is_some_and(|base| *by_base.entry(base).or_insert(directory) != directory)
        })
    })
}
