//! A run with `--trace`: it finds its edits in the repo, and reports on the cluster.

use std::collections::HashSet;

use anyhow::Result;

use super::Run;
use super::load::{Loaded, LoadedRepo};
use super::project::Project;
use crate::engine::change::Change;
use crate::engine::rules::{self, UNREADABLE_INPUT};
use crate::engine::{Environment, Goal, Options, Plan, trace};
use crate::model::{Author, Edit, FixMode, Remedy, Subject, Way};
use crate::source::repo::Deployed;
use crate::text::digest::Digest;

/// What the repo's side adds to the plan for a cluster.
struct FromRepo {
    /// Only its findings about unreadable input count.
    plan: Plan,
    changes: Vec<Change>,
}

pub fn run(project: &Project, mut loaded: Vec<Loaded>, mut options: Options) -> Result<Run> {
    let mut from_repos = Vec::new();
    for cluster in &mut loaded {
        from_repos.push(consult_repo(project, cluster, &mut options)?);
    }

    let mut run = Run::new(project, &loaded, options);
    for (plan, from_repo) in run.plans.iter_mut().zip(from_repos) {
        let FromRepo {
            plan: mut of_repo,
            changes,
        } = from_repo;
        plan.add_changes(changes);
        plan.is_halted |= of_repo.is_halted;
        plan.sources.failed += of_repo.sources.failed;
        plan.roots = of_repo.roots;
        plan.unreadable.append(&mut of_repo.unreadable);
        plan.findings.extend(
            of_repo
                .findings
                .into_iter()
                .filter(|finding| finding.rule == UNREADABLE_INPUT),
        );
        rules::sort(&mut plan.findings);
    }
    Ok(run)
}

/// Plans the repo's environment, and gives the cluster's the remedies that were found and the edits that were made.
/// `options` gets what the trials have shown.
fn consult_repo(
    project: &Project,
    cluster: &mut Loaded,
    options: &mut Options,
) -> Result<FromRepo> {
    let Some(LoadedRepo {
        loaded: declared,
        reading,
    }) = cluster.repo.as_deref_mut()
    else {
        return Ok(FromRepo {
            plan: Plan::default(),
            changes: Vec::new(),
        });
    };
    let live = &mut cluster.environment;

    let own = destinations(declared);
    let inform = |other: &mut Loaded| {
        // Another reading may have other names, and may divide the same files otherwise.
        let theirs = destinations(other);
        if own.is_subset(&theirs) || theirs.is_subset(&own) {
            trace::inform(&mut other.environment, live, &reading.trackings);
        }
    };
    let mut of_repo = Options {
        status: None,
        owner_references: false,
        ..options.clone()
    };
    let (mut run, mut edits) = Run::after_edits(
        &reading.project(project),
        std::slice::from_mut(declared),
        &mut of_repo,
        &inform,
    )?;
    let (mut plan, declared) = (run.plans.remove(0), &declared.environment);

    let outcomes = of_repo.fixes.0.into_iter();
    options
        .fixes
        .0
        .extend(outcomes.map(|((_, object), outcome)| ((live.name.clone(), object), outcome)));

    let mut made = edits.made.remove(&declared.name).unwrap_or_default();
    let mut changes = Vec::from_iter(edits.files.into_iter().map(|(_, change)| change));
    let mut remedies = Vec::new();
    for it in std::mem::take(&mut plan.remedies) {
        if !it.budget.is_generated() {
            remedies.push((Subject::from(&it.budget.meta), it.remedy));
        } else if live.is_others {
            let help = format!("have the run that writes {} bring it up to date", live.out);
            remedies.push((
                Subject::from(&it.budget.meta),
                Remedy::manual(help).by(Author::Pdbops),
            ));
        }
    }

    for (change, way) in blocked_by_drift(&plan, declared, live) {
        if options.fix >= way.needs && options.goal.changes_files() && !plan.is_halted {
            changes.push(change.clone());
            made.extend(way.edits);
        } else {
            let help = "run `pdbops write --fix` with the same cluster and `--trace`, which gives it a number that suits any size";
            let budget = way.edits[0].object.clone();
            remedies.push((
                budget,
                Remedy {
                    ways: vec![way],
                    ..Remedy::manual(help).by(Author::Pdbops)
                },
            ));
        }
    }

    trace::take_remedies(live, declared, remedies.into_iter());
    trace::take_edits(live, declared, made);
    Ok(FromRepo { plan, changes })
}

fn destinations(loaded: &Loaded) -> HashSet<Digest> {
    let deployed = loaded.found.deployed.as_ref();
    deployed.map(Deployed::destinations).unwrap_or_default()
}

/// The budgets that runs from the repo generate, and that block only at the size that the cluster has. Such a run cannot
/// see that, so it takes a fix. Each comes with the change to its file.
fn blocked_by_drift<'p>(
    plan: &'p Plan,
    declared: &Environment,
    live: &Environment,
) -> Vec<(&'p Change, Way)> {
    if !live.is_others {
        return Vec::new();
    }
    let blocked = HashSet::<Subject>::from_iter(trace::blocked_by_drift(live, declared));
    let mut all = Vec::new();
    for generated in &plan.generated {
        let budget = &generated.to_budget();
        let name = Subject::from(&budget.meta);
        let Some(stored) = declared
            .inventory
            .budget(&name)
            .filter(|_| blocked.contains(&name))
        else {
            continue;
        };
        let edits = Edit::between(Some(&declared.inventory.budgets[stored]), Some(budget));
        if let Some(change) = plan
            .changes
            .iter()
            .find(|change| *change.path == *generated.path && !edits.is_empty())
        {
            all.push((
                change,
                Way {
                    edits,
                    needs: FixMode::Safe,
                    cost: None,
                },
            ));
        }
    }
    all
}

/// For a forecast, which changes nothing.
pub fn advise(project: &Project, cluster: &mut Loaded) -> Result<()> {
    let from_repo = consult_repo(
        project,
        cluster,
        &mut project.request.engine_options(Goal::Check),
    )?;
    for gap in &from_repo.plan.unreadable {
        tracing::warn!(help = gap.help, "{}: {}", gap.place, gap.message);
    }
    Ok(())
}
