//! The template of each pod's replacement. It is usually a copy, but it may be of another revision, and admission
//! may fill in other defaults.

use std::collections::HashMap;
use std::sync::Arc;

use super::revisions::{NextRevision, Source};
use super::{Cluster, GroupId, PodId};
use crate::model::live::Template;

impl Cluster {
    /// For pods of one workload. One with no source is replaced from its own template.
    pub(super) fn set_successors(&mut self, pods: Vec<(PodId, Option<Source>)>) {
        let mut groups = HashMap::<(GroupId, NextRevision), GroupId>::new();
        for (id, source) in pods {
            let pod = &mut self.pods[id];
            (pod.next_revision, pod.next_phase) = match &source {
                Some(source) => (source.revision, source.phase),
                None => (NextRevision::Same, pod.phase_of_a_copy()),
            };
            let own = pod.group;
            let next = *groups.entry((own, pod.next_revision)).or_insert_with(|| {
                let template = self.successor(id, source.as_ref().map(|it| &it.template));
                template.map_or(own, |it| self.add_group(Arc::new(it)))
            });
            self.set_next(id, next);
        }
    }

    pub(super) fn set_next(&mut self, id: PodId, next: GroupId) {
        let pod = &mut self.pods[id];
        let before = std::mem::replace(&mut pod.next, next);
        if before != pod.group {
            self.groups[before].pods.retain(|it| *it != id);
        }
        if next != pod.group {
            self.groups[next].pods.push(id);
        }
    }

    /// `None` if the replacement is a copy.
    fn successor(&self, pod: PodId, other: Option<&Arc<Template>>) -> Option<Template> {
        let own = self.template(pod);
        let mut next = other.map(|other| made_from(other, own));

        // The class may be one that was the default when the pod was made.
        let class = next.as_ref().unwrap_or(own).needs.priority_class.as_ref();
        let names_none = self
            .workload(pod)
            .written
            .as_ref()
            .is_some_and(|it| !it.names_priority_class);
        if names_none && class.is_some_and(|it| self.admission.lacks_class(it)) {
            let needs = Arc::make_mut(&mut next.get_or_insert_with(|| own.clone()).needs);
            (needs.priority_class, needs.priority) = (None, 0);
        }

        if let Some(needs) = self
            .admission
            .filled_in(&own.namespace, &next.as_ref().unwrap_or(own).needs)
        {
            next.get_or_insert_with(|| own.clone()).needs = needs;
        }
        next
    }
}

/// It keeps the labels that name the pod, and the containers that a webhook has injected.
fn made_from(other: &Template, own: &Template) -> Template {
    let mut next = Template {
        labels: own.labels.clone(),
        ..other.clone()
    };
    for (key, value) in other.labels.iter() {
        if !key.ends_with("kubernetes.io/pod-name") && !key.ends_with("kubernetes.io/pod-index") {
            next.labels.set(key, value);
        }
    }

    let needs = Arc::make_mut(&mut next.needs);
    let names = Vec::from_iter(needs.demand.containers.iter().map(|it| it.name.clone()));
    let (written, injected): (Vec<_>, Vec<_>) = own
        .needs
        .demand
        .containers
        .iter()
        .partition(|it| names.contains(&it.name));
    // If none of the names is left, the containers were renamed.
    if !written.is_empty() {
        needs
            .demand
            .containers
            .extend(injected.into_iter().cloned());
    }
    if needs.priority_class.is_none() || needs.priority_class == own.needs.priority_class {
        (needs.priority, needs.may_preempt) = (own.needs.priority, own.needs.may_preempt);
    }
    next
}
