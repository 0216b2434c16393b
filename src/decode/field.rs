//! Typed access to a manifest's values; a wrong type becomes a problem with its place.

use std::sync::Arc;

use crate::model::names::{LABEL_RULE, is_label_key, is_label_value};
use crate::model::{Labels, Origin, Place};
use crate::yaml::{Entry, Node, Span, Value};

/// The longest `key: value` that a place quotes.
const MAX_QUOTE: usize = 160;

pub struct Problem {
    pub message: String,
    pub help: String,
    pub place: Place,
    pub is_partial: bool,
}

pub type Result<T> = std::result::Result<T, Problem>;

pub struct Source<'d> {
    pub text: &'d str,
    pub origin: &'d Arc<Origin>,
}

impl Source<'_> {
    /// The place of `at`, quoting from the start of `from` on the same line.
    pub fn place(&self, from: Span, at: Span) -> Place {
        let quote = self.text.get(from.start as usize..at.end as usize);
        let quote =
            quote.filter(|quote| quote.len() <= MAX_QUOTE && !quote.contains(['\n', '\r']) && from.start <= at.start);
        let lead = quote.map_or(0, |_| (at.start - from.start) as u16);
        Place {
            origin: self.origin.clone(),
            line: at.line,
            column: at.column,
            quote: quote.unwrap_or_default().into(),
            lead,
        }
    }
}

/// A value that may be absent. An absent one stands at the nearest key above it.
#[derive(Clone, Copy)]
pub struct Field<'d> {
    source: &'d Source<'d>,
    pub key: &'d str,
    key_span: Span,
    node: Option<&'d Node<'d>>,
}

impl<'d> Field<'d> {
    pub fn root(node: &'d Node<'d>, source: &'d Source<'d>) -> Self {
        let key_span = node.entry("kind").map_or(node.span, |entry| entry.key_span);
        Self { source, key: "", key_span, node: Some(node) }
    }

    fn child(&self, entry: &'d Entry<'d>) -> Self {
        Self { source: self.source, key: &entry.key, key_span: entry.key_span, node: Some(&entry.node) }
    }

    pub fn get(&self, key: &'d str) -> Self {
        match self.node.and_then(|node| node.entry(key)) {
            Some(entry) => self.child(entry),
            None => Self { key, node: None, ..*self },
        }
    }

    pub fn at(&self, path: &[&'d str]) -> Self {
        path.iter().fold(*self, |field, key| field.get(key))
    }

    pub fn value(&self) -> &'d Value<'d> {
        self.node.map_or(&Value::Null, |node| &node.value)
    }

    pub fn is_set(&self) -> bool {
        !matches!(self.value(), Value::Null)
    }

    pub fn to_json(self) -> serde_json::Value {
        self.node.map(Node::to_json).unwrap_or_default()
    }

    pub fn key_place(&self) -> Place {
        let has_colon = self.source.text.as_bytes().get(self.key_span.end as usize) == Some(&b':');
        let span = Span { end: self.key_span.end + u32::from(has_colon), ..self.key_span };
        self.source.place(span, span)
    }

    /// The value if it is a scalar, else its key.
    pub fn place(&self) -> Place {
        match (self.node, self.value()) {
            (None, _) | (_, Value::Null | Value::List(_) | Value::Map(_)) => self.key_place(),
            (Some(node), _) => self.source.place(self.key_span, node.span),
        }
    }

    /// This value's place, or `fallback` if it is absent.
    pub fn place_or(&self, fallback: &Place) -> Place {
        if self.is_set() { self.place() } else { fallback.clone() }
    }

    pub fn problem(&self, message: impl Into<String>, help: impl Into<String>) -> Problem {
        Problem { message: message.into(), help: help.into(), place: self.place(), is_partial: false }
    }

    fn wrong_type(&self, wanted: &str, help: &str) -> Problem {
        let found = match self.value() {
            Value::Null => "nothing".to_owned(),
            Value::Bool(value) => format!("the boolean {value}"),
            Value::Int(_) | Value::Float(_) => format!("the number {}", self.to_json()),
            Value::Text(_) => "text".to_owned(),
            Value::List(_) => "a list".to_owned(),
            Value::Map(_) => "a mapping".to_owned(),
        };
        self.problem(format!("`{}` must be {wanted}, but Kubernetes reads {found}", self.key), help)
    }

    pub fn text(&self) -> Result<Option<&'d str>> {
        match self.value() {
            Value::Null => Ok(None),
            Value::Text(text) => Ok(Some(text)),
            Value::List(_) | Value::Map(_) => Err(self.wrong_type("text", "give a single value")),
            _ => Err(self.wrong_type("text", "put the value in quotes")),
        }
    }

    pub fn required_text(&self) -> Result<&'d str> {
        self.text()?.filter(|text| !text.is_empty()).ok_or_else(|| self.missing())
    }

    pub fn missing(&self) -> Problem {
        self.problem(format!("`{}` is missing", self.key), "add it; the API server requires it")
    }

    /// A number of pods.
    pub fn count(&self) -> Result<Option<u32>> {
        match (self.node.and_then(Node::as_int), self.value()) {
            (_, Value::Null) => Ok(None),
            (Some(count @ 0..=0x7fff_ffff), _) => Ok(Some(count as u32)),
            (_, Value::Text(text)) if text.parse::<u32>().is_ok() => {
                Err(self.wrong_type("a number", "remove the quotes"))
            }
            _ => Err(self.wrong_type("a whole number from 0 to 2147483647", "give a number in that range")),
        }
    }

    pub fn is_true(&self) -> bool {
        matches!(self.value(), Value::Bool(true))
    }

    pub fn entries(&self) -> Result<Vec<Self>> {
        match (self.node, self.value()) {
            (Some(node), Value::Map(_)) => Ok(node.entries().into_iter().map(|entry| self.child(entry)).collect()),
            (_, Value::Null) => Ok(Vec::new()),
            _ => Err(self.wrong_type("a mapping", "write it as `key: value` lines")),
        }
    }

    pub fn items(&self) -> Result<Vec<Self>> {
        let item = |node: &'d Node<'d>| Self {
            key_span: Span { end: node.span.start, ..node.span },
            node: Some(node),
            ..*self
        };
        match self.value() {
            Value::List(items) => Ok(items.iter().map(item).collect()),
            Value::Null => Ok(Vec::new()),
            _ => Err(self.wrong_type("a list", "start each item with `- `")),
        }
    }

    pub fn label_value(&self) -> Result<&'d str> {
        let value = self.text()?.unwrap_or_default();
        if is_label_value(value) { Ok(value) } else { Err(self.bad_label("value", value)) }
    }

    pub fn label_key(&self, key: &'d str) -> Result<&'d str> {
        if is_label_key(key) { Ok(key) } else { Err(self.bad_label("key", key)) }
    }

    fn bad_label(&self, part: &str, text: &str) -> Problem {
        let text: String = text.chars().take(80).collect();
        self.problem(format!("`{text}` is not a valid label {part}"), format!("use {LABEL_RULE}"))
    }

    /// Labels that the API server would accept.
    pub fn labels(&self) -> Result<Labels> {
        self.entries()?.iter().map(|label| Ok((label.label_key(label.key)?, label.label_value()?))).collect()
    }
}
