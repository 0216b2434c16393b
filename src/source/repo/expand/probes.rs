//! Tells whether a release's sizes depend on values that cannot be known, by trying others for them.

use serde_json::Value;

use crate::model::{Limit, Object, Sizes, Subject};
use crate::source::repo::files::Tree;
use crate::source::repo::graph::{Reading, Release, Root, SECRET_TEXT, Values};
use crate::source::repo::programs::Keep;
use crate::source::repo::render::Reader;
use crate::yaml::json::first_document;

/// What a variable or an encrypted value may turn out to be. The number is one that no default has.
const PROBES: [&str; 3] = ["70001", "true", "false"];

/// The release with each probe in place of its unknown values. There are none if all are known.
pub fn of(release: &Release, tree: &Tree) -> Vec<Root> {
    let probed = |probe: &str| {
        let changed: Vec<Option<Values>> = release
            .values
            .iter()
            .map(|it| with_probe(it, probe, tree))
            .collect();
        changed.iter().any(Option::is_some).then(|| {
            let layers = changed.into_iter().zip(&release.values);
            Root::from(Release {
                values: layers
                    .map(|(new, old)| new.unwrap_or_else(|| old.clone()))
                    .collect(),
                ..release.clone()
            })
        })
    };
    PROBES.into_iter().map_while(probed).collect()
}

/// Whether any of `probes` gives other workloads, sizes or budgets. One that fails tells nothing, since
/// a chart may well refuse a number for a host name.
pub fn differ(reader: &Reader, probes: &[Root], keep: Keep, usual: &Reading) -> bool {
    probes
        .iter()
        .map(|root| reader.read(root, keep))
        .any(|probed| {
            probed.input.is_some()
                && probed.gaps().count() <= usual.gaps().count()
                && numbers(&probed) != numbers(usual)
        })
}

fn numbers(reading: &Reading) -> Vec<(Subject, Option<Sizes>, Option<Limit>)> {
    let of_object = |object: &Object| match object {
        Object::Autoscaler(it) => Some(((&it.meta).into(), Some(it.sizes), None)),
        Object::Budget(it) => Some(((&it.meta).into(), None, it.limit)),
        _ => object
            .workload()
            .map(|it| ((&it.meta).into(), Some(it.sizes), None)),
    };
    reading.objects.iter().filter_map(of_object).collect()
}

/// `None` if it has no unknown value.
fn with_probe(values: &Values, probe: &str, tree: &Tree) -> Option<Values> {
    let in_text = |text: &str| {
        if !text.contains("${") && !text.contains("ENC[") {
            return None;
        }
        let mut document = first_document(text);
        replace_unknown(&mut document, &first_document(probe))
            .then(|| Values::Text(document.to_string()))
    };
    match values {
        Values::Text(text) => in_text(text),
        Values::File(path) => in_text(&tree.read_if_file(path)?),
        Values::Set { path, value } | Values::SetString { path, value } if is_unknown(value) => {
            Some(Values::Set {
                path: path.clone(),
                value: probe.to_owned(),
            })
        }
        _ => None,
    }
}

/// Returns whether there were any.
fn replace_unknown(value: &mut Value, probe: &Value) -> bool {
    let replace = |any: bool, inner: &mut Value| replace_unknown(inner, probe) || any;
    match value {
        Value::String(text) if is_unknown(text) => {
            *value = probe.clone();
            true
        }
        Value::Array(items) => items.iter_mut().fold(false, replace),
        Value::Object(fields) => fields.values_mut().fold(false, replace),
        _ => false,
    }
}

/// A variable that is the whole value, or something other than text that SOPS has encrypted.
fn is_unknown(text: &str) -> bool {
    let is_variable = text.starts_with("${") && text.find('}') == Some(text.len() - 1);
    let is_encrypted = ["type:int]", "type:float]", "type:bool]"]
        .iter()
        .any(|it| text.ends_with(it));
    (is_variable && text != SECRET_TEXT) || text.starts_with("${ref}") || is_encrypted
}
