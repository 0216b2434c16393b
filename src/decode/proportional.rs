//! cluster-proportional-autoscaler, which sizes a workload by the cluster's nodes and cores.

use serde_json::Value;

use super::containers::Container;
use super::field::Field;
use super::problem::has_variable;
use crate::model::names::is_namespace;
use crate::model::{Meta, Object, ProportionalAutoscaler, Reference, Sizes, Statement};

const TARGET_KINDS: [&str; 4] = [
    "Deployment",
    "StatefulSet",
    "ReplicaSet",
    "ReplicationController",
];

/// One for each target of the container, which runs in the Deployment `meta`.
pub fn autoscalers(container: &Container, meta: &Meta) -> Vec<Object> {
    let defaults = container
        .flag("default-params")
        .and_then(|it| serde_json::from_str(it).ok());
    let mut all = Vec::new();
    for target in container.flag("target").unwrap_or_default().split(',') {
        let (written, name) = target.trim().split_once('/').unwrap_or_default();
        let Some(kind) = TARGET_KINDS
            .into_iter()
            .find(|it| it.eq_ignore_ascii_case(written))
        else {
            continue;
        };
        all.push(Object::ProportionalAutoscaler(Box::new(
            ProportionalAutoscaler {
                meta: meta.clone(),
                target: Reference {
                    kind: kind.into(),
                    name: name.to_lowercase().into(),
                },
                namespace: container
                    .flag("namespace")
                    .filter(|it| is_namespace(it))
                    .map(Into::into),
                config_map: container.flag("configmap").map(Into::into),
                default_sizes: defaults.as_ref().and_then(sizes),
            },
        )));
    }
    all
}

/// What the `data` of a ConfigMap says, if it is one of these. Parameters that do not parse, as with a
/// variable in them, give no range.
pub fn statement_of(data: &Field) -> Option<Statement> {
    ["linear", "ladder"].into_iter().find_map(|mode| {
        let text = data.get(mode).as_str()?;
        let parameters = serde_json::from_str::<Value>(text)
            .ok()
            .filter(|_| !has_variable(text));
        Some(Statement::ProportionalSizes(
            parameters.and_then(|it| sizes(&serde_json::json!({mode: it}))),
        ))
    })
}

fn sizes(parameters: &Value) -> Option<Sizes> {
    let count = |value: &Value| value.as_u64().and_then(|it| u32::try_from(it).ok());
    if let linear @ Value::Object(_) = &parameters["linear"] {
        // That setting adds a pod once there are two nodes, and with fewer there is no drain.
        let fewest = if linear["preventSinglePointFailure"] == true {
            2
        } else {
            1
        };
        let max = count(&linear["max"])
            .filter(|it| *it > 0)
            .unwrap_or(Sizes::UNBOUNDED)
            .min(Sizes::UNBOUNDED);
        return Some(Sizes {
            min: count(&linear["min"]).unwrap_or(0).max(fewest).min(max),
            max,
        });
    }

    // It takes the larger of what the two ladders give.
    let ladders = ["nodesToReplicas", "coresToReplicas"]
        .into_iter()
        .filter_map(|key| {
            let steps = parameters["ladder"][key]
                .as_array()?
                .iter()
                .filter_map(|step| count(&step[1]));
            Some(Sizes {
                min: steps.clone().min()?,
                max: steps.max()?.min(Sizes::UNBOUNDED),
            })
        });
    ladders
        .reduce(|a, b| Sizes {
            min: a.min.max(b.min),
            max: a.max.max(b.max),
        })
        .filter(|it| it.min <= it.max)
}
