//! Puts parameters into the templates of an ApplicationSet. Each string and each key of a map is a
//! template by itself, and stays a string.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::Set;
use crate::source::repo::deployers::gaps::template_failed;
use crate::source::repo::programs::OrGap;
use crate::source::repo::render::Dialect;
use crate::yaml::json::{items, map_strings, strings};

/// The template, filled with each set of parameters.
pub fn fill(set: Set, template: &Value, parameters: &[Value]) -> OrGap<Vec<Value>> {
    if !set.is_go() {
        let fill_with = |parameters| map_strings(template, &|text| fill_plain(text, parameters));
        return Ok(parameters.iter().map(fill_with).collect());
    }

    let is_strict =
        items(&set.object.body["goTemplateOptions"]).contains(&"missingkey=error".into());
    let dialect = if is_strict {
        Dialect::StrictArgo
    } else {
        Dialect::Argo
    };
    fill_go(set, dialect, template, parameters)
}

/// The same for a Go template, but `None` if it needs a parameter that some set lacks.
pub fn fill_strictly(set: Set, template: &Value, parameters: &[Value]) -> Option<Vec<Value>> {
    fill_go(set, Dialect::StrictArgo, template, parameters).ok()
}

fn fill_go(
    set: Set,
    dialect: Dialect,
    template: &Value,
    parameters: &[Value],
) -> OrGap<Vec<Value>> {
    let texts: BTreeSet<&str> = strings(template)
        .into_iter()
        .filter(|text| text.contains("{{"))
        .collect();
    let texts = Vec::from_iter(texts);
    let results = set
        .context
        .renderer
        .go_templates
        .render(dialect, &texts, parameters, set.object)
        .map_err(|failure| template_failed(set.object, &failure))?;

    let fill_with = |results: Vec<String>| {
        let by_text: HashMap<&str, String> = texts.iter().copied().zip(results).collect();
        map_strings(template, &|text| {
            by_text.get(text).map_or(text, String::as_str).to_owned()
        })
    };
    Ok(results.into_iter().map(fill_with).collect())
}

/// Without `goTemplate`, the text of a tag is one key, and an unknown tag stays as it is.
fn fill_plain(text: &str, parameters: &Value) -> String {
    let mut pieces = text.split("{{");
    let mut filled = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        if let Some((name, rest)) = piece.split_once("}}")
            && let Some(value) = parameters[name.trim()].as_str()
        {
            filled.extend([value, rest]);
        } else {
            filled.extend(["{{", piece]);
        }
    }
    filled
}

/// What a missing parameter has left in a field that decides what is deployed. A tag among Helm
/// values is fine, since those may hold templates for the chart.
pub fn unfilled_tag(set: Set, name: &str, spec: &Value) -> Option<String> {
    const NO_VALUE: &str = "<no value>";
    let mut deciding = vec![name];
    deciding.extend(strings(&spec["destination"]));
    for source in items(&spec["sources"]).iter().chain([&spec["source"]]) {
        if set.is_go() && strings(source).iter().any(|text| text.contains(NO_VALUE)) {
            return Some(NO_VALUE.to_owned());
        }
        let helm = &source["helm"];
        let fields = [
            &source["path"],
            &source["chart"],
            &source["kustomize"]["replicas"],
            &helm["valueFiles"],
            &helm["releaseName"],
        ];
        deciding.extend(fields.into_iter().flat_map(strings));
    }

    deciding.into_iter().find_map(|text| {
        let tag = &text[text.find("{{").or(text.find(NO_VALUE))?..];
        Some(tag.split_inclusive("}}").next()?.to_owned())
    })
}
