//! Gives [`fix`] the views of the repo in which an edit must be proved.

use anyhow::Result;

use super::load::{self, Loaded, SourceFiles};
use super::project::Project;
use super::{Request, Source};
use crate::engine::{Goal, Plan};
use crate::fix::{self, Edits, Planned, Setting, Sight, View};
use crate::source::repo::Repo;

/// `None` if the plans want no edit, and have no budget to explain.
pub fn find(project: &Project, loaded: &[Loaded], plans: &[Plan]) -> Result<Option<Edits>> {
    if plans
        .iter()
        .all(|plan| plan.wanted_edits.is_empty() && plan.explanations.is_empty())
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
    let mut wider = Vec::new();
    if fix::needs_other_views(&planned) {
        if !has_read_everything(project, &whole, loaded) {
            wider.push((Sight::Whole, load::sources_only(&whole)?));
        }
        if whole.has_named_environments() {
            wider.push((
                Sight::Unlisted,
                load::sources_only(&whole.without_named_environments())?,
            ));
        }
    }

    let (repo, whole_repo) = (project.repo(), whole.repo());
    let mut views = vec![view(Sight::Run, &repo, loaded)];
    views.extend(
        wider
            .iter()
            .map(|(sight, loaded)| view(*sight, &whole_repo, loaded)),
    );
    let setting = Setting {
        config: &whole.config,
        options: &request.engine_options(Goal::Preview),
        default_namespace: request.default_namespace.as_deref(),
        top: &whole.paths.concat(),
    };
    Ok(Some(fix::find(setting, &planned, views)))
}

fn has_read_everything(project: &Project, whole: &Project, loaded: &[Loaded]) -> bool {
    let request = project.request;
    let mut graphs = loaded
        .iter()
        .filter_map(|loaded| loaded.found.deployed.as_ref());
    project.paths == whole.paths
        && request.env.is_none()
        && request.release.is_none()
        && request.values.is_empty()
        && graphs.all(|deployed| deployed.all.graph.is_complete())
}

fn view<'a>(sight: Sight, repo: &'a Repo<'a>, loaded: &'a [Loaded]) -> View<'a> {
    let environments = loaded
        .iter()
        .filter_map(|loaded| Some((&loaded.environment, loaded.found.deployed.as_ref()?)));
    View::new(sight, repo, environments)
}
