//! Workloads that another controller makes, borrows or copies, so that each gets exactly one budget.

use std::collections::HashSet;

use super::{find, sort, targets};
use crate::model::{Autoscaler, Canary, Declared, Exemption, Labels, Meta, Reference, Selector, Sizes, Test, Workload};

/// Flagger selects on the first of these that its target's selector has.
const FLAGGER_LABELS: [&str; 3] = ["app", "name", "app.kubernetes.io/name"];

#[derive(Default)]
pub(super) struct Operators {
    pub borrowers: Vec<(Meta, Reference)>,
    pub templates: Vec<(Meta, Labels)>,
    pub declared: Vec<Declared>,
    pub canaries: Vec<Canary>,
}

impl Operators {
    /// Exempts what is not ours to protect, lends Rollouts their templates, and adds the declared workloads.
    pub fn declare(&mut self, workloads: &mut Vec<Workload>, autoscalers: &mut [Autoscaler]) {
        workloads.iter_mut().for_each(|workload| workload.exemption = exemption(workload));
        for (rollout, lender) in &self.borrowers {
            self.lend(workloads, rollout, lender);
        }
        // An autoscaler may aim at the custom resource, where that stands for one workload.
        for scaler in autoscalers {
            let mut made = self.declared.iter().filter(|one| {
                one.workload.made_from.as_deref() == Some(&scaler.target)
                    && one.workload.meta.namespace == scaler.meta.namespace
            });
            if let (Some(only), None) = (made.next(), made.next()) {
                scaler.target =
                    Reference { kind: only.workload.meta.kind.clone(), name: only.workload.meta.name.clone() };
            }
        }
        let mut unseen = Vec::new();
        let mut taken = HashSet::new();
        for Declared { mut workload, operator_budget } in self.declared.drain(..).rev() {
            let meta = &workload.meta;
            if !taken.insert((meta.namespace.clone(), meta.kind.clone(), meta.name.clone())) {
                continue;
            }
            workload.exemption = exemption(&workload).or(operator_budget.map(Exemption::OperatorBudget));
            match find(workloads, workload.meta.key()).map(|index| &mut workloads[index]) {
                Some(seen) => {
                    inherit_settings(seen, &workload);
                    (seen.sizes, seen.replicas_at, seen.exemption) =
                        (workload.sizes, workload.replicas_at, workload.exemption);
                }
                None => unseen.push(workload),
            }
        }
        add(workloads, unseen);
    }

    fn lend(&self, workloads: &mut [Workload], rollout: &Meta, lender: &Reference) {
        let Some(borrower) = find(workloads, rollout.key()) else { return };
        let key = rollout.key_of(lender);
        let (labels, selector) = match find(workloads, key).map(|index| &mut workloads[index]) {
            Some(lender) => {
                lender.exemption = Some(Exemption::LendsTo(rollout.title()));
                (Some(lender.labels.clone()), lender.selector.clone())
            }
            None => (
                self.templates.iter().find(|(meta, _)| meta.key() == key).map(|(_, labels)| labels.clone()),
                Selector::default(),
            ),
        };
        let borrower = &mut workloads[borrower];
        if borrower.selector.terms().is_empty() {
            borrower.selector = selector;
        }
        match labels.filter(|_| !borrower.selector.terms().is_empty()) {
            Some(labels) => borrower.labels = labels,
            None => {
                borrower.labels = required_labels(&borrower.selector);
                borrower.exemption = Some(Exemption::NoTemplate(format!("{} {}", lender.kind, lender.name)));
            }
        }
    }

    /// Flagger runs a Canary's pods in a copy named `-primary`, and idles the original.
    pub fn promote_canaries(&self, workloads: &mut Vec<Workload>) {
        let mut unseen = Vec::new();
        for canary in self.canaries.iter().filter(|canary| canary.target.kind == "Deployment") {
            let [index] = targets(workloads, canary.meta.key_of(&canary.target))[..] else { continue };
            let Some(primary) = primary_of(&workloads[index], canary) else { continue };
            workloads[index].sizes.min = 0;
            workloads[index].exemption = Some(Exemption::IdlesFor(primary.meta.title()));
            match find(workloads, primary.meta.key()).map(|index| &mut workloads[index]) {
                Some(seen) => {
                    inherit_settings(seen, &primary);
                    seen.exemption = primary.exemption;
                }
                None if !canary.meta.place.is_live() => unseen.push(primary),
                None => {}
            }
        }
        add(workloads, unseen);
    }
}

fn add(workloads: &mut Vec<Workload>, mut more: Vec<Workload>) {
    if !more.is_empty() {
        workloads.append(&mut more);
        sort(workloads);
        workloads.dedup_by(|a, b| a.meta.key() == b.meta.key() && a.class.takes_budget());
    }
}

fn exemption(workload: &Workload) -> Option<Exemption> {
    let meta = &workload.meta;
    let is_custom = |api_version: &str| crate::model::names::group_of(api_version).contains('.');
    match &meta.controller {
        _ if meta.place.is_live() && meta.namespace() == Some("kube-system") => Some(Exemption::System),
        Some(owner) if meta.kind == "ReplicaSet" || (meta.place.is_live() && is_custom(&owner.api_version)) => {
            Some(Exemption::Controlled(format!("{} {}", owner.kind, owner.name).into()))
        }
        _ => None,
    }
}

/// The workload's own annotations still win.
fn inherit_settings(workload: &mut Workload, from: &Workload) {
    workload.made_from.clone_from(&from.made_from);
    let (meta, from) = (&mut workload.meta, &from.meta);
    let inherited = from.annotations.iter().filter(|annotation| meta.annotation(&annotation.key).is_none());
    meta.annotations.extend(inherited.cloned().collect::<Vec<_>>());
}

fn required_labels(selector: &Selector) -> Labels {
    let pairs = selector.terms().iter().filter_map(|term| match &term.test {
        Test::Equals(value) => Some((term.key.clone(), value.clone())),
        _ => None,
    });
    pairs.collect()
}

fn primary_of(original: &Workload, canary: &Canary) -> Option<Workload> {
    let required = required_labels(&original.selector);
    let (key, value) = FLAGGER_LABELS.iter().find_map(|key| Some((*key, format!("{}-primary", required.get(key)?))))?;
    let mut primary = Workload { made_from: Some(Box::new(canary.target.clone())), ..original.clone() };
    primary.meta.name = format!("{}-primary", original.meta.name).into();
    primary.labels.set(key, &value);
    primary.selector = Selector::of(&[(key, value)].into_iter().collect());
    let min = canary.primary_min.unwrap_or(original.sizes.min);
    primary.sizes = Sizes { min, max: canary.primary_max.unwrap_or(original.sizes.max).max(min) };
    Some(primary)
}
