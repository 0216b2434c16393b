//! A workload's sizes: its range under KEDA, else under another autoscaler, else its replicas.

use std::collections::BTreeMap;

use super::{WorkloadId, Workloads};
use crate::model::{
    Autoscaler, DoubtCause, EvictionAutoScaler, ScaledBy, SizeSource, Sizes, Workload,
};

/// KEDA puts this label on the HPA that it makes for a ScaledObject.
const MADE_BY_KEDA: &str = "scaledobject.keda.sh/name";

pub(super) fn apply_autoscalers(workloads: &mut Workloads, autoscalers: &[Autoscaler]) {
    let mut by_workload: BTreeMap<WorkloadId, Vec<&Autoscaler>> = BTreeMap::new();
    for autoscaler in autoscalers {
        for id in workloads.targets(autoscaler.meta.key_of(&autoscaler.target)) {
            by_workload.entry(id).or_default().push(autoscaler);
        }
    }
    for (id, autoscalers) in by_workload {
        scale(&mut workloads[id], autoscalers);
    }
}

fn scale(workload: &mut Workload, mut autoscalers: Vec<&Autoscaler>) {
    let is_keda = |autoscaler: &&Autoscaler| autoscaler.meta.kind.ends_with("ScaledObject");
    if autoscalers.iter().any(is_keda) {
        // eviction-autoscaler will not surge a workload that both KEDA and the user's own HPA scale.
        workload.can_surge &= autoscalers
            .iter()
            .all(|it| is_keda(it) || it.meta.labels.get(MADE_BY_KEDA).is_some());
        autoscalers.retain(is_keda);
    }
    let Some(lowest) = autoscalers
        .iter()
        .min_by_key(|autoscaler| autoscaler.sizes.min)
    else {
        return;
    };

    let mut sizes = lowest.sizes;
    for autoscaler in &autoscalers {
        sizes = sizes.union(autoscaler.sizes);
    }
    // If one side names no namespace, the autoscaler may not apply. The budget must then hold at
    // the workload's own size too.
    let surely_applies = autoscalers
        .iter()
        .any(|autoscaler| autoscaler.meta.namespace == workload.meta.namespace);
    workload.sizes = if surely_applies {
        sizes
    } else {
        sizes.union(workload.sizes)
    };

    let unknown = autoscalers
        .iter()
        .find(|autoscaler| autoscaler.size_source.is_unknown());
    if surely_applies || unknown.is_some() || !workload.size_source.is_unknown() {
        workload.size_source = unknown.unwrap_or(lowest).size_source;
    }
    // People have their deployer ignore `replicas` just because an autoscaler sets it.
    if surely_applies && workload.meta.doubt_cause() == Some(DoubtCause::IgnoredField) {
        workload.meta.doubt = None;
    }
    for doubt in autoscalers
        .iter()
        .filter_map(|autoscaler| autoscaler.meta.doubt.as_ref())
    {
        workload.meta.add_doubt(doubt);
    }
    workload.scaled_by = Some(Box::new(ScaledBy {
        autoscaler: (&lowest.meta).into(),
        min_at: lowest.min_at.clone(),
        max_at: lowest.max_at.clone(),
    }));
}

/// A Deployment in a surge may not record its usual size, but its EvictionAutoScaler does.
pub(super) fn undo_surges(workloads: &mut Workloads, scalers: &[EvictionAutoScaler]) {
    for scaler in scalers {
        let key = scaler
            .meta
            .key_in_namespace("Deployment", &scaler.deployment);
        let Some(id) = workloads.find(key) else {
            continue;
        };
        let workload = &mut workloads[id];
        if !workload.size_source.is_unknown() {
            continue;
        }

        let min = scaler.usual_size;
        let max = match workload.scaled_by {
            Some(_) => workload.sizes.max.max(min),
            None => min,
        };
        workload.sizes = Sizes { min, max };
        workload.size_source = SizeSource::Restored("eviction-autoscaler");
    }
}
