//! The list generator.

use serde_json::Value;

use super::{Generated, Set, parameters};
use crate::source::repo::programs::OrGap;
use crate::yaml::json::{fields, first_document, items, text};

pub fn generate(set: Set, spec: &Value) -> OrGap<Generated> {
    let elements = items(&spec["elements"]);
    let is_text = |(key, value): (&String, &Value)| value.is_string() || key == "values";
    if !set.is_go() && !elements.iter().flat_map(fields).all(is_text) {
        return Err(set.gap("has a list element with a value that is not text, which Argo CD takes only with `goTemplate`"));
    }

    let from_yaml = text(&spec["elementsYaml"]).map_or(Value::Array(Vec::new()), first_document);
    let all = elements.iter().chain(items(&from_yaml));
    if !from_yaml.is_array() || !all.clone().all(Value::is_object) {
        return Err(set.gap("has list elements that are not a list of maps"));
    }
    Ok(Vec::from_iter(all.map(|element| parameters::for_templates(set, element.clone()))).into())
}
