//! Anything that makes pods.

use super::{
    Certainty, Labels, Meta, Place, Reference, ScaledBy, Selector, SizeSource, Sizes, Str,
};

pub const POD_NAME: &str = "statefulset.kubernetes.io/pod-name";
pub const POD_INDEX: &str = "apps.kubernetes.io/pod-index";
pub const JOB_NAME: &str = "job-name";
pub const JOB_INDEX: &str = "batch.kubernetes.io/job-completion-index";
pub const TEMPLATE_HASH: &str = "pod-template-hash";
pub const ROLLOUT_HASH: &str = "rollouts-pod-template-hash";

/// How a controller behaves, as far as evictions go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    Deployment,
    StatefulSet,
    Rollout,
    /// A ReplicaSet, a ReplicationController, or another kind that is declared under `kinds`.
    Replicated,
    /// A Job or CronJob.
    Job {
        /// False with `manualSelector`, under which the controller adds no labels to the pods.
        labelled: bool,
    },
    DaemonSet,
    /// A pod with no controller.
    BarePod,
    /// Live pods of a controller that pdbops does not know.
    Unknown,
}

impl Class {
    /// The class of a kind that has `replicas`.
    pub fn of_scalable(kind: &str) -> Self {
        match kind {
            "Deployment" => Self::Deployment,
            "StatefulSet" => Self::StatefulSet,
            "Rollout" => Self::Rollout,
            _ => Self::Replicated,
        }
    }

    /// Whether pdbops generates budgets for it. The pods of the others still count wherever a
    /// budget selects them.
    pub fn takes_budget(self) -> bool {
        matches!(
            self,
            Self::Deployment | Self::StatefulSet | Self::Rollout | Self::Replicated
        )
    }

    /// The labels that the controller adds to each pod, with values that a manifest does not tell.
    pub fn added_labels(self) -> &'static [&'static str] {
        match self {
            Self::Deployment => &[TEMPLATE_HASH],
            Self::Rollout => &[ROLLOUT_HASH],
            Self::StatefulSet => &[POD_INDEX, "controller-revision-hash", POD_NAME],
            Self::DaemonSet => &["controller-revision-hash", "pod-template-generation"],
            Self::Job { labelled: true } => &[
                "batch.kubernetes.io/controller-uid",
                "batch.kubernetes.io/job-name",
                "controller-uid",
                JOB_NAME,
            ],
            _ => &[],
        }
    }
}

/// Why a workload gets no budget of its own. A setting can override `System`, `Controlled`,
/// `OperatorBudget` and `Placeholder`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Exemption {
    /// It runs in a cluster's `kube-system`.
    System,
    /// This custom resource controls it, and `kinds` does not declare that.
    Controlled(Str),
    /// Its operator may make a budget of this name.
    OperatorBudget(Str),
    /// Its pods' real labels are not known. Its operator makes a budget if this field of its resource is set.
    UnknownLabels(Str),
    /// This controller guards its pods with budgets of its own, which come and go.
    Held(Str),
    /// Its pods only reserve room, and are meant to be displaced.
    Placeholder,
    /// It only holds the pod template of this Rollout.
    TemplateFor(String),
    /// Flagger runs its pods in this primary, and scales it up only during a canary.
    CanaryOf(String),
    /// It is a Rollout whose pod template is in this object, which is not in the source.
    NoTemplate(String),
}

/// Whether the controller that owns a workload's pods can tell the disruption controller its size.
/// If not, only a whole-number `minAvailable` works over them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scale {
    Yes,
    No,
    Unknown,
}

/// Pods of a workload that a controller labels at run time, such as a database's primary.
#[derive(Clone, Debug)]
pub struct PodRole {
    /// All their labels. Until the inventory is made, only those that the role adds.
    pub labels: Labels,
    /// How many have it, which is 0 if that is so only for a while. `None` is all the rest.
    pub count: Option<u32>,
}

/// Live pods that have the same labels.
#[derive(Clone, Debug)]
pub struct LivePods {
    pub labels: Labels,
    pub count: u32,
    /// How many of them are known to be Pending or finished. No budget keeps those from being evicted.
    pub not_running: u32,
}

#[derive(Clone, Debug)]
pub struct Workload {
    pub meta: Meta,
    pub class: Class,
    pub selector: Selector,
    /// The pod template's labels.
    pub labels: Labels,
    /// Its pods, if it was read from a cluster.
    pub live: Vec<LivePods>,
    pub roles: Vec<PodRole>,
    pub scale: Scale,
    /// Whether each pod has data of its own.
    pub is_stateful: bool,
    /// Whether its pods mount a volume that outlasts them, or run a database.
    pub stores_data: bool,
    /// Whether its template names the one node that its pods may run on.
    pub is_tied_to_node: bool,
    /// Whether its pods are known to run to an end, and not to be started again.
    pub runs_once: bool,
    /// If `size_source` is unknown, this only keeps its pods in selector matches.
    pub sizes: Sizes,
    pub size_source: SizeSource,
    /// Whether something else than git sets its size, as a scale by hand does. No count is then right for long.
    pub drifts: bool,
    pub omits_replicas: bool,
    pub scaled_by: Option<Box<ScaledBy>>,
    /// A StatefulSet's `ordinals.start`.
    pub first_ordinal: u32,
    /// For an Indexed Job, how many indexes it has.
    pub indexes: Option<u32>,
    /// Its PriorityClass, if it has one and its containers do nothing.
    pub idle_priority_class: Option<Box<str>>,
    /// The settings that its entry under `kinds` gives it, by the names of their annotations.
    pub kind_settings: Vec<(String, String)>,
    /// Whether its update strategy lets eviction-autoscaler add a pod.
    pub can_surge: bool,
    /// `status.availableReplicas`, from a cluster.
    pub available: Option<u32>,
    pub exemption: Option<Exemption>,
    /// A Rollout's `workloadRef`: the object that holds its pod template.
    pub template_ref: Option<Box<Reference>>,
    /// The custom resource that declares it, or the Deployment that Flagger copied it from. A rule
    /// in the config that matches that object matches this workload too.
    pub made_from: Option<Box<Reference>>,
    pub replicas_at: Place,
}

impl Workload {
    pub fn new(mut meta: Meta, class: Class, labels: Labels, sizes: Sizes) -> Self {
        // Many have the same labels as their pods, and one copy then serves for both.
        if meta.labels == labels {
            meta.labels = labels.clone();
        }
        Self {
            replicas_at: meta.place.clone(),
            meta,
            class,
            selector: Selector::default(),
            labels,
            live: Vec::new(),
            roles: Vec::new(),
            scale: Scale::Yes,
            is_stateful: class == Class::StatefulSet,
            stores_data: false,
            is_tied_to_node: false,
            runs_once: matches!(class, Class::Job { .. }),
            indexes: None,
            idle_priority_class: None,
            kind_settings: Vec::new(),
            sizes,
            size_source: SizeSource::Declared,
            drifts: false,
            omits_replicas: false,
            scaled_by: None,
            first_ordinal: 0,
            can_surge: false,
            available: None,
            exemption: None,
            template_ref: None,
            made_from: None,
        }
    }

    /// The template's labels, then those of each role and of each group of live pods.
    pub fn label_sets(&self) -> impl Iterator<Item = &Labels> {
        let roles = self.roles.iter().map(|role| &role.labels);
        [&self.labels]
            .into_iter()
            .chain(roles)
            .chain(self.live.iter().map(|pods| &pods.labels))
    }

    /// The value that a pod with these labels has for `key`. A label that the controller adds gets
    /// the value "?": it exists, but no selector can ask for that value.
    pub fn label_value<'a>(&self, labels: &'a Labels, key: &str) -> Option<&'a str> {
        let is_added = || {
            self.class.added_labels().contains(&key) || (key == JOB_INDEX && self.indexes.is_some())
        };
        labels.get(key).or_else(|| is_added().then_some("?"))
    }

    pub fn holds_data(&self) -> bool {
        self.is_stateful || self.stores_data
    }

    /// Where its lowest size is set.
    pub fn size_at(&self) -> &Place {
        self.scaled_by
            .as_ref()
            .map_or(&self.replicas_at, |autoscaler| &autoscaler.min_at)
    }

    /// Whether its sizes can be told from what was read.
    pub fn has_known_size(&self) -> bool {
        !matches!(self.class, Class::Unknown | Class::DaemonSet) && !self.size_source.is_unknown()
    }

    pub fn certainty(&self) -> Certainty {
        match self.size_source.why_unknown() {
            Some(reason) => Certainty::Unknown(reason.into()),
            None => Certainty::of(self.meta.doubt.as_ref()),
        }
    }

    /// A clause that says why it is not certain; `None` if it is.
    pub fn why_uncertain(&self) -> Option<&str> {
        let doubt = self.meta.doubt.as_ref().map(|doubt| doubt.reason.as_str());
        let drift = self
            .drifts
            .then_some("its size in the cluster can differ from that in git");
        self.size_source.why_unknown().or(doubt).or(drift)
    }

    /// "3 replicas", "2..10 replicas".
    pub fn replicas(&self) -> String {
        if self.class == Class::DaemonSet {
            "a pod on each node".to_owned()
        } else if self.size_source.is_unknown() {
            "an unknown number of replicas".to_owned()
        } else if self.sizes == Sizes::fixed(1) {
            "1 replica".to_owned()
        } else {
            format!("{} replicas", self.sizes)
        }
    }
}
