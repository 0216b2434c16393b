//! The values of a HelmRelease, in the order in which Flux merges them.

use serde_json::{Value, json};

use super::{look_up, title_of};
use crate::model::{Gap, GitOpsObject};
use crate::source::repo::deployers::gaps::cannot_render;
use crate::source::repo::graph::{SECRET_VALUE, Values, has_unknown_size};
use crate::yaml::json::{as_map, items, merge, nested, text};

pub struct ReleaseValues {
    pub layers: Vec<Values>,
    /// The first thing among them that cannot be read from the repo.
    pub unknown: Option<Gap>,
}

impl ReleaseValues {
    /// The entries of `valuesFrom` merge in order, and then `values` goes on top.
    pub fn of(release: &GitOpsObject, objects: &[GitOpsObject]) -> Self {
        let mut inline = Some(release.body["values"].clone())
            .filter(Value::is_object)
            .unwrap_or(json!({}));
        let mut merged = json!({});
        let (mut layers, mut unknown) = (Vec::new(), None);

        for reference in items(&release.body["valuesFrom"]) {
            let key = text(&reference["valuesKey"]).unwrap_or("values.yaml");
            let source = look_up(objects, reference, release);
            let value = source.and_then(|source| source.body["data"][key].as_str());
            match (value, text(&reference["targetPath"])) {
                (Some(value), None) => {
                    merge(&mut merged, &as_map(value));
                    layers.push(Values::Text(value.to_owned()));
                }
                (Some(value), Some(path)) => {
                    let is_literal = reference["literal"] == true;
                    layers.extend(set_at(path, value, is_literal, &mut merged, &mut inline));
                }
                // `optional` skips what the cluster lacks, which the repo cannot tell.
                (None, Some(path))
                    if !has_unknown_size(&json!({path: SECRET_VALUE}))
                        && reference["kind"] == "Secret" =>
                {
                    layers.extend(set_at(path, SECRET_VALUE, true, &mut merged, &mut inline));
                }
                (None, _)
                    if reference["optional"] == true
                        && source.is_some_and(|it| it.body["data"].get(key).is_none()) => {}
                (None, _) => {
                    unknown.get_or_insert(format!(
                        "takes values from {}, which is not readable here",
                        title_of(reference)
                    ));
                }
            }
        }

        layers.push(Values::Text(inline.to_string()));
        Self {
            layers,
            unknown: unknown.map(|problem| cannot_render(release, &problem)),
        }
    }
}

/// The layers for an entry with a `targetPath`, for which Flux first merges `values` in.
///
/// That shares, and does not copy, each map of `values` that no earlier entry had. So a path into
/// such a map changes `values` itself, and wins in the end. Any other path loses to `values`.
fn set_at(
    path: &str,
    value: &str,
    is_literal: bool,
    merged: &mut Value,
    inline: &mut Value,
) -> Vec<Values> {
    // A file of values cannot address one item of a list.
    if path.contains('[') || (value.starts_with('{') && !is_literal) {
        return vec![Values::Set {
            path: path.to_owned(),
            value: value.to_owned(),
        }];
    }

    let keys: Vec<String> = path
        .replace("\\.", "\0")
        .split('.')
        .map(|key| key.replace('\0', "."))
        .collect();
    let has_parent = |values: &Value| {
        keys[..keys.len() - 1]
            .iter()
            .fold(values, |map, key| &map[key])
            .is_object()
    };
    let setting = nested(
        &keys,
        if is_literal {
            value.into()
        } else {
            typed(value)
        },
    );
    if !has_parent(merged) && has_parent(inline) {
        merge(inline, &setting);
    }

    merge(merged, inline);
    merge(merged, &setting);
    vec![
        Values::Text(inline.to_string()),
        Values::Text(setting.to_string()),
    ]
}

/// As `--set` takes it, or as `--set-string` does if it is in quotes.
fn typed(value: &str) -> Value {
    let unquoted = ['"', '\'']
        .into_iter()
        .find_map(|quote| value.strip_prefix(quote)?.strip_suffix(quote));
    match serde_json::from_str::<Value>(value) {
        Ok(parsed) if parsed.is_i64() || parsed.is_boolean() || parsed.is_null() => parsed,
        _ => unquoted.unwrap_or(value).into(),
    }
}
