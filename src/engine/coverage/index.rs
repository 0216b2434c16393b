//! Finds the workloads that a selector matches, without trying every one.

use std::borrow::Cow;
use std::collections::BTreeSet;

use super::Share;
use crate::engine::inventory::{ByLabel, Scope, WorkloadId, Workloads};
use crate::model::{Class, Exemption, JOB_INDEX, Requirement, Selector, Workload};

pub struct PodIndex<'a> {
    pub workloads: &'a Workloads,
    /// Each workload under every label of its pods.
    by_pod_label: ByLabel<'a>,
    /// Each workload under the rarest label of its own selector.
    by_selector_label: ByLabel<'a>,
}

impl<'a> PodIndex<'a> {
    pub fn new(workloads: &'a Workloads) -> Self {
        let by_pod_label = ByLabel::of_pods(workloads);
        let mut by_selector_label = ByLabel::default();
        for (id, workload) in workloads.iter() {
            let rarest = required_labels(&workload.selector)
                .min_by_key(|(key, value)| by_pod_label.get(key, value, &workloads.all()).len());
            if let Some((key, value)) = rarest {
                by_selector_label.add(key, value, id);
            }
        }

        Self {
            workloads,
            by_pod_label,
            by_selector_label,
        }
    }

    /// The workloads in `scope` that the selector matches, and which of their pods.
    pub fn select<'s>(
        &'s self,
        selector: &'s Selector,
        scope: Scope,
    ) -> impl Iterator<Item = (WorkloadId, Share)> + 's {
        let candidates = self.candidates(selector.requirements(), scope);
        (0..candidates.len()).filter_map(move |position| {
            let id = candidates[position];
            let workload = &self.workloads[id];
            // Its pods are those of its Rollout, which is matched in its place.
            if matches!(workload.exemption, Some(Exemption::TemplateFor(_))) {
                return None;
            }
            Some((id, Share::of(selector, workload)?))
        })
    }

    /// The workloads that may meet all the requirements: those that meet the rarest of them.
    pub fn candidates<'r>(
        &self,
        requirements: impl IntoIterator<Item = &'r Requirement>,
        scope: Scope,
    ) -> Cow<'_, [WorkloadId]> {
        let rarest = requirements
            .into_iter()
            .filter_map(|requirement| self.lists_for(requirement, &scope))
            .min_by_key(|lists| lists.iter().map(|ids| ids.len()).sum::<usize>());

        match rarest.as_deref() {
            None => (scope.start.index()..scope.end.index())
                .map(WorkloadId::new)
                .collect(),
            Some([only]) => Cow::Borrowed(*only),
            Some(lists) => BTreeSet::from_iter(lists.concat()).into_iter().collect(),
        }
    }

    /// For each value that the requirement allows, the workloads that have it. `None` if the index
    /// cannot tell: the requirement lists no values, or is about a label that differs by pod.
    fn lists_for(&self, requirement: &Requirement, scope: &Scope) -> Option<Vec<&[WorkloadId]>> {
        let key = requirement.key.as_str();
        if Class::StatefulSet.added_labels().contains(&key) || key == JOB_INDEX {
            return None;
        }
        let values = requirement.required_values()?.iter();
        Some(
            values
                .map(|value| self.by_pod_label.get(key, value, scope))
                .collect(),
        )
    }

    /// The workloads whose own selector is a part of this one.
    pub fn with_selector_within(&self, selector: &Selector, scope: Scope) -> Vec<WorkloadId> {
        let is_within = |id: &WorkloadId| {
            let own = self.workloads[*id].selector.requirements();
            own.iter()
                .all(|requirement| selector.requirements().contains(requirement))
        };
        required_labels(selector)
            .flat_map(|(key, value)| self.by_selector_label.get(key, value, &scope))
            .copied()
            .filter(is_within)
            .collect()
    }

    /// The workloads whose operator may add all the labels that they lack for this selector, since it
    /// gives them others with the same prefix.
    pub fn with_operator_labels(&self, selector: &Selector, scope: Scope) -> Vec<WorkloadId> {
        let may_get = |workload: &Workload, key: &str| {
            let prefix = operator_prefix(key);
            workload.labels.get(key).is_some()
                || (prefix.is_some()
                    && workload
                        .labels
                        .iter()
                        .any(|(own, _)| operator_prefix(own) == prefix))
        };
        if required_labels(selector).all(|(key, _)| operator_prefix(key).is_none()) {
            return Vec::new();
        }
        (scope.start.index()..scope.end.index())
            .map(WorkloadId::new)
            .filter(|id| {
                let workload = &self.workloads[*id];
                workload.made_from.is_some()
                    && required_labels(selector).all(|(key, _)| may_get(workload, key))
            })
            .collect()
    }
}

fn operator_prefix(key: &str) -> Option<&str> {
    let (prefix, _) = key.split_once('/')?;
    (!prefix.ends_with("kubernetes.io")).then_some(prefix)
}

/// The key and the first value of each requirement that lists values.
fn required_labels(selector: &Selector) -> impl Iterator<Item = (&str, &str)> {
    selector.requirements().iter().filter_map(|requirement| {
        let value = requirement.required_values()?.first()?;
        Some((requirement.key.as_str(), value.as_str()))
    })
}
