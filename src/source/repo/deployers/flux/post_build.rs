//! Collects the `postBuild` variables of a Flux Kustomization.

use serde_json::Value;

use super::look_up;
use crate::model::GitOpsObject;
use crate::source::repo::graph::Variables;
use crate::yaml::json::{fields, items, scalar};

/// The ConfigMaps and Secrets that it takes variables from.
pub fn references(kustomization: &GitOpsObject) -> &[Value] {
    items(&kustomization.body["postBuild"]["substituteFrom"])
}

/// `None` if nothing is substituted. Later references win over earlier ones, and inline variables
/// over them all.
pub fn variables(kustomization: &GitOpsObject, objects: &[GitOpsObject]) -> Option<Variables> {
    let post_build = &kustomization.body["postBuild"];
    let mut variables = Variables::default();
    for reference in references(kustomization) {
        match look_up(objects, reference, kustomization) {
            Some(source) => {
                for (name, value) in fields(&source.body["data"]) {
                    variables.set(name, value.as_str());
                }
            }
            None => variables.add_unknown_source(),
        }
    }
    for (name, value) in fields(&post_build["substitute"]) {
        variables.set(name, Some(&scalar(value)));
    }
    (!variables.is_empty() || post_build["substituteStrategy"] == "Always").then_some(variables)
}
