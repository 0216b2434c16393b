//! Runs the commands on a page of the manual, and compares what they print with what the page shows.
//!
//! A page has two kinds of step:
//!
//! - In a `console` block, each line that starts with `$ ` is a command for bash, and the lines after it are its
//!   output. A line that is only `…` stands for any number of lines, and `…` within a line for any text. If no output
//!   is shown, none is compared. The command must exit 0, unless it ends with a comment such as `# exits 1`.
//! - A `yaml` block whose first line is a comment with a file's name, such as `# pdbops.yaml`, writes that file.

use std::collections::VecDeque;

use super::{PROJECT, Run, Sandbox};

/// The text of a file of the project.
pub fn page(path: &str) -> String {
    std::fs::read_to_string(format!("{PROJECT}/{path}"))
        .unwrap_or_else(|error| panic!("{path}: {error}"))
}

/// Each fenced block's language and lines. A block in a list loses its indentation.
pub fn blocks(page: &str) -> Vec<(&str, String)> {
    let mut blocks = Vec::new();
    let mut lines = page.lines();
    while let Some(line) = lines.next() {
        let Some(language) = line.trim_start().strip_prefix("```") else {
            continue;
        };
        let indent = line.len() - line.trim_start().len();
        let mut body = String::new();
        for line in lines.by_ref().take_while(|line| line.trim() != "```") {
            body += line.get(indent..).unwrap_or_default();
            body.push('\n');
        }
        blocks.push((language, body));
    }
    blocks
}

enum Step {
    File { path: String, content: String },
    Command { line: String, shown: Vec<String> },
}

fn steps(page: &str) -> VecDeque<Step> {
    let mut steps = VecDeque::new();
    for (language, body) in blocks(page) {
        match language {
            "console" => steps.extend(commands(&body)),
            "yaml" => steps.extend(file(&body)),
            _ => {}
        }
    }
    steps
}

fn file(block: &str) -> Option<Step> {
    let (comment, content) = block.split_once('\n')?;
    let path = comment.strip_prefix("# ")?;
    (path.ends_with(".yaml") && !path.contains(' ')).then(|| Step::File {
        path: path.to_owned(),
        content: content.to_owned(),
    })
}

fn commands(block: &str) -> Vec<Step> {
    let mut commands = Vec::new();
    for text in block.replace("\\\n", "").lines() {
        match (text.strip_prefix("$ "), commands.last_mut()) {
            (Some(line), _) => commands.push(Step::Command {
                line: line.to_owned(),
                shown: Vec::new(),
            }),
            (None, Some(Step::Command { shown, .. })) => shown.push(text.to_owned()),
            (None, _) => panic!("a console block must start with a command:\n{block}"),
        }
    }
    commands
}

/// The steps of a page that are still to be taken. The test fails if any is left when this is dropped.
pub struct Walkthrough<'a> {
    path: &'static str,
    sandbox: &'a Sandbox,
    steps: VecDeque<Step>,
    /// Each place-holder in the page's commands, with what the test has in its place.
    stand_ins: Vec<(String, String)>,
}

impl<'a> Walkthrough<'a> {
    pub fn of(path: &'static str, sandbox: &'a Sandbox) -> Self {
        Self::of_text(path, &page(path), sandbox)
    }

    /// Only the part of the page above its first section.
    pub fn of_opening(path: &'static str, sandbox: &'a Sandbox) -> Self {
        Self::of_text(path, page(path).split("\n## ").next().unwrap(), sandbox)
    }

    fn of_text(path: &'static str, text: &str, sandbox: &'a Sandbox) -> Self {
        let steps = steps(text);
        assert!(!steps.is_empty(), "{path} has nothing to run");
        sandbox.write("../shell-state", "");
        sandbox.write(
            "../home/.gitconfig",
            "[user]\nname = Tester\nemail = tester@example.invalid\n",
        );
        Self {
            path,
            sandbox,
            steps,
            stand_ins: Vec::new(),
        }
    }

    pub fn replacing(mut self, place_holder: &str, real: &str) -> Self {
        self.stand_ins
            .push((place_holder.to_owned(), real.to_owned()));
        self
    }

    /// Takes every step up to and including the next command that has this text. The test can then do what the page
    /// leaves to a person or to another program, such as merging a pull request.
    #[track_caller]
    pub fn run_through(&mut self, text: &str) -> Run {
        while let Some(step) = self.steps.pop_front() {
            let is_last = matches!(&step, Step::Command { line, .. } if line.contains(text));
            if let Some(run) = self.take(step)
                && is_last
            {
                return run;
            }
        }
        panic!("{} has no further command with `{text}`", self.path);
    }

    #[track_caller]
    pub fn finish(mut self) {
        while let Some(step) = self.steps.pop_front() {
            self.take(step);
        }
    }

    #[track_caller]
    fn take(&self, step: Step) -> Option<Run> {
        match step {
            Step::File { path, content } => {
                let directory = self.in_shell("pwd").ok().out;
                self.sandbox
                    .write(&format!("{}/{path}", directory.trim()), content);
                None
            }
            Step::Command { line, shown } => Some(self.run_and_compare(&line, &shown)),
        }
    }

    #[track_caller]
    fn run_and_compare(&self, line: &str, shown: &[String]) -> Run {
        let mut command = line.to_owned();
        for (place_holder, real) in &self.stand_ins {
            command = command.replace(place_holder, real);
        }
        let run = self.in_shell(&command);
        println!("$ {line}\n{}", run.out);

        let code = line
            .split_once("# exits ")
            .map_or(0, |(_, code)| code.parse().unwrap());
        assert_eq!(run.code, code, "{}: {line}", self.path);
        let printed = Vec::from_iter(run.out.lines());
        assert!(
            shown.is_empty() || shows(shown, &printed),
            "{} shows other output for `{line}` than this:\n{}",
            self.path,
            run.out
        );
        run
    }

    /// Both streams go to one, as on a terminal. The directory and the variables last until the next command.
    fn in_shell(&self, command: &str) -> Run {
        let script = format!(
            "exec 2>&1; set -o pipefail; source \"$STATE\"\n{command}\n\
             code=$?; {{ export -p; printf 'cd %q\\n' \"$PWD\"; }} > \"$STATE\"; exit $code"
        );
        let mut bash = self.sandbox.command("bash");
        bash.env("STATE", self.sandbox.outside("shell-state"))
            .args(["--norc", "-c", &script]);
        Run::of(&mut bash, &[])
    }
}

impl Drop for Walkthrough<'_> {
    fn drop(&mut self) {
        assert!(
            self.steps.is_empty() || std::thread::panicking(),
            "{} has steps that were never taken",
            self.path
        );
    }
}

/// Whether these lines of a page stand for that output.
pub fn shows(shown: &[String], printed: &[&str]) -> bool {
    match (shown.split_first(), printed.split_first()) {
        (None, _) => printed.is_empty(),
        (Some((line, rest)), _) if line == "…" => {
            (0..=printed.len()).any(|skipped| shows(rest, &printed[skipped..]))
        }
        (Some((line, rest)), Some((first, others))) => {
            shows_line(line, first.trim_end()) && shows(rest, others)
        }
        (Some(_), None) => false,
    }
}

fn shows_line(shown: &str, printed: &str) -> bool {
    let pieces = Vec::from_iter(shown.split('…').map(regex::escape));
    let pattern = format!("^{}$", pieces.join(".*"));
    regex::Regex::new(&pattern).unwrap().is_match(printed)
}

impl Sandbox {
    /// One with the project's `fixtures`, where a page's commands start.
    pub fn with_fixtures() -> Self {
        let this = Self::new();
        this.run(&format!("cp -R {PROJECT}/fixtures .")).ok();
        this
    }
}
