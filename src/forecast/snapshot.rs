//! What was read of the cluster, sorted by kind, and the checks that it is whole.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use crate::engine::inventory::Inventory;
use crate::model::admission::{EvictionWebhook, LimitRange, PriorityClass, Quota};
use crate::model::demand::Resources;
use crate::model::live::{Claim, Controller, Live, Node, Phase, Pod, PoolResource, Volume};
use crate::model::{Budget, Cause, DrainHold, Gap, Labels, Origin, Place, Selector, Str, Subject};
use crate::text::words;

const DUMP_COMMAND: &str = "kubectl get nodes,pods,pdb,deploy,rs,sts,ds,hpa,pv,pvc -A -o json";

/// The owners that are always listed. A Job or a custom resource need not be.
pub const LISTED_OWNERS: [&str; 4] = ["Deployment", "ReplicaSet", "StatefulSet", "DaemonSet"];

/// Of two objects with the same name, the later one counts.
#[derive(Default)]
pub struct Snapshot {
    pub nodes: BTreeMap<Str, Node>,
    /// By namespace and name.
    pub pods: Vec<Pod>,
    pub controllers: HashMap<Subject, Controller>,
    pub budgets: BTreeMap<Subject, Budget>,
    pub volumes: HashMap<Str, Volume>,
    /// By namespace and name.
    pub claims: HashMap<(Str, Str), Claim>,
    pub volume_limits: HashMap<Str, Resources>,
    pub namespaces: HashMap<Str, Labels>,
    pub priority_classes: HashMap<Str, PriorityClass>,
    pub limit_ranges: BTreeMap<Subject, Vec<LimitRange>>,
    pub quotas: BTreeMap<Subject, Quota>,
    pub webhooks: BTreeMap<Subject, EvictionWebhook>,
    pub pool_resources: BTreeMap<Subject, PoolResource>,
}

impl Snapshot {
    pub fn new(objects: Vec<Live>) -> Self {
        let mut all = Self::default();
        for object in objects {
            all.add(object);
        }
        all.pods.reverse();
        all.pods.sort_by(|a, b| key_of(a).cmp(&key_of(b)));
        all.pods.dedup_by(|a, b| key_of(a) == key_of(b));
        all
    }

    fn add(&mut self, object: Live) {
        match object {
            Live::Pod(pod) => self.pods.push(pod),
            Live::Node(node) => {
                self.nodes.insert(node.name.clone(), *node);
            }
            Live::Controller(controller) => {
                self.controllers
                    .insert((&controller.meta).into(), *controller);
            }
            Live::Budget(budget) => {
                self.budgets.insert((&budget.meta).into(), *budget);
            }
            Live::Volume(volume) => {
                self.volumes.insert(volume.name.clone(), *volume);
            }
            Live::Claim(claim) => {
                self.claims
                    .insert((claim.namespace.clone(), claim.name.clone()), *claim);
            }
            Live::VolumeLimits(node, limits) => {
                self.volume_limits.insert(node, limits);
            }
            Live::Namespace(name, labels) => {
                self.namespaces.insert(name, labels);
            }
            Live::PriorityClass(class) => {
                self.priority_classes.insert(class.name.clone(), *class);
            }
            Live::LimitRanges(ranges) => {
                let object = ranges.first().map(|it| it.object.clone());
                self.limit_ranges
                    .extend(object.map(|object| (object, ranges)));
            }
            Live::Quota(quota) => {
                self.quotas.insert(quota.object.clone(), *quota);
            }
            Live::EvictionWebhook(webhook) => {
                self.webhooks
                    .insert(webhook.configuration.clone(), *webhook);
            }
            Live::PoolResource(resource) => {
                self.pool_resources
                    .insert(resource.object.clone(), *resource);
            }
        }
    }

    /// Gives each budget what the catalogue says of it, and adds those of other kinds.
    pub fn name_operators(&mut self, inventory: &Inventory) {
        for known in &inventory.budgets {
            let subject = Subject::from(&known.meta);
            if let Some(budget) = self.budgets.get_mut(&subject) {
                budget.operator.clone_from(&known.operator);
            } else if known.is_other_kind() {
                self.budgets.insert(subject, known.clone());
            }
        }
    }

    pub fn name_holds(&mut self, holds: &[(Subject, DrainHold)]) {
        for (subject, hold) in holds {
            if let Some(budget) = self.budgets.get_mut(subject) {
                budget.hold = Some(Box::new(hold.clone()));
            }
        }
    }

    /// Lists are read one after the other, so a single object may be missing from a whole input.
    /// A whole kind that others refer to may not.
    pub fn what_is_missing(&self, pool: &Selector, is_from_dump: bool) -> Vec<Gap> {
        let gap = |message: String, help: String| {
            Gap::unreadable(
                Cause::ClusterRequest,
                message,
                help,
                Place::of(Origin::Cluster),
            )
        };
        let lacks = |what: &str| {
            gap(
                format!("the input lacks {what}"),
                format!("give it all that `{DUMP_COMMAND}` prints"),
            )
        };
        if self.nodes.is_empty() {
            return vec![lacks("nodes")];
        }

        let mut gaps = Vec::new();
        if !self.nodes.values().any(|it| pool.matches(&it.labels)) {
            gaps.push(gap(
                format!(
                    "none of {} has the labels `{pool}`",
                    words::count(self.nodes.len(), "node")
                ),
                "see their labels with `kubectl get nodes --show-labels`".to_owned(),
            ));
        }
        if self.pods.is_empty() && is_from_dump {
            gaps.push(lacks("pods"));
        }
        let unknown = self.unknown_nodes();
        if unknown.len() * 10 > self.nodes.len() {
            gaps.push(lacks(&format!(
                "nodes that pods run on: {}",
                words::list(unknown)
            )));
        }
        gaps.extend(
            self.missing_kinds()
                .iter()
                .map(|kind| lacks(&format!("the {kind}s that other objects name"))),
        );
        gaps
    }

    /// The nodes that pods run on, and that were not read.
    pub fn unknown_nodes(&self) -> BTreeSet<&Str> {
        let names = self.running_pods().filter_map(|pod| pod.node.as_ref());
        names
            .filter(|name| !self.nodes.contains_key(*name))
            .collect()
    }

    fn running_pods(&self) -> impl Iterator<Item = &Pod> {
        self.pods
            .iter()
            .filter(|it| !it.is_terminating && it.phase != Phase::Finished)
    }

    fn missing_kinds(&self) -> BTreeSet<&str> {
        let mut named = BTreeSet::new();
        for pod in self.running_pods() {
            let template = &pod.template;
            if let Some(owner) = template.controller.as_ref().filter(|it| it.is_built_in()) {
                // The ReplicaSets of a Deployment tell nothing that the Deployment does not.
                named.insert(
                    owner
                        .above(&template.labels)
                        .map_or(owner.kind.as_str(), |it| it.0),
                );
            }
        }

        let read: HashSet<&str> = self.controllers.keys().map(|it| it.kind.as_str()).collect();
        named.retain(|kind| LISTED_OWNERS.contains(kind) && !read.contains(kind));
        if self.has_only_orphaned_sets() {
            named.remove("Deployment");
        }

        if self.claims.is_empty()
            && self
                .running_pods()
                .any(|it| it.node.is_some() && !it.claims.is_empty())
        {
            named.insert("PersistentVolumeClaim");
        }
        if self.volumes.is_empty() && self.claims.values().any(|it| it.volume.is_some()) {
            named.insert("PersistentVolume");
        }
        named
    }

    /// Whether there are ReplicaSets and none has an owner, as when a Deployment was deleted alone.
    fn has_only_orphaned_sets(&self) -> bool {
        let mut sets = self
            .controllers
            .values()
            .filter(|it| it.meta.kind == "ReplicaSet")
            .peekable();
        sets.peek().is_some() && sets.all(|it| it.meta.controller.is_none())
    }
}

fn key_of(pod: &Pod) -> (&Str, &Str) {
    (&pod.template.namespace, &pod.name)
}
