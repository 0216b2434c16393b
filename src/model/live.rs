//! What a forecast needs of a running cluster, beyond its workloads: nodes, single pods and volumes.

use std::collections::HashSet;
use std::hash::Hash;
use std::sync::Arc;

use super::scheduling::{Needs, NodeTerm, Resources, Taint};
use super::{Budget, Labels, Meta, Object, Owner, Str};

pub const HOSTNAME: &str = "kubernetes.io/hostname";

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
}

#[derive(Clone, Debug)]
pub struct Node {
    pub name: Str,
    pub labels: Labels,
    /// Without the one that a cordon adds.
    pub taints: Vec<Taint>,
    pub is_cordoned: bool,
    pub is_ready: bool,
    /// Empty if it reports none.
    pub allocatable: Resources,
    /// The annotation with which it asks an autoscaler to leave it alone.
    pub hold: Option<&'static str>,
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
    /// The names of its PersistentVolumeClaims.
    pub claims: Box<[Str]>,
    pub template: Arc<Template>,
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
    /// For a DaemonSet: the pod that it puts on a fresh node.
    pub daemon: Option<Arc<Template>>,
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
