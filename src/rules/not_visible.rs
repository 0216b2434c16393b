//! A source that cannot be seen from here.

use super::{Findings, Scene};
use crate::finding::{Finding, Rule};
use crate::model::GapKind;

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    for gap in scene.analysis.gaps.iter().filter(|gap| gap.kind != GapKind::Unreadable) {
        findings.add(Finding::new(Rule::NotVisible, &gap.message, &gap.place, &gap.help));
    }
}
