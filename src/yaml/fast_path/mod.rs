//! A quick reader for the plain block style that most manifests are written in.
//!
//! Without it, a run spends two thirds of its time in the full parser. It never reports an error:
//! at anything outside its subset of YAML a function returns `None`, and the full parser reads the
//! document instead. The tests and the fuzzer check that the two give the same result.

#[cfg(any(test, fuzzing))]
pub mod agreement;
mod cursor;

use std::borrow::Cow;

use super::{Document, Entry, Node, Value, scalar};
use cursor::Cursor;

// These are so far inside the full parser's limits that those need no check here.
const MAX_BYTES: usize = 256 << 10;
const MAX_DEPTH: u32 = 40;
const MAX_KEYS: usize = 64;
const MAX_KEY_LENGTH: usize = 499;

pub(super) fn parse<'a>(document: &Document<'a>) -> Option<Node<'a>> {
    if document.text.len() > MAX_BYTES || !is_printable_ascii(document.text) {
        return None;
    }

    let mut reader = Reader {
        cursor: Cursor::new(document),
        entries: Vec::with_capacity(32),
    };
    let root = reader.block(0)?;

    let is_all_read = reader.cursor.indent().is_none();
    // Only the full parser can hand over the items of a List one at a time.
    let is_list = root.get("items").is_some();
    (is_all_read && !is_list).then_some(root)
}

/// The loop has no early exit and no branch, so that the compiler checks many bytes at a time.
fn is_printable_ascii(text: &str) -> bool {
    let mut is_printable = true;
    for byte in text.bytes() {
        is_printable &= matches!(byte, b' '..=b'~') | (byte == b'\n');
    }
    is_printable
}

/// Where a scalar is written, which decides the characters that end it.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    Block,
    /// Between `[` and `]`.
    Flow,
}

struct Reader<'a> {
    cursor: Cursor<'a>,
    /// The entries of every open mapping, innermost last. With one stack for all of them, each
    /// mapping is allocated once, at its final size.
    entries: Vec<Entry<'a>>,
}

impl<'a> Reader<'a> {
    /// Reads the list or mapping that starts at the cursor.
    fn block(&mut self, depth: u32) -> Option<Node<'a>> {
        if depth >= MAX_DEPTH {
            return None;
        }
        let indent = self.cursor.indent()?;
        let span = self.cursor.take(0);
        let value = if self.cursor.is_at_list_item() {
            self.list(indent, depth)?
        } else {
            self.map(indent, depth)?
        };
        Some(Node { value, span })
    }

    fn list(&mut self, indent: usize, depth: u32) -> Option<Value<'a>> {
        let mut items = Vec::new();
        while self.cursor.indent() == Some(indent) && self.cursor.is_at_list_item() {
            self.cursor.take("-".len());
            let item = if leading_key(self.cursor.rest()).is_some() {
                self.block(depth + 1)?
            } else {
                self.inline_value()?
            };
            items.push(item);
        }

        // A deeper line either continues the last value or is a mistake.
        if self.cursor.is_deeper_than(indent) {
            return None;
        }
        Some(Value::List(items.into()))
    }

    fn map(&mut self, indent: usize, depth: u32) -> Option<Value<'a>> {
        let first = self.entries.len();
        while self.cursor.indent() == Some(indent) {
            // A key such as `on` is not text, and kubectl renames it.
            let Value::Text(key) = scalar::resolve(leading_key(self.cursor.rest())?.into()) else {
                return None;
            };
            // A repeated key has to be reported, which only the full parser does.
            let siblings = &self.entries[first..];
            if siblings.len() > MAX_KEYS || siblings.iter().any(|entry| entry.key == key) {
                return None;
            }

            let key_span = self.cursor.take(key.len());
            self.cursor.take(":".len());
            let node = self.value_after_key(indent, depth)?;
            self.entries.push(Entry {
                key,
                key_span,
                node,
            });
        }

        if self.cursor.is_deeper_than(indent) {
            return None;
        }
        Some(Value::Map(self.entries.drain(first..).collect()))
    }

    fn value_after_key(&mut self, key_indent: usize, depth: u32) -> Option<Node<'a>> {
        if !self.cursor.is_line_done() {
            return match self.cursor.rest() {
                "|" | "|-" => self.literal_block(key_indent),
                _ => self.inline_value(),
            };
        }

        self.cursor.next_content_line();
        // A list, unlike a mapping, may have the same indentation as its key.
        let is_nested = self.cursor.is_deeper_than(key_indent)
            || (self.cursor.indent() == Some(key_indent) && self.cursor.is_at_list_item());
        if is_nested {
            self.block(depth + 1)
        } else {
            Some(Node::default())
        }
    }

    /// Reads a scalar, `{}`, or a list of scalars in brackets, which must end its line.
    fn inline_value(&mut self) -> Option<Node<'a>> {
        let node = match self.cursor.rest().as_bytes() {
            [b'{', b'}', ..] => Node {
                value: Value::Map([].into()),
                span: self.cursor.take("{}".len()),
            },
            [b'[', ..] => self.flow_list()?,
            _ => self.scalar(Context::Block)?,
        };

        if !self.cursor.is_line_done() {
            return None;
        }
        self.cursor.next_content_line();
        Some(node)
    }

    fn flow_list(&mut self) -> Option<Node<'a>> {
        let span = self.cursor.take("[".len());
        let mut items = Vec::new();
        while !self.cursor.rest().starts_with(']') {
            if !items.is_empty() {
                if !self.cursor.rest().starts_with(',') {
                    return None;
                }
                self.cursor.take(",".len());
            }
            items.push(self.scalar(Context::Flow)?);
        }
        self.cursor.take("]".len());

        let value = Value::List(items.into());
        Some(Node { value, span })
    }

    fn scalar(&mut self, context: Context) -> Option<Node<'a>> {
        let rest = self.cursor.rest();
        if rest.starts_with(['"', '\'']) {
            let text = leading_quoted_text(rest)?;
            Some(Node {
                value: Value::Text(text.into()),
                span: self.cursor.take(text.len() + "''".len()),
            })
        } else {
            let text = leading_plain_scalar(rest, context)?;
            Some(Node {
                value: scalar::resolve(text.into()),
                span: self.cursor.take(text.len()),
            })
        }
    }

    /// Reads a `|` or `|-`, and the lines under it.
    fn literal_block(&mut self, key_indent: usize) -> Option<Node<'a>> {
        let header = self.cursor.rest();
        let mut span = self.cursor.take(header.len());
        self.cursor.next_line();
        let indent = self.cursor.indent().filter(|&own| own > key_indent)?;

        let mut text = String::new();
        while !self.cursor.is_at_end() && self.cursor.indent().is_none_or(|own| own >= indent) {
            // YAML has special rules for a line with no `\n` and for a line of only spaces, so
            // both are left to the full parser.
            match self.cursor.terminated_line()? {
                "\n" => text.push('\n'),
                _ if self.cursor.rest().is_empty() => return None,
                line => text.push_str(&line[indent..]),
            }
            span.end = self.cursor.line_end_in_file();
            self.cursor.next_line();
        }
        // The callers expect the cursor to be at content, not at a comment.
        if self.cursor.rest().starts_with('#') {
            return None;
        }

        // `|` keeps one newline at the end, and `|-` keeps none.
        let kept_newlines = usize::from(header == "|");
        text.truncate(text.trim_end_matches('\n').len() + kept_newlines);
        let value = Value::Text(Cow::Owned(text));
        Some(Node { value, span })
    }
}

/// The key, if `line` starts with `key:` and the key is a simple word.
fn leading_key(line: &str) -> Option<&str> {
    let bytes = line.as_bytes();
    let length = bytes
        .iter()
        .take_while(|b| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'.' | b'/' | b'-'))
        .count();

    let has_colon = matches!(bytes[length..], [b':'] | [b':', b' ', ..]);
    let is_key = has_colon && bytes[0].is_ascii_alphabetic() && length <= MAX_KEY_LENGTH;
    is_key.then(|| &line[..length])
}

/// The text between the quote that `line` starts with and the next, unless it has a backslash.
fn leading_quoted_text(line: &str) -> Option<&str> {
    let (quote, inside) = line.as_bytes().split_first()?;
    let length = inside
        .iter()
        .position(|byte| byte == quote || *byte == b'\\')?;
    (inside[length] == *quote).then(|| &line[1..=length])
}

/// The unquoted scalar that `line` starts with, unless it could mean something else in YAML.
fn leading_plain_scalar(line: &str, context: Context) -> Option<&str> {
    let text = line[..plain_scalar_end(line.as_bytes(), context)].trim_ascii_end();

    // Dashes may come first, as in `--flag`. Most other punctuation has a meaning of its own
    // there: an anchor, an alias or a tag, for example.
    let first = text.trim_start_matches('-').bytes().next()?;
    let starts_safely = first.is_ascii_alphanumeric() || matches!(first, b'/' | b'.' | b'_' | b'$');
    let ends_safely = context == Context::Block || !text.ends_with('-');
    (starts_safely && ends_safely).then_some(text)
}

/// The index of the first byte that cannot be taken as part of an unquoted scalar.
fn plain_scalar_end(line: &[u8], context: Context) -> usize {
    let in_flow = context == Context::Flow;
    for (index, byte) in line.iter().enumerate() {
        let ends_scalar = match byte {
            b':' => in_flow || matches!(line.get(index + 1), None | Some(b' ')),
            b'#' => in_flow || line[..index].ends_with(b" "),
            b',' | b'[' | b']' | b'{' | b'}' | b'?' => in_flow,
            _ => false,
        };
        if ends_scalar {
            return index;
        }
    }
    line.len()
}
