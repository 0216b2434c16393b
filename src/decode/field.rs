//! Typed access to a manifest's values, where a wrong type becomes a problem with its place.

use std::sync::Arc;

use super::problem::{Problem, Result, has_variable};
use crate::model::names::{LABEL_RULE, is_label_key, is_label_value};
use crate::model::{Labels, Origin, Place, Reference, Str};
use crate::text::words;
use crate::yaml::{Entry, Node, Span, Value};

/// The longest `key: value` that a place keeps as its excerpt.
const MAX_EXCERPT_BYTES: usize = 160;
/// How much of a value that may be of any length is repeated in a message.
pub const MAX_QUOTED_CHARS: usize = 80;

/// The text that a manifest was parsed from, and where that came from.
pub struct Source<'d> {
    /// Empty for an object from the API server.
    pub text: &'d str,
    pub origin: &'d Arc<Origin>,
}

impl Source<'_> {
    /// The place of `value`. Its excerpt runs from the start of `key` to the end of `value`, if
    /// that is short and on one line.
    pub fn place(&self, key: Span, value: Span) -> Place {
        let mut place = Place {
            line: value.line,
            column: value.column,
            ..Place::of(self.origin.clone())
        };
        if let Some(excerpt) = self.text.get(key.start as usize..value.end as usize)
            && excerpt.len() <= MAX_EXCERPT_BYTES
            && !excerpt.contains(['\n', '\r'])
            && key.start <= value.start
        {
            place.excerpt = excerpt.into();
            place.value_offset = (value.start - key.start) as u16;
        }
        place
    }
}

/// A value of a manifest, which may be absent. Looking inside an absent field gives another absent
/// field, so a path needs no check at each step.
#[derive(Clone, Copy)]
pub struct Field<'d> {
    source: &'d Source<'d>,
    /// For an item of a list, the key of the list.
    pub key: &'d str,
    /// For an absent field, the span of the nearest key above it that is present.
    key_span: Span,
    node: Option<&'d Node<'d>>,
}

/// Moving through a manifest.
impl<'d> Field<'d> {
    /// The manifest as a whole. It has no key, so its `kind` serves as its place.
    pub fn root(node: &'d Node<'d>, source: &'d Source<'d>) -> Self {
        let key_span = node.entry("kind").map_or(node.span, |entry| entry.key_span);
        Self {
            source,
            key: "",
            key_span,
            node: Some(node),
        }
    }

    pub fn get(&self, key: &'d str) -> Self {
        match self.node.and_then(|node| node.entry(key)) {
            Some(entry) => self.child(entry),
            None => Self {
                key,
                node: None,
                ..*self
            },
        }
    }

    pub fn at(&self, path: &[&'d str]) -> Self {
        let mut field = *self;
        for key in path {
            field = field.get(key);
        }
        field
    }

    /// Like [`Self::get`] for a key that is made at run time, or for the position of a list's item.
    pub fn step(&self, step: &str) -> Self {
        let item = || self.items().ok()?.get(step.parse::<usize>().ok()?).copied();
        self.find_entry(|key| key == step)
            .or_else(item)
            .unwrap_or(Self {
                node: None,
                ..*self
            })
    }

    /// The field at a path such as `spec.nodeSets.0.count`, which may be absent.
    pub fn at_path(&self, path: &str) -> Self {
        path.split('.').fold(*self, |field, step| field.step(step))
    }

    /// The fields of a mapping. An absent mapping has none.
    pub fn entries(&self) -> Result<Vec<Self>> {
        let entries = match (self.node, self.value()) {
            (Some(node), Value::Map(_)) => node.entries(),
            (_, Value::Null) => return Ok(Vec::new()),
            _ => return Err(self.wrong_type("a mapping", "write it as `key: value` lines")),
        };
        Ok(entries.into_iter().map(|entry| self.child(entry)).collect())
    }

    /// How often a mapping has this key.
    pub fn count_entries(&self, key: &str) -> usize {
        let entries = self.node.map_or(&[][..], Node::all_entries);
        entries.iter().filter(|entry| entry.key == key).count()
    }

    /// The last field of a mapping whose key is wanted, since of two with one key that is the one that counts.
    pub fn find_entry(&self, is_wanted: impl Fn(&str) -> bool) -> Option<Self> {
        let mut entries = self.node?.all_entries().iter();
        entries
            .rfind(|entry| is_wanted(&entry.key))
            .map(|entry| self.child(entry))
    }

    /// The items of a list. An absent list has none.
    pub fn items(&self) -> Result<Vec<Self>> {
        match self.value() {
            Value::List(items) => Ok(items.iter().map(|node| self.item(node)).collect()),
            Value::Null => Ok(Vec::new()),
            _ => Err(self.wrong_type("a list", "start each item with `- `")),
        }
    }

    fn child(&self, entry: &'d Entry<'d>) -> Self {
        Self {
            source: self.source,
            key: &entry.key,
            key_span: entry.key_span,
            node: Some(&entry.node),
        }
    }

    /// An item has no key of its own, so it gets an empty span at its start.
    fn item(&self, node: &'d Node<'d>) -> Self {
        Self {
            key_span: Span {
                end: node.span.start,
                ..node.span
            },
            node: Some(node),
            ..*self
        }
    }
}

/// Reading a value. As in Kubernetes, `null` is the same as an absent field.
impl<'d> Field<'d> {
    pub fn value(&self) -> &'d Value<'d> {
        self.node.map_or(&Value::Null, |node| &node.value)
    }

    pub fn is_set(&self) -> bool {
        !self.value().is_null()
    }

    pub fn is_true(&self) -> bool {
        matches!(self.value(), Value::Bool(true))
    }

    pub fn to_json(self) -> serde_json::Value {
        self.node.map(Node::to_json).unwrap_or_default()
    }

    /// The value if it is text. Unlike [`Self::text`], this takes any other type for absent.
    pub fn as_str(&self) -> Option<&'d str> {
        self.node?.as_str()
    }

    pub fn text(&self) -> Result<Option<&'d str>> {
        match self.value() {
            Value::Null => Ok(None),
            Value::Text(text) => Ok(Some(text)),
            Value::List(_) | Value::Map(_) => Err(self.wrong_type("text", "give a single value")),
            _ => Err(self.wrong_type("text", "put the value in quotes")),
        }
    }

    pub fn text_or_empty(&self) -> Result<&'d str> {
        Ok(self.text()?.unwrap_or_default())
    }

    /// A list of text.
    pub fn texts(&self) -> Result<Vec<Str>> {
        self.items()?
            .iter()
            .map(|it| Ok(it.text_or_empty()?.into()))
            .collect()
    }

    pub fn required_text(&self) -> Result<&'d str> {
        match self.text_or_empty()? {
            "" => Err(self.missing()),
            text => Ok(text),
        }
    }

    /// Whether it is text with a variable that is yet to be substituted.
    pub fn holds_variable(&self) -> bool {
        self.as_str().is_some_and(has_variable)
    }

    /// A number of pods, which Kubernetes holds in an `int32`.
    pub fn count(&self) -> Result<Option<u32>> {
        if !self.is_set() {
            return Ok(None);
        }
        if let Some(count) = self.node.and_then(Node::as_int)
            && (0..=i64::from(i32::MAX)).contains(&count)
        {
            return Ok(Some(count as u32));
        }

        if self
            .as_str()
            .is_some_and(|text| text.parse::<u32>().is_ok())
        {
            return Err(self.wrong_type("a number", "remove the quotes"));
        }
        Err(self.wrong_type(
            "a whole number from 0 to 2147483647",
            "give a number in that range",
        ))
    }

    /// A required reference to a workload, such as a `scaleTargetRef`.
    pub fn reference(&self) -> Result<Reference> {
        if !self.is_set() {
            return Err(self.missing());
        }
        let kind_field = self.get("kind");
        let kind = kind_field.text()?.unwrap_or("Deployment");
        if kind.contains("${") {
            // A problem with a variable is reported with the help for templates, so it needs none.
            return Err(kind_field.problem("its target's kind is not known", ""));
        }
        Ok(Reference {
            kind: kind.into(),
            name: self.get("name").required_text()?.into(),
        })
    }

    /// Labels that the API server would accept.
    pub fn labels(&self) -> Result<Labels> {
        self.entries()?
            .iter()
            .map(|label| Ok((label.label_key(label.key)?, label.label_value()?)))
            .collect()
    }

    /// Checks `key`, which is this field's key in a map of labels, and its value in an expression.
    pub fn label_key(&self, key: &'d str) -> Result<&'d str> {
        if !is_label_key(key) {
            return Err(self.invalid_label("key", key));
        }
        Ok(key)
    }

    pub fn label_value(&self) -> Result<&'d str> {
        let value = self.text_or_empty()?;
        if !is_label_value(value) {
            return Err(self.invalid_label("value", value));
        }
        Ok(value)
    }
}

/// Pointing at a value, and saying what is wrong with it.
impl Field<'_> {
    /// The place of the value if that is a scalar, and otherwise of the key.
    pub fn place(&self) -> Place {
        match self.node {
            Some(node) if !node.value.is_null() && !node.value.is_collection() => {
                self.source.place(self.key_span, node.span)
            }
            _ => self.key_place(),
        }
    }

    /// This value's place, or `fallback` if it is absent.
    pub fn place_or(&self, fallback: &Place) -> Place {
        if self.is_set() {
            self.place()
        } else {
            fallback.clone()
        }
    }

    /// The place of the key, with its colon.
    pub fn key_place(&self) -> Place {
        let mut span = self.key_span;
        if self.source.text.as_bytes().get(span.end as usize) == Some(&b':') {
            span.end += 1;
        }
        self.source.place(span, span)
    }

    pub fn problem(&self, message: impl Into<String>, help: impl Into<String>) -> Problem {
        Problem {
            message: message.into(),
            help: help.into(),
            place: self.place(),
            may_be_patch: false,
        }
    }

    pub fn key_problem(&self, message: impl Into<String>, help: impl Into<String>) -> Problem {
        Problem {
            place: self.key_place(),
            ..self.problem(message, help)
        }
    }

    pub fn missing(&self) -> Problem {
        let message = format!("`{}` is missing", self.key);
        self.problem(message, "add it; the API server requires it")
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
        let key = self.key;
        let message = format!("`{key}` must be {wanted}, but Kubernetes reads {found}");
        self.problem(message, help)
    }

    fn invalid_label(&self, part: &str, text: &str) -> Problem {
        let text = words::truncate(text, MAX_QUOTED_CHARS);
        let message = format!("`{text}` is not a valid label {part}");
        self.problem(message, format!("use {LABEL_RULE}"))
    }
}
