//! What pdbops knows of Kubernetes objects, whatever they were read from.

mod budget;
mod labels;
mod limit;
pub mod names;
mod object;
mod place;
mod selector;
mod version;
mod workload;

pub use budget::{Budget, Defect, LiveStatus, PolicyApi};
pub use labels::Labels;
pub use limit::{Amount, Limit, Pods};
pub use object::*;
pub use place::{Origin, Place};
pub use selector::{Selector, Term, Test};
pub use version::KubeVersion;
pub use workload::*;

/// Names and labels are short and many, so they are kept inline.
pub type Str = compact_str::CompactString;

/// The annotation that says which writer made a budget.
pub const SOURCE: &str = "pdbops.dev/source";
/// The annotation that names a generated budget's workload, as `Kind/name`.
pub const WORKLOAD: &str = "pdbops.dev/workload";
/// The annotation that hands a hand-written budget's value to pdbops.
pub const MANAGE: &str = "pdbops.dev/manage";
