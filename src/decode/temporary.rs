//! Undoes the sizes and limits that other controllers set for a while.

use super::field::Field;
use super::meta::annotation;
use crate::model::{Amount, Baseline, Limit};

/// A controller, and what to say when the size from before it is lost.
type Changer = (&'static str, &'static str);

const SURGER: Changer = ("eviction-autoscaler", "its size from before eviction-autoscaler's surge cannot be read");
const SURGED_TO: &str = "evictionSurgeReplicas";
const SURGED_FROM: &str = "eviction-autoscaler.azure.com/original-min-replicas";
const PINNED_FROM: &str = "eviction-autoscaler.azure.com/original-pdb-spec";
const DOWNSCALER: Changer = ("kube-downscaler", "its size from before kube-downscaler's night cannot be read");
const DOWNSCALED_FROM: &str = "downscaler/original-replicas";

fn count(text: &str) -> Option<u32> {
    text.parse::<i32>().ok().and_then(|count| count.try_into().ok())
}

/// The lasting value of a workload's `replicas`, or of an autoscaler's minimum.
pub fn lasting_size(root: &Field, size: u32, is_workload: bool) -> (u32, Baseline) {
    let restore = |original: Option<u32>, (by, why): Changer| {
        original.map_or((size, Baseline::Lost(why)), |size| (size, Baseline::Restored(by)))
    };
    if let Some(original) = annotation(root, DOWNSCALED_FROM) {
        return restore(count(&original), DOWNSCALER);
    }
    match annotation(root, SURGED_TO).map(|total| count(&total)) {
        None => (size, Baseline::Declared),
        // Someone rescaled it since the surge, so the size is their own.
        Some(Some(total)) if is_workload && total != size => (size, Baseline::Declared),
        Some(_) => {
            let original = annotation(root, SURGED_FROM).and_then(|text| count(&text));
            restore(original.filter(|&original| original > 0 || !is_workload), SURGER)
        }
    }
}

/// A budget's limit from before it was pinned for a drain or lowered for the night.
pub fn lasting_limit(root: &Field, limit: Option<Limit>) -> Option<Limit> {
    let pinned = annotation(root, PINNED_FROM).and_then(|json| {
        let spec: serde_json::Value = serde_json::from_str(&json).ok()?;
        let amount = |key: &str| spec[key].to_string().trim_matches('"').parse::<Amount>().ok();
        amount("minAvailable").map(Limit::MinAvailable).or(amount("maxUnavailable").map(Limit::MaxUnavailable))
    });
    let downscaled = || match (annotation(root, DOWNSCALED_FROM)?.parse().ok()?, limit?) {
        (amount, Limit::MinAvailable(_)) => Some(Limit::MinAvailable(amount)),
        (amount, Limit::MaxUnavailable(_)) => Some(Limit::MaxUnavailable(amount)),
    };
    pinned.or_else(downscaled).or(limit)
}
