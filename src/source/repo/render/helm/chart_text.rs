//! The templates of a chart and of its dependencies, as text.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;

use serde_json::Value;

use super::template_units::rewritten;
use crate::model::apis;
use crate::model::names::{group_of, is_api};
use crate::source::repo::render::template_syntax::literal;
use crate::yaml;
use crate::yaml::json::{fields, first_document, items, strings};

/// How deep archives may lie in archives.
const MAX_DEPTH: u32 = 8;

/// Helm refuses an archive that unpacks to half as much.
pub(super) const MOST_BYTES: u64 = 200 << 20;

/// Among a release's APIs, this stands for each whose name a template computes.
pub const ANY_COMPUTED_API: &str = "any";

const SCHEMA: &str = "/values.schema.json";

/// Which of a chart's files are read.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Templates,
    /// Those in `crds`.
    Definitions,
}

#[derive(Default)]
pub struct ChartText {
    pub(super) files: Vec<ChartFile>,
    pub(super) schemas: Vec<ChartFile>,
}

pub(super) struct ChartFile {
    /// Its path in the chart. An archive is a part of that, as if it were a directory.
    pub path: String,
    pub text: String,
}

impl ChartText {
    pub(super) fn read(directory: &Path, part: Part) -> io::Result<Self> {
        let mut chart = Self::default();
        let walk = ignore::WalkBuilder::new(directory)
            .standard_filters(false)
            .follow_links(true)
            .filter_entry(|entry| entry.file_name() != ".git")
            .sort_by_file_name(Ord::cmp)
            .build();
        for file in walk
            .flatten()
            .map(ignore::DirEntry::into_path)
            .filter(|path| path.is_file())
        {
            let path = file
                .strip_prefix(directory)
                .unwrap_or(&file)
                .to_string_lossy()
                .into_owned();
            if is_archive(&path) {
                chart.add_archive(&path, &mut File::open(&file)?, part, 0)?;
            } else if part.has(&path) {
                chart.add(path, &fs::read(&file)?);
            }
        }
        Ok(chart)
    }

    /// A quick look, which spares most charts a closer one.
    pub fn may_ask_cluster(&self) -> bool {
        self.has_any(&[
            "lookup",
            "APIVersions",
            ".IsUpgrade",
            ".IsInstall",
            ".Release.Revision",
        ])
    }

    pub fn has_any(&self, words: &[&str]) -> bool {
        let has_word = |file: &ChartFile| words.iter().any(|word| file.text.contains(word));
        self.files.iter().any(has_word)
    }

    /// The APIs of custom resources that any of its templates may ask the cluster about. The name of one
    /// may be among the values, and `given` are those of the release.
    pub fn apis_asked(&self, given: &Value) -> BTreeSet<String> {
        let mut apis = BTreeSet::from_iter(strings(given).into_iter().map(str::to_owned));
        for file in &self.files {
            if file.path.ends_with("values.yaml") {
                apis.extend(
                    strings(&first_document(&file.text))
                        .into_iter()
                        .map(str::to_owned),
                );
            } else {
                apis.extend(file.literals().map(str::to_owned));
            }
        }
        apis.retain(|api| is_api(api) && group_of(api).contains('.') && !apis::is_built_in(api));
        apis
    }

    /// The texts in quotes in the templates that an error names.
    pub fn literals_near(&self, error: &str) -> Vec<&str> {
        let is_named = |file: &&ChartFile| {
            file.path
                .rfind("templates/")
                .is_some_and(|start| error.contains(&file.path[start..]))
        };
        self.files
            .iter()
            .filter(is_named)
            .flat_map(ChartFile::literals)
            .collect()
    }

    pub fn computes_api(&self) -> bool {
        let mut templates = self
            .files
            .iter()
            .filter(|file| file.text.contains(".APIVersions.Has"));
        templates.any(|file| rewritten(&file.text, &yes_if_computed) != file.text)
    }

    /// With no cluster to ask, helm says yes to every API that Kubernetes has ever had, and no flag takes
    /// one away. So this gives each template that asks for such a one, with a no in place of the question.
    /// `replaced` are the files that have another text already.
    pub(super) fn with_true_answers(
        &self,
        replaced: &[(String, String)],
        is_served: &dyn Fn(&str) -> bool,
    ) -> Vec<(String, String)> {
        let is_removed = |word: &str| {
            let api = literal(word).filter(|api| api.matches('/').count() == 1);
            api.is_some_and(|api| apis::is_built_in(api) && !is_served(api))
        };
        let serves_computed = is_served(ANY_COMPUTED_API);
        let answer = |words: &[&str]| match *words {
            [has, api, ..] if has.ends_with(".Has") && is_removed(api) => Some("eq \"\""),
            [api, "|", has, ..] if has.ends_with(".Has") && is_removed(api) => Some("\"\""),
            [api, list, ..] if list.ends_with(".APIVersions") && is_removed(api) => Some("\"\""),
            _ => yes_if_computed(words).filter(|_| serves_computed),
        };
        let mut texts = Vec::new();
        for file in self
            .files
            .iter()
            .filter(|file| file.is_template() && file.text.contains(".APIVersions"))
        {
            let other = replaced.iter().find(|(path, _)| *path == file.path);
            let text = other.map_or(&file.text, |(_, text)| text);
            texts.extend(
                Some((file.path.clone(), rewritten(text, &answer))).filter(|(_, new)| new != text),
            );
        }
        texts
    }

    /// The paths of all its schemas, or of those for which helm would go to the network. A schema changes
    /// no object.
    pub(super) fn schemas_to_skip(&self, skips_all: bool) -> impl Iterator<Item = &str> {
        let is_remote = |file: &ChartFile| {
            // Helm's parser takes more than ours does, such as a byte order mark.
            serde_json::from_str(&file.text).map_or(file.text.contains("://"), |schema| {
                refers_elsewhere(&schema)
            })
        };
        let skipped = self
            .schemas
            .iter()
            .filter(move |file| skips_all || is_remote(file));
        skipped.map(|file| file.path.as_str())
    }

    fn add_archive(
        &mut self,
        name: &str,
        bytes: &mut dyn Read,
        part: Part,
        depth: u32,
    ) -> io::Result<()> {
        let mut archive = tar::Archive::new(GzDecoder::new(bytes).take(MOST_BYTES));
        for entry in archive.entries()? {
            let mut entry = entry?;
            let path = format!("{name}/{}", entry.path()?.to_string_lossy());
            if is_archive(&path) && depth < MAX_DEPTH {
                self.add_archive(&path, &mut entry, part, depth + 1)?;
            } else if part.has(&path) {
                let mut bytes = Vec::new();
                entry.read_to_end(&mut bytes)?;
                self.add(path, &bytes);
            }
        }
        Ok(())
    }

    fn add(&mut self, path: String, bytes: &[u8]) {
        let files = if is_schema(&path) {
            &mut self.schemas
        } else {
            &mut self.files
        };
        let text = yaml::text_of(bytes).into_owned();
        files.push(ChartFile { path, text });
    }
}

impl Part {
    fn has(self, path: &str) -> bool {
        match self {
            Self::Templates => is_wanted(path) || is_schema(path),
            Self::Definitions => is_below(path, "crds"),
        }
    }
}

impl ChartFile {
    /// The texts in quotes on its lines with an action, among some others.
    fn literals(&self) -> impl Iterator<Item = &str> {
        let lines = self.text.lines().filter(|line| line.contains("{{"));
        lines.flat_map(|line| line.split(['"', '`']))
    }

    /// Any other file is a template only if `tpl` is called on it.
    pub fn is_template(&self) -> bool {
        is_below(&self.path, "templates")
    }

    /// Whether helm prints what it gives, as a part of the release.
    pub fn is_printed(&self) -> bool {
        let name = self.path.rsplit('/').next().unwrap_or_default();
        self.is_template() && !name.starts_with('_') && name != "NOTES.txt"
    }

    pub fn is_of_dependency(&self) -> bool {
        self.path.starts_with("charts/")
    }
}

pub(super) fn yes_if_computed(words: &[&str]) -> Option<&'static str> {
    let is_computed = words.get(1).is_none_or(|api| literal(api).is_none());
    (words[0].ends_with(".APIVersions.Has") && is_computed).then_some("ne \"\"")
}

fn is_schema(path: &str) -> bool {
    path == &SCHEMA[1..] || path.ends_with(SCHEMA)
}

/// A relative reference counts too, since it starts from the schema's `$id`.
fn refers_elsewhere(schema: &Value) -> bool {
    let is_elsewhere = |(key, value): (&String, &Value)| match (key.as_str(), value.as_str()) {
        ("$ref" | "$dynamicRef" | "$recursiveRef", Some(target)) => !target.starts_with('#'),
        ("$schema", Some(draft)) => !draft
            .split_once("://")
            .is_some_and(|(_, rest)| rest.starts_with("json-schema.org/")),
        _ => refers_elsewhere(value),
    };
    fields(schema).any(is_elsewhere) || items(schema).iter().any(refers_elsewhere)
}

fn is_archive(path: &str) -> bool {
    path.ends_with(".tgz") && is_below(path, "charts")
}

/// Documents and definitions are large, and never make an object.
fn is_wanted(path: &str) -> bool {
    is_below(path, "templates")
        || !(is_below(path, "crds") || is_below(path, "ci") || is_below(path, "tests"))
            && [".yaml", ".yml", ".tpl"]
                .iter()
                .any(|extension| path.ends_with(extension))
}

fn is_below(path: &str, directory: &str) -> bool {
    path.split('/').rev().skip(1).any(|name| name == directory)
}
