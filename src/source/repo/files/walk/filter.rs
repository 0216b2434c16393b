//! What a walk leaves out, apart from what git ignores.

use std::path::Path;

use ignore::DirEntry;

use crate::config::Pattern;
use crate::text::paths;

/// Directories that usually hold other people's manifests, or none.
const NOT_SEARCHED: [&str; 3] = ["vendor", "node_modules", "testdata"];

const NOT_FETCHED_BY_FLUX: [&str; 3] = [".git", ".github", ".circleci"];

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// A search for manifests, which skips hidden directories and those in `NOT_SEARCHED`.
    Search,
    /// A search for what a glob names, which skips only hidden directories.
    Glob { max_depth: Option<usize> },
    /// A walk of a directory that Flux deploys, at any depth.
    Flux,
    /// A walk of a directory that is deployed whole, as Argo CD does it. No `.sourceignore` counts.
    Whole { max_depth: Option<usize> },
}

impl Mode {
    fn skips_directory(self, name: &str) -> bool {
        match self {
            Self::Search => name.starts_with('.') || NOT_SEARCHED.contains(&name),
            Self::Glob { .. } => name.starts_with('.'),
            Self::Flux => NOT_FETCHED_BY_FLUX.contains(&name),
            Self::Whole { .. } => name == ".git",
        }
    }

    /// Whether a walk comes to this path, which starts at its directory.
    pub fn reaches(self, path: &Path) -> bool {
        let mut directories = path.parent().into_iter().flatten();
        self.max_depth()
            .is_none_or(|depth| path.iter().count() <= depth)
            && !directories.any(|name| self.skips_directory(&name.to_string_lossy()))
    }

    pub fn max_depth(self) -> Option<usize> {
        match self {
            Self::Search | Self::Flux => None,
            Self::Glob { max_depth } | Self::Whole { max_depth } => max_depth,
        }
    }
}

/// It owns its data, because the `ignore` crate takes no borrowed filter.
#[derive(Clone, Default)]
pub struct Filter {
    pub exclude: Vec<Pattern>,
    /// The directory that `exclude` starts from.
    pub config_dir: String,
    /// The absolute path of the directory of the run.
    pub run_directory: String,
    pub outs: Vec<String>,
    pub obeys_sourceignore: bool,
}

impl Filter {
    pub fn skips(&self, entry: &DirEntry, path: &str, mode: Mode) -> bool {
        let is_skipped_directory = entry.file_type().is_some_and(|kind| kind.is_dir())
            && (mode.skips_directory(&entry.file_name().to_string_lossy())
                || self.outs.iter().any(|out| out == path));
        is_skipped_directory || self.is_excluded(path)
    }

    /// Whether `exclude` names the path or a directory above it.
    pub fn is_excluded(&self, path: &str) -> bool {
        if self.exclude.is_empty() {
            return false;
        }
        let Some(path) = paths::below_from(&self.run_directory, &self.config_dir, path) else {
            return false;
        };
        paths::ancestors(&path)
            .filter(|path| !matches!(*path, "." | ""))
            .any(|path| self.exclude.iter().any(|pattern| covers(pattern, path)))
    }
}

/// Whether the glob matches, where `legacy/**` also covers the directory `legacy` itself.
fn covers(pattern: &Pattern, path: &str) -> bool {
    pattern.matches(path)
        || (pattern.as_str().ends_with("**") && pattern.matches(&format!("{path}/x")))
}
