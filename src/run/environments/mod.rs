//! Chooses a run's environments from its flags and config, and reads their sources.

mod clusters;
mod configured;
mod discovered;
mod traced;

use std::collections::{HashMap, HashSet};

use anyhow::{Result, anyhow, ensure};
use rayon::prelude::*;

use super::project::Project;
use super::{Request, Source, charts};
use crate::config::EnvironmentName;
use crate::decode::Decoder;
use crate::engine::environment::INJECT_WRITER;
use crate::model::header::has_header;
use crate::model::{Budget, KubeVersion, Object, Subject};
use crate::source::cluster::resources::Reading;
use crate::source::repo::Repo;
use crate::source::repo::group::{Pick, Reason};
use crate::source::repo::scan::Selection;
use crate::source::{Found, stream};
use crate::system::failure::failure;
use crate::system::progress;
use crate::text::{paths, words};
use configured::Configured;
pub use traced::{ChosenRepo, RepoReading};

/// The `pdbops.dev/source` of budgets from a repo whose environments have no names in the config.
const REPO_WRITER: &str = "repo";

/// The name of a cluster that is given none, and the `pdbops.dev/source` of its budgets.
const CLUSTER_WRITER: &str = "cluster";

/// Those that are not the name of an environment.
pub const UNNAMED_WRITERS: [&str; 3] = [REPO_WRITER, CLUSTER_WRITER, INJECT_WRITER];

/// How many environments a command can take.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Accept {
    Any,
    /// Any number, but none that is only checked.
    Deployed,
    /// One, or several that the config names. A discovered name can change from commit to commit,
    /// and an output directory must never move by itself.
    OneOrNamed,
    One,
}

/// An environment whose source has been read, but not yet its output directory.
pub struct Chosen {
    pub name: String,
    pub found: Found,
    /// The value of `pdbops.dev/source` on its budgets.
    pub writer: String,
    /// Whether it is only checked, and gets no files in this run.
    pub is_only_checked: bool,
    pub out: String,
    pub version: KubeVersion,
    /// Other environments' output directories that lie inside this one's.
    pub nested_outs: Vec<String>,
    /// For a cluster, with `--trace`: the environment of the repo that deploys it.
    pub repo: Option<Box<ChosenRepo>>,
}

pub fn read(project: &Project, accept: Accept) -> Result<Vec<Chosen>> {
    let _step = progress::step("reading");
    let request = project.request;
    let charts = charts::requested(project)?;

    let only = match &request.source {
        Source::Cluster { .. } | Source::Dump(_) => {
            let chosen = read_clusters(project, project.decoder(), Reading::Budgets, Ok)?;
            ensure!(
                chosen.len() == 1 || accept == Accept::Any,
                "this command reads one context at a time"
            );
            return Ok(chosen);
        }
        Source::Stdin => {
            Chosen::single(project, stream::read(project.decoder())?, "-", REPO_WRITER)?
        }
        Source::Paths(_) if project.paths.iter().any(|path| project.tree.is_dir(path)) => {
            return read_repo(project, &project.repo(), accept);
        }
        // A list of files is one environment.
        Source::Paths(_) => {
            let selection = Selection::of(&project.paths, &charts);
            let variant = request.env.as_deref().unwrap_or("default");
            let pick = Pick {
                name: request.env.as_deref().unwrap_or("."),
                reason: Reason::Files,
                variant,
                destination: None,
            };
            let found = Found::in_each(project.repo().read_as_one(selection, pick)?).remove(0);
            Chosen::single(project, found, ".", REPO_WRITER)?
        }
    };
    Ok(vec![only])
}

/// `then` gets each cluster as soon as it is read, so that it need not be kept while the others are.
pub fn read_clusters<T: Send>(
    project: &Project,
    decoder: Decoder,
    reading: Reading,
    then: impl Fn(Chosen) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    if project.request.trace.is_none() {
        return clusters::read(project, decoder, reading, then)?
            .into_iter()
            .collect();
    }

    // A discovered environment is named after its path, which is no name for a cluster.
    let env = project
        .request
        .env
        .clone()
        .filter(|env| env.parse::<EnvironmentName>().is_ok());
    let request = Request {
        env,
        ..project.request.clone()
    };
    let with_repo = |cluster| then(traced::with_repo(project, cluster)?);
    clusters::read(&project.for_request(&request), decoder, reading, with_repo)?
        .into_iter()
        .collect()
}

/// Whether the run's paths are in any environment that the config names.
pub fn touches_named(project: &Project) -> bool {
    !Configured::touched_by_paths(project, &project.repo()).is_empty()
}

/// All that the config names, whichever the run is for.
pub fn read_every_named(project: &Project) -> Result<Vec<Found>> {
    let repo = project.repo();
    let all = Configured::all(project, &repo);
    all.par_iter()
        .map(|environment| environment.read(project, &repo))
        .collect()
}

/// What their globs match.
pub fn paths_of_every_named(project: &Project) -> HashSet<String> {
    let all = Configured::all(project, &project.repo());
    all.into_iter()
        .flat_map(|environment| environment.paths)
        .collect()
}

/// The environments that the config names, or else those that can be discovered.
fn read_repo(project: &Project, repo: &Repo, accept: Accept) -> Result<Vec<Chosen>> {
    let is_selected = |name: &str| {
        project
            .request
            .env
            .as_ref()
            .is_none_or(|env| paths::clean(env) == name)
    };
    let configured = Configured::touched_by_paths(project, repo);

    let mut chosen = Vec::new();
    if configured.is_empty() {
        chosen = discovered::read(project, repo, accept)?;
        let counted = chosen
            .iter()
            .filter(|it| !it.is_only_checked || project.request.env.is_some());
        let names: Vec<&str> = counted.map(|it| it.name.as_str()).collect();
        check_selection(
            project,
            &names,
            accept,
            matches!(accept, Accept::OneOrNamed | Accept::One),
        )?;
    } else {
        if project.request.release.is_some() || !project.request.values.is_empty() {
            tracing::warn!(
                "`--release` and `--values` are not used, since an environment in pdbops.yaml has this chart"
            );
        }
        let names: Vec<&str> = configured.iter().map(Configured::name).collect();
        check_selection(project, &names, accept, accept == Accept::One)?;
        let selected = configured.par_iter().filter(|it| is_selected(it.name()));
        let results: Vec<_> = selected
            .map(|it| (it.name(), it.read(project, repo)))
            .collect();
        for (name, found) in results {
            chosen.push(Chosen::named(project, found?, name));
        }
    }

    mark_shared_lines(&mut chosen);
    chosen.retain(|it| is_selected(&it.name) && (accept == Accept::Any || !it.is_only_checked));
    note_abandoned_output(project, &mut chosen);
    Ok(chosen)
}

/// Checks that `--env` names one of the environments, and that there are not too many without it.
fn check_selection(
    project: &Project,
    names: &[&str],
    accept: Accept,
    needs_one: bool,
) -> Result<()> {
    match &project.request.env {
        Some(env) if !names.contains(&paths::clean(env).as_str()) => {
            // With a single environment, its name is seldom what the user meant to type.
            let suggestions = if names.len() > 1 { names } else { &[] };
            let found = words::list(names.iter().map(|name| format!("`{name}`")));
            let mut help = format!("found {found}; `environments` in pdbops.yaml names others");
            let out = project.out_of(env);
            if discovered::is_written(project, &out) {
                help += &format!(
                    "; to keep the budgets in {out} up to date, give its PATH with `--out {out}`"
                );
            }
            Err(failure(
                words::unknown("environment", env, suggestions.iter().copied()),
                help,
            ))
        }
        None if needs_one
            && names.len() > 1
            && accept == Accept::OneOrNamed
            && discovered::is_written(project, &project.out) =>
        {
            Err(failure(
                format!(
                    "there are {} environments: {}; {} holds the budgets of one",
                    names.len(),
                    words::list(names),
                    project.out.clone()
                ),
                "to keep them there, give that one's PATH; or run `pdbops init`, sync each new output directory, and delete the old files",
            ))
        }
        None if needs_one && names.len() > 1 => {
            let or_name_them = match accept {
                Accept::OneOrNamed => ", or run `pdbops init` to name them all",
                _ if project.config.environments.is_empty() => {
                    "; `pdbops init` gives them lasting names"
                }
                _ => "",
            };
            Err(failure(
                format!(
                    "there are {} environments: {}",
                    names.len(),
                    words::list(names)
                ),
                format!("pick one with a PATH or `--env`{or_name_them}"),
            ))
        }
        _ => Ok(()),
    }
}

impl Chosen {
    /// A source that is one environment. It has this name and writer, unless `--env` names it.
    pub fn single(project: &Project, found: Found, name: &str, writer: &str) -> Result<Self> {
        if let Some(env) = &project.request.env {
            let env: EnvironmentName = env.parse().map_err(|error| anyhow!("{error}"))?;
            return Ok(Self::named(project, found, &env.0));
        }
        Ok(Self {
            name: name.to_owned(),
            found,
            writer: writer.to_owned(),

            is_only_checked: false,
            out: project.out.clone(),
            version: project.version(),
            nested_outs: Vec::new(),
            repo: None,
        })
    }

    /// Whether it is one of the config's `environments`, with its paths listed there.
    pub fn is_configured(&self) -> bool {
        self.found
            .group()
            .is_some_and(|group| group.reason == Reason::Configured)
    }

    fn named(project: &Project, found: Found, name: &str) -> Self {
        let out = project.out_of(name);
        Self {
            name: name.to_owned(),
            found,
            writer: name.to_owned(),

            is_only_checked: false,
            version: project.version(),
            nested_outs: nested_in(&out, &project.configured_outs()),
            repo: None,
            out,
        }
    }
}

fn nested_in(out: &str, all_outs: &[String]) -> Vec<String> {
    let is_nested = |other: &&String| *other != out && paths::contains(out, other);
    all_outs.iter().filter(is_nested).cloned().collect()
}

/// Marks each budget whose number is also that of another, in this environment or a different one.
/// Advice that suits the one could break the other.
fn mark_shared_lines(chosen: &mut [Chosen]) {
    let site_of = |budget: &Budget| {
        let place = &budget.limit_at;
        (
            place.literal_file().map(str::to_owned),
            place.line,
            place.column,
        )
    };

    let mut users = HashMap::<_, HashSet<(usize, Subject)>>::new();
    for (index, Chosen { found, .. }) in chosen.iter().enumerate() {
        for object in &found.objects {
            if let Object::Budget(budget) = object {
                users
                    .entry(site_of(budget))
                    .or_default()
                    .insert((index, (&budget.meta).into()));
            }
        }
    }

    for object in chosen
        .iter_mut()
        .flat_map(|chosen| &mut chosen.found.objects)
    {
        if let Object::Budget(budget) = object
            && budget.limit_at.literal_file().is_some()
            && users[&site_of(budget)].len() > 1
        {
            budget.may_share_line = true;
        }
    }
}

/// A repo that goes from one environment to several leaves its old output behind, directly in `out`.
fn note_abandoned_output(project: &Project, chosen: &mut [Chosen]) {
    let out = project.out.clone();
    let kustomization = paths::join(&out, paths::KUSTOMIZATIONS[0]);
    let is_abandoned = chosen.iter().all(|it| it.out != out || it.is_only_checked)
        && project
            .tree
            .read(&kustomization)
            .is_ok_and(|text| has_header(&text));
    if !is_abandoned {
        return;
    }
    for Chosen { found, .. } in chosen {
        found.notices.push(format!(
            "{kustomization} and the budgets that it lists are no longer kept up to date; \
             sync each environment's directory, then delete them"
        ));
    }
}
