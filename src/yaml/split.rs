//! Cuts a file into documents, so that a broken one does not hide the rest.

use std::borrow::Cow;
use std::ops::Range;

use serde::de::IgnoredAny;

const BOM: char = '\u{feff}';

#[derive(Clone, Debug)]
pub struct Document<'a> {
    pub text: &'a str,
    /// Where `text` starts in the file, in bytes.
    pub offset: usize,
    /// How many lines come before it.
    pub lines_before: u32,
}

/// The text of a file: UTF-8, or UTF-16 if a byte order mark says so. Valid UTF-8 is kept byte for byte.
pub fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => encoding_rs::UTF_8.decode(bytes).0,
    }
}

pub fn documents(text: &str) -> Vec<Document<'_>> {
    let mut found = Vec::new();
    let (mut start, mut lines_before, mut offset) = (0, 0, 0);
    for (line, number) in text.split_inclusive('\n').zip(0..) {
        let end = offset + line.len();
        if let Some(rest) = after_marker(line) {
            push(&mut found, text, start..offset, lines_before);
            // Content may follow the marker on its line; the parser then needs the marker too.
            let is_bare = rest.trim().is_empty() || rest.trim_start().starts_with('#');
            (start, lines_before) = if is_bare { (end, number + 1) } else { (offset, number) };
        }
        offset = end;
    }
    push(&mut found, text, start..text.len(), lines_before);
    found
}

fn after_marker(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(BOM);
    let rest = line.strip_prefix("---").or_else(|| line.strip_prefix("..."))?;
    (rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n', '#'])).then_some(rest)
}

fn push<'a>(found: &mut Vec<Document<'a>>, file: &'a str, range: Range<usize>, mut lines_before: u32) {
    let mut text = file[range.clone()].trim_start_matches(BOM);
    // JSON objects may follow one another with no marker between them.
    while let Some(length) = leading_json(text) {
        found.push(Document { text: &text[..length], offset: range.end - text.len(), lines_before });
        lines_before += text[..length].matches('\n').count() as u32;
        text = &text[length..];
    }
    if !text.trim().is_empty() {
        found.push(Document { text, offset: range.end - text.len(), lines_before });
    }
}

/// The length of the JSON object that `text` opens with, if another follows it.
fn leading_json(text: &str) -> Option<usize> {
    let opens = |text: &str| text.trim_start().starts_with('{');
    if !opens(text) {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(values.byte_offset()).filter(|&length| opens(&text[length..]))
}

impl Document<'_> {
    /// For a document that does not parse: whether it was meant to have a top-level `apiVersion` and `kind`.
    pub fn looks_like_manifest(&self) -> bool {
        let lines = || {
            let all = self.text.split(['\n', '\r']).map(|line| line.strip_prefix("--- ").unwrap_or(line));
            all.filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#'))
        };
        let Some(first) = lines().next() else { return false };
        if first.trim_start().starts_with('{') && !first.trim_start().starts_with("{{") {
            return self.text.contains("apiVersion") && self.text.contains("kind");
        }
        let indent = |line: &str| line.len() - line.trim_start().len();
        let depth_of = |key: &str| {
            let names_key = |line: &&str| {
                let rest = line.trim_start().trim_start_matches(['"', '\'']).strip_prefix(key);
                rest.is_some_and(|rest| rest.starts_with([':', ' ', '"', '\'']))
            };
            lines().filter(names_key).map(indent).min()
        };
        // One of the two may be the very line whose indentation is wrong.
        let top = lines().map(indent).min();
        depth_of("apiVersion").zip(depth_of("kind")).is_some_and(|(a, b)| Some(a.min(b)) == top)
    }
}
