//! One layer of settings: the defaults, a rule, or an object's annotations.

use std::collections::BTreeMap;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::Deserialize;

use super::word::{from_word, word_enum};
use super::{Pattern, Template};
use crate::finding::Rule;
use crate::model::names::{LABEL_RULE, is_label_key, is_label_value};
use crate::model::{Amount, Gap, Limit, Meta, Workload};
use crate::words;

word_enum!(Strategy, "strategy", { Balanced = "balanced", Quorum = "quorum", Surge = "surge" });
word_enum!(Field, "field", { Auto = "auto", MinAvailable = "minAvailable", MaxUnavailable = "maxUnavailable" });

/// The settings, by their annotations' names.
pub const SETTINGS: [&str; 8] =
    ["enabled", "name", "strategy", "tolerate", "field", "min-available", "max-unavailable", "ignore"];

/// Settings for workloads.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Layer {
    /// In a rule: the workloads that it applies to.
    #[serde(rename = "match")]
    pub matcher: Option<Matcher>,
    /// Whether to generate a budget.
    pub enabled: Option<bool>,
    /// A template for the budget's name, over name, kind and namespace.
    pub name: Option<Template>,
    /// How the budget follows from the workload's size.
    pub strategy: Option<Strategy>,
    /// How many pods a drain may take at once, under the balanced strategy.
    pub tolerate: Option<Tolerate>,
    /// Which field a balanced budget uses.
    pub field: Option<Field>,
    /// A fixed minAvailable, in place of any strategy.
    pub min_available: Option<Amount>,
    /// A fixed maxUnavailable, in place of any strategy.
    pub max_unavailable: Option<Amount>,
    /// Rules not to report.
    pub ignore: Option<Vec<Rule>>,
    /// Labels for the generated budget.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// Annotations for the generated budget.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
}

/// Every key that is given must match.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Matcher {
    namespace: Option<Pattern>,
    kind: Option<Pattern>,
    name: Option<Pattern>,
    /// Labels of the workload or of its pods.
    #[serde(default)]
    labels: BTreeMap<String, String>,
}

impl Matcher {
    pub(super) fn matches(&self, meta: &Meta, workload: Option<&Workload>) -> bool {
        let fits = |pattern: &Option<Pattern>, text: &str| {
            pattern.as_ref().is_none_or(|pattern| pattern.matches(text) || pattern.as_str().eq_ignore_ascii_case(text))
        };
        let is = |kind: &str, name: &str| fits(&self.kind, kind) && fits(&self.name, name);
        let has = |(key, value): (&String, &String)| {
            workload
                .map(|workload| &workload.labels)
                .into_iter()
                .chain([&meta.labels])
                .any(|labels| labels.get(key) == Some(value))
        };
        let made_from = workload.and_then(|workload| workload.made_from.as_ref());
        fits(&self.namespace, meta.namespace().unwrap_or_default())
            && (is(&meta.kind, &meta.name) || made_from.is_some_and(|other| is(&other.kind, &other.name)))
            && self.labels.iter().all(has)
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Tolerate(pub Amount);

impl FromStr for Tolerate {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            Ok(amount @ (Amount::Count(1..) | Amount::Percent(1..=99))) => Ok(Self(amount)),
            _ => Err(format!("`{text}` is not a count from 1, or a percentage from 1% to 99%")),
        }
    }
}

from_word!(Tolerate, { "type": ["integer", "string"], "minimum": 1, "pattern": "^([1-9][0-9]*|[1-9][0-9]?%)$" });
from_word!(Amount, { "type": ["integer", "string"], "minimum": 0, "pattern": "^([0-9]+|([0-9]{1,2}|100)%)$" });

impl Layer {
    pub fn from_annotations(meta: &Meta) -> Result<Self, Box<Gap>> {
        let mut layer = Self::default();
        for annotation in &meta.annotations {
            let Some(key) = annotation.key.strip_prefix("pdbops.dev/") else { continue };
            if let Err(problem) = layer.set(key, annotation.value.trim()).and_then(|()| layer.validate()) {
                let message = format!("{}: {}: {problem}", meta.title(), annotation.key);
                let gap = Gap::unreadable(message, "mend or remove the annotation", annotation.place.clone());
                let namespace = if meta.kind == "Namespace" { Some(meta.name.as_str()) } else { meta.namespace() };
                return Err(Box::new(gap.within(namespace)));
            }
        }
        Ok(layer)
    }

    fn set(&mut self, key: &str, text: &str) -> Result<(), String> {
        let flag = || text.parse::<bool>().map_err(|_| format!("`{text}` is neither `true` nor `false`"));
        match key {
            "enabled" => self.enabled = Some(flag()?),
            // Anyone who can deploy can write an annotation, so it gets no loops or calls that could use up memory.
            "name" if text.len() > 1000 || text.contains(['%', '*', '(']) => {
                return Err(
                    "as an annotation, a name may only insert `{{ name }}`, `{{ kind }}` and `{{ namespace }}`"
                        .to_owned(),
                );
            }
            "name" => self.name = Some(text.parse()?),
            "strategy" => self.strategy = Some(text.parse()?),
            "tolerate" => self.tolerate = Some(text.parse()?),
            "field" => self.field = Some(text.parse()?),
            "min-available" => self.min_available = Some(text.parse()?),
            "max-unavailable" => self.max_unavailable = Some(text.parse()?),
            "ignore" => {
                let ids = text.split(',').map(str::trim).filter(|id| !id.is_empty());
                self.ignore = Some(ids.map(str::parse).collect::<Result<_, _>>()?);
            }
            "manage" => drop(flag()?),
            "source" | "workload" => {}
            _ => return Err(words::unknown("annotation", key, SETTINGS.into_iter().chain(["manage"]))),
        }
        Ok(())
    }

    /// Sets a key by its annotation's name, over what the layer holds.
    pub fn override_with(&mut self, key: &str, text: &str) -> Result<(), String> {
        if matches!(key, "min-available" | "max-unavailable") {
            (self.min_available, self.max_unavailable) = (None, None);
        }
        self.set(key, text).and_then(|()| self.validate())
    }

    pub(super) fn validate(&self) -> Result<(), String> {
        if self.min_available.is_some() && self.max_unavailable.is_some() {
            return Err("`maxUnavailable` and `minAvailable` are both set; keep one".to_owned());
        }
        const VARIABLES: [&str; 3] = ["name", "kind", "namespace"];
        if let Some(word) = self.name.as_ref().and_then(|name| crate::template::unknown_variable(&name.0, &VARIABLES)) {
            return Err(words::unknown("variable", &word, VARIABLES));
        }
        for key in self.labels.keys().chain(self.annotations.keys()) {
            if !is_label_key(key) {
                return Err(format!("`{key}` is not a valid key; use {LABEL_RULE}, after an optional `prefix/`"));
            } else if key.starts_with("pdbops.dev/") || key == "app.kubernetes.io/managed-by" {
                return Err(format!("`{key}` is reserved for pdbops"));
            }
        }
        match self.labels.values().find(|value| !is_label_value(value)) {
            Some(value) => Err(format!("`{value}` is not a valid label value; use {LABEL_RULE}")),
            None => Ok(()),
        }
    }

    pub(super) fn limit(&self) -> Option<Limit> {
        self.min_available.map(Limit::MinAvailable).or(self.max_unavailable.map(Limit::MaxUnavailable))
    }
}
