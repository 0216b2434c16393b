//! An object's `metadata`.

use super::Type;
use super::field::Field;
use super::problem::Result;
use crate::model::names::{NAME_RULE, NAMESPACE_RULE, is_namespace, is_object_name};
use crate::model::{APPLY_ANNOTATIONS, Annotation, Budget, LOCAL_CONFIG, Labels, Meta, Owner, Str};
use crate::yaml::Value;

pub fn decode(root: &Field, type_meta: Type) -> Result<Meta> {
    let metadata = root.get("metadata");
    let mut meta = identity(root, type_meta)?;
    meta.labels = text_labels(&metadata)?;
    meta.annotations = kept_annotations(&metadata)?;
    meta.uid = metadata.get("uid").text()?.map(Str::from);
    meta.terminating = metadata.get("deletionTimestamp").is_set();
    meta.controller = controller(&metadata)?.map(Box::new);
    Ok(meta)
}

/// Only the name and namespace, both as the API server would accept them.
pub fn identity(root: &Field, type_meta: Type) -> Result<Meta> {
    let Type { api_version, kind } = type_meta;
    let metadata = root.get("metadata");
    let name_field = metadata.get("name");
    let prefix_field = metadata.get("generateName");

    let is_generated =
        !name_field.is_set() && prefix_field.is_set() && matches!(kind, "Job" | "Pod");
    let field = if is_generated {
        prefix_field
    } else {
        name_field
    };
    let name = field.required_text()?;

    // These may have any name that can be part of a URL. That is safe, because unlike a
    // workload's name it never becomes the name of a file.
    let is_lenient = is_generated || matches!(kind, Budget::KIND | "HorizontalPodAutoscaler");
    let is_valid = is_object_name(name) || (is_lenient && is_path_segment(name));
    if !is_valid {
        return Err(field.problem(
            "its name is not one that Kubernetes accepts",
            format!("use {NAME_RULE}"),
        ));
    }

    let namespace = namespace(&metadata)?.map(Str::from);
    let mut meta = Meta::new(api_version, kind, namespace, name, field.place());
    if is_generated {
        meta.name.push('*');
    }
    Ok(meta)
}

/// The namespace of an object that cannot be decoded as a whole, if that much is valid.
pub fn namespace_if_valid<'d>(root: &Field<'d>) -> Option<&'d str> {
    namespace(&root.get("metadata")).ok().flatten()
}

/// Whether an object is in a cluster, or in what kubectl printed of one. A file with a `uid` is only a copy from
/// some earlier day.
pub fn is_from_cluster(root: &Field, meta: &Meta) -> bool {
    meta.place.is_live() || (meta.place.file().is_none() && root.at(&["metadata", "uid"]).is_set())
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

/// The value of the first of these keys that is among the object's labels or annotations.
pub fn owner<'d>(root: &Field<'d>, keys: &[String]) -> Option<&'d str> {
    let maps = ["labels", "annotations"].map(|it| root.at(&["metadata", it]));
    let value_of = |key: &String| {
        let values = maps
            .iter()
            .filter_map(|map| map.find_entry(|it| it == key)?.as_str());
        values.map(str::trim).find(|it| !it.is_empty())
    };
    keys.iter().find_map(value_of)
}

fn is_path_segment(name: &str) -> bool {
    !name.contains(['/', '%']) && name != "." && name != ".."
}

fn namespace<'d>(metadata: &Field<'d>) -> Result<Option<&'d str>> {
    let field = metadata.get("namespace");
    match field.text()? {
        None | Some("") => Ok(None),
        Some(name) if is_namespace(name) => Ok(Some(name)),
        Some(_) => Err(field.problem(
            "its namespace is not one that Kubernetes accepts",
            format!("use {NAMESPACE_RULE}"),
        )),
    }
}

/// An object's own labels only serve to match settings. So they are not validated, and one whose
/// value is not text is skipped instead of making the object unreadable.
fn text_labels(metadata: &Field) -> Result<Labels> {
    let entries = metadata.get("labels").entries()?;
    let pairs = entries
        .iter()
        .filter_map(|label| Some((label.key, label.as_str()?)));
    Ok(pairs.collect())
}

/// pdbops's own annotations, the `ownedBy` that eviction-autoscaler puts on its budgets, and those
/// that keep an object from being applied.
pub fn kept_annotations(metadata: &Field) -> Result<Vec<Annotation>> {
    let mut annotations = Vec::new();
    for field in metadata.get("annotations").entries()? {
        if field.key.starts_with("pdbops.dev/")
            || ["ownedBy", LOCAL_CONFIG].contains(&field.key)
            || APPLY_ANNOTATIONS.contains(&field.key)
        {
            // A value that is not text is a mistake in this object's settings, and hides nothing.
            annotations.push(Annotation {
                key: field.key.into(),
                value: field.as_str().unwrap_or_default().into(),
                place: field.place(),
                defect: field.text().err().map(|problem| Box::new(problem.into())),
            });
        }
    }
    Ok(annotations)
}

fn controller(metadata: &Field) -> Result<Option<Owner>> {
    let owners = metadata.get("ownerReferences").items()?;
    let controller = owners.iter().find(|it| it.get("controller").is_true());
    controller.map(owner_reference).transpose()
}

/// The controller, or else the first of the object's owners.
pub fn any_owner(root: &Field) -> Result<Option<Owner>> {
    let metadata = root.get("metadata");
    let first = metadata
        .get("ownerReferences")
        .items()?
        .first()
        .map(owner_reference);
    Ok(controller(&metadata)?.or(first.transpose()?))
}

fn owner_reference(owner: &Field) -> Result<Owner> {
    Ok(Owner {
        api_version: owner.get("apiVersion").text_or_empty()?.into(),
        kind: owner.get("kind").text_or_empty()?.into(),
        name: owner.get("name").text_or_empty()?.into(),
        uid: owner.get("uid").text_or_empty()?.into(),
    })
}
