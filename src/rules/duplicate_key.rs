//! A key that kubectl and kustomize read differently.

use super::{Findings, Scene};
use crate::finding::{Finding, Rule};
use crate::inventory::RepeatedKey;

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for RepeatedKey { meta, key, by_merge } in &scene.analysis.inventory().repeated_keys {
        let (what, label, help) = match by_merge {
            true => (
                "is set before a `<<` that sets it too",
                "kubectl takes this merged value, and kustomize the other",
                "move the `<<` line to the top of its mapping",
            ),
            false => {
                ("stands twice", "kubectl takes this one, and kustomize refuses the file", "remove one of the two")
            }
        };
        let message = format!("in {}, the key `{key}` {what}", meta.title());
        findings.on_object(meta, Finding::new(Rule::DuplicateKey, message, &meta.place, help).label(label));
    }
}
