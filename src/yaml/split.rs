//! Cuts a file into documents, so that a broken one does not hide the rest.

use std::borrow::Cow;

use serde::de::IgnoredAny;

use super::document::{Document, is_blank_or_comment};

const BYTE_ORDER_MARK: char = '\u{feff}';

/// The text of a file: UTF-8, or UTF-16 if a byte order mark says so. Valid UTF-8 is kept byte for
/// byte.
pub fn text_of(bytes: &[u8]) -> Cow<'_, str> {
    match std::str::from_utf8(bytes) {
        Ok(text) => text.into(),
        Err(_) => {
            let (text, _encoding, _had_errors) = encoding_rs::UTF_8.decode(bytes);
            text
        }
    }
}

/// The documents of a file, without those that are only white space.
pub fn documents(text: &str) -> Vec<Document<'_>> {
    let mut found = Vec::new();
    // The current section runs from the last marker, and its end is not yet known.
    let mut section_start = 0;
    let mut lines_before = 0;

    let mut line_start = 0;
    let line_ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|newline| newline + 1);
    for (line_end, line_index) in line_ends.chain([text.len()]).zip(0..) {
        let line = &text[line_start..line_end];
        if let Some(rest) = after_marker(line) {
            push_section(&mut found, &text[..line_start], section_start, lines_before);
            // A lone CR ends a comment too, and what follows it must not be lost.
            if rest.split('\r').all(is_blank_or_comment) {
                section_start = line_end;
                lines_before = line_index + 1;
            } else {
                // Content follows the marker on its line, so the parser needs the marker too.
                section_start = line_start;
                lines_before = line_index;
            }
        }
        line_start = line_end;
    }

    push_section(&mut found, text, section_start, lines_before);
    found
}

/// The rest of the line, if it starts with one of the document markers, `---` and `...`.
fn after_marker(line: &str) -> Option<&str> {
    let line = line.trim_start_matches(BYTE_ORDER_MARK);
    let rest = line
        .strip_prefix("---")
        .or_else(|| line.strip_prefix("..."))?;
    let is_marker = rest.is_empty() || rest.starts_with([' ', '\t', '\r', '\n', '#']);
    is_marker.then_some(rest)
}

/// Adds the documents from byte `start` to the end of `text`. There is no marker between them, so
/// there are several only where JSON objects follow one another.
fn push_section<'a>(
    found: &mut Vec<Document<'a>>,
    text: &'a str,
    start: usize,
    mut lines_before: u32,
) {
    let mut rest = text[start..].trim_start_matches(BYTE_ORDER_MARK);
    while !rest.trim().is_empty() {
        let length = leading_json_length(rest).unwrap_or(rest.len());
        let (document, after) = rest.split_at(length);
        found.push(Document {
            text: document,
            offset: text.len() - rest.len(),
            lines_before,
        });
        if after.is_empty() {
            break;
        }
        lines_before += document.matches('\n').count() as u32;
        rest = after;
    }
}

/// The length of the JSON object that `text` starts with, if another follows it.
fn leading_json_length(text: &str) -> Option<usize> {
    if !opens_object(text) {
        return None;
    }
    let mut values = serde_json::Deserializer::from_str(text).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    let length = values.byte_offset();
    opens_object(&text[length..]).then_some(length)
}

fn opens_object(text: &str) -> bool {
    text.trim_start().starts_with('{')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn documents_are_found_however_they_are_separated() {
        let text = concat!(
            "\u{feff}a: 1\r\n",
            "--- # next\r\n",
            "\u{feff}a: 2\n",
            "...\n",
            "%YAML 1.1\n",
            "--- {a: 3}\n",
            "---\n",
            "---\n",
            "{\"a\": 4}\n",
            "{\n",
            "\t\"a\": \"\\ud83d\\ude42\"}",
        );

        let values_and_lines: Vec<_> = documents(text)
            .iter()
            .filter_map(|document| document.parse().ok())
            .filter_map(|tree| tree.root.get("a").map(|a| (a.to_json(), a.span.line)))
            .collect();

        assert_eq!(
            values_and_lines,
            [
                (json!(1), 1),
                (json!(2), 3),
                (json!(3), 6),
                (json!(4), 9),
                (json!("🙂"), 11)
            ]
        );
    }
}
