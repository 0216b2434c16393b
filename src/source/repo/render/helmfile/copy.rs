//! A mirror of the repo in which helmfile finds nothing to run or to fetch.
//!
//! Beside each helmfile it has a template that renders the original and filters the result. Only
//! those are given to helmfile, and they name only each other, by a suffix that no repo can know.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::{fs, io, iter};

use serde_json::Value;

use super::variables::Variables;
use crate::source::repo::files::{Mirror, Replacement, Replacements, Tree, Walker};
use crate::source::repo::scan::helmfiles::is_state_file;
use crate::system::scratch;
use crate::text::paths;

pub const FILTER: &str = include_str!("../../../../../templates/helmfile/filter.gotmpl");

const EXTENSIONS: [&str; 6] = [".yaml", ".yml", ".gotmpl", ".tpl", ".json", ".env"];

pub struct FilteredCopy {
    /// The real directory that is mirrored.
    top: PathBuf,
    mirror: Mirror,
    suffix: String,
    /// The chart that every release is given.
    pub chart: PathBuf,
    pub variables: Variables,
    /// The programs among the repo's files.
    programs: Vec<PathBuf>,
}

impl FilteredCopy {
    pub fn new(walker: &Walker, top: &str) -> io::Result<Self> {
        let real_top = walker.tree.real(top)?;
        let chart = scratch::directory()?;
        fs::write(
            chart.join("Chart.yaml"),
            "{apiVersion: v2, name: none, version: 0.0.0}",
        )?;
        let random: String = iter::repeat_with(fastrand::lowercase).take(24).collect();
        let suffix = format!(".{random}.gotmpl");

        let (mut replacements, mut variables) = (Replacements::new(), Variables::default());
        let mut programs = Vec::new();
        for entry in walker.everything_in(top) {
            let real = real_top.join(paths::below(top, &entry.path).unwrap_or_default());
            if entry.kind.is_file() && is_program(&real) {
                programs.push(real);
                continue;
            }
            let is_text = EXTENSIONS.iter().any(|it| entry.path.ends_with(it));
            let Some(original) = is_text
                .then(|| walker.tree.read_if_file(&entry.path))
                .flatten()
            else {
                continue;
            };
            let is_template = entry.path.ends_with(".gotmpl");

            let mut text = original.clone();
            if is_template {
                text = variables.add(&with_files_inlined(&text, walker.tree, &entry.path, top));
            }
            // A `ref+` value would have helmfile call a secret store, or a program.
            text = text.replace("ref+", "${ref}");
            if is_state_file(&text) || (is_template && entry.path.contains("helmfile")) {
                let filtered = filtered(&text, is_template, &suffix, &chart);
                replacements.insert(with_suffix(&real, &suffix), Replacement::Text(filtered));
            }
            if text != original || walker.tree.edited(&entry.path).is_some() {
                replacements.insert(real, Replacement::Text(text));
            }
        }

        let mirror = Mirror::new(&real_top, &replacements)?;
        Ok(Self {
            top: real_top,
            mirror,
            suffix,
            chart,
            variables,
            programs,
        })
    }

    /// The filtered copy of a helmfile, by its real path.
    pub fn path_of(&self, real: &Path) -> PathBuf {
        self.mirror.path_of(&with_suffix(real, &self.suffix))
    }

    /// The mirror, and the repo without its programs. helmfile may need the system's loader to start,
    /// and that runs any program which it can read.
    pub fn readable(&self) -> Vec<PathBuf> {
        let (mut readable, mut waiting) =
            (vec![self.mirror.path_of(&self.top)], vec![self.top.clone()]);
        while let Some(path) = waiting.pop() {
            if self
                .programs
                .iter()
                .any(|program| program.starts_with(&path))
            {
                let entries = fs::read_dir(path).into_iter().flatten().flatten();
                waiting.extend(
                    entries
                        .map(|entry| entry.path())
                        .filter(|path| !path.is_symlink()),
                );
            } else {
                readable.push(path);
            }
        }
        readable
    }

    pub fn top(&self) -> &Path {
        &self.top
    }

    /// helmfile's output or error, with the real files in place of their copies.
    pub fn restore_paths(&self, text: &str) -> String {
        self.mirror.restore_paths(text).replace(&self.suffix, "")
    }
}

fn is_program(file: &Path) -> bool {
    let mut start = [0; 4];
    fs::File::open(file)
        .and_then(|mut file| file.read_exact(&mut start))
        .is_ok()
        && start == *b"\x7fELF"
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// helmfile renders the parts between `---` lines one by one, each with the values of those before.
fn filtered(text: &str, is_template: bool, suffix: &str, chart: &Path) -> String {
    let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    let part = |part: &str| {
        // An error quotes the action that failed, so the text is kept out of that.
        let assignments = [
            format!("$text := {}", quoted(part)),
            format!(
                "$text = {}",
                if is_template { "tpl $text ." } else { "$text" }
            ),
            format!("$suffix := {}", quoted(suffix)),
            format!("$chart := {}", quoted(&chart.to_string_lossy())),
        ];
        assignments.map(|it| ["{{ ", &it, " }}"].concat()).concat() + FILTER
    };
    text.split("\n---\n")
        .map(part)
        .collect::<Vec<_>>()
        .join("\n---\n")
}

/// The switch that turns off `exec` turns off `readFile` too. So each call with a fixed path is
/// replaced by that file's text. A base's paths start at the helmfile that includes it, further up.
fn with_files_inlined(template: &str, tree: &Tree, file: &str, top: &str) -> String {
    const CALL: &str = "readFile \"";
    let mut directories = tree.ancestors(paths::parent(file));
    if is_state_file(template) && !file.contains("helmfile") && !template.contains("releases:") {
        directories.rotate_left(1);
    }
    let read = |path: &str| {
        let mut files = directories.iter().map(|it| paths::join(it, path));
        let is_readable = |file: &String| tree.is_enclosed(file, top) && !file.contains(".git/");
        files.find_map(|file| tree.read_if_file(&file).filter(|_| is_readable(&file)))
    };

    let mut pieces = template.split(CALL);
    let mut inlined = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece
            .split_once('"')
            .and_then(|(path, rest)| Some((read(path)?, rest)))
        {
            Some((text, rest)) => inlined.extend([&quoted(&text), rest]),
            None => inlined.extend([CALL, piece]),
        }
    }
    inlined
}

/// A string in a Go template.
fn quoted(text: &str) -> String {
    Value::from(text).to_string()
}
