//! Remembers what is at each path, and where its links lead. A base's files are asked about again for each overlay, and the
//! system would look at every part of their paths each time.

use std::ffi::{OsStr, OsString};
use std::fs::{self, FileType};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use once_map::OnceMap;

#[derive(Clone, Default)]
pub struct Lookups(Arc<Known>);

#[derive(Default)]
struct Known {
    paths: OnceMap<OsString, Box<Found>, foldhash::fast::RandomState>,
    parents: OnceMap<OsString, Box<Option<PathBuf>>, foldhash::fast::RandomState>,
}

struct Found {
    real: Result<PathBuf, Arc<io::Error>>,
    /// With links followed.
    kind: Option<FileType>,
}

impl Lookups {
    /// As [`Path::canonicalize`].
    pub fn real(&self, absolute: &Path) -> io::Result<PathBuf> {
        let real = self.find(absolute).real.clone();
        real.map_err(|error| io::Error::new(error.kind(), error))
    }

    /// `None` if there is nothing there.
    pub fn kind(&self, absolute: &Path) -> Option<FileType> {
        self.find(absolute).kind
    }

    fn find(&self, absolute: &Path) -> &Found {
        let (known, key) = (&self.0.paths, absolute.as_os_str());
        known
            .get(key)
            .unwrap_or_else(|| known.insert(key.to_owned(), |_| self.look_up(absolute).into()))
    }

    fn look_up(&self, absolute: &Path) -> Found {
        if let Some((parent, name)) = absolute.parent().zip(absolute.file_name())
            && let Some(parent) = self.real_parent(parent.as_os_str())
        {
            let path = parent.join(name);
            let kind = fs::symlink_metadata(&path).map(|metadata| metadata.file_type());
            if !kind.as_ref().is_ok_and(FileType::is_symlink) {
                return Found {
                    kind: kind.as_ref().ok().copied(),
                    real: kind.map(|_| path).map_err(Arc::new),
                };
            }
        }
        Found {
            real: absolute.canonicalize().map_err(Arc::new),
            kind: absolute.metadata().ok().map(|it| it.file_type()),
        }
    }

    fn real_parent(&self, parent: &OsStr) -> Option<&Path> {
        let resolve = |parent: &OsString| fs::canonicalize(parent).ok().into();
        self.0.parents.insert(parent.to_owned(), resolve).as_deref()
    }
}
