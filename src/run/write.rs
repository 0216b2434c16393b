//! Plans the changes and makes them in the work tree.

use anyhow::{Context, Result};

use super::load;
use super::project::Project;
use super::{Request, Run, writers, writing};
use crate::engine::Goal;
use crate::sink::worktree;
use crate::system::failure::failure;

/// `status` is the path of the status file, if one is kept.
pub fn write(request: &Request, status: Option<&str>) -> Result<Run> {
    let project = Project::in_current_directory(request)?;
    let loaded = load::from_work_tree(&project, writing::accepted_environments(status))?;
    let outs: Vec<&str> = loaded
        .iter()
        .map(|loaded| loaded.environment.out.as_str())
        .collect();
    check_outs_are_in_repo(&project, &outs)?;
    writers::check_outputs_are_ours(&project, &loaded)?;

    let mut options = request.engine_options(Goal::Apply);
    if let Some(status) = status {
        let path = writing::status_path(&project, &loaded, status)?;
        let text = read_if_exists(&project, &path)?;
        options.status = Some(writing::status_file(path, text, None)?);
    }

    let run = Run::with_proved_edits(&project, loaded, options)?;
    let outs = Vec::from_iter(run.plans.iter().map(|plan| plan.out.as_str()));
    worktree::apply(project.tree.root(), &outs, &writing::changes(&run.plans)?)?;
    Ok(run)
}

/// `--out` is the user's own choice, and may lead anywhere. But a repo that someone else wrote must
/// not be able to send our writes out of it, through its config or a link.
fn check_outs_are_in_repo(project: &Project, outs: &[&str]) -> Result<()> {
    if project.request.out.is_some() {
        return Ok(());
    }
    match outs
        .iter()
        .find(|out| !project.tree.is_enclosed(out, &project.config_dir))
    {
        Some(out) => Err(failure(
            format!("the output directory {out} is outside this repository"),
            "if that is meant, give it with `--out`",
        )),
        None => Ok(()),
    }
}

fn read_if_exists(project: &Project, path: &str) -> Result<Option<String>> {
    if !project.tree.absolute(path).exists() {
        return Ok(None);
    }
    let text = project
        .tree
        .read(path)
        .with_context(|| format!("cannot read {path}"))?;
    Ok(Some(text))
}
