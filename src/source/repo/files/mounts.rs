//! Directories that are not in the repo, but have a path in the run: checkouts of other
//! repositories, and artifacts that Flux puts together. Each such path starts with `@`.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, PoisonError, RwLock};

use super::paths::MountPath;
use crate::text::paths;

pub struct Mount {
    pub name: MountPath,
    /// Its real directory.
    pub top: PathBuf,
    /// For each path in it that is a copy, the path that it was copied from.
    pub originals: HashMap<String, String>,
}

/// They are added while the repo is read, as the objects that name them are found.
#[derive(Clone, Default)]
pub struct Mounts(Arc<RwLock<Vec<Arc<Mount>>>>);

impl Mounts {
    /// The first mount of a name stays.
    pub fn add(&self, mount: Mount) {
        let mut all = self.0.write().unwrap_or_else(PoisonError::into_inner);
        if all.iter().all(|other| other.name != mount.name) {
            all.push(Arc::new(mount));
        }
    }

    pub fn with_names(&self, text: &str) -> String {
        let all = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let rename = |text: String, mount: &Arc<Mount>| {
            text.replace(&*mount.top.to_string_lossy(), &mount.name)
        };
        all.iter().fold(text.to_owned(), rename)
    }

    /// The innermost mount that holds this path.
    pub fn holding(&self, path: &str) -> Option<Arc<Mount>> {
        if !MountPath::may_hold(path) {
            return None;
        }
        let all = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let holders = all.iter().filter(|it| paths::contains(&it.name, path));
        holders.max_by_key(|it| it.name.len()).cloned()
    }
}

impl Mount {
    pub fn absolute(&self, path: &str) -> PathBuf {
        let inside = paths::below(&self.name, path).unwrap_or_default();
        self.top.join(inside)
    }
}
