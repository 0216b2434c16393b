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
    /// Workloads of one namespace with the same group share one budget. Empty means none.
    pub group: Option<String>,

    /// Rules not to report.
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
