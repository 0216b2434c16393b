//! The templates of a chart and of its dependencies, as text.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;

use flate2::read::GzDecoder;

use crate::source::MAX_INPUT;
use crate::yaml;

/// How deep archives may lie in archives.
const MAX_DEPTH: u32 = 8;

#[derive(Default)]
pub struct ChartText {
    pub(super) files: Vec<ChartFile>,
}

pub(super) struct ChartFile {
    /// Its path in the chart. An archive is a part of that, as if it were a directory.
    pub path: String,
    pub text: String,
    pub is_archived: bool,
}

impl ChartText {
    pub(super) fn read(directory: &Path) -> io::Result<Self> {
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
                chart.add_archive(&path, &mut File::open(&file)?, 0)?;
            } else if is_wanted(&path) {
                chart.add(path, &fs::read(&file)?, false);
            }
        }
        Ok(chart)
    }

    /// A quick look, which spares most charts a closer one.
    pub fn may_ask_cluster(&self) -> bool {
        let words = [
            "lookup",
            "APIVersions",
            ".IsUpgrade",
            ".IsInstall",
            ".Release.Revision",
        ];
        self.files
            .iter()
            .any(|file| words.iter().any(|word| file.text.contains(word)))
    }

    fn add_archive(&mut self, name: &str, bytes: &mut dyn Read, depth: u32) -> io::Result<()> {
        let mut archive = tar::Archive::new(GzDecoder::new(bytes).take(MAX_INPUT));
        for entry in archive.entries()? {
            let mut entry = entry?;
            let path = format!("{name}/{}", entry.path()?.to_string_lossy());
            if is_archive(&path) && depth < MAX_DEPTH {
                self.add_archive(&path, &mut entry, depth + 1)?;
            } else if is_wanted(&path) {
                let mut bytes = Vec::new();
                entry.read_to_end(&mut bytes)?;
                self.add(path, &bytes, true);
            }
        }
        Ok(())
    }

    fn add(&mut self, path: String, bytes: &[u8], is_archived: bool) {
        self.files.push(ChartFile {
            path,
            text: yaml::text_of(bytes).into_owned(),
            is_archived,
        });
    }
}

impl ChartFile {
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
