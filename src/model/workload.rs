//! Anything that makes pods, and how many it makes.

use std::fmt;

use super::{Labels, Meta, Place, Selector, Str};

pub const POD_NAME: &str = "statefulset.kubernetes.io/pod-name";
pub const POD_INDEX: &str = "apps.kubernetes.io/pod-index";
pub const JOB_NAME: &str = "job-name";
pub const TEMPLATE_HASH: &str = "pod-template-hash";
pub const ROLLOUT_HASH: &str = "rollouts-pod-template-hash";

/// How a controller behaves, as far as evictions go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Deployment,
    StatefulSet,
    Rollout,
    /// A ReplicaSet, a ReplicationController, or another kind that is declared.
    Replicated,
    /// A Job or CronJob. With `manualSelector`, its pods get no labels added.
    Job {
        labelled: bool,
    },
    DaemonSet,
    BarePod,
    /// Live pods of a controller that pdbops does not know.
    Unknown,
}

impl Class {
    pub fn of_scalable(kind: &str) -> Self {
        match kind {
            "Deployment" => Self::Deployment,
            "StatefulSet" => Self::StatefulSet,
            "Rollout" => Self::Rollout,
            _ => Self::Replicated,
        }
    }

    pub fn takes_budget(self) -> bool {
        matches!(self, Self::Deployment | Self::StatefulSet | Self::Rollout | Self::Replicated)
    }

    /// The labels that the controller adds to each pod, with values that a manifest does not tell.
    pub fn added_keys(self) -> &'static [&'static str] {
        match self {
            Self::Deployment => &[TEMPLATE_HASH],
            Self::Rollout => &[ROLLOUT_HASH],
            Self::StatefulSet => &[POD_INDEX, "controller-revision-hash", POD_NAME],
            Self::DaemonSet => &["controller-revision-hash", "pod-template-generation"],
            Self::Job { labelled: true } => {
                &["batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name", "controller-uid", JOB_NAME]
            }
            _ => &[],
        }
    }
}

/// Every size from `min` to `max`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Sizes {
    pub min: u32,
    pub max: u32,
}

impl Sizes {
    pub fn fixed(size: u32) -> Self {
        Self { min: size, max: size }
    }

    /// The lowest size that has a pod to evict.
    pub fn lowest(self) -> u32 {
        self.min.max(1)
    }

    pub fn is_fixed(self) -> bool {
        self.lowest() >= self.max
    }

    pub fn union(self, other: Self) -> Self {
        Self { min: self.min.min(other.min), max: self.max.max(other.max) }
    }
}

impl fmt::Display for Sizes {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        if self.min == self.max { write!(f, "{}", self.max) } else { write!(f, "{}..{}", self.min, self.max) }
    }
}

/// Whether a size is the workload's lasting one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Baseline {
    #[default]
    Declared,
    /// Recovered from under a temporary size that this controller set.
    Restored(&'static str),
    /// The lasting size cannot be told, for this reason.
    Lost(&'static str),
}

/// The autoscaler that gives a workload its sizes.
#[derive(Clone, Debug)]
pub struct ScaledBy {
    /// `Kind name`.
    pub title: String,
    pub min_at: Place,
    pub max_at: Place,
}

/// Why a workload gets no budget of its own, unless a setting asks for one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exemption {
    System,
    /// A custom resource that does not declare it controls it.
    Controlled(Str),
    /// Its operator may make a budget of this name.
    OperatorBudget(Str),
    /// It only lends its pod template to this Rollout; no setting changes that.
    LendsTo(String),
    /// It runs only during a canary of this workload; no setting changes that.
    IdlesFor(String),
    /// The pod template that it refers to is not in the source; no setting changes that.
    NoTemplate(String),
}

/// Live pods that have the same labels.
#[derive(Clone, Debug)]
pub struct LivePods {
    pub labels: Labels,
    pub count: u32,
}

#[derive(Clone, Debug)]
pub struct Workload {
    pub meta: Meta,
    pub class: Class,
    pub selector: Selector,
    /// The pod template's labels.
    pub labels: Labels,
    pub live: Vec<LivePods>,
    pub sizes: Sizes,
    pub baseline: Baseline,
    pub scaled_by: Option<Box<ScaledBy>>,
    pub first_ordinal: u32,
    pub can_surge: bool,
    /// `status.availableReplicas`, from a cluster.
    pub available: Option<u32>,
    pub exemption: Option<Exemption>,
    /// The custom resource that declares it, or the Deployment that it is a copy of. Rules that match that match it.
    pub made_from: Option<Box<super::Reference>>,
    pub replicas_at: Place,
}

impl Workload {
    pub fn new(meta: Meta, class: Class, labels: Labels, sizes: Sizes) -> Self {
        Self {
            replicas_at: meta.place.clone(),
            selector: Selector::default(),
            live: Vec::new(),
            baseline: Baseline::Declared,
            scaled_by: None,
            first_ordinal: 0,
            can_surge: false,
            available: None,
            exemption: None,
            made_from: None,
            meta,
            class,
            labels,
            sizes,
        }
    }

    /// The template's labels, then those of each group of live pods.
    pub fn label_sets(&self) -> impl Iterator<Item = &Labels> {
        std::iter::once(&self.labels).chain(self.live.iter().map(|pods| &pods.labels))
    }

    /// A pod's value under `key`. For a label that the controller adds, a value that no selector can name.
    pub fn value_in<'a>(&self, labels: &'a Labels, key: &str) -> Option<&'a str> {
        labels.get(key).or_else(|| self.class.added_keys().contains(&key).then_some("?"))
    }

    /// Where the lowest size is set.
    pub fn size_at(&self) -> &Place {
        self.scaled_by.as_ref().map_or(&self.replicas_at, |scaler| &scaler.min_at)
    }

    /// Whether its sizes can be told from what was read.
    pub fn has_known_size(&self) -> bool {
        !matches!(self.class, Class::Unknown | Class::DaemonSet) && !matches!(self.baseline, Baseline::Lost(_))
    }

    /// "3 replicas", "2..10 replicas".
    pub fn replicas(&self) -> String {
        if self.class == Class::DaemonSet {
            return "a pod on each node".to_owned();
        }
        format!("{} {}", self.sizes, if self.sizes == Sizes::fixed(1) { "replica" } else { "replicas" })
    }
}
