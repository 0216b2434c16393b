//! Decides what is in doubt about a root that has been read. A root is certain if this finds nothing.
//!
//! The deployers above it have already put their doubts into its target, and a renderer its own into
//! the reading.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::model::{Cause, Doubt, DoubtCause, Gap, Object};
use crate::source::repo::deployers::is_deployer;
use crate::source::repo::files::{Needed, SourceSpec, Used, Walker};
use crate::source::repo::graph::{Reading, Root, Start, Target};
use crate::text::paths;

pub fn settle(reading: &mut Reading, target: &Target, walker: &Walker) {
    if let Some(source) = &target.source {
        add_include_gap(reading, source, target);
        let mut doubts = source.doubts(walker, &needed(reading, target));
        // A file that git ignores gives secrets, so most roots need no second look.
        if !reading.secrets.is_empty() {
            doubts.extend(source.local_file_doubt(walker, &reading.files));
        }
        // Nothing puts a generator's file there for Flux or Argo CD, so their build may well fail.
        let missing = reading
            .gaps()
            .find(|gap| gap.cause == Cause::MissingPath && !gap.hides_objects());
        doubts.extend(missing.map(|gap| gap.doubt(DoubtCause::AssumedSource)));
        doubts.into_iter().for_each(|doubt| reading.doubt(doubt));
    }
    for doubt in &target.doubts {
        reading.doubt(doubt.clone());
    }
    doubt_beside_gaps(reading);
    doubt_ignored_fields(reading, target);
}

/// A directory that a plugin or the like deploys is read as it is written, which may not be how it is deployed.
pub fn doubt_unbuilt(starts: &mut [Start]) {
    let mut unbuilt = BTreeMap::new();
    for reading in starts.iter().flat_map(Start::readings) {
        if let Some(gap) = reading.gaps().find(|gap| gap.hides_objects()) {
            let doubt = || gap.doubt(DoubtCause::PatchNotRead);
            unbuilt.extend(reading.unbuilt.iter().map(|path| (path.clone(), doubt())));
        }
    }
    if unbuilt.is_empty() {
        return;
    }

    for node in starts.iter_mut().flat_map(|start| &mut start.nodes) {
        let is_as_written = node
            .target()
            .is_some_and(|target| target.asked_at.is_none());
        let input = node.reading.input.as_ref().filter(|_| is_as_written);
        let doubt = input
            .and_then(|input| paths::ancestors(input.path()).find_map(|path| unbuilt.get(path)));
        if let Some(doubt) = doubt {
            node.reading.doubt(doubt.clone());
        }
    }
}

/// A build that needs an included file fails here, and does not for Flux.
fn add_include_gap(reading: &mut Reading, source: &SourceSpec, target: &Target) {
    let read = reading.reached.iter().map(String::as_str);
    if let Some(gap) = source.include_gap(read) {
        let failures = reading.gaps_mut().filter(|gap| !gap.lacks_program());
        failures.for_each(Gap::forgive);
        // A directory has the gap once, for all its files.
        reading
            .objects
            .extend(target.part_of.is_none().then(|| gap.into()));
    }
}

fn needed<'a>(reading: &'a Reading, target: &'a Target) -> Vec<Needed<'a>> {
    let is_own = |used: &&Used| !target.borrowed.iter().any(|file| file == used.path());
    let mut needed = Vec::from_iter(reading.files.iter().filter(is_own).map(Needed::Used));
    match &target.root {
        Some(Root::Directory(directory)) => needed.push(Needed::Manifests {
            directory: &directory.path,
            recurse: directory.recurse,
        }),
        // Flux lists the resources of a directory that has no kustomization.
        Some(Root::Kustomization { build, .. }) if build.edits.contains_key("resources") => needed
            .push(Needed::Manifests {
                directory: &build.directory,
                recurse: true,
            }),
        _ => {}
    }
    needed
}

/// What was not read may hold the autoscaler of what was, or more pods for its budget. An unreadable
/// part needs no doubt, since nothing is changed within its reach.
fn doubt_beside_gaps(reading: &mut Reading) {
    let hiding = reading
        .gaps()
        .filter(|gap| gap.hides_objects() && !gap.is_unreadable());
    let mut gaps: Vec<Gap> = hiding.cloned().collect();
    gaps.dedup_by(|a, b| a.reach == b.reach && a.is_passing() == b.is_passing());
    for gap in gaps {
        let is_within_reach = |object: &Object| {
            object
                .meta()
                .is_some_and(|meta| gap.may_hide(meta.namespace()))
        };
        reading.doubt_where(gap.doubt(DoubtCause::PartNotRead), is_within_reach);
    }
}

fn doubt_ignored_fields(reading: &mut Reading, target: &Target) {
    let Some(place) = &target.asked_at else {
        return;
    };
    for rule in &target.ignored {
        let mut last: Option<Arc<Doubt>> = None;
        for object in reading
            .objects
            .iter_mut()
            .filter(|object| rule.covers(object))
        {
            // A deployer whose own fields are left alone may deploy something older.
            let cause = match object {
                Object::GitOps(deployer) if is_deployer(deployer) => DoubtCause::Suspended,
                Object::Workload(_)
                | Object::Declared(_)
                | Object::Autoscaler(_)
                | Object::Budget(_) => DoubtCause::IgnoredField,
                _ => continue,
            };
            if let Some(meta) = object.meta_mut() {
                let reason = format!(
                    "its deployer is told to ignore {} in {}",
                    rule.what,
                    meta.title()
                );
                meta.add_doubt(last.insert(Doubt::new(cause, reason, place)));
            }
        }
        reading.doubts.extend(last);
    }
}
