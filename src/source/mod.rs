//! Reads objects from where they are kept: a repo, standard input or a cluster.

pub mod cluster;
pub mod dump;
mod found;
pub mod repo;
pub mod stream;

pub use found::Found;

/// Argo CD's name for the cluster that it runs in.
pub const IN_CLUSTER: &str = "in-cluster";

/// The size in bytes of the largest file or stream that is read.
const MAX_INPUT: u64 = 256 << 20;
