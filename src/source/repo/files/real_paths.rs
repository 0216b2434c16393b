//! Follows the links in a path.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, PoisonError, RwLock};
use std::{fs, io};

/// The system looks at every part of a path each time, and a base's files are asked about for each overlay. So this remembers
/// where each directory is. The last part of a path is always looked at anew.
#[derive(Clone, Default)]
pub struct RealPaths(Arc<RwLock<HashMap<PathBuf, PathBuf>>>);

impl RealPaths {
    /// As [`Path::canonicalize`].
    pub fn of(&self, absolute: &Path) -> io::Result<PathBuf> {
        if let (Some(parent), Some(name)) = (absolute.parent(), absolute.file_name()) {
            let path = self.of_directory(parent)?.join(name);
            if !fs::symlink_metadata(&path)?.is_symlink() {
                return Ok(path);
            }
        }
        absolute.canonicalize()
    }

    fn of_directory(&self, directory: &Path) -> io::Result<PathBuf> {
        if let Some(known) = self
            .0
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(directory)
        {
            return Ok(known.clone());
        }
        let real = directory.canonicalize()?;
        let mut all = self.0.write().unwrap_or_else(PoisonError::into_inner);
        all.insert(directory.to_owned(), real.clone());
        Ok(real)
    }
}
