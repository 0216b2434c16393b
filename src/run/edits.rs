//! Gives [`fix`] the views of the repo in which an edit must be proved.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::load::{self, Loaded, SourceFiles};
use super::project::Project;
use super::{Request, Source};
use crate::config;
use crate::engine::{Goal, Plan};
use crate::fix::{self, Edits, Need, Planned, RepoView, RunSettings, Sight};
use crate::model::FixMode;
use crate::source::repo::Repo;
use crate::source::repo::graph::Start;
use crate::text::paths;

/// `None` if there is no edit to make or to try out, and no budget to explain.
pub fn find(
    project: &Project,
    loaded: &[Loaded],
    plans: &[Plan],
    mode: FixMode,
    inform: &dyn Fn(&mut Loaded),
) -> Result<Option<Edits>> {
    if plans
        .iter()
        .all(|plan| plan.remedies.is_empty() && plan.explanations.is_empty())
    {
        return Ok(None);
    }
    let planned: Vec<Planned> = loaded
        .iter()
        .zip(plans)
        .map(|(loaded, plan)| Planned {
            environment: &loaded.environment,
            plan,
            deployed: loaded.found.deployed.as_ref(),
            is_editable: loaded.source_files == SourceFiles::Editable,
        })
        .collect();

    let request = Request {
        source: Source::default(),
        env: None,
        namespaces: Vec::new(),
        release: None,
        values: Vec::new(),
        ..project.request.clone()
    };
    let whole = project.of_whole_checkout(&request);
    let top = &whole.paths.concat();
    let mut wider = match fix::need(&planned, mode, &project.tree, top) {
        Need::Nothing => return Ok(None),
        Need::OwnView => Vec::new(),
        Need::EveryView => wider_readings(project, &whole, loaded)?,
    };

    wider
        .iter_mut()
        .flat_map(|(_, _, loaded)| loaded)
        .for_each(inform);
    let repos: Vec<Repo> = wider.iter().map(|(_, project, _)| project.repo()).collect();
    let own_repo = project.repo();
    let mut views = vec![view(Sight::Configured, &own_repo, loaded)];
    views.extend(
        wider
            .iter()
            .zip(&repos)
            .map(|((sight, _, loaded), repo)| view(*sight, repo, loaded)),
    );
    let settings = RunSettings {
        config: &whole.config,
        options: &request.engine_options(Goal::Preview),
        default_namespace: request.default_namespace.as_deref(),
        top,
    };
    Ok(Some(fix::find(settings, mode, &planned, views)))
}

/// All that may use a file besides what the run has read, each with the project that reads it.
fn wider_readings<'a>(
    project: &Project,
    whole: &Project<'a>,
    loaded: &[Loaded],
) -> Result<Vec<(Sight, Project<'a>, Vec<Loaded>)>> {
    let mut all = Vec::new();
    if !has_read_everything(project, whole, loaded) {
        all.push((Sight::Configured, whole.clone(), load::sources_only(whole)?));
    }

    // A config need not list every cluster, and may exclude one.
    let excludes_deployers =
        !whole.config.exclude.is_empty() && whole.repo().excludes_deployers(&whole.paths.concat());
    if whole.has_named_environments() || excludes_deployers {
        let mut unlisted = Project {
            ignores_named_environments: true,
            ..whole.clone()
        };
        if excludes_deployers {
            Arc::make_mut(&mut unlisted.config).exclude.clear();
        }
        let environments = load::sources_only(&unlisted)?;
        all.push((Sight::Unlisted, unlisted, environments));
    }

    // Only its config says how another team installs its charts. If that is broken, it installs none.
    let widest = all.last().map_or(loaded, |(_, _, loaded)| loaded);
    for directory in other_config_directories(whole, widest) {
        if let Some(other) = whole
            .with_config_in(&directory)
            .ok()
            .filter(|other| other.config.has_charts())
            && let Ok(environments) = load::sources_only(&other)
        {
            all.push((Sight::Unlisted, other, environments));
        }
    }
    Ok(all)
}

fn other_config_directories(whole: &Project, loaded: &[Loaded]) -> BTreeSet<String> {
    let graph = loaded
        .first()
        .and_then(|loaded| loaded.found.deployed.as_ref());
    let starts = graph
        .into_iter()
        .flat_map(|deployed| &deployed.all.graph.starts);
    let readings = starts
        .filter(|start| start.examples.is_none())
        .flat_map(Start::readings);
    let configs = readings
        .filter_map(|reading| Some(reading.input.as_ref()?.path()))
        .filter(|path| paths::file_name(path) == config::FILE_NAME);
    let directories = configs.map(|path| whole.tree.given(paths::parent(path)));
    directories
        .filter(|directory| *directory != whole.config_dir)
        .collect()
}

fn has_read_everything(project: &Project, whole: &Project, loaded: &[Loaded]) -> bool {
    let request = project.request;
    let mut graphs = loaded
        .iter()
        .filter_map(|loaded| loaded.found.deployed.as_ref());
    project.paths == whole.paths
        && !project.ignores_named_environments
        && request.env.is_none()
        && request.release.is_none()
        && request.values.is_empty()
        && graphs.all(|deployed| deployed.all.graph.is_complete())
}

fn view<'a>(sight: Sight, repo: &'a Repo<'a>, loaded: &'a [Loaded]) -> RepoView<'a> {
    let environments = loaded
        .iter()
        .filter_map(|loaded| Some((&loaded.environment, loaded.found.deployed.as_ref()?)));
    RepoView::new(sight, repo, environments)
}
