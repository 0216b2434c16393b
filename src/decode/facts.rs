//! Objects that matter for one thing that they say about others.

use super::field::Field;
use super::{Decoder, Type, containers, meta, proportional};
use crate::model::{Fact, Object, Statement};

/// Adds what the object says, if anything. None of this is worth an error.
pub fn add(root: &Field, type_meta: Type, decoder: &Decoder, found: &mut Vec<Object>) {
    let says = match (type_meta.group(), type_meta.kind) {
        ("scheduling.k8s.io", "PriorityClass") => {
            let value = root.get("value").to_json().as_i64();
            value
                .filter(|it| *it < 0)
                .map(|_| Statement::NegativePriority)
        }
        ("apiextensions.k8s.io", "CustomResourceDefinition") => {
            scale_subresource(&root.get("spec"))
        }
        ("", "Node") => is_running(root, decoder).then_some(Statement::Node),
        ("", "ConfigMap") => proportional::statement_of(&root.get("data")),
        ("apps", "Deployment") => controller_settings(root, type_meta, found),
        _ => None,
    };
    if let Some(says) = says
        && let Ok(meta) = meta::identity(root, type_meta)
    {
        found.push(Object::Fact(Box::new(Fact { meta, says })));
    }
}

/// A repo may have a manifest that labels one node of many, or a copy of one from some earlier day.
fn is_running(node: &Field, decoder: &Decoder) -> bool {
    let place = node.place();
    place.is_live()
        || decoder.is_for_forecast
        || (place.file().is_none() && node.get("status").is_set())
}

fn scale_subresource(spec: &Field) -> Option<Statement> {
    let versions = spec.get("versions").items().ok()?;
    Some(Statement::Scale {
        kind: spec.at(&["names", "kind"]).as_str()?.into(),
        has_scale: versions
            .iter()
            .chain([spec])
            .any(|it| it.at(&["subresources", "scale"]).is_set()),
    })
}

/// Some controllers are set up by their command line, and by no object of their own.
fn controller_settings(
    root: &Field,
    type_meta: Type,
    found: &mut Vec<Object>,
) -> Option<Statement> {
    for container in containers::of(root) {
        if container.runs("cluster-proportional-autoscaler") {
            found.extend(proportional::autoscalers(
                &container,
                &meta::identity(root, type_meta).ok()?,
            ));
        } else if container.image_name == "flagger" {
            let labels = container.flag("selector-labels")?.split(',');
            return Some(Statement::FlaggerLabels(
                labels.map(|it| it.trim().into()).collect(),
            ));
        }
    }
    None
}
