//! One run from start to end: choose the environments, load them, plan, and deliver the result.

mod charts;
mod environments;
mod fix;
pub mod forecast;
pub mod forge;
pub mod init;
pub mod inject;
mod load;
pub mod metrics;
mod owners;
mod project;
mod prove;
pub mod push;
mod request;
mod search;
pub mod since;
mod summary;
pub mod write;
mod writing;

use std::sync::Arc;

use anyhow::{Context, Result};

use crate::engine::{self, Goal, Options, Plan};
use crate::report::{Directories, Stage, View};
use crate::source::repo::Renders;
use crate::system::progress;
pub use environments::Accept;
use load::Loaded;
use project::Project;
pub use request::{Contexts, Request, Source};
pub use summary::Summary;

/// What a run leaves for the command to print.
pub struct Run {
    /// One for each environment.
    pub plans: Vec<Plan>,
    pub summary: Summary,
    pub directories: Directories,
    /// The output directories that gain a file, and that nothing in the repo deploys.
    pub unsynced_outs: Vec<String>,
    renders: Arc<Renders>,
}

/// Reads the source and plans each of its environments, without changing anything.
pub fn plan(request: &Request, goal: Goal, accept: Accept) -> Result<Run> {
    let _step = progress::step("checking budgets");
    let mut project = Project::in_current_directory(request)?;
    project.changes_files = goal.changes_files();
    let loaded = load::from_work_tree(&project, accept)?;
    if goal == Goal::Preview {
        load::check_outputs_are_ours(&loaded)?;
    }
    Run::with_proved_edits(&project, &loaded, request.engine_options(goal))
}

fn is_newly_unsynced(loaded: &Loaded, plan: &Plan) -> bool {
    let creates_a_file = plan.changes.iter().any(|change| change.before().is_none());
    !loaded.is_synced && !plan.is_halted && creates_a_file
}

impl Run {
    fn new(project: &Project, loaded: &[Loaded], mut options: Options) -> Self {
        let mut workloads = loaded
            .iter()
            .flat_map(|it| it.environment.inventory.workloads.iter());
        options.run_has_workloads = workloads.any(|(_, workload)| {
            workload.class.takes_budget() && options.namespaces.include(workload.meta.namespace())
        });

        let plan = |loaded: &Loaded| engine::plan(&loaded.environment, &project.config, &options);
        let plans: Vec<Plan> = loaded.iter().map(plan).collect();
        // On a branch of their own, the budgets are synced by something that names that branch.
        let can_tell = project.request.source.is_paths() && !options.is_synced_branch;
        let unsynced_outs = loaded
            .iter()
            .zip(&plans)
            .filter(|(loaded, plan)| can_tell && is_newly_unsynced(loaded, plan))
            .map(|(_, plan)| plan.out.clone())
            .collect();
        Self {
            unsynced_outs,
            summary: Summary::of(&project.request.source, loaded, &plans),
            plans,
            directories: project.directories(),
            renders: project.renders.clone(),
        }
    }

    /// Plans, tries the edits of hand-written budgets, and plans again without those that fail. Then
    /// looks for the edits that are still open, and plans once more.
    fn with_proved_edits(
        project: &Project,
        loaded: &[Loaded],
        mut options: Options,
    ) -> Result<Self> {
        charts::warn_of_unlisted(project, loaded)?;
        let mut run = Self::new(project, loaded, options.clone());
        options.refused_edits =
            prove::refusals(project, &run.plans).context("cannot try the edits")?;
        if !options.refused_edits.is_empty() {
            run = Self::new(project, loaded, options.clone());
        }

        options.fixes = fix::find(project, loaded, &run.plans).context("cannot try the edits")?;
        if options.fixes.outcomes.is_empty() {
            return Ok(run);
        }
        Ok(Self::new(project, loaded, options))
    }

    pub fn view(&self, stage: Stage) -> View<'_> {
        View::new(&self.plans, stage, &self.directories)
    }

    /// With no owners given, all stays.
    pub fn keep_only_owners(&mut self, owners: &[String]) {
        if owners.is_empty() {
            return;
        }
        owners::warn_of_unknown(owners, self.plans.iter().flat_map(Plan::owners));
        for plan in &mut self.plans {
            plan.keep_only_owners(owners);
        }
    }

    /// Whether every environment was read in full.
    pub fn is_complete(&self) -> bool {
        self.plans.iter().all(Plan::is_complete)
    }

    /// Whether it is complete, and the prune guard held nothing back.
    pub fn is_finished(&self) -> bool {
        self.plans.iter().all(Plan::is_finished)
    }
}
