//! A budget that allows no eviction at some sizes.

use super::{Findings, Scene, blocking};
use crate::evictions::Block;
use crate::finding::Rule;

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    blocking::report(scene, findings, Rule::BlocksDrainAtMin, |case| {
        let Block::At(sizes) = case.block else { return case.finding("allows no eviction") };
        let example = sizes.0.first().map_or(1, |run| *run.end());
        let finding = case.finding(&format!("allows no eviction at {sizes}")).label(blocking::sum(&case.load, example));
        blocking::with_sizes(finding, &case.load)
    });
}
