//! The globs that Argo CD and Flux match paths with.

use globset::{GlobBuilder, GlobSet};

/// A set of one glob, because a lone matcher panics on a glob that is too large to compile.
#[derive(Clone)]
pub struct Glob(GlobSet);

impl Glob {
    /// `*` stays within one directory, and `**` does not.
    pub fn doublestar(text: &str) -> Option<Self> {
        Self::build(text, true)
    }

    /// `*` crosses directories.
    pub fn crossing(text: &str) -> Option<Self> {
        Self::build(text, false)
    }

    /// As Go's `path.Match` takes it: `**` is no more than `*`, and a brace is only a brace.
    pub fn go_path(text: &str) -> Option<Self> {
        Self::build(&without_extensions(text), true)
    }

    /// As `git ls-files` takes it, which is the same but that `*` crosses directories.
    pub fn git_pathspec(text: &str) -> Option<Self> {
        Self::build(&without_extensions(text), false)
    }

    fn build(text: &str, stays_in_directory: bool) -> Option<Self> {
        let glob = GlobBuilder::new(text)
            .literal_separator(stays_in_directory)
            .build();
        GlobSet::new([glob.ok()?]).ok().map(Self)
    }

    pub fn matches(&self, path: &str) -> bool {
        self.0.is_match(path)
    }
}

fn without_extensions(text: &str) -> String {
    let mut characters: Vec<char> = text
        .replace('{', "[{]")
        .replace('}', "[}]")
        .chars()
        .collect();
    characters.dedup_by(|a, b| *a == '*' && *b == '*');
    characters.into_iter().collect()
}
