//! Builds a document's tree from the parser's events, within fixed limits.

use std::borrow::Cow;
use std::collections::{HashMap, HashSet};

use granit_parser::{Event, Marker, Options, Parser, ScalarStyle, StrInput, Tag};

use super::{Document, Entry, Node, Span, Value, common, scalar};

const MAX_DEPTH: u32 = 128;
/// Values in one object, with every alias expanded. The largest CRDs in use have under 100,000.
const MAX_VALUES: u64 = 1_000_000;

#[derive(Debug)]
pub struct SyntaxError {
    pub message: String,
    pub span: Span,
}

/// A key that kubectl and kustomize read differently: it stands twice, or a later `<<` overrides it.
#[derive(Debug)]
pub struct RepeatedKey {
    pub key: String,
    pub span: Span,
    pub by_merge: bool,
}

#[derive(Debug, Default)]
pub struct Tree<'a> {
    pub root: Node<'a>,
    pub repeated: Vec<RepeatedKey>,
}

type Result<T> = std::result::Result<T, SyntaxError>;
type ItemSink<'a, 's> = &'s mut dyn FnMut(Tree<'a>);

impl<'a> Document<'a> {
    pub fn parse(&self) -> Result<Tree<'a>> {
        self.parse_common().map_or_else(|| parse(self, None), Ok)
    }

    /// Parses, handing each manifest under a top-level `items` to `sink` instead of keeping it,
    /// so that a List of any length takes the memory of one object.
    pub fn parse_items(&self, sink: ItemSink<'a, '_>) -> Result<Tree<'a>> {
        self.parse_common().map_or_else(|| parse(self, Some(sink)), Ok)
    }

    fn parse_common(&self) -> Option<Tree<'a>> {
        common::parse(self).map(|root| Tree { root, repeated: Vec::new() })
    }
}

/// With the full parser.
pub(super) fn parse<'a>(document: &Document<'a>, sink: Option<ItemSink<'a, '_>>) -> Result<Tree<'a>> {
    Builder::new(document, sink).document()
}

struct Anchored<'a> {
    node: Node<'a>,
    values: u64,
    height: u32,
}

struct Builder<'a, 's> {
    parser: Parser<'a, StrInput<'a>>,
    document: Document<'a>,
    sink: Option<ItemSink<'a, 's>>,
    anchors: HashMap<usize, Anchored<'a>>,
    repeated: Vec<RepeatedKey>,
    /// The entries of every open mapping, innermost last.
    entries: Vec<Entry<'a>>,
    values: u64,
    anchored_values: u64,
    deepest: u32,
}

impl<'a, 's> Builder<'a, 's> {
    fn new(document: &Document<'a>, sink: Option<ItemSink<'a, 's>>) -> Self {
        let mut options = Options::default();
        options.set_emit_comments(false);
        Self {
            parser: Parser::new_from_str_with_options(document.text, options),
            document: document.clone(),
            sink,
            anchors: HashMap::new(),
            repeated: Vec::new(),
            entries: Vec::with_capacity(32),
            values: 0,
            anchored_values: 0,
            deepest: 0,
        }
    }

    fn span(&self, start: &Marker, end: &Marker) -> Span {
        let byte = |marker: &Marker| (self.document.offset + marker.byte_offset().unwrap_or(0)) as u32;
        let line = self.document.lines_before + start.line() as u32;
        Span { start: byte(start), end: byte(end), line, column: start.col() as u32 + 1 }
    }

    fn next(&mut self) -> Result<(Event<'a>, Span)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, self.span(&span.start, &span.end))),
            Some(Err(error)) => {
                Err(SyntaxError { message: error.info(), span: self.span(error.marker(), error.marker()) })
            }
            None => Ok((Event::StreamEnd, Span::default())),
        }
    }

    fn document(mut self) -> Result<Tree<'a>> {
        let mut root = None;
        loop {
            match self.next()? {
                (Event::StreamEnd, _) => return Ok(Tree { root: root.unwrap_or_default(), repeated: self.repeated }),
                (Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd, _) => {}
                (_, span) if root.is_some() => {
                    return fail("a second document starts with no `---` line before it", span);
                }
                (event, span) => root = Some(self.node(event, span, 0, false)?),
            }
        }
    }

    fn count(&mut self, values: u64, depth: u32, span: Span) -> Result<()> {
        self.values += values;
        self.deepest = self.deepest.max(depth);
        if depth > MAX_DEPTH {
            return fail(&format!("nested more than {MAX_DEPTH} levels deep"), span);
        }
        if self.values.max(self.anchored_values / 4) > MAX_VALUES {
            return fail(&format!("more than {MAX_VALUES} values in one object, with aliases expanded"), span);
        }
        Ok(())
    }

    fn node(&mut self, event: Event<'a>, mut span: Span, depth: u32, is_items: bool) -> Result<Node<'a>> {
        let (values_before, deepest_outside) = (self.values, std::mem::replace(&mut self.deepest, depth));
        self.count(1, depth, span)?;
        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => (typed(text, style, tag.as_deref()), anchor),
            Event::SequenceStart(_, anchor, _) => (self.list(&mut span, depth, is_items)?, anchor),
            Event::MappingStart(_, anchor, _) => (self.map(&mut span, depth)?, anchor),
            Event::Alias(id) => (self.alias(id, span, depth)?, 0),
            _ => return fail("the document ends too early", span),
        };
        let node = Node { value, span };
        if anchor != 0 {
            // Long text weighs more, since each alias of it may be a copy.
            let values = self.values - values_before + node.as_str().map_or(0, |text| text.len() as u64 / 64);
            self.anchored_values += values;
            self.anchors.insert(anchor, Anchored { node: node.clone(), values, height: self.deepest - depth });
        }
        self.deepest = self.deepest.max(deepest_outside);
        Ok(node)
    }

    fn alias(&mut self, id: usize, span: Span, depth: u32) -> Result<Value<'a>> {
        let Some(anchored) = self.anchors.get(&id) else {
            return fail("an alias refers to the value that holds it", span);
        };
        let value = anchored.node.value.clone();
        self.count(anchored.values, depth + anchored.height, span)?;
        Ok(value)
    }

    fn list(&mut self, span: &mut Span, depth: u32, is_items: bool) -> Result<Value<'a>> {
        let mut items = Vec::new();
        loop {
            let (event, at) = self.next()?;
            if matches!(event, Event::SequenceEnd) {
                span.end = at.end;
                return Ok(Value::List(items.into()));
            }
            let (values, repeats) = (self.values, self.repeated.len());
            let root = self.node(event, at, depth + 1, false)?;
            match &mut self.sink {
                Some(sink) if is_items && root.is_manifest() => {
                    sink(Tree { root, repeated: self.repeated.split_off(repeats) });
                    self.values = values;
                }
                _ => items.push(root),
            }
        }
    }

    fn map(&mut self, span: &mut Span, depth: u32) -> Result<Value<'a>> {
        let first = self.entries.len();
        let mut merged = Vec::new();
        loop {
            let (event, key_span) = self.next()?;
            if matches!(event, Event::MappingEnd) {
                span.end = key_span.end;
                self.note_repeats(first, &merged);
                return Ok(Value::Map(self.entries.drain(first..).collect()));
            }
            let is_merge = matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if text == "<<");
            let key = key_text(self.node(event, key_span, depth + 1, false)?)?;
            let (event, at) = self.next()?;
            let node = self.node(event, at, depth + 1, depth == 0 && key == "items")?;
            if is_merge {
                let start = self.entries.len();
                self.merge(&node)?;
                merged.push(start..self.entries.len());
            } else {
                self.entries.push(Entry { key, key_span, node });
            }
        }
    }

    fn merge(&mut self, node: &Node<'a>) -> Result<()> {
        let sources = if let Value::List(items) = &node.value { items } else { std::slice::from_ref(node) };
        // In a list the first mapping wins, so it goes last.
        for source in sources.iter().rev() {
            let Value::Map(entries) = &source.value else {
                return fail("`<<` takes a mapping or a list of mappings", source.span);
            };
            self.entries.extend(entries.iter().cloned());
        }
        Ok(())
    }

    fn note_repeats(&mut self, first: usize, merged: &[std::ops::Range<usize>]) {
        let entries = &self.entries[first..];
        let is_new = |(i, entry): (usize, &Entry)| entries[..i].iter().all(|other| other.key != entry.key);
        if entries.len() <= 12 && entries.iter().enumerate().all(is_new) {
            return;
        }
        let mut written = HashSet::new();
        let mut merged = merged.iter().peekable();
        for (entry, index) in entries.iter().zip(first..) {
            while merged.next_if(|range| range.end <= index).is_some() {}
            let by_merge = merged.peek().is_some_and(|range| range.contains(&index));
            if written.contains(&entry.key) {
                self.repeated.push(RepeatedKey { key: entry.key.to_string(), span: entry.key_span, by_merge });
                return;
            } else if !by_merge {
                written.insert(&entry.key);
            }
        }
    }
}

fn fail<T>(message: &str, span: Span) -> Result<T> {
    Err(SyntaxError { message: message.to_owned(), span })
}

fn typed<'a>(text: Cow<'a, str>, style: ScalarStyle, tag: Option<&Tag>) -> Value<'a> {
    let is_typed = match tag {
        Some(tag) => matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null")),
        None => style == ScalarStyle::Plain,
    };
    if is_typed { scalar::resolve(text) } else { Value::Text(text) }
}

/// JSON keys are text, so kubectl writes out whatever it read: the key `on` becomes `true`.
fn key_text(key: Node<'_>) -> Result<Cow<'_, str>> {
    match key.value {
        Value::Text(text) => Ok(text),
        Value::List(_) | Value::Map(_) => fail("a key is a list or a mapping", key.span),
        _ => Ok(key.to_json().to_string().into()),
    }
}

#[cfg(test)]
mod tests {
    use crate::yaml::{documents, to_json};
    use serde_json::json;

    #[test]
    fn merge_keys_follow_kubectl() {
        let text = "a: &a {x: 1, z: 1}\nb: &b {x: 2, w: 2}\nlist: {<<: [*a, *b], z: 3}\nlate: {x: 9, <<: *a}";
        let read = &to_json(text).unwrap()[0];
        assert_eq!(read["list"], json!({"x": 1, "w": 2, "z": 3}));
        assert_eq!(read["late"], json!({"x": 1, "z": 1}));
        let repeated = documents(text)[0].parse().unwrap().repeated;
        assert!(matches!(&repeated[..], [key] if key.key == "x" && key.by_merge));
    }

    #[test]
    fn documents_are_found_however_they_are_parted() {
        let text = "\u{feff}a: 1\r\n--- # next\r\n\u{feff}a: 2\n...\n%YAML 1.1\n--- {a: 3}\n---\n---\n{\"a\": 4}\n{\n\t\"a\": \"\\ud83d\\ude42\"}";
        let trees = documents(text).into_iter().filter_map(|document| document.parse().ok());
        let found: Vec<_> = trees.filter_map(|tree| tree.root.get("a").map(|a| (a.to_json(), a.span.line))).collect();
        assert_eq!(found, [(json!(1), 1), (json!(2), 3), (json!(3), 6), (json!(4), 9), (json!("🙂"), 11)]);
    }

    #[test]
    fn bombs_are_refused() {
        let level = |i: usize, item: &str| format!("a{i}: &a{i} [{}]\n", item.replace('#', &(i - 1).to_string()));
        let chain =
            |item: &str, levels| format!("a0: &a0 x\n{}", (1..levels).map(|i| level(i, item)).collect::<String>());
        let error = |text: &str| to_json(text).unwrap_err().message;
        assert!(error(&chain("*a#, *a#, *a#, *a#", 30)).contains("values in one object"));
        assert!(error(&chain("*a#", 200)).contains("levels deep"));
        assert!(error(&format!("{}{}", "[".repeat(200), "]".repeat(200))).contains("levels deep"));
        assert!(error("a: &a [*a]").contains("alias"));
    }
}
