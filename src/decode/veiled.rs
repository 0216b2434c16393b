//! What can still be told of a budget or an autoscaler that holds variables: enough to be in doubt
//! about its workload, and so to neither double its budget nor size one wrongly.

use super::field::Field;
use super::{Type, budget, neighbours};
use crate::model::names::is_namespace;
use crate::model::{Autoscaler, Baseline, Budget, Meta, Object, PolicyApi, Sizes};

pub fn decode(root: &Field, of: Type) -> Option<Object> {
    let text = |key| root.at(&["metadata", key]).text().ok().flatten();
    let place = root.at(&["metadata", "name"]).place();
    let namespace = text("namespace").filter(|name| is_namespace(name)).map(Into::into);
    let meta = Meta::new(of.api_version, of.kind, namespace, text("name")?, place.clone());
    match of.kind {
        Budget::KIND => {
            let selector = budget::selector(&root.at(&["spec", "selector"]))
                .ok()
                .filter(|selector| !selector.terms().is_empty())?;
            Some(Object::Budget(Box::new(Budget {
                is_template: true,
                ..Budget::new(meta, PolicyApi::V1, None, selector)
            })))
        }
        "HorizontalPodAutoscaler" | "ScaledObject" => Some(Object::Autoscaler(Box::new(Autoscaler {
            target: neighbours::target(&root.at(&["spec", "scaleTargetRef"])).ok()?,
            sizes: Sizes::fixed(1),
            baseline: Baseline::Lost("its autoscaler's range holds a variable, and cannot be read"),
            min_at: place.clone(),
            max_at: place,
            meta,
        }))),
        _ => None,
    }
}

/// A Go template as YAML: lines that are only an action are emptied, and other actions become variables.
pub fn without_actions(template: &str) -> String {
    let mask = |line: &str| match (line.find("{{"), line.rfind("}}")) {
        (Some(start), Some(end)) if start < end && line[..start].trim().is_empty() => "\n".to_owned(),
        (Some(start), Some(end)) if start < end => format!("{}${{}}{}\n", &line[..start], &line[end + 2..]),
        _ => format!("{line}\n"),
    };
    template.lines().map(mask).collect()
}
