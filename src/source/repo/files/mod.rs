//! The files that a run can see: the work tree or a commit, with other repositories mounted beside it,
//! and perhaps with edits laid over it.

mod anchor;
mod glob;
mod lookups;
mod mirror;
mod mounts;
mod paths;
mod source_spec;
mod stored;
mod tree;
mod walk;

pub use anchor::Anchor;
pub use glob::Glob;
pub use mirror::{Mirror, Replacement, Replacements};
pub use mounts::Mount;
pub use paths::{MountPath, RealPath, RepoPath, Used};
pub use source_spec::{Needed, SourceSpec};
pub use tree::Tree;
pub use walk::{Filter, Links, Mode, UNREADABLE_HELP, Walker};
