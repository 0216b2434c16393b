//! Finds the fields of a deployer that pdbops neither applies nor knows to be harmless.
//!
//! Each deployer lists the others, so a field that Flux or Argo CD gains later is a doubt until someone
//! has looked at it.

use std::sync::Arc;

use serde_json::Value;

use crate::model::{Doubt, DoubtCause, GitOpsObject};
use crate::yaml::json::{fields, is_zero, items};

/// Paths such as `install.timeout`, between spaces. Each covers all that is below it, and goes through lists.
/// `upgrade.preserveValues=false` covers only that value.
pub type KnownFields = &'static str;

/// `value` is a part of `object`, at the path `prefix`.
pub fn doubt(
    object: &GitOpsObject,
    prefix: &str,
    value: &Value,
    known: KnownFields,
) -> Option<Arc<Doubt>> {
    let path = first_unknown(value, &Vec::from_iter(known.split_whitespace()))?;
    let reason = format!(
        "{} has the field `{prefix}{path}`, whose effect pdbops does not know",
        object.meta.title()
    );
    Some(Doubt::new(
        DoubtCause::UnknownField,
        reason,
        &object.meta.place,
    ))
}

pub fn suspension(object: &GitOpsObject, is_suspended: bool) -> Option<Arc<Doubt>> {
    let reason = || format!("{} is suspended", object.meta.title());
    is_suspended.then(|| Doubt::new(DoubtCause::Suspended, reason(), &object.meta.place))
}

/// A field that is null or empty is as good as absent. One that is `false` or 0 may differ from its default.
fn first_unknown(value: &Value, known: &[&str]) -> Option<String> {
    let in_field = |(key, field): (&String, &Value)| {
        let has_known_value =
            || field.is_boolean() && known.contains(&format!("{key}={field}").as_str());
        if known.contains(&key.as_str())
            || has_known_value()
            || (is_zero(field) && !has_switch(field))
        {
            return None;
        }
        let below = known
            .iter()
            .filter_map(|path| path.strip_prefix(key.as_str())?.strip_prefix('.'));
        match Vec::from_iter(below).as_slice() {
            [] => Some(key.clone()),
            below => Some(format!("{key}.{}", first_unknown(field, below)?)),
        }
    };
    fields(value).find_map(in_field).or_else(|| {
        items(value)
            .iter()
            .find_map(|item| first_unknown(item, known))
    })
}

fn has_switch(value: &Value) -> bool {
    value.is_boolean() || value.is_number() || fields(value).any(|(_, field)| has_switch(field))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn the_first_field_that_is_not_listed_is_named_by_its_path() {
        let known = [
            "values",
            "install.keep=false",
            "install.timeout",
            "renderers.kustomize.patches",
        ];
        for (body, expected) in [
            (
                json!({"values": {"any": 1}, "install": {"timeout": "1m"}}),
                None,
            ),
            (json!({"later": null, "other": {}, "list": []}), None),
            (json!({"later": false}), Some("later")),
            (json!({"install": {"keep": false}}), None),
            (json!({"install": {"keep": true}}), Some("install.keep")),
            (json!({"valuesX": 1}), Some("valuesX")),
            (json!({"install": {"mode": "x"}}), Some("install.mode")),
            (
                json!({"renderers": [{"kustomize": {"patches": [1]}}, {"exec": "x"}]}),
                Some("renderers.exec"),
            ),
        ] {
            assert_eq!(first_unknown(&body, &known).as_deref(), expected, "{body}");
        }
    }
}
