//! A generated budget selects only its own pods and allows a drain, in any namespace of workloads.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use proptest::prelude::*;
use proptest::sample::select;
use proptest::{collection, option};
use serde_json::{Value, json};

use super::kubernetes::{added_labels, is_kept, selects};
use super::runner;
use crate::config::Config;
use crate::decode::Decoder;
use crate::engine::inventory::Inventory;
use crate::engine::plan::manifest;
use crate::engine::{self, Environment, Options};
use crate::model::{KubeVersion, Origin};

type Pairs = BTreeMap<&'static str, &'static str>;

/// An object that makes pods.
#[derive(Clone, Debug)]
struct Maker {
    kind: &'static str,
    labels: Pairs,
    selector: Pairs,
    annotations: Pairs,
    replicas: u64,
    /// How far above `replicas` its autoscaler goes, if it has one.
    growth: Option<u64>,
}

/// There are few labels to choose from, so that selectors often match each other's pods.
fn labels() -> impl Strategy<Value = Pairs> {
    let optional = || option::of(select(&["on", "1.10"][..]));
    let values = (select(&["a", "b"][..]), optional(), optional(), optional());

    values.prop_map(|(app, tier, track, version)| {
        let all = [
            ("app", Some(app)),
            ("tier", tier),
            ("track", track),
            ("version", version),
        ];
        all.into_iter()
            .filter_map(|(key, value)| Some((key, value?)))
            .collect()
    })
}

fn annotations() -> impl Strategy<Value = Pairs> {
    let strategy = select(&["balanced", "balanced", "quorum"][..]);
    let tolerate = select(&["1", "2", "40", "1%", "25%", "50%", "99%"][..]);
    let field = select(&["auto", "minAvailable", "maxUnavailable"][..]);
    let limit = (
        select(&["pdbops.dev/min-available", "pdbops.dev/max-unavailable"][..]),
        select(&["0", "1", "4", "80%", "100%"][..]),
    );

    let values = (
        strategy,
        tolerate,
        field,
        option::weighted(1.0 / 6.0, limit),
    );
    values.prop_map(|(strategy, tolerate, field, limit)| {
        let mut annotations = Pairs::from([
            ("pdbops.dev/strategy", strategy),
            ("pdbops.dev/tolerate", tolerate),
            ("pdbops.dev/field", field),
        ]);
        annotations.extend(limit);
        annotations
    })
}

const KINDS: &[&str] = &[
    "Deployment",
    "Deployment",
    "StatefulSet",
    "ReplicaSet",
    "Job",
    "DaemonSet",
    "Pod",
];

prop_compose! {
    fn maker()(
        kind in select(KINDS),
        labels in labels(),
        selected_keys in proptest::sample::subsequence(&["tier", "track", "version"][..], 0..=3),
        annotations in annotations(),
        replicas in 0..12_u64,
        growth in option::of(1..300_u64),
    ) -> Maker {
        let mut selector = labels.clone();
        selector.retain(|key, _| *key == "app" || selected_keys.contains(key));
        Maker { kind, labels, selector, annotations, replicas, growth }
    }
}

impl Maker {
    fn sizes(&self) -> RangeInclusive<u64> {
        match self.growth {
            Some(growth) => self.replicas.max(1)..=self.replicas + growth,
            None => self.replicas..=self.replicas,
        }
    }

    fn pod_labels(&self, name: &str) -> Value {
        let mut labels = json!(self.labels);
        for key in added_labels(self.kind) {
            labels[key] = name.into();
        }
        labels
    }

    fn objects(&self, name: &str) -> Vec<Value> {
        let api_version = match self.kind {
            "Job" => "batch/v1",
            "Pod" => "v1",
            _ => "apps/v1",
        };
        let mut objects = vec![json!({
            "apiVersion": api_version,
            "kind": self.kind,
            "metadata": {"name": name, "labels": self.labels, "annotations": self.annotations},
            "spec": {
                "replicas": self.replicas,
                "selector": {"matchLabels": self.selector},
                "template": {"metadata": {"labels": self.labels}},
            },
        })];
        if self.growth.is_some() {
            objects.push(json!({
                "apiVersion": "autoscaling/v2",
                "kind": "HorizontalPodAutoscaler",
                "metadata": {"name": name},
                "spec": {
                    "scaleTargetRef": {"kind": self.kind, "name": name},
                    "minReplicas": self.sizes().start(),
                    "maxReplicas": self.sizes().end(),
                },
            }));
        }
        objects
    }
}

fn hand_written_budget(selector: Pairs) -> Value {
    json!({
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"name": "theirs"},
        "spec": {"minAvailable": 1, "selector": {"matchLabels": selector}},
    })
}

fn generate(objects: &[Value]) -> Vec<Value> {
    let text: String = objects
        .iter()
        .map(|object| format!("---\n{object}\n"))
        .collect();
    let environment = Environment {
        name: ".".to_owned(),
        writer: "repo".to_owned(),
        out: "pdbs".to_owned(),
        version: KubeVersion::CURRENT,
        role: crate::model::Role::Deployed,
        is_only_checked: false,
        is_cluster: false,
        search: Default::default(),
        sources_read: 1,
        inventory: Inventory::new(Decoder::new(&[]).stream(&text, Origin::Stdin), &[]),
        stored: BTreeMap::new(),
        reason: None,
        unapplied: Vec::new(),
        is_others: false,
        traced: Default::default(),
    };

    let plan = engine::plan(&environment, &Config::default(), &Options::default());
    assert!(plan.is_complete(), "{:?}", plan.unreadable);
    plan.generated
        .iter()
        .map(|generated| manifest::json(generated))
        .collect()
}

fn check_budget(budget: &Value, makers: &[(String, Maker)], theirs: Option<&Value>) {
    let is_selected = |(name, maker): &&(String, Maker)| selects(budget, &maker.pod_labels(name));
    let selected: Vec<_> = makers.iter().filter(is_selected).collect();
    let [(name, own)] = selected[..] else {
        panic!("{budget} selects {} workloads", selected.len());
    };

    let workload = &budget["metadata"]["annotations"]["pdbops.dev/workload"];
    assert_eq!(*workload, format!("{}/{name}", own.kind));
    assert!(
        !theirs.is_some_and(|theirs| selects(theirs, &own.pod_labels(name))),
        "{budget}"
    );
    assert!(
        own.sizes()
            .all(|size| size == 0 || is_kept(&budget["spec"], size, 1)),
        "{budget}"
    );
}

#[test]
fn no_generated_budget_blocks_or_overlaps_and_order_changes_nothing() {
    let their_budget = option::weighted(1.0 / 3.0, labels().prop_map(hand_written_budget));
    let namespaces = (collection::vec(maker(), 1..7), their_budget, any::<u64>());
    let total = Cell::new(0);

    let result = runner(1200).run(&namespaces, |(makers, theirs, order)| {
        let names = (0..).map(|number| format!("w{number}"));
        let makers: Vec<(String, Maker)> = names.zip(makers).collect();
        let mut objects: Vec<_> = makers
            .iter()
            .flat_map(|(name, it)| it.objects(name))
            .collect();
        objects.extend(theirs.clone());

        let generated = generate(&objects);
        for budget in &generated {
            check_budget(budget, &makers, theirs.as_ref());
        }
        total.set(total.get() + generated.len());

        // With its own output among its input, and in any order, a run says the same.
        objects.extend(generated.clone());
        fastrand::Rng::with_seed(order).shuffle(&mut objects);
        prop_assert_eq!(generate(&objects), generated);
        Ok(())
    });
    result.unwrap();
    assert!(
        total.get() > 1000,
        "only {} budgets were generated",
        total.get()
    );
}
