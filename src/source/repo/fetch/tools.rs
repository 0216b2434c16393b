//! Runs git and helm for a fetch, within limits on their time and memory.

use std::path::Path;
use std::process::{Command, Stdio};

use super::index::CONFIG_FILE;
use super::{Failure, Fetcher, Result};
use crate::source::repo::programs::error_text;
use crate::system::process::{self, Fault, Limits};
use crate::text::secrets::InputValues;

/// How Go and git say that they have met [`Limits::most_bytes`].
const OUT_OF_ROOM: [&str; 4] = [
    "out of memory",
    "cannot allocate memory",
    "signal 25",
    "signal: 25",
];

impl Fetcher {
    /// Neither its memory nor a file that it writes may grow beyond `most_bytes`, whatever a server sends.
    pub(super) fn run(
        &self,
        name: &'static str,
        command: &mut Command,
        input: Stdio,
        most_bytes: u64,
    ) -> Result<String> {
        command.env("GIT_TERMINAL_PROMPT", "0").env("LC_ALL", "C");
        let limits = Limits {
            time: self.timeout,
            most_bytes: Some(most_bytes),
        };
        let summary =
            |error: &str| error_text::summarize(error, Path::new("\0"), &InputValues::default());
        process::run_within(command, input, limits).map_err(|fault| match fault {
            Fault::NotInstalled => Failure::MissingProgram(name),
            Fault::TimedOut(_) => Failure::TimedOut(fault.to_string()),
            Fault::Failed(error) | Fault::Stopped(error) => {
                if OUT_OF_ROOM
                    .iter()
                    .any(|words| error.to_lowercase().contains(words))
                {
                    return Failure::Rejected("it is too large".to_owned());
                }
                Failure::of_error(summary(&error))
            }
        })
    }
}

/// A helm that knows only the repositories which are added in `home`. It still has the user's logins
/// for registries.
pub fn helm_in(home: &Path) -> Command {
    let mut helm = Command::new("helm");
    helm.env("HELM_REPOSITORY_CONFIG", home.join(CONFIG_FILE));
    for name in [
        "HELM_CACHE_HOME",
        "HELM_REPOSITORY_CACHE",
        "HELM_CONTENT_CACHE",
    ] {
        helm.env(name, home);
    }
    helm
}

/// The same, as the start of a `helm pull`.
pub fn pull_in(home: &Path) -> Command {
    let mut helm = helm_in(home);
    helm.arg("pull");
    helm
}
