//! Workloads that an operator makes from a custom resource.

use std::collections::HashMap;

use super::{Duplicate, Workloads};
use crate::model::{
    Autoscaler, Declared, Exemption, Meta, Reference, SizeSource, Subject, Workload,
};

/// Marks the workloads that the cluster's provider or another controller looks after.
pub(super) fn exempt_those_of_others(workloads: &mut Workloads) {
    for workload in workloads.iter_mut() {
        workload.exemption = exemption(&workload.meta);
    }
}

fn exemption(meta: &Meta) -> Option<Exemption> {
    if meta.place.is_live() && meta.namespace() == Some("kube-system") {
        return Some(Exemption::System);
    }

    let owner = meta.controller.as_ref()?;
    let is_exempt = meta.kind == "ReplicaSet" || (meta.place.is_live() && !owner.is_built_in());
    is_exempt.then(|| Exemption::Controlled(format!("{} {}", owner.kind, owner.name).into()))
}

/// Of two definitions of a resource, one that gives no size is more likely a patch than the one that counts.
pub(super) fn doubt_patches(declared: &mut [Declared], duplicates: &[Duplicate]) {
    for it in declared.iter_mut().filter(|it| it.omits_size) {
        if duplicates
            .iter()
            .any(|other| other.kept.key() == it.workload.meta.key())
        {
            it.workload.size_source = SizeSource::Unknown(
                "its resource is defined twice, and the later one may be a patch",
            );
        }
    }
}

/// An autoscaler may target a custom resource. It then scales the workload that the resource's
/// definition says, or else the only one.
pub(super) fn retarget_autoscalers(autoscalers: &mut Vec<Autoscaler>, declared: &[Declared]) {
    let mut by_resource = HashMap::<(Option<&str>, &Reference), Vec<&Declared>>::new();
    for made in declared {
        if let Some(resource) = made.workload.made_from.as_deref() {
            let key = (made.workload.meta.namespace(), resource);
            by_resource.entry(key).or_default().push(made);
        }
    }

    autoscalers.retain_mut(|autoscaler| {
        let Some(made) = by_resource.get(&(autoscaler.meta.namespace(), &autoscaler.target)) else {
            return true;
        };
        let scaled = made
            .iter()
            .copied()
            .find(|it| it.is_autoscaled.unwrap_or(made.len() == 1));
        if let Some(Declared { workload, .. }) = scaled {
            autoscaler.target = Reference {
                kind: workload.meta.kind.clone(),
                name: workload.meta.name.clone(),
            };
        }
        scaled.is_some()
    });
}

/// For each real workload that a declared one stands for, that declared one.
pub(super) type StandIns = HashMap<Subject, Reference>;

/// Adds the workloads that custom resources declare. Where the source also shows the workload
/// itself, as a cluster does, the two become one, so that it gets one budget.
pub(super) fn add_declared(workloads: &mut Workloads, declared: Vec<Declared>) -> StandIns {
    let (mut unseen, mut stand_ins) = (Vec::new(), StandIns::new());

    for Declared {
        mut workload,
        operator_budget,
        matches_by_labels,
        ..
    } in declared
    {
        workload.exemption = (workload
            .exemption
            .take()
            .or_else(|| exemption(&workload.meta)))
        .or(operator_budget.map(Exemption::OperatorBudget));
        if matches_by_labels {
            stand_ins.extend(matched_by_labels(workloads, &workload));
        }

        let Some(id) = workloads.find(workload.meta.key()) else {
            unseen.push(workload);
            continue;
        };
        let seen = &mut workloads[id];
        inherit_settings(seen, &workload);
        seen.sizes = workload.sizes;
        seen.replicas_at = workload.replicas_at;
        seen.exemption = workload.exemption;
        seen.roles = workload.roles;
        if let Some(doubt) = &workload.meta.doubt {
            seen.meta.add_doubt(doubt);
        }
        if workload.size_source.is_unknown() {
            seen.size_source = workload.size_source;
        }
    }

    if !stand_ins.is_empty() {
        workloads.retain(|workload| !stand_ins.contains_key(&(&workload.meta).into()));
    }
    workloads.add(unseen);
    stand_ins
}

fn matched_by_labels(workloads: &Workloads, declared: &Workload) -> Vec<(Subject, Reference)> {
    let in_namespace = workloads.of_namespace(declared.meta.namespace());
    let is_part = |it: &&Workload| {
        it.class.takes_budget()
            && it.meta.controller.is_some()
            && it.meta.key() != declared.meta.key()
            && declared.selector.matches(&it.labels)
    };
    let whole = Reference {
        kind: declared.meta.kind.clone(),
        name: declared.meta.name.clone(),
    };
    in_namespace
        .filter(is_part)
        .map(|it| ((&it.meta).into(), whole.clone()))
        .collect()
}

/// Gives a workload the annotations of what it is made from. Its own annotations still win.
pub(super) fn inherit_settings(workload: &mut Workload, from: &Workload) {
    workload.made_from.clone_from(&from.made_from);
    workload.kind_settings.clone_from(&from.kind_settings);

    let mut inherited = from.meta.annotations.clone();
    inherited.retain(|annotation| workload.meta.annotation(&annotation.key).is_none());
    workload.meta.annotations.extend(inherited);
}
