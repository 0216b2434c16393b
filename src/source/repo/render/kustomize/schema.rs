//! Tells when a build can do without Kubernetes' OpenAPI schema.
//!
//! Kustomize loads that at its first strategic merge patch, which takes most of a small build's time.
//! It says how the lists of built-in kinds merge, and has nothing on custom resources.

use serde_json::Value;

use super::prepare::Prepared;
use crate::source::repo::files::Tree;
use crate::source::repo::scan::Kustomization;
use crate::yaml;
use crate::yaml::json::{items, text};

pub const EMPTY: &str = r#"{"definitions": {}}"#;

/// The kinds that patches often target without a group, and that Kubernetes itself does not have.
const CUSTOM_KINDS: [&str; 7] = [
    "HelmRelease",
    "Kustomization",
    "HelmRepository",
    "GitRepository",
    "OCIRepository",
    "Application",
    "ApplicationSet",
];

/// Whether the build has patches, and none of them can be merged into a built-in kind.
pub fn is_loaded_for_nothing(tree: &Tree, prepared: &Prepared) -> bool {
    let mut count = 0;
    for kustomization in &prepared.kustomizations {
        let patches = kustomization.patches();
        let is_plain = kustomization.has_only_known_fields()
            && kustomization.body["openapi"].is_null()
            && kustomization.plugin_entries().is_empty();
        if !is_plain
            || !patches
                .iter()
                .all(|it| needs_no_schema(tree, kustomization, it))
        {
            return false;
        }
        count += patches.len();
    }
    count > 0 && prepared.bases.is_empty()
}

fn needs_no_schema(tree: &Tree, kustomization: &Kustomization, patch: &Value) -> bool {
    let documents = kustomization
        .text_of_patch(tree, patch)
        .and_then(|it| yaml::to_json(&it).ok());
    let target = &patch["target"];
    let is_for_custom_kind = |document: &Value| match text(&document["apiVersion"]) {
        _ if !target.is_null() => {
            CUSTOM_KINDS.iter().any(|it| target["kind"] == *it)
                || text(&target["group"]).is_some_and(is_custom_group)
        }
        Some(version) => {
            version
                .split_once('/')
                .is_some_and(|(group, _)| is_custom_group(group))
                && items(&document["items"]).is_empty()
        }
        None => false,
    };
    // A list is a JSON patch.
    documents.is_some_and(|all| all.iter().all(|it| it.is_array() || is_for_custom_kind(it)))
}

/// A target's group is a regular expression, in which a dot is any character. So it must be a plain
/// name, and longer than `apps`, `batch` and `policy`.
fn is_custom_group(group: &str) -> bool {
    let is_plain = group
        .bytes()
        .all(|it| it.is_ascii_alphanumeric() || b".-".contains(&it));
    is_plain && group.contains('.') && group.len() > "policy".len() && !group.ends_with("k8s.io")
}
