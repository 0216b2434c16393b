//! Simulates the upgrade of node pools, as their providers would run it.
//!
//! 1. `snapshot` sorts what was read, and checks that nothing is missing. `advice` has the engine's remedies.
//! 2. `cluster` indexes all that stays the same during the upgrade, with each pool's `settings`, the ways of its
//!    one of the `providers`, and the `times` that pods and nodes take. `state` holds what changes.
//! 3. `upgrade` is one run, as a queue of events, among models of the `eviction` API, `operators` and the
//!    `scheduler`. `runs` makes many, each with other `choices`, and so gives the verdict and the duration.
//! 4. `diagnosis` tells why a drain stalls, and `blockers` puts that in words.
//! 5. `doubts` runs the upgrade on other assumptions, and `risks` and `timing` add what else to know.
//! 6. `solution` searches for changes with which it completes.

mod advice;
mod blockers;
mod choices;
mod cluster;
mod diagnosis;
mod doubts;
mod eviction;
mod operators;
mod pod_edit;
pub mod providers;
mod result;
mod risks;
mod runs;
mod scheduler;
pub mod settings;
mod snapshot;
mod solution;
mod state;
mod times;
mod timing;
mod traced;
mod upgrade;

use std::sync::Arc;

use crate::config::Config;
use crate::engine::Environment;
use crate::model::live::Live;
use crate::model::{FixMode, Selector};
use advice::Advice;
use choices::Choices;
use cluster::{Cluster, Pool};
use providers::Provider;
pub use result::*;
use runs::Sample;
use settings::Setting;
use snapshot::Snapshot;
use solution::Search;
use state::State;
pub use times::Estimate;

/// Each field is the flag of that name; `cli::flags` describes them.
#[derive(Clone, Debug)]
pub struct Options {
    pub nodes: Selector,
    pub provider: Option<&'static Provider>,
    /// The flags that override a pool's settings.
    pub settings: Vec<Setting>,
    /// With `--after-plan`, which remedies are taken as made.
    pub after_plan: Option<FixMode>,
    pub owners: Vec<String>,
    /// Whether the input is kubectl's output, from which a kind may have been left out.
    pub is_from_dump: bool,
}

/// What a forecast is busy with.
pub enum Stage {
    /// How many runs there will be is known after the first.
    Run {
        number: usize,
        of: Option<usize>,
    },
    Doubts,
    Search {
        round: usize,
    },
    /// So many changes of a solution may yet prove not to be needed.
    Prune {
        left: usize,
    },
}

pub type Progress<'a> = &'a dyn Fn(Stage);

/// `environment` holds the same cluster as `objects`. With `--after-plan` it is left as the remedies leave it.
pub fn forecast(
    objects: Vec<Live>,
    environment: &mut Environment,
    config: &Config,
    options: &Options,
    progress: Progress,
) -> Answer {
    let mut snapshot = Snapshot::new(objects);
    let name = environment.name.clone();
    let mut gaps = Vec::from_iter(
        environment
            .inventory
            .gaps
            .iter()
            .filter(|it| it.is_unreadable())
            .cloned(),
    );
    if gaps.is_empty() {
        gaps = snapshot.what_is_missing(&options.nodes, options.is_from_dump);
    }
    if !gaps.is_empty() {
        return Err(Incomplete { name, gaps });
    }
    snapshot.name_operators(&environment.inventory);

    let (advice, changes) = Advice::after(options.after_plan, environment, config);
    let inventory = &environment.inventory;
    snapshot.name_holds(&advice.holds);
    let mut cluster = Cluster::new(snapshot, options);
    keep_unexplained_refusals(&mut cluster);
    if let Some(ways) = &changes {
        cluster.apply(ways.iter().flat_map(|way| &way.edits), inventory);
        cluster.link();
    }

    let sample = Sample::take(&cluster, progress);
    progress(Stage::Doubts);
    let choices = Choices::of_run(sample.shown);
    let outcome = upgrade::simulate(&cluster, choices.clone());
    let mut risks = doubts::of(&cluster, &sample, &outcome);
    risks.extend(risks::of(&cluster, &sample, &outcome));
    risks.sort_by(|a, b| (a.kind, &a.object).cmp(&(b.kind, &b.object)));

    let mut forecast = Forecast {
        name,
        owners: inventory
            .workloads
            .iter()
            .filter_map(|(_, it)| inventory.owner_of(&it.meta))
            .collect(),
        options: options.clone(),
        pools: cluster.pools.iter().map(describe).collect(),
        runs: sample.len(),
        stalled_runs: sample.stalled(),
        duration: sample.duration(),
        timing: timing::of(&cluster, &outcome),
        nodes: blockers::by_node(&cluster, &outcome, &advice, Some(choices)),
        outages: timing::outages(&cluster, &outcome),
        added_nodes: outcome.log.added_nodes,
        risks,
        solution: None,
        changes,
    };

    if sample.stalled() > 0 {
        let mut runs = Vec::from_iter(0..sample.len());
        runs.swap(0, sample.shown);
        forecast.solution = Some(
            Search {
                cluster: &cluster,
                advice: &advice,
                inventory,
                progress,
                runs,
            }
            .solve(outcome),
        );
    }
    forecast.name_owners_and_files(environment);
    Ok(forecast)
}

/// Where the model sees why the scheduler refuses a pod today, it can also see when that ends.
fn keep_unexplained_refusals(cluster: &mut Cluster) {
    let mut refusals = std::mem::take(&mut cluster.refused_today);
    if !refusals.is_empty() {
        let (today, pods) = (State::new(cluster), cluster.pods.iter());
        let stopping =
            Vec::from_iter(pods.filter_map(|pod| pod.today.filter(|it| it.is_terminating)?.node));
        refusals.retain(|pod, refusal| {
            refusal.awaits_claim
                || scheduler::fitting(&today, *pod).any(|node| !stopping.contains(&node))
        });
    }
    cluster.refused_today = refusals;
}

fn describe(pool: &Pool) -> PoolForecast {
    let settings = pool.settings();
    PoolForecast {
        name: pool.name.clone(),
        provider: pool.provider,
        nodes: pool.nodes.len(),
        settings,
        bases: settings.values().map(|value| (value, pool.basis(value))),
        configured_by: pool.configured.as_ref().map(|it| it.object.clone()),
        renewal: if settings.in_place {
            times::UNSEEN_NODE
        } else {
            pool.join
        },
    }
}

impl Forecast {
    /// `--owner` leaves out the others' blockers, risks and changes. Their nodes still stall.
    fn name_owners_and_files(&mut self, environment: &Environment) {
        let (wanted, inventory) = (&self.options.owners, &environment.inventory);
        let is_shown = |owner: &Option<Arc<str>>| {
            wanted.is_empty()
                || wanted
                    .iter()
                    .any(|it| Some(it.as_str()) == owner.as_deref())
        };

        let left = self.solution.iter_mut().map(|it| &mut it.left);
        for blockers in self
            .nodes
            .iter_mut()
            .map(|node| &mut node.blockers)
            .chain(left)
        {
            blockers.retain_mut(|blocker| {
                blocker.owner = inventory.owner_of_subject(&blocker.workload);
                traced::locate(blocker, environment);
                is_shown(&blocker.owner) || blocker.workload.namespace.is_none()
            });
        }
        self.risks.retain_mut(|risk| {
            risk.owner = inventory.owner_of_subject(&risk.object);
            is_shown(&risk.owner) || risk.object.namespace.is_none()
        });
        self.outages.retain_mut(|outage| {
            outage.owner = inventory.owner_of_subject(&outage.workload);
            is_shown(&outage.owner)
        });
        for wait in self.nodes.iter_mut().flat_map(|node| &mut node.waits) {
            wait.owner = inventory.owner_of_subject(&wait.workload);
        }
        self.timing
            .slowest
            .retain(|it| is_shown(&inventory.owner_of_subject(&it.workload)));

        if let Some(solution) = &mut self.solution {
            let count = solution.changes.len();
            solution.changes.retain_mut(|change| {
                change.owner = change
                    .owner
                    .take()
                    .or_else(|| inventory.owner_of_subject(&change.object));
                traced::locate_change(change, environment);
                is_shown(&change.owner)
            });
            solution.hidden_changes = count - solution.changes.len();
        }
    }
}
