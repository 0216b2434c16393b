//! Applies what PriorityClasses, CRDs and ConfigMaps say about workloads.

use super::Workloads;
use crate::model::{
    Autoscaler, Exemption, Fact, Meta, ProportionalAutoscaler, Scale, SizeSource, Sizes, Statement,
};

pub(super) fn apply(workloads: &mut Workloads, facts: &[Fact]) {
    let is_negative = |class: &str| {
        facts
            .iter()
            .any(|it| it.meta.name == class && matches!(it.says, Statement::NegativePriority))
    };
    let scale_of = |wanted: &str| {
        facts.iter().find_map(|fact| match &fact.says {
            Statement::Scale { kind, has_scale } if kind == wanted => {
                Some(if *has_scale { Scale::Yes } else { Scale::No })
            }
            _ => None,
        })
    };

    for workload in workloads.iter_mut() {
        if workload
            .idle_priority_class
            .as_deref()
            .is_some_and(is_negative)
        {
            workload.exemption.get_or_insert(Exemption::Placeholder);
        }
        if workload.scale == Scale::Unknown {
            workload.scale = scale_of(&workload.meta.kind).unwrap_or(Scale::Unknown);
        }
    }
}

/// Its ConfigMap wins over its defaults. In a cluster there always is one, and it is never read.
pub(super) fn as_autoscaler(scaler: &ProportionalAutoscaler, facts: &[Fact]) -> Autoscaler {
    let namespace = scaler.namespace.clone().or(scaler.meta.namespace.clone());
    let is_its_own = |meta: &Meta| {
        Some(&meta.name) == scaler.config_map.as_ref()
            && (meta.namespace.is_none() || meta.namespace == namespace)
    };
    let configured = facts.iter().find_map(|fact| match fact.says {
        Statement::ProportionalSizes(sizes) if is_its_own(&fact.meta) => {
            Some((sizes, &fact.meta.place))
        }
        _ => None,
    });

    let place = &scaler.meta.place;
    let (known, place) =
        configured.unwrap_or((scaler.default_sizes.filter(|_| !place.is_live()), place));
    Autoscaler {
        meta: Meta {
            kind: "cluster-proportional-autoscaler".into(),
            namespace,
            ..scaler.meta.clone()
        },
        target: scaler.target.clone(),
        sizes: known.unwrap_or(Sizes::fixed(1)),
        size_source: match known {
            Some(_) => SizeSource::Declared,
            None => SizeSource::Unknown(
                "cluster-proportional-autoscaler takes its size from a ConfigMap that cannot be read here",
            ),
        },
        min_at: place.clone(),
        max_at: place.clone(),
    }
}
