//! YAML and JSON as kubectl reads them, with the place of every value.
//!
//! [`documents`] cuts a file into documents, and [`Document::parse`] turns one into a tree of
//! [`Node`]s. It tries `fast_path` first, and falls back on the full parser in `build`.

mod api;
mod build;
mod document;
pub mod edit;
mod fast_path;
pub mod json;
pub mod lines;
mod node;
mod repeated;
mod scalar;
mod split;

pub use api::ApiNode;
pub use document::Document;
#[cfg(fuzzing)]
pub use fast_path::agreement::assert_agrees;
pub use node::{Entry, Node, Span, Value};
pub use repeated::RepeatedKey;
pub use scalar::quote;
pub use split::{documents, text_of};

/// A parsed document, or one item of a List.
#[derive(Debug)]
pub struct Tree<'a> {
    pub root: Node<'a>,
    /// The first repeated key of each mapping that has one.
    pub repeated: Vec<RepeatedKey>,
}

impl<'a> From<Node<'a>> for Tree<'a> {
    fn from(root: Node<'a>) -> Self {
        Self {
            root,
            repeated: Vec::new(),
        }
    }
}

/// A document is not valid YAML, or exceeds the limits on nesting and size.
#[derive(Debug, thiserror::Error)]
#[error("{message}")]
pub struct SyntaxError {
    pub message: String,
    pub span: Span,
    /// Whether the YAML is valid, and only too large or too deep.
    pub exceeds_limit: bool,
}

impl SyntaxError {
    fn new(message: impl Into<String>, span: Span) -> Self {
        Self {
            message: message.into(),
            span,
            exceeds_limit: false,
        }
    }

    fn over_limit(message: String, span: Span) -> Self {
        Self {
            exceeds_limit: true,
            ..Self::new(message, span)
        }
    }
}

/// Every document of `text` that is not empty, as JSON.
pub fn to_json(text: &str) -> Result<Vec<serde_json::Value>, SyntaxError> {
    let mut values = Vec::new();
    for document in documents(text) {
        let value = document.parse()?.root.to_json();
        if !value.is_null() {
            values.push(value);
        }
    }
    Ok(values)
}
