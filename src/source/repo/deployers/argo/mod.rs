//! Argo CD's deployers.

pub mod application;
pub mod application_set;
pub mod clusters;
mod helm_source;
mod source;
mod value_files;

use crate::model::GitOpsObject;
use crate::source::repo::json::{items, text};

/// Whether an Application or ApplicationSet deploys a chart from a repository. The answer is the
/// same with and without `--remote`, so that the flag does not change the environments.
pub fn names_remote_chart(object: &GitOpsObject) -> bool {
    let spec = if object.meta.kind == "Application" {
        &object.body
    } else {
        &object.body["template"]["spec"]
    };
    let mut sources = items(&spec["sources"]).iter().chain([&spec["source"]]);
    sources.any(|source| text(&source["chart"]).is_some())
}

/// Whether it is an ApplicationSet with a clusters generator, at any depth.
pub fn reads_clusters(object: &GitOpsObject) -> bool {
    object.body["generators"]
        .to_string()
        .contains("\"clusters\":{")
}
