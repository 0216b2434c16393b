//! One run from start to end: choose the environments, load them, plan, and deliver the result.

mod as_deployed;
mod charts;
mod edits;
mod environments;
pub mod forecast;
pub mod forge;
mod home;
pub mod init;
pub mod inject;
mod load;
pub mod metrics;
pub mod next_step;
mod owner_references;
mod owners;
mod project;
pub mod push;
mod renamed;
mod request;
pub mod scope;
mod search;
pub mod since;
mod strays;
mod summary;
mod traced;
mod unapplied;
pub mod write;
mod writers;
mod writing;

use std::sync::Arc;

use anyhow::{Context, Result};

use crate::engine::{self, Goal, Options, Plan};
use crate::fix::Edits;
use crate::report::{Directories, Stage, View};
use crate::source::repo::Deployed;
use crate::source::repo::fetch::Fetcher;
use crate::source::repo::group::Reason;
use crate::source::repo::programs::Renders;
use crate::system::progress;
use crate::text::paths;
pub use environments::Accept;
use home::Home;
use load::Loaded;
use project::Project;
pub use request::{Contexts, DEFAULT_TIMEOUT_SECONDS, Request, Source};
pub use summary::Summary;

/// What a run leaves for the command to print.
pub struct Run {
    /// One for each environment.
    pub plans: Vec<Plan>,
    pub summary: Summary,
    pub directories: Directories,
    /// The output directories that gain a file, and that nothing in the repo deploys.
    pub unsynced_outs: Vec<String>,
    /// The kubeconfig's context for each plan, if clusters were read through one.
    pub contexts: Vec<String>,
    /// Whether more than one discovered environment gets files, which `write` and `push` refuse.
    has_several_discovered: bool,
    has_config: bool,
    home: Home,
    renders: Arc<Renders>,
    fetcher: Arc<Fetcher>,
}

/// Reads the source and plans each of its environments, without changing anything.
pub fn plan(request: &Request, goal: Goal, accept: Accept) -> Result<Run> {
    let _step = progress::step("checking budgets");
    let mut project = Project::in_current_directory(request)?;
    project.changes_files = goal.changes_files();
    since::fetch_only_what_base_allows(&mut project)?;
    let mut loaded = load::from_work_tree(&project, accept)?;
    for each in loaded.iter_mut().filter(|_| goal == Goal::Check) {
        each.environment.unapplied = unapplied::missing(&project, each);
    }
    if goal == Goal::Preview {
        writers::check_outputs_are_ours(&project, &loaded)?;
    }
    Run::with_proved_edits(&project, loaded, request.engine_options(goal))
}

fn is_newly_unsynced(loaded: &Loaded, plan: &Plan) -> bool {
    let creates_a_file = plan.changes.iter().any(|change| change.before().is_none());
    let source = loaded.repo.as_ref().map_or(loaded, |repo| &repo.loaded);
    let mut reached = source.found.deployed.iter().flat_map(Deployed::reached);
    !plan.is_halted && creates_a_file && !reached.any(|path| paths::contains(&plan.out, path))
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
        let can_tell = project.request.repo_paths().is_some() && !options.is_synced_branch;
        let unsynced_outs = loaded
            .iter()
            .zip(&plans)
            .filter(|(loaded, plan)| can_tell && is_newly_unsynced(loaded, plan))
            .map(|(_, plan)| plan.out.clone())
            .collect();
        let discovered = loaded.iter().filter(|it| {
            let group = it.found.group().filter(|_| !it.environment.is_only_checked);
            group.is_some_and(|group| group.reason != Reason::Configured)
        });
        Self {
            unsynced_outs,
            contexts: Vec::from_iter(loaded.iter().filter_map(|it| it.found.context.clone())),
            has_several_discovered: discovered.count() > 1,
            has_config: home::has_config(&project.tree, &project.config_dir)
                || project.request.config.is_some(),
            summary: Summary::of(&project.request.source, loaded, &plans),
            plans,
            directories: project.directories(),
            home: project.home.clone(),
            renders: project.renders.clone(),
            fetcher: project.fetcher.clone(),
        }
    }

    /// This looks for the edits that the plans' remedies take, and reports on the budgets as those leave them. It plans
    /// again if generated ones would not reach the cluster as they are written.
    fn with_proved_edits(
        project: &Project,
        mut loaded: Vec<Loaded>,
        mut options: Options,
    ) -> Result<Self> {
        if project.request.trace.is_some() {
            return traced::run(project, loaded, options);
        }
        strays::warn(project, &loaded)?;
        let (mut run, edits) = Self::after_edits(project, &mut loaded, &mut options, &|_| {})?;

        let mut is_outdated = false;
        for (loaded, plan) in loaded
            .iter_mut()
            .zip(&run.plans)
            .filter(|_| options.goal != Goal::Generate)
        {
            let unapplied = as_deployed::unreached_budgets(project, loaded, plan, &options.goal);
            let altered = as_deployed::altered_budgets(project, loaded, plan, &options.goal);
            is_outdated |= !unapplied.is_empty() || !altered.is_empty();
            loaded.environment.unapplied.extend(unapplied);
            options.altered.extend(altered);
        }
        if is_outdated {
            drop(run);
            run = Self::new(project, &loaded, options);
        }

        let mut files = edits.files;
        for plan in &mut run.plans {
            let own = files.extract_if(.., |(environment, _)| *environment == plan.name);
            plan.add_changes(own.map(|(_, change)| change).collect());
        }
        Ok(run)
    }

    /// Plans, and plans again if it finds edits or learns from the search for them. The plans lack the edited files.
    /// `inform` is given each wider reading of the repo before an edit is proved in it.
    fn after_edits(
        project: &Project,
        loaded: &mut [Loaded],
        options: &mut Options,
        inform: &dyn Fn(&mut Loaded),
    ) -> Result<(Self, Edits)> {
        let run = Self::new(project, loaded, options.clone());
        let found = edits::find(project, loaded, &run.plans, options.fix, inform)
            .context("cannot try the edits")?;
        let Some(mut found) = found else {
            return Ok((run, Edits::default()));
        };
        drop(run);

        if !options.goal.changes_files() {
            found.made.clear();
        }
        for Loaded { environment, .. } in loaded.iter_mut() {
            environment
                .inventory
                .apply(found.made.get(&environment.name).into_iter().flatten());
        }
        options.fixes = std::mem::take(&mut found.outcomes);
        Ok((Self::new(project, loaded, options.clone()), found))
    }

    pub fn view(&self, stage: Stage) -> View<'_> {
        View::new(&self.plans, stage, &self.directories)
    }

    /// With no owners given, all stays.
    pub fn keep_only_owners(&mut self, owners: &[String]) -> Result<()> {
        if owners.is_empty() {
            return Ok(());
        }
        // What could not be read may be theirs, and the report names it.
        if self.is_complete() {
            owners::check_are_known(owners, self.plans.iter().flat_map(Plan::owners))?;
        }
        for plan in &mut self.plans {
            plan.keep_only_owners(owners);
        }
        Ok(())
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
