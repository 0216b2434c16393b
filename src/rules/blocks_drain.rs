//! A budget that allows no eviction at any size.

use super::{Findings, Scene, blocking};
use crate::finding::Rule;

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    blocking::report(scene, findings, Rule::BlocksDrain, |case| {
        let finding = case.finding("allows no eviction").label(blocking::sum(&case.load, *case.load.sizes().end()));
        blocking::with_sizes(finding, &case.load)
    });
}
