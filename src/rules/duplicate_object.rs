//! An object that is defined twice, differently.

use super::{Findings, Scene};
use crate::finding::{Finding, Rule};

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for duplicate in &scene.analysis.inventory().duplicates {
        let meta = &duplicate.kept;
        let message = format!("{} is defined twice, differently", meta.title());
        let help = "remove one; if they belong to different clusters, name those under `environments`";
        let finding = Finding::new(Rule::DuplicateObject, message, &meta.place, help).label("this one counts");
        findings.on_object(meta, finding.related(&duplicate.earlier, "the other definition"));
    }
}
