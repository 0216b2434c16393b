//! Ties a forecast's blockers and its solution to the repo.

use super::{Blocker, Cause, ObjectChange};
use crate::engine::Environment;
use crate::model::{Budget, Place, Subject, TraceState};

/// The first that is in a file of: the place that a remedy gives, a budget's number, and the object itself.
fn place_of(
    object: &Subject,
    of_remedy: Option<&Place>,
    environment: &Environment,
) -> Option<Place> {
    let (traces, inventory) = (environment.traced.traces()?, &environment.inventory);
    let number = inventory
        .budget(object)
        .map(|id| &inventory.budgets[id].limit_at);
    let places = [
        of_remedy,
        number,
        traces.get(object).and_then(|trace| trace.place.as_ref()),
    ];
    places
        .into_iter()
        .flatten()
        .find(|place| place.file().is_some())
        .cloned()
}

pub fn locate_change(change: &mut ObjectChange, environment: &Environment) {
    change.place = place_of(&change.object, change.place.as_ref(), environment);
}

/// It does nothing unless the cluster is traced.
pub fn locate(blocker: &mut Blocker, environment: &Environment) {
    let Some(traces) = environment.traced.traces() else {
        return;
    };
    let budget = blocker.budgets.first().filter(|_| {
        !matches!(
            blocker.cause,
            Cause::ReplacementUnschedulable | Cause::ReplacementRefused
        )
    });
    let budget =
        budget.map(|name| Subject::new(Budget::KIND, blocker.workload.namespace.as_deref(), name));
    let at_fault = budget.as_ref().unwrap_or(&blocker.workload);
    let trace = traces.get(at_fault);
    blocker.place = place_of(at_fault, blocker.remedy.place.as_deref(), environment);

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
