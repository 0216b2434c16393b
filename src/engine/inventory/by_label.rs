//! Lists workloads by their labels, so that no selector is tried against a whole namespace.

use std::ops::Range;

use foldhash::HashMap;

use super::{WorkloadId, Workloads};

/// A range of ids, such as the workloads of one namespace.
pub type Scope = Range<WorkloadId>;

/// For each label key and value, a list of workloads in ascending order.
#[derive(Default)]
pub struct ByLabel<'a>(HashMap<&'a str, HashMap<&'a str, Vec<WorkloadId>>>);

impl<'a> ByLabel<'a> {
    /// Each workload under every label of its pods.
    pub fn of_pods(workloads: &'a Workloads) -> Self {
        let mut all = Self::default();
        for (id, workload) in workloads.iter() {
            for (key, value) in workload.label_sets().flat_map(|labels| labels.iter()) {
                all.add(key, value, id);
            }
        }
        all
    }

    pub fn add(&mut self, key: &'a str, value: &'a str, id: WorkloadId) {
        let ids = self.0.entry(key).or_default().entry(value).or_default();
        if ids.last() != Some(&id) {
            ids.push(id);
        }
    }

    pub fn get(&self, key: &str, value: &str, scope: &Scope) -> &[WorkloadId] {
        let Some(ids) = self.0.get(key).and_then(|values| values.get(value)) else {
            return &[];
        };
        let start = ids.partition_point(|id| *id < scope.start);
        let end = ids.partition_point(|id| *id < scope.end);
        &ids[start..end]
    }
}
