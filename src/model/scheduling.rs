//! What a pod asks of the scheduler.

use super::demand::Demand;
use super::live::HOSTNAME;
use super::{Labels, Selector, Str};

/// The key of the taint that a cordon adds.
pub const CORDON: &str = "node.kubernetes.io/unschedulable";

/// The effect of a taint that only ranks a node lower.
pub const SOFT_EFFECT: &str = "PreferNoSchedule";

/// The two lists of each kind of affinity.
pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Needs {
    pub demand: Demand,
    pub ports: Vec<HostPort>,
    pub nodes: NodeRules,
    pub affinity: Vec<PodTerm>,
    pub anti_affinity: Vec<PodTerm>,
    pub spread: Vec<Spread>,
    pub preferences: Preferences,
    pub priority_class: Option<Str>,
    pub priority: i64,
    pub may_preempt: bool,
    /// Whether a scheduling gate keeps it from being placed at all.
    pub is_gated: bool,
    /// Its `schedulerName`, unless that is the default.
    pub other_scheduler: Option<Str>,
    pub claims_devices: bool,
}

/// What only ranks the nodes that a pod fits on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Preferences {
    /// Each with its weight.
    pub nodes: Vec<(i64, NodeTerm)>,
    /// The weight of an anti-affinity is negative.
    pub pods: Vec<(i64, PodTerm)>,
    /// The constraints with `ScheduleAnyway`.
    pub spread: Vec<Spread>,
}

/// Which nodes a pod may be on, whatever else runs there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeRules {
    pub selector: Selector,
    /// A node must match one of these, if there are any.
    pub affinity: Vec<NodeTerm>,
    pub tolerations: Vec<Toleration>,
}

/// An entry of `nodeSelectorTerms`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct NodeTerm {
    pub labels: Selector,
    /// Its `Gt` and `Lt` expressions: a label, how its number must compare, and to what.
    pub comparisons: Vec<(Str, std::cmp::Ordering, i64)>,
    /// Its `matchFields`, which can only be about the node's name.
    pub name: Selector,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Taint {
    pub key: Str,
    pub value: Str,
    pub effect: Str,
}

/// An empty key or effect stands for all.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Toleration {
    pub key: Str,
    /// `None` for the operator `Exists`.
    pub value: Option<Str>,
    pub effect: Str,
}

/// Some pods, and the node label whose values they are counted by.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PodTerm {
    /// `None` matches no pod.
    pub selector: Option<Selector>,
    pub namespaces: Vec<Str>,
    /// Selects more namespaces.
    pub namespace_selector: Option<Selector>,
    pub topology_key: Str,
}

/// A topology spread constraint.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Spread {
    pub term: PodTerm,
    pub max_skew: u32,
    pub min_domains: u32,
    /// Whether nodes that the pod's selector and affinity rule out are no domains.
    pub honors_affinity: bool,
    /// The same for nodes with a taint that it does not tolerate.
    pub honors_taints: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct HostPort {
    pub number: u32,
    pub protocol: Str,
    /// `None` for all of the node's addresses.
    pub address: Option<Str>,
}

impl Taint {
    /// One with no value.
    pub fn new(key: &str, effect: &str) -> Self {
        Self {
            key: key.into(),
            value: Str::default(),
            effect: effect.into(),
        }
    }
}

impl HostPort {
    pub fn clashes_with(&self, other: &Self) -> bool {
        let shares_address =
            self.address.is_none() || other.address.is_none() || self.address == other.address;
        self.number == other.number && self.protocol == other.protocol && shares_address
    }
}

impl NodeTerm {
    /// An empty term matches no node.
    pub fn matches(&self, name: &str, labels: &Labels) -> bool {
        let compares = |(key, ordering, limit): &(Str, std::cmp::Ordering, i64)| {
            let number = labels.get(key).and_then(|it| it.parse::<i64>().ok());
            number.is_some_and(|it| it.cmp(limit) == *ordering)
        };
        *self != Self::default()
            && self.labels.matches(labels)
            && self.comparisons.iter().all(compares)
            && self
                .name
                .requirements()
                .iter()
                .all(|it| it.matches(Some(name)))
    }

    /// Whether a node meets an affinity that has these terms.
    pub fn allow(terms: &[Self], name: &str, labels: &Labels) -> bool {
        terms.is_empty() || terms.iter().any(|term| term.matches(name, labels))
    }
}

impl NodeRules {
    pub fn select(&self, name: &str, labels: &Labels) -> bool {
        self.selector.matches(labels) && NodeTerm::allow(&self.affinity, name, labels)
    }

    /// Whether they ask for nodes by name.
    pub fn name_hosts(&self) -> bool {
        let is_by_hostname =
            |selector: &Selector| selector.requirements().iter().any(|it| it.key == HOSTNAME);
        is_by_hostname(&self.selector)
            || self
                .affinity
                .iter()
                .any(|it| is_by_hostname(&it.labels) || !it.name.is_empty())
    }

    pub fn tolerate(&self, taint: &Taint) -> bool {
        self.tolerations.iter().any(|it| {
            (it.key.is_empty() || it.key == taint.key)
                && (it.effect.is_empty() || it.effect == taint.effect)
                && it.value.as_ref().is_none_or(|value| *value == taint.value)
        })
    }

    pub fn tolerate_cordon(&self) -> bool {
        self.tolerate(&Taint::new(CORDON, "NoSchedule"))
    }
}
