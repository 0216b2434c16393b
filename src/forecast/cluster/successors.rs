//! What each pod's replacement is made from. That is usually the pod's own template, but a StatefulSet, a
//! DaemonSet or a plain ReplicaSet may have been given another since, and admission may fill in other defaults.

use std::collections::HashMap;
use std::sync::Arc;

use super::workloads::ordinal;
use super::{Cluster, GroupId, PodId, WorkloadId};
use crate::model::Subject;
use crate::model::live::{Controller, Phase, Template};
use crate::model::scheduling::Needs;

const REVISION: &str = "controller-revision-hash";

impl Cluster {
    pub(super) fn add_successors(&mut self, controllers: &HashMap<Subject, Controller>) {
        for id in self.workloads.indices() {
            let controller = controllers.get(&self.workloads[id].subject);
            let (updated, updated_phase) =
                controller.and_then(|it| self.updated_pod(id, it)).unzip();

            let mut successors = HashMap::<(GroupId, bool), GroupId>::new();
            for pod in self.workloads[id].pods.clone() {
                let written = controller.and_then(|it| self.newer_template(pod, it));
                let newer = written.map(|it| updated.as_ref().unwrap_or(it));
                let next = *successors
                    .entry((self.pods[pod].group, newer.is_some()))
                    .or_insert_with(|| self.add_successor(pod, newer));
                self.set_next(pod, next);
                if newer.is_some() {
                    self.pods[pod].is_outdated = true;
                    self.pods[pod].next_phase = updated_phase.unwrap_or(Phase::Ready);
                    self.workloads[id].has_untried_template = updated.is_none();
                }
            }
        }
    }

    /// Has each of a workload's pods come back at the revision that it has. Admission still applies to that.
    pub fn keep_revisions(&mut self, workload: WorkloadId) {
        for pod in self.workloads[workload].pods.clone() {
            let today = self.pods[pod].today.filter(|it| it.is_running());
            if let Some(today) = today.filter(|_| self.pods[pod].is_outdated) {
                let next = self.add_successor(pod, None);
                self.set_next(pod, next);
                (self.pods[pod].is_outdated, self.pods[pod].next_phase) = (false, today.phase);
            }
        }
    }

    fn set_next(&mut self, id: PodId, next: GroupId) {
        let pod = &mut self.pods[id];
        let before = std::mem::replace(&mut pod.next, next);
        if before != pod.group {
            self.groups[before].pods.retain(|it| *it != id);
        }
        if next != pod.group {
            self.groups[next].pods.push(id);
        }
    }

    /// The controller's template, if the pod's replacement gets that and the pod was made from another.
    fn newer_template<'c>(
        &self,
        pod: PodId,
        controller: &'c Controller,
    ) -> Option<&'c Arc<Template>> {
        let partition = controller.update_revision.as_ref().map_or(0, |it| it.1);
        let is_held = ordinal(&self.pods[pod].name).is_some_and(|it| it < partition);
        let written = controller.template.as_ref()?;
        (!is_held && !is_current(self.template(pod), written, controller)).then_some(written)
    }

    /// A pod of the new template shows what admission adds to that, and whether such a pod gets Ready. A
    /// DaemonSet's does not, since each is made for its node.
    fn updated_pod(
        &self,
        workload: WorkloadId,
        controller: &Controller,
    ) -> Option<(Arc<Template>, Phase)> {
        let written = controller
            .template
            .as_ref()
            .filter(|_| !controller.is_daemon_set())?;
        let pods = self.workloads[workload].pods.iter().copied();
        let updated = pods.filter(|it| is_current(self.template(*it), written, controller));
        let best =
            &self.pods[updated.max_by_key(|it| self.pods[*it].next_phase == Phase::Ready)?];
        Some((self.groups[best.group].template.clone(), best.next_phase))
    }

    /// The group of the pod's replacement, which is its own if that is a copy.
    fn add_successor(&mut self, pod: PodId, newer: Option<&Arc<Template>>) -> GroupId {
        match self.successor(pod, newer) {
            Some(template) => self.add_group(Arc::new(template)),
            None => self.pods[pod].group,
        }
    }

    /// `None` if the replacement is a copy.
    fn successor(&self, pod: PodId, newer: Option<&Arc<Template>>) -> Option<Template> {
        let own = self.template(pod);
        let mut next = newer.map(|newer| made_from(newer, own));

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
fn made_from(newer: &Template, own: &Template) -> Template {
    let mut next = Template {
        labels: own.labels.clone(),
        ..newer.clone()
    };
    for (key, value) in newer.labels.iter() {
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

/// Whether a pod was made from the template that its controller has now.
fn is_current(own: &Template, written: &Template, controller: &Controller) -> bool {
    match (&controller.update_revision, own.labels.get(REVISION)) {
        (Some((revision, _)), Some(own)) => own == revision,
        _ => !lacks_some_of(&own.needs, &written.needs, controller),
    }
}

/// With no revision to go by. Admission only adds to a template, so a pod that lacks something of it is older.
fn lacks_some_of(own: &Needs, written: &Needs, controller: &Controller) -> bool {
    fn lacks<T: PartialEq>(own: &[T], written: &[T]) -> bool {
        written.iter().any(|it| !own.contains(it))
    }
    let is_daemon = controller.is_daemon_set();
    let has_other_containers = written.demand.containers.iter().any(|container| {
        let same = own
            .demand
            .containers
            .iter()
            .find(|it| it.name == container.name);
        // A DaemonSet's image has no bearing on a drain.
        same.is_none_or(|same| {
            lacks(&same.requests, &container.requests)
                || (!is_daemon && same.image != container.image)
        })
    });
    has_other_containers
        || lacks(
            own.nodes.selector.requirements(),
            written.nodes.selector.requirements(),
        )
        || (!is_daemon && own.nodes.affinity.is_empty() && !written.nodes.affinity.is_empty())
        || lacks(&own.ports, &written.ports)
        || own.affinity.len() < written.affinity.len()
        || own.anti_affinity.len() < written.anti_affinity.len()
        || own.spread.len() < written.spread.len()
        || (written.priority_class.is_some() && written.priority_class != own.priority_class)
}
