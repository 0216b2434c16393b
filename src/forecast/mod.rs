//! Simulates the upgrade of a node pool, one node at a time.
//!
//! 1. `snapshot` sorts what was read, and checks that nothing is missing. `advice` has the engine's remedies.
//! 2. `cluster` indexes all that stays the same during the upgrade, and `state` holds what changes.
//! 3. `upgrade` replaces the nodes, among models of the `eviction` API, the `controllers`, `operators`
//!    and the `scheduler`.
//! 4. `diagnosis` tells why a pod is stuck, and `blockers` puts that in words.
//! 5. `doubts` runs the upgrade again with other choices, and `risks` adds what else to know.

mod advice;
mod blockers;
mod choices;
mod cluster;
mod controllers;
mod diagnosis;
mod doubts;
mod eviction;
mod operators;
mod result;
mod risks;
mod scheduler;
mod snapshot;
mod state;
mod traced;
mod upgrade;

use std::sync::Arc;

use crate::config::Config;
use crate::engine::Environment;
use crate::engine::inventory::Inventory;
use crate::model::live::Live;
use crate::model::{FixMode, Gap, Selector};
use advice::Advice;
use choices::Choices;
use cluster::Cluster;
pub use result::*;
use snapshot::Snapshot;

/// Each field is the flag of that name; `cli::flags` describes them.
#[derive(Clone, Debug)]
pub struct Options {
    pub nodes: Selector,
    pub surge: u32,
    /// With `--after-plan`, which remedies are taken as made.
    pub after_plan: Option<FixMode>,
    pub owners: Vec<String>,
    /// Whether the input is kubectl's output, from which a kind may have been left out.
    pub is_from_dump: bool,
}

/// `environment` holds the same cluster as `objects`. With `--after-plan` it is left as the remedies leave it.
pub fn forecast(
    objects: Vec<Live>,
    environment: &mut Environment,
    config: &Config,
    options: &Options,
) -> Answer {
    let mut snapshot = Snapshot::new(objects);
    let name = environment.name.clone();
    let mut gaps: Vec<Gap> = environment
        .inventory
        .gaps
        .iter()
        .filter(|it| it.is_unreadable())
        .cloned()
        .collect();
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
    for way in changes.iter().flatten() {
        snapshot.apply(&way.edits, inventory);
    }

    let cluster = Cluster::new(snapshot, &options.nodes);
    let outcome = upgrade::simulate(&cluster, Choices::likeliest(options.surge));
    let mut risks = doubts::of(&cluster, &outcome, options.surge);
    risks.extend(risks::of(&cluster, &outcome));
    risks.sort_by(|a, b| (a.kind, &a.object).cmp(&(b.kind, &b.object)));

    let mut forecast = Forecast {
        name,
        owners: inventory
            .workloads
            .iter()
            .filter_map(|(_, it)| inventory.owner_of(&it.meta))
            .collect(),
        options: options.clone(),
        nodes: blockers::by_node(&cluster, &outcome, &advice, options.surge),
        risks,
        changes,
    };
    forecast.name_owners(inventory);
    for blocker in forecast
        .nodes
        .iter_mut()
        .flat_map(|node| &mut node.blockers)
    {
        traced::locate(blocker, environment);
    }
    Ok(forecast)
}

impl Forecast {
    /// `--owner` leaves out the others' blockers and risks. Their nodes still stall.
    fn name_owners(&mut self, inventory: &Inventory) {
        let wanted = &self.options.owners;
        let is_shown = |owner: &Option<Arc<str>>| {
            wanted.is_empty()
                || wanted
                    .iter()
                    .any(|it| Some(it.as_str()) == owner.as_deref())
        };
        for node in &mut self.nodes {
            node.blockers.retain_mut(|blocker| {
                blocker.owner = inventory.owner_of_subject(&blocker.workload);
                is_shown(&blocker.owner)
            });
        }
        self.risks.retain_mut(|risk| {
            risk.owner = inventory.owner_of_subject(&risk.object);
            is_shown(&risk.owner) || risk.object.namespace.is_none()
        });
    }
}
