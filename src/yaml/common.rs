//! A shortcut for the plain block style that most manifests are written in, on which the full parser
//! spends two thirds of a run. It never reports an error: at anything else it gives up, and the full
//! parser reads the document. Tests and the fuzzer hold the two to the same result.

use std::borrow::Cow;

use super::{Document, Entry, Node, Span, Value, scalar};

/// Far inside the full parser's limits, so that those need no check here.
const MAX_BYTES: usize = 256 << 10;
const MAX_DEPTH: u32 = 40;
const MAX_KEYS: usize = 64;

pub(super) fn parse<'a>(document: &Document<'a>) -> Option<Node<'a>> {
    let text = document.text;
    // No early exit, so that this is done many bytes at a time.
    if text.len() > MAX_BYTES
        || !text.bytes().fold(true, |is_plain, b| is_plain & (matches!(b, b' '..=b'~') | (b == b'\n')))
    {
        return None;
    }
    let mut reader = Reader {
        text,
        offset: document.offset,
        line: document.lines_before,
        start: 0,
        at: 0,
        end: 0,
        next: 0,
        entries: Vec::with_capacity(32),
    };
    reader.advance();
    let root = reader.block(0)?;
    (reader.indent().is_none() && root.get("items").is_none()).then_some(root)
}

struct Reader<'a> {
    text: &'a str,
    offset: usize,
    /// The current line's number, its start, its first unread byte and its end.
    line: u32,
    start: usize,
    at: usize,
    end: usize,
    /// The start of the line after it.
    next: usize,
    entries: Vec<Entry<'a>>,
}

fn spaces(text: &str) -> usize {
    text.bytes().take_while(|&b| b == b' ').count()
}

impl<'a> Reader<'a> {
    fn step(&mut self) -> bool {
        let rest = self.text.get(self.next..).unwrap_or_default();
        (self.start, self.end) = (self.next, self.next + rest.bytes().position(|b| b == b'\n').unwrap_or(rest.len()));
        (self.at, self.next, self.line) = (self.start + spaces(rest), self.end + 1, self.line + 1);
        !rest.is_empty()
    }

    /// To the next line that is neither blank nor a comment.
    fn advance(&mut self) {
        while self.step() && matches!(self.rest().as_bytes(), [] | [b'#', ..]) {}
    }

    fn rest(&self) -> &'a str {
        self.text.get(self.at..self.end).unwrap_or_default()
    }

    /// `None` at the end of the document.
    fn indent(&self) -> Option<usize> {
        (self.at < self.end).then(|| self.at - self.start)
    }

    /// Takes so many bytes and the spaces after them, and says where those bytes were.
    fn take(&mut self, length: usize) -> Span {
        let start = (self.offset + self.at) as u32;
        let span =
            Span { start, end: start + length as u32, line: self.line, column: (self.at - self.start) as u32 + 1 };
        self.at += length;
        self.at += spaces(self.rest());
        span
    }

    fn is_line_done(&self) -> bool {
        self.rest().is_empty() || (self.rest().starts_with('#') && self.text[..self.at].ends_with(' '))
    }

    /// The length of the `key` in a `key: value` here.
    fn key(&self) -> Option<usize> {
        let rest = self.rest().as_bytes();
        let length =
            rest.iter().take_while(|b| b.is_ascii_alphanumeric() || matches!(b, b'_' | b'.' | b'/' | b'-')).count();
        (matches!(rest[length..], [b':'] | [b':', b' ', ..]) && rest[0].is_ascii_alphabetic() && length < 500)
            .then_some(length)
    }

    fn block(&mut self, depth: u32) -> Option<Node<'a>> {
        let (indent, span) = (self.indent().filter(|_| depth < MAX_DEPTH)?, self.take(0));
        let value = if self.rest().starts_with("- ") { self.list(indent, depth)? } else { self.map(indent, depth)? };
        Some(Node { value, span })
    }

    fn list(&mut self, indent: usize, depth: u32) -> Option<Value<'a>> {
        let mut items = Vec::new();
        while self.indent() == Some(indent) && self.rest().starts_with("- ") {
            self.take(1);
            items.push(if self.key().is_some() { self.block(depth + 1)? } else { self.rest_of_line()? });
        }
        (self.indent() <= Some(indent)).then(|| Value::List(items.into()))
    }

    fn map(&mut self, indent: usize, depth: u32) -> Option<Value<'a>> {
        let first = self.entries.len();
        while self.indent() == Some(indent) {
            let Value::Text(key) = scalar::resolve(self.rest()[..self.key()?].into()) else { return None };
            if self.entries.len() - first > MAX_KEYS || self.entries[first..].iter().any(|entry| entry.key == key) {
                return None;
            }
            let key_span = self.take(key.len());
            self.take(1);
            let node = if self.is_line_done() {
                self.advance();
                let is_nested =
                    self.indent() > Some(indent) || (self.indent() == Some(indent) && self.rest().starts_with("- "));
                if is_nested { self.block(depth + 1)? } else { Node::default() }
            } else if matches!(self.rest(), "|" | "|-") {
                self.literal(indent)?
            } else {
                self.rest_of_line()?
            };
            self.entries.push(Entry { key, key_span, node });
        }
        (self.indent() < Some(indent)).then(|| Value::Map(self.entries.drain(first..).collect()))
    }

    /// A scalar, `{}`, or a list of scalars in brackets, with nothing after it on its line.
    fn rest_of_line(&mut self) -> Option<Node<'a>> {
        let node = if self.rest().starts_with("{}") {
            Node { value: Value::Map([].into()), span: self.take(2) }
        } else if self.rest().starts_with('[') {
            let (span, mut items) = (self.take(1), Vec::new());
            while !self.rest().starts_with(']') {
                if !items.is_empty() {
                    self.rest().starts_with(',').then(|| self.take(1))?;
                }
                items.push(self.scalar(true)?);
            }
            self.take(1);
            Node { value: Value::List(items.into()), span }
        } else {
            self.scalar(false)?
        };
        self.is_line_done().then(|| self.advance()).map(|()| node)
    }

    fn scalar(&mut self, in_brackets: bool) -> Option<Node<'a>> {
        let rest = self.rest();
        let bytes = rest.as_bytes();
        if let [quote @ (b'"' | b'\''), inside @ ..] = bytes {
            let length =
                inside.iter().position(|b| b == quote || *b == b'\\').filter(|&length| inside[length] == *quote)?;
            return Some(Node { value: Value::Text(rest[1..=length].into()), span: self.take(length + 2) });
        }
        let stops = |(index, b): (usize, &u8)| match b {
            b':' => in_brackets || matches!(bytes.get(index + 1), None | Some(b' ')),
            b'#' => in_brackets || bytes[..index].ends_with(b" "),
            b',' | b'[' | b']' | b'{' | b'}' | b'?' => in_brackets,
            _ => false,
        };
        let text = rest[..bytes.iter().enumerate().position(stops).unwrap_or(bytes.len())].trim_ascii_end();
        let start = text.trim_start_matches('-').bytes().next()?;
        let is_plain = (start.is_ascii_alphanumeric() || matches!(start, b'/' | b'.' | b'_' | b'$'))
            && !(in_brackets && text.ends_with('-'));
        is_plain.then(|| Node { value: scalar::resolve(text.into()), span: self.take(text.len()) })
    }

    /// The lines under a `|` or `|-`.
    fn literal(&mut self, parent: usize) -> Option<Node<'a>> {
        let keeps_newline = self.rest() == "|";
        let mut span = self.take(self.rest().len());
        self.step();
        let indent = self.indent().filter(|&indent| indent > parent)?;
        let mut text = String::new();
        while self.start < self.text.len() && self.indent().is_none_or(|own| own >= indent) {
            // A line of only spaces, or one with no end, has rules of its own.
            if (self.at == self.end && self.end > self.start) || self.end == self.text.len() {
                return None;
            }
            text.push_str(&self.text[(self.start + indent).min(self.end)..self.next]);
            span.end = (self.offset + self.end) as u32;
            self.step();
        }
        text.truncate(text.trim_end_matches('\n').len() + usize::from(keeps_newline));
        (!self.rest().starts_with('#')).then_some(Node { value: Value::Text(Cow::Owned(text)), span })
    }
}

/// Whether the shortcut reads the document. It panics if the full parser then reads anything else.
#[cfg(any(test, fuzzing))]
pub fn assert_agrees(document: &Document) -> bool {
    fn places(node: &Node, text: &str, offset: usize, found: &mut Vec<Span>) {
        for entry in node.entries() {
            found.push(entry.key_span);
            let after_key = text[entry.key_span.end as usize - offset..].trim_start_matches([':', ' ']);
            if !after_key.starts_with('|') {
                places(&entry.node, text, offset, found);
            }
        }
        node.items().iter().for_each(|item| places(item, text, offset, found));
        found.extend((!matches!(node.value, Value::Null | Value::List(_) | Value::Map(_))).then_some(node.span));
    }
    let Some(quick) = parse(document) else { return false };
    let describe = |root: &Node| {
        let mut spans = Vec::new();
        places(root, document.text, document.offset, &mut spans);
        (root.to_json(), spans)
    };
    let full = super::build::parse(document, None).map(|tree| (describe(&tree.root), tree.repeated.len()));
    assert_eq!(full.map_err(|error| error.message), Ok((describe(&quick), 0)), "{}", document.text);
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = "# head\na: 1\nb:\n  - x: 'y' # c\n    z: [1, \"a\", b c]\n  - --flag=a:b#c\nc:\n- on\nd: |\n  one\n\n    # two\ne: |-\n  x\nf:\ng: {}\nh:\n  i:\n    j: 1.10\n";

    #[test]
    fn the_shortcut_agrees_with_the_full_parser_or_gives_up() {
        let agrees =
            |text: &str| crate::yaml::documents(text).iter().filter(|document| assert_agrees(document)).count();
        assert_eq!((agrees(SAMPLE), agrees(include_str!("../../fixtures/demo/shop/web.yaml"))), (1, 2));
        let (mut random, mut taken) = (fastrand::Rng::with_seed(3), 0);
        for _ in 0..30_000 {
            let mut text = SAMPLE.to_owned();
            for _ in 0..random.u8(1..4) {
                let at = random.usize(..text.len());
                let with = random.choice([
                    "", "", " ", "  ", "\n", "- ", "-", ":", ": ", "#", "'", "\"", ",", "]", "|", "k", "&a ", "?", "\\",
                ]);
                text.replace_range(at..at + random.usize(..2), with.unwrap_or_default());
            }
            taken += agrees(&text);
        }
        assert!(taken > 3000, "{taken}");
    }
}
