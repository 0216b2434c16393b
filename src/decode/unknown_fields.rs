//! Explains a field of a budget or a selector that is misspelt, or belongs somewhere else.

use super::field::Field;
use super::problem::{Problem, Result};
use crate::text::words;

pub const OBJECT_FIELDS: &[&str] = &["apiVersion", "kind", "metadata", "spec", "status"];
pub const BUDGET_SPEC_FIELDS: &[&str] = &[
    "minAvailable",
    "maxUnavailable",
    "selector",
    "unhealthyPodEvictionPolicy",
];
pub const SELECTOR_FIELDS: &[&str] = &["matchLabels", "matchExpressions"];
pub const EXPRESSION_FIELDS: &[&str] = &["key", "operator", "values"];

/// A key that is more similar than this to a known one, from 0 to 1, is taken for a typo.
const TYPO_SIMILARITY: f64 = 0.85;

/// Fails at the first field of `parent` that is not among `known`.
pub fn refuse(parent: &Field, known: &[&str]) -> Result<()> {
    for field in parent.entries()? {
        if !known.contains(&field.key) {
            return Err(Problem {
                place: field.key_place(),
                ..explain(&field, parent, known)
            });
        }
    }
    Ok(())
}

fn explain(field: &Field, parent: &Field, known: &[&str]) -> Problem {
    let key = field.key;
    if let Some(right_parent) = right_parent_of(key) {
        return field.problem(
            format!("`{key}` is in the wrong place"),
            format!("move it under `{right_parent}`"),
        );
    }
    if let Some((nearest, similarity)) = words::nearest(key, known.iter().copied())
        && similarity > TYPO_SIMILARITY
    {
        return field.problem(format!("`{key}` is misspelt"), format!("use `{nearest}`"));
    }
    if parent.key == "selector" {
        return field.problem(
            format!("the label `{key}` is directly under `selector`"),
            "move it under `selector.matchLabels`",
        );
    }
    field.problem(
        format!("`{key}` is not a field here"),
        format!("remove it; the fields are {}", words::list(known)),
    )
}

fn right_parent_of(key: &str) -> Option<&'static str> {
    if BUDGET_SPEC_FIELDS.contains(&key) {
        Some("spec")
    } else if SELECTOR_FIELDS.contains(&key) {
        Some("spec.selector")
    } else {
        None
    }
}
