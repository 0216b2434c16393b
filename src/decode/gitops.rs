//! Flux and Argo CD objects, whose bodies are kept as JSON for a source to follow.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Map, Value};

use super::field::Field;
use super::problem::Result;
use super::{Type, meta, typos};
use crate::model::{ARGO_SECRET_TYPE, GitOpsObject, Meta, Object};

/// An object that deploys others, such as a HelmRelease or an Application.
pub fn deployer(root: &Field, type_meta: Type) -> Result<Object> {
    // Only the options of these are known.
    if type_meta.group() == "argoproj.io" || type_meta.group().ends_with(".toolkit.fluxcd.io") {
        typos::refuse_misspelt_options(root)?;
    }
    let meta = Meta {
        annotations: meta::kept_annotations(&root.get("metadata"))?,
        ..meta::identity(root, type_meta)?
    };
    Ok(Object::GitOps(
        GitOpsObject::new(meta, root.get("spec").to_json()).into(),
    ))
}

/// A Flux source, a ConfigMap or a Secret, which a deployer may refer to. It deploys nothing itself,
/// so one with an invalid name is left out, and is not a problem.
pub fn deployer_input(root: &Field, type_meta: Type) -> Option<Object> {
    let body = match type_meta.kind {
        "ConfigMap" | "Secret" => data_body(
            data(root, type_meta),
            root.at(&["metadata", "labels"]).to_json(),
            root.at(&["metadata", "annotations"]).to_json(),
        ),
        _ if root.get("sops").is_set() => return None,
        _ => root.get("spec").to_json(),
    };
    let meta = meta::identity(root, type_meta).ok()?;
    Some(Object::GitOps(GitOpsObject::new(meta, body).into()))
}

/// The Secret that a SealedSecret or an ExternalSecret makes, if it registers a cluster with Argo CD.
pub fn cluster_secret(root: &Field, type_meta: Type) -> Option<Object> {
    let template = match type_meta.kind {
        "SealedSecret" => root.at(&["spec", "template"]),
        _ => root.at(&["spec", "target", "template"]),
    };
    let [labels, annotations] =
        ["labels", "annotations"].map(|key| template.at(&["metadata", key]).to_json());
    if labels[ARGO_SECRET_TYPE] != "cluster" {
        return None;
    }

    let mut data = data(&template, type_meta);
    data.retain(|_, value| value.as_str().is_some_and(|text| !text.contains("{{")));
    let meta = Meta {
        kind: "Secret".into(),
        ..meta::identity(root, type_meta).ok()?
    };
    Some(Object::GitOps(
        GitOpsObject::new(meta, data_body(data, labels, annotations)).into(),
    ))
}

/// What is kept of a ConfigMap or Secret.
fn data_body(data: Map<String, Value>, labels: Value, annotations: Value) -> Value {
    Value::from_iter([
        ("data", data.into()),
        ("labels", labels),
        ("annotations", annotations),
    ])
}

/// Each key with its text, or with null if that cannot be read. SOPS leaves the keys readable.
fn data(root: &Field, type_meta: Type) -> Map<String, Value> {
    let mut data = Map::new();
    for section in ["data", "stringData"] {
        let is_encoded = type_meta.kind == "Secret" && section == "data";
        for field in root.get(section).entries().unwrap_or_default() {
            let text = match field.to_json() {
                Value::String(text) if is_encoded => from_base64(&text),
                Value::String(text) => Some(text),
                Value::Null => Some(String::new()),
                other => Some(other.to_string()),
            };
            data.insert(
                field.key.to_owned(),
                text.filter(|text| !text.starts_with("ENC[")).into(),
            );
        }
    }
    data
}

fn from_base64(text: &str) -> Option<String> {
    String::from_utf8(BASE64_STANDARD.decode(text.replace('\n', "")).ok()?).ok()
}

/// A kind of object that deploys others. The source that follows them says which there are.
#[derive(Clone, Copy)]
pub struct DeployerKind {
    pub group: &'static str,
    pub kind: &'static str,
}

impl DeployerKind {
    /// Whether text that cannot be parsed, such as a template, may hold an object of this kind.
    pub fn may_be_in(self, text: &str) -> bool {
        let mut after_group = text.split(self.group).skip(1);
        after_group.any(|rest| rest.starts_with("/v")) && text.contains(self.kind)
    }
}

/// Whether an object that could not be decoded may deploy others. Its group or its kind may be
/// misspelt, so either is enough.
pub fn may_be_deployer(type_meta: Type, deployers: &[DeployerKind]) -> bool {
    let is_of_flux_or_argo = ["fluxcd", "argoproj"]
        .iter()
        .any(|name| type_meta.api_version.contains(name));
    (is_of_flux_or_argo && type_meta.kind != "Rollout")
        || deployers
            .iter()
            .any(|deployer| deployer.kind == type_meta.kind)
}

/// The same for manifests that could not be parsed or rendered. Any Flux object counts, since a
/// source decides what a Kustomization deploys.
pub fn may_hold_deployer(text: &str, deployers: &[DeployerKind]) -> bool {
    let flux_groups = [".toolkit.fluxcd.io/v", "fluxcd.controlplane.io/v"];
    flux_groups.iter().any(|group| text.contains(group))
        || deployers.iter().any(|deployer| deployer.may_be_in(text))
}
