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
                let group = self.pods[pod].group;
                let next = *successors
                    .entry((group, written.is_some()))
                    .or_insert_with(|| {
                        match self.successor(pod, written.map(|it| updated.as_ref().unwrap_or(it)))
                        {
                            Some(template) => self.add_group(Arc::new(template)),
                            None => group,
                        }
                    });
                if next != group {
                    self.pods[pod].next = next;
                    self.groups[next].pods.push(pod);
                }
                if written.is_some() {
                    self.pods[pod].next_phase = updated_phase.unwrap_or(Phase::Ready);
                    self.workloads[id].has_untried_template = updated.is_none();
                }
            }
        }
    }

    /// The controller's template, if that is not what the pod was made from.
    fn newer_template<'c>(
        &self,
        pod: PodId,
        controller: &'c Controller,
    ) -> Option<&'c Arc<Template>> {
        let (own, written) = (self.template(pod), controller.template.as_ref()?);
        let is_outdated = match (&controller.update_revision, own.labels.get(REVISION)) {
            (Some((revision, partition)), Some(own)) => {
                own != revision && ordinal(&self.pods[pod].name).is_none_or(|it| it >= *partition)
            }
            _ => asks_for_more(&written.needs, &own.needs, controller),
        };
        is_outdated.then_some(written)
    }

    /// A pod of the new revision shows what admission adds to its template, and whether such a pod gets Ready.
    fn updated_pod(
        &self,
        workload: WorkloadId,
        controller: &Controller,
    ) -> Option<(Arc<Template>, Phase)> {
        let (revision, _) = controller.update_revision.as_ref()?;
        let pods = self.workloads[workload].pods.iter().copied();
        let updated = pods.filter(|it| self.template(*it).labels.get(REVISION) == Some(revision));
        let best =
            &self.pods[updated.max_by_key(|it| self.pods[*it].next_phase == Phase::Ready)?];
        Some((self.groups[best.group].template.clone(), best.next_phase))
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

/// With no revision to go by. Admission only adds to a template, so a pod that lacks something of it is older.
fn asks_for_more(written: &Needs, own: &Needs, controller: &Controller) -> bool {
    fn lacks<T: PartialEq>(own: &[T], written: &[T]) -> bool {
        written.iter().any(|it| !own.contains(it))
    }
    let requests_more = written.demand.containers.iter().any(|container| {
        let same = own
            .demand
            .containers
            .iter()
            .find(|it| it.name == container.name);
        same.is_none_or(|same| lacks(&same.requests, &container.requests))
    });
    let is_daemon = controller.is_daemon_set();
    requests_more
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
