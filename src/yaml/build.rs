//! Builds a document's tree from the events of the full YAML parser, within fixed limits.
//!
//! A few lines of aliases can describe a tree of billions of values. Building that tree is cheap,
//! because aliases share their target, but walking it is not. So the limits apply to the tree as
//! it would be with every alias expanded.

use std::borrow::Cow;
use std::collections::HashMap;

use granit_parser::{Event, Marker, Options, Parser, ScalarStyle, StrInput, Tag};

use super::document::ItemSink;
use super::{Document, Entry, Node, RepeatedKey, Span, SyntaxError, Tree, Value, repeated, scalar};

const MAX_DEPTH: u32 = 128;
/// The most values in one object. The largest CRDs in use have under 100,000.
const MAX_VALUES: u64 = 1_000_000;
/// Anchors outlive the item of a List that defines them, so they have a limit of their own: all
/// together they may hold as much as this many objects of the largest size.
const MAX_ANCHORED_OBJECTS: u64 = 4;
/// Each alias of a text may be a copy of it, so anchored text counts as one more value for every
/// so many bytes.
const TEXT_BYTES_PER_VALUE: u64 = 64;
/// The parser's anchor id for a node that has no anchor.
const NO_ANCHOR: usize = 0;

type Result<T> = std::result::Result<T, SyntaxError>;

pub(super) fn parse<'a>(
    document: &Document<'a>,
    sink: Option<ItemSink<'a, '_>>,
) -> Result<Tree<'a>> {
    Builder::new(document, sink).document()
}

/// A node that has an anchor, and what each alias of it adds toward the limits.
struct Anchored<'a> {
    value: Value<'a>,
    value_count: u64,
    /// How many levels there are below the node.
    height: u32,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The value of the top-level key `items`, whose manifests go to the sink.
    ListItems,
    Ordinary,
}

struct Builder<'a, 's> {
    parser: Parser<'a, StrInput<'a>>,
    document: Document<'a>,
    sink: Option<ItemSink<'a, 's>>,
    anchors: HashMap<usize, Anchored<'a>>,
    repeated: Vec<RepeatedKey>,
    /// The entries of every open mapping, innermost last. With one stack for all of them, each
    /// mapping is allocated once, at its final size.
    entries: Vec<Entry<'a>>,
    /// The values so far, without those of the items that went to the sink.
    value_count: u64,
    anchored_value_count: u64,
    /// The greatest depth reached inside the node that is being built.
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
            value_count: 0,
            anchored_value_count: 0,
            deepest: 0,
        }
    }

    fn document(mut self) -> Result<Tree<'a>> {
        let mut root = None;
        loop {
            let (event, span) = self.next_event()?;
            match event {
                Event::StreamEnd => break,
                Event::StreamStart | Event::DocumentStart(..) | Event::DocumentEnd => {}
                _ if root.is_some() => {
                    let message = "a second document starts with no `---` line before it";
                    return Err(SyntaxError::new(message, span));
                }
                _ => root = Some(self.node(event, span, 0, Role::Ordinary)?),
            }
        }
        Ok(Tree {
            root: root.unwrap_or_default(),
            repeated: self.repeated,
        })
    }

    /// Builds the node that starts with `event`.
    fn node(
        &mut self,
        event: Event<'a>,
        mut span: Span,
        depth: u32,
        role: Role,
    ) -> Result<Node<'a>> {
        // An anchor needs the size and height of this node alone, so both are measured from here.
        let value_count_before = self.value_count;
        let deepest_outside = std::mem::replace(&mut self.deepest, depth);
        self.count_toward_limits(1, depth, span)?;

        let (value, anchor) = match event {
            Event::Scalar(text, style, anchor, tag) => {
                (scalar_value(text, style, tag.as_deref()), anchor)
            }
            Event::SequenceStart(_, anchor, _) => (self.list(&mut span, depth, role)?, anchor),
            Event::MappingStart(_, anchor, _) => (self.map(&mut span, depth)?, anchor),
            Event::Alias(anchor) => (self.alias(anchor, span, depth)?, NO_ANCHOR),
            _ => return Err(SyntaxError::new("the document ends too early", span)),
        };

        if anchor != NO_ANCHOR {
            let anchored = Anchored {
                value: value.clone(),
                value_count: self.value_count - value_count_before + text_weight(&value),
                height: self.deepest - depth,
            };
            self.anchored_value_count += anchored.value_count;
            self.anchors.insert(anchor, anchored);
        }
        self.deepest = self.deepest.max(deepest_outside);
        Ok(Node { value, span })
    }

    fn alias(&mut self, anchor: usize, span: Span, depth: u32) -> Result<Value<'a>> {
        // An anchor is recorded when its node ends, so a missing one belongs to an open node.
        let Some(anchored) = self.anchors.get(&anchor) else {
            let message = "an alias refers to the value that holds it";
            return Err(SyntaxError::new(message, span));
        };
        let value = anchored.value.clone();
        self.count_toward_limits(anchored.value_count, depth + anchored.height, span)?;
        Ok(value)
    }

    /// Builds a list, and extends `span` to its end.
    fn list(&mut self, span: &mut Span, depth: u32, role: Role) -> Result<Value<'a>> {
        let mut items = Vec::new();
        loop {
            let (event, event_span) = self.next_event()?;
            if matches!(event, Event::SequenceEnd) {
                span.end = event_span.end;
                return Ok(Value::List(items.into()));
            }

            let value_count_before = self.value_count;
            let repeated_before = self.repeated.len();
            let item = self.node(event, event_span, depth + 1, Role::Ordinary)?;

            if let Some(sink) = &mut self.sink
                && role == Role::ListItems
                && item.is_manifest()
            {
                sink(Tree {
                    root: item,
                    repeated: self.repeated.split_off(repeated_before),
                });
                self.value_count = value_count_before;
            } else {
                items.push(item);
            }
        }
    }

    /// Builds a mapping, and extends `span` to its end.
    fn map(&mut self, span: &mut Span, depth: u32) -> Result<Value<'a>> {
        let first = self.entries.len();
        let mut merged = Vec::new();
        loop {
            let (event, event_span) = self.next_event()?;
            if matches!(event, Event::MappingEnd) {
                span.end = event_span.end;
                break;
            }

            let is_merge_key =
                matches!(&event, Event::Scalar(text, ScalarStyle::Plain, ..) if text == "<<");
            let entry = self.entry(event, event_span, depth)?;
            if is_merge_key {
                let start = self.entries.len() - first;
                self.merge(&entry.node)?;
                merged.push(start..self.entries.len() - first);
            } else {
                self.entries.push(entry);
            }
        }

        if let Some(key) = repeated::first_in(&self.entries[first..], &merged) {
            self.repeated.push(key);
        }
        Ok(Value::Map(self.entries.drain(first..).collect()))
    }

    /// Builds the entry whose key starts with `event`, in a mapping at `depth`.
    fn entry(&mut self, event: Event<'a>, key_span: Span, depth: u32) -> Result<Entry<'a>> {
        let key = key_text(self.node(event, key_span, depth + 1, Role::Ordinary)?)?;
        let role = if depth == 0 && key == "items" {
            Role::ListItems
        } else {
            Role::Ordinary
        };

        let (event, span) = self.next_event()?;
        let node = self.node(event, span, depth + 1, role)?;
        Ok(Entry {
            key,
            key_span,
            node,
        })
    }

    /// Adds the entries of a `<<` key's value to the open mapping.
    fn merge(&mut self, node: &Node<'a>) -> Result<()> {
        let sources = match &node.value {
            Value::List(items) => items,
            _ => std::slice::from_ref(node),
        };
        // In a list of mappings the first wins. Among our entries the last does, so it goes last.
        for source in sources.iter().rev() {
            let Value::Map(entries) = &source.value else {
                let message = "`<<` takes a mapping or a list of mappings";
                return Err(SyntaxError::new(message, source.span));
            };
            self.entries.extend(entries.iter().cloned());
        }
        Ok(())
    }

    fn count_toward_limits(&mut self, values: u64, depth: u32, span: Span) -> Result<()> {
        self.value_count += values;
        self.deepest = self.deepest.max(depth);

        if depth > MAX_DEPTH {
            let message = format!("nested more than {MAX_DEPTH} levels deep");
            return Err(SyntaxError::over_limit(message, span));
        }
        if self.value_count > MAX_VALUES
            || self.anchored_value_count / MAX_ANCHORED_OBJECTS > MAX_VALUES
        {
            let message =
                format!("more than {MAX_VALUES} values in one object, with aliases expanded");
            return Err(SyntaxError::over_limit(message, span));
        }
        Ok(())
    }

    fn next_event(&mut self) -> Result<(Event<'a>, Span)> {
        match self.parser.next_event() {
            Some(Ok((event, span))) => Ok((event, self.span_in_file(&span.start, &span.end))),
            Some(Err(error)) => {
                let span = self.span_in_file(error.marker(), error.marker());
                Err(SyntaxError::new(error.info(), span))
            }
            None => Ok((Event::StreamEnd, Span::default())),
        }
    }

    /// The parser counts from the start of the document, and a `Span` from the start of the file.
    fn span_in_file(&self, start: &Marker, end: &Marker) -> Span {
        let offset = self.document.offset;
        Span {
            start: (offset + start.byte_offset().unwrap_or(0)) as u32,
            end: (offset + end.byte_offset().unwrap_or(0)) as u32,
            line: self.document.lines_before + start.line() as u32,
            column: start.col() as u32 + 1,
        }
    }
}

/// A scalar is text, unless it is unquoted or its tag names another type.
fn scalar_value<'a>(text: Cow<'a, str>, style: ScalarStyle, tag: Option<&Tag>) -> Value<'a> {
    let may_have_type = match tag {
        Some(tag) => matches!(tag.core_suffix(), Some("int" | "float" | "bool" | "null")),
        None => style == ScalarStyle::Plain,
    };
    if may_have_type {
        scalar::resolve(text)
    } else {
        Value::Text(text)
    }
}

fn text_weight(value: &Value) -> u64 {
    match value {
        Value::Text(text) => text.len() as u64 / TEXT_BYTES_PER_VALUE,
        _ => 0,
    }
}

/// JSON keys are text, so kubectl writes out whatever it read: the key `on` becomes `true`.
fn key_text(key: Node<'_>) -> Result<Cow<'_, str>> {
    match key.value {
        Value::Text(text) => Ok(text),
        Value::List(_) | Value::Map(_) => {
            Err(SyntaxError::new("a key is a list or a mapping", key.span))
        }
        _ => Ok(key.to_json().to_string().into()),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::yaml::{documents, to_json};

    #[test]
    fn merge_keys_follow_kubectl() {
        let text = "a: &a {x: 1, z: 1}\n\
                    b: &b {x: 2, w: 2}\n\
                    list: {<<: [*a, *b], z: 3}\n\
                    late: {x: 9, <<: *a}";

        let read = &to_json(text).unwrap()[0];
        assert_eq!(read["list"], json!({"x": 1, "w": 2, "z": 3}));
        assert_eq!(read["late"], json!({"x": 1, "z": 1}));

        let repeated = documents(text)[0].parse().unwrap().repeated;
        assert!(matches!(&repeated[..], [key] if key.key == "x" && key.by_merge));
    }

    /// A document in which each level is a list of `width` aliases of the level before.
    fn nested_aliases(width: usize, levels: usize) -> String {
        let mut text = "a0: &a0 x\n".to_owned();
        for level in 1..levels {
            let aliases = vec![format!("*a{}", level - 1); width].join(", ");
            text += &format!("a{level}: &a{level} [{aliases}]\n");
        }
        text
    }

    #[test]
    fn a_document_beyond_the_limits_is_refused() {
        let error = |text: &str| to_json(text).unwrap_err().message;
        assert!(error(&nested_aliases(4, 30)).contains("values in one object"));
        assert!(error(&nested_aliases(1, 200)).contains("levels deep"));
        assert!(error(&format!("{}{}", "[".repeat(200), "]".repeat(200))).contains("levels deep"));
        assert!(error("a: &a [*a]").contains("alias"));
    }
}
