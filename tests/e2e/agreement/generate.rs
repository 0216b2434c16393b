//! Generates random namespaces whose workloads and budgets often share labels.

use fastrand::Rng;
use serde_json::{Value, json};

use crate::support::text;

pub const NAMESPACES: usize = 250;

/// An annotation on every pod, which names its workload as "Kind/name".
pub const OWNER_ANNOTATION: &str = "test.example/owner";

const APPS: [&str; 3] = ["a", "b", "c"];

/// The common kinds are repeated, so that they are picked more often.
const KINDS: [&str; 9] = [
    "Deployment",
    "Deployment",
    "Deployment",
    "StatefulSet",
    "StatefulSet",
    "ReplicaSet",
    "ReplicationController",
    "Job",
    "Pod",
];

/// One end of the range of sizes that a workload can have. The real cluster holds a copy of each
/// namespace for each end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Size {
    Min,
    Max,
}

impl Size {
    pub const BOTH: [Self; 2] = [Self::Min, Self::Max];

    /// Its key in a budget's `evictions` in the JSON report.
    pub fn report_key(self) -> &'static str {
        match self {
            Self::Min => "atMin",
            Self::Max => "atMax",
        }
    }

    /// The name of this size's copy of a namespace.
    pub fn namespace(self, original: &str) -> String {
        match self {
            Self::Min => format!("{original}-min"),
            Self::Max => format!("{original}-max"),
        }
    }

    /// The original name and the size of a namespace's copy.
    pub fn split_namespace(copy: &str) -> (&str, Self) {
        match copy.strip_suffix("-min") {
            Some(original) => (original, Self::Min),
            None => (copy.strip_suffix("-max").unwrap(), Self::Max),
        }
    }

    /// The object, moved to this size's copy of its namespace.
    pub fn copy_of(self, object: &Value) -> Value {
        let namespace = self.namespace(&text(&object["metadata"]["namespace"]));
        let mut copy = object.clone();
        copy["metadata"]["namespace"] = namespace.into();
        copy
    }
}

pub fn namespace_name(index: usize) -> String {
    format!("n{index}")
}

pub struct RandomCluster {
    pub workloads: Vec<Workload>,
    /// The hand-written budgets.
    pub budgets: Vec<Value>,
}

impl RandomCluster {
    pub fn generate(seed: u64) -> Self {
        let random = &mut Rng::with_seed(seed);
        let mut workloads = Vec::new();
        let mut budgets = Vec::new();
        for namespace in (0..NAMESPACES).map(namespace_name) {
            for index in 0..random.usize(3..=5) {
                workloads.push(Workload::generate(random, &namespace, &format!("w{index}")));
            }
            for index in 0..pick(random, &[0, 1, 2, 2, 3]) {
                budgets.push(budget(random, &namespace, &format!("b{index}")));
            }
        }
        Self { workloads, budgets }
    }

    /// All of its objects, as one YAML stream.
    pub fn manifests(&self) -> String {
        let mut objects = Vec::new();
        for workload in &self.workloads {
            objects.extend(&workload.hpa);
            objects.push(&workload.object);
        }
        objects.extend(&self.budgets);
        objects
            .iter()
            .map(|object| format!("---\n{object}\n"))
            .collect()
    }
}

/// An object that makes pods, or a bare pod.
pub struct Workload {
    pub object: Value,
    hpa: Option<Value>,
    min_pods: u64,
    max_pods: u64,
}

impl Workload {
    pub fn pods_at(&self, size: Size) -> u64 {
        match size {
            Size::Min => self.min_pods,
            Size::Max => self.max_pods,
        }
    }

    fn generate(random: &mut Rng, namespace: &str, name: &str) -> Self {
        let kind = pick(random, &KINDS);
        let labels = labels(random);
        let mut selector = labels.clone();
        let selector_labels = selector.as_object_mut().unwrap();
        selector_labels.retain(|key, _| key == "app" || random.bool());

        let template = json!({
            "metadata": {
                "labels": labels,
                "annotations": {OWNER_ANNOTATION: format!("{kind}/{name}")},
            },
            "spec": {"containers": [{"name": "app", "image": "app"}]},
        });
        let metadata = json!({
            "name": name,
            "namespace": namespace,
            "annotations": settings(random),
        });
        let replicas = random.u64(1..=3);

        match kind {
            "Pod" => Self::bare_pod(metadata, &template),
            "Job" => Self::job(metadata, template, replicas.min(2)),
            _ => {
                let mut workload = Self::replicated(kind, metadata, template, selector, replicas);
                if random.u8(..5) < 2 {
                    workload.autoscale(random.u64(1..=4), random.u64(4..=6));
                }
                workload
            }
        }
    }

    fn bare_pod(mut metadata: Value, template: &Value) -> Self {
        metadata["labels"] = template["metadata"]["labels"].clone();
        metadata["annotations"] = template["metadata"]["annotations"].clone();
        Self {
            object: object("v1", "Pod", metadata, template["spec"].clone()),
            hpa: None,
            min_pods: 1,
            max_pods: 1,
        }
    }

    fn job(metadata: Value, mut template: Value, parallelism: u64) -> Self {
        template["spec"]["restartPolicy"] = "Never".into();
        let spec = json!({"parallelism": parallelism, "template": template});
        Self {
            object: object("batch/v1", "Job", metadata, spec),
            hpa: None,
            min_pods: 0,
            max_pods: parallelism,
        }
    }

    fn replicated(
        kind: &str,
        metadata: Value,
        mut template: Value,
        mut selector: Value,
        replicas: u64,
    ) -> Self {
        // Two of these with one selector would fight over each other's pods, so each has a label of
        // its own.
        if matches!(kind, "ReplicationController" | "ReplicaSet") {
            selector["set"] = metadata["name"].clone();
            template["metadata"]["labels"]["set"] = metadata["name"].clone();
        }

        let (api_version, selector) = match kind {
            "ReplicationController" => ("v1", selector),
            _ => ("apps/v1", json!({"matchLabels": selector})),
        };
        let mut spec = json!({"replicas": replicas, "selector": selector, "template": template});
        if kind == "StatefulSet" {
            spec["podManagementPolicy"] = "Parallel".into();
        }

        Self {
            object: object(api_version, kind, metadata, spec),
            hpa: None,
            min_pods: replicas,
            max_pods: replicas,
        }
    }

    fn autoscale(&mut self, min_pods: u64, max_pods: u64) {
        let name = &self.object["metadata"]["name"];
        let metadata = json!({"name": name, "namespace": self.object["metadata"]["namespace"]});
        let spec = json!({
            "scaleTargetRef": {"kind": self.object["kind"], "name": name},
            "minReplicas": min_pods,
            "maxReplicas": max_pods,
        });

        self.hpa = Some(object(
            "autoscaling/v2",
            "HorizontalPodAutoscaler",
            metadata,
            spec,
        ));
        self.min_pods = min_pods;
        self.max_pods = max_pods;
    }
}

fn object(api_version: &str, kind: &str, metadata: Value, spec: Value) -> Value {
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": spec})
}

fn pick<T: Copy>(random: &mut Rng, options: &[T]) -> T {
    options[random.usize(..options.len())]
}

fn labels(random: &mut Rng) -> Value {
    let mut labels = json!({"app": pick(random, &APPS)});
    let mut optional_keys = vec!["tier", "version"];
    optional_keys.retain(|_| random.bool());
    for key in optional_keys {
        // Without quotes, YAML would read these as a boolean and a number.
        labels[key] = pick(random, &["on", "1.10"]).into();
    }
    labels
}

/// A workload's pdbops annotations.
fn settings(random: &mut Rng) -> Value {
    let strategy = pick(random, &["balanced", "balanced", "quorum"]);
    let field = pick(random, &["auto", "minAvailable", "maxUnavailable"]);
    json!({"pdbops.dev/strategy": strategy, "pdbops.dev/field": field})
}

fn budget(random: &mut Rng, namespace: &str, name: &str) -> Value {
    let mut spec = json!({"selector": budget_selector(random)});

    let percentages = ["0%", "1%", "25%", "50%", "66%", "67%", "80%", "100%"];
    let amount: Value = if random.bool() {
        random.u8(..5).into()
    } else {
        pick(random, &percentages).into()
    };
    // One budget in 25 sets neither field.
    if random.u8(..25) > 0 {
        spec[pick(random, &["minAvailable", "maxUnavailable"])] = amount;
    }

    let metadata = json!({"name": name, "namespace": namespace});
    object("policy/v1", "PodDisruptionBudget", metadata, spec)
}

/// Some selectors use the labels that controllers add to pods, which no manifest shows.
fn budget_selector(random: &mut Rng) -> Value {
    let expression = |key: &str, operator: &str, values: &[&str]| {
        json!({
            "matchLabels": {},
            "matchExpressions": [{"key": key, "operator": operator, "values": values}],
        })
    };
    let pod_names = ["w0-0", "w0-1", "w1-0", "w1-2"];

    let mut selector = match random.u8(..14) {
        0 => json!({}),
        1 => expression("app", "In", &["a", "b"]),
        2 => expression("tier", "NotIn", &["on"]),
        3 => expression("job-name", "DoesNotExist", &[]),
        4 => expression("pod-template-hash", "Exists", &[]),
        5 => expression("statefulset.kubernetes.io/pod-name", "In", &pod_names),
        6 => expression("apps.kubernetes.io/pod-index", "NotIn", &["0"]),
        7 => json!({"matchLabels": labels(random)}),
        _ => json!({"matchLabels": {"app": pick(random, &APPS)}}),
    };
    // Half of the expressions are combined with a label.
    if selector["matchLabels"] == json!({}) && random.bool() {
        selector["matchLabels"]["app"] = pick(random, &APPS).into();
    }
    selector
}
