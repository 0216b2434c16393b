//! Tells a workload that has really shrunk to one pod from one whose autoscaler is out of sight.

use super::{Environment, StoredBudget};
use crate::engine::inventory::WorkloadId;
use crate::model::{Limit, Record, Workload};

pub const LOST_AUTOSCALER: &str = "its autoscaler may be in a source that this run did not read";

impl Environment {
    /// A workload with a budget once had two pods or more. If it now seems to have one, and its
    /// autoscaler could be somewhere that the run did not see, its size is unknown.
    pub fn doubt_lost_autoscalers(&mut self) {
        let mut doubted = Vec::new();
        for (_, file) in self.own_files() {
            for budget in &file.generated {
                doubted.extend(self.doubted_workload(budget, file.record.as_ref()));
            }
        }
        for id in doubted {
            self.inventory
                .workloads
                .set_size_unknown(id, LOST_AUTOSCALER);
        }
    }

    fn doubted_workload(
        &self,
        budget: &StoredBudget,
        record: Option<&Record>,
    ) -> Option<WorkloadId> {
        let id = self.inventory.workloads.find(budget.workload_key())?;
        if budget.is_for_group
            || !may_have_lost_autoscaler(&self.inventory.workloads[id], budget.limit)
        {
            return None;
        }

        let has_looked_everywhere = match record {
            Some(record) => self.search.covers(&record.area),
            None => self.search.is_whole,
        };
        let mut gaps = self.inventory.gaps.iter();
        let may_be_hidden = gaps.any(|gap| gap.may_hide(budget.namespace.as_deref()))
            || self.search.has_gap_of_any_namespace();
        (may_be_hidden || !has_looked_everywhere).then_some(id)
    }
}

fn may_have_lost_autoscaler(workload: &Workload, earlier_limit: Option<Limit>) -> bool {
    // Unless a setting asks otherwise, only a fixed size gets a whole-number `minAvailable`.
    let was_for_a_range = earlier_limit.is_some_and(|limit| limit.min_count().is_none());
    let has_one_pod = workload.sizes.max == 1 && workload.scaled_by.is_none();
    has_one_pod && workload.has_known_size() && (workload.omits_replicas || was_for_a_range)
}
