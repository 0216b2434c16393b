//! Settles which environments count for a command that needs just one, so that such a command keeps
//! writing to the same place as more of a repo becomes visible.

use std::collections::HashSet;

use super::split::Group;
use crate::model::{Role, Subject};
use crate::source::Found;
use crate::source::repo::search::unnamed_chart;

/// Adds the groups to the environments that entries, charts and helmfiles gave.
pub fn add_groups(groups: Vec<Group>, environments: &mut Vec<Found>, has_previews: bool) {
    let mut rest: Vec<Found> = groups.into_iter().map(Found::from).collect();
    if has_previews || environments.iter().any(is_real) {
        set_remainders_apart(&mut rest, environments);
    }
    join_if_one_cluster(environments, &rest);
    environments.append(&mut rest);
}

fn is_real(found: &Found) -> bool {
    found.role < Role::Example
}

/// What is not visible beside the only entry may well belong to it, and so must keep it from pruning.
fn set_remainders_apart(rest: &mut Vec<Found>, environments: &mut [Found]) {
    let mut real: Vec<&mut Found> = environments.iter_mut().filter(|it| is_real(it)).collect();
    let remainders: Vec<Found> = rest
        .extract_if(.., |it| is_real(it) && !it.may_need_budgets())
        .collect();
    for found in remainders {
        let found = Found {
            role: Role::Remainder,
            paths: Vec::new(),
            ..found
        };
        match &mut real[..] {
            [only] => only.absorb(found),
            _ => rest.push(found),
        }
    }
}

/// One helmfile beside some manifests is one cluster, unless they have a workload in common.
fn join_if_one_cluster(environments: &mut [Found], rest: &[Found]) {
    let mut real = environments.iter_mut().filter(|it| is_real(it));
    let mut others = rest.iter().filter(|it| is_real(it));
    if let (Some(only), None, Some(other), None) =
        (real.next(), real.next(), others.next(), others.next())
        && (only.destination.is_none() || !only.charts.is_empty())
        && HashSet::<Subject>::from_iter(only.workloads()).is_disjoint(&other.workloads().collect())
    {
        only.name.clone_from(&other.name);
    }
}

/// Tells each environment what the others hold that it may once have had, so that none of its
/// budgets is deleted because a workload has been sorted into another.
pub fn relate(environments: &mut [Found], previews: &[Found]) {
    let is_sorted_out = |found: &&Found| found.role == Role::Example;
    let sorted_out: Vec<(Role, Subject)> = environments
        .iter()
        .filter(is_sorted_out)
        .flat_map(|it| it.workloads().map(|workload| (it.role, workload)))
        .collect();

    for found in environments {
        let of_later_roles = sorted_out.iter().filter(|(role, _)| *role > found.role);
        found
            .set_aside
            .extend(of_later_roles.map(|(_, workload)| workload.clone()));
        found
            .hub_gaps
            .extend(previews.iter().map(|it| unnamed_chart(&it.name)));
    }
}
