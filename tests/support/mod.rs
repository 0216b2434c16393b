//! A directory in which to run pdbops and git, shut off from the machine's own settings.
#![allow(dead_code, reason = "each test binary uses its own part")]

pub mod argo_cd;
pub mod chart_server;
pub mod control_plane;
pub mod dump;
pub mod gitea;
pub mod gitops;
pub mod kubelet;
pub mod manifests;
pub mod manual;
pub mod operator_cases;
pub mod programs;
pub mod servers;
pub mod traced;

use std::collections::BTreeMap;
use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const PDBOPS: &str = env!("CARGO_BIN_EXE_pdbops");
pub const PROJECT: &str = env!("CARGO_MANIFEST_DIR");

pub struct Sandbox {
    /// Holds the working directory, and the `HOME` and `TMPDIR` of commands.
    pub top: tempfile::TempDir,
    /// Where commands run.
    pub dir: PathBuf,
    pub env: Vec<(String, String)>,
}

/// A finished command, with assertions that can be chained.
#[derive(Debug)]
pub struct Run {
    pub code: i32,
    pub out: String,
    pub err: String,
}

impl Run {
    pub fn of(command: &mut Command, input: &[u8]) -> Self {
        let child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn();
        let mut child = child
            .unwrap_or_else(|error| panic!("cannot start {:?}: {error}", command.get_program()));

        // The input is written from another thread, or a full output pipe would block both sides.
        let mut stdin = child.stdin.take().unwrap();
        let input = input.to_vec();
        std::thread::spawn(move || stdin.write_all(&input));

        let output = child.wait_with_output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self {
            code: output.status.code().unwrap_or(-1),
            out: text(&output.stdout),
            err: text(&output.stderr),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(
            self.code, code,
            "\nstdout:\n{}\nstderr:\n{}",
            self.out, self.err
        );
        self
    }

    #[track_caller]
    pub fn ok(self) -> Self {
        self.exits(0)
    }

    /// Asserts that the text is on standard output or standard error.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.out.contains(text) || self.err.contains(text),
            "no `{text}` in\n{}\n{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        assert!(
            !self.out.contains(text) && !self.err.contains(text),
            "`{text}` in\n{}\n{}",
            self.out,
            self.err
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.out)
            .unwrap_or_else(|_| panic!("not JSON:\n{}\n{}", self.out, self.err))
    }

    /// One list of the JSON report, from every environment.
    pub fn all(&self, key: &str) -> Vec<Value> {
        list(&self.json()["environments"])
            .iter()
            .flat_map(|environment| list(&environment[key]).to_vec())
            .collect()
    }

    pub fn errors_and_warnings(&self) -> Vec<String> {
        self.rules(&["error", "warning"])
    }

    /// The rules that have findings of these severities, sorted, each once.
    pub fn rules(&self, severities: &[&str]) -> Vec<String> {
        let mut rules: Vec<_> = self
            .all("findings")
            .iter()
            .filter(|finding| severities.contains(&text(&finding["severity"]).as_str()))
            .map(|finding| text(&finding["rule"]))
            .collect();
        rules.sort();
        rules.dedup();
        rules
    }

    pub fn documents(&self) -> Vec<Value> {
        documents(&self.out)
    }

    /// Each printed budget as "namespace/name field=value".
    pub fn budgets(&self) -> Vec<String> {
        self.documents()
            .iter()
            .filter(|object| object["kind"] == "PodDisruptionBudget")
            .map(summary)
            .collect()
    }
}

/// The documents of a YAML stream, apart from empty ones.
pub fn documents(yaml: &str) -> Vec<Value> {
    let all = serde_yaml::Deserializer::from_str(yaml)
        .map(|document| serde::Deserialize::deserialize(document).unwrap());
    all.filter(|value: &Value| !value.is_null()).collect()
}

/// A budget as "namespace/name field=value".
pub fn summary(budget: &Value) -> String {
    let field = if budget["spec"]["minAvailable"].is_null() {
        "maxUnavailable"
    } else {
        "minAvailable"
    };
    let namespace = budget["metadata"]["namespace"].as_str().unwrap_or("_");
    format!(
        "{namespace}/{} {field}={}",
        text(&budget["metadata"]["name"]),
        text(&budget["spec"][field])
    )
}

/// The items of an array; none for any other value.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// A string without its quotes, or any other value as JSON.
pub fn text(value: &Value) -> String {
    value.as_str().map_or(value.to_string(), str::to_owned)
}

impl Sandbox {
    pub fn new() -> Self {
        let top = tempfile::Builder::new()
            .prefix("pdbops-test-")
            .tempdir()
            .unwrap();
        let dir = top.path().canonicalize().unwrap().join("work");
        for name in ["work", "home", "tmp"] {
            fs::create_dir(top.path().join(name)).unwrap();
        }
        Self {
            top,
            dir,
            env: Vec::new(),
        }
    }

    pub fn with(files: &[(&str, &str)]) -> Self {
        let this = Self::new();
        for (path, text) in files {
            this.write(path, text);
        }
        this
    }

    /// A copy of a directory of `fixtures/`.
    pub fn from_fixture(name: &str) -> Self {
        let this = Self::new();
        this.run(&format!("cp -R {PROJECT}/fixtures/{name}/. ."))
            .ok();
        this
    }

    /// A path beside the working directory.
    pub fn outside(&self, name: &str) -> String {
        let top = self.top.path().canonicalize().unwrap();
        top.join(name).to_str().unwrap().to_owned()
    }

    /// One whose kubeconfig leads to this server.
    pub fn for_cluster(server: &str, user: &Value) -> Self {
        let config = serde_json::json!({
            "current-context": "c", "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u"}}],
            "clusters": [{"name": "c", "cluster": {"server": server}}], "users": [{"name": "u", "user": user}],
        });
        Self::with(&[("../home/.kube/config", &config.to_string())])
    }

    /// Sets an environment variable for all later commands.
    pub fn set(&mut self, name: &str, value: &str) {
        self.env.push((name.to_owned(), value.to_owned()));
    }

    pub fn write(&self, path: &str, content: impl AsRef<[u8]>) {
        let path = self.dir.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    #[track_caller]
    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.dir.join(path)).unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) {
        let before = self.read(path);
        assert!(before.contains(from), "no `{from}` in {path}");
        self.write(path, before.replace(from, to));
    }

    pub fn remove(&self, path: &str) {
        let path = self.dir.join(path);
        fs::remove_file(&path)
            .or_else(|_| fs::remove_dir_all(&path))
            .unwrap();
    }

    /// The files below a directory, sorted.
    pub fn files(&self, directory: &str) -> Vec<String> {
        let top = self.dir.join(directory);
        let walk = ignore::WalkBuilder::new(&top)
            .standard_filters(false)
            .build();

        let mut files = Vec::new();
        for entry in walk.flatten() {
            if entry.path().is_file() {
                let relative = entry.path().strip_prefix(&top).unwrap();
                files.push(relative.to_str().unwrap().to_owned());
            }
        }
        files.sort();
        files
    }

    /// The files below a directory, each with its text.
    pub fn contents(&self, directory: &str) -> BTreeMap<String, String> {
        let with_text = |file: String| {
            let text = self.read(&format!("{directory}/{file}"));
            (file, text)
        };
        self.files(directory).into_iter().map(with_text).collect()
    }

    /// Puts a shell script on PATH in place of a program, to stand for one that fails or hangs.
    pub fn fake_program(&self, name: &str, script: &str) {
        self.write(&format!("../bin/{name}"), format!("#!/bin/sh\n{script}\n"));
        self.run(&format!("chmod +x ../bin/{name}")).ok();
    }

    pub fn command(&self, program: &str) -> Command {
        let mut command = Command::new(if program == "pdbops" { PDBOPS } else { program });
        let path = format!(
            "{}:{}:{}",
            self.outside("bin"),
            Path::new(PDBOPS).parent().unwrap().display(),
            std::env::var("PATH").unwrap()
        );
        command
            .current_dir(&self.dir)
            .env_clear()
            .env("PATH", path)
            .env("HOME", self.outside("home"))
            .env("TMPDIR", self.outside("tmp"))
            .env("GIT_CONFIG_NOSYSTEM", "1")
            .envs(self.env.iter().cloned());
        command
    }

    /// A command line, split at its spaces.
    pub fn line(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = self.command(words.next().unwrap());
        command.args(words);
        command
    }

    pub fn run(&self, line: &str) -> Run {
        self.pipe("", line)
    }

    pub fn pipe(&self, input: impl AsRef<[u8]>, line: &str) -> Run {
        Run::of(&mut self.line(line), input.as_ref())
    }

    pub fn pdbops(&self, args: &str) -> Run {
        self.run(&format!("pdbops {args}"))
    }

    #[track_caller]
    pub fn git(&self, args: &str) -> String {
        let identity = "-c user.name=Tester -c user.email=tester@example.invalid";
        let run = self.run(&format!("git {identity} {args}")).ok();
        run.out.trim().to_owned()
    }

    /// Commits everything, making the working directory a repository first if it is none.
    pub fn commit(&self) {
        self.git("init -q -b main");
        self.git("add -A");
        self.git("commit -q --allow-empty -m change");
    }

    /// Makes a bare repository beside the working directory, as its origin, with its files on main.
    pub fn with_origin(&self) -> String {
        let bare = self.outside("origin.git");
        self.git(&format!("init -q --bare -b main {bare}"));
        self.commit();
        self.git(&format!("remote add origin {bare}"));
        self.git("push -q origin main");
        bare
    }

    /// Commits everything and pushes it to main.
    pub fn publish(&self) {
        self.commit();
        self.git("push -q origin main");
    }

    /// The commit that a branch of the origin is at; empty if there is no such branch.
    pub fn tip(&self, branch: &str) -> String {
        let line = self.git(&format!("ls-remote origin refs/heads/{branch}"));
        line.split('\t').next().unwrap().to_owned()
    }

    /// Runs git after fetching all of the origin.
    pub fn fetched(&self, args: &str) -> String {
        self.git("fetch -q --prune origin");
        self.git(args)
    }
}
