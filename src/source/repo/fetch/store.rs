//! Keeps what was fetched between runs, and unpacks it.
//!
//! An entry is a whole directory in one sealed file, so a damaged one is a miss and never half a chart.
//! A run works on its own copy in scratch space.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;

use super::{Failure, Result};
use crate::source::repo::programs::Disk;
use crate::system::scratch;
use crate::text::digest::Digest;

const MOST_BYTES: u64 = 1 << 30;
/// Helm refuses a chart that unpacks to more.
pub const MOST_CHART_BYTES: u64 = 100 << 20;

pub struct Store {
    disk: Option<Disk>,
}

/// A directory that was fetched.
pub struct Content {
    pub directory: PathBuf,
    /// What it is kept under.
    pub key: Digest,
    /// The version or tag that was chosen.
    pub version: Option<String>,
}

impl Content {
    pub fn at_version(self, version: &str) -> Self {
        Self {
            version: Some(version.to_owned()),
            ..self
        }
    }
}

impl Store {
    pub fn new(cache: Option<&Path>) -> Self {
        Self {
            disk: cache.map(|cache| Disk::new(cache.join("fetched"), MOST_BYTES)),
        }
    }

    /// The directory that is kept under this key, or else the one that `fetch` gives.
    pub fn get_or_fetch(
        &self,
        key: Digest,
        fetch: impl FnOnce() -> Result<PathBuf>,
    ) -> Result<Content> {
        match self.get(key) {
            Some(content) => Ok(content),
            None => Ok(self.put(key, fetch()?)),
        }
    }

    fn put(&self, key: Digest, directory: PathBuf) -> Content {
        if let Some(disk) = &self.disk
            && size_of(&directory) <= disk.largest_entry()
            && let Ok(archive) = pack(&directory)
        {
            disk.write(key, "", archive);
        }
        Content {
            directory,
            key,
            version: None,
        }
    }

    fn get(&self, key: Digest) -> Option<Content> {
        let archive = self.disk.as_ref()?.read(key, "")?;
        let directory = scratch::directory().ok()?;
        tar::Archive::new(&archive[..]).unpack(&directory).ok()?;
        Some(Content {
            directory,
            key,
            version: None,
        })
    }

    /// An exact version hardly ever moves. So if its server cannot say what it stands for today, what it
    /// stood for last is used. `pin` identifies such a version, and `title` names it.
    pub fn or_last_copy(
        &self,
        fetched: Result<Content>,
        pin: Option<Digest>,
        title: &str,
    ) -> Result<Content> {
        let Some((disk, pin)) = self.disk.as_ref().zip(pin) else {
            return fetched;
        };
        let last = disk
            .read(pin, "")
            .and_then(|bytes| Digest::from_bytes(&bytes));
        match &fetched {
            Ok(Content { key, .. }) if last != Some(*key) => {
                disk.write(pin, "", key.to_bytes().into())
            }
            Err(
                Failure::Refused(reason)
                | Failure::Busy(reason)
                | Failure::Unreachable(reason)
                | Failure::TimedOut(reason),
            ) => {
                if let Some(content) = last.and_then(|key| self.get(key)) {
                    tracing::warn!(
                        "using the cached copy of {title}, which cannot be fetched: {reason}"
                    );
                    return Ok(content);
                }
            }
            _ => {}
        }
        fetched
    }
}

fn size_of(directory: &Path) -> u64 {
    let walk = ignore::WalkBuilder::new(directory)
        .standard_filters(false)
        .build();
    let sizes = walk.flatten().filter_map(|entry| entry.metadata().ok());
    sizes.map(|metadata| metadata.len()).sum()
}

fn pack(directory: &Path) -> io::Result<Vec<u8>> {
    let mut archive = tar::Builder::new(Vec::new());
    archive.follow_symlinks(false);
    archive.append_dir_all("", directory)?;
    archive.into_inner()
}

/// Unpacks the files of a packaged chart, and gives the directory with its `Chart.yaml`.
pub fn unpack_chart(file: &Path) -> Result<PathBuf> {
    let (top, mut room) = (scratch::directory()?, MOST_CHART_BYTES);
    let damaged =
        |error: io::Error| Failure::Rejected(format!("it is not a packaged chart: {error}"));
    // Headers count too, so that endless empty files do not go on for ever.
    let mut archive =
        tar::Archive::new(GzDecoder::new(File::open(file)?).take(2 * MOST_CHART_BYTES));
    for entry in archive.entries().map_err(damaged)? {
        let mut entry = entry.map_err(damaged)?;
        room = room
            .checked_sub(entry.size())
            .ok_or(Failure::too_large(MOST_CHART_BYTES))?;
        if entry.header().entry_type().is_file() {
            entry.unpack_in(&top).map_err(damaged)?;
        }
    }
    let mut directories = fs::read_dir(&top)?.flatten().map(|entry| entry.path());
    let chart = directories.find(|path| path.join("Chart.yaml").is_file());
    chart.ok_or_else(|| Failure::Rejected("it has no Chart.yaml".to_owned()))
}
