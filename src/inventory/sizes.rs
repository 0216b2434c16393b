//! A workload's sizes: its ScaledObject's range, else its HPA's, else its replicas.

use std::collections::BTreeMap;

use super::{find, targets};
use crate::model::{Autoscaler, Baseline, ScaledBy, Sizes, Str, Workload};

/// `surges` holds each EvictionAutoScaler's namespace, target and lasting size.
pub(super) fn apply(workloads: &mut [Workload], autoscalers: &[Autoscaler], surges: &[(Option<Str>, Str, u32)]) {
    let mut by_workload: BTreeMap<usize, Vec<&Autoscaler>> = BTreeMap::new();
    for scaler in autoscalers {
        for index in targets(workloads, scaler.meta.key_of(&scaler.target)) {
            by_workload.entry(index).or_default().push(scaler);
        }
    }
    for (index, scalers) in by_workload {
        scale(&mut workloads[index], scalers);
    }
    for (namespace, name, size) in surges {
        let Some(index) = find(workloads, (namespace.as_deref(), name, "Deployment")) else { continue };
        let workload = &mut workloads[index];
        if matches!(workload.baseline, Baseline::Lost(_)) {
            workload.baseline = Baseline::Restored("eviction-autoscaler");
            let max = if workload.scaled_by.is_some() { workload.sizes.max.max(*size) } else { *size };
            workload.sizes = Sizes { min: *size, max };
        }
    }
}

fn scale(workload: &mut Workload, mut scalers: Vec<&Autoscaler>) {
    let is_keda = |scaler: &&Autoscaler| scaler.meta.kind == "ScaledObject";
    if scalers.iter().any(is_keda) {
        // eviction-autoscaler will not surge a workload that KEDA and an HPA of the user's both scale.
        workload.can_surge &= scalers
            .iter()
            .all(|scaler| is_keda(scaler) || scaler.meta.labels.get("scaledobject.keda.sh/name").is_some());
        scalers.retain(is_keda);
    }
    let Some(lowest) = scalers.iter().min_by_key(|scaler| scaler.sizes.min) else { return };
    let range = scalers.iter().fold(lowest.sizes, |range, scaler| range.union(scaler.sizes));
    // With a namespace unset on one side, the autoscaler may not apply, and the budget must hold either way.
    let is_certain = scalers.iter().any(|scaler| scaler.meta.namespace == workload.meta.namespace);
    workload.sizes = if is_certain { range } else { range.union(workload.sizes) };
    workload.baseline = scalers
        .iter()
        .map(|scaler| scaler.baseline)
        .find(|baseline| matches!(baseline, Baseline::Lost(_)))
        .unwrap_or(lowest.baseline);
    let title = format!("{} {}", lowest.meta.kind, lowest.meta.name);
    workload.scaled_by =
        Some(Box::new(ScaledBy { title, min_at: lowest.min_at.clone(), max_at: lowest.max_at.clone() }));
}
