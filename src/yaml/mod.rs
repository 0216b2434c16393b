//! YAML and JSON as kubectl reads them, with the place of every value.

mod api;
mod build;
mod common;
pub mod edit;
mod scalar;
mod split;

use std::borrow::Cow;
use std::collections::HashSet;
use std::rc::Rc;

pub use api::ApiNode;
pub use build::{SyntaxError, Tree};
#[cfg(fuzzing)]
pub use common::assert_agrees;
pub use scalar::quote;
pub use split::{Document, documents, text_of};

/// Where a node stands: bytes into the file's text, and a line and column from 1.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    pub start: u32,
    pub end: u32,
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Node<'a> {
    pub value: Value<'a>,
    pub span: Span,
}

/// Collections are shared, so that an alias costs no copy.
#[derive(Clone, Debug, Default)]
pub enum Value<'a> {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Cow<'a, str>),
    List(Rc<[Node<'a>]>),
    /// In file order, merge keys expanded. Of two entries with one key, the last counts.
    Map(Rc<[Entry<'a>]>),
}

#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub key: Cow<'a, str>,
    pub key_span: Span,
    pub node: Node<'a>,
}

impl<'a> Node<'a> {
    fn all_entries(&self) -> &[Entry<'a>] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    pub fn entry(&self, key: &str) -> Option<&Entry<'a>> {
        self.all_entries().iter().rfind(|entry| entry.key == key)
    }

    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.entry(key).map(|entry| &entry.node)
    }

    /// The entries that count, in file order.
    pub fn entries(&self) -> Vec<&Entry<'a>> {
        let all = self.all_entries();
        let mut seen = HashSet::new();
        let counts = |entry: &&Entry<'a>| all.len() == 1 || seen.insert(entry.key.clone());
        let mut entries: Vec<_> = all.iter().rev().filter(counts).collect();
        entries.reverse();
        entries
    }

    pub fn items(&self) -> &[Node<'a>] {
        match &self.value {
            Value::List(items) => items,
            _ => &[],
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::Text(text) => Some(text),
            _ => None,
        }
    }

    /// A whole number. kubectl sends `3.0` as `3`, so that is one too.
    pub fn as_int(&self) -> Option<i64> {
        match self.value {
            Value::Int(number) => Some(number),
            Value::Float(number) if number.fract() == 0.0 => Some(number as i64),
            _ => None,
        }
    }

    /// Whether this has a top-level `apiVersion` and `kind`.
    pub fn is_manifest(&self) -> bool {
        let has = |key| self.get(key).is_some_and(|node| node.as_str().is_some());
        has("apiVersion") && has("kind")
    }

    pub fn to_json(&self) -> serde_json::Value {
        match &self.value {
            Value::Null => serde_json::Value::Null,
            Value::Bool(value) => (*value).into(),
            Value::Int(value) => (*value).into(),
            Value::Float(value) => self.as_int().map_or((*value).into(), Into::into),
            Value::Text(text) => text.as_ref().into(),
            Value::List(items) => items.iter().map(Node::to_json).collect(),
            Value::Map(entries) => {
                let pairs = entries.iter().map(|entry| (entry.key.to_string(), entry.node.to_json()));
                serde_json::Value::Object(pairs.collect())
            }
        }
    }
}

/// Every document of `text` that is not empty, as JSON.
pub fn to_json(text: &str) -> Result<Vec<serde_json::Value>, SyntaxError> {
    let values = documents(text).into_iter().map(|document| Ok(document.parse()?.root.to_json()));
    values.filter(|value| !matches!(value, Ok(serde_json::Value::Null))).collect()
}
