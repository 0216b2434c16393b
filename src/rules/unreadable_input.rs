//! A manifest, render or API call that failed.

use super::{Findings, Scene};
use crate::finding::{Finding, Rule};
use crate::model::GapKind;

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for gap in scene.analysis.gaps.iter().filter(|gap| gap.kind == GapKind::Unreadable) {
        findings.add(Finding::new(Rule::UnreadableInput, &gap.message, &gap.place, &gap.help));
    }
}
