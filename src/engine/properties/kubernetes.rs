//! What Kubernetes does with a budget, by the words of its documentation. It shares no code with
//! the engine.

use serde_json::Value;

/// Whether so many evictions leave what the budget asks for.
pub fn is_kept(spec: &Value, pods: u64, evicted: u64) -> bool {
    evicted <= pods
        && count_of(&spec["minAvailable"], pods).is_none_or(|least| pods - evicted >= least)
        && count_of(&spec["maxUnavailable"], pods).is_none_or(|most| evicted <= most)
}

/// A number as it is, or a percentage of `pods`, rounded up.
fn count_of(amount: &Value, pods: u64) -> Option<u64> {
    let Some(text) = amount.as_str() else {
        return amount.as_u64();
    };
    let percent: u64 = text.trim_end_matches('%').parse().unwrap();
    (0..).find(|count| count * 100 >= pods * percent)
}

pub fn selects(budget: &Value, pod_labels: &Value) -> bool {
    let selector = &budget["spec"]["selector"];
    let mut labels = selector["matchLabels"].as_object().into_iter().flatten();
    let mut expressions = selector["matchExpressions"]
        .as_array()
        .into_iter()
        .flatten();

    labels.all(|(key, value)| pod_labels[key] == *value)
        && expressions.all(|expression| holds(expression, pod_labels))
}

fn holds(expression: &Value, pod_labels: &Value) -> bool {
    let value = &pod_labels[expression["key"].as_str().unwrap()];
    let is_listed = expression["values"]
        .as_array()
        .is_some_and(|values| values.contains(value));

    match expression["operator"].as_str().unwrap() {
        "In" => is_listed,
        "NotIn" => !is_listed,
        "Exists" => !value.is_null(),
        _ => value.is_null(),
    }
}

/// The labels that a kind's controller adds to its pods.
pub fn added_labels(kind: &str) -> &'static [&'static str] {
    match kind {
        "Deployment" => &["pod-template-hash"],
        "StatefulSet" => &[
            "controller-revision-hash",
            "apps.kubernetes.io/pod-index",
            "statefulset.kubernetes.io/pod-name",
        ],
        "DaemonSet" => &["controller-revision-hash", "pod-template-generation"],
        "Job" => &[
            "job-name",
            "controller-uid",
            "batch.kubernetes.io/job-name",
            "batch.kubernetes.io/controller-uid",
        ],
        _ => &[],
    }
}
