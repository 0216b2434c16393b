//! The entries of the config's `holds`, which describe the controllers whose budgets block on purpose.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use super::field::Field;
use super::{Type, meta};
use crate::model::names::group_of;
use crate::model::{HoldResource, Lifts, Object, TurnedOff};
use crate::text::template::{self, Template};
use crate::yaml::json::{merge, nested};

/// The descriptions that every config has. The first that fits a budget counts, so the most general is last.
pub const CATALOGUE: &[&str] = &[
    include_str!("../../templates/kinds/kubevirt.yaml"),
    include_str!("../../templates/kinds/longhorn.yaml"),
    include_str!("../../templates/kinds/rook.yaml"),
    include_str!("../../templates/kinds/run-once.yaml"),
];

/// The variables of a budget's templates, besides the names under `resources`.
pub const BUDGET_VARIABLES: [&str; 8] = [
    "name",
    "ns",
    "labels",
    "owner",
    "minAvailable",
    "maxUnavailable",
    "pods",
    "down",
];

/// A controller that blocks evictions on purpose, and lifts the block when that is safe.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct HoldDefinition {
    /// Its name, for messages. An entry replaces the built-in one of the same name.
    pub controller: String,

    /// The custom resources that its templates read. Each is a list of those in the budget's namespace.
    #[serde(default)]
    pub resources: BTreeMap<String, ResourceDefinition>,

    /// The workloads that it guards, and that get no generated budget.
    #[serde(default)]
    pub pods: Vec<HeldPods>,

    /// Its budgets. The first entry counts whose `name`, `labels`, `owner`, `podsRunOnce` and `when` all fit.
    #[serde(default)]
    pub budgets: Vec<HoldingBudget>,
}

/// A kind of custom resource that tells whether a hold can lift.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct ResourceDefinition {
    pub api_version: String,
    pub kind: String,

    /// The resource's name in RBAC, if it is not the usual plural of its kind.
    pub plural: Option<String>,

    /// Only the resource of this name is kept.
    pub name: Option<String>,

    /// The paths of the fields to keep, besides `metadata.name`.
    #[serde(default)]
    pub fields: Vec<String>,

    /// How to tell that the resource has its controller's budgets turned off.
    pub turned_off: Option<TurnedOffDefinition>,
}

/// A resource for which the controller makes no budget, though it needs one.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TurnedOffDefinition {
    /// A template over the fields that are kept.
    pub when: Template,

    /// The path of the field that a finding points at.
    pub at: String,

    /// What a drain may then do.
    pub risk: String,

    /// What to change.
    pub help: String,
}

/// Some workloads. Each key that is given must fit.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct HeldPods {
    /// Labels of its pods. A `*` in a value stands for any text.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,

    /// Labels of the workload itself.
    #[serde(default)]
    pub workload_labels: BTreeMap<String, String>,

    /// Its namespace.
    pub namespace: Option<String>,
}

/// Some budgets that block on purpose.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, rename_all = "camelCase")]
pub struct HoldingBudget {
    /// Its name. A `*` stands for any text.
    pub name: Option<String>,

    /// Labels that its selector asks for. A `*` in a value stands for any text.
    #[serde(default)]
    pub labels: BTreeMap<String, String>,

    /// The kind that its `ownerReferences` name.
    pub owner: Option<String>,

    /// True if all of its pods must be ones that run once: a Job's, or those whose `restartPolicy` is not `Always`.
    #[serde(default)]
    pub pods_run_once: bool,

    /// A template that must be true.
    pub when: Option<Template>,

    /// What makes the controller let go. A forecast expects a cordon or an eviction to lift it, and stalls otherwise.
    /// `when-healthy` gives no note, and a warning while it blocks.
    pub lifts: Lifts,

    /// The pod label that names a failure domain. Once one pod has gone, the controller lets the others of its domain go too.
    pub domain_label: Option<String>,

    /// Lists of nodes, with spaces between the names and `;` between the lists. It lifts only while each list has a
    /// node that is not cordoned.
    pub needs_nodes: Option<Template>,

    /// Completes "It holds a drain until …".
    pub until: Template,

    /// What to know or do while all is well.
    pub help: Template,

    /// Why it cannot lift yet, which is the warning `blocked-now`.
    pub waiting: Option<TroubleDefinition>,

    /// Why it will never lift, which is the error `blocks-drain`.
    pub stuck: Option<TroubleDefinition>,
}

/// Something that keeps a hold from lifting.
#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct TroubleDefinition {
    /// A clause that can follow "since". If it comes out empty, there is no such trouble.
    pub reason: Template,

    /// What to do about it.
    pub help: Template,
}

impl ResourceDefinition {
    pub fn group(&self) -> &str {
        group_of(&self.api_version)
    }
}

impl HoldingBudget {
    pub fn templates(&self) -> impl Iterator<Item = &Template> {
        let troubles = self.waiting.iter().chain(&self.stuck);
        [&self.until, &self.help]
            .into_iter()
            .chain(&self.when)
            .chain(&self.needs_nodes)
            .chain(troubles.flat_map(|trouble| [&trouble.reason, &trouble.help]))
    }
}

/// Adds what the descriptions of holds want to know of this object.
pub(super) fn add_resources(
    root: &Field,
    type_meta: Type,
    holds: &[HoldDefinition],
    found: &mut Vec<Object>,
) {
    for hold in holds {
        for (variable, wanted) in &hold.resources {
            if wanted.kind == type_meta.kind
                && wanted.group() == type_meta.group()
                && let Some(resource) = resource(root, type_meta, hold, variable, wanted)
            {
                found.push(Object::HoldResource(Box::new(resource)));
            }
        }
    }
}

fn resource(
    root: &Field,
    type_meta: Type,
    hold: &HoldDefinition,
    variable: &str,
    wanted: &ResourceDefinition,
) -> Option<HoldResource> {
    let meta = meta::decode(root, type_meta).ok()?;
    if wanted.name.as_ref().is_some_and(|name| meta.name != name) {
        return None;
    }

    let mut body = json!({"metadata": {"name": meta.name}});
    for path in &wanted.fields {
        let keys = Vec::from_iter(path.split('.'));
        let field = root.at_path(path);
        if field.is_set() {
            merge(&mut body, &nested(&keys, field.to_json()));
        }
    }

    let turned_off = wanted.turned_off.as_ref().filter(|definition| {
        template::evaluate(definition.when.as_str(), &template::context(&body))
            .is_ok_and(|value| template::is_true(&value))
    });
    Some(HoldResource {
        turned_off: turned_off.map(|definition| TurnedOff {
            risk: definition.risk.clone(),
            help: definition.help.clone(),
            place: root.at_path(&definition.at).place_or(&meta.place),
        }),
        controller: hold.controller.as_str().into(),
        variable: variable.into(),
        meta,
        body,
    })
}
