//! Tells a workload that has really lost its autoscaler from one whose autoscaler is out of sight.

use super::settings::AllSettings;
use super::{Certain, strategy};
use crate::config::{Config, Settings};
use crate::engine::environment::{Environment, StoredBudget};
use crate::engine::inventory::WorkloadId;
use crate::model::{Gap, Limit, Pruned, Record, SizeSource, Sizing, Workload};

/// If a workload had an autoscaler when its budget was made, and that could now be somewhere that the
/// run did not see, its size is unknown. The `replicas` in its manifest would give a weaker budget.
pub fn doubt_lost_autoscalers(environment: &mut Environment, config: &Config) {
    let mut suspects = Vec::new();
    for (_, file) in environment.own_files() {
        for budget in file.generated.iter().filter(|budget| !budget.is_for_group) {
            let found = suspect(environment, budget, file.record.as_ref());
            suspects.extend(found.map(|(id, source)| (id, source, budget.limit)));
        }
    }
    if suspects.is_empty() {
        return;
    }

    let (config, inventory) = (
        config.for_environment(&environment.name),
        &environment.inventory,
    );
    let settings = AllSettings::resolve(config, inventory, &mut Vec::new());
    suspects.retain(|(id, _, stored)| {
        let workload = &inventory.workloads[*id];
        settings
            .of_workload(*id)
            .is_some_and(|settings| would_change(workload, settings, *stored))
    });
    for (id, source, _) in suspects {
        environment.inventory.workloads[id].size_source = source;
    }
}

fn suspect(
    environment: &Environment,
    budget: &StoredBudget,
    record: Option<&Record>,
) -> Option<(WorkloadId, SizeSource)> {
    let id = environment
        .inventory
        .workloads
        .find(budget.workload_key())?;
    let workload = &environment.inventory.workloads[id];
    let had_autoscaler = match record.map_or(Sizing::AsItsLimitShows, |record| record.sizing) {
        Sizing::Autoscaled => true,
        Sizing::InDoubt | Sizing::Drifts => false,
        Sizing::AsItsLimitShows => budget
            .limit
            .is_some_and(|limit| limit.min_count().is_none()),
    };
    let may_have_one = had_autoscaler || workload.omits_replicas;
    if !may_have_one || workload.scaled_by.is_some() || !workload.has_known_size() {
        return None;
    }

    let has_looked_everywhere = match record {
        Some(record) => environment.search.covers(&record.area),
        None => environment.search.is_whole,
    };
    let hidden: Vec<&Gap> = environment
        .hidden_sources(budget.namespace.as_deref())
        .collect();
    let is_left_running = had_autoscaler && workload.meta.pruned() == Pruned::Never;
    let may_be_hidden =
        !hidden.is_empty() || environment.search.hiding_doubt().is_some() || is_left_running;
    let is_passing = hidden.iter().any(|gap| gap.is_passing());
    (may_be_hidden || (!has_looked_everywhere && workload.sizes.max == 1))
        .then_some((id, SizeSource::LostAutoscaler { is_passing }))
}

/// Whether its manifest alone would give it another limit. Some settings give the same at any size.
fn would_change(workload: &Workload, settings: &Settings, stored: Option<Limit>) -> bool {
    match Certain::of(workload) {
        _ if workload.sizes.max <= 1 => workload.sizes.max == 1,
        Some(certain) => Some(strategy::recommended_limit(certain, settings)) != stored,
        None => true,
    }
}
