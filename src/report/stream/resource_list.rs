//! Adds budgets to the `items` of a KRM ResourceList, in the style that the list is written in.

use std::ops::Range;

use crate::engine::plan::{Generated, manifest};
use crate::text::words::put;
use crate::yaml::Node;

pub fn with_items(text: &str, list: &Node, budgets: &[&Generated]) -> String {
    let Some(items) = list.get("items").filter(|_| !budgets.is_empty()) else {
        return text.to_owned();
    };
    let items = items.span.start as usize..items.span.end as usize;

    let (position, added) = if text[items.clone()].starts_with('[') {
        in_flow_style(text, items, budgets)
    } else {
        in_block_style(text, items, budgets)
    };
    [&text[..position], &added, &text[position..]].concat()
}

/// Where to insert into `[a, b]`, and what.
fn in_flow_style(text: &str, items: Range<usize>, budgets: &[&Generated]) -> (usize, String) {
    let closing_bracket = text[..items.end].rfind(']').unwrap_or(items.end);
    let after_last_item = text[..closing_bracket]
        .trim_end()
        .trim_end_matches(',')
        .len();
    let added = budgets
        .iter()
        .map(|generated| format!(", {}", manifest::json(generated)));
    (after_last_item, added.collect())
}

/// Where to insert into a list of `- ` lines, and what.
fn in_block_style(text: &str, items: Range<usize>, budgets: &[&Generated]) -> (usize, String) {
    let line_start = |at: usize| text[..at].rfind('\n').map_or(0, |newline| newline + 1);
    let first_line = &text[line_start(items.start)..];
    let indent = &first_line[..first_line.len() - first_line.trim_start_matches(' ').len()];
    let is_last_in_file = text[items.end..].trim().is_empty();
    let position = if is_last_in_file {
        text.len()
    } else {
        line_start(items.end)
    };

    let mut added = String::new();
    if !text[..position].ends_with('\n') {
        added.push('\n');
    }
    for generated in budgets {
        let manifest = manifest::budget(generated);
        let without_header = manifest.lines().skip(1);
        for (number, line) in without_header.enumerate() {
            put!(
                added,
                "{indent}{} {line}",
                if number == 0 { '-' } else { ' ' }
            );
        }
    }
    (position, added)
}
