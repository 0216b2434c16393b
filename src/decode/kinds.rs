//! The entries of the config's `kinds`, which declare what an operator makes of a custom resource.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::model::names::group_of;
use crate::text::template::Template;

/// The definitions that every config has. Each file holds those of one operator, as YAML.
pub const CATALOGUE: &[&str] = &[
    include_str!("../../templates/kinds/cloudnative-pg.yaml"),
    include_str!("../../templates/kinds/crunchy.yaml"),
    include_str!("../../templates/kinds/dragonfly.yaml"),
    include_str!("../../templates/kinds/eck.yaml"),
    include_str!("../../templates/kinds/envoy-gateway.yaml"),
    include_str!("../../templates/kinds/knative.yaml"),
    include_str!("../../templates/kinds/kruise.yaml"),
    include_str!("../../templates/kinds/leader-worker-set.yaml"),
    include_str!("../../templates/kinds/mariadb.yaml"),
    include_str!("../../templates/kinds/ndbcluster.yaml"),
    include_str!("../../templates/kinds/openshift.yaml"),
    include_str!("../../templates/kinds/opentelemetry.yaml"),
    include_str!("../../templates/kinds/percona.yaml"),
    include_str!("../../templates/kinds/prometheus.yaml"),
    include_str!("../../templates/kinds/rabbitmq.yaml"),
    include_str!("../../templates/kinds/strimzi.yaml"),
    include_str!("../../templates/kinds/victoriametrics.yaml"),
    include_str!("../../templates/kinds/zalando.yaml"),
];

type Templates = BTreeMap<String, Template>;

/// A custom resource that makes pods or budgets. Values are minijinja templates over the resource.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct KindDefinition {
    pub api_version: String,
    pub kind: String,

    /// The resource's name in RBAC, if it is not the usual plural of its kind.
    pub plural: Option<String>,

    /// The field with which its operator makes a budget, if the resource does not tell its pods' labels or
    /// namespace. Then no budget is generated, and from a cluster only the real workloads are read.
    pub add_budget_with: Option<String>,

    /// The workloads that its operator makes.
    #[serde(default)]
    pub pods: Vec<PodsDefinition>,

    /// The budgets that its operator makes.
    #[serde(default)]
    pub budgets: Vec<BudgetDefinition>,

    /// Nobody asked for a kind of the catalogue to be read, so one that cannot be fails no run.
    #[serde(skip)]
    pub is_from_catalogue: bool,
}

/// One workload that an operator makes, or one for each item of a list.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct PodsDefinition {
    /// A list, or a count of up to 1,000. The entry is repeated with each `item` and its `index`.
    pub each: Option<Template>,

    /// More variables, which cannot use each other.
    #[serde(default, rename = "let")]
    pub variables: Templates,

    /// The entry counts only if this is true.
    pub when: Option<Template>,

    /// Its Kind/name. If the resource owns its pods directly, use the resource's own kind.
    pub workload: Template,

    /// True if the real workloads have other names. It then stands for those that have a controller and match its
    /// selector.
    #[serde(default)]
    pub match_by_labels: bool,

    /// How many pods it has, or the fewest. Empty means 1.
    pub replicas: Template,

    /// The most pods that it has, or "unbounded". Empty means `replicas`.
    pub max_replicas: Option<Template>,

    /// The path of the field that sets its size, if `replicas` does not start with that field.
    pub size_at: Option<Template>,

    /// Whether an autoscaler that targets the resource changes this size. Default: if it is the only one.
    pub autoscaled: Option<Template>,

    /// Whether its pods' owner has a scale subresource. Default: true for Kubernetes' own kinds, and if a CRD in the
    /// repo says so.
    pub scale: Option<bool>,

    /// True if each pod has data of its own. It then gets the defaults of a StatefulSet.
    #[serde(default)]
    pub stateful: bool,

    /// The labels that select its pods.
    #[serde(default)]
    pub labels: Templates,

    /// The path of a field with more of its selector, as a label selector or as a plain map.
    pub selector_from: Option<Template>,

    /// Its pods' other labels. Empty ones are left out. These override `podLabelsFrom`, and the selector overrides
    /// both.
    #[serde(default)]
    pub pod_labels: Templates,

    /// The paths of fields with more labels for its pods.
    #[serde(default)]
    pub pod_labels_from: Vec<Template>,

    /// The labels that the operator sets at run time, and that differ between its pods.
    #[serde(default)]
    pub roles: Vec<RoleDefinition>,

    /// Settings, named as in annotations. They override `defaults`, and `rules` override them.
    #[serde(default)]
    pub settings: Templates,

    /// The name of a budget that the operator may make, if the resource does not tell. pdbops avoids that name. From a
    /// repo, it generates a budget only if a rule or an annotation enables it; from a cluster, only while there is
    /// none.
    pub operator_budget: Option<Template>,
}

/// Labels that some of a workload's pods get at run time.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct RoleDefinition {
    pub labels: Templates,

    /// The paths of fields with more of them.
    #[serde(default, rename = "labelsFrom")]
    pub labels_from: Vec<Template>,

    /// How many pods have them. Default: all the rest.
    pub pods: Option<Template>,
}

/// One budget that an operator makes, or one for each item of a list.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct BudgetDefinition {
    /// A list, or a count of up to 1,000. The entry is repeated with each `item` and its `index`.
    pub each: Option<Template>,

    /// More variables, which cannot use each other.
    #[serde(default, rename = "let")]
    pub variables: Templates,

    /// The entry counts only if this is true.
    pub when: Option<Template>,

    pub name: Template,

    /// The labels that it selects.
    #[serde(default)]
    pub labels: Templates,

    /// The path of a field that its selector is copied from.
    pub selector_from: Option<Template>,

    /// The path that its number is copied from: a `minAvailable`, a `maxUnavailable`, or a map with either. If that is
    /// absent, its own `minAvailable`, `maxUnavailable` or `allBut` applies. With no number, there is no budget.
    pub copy: Option<Template>,

    pub min_available: Option<Template>,

    pub max_unavailable: Option<Template>,

    /// Sets `minAvailable` to the number of pods that it selects, from whichever resource, minus this.
    pub all_but: Option<Template>,

    /// The path of the field that a finding points at, if its number is not copied.
    pub at: Option<Template>,

    /// What to change if it blocks drains, or what to know if the operator moves the pods.
    pub help: Option<Template>,

    /// What a person must still do once `--fix` has changed its field.
    pub after_edit: Option<String>,

    /// Whether the operator itself moves a pod that the budget holds, off a node that is drained.
    pub moves_pods: Option<Template>,

    /// The name of a workload that moves such pods, if it is installed.
    pub moved_by: Option<String>,
}

/// The keys that say how often an entry applies, and with which variables.
pub struct Repetition<'a> {
    pub each: Option<&'a Template>,
    pub variables: &'a Templates,
    pub when: Option<&'a Template>,
}

impl KindDefinition {
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }

    /// The version is ignored, so that moving to a new one does not make the budgets vanish.
    pub fn describes(&self, group: &str, kind: &str) -> bool {
        self.kind == kind && self.group() == group
    }
}

impl PodsDefinition {
    pub fn repetition(&self) -> Repetition<'_> {
        Repetition {
            each: self.each.as_ref(),
            variables: &self.variables,
            when: self.when.as_ref(),
        }
    }

    /// All but those of its repetition.
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let optional = [
            &self.max_replicas,
            &self.size_at,
            &self.autoscaled,
            &self.selector_from,
            &self.operator_budget,
        ];
        let maps = [&self.labels, &self.pod_labels, &self.settings]
            .into_iter()
            .chain(self.roles.iter().map(|it| &it.labels));
        [&self.workload, &self.replicas]
            .into_iter()
            .chain(optional.into_iter().flatten())
            .chain(maps.flat_map(BTreeMap::values))
            .chain(&self.pod_labels_from)
            .chain(
                self.roles
                    .iter()
                    .flat_map(|it| it.labels_from.iter().chain(&it.pods)),
            )
    }
}

impl BudgetDefinition {
    pub fn repetition(&self) -> Repetition<'_> {
        Repetition {
            each: self.each.as_ref(),
            variables: &self.variables,
            when: self.when.as_ref(),
        }
    }

    /// All but those of its repetition.
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let optional = [
            &self.selector_from,
            &self.copy,
            &self.min_available,
            &self.max_unavailable,
            &self.all_but,
            &self.at,
            &self.help,
            &self.moves_pods,
        ];
        [&self.name]
            .into_iter()
            .chain(optional.into_iter().flatten())
            .chain(self.labels.values())
    }
}
