//! Changes a user's file in place, and leaves every other byte alone.
//!
//! [`replace_entry`] goes by a position. [`apply`] goes by an [`Address`], and can add keys too.

mod address;
mod apply;
mod insert;

use serde_json::Value as Json;

use super::{Entry, Node, documents};
pub use address::{Address, Scalar, Step, roots, scalars};
pub use apply::{Operation, apply};
pub use insert::to_block;

/// Why a file cannot be edited.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EditError {
    #[error("the value is not where it was read")]
    NotFound,
    #[error("the value is not written out by itself (it has an anchor, alias or tag)")]
    NotLiteral,
    #[error("the edit would change more than this value")]
    ChangesMore,
}

/// Gives a new key and value to the entry whose value starts at `at`, a line and a column. The key
/// is a plain word, and the value a whole number or a percentage.
pub fn replace_entry(
    text: &str,
    at: (u32, u32),
    key: &str,
    value: &Json,
) -> Result<String, EditError> {
    let (line, _) = at;
    let all = documents(text);
    let index = all
        .iter()
        .rposition(|document| document.lines_before < line)
        .ok_or(EditError::NotFound)?;
    let original = all[index].parse().map_err(|_| EditError::NotFound)?.root;

    let target = find_only_entry(&original, at)?;
    let edited = rewrite(text, target.entry, key, value)?;

    // Read the result back, to prove that the document changed in just the way that was meant.
    let expected = expected_json(&original, &target, key, value).ok_or(EditError::NotFound)?;
    if document_as_json(&edited, index) != Some(expected) {
        return Err(EditError::ChangesMore);
    }
    Ok(edited)
}

/// An entry to edit.
struct Target<'n, 'a> {
    entry: &'n Entry<'a>,
    /// The mapping that holds it, as a JSON Pointer (RFC 6901).
    parent_path: String,
}

fn find_only_entry<'n, 'a>(
    root: &'n Node<'a>,
    at: (u32, u32),
) -> Result<Target<'n, 'a>, EditError> {
    let mut found = Vec::new();
    find_entries(root, at, &mut String::new(), &mut found);
    // An alias makes the same text appear at several paths, and an edit would change them all.
    if found.len() > 1 {
        return Err(EditError::NotLiteral);
    }
    found.pop().ok_or(EditError::NotFound)
}

/// Collects each entry below `node` whose value is a scalar that starts at `at`.
fn find_entries<'n, 'a>(
    node: &'n Node<'a>,
    at: (u32, u32),
    path: &mut String,
    found: &mut Vec<Target<'n, 'a>>,
) {
    let path_length = path.len();
    for entry in node.entries() {
        let span = entry.node.span;
        if !entry.node.value.is_collection() && (span.line, span.column) == at {
            let parent_path = path.clone();
            found.push(Target { entry, parent_path });
        }
        path.push('/');
        path.push_str(&entry.key.replace('~', "~0").replace('/', "~1"));
        find_entries(&entry.node, at, path, found);
        path.truncate(path_length);
    }
    for (index, item) in node.items().iter().enumerate() {
        path.push_str(&format!("/{index}"));
        find_entries(item, at, path, found);
        path.truncate(path_length);
    }
}

/// The file's text with the entry's key and value replaced, in the same quotes and spacing.
fn rewrite(text: &str, entry: &Entry, key: &str, value: &Json) -> Result<String, EditError> {
    let (key_span, value_span) = (entry.key_span, entry.node.span);
    let old_key = slice(text, key_span.start, key_span.end)?;
    let separator = slice(text, key_span.end, value_span.start)?;
    let old_value = slice(text, value_span.start, value_span.end)?;

    let has_anchor_or_tag = separator.trim() != ":";
    let is_alias_or_block = old_value.starts_with(['*', '|', '>']);
    if has_anchor_or_tag || is_alias_or_block {
        return Err(EditError::NotLiteral);
    }

    let key_quote = opening_quote(old_key).unwrap_or_default();
    let new_value = match value {
        Json::String(percent) => {
            // A quoted key suggests JSON, where text without quotes would not be valid.
            let quote = opening_quote(old_value).unwrap_or(key_quote);
            format!("{quote}{percent}{quote}")
        }
        number => number.to_string(),
    };

    let before = slice(text, 0, key_span.start)?;
    let after = slice(text, value_span.end, text.len() as u32)?;
    Ok(format!(
        "{before}{key_quote}{key}{key_quote}{separator}{new_value}{after}"
    ))
}

fn slice(text: &str, start: u32, end: u32) -> Result<&str, EditError> {
    text.get(start as usize..end as usize)
        .ok_or(EditError::NotFound)
}

fn opening_quote(scalar: &str) -> Option<&str> {
    scalar.starts_with(['"', '\'']).then(|| &scalar[..1])
}

/// What the document should hold after the edit.
fn expected_json(original: &Node, target: &Target, key: &str, value: &Json) -> Option<Json> {
    let mut json = original.to_json();
    let fields = json.pointer_mut(&target.parent_path)?.as_object_mut()?;
    fields.remove(target.entry.key.as_ref());
    fields.insert(key.to_owned(), value.clone());
    Some(json)
}

fn document_as_json(text: &str, index: usize) -> Option<Json> {
    let tree = documents(text).get(index)?.parse().ok()?;
    Some(tree.root.to_json())
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn style_is_kept() {
        let edit = |text, at, value| replace_entry(text, at, "max", &value).unwrap();
        assert_eq!(
            edit(
                "\u{feff}a: é\r\n---\r\nmin:  '80%' # why\r\n",
                (3, 7),
                json!("25%")
            ),
            "\u{feff}a: é\r\n---\r\nmax:  '25%' # why\r\n"
        );
        assert_eq!(edit("min: \"80%\"\n", (1, 6), json!(1)), "max: 1\n");
        assert_eq!(
            edit("{\"é\":0,\"min\":3}", (1, 14), json!("25%")),
            "{\"é\":0,\"max\":\"25%\"}"
        );
        assert_eq!(
            edit("s: {min: 3, b: 1}", (1, 10), json!("25%")),
            "s: {max: 25%, b: 1}"
        );
    }

    #[test]
    fn a_value_that_others_share_is_refused() {
        let edit = |text, at| replace_entry(text, at, "max", &json!(1));
        let refused = Err(EditError::NotLiteral);
        assert_eq!(edit("min: &n 3\nreplicas: *n", (1, 9)), refused);
        assert_eq!(edit("replicas: &n 3\nmin: *n", (2, 6)), refused);
        assert_eq!(edit("a: &s {min: 3}\nb: *s", (1, 13)), refused);
        assert!(edit("min: 2\nmin: 3", (2, 6)).is_err());
    }
}
