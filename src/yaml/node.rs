//! The tree of values that a document is parsed into.

use std::borrow::Cow;
use std::collections::HashSet;
use std::rc::Rc;

use serde_json::Value as Json;

/// Where a node is written.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Span {
    /// `start` and `end` count bytes from the start of the file, not of the document.
    pub start: u32,
    pub end: u32,
    /// `line` and `column` are those of `start`, and count from 1.
    pub line: u32,
    pub column: u32,
}

#[derive(Clone, Debug, Default)]
pub struct Node<'a> {
    pub value: Value<'a>,
    pub span: Span,
}

/// Lists and mappings are reference-counted, so that an alias of one costs no copy.
#[derive(Clone, Debug, Default)]
pub enum Value<'a> {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Text(Cow<'a, str>),
    List(Rc<[Node<'a>]>),
    /// In file order, with merge keys expanded. Of two entries with the same key, the last wins.
    Map(Rc<[Entry<'a>]>),
}

/// One `key: value` of a mapping.
#[derive(Clone, Debug)]
pub struct Entry<'a> {
    pub key: Cow<'a, str>,
    pub key_span: Span,
    pub node: Node<'a>,
}

impl Value<'_> {
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_collection(&self) -> bool {
        matches!(self, Self::List(_) | Self::Map(_))
    }
}

impl<'a> Node<'a> {
    pub fn get(&self, key: &str) -> Option<&Node<'a>> {
        self.entry(key).map(|entry| &entry.node)
    }

    pub fn entry(&self, key: &str) -> Option<&Entry<'a>> {
        self.all_entries().iter().rfind(|entry| entry.key == key)
    }

    /// A mapping's entries in file order, without those that a later entry overrides.
    pub fn entries(&self) -> Vec<&Entry<'a>> {
        let all = self.all_entries();
        if let [only] = all {
            return vec![only];
        }

        let mut seen = HashSet::new();
        let mut entries = Vec::new();
        for entry in all.iter().rev() {
            if seen.insert(entry.key.as_ref()) {
                entries.push(entry);
            }
        }
        entries.reverse();
        entries
    }

    /// A mapping's entries, with those that a later entry overrides.
    pub fn all_entries(&self) -> &[Entry<'a>] {
        match &self.value {
            Value::Map(entries) => entries,
            _ => &[],
        }
    }

    /// A list's items. Any other value has none.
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
        let has_text = |key| self.get(key).and_then(Node::as_str).is_some();
        has_text("apiVersion") && has_text("kind")
    }

    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Null => Json::Null,
            Value::Bool(value) => Json::from(*value),
            Value::Int(value) => Json::from(*value),
            Value::Float(value) => self.as_int().map_or(Json::from(*value), Json::from),
            Value::Text(text) => Json::from(text.as_ref()),
            Value::List(items) => items.iter().map(Node::to_json).collect(),
            Value::Map(entries) => {
                let pairs = entries
                    .iter()
                    .map(|entry| (entry.key.to_string(), entry.node.to_json()));
                Json::Object(pairs.collect())
            }
        }
    }
}
