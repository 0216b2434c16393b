//! Finds what the deployers and kustomizations above an output directory make of the generated budgets in it.

use std::collections::BTreeMap;

use super::load::Loaded;
use super::project::Project;
use crate::engine::environment::{Evidence, Unapplied};
use crate::engine::{Goal, Plan};
use crate::model::{Budget, Object, Origin};
use crate::text::paths;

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

    let mut files = files_after(loaded, plan, goal);
    let written = generated_in(project, &files);
    files.retain(|path, _| written.contains_key(path));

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

/// The generated budgets that their Application never reads. They are in a directory for each namespace, and with no
/// kustomization Argo CD descends only if it is told to.
pub fn unreached_budgets(
    project: &Project,
    loaded: &Loaded,
    plan: &Plan,
    goal: &Goal,
) -> Vec<Unapplied> {
    let target = loaded
        .found
        .deployed
        .as_ref()
        .and_then(|deployed| deployed.target_that_stops_at(&plan.out));
    let Some((deployer, place)) =
        target.and_then(|target| target.deployer.as_ref().zip(target.asked_at.as_ref()))
    else {
        return Vec::new();
    };
    let files = files_after(loaded, plan, goal);
    if paths::KUSTOMIZATIONS
        .iter()
        .any(|name| files.contains_key(paths::join(&plan.out, name).as_str()))
    {
        return Vec::new();
    }
    let unapplied = |budget| Unapplied {
        committed: Some(budget),
        live: None,
        evidence: Evidence::UnreadBy(deployer.subject.clone(), place.clone()),
    };
    generated_in(project, &files)
        .into_values()
        .map(unapplied)
        .collect()
}

/// The texts of this run's files and of the kustomization, by their paths, as the plan leaves them.
fn files_after<'a>(loaded: &'a Loaded, plan: &'a Plan, goal: &Goal) -> BTreeMap<&'a str, &'a str> {
    let environment = &loaded.environment;
    let stored = environment
        .stored
        .iter()
        .filter(|(path, file)| environment.owns_file(file) || paths::is_kustomization(path));
    let mut files: BTreeMap<&str, &str> = stored
        .map(|(path, file)| (path.as_str(), file.text.as_str()))
        .collect();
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
    files
}

fn generated_in<'a>(
    project: &Project,
    files: &BTreeMap<&'a str, &str>,
) -> BTreeMap<&'a str, Budget> {
    let decoder = project.decoder();
    let decode = |(path, text): (&&'a str, &&str)| {
        let objects = decoder.stream(text, Origin::File((*path).to_owned()));
        let budget = objects
            .iter()
            .find_map(Object::budget)
            .filter(|budget| budget.is_generated())?;
        Some((*path, budget.clone()))
    };
    files.iter().filter_map(decode).collect()
}
