//! One environment's objects, each once, with every workload's sizes and pods worked out.

mod operators;
mod pods;
mod sizes;

use std::collections::BTreeMap;

use crate::model::{Autoscaler, Budget, Gap, Key, Meta, Object, Place, Str, Vpa, Workload};

/// An object that is defined twice, differently.
#[derive(Debug)]
pub struct Duplicate {
    pub kept: Meta,
    pub earlier: Place,
}

#[derive(Debug)]
pub struct RepeatedKey {
    /// The object, placed at the key.
    pub meta: Meta,
    pub key: Str,
    pub by_merge: bool,
}

#[derive(Debug, Default)]
pub struct Inventory {
    /// Everything that makes pods, sorted by key, so that a namespace is one run of them.
    pub workloads: Vec<Workload>,
    pub budgets: Vec<Budget>,
    pub vpas: Vec<Vpa>,
    pub namespaces: BTreeMap<Str, Meta>,
    /// For each namespace, a custom resource in it that may make pods.
    pub customs: BTreeMap<Option<Str>, Meta>,
    pub duplicates: Vec<Duplicate>,
    pub repeated_keys: Vec<RepeatedKey>,
    pub gaps: Vec<Gap>,
}

impl Inventory {
    /// Of two objects with one key the later counts, as when kubectl applies both.
    pub fn new(objects: Vec<Object>) -> Self {
        let mut this = Self::default();
        let mut operators = operators::Operators::default();
        let (mut autoscalers, mut surges, mut pods) = (Vec::new(), Vec::new(), Vec::new());
        for object in objects {
            match object {
                Object::Workload(workload) => this.workloads.push(*workload),
                Object::Borrower(workload, lender) => {
                    operators.borrowers.push((workload.meta.clone(), lender));
                    this.workloads.push(*workload);
                }
                Object::Template(meta, labels) => operators.templates.push((*meta, labels)),
                Object::Declared(declared) => operators.declared.push(*declared),
                Object::Canary(canary) => operators.canaries.push(*canary),
                Object::Budget(budget) => this.budgets.push(*budget),
                Object::Autoscaler(scaler) => autoscalers.push(*scaler),
                Object::SurgeRecord(meta, target, size) => surges.push((meta.namespace, target, size)),
                Object::Vpa(vpa) => this.vpas.push(*vpa),
                Object::Namespace(mut meta) => {
                    // Several apps may each declare their shared namespace; a setting on any of them holds.
                    let earlier = this.namespaces.remove(&meta.name).map(|earlier| earlier.annotations);
                    meta.annotations.splice(..0, earlier.unwrap_or_default());
                    this.namespaces.insert(meta.name.clone(), *meta);
                }
                Object::OwnedPods(meta, count) => pods.push((*meta, count)),
                Object::Custom(meta) => drop(this.customs.entry(meta.namespace.clone()).or_insert(*meta)),
                Object::RepeatedKey(meta, key, by_merge) => {
                    this.repeated_keys.push(RepeatedKey { meta: *meta, key, by_merge })
                }
                Object::Gap(gap) => this.gaps.push(*gap),
                Object::Pointer(_) => {}
            }
        }
        keep_last(&mut this.workloads, &mut this.duplicates);
        keep_last(&mut this.budgets, &mut this.duplicates);
        keep_last(&mut autoscalers, &mut this.duplicates);

        operators.declare(&mut this.workloads, &mut autoscalers);
        sizes::apply(&mut this.workloads, &autoscalers, &surges);
        operators.promote_canaries(&mut this.workloads);
        let is_gone = |meta: &Meta| {
            let namespace = meta.namespace().and_then(|name| this.namespaces.get(name));
            meta.place.is_live() && (meta.terminating || namespace.is_some_and(|namespace| namespace.terminating))
        };
        this.workloads.retain(|workload| !is_gone(&workload.meta));
        this.budgets.retain(|budget| !is_gone(&budget.meta));
        pods.retain(|(meta, _)| !is_gone(meta));
        pods::attach(&mut this.workloads, pods);
        this
    }

    pub fn find(&self, key: Key) -> Option<usize> {
        find(&self.workloads, key)
    }

    /// The workloads that a reference from this namespace may mean: the one there, or else those
    /// of that name for which one side's namespace is unset.
    pub fn targets(&self, key: Key) -> Vec<usize> {
        targets(&self.workloads, key)
    }
}

fn find(workloads: &[Workload], key: Key) -> Option<usize> {
    workloads.binary_search_by(|workload| workload.meta.key().cmp(&key)).ok()
}

fn targets(workloads: &[Workload], key @ (namespace, name, kind): Key) -> Vec<usize> {
    if let Some(index) = find(workloads, key).or_else(|| find(workloads, (None, name, kind))) {
        return vec![index];
    }
    let (mut found, mut next) = (Vec::new(), 0);
    while let (None, Some(first)) = (namespace, workloads.get(next)) {
        found.extend(find(workloads, (first.meta.namespace(), name, kind)));
        next = workloads.partition_point(|workload| workload.meta.namespace <= first.meta.namespace);
    }
    found
}

fn sort(workloads: &mut [Workload]) {
    workloads.sort_by(|a, b| a.meta.key().cmp(&b.meta.key()));
}

trait Defined {
    fn meta(&self) -> &Meta;
    fn agrees_with(&self, other: &Self) -> bool;

    /// Objects of one key are still two if this differs.
    fn writer(&self) -> Option<&str> {
        None
    }
}

fn keep_last<T: Defined>(objects: &mut Vec<T>, duplicates: &mut Vec<Duplicate>) {
    objects.sort_by(|a, b| (a.meta().key(), a.writer()).cmp(&(b.meta().key(), b.writer())));
    objects.dedup_by(|later, kept| {
        let is_generated_name = later.meta().name.ends_with('*');
        if (later.meta().key(), later.writer()) != (kept.meta().key(), kept.writer()) || is_generated_name {
            return false;
        }
        // A file and its copy in a cluster, or two states of a generated budget, are not two definitions.
        if !later.agrees_with(kept) && later.writer().is_none() && !later.meta().place.is_live() {
            duplicates.push(Duplicate { kept: later.meta().clone(), earlier: kept.meta().place.clone() });
        }
        std::mem::swap(later, kept);
        true
    });
}

impl Defined for Workload {
    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn agrees_with(&self, other: &Self) -> bool {
        let settings =
            |meta: &Meta| meta.annotations.iter().map(|a| (a.key.clone(), a.value.clone())).collect::<BTreeMap<_, _>>();
        (self.sizes, &self.selector, &self.labels) == (other.sizes, &other.selector, &other.labels)
            && settings(&self.meta) == settings(&other.meta)
    }
}

impl Defined for Budget {
    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn agrees_with(&self, other: &Self) -> bool {
        self.same_spec(other) && self.api == other.api
    }

    fn writer(&self) -> Option<&str> {
        self.writer.as_deref()
    }
}

impl Defined for Autoscaler {
    fn meta(&self) -> &Meta {
        &self.meta
    }

    fn agrees_with(&self, other: &Self) -> bool {
        (self.sizes, &self.target) == (other.sizes, &other.target)
    }
}
