//! Tells whether a release's sizes depend on values that cannot be known, by trying others for them.

use serde_json::{Value, json};

use crate::model::{Cause, Gap, Limit, Object, Reach, Sizes, Subject};
use crate::source::repo::files::Tree;
use crate::source::repo::graph::{
    Progress, Reading, Release, Root, SECRET_TEXT, Target, Values, has_unknown_size,
};
use crate::source::repo::render::Reader;
use crate::yaml::json::{as_map, first_document, merge};

/// What a variable or an encrypted value may turn out to be. The number is one that no default has.
const PROBES: [&str; 3] = ["70001", "true", "false"];

/// The gap for a release whose sizes depend on values that cannot be known. `usual` is its reading.
pub fn gap(reader: &Reader, target: &Target, usual: &Reading) -> Option<Gap> {
    let release = target
        .release()
        .filter(|_| target.unknown_values.is_none())?;
    let mut others = of(release, reader.tree())
        .into_iter()
        .chain(target.alternatives.iter().cloned());
    let depends = names_unknown_size(release)
        || (usual.progress == Progress::Read
            && others.any(|other| differs(&reader.read(&other), usual)));
    depends.then(|| depends_on_unknown_value(release))
}

/// Where the key itself says that it is a size, no trial is needed. A trial could also mislead there: a
/// chart may turn the variable into 0, and refuse the probe as too large.
fn names_unknown_size(release: &Release) -> bool {
    // The layers before the first with an unknown value cannot matter, so they are not parsed.
    let mut merged = json!({});
    for values in &release.values {
        match values {
            Values::Text(text)
                if text.contains('$') || text.contains("ENC[") || merged != json!({}) =>
            {
                merge(&mut merged, &as_map(text))
            }
            Values::Set { path, value } | Values::SetString { path, value } => {
                merged[path] = value.as_str().into()
            }
            _ => {}
        }
    }
    has_unknown_size(&merged)
}

fn depends_on_unknown_value(release: &Release) -> Gap {
    let message = format!(
        "the sizes in {} depend on a variable or an encrypted value that is not known here",
        release.chart.title()
    );
    let gap = Gap::not_visible(
        Cause::UnknownValue,
        message,
        Gap::RENDER_HELP,
        release.place.clone(),
    );
    let namespace = release.namespace.as_deref();
    gap.reaching(Reach::mostly_in(namespace))
}

/// The release with each probe in place of its unknown values. There are none if all are known.
fn of(release: &Release, tree: &Tree) -> Vec<Root> {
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

/// Whether a probe gives other workloads, sizes or budgets. One that fails tells nothing, since a chart
/// may well refuse a number for a host name.
pub fn differs(probed: &Reading, usual: &Reading) -> bool {
    probed.input.is_some()
        && probed.gaps().count() <= usual.gaps().count()
        && numbers(probed) != numbers(usual)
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
