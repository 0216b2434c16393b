//! Ties a forecast's blockers to the repo.

use super::{Blocker, Cause};
use crate::engine::Environment;
use crate::model::{Budget, Subject, TraceState};

/// It does nothing unless the cluster is traced.
pub fn locate(blocker: &mut Blocker, environment: &Environment) {
    let Some(traces) = environment.traced.traces() else {
        return;
    };
    let budget = blocker
        .budgets
        .first()
        .filter(|_| blocker.cause != Cause::ReplacementUnschedulable);
    let budget =
        budget.map(|name| Subject::new(Budget::KIND, blocker.workload.namespace.as_deref(), name));
    let inventory = &environment.inventory;
    let number = budget
        .as_ref()
        .and_then(|budget| Some(&inventory.budgets[inventory.budget(budget)?].limit_at));

    let at_fault = budget.as_ref().unwrap_or(&blocker.workload);
    let trace = traces.get(at_fault);
    let places = [
        blocker.remedy.place.as_deref(),
        number,
        trace.and_then(|trace| trace.place.as_ref()),
    ];
    blocker.place = places
        .into_iter()
        .flatten()
        .find(|place| place.file().is_some())
        .cloned();

    let of_workload = traces
        .get(&blocker.workload)
        .filter(|it| budget.is_some() && it.state == TraceState::Differs);
    for (object, trace) in [(at_fault, trace), (&blocker.workload, of_workload)] {
        let note = trace
            .map(|trace| &trace.note)
            .filter(|note| !note.is_empty());
        blocker
            .notes
            .extend(note.map(|note| format!("{}: {note}", object.title())));
    }
}
