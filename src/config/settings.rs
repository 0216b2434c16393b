//! The settings that hold for one object, and which layer gave each.

use std::collections::BTreeMap;
use std::fmt;

use super::values::Tolerate;
use super::{EnvironmentConfig, Field, Layer, Strategy};
use crate::model::{Amount, Limit, Meta, RuleId, Workload};

/// The layer that a setting comes from. Each overrides those before it, and compares greater.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum SetBy {
    BuiltIn,
    /// The workload's `rollout-group` label.
    Label,
    Defaults,
    EnvironmentDefaults,
    /// The entry under `kinds` that declares the workload.
    Kind,
    /// The index of an entry of the config's `rules`.
    Rule(usize),
    /// The same among its environment's own.
    EnvironmentRule(usize),
    /// An annotation on the object's Namespace.
    Namespace,
    /// An annotation on the object itself.
    Annotation,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Setting<T> {
    pub value: T,
    pub by: SetBy,
}

impl<T> Setting<T> {
    fn built_in(value: T) -> Self {
        Self {
            value,
            by: SetBy::BuiltIn,
        }
    }

    /// Takes the value of a stronger layer, if that has one.
    fn update(&mut self, value: Option<T>, by: SetBy) {
        if let Some(value) = value {
            *self = Self { value, by };
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    pub enabled: Setting<bool>,
    /// The template for the budget's name, if a layer gives one.
    pub name: Setting<Option<String>>,
    pub strategy: Setting<Strategy>,
    /// `None` leaves it to the workload's kind.
    pub tolerate: Setting<Option<Amount>>,
    pub field: Setting<Field>,
    /// A fixed limit, in place of any strategy.
    pub limit: Setting<Option<Limit>>,
    /// Empty if the workload is in none.
    pub group: Setting<String>,
    /// This and the two maps below add up over the layers, instead of being replaced.
    pub ignore: Vec<RuleId>,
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
            group: Setting::built_in(String::new()),
            ignore: Vec::new(),
            labels: BTreeMap::new(),
            annotations: BTreeMap::new(),
        }
    }
}

impl Settings {
    /// The label by which Grafana's rollout-operator joins the zones of one ring.
    pub const ROLLOUT_GROUP: &str = "rollout-group";

    pub fn rollout_group(workload: &Workload) -> Option<&str> {
        let on_pods = workload.labels.get(Self::ROLLOUT_GROUP);
        on_pods.or(workload.meta.labels.get(Self::ROLLOUT_GROUP))
    }

    /// `namespace` and `own` are the annotations of the object's Namespace and of the object.
    pub fn resolve(
        config: EnvironmentConfig,
        meta: &Meta,
        workload: Option<&Workload>,
        namespace: Option<&Layer>,
        own: &Layer,
    ) -> Self {
        let mut settings = Self::default();
        let rollout_group = workload.and_then(Self::rollout_group);
        settings
            .group
            .update(rollout_group.map(str::to_owned), SetBy::Label);

        settings.apply(&config.shared.defaults, SetBy::Defaults);
        if let Some(entry) = config.entry {
            settings.apply(&entry.defaults, SetBy::EnvironmentDefaults);
        }
        if let Some(workload) = workload.filter(|it| !it.kind_settings.is_empty()) {
            settings.apply(&layer_of_kind(workload), SetBy::Kind);
        }
        let own_rules = config.entry.iter().flat_map(|it| &it.rules);
        let shared_rules = config.shared.rules.iter().zip((0..).map(SetBy::Rule));
        for (rule, by) in shared_rules.chain(own_rules.zip((0..).map(SetBy::EnvironmentRule))) {
            let matcher = rule.matcher.as_ref();
            if matcher.is_none_or(|matcher| matcher.matches(meta, workload)) {
                settings.apply(rule, by);
            }
        }
        if let Some(layer) = namespace {
            settings.apply(layer, SetBy::Namespace);
        }
        settings.apply(own, SetBy::Annotation);
        settings
    }

    fn apply(&mut self, layer: &Layer, by: SetBy) {
        let name = layer.name.as_ref().map(|name| name.as_str().to_owned());
        let tolerate = layer.tolerate.map(|Tolerate(amount)| amount);

        self.enabled.update(layer.enabled, by);
        self.name.update(name.map(Some), by);
        self.strategy.update(layer.strategy, by);
        self.tolerate.update(tolerate.map(Some), by);
        self.field.update(layer.field, by);
        self.group.update(layer.group.clone(), by);
        // A strategy and a fixed limit answer the same question, so the stronger layer decides.
        if layer.strategy.is_some() || layer.limit().is_some() {
            self.limit.update(Some(layer.limit()), by);
        }

        self.ignore.extend(layer.ignore.iter().flatten());
        self.labels.extend(layer.labels.clone());
        self.annotations.extend(layer.annotations.clone());
    }

    pub fn uses_namespace(&self) -> bool {
        let Self {
            enabled,
            name,
            strategy,
            tolerate,
            field,
            limit,
            group,
            ..
        } = self;
        [
            enabled.by,
            name.by,
            strategy.by,
            tolerate.by,
            field.by,
            limit.by,
            group.by,
        ]
        .contains(&SetBy::Namespace)
    }

    /// Whether a rule or an annotation asks for a budget, which overrides an exemption.
    pub fn is_requested(&self) -> bool {
        self.enabled.value && self.enabled.by > SetBy::Kind
    }
}

/// A kind may turn a budget off, but not on. A value that a template got wrong is left out.
fn layer_of_kind(workload: &Workload) -> Layer {
    let mut layer = Layer::default();
    for (key, value) in &workload.kind_settings {
        let mut with_it = layer.clone();
        if with_it.override_with(key, value).is_ok() {
            layer = with_it;
        }
    }
    layer.enabled.take_if(|enabled| *enabled);
    layer
}

impl fmt::Display for SetBy {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::BuiltIn => f.write_str("the built-in default"),
            Self::Label => f.write_str("its `rollout-group` label"),
            Self::Defaults => f.write_str("`defaults` in the config"),
            Self::EnvironmentDefaults => f.write_str("its environment's `defaults` in the config"),
            Self::EnvironmentRule(index) => {
                write!(f, "its environment's rule {} in the config", index + 1)
            }
            Self::Kind => f.write_str("the definition of its kind"),
            Self::Rule(index) => write!(f, "rule {} in the config", index + 1),
            Self::Namespace => f.write_str("its Namespace's annotation"),
            Self::Annotation => f.write_str("its annotation"),
        }
    }
}
