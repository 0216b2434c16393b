//! Names the values of a file, even those in the YAML that one of its strings holds.

use std::borrow::Cow;

use serde_json::Value as Json;

use crate::yaml::{Node, documents};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Step {
    Key(String),
    Index(usize),
    /// Into the YAML that a string holds, such as an inline patch.
    Inside,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Address {
    pub document: usize,
    pub steps: Vec<Step>,
}

impl Address {
    pub fn of_document(document: usize) -> Self {
        Self {
            document,
            steps: Vec::new(),
        }
    }

    pub fn then(&self, step: Step) -> Self {
        let mut address = self.clone();
        address.steps.push(step);
        address
    }

    pub fn at<K: AsRef<str>>(&self, keys: &[K]) -> Self {
        let mut address = self.clone();
        address
            .steps
            .extend(keys.iter().map(|key| Step::Key(key.as_ref().to_owned())));
        address
    }

    /// Without its last `count` steps.
    pub fn up(&self, count: usize) -> Self {
        let mut address = self.clone();
        address
            .steps
            .truncate(self.steps.len().saturating_sub(count));
        address
    }
}

/// The value of one `key: value`.
#[derive(Clone, Debug)]
pub struct Scalar {
    pub address: Address,
    /// The keys that lead to it. For a pair, its name takes the place of the last.
    pub keys: Vec<String>,
    /// Whether it is the `value` beside a `name` or a `path`, as in a Helm parameter or a JSON patch.
    pub is_of_pair: bool,
    pub value: Json,
    pub line: u32,
    pub column: u32,
}

pub fn scalars(text: &str) -> Vec<Scalar> {
    let (text, mut found) = (parseable(text), Vec::new());
    for (index, document) in documents(&text).iter().enumerate() {
        if let Ok(tree) = document.parse() {
            collect(
                &tree.root,
                &Address::of_document(index),
                &[],
                &text,
                &mut found,
            );
        }
    }
    found
}

/// Each document as JSON, at its index. One that does not parse is null.
pub fn roots(text: &str) -> Vec<Json> {
    let text = parseable(text);
    let all = documents(&text);
    all.iter()
        .map(|it| {
            it.parse()
                .map(|tree| tree.root.to_json())
                .unwrap_or_default()
        })
        .collect()
}

fn collect(node: &Node, address: &Address, keys: &[String], text: &str, found: &mut Vec<Scalar>) {
    for (index, item) in node.items().iter().enumerate() {
        let address = address.then(Step::Index(index));
        collect(item, &address, keys, text, found);
    }

    let pair_name = node.get("name").or(node.get("path")).and_then(Node::as_str);
    for entry in node.entries() {
        let name = pair_name.filter(|_| entry.key == "value");
        let mut keys = keys.to_vec();
        match name {
            Some(name) => keys.extend(name.split(['.', '/']).map(str::to_owned)),
            None => keys.push(entry.key.to_string()),
        }

        let (address, node) = (address.at(&[&entry.key]), &entry.node);
        collect(node, &address, &keys, text, found);
        if !node.value.is_collection() {
            let (line, column) = (node.span.line, node.span.column);
            found.push(Scalar {
                address,
                keys,
                is_of_pair: name.is_some(),
                value: node.to_json(),
                line,
                column,
            });
        }
    }

    if let Some(inner) = node.as_str().filter(|_| !address.steps.is_empty()) {
        collect_inside(inner, node, address, keys, text, found);
    }
}

fn collect_inside(
    inner: &str,
    node: &Node,
    address: &Address,
    keys: &[String],
    text: &str,
    found: &mut Vec<Scalar>,
) {
    if !inner.contains(": ") && !inner.contains("\":") {
        return;
    }
    let block = Block::find(text, node, inner);
    for mut scalar in scalars(inner)
        .into_iter()
        .filter(|it| it.address.document == 0)
    {
        scalar.address.steps =
            [&address.steps[..], &[Step::Inside], &scalar.address.steps].concat();
        scalar.address.document = address.document;
        scalar.keys = [keys, &scalar.keys].concat();
        (scalar.line, scalar.column) = match block {
            Some(block) => (
                scalar.line + block.first_line as u32,
                scalar.column + block.indent as u32,
            ),
            None => (node.span.line, node.span.column),
        };
        found.push(scalar);
    }
}

/// Where the lines of a literal block are in its file.
#[derive(Clone, Copy)]
pub(super) struct Block {
    /// From 0.
    pub first_line: usize,
    pub indent: usize,
}

impl Block {
    /// `None` if the string is written in another style.
    pub fn find(text: &str, node: &Node, inner: &str) -> Option<Self> {
        let (blank_lines, first) = inner
            .lines()
            .enumerate()
            .find(|(_, it)| !it.trim().is_empty())?;
        let near = text
            .lines()
            .enumerate()
            .skip(node.span.line.saturating_sub(1) as usize)
            .take(blank_lines + 2);
        let mut matching =
            near.filter_map(|(number, line)| Some((number, line.strip_suffix(first)?)));
        let (number, indent) = matching.find(|(_, before)| before.trim().is_empty())?;
        Some(Self {
            first_line: number.checked_sub(blank_lines)?,
            indent: indent.len(),
        })
    }
}

/// The text itself if it parses. Otherwise its template actions are covered up, byte for byte, so that
/// the YAML around them can be read.
pub(super) fn parseable(text: &str) -> Cow<'_, str> {
    if !text.contains("{{") || documents(text).iter().all(|it| it.parse().is_ok()) {
        return text.into();
    }

    let mut covered = String::new();
    for line in text.split_inclusive('\n') {
        let content = line.trim();
        let is_only_actions =
            content.starts_with("{{") && content.ends_with("}}") && !content.contains("}}:");
        match (line.find("{{"), line.rfind("}}")) {
            (Some(start), Some(end)) if start < end => {
                let cover = if is_only_actions { "#" } else { "x" };
                covered.extend([
                    &line[..start],
                    &cover.repeat(end + 2 - start),
                    &line[end + 2..],
                ]);
            }
            _ => covered.push_str(line),
        }
    }
    covered.into()
}
