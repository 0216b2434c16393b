//! Reads what can still be read of a budget or an autoscaler that has template variables in it.
//!
//! That is enough to tell which workload it may apply to, so that the workload is given neither a
//! second budget nor a budget for the wrong size.

use std::sync::Arc;

use super::field::{Field, Source};
use super::{Type, meta, selector};
use crate::model::{Autoscaler, Budget, Meta, Object, Origin, PolicyApi, SizeSource, Sizes, Str};
use crate::yaml::Document;

const PODLESS_KINDS: [&str; 17] = [
    "ConfigMap",
    "Secret",
    "Service",
    "Ingress",
    "ServiceAccount",
    "Role",
    "RoleBinding",
    "ClusterRole",
    "ClusterRoleBinding",
    "NetworkPolicy",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "StorageClass",
    "PriorityClass",
    "ResourceQuota",
    "CustomResourceDefinition",
    "Config",
];

/// Decodes a manifest that parses, but has a variable where a value should be.
pub fn decode(root: &Field, type_meta: Type) -> Option<Object> {
    let name = root.at(&["metadata", "name"]);
    let meta = Meta::new(
        type_meta.api_version,
        type_meta.kind,
        meta::namespace_if_valid(root).map(Str::from),
        name.as_str()?,
        name.place(),
    );

    let spec = root.get("spec");
    match type_meta.kind {
        Budget::KIND => budget(meta, &spec),
        "HorizontalPodAutoscaler" | "ScaledObject" => autoscaler(meta, &spec),
        _ => None,
    }
}

/// Whether a document that does not parse is a template. Having `{{` somewhere does not make it one:
/// a manifest may hold another program's template as text, and be broken for a different reason.
pub fn is_template(document: &Document) -> bool {
    if !document.text.contains("{{") && !document.text.contains("{%") {
        return false;
    }
    let masked = Document {
        text: &without_actions(document.text),
        ..*document
    };
    has_action_outside_text(document.text) || masked.parse().is_ok()
}

/// Whether a template is plainly for a kind that bears on no eviction.
pub fn makes_no_pods(document: &Document) -> bool {
    let mut kinds = document
        .text
        .lines()
        .filter_map(|line| line.strip_prefix("kind:"))
        .peekable();
    kinds.peek().is_some()
        && kinds.all(|kind| PODLESS_KINDS.contains(&kind.trim().trim_matches(['"', '\''])))
}

/// Whether an action starts a line, a list item or a value, other than in a block of text.
fn has_action_outside_text(text: &str) -> bool {
    let mut block_parent = None;
    for line in text.lines().filter(|line| !line.trim().is_empty()) {
        let content = line.trim_start_matches([' ', '-']);
        let indent = line.len() - line.trim_start().len();
        if block_parent.is_some_and(|parent| indent > parent) {
            continue;
        }

        let value = content
            .split_once(": ")
            .map_or(content, |(_, value)| value.trim());
        let is_action = |text: &str| text.starts_with("{{") || text.starts_with("{%");
        if !content.starts_with('#') && (is_action(content) || is_action(value)) {
            return true;
        }
        let is_item = value.len() == content.len();
        let parent = if is_item {
            indent
        } else {
            line.len() - content.len()
        };
        block_parent = value.starts_with(['|', '>']).then_some(parent);
    }
    false
}

/// Decodes a Go template that does not parse as YAML until its actions are taken out.
pub fn decode_unparsable(document: &Document, origin: &Arc<Origin>) -> Option<Object> {
    if !is_template(document) {
        return None;
    }
    let text = &without_actions(document.text);
    let masked = Document {
        text,
        offset: 0,
        lines_before: document.lines_before,
    };

    let tree = masked.parse().ok()?;
    let source = Source { text, origin };
    decode(&Field::root(&tree.root, &source), Type::of(&tree.root)?)
}

fn budget(meta: Meta, spec: &Field) -> Option<Object> {
    let selector = selector::decode(&spec.get("selector")).ok()?;
    // The selector may be empty only because its actions were taken out.
    if selector.is_empty() {
        return None;
    }
    Some(Object::Budget(Box::new(Budget {
        is_template: true,
        ..Budget::new(meta, PolicyApi::V1, None, selector)
    })))
}

fn autoscaler(meta: Meta, spec: &Field) -> Option<Object> {
    let reason = "its autoscaler's range holds a variable, and cannot be read";
    Some(Object::Autoscaler(Box::new(Autoscaler {
        target: spec.get("scaleTargetRef").reference().ok()?,
        sizes: Sizes::fixed(1),
        size_source: SizeSource::Unknown(reason),
        min_at: meta.place.clone(),
        max_at: meta.place.clone(),
        meta,
    })))
}

/// A Go template as YAML with the same line numbers. A line that starts with an action is emptied.
/// On any other line the actions become `${}`, which is valid YAML and still reads as a variable.
fn without_actions(template: &str) -> String {
    let mut yaml = String::new();
    for line in template.lines() {
        match around_actions(line) {
            Some((before, _)) if before.trim().is_empty() => {}
            Some((before, after)) => yaml.extend([before, "${}", after]),
            None => yaml.push_str(line),
        }
        yaml.push('\n');
    }
    yaml
}

/// The text before a line's first `{{`, and the text after its last `}}`.
fn around_actions(line: &str) -> Option<(&str, &str)> {
    let (before, rest) = line.split_once("{{")?;
    let (_, after) = rest.rsplit_once("}}")?;
    Some((before, after))
}
