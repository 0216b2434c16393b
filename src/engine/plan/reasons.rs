//! Says in one line what changes in a budget, and why.

use crate::config::{SetBy, Settings};
use crate::engine::environment::StoredBudget;
use crate::engine::policy::strategy::{self, Basis};
use crate::engine::policy::{Amendment, Analysis, Cause, Certain, Generated};
use crate::model::names::qualified;
use crate::model::{Certainty, Limit, Sizes, Workload};

/// The earlier size is not searched for above this `minAvailable`.
const LARGEST_COUNT_TRIED: u32 = 10_000;

pub fn created(workload: &Workload, generated: &Generated) -> String {
    if let Some(group) = generated.group_name() {
        let group = qualified(workload.meta.namespace(), group);
        return format!("{group}: {}, for the whole group", plain(generated.limit));
    }
    format!(
        "{}: {}, {}",
        workload.meta,
        plain(generated.limit),
        for_size(workload)
    )
}

fn for_size(workload: &Workload) -> String {
    match workload.certainty() {
        Certainty::Likely(reason) => format!("for any size, since {reason}"),
        _ => format!("for {}", workload.replicas()),
    }
}

pub fn updated(
    workload: &Workload,
    settings: &Settings,
    generated: &Generated,
    old: Option<Limit>,
) -> String {
    let (meta, new) = (&workload.meta, generated.limit);
    let Some(old) = old.filter(|old| *old != new) else {
        return format!(
            "{meta}: {} stays; the selector or other fields change",
            plain(new)
        );
    };

    let cause = if let Basis::Explicit(by) = generated.basis {
        format!("set by {by}")
    } else if let Some(size) = earlier_size(old, workload, settings) {
        format!("replicas {size} → {}", workload.sizes)
    } else {
        for_size(workload)
    };
    format!("{meta}: {}, {cause}", from_to(old, new))
}

pub fn commented(workload: &Workload) -> String {
    format!(
        "{}: only comments change, which record where its workload is",
        workload.meta
    )
}

pub fn amended(budget: &StoredBudget, amendment: &Amendment) -> String {
    let change = match budget.limit.zip(amendment.limit) {
        Some((old, new)) => format!(
            "{}, since its workload is not seen and may have any size",
            from_to(old, new)
        ),
        None => "it is kept, but stops selecting pods that have a budget of their own".to_owned(),
    };
    format!("{}: {change}", workload_of(budget))
}

pub fn deleted(analysis: &Analysis, budget: &StoredBudget, cause: Cause) -> String {
    let is_own = |id| analysis.workload(id).meta.key() == budget.workload_key();
    let reason = match cause {
        Cause::Replaced(id) if is_own(id) => match analysis.budget_for(id) {
            Some(generated) => format!("its budget moves to {}", generated.path),
            None => analysis.reason(id),
        },
        Cause::Replaced(id) => {
            format!(
                "it selects the pods of {}, which has another budget",
                analysis.workload(id).meta.title()
            )
        }
        Cause::NotNeeded(id) => analysis.reason(id),
        Cause::NamespaceGone | Cause::WorkloadGone => {
            format!("its {} is no longer seen", budget.workload.kind)
        }
        Cause::Blocks => {
            "it is out of date, and allows no eviction of the pods that it selects".to_owned()
        }
    };
    format!("{}: {reason}", workload_of(budget))
}

fn workload_of(budget: &StoredBudget) -> String {
    qualified(budget.namespace.as_deref(), &budget.workload.name)
}

/// For a hand-written budget, which may have had no number.
pub fn new_limit(old: Option<Limit>, new: Limit) -> String {
    old.map_or(plain(new), |old| from_to(old, new))
}

/// "minAvailable 2".
fn plain(limit: Limit) -> String {
    format!("{} {}", limit.field(), limit.amount())
}

/// "minAvailable 2 → 3", or "minAvailable 2 → maxUnavailable 25%".
fn from_to(old: Limit, new: Limit) -> String {
    if old.field() == new.field() {
        format!("{} → {}", plain(old), new.amount())
    } else {
        format!("{} → {}", plain(old), plain(new))
    }
}

/// A budget does not record the size that it was made for. Under the built-in settings that size
/// can be worked back, if exactly one size gives the old limit.
fn earlier_size(old: Limit, workload: &Workload, settings: &Settings) -> Option<u32> {
    let set_by = [
        settings.strategy.by,
        settings.tolerate.by,
        settings.field.by,
    ];
    let (count, certain) = (old.min_count()?, Certain::of(workload)?);
    if set_by != [SetBy::BuiltIn; 3] || count >= LARGEST_COUNT_TRIED {
        return None;
    }

    // The built-in strategy keeps at least half of the pods.
    let mut sizes = (count..=count * 2).filter(|size| {
        let limit = strategy::limit_at(Sizes::fixed(*size), certain, settings);
        limit.is_some_and(|(limit, _)| limit == old)
    });
    match (sizes.next(), sizes.next()) {
        (Some(only), None) => Some(only),
        _ => None,
    }
}
