//! Finds what the kustomizations above an output directory make of the generated budgets in it.

use std::collections::BTreeMap;

use super::load::Loaded;
use super::project::Project;
use crate::engine::{Goal, Plan};
use crate::model::{Budget, Object, Origin};

/// The generated budgets that would reach the cluster with another namespace, selector or number than
/// their files have, by those files' paths.
pub fn altered_budgets(
    project: &Project,
    loaded: &Loaded,
    plan: &Plan,
    goal: &Goal,
) -> Vec<(String, Budget)> {
    let (Some(deployed), out) = (&loaded.found.deployed, &plan.out) else {
        return Vec::new();
    };
    let syncing = deployed.targets_that_may_alter(out);
    if syncing.is_empty() {
        return Vec::new();
    }

    let own = loaded.environment.own_files();
    let mut files: BTreeMap<&str, &str> =
        own.map(|(path, file)| (path, file.text.as_str())).collect();
    for change in plan
        .changes
        .iter()
        .filter(|change| goal.changes_files() && !change.is_edit)
    {
        match change.after() {
            Some(text) => files.insert(&change.path, text),
            None => files.remove(change.path.as_str()),
        };
    }

    let decoder = project.decoder();
    let mut written = BTreeMap::new();
    files.retain(|path, text| {
        let objects = decoder.stream(text, Origin::File((*path).to_owned()));
        let budget = objects
            .iter()
            .find_map(Object::budget)
            .filter(|budget| budget.is_generated());
        written.extend(budget.map(|budget| (*path, budget.clone())));
        budget.is_some()
    });

    let repo = project.repo();
    let expander = repo.expander(&deployed.all.graph.top);
    let Some(mut rendered) = syncing
        .iter()
        .find_map(|target| expander.read_planned_output(target, out, &files))
    else {
        return Vec::new();
    };
    let altered = |(path, written): (&str, Budget)| {
        let mut budget = written.clone();
        match rendered.remove(path) {
            Some(found) => {
                // One that names no namespace goes wherever its workload does.
                budget.meta.namespace = written.meta.namespace.as_ref().and(found.meta.namespace);
                (budget.limit, budget.selector) = (found.limit, found.selector);
            }
            // A patch deletes it.
            None => budget.selector = None,
        }
        let is_altered =
            !budget.same_spec(&written) || budget.meta.namespace != written.meta.namespace;
        is_altered.then(|| (path.to_owned(), budget))
    };
    written.into_iter().filter_map(altered).collect()
}
