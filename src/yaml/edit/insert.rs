//! Adds keys and items to a file, in the style of what is around them.

use std::ops::Range;

use serde_json::Value as Json;

use super::apply::splice;
use super::{EditError, slice};
use crate::yaml::document::{indent_of, is_blank_or_comment};
use crate::yaml::{Entry, Node, Value, quote};

/// Adds `added` to a mapping, or puts it in the place of a null. `entry` is the one that holds `node`.
pub fn below(
    text: &str,
    node: &Node,
    entry: Option<&Entry>,
    added: &Json,
) -> Result<String, EditError> {
    let style = Style::of(text);
    let column = |entry: &Entry| entry.key_span.column.saturating_sub(1) as usize;
    let line = |entry: &Entry| entry.key_span.line as usize - 1;
    let insert =
        |at: usize, indent: usize| Ok(replace_lines(text, at..at, indent, &style.block(added)));

    let own = || {
        node.all_entries()
            .iter()
            .filter(|it| it.key_span.start >= node.span.start)
    };
    let (first, last) = (
        own().min_by_key(|it| it.key_span.start),
        own().max_by_key(|it| it.key_span.start),
    );
    match (&node.value, first.zip(last), entry) {
        (Value::Map(_), Some((first, _)), _) if is_in_braces(text, first) => {
            let start = first.key_span.start;
            let entries = flow(added, text[start as usize..].starts_with('"'));
            splice(
                text,
                start,
                start,
                &format!("{}, ", &entries[1..entries.len() - 1]),
            )
        }
        (Value::Map(_), Some((_, last)), _) => {
            let end = end_of_block(text, line(last), column(last), true);
            let lines = Vec::from_iter(text.lines());
            // The parser also ends a line at a lone CR, so its line may be beyond these.
            let last_line = lines.get(line(last)).ok_or(EditError::NotFound)?;
            let starts_its_line = indent_of(last_line) == column(last);
            // A last line with no line end would have to gain one, and a patch would then show its value.
            let is_unended = end == lines.len() && !text.ends_with('\n');
            if is_unended && starts_its_line {
                let above = lines[..line(last)].iter().rev();
                let comments = above
                    .take_while(|line| line.trim_start().starts_with('#'))
                    .count();
                return insert(line(last) - comments, column(last));
            }
            insert(end, column(last))
        }
        (Value::Null, _, Some(entry)) if end_of_empty_entry(text, entry).is_some() => {
            insert(line(entry) + 1, column(entry) + style.indent_of(added))
        }
        (Value::Null, _, None) => insert(text.lines().count(), 0),
        (Value::Map(_) | Value::Null, ..) => splice(
            text,
            node.span.start,
            end_of_flow(text, node, '}'),
            &flow(added, false),
        ),
        _ => Err(EditError::NotFound),
    }
}

/// Adds an item to the end of a list.
pub fn item(text: &str, list: &Node, item: &Json) -> Result<String, EditError> {
    if let Some(filled) = in_empty_list(text, list, item) {
        return Ok(filled);
    }
    if text[list.span.start as usize..].starts_with('[') {
        let end = end_of_flow(text, list, ']') - 1;
        let before = slice(text, 0, end)?.trim_end();
        let comma = if before.ends_with(['[', ',']) {
            ""
        } else {
            ", "
        };
        let at = before.len() as u32;
        return splice(
            text,
            at,
            at,
            &format!(
                "{comma}{}",
                flow(item, text.trim_start().starts_with("{\""))
            ),
        );
    }

    let last = list.items().last().ok_or(EditError::NotFound)?;
    let lines: Vec<&str> = text.lines().take(last.span.line as usize).collect();
    let dash = lines
        .iter()
        .rposition(|it| it.trim_start().starts_with('-'))
        .ok_or(EditError::NotFound)?;
    let indent = indent_of(lines[dash]);
    let at = end_of_block(text, dash, indent, false);
    Ok(replace_lines(
        text,
        at..at,
        indent,
        &Style::of(text).block(&vec![item.clone()].into()),
    ))
}

/// `key: []` on a line of its own becomes a list in block style.
fn in_empty_list(text: &str, list: &Node, item: &Json) -> Option<String> {
    let number = list.span.line as usize;
    let line = text.lines().nth(number.checked_sub(1)?)?;
    let (key, comment) = line.split_once(": []")?;
    let is_alone = key.trim_start().chars().all(char::is_alphanumeric)
        && (comment.trim().is_empty() || comment.trim_start().starts_with('#'));
    if !is_alone || text.trim_start().starts_with('{') {
        return None;
    }

    let (style, items) = (Style::of(text), Json::from(vec![item.clone()]));
    let indent = indent_of(line) + style.indent_of(&items);
    let opened = replace_lines(text, number - 1..number, 0, &[format!("{key}:{comment}")]);
    Some(replace_lines(
        &opened,
        number..number,
        indent,
        &style.block(&items),
    ))
}

/// Just after the colon of a `key:` that has no value.
pub fn end_of_empty_entry(text: &str, entry: &Entry) -> Option<u32> {
    let rest = text.get(entry.key_span.end as usize..)?.strip_prefix(':')?;
    let on_line = rest.lines().next().unwrap_or_default().trim_start();
    (entry.node.value.is_null() && (on_line.is_empty() || on_line.starts_with('#')))
        .then_some(entry.key_span.end + 1)
}

/// The end of a null, or of a collection that `closing` ends.
fn end_of_flow(text: &str, node: &Node, closing: char) -> u32 {
    let from = node.span.end.saturating_sub(1).max(node.span.start);
    let found = text.get(from as usize..).and_then(|it| it.find(closing));
    found
        .filter(|_| !node.value.is_null())
        .map_or(node.span.end, |at| from + at as u32 + 1)
}

fn is_in_braces(text: &str, first: &Entry) -> bool {
    text[..first.key_span.start as usize]
        .trim_end()
        .ends_with('{')
}

/// The line after the last of an entry or an item that starts on line `first`. A comment before the next
/// key stays with that key.
fn end_of_block(text: &str, first: usize, indent: usize, may_hold_list: bool) -> usize {
    let mut end = first + 1;
    for (number, line) in text.lines().enumerate().skip(first + 1) {
        let content = line.trim();
        let is_item = may_hold_list
            && indent_of(line) == indent
            && (content == "-" || content.starts_with("- "));
        if !content.is_empty() && (indent_of(line) > indent || is_item) {
            end = number + 1;
        } else if !content.is_empty() && !content.starts_with('#') {
            break;
        }
    }
    end
}

/// The text with other lines in a range of its own, with its line ends, and its lack of a last one.
pub fn replace_lines(
    text: &str,
    range: Range<usize>,
    indent: usize,
    new: &[impl AsRef<str>],
) -> String {
    let end = if text.contains("\r\n") { "\r\n" } else { "\n" };
    let is_open = !text.is_empty() && !text.ends_with('\n');
    let closed = if is_open {
        format!("{text}{end}")
    } else {
        text.to_owned()
    };

    let old = || closed.split_inclusive('\n').map(str::to_owned);
    let new = new
        .iter()
        .map(|line| format!("{}{}{end}", " ".repeat(indent), line.as_ref()));
    let mut result: String = old()
        .take(range.start)
        .chain(new)
        .chain(old().skip(range.end))
        .collect();
    if is_open {
        result.truncate(result.len() - end.len());
    }
    result
}

/// A value on one line.
pub fn flow(value: &Json, is_json: bool) -> String {
    let string = |text: &str| {
        if is_json || text.contains('\n') {
            Json::from(text).to_string()
        } else if text.strip_prefix('/').is_some_and(|it| quote(it) == it) {
            // People write the path of a JSON patch without quotes.
            text.to_owned()
        } else {
            quote(text).into_owned()
        }
    };
    match value {
        Json::String(text) => string(text),
        Json::Array(items) => format!(
            "[{}]",
            Vec::from_iter(items.iter().map(|it| flow(it, is_json))).join(", ")
        ),
        Json::Object(fields) => {
            let entries = fields
                .iter()
                .map(|(key, it)| format!("{}: {}", string(key), flow(it, is_json)));
            format!("{{{}}}", Vec::from_iter(entries).join(", "))
        }
        other => other.to_string(),
    }
}

/// How a file indents.
struct Style {
    step: usize,
    /// Whether the items of a list are further in than its key.
    indents_lists: bool,
}

impl Style {
    fn of(text: &str) -> Self {
        let lines: Vec<&str> = text
            .lines()
            .filter(|line| !is_blank_or_comment(line))
            .collect();
        let first_step = |of_list: bool| {
            let is_wanted = |pair: &&[&str]| {
                let is_item = |line: &str| line.trim_start().starts_with("- ");
                pair[0].trim_end().ends_with(':')
                    && !is_item(pair[0])
                    && is_item(pair[1]) == of_list
            };
            let mut steps = lines
                .windows(2)
                .filter(is_wanted)
                .map(|pair| indent_of(pair[1]).saturating_sub(indent_of(pair[0])));
            steps.find(|step| of_list || *step > 0)
        };
        Self {
            step: first_step(false).unwrap_or(2),
            indents_lists: first_step(true) != Some(0),
        }
    }

    /// How much further in than its key a value goes.
    fn indent_of(&self, value: &Json) -> usize {
        if value.is_array() && !self.indents_lists {
            0
        } else {
            self.step
        }
    }

    /// The lines of a value in block style.
    fn block(&self, value: &Json) -> Vec<String> {
        let mut lines = Vec::new();
        let mut add = |first: String, indent: usize, rest: Vec<String>| {
            lines.push(first);
            lines.extend(
                rest.iter()
                    .map(|line| format!("{}{line}", " ".repeat(indent))),
            );
        };
        match value {
            Json::Array(items) => {
                for item in items {
                    let mut rest = self.block(item);
                    add(format!("- {}", rest.remove(0)), 2, rest);
                }
            }
            Json::Object(fields) => {
                for (key, value) in fields {
                    let key = quote(key);
                    match value {
                        Json::Array(_) | Json::Object(_) => {
                            add(format!("{key}:"), self.indent_of(value), self.block(value))
                        }
                        Json::String(text) if text.contains('\n') => add(
                            format!("{key}: |-"),
                            self.step,
                            text.lines().map(str::to_owned).collect(),
                        ),
                        _ => add(format!("{key}: {}", flow(value, false)), 0, Vec::new()),
                    }
                }
            }
            _ => add(flow(value, false), 0, Vec::new()),
        }
        lines
    }
}

/// A value as YAML in block style, with no line end after the last line.
pub fn to_block(value: &Json) -> String {
    Style::of("").block(value).join("\n")
}
