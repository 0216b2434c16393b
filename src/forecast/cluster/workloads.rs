//! Who owns each pod, whether it is replaced, and the pods that controllers are yet to make.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;
use std::sync::Arc;

use index_vec::IndexVec;

use super::{Cluster, GroupId, Known, NodeId, PodId, WorkloadId};
use crate::forecast::snapshot::{LISTED_OWNERS, Snapshot};
use crate::forecast::times::Estimate;
use crate::model::live::{Controller, Phase, Seconds, Template, Updates, WrittenSpec};
use crate::model::{Lifts, Owner, Str, Subject};

/// No StatefulSet is taken to lack more pods than this.
const MOST_ORDINALS: u32 = 10_000;

#[derive(Clone)]
pub struct Workload {
    pub subject: Subject,
    pub pods: Vec<PodId>,
    pub replacement: Replacement,
    pub size: Size,
    /// For a Job: how many more pods it can lose before it fails, and deletes the rest.
    pub spare_failures: Option<u32>,
    /// Whether a new pod is made only once the old one is gone, since it has the same name.
    pub reuses_names: bool,
    /// Whether its pods come back from a template that none of them has run yet.
    pub has_untried_template: bool,
    pub updates: Updates,
    /// For a StatefulSet: the ordinal of its first pod, and a pod at the revision that it had before its rollout.
    pub(super) first_ordinal: u32,
    pub(super) pod_before_rollout: Option<PodId>,
    /// How long a pod must be Ready before an ordered StatefulSet makes the next.
    pub min_ready: Seconds,
    /// From a pod's scheduling until it is Ready.
    pub start: Estimate,
    /// `None` if its controller was not read, or is made by another, which would undo a change.
    pub written: Option<Rc<WrittenSpec>>,
}

impl Workload {
    /// Whether it is meant to run all the time, and comes back.
    pub fn can_be_down(&self) -> bool {
        self.subject.kind != "Job"
            && self.replacement != Replacement::Never
            && !self.belongs_to_nodes()
    }

    pub fn belongs_to_nodes(&self) -> bool {
        matches!(
            self.replacement,
            Replacement::StaysWithNode | Replacement::HeldOnNode
        )
    }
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
    /// Like that, but a drain evicts it, and its controller's budget lets it once the node is cordoned.
    HeldOnNode,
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
    /// How long each one's pods took to be Ready.
    starts: HashMap<WorkloadId, Vec<Seconds>>,
}

impl<'a> Owners<'a> {
    pub fn new(controllers: &'a HashMap<Subject, Controller>) -> Self {
        Self {
            controllers,
            ids: HashMap::new(),
            starts: HashMap::new(),
        }
    }

    pub fn note_start(&mut self, workload: WorkloadId, seconds: Option<Seconds>) {
        self.starts.entry(workload).or_default().extend(seconds);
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
        let controller = self.controllers.get(&subject);
        let by_hand = controller.filter(|it| it.meta.controller.is_none() && it.meta.kind != "Job");
        all.push(Workload {
            spare_failures: controller.and_then(|it| it.spare_failures),
            reuses_names: subject.kind == "StatefulSet" && replacement != Replacement::Never,
            has_untried_template: false,
            updates: controller.map_or(Updates::Rolling, |it| it.updates),
            first_ordinal: controller.map_or(0, |it| it.first_ordinal),
            pod_before_rollout: None,
            min_ready: controller.map_or(0, |it| it.min_ready),
            start: Estimate::of_start(Vec::new(), template.delays),
            written: by_hand.map(|it| Rc::new(it.written.clone())),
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
            (None, kind) if LISTED_OWNERS.contains(&kind) && owner.is_built_in() => {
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
        _ if controller.is_daemon_set() => Replacement::StaysWithNode,
        _ if controller.meta.terminating || controller.replicas == Some(0) => Replacement::Never,
        Some(node) => Replacement::On(node.clone()),
        None if controller.is_ordered => Replacement::InOrder,
        None => Replacement::AtOnce,
    }
}

pub(super) fn ordinal(pod_name: &str) -> Option<u32> {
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
        controllers.retain(|(_, it)| it.is_ordered || it.is_daemon_set());
        controllers.sort_by_key(|(subject, _)| *subject);

        for (subject, controller) in controllers {
            if let Some(template) = controller
                .template
                .as_ref()
                .filter(|_| controller.is_daemon_set())
            {
                let workload = owners.of("", template, &mut self.workloads);
                if !controller.meta.terminating && controller.node_name.is_none() {
                    self.add_daemons(workload, template);
                }
            } else if let Some(workload) = owners.ids.get(subject) {
                self.add_ordinals(*workload, controller, snapshot, known);
            }
        }
    }

    pub(super) fn estimate_starts(&mut self, owners: Owners) {
        for (id, samples) in owners.starts {
            let delays = self.groups[self.pods[self.workloads[id].pods[0]].next]
                .template
                .delays;
            self.workloads[id].start = Estimate::of_start(samples, delays);
        }
    }

    /// One for each node that may join, and that the DaemonSet may use.
    fn add_daemons(&mut self, workload: WorkloadId, written: &Template) {
        let (today, mut from_template) = (self.pods_by_node(workload), None);
        for (copy, old) in self.copies() {
            let (node, rules) = (&self.nodes[copy].spec, &written.needs.nodes);
            if !rules.select(&node.name, &node.labels)
                || !node.taints.iter().all(|it| rules.tolerate(it))
            {
                continue;
            }
            // The pod on the old node shows what admission adds to the template, and whether it runs.
            let (group, phase) = match today.get(&old) {
                Some(pod) => (self.pods[*pod].next, self.pods[*pod].next_phase),
                None => (
                    *from_template.get_or_insert_with(|| self.admit(written)),
                    Phase::Ready,
                ),
            };
            self.add_pod_of_node(copy, group, workload, phase);
        }
    }

    fn admit(&mut self, written: &Template) -> GroupId {
        let mut template = written.clone();
        self.admission.fill_in(&mut template);
        self.add_group(Arc::new(template))
    }

    fn pods_by_node(&self, workload: WorkloadId) -> HashMap<NodeId, PodId> {
        let on_node = |pod: &PodId| Some((self.pods[*pod].today?.node?, *pod));
        self.workloads[workload]
            .pods
            .iter()
            .filter_map(on_node)
            .collect()
    }

    fn add_pod_of_node(
        &mut self,
        node: NodeId,
        group: GroupId,
        workload: WorkloadId,
        phase: Phase,
    ) {
        let pod = self.add_pod(
            self.workloads[workload].subject.name.clone(),
            group,
            workload,
        );
        self.pods[pod].next_phase = phase;
        self.nodes[node].daemons.push(pod);
    }

    /// A budget that is lifted when its node is cordoned guards a pod that its controller runs on every node.
    pub(super) fn add_pods_of_each_node(&mut self) {
        let mut on_node = HashMap::<NodeId, Vec<PodId>>::new();
        for (id, budget) in self.budgets.iter_enumerated() {
            if budget
                .spec
                .hold
                .as_ref()
                .is_some_and(|it| it.lifts == Lifts::OnCordon)
            {
                for pod in self
                    .pods_under(id)
                    .filter(|it| self.workload(*it).size == Size::Unknown)
                {
                    let node = self.pods[pod].today.and_then(|it| it.node);
                    node.into_iter()
                        .for_each(|node| on_node.entry(node).or_default().push(pod));
                }
            }
        }
        for pod in on_node.values().flatten() {
            self.workloads[self.pods[*pod].workload].replacement = Replacement::HeldOnNode;
        }
        for (copy, old) in self.copies() {
            for pod in on_node.get(&old).into_iter().flatten() {
                let (group, workload) = (self.pods[*pod].next, self.pods[*pod].workload);
                self.add_pod_of_node(copy, group, workload, Phase::Ready);
            }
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
        if let Some(&waited_for) = pods.iter().find(|it| !self.pods[**it].is_ready_today()) {
            let (group, phase) = (self.pods[waited_for].next, self.pods[waited_for].next_phase);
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
                let pod = self.add_pod(name.into(), group, workload);
                self.pods[pod].next_phase = phase;
                self.add_claims(pod, &claims, snapshot, known);
            }
        }
        self.workloads[workload]
            .pods
            .sort_by_key(|it| ordinal(&self.pods[*it].name));
    }
}
