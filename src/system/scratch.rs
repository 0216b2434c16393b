//! Private directories for all of a run's temporary files.
//!
//! A run holds a lock on a file in each. The system releases that however the run ends, so a later
//! run can tell a directory that a killed one left from one that is in use.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::{env, io};

const PREFIX: &str = "pdbops-";
const LOCK_FILE: &str = "pdbops.lock";

/// How often the removal of a directory is tried while other threads may still be writing to it.
const MOST_REMOVALS: usize = 50;

/// By the directory that they are in; `None` once they have been removed. Each is made on first use,
/// so that a run with no temporary files needs no writable `TMPDIR`.
static ROOTS: Mutex<Option<BTreeMap<PathBuf, Root>>> = Mutex::new(Some(BTreeMap::new()));

struct Root {
    path: PathBuf,
    _lock: File,
}

/// A new, empty directory that lasts until the run ends.
pub fn directory() -> io::Result<PathBuf> {
    directory_in(&env::temp_dir()).map_err(|error| {
        let message = format!("cannot make a temporary directory (TMPDIR says where): {error}");
        io::Error::new(error.kind(), message)
    })
}

/// The same below `parent`, for something that is to be renamed within its file system.
pub fn directory_in(parent: &Path) -> io::Result<PathBuf> {
    let mut roots = ROOTS.lock().unwrap_or_else(PoisonError::into_inner);
    let roots = roots
        .as_mut()
        .ok_or_else(|| io::Error::other("the run is ending"))?;
    let root = match roots.entry(parent.to_owned()) {
        Entry::Occupied(entry) => entry.into_mut(),
        Entry::Vacant(entry) => {
            remove_abandoned_in(parent);
            entry.insert(Root::create(parent)?)
        }
    };

    let directory = tempfile::Builder::new()
        .prefix("d")
        .tempdir_in(&root.path)?;
    directory.keep().canonicalize()
}

/// Deletes every directory that this run has made.
pub fn remove_all() {
    let roots = ROOTS.lock().unwrap_or_else(PoisonError::into_inner).take();
    for root in roots.into_iter().flat_map(BTreeMap::into_values) {
        let _ = (0..MOST_REMOVALS).find(|_| remove(&root.path).is_ok());
    }
}

/// Deletes the temporary directories of runs that were killed.
pub fn remove_abandoned() {
    remove_abandoned_in(&env::temp_dir());
}

fn remove_abandoned_in(parent: &Path) {
    let user = rustix::process::geteuid().as_raw();
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        // This metadata is that of a link itself, and not of what it leads to.
        if entry.file_name().to_string_lossy().starts_with(PREFIX)
            && entry
                .metadata()
                .is_ok_and(|it| it.is_dir() && it.uid() == user)
            && let Ok(lock) = File::open(entry.path().join(LOCK_FILE))
            && lock.try_lock().is_ok()
        {
            let _ = remove(&entry.path());
        }
    }
}

/// The lock file goes last, so that a removal that is cut short is finished by the next run.
fn remove(root: &Path) -> io::Result<()> {
    for entry in fs::read_dir(root)? {
        let entry = entry?;
        if entry.file_type()?.is_dir() {
            fs::remove_dir_all(entry.path())?;
        }
    }
    fs::remove_dir_all(root)
}

impl Root {
    fn create(parent: &Path) -> io::Result<Self> {
        let directory = tempfile::Builder::new()
            .prefix(PREFIX)
            .permissions(Permissions::from_mode(0o700))
            .tempdir_in(parent)?;

        // The file gets its name only once it is locked. Where locks do not work, it never gets
        // that name, and no other run touches the directory.
        let unnamed = directory.path().join("unlocked");
        let lock = File::create_new(&unnamed)?;
        if lock.try_lock().is_ok() {
            fs::rename(unnamed, directory.path().join(LOCK_FILE))?;
        }
        Ok(Self {
            path: directory.keep(),
            _lock: lock,
        })
    }
}
