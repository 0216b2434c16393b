//! Argo CD's ApplicationSet, with the generators that need only the repo: lists and git directories.

use std::collections::{BTreeSet, HashMap};

use serde_json::Value;

use super::{Follower, PIPE_HELP, Step, hidden};
use crate::config::Pattern;
use crate::model::{Meta, Pointer};
use crate::paths;
use crate::source::Found;
use crate::source::json::{items, scalar, text};

type Parameters = HashMap<String, String>;

impl Follower<'_> {
    pub(super) fn application_set(&self, pointer: &Pointer) -> Vec<Step> {
        let unseen = |what: &str| Step { cluster: None, found: Found::gap(hidden(pointer, what, PIPE_HELP)) };
        let mut steps = Vec::new();
        for generator in items(&pointer.body["generators"]) {
            let Some(sets) = self.parameters(generator) else {
                steps.push(unseen("uses a generator that the repo alone cannot answer"));
                continue;
            };
            for parameters in sets {
                let template = fill(&pointer.body["template"], &parameters);
                let name = scalar(&template["metadata"]["name"]);
                let spec = &template["spec"];
                let deciding = format!("{name}{}{}{}", spec["source"], spec["sources"], spec["destination"]);
                if deciding.contains("{{") || !pointer.body["templatePatch"].is_null() {
                    steps.push(unseen("has a template that does more than insert parameters"));
                } else {
                    let meta = Meta { kind: "Application".into(), name: name.into(), ..pointer.meta.clone() };
                    steps.push(self.application(&Pointer { meta, body: spec.clone() }));
                }
            }
        }
        steps
    }

    fn parameters(&self, generator: &Value) -> Option<Vec<Parameters>> {
        let (list, git) = (&generator["list"], &generator["git"]);
        if [&generator["selector"], &list["template"], &list["elementsYaml"], &git["template"]]
            .iter()
            .any(|part| !part.is_null())
        {
            return None;
        } else if let Some(elements) = list["elements"].as_array() {
            return Some(elements.iter().map(|element| flatten("", element)).collect());
        }
        let patterns = |excluded: bool| -> Vec<Pattern> {
            let wanted = items(&git["directories"]).iter().filter(|entry| (entry["exclude"] == true) == excluded);
            wanted
                .filter_map(|entry| text(&entry["path"])?.parse().ok())
                .filter(|pattern: &Pattern| !paths::escapes(pattern.as_str()))
                .collect()
        };
        let (included, excluded) = (patterns(false), patterns(true));
        let directories = self.bases.iter().find_map(|base| {
            let found = included
                .iter()
                .flat_map(|pattern| self.reader.expand(base, pattern))
                .filter(|path| self.reader.tree.is_dir(path));
            let inside: BTreeSet<String> =
                found.filter_map(|path| Some(paths::below(base, &path)?.to_owned())).collect();
            Some(inside).filter(|inside| !inside.is_empty())
        })?;
        let kept = directories.iter().filter(|path| !excluded.iter().any(|pattern| pattern.matches(path)));
        Some(kept.map(|path| of_directory(path, git)).collect())
    }
}

fn of_directory(path: &str, git: &Value) -> Parameters {
    let name = paths::file_name(path);
    let normalized = name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-");
    let named =
        [("path", path), ("path.path", path), ("path.basename", name), ("path.basenameNormalized", &normalized)];
    let mut parameters: Parameters =
        named.iter().map(|(key, value)| ((*key).to_owned(), (*value).to_owned())).collect();
    for (index, segment) in path.split('/').enumerate() {
        parameters.extend(
            [format!("path[{index}]"), format!("index .path.segments {index}")].map(|key| (key, segment.to_owned())),
        );
    }
    let values: Vec<_> = flatten("values", &fill(&git["values"], &parameters)).into_iter().collect();
    parameters.extend(values);
    parameters
}

fn flatten(prefix: &str, value: &Value) -> Parameters {
    match value.as_object() {
        Some(fields) => fields
            .iter()
            .flat_map(|(key, field)| flatten(format!("{prefix}.{key}").trim_start_matches('.'), field))
            .collect(),
        None => Parameters::from([(prefix.to_owned(), scalar(value))]),
    }
}

/// Replaces each `{{name}}` or `{{ .name }}` that is a parameter, and leaves the others.
fn fill(template: &Value, parameters: &Parameters) -> Value {
    match template {
        Value::Array(list) => list.iter().map(|item| fill(item, parameters)).collect(),
        Value::Object(fields) => {
            Value::Object(fields.iter().map(|(key, field)| (key.clone(), fill(field, parameters))).collect())
        }
        Value::String(text) => {
            let mut parts = text.split("{{");
            let start = parts.next().unwrap_or_default().to_owned();
            let known = |part| {
                let (name, rest) = str::split_once(part, "}}")?;
                Some(format!("{}{rest}", parameters.get(name.trim().trim_start_matches('.'))?))
            };
            parts.fold(start, |done, part| done + &known(part).unwrap_or_else(|| format!("{{{{{part}"))).into()
        }
        other => other.clone(),
    }
}
