//! Remembers the workloads whose size a traced run has seen drift.

use crate::engine::environment::Environment;
use crate::model::Sizing;

/// A run that reads only the repo or only the cluster would otherwise give such a workload a count again.
pub fn remember_drift(environment: &mut Environment) {
    let files = environment.own_files().map(|(_, file)| file);
    let drifting = files.filter(|file| {
        file.record
            .as_ref()
            .is_some_and(|record| record.sizing == Sizing::Drifts)
    });
    let budgets = drifting.flat_map(|file| &file.generated);
    let ids = Vec::from_iter(
        budgets.filter_map(|budget| environment.inventory.workloads.find(budget.workload_key())),
    );
    for id in ids {
        environment.inventory.workloads[id].drifts = true;
    }
}
