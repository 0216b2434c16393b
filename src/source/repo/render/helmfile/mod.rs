//! Has the real helmfile work out a helmfile's releases and their values, and run nothing else.

mod copy;
mod job;
mod programs;
mod variables;

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Arc, OnceLock};

use crate::model::{Cause, Gap, Place};
use crate::source::repo::files::Walker;
use crate::source::repo::options::RepoOptions;
use crate::source::repo::programs::{OnFailure, OnceMap, OrGap, Programs, Renders, scratch_failed};
use crate::source::repo::scan::files_named_in;
use crate::system::sandbox::{self, Access};
use crate::text::digest::Digest;
use crate::text::paths;
use crate::text::secrets::{InputValues, Secrets};
use copy::FilteredCopy;
use job::BuildJob;
pub use job::SOURCE;
use programs::Executables;

/// Where a program's loader and libraries are.
const SYSTEM_LIBRARIES: [&str; 5] = [
    "/lib",
    "/lib64",
    "/usr/lib",
    "/usr/lib64",
    "/etc/ld.so.cache",
];

/// How Go's parsers of YAML and of templates report text that no environment or secret could mend.
const SYNTAX_ERRORS: [&str; 11] = [
    ": yaml: ",
    ": unexpected ",
    ": unclosed ",
    ": unterminated ",
    ": missing value for ",
    ": bad character ",
    ": bad number syntax",
    ": undefined variable ",
    "\" not defined",
    "Cannot concat type",
    "cannot unmarshal",
];

const UNCONFINED_HELP: &str = "on Linux, put the real `helmfile` and `helm` on PATH; \
    or, if you trust the repo to run commands, pass `--unconfined-helmfile`";

/// What templates get for the environment variables that they read. It is never the run's own.
#[derive(Clone, Copy, Hash, PartialEq)]
pub enum EnvironmentVariables<'a> {
    /// One that is required is `${NAME}`, and the others are not set.
    Placeholders,
    /// Each has this value.
    Probe(&'a str),
}

/// Which releases get their values files rendered and read.
#[derive(Clone, Copy, Hash)]
pub enum ValuesOf<'a> {
    All,
    None,
    /// Those with these names.
    Releases(&'a [String]),
}

#[derive(Clone, Copy, Hash)]
pub struct Query<'a> {
    pub file: &'a str,
    pub environment: &'a str,
    pub variables: EnvironmentVariables<'a>,
    pub values: ValuesOf<'a>,
}

impl<'a> Query<'a> {
    pub fn new(file: &'a str, environment: &'a str) -> Self {
        Self {
            file,
            environment,
            variables: EnvironmentVariables::Placeholders,
            values: ValuesOf::All,
        }
    }
}

pub struct Helmfile<'a> {
    walker: Walker<'a>,
    programs: Arc<Programs>,
    renders: &'a Renders,
    may_run_unconfined: bool,
    /// By the top of the checkout that each mirrors.
    copies: OnceMap<Arc<FilteredCopy>>,
    /// By the same: all that is in it, or `None` if that cannot be told.
    contents: OnceMap<Option<Digest>>,
    /// Set once those on PATH have not started when confined.
    behind_wrappers: OnceLock<Option<Executables>>,
}

impl<'a> Helmfile<'a> {
    pub fn new(walker: Walker<'a>, programs: Arc<Programs>, options: &RepoOptions<'a>) -> Self {
        Self {
            walker,
            programs,
            renders: options.renders,
            may_run_unconfined: options.unconfined_helmfile,
            copies: OnceMap::default(),
            contents: OnceMap::default(),
            behind_wrappers: OnceLock::new(),
        }
    }

    /// The values to try for the environment variables. There are none if no template reads any.
    pub fn probes(&self, file: &str) -> Vec<String> {
        self.copy(file)
            .map(|copy| copy.variables.probes())
            .unwrap_or_default()
    }

    /// The output of `helmfile build`: a document for the file and for each that it includes, after
    /// a comment with its absolute path.
    pub fn build(&self, query: &Query) -> OrGap<String> {
        BuildJob::new(self, query)?.output()
    }

    fn run(&self, call: &Call, real: &Path) -> OrGap<String> {
        let on_path = Executables::on_path(call.place)?;
        let real_programs = || {
            let find = || on_path.behind_wrappers(&self.programs, call.place);
            self.behind_wrappers.get_or_init(find).as_ref()
        };
        let has_wrappers = self.behind_wrappers.get().is_some();
        let confined = (!has_wrappers)
            .then(|| call.build_confined(&on_path, real))
            .flatten();
        match confined.or_else(|| call.build_confined(real_programs()?, real)) {
            Some(result) => result,
            None if self.may_run_unconfined => call.build(&on_path, real),
            None => Err(Box::new(Gap::not_visible(
                Cause::NotSupported,
                format!(
                    "helmfile was not run on {}, because it cannot be confined here",
                    call.query.file
                ),
                UNCONFINED_HELP,
                call.place.clone(),
            ))),
        }
    }

    /// What is in the files that a helmfile names, and that git does not have.
    pub fn secrets(&self, file: &str) -> Secrets {
        self.walker
            .secrets_in(self.named_files(file).iter().map(String::as_str))
    }

    fn named_files(&self, file: &str) -> Vec<String> {
        let (tree, directory) = (self.walker.tree, paths::parent(file).to_owned());
        files_named_in(tree, &tree.read(file).unwrap_or_default(), &[directory])
    }

    fn input_values(&self, file: &str) -> InputValues {
        let mut input = InputValues::default();
        input.secrets = self.secrets(file);
        for path in self
            .named_files(file)
            .iter()
            .map(String::as_str)
            .chain([file])
        {
            input.add_name(path);
            input.add_manifests(&self.walker.tree.read_if_file(path).unwrap_or_default());
        }
        input
    }

    /// The top of the file's checkout.
    fn top_of(&self, file: &str) -> String {
        let mut ancestors = self.walker.tree.ancestors(paths::parent(file));
        ancestors.pop().unwrap_or_default()
    }

    fn copy(&self, file: &str) -> OrGap<Arc<FilteredCopy>> {
        let top = self.top_of(file);
        self.copies.insert_cloned(Digest::of(&top), |_| {
            let copy = FilteredCopy::new(&self.walker, &top);
            copy.map(Arc::new)
                .map_err(scratch_failed(&Place::in_file(file)))
        })
    }
}

/// An error without the steps that lead through the filter, and without the rendered text that may
/// follow its first line.
fn cause_of(error: &str) -> String {
    let first_line = match error.split_once(" … ") {
        Some((first, _)) if !first.ends_with("unmarshal errors:") => first,
        _ => error,
    };
    let mut steps: Vec<&str> = first_line.split(": ").skip(1).collect();
    let noise = [
        "stringTemplate",
        "error calling tpl",
        "failed to render [",
        "failed to read ",
    ];
    steps.retain(|step| *step != "template" && !noise.iter().any(|it| step.contains(it)));
    steps.join(": ")
}

struct Call<'a> {
    home: PathBuf,
    copy: Arc<FilteredCopy>,
    query: &'a Query<'a>,
    programs: &'a Programs,
    place: &'a Place,
    input: &'a (dyn Fn() -> InputValues + Sync),
}

impl Call<'_> {
    fn build(&self, executables: &Executables, real: &Path) -> OrGap<String> {
        let mut command = self.command(&executables.helmfile);
        command.args(["build", "--quiet", "--allow-no-matching-release"]);
        command.arg("--file").arg(self.copy.path_of(real));
        command.arg("--helm-binary").arg(&executables.helm);
        command.arg(format!("--environment={}", self.query.environment));
        match self.query.values {
            ValuesOf::All => command.arg("--embed-values"),
            ValuesOf::None => &mut command,
            ValuesOf::Releases(names) => command
                .arg("--embed-values")
                .args(names.iter().map(|name| format!("--selector=name={name}"))),
        };
        self.run(command)
    }

    /// `None` if the system cannot confine the programs, or if they then do not start.
    fn build_confined(&self, executables: &Executables, real: &Path) -> Option<OrGap<String>> {
        let starts = |program: &PathBuf| {
            let mut command = self.command(program);
            command.arg("version");
            self.run(command).is_ok()
        };
        let build = || {
            let result = self.build(executables, real);
            (result.is_ok()
                || [&executables.helmfile, &executables.helm]
                    .into_iter()
                    .all(starts))
            .then_some(result)
        };
        sandbox::confined(&self.access(executables), build).flatten()
    }

    fn run(&self, command: Command) -> OrGap<String> {
        let Query {
            file, environment, ..
        } = self.query;
        let summary = format!("helmfile cannot read {file} for the environment {environment}");
        let rename = |error: &str| self.copy.restore_paths(error);
        let on_failure = OnFailure::new(summary, self.place)
            .hiding(self.input)
            .renaming(&rename)
            .reworded(&cause_of);
        self.programs
            .run("helmfile", [command], &on_failure)
            .map_err(|mut gap| {
                if SYNTAX_ERRORS
                    .iter()
                    .any(|words| gap.message.contains(words))
                {
                    gap.cause = Cause::InvalidManifest;
                    gap.help = "fix the file, or add it to `exclude`".to_owned();
                }
                gap
            })
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.env_clear();
        for (name, is_required) in &self.copy.variables.names {
            match self.query.variables {
                EnvironmentVariables::Placeholders if *is_required => {
                    command.env(name, format!("${{{name}}}"))
                }
                EnvironmentVariables::Placeholders => &mut command,
                EnvironmentVariables::Probe(value) => command.env(name, value),
            };
        }

        for name in ["PATH", "HOME"] {
            command.envs(std::env::var_os(name).map(|value| (name, value)));
        }
        for name in [
            "TMPDIR",
            "HELMFILE_CACHE_HOME",
            "HELM_CACHE_HOME",
            "HELM_CONFIG_HOME",
            "HELM_DATA_HOME",
        ] {
            command.env(name, &self.home);
        }
        for name in [
            "DISABLE_INSECURE_FEATURES",
            "DISABLE_HOOKS",
            "UPGRADE_NOTICE_DISABLED",
        ] {
            command.env(format!("HELMFILE_{name}"), "true");
        }
        command.env("KUBECONFIG", "/dev/null");
        command
    }

    fn access(&self, executables: &Executables) -> Access {
        let mut run = Vec::from(SYSTEM_LIBRARIES.map(PathBuf::from));
        run.extend([executables.helmfile.clone(), executables.helm.clone()]);
        Access {
            run,
            read: self.copy.readable(),
            list: self.copy.top().to_owned(),
            write: vec![
                self.home.clone(),
                self.copy.chart.clone(),
                "/dev/null".into(),
            ],
        }
    }
}
