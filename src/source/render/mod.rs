//! Calls the real kustomize and helm, and never changes the user's files.

mod fetch;
mod helm;
mod kustomization;
mod kustomize;
mod locate;
mod mirror;
mod prepare;

use std::collections::{BTreeSet, HashMap};
use std::process::Command;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use super::Reader;
use crate::model::{Gap, Place};
use crate::system::failure::failure;
use crate::system::log;
use crate::system::process::{self, Fault};
pub use fetch::RemoteChart;
pub use helm::{Chart, Release, Values};
pub use kustomization::Kustomization;
pub use kustomize::Build;

type Slot = Arc<OnceLock<Result<Arc<str>, Box<Gap>>>>;

/// Why a render gave nothing.
type Outcome<T> = Result<T, Box<Gap>>;

/// What has been rendered or fetched, so that each is done once.
#[derive(Default)]
pub struct Cache {
    done: Mutex<HashMap<String, Slot>>,
    missing: Mutex<BTreeSet<&'static str>>,
}

impl Cache {
    fn once(&self, key: String, work: impl FnOnce() -> Outcome<String>) -> Outcome<Arc<str>> {
        let slot = self.done.lock().unwrap_or_else(PoisonError::into_inner).entry(key).or_default().clone();
        slot.get_or_init(|| work().map(Arc::from)).clone()
    }

    /// A program that is not installed is one error, however many roots need it.
    pub fn check_programs(&self) -> anyhow::Result<()> {
        let missing = self.missing.lock().unwrap_or_else(PoisonError::into_inner);
        if missing.is_empty() {
            return Ok(());
        }
        let needed = missing.iter().map(|&name| if name == "helm" { "Helm 3 or 4" } else { "kustomize or kubectl" });
        let help = format!("install {}; or pipe rendered manifests to `pdbops COMMAND -`", crate::words::list(needed));
        Err(failure(format!("these manifests need {}, which is not on PATH", crate::words::list(missing.iter())), help))
    }
}

impl Reader<'_> {
    /// Runs the first of `commands` that is installed. `what` starts the message if it fails.
    fn run(&self, program: &'static str, commands: Vec<Command>, what: &str, place: &Place) -> Outcome<String> {
        for mut command in commands {
            command.env("GIT_TERMINAL_PROMPT", "0");
            if !self.remote {
                command.env("GIT_ALLOW_PROTOCOL", "none");
            }
            match process::run(&mut command, self.timeout) {
                Ok(text) => return Ok(text),
                Err(Fault::Failed(said)) => {
                    let help = format!("run {program} on it to see more; if it is not deployed, add it to `exclude`");
                    return Err(Gap::unreadable(format!("{what}: {}", self.gist(&said)), help, place.clone()).into());
                }
                Err(Fault::NotInstalled) => {}
            }
        }
        self.renders.missing.lock().unwrap_or_else(PoisonError::into_inner).insert(program);
        Err(Gap::unreadable(format!("{program} is not installed"), "", place.clone()).into())
    }

    /// A renderer's complaint on one line. It may go on to dump an object, which may be a Secret, so that is cut.
    fn gist(&self, said: &str) -> String {
        let lines = said
            .lines()
            .map(str::trim)
            .filter(|line| !line.is_empty() && !line.starts_with("# Warning") && !line.contains("symbolic link"));
        let lines: Vec<&str> = lines.filter(|line| !line.starts_with("Use --debug")).collect();
        // Between the first line and the last, kustomize may quote a whole patch.
        let text = [lines.first(), lines.last().filter(|_| lines.len() > 1)]
            .into_iter()
            .flatten()
            .copied()
            .collect::<Vec<_>>()
            .join(" … ");
        let text = ["map[", "{\"", " {{", " &{"]
            .iter()
            .fold(text.as_str(), |text, dump| text.split(dump).next().unwrap_or_default());
        // It also wraps the cause once for every level that it went through.
        let innermost = text.rsplit_once("recursed accumulation of path ").and_then(|(_, rest)| rest.split_once("': "));
        let cause = innermost
            .map_or(text, |(_, cause)| cause)
            .trim_start_matches("Error: ")
            .trim_start_matches("accumulating resources: ");
        let local = cause.replace(&format!("{}/", self.tree.root().display()), "");
        log::redact(&local).chars().take(700).collect()
    }
}

fn scratch_failed(error: &std::io::Error, place: &Place) -> Box<Gap> {
    Gap::unreadable(
        format!("cannot prepare the render: {error}"),
        "check the temporary directory (TMPDIR)",
        place.clone(),
    )
    .into()
}

const REMOTE_HELP: &str = "pass `--remote` to fetch it";
