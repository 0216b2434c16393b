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
    let mut default_of = |name: &str| {
        let (name, value) = defaults.get_key_value(name)?;
        first_used.get_or_insert_with(|| name.clone());
        Some(value)
    };
    let whole = text
        .strip_prefix("${{")
        .and_then(|it| it.strip_suffix("}}"));
    if let Some(value) = whole.and_then(&mut default_of) {
        let typed = value
            .parse()
            .map(Value::Int)
            .or(value.parse().map(Value::Bool));
        return typed.unwrap_or(Value::Text(value.clone().into()));
    }

    // What a default holds is not filled in again.
    let mut pieces = text.split("${");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece
            .split_once('}')
            .and_then(|(name, rest)| Some((default_of(name)?, rest)))
        {
            Some((value, rest)) => filled.extend([value, rest]),
            None => filled.extend(["${", piece]),
        }
    }
    Value::Text(filled.into())
}
