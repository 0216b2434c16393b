//! Runs kustomize, helm and the like, turns their failures into gaps that hold no secret, and keeps
//! their output by the digest of their input.

mod cache;
pub mod error_text;

mod versions;

pub use cache::{Disk, Document, Job, Key, OnceMap, Output, Renders, user_cache};
pub use versions::Versions;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;
use std::{fs, io};

use serde_json::{Value, json};

use crate::model::{Cause, Gap, Place};
use crate::source::repo::files::Tree;
use crate::system::failure::failure;
use crate::system::process::{self, Fault};
use crate::system::{env, scratch, threads};
use crate::text::secrets::InputValues;
use crate::text::{paths, words};

/// All that is remote has been fetched for a renderer, so its git may open no URL, not even a `file://` one. A script that
/// wraps the renderer can still use a repository by its path.
const NO_REMOTE_GIT: [(&str, &str); 4] = [
    ("GIT_ALLOW_PROTOCOL", "file"),
    ("GIT_CONFIG_COUNT", "1"),
    ("GIT_CONFIG_KEY_0", "url.refused://.insteadOf"),
    ("GIT_CONFIG_VALUE_0", "file://"),
];

/// A result, or the gap that says why there is none.
pub type OrGap<T> = Result<T, Box<Gap>>;

/// How to report it if a program fails.
pub struct OnFailure<'a> {
    /// The start of the message, such as "helm cannot render shop". The program's error follows.
    summary: String,
    place: &'a Place,
    /// Gives the values that the program's error must not show.
    input: &'a dyn Fn() -> InputValues,
    /// Puts the names of the user's files in the program's error, where it was given copies of them.
    rename: &'a dyn Fn(&str) -> String,
    /// Shortens the one line that is left of the error.
    reword: &'a dyn Fn(&str) -> String,
}

impl<'a> OnFailure<'a> {
    pub fn new(summary: String, place: &'a Place) -> Self {
        Self {
            summary,
            place,
            input: &InputValues::default,
            rename: &str::to_owned,
            reword: &str::to_owned,
        }
    }

    pub fn hiding(self, input: &'a dyn Fn() -> InputValues) -> Self {
        Self { input, ..self }
    }

    pub fn renaming(self, rename: &'a dyn Fn(&str) -> String) -> Self {
        Self { rename, ..self }
    }

    pub fn reworded(self, reword: &'a dyn Fn(&str) -> String) -> Self {
        Self { reword, ..self }
    }
}

pub struct Programs {
    timeout: Duration,
    /// The directory of the run, which is cut from the paths in errors.
    run_directory: PathBuf,
}

impl Programs {
    pub fn new(tree: &Tree, timeout: Duration) -> Self {
        Self {
            timeout,
            run_directory: tree.root().to_owned(),
        }
    }

    pub fn helm(&self, command: Command, on_failure: &OnFailure) -> OrGap<String> {
        self.run("helm", [command], on_failure)
    }

    /// Builds a directory with kustomize, or else with the copy of it in kubectl.
    pub fn kustomize(
        &self,
        directory: &Path,
        flags: &[&str],
        on_failure: &OnFailure,
    ) -> OrGap<String> {
        let commands = [("kustomize", "build"), ("kubectl", "kustomize")].map(|(program, verb)| {
            let mut command = Command::new(program);
            command.arg(verb).arg(directory).args(flags);
            command
        });
        self.run("kustomize", commands, on_failure)
    }

    /// Builds a kustomization that exists only for this call. `files` are the name and text of each
    /// file to put beside it.
    pub fn kustomize_in_scratch(
        &self,
        body: &Value,
        files: &[(&str, &str)],
        on_failure: &OnFailure,
    ) -> OrGap<String> {
        let failed = scratch_failed(on_failure.place);
        let directory = scratch::directory().map_err(&failed)?;
        write_kustomization(&directory, body).map_err(&failed)?;
        for (name, text) in files {
            fs::write(directory.join(name), text).map_err(&failed)?;
        }
        self.kustomize(&directory, &[], on_failure)
    }

    /// Runs the first of `commands` that is installed, and returns its standard output.
    pub fn run(
        &self,
        name: &'static str,
        commands: impl IntoIterator<Item = Command>,
        on_failure: &OnFailure,
    ) -> OrGap<String> {
        let place = on_failure.place;

        for mut command in commands {
            command.envs(NO_REMOTE_GIT);
            // They are Go programs with short lives, which by default spend a third of their time on
            // collecting garbage.
            if env::variable("GOGC").is_none() {
                command.env("GOGC", "300");
            }
            let (cause, stderr) = match threads::as_job(|| process::run(&mut command, self.timeout))
            {
                Ok(output) => return Ok(output),
                Err(Fault::NotInstalled) => continue,
                Err(Fault::Failed(stderr)) if blames_the_machine(&stderr) => {
                    (Cause::ProgramStopped, stderr)
                }
                Err(Fault::Failed(stderr)) => (Cause::ProgramFailed, stderr),
                Err(fault) => (Cause::ProgramStopped, fault.to_string()),
            };
            let stderr = (on_failure.rename)(&stderr);
            let error = error_text::summarize(&stderr, &self.run_directory, &(on_failure.input)());
            let message = format!("{}: {}", on_failure.summary, (on_failure.reword)(&error));
            let help =
                format!("run {name} on it to see more; if it is not deployed, add it to `exclude`");
            return Err(Gap::unreadable(cause, message, help, place.clone()).into());
        }

        Err(not_installed(name, place).into())
    }
}

/// Whether an error has Go's words for a machine that has run out of something, which says nothing about the input.
fn blames_the_machine(stderr: &str) -> bool {
    let errors = [
        "no space left on device",
        "disk quota exceeded",
        "too many open files",
        "cannot allocate memory",
        "resource temporarily unavailable",
        "input/output error",
        "signal: killed",
    ];
    errors.iter().any(|words| stderr.contains(words))
}

pub fn not_installed(name: &'static str, place: &Place) -> Gap {
    let help = format!("install {}", what_to_install(name));
    Gap::unreadable(
        Cause::MissingProgram(name),
        format!("{name} is not installed"),
        help,
        place.clone(),
    )
}

/// The gap for a program that ended well and gave no object, where there should be some.
pub fn printed_nothing(name: &str, what: &str, place: &Place) -> Box<Gap> {
    let message = format!("{name} printed nothing for {what}");
    let help = format!(
        "check that the `{name}` on PATH works; if this is not deployed, add it to `exclude`"
    );
    Gap::not_visible(Cause::ProgramFailed, message, help, place.clone()).into()
}

fn what_to_install(name: &str) -> &str {
    match name {
        "helm" => "Helm 3 or 4",
        "kustomize" => "kustomize or kubectl",
        _ => name,
    }
}

/// Fails if some root needed a program that is not installed. That makes it one error, however
/// many roots need the program.
pub fn check_installed<'g>(gaps: impl Iterator<Item = &'g Gap>) -> anyhow::Result<()> {
    let mut missing = BTreeSet::new();
    for gap in gaps {
        if let Cause::MissingProgram(name) = gap.cause
            && gap.is_unreadable()
        {
            missing.insert(name);
        }
    }
    if missing.is_empty() {
        return Ok(());
    }

    let to_install = words::list(missing.iter().map(|name| what_to_install(name)));
    Err(failure(
        format!(
            "these manifests need {}, which is not on PATH",
            words::list(&missing)
        ),
        format!("install {to_install}; or pipe rendered manifests to `pdbops COMMAND -`"),
    ))
}

pub fn write_kustomization(directory: &Path, body: &Value) -> io::Result<()> {
    fs::write(directory.join(paths::KUSTOMIZATIONS[0]), body.to_string())
}

/// Writes a chart of our own in scratch space. `files` are paths in it, with their texts.
pub fn write_chart(name: &str, version: &str, files: &[(&str, &str)]) -> io::Result<PathBuf> {
    let chart = scratch::directory()?;
    let about = json!({"apiVersion": "v2", "name": name, "version": version});
    fs::create_dir(chart.join("templates"))?;
    fs::write(chart.join("Chart.yaml"), about.to_string())?;
    for (path, text) in files {
        fs::write(chart.join(path), text)?;
    }
    Ok(chart)
}

/// Turns a failure to write in scratch space into a gap at `place`.
pub fn scratch_failed(place: &Place) -> impl Fn(io::Error) -> Box<Gap> {
    move |error| {
        Box::new(Gap::unreadable(
            Cause::FileAccess,
            format!("cannot prepare the render: {error}"),
            "check the temporary directory (TMPDIR)",
            place.clone(),
        ))
    }
}
