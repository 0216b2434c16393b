//! The objects of an OpenShift Template, as `oc process` gives them with each parameter's default.

use std::collections::BTreeMap;

use super::Type;
use crate::yaml::json::scalar;
use crate::yaml::{Entry, Node, Value};

/// One of a Template's objects.
pub struct Processed<'a> {
    pub node: Node<'a>,
    /// A parameter that it takes outside its containers. Whoever processes the Template may override it.
    pub parameter: Option<String>,
}

pub fn is_openshift_template(type_meta: Type) -> bool {
    type_meta.kind == "Template"
        && ["template.openshift.io/v1", "v1"].contains(&type_meta.api_version)
}

pub fn objects<'a>(template: &Node<'a>) -> Vec<Processed<'a>> {
    let listed = |key| template.get(key).map_or(&[][..], Node::items);
    let default_of = |parameter: &Node| {
        let value = scalar(&parameter.get("value")?.to_json());
        Some((parameter.get("name")?.as_str()?.to_owned(), value))
            .filter(|(_, value)| !value.is_empty())
    };
    let defaults = BTreeMap::from_iter(listed("parameters").iter().filter_map(default_of));
    let process = |object: &Node<'a>| {
        let mut parameter = None;
        let node = filled_in(object, &defaults, &mut parameter);
        Processed { node, parameter }
    };
    listed("objects").iter().map(process).collect()
}

/// A parameter with no default stays as it is written, and so reads as a variable that is not known.
fn filled_in<'a>(
    node: &Node<'a>,
    defaults: &BTreeMap<String, String>,
    first_used: &mut Option<String>,
) -> Node<'a> {
    let value = match &node.value {
        Value::Text(text) if text.contains("${") => filled_in_text(text, defaults, first_used),
        Value::List(items) => Value::List(
            items
                .iter()
                .map(|item| filled_in(item, defaults, first_used))
                .collect(),
        ),
        Value::Map(entries) => {
            let fill_in = |entry: &Entry<'a>| {
                let is_inside_pod =
                    ["containers", "initContainers", "volumes"].contains(&entry.key.as_ref());
                let first_used = if is_inside_pod {
                    &mut None
                } else {
                    &mut *first_used
                };
                Entry {
                    node: filled_in(&entry.node, defaults, first_used),
                    ..entry.clone()
                }
            };
            Value::Map(entries.iter().map(fill_in).collect())
        }
        other => other.clone(),
    };
    Node {
        value,
        span: node.span,
    }
}

/// `${NAME}` gives text, and `${{NAME}}` as a whole value gives a number or a switch.
fn filled_in_text<'a>(
    text: &str,
    defaults: &BTreeMap<String, String>,
    first_used: &mut Option<String>,
) -> Value<'a> {
    let mut filled = text.to_owned();
    for (name, value) in defaults
        .iter()
        .filter(|(name, _)| text.contains(name.as_str()))
    {
        if text == format!("${{{{{name}}}}}") {
            first_used.get_or_insert(name.clone());
            let as_number = value.parse().map(Value::Int);
            return as_number
                .or(value.parse().map(Value::Bool))
                .unwrap_or(Value::Text(value.clone().into()));
        }
        if text.contains(&format!("${{{name}}}")) {
            first_used.get_or_insert(name.clone());
            filled = filled.replace(&format!("${{{name}}}"), value);
        }
    }
    Value::Text(filled.into())
}
