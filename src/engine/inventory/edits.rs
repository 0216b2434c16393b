//! Takes edits as made, so that a plan can report on what they leave.

use std::collections::HashSet;

use super::{BudgetId, Inventory, WorkloadId};
use crate::model::{Action, Edit, Subject};

impl Inventory {
    /// A budget to create is left out, since the next plan generates it again.
    pub fn apply<'e>(&mut self, edits: impl IntoIterator<Item = &'e Edit>) {
        let mut deleted = HashSet::new();
        for Edit { object, action } in edits {
            match action {
                Action::Replicas(count) => {
                    for id in self.sized_by(object) {
                        let sizes = &mut self.workloads[id].sizes;
                        *sizes = sizes.with_min(*count);
                    }
                }
                Action::Delete => deleted.extend([object.key()]),
                _ => {
                    if let Some(id) = self.budget(object) {
                        self.budgets[id].apply(action);
                    }
                }
            }
        }
        self.budgets
            .retain(|budget| !deleted.contains(&budget.meta.key()));
    }

    pub fn budget(&self, subject: &Subject) -> Option<BudgetId> {
        self.budgets
            .binary_search_by(|it| it.meta.key().cmp(&subject.key()))
            .ok()
    }

    /// The workloads whose size this object sets: itself, or those that it autoscales.
    pub fn sized_by(&self, object: &Subject) -> Vec<WorkloadId> {
        if let Some(id) = self.workloads.find(object.key()) {
            return vec![id];
        }
        let scaled = self.workloads.iter().filter(|(_, workload)| {
            workload
                .scaled_by
                .as_ref()
                .is_some_and(|it| it.autoscaler == *object)
        });
        scaled.map(|(id, _)| id).collect()
    }
}
