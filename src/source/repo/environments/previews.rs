//! Checks a chart that nothing installs with its defaults, in a repo that is about charts.

use std::collections::HashSet;

use rayon::prelude::*;

use super::names;
use super::part::{Part, Parts};
use crate::config::ChartEntry;
use crate::model::{GUESSED_RELEASE, Object, Role, SizeSource, Subject};
use crate::source::repo::Tree;
use crate::source::repo::deployers::Leniency;
use crate::source::repo::json::first_document;
use crate::source::repo::render::local_dependencies;
use crate::source::repo::search::{Contents, unnamed_chart};
use crate::source::{Found, Input};
use crate::text::paths;

const NEEDS_VALUES: &str =
    "list it with its values under `charts` in pdbops.yaml, or add it to `exclude`";

/// One environment for each chart that is left. One that shows nothing becomes a part instead.
pub fn take_environments(parts: &mut Parts) -> Vec<Found> {
    let reader = parts.reader;
    let preview = |path: String| {
        let chart = ChartEntry {
            path,
            namespace: Some("default".to_owned()),
            ..ChartEntry::default()
        };
        let mut part = Part::of_chart(&chart, Leniency::Charts, reader);
        for object in &mut part.found.objects {
            if let Object::Gap(gap) = object
                && gap.message.starts_with("helm cannot render")
            {
                gap.help = NEEDS_VALUES.to_owned();
            }
        }
        part.forgive();
        doubt_unscaled(&mut part.found.objects);
        part
    };

    let mut previews = Vec::new();
    for mut part in parts.charts.par_drain(..).map(preview).collect::<Vec<_>>() {
        if part.found.may_need_budgets() {
            previews.push(Found {
                name: part.path().to_owned(),
                role: Role::Preview,
                ..part.found
            });
        } else {
            part.found.objects.retain(|object| object.gap().is_some());
            part.found.hub_gaps.push(unnamed_chart(part.path()));
            parts.read.push(part);
        }
    }
    previews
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

/// The charts that are not a library, an example, or a part of a kustomization or of another chart.
pub fn standalone_charts(tree: &Tree, contents: &Contents) -> Vec<String> {
    let charts = contents.inputs.iter().filter_map(|input| match input {
        Input::Chart(path) => Some(path),
        _ => None,
    });
    let dependencies: HashSet<String> = charts
        .clone()
        .flat_map(|chart| local_dependencies(tree, chart))
        .collect();

    let is_standalone = |chart: &&String| {
        !dependencies.contains(*chart)
            && !is_library(tree, chart)
            && names::examples_around(chart, &contents.paths, tree).is_none()
    };
    charts.filter(is_standalone).cloned().collect()
}

/// A library chart makes no objects, so it hides none.
pub fn is_library(tree: &Tree, chart: &str) -> bool {
    let text = tree
        .read(&paths::join(chart, "Chart.yaml"))
        .unwrap_or_default();
    first_document(&text)["type"] == "library"
}
