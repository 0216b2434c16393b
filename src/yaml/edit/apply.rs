//! Makes one change at an address, and proves by parsing the result that it made no other.

use serde_json::{Map, Value as Json};

use super::address::{Address, Block, Step, parseable, roots};
use super::{EditError, insert, opening_quote, slice};
use crate::yaml::{Entry, Node, Value, documents};

#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// Replaces the value, or adds it along with any keys above it.
    Set(Json),
    /// Adds an item to the end of a list, or starts the list.
    Append(Json),
    /// Gives an entry another key.
    Rename(String),
}

fn apply(text: &str, address: &Address, operation: &Operation) -> Result<String, EditError> {
    let readable = parseable(text);
    let edited = edit(&readable, address, operation)?;

    // The part that changed must be one that no template action covers.
    let same = |(a, b): &(u8, u8)| a == b;
    let start = readable
        .bytes()
        .zip(edited.bytes())
        .take_while(same)
        .count();
    let ends = readable
        .bytes()
        .skip(start)
        .rev()
        .zip(edited.bytes().skip(start).rev());
    let kept = ends.take_while(same).count();
    let (original, old) = (text.as_bytes(), start..text.len() - kept);
    if original[old.clone()] != readable.as_bytes()[old.clone()] {
        return Err(EditError::NotLiteral);
    }
    let bytes = [
        &original[..start],
        &edited.as_bytes()[start..edited.len() - kept],
        &original[old.end..],
    ]
    .concat();
    String::from_utf8(bytes).map_err(|_| EditError::ChangesMore)
}

/// One after the other.
pub fn apply_all(text: &str, operations: &[(Address, Operation)]) -> Result<String, EditError> {
    let next = |text: String, (address, operation): &(Address, Operation)| {
        apply(&text, address, operation)
    };
    operations.iter().try_fold(text.to_owned(), next)
}

fn edit(text: &str, address: &Address, operation: &Operation) -> Result<String, EditError> {
    let root = match documents(text).get(address.document) {
        Some(document) => document.parse().map_err(|_| EditError::NotFound)?.root,
        None => Node::default(),
    };
    let outer_length = address.steps.iter().position(|it| *it == Step::Inside);
    let (outer, inner) = address
        .steps
        .split_at(outer_length.unwrap_or(address.steps.len()));
    let reached = Reached::of(&root, outer);

    let (edited, operation) = match inner.split_first() {
        Some((_, steps)) => {
            let old = reached
                .node
                .as_str()
                .filter(|_| reached.missing.is_empty())
                .ok_or(EditError::NotFound)?;
            let new = apply(
                old,
                &Address {
                    document: 0,
                    steps: steps.to_vec(),
                },
                operation,
            )?;
            (
                with_string(text, reached.node, old, &new)?,
                Operation::Set(new.into()),
            )
        }
        None => (reached.change(text, operation)?, operation.clone()),
    };

    let mut expected = roots(text);
    expected.resize(expected.len().max(address.document + 1), Json::Null);
    perform(&mut expected[address.document], outer, &operation).ok_or(EditError::NotFound)?;
    if roots(&edited) != expected {
        return Err(EditError::ChangesMore);
    }
    Ok(edited)
}

/// How far some steps lead into a document.
struct Reached<'n, 'a> {
    node: &'n Node<'a>,
    /// The entry whose value that is.
    entry: Option<&'n Entry<'a>>,
    missing: &'n [Step],
}

impl<'n, 'a> Reached<'n, 'a> {
    fn of(root: &'n Node<'a>, steps: &'n [Step]) -> Self {
        let mut reached = Self {
            node: root,
            entry: None,
            missing: steps,
        };
        while let Some((step, missing)) = reached.missing.split_first() {
            let (node, entry) = match step {
                Step::Key(key) => (reached.node.get(key), reached.node.entry(key)),
                Step::Index(index) => (reached.node.items().get(*index), None),
                Step::Inside => (None, None),
            };
            let Some(node) = node else { break };
            reached = Self {
                node,
                entry,
                missing,
            };
        }
        reached
    }

    fn change(&self, text: &str, operation: &Operation) -> Result<String, EditError> {
        let is_there = self.missing.is_empty();
        match (operation, self.entry) {
            (Operation::Rename(key), Some(entry)) if is_there => renamed(text, entry, key),
            (Operation::Set(value), Some(entry)) if is_there => with_scalar(text, entry, value),
            (Operation::Append(item), _)
                if is_there && matches!(self.node.value, Value::List(_)) =>
            {
                insert::item(text, self.node, item)
            }
            _ => {
                let mut added = Json::Null;
                perform(&mut added, self.missing, operation).ok_or(EditError::NotFound)?;
                insert::below(text, self.node, self.entry, &added)
            }
        }
    }
}

/// The same operation on JSON.
fn perform(json: &mut Json, steps: &[Step], operation: &Operation) -> Option<()> {
    match (steps, operation) {
        ([], Operation::Set(value)) => *json = value.clone(),
        ([], Operation::Append(item)) if json.is_null() => *json = vec![item.clone()].into(),
        ([], Operation::Append(item)) => json.as_array_mut()?.push(item.clone()),
        ([Step::Key(old)], Operation::Rename(new)) => {
            let fields = json.as_object_mut().filter(|it| !it.contains_key(new))?;
            let value = fields.remove(old)?;
            fields.insert(new.clone(), value);
        }
        ([Step::Key(key), rest @ ..], _) => {
            if json.is_null() {
                *json = Map::new().into();
            }
            perform(
                json.as_object_mut()?.entry(key).or_insert(Json::Null),
                rest,
                operation,
            )?;
        }
        ([Step::Index(index), rest @ ..], _) => perform(json.get_mut(index)?, rest, operation)?,
        _ => return None,
    }
    Some(())
}

pub(super) fn splice(text: &str, start: u32, end: u32, new: &str) -> Result<String, EditError> {
    Ok([
        slice(text, 0, start)?,
        new,
        slice(text, end, text.len() as u32)?,
    ]
    .concat())
}

fn renamed(text: &str, entry: &Entry, key: &str) -> Result<String, EditError> {
    let span = entry.key_span;
    let quote = opening_quote(slice(text, span.start, span.end)?).unwrap_or_default();
    splice(text, span.start, span.end, &format!("{quote}{key}{quote}"))
}

fn with_scalar(text: &str, entry: &Entry, value: &Json) -> Result<String, EditError> {
    let (key, span) = (entry.key_span, entry.node.span);
    if let Some(end) = insert::end_of_empty_entry(text, entry) {
        return splice(text, end, end, &format!(" {}", insert::flow(value, false)));
    }

    let old = slice(text, span.start, span.end)?;
    if slice(text, key.end, span.start)?.trim() != ":"
        || old.starts_with(['*', '|', '>'])
        || entry.node.value.is_collection()
    {
        return Err(EditError::NotLiteral);
    }
    let is_json = slice(text, key.start, key.end)?.starts_with('"');
    let new = match (value, opening_quote(old)) {
        (Json::String(new), Some(quote)) => format!("{quote}{new}{quote}"),
        (Json::String(new), None) if !is_json && is_percentage(new) => new.clone(),
        _ => insert::flow(value, is_json),
    };
    splice(text, span.start, span.end, &new)
}

fn is_percentage(text: &str) -> bool {
    text.strip_suffix('%')
        .is_some_and(|number| number.parse::<u32>().is_ok())
}

/// The text with a new content for a string, in the style that it has.
fn with_string(text: &str, node: &Node, old: &str, new: &str) -> Result<String, EditError> {
    let Some(block) = Block::find(text, node, old) else {
        let quoted = match opening_quote(slice(text, node.span.start, node.span.end)?) {
            Some("'") if !new.contains('\n') => format!("'{}'", new.replace('\'', "''")),
            _ => Json::from(new).to_string(),
        };
        return splice(text, node.span.start, node.span.end, &quoted);
    };

    let (old, new): (Vec<&str>, Vec<&str>) = (old.lines().collect(), new.lines().collect());
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let kept = old[start..]
        .iter()
        .rev()
        .zip(new[start..].iter().rev())
        .take_while(|(a, b)| a == b)
        .count();
    let replaced = block.first_line + start..block.first_line + old.len() - kept;
    Ok(insert::replace_lines(
        text,
        replaced,
        block.indent,
        &new[start..new.len() - kept],
    ))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::yaml::edit::scalars;

    /// Steps are separated by dots, and `>` leads into a string.
    fn edited(text: &str, path: &str, operation: Operation) -> Result<String, EditError> {
        let step = |word: &str| match word.parse() {
            Ok(index) => Step::Index(index),
            Err(_) if word == ">" => Step::Inside,
            Err(_) => Step::Key(word.to_owned()),
        };
        apply(
            text,
            &Address {
                document: 0,
                steps: path.split('.').map(step).collect(),
            },
            &operation,
        )
    }

    #[test]
    fn a_key_is_added_in_the_style_around_it() {
        for (before, after) in [
            ("", "a:\n  b: 1\n"),
            ("# none yet", "# none yet\na:\n  b: 1"),
            (
                "x:\r\n    y: 2 # why\r\n",
                "x:\r\n    y: 2 # why\r\na:\r\n    b: 1\r\n",
            ),
            (
                "a:\n  c:\n  - é\n\n# next\nz: 1\n",
                "a:\n  c:\n  - é\n  b: 1\n\n# next\nz: 1\n",
            ),
            (
                "a:\n  c: |\n    text\n\n    # more\nz: 1\n",
                "a:\n  c: |\n    text\n\n    # more\n  b: 1\nz: 1\n",
            ),
            ("a: # empty\nz: 1\n", "a: # empty\n  b: 1\nz: 1\n"),
            ("a:\n  b:\n", "a:\n  b: 1\n"),
            ("a: {}\n", "a: {b: 1}\n"),
            ("a: null\n", "a: {b: 1}\n"),
            ("a: {c: 2}\n", "a: {b: 1, c: 2}\n"),
            ("{\"z\": 0}", "{\"a\": {\"b\": 1}, \"z\": 0}"),
            (
                "\u{feff}z: 1\n---\nz: 2\n",
                "\u{feff}z: 1\na:\n  b: 1\n---\nz: 2\n",
            ),
            (
                "{{ if .x }}\nz: {{ .z }} y\n{{ end }}\na:\n  b: 2\n",
                "{{ if .x }}\nz: {{ .z }} y\n{{ end }}\na:\n  b: 1\n",
            ),
        ] {
            assert_eq!(
                edited(before, "a.b", Operation::Set(json!(1))).as_deref(),
                Ok(after)
            );
        }
    }

    #[test]
    fn an_item_goes_last_at_its_list_s_indentation() {
        for (before, after) in [
            (
                "l:\n- x: 1\n  y: 2\nz: 1\n",
                "l:\n- x: 1\n  y: 2\n- k: |-\n    a\n    b\nz: 1\n",
            ),
            ("l:\n  - x\n", "l:\n  - x\n  - k: |-\n      a\n      b\n"),
            ("r:\n- x\n", "r:\n- x\nl:\n- k: |-\n    a\n    b\n"),
            ("l: [x]\n", "l: [x, {k: \"a\\nb\"}]\n"),
            ("l: [] # none\n", "l: # none\n  - k: |-\n      a\n      b\n"),
            ("{l: []}\n", "{l: [{k: \"a\\nb\"}]}\n"),
        ] {
            assert_eq!(
                edited(before, "l", Operation::Append(json!({"k": "a\nb"}))).as_deref(),
                Ok(after)
            );
        }
    }

    #[test]
    fn yaml_inside_a_string_is_edited_in_place() {
        let text = "v: |  # values\r\n  # size\r\n  a: '80%'\r\nz: 1\r\n";
        let found = scalars(text)
            .into_iter()
            .find(|it| it.keys == ["v", "a"])
            .unwrap();
        assert_eq!((found.line, found.column), (3, 6));
        assert_eq!(
            apply(text, &found.address, &Operation::Set(json!("50%"))),
            Ok(text.replace("80", "50"))
        );
        assert_eq!(
            edited(text, "v.>.b", Operation::Set(json!(1))),
            Ok(text.replace("z:", "  b: 1\r\nz:"))
        );
        assert_eq!(
            edited(
                "p: '[{\"value\": 3}]'",
                "p.>.0.value",
                Operation::Set(json!(2))
            )
            .as_deref(),
            Ok("p: '[{\"value\": 2}]'")
        );
    }

    #[test]
    fn no_key_is_added_where_lines_end_with_cr_alone() {
        assert_eq!(
            edited("x: 1\rz: 2\r", "a.b", Operation::Set(json!(1))),
            Err(EditError::NotFound)
        );
    }

    #[test]
    fn what_others_share_is_refused() {
        for text in [
            "a: &m\n  c: 1\nz: *m\n",
            "z: &m\n  b: 2\na: *m\n",
            "a:\n  b: &n 2\nz: *n\n",
            "a:\n  b: {{ .x }} y\n",
        ] {
            assert!(
                edited(text, "a.b", Operation::Set(json!(1))).is_err(),
                "{text}"
            );
        }
    }
}
