//! Custom resources that are declared to make pods.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use super::Template;

pub(super) const BUILT_IN: [&str; 1] = [include_str!("../../templates/kinds/ndbcluster.yaml")];

/// A custom resource that makes pods.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct KindDefinition {
    pub api_version: String,
    pub kind: String,
    /// The resource's name in RBAC, if it is not the usual plural of its kind.
    pub plural: Option<String>,
    /// The workloads that its operator makes. Values are minijinja templates over the resource.
    pub pods: Vec<PodsDefinition>,
}

/// One workload that an operator makes.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PodsDefinition {
    /// Its kind and name, as Kind/name.
    pub workload: Template,
    /// How many pods it has. Empty means 1.
    pub replicas: Template,
    /// The labels that select its pods.
    pub labels: BTreeMap<String, Template>,
    /// The name of a budget that the operator may make for it.
    pub operator_budget: Option<Template>,
}

impl KindDefinition {
    pub fn group(&self) -> &str {
        crate::model::names::group_of(&self.api_version)
    }

    /// Any version of the kind is taken, so that a new one does not make its budgets vanish.
    pub fn describes(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group
    }
}
