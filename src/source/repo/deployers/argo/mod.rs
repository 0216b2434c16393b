//! Argo CD's deployers.

mod application;
mod application_set;
pub mod clusters;
mod helm_source;
mod source;
mod value_files;

use serde_json::Value;

use crate::model::GitOpsObject;
use crate::yaml::json::{items, text};

const GROUP: &str = "argoproj.io";

/// Whether an Application or ApplicationSet deploys a chart from elsewhere.
fn names_remote_chart(object: &GitOpsObject) -> bool {
    let spec = if object.meta.kind == "Application" {
        &object.body
    } else {
        &object.body["template"]["spec"]
    };
    let mut sources = items(&spec["sources"]).iter().chain([&spec["source"]]);
    sources.any(|source| helm_source::remote_chart(source).is_some() || borrows_values(source))
}

/// Whether a source takes its values from another, as one does whose chart is in another git repository.
fn borrows_values(source: &Value) -> bool {
    let mut files = items(&source["helm"]["valueFiles"]).iter().filter_map(text);
    files.any(|file| file.starts_with('$'))
}

/// Whether it is an ApplicationSet with a clusters generator, at any depth.
fn reads_clusters(object: &GitOpsObject) -> bool {
    object.body["generators"]
        .to_string()
        .contains("\"clusters\":{")
}
