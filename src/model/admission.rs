//! The objects by which the API server changes or refuses a new pod, or an eviction.

use super::demand::Resources;
use super::{Selector, Str, Subject};
use crate::text::keyword::keyword_enum;

keyword_enum!(
    /// The Pod Security Standards that restrict anything, the stricter last.
    SecurityLevel,
    "level",
    { Baseline = "baseline", Restricted = "restricted" }
);

/// The loosest level that a pod fails.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct SecurityFault {
    pub level: SecurityLevel,
    /// A clause about the pod: "it uses the host's network".
    pub reason: &'static str,
}

#[derive(Clone, Debug)]
pub struct PriorityClass {
    pub name: Str,
    pub value: i64,
    pub may_preempt: bool,
    /// Whether a pod that names no class gets this one.
    pub is_default: bool,
}

/// One entry of a LimitRange.
#[derive(Clone, Debug)]
pub struct LimitRange {
    pub object: Subject,
    /// Whether it is about the sum of a pod's containers, and not about each.
    pub is_for_pod: bool,
    pub min: Resources,
    pub max: Resources,
    /// The most that a limit may be, in thousandths of its request.
    pub max_ratio: Resources,
    pub default_requests: Resources,
    pub default_limits: Resources,
}

/// A ResourceQuota that applies to every pod of its namespace.
#[derive(Clone, Debug)]
pub struct Quota {
    pub object: Subject,
    /// What is left of each resource, by the quota's name for it. It is negative if the quota was lowered
    /// below what is in use.
    pub left: Resources,
}

/// A webhook that is asked about each eviction.
#[derive(Clone, Debug)]
pub struct EvictionWebhook {
    pub configuration: Subject,
    pub namespaces: Selector,
}
