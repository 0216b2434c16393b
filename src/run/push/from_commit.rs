//! Plans from the manifests in one commit and the output directory in another.

use std::sync::Arc;

use anyhow::Result;

use crate::config;
use crate::engine::{Goal, Plan};
use crate::git::revisions::Revisions;
use crate::model::header::has_header;
use crate::model::{Object, Origin};
use crate::report::Directories;
use crate::run::environments::{self, Chosen};
use crate::run::home::Home;
use crate::run::load::{self, Loaded, SourceFiles};
use crate::run::project::Project;
use crate::run::{Request, Run, renamed, unapplied, writers, writing};
use crate::sink::branch::Snapshots;
use crate::source::repo::files::Tree;
use crate::system::failure::failure;
use crate::text::paths;

/// `urls` are the addresses of the repository.
pub fn plan(
    request: &Request,
    urls: &[String],
    status: Option<&str>,
    snapshots: &Snapshots,
) -> Result<Run> {
    // With a cluster or standard input as the source, only the config is needed from the commit.
    let only_file = request.repo_paths().is_none().then_some(config::FILE_NAME);
    let export = snapshots.source.export(only_file)?;
    let tree = Tree::exported(export, ".", urls.to_vec());
    let revisions = Arc::new(Revisions::of_commit(snapshots.stands_for.clone()));
    tree.set_revisions(revisions.clone());
    // Output on the source's branch says nothing about where it goes on another.
    let home = if snapshots.source_is_parent {
        Home::find(request, &tree)
    } else {
        Home::default()
    };
    let mut project = Project::open(request, tree, home)?;
    project.branch = snapshots.source_branch();
    warn_of_unpushed_config(&project, urls);

    // Only reading shows which other revisions are deployed. The second time, nothing is rendered anew.
    let read = || environments::read(&project, writing::accepted_environments(status));
    let mut all = read()?;
    if revisions.fetch_missing(snapshots.remote)? {
        all = read()?;
    }

    let mut loaded = Vec::new();
    for chosen in all {
        let paths = project.paths.iter().map(String::as_str);
        for path in paths.chain([chosen.out.as_str()]).chain(status) {
            check_is_in_repository(path)?;
        }
        loaded.push(join_with_parent(&project, chosen, snapshots)?);
    }
    writers::check_outputs_are_ours(&project, &loaded)?;
    if !snapshots.source_is_parent && request.source.is_paths() && project.has_named_environments()
    {
        let may_have_moved =
            request.env.is_none() || loaded.iter().any(|it| it.environment.stored.is_empty());
        if may_have_moved {
            renamed::warn_of_abandoned(&project, snapshots.parent.stored(".")?.into_iter());
        }
    }

    let mut options = request.engine_options(Goal::Apply);
    // A branch that holds no manifests exists only to be synced.
    options.is_synced_branch = !snapshots.source_is_parent;
    if let Some(status) = status {
        let path = writing::status_path(&project, &loaded, status)?;
        let text = snapshots.parent.read(&path)?;
        let proposed = snapshots.branch.read(&path).ok().flatten();
        options.status = Some(writing::status_file(path, text, proposed)?);
    }

    let run = Run {
        directories: Directories::at_repository_top(),
        ..Run::with_proved_edits(&project, loaded, options)?
    };
    check_budgets_have_namespaces(&run.plans)?;
    Ok(run)
}

/// Someone who runs `push` in a checkout may expect the config that they have just written to count.
fn warn_of_unpushed_config(project: &Project, urls: &[String]) {
    let Ok(checkout) = Tree::current() else {
        return;
    };
    let is_same_repository = checkout.git_root(".").as_deref() == Some(checkout.root())
        && checkout.remotes(".").iter().any(|it| urls.contains(it));
    if project.request.config.is_some() || !is_same_repository {
        return;
    }

    let lines = |tree: &Tree| {
        let text = tree.read(config::FILE_NAME).ok()?;
        Some(Vec::from_iter(text.lines().map(str::to_owned)))
    };
    let local = lines(&checkout);
    if local.is_some() && local != lines(&project.tree) {
        tracing::warn!(
            help = "commit and push it, or pass `--config pdbops.yaml`",
            "the pdbops.yaml here is not used: `push` reads the repository's branch, where it differs"
        );
    }
}

fn check_is_in_repository(path: &str) -> Result<()> {
    let path = paths::clean(path);
    if paths::escapes(&path)
        || path
            .split('/')
            .any(|part| part.eq_ignore_ascii_case(".git"))
    {
        return Err(failure(
            format!("{path} is not a path in the repository"),
            "for `push`, give paths from the repository's top",
        ));
    }
    Ok(())
}

/// Joins the environment to its output directory in the commit that the new one is made on.
fn join_with_parent(
    project: &Project,
    mut chosen: Chosen,
    snapshots: &Snapshots,
) -> Result<Loaded> {
    let out_holds_source = project.has_path_in(&chosen.out);
    if snapshots.source_is_parent && out_holds_source {
        return Err(failure(
            format!(
                "the output directory {} holds the manifests too",
                chosen.out
            ),
            "choose another `--out`",
        ));
    }
    // If the source is itself at the output path, those files have been read already.
    if !snapshots.source_is_parent && !out_holds_source {
        match &mut chosen.repo {
            Some(repo) => add_hand_written(project, &mut repo.chosen)?,
            None => add_hand_written(project, &mut chosen)?,
        }
    }

    let source_files = if snapshots.source_is_parent {
        SourceFiles::Editable
    } else {
        SourceFiles::ReadOnly
    };
    let mut loaded = load::with_output(
        project,
        chosen,
        &|out| snapshots.parent.stored(out),
        source_files,
    )?;

    if let Some(history) = &snapshots.history {
        loaded.environment.unapplied = unapplied::overdue(project, &loaded, history);
    }
    Ok(loaded)
}

/// The source's own branch may have a directory at the output path too, which the walk skipped. A
/// budget that a person put there still covers its pods.
fn add_hand_written(project: &Project, chosen: &mut Chosen) -> Result<()> {
    for (path, text) in project.tree.stored(&chosen.out)? {
        if has_header(&text) {
            continue;
        }
        for mut object in project.decoder().stream(&text, Origin::File(path)) {
            if let Object::Budget(budget) = &mut object {
                budget.is_on_other_branch = true;
            }
            chosen.found.objects.push(object);
        }
    }
    Ok(())
}

fn check_budgets_have_namespaces(plans: &[Plan]) -> Result<()> {
    let generated = plans
        .iter()
        .filter(|plan| !plan.is_halted)
        .flat_map(|plan| &plan.generated);
    let mut workloads = generated.map(|generated| &generated.workload);
    match workloads.find(|workload| workload.namespace.is_none()) {
        Some(workload) => Err(failure(
            format!(
                "{} {} names no namespace, \
                 so its budget would land wherever the branch is synced to",
                workload.kind, workload.name
            ),
            "pass `--default-namespace NAME`, or set the namespace in the manifests",
        )),
        None => Ok(()),
    }
}
