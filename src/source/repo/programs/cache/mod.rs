//! Keeps renders by the content of their inputs: in memory for the run, and on disk between runs.
//!
//! A render that is given a secret stays in memory. Any other may still print a Secret, so what is on
//! disk can be read only with all of its inputs.

mod disk;
mod key;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

use super::OrGap;
use crate::text::digest::Digest;
pub use disk::Disk;
pub use key::Key;

const MOST_BYTES: u64 = 256 << 20;

/// Makes each value once in a run, by the digest of its input. A failure is remembered too. Threads that
/// ask for one key wait for the first of them, and those that ask for other keys do not.
pub type OnceMap<T> = once_map::OnceMap<Digest, OrGap<T>>;

/// One object of a render.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Document {
    pub text: String,
    /// The file in the repo that it came from, if that is known.
    pub file: Option<String>,
}

pub type Output = Arc<[Document]>;

/// A render that can be looked up before it is done.
pub trait Job {
    /// A digest of its arguments, and of every file and variable that it reads.
    fn key(&self) -> Key;
    /// Whether it is given a value from a Secret, or a file that git does not have.
    fn takes_secrets(&self) -> bool;
    /// What tells its programs from other versions of them; `None` if they do not say.
    fn programs(&self) -> Option<String>;
    fn run(&self) -> OrGap<Output>;
}

/// All that a run has rendered. Reading a repo again with the same one, even at another
/// commit, runs only the renderers whose input differs.
#[derive(Default)]
pub struct Renders {
    outputs: OnceMap<Output>,
    pub versions: OnceMap<String>,
    pub go_templates: OnceMap<Arc<Vec<String>>>,
    pub helmfiles: OnceMap<Arc<str>>,
    disk: Option<Disk>,
}

/// `$XDG_CACHE_HOME/pdbops`, if that can be used.
pub fn user_cache() -> Option<PathBuf> {
    let directory = etcetera::base_strategy::Xdg::new()
        .ok()?
        .cache_dir()
        .join("pdbops");
    // Helm reads every file of a chart, so each stored render would change the chart.
    let is_in_chart = directory
        .ancestors()
        .any(|path| path.join("Chart.yaml").is_file());
    (!is_in_chart).then_some(directory)
}

impl Renders {
    /// `cache` is the user's, unless nothing is kept between runs.
    pub fn new(cache: Option<&Path>) -> Self {
        Self {
            disk: cache.map(|cache| Disk::new(cache.join("renders"), MOST_BYTES)),
            ..Self::default()
        }
    }

    pub fn render(&self, job: &impl Job) -> OrGap<Output> {
        let key = job.key();
        let digest = key.digest();
        if let Some(result) = self.outputs.get_cloned(&digest) {
            return result;
        }

        let disk = self
            .disk
            .as_ref()
            .filter(|_| key.is_complete() && !job.takes_secrets());
        if let Some(disk) = disk.filter(|it| it.has(digest))
            && let Some(json) = job.programs().and_then(|it| disk.read(digest, &it))
            && let Ok(documents) = serde_json::from_slice::<Vec<Document>>(&json)
        {
            return Ok(documents.into());
        }

        self.outputs.insert_cloned(digest, |_| {
            let output = job.run()?;
            // A file that was saved during the render would leave its output under the old key.
            if let Some(disk) = disk
                && job.key().digest() == digest
                && let Some(programs) = job.programs()
                && let Ok(json) = serde_json::to_vec(&output)
            {
                disk.write(digest, &programs, json);
            }
            Ok(output)
        })
    }
}
