//! Which revision each pod comes back at. A StatefulSet, a DaemonSet or a plain ReplicaSet may have been given
//! another template since it made the pod, and a StatefulSet's `partition` takes a pod back to the one before.

use std::collections::HashMap;
use std::sync::Arc;

use super::workloads::ordinal;
use super::{Cluster, PodId, WorkloadId};
use crate::model::Subject;
use crate::model::live::{Controller, Phase, Template, Updates};
use crate::model::scheduling::Needs;

const REVISION: &str = "controller-revision-hash";

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum NextRevision {
    Same,
    Newer,
    /// The one that its StatefulSet had before the rollout.
    Older,
}

/// What a replacement of another revision is made from, and the phase that it reaches.
pub struct Source {
    pub revision: NextRevision,
    pub template: Arc<Template>,
    pub phase: Phase,
}

/// A `partition` that would stop a StatefulSet's rollout.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Partition {
    pub count: u32,
    /// Whether it covers a pod that has left the old revision already.
    pub takes_pods_back: bool,
}

impl Cluster {
    pub(super) fn add_successors(&mut self, controllers: &HashMap<Subject, Controller>) {
        for id in self.workloads.indices() {
            let sources = match controllers.get(&self.workloads[id].subject) {
                Some(
                    controller @ Controller {
                        template: Some(written),
                        ..
                    },
                ) => self.sources(id, controller, written),
                _ => Vec::from_iter(self.workloads[id].pods.iter().map(|it| (*it, None))),
            };
            self.set_successors(sources);
        }
    }

    /// A pod that has a revision shows what admission adds to its template, and whether such a pod gets Ready.
    /// A DaemonSet's does not, since each is made for its node.
    fn sources(
        &mut self,
        id: WorkloadId,
        controller: &Controller,
        written: &Arc<Template>,
    ) -> Vec<(PodId, Option<Source>)> {
        let is_updated = |pod: &Template| is_made_from(pod, written, controller);
        let updated = self.best_pod(id, |it| !controller.is_daemon_set() && is_updated(it));
        if let Updates::Partitioned(_) = controller.updates {
            self.workloads[id].pod_before_rollout =
                self.best_pod(id, |it| match &controller.current_revision {
                    Some(current) => it.labels.get(REVISION) == Some(current),
                    None => !is_updated(it),
                });
        }
        let is_rolled_back = controller.current_revision.is_some()
            && controller.current_revision == controller.update_revision;
        let revision = if is_rolled_back {
            NextRevision::Older
        } else {
            NextRevision::Newer
        };

        let mut sources = Vec::new();
        for pod in self.workloads[id].pods.clone() {
            let source = match updated {
                _ if self.is_held(pod) => self.way_back(pod),
                _ if is_updated(self.template(pod)) => None,
                Some(model) => Some(self.source_like(model, revision)),
                None => {
                    self.workloads[id].has_untried_template = true;
                    // With no revision to go by, the difference may be a webhook's work, and no cure for the pod.
                    let phase = match controller.update_revision {
                        Some(_) => Phase::Ready,
                        None => self.pods[pod].phase_of_a_copy(),
                    };
                    Some(Source {
                        revision,
                        template: written.clone(),
                        phase,
                    })
                }
            };
            sources.push((pod, source));
        }
        sources
    }

    /// A Ready one, if there is one.
    fn best_pod(&self, id: WorkloadId, is_wanted: impl Fn(&Template) -> bool) -> Option<PodId> {
        let pods = self.workloads[id].pods.iter().copied();
        pods.filter(|it| is_wanted(self.template(*it)))
            .max_by_key(|it| self.pods[*it].phase_of_a_copy() == Phase::Ready)
    }

    fn source_like(&self, model: PodId, revision: NextRevision) -> Source {
        Source {
            revision,
            template: self.groups[self.pods[model].group].template.clone(),
            phase: self.pods[model].phase_of_a_copy(),
        }
    }

    /// A `partition` counts from the StatefulSet's first ordinal.
    fn position(&self, pod: PodId) -> Option<u32> {
        ordinal(&self.pods[pod].name)?.checked_sub(self.workload(pod).first_ordinal)
    }

    fn is_held(&self, pod: PodId) -> bool {
        matches!((self.workload(pod).updates, self.position(pod)), (Updates::Partitioned(count), Some(position)) if position < count)
    }

    /// What a `partition` over this pod would have it come back as, unless that is what it is.
    fn way_back(&self, pod: PodId) -> Option<Source> {
        let model = self.workload(pod).pod_before_rollout?;
        let [own, old] = [pod, model].map(|it| self.template(it).labels.get(REVISION));
        (own != old || self.pods[pod].today.is_none())
            .then(|| self.source_like(model, NextRevision::Older))
    }

    /// The lowest that covers the pods that the rollout has yet to reach, and those that it has left not Ready.
    pub fn partition_to_stop(&self, id: WorkloadId) -> Option<Partition> {
        let workload = &self.workloads[id];
        workload.pod_before_rollout?;
        let open = workload
            .pods
            .iter()
            .copied()
            .filter(|it| !self.is_held(*it));
        let to_cover = open
            .clone()
            .filter(|it| match self.pods[*it].next_revision {
                NextRevision::Newer => true,
                NextRevision::Same => {
                    !self.pods[*it].is_ready_today() && self.way_back(*it).is_some()
                }
                NextRevision::Older => false,
            });
        let last = to_cover.filter_map(|it| self.position(it)).max()?;
        let mut covered =
            open.filter(|it| self.pods[*it].today.is_some() && self.position(*it) <= Some(last));
        Some(Partition {
            count: last.saturating_add(1),
            takes_pods_back: covered.any(|it| self.way_back(it).is_some()),
        })
    }

    pub fn set_partition(&mut self, id: WorkloadId, count: u32) {
        self.workloads[id].updates = Updates::Partitioned(count);
        let held = self.workloads[id]
            .pods
            .iter()
            .filter(|it| self.is_held(**it));
        self.set_successors(held.map(|it| (*it, self.way_back(*it))).collect());
    }

    /// A StatefulSet does not replace a pod that a broken revision has left behind, until someone deletes that.
    pub fn is_mended_by_deletion(&self, id: PodId) -> bool {
        let pod = &self.pods[id];
        let is_unwell = pod
            .today
            .is_some_and(|it| !it.is_terminating && it.phase != Phase::Ready);
        is_unwell && pod.next_revision == NextRevision::Older && pod.next_phase == Phase::Ready
    }
}

/// Whether a pod was made from the template that its controller has now.
fn is_made_from(own: &Template, written: &Template, controller: &Controller) -> bool {
    match (&controller.update_revision, own.labels.get(REVISION)) {
        (Some(revision), Some(own)) => own == revision,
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
                || (!is_daemon && !same.has_image_of(container))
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
