//! Decides what becomes of the charts that nothing names. In a repo that is about charts, each is
//! checked with its defaults.

use rayon::prelude::*;

use super::loose::Loose;
use crate::config::ChartEntry;
use crate::model::{Cause, GUESSED_RELEASE, Object, RootName, SizeSource, Subject};
use crate::source::repo::graph::{Leniency, Node, Start, StartKind};
use crate::source::repo::scan::charts::is_library;

const NEEDS_VALUES: &str =
    "list it with its values under `charts` in pdbops.yaml, or add it to `exclude`";

/// In a repo that says how it installs charts, one that nothing names is a gap. In any other, it is
/// installed with its defaults if a glob in the config matches it, and else it is a preview.
pub fn deal_with_unnamed_charts(loose: &mut Loose, installed: &[Start]) {
    let tree = loose.expander.tree();
    loose.charts.retain(|chart| !is_library(tree, chart));
    if !loose.charts.is_empty() && !installs_charts(loose, installed) {
        let searched = &loose.candidates.paths;
        for path in Vec::from_iter(
            loose
                .charts
                .extract_if(.., |chart| searched.contains(chart)),
        ) {
            let chart = ChartEntry {
                path,
                ..ChartEntry::default()
            };
            loose.starts.push(loose.chart(&chart, Leniency::None));
        }
        if loose.extent.has_previews {
            let charts = std::mem::take(&mut loose.charts).into_par_iter();
            let previews: Vec<Start> = charts.map(|chart| preview(loose, chart)).collect();
            loose.starts.extend(previews);
        }
    }
    loose.add_gaps();
}

/// Whether anything but a Flux Kustomization deploys something, outside tests and examples.
fn installs_charts(loose: &Loose, installed: &[Start]) -> bool {
    let may_install = |start: &&Start| {
        let mut deployers = start.nodes.iter().filter_map(Node::deployed_by);
        deployers.any(|root| !matches!(root, RootName::Deployer(deployer) if deployer.kind == "Kustomization"))
    };
    installed
        .iter()
        .filter(may_install)
        .any(|start| start.examples.is_none())
        || loose
            .starts
            .iter()
            .filter(may_install)
            .any(|start| loose.examples_around(start.directory()).is_none())
}

/// A preview is a guess that nobody asked for, so it fails no run, even if helm is missing.
fn preview(loose: &Loose, path: String) -> Start {
    let chart = ChartEntry {
        path,
        namespace: Some("default".to_owned()),
        ..ChartEntry::default()
    };
    let mut start = Start {
        kind: StartKind::Preview,
        ..loose.chart(&chart, Leniency::Charts)
    };
    super::forgive(&mut start);
    for Node { reading, .. } in &mut start.nodes {
        for gap in reading
            .gaps_mut()
            .filter(|gap| gap.cause == Cause::ProgramFailed)
        {
            gap.help = NEEDS_VALUES.to_owned();
        }
        doubt_unscaled(&mut reading.objects);
        // Its other objects, such as Jobs, would be taken for those of whichever environment it joins.
        if !reading.may_need_budgets() {
            reading.objects.retain(|object| object.gap().is_some());
        }
    }
    start
}

/// An autoscaler that finds no target under the guessed release name may find it under the real one.
fn doubt_unscaled(objects: &mut [Object]) {
    let workloads: Vec<Subject> = objects
        .iter()
        .filter_map(|it| Some((&it.workload()?.meta).into()))
        .collect();
    let mut lost_targets = Vec::new();
    for object in objects.iter() {
        if let Object::Autoscaler(autoscaler) = object
            && !workloads.iter().any(|it| it.name == autoscaler.target.name)
        {
            lost_targets.push(autoscaler.target.clone());
        }
    }

    for object in objects {
        if let Object::Workload(workload) = object
            && lost_targets.iter().any(|it| {
                it.kind == workload.meta.kind
                    && it.name.contains(GUESSED_RELEASE)
                        != workload.meta.name.contains(GUESSED_RELEASE)
            })
        {
            workload.size_source =
                SizeSource::Unknown("its autoscaler may find it only under the real release name");
        }
    }
}
