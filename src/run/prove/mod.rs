//! Tries each edit of a hand-written budget before it is made.
//!
//! The repo is read again as if the edits had been made, and compared with how it is. An edit is
//! proved if it changes the budget that it is meant for, and nothing else. That is checked over the
//! whole repo, because `--env` and PATH choose what to fix, and not who else uses the file.

mod trial;
mod unseen;

use std::collections::{HashMap, HashSet};

use anyhow::Result;

use super::load::{self, Loaded};
use super::project::Project;
use super::{Request, Source};
use crate::engine::plan::Edit;
use crate::engine::{EditSite, Environment, Plan};
use crate::model::{Budget, Subject};
use crate::source::repo::{Comparison, Purpose, Tree};
use crate::text::paths;
use trial::Trial;
pub(super) use trial::is_same_apart_from_limits;
pub(super) use unseen::UnseenUsers;

/// The edits that must not be made, each with the reason.
pub type Refusals = HashMap<EditSite, String>;

pub fn refusals(project: &Project, plans: &[Plan]) -> Result<Refusals> {
    // A file in an output directory is that environment's own, and is applied as it is written.
    let mut edits = Vec::new();
    for plan in plans {
        let in_source = plan
            .edits
            .iter()
            .filter(|edit| !paths::contains(&plan.out, &edit.site.path));
        edits.extend(in_source.map(|edit| (plan.name.as_str(), edit)));
    }
    if edits.is_empty() || !project.request.source.is_paths() {
        return Ok(Refusals::new());
    }

    let changes = plans.iter().flat_map(|plan| &plan.changes);
    let files: HashSet<&str> = edits
        .iter()
        .map(|(_, edit)| edit.site.path.as_str())
        .collect();
    let texts = changes.filter(|it| files.contains(it.path.as_str()));
    let edited_tree = project
        .tree
        .with_edits(texts.filter_map(|it| Some((it.path.as_str(), it.after()?))));

    let mut refusals = Refusals::new();
    let afterwards = read(project, &edited_tree)?;
    for (environment, edit) in &edits {
        if !has_effect(edit, environment, &afterwards) {
            let reason = "a trial showed that changing this line does not change the budget";
            refusals.insert(edit.site.clone(), reason.to_owned());
        }
    }

    let request = request_for_everything(project);
    let whole = whole_project(project, &request);
    let edits: Vec<&Edit> = edits.into_iter().map(|(_, edit)| edit).collect();
    // The config's `environments` need not list every cluster that uses a file.
    if !whole.config.environments.is_empty() {
        let discovered = whole.without_named_environments();
        refusals.extend(refused_in(&discovered, &edited_tree, &edits, false)?);
    }
    refusals.extend(refused_in(&whole, &edited_tree, &edits, true)?);
    Ok(refusals)
}

fn refused_in(
    whole: &Project,
    edited_tree: &Tree,
    edits: &[&Edit],
    has_settings: bool,
) -> Result<Refusals> {
    let mut refusals = Refusals::new();
    let before = load::sources_only(whole)?;
    let after = read(whole, edited_tree)?;
    let (again, mut edited) = (whole.with_nothing_rendered(), whole.clone());
    edited.tree = edited_tree.clone();
    let repos = Comparison {
        before: &whole.repo(),
        again: &again.repo(),
        after: &edited.repo(),
    };
    let mut trial = Trial::new(whole, edits);
    for loaded in &before {
        let other = after
            .iter()
            .find(|it| it.environment.name == loaded.environment.name);
        let difference = other.and_then(|it| repos.difference(&loaded.renderings, &it.renderings));
        trial.compare(
            &loaded.environment,
            other
                .filter(|_| difference.is_none())
                .map(|it| &it.environment),
        );
    }
    refusals.extend(trial.into_refusals(has_settings));

    let users = UnseenUsers::new(whole, &before);
    for edit in edits {
        refusals.extend(
            users
                .of(&edit.site.path)
                .map(|reason| (edit.site.clone(), reason)),
        );
    }
    Ok(refusals)
}

fn read(project: &Project, tree: &Tree) -> Result<Vec<Loaded>> {
    let mut project = project.clone();
    project.tree = tree.clone();
    load::sources_only(&project)
}

fn has_effect(edit: &Edit, environment: &str, afterwards: &[Loaded]) -> bool {
    let is_edited = |budget: &Budget| {
        Subject::from(&budget.meta) == edit.budget && budget.limit == Some(edit.limit)
    };
    named(afterwards, environment).is_some_and(|it| it.inventory.budgets.iter().any(is_edited))
}

fn named<'a>(loaded: &'a [Loaded], name: &str) -> Option<&'a Environment> {
    loaded
        .iter()
        .map(|it| &it.environment)
        .find(|it| it.name == name)
}

pub(super) fn request_for_everything(project: &Project) -> Request {
    Request {
        source: Source::default(),
        env: None,
        namespaces: Vec::new(),
        release: None,
        values: Vec::new(),
        ..project.request.clone()
    }
}

/// The project with the top of the checkout as its PATH. Outside git, that is the directory of the
/// run if the source is in it.
pub(super) fn whole_project<'r>(project: &Project, request: &'r Request) -> Project<'r> {
    let source = project.tree.common_directory(project.paths.iter());
    let top = project.tree.ancestors(&source).pop().unwrap_or(source);
    let mut whole = project.for_request(request, vec![top]);
    whole.purpose = Purpose::Compare;
    whole
}
