//! Delivers a plan's changes: to the work tree, to a git branch, or as a pull request.

pub mod branch;
pub mod forge;
pub mod metrics;
pub mod worktree;
