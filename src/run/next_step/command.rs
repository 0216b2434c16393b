//! Writes a pdbops command as a line for a shell. It is made from the request, since the arguments as typed may hold a
//! URL with a token.

use crate::forecast;
use crate::model::FixMode;
use crate::report::NextStep;
use crate::run::{Contexts, DEFAULT_TIMEOUT_SECONDS, Request, Source};

pub struct Command(String);

impl Command {
    /// With none of the request's flags.
    pub fn bare(verb: &str) -> Self {
        Self(format!("pdbops {verb}"))
    }

    /// With the flags of the request that every command takes.
    pub fn reading(verb: &str, request: &Request) -> Self {
        let is_piped = match &request.source {
            Source::Dump(paths) => paths.iter().any(|path| path == "-"),
            source => matches!(source, Source::Stdin),
        };
        // Run as it is, the command would wait for its input without a word.
        let command = Self(format!(
            "{}pdbops {verb}",
            if is_piped { "… | " } else { "" }
        ));
        let command = match &request.source {
            Source::Paths(paths) | Source::Dump(paths) => {
                paths.iter().fold(command, |all, path| all.path(path))
            }
            Source::Stdin => command.with("-"),
            Source::Cluster {
                kubeconfig,
                contexts,
            } => {
                let file = kubeconfig.as_ref().map(|it| it.display());
                let command = command.with("--cluster").each("--kubeconfig", file);
                match contexts {
                    Contexts::One(name) => command.each("--context", name),
                    Contexts::Several(names) => command.each("--context", names),
                    Contexts::All => command.with("--all-contexts"),
                }
            }
        };
        command
            .each("--trace", &request.trace)
            .each("--config", &request.config)
            .each("--env", &request.env)
            .each(
                "--timeout",
                Some(request.timeout.as_secs())
                    .filter(|it| *it != u64::from(DEFAULT_TIMEOUT_SECONDS)),
            )
            .with_if(request.remote, "--remote")
            .with_if(request.unconfined_helmfile, "--unconfined-helmfile")
    }

    /// `check`, `plan` or `write`, on what the request reads.
    pub fn new(verb: &str, request: &Request) -> Self {
        Self::reading(verb, request)
            .each("--namespace", &request.namespaces)
            .each("--default-namespace", &request.default_namespace)
            .each("--kube-version", request.kube_version)
            .each("--out", &request.out)
            .each("--release", &request.release)
            .each("--values", &request.values)
            .each("--deny", &request.deny)
            .each("--owner", request.owners.iter().filter(|_| verb != "write"))
            .with_if(request.owner_references, "--owner-references")
    }

    pub fn forecast(request: &Request, options: &forecast::Options) -> Self {
        let command = Self::reading("forecast", request)
            .each("--nodes", Some(&options.nodes).filter(|it| !it.is_empty()))
            .each("--provider", options.provider.map(|it| it.name))
            .each("--owner", &options.owners)
            .with_if(options.after_plan.is_some(), "--after-plan")
            .with_if(options.after_plan == Some(FixMode::All), "--fix=all");
        let settings = options.settings.iter();
        settings.fold(command, |all, setting| all.with(&setting.as_argument()))
    }

    pub fn fixing(self, mode: FixMode) -> Self {
        self.with_if(mode == FixMode::Safe, "--fix")
            .with_if(mode == FixMode::All, "--fix=all")
    }

    /// `words` are pdbops' own, and need no quotes.
    pub fn with(self, words: &str) -> Self {
        Self(format!("{} {words}", self.0))
    }

    pub fn with_if(self, is_wanted: bool, words: &str) -> Self {
        if is_wanted { self.with(words) } else { self }
    }

    fn path(self, path: &str) -> Self {
        match path.starts_with('-') && path != "-" {
            true => self.with(&quoted(&format!("./{path}"))),
            false => self.with(&quoted(path)),
        }
    }

    /// The flag, once for each value.
    fn each(self, flag: &str, values: impl IntoIterator<Item = impl ToString>) -> Self {
        values.into_iter().fold(self, |command, value| {
            let value = value.to_string();
            let separator = if value.starts_with('-') { '=' } else { ' ' };
            command.with(&format!("{flag}{separator}{}", quoted(&value)))
        })
    }

    pub fn step(self, purpose: &'static str) -> NextStep {
        NextStep {
            purpose,
            command: self.0,
        }
    }
}

fn quoted(word: &str) -> String {
    // It refuses only a NUL, which no argument can hold.
    shlex::try_quote(word).map_or(String::new(), String::from)
}
