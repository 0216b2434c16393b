//! Seeded properties of the core. Each is checked against a slow, plain reading of what Kubernetes does.

use std::collections::BTreeMap;

use fastrand::Rng;
use serde_json::{Value, json};

use crate::analysis::{Analysis, Options};
use crate::config::Config;
use crate::decode::Decoder;
use crate::environment::Environment;
use crate::evictions::{Block, Load};
use crate::inventory::Inventory;
use crate::model::{Amount, Class, KubeVersion, Labels, Limit, Meta, Origin, Place, Sizes, Workload};
use crate::plan::manifest;

/// Whether so many evictions leave what the budget asks for, by the words of its documentation.
fn is_kept(spec: &Value, pods: u64, evicted: u64) -> bool {
    let rounded_up = |value: &Value| {
        let percent = || value.as_str()?.trim_end_matches('%').parse::<u64>().ok();
        value.as_u64().or_else(|| {
            (0..)
                .find(|count| percent().is_none_or(|percent| count * 100 >= pods * percent))
                .filter(|_| percent().is_some())
        })
    };
    evicted <= pods
        && rounded_up(&spec["minAvailable"]).is_none_or(|least| pods - evicted >= least)
        && rounded_up(&spec["maxUnavailable"]).is_none_or(|most| evicted <= most)
}

#[test]
fn the_closed_form_equals_trying_every_size() {
    let mut random = Rng::with_seed(1);
    for _ in 0..5000 {
        let amount =
            if random.bool() { Amount::Count(random.u32(0..30)) } else { Amount::Percent(random.u32(0..=100)) };
        let limit = if random.bool() { Limit::MinAvailable(amount) } else { Limit::MaxUnavailable(amount) };
        let min = random.u32(0..12);
        let sizes = Sizes { min, max: min + random.u32(0..25) };
        let meta = Meta::new("apps/v1", "Deployment", None, "w", Place::of(Origin::Stdin));
        let workload = Workload::new(meta, Class::Deployment, Labels::default(), sizes);
        let (load, spec) = (Load::on(limit, &workload), json!({limit.field(): amount.to_json()}));
        for size in load.sizes() {
            assert_eq!(
                load.allowed_at(size),
                (1..=size).filter(|&evicted| is_kept(&spec, size, evicted)).count() as u64,
                "{limit} at {size}"
            );
        }
        let blocked: Vec<u64> = match load.block() {
            None => Vec::new(),
            Some(Block::At(runs)) => runs.0.into_iter().flatten().collect(),
            Some(_) => load.sizes().collect(),
        };
        assert_eq!(
            blocked,
            load.sizes().filter(|&size| !is_kept(&spec, size, 1)).collect::<Vec<_>>(),
            "{limit} over {sizes}"
        );
    }
}

/// An object that makes pods, with the labels that its pods will have and its sizes.
struct Maker {
    title: String,
    pod: Value,
    sizes: std::ops::RangeInclusive<u64>,
}

fn pick<'a>(random: &mut Rng, words: &[&'a str]) -> &'a str {
    words[random.usize(..words.len())]
}

fn random_labels(random: &mut Rng) -> Value {
    let mut labels = json!({"app": pick(random, &["a", "b"])});
    for key in ["tier", "track", "version"] {
        if random.bool() {
            labels[key] = pick(random, &["on", "1.10"]).into();
        }
    }
    labels
}

fn random_namespace(random: &mut Rng) -> (Vec<Value>, Vec<Maker>) {
    let (mut objects, mut makers) = (Vec::new(), Vec::new());
    for index in 0..random.usize(1..7) {
        let (name, kind) = (
            format!("w{index}"),
            pick(random, &["Deployment", "Deployment", "StatefulSet", "ReplicaSet", "Job", "DaemonSet", "Pod"]),
        );
        let labels = random_labels(random);
        let mut selector = labels.as_object().unwrap().clone();
        selector.retain(|key, _| key == "app" || random.bool());
        let mut annotations = json!({
            "pdbops.dev/strategy": pick(random, &["balanced", "balanced", "quorum"]),
            "pdbops.dev/tolerate": pick(random, &["1", "2", "40", "1%", "25%", "50%", "99%"]),
            "pdbops.dev/field": pick(random, &["auto", "minAvailable", "maxUnavailable"]),
        });
        if random.u8(..6) == 0 {
            annotations[pick(random, &["pdbops.dev/min-available", "pdbops.dev/max-unavailable"])] =
                pick(random, &["0", "1", "4", "80%", "100%"]).into();
        }
        let replicas = random.u64(0..12);
        let mut sizes = replicas..=replicas;
        if random.bool() {
            sizes = replicas.max(1)..=replicas + random.u64(1..300);
            let spec = json!({"scaleTargetRef": {"kind": kind, "name": name}, "minReplicas": sizes.start(), "maxReplicas": sizes.end()});
            objects.push(json!({"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler", "metadata": {"name": name}, "spec": spec}));
        }
        let (api, added): (_, &[&str]) = match kind {
            "Deployment" => ("apps/v1", &["pod-template-hash"]),
            "StatefulSet" => (
                "apps/v1",
                &["controller-revision-hash", "apps.kubernetes.io/pod-index", "statefulset.kubernetes.io/pod-name"],
            ),
            "DaemonSet" => ("apps/v1", &["controller-revision-hash", "pod-template-generation"]),
            "Job" => (
                "batch/v1",
                &["job-name", "controller-uid", "batch.kubernetes.io/job-name", "batch.kubernetes.io/controller-uid"],
            ),
            "Pod" => ("v1", &[]),
            _ => ("apps/v1", &[]),
        };
        let spec = json!({"replicas": replicas, "selector": {"matchLabels": selector}, "template": {"metadata": {"labels": labels}}});
        objects.push(json!({"apiVersion": api, "kind": kind, "metadata": {"name": name, "labels": labels, "annotations": annotations}, "spec": spec}));
        let mut pod = labels;
        added.iter().for_each(|key| pod[key] = name.clone().into());
        makers.push(Maker { title: format!("{kind}/{name}"), pod, sizes });
    }
    if random.u8(..3) == 0 {
        let spec = json!({"minAvailable": 1, "selector": {"matchLabels": random_labels(random)}});
        objects.push(json!({"apiVersion": "policy/v1", "kind": "PodDisruptionBudget", "metadata": {"name": "theirs"}, "spec": spec}));
    }
    (objects, makers)
}

fn selects(budget: &Value, pod: &Value) -> bool {
    let selector = &budget["spec"]["selector"];
    let holds = |term: &Value| {
        let value = &pod[term["key"].as_str().unwrap()];
        let is_listed = term["values"].as_array().is_some_and(|values| values.contains(value));
        match term["operator"].as_str().unwrap() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            operator => (operator == "Exists") != value.is_null(),
        }
    };
    selector["matchLabels"].as_object().into_iter().flatten().all(|(key, value)| pod[key] == *value)
        && selector["matchExpressions"].as_array().into_iter().flatten().all(holds)
}

fn generate(objects: &[Value]) -> Vec<Value> {
    let (config, options) = (Config::default(), Options::default());
    let text: String = objects.iter().map(|object| format!("---\n{object}\n")).collect();
    let environment = Environment {
        name: ".".to_owned(),
        writer: "repo".to_owned(),
        out: "pdbs".to_owned(),
        version: KubeVersion::CURRENT,
        is_cluster: false,
        inventory: Inventory::new(Decoder { kinds: &[] }.stream(&text, Origin::Stdin)),
        stored: BTreeMap::new(),
        editable: BTreeMap::new(),
    };
    let analysis = Analysis::new(&environment, &config, &options);
    assert!(analysis.is_complete(), "{:?}", analysis.gaps);
    analysis.generated().map(|(_, generated)| manifest::json(generated)).collect()
}

#[test]
fn no_generated_budget_blocks_or_overlaps_and_order_changes_nothing() {
    let (mut random, mut total) = (Rng::with_seed(2), 0);
    for _ in 0..1200 {
        let (mut objects, makers) = random_namespace(&mut random);
        let generated = generate(&objects);
        let theirs = objects.iter().filter(|object| object["kind"] == "PodDisruptionBudget");
        for budget in &generated {
            let selected: Vec<_> = makers.iter().filter(|maker| selects(budget, &maker.pod)).collect();
            let [own] = selected[..] else { panic!("{budget} selects {} of {objects:?}", selected.len()) };
            assert_eq!(budget["metadata"]["annotations"]["pdbops.dev/workload"], own.title);
            assert!(!theirs.clone().any(|other| selects(other, &own.pod)), "{budget}");
            assert!(
                own.sizes.clone().all(|size| size == 0 || is_kept(&budget["spec"], size, 1)),
                "{budget} over {:?}",
                own.sizes
            );
        }
        total += generated.len();
        // With its own output among its input, and in any order, a run says the same.
        objects.extend(generated.clone());
        random.shuffle(&mut objects);
        assert_eq!(generate(&objects), generated);
    }
    assert!(total > 1000, "{total}");
}
