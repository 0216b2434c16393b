//! What the generators share in making a set of parameters.

use serde_json::{Map, Value, json};

use super::{Set, template};
use crate::source::repo::programs::OrGap;
use crate::yaml::json::{is_zero, merge, scalar};

const LONGEST_NAME: usize = 253;

/// The parameters in the form that the set's templates take.
pub fn for_templates(set: Set, parameters: Value) -> Value {
    if set.is_go() {
        parameters
    } else {
        flatten(&parameters)
    }
}

/// A map with the text of each leaf, under a key such as `a.b` or `a.0`.
pub fn flatten(parameters: &Value) -> Value {
    let mut flat = Map::new();
    add_leaves("", parameters, &mut flat);
    flat.into()
}

fn add_leaves(name: &str, value: &Value, flat: &mut Map<String, Value>) {
    let below = |key: &str| {
        if name.is_empty() {
            key.to_owned()
        } else {
            format!("{name}.{key}")
        }
    };
    match value {
        Value::Object(fields) => {
            for (key, field) in fields {
                add_leaves(&below(key), field, flat);
            }
        }
        Value::Array(items) => {
            for (index, item) in items.iter().enumerate() {
                add_leaves(&below(&index.to_string()), item, flat);
            }
        }
        _ => {
            flat.insert(name.to_owned(), as_go_prints(value).into());
        }
    }
}

/// Every number is a float there, so a million is `1e+06`.
fn as_go_prints(value: &Value) -> String {
    match value.as_f64() {
        Some(number) if number.abs() >= 1e6 => {
            let text = format!("{number:e}");
            let (digits, exponent) = text.split_once('e').unwrap_or_default();
            format!("{digits}e+{exponent:0>2}")
        }
        Some(number) => number.to_string(),
        None if value.is_null() => "<nil>".to_owned(),
        None => scalar(value),
    }
}

/// Adds a generator's `values` to each set. They are templates over that set.
pub fn add_values(set: Set, generator: &Value, mut sets: Vec<Value>) -> OrGap<Vec<Value>> {
    let values = &generator["values"];
    if !values.is_object() || is_zero(values) {
        return Ok(sets);
    }

    let filled = template::fill(set, values, &sets)?;
    for (parameters, values) in sets.iter_mut().zip(filled) {
        merge(parameters, &for_templates(set, json!({"values": values})));
    }
    Ok(sets)
}

/// Argo CD's way to make a name of any text.
pub fn normalize(text: &str) -> String {
    let is_allowed = |c: &char| c.is_ascii_alphanumeric() || "-.".contains(*c);
    let lowercase = text.to_lowercase();
    let characters = lowercase
        .chars()
        .map(|c| Some(c).filter(is_allowed).unwrap_or('-'));
    let name: String = characters.take(LONGEST_NAME).collect();
    name.trim_matches(['-', '.']).to_owned()
}
