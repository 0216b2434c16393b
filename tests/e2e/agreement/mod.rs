//! On seeded random namespaces, pdbops' verdicts equal those of the disruption controller and the
//! Eviction API.

mod generate;

use std::collections::{BTreeMap, BTreeSet, HashMap};

use serde_json::{Value, json};

use crate::support::control_plane::ControlPlane;
use crate::support::{Run, Sandbox, list, text};
use generate::{NAMESPACES, OWNER_ANNOTATION, RandomCluster, Size, namespace_name};

/// What `pdbops plan` says about the cluster.
struct Prediction {
    /// The evictions that each budget allows, by "namespace/name".
    evictions: HashMap<String, Value>,
    findings: Vec<Value>,
}

impl Prediction {
    fn of(plan: &Run) -> Self {
        let evictions = plan
            .all("budgets")
            .iter()
            .map(|row| (full_name(row), row["evictions"].clone()))
            .collect();
        Self {
            evictions,
            findings: plan.all("findings"),
        }
    }

    /// Whether any of the rules reports the budget.
    fn reports(&self, budget: &str, rules: &[&str]) -> bool {
        self.findings.iter().any(|finding| {
            full_name(&finding["object"]) == budget
                && rules.iter().any(|rule| finding["rule"] == *rule)
        })
    }

    fn assert_overlaps_are_in(&self, namespaces: &BTreeSet<String>) {
        let mut reported = BTreeSet::new();
        for finding in &self.findings {
            if finding["rule"] == "overlapping-budgets" {
                // A generated budget is never part of an overlap.
                assert!(!text(&finding["message"]).contains("-pdbops"));
                reported.insert(text(&finding["object"]["namespace"]));
            }
        }
        assert_eq!(&reported, namespaces);
    }
}

fn full_name(object: &Value) -> String {
    format!("{}/{}", text(&object["namespace"]), text(&object["name"]))
}

/// A budget in the real cluster, as the disruption controller sees it.
struct LiveBudget {
    /// Its "namespace/name" in the manifests.
    name: String,
    /// The size that the workloads have in its copy of the namespace.
    size: Size,
    allowed: u64,
    pods: Vec<Value>,
    object: Value,
}

impl LiveBudget {
    fn read(plane: &ControlPlane, object: Value) -> Self {
        let live_namespace = text(&object["metadata"]["namespace"]);
        let (namespace, size) = Size::split_namespace(&live_namespace);
        let selector = label_selector_query(&object["spec"]["selector"]);
        let pods = format!("/api/v1/namespaces/{live_namespace}/pods?labelSelector={selector}");

        Self {
            name: format!("{namespace}/{}", text(&object["metadata"]["name"])),
            size,
            allowed: object["status"]["disruptionsAllowed"].as_u64().unwrap(),
            pods: plane.items(&pods),
            object,
        }
    }

    /// The workload that pdbops generated it for; `None` if it is hand-written.
    fn generated_for(&self) -> Option<&str> {
        self.object["metadata"]["annotations"]["pdbops.dev/workload"].as_str()
    }

    fn assert_protects_only(&self, workload: &str) {
        let Self {
            name,
            size,
            allowed,
            ..
        } = self;
        let owners: BTreeSet<String> = self
            .pods
            .iter()
            .map(|pod| text(&pod["metadata"]["annotations"][OWNER_ANNOTATION]))
            .collect();
        assert!(
            owners.iter().eq([workload]) && *allowed > 0,
            "{name} at {size:?} selects {owners:?}, and allows {allowed}"
        );
    }

    /// Whether its status can be compared with the prediction. No Job runs at the minimum size, so
    /// a budget that only a Job's pod breaks has nothing to show there.
    fn is_comparable(&self, prediction: &Prediction) -> bool {
        let lacks_its_job =
            self.size == Size::Min && prediction.reports(&self.name, &["unscalable-pods"]);
        !self.pods.is_empty() && !lacks_its_job
    }

    fn assert_matches(&self, prediction: &Prediction) {
        let Self {
            name,
            size,
            allowed,
            ..
        } = self;
        let predicted = &prediction.evictions[name];
        if !self.is_comparable(prediction) {
            assert!(
                *size == Size::Min || predicted.is_null(),
                "{name} selects nothing, but pdbops says {predicted}"
            );
            return;
        }

        let spec = &self.object["spec"];
        assert_eq!(
            predicted[size.report_key()],
            *allowed,
            "{name} at {size:?}: {spec}"
        );

        let always_blocking = ["blocks-drain", "exceeds-autoscaler-max", "unscalable-pods"];
        let blocks_always = prediction.reports(name, &always_blocking);
        let blocks_at_min = prediction.reports(name, &["blocks-drain-at-min"]);
        let are_jobs = self
            .pods
            .iter()
            .all(|pod| pod["metadata"]["ownerReferences"][0]["kind"] == "Job");
        let is_reported_rightly = match allowed {
            0 if are_jobs && prediction.reports(name, &["delays-drain"]) => !blocks_always,
            0 => blocks_always || blocks_at_min,
            _ => !blocks_always,
        };
        assert!(is_reported_rightly, "{name} allows {allowed} at {size:?}");
    }
}

/// A label selector as the value of the API's `labelSelector` parameter.
fn label_selector_query(selector: &Value) -> String {
    let mut terms = Vec::new();
    for (key, value) in selector["matchLabels"].as_object().into_iter().flatten() {
        terms.push(format!("{key}={}", text(value)));
    }
    for expression in list(&selector["matchExpressions"]) {
        let key = text(&expression["key"]);
        let values: Vec<String> = list(&expression["values"]).iter().map(text).collect();
        terms.push(match expression["operator"].as_str().unwrap() {
            "Exists" => key,
            "DoesNotExist" => format!("!{key}"),
            operator => format!("{key} {} ({})", operator.to_lowercase(), values.join(",")),
        });
    }
    url::form_urlencoded::byte_serialize(terms.join(",").as_bytes()).collect()
}

/// Creates two copies of each namespace, one with every workload at its minimum size and one at its
/// maximum. No HPA controller runs, so the replicas are set here.
fn deploy(plane: &ControlPlane, cluster: &RandomCluster, budgets: &[Value]) {
    let mut pod_count = 0;
    for size in Size::BOTH {
        for index in 0..NAMESPACES {
            let metadata = json!({"name": size.namespace(&namespace_name(index))});
            plane.create(&json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata}));
        }
        for workload in &cluster.workloads {
            let pods = workload.pods_at(size);
            if pods == 0 {
                continue;
            }
            let mut object = size.copy_of(&workload.object);
            if let Some(replicas) = object["spec"].get_mut("replicas") {
                *replicas = pods.into();
            }
            plane.create(&object);
            pod_count += pods;
        }
    }
    plane.run_pods(pod_count as usize);

    for budget in budgets {
        for size in Size::BOTH {
            plane.create(&size.copy_of(budget));
        }
    }
}

#[derive(Default)]
struct Evictions {
    count: usize,
    /// The namespaces of the manifests in which some pod has several budgets.
    overlapping: BTreeSet<String>,
}

/// Asks to evict each pod that has a budget, in a dry run, and checks the Eviction API's answer.
fn evict_all(plane: &ControlPlane, budgets: &[LiveBudget]) -> Evictions {
    let mut budgets_by_pod: BTreeMap<String, Vec<&LiveBudget>> = BTreeMap::new();
    for budget in budgets {
        for pod in &budget.pods {
            budgets_by_pod
                .entry(full_name(&pod["metadata"]))
                .or_default()
                .push(budget);
        }
    }

    let mut evictions = Evictions::default();
    for (pod, budgets) in budgets_by_pod {
        let (namespace, name) = pod.split_once('/').unwrap();
        let eviction = json!({
            "apiVersion": "policy/v1",
            "kind": "Eviction",
            "metadata": {"name": name, "namespace": namespace},
        });
        let path = format!("/api/v1/namespaces/{namespace}/pods/{name}/eviction?dryRun=All");
        let (status, _) = plane.api.send("POST", &path, &eviction);

        let expected = match budgets[..] {
            [budget] if budget.allowed == 0 => 429,
            [_] => 201,
            _ => 500,
        };
        assert_eq!(status, expected, "{pod}");

        evictions.count += 1;
        if status == 500 {
            let (original, _) = Size::split_namespace(namespace);
            evictions.overlapping.insert(original.to_owned());
        }
    }
    evictions
}

#[test]
fn verdicts_agree_with_kubernetes() {
    let seed = std::env::var("PDBOPS_SEED").map_or(1, |seed| seed.parse().unwrap());
    let cluster = RandomCluster::generate(seed);
    let sandbox = Sandbox::with(&[("all.yaml", &cluster.manifests())]);
    let mut budgets = cluster.budgets.clone();
    budgets.extend(sandbox.pdbops("render").ok().documents());
    let prediction = Prediction::of(&sandbox.pdbops("plan --format json").ok());

    let plane = ControlPlane::start("main").with_controllers();
    deploy(&plane, &cluster, &budgets);
    let live_budgets: Vec<LiveBudget> = plane
        .settled_budgets()
        .into_iter()
        .map(|object| LiveBudget::read(&plane, object))
        .collect();

    let mut generated = BTreeSet::new();
    let mut hand_written = BTreeSet::new();
    let mut blocking = BTreeSet::new();
    for budget in &live_budgets {
        if let Some(workload) = budget.generated_for() {
            budget.assert_protects_only(workload);
            generated.insert(&budget.name);
        } else {
            hand_written.insert(&budget.name);
        }

        budget.assert_matches(&prediction);
        if budget.is_comparable(&prediction) && budget.allowed == 0 {
            blocking.insert(&budget.name);
        }
    }

    let evictions = evict_all(&plane, &live_budgets);
    prediction.assert_overlaps_are_in(&evictions.overlapping);

    println!(
        "no disagreement on {} hand-written budgets ({} block; {} namespaces overlap), \
         {} generated ones and {} evictions",
        hand_written.len(),
        blocking.len(),
        evictions.overlapping.len(),
        generated.len(),
        evictions.count
    );
    assert!(hand_written.len() >= 300 && generated.len() >= 300);
}
