//! Effects out: the work tree, git, and forges.

pub mod forge;
pub mod git;
pub mod worktree;
