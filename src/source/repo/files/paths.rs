//! The kinds of path that must not be mixed up.
//!
//! A plain `&str` path is a path of the run: it starts at the directory of the run, or at a mount.

use std::fmt;
use std::ops::Deref;
use std::path::{Path, PathBuf};

use crate::text::paths;

/// A file of this repo that can be written back. Only [`Tree::editable`](super::Tree::editable) makes
/// one, so an edit cannot name a file of another repository.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RepoPath(pub(super) String);

/// The top of another repository or of a Flux artifact, such as `@example.com/team/charts`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MountPath(String);

/// An absolute path with every link followed. One file may have several paths of the run, but it has
/// only one of these.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct RealPath(pub(super) PathBuf);

/// A path that something has read.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Used {
    File(String),
    /// Any file in it, at any depth, as helm reads a chart.
    Directory(String),
}

impl MountPath {
    /// The name comes from a manifest, so it must not lead out of the mounts.
    pub fn new(name: &str) -> Self {
        Self(paths::clean(&format!("@{}", name.replace("..", "_"))))
    }

    /// Whether a path of the run has the form of one in a mount.
    pub(super) fn may_hold(path: &str) -> bool {
        path.starts_with('@')
    }
}

impl Deref for MountPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Deref for RepoPath {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RepoPath {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self)
    }
}

impl RealPath {
    pub fn as_path(&self) -> &Path {
        &self.0
    }
}

impl Used {
    pub fn path(&self) -> &str {
        let (Self::File(path) | Self::Directory(path)) = self;
        path
    }
}
