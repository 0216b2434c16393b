//! Keeps renders by the content of their inputs: in memory for the run, and on disk between runs.
//!
//! What is on disk has no Secret's data. If a deployer turns out to read a Secret that was left out,
//! the repo is read again, and the render that holds it is done for real.

mod disk;
mod key;
mod once;
mod secrets;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

use super::OrGap;
use super::helmfile::FilteredCopy;
use crate::model::GitOpsObject;
use crate::system::env;
use disk::Disk;
pub use key::Key;
pub use once::OnceMap;

/// One object of a render.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub text: String,
    /// The file in the repo that it came from, if that is known.
    pub file: Option<String>,
}

pub type Output = Arc<[Document]>;

/// Where a render may be kept.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Keep {
    #[default]
    OnDisk,
    /// For a render that is needed with its Secrets, or that takes values from one.
    InMemory,
}

/// A render that can be looked up before it is done.
pub trait Job {
    /// A digest of its arguments, and of every file and variable that it reads.
    fn key(&self) -> Key;
    /// What tells its programs from other versions of them; `None` if they do not say.
    fn programs(&self) -> Option<String>;
    fn run(&self) -> OrGap<Output>;
}

/// All that a run has rendered and fetched. Reading a repo again with the same one, even at another
/// commit, runs only the renderers whose input differs.
#[derive(Default)]
pub struct Renders {
    outputs: OnceMap<Output>,
    pub(super) versions: OnceMap<String>,
    pub(super) go_templates: OnceMap<Arc<Vec<String>>>,
    pub(super) helmfiles: OnceMap<Arc<str>>,
    pub(super) helmfile_copies: OnceMap<Arc<FilteredCopy>>,
    /// The directory that each chart, base or repository was fetched into.
    pub(super) fetched: Arc<OnceMap<PathBuf>>,
    /// The user's cache; `None` if nothing is kept between runs.
    pub(super) directory: Option<PathBuf>,
    disk: Option<Disk>,
    /// The entries on disk that lack a Secret which a deployer reads.
    insufficient: Mutex<HashSet<String>>,
}

impl Renders {
    /// One that uses `$XDG_CACHE_HOME/pdbops`.
    pub fn with_user_cache() -> Self {
        let in_home = || Some(PathBuf::from(env::variable("HOME")?).join(".cache"));
        let caches = env::variable("XDG_CACHE_HOME")
            .map(PathBuf::from)
            .or_else(in_home);
        let directory = caches.map(|it| it.join("pdbops"));
        // Helm reads every file of a chart, so each stored render would change the chart.
        let is_in_chart = |path: &Path| path.ancestors().any(|it| it.join("Chart.yaml").is_file());
        let usable = directory.as_deref().filter(|it| !is_in_chart(it));
        Self {
            disk: usable.map(|it| Disk::new(it.join("renders"))),
            directory,
            ..Self::default()
        }
    }

    /// What has been fetched, with nothing rendered yet and no render on disk.
    pub fn only_fetched(&self) -> Self {
        Self {
            fetched: self.fetched.clone(),
            directory: self.directory.clone(),
            ..Self::default()
        }
    }

    pub(super) fn render(&self, job: &impl Job, keep: Keep) -> OrGap<Output> {
        let key = job.key();
        let digest = key.digest();
        if let Some(result) = self.outputs.get(&digest) {
            return result;
        }

        let disk = self
            .disk
            .as_ref()
            .filter(|_| keep == Keep::OnDisk && key.is_complete());
        if let Some(disk) = disk.filter(|it| it.has(&digest))
            && !self.insufficient().contains(&digest)
            && let Some(documents) = job.programs().and_then(|it| disk.read(&digest, &it))
        {
            return Ok(documents.into());
        }

        self.outputs.get_or_make(digest.clone(), || {
            let output = job.run()?;
            // A file that was saved during the render would leave its output under the old key.
            if let Some(disk) = disk
                && job.key().digest() == digest
                && let Some(documents) = secrets::withhold(&output, &digest)
                && let Some(programs) = job.programs()
            {
                disk.write(&digest, &programs, &documents);
            }
            Ok(output)
        })
    }

    /// Notes that a deployer reads this Secret, in case it came from disk without its data.
    pub(in crate::source) fn need_data_of(&self, secret: &GitOpsObject) {
        self.insufficient()
            .extend(secrets::entry_of(secret).map(str::to_owned));
    }

    /// Repeats `read` until it has not needed a Secret that came from disk without its data.
    pub(in crate::source) fn with_needed_secrets<T>(&self, read: impl Fn() -> T) -> T {
        loop {
            let known = self.insufficient().len();
            let result = read();
            if self.insufficient().len() == known {
                return result;
            }
        }
    }

    fn insufficient(&self) -> MutexGuard<'_, HashSet<String>> {
        self.insufficient
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
