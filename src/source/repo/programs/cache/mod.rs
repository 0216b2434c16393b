//! Keeps renders by the content of their inputs: in memory for the run, and on disk between runs.
//!
//! A render that is given a secret stays in memory. Any other may still print a Secret, so what is on
//! disk can be read only with all of its inputs.

mod disk;
mod key;

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

use super::OrGap;
use crate::model::{Cause, Gap, Place};
use crate::text::digest::Digest;
pub use disk::Disk;
pub use key::Key;

const MOST_BYTES: u64 = 256 << 20;

/// A program may fail for a passing reason that it does not name, so a failure is tried again after this long.
const FAILURE_LASTS: Duration = Duration::from_secs(6 * 3600);

/// Makes each value once in a run, by the digest of its input. A failure is remembered too. Threads that
/// ask for one key wait for the first of them, and those that ask for other keys do not.
pub type OnceMap<T> = once_map::OnceMap<Digest, OrGap<T>>;

/// One object of a render, or one text of any other output.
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
    /// Where its failure is reported.
    fn place(&self) -> &Place;
    fn run(&self) -> OrGap<Output>;

    /// After the run: whether its inputs are still those of `digest`. A file that was saved during the render would
    /// leave its output under the old key.
    fn is_unchanged(&self, digest: Digest) -> bool {
        self.key().digest() == digest
    }
}

/// What is kept on disk for a job.
#[derive(Serialize, Deserialize)]
enum Stored {
    Output(Output),
    /// The program refused its input.
    Failure {
        message: String,
        help: String,
        at: SystemTime,
    },
}

impl Stored {
    /// `None` for a failure that says nothing about the input, or that is not the program's.
    fn of(result: &OrGap<Output>) -> Option<Self> {
        match result {
            Ok(output) => Some(Self::Output(output.clone())),
            Err(gap) if gap.cause == Cause::ProgramFailed && gap.is_unreadable() => {
                Some(Self::Failure {
                    message: gap.message.clone(),
                    help: gap.help.clone(),
                    at: SystemTime::now(),
                })
            }
            Err(_) => None,
        }
    }

    /// `None` if it is too old.
    fn into_result(self, place: &Place) -> Option<OrGap<Output>> {
        match self {
            Self::Output(output) => Some(Ok(output)),
            Self::Failure { message, help, at } => {
                let gap = Gap::unreadable(Cause::ProgramFailed, message, help, place.clone());
                (at.elapsed().ok()? < FAILURE_LASTS).then(|| Err(gap.into()))
            }
        }
    }
}

/// All that a run has rendered. Reading a repo again with the same one, even at another
/// commit, runs only the renderers whose input differs.
#[derive(Default)]
pub struct Renders {
    outputs: OnceMap<Output>,
    pub versions: OnceMap<String>,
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
        // The failure may be that of the same render, which another object asked for first.
        self.look_up_or_run(job).map_err(|mut gap| {
            gap.place = job.place().clone();
            gap
        })
    }

    fn look_up_or_run(&self, job: &impl Job) -> OrGap<Output> {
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
            && let Ok(stored) = serde_json::from_slice::<Stored>(&json)
            && let Some(result) = stored.into_result(job.place())
        {
            return result;
        }

        self.outputs.insert_cloned(digest, |_| {
            let result = job.run();
            if let Some(disk) = disk
                && let Some(stored) = Stored::of(&result)
                && job.is_unchanged(digest)
                && let Some(programs) = job.programs()
                && let Ok(json) = serde_json::to_vec(&stored)
            {
                disk.write(digest, &programs, json);
            }
            result
        })
    }
}

impl Document {
    pub fn of_text(text: String) -> Self {
        Self { text, file: None }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_is_tried_again_once_it_is_old_or_from_the_future() {
        let (now, hour) = (SystemTime::now(), Duration::from_secs(3600));
        for (at, is_used) in [
            (now - hour, true),
            (now - 7 * hour, false),
            (now + hour, false),
        ] {
            let failure = Stored::Failure {
                message: "no such key".to_owned(),
                help: String::new(),
                at,
            };
            assert_eq!(failure.into_result(&Place::in_file("a")).is_some(), is_used);
        }
    }
}
