//! Why something was not fetched, and the gap that this leaves.

use std::io;

use crate::model::{Cause, Gap, Place};
use crate::source::repo::programs::not_installed;

/// Each text says why, in words that can follow "cannot fetch the chart: ".
#[derive(Clone, Debug)]
pub enum Failure {
    /// Neither `--remote` nor the config allows its host.
    NotAllowed,
    /// It is of a kind that pdbops cannot fetch.
    NotSupported(String),
    MissingProgram(&'static str),
    /// The server has answered, and does not have it or does not give it.
    Refused(String),
    /// The server has an error of its own, or wants fewer requests.
    Busy(String),
    Unreachable(String),
    TimedOut(String),
    /// It has arrived, and is too large or not what its digest says.
    Rejected(String),
    /// Scratch space cannot be written.
    Local(String),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Local(error.to_string())
    }
}

impl Failure {
    /// `None` if it was not asked for.
    pub fn reason(&self) -> Option<String> {
        match self {
            Self::NotAllowed => None,
            Self::MissingProgram(name) => Some(format!("{name} is not installed")),
            Self::NotSupported(reason)
            | Self::Refused(reason)
            | Self::Busy(reason)
            | Self::Unreachable(reason)
            | Self::TimedOut(reason)
            | Self::Rejected(reason)
            | Self::Local(reason) => Some(reason.clone()),
        }
    }

    /// `title` names what was wanted, and `login` says how to log in for it.
    pub fn gap(&self, title: &str, login: &str, place: &Place) -> Gap {
        let failed = |reason: &str, help: &str| {
            let message = format!("cannot fetch {title}: {reason}");
            Gap::unreadable(Cause::FetchFailed, message, help, place.clone())
        };
        match self {
            Self::NotAllowed => {
                let message = format!("{title} was not fetched");
                Gap::not_visible(Cause::NotFetched, message, Gap::REMOTE_HELP, place.clone())
            }
            Self::NotSupported(reason) => {
                let message = format!("{title} cannot be fetched: {reason}");
                Gap::not_visible(
                    Cause::NotSupported,
                    message,
                    Gap::RENDER_HELP,
                    place.clone(),
                )
            }
            Self::MissingProgram(name) => not_installed(name, place),
            Self::Refused(reason) => failed(
                reason,
                &format!("check its address and version; if it is private, {login}"),
            ),
            Self::Busy(reason) | Self::Unreachable(reason) | Self::TimedOut(reason) => {
                failed(reason, "check its address and the network, and run again")
            }
            Self::Rejected(reason) => failed(reason, "tell whoever publishes it"),
            Self::Local(reason) => failed(reason, "check the temporary directory (TMPDIR)"),
        }
    }

    /// The words of git or helm, sorted by whether another try could go better.
    pub(super) fn of_error(error: String) -> Self {
        const BUSY: [&str; 13] = [
            "500 internal",
            "502 bad",
            "503 service",
            "504 gateway",
            "429 too many",
            // Helm says `failed to fetch URL : 503 Service Unavailable`.
            " : 5",
            " : 429",
            "status code 5",
            "status code 429",
            "returned error: 5",
            "returned error: 429",
            "http 5",
            "toomanyrequests",
        ];
        const UNREACHABLE: [&str; 15] = [
            "connection refused",
            "connection reset",
            "connection closed",
            "no such host",
            "could not resolve",
            "server misbehaving",
            "failed to connect",
            "network is unreachable",
            "no route to host",
            " timeout",
            "timed out",
            " eof",
            "empty reply",
            "hung up unexpectedly",
            "unexpected disconnect",
        ];
        let lowercase = error.to_lowercase();
        let says_any = |phrases: &[&str]| phrases.iter().any(|phrase| lowercase.contains(phrase));
        if says_any(&BUSY) {
            Self::Busy(error)
        } else if says_any(&UNREACHABLE) {
            Self::Unreachable(error)
        } else {
            Self::Refused(error)
        }
    }

    pub(super) fn too_large(most_bytes: u64) -> Self {
        Self::Rejected(format!("it is larger than {} MiB", most_bytes >> 20))
    }
}
