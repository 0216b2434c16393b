//! What a forecast needs of a running cluster, beyond its workloads: nodes, single pods and volumes.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

use serde_json::Value;

use super::admission::{EvictionWebhook, LimitRange, PriorityClass, Quota, SecurityFault};
use super::demand::Resources;
use super::scheduling::{Needs, NodeTerm, Taint};
use super::{Budget, Labels, Meta, Object, Owner, Str, Subject};

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const ZONE: &str = "topology.kubernetes.io/zone";

/// The labels that tell a zone or a region, each after the older one that it replaces.
pub const TOPOLOGY_LABELS: [(&str, &str); 2] = [
    ("failure-domain.beta.kubernetes.io/zone", ZONE),
    (
        "failure-domain.beta.kubernetes.io/region",
        "topology.kubernetes.io/region",
    ),
];

/// The annotations that name a node's pool: Cluster API's, and OpenShift's.
pub const MACHINE_OWNER: &str = "cluster.x-k8s.io/owner-name";
pub const MACHINE_CONFIG: &str = "machineconfiguration.openshift.io/currentConfig";

/// The groups and kinds of the resources that say how a pool is upgraded.
pub const POOL_KINDS: [(&str, &str); 3] = [
    ("cluster.x-k8s.io", "MachineDeployment"),
    ("karpenter.sh", "NodePool"),
    ("machineconfiguration.openshift.io", "MachineConfigPool"),
];

pub type Seconds = u32;

#[derive(Clone, Debug)]
pub enum Live {
    Node(Box<Node>),
    Pod(Pod),
    Controller(Box<Controller>),
    /// With the number that it has now, even if that is only for a while.
    Budget(Box<Budget>),
    Volume(Box<Volume>),
    Claim(Box<Claim>),
    /// From a CSINode: how many volumes each driver can attach to this node.
    VolumeLimits(Str, Resources),
    Namespace(Str, Labels),
    PriorityClass(Box<PriorityClass>),
    LimitRanges(Vec<LimitRange>),
    Quota(Box<Quota>),
    EvictionWebhook(Box<EvictionWebhook>),
    PoolResource(Box<PoolResource>),
}

/// One of the [`POOL_KINDS`], or kured's DaemonSet.
#[derive(Clone, Debug)]
pub struct PoolResource {
    pub object: Subject,
    /// Its `spec` and `status`; or kured's flags by their names.
    pub body: Value,
}

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub name: Str,
    pub labels: Labels,
    /// Only those that name its pool.
    pub annotations: Labels,
    /// Those that keep pods off, without the one that a cordon adds.
    pub taints: Vec<Taint>,
    /// Those that only rank it lower.
    pub soft_taints: Vec<Taint>,
    pub is_cordoned: bool,
    pub is_ready: bool,
    /// Empty if it reports none.
    pub allocatable: Resources,
    /// The annotation with which it asks an autoscaler to leave it alone.
    pub hold: Option<&'static str>,
    /// In seconds since 1970.
    pub created: Option<i64>,
    /// From its creation until it last became Ready.
    pub ready_after: Option<Seconds>,
    /// Whether it has a `providerID`, as a cloud's machine does.
    pub is_from_cloud: bool,
    /// Whether its status lists the images that it has pulled.
    pub lists_images: bool,
}

impl Node {
    pub fn zone(&self) -> Option<&str> {
        let (older, newer) = TOPOLOGY_LABELS[0];
        self.labels.get(newer).or(self.labels.get(older))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Pending,
    NotReady,
    Ready,
    /// Succeeded or Failed.
    Finished,
}

#[derive(Clone, Debug)]
pub struct Pod {
    pub name: Str,
    pub node: Option<Str>,
    pub phase: Phase,
    pub is_terminating: bool,
    /// From its scheduling until it was Ready, if it is Ready and has never restarted.
    pub ready_after: Option<Seconds>,
    pub unschedulable: Option<Box<Unschedulable>>,
    /// The names of its PersistentVolumeClaims.
    pub claims: Box<[Str]>,
    pub template: Arc<Template>,
}

/// The scheduler has tried a pod, and found no node.
#[derive(Clone, Debug)]
pub struct Unschedulable {
    pub message: String,
    /// Whether it waits for a volume, and not for a node.
    pub awaits_claim: bool,
}

/// What a pod's spec says of how long it takes to start and to stop.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Delays {
    /// Before its first startup or readiness probe.
    pub probe: Seconds,
    /// The sleep in its `preStop` hook.
    pub pre_stop: Seconds,
    pub grace_period: Seconds,
}

/// What the pods of one controller usually have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Template {
    pub namespace: Str,
    pub labels: Labels,
    pub controller: Option<Owner>,
    /// Whether it stands for a static pod, which no drain touches.
    pub is_mirror: bool,
    /// Whether a finalizer other than the Job controller's can keep it after its eviction.
    pub has_finalizer: bool,
    /// The annotation with which it asks an autoscaler not to evict it.
    pub hold: Option<&'static str>,
    pub delays: Delays,
    pub security_fault: Option<SecurityFault>,
    pub needs: Arc<Needs>,
}

/// Anything that makes a new pod when one goes.
#[derive(Clone, Debug)]
pub struct Controller {
    pub meta: Meta,
    /// `None` if it has no scale subresource.
    pub replicas: Option<u32>,
    /// For a StatefulSet that makes each pod only once those before it are Ready.
    pub is_ordered: bool,
    pub first_ordinal: u32,
    /// The `nodeName` in its template, with which its pods bypass the scheduler.
    pub node_name: Option<Str>,
    /// For a Job: how many more pods it can lose and go on. `None` if it has a policy of its own for that.
    pub spare_failures: Option<u32>,
    /// The names of a StatefulSet's `volumeClaimTemplates`.
    pub claim_templates: Vec<Str>,
    pub min_ready: Seconds,
    /// The pod that it would make now. `None` if each of its pods is replaced from the template that it was
    /// made from, as in a Deployment.
    pub template: Option<Arc<Template>>,
    /// For a StatefulSet: the revision of that template, and the one that it is rolling out from.
    pub update_revision: Option<Str>,
    pub current_revision: Option<Str>,
    pub updates: Updates,
    pub written: WrittenSpec,
}

/// How a change to a controller's template reaches its pods.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Updates {
    Rolling,
    /// A StatefulSet's rollout, which leaves so many of its first pods at the current revision.
    Partitioned(u32),
    Paused,
    /// Only a replacement gets it, as in a plain ReplicaSet.
    OnDelete,
}

impl Updates {
    /// Whether some replacements would not get it.
    pub fn are_held(self) -> bool {
        matches!(self, Self::Partitioned(1..) | Self::Paused)
    }
}

/// The lists in a pod template that a forecast may propose to change. A JSON merge patch replaces a list whole.
#[derive(Clone, Debug, Default)]
pub struct WrittenSpec {
    pub container_names: Vec<Str>,
    pub names_priority_class: bool,
    /// An object with its `affinity`, `tolerations` and `topologySpreadConstraints`, as text to save memory. It has
    /// the `containers` too, unless they have a field that could hold a secret.
    pub json: Box<str>,
}

impl Controller {
    pub fn is_daemon_set(&self) -> bool {
        self.meta.kind == "DaemonSet"
    }
}

/// A PersistentVolume.
#[derive(Clone, Debug)]
pub struct Volume {
    pub name: Str,
    /// A node must match one of these, if there are any.
    pub node_affinity: Vec<NodeTerm>,
    /// Its zone and region labels, each with the values that a node may have.
    pub zones: Vec<(Str, Vec<Str>)>,
    pub csi_driver: Option<Str>,
}

/// A PersistentVolumeClaim.
#[derive(Clone, Debug)]
pub struct Claim {
    pub namespace: Str,
    pub name: Str,
    /// `None` until it is bound.
    pub volume: Option<Str>,
    pub access: Access,
    pub is_terminating: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    OnePod,
    OneNode,
    ManyNodes,
}

/// Keeps one copy of what many pods have in common.
#[derive(Default)]
pub struct SharedTemplates {
    templates: HashSet<Arc<Template>>,
    needs: HashSet<Arc<Needs>>,
}

impl SharedTemplates {
    pub fn share(&mut self, objects: &mut [Object]) {
        for object in objects {
            if let Object::Live(live) = object
                && let Live::Pod(pod) = &mut **live
            {
                self.share_in(pod);
            }
        }
    }

    fn share_in(&mut self, pod: &mut Pod) {
        if !self.templates.contains(&pod.template) {
            share(&mut Arc::make_mut(&mut pod.template).needs, &mut self.needs);
        }
        share(&mut pod.template, &mut self.templates);
    }
}

fn share<T: Eq + Hash>(value: &mut Arc<T>, known: &mut HashSet<Arc<T>>) {
    match known.get(value) {
        Some(same) => *value = same.clone(),
        None => {
            known.insert(value.clone());
        }
    }
}
