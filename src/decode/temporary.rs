//! Undoes the sizes and limits that other controllers set for a while.
//!
//! eviction-autoscaler adds pods during a drain, and kube-downscaler removes them for the night.
//! Both record what they changed in annotations.

use super::field::Field;
use super::meta::annotation;
use crate::model::{Amount, Limit, SizeSource};

/// eviction-autoscaler's annotations: the size that it surged to, the size before that, and a
/// budget's `spec` from before it was pinned.
const SURGED_TO: &str = "evictionSurgeReplicas";
const SURGED_FROM: &str = "eviction-autoscaler.azure.com/original-min-replicas";
const PINNED_FROM: &str = "eviction-autoscaler.azure.com/original-pdb-spec";
/// kube-downscaler's annotation, for the original size or the original limit.
const DOWNSCALED_FROM: &str = "downscaler/original-replicas";

/// A controller that changes sizes for a while.
struct Controller {
    name: &'static str,
    /// The reason to give when its record of the original size cannot be read.
    unknown_reason: &'static str,
}

const EVICTION_AUTOSCALER: Controller = Controller {
    name: "eviction-autoscaler",
    unknown_reason: "its size from before eviction-autoscaler's surge cannot be read",
};

const KUBE_DOWNSCALER: Controller = Controller {
    name: "kube-downscaler",
    unknown_reason: "its size from before kube-downscaler's night cannot be read",
};

impl Controller {
    fn restore(&self, original: Option<u32>, current: u32) -> (u32, SizeSource) {
        match original {
            Some(original) => (original, SizeSource::Restored(self.name)),
            None => (current, SizeSource::UnknownForNow(self.unknown_reason)),
        }
    }
}

/// The usual value of a workload's `replicas`.
pub fn usual_replicas(root: &Field, current: u32) -> (u32, SizeSource) {
    if let Some(restored) = undo_downscaling(root, current) {
        return restored;
    }
    let Some(surged_to) = annotation(root, SURGED_TO) else {
        return (current, SizeSource::Declared);
    };
    // Someone has rescaled the workload since the surge, so the current size is what they want.
    if parse_count(&surged_to).is_some_and(|surged_to| surged_to != current) {
        return (current, SizeSource::Declared);
    }

    // A workload with no pods would not have been surged, so a record of 0 is not its size.
    let original = size_before_surge(root).filter(|&size| size > 0);
    EVICTION_AUTOSCALER.restore(original, current)
}

/// The usual value of an autoscaler's minimum.
pub fn usual_minimum(root: &Field, current: u32) -> (u32, SizeSource) {
    if let Some(restored) = undo_downscaling(root, current) {
        return restored;
    }
    if annotation(root, SURGED_TO).is_none() {
        return (current, SizeSource::Declared);
    }
    EVICTION_AUTOSCALER.restore(size_before_surge(root), current)
}

/// A budget's limit from before it was pinned for a drain or lowered for the night.
pub fn usual_limit(root: &Field, current: Option<Limit>) -> Option<Limit> {
    limit_before_pinning(root)
        .or_else(|| limit_before_downscaling(root, current?))
        .or(current)
}

fn undo_downscaling(root: &Field, current: u32) -> Option<(u32, SizeSource)> {
    let original = annotation(root, DOWNSCALED_FROM)?;
    Some(KUBE_DOWNSCALER.restore(parse_count(&original), current))
}

fn size_before_surge(root: &Field) -> Option<u32> {
    parse_count(&annotation(root, SURGED_FROM)?)
}

fn limit_before_pinning(root: &Field) -> Option<Limit> {
    let spec: serde_json::Value = serde_json::from_str(&annotation(root, PINNED_FROM)?).ok()?;
    let min = parse_amount(&spec["minAvailable"]).map(Limit::MinAvailable);
    let max = parse_amount(&spec["maxUnavailable"]).map(Limit::MaxUnavailable);
    min.or(max)
}

/// kube-downscaler records only the number, which belongs to the field that the budget still has.
fn limit_before_downscaling(root: &Field, current: Limit) -> Option<Limit> {
    let amount = annotation(root, DOWNSCALED_FROM)?.parse().ok()?;
    Some(match current {
        Limit::MinAvailable(_) => Limit::MinAvailable(amount),
        Limit::MaxUnavailable(_) => Limit::MaxUnavailable(amount),
    })
}

/// Kubernetes holds a number of pods in an `int32`.
fn parse_count(text: &str) -> Option<u32> {
    let count: i32 = text.parse().ok()?;
    count.try_into().ok()
}

fn parse_amount(value: &serde_json::Value) -> Option<Amount> {
    value.to_string().trim_matches('"').parse().ok()
}
