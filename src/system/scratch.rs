//! One private directory for all of a run's temporary files.

use std::io;
use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

static ROOT: Mutex<Option<tempfile::TempDir>> = Mutex::new(None);

/// A new, empty directory that lasts until the run ends.
pub fn directory() -> io::Result<PathBuf> {
    let mut slot = ROOT.lock().unwrap_or_else(PoisonError::into_inner);
    let explain = |error: io::Error| {
        io::Error::new(error.kind(), format!("cannot make a temporary directory (TMPDIR says where): {error}"))
    };
    let root = match &mut *slot {
        Some(root) => root,
        empty => {
            let private = std::os::unix::fs::PermissionsExt::from_mode(0o700);
            empty.insert(tempfile::Builder::new().prefix("pdbops-").permissions(private).tempdir().map_err(explain)?)
        }
    };
    tempfile::Builder::new().prefix("d").tempdir_in(root.path()).map_err(explain)?.keep().canonicalize()
}

pub fn remove_all() {
    ROOT.lock().unwrap_or_else(PoisonError::into_inner).take();
}
