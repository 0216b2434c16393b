//! Finds the document of a manifest, patch or template that a rendered object came from.

use std::cmp::Reverse;
use std::ops::Range;

use once_map::OnceMap;

use crate::source::repo::files::Tree;
use crate::yaml;
use crate::yaml::lines::{self, Line, lines_of};

/// The value of a key that is directly under the first `metadata`.
fn metadata_value<'t>(lines: &[Line<'t>], key: &str) -> Option<&'t str> {
    let own = lines::children(lines, lines::outermost(lines, "metadata")?);
    let line = own.into_iter().find(|line| line.key == key)?;
    Some(line.value)
}

/// The kind, name and namespace of a rendered document. Each is empty if it has none.
#[derive(Clone, Copy, Default)]
pub struct Identity<'t> {
    kind: &'t str,
    name: &'t str,
    namespace: &'t str,
}

impl<'t> Identity<'t> {
    pub fn of(document: &yaml::Document<'t>) -> Self {
        let lines = lines_of(document);
        let kind = lines
            .iter()
            .find(|line| line.key == "kind" && line.key_column == 1);
        Self {
            kind: kind.map_or("", |line| line.value),
            name: metadata_value(&lines, "name").unwrap_or_default(),
            namespace: metadata_value(&lines, "namespace").unwrap_or_default(),
        }
    }
}

/// Reads each file once, however many renders come from it.
pub struct SourceFiles<'a> {
    tree: &'a Tree,
    by_path: OnceMap<String, Box<SourceFile>>,
}

impl<'a> SourceFiles<'a> {
    pub fn new(tree: &'a Tree) -> Self {
        Self {
            tree,
            by_path: OnceMap::new(),
        }
    }

    /// One that cannot be read is empty.
    pub fn get(&self, path: &str) -> &SourceFile {
        self.by_path.insert(path.to_owned(), |path| {
            SourceFile::new(self.tree.read_if_file(path).unwrap_or_default()).into()
        })
    }
}

/// A file that objects were rendered from, or that patches them.
pub struct SourceFile {
    pub text: String,
    headings: Vec<Heading>,
}

/// The kind and name that a document seems to have, and where it is in its file.
struct Heading {
    kind: String,
    name: String,
    namespace: String,
    bytes: Range<usize>,
    lines_before: u32,
}

/// The document of a source file that most likely defines or patches some object.
#[derive(Default)]
pub struct SourceDocument<'t> {
    pub lines: Vec<Line<'t>>,
    /// If this is false, only its kind is the object's.
    pub name_matches: bool,
}

impl SourceFile {
    fn new(text: String) -> Self {
        let documents = yaml::documents(&text);
        let headings = documents.iter().filter_map(Heading::of).collect();
        Self { text, headings }
    }

    /// Of the documents of this kind, the first whose name is the longest part of the rendered name.
    /// A part is enough, because kustomize may have added a prefix or a suffix. Among namesakes, the
    /// namespace decides.
    pub fn document_for(&self, identity: &Identity) -> Option<SourceDocument<'_>> {
        let Identity {
            kind,
            name,
            namespace,
        } = *identity;
        let matched_length = |heading: &Heading| {
            let is_part = !heading.name.is_empty() && name.contains(&heading.name);
            if is_part { heading.name.len() } else { 0 }
        };
        let heading = self
            .headings
            .iter()
            .filter(|heading| heading.kind == kind)
            .min_by_key(|heading| {
                let names_another = !heading.namespace.is_empty() && heading.namespace != namespace;
                (
                    Reverse(matched_length(heading)),
                    heading.namespace != namespace,
                    names_another,
                )
            })?;

        let document = yaml::Document {
            text: &self.text[heading.bytes.clone()],
            offset: heading.bytes.start,
            lines_before: heading.lines_before,
        };
        Some(SourceDocument {
            lines: lines_of(&document),
            name_matches: matched_length(heading) > 0,
        })
    }
}

impl Heading {
    fn of(document: &yaml::Document) -> Option<Self> {
        let lines = lines_of(document);
        let kind = lines
            .iter()
            .filter(|line| line.key == "kind")
            .min_by_key(|line| line.key_column)?;
        let name = metadata_value(&lines, "name").or_else(|| {
            let line = lines
                .iter()
                .find(|line| line.key == "name" && !line.value.is_empty());
            line.map(|line| line.value)
        });

        Some(Self {
            kind: kind.value.to_owned(),
            name: name.unwrap_or_default().to_owned(),
            namespace: metadata_value(&lines, "namespace")
                .unwrap_or_default()
                .to_owned(),
            bytes: document.offset..document.offset + document.text.len(),
            lines_before: document.lines_before,
        })
    }
}
