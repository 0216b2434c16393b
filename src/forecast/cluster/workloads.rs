//! Who owns each pod, whether it is replaced, and the pods that controllers are yet to make.

use std::collections::{HashMap, HashSet};

use index_vec::IndexVec;

use super::{Cluster, Known, NodeId, PodId, WorkloadId};
use crate::forecast::snapshot::Snapshot;
use crate::model::live::{Controller, Phase, Template};
use crate::model::{Owner, Str, Subject};

/// No StatefulSet is taken to lack more pods than this.
const MOST_ORDINALS: u32 = 10_000;

pub struct Workload {
    pub subject: Subject,
    pub pods: Vec<PodId>,
    pub replacement: Replacement,
    pub size: Size,
    /// For a Job: how many more pods it can lose before it fails, and deletes the rest.
    pub spare_failures: Option<u32>,
}

/// What happens when one of its pods goes.
#[derive(Clone, PartialEq, Eq)]
pub enum Replacement {
    Never,
    AtOnce,
    /// Once the pods before it are Ready, as in a StatefulSet.
    InOrder,
    /// On the node that its template names, without the scheduler.
    On(Str),
    /// A DaemonSet's pod or a static one. A drain leaves it, and it goes with its node.
    StaysWithNode,
}

/// What the disruption controller gets when it asks a pod's owner for its size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Size {
    Replicas(u32),
    /// The pod has no owner, and adds nothing.
    NoOwner,
    /// The owner is gone or has no scale subresource, which fails the budget.
    Refused,
    /// The owner was not read, so only the budget's status tells.
    Unknown,
}

pub struct Owners<'a> {
    controllers: &'a HashMap<Subject, Controller>,
    ids: HashMap<Subject, WorkloadId>,
}

impl<'a> Owners<'a> {
    pub fn new(controllers: &'a HashMap<Subject, Controller>) -> Self {
        Self {
            controllers,
            ids: HashMap::new(),
        }
    }

    pub fn of(
        &mut self,
        pod: &str,
        template: &Template,
        all: &mut IndexVec<WorkloadId, Workload>,
    ) -> WorkloadId {
        let subject = match template.controller.as_ref().filter(|_| !template.is_mirror) {
            Some(owner) => self.top_owner(owner, template),
            None => subject("Pod", template, pod),
        };
        if let Some(id) = self.ids.get(&subject) {
            return *id;
        }

        let (replacement, size) = self.behaviour(&subject, template);
        self.ids.insert(subject.clone(), all.next_idx());
        all.push(Workload {
            spare_failures: self
                .controllers
                .get(&subject)
                .and_then(|it| it.spare_failures),
            subject,
            pods: Vec::new(),
            replacement,
            size,
        })
    }

    /// The Deployment or Rollout above a ReplicaSet, and otherwise the owner itself.
    fn top_owner(&self, owner: &Owner, template: &Template) -> Subject {
        let own = subject(&owner.kind, template, &owner.name);
        let above = match self
            .controllers
            .get(&own)
            .filter(|_| owner.kind == "ReplicaSet")
        {
            Some(set) => set
                .meta
                .controller
                .as_ref()
                .map(|it| (it.kind.as_str(), it.name.as_str())),
            None => owner.above(&template.labels),
        };
        match above {
            Some((kind @ ("Deployment" | "Rollout"), name)) => subject(kind, template, name),
            _ => own,
        }
    }

    fn behaviour(&self, subject: &Subject, template: &Template) -> (Replacement, Size) {
        let Some(owner) = &template.controller else {
            let replacement = if template.is_mirror {
                Replacement::StaysWithNode
            } else {
                Replacement::Never
            };
            return (replacement, Size::NoOwner);
        };
        let controller = self
            .controllers
            .get(subject)
            .filter(|_| owner.is_built_in());
        match (controller, subject.kind.as_str()) {
            _ if template.is_mirror => (Replacement::StaysWithNode, Size::Refused),
            (Some(controller), _) => (
                replacement_by(controller),
                controller.replicas.map_or(Size::Refused, Size::Replicas),
            ),
            (None, "Job") if owner.is_built_in() => (Replacement::AtOnce, Size::Refused),
            // These are always listed, so the owner has been deleted.
            (None, "Deployment" | "ReplicaSet" | "StatefulSet" | "DaemonSet")
                if owner.is_built_in() =>
            {
                (Replacement::Never, Size::Refused)
            }
            (None, _) => (Replacement::AtOnce, Size::Unknown),
        }
    }
}

fn subject(kind: &str, template: &Template, name: &str) -> Subject {
    Subject {
        kind: kind.into(),
        namespace: Some(template.namespace.clone()),
        name: name.into(),
    }
}

fn replacement_by(controller: &Controller) -> Replacement {
    match &controller.node_name {
        _ if controller.daemon.is_some() => Replacement::StaysWithNode,
        _ if controller.meta.terminating || controller.replicas == Some(0) => Replacement::Never,
        Some(node) => Replacement::On(node.clone()),
        None if controller.is_ordered => Replacement::InOrder,
        None => Replacement::AtOnce,
    }
}

fn ordinal(pod_name: &str) -> Option<u32> {
    pod_name.rsplit('-').next()?.parse().ok()
}

impl Cluster {
    pub(super) fn add_pods_to_come(
        &mut self,
        snapshot: &Snapshot,
        owners: &mut Owners,
        known: &mut Known,
    ) {
        let mut controllers: Vec<(&Subject, &Controller)> = owners.controllers.iter().collect();
        controllers.retain(|(_, it)| it.is_ordered || it.daemon.is_some());
        controllers.sort_by_key(|(subject, _)| *subject);

        for (subject, controller) in controllers {
            if let Some(template) = &controller.daemon {
                let workload = owners.of("", template, &mut self.workloads);
                self.add_daemons(workload, controller, known);
            } else if let Some(workload) = owners.ids.get(subject) {
                self.add_ordinals(*workload, controller, snapshot, known);
            }
        }
    }

    /// One for each fresh node that the DaemonSet may use.
    fn add_daemons(&mut self, workload: WorkloadId, daemon_set: &Controller, known: &mut Known) {
        let Some(written) = daemon_set
            .daemon
            .as_ref()
            .filter(|_| !daemon_set.meta.terminating && daemon_set.node_name.is_none())
        else {
            return;
        };
        let on_node = |pod: &PodId| Some((self.pods[*pod].today?.node?, *pod));
        let today: HashMap<NodeId, PodId> = self.workloads[workload]
            .pods
            .iter()
            .filter_map(on_node)
            .collect();

        for turn in 0..self.pool.len() {
            let (node, rules) = (
                &self.nodes[self.pool[turn].fresh].spec,
                &written.needs.nodes,
            );
            if !rules.select(&node.name, &node.labels)
                || !node.taints.iter().all(|it| rules.tolerate(it))
            {
                continue;
            }
            // The pod on the old node shows what admission adds to the template, and whether it runs.
            let old = today.get(&self.pool[turn].old).copied();
            let template = old.map_or(written, |it| &self.group(it).template).clone();
            let is_ready = old.is_none_or(|it| self.is_ready_today(it));
            let pod = self.add_pod(daemon_set.meta.name.clone(), &template, workload, known);
            self.pool[turn].daemons.push((pod, is_ready));
        }
    }

    /// A StatefulSet that waits for one pod has not yet made those after it.
    fn add_ordinals(
        &mut self,
        workload: WorkloadId,
        set: &Controller,
        snapshot: &Snapshot,
        known: &mut Known,
    ) {
        let pods = &self.workloads[workload].pods;
        if let Some(&waited_for) = pods.iter().find(|it| !self.is_ready_today(**it)) {
            let template = self.group(waited_for).template.clone();
            let made: HashSet<u32> = pods
                .iter()
                .filter_map(|it| ordinal(&self.pods[*it].name))
                .collect();
            let count = set.replicas.unwrap_or(0).min(MOST_ORDINALS);
            for number in (set.first_ordinal..)
                .take(count as usize)
                .filter(|it| !made.contains(it))
            {
                let name = format!("{}-{number}", set.meta.name);
                let claims: Vec<Str> = set
                    .claim_templates
                    .iter()
                    .map(|it| format!("{it}-{name}").into())
                    .collect();
                let pod = self.add_pod(name.into(), &template, workload, known);
                self.add_claims(pod, &claims, snapshot, known);
            }
        }
        self.workloads[workload]
            .pods
            .sort_by_key(|it| ordinal(&self.pods[*it].name));
    }

    fn is_ready_today(&self, pod: PodId) -> bool {
        self.pods[pod]
            .today
            .is_some_and(|it| it.phase == Phase::Ready && !it.is_terminating)
    }
}
