//! Reads a document as `key: value` lines. That works even for a template, which is not valid YAML.

use super::Document;
use super::document::indent_of;
use super::json::{fields, first_document, items, scalar};

/// A `key: value` line, without quotes or comment.
pub struct Line<'t> {
    pub number: u32,
    pub key: &'t str,
    pub value: &'t str,
    pub key_column: u32,
    pub value_column: u32,
}

impl<'t> Line<'t> {
    fn parse(text: &'t str, number: u32) -> Option<Self> {
        let entry = text.trim_start_matches([' ', '-']);
        let (key, rest) = entry.split_once(':')?;
        let column_of = |tail: &str| text[..text.len() - tail.len()].chars().count() as u32 + 1;
        Some(Self {
            number,
            key: bare(key),
            value: bare(rest),
            key_column: column_of(entry),
            value_column: column_of(rest.trim_start()),
        })
    }
}

pub fn lines_of<'t>(document: &Document<'t>) -> Vec<Line<'t>> {
    let numbered = document.text.lines().zip(document.lines_before + 1..);
    numbered
        .filter_map(|(text, number)| Line::parse(text, number))
        .collect()
}

/// A key or value without its quotes, or a comment after it.
pub fn bare(text: &str) -> &str {
    let mut hashes = memchr::memchr_iter(b'#', text.as_bytes());
    let comment = hashes.find(|at| text[..*at].ends_with(' '));
    let before_comment = &text[..comment.unwrap_or(text.len())];
    before_comment.trim().trim_matches(['"', '\''])
}

/// The lines that are nested below `lines[parent]`, without comments and template actions.
pub fn below<'l, 't>(lines: &'l [Line<'t>], parent: usize) -> Vec<&'l Line<'t>> {
    let entries = lines[parent + 1..]
        .iter()
        .filter(|line| !line.key.starts_with(['#', '{']));
    entries
        .take_while(|line| line.key_column > lines[parent].key_column)
        .collect()
}

/// Those of them that are its own keys.
pub fn children<'l, 't>(lines: &'l [Line<'t>], parent: usize) -> Vec<&'l Line<'t>> {
    let mut inside = below(lines, parent);
    let column = inside.first().map(|line| line.key_column);
    inside.retain(|line| Some(line.key_column) == column);
    inside
}

/// The position of the outermost line with this key.
pub fn outermost(lines: &[Line], key: &str) -> Option<usize> {
    let positions = (0..lines.len()).filter(|&position| lines[position].key == key);
    positions.min_by_key(|&position| lines[position].key_column)
}

/// The first word after each key that ends in this text, in block style, flow style or JSON.
pub fn values_of<'t>(key: &'t str, text: &'t str) -> impl Iterator<Item = &'t str> {
    text.split(key).skip(1).filter_map(|after_key| {
        let value = after_key.trim_start_matches(['"', '\'', ':', ' ']);
        value.split(['"', '\'', ',', '}', ' ', '\r', '\n']).next()
    })
}

/// What a top-level key holds: the keys of its map, or the items of its list. An item may also be
/// written as `path: item`. Whatever has a template action in it is left out.
pub fn entries_under(document: &Document, key: &str) -> Vec<String> {
    // A line may start with an action, and still have a key: `{{ .Environment.Name }}:`.
    let is_content = |line: &&str| {
        line.trim_end().ends_with("}}:")
            || line
                .trim_start()
                .starts_with(|first| !matches!(first, '#' | '{'))
    };
    let mut lines = document
        .text
        .trim_start_matches('\u{feff}')
        .lines()
        .filter(is_content);
    let mut entries = Vec::new();
    while let Some(heading) =
        lines.find(|line| line.split_once(':').is_some_and(|(own, _)| own == key))
    {
        let in_flow_style = &first_document(heading)[key];
        entries.extend(fields(in_flow_style).map(|(name, _)| name.clone()));
        entries.extend(items(in_flow_style).iter().map(scalar));

        let nested: Vec<&str> = lines
            .clone()
            .take_while(|line| line.starts_with([' ', '-']))
            .collect();
        let outermost = nested.iter().map(|line| indent_of(line)).min();
        for line in nested
            .into_iter()
            .filter(|line| Some(indent_of(line)) == outermost)
        {
            let entry = match line.trim_start().strip_prefix("- ") {
                Some(item) => item.trim_start_matches("path:"),
                None => line.split(':').next().unwrap_or(line),
            };
            entries.push(bare(entry).to_owned());
        }
    }
    entries.retain(|entry| !entry.contains('{'));
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_entries_under_a_key_are_found_in_a_template_too() {
        for (text, expected) in [
            ("a: {dev: {}, prod: {}}", &["dev", "prod"][..]),
            ("a: [x.yaml]\nb: [y]", &["x.yaml"]),
            (
                "\u{feff}a:\r\n  dev:\r\n    values: [x]\r\n  'prod': {}\r\nb:\r\n  c: 1",
                &["dev", "prod"],
            ),
            (
                "a:\n{{ if .x }}\n  # note\n  dev:\n{{ end }}\n  {{ .name }}:\n    values: []",
                &["dev"],
            ),
            (
                "a:\n- x.yaml # why\n- path: \"y.yaml\"\n  values: [z]\n- z-{{ .n }}.yaml",
                &["x.yaml", "y.yaml"],
            ),
            ("b:\n  a:\n    dev: {}", &[]),
            ("a:\n  {{ .name }}:\n    values: []", &[]),
        ] {
            assert_eq!(
                entries_under(&crate::yaml::documents(text)[0], "a"),
                expected,
                "{text}"
            );
        }
    }
}
