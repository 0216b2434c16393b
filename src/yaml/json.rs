//! Lenient access to other tools' settings, where a missing value and a wrong one are alike.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

/// The items of a list, or none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Text that is not empty.
pub fn text(value: &Value) -> Option<&str> {
    value.as_str().filter(|text| !text.is_empty())
}

/// Text, or the empty string for anything else.
pub fn text_or_empty(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

/// A scalar as it would be written, so that `2` and `"2"` are the same.
pub fn scalar(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    }
}

/// The fields of a map, or none for anything else.
pub fn fields(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

/// Whether Go would take it for the zero value of its type.
pub fn is_zero(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.values().all(is_zero),
    }
}

/// The value as a Go program would write it back, with no field that [`is_zero`].
pub fn without_empty(value: &Value) -> Option<Value> {
    match value {
        _ if is_zero(value) => None,
        Value::Object(_) => Some(
            fields(value)
                .filter_map(|(key, it)| Some((key, without_empty(it)?)))
                .collect(),
        ),
        _ => Some(value.clone()),
    }
}

/// Merges maps at every depth, and replaces all other values.
pub fn merge(target: &mut Value, over: &Value) {
    match (target, over) {
        (Value::Object(target), Value::Object(over)) => {
            for (key, value) in over {
                merge(target.entry(key).or_insert(Value::Null), value);
            }
        }
        (target, _) => *target = over.clone(),
    }
}

/// The map `{a: {b: leaf}}` for the keys `a` and `b`.
pub fn nested<K: AsRef<str>>(keys: &[K], leaf: Value) -> Value {
    let wrap = |inner, key: &K| Map::from_iter([(key.as_ref().to_owned(), inner)]).into();
    keys.iter().rfold(leaf, wrap)
}

/// The first document of a YAML text. It is null if there is none, or if the text does not parse.
pub fn first_document(text: &str) -> Value {
    let documents = crate::yaml::to_json(text).unwrap_or_default();
    documents.into_iter().next().unwrap_or_default()
}

/// The path of each field in which two values differ. A step into a list is a position.
pub fn differences(a: &Value, b: &Value) -> Vec<Vec<String>> {
    let mut found = Vec::new();
    add_differences(a, b, &[], &mut found);
    found
}

fn add_differences(a: &Value, b: &Value, path: &[String], found: &mut Vec<Vec<String>>) {
    let below = |step: String| [path, &[step]].concat();
    if a == b {
        return;
    }
    if a.is_object() && b.is_object() {
        for key in BTreeSet::from_iter(fields(a).chain(fields(b)).map(|(key, _)| key)) {
            add_differences(&a[key], &b[key], &below(key.clone()), found);
        }
    } else if a.is_array() && b.is_array() && items(a).len() == items(b).len() {
        for (index, (a, b)) in items(a).iter().zip(items(b)).enumerate() {
            add_differences(a, b, &below(index.to_string()), found);
        }
    } else {
        found.push(path.to_vec());
    }
}

/// Every string in a value, with the keys of its maps.
pub fn strings(value: &Value) -> Vec<&str> {
    match value {
        Value::String(text) => vec![text],
        Value::Array(items) => items.iter().flat_map(strings).collect(),
        Value::Object(fields) => {
            let keys = fields.keys().map(String::as_str);
            keys.chain(fields.values().flat_map(strings)).collect()
        }
        _ => Vec::new(),
    }
}

/// The value with each of those strings replaced.
pub fn map_strings(value: &Value, replace: &dyn Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => replace(text).into(),
        Value::Array(items) => items.iter().map(|it| map_strings(it, replace)).collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(key, it)| (replace(key), map_strings(it, replace)))
            .collect(),
        _ => value.clone(),
    }
}

/// The first document of a values file, which counts as empty unless it is a map.
pub fn as_map(text: &str) -> Value {
    Some(first_document(text))
        .filter(Value::is_object)
        .unwrap_or(Map::new().into())
}
