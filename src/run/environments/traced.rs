//! Finds the environment of the repo that deploys a cluster.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::{Accept, CLUSTER_WRITER, Chosen, discovered};
use crate::config::EnvironmentName;
use crate::engine::trace::{LocalPath, Trackings, loose_start};
use crate::git::address;
use crate::model::{DeclaredDeployer, DeployerSource, Object, RecordedPath, Subject, Tracking};
use crate::run::project::Project;
use crate::run::{Request, Source};
use crate::source::repo::ClusterFacts;
use crate::source::repo::scan::Kustomization;
use crate::system::failure::failure;
use crate::text::words;

pub struct ChosenRepo {
    pub chosen: Chosen,
    pub reading: RepoReading,
}

/// What it takes to read that environment, and to compare it with the cluster.
pub struct RepoReading {
    request: Request,
    facts: Arc<ClusterFacts>,
    pub trackings: Trackings,
}

impl RepoReading {
    pub fn project(&self, traced: &Project) -> Project<'_> {
        Project {
            cluster: self.facts.clone(),
            ..traced.for_request(&self.request)
        }
    }
}

/// The cluster takes its name and its output directory from the repo's environment.
pub fn with_repo(project: &Project, mut cluster: Chosen) -> Result<Chosen> {
    let mut trackings = take_trackings(&mut cluster.found.objects);
    let sources = trackings.iter().flat_map(|tracking| &tracking.sources);
    let facts = ClusterFacts::new(std::mem::take(&mut cluster.found.apis), sources);
    give_addresses(&mut trackings);

    let is_named = project.environment_entry(&cluster.name).is_some();
    let mut reading = RepoReading {
        request: Request {
            source: Source::Paths(Vec::from_iter(project.request.trace.clone())),
            trace: None,
            env: project
                .request
                .env
                .clone()
                .or(is_named.then(|| cluster.name.clone())),
            kube_version: Some(cluster.version),
            owner_references: false,
            ..project.request.clone()
        },
        facts: facts.into(),
        trackings: Trackings::new(trackings, locator(project)),
    };
    let chosen = choose(project, &mut reading, is_named)?;

    // The flags may name a cluster that the repo has no name for. Budgets stay where they are all the same.
    let has_own_name = cluster.name != CLUSTER_WRITER && cluster.name != chosen.name;
    if !has_own_name || discovered::is_written(project, &chosen.out) {
        (cluster.out, cluster.nested_outs) = (chosen.out.clone(), chosen.nested_outs.clone());
    }
    if !has_own_name {
        cluster.name.clone_from(&chosen.name);
        if chosen.name.parse::<EnvironmentName>().is_ok()
            && chosen.out == project.out_of(&chosen.name)
        {
            cluster.writer.clone_from(&chosen.name);
        }
    }
    Ok(Chosen {
        repo: Some(ChosenRepo { chosen, reading }.into()),
        ..cluster
    })
}

fn take_trackings(objects: &mut Vec<Object>) -> Vec<Tracking> {
    let taken = objects.extract_if(.., |object| object.tracking().is_some());
    let trackings = taken.filter_map(|object| match object {
        Object::Tracking(tracking) => Some(*tracking),
        _ => None,
    });
    trackings.collect()
}

/// Gives each source its address, in the form in which those are compared. That has no login in it.
fn give_addresses(trackings: &mut [Tracking]) {
    for source in trackings
        .iter_mut()
        .flat_map(|tracking| &mut tracking.sources)
    {
        source.spec.url = source.spec.url.as_deref().map(address::identity);
    }
    let address_of = |tracking: &Tracking| {
        Some((
            tracking.object.clone(),
            tracking.sources.first()?.spec.url.clone()?,
        ))
    };
    let addresses = HashMap::<Subject, String>::from_iter(trackings.iter().filter_map(address_of));
    for source in trackings
        .iter_mut()
        .flat_map(|tracking| &mut tracking.sources)
    {
        if let Some(reference) = &source.reference {
            source.spec.url = addresses.get(reference).cloned();
        }
    }
}

/// Finds a live deployer's source among the project's files.
fn locator(project: &Project) -> impl Fn(&DeployerSource) -> Option<LocalPath> {
    let (tree, directory) = (
        &project.tree,
        project.tree.common_directory(project.paths.iter()),
    );
    let tops = tree.ancestors(&directory);
    let listed = project
        .config
        .repos
        .iter()
        .filter(|repo| tops.contains(&project.path_in_config(&repo.path)));
    let urls = tree
        .remotes(&directory)
        .into_iter()
        .chain(listed.map(|repo| repo.url.clone()));
    let addresses = HashSet::<String>::from_iter(urls.map(|url| address::identity(&url)));

    move |source| {
        let path = source.path.as_ref().filter(|_| {
            source
                .url
                .as_ref()
                .is_some_and(|url| addresses.contains(url))
        })?;
        let path = project
            .anchor
            .resolve(tree, &RecordedPath::new(path.trim_start_matches('/')))?;
        let is_deployed_whole = !tree.is_chart(&path) && Kustomization::load(tree, &path).is_none();
        Some(LocalPath {
            path,
            is_deployed_whole,
        })
    }
}

/// `is_named` says that the config has an entry for the cluster. `reading` is left asking for the one that is chosen.
fn choose(project: &Project, reading: &mut RepoReading, is_named: bool) -> Result<Chosen> {
    let read = |reading: &RepoReading| super::read(&reading.project(project), Accept::Deployed);
    let mut all = match read(reading) {
        Err(unknown) if reading.request.env.take().is_some() => {
            let is_beyond_doubt =
                |all: &Vec<Chosen>| is_named || (all.len() == 1 && !all[0].is_configured());
            read(reading).ok().filter(is_beyond_doubt).ok_or(unknown)?
        }
        all => all?,
    };
    if all.len() == 1 {
        return Ok(all.remove(0));
    }

    let shown = Vec::from_iter(
        all.iter()
            .map(|chosen| deployers_found(chosen, &reading.trackings)),
    );
    // One that has fewer of them may still be the cluster's, if git has just lost the rest.
    let loses_to = |rival: usize, own: usize| {
        let (theirs, ours) = (&shown[rival], &shown[own]);
        theirs.is_subset(ours)
            && theirs.len() < ours.len()
            && (theirs.is_empty() || has_other_deployer(&all[rival], theirs))
    };
    let is_clear = |own: &usize| (0..all.len()).all(|rival| rival == *own || loses_to(rival, *own));
    let Some(position) = (0..all.len()).find(is_clear) else {
        return Err(not_clear(&all, &shown));
    };
    reading.request.env = Some(all[position].name.clone());
    Ok(all.swap_remove(position))
}

fn deployers_found(chosen: &Chosen, trackings: &Trackings) -> BTreeSet<Subject> {
    let objects = chosen
        .found
        .objects
        .iter()
        .filter(|it| it.workload().is_some() || it.budget().is_some());
    let loose = objects
        .filter_map(|object| loose_start(object.meta()?))
        .collect();
    let roots = chosen
        .found
        .deployed
        .as_ref()
        .map_or(&[][..], |deployed| &deployed.roots);
    trackings.found_in(roots, &loose)
}

/// Whether one of its workloads has a deployer that is not among those which the cluster shows.
fn has_other_deployer(chosen: &Chosen, shown: &BTreeSet<Subject>) -> bool {
    let mut by_name = HashMap::<_, Vec<_>>::new();
    for live in shown {
        by_name.entry(&live.name).or_default().push(live);
    }
    let is_shown = |deployer: &DeclaredDeployer| {
        let subjects = deployer.release.iter().chain([&deployer.subject]);
        let mut namesakes = subjects.filter_map(|own| by_name.get(&own.name)).flatten();
        namesakes.any(|live| deployer.is_named(live))
    };
    let workloads = chosen.found.objects.iter().filter_map(Object::workload);
    let mut deployers =
        workloads.filter_map(|workload| workload.meta.lineage.as_ref()?.deployer.as_ref());
    deployers.any(|deployer| !is_shown(deployer))
}

fn not_clear(all: &[Chosen], shown: &[BTreeSet<Subject>]) -> anyhow::Error {
    let likely = all
        .iter()
        .zip(shown)
        .filter(|(_, deployers)| !deployers.is_empty());
    let cause = match words::list(likely.map(|(chosen, _)| &chosen.name)).as_str() {
        "" => format!(
            "it shows the deployers of none of them: {}",
            words::list(all.iter().map(|it| &it.name))
        ),
        names => format!("it shows deployers that {names} each have"),
    };
    failure(
        format!("cannot tell which of the repo's environments this cluster is, since {cause}"),
        "pick one with `--env`",
    )
}
