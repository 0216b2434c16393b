//! The settings that hold for one object, and which layer gave each.

use std::collections::BTreeMap;
use std::fmt;

use super::{Config, Field, Layer, Strategy};
use crate::finding::Rule;
use crate::model::{Amount, Limit, Meta, Workload};

/// From weakest to strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SetBy {
    BuiltIn,
    Defaults,
    Rule(usize),
    Namespace,
    Annotation,
}

#[derive(Clone, Debug)]
pub struct Setting<T> {
    pub value: T,
    pub by: SetBy,
}

impl<T> Setting<T> {
    fn built_in(value: T) -> Self {
        Self { value, by: SetBy::BuiltIn }
    }

    fn update(&mut self, value: Option<T>, by: SetBy) {
        if let Some(value) = value {
            *self = Self { value, by };
        }
    }
}

#[derive(Clone, Debug)]
pub struct Settings {
    pub enabled: Setting<bool>,
    pub name: Setting<Option<String>>,
    pub strategy: Setting<Strategy>,
    /// `None` leaves it to the workload's kind.
    pub tolerate: Setting<Option<Amount>>,
    pub field: Setting<Field>,
    pub limit: Setting<Option<Limit>>,
    /// From every layer together.
    pub ignore: Vec<Rule>,
    pub labels: BTreeMap<String, String>,
    pub annotations: BTreeMap<String, String>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            enabled: Setting::built_in(true),
            name: Setting::built_in(None),
            strategy: Setting::built_in(Strategy::Balanced),
            tolerate: Setting::built_in(None),
            field: Setting::built_in(Field::Auto),
            limit: Setting::built_in(None),
            ignore: Vec::new(),
            labels: BTreeMap::new(),
            annotations: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// `namespace` and `own` are the annotations of the object's Namespace and of the object.
    pub fn resolve(
        config: &Config,
        meta: &Meta,
        workload: Option<&Workload>,
        namespace: Option<&Layer>,
        own: &Layer,
    ) -> Self {
        let mut settings = Self::default();
        settings.apply(&config.defaults, SetBy::Defaults);
        for (index, rule) in config.rules.iter().enumerate() {
            if rule.matcher.as_ref().is_none_or(|matcher| matcher.matches(meta, workload)) {
                settings.apply(rule, SetBy::Rule(index));
            }
        }
        if let Some(layer) = namespace {
            settings.apply(layer, SetBy::Namespace);
        }
        settings.apply(own, SetBy::Annotation);
        settings
    }

    fn apply(&mut self, layer: &Layer, by: SetBy) {
        self.enabled.update(layer.enabled, by);
        self.name.update(layer.name.as_ref().map(|name| Some(name.0.clone())), by);
        self.strategy.update(layer.strategy, by);
        self.tolerate.update(layer.tolerate.map(|tolerate| Some(tolerate.0)), by);
        self.field.update(layer.field, by);
        self.limit.update(layer.limit().map(Some), by);
        self.ignore.extend(layer.ignore.iter().flatten());
        self.labels.extend(layer.labels.clone());
        self.annotations.extend(layer.annotations.clone());
    }

    /// Whether a rule or an annotation asks for a budget, which overrides an exemption.
    pub fn is_requested(&self) -> bool {
        self.enabled.value && self.enabled.by > SetBy::Defaults
    }
}

impl fmt::Display for SetBy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::BuiltIn => f.write_str("the built-in default"),
            Self::Defaults => f.write_str("`defaults` in the config"),
            Self::Rule(index) => write!(f, "rule {} in the config", index + 1),
            Self::Namespace => f.write_str("its Namespace's annotation"),
            Self::Annotation => f.write_str("its annotation"),
        }
    }
}
