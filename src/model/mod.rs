//! What pdbops knows of Kubernetes objects, whatever they were read from.

pub mod admission;
pub mod apis;
mod applied;
mod budget;
mod certainty;
pub mod demand;
mod drain_hold;
mod finding;
mod gap;
pub mod header;
mod labels;
mod limit;
pub mod live;
mod meta;
pub mod names;
mod object;
mod place;
mod remedy;
mod role;
mod root;
mod rule_id;
pub mod scheduling;
mod selector;
mod sizes;
mod trace;
mod version;
mod workload;

pub use applied::{APPLY_ANNOTATIONS, Applied, FLUX_OPERATOR_RECONCILE};
pub use budget::{Budget, Defect, LiveStatus, OperatorBudget, PolicyApi};
pub use certainty::{Certainty, DeployedRoot, Doubt, DoubtCause, Resolved};
pub use drain_hold::{DrainHold, HoldResource, Lifts, Trouble, TurnedOff};
pub use finding::{Finding, Severity, Subject};
pub use gap::{Cause, Gap, GapKind, Reach};
pub use labels::Labels;
pub use limit::{Amount, LIMIT_FIELDS, Limit, Pods};
pub use meta::{Annotation, Key, Meta, Owner, Reference};
pub use object::*;
pub use place::{Origin, Place};
pub use remedy::{
    Action, Author, EVICTION_POLICY, Edit, FixMode, OperatorField, Remedy, Way, edited_in,
    size_field,
};
pub use role::Role;
pub use root::{Area, Lineage, Pruned, Record, RecordedPath, RootName, Sizing};
pub use rule_id::RuleId;
pub use selector::{Operator, Requirement, Selector};
pub use sizes::{ScaledBy, SizeSource, Sizes};
pub use trace::{
    APPLICATION, DeclaredDeployer, DeployerSource, HELM_RELEASE, INSTANCE_LABEL, LiveSource,
    Setter, Trace, TraceState, Tracking,
};
pub use version::KubeVersion;
pub use workload::*;

/// Names and labels are short and many, so they are stored inline instead of on the heap.
pub type Str = compact_str::CompactString;

/// The annotation that says which pdbops source generated a budget.
pub const SOURCE: &str = "pdbops.dev/source";
/// The annotation that names a generated budget's workload, as `Kind/name`.
pub const WORKLOAD: &str = "pdbops.dev/workload";
/// The annotation that opts an object in or out.
pub const ENABLED: &str = "pdbops.dev/enabled";

/// The annotation that lets pdbops keep a hand-written budget's number up to date.
pub const MANAGE: &str = "pdbops.dev/manage";

/// The annotation that names a workload's group, and the group that a generated budget is for.
pub const GROUP: &str = "pdbops.dev/group";

/// The label with which a Secret registers a cluster with Argo CD.
pub const ARGO_SECRET_TYPE: &str = "argocd.argoproj.io/secret-type";

/// Stands for the namespace in the labels of an operator's pods, until their resource is given one.
pub const NO_NAMESPACE_YET: &str = "no-namespace-yet";

/// The name that helm gives a release if it is given none, as for a preview.
pub const GUESSED_RELEASE: &str = "release-name";

/// The annotation that keeps an object out of kustomize's output.
pub const LOCAL_CONFIG: &str = "config.kubernetes.io/local-config";

/// The annotation in which kustomize names the file that an object came from.
pub const KUSTOMIZE_ORIGIN: &str = "config.kubernetes.io/origin";
