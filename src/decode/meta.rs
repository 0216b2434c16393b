//! An object's `metadata`.

use super::Type;
use super::field::{Field, Result};
use crate::model::names::{NAME_RULE, NAMESPACE_RULE, is_namespace, is_object_name};
use crate::model::{Annotation, Budget, Meta, Owner, Str};
use crate::yaml::Value;

pub fn decode(root: &Field, of: Type) -> Result<Meta> {
    let metadata = root.get("metadata");
    let mut meta = identity(root, of)?;
    // An object's own labels only serve to match settings, so an odd one is not worth a refusal.
    let labels = metadata.get("labels").entries()?;
    meta.labels = labels.iter().filter_map(|label| Some((label.key, label.text().ok()??))).collect();
    for annotation in metadata.get("annotations").entries()? {
        if annotation.key.starts_with("pdbops.dev/") || annotation.key == "ownedBy" {
            let value = annotation.text()?.unwrap_or_default().into();
            meta.annotations.push(Annotation { key: annotation.key.into(), value, place: annotation.place() });
        }
    }
    meta.uid = metadata.get("uid").text()?.map(Str::from);
    meta.terminating = metadata.get("deletionTimestamp").is_set();
    if let Some(owner) = metadata.get("ownerReferences").items()?.iter().find(|owner| owner.get("controller").is_true())
    {
        let text = |key| Ok(Str::from(owner.get(key).text()?.unwrap_or_default()));
        let owner =
            Owner { api_version: text("apiVersion")?, kind: text("kind")?, name: text("name")?, uid: text("uid")? };
        meta.controller = Some(Box::new(owner));
    }
    Ok(meta)
}

/// Only the name and namespace, both as the API server would accept them.
pub fn identity(root: &Field, of: Type) -> Result<Meta> {
    let metadata = root.get("metadata");
    let (name, generated) = (metadata.get("name"), metadata.get("generateName"));
    let is_generated = !name.is_set() && generated.is_set() && matches!(of.kind, "Job" | "Pod");
    let field = if is_generated { generated } else { name };
    let text = field.required_text()?;
    // These kinds take any name that can stand in a URL; theirs never becomes a file's.
    let is_lenient = is_generated || matches!(of.kind, Budget::KIND | "HorizontalPodAutoscaler");
    if !(is_object_name(text) || is_lenient && !text.contains(['/', '%']) && text != "." && text != "..") {
        return Err(field.problem("its name is not one that Kubernetes accepts", format!("use {NAME_RULE}")));
    }
    let namespace = metadata.get("namespace");
    let namespace = match namespace.text()? {
        None | Some("") => None,
        Some(text) if is_namespace(text) => Some(text.into()),
        Some(_) => {
            return Err(
                namespace.problem("its namespace is not one that Kubernetes accepts", format!("use {NAMESPACE_RULE}"))
            );
        }
    };
    let name = if is_generated { &format!("{text}*") } else { text };
    Ok(Meta::new(of.api_version, of.kind, namespace, name, field.place()))
}

/// Another tool's annotation, as text even where its quotes were forgotten.
pub fn annotation(root: &Field, key: &'static str) -> Option<String> {
    let field = root.at(&["metadata", "annotations", key]);
    match field.value() {
        Value::Null => None,
        Value::Text(text) => Some(text.to_string()),
        _ => Some(field.to_json().to_string()),
    }
}
