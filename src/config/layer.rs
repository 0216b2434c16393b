//! One layer of settings: the defaults, a rule, or an object's annotations.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::matcher::Matcher;
use super::values::{Field, Strategy, Tolerate};
use crate::model::{Amount, Limit, RuleId};
use crate::text::template::Template;

/// Settings for workloads.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct Layer {
    /// In a rule: the workloads that it applies to. Every key that is given must match.
    #[serde(rename = "match")]
    pub matcher: Option<Matcher>,
    /// Whether to generate a budget.
    pub enabled: Option<bool>,
    /// The budget's name, as a template over `name`, `namespace` and `kind` (in lower case).
    pub name: Option<Template>,
    /// How the budget follows from the workload's size.
    pub strategy: Option<Strategy>,
    /// How many pods a drain may evict at once: a count of 1 or more, or 1% to 99%.
    pub tolerate: Option<Tolerate>,
    /// Which field a balanced budget uses.
    pub field: Option<Field>,
    /// A count or a percentage to write, in place of the strategy's.
    pub min_available: Option<Amount>,
    /// A count or a percentage to write, in place of the strategy's. It and `minAvailable` override each other.
    pub max_unavailable: Option<Amount>,
    /// Workloads of one namespace with the same group share a budget. Empty means none. Default: the `rollout-group`
    /// label.
    pub group: Option<String>,

    /// The ids of rules not to report.
    pub ignore: Option<Vec<RuleId>>,
    /// Labels for the generated budget.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,
    /// Annotations for the generated budget.
    #[serde(default)]
    pub annotations: BTreeMap<String, String>,
}

impl Layer {
    /// The fixed limit, if the layer sets one.
    pub(super) fn limit(&self) -> Option<Limit> {
        self.min_available
            .map(Limit::MinAvailable)
            .or(self.max_unavailable.map(Limit::MaxUnavailable))
    }
}
