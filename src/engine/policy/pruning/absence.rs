//! Whether a workload that was not seen is really gone.

use super::Hold;
use crate::engine::environment::{Environment, Search, StoredBudget};
use crate::model::{Doubt, Gap, Pruned, Record, RootName};

/// Why the workload may still exist; `None` if the run has shown that it does not.
pub fn doubt(
    environment: &Environment,
    budget: &StoredBudget,
    record: Option<&Record>,
) -> Option<Hold> {
    let search = &environment.search;
    if let Some(Record { area, root, .. }) = record {
        if !search.covers(area) {
            return Some(Hold::OutsideRun(area.clone()));
        }
        if let Some(root) = root
            .as_ref()
            .filter(|root| !is_read_or_gone(environment, root))
        {
            return Some(Hold::RootNotRead(root.clone()));
        }
    }

    let root = record.and_then(|record| record.root.as_ref());
    if search.is_dump {
        return Some(Hold::NotInDump);
    }
    if search.excludes(budget.workload_key()) {
        return Some(Hold::Excluded);
    }
    if let Some(path) = search.stray_with(budget, root) {
        return Some(Hold::InNoEnvironment(path.to_owned()));
    }
    if let Some(hold) = doubt_about_roots(search, record) {
        return Some(hold);
    }
    if environment
        .hidden_sources(budget.namespace.as_deref())
        .next()
        .is_some()
        || search.unlisted_kinds.contains(&budget.workload.kind)
    {
        return Some(Hold::NotVisible);
    }

    let has_seen_all = search.is_whole && all_gaps(environment).all(|gap| !gap.hides_objects());
    (record.is_none() && !has_seen_all).then_some(Hold::NoRecord)
}

/// Only a cluster can show that, since a repo need not declare its namespaces.
pub fn is_namespace_gone(environment: &Environment, budget: &StoredBudget) -> bool {
    let namespaces = &environment.inventory.namespaces;
    let namespace = budget
        .namespace
        .as_ref()
        .and_then(|name| namespaces.get(name));
    environment.is_cluster
        && !environment.search.is_dump
        && namespace.is_none_or(|namespace| namespace.terminating)
}

fn all_gaps(environment: &Environment) -> impl Iterator<Item = &Gap> {
    let own = environment.inventory.gaps.iter();
    own.chain(&environment.search.hub_gaps)
}

fn is_read_or_gone(environment: &Environment, root: &RootName) -> bool {
    let hides_it = |gap: &Gap| match root {
        _ if gap.root() == Some(root) => gap.hides_objects(),
        // A deployer is an object too, and may itself come from a source that is not visible.
        RootName::Deployer(deployer) => {
            gap.namespace().is_some()
                && gap.probably_hides(deployer.namespace.as_deref())
                && !environment.search.deployers.contains(root)
        }
        _ => false,
    };
    !environment.search.skipped_roots.contains(root) && !all_gaps(environment).any(hides_it)
}

/// Whether the root that the workload came from, or any other, may still run it.
fn doubt_about_roots(search: &Search, record: Option<&Record>) -> Option<Hold> {
    let root = record.and_then(|record| record.root.as_ref());
    let own = || {
        search
            .roots
            .iter()
            .filter(|it| root.is_some() && it.name.as_ref() == root)
    };
    let is_gone =
        matches!(root, Some(name @ RootName::Deployer(_)) if !search.deployers.contains(name));
    let is_left_running = match record.map_or(Pruned::Always, |record| record.pruned) {
        Pruned::Always => false,
        Pruned::UnlessRootGoes => is_gone,
        Pruned::Never => true,
    };
    if is_left_running || own().any(|it| it.keeps_removed) {
        return Some(Hold::NotPruned);
    }

    // A deployer that is gone from git may live on in the cluster, under one that is suspended.
    let lag = || {
        search
            .doubts()
            .find(|doubt| is_gone && doubt.cause.means_lag())
    };
    let doubt = Doubt::gravest(own().flat_map(|it| &it.doubts))
        .or_else(|| search.hiding_doubt())
        .or_else(lag)?;
    Some(match root {
        Some(root) if doubt.cause.is_passing() => Hold::RootNotRead(root.clone()),
        _ => Hold::NotCertain(doubt.reason.clone()),
    })
}
