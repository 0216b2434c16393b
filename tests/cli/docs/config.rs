//! Generates the reference of the keys of `pdbops.yaml` from its schema.

use serde_json::Value;

use super::{assert_parts_current, code_list, printed_schema};
use crate::support::{list, text};

/// The definitions that several keys share, or that are too long to nest. Each has a generated part of its own name.
const OWN_PARTS: [&str; 5] = [
    "Layer",
    "EnvironmentEntry",
    "KindDefinition",
    "HoldDefinition",
    "ChartEntry",
];

/// The name of the definition that a key's value, or each of its items, must fit.
fn definition_of(key: &Value) -> Option<&str> {
    let places = [
        key,
        &key["items"],
        &key["allOf"][0],
        &key["anyOf"][0],
        &key["additionalProperties"],
    ];
    let reference = places.into_iter().find_map(|place| place["$ref"].as_str());
    reference?.strip_prefix("#/definitions/")
}

/// Writes the keys of an object as a nested list.
struct Lister<'a> {
    schema: &'a Value,
    /// Each nested definition is spelt out once.
    listed: Vec<&'a str>,
    /// So is each key that has the same description in several places.
    described: Vec<(&'a str, String)>,
    text: String,
}

impl<'a> Lister<'a> {
    fn list(schema: &'a Value, object: &'a Value) -> String {
        let mut lister = Self {
            schema,
            listed: OWN_PARTS.to_vec(),
            described: Vec::new(),
            text: String::new(),
        };
        lister.add(object, "");
        lister.text
    }

    fn add(&mut self, object: &'a Value, indent: &str) {
        let required = list(&object["required"]);
        let mut keys = Vec::from_iter(object["properties"].as_object().into_iter().flatten());
        keys.sort_by_key(|(name, _)| !required.contains(&name.as_str().into()));

        for (name, key) in keys {
            let mut notes = Vec::new();
            if required.contains(&name.as_str().into()) {
                notes.push("required");
            }
            if key["items"].is_object() {
                notes.push("list");
            }
            self.text += &format!("{indent}- `{name}`");
            if !notes.is_empty() {
                self.text += &format!(" ({})", notes.join(", "));
            }

            let nested = definition_of(key).filter(|name| !self.listed.contains(name));
            let definition = nested.map_or(&Value::Null, |name| &self.schema["definitions"][name]);
            let description = self.description(name, key, definition);
            if !description.is_empty() {
                self.text += &format!(": {description}");
            }
            self.text.push('\n');

            if definition["properties"].is_object() {
                self.listed.extend(nested);
                self.add(definition, &format!("{indent}  "));
            }
        }
    }

    fn description(&mut self, name: &'a str, key: &Value, definition: &Value) -> String {
        let mut description = key["description"]
            .as_str()
            .unwrap_or_default()
            .replace('\n', " ");
        if !description.is_empty() && self.described.contains(&(name, description.clone())) {
            return "As above.".to_owned();
        }
        self.described.push((name, description.clone()));
        if let Some(values) = definition["enum"].as_array() {
            description += &format!(" One of {}.", code_list(values.iter().map(text)));
        }
        description
    }
}

#[test]
fn the_reference_of_the_config_is_current() {
    let schema = printed_schema();
    let mut parts = vec![("Config", Lister::list(&schema, &schema))];
    for name in OWN_PARTS {
        parts.push((name, Lister::list(&schema, &schema["definitions"][name])));
    }
    assert_parts_current("docs/reference/configuration.md", &parts);
}
