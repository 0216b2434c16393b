//! Reads a layer of settings from an object's `pdbops.dev/` annotations.

use super::Layer;
use crate::model::{Annotation, Cause, Defect, Gap, Meta, Reach, RuleId};
use crate::text::template::Template;
use crate::text::words;

pub(super) const PREFIX: &str = "pdbops.dev/";

/// The settings, by the names of their annotations without the prefix.
pub const SETTINGS: [&str; 9] = [
    "enabled",
    "name",
    "strategy",
    "tolerate",
    "field",
    "min-available",
    "max-unavailable",
    "group",
    "ignore",
];

const MAX_NAME_TEMPLATE_LENGTH: usize = 1000;

impl Layer {
    /// The error is a gap at the first annotation that is not valid.
    pub fn from_annotations(meta: &Meta) -> Result<Self, Box<Gap>> {
        let mut layer = Self::default();
        for annotation in &meta.annotations {
            let Some(key) = annotation.key.strip_prefix(PREFIX) else {
                continue;
            };
            if let Some(Defect { problem, help, .. }) = annotation.defect.as_deref() {
                return Err(invalid_annotation(meta, annotation, problem, help));
            }
            if let Err(problem) = layer.set(key, annotation.value.trim()) {
                let problem = format!("{}: {problem}", annotation.key);
                let help = "fix or remove the annotation";
                return Err(invalid_annotation(meta, annotation, &problem, help));
            }
        }
        Ok(layer)
    }

    /// Sets a key by its annotation's name. A fixed limit replaces the one that the layer has,
    /// whichever of the two fields that uses.
    pub fn override_with(&mut self, key: &str, text: &str) -> Result<(), String> {
        if matches!(key, "min-available" | "max-unavailable") {
            self.min_available = None;
            self.max_unavailable = None;
        }
        self.set(key, text)
    }

    /// Sets a key by its annotation's name, and checks that the layer is still valid.
    fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        match key {
            "enabled" => self.enabled = Some(parse_bool(text)?),
            "name" => self.name = Some(parse_name_template(text)?),
            "strategy" => self.strategy = Some(text.parse()?),
            "tolerate" => self.tolerate = Some(text.parse()?),
            "field" => self.field = Some(text.parse()?),
            "min-available" => self.min_available = Some(text.parse()?),
            "max-unavailable" => self.max_unavailable = Some(text.parse()?),
            "group" => self.group = Some(text.to_owned()),
            "ignore" => self.ignore = Some(parse_rule_ids(text)?),
            // This is not a setting. `Budget::is_managed` reads it, and here it is only checked.
            "manage" => {
                parse_bool(text)?;
            }
            // pdbops itself puts these on the budgets that it generates.
            "source" | "workload" => {}
            _ => {
                let known = SETTINGS.into_iter().chain(["manage"]);
                return Err(words::unknown("annotation", key, known));
            }
        }
        self.validate()
    }
}

fn parse_bool(text: &str) -> Result<bool, String> {
    text.parse()
        .map_err(|_| format!("`{text}` is neither `true` nor `false`"))
}

/// Anyone who can deploy can write an annotation, so this template may have no loop, repetition or
/// call, any of which could use up memory.
fn parse_name_template(text: &str) -> Result<Template, String> {
    if text.len() > MAX_NAME_TEMPLATE_LENGTH || text.contains(['%', '*', '(']) {
        let message = "as an annotation, a name may only insert \
                       `{{ name }}`, `{{ kind }}` and `{{ namespace }}`";
        return Err(message.to_owned());
    }
    text.parse()
}

fn parse_rule_ids(text: &str) -> Result<Vec<RuleId>, String> {
    text.split(',')
        .map(str::trim)
        .filter(|id| !id.is_empty())
        .map(str::parse)
        .collect()
}

fn invalid_annotation(meta: &Meta, annotation: &Annotation, problem: &str, help: &str) -> Box<Gap> {
    let namespace = if meta.kind == "Namespace" {
        Some(meta.name.clone())
    } else {
        meta.namespace.clone()
    };
    let message = format!("{}: {problem}", meta.title());
    let gap = Gap::unreadable(
        Cause::InvalidSetting,
        message,
        help,
        annotation.place.clone(),
    );
    Box::new(gap.reaching(Reach::OneValue(namespace)))
}
