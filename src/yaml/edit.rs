//! Replaces one `key: value` in a user's file, and leaves every other byte alone.

use serde_json::Value as Json;

use super::{Entry, Node, Value, documents};

/// Gives the entry whose value starts at `at` (line, column) a new key and value. The key is a plain word,
/// and the value a whole number or a percentage. On failure, says why the file cannot be edited.
pub fn replace_entry(text: &str, at: (u32, u32), key: &str, value: &Json) -> Result<String, &'static str> {
    let all = documents(text);
    let index = all.iter().rposition(|document| document.lines_before < at.0).ok_or(MOVED)?;
    let before = all[index].parse().map_err(|_| MOVED)?.root;
    let mut found = Vec::new();
    find(&before, at, &mut String::new(), &mut found);
    let [(parent, entry)] = &found[..] else {
        return Err(if found.is_empty() { MOVED } else { SHARED });
    };

    let (key_span, span) = (entry.key_span, entry.node.span);
    let slice = |start: u32, end: u32| text.get(start as usize..end as usize).ok_or(MOVED);
    let (old_key, old_value) = (slice(key_span.start, key_span.end)?, slice(span.start, span.end)?);
    let between = slice(key_span.end, span.start)?;
    if between.trim() != ":" || old_value.starts_with(['*', '|', '>']) {
        return Err(SHARED);
    }
    let quote_of = |old: &str| old.chars().next().filter(|c| "\"'".contains(*c)).map(String::from);
    let key_quote = quote_of(old_key).unwrap_or_default();
    let new_value = match value {
        // A quoted key means JSON, or something like it, where bare text would not do.
        Json::String(percent) => format!("{0}{percent}{0}", quote_of(old_value).unwrap_or(key_quote.clone())),
        number => number.to_string(),
    };
    let (head, tail) = (slice(0, key_span.start)?, slice(span.end, text.len() as u32)?);
    let edited = format!("{head}{key_quote}{key}{key_quote}{between}{new_value}{tail}");

    let mut expected = before.to_json();
    let fields = expected.pointer_mut(parent).and_then(Json::as_object_mut).ok_or(MOVED)?;
    fields.remove(entry.key.as_ref());
    fields.insert(key.to_owned(), value.clone());
    let after =
        documents(&edited).get(index).and_then(|document| document.parse().ok()).map(|tree| tree.root.to_json());
    if after == Some(expected) { Ok(edited) } else { Err("the edit would change more than this value") }
}

const MOVED: &str = "the value is not where it was read";
const SHARED: &str = "the value is not written out by itself (it has an anchor, alias or tag)";

/// Collects each entry whose value is at `at`, with the JSON pointer of its mapping.
fn find<'n, 'a>(node: &'n Node<'a>, at: (u32, u32), path: &mut String, found: &mut Vec<(String, &'n Entry<'a>)>) {
    let length = path.len();
    for entry in node.entries() {
        let is_scalar = !matches!(entry.node.value, Value::List(_) | Value::Map(_));
        if is_scalar && (entry.node.span.line, entry.node.span.column) == at {
            found.push((path.clone(), entry));
        }
        path.extend(["/", &entry.key.replace('~', "~0").replace('/', "~1")]);
        find(&entry.node, at, path, found);
        path.truncate(length);
    }
    for (index, item) in node.items().iter().enumerate() {
        path.push_str(&format!("/{index}"));
        find(item, at, path, found);
        path.truncate(length);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn style_is_kept() {
        let edit = |text, at, value| replace_entry(text, at, "max", &value).unwrap();
        assert_eq!(
            edit("\u{feff}a: é\r\n---\r\nmin:  '80%' # why\r\n", (3, 7), json!("25%")),
            "\u{feff}a: é\r\n---\r\nmax:  '25%' # why\r\n"
        );
        assert_eq!(edit("min: \"80%\"\n", (1, 6), json!(1)), "max: 1\n");
        assert_eq!(edit("{\"é\":0,\"min\":3}", (1, 14), json!("25%")), "{\"é\":0,\"max\":\"25%\"}");
        assert_eq!(edit("s: {min: 3, b: 1}", (1, 10), json!("25%")), "s: {max: 25%, b: 1}");
    }

    #[test]
    fn a_value_that_others_share_is_refused() {
        let edit = |text, at| replace_entry(text, at, "max", &json!(1));
        assert_eq!(edit("min: &n 3\nreplicas: *n", (1, 9)), Err(SHARED));
        assert_eq!(edit("replicas: &n 3\nmin: *n", (2, 6)), Err(SHARED));
        assert_eq!(edit("a: &s {min: 3}\nb: *s", (1, 13)), Err(SHARED));
        assert!(edit("min: 2\nmin: 3", (2, 6)).is_err());
    }
}
