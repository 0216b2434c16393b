//! One document of a file, before it is parsed.

use super::{SyntaxError, Tree, build, fast_path};

#[derive(Clone, Debug)]
pub struct Document<'a> {
    pub text: &'a str,
    /// Where `text` starts in the file, in bytes.
    pub offset: usize,
    /// How many lines of the file come before `text`.
    pub lines_before: u32,
}

/// Receives the manifests of a List, each as soon as it is parsed.
pub type ItemSink<'a, 's> = &'s mut dyn FnMut(Tree<'a>);

impl<'a> Document<'a> {
    pub fn parse(&self) -> Result<Tree<'a>, SyntaxError> {
        self.parse_with(None)
    }

    /// Parses, handing each manifest under a top-level `items` to `sink` instead of keeping it,
    /// so that a List of any length takes the memory of one object.
    pub fn parse_items(&self, sink: ItemSink<'a, '_>) -> Result<Tree<'a>, SyntaxError> {
        self.parse_with(Some(sink))
    }

    fn parse_with(&self, sink: Option<ItemSink<'a, '_>>) -> Result<Tree<'a>, SyntaxError> {
        match fast_path::parse(self) {
            Some(root) => Ok(Tree::from(root)),
            None => build::parse(self, sink),
        }
    }

    /// Guesses whether a document that does not parse was meant to be a manifest: one with a
    /// top-level `apiVersion` and `kind`.
    pub fn looks_like_manifest(&self) -> bool {
        let Some(first_line) = self.content_lines().next().map(str::trim_start) else {
            return false;
        };

        // Indentation means nothing in JSON. Two braces open a template action, not JSON.
        if first_line.starts_with('{') && !first_line.starts_with("{{") {
            return self.text.contains("apiVersion") && self.text.contains("kind");
        }

        let (Some(api_version), Some(kind)) =
            (self.least_indent("apiVersion"), self.least_indent("kind"))
        else {
            return false;
        };
        // Only one of the two keys need be at the top level, because the other may be on the very
        // line whose indentation is wrong.
        let top_level = self.content_lines().map(indent_of).min();
        top_level == Some(api_version.min(kind))
    }

    /// The lines that are neither blank nor comments.
    fn content_lines(&self) -> impl Iterator<Item = &'a str> {
        self.text
            .split(['\n', '\r'])
            .map(|line| line.strip_prefix("--- ").unwrap_or(line))
            .filter(|line| !is_blank_or_comment(line))
    }

    /// The smallest indentation among the lines that start with `key`.
    fn least_indent(&self, key: &str) -> Option<usize> {
        self.content_lines()
            .filter(|line| starts_with_key(line, key))
            .map(indent_of)
            .min()
    }
}

pub(super) fn is_blank_or_comment(line: &str) -> bool {
    let line = line.trim_start();
    line.is_empty() || line.starts_with('#')
}

pub(super) fn indent_of(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

fn starts_with_key(line: &str, key: &str) -> bool {
    let is_padding = |c: char| matches!(c, ' ' | '\t' | '"' | '\'') || !c.is_ascii();
    let rest = line.trim_start_matches(is_padding).strip_prefix(key);
    rest.is_some_and(|rest| rest.starts_with(|c| c == ':' || is_padding(c)))
}
