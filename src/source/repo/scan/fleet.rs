//! Rancher Fleet's `fleet.yaml`, which is no manifest, and which pdbops does not follow.

use crate::model::{Cause, Gap, Place, Reach};
use crate::text::paths;
use crate::yaml::json::{first_document, is_zero, text};

/// The gap that a file leaves if it is one. A bundle of plain manifests that is the same for every cluster
/// leaves none, since those are read like any others.
pub fn gap_of(path: &str, content: &str) -> Option<Gap> {
    if !matches!(paths::file_name(path), "fleet.yaml" | "fleet.yml") {
        return None;
    }
    let body = first_document(content);
    let action = if !is_zero(&body["helm"]["chart"]) || !is_zero(&body["helm"]["repo"]) {
        "installs a chart"
    } else if !is_zero(&body["kustomize"]) || !is_zero(&body["targetCustomizations"]) {
        "chooses what each cluster gets"
    } else {
        return None;
    };
    let message = format!(
        "the Rancher Fleet bundle {} {action}, which pdbops does not follow",
        paths::parent(path)
    );
    let gap = Gap::not_visible(
        Cause::NotSupported,
        message,
        Gap::RENDER_HELP,
        Place::in_file(path),
    );
    let namespace = text(&body["namespace"]).or(text(&body["defaultNamespace"]));
    Some(gap.reaching(Reach::mostly_in(namespace)))
}
