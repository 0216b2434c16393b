//! One environment's objects, each once, with every workload's sizes and pods worked out.

mod by_label;
mod duplicates;
mod edits;
mod facts;
mod flagger;
mod holds;
mod operator_budgets;
mod operators;
mod pods;
mod rollouts;
mod sizes;
mod workloads;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use index_vec::IndexVec;

use crate::decode::holds::HoldDefinition;
use crate::model::names::group_of;
use crate::model::{
    Applied, Autoscaler, Budget, Canary, Cause, Declared, EvictionAutoScaler, Fact, Gap, GapKind,
    HoldResource, Meta, Object, OwnedPods, PodTemplate, ProportionalAutoscaler, Reach, RepeatedKey,
    Statement, Str, Subject, Vpa, Workload,
};
use crate::text::words;
pub use by_label::{ByLabel, Scope};
pub use duplicates::Duplicate;
pub use holds::{HeldBy, Holds};
pub use workloads::{WorkloadId, Workloads};

index_vec::define_index_type! {
    /// A budget's position in a list of budgets, such as [`Inventory::budgets`].
    pub struct BudgetId = u32;
}

#[derive(Debug, Default)]
pub struct Inventory {
    /// Everything that makes pods, including the kinds that get no budget.
    pub workloads: Workloads,
    /// Sorted by key.
    pub budgets: IndexVec<BudgetId, Budget>,
    pub holds: Holds,
    pub vpas: Vec<Vpa>,
    pub namespaces: BTreeMap<Str, Meta>,
    /// For each namespace, the first custom resource in it that may make pods.
    pub custom_resources: BTreeMap<Option<Str>, Meta>,
    /// The resources that evidently make pods, by the group and the kind that nothing describes.
    pub unknown_kinds: BTreeMap<(Str, Str), Vec<Meta>>,
    pub duplicates: Vec<Duplicate>,
    pub repeated_keys: Vec<RepeatedKey>,
    pub gaps: Vec<Gap>,
    /// Whether its nodes were read, and there is only one.
    pub has_one_node: bool,
}

/// The objects that go into making the list of workloads, and are not kept afterwards.
#[derive(Default)]
#[expect(
    clippy::vec_box,
    reason = "the most numerous stay in their boxes, to save a copy"
)]
struct WorkloadParts {
    workloads: Vec<Box<Workload>>,
    templates: Vec<PodTemplate>,
    declared: Vec<Declared>,
    autoscalers: Vec<Autoscaler>,
    eviction_autoscalers: Vec<EvictionAutoScaler>,
    proportional: Vec<ProportionalAutoscaler>,
    facts: Vec<Fact>,
    node_names: BTreeSet<Str>,
    canaries: Vec<Canary>,
    /// Those that operators are expected to make.
    expected_budgets: Vec<Budget>,
    pods: Vec<Box<OwnedPods>>,
    hold_resources: Vec<HoldResource>,
}

impl Inventory {
    /// Of two objects with the same key the later one counts, as when kubectl applies both.
    pub fn new(objects: Vec<Object>, holds: &[HoldDefinition]) -> Self {
        let mut inventory = Self::default();
        let mut parts = WorkloadParts::default();
        for object in objects {
            inventory.add(object, &mut parts);
        }

        duplicates::keep_last(&mut parts.workloads, &mut inventory.duplicates);
        duplicates::keep_last(&mut inventory.budgets.raw, &mut inventory.duplicates);
        duplicates::keep_last(&mut parts.autoscalers, &mut inventory.duplicates);
        duplicates::keep_last(&mut parts.declared, &mut inventory.duplicates);
        operators::doubt_patches(&mut parts.declared, &inventory.duplicates);

        let mut workloads = Workloads::new(parts.workloads);
        operators::exempt_those_of_others(&mut workloads);
        rollouts::resolve_templates(&mut workloads, &parts.templates);
        operators::retarget_autoscalers(&mut parts.autoscalers, &parts.declared);
        let stand_ins = operators::add_declared(&mut workloads, parts.declared);
        facts::apply(&mut workloads, &parts.facts);

        let proportional = parts
            .proportional
            .iter()
            .map(|it| facts::as_autoscaler(it, &parts.facts));
        parts.autoscalers.extend(proportional);
        sizes::apply_autoscalers(&mut workloads, &parts.autoscalers);
        sizes::undo_surges(&mut workloads, &parts.eviction_autoscalers);
        flagger::add_primaries(
            &mut workloads,
            &parts.canaries,
            parts.autoscalers,
            &parts.facts,
        );

        let is_staying = |meta: &Meta| !is_being_deleted(meta, &inventory.namespaces);
        workloads.retain(|workload| is_staying(&workload.meta));
        // A budget that is being deleted holds its pods for as long as a finalizer keeps it.
        inventory
            .budgets
            .retain(|budget| !is_in_deleted_namespace(&budget.meta, &inventory.namespaces));
        parts.pods.retain(|pods| is_staying(&pods.meta));

        pods::attach(
            &mut workloads,
            parts.pods.into_iter().map(|it| *it),
            &stand_ins,
        );
        pods::complete_roles(&mut workloads);
        let clashes = operator_budgets::add(
            &mut inventory.budgets.raw,
            parts.expected_budgets,
            &workloads,
        );
        inventory.duplicates.extend(clashes);
        inventory.holds = Holds::new(holds, parts.hold_resources, &mut workloads);
        inventory.workloads = workloads;
        inventory.has_one_node = parts.node_names.len() == 1;
        inventory
    }

    /// One gap for each kind that makes pods which are not known, among the resources that are wanted. It
    /// casts no doubt: an operator's pods have labels of their own.
    pub fn gaps_of_unknown_kinds(&self, is_wanted: impl Fn(&Meta) -> bool) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for ((group, kind), resources) in &self.unknown_kinds {
            let wanted = Vec::from_iter(resources.iter().filter(|meta| is_wanted(meta)));
            let Some(first) = wanted.first() else {
                continue;
            };
            let count = words::count(wanted.len(), "resource");
            let message = format!(
                "the kind {kind} of {group} makes pods that pdbops does not know ({count})"
            );
            let help = "check those pods with `--cluster`, or describe the kind under `kinds` in pdbops.yaml";
            let gap = Gap::not_visible(Cause::UnknownKind, message, help, first.place.clone());
            gaps.push(gap.reaching(Reach::OneValue(first.namespace.clone())));
        }
        gaps
    }

    /// The object's own, or else that of its Namespace.
    pub fn owner_of(&self, meta: &Meta) -> Option<Arc<str>> {
        meta.owner
            .clone()
            .or_else(|| self.owner_of_namespace(meta.namespace()?))
    }

    fn owner_of_namespace(&self, name: &str) -> Option<Arc<str>> {
        self.namespaces.get(name)?.owner.clone()
    }

    /// The same for an object that may not be among the workloads.
    pub fn owner_of_subject(&self, subject: &Subject) -> Option<Arc<str>> {
        match self.workloads.find(subject.key()) {
            Some(id) => self.owner_of(&self.workloads[id].meta),
            None => self.owner_of_namespace(subject.namespace.as_ref()?),
        }
    }

    fn add(&mut self, mut object: Object, parts: &mut WorkloadParts) {
        if let Some(meta) = object.meta_mut()
            && let Some(doubt) = meta.doubt_from_annotations()
        {
            meta.add_doubt(&doubt);
        }
        match object {
            // What its deployer does not keep covers nothing. A generated file still counts as one.
            Object::Budget(budget)
                if matches!(budget.meta.applied(), Applied::Never(_)) && !budget.is_generated() => {
            }
            Object::Workload(workload) => parts.workloads.push(workload),
            Object::PodTemplate(template) => parts.templates.push(*template),
            Object::Declared(declared) => parts.declared.push(*declared),
            Object::Autoscaler(autoscaler) => parts.autoscalers.push(*autoscaler),
            Object::EvictionAutoScaler(scaler) => parts.eviction_autoscalers.push(*scaler),
            Object::Canary(canary) => parts.canaries.push(*canary),
            Object::OwnedPods(pods) => parts.pods.push(pods),
            Object::ProportionalAutoscaler(scaler) => parts.proportional.push(*scaler),
            Object::HoldResource(resource) => parts.hold_resources.push(*resource),
            Object::Fact(fact) if matches!(fact.says, Statement::Node) => {
                parts.node_names.insert(fact.meta.name);
            }
            Object::Fact(fact) => parts.facts.push(*fact),
            Object::Budget(budget) if budget.operator.is_some() => {
                parts.expected_budgets.push(*budget)
            }
            Object::Budget(budget) => {
                self.budgets.push(*budget);
            }
            Object::Live(_) | Object::Tracking(_) => {}
            Object::Vpa(vpa) => self.vpas.push(*vpa),
            Object::Namespace(meta) => self.add_namespace(*meta),
            Object::CustomResource(resource) => {
                let meta = resource.meta;
                if resource.has_unknown_pods {
                    let kind = (group_of(&meta.api_version).into(), meta.kind.clone());
                    self.unknown_kinds
                        .entry(kind)
                        .or_default()
                        .push(meta.clone());
                }
                self.custom_resources
                    .entry(meta.namespace.clone())
                    .or_insert(meta);
            }
            Object::RepeatedKey(key) => self.repeated_keys.push(*key),
            Object::Gap(gap) if gap.kind == GapKind::Irrelevant => {}
            Object::Gap(gap) => self.gaps.push(*gap),
            Object::GitOps(_) => {}
        }
    }

    /// Several apps may each declare the namespace that they share. A setting on any of them holds.
    fn add_namespace(&mut self, mut meta: Meta) {
        if let Some(earlier) = self.namespaces.remove(&meta.name) {
            meta.annotations.splice(..0, earlier.annotations);
            meta.owner = meta.owner.or(earlier.owner);
        }
        self.namespaces.insert(meta.name.clone(), meta);
    }
}

/// Whether the cluster is deleting the object or its namespace.
fn is_being_deleted(meta: &Meta, namespaces: &BTreeMap<Str, Meta>) -> bool {
    (meta.place.is_live() && meta.terminating) || is_in_deleted_namespace(meta, namespaces)
}

fn is_in_deleted_namespace(meta: &Meta, namespaces: &BTreeMap<Str, Meta>) -> bool {
    let namespace = || namespaces.get(meta.namespace()?);
    meta.place.is_live() && namespace().is_some_and(|it| it.terminating)
}
