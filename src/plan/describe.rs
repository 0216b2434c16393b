//! Says in one line what changed in a budget, and why.

use crate::config::{SetBy, Settings};
use crate::model::{Limit, Sizes, Workload};
use crate::policy::Generated;
use crate::policy::strategy::{self, Basis};

/// "minAvailable 2".
fn plain(limit: Limit) -> String {
    format!("{} {}", limit.field(), limit.amount())
}

/// "minAvailable 2 → 3", or "minAvailable 2 → maxUnavailable 25%".
pub fn step(old: Limit, new: Limit) -> String {
    format!("{} → {}", plain(old), if old.field() == new.field() { new.amount().to_string() } else { plain(new) })
}

pub fn created(workload: &Workload, generated: &Generated) -> String {
    format!("{}: {}, for {}", workload.meta, plain(generated.limit), workload.replicas())
}

pub fn updated(workload: &Workload, settings: &Settings, generated: &Generated, old: Option<Limit>) -> String {
    let Some(old) = old.filter(|old| *old != generated.limit) else {
        return format!("{}: {} stays; the selector or other fields change", workload.meta, plain(generated.limit));
    };
    let cause = match (generated.basis, earlier_size(old, workload, settings)) {
        (Basis::Explicit(by), _) => format!("set by {by}"),
        (_, Some(size)) => format!("replicas {size} → {}", workload.sizes),
        _ => format!("for {}", workload.replicas()),
    };
    format!("{}: {}, {cause}", workload.meta, step(old, generated.limit))
}

/// A budget does not record the size that it was made for. Under the built-in settings, it can be
/// told where exactly one size gives that limit.
fn earlier_size(old: Limit, workload: &Workload, settings: &Settings) -> Option<u32> {
    let is_built_in = [settings.strategy.by, settings.tolerate.by, settings.field.by] == [SetBy::BuiltIn; 3];
    let count = old.min_count().filter(|&count| is_built_in && count < 10_000)?;
    let gives_old =
        |size: &u32| strategy::limit_at(Sizes::fixed(*size), workload, settings).is_some_and(|(limit, _)| limit == old);
    let mut sizes = (count..=count * 2).filter(gives_old);
    sizes.next().filter(|_| sizes.next().is_none())
}
