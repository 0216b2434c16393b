//! Jsonnet, which pdbops does not evaluate.

use crate::model::{Cause, Gap, Place};
use crate::source::repo::files::Tree;
use crate::text::paths;

/// Jsonnet is also used for things that are no manifests.
const OTHER_USES: [&str; 3] = ["grafonnet", "grafana-builder", "mixin.libsonnet"];

pub fn not_rendered(file: &str) -> Gap {
    Gap::not_visible(
        Cause::NotSupported,
        format!("the Jsonnet in {file} was not evaluated"),
        "evaluate it and pipe the manifests to `pdbops COMMAND -`, or add it to `exclude`",
        Place::in_file(file),
    )
}

/// Whether a file that no Application names is Jsonnet that may give manifests.
pub fn may_be_deployed(tree: &Tree, file: &str) -> bool {
    if !file.ends_with(".jsonnet") || paths::file_name(file).starts_with('.') {
        return false;
    }
    let text = tree.read(file).unwrap_or_default();
    let has_any = |words: &[&str]| words.iter().any(|word| text.contains(word));
    has_any(&["apiVersion"]) || (has_any(&["import", "kind"]) && !has_any(&OTHER_USES))
}
