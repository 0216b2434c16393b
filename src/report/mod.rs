//! What a run found, and each format that shows it. All of them render the same reports.

pub mod diff;
pub mod explain;
mod github;
mod gitlab;
mod json;
mod junit;
pub mod markdown;
pub mod paint;
pub mod proposal;
mod sarif;
pub mod since;
pub mod terminal;
mod view;

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analysis::Analysis;
use crate::coverage::Coverage;
use crate::finding::{Finding, Subject};
use crate::model::{Baseline, Budget, Sizes, Str};
use crate::plan::change::Change;
use crate::plan::status::{self, WorkloadStatus};
use crate::plan::{self, edit};
use crate::rules::{self, Scene};
use crate::{paths, words};
use view::pretty;
pub use view::{Format, View};

/// Which budgets the findings are about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Now,
    /// Once the changes are applied.
    After,
}

#[derive(Debug, Serialize)]
pub struct Row {
    #[serde(flatten)]
    pub workload: Subject,
    pub replicas: Sizes,
    #[serde(rename = "availableReplicas", skip_serializing_if = "Option::is_none")]
    pub available: Option<u32>,
    pub budgets: Vec<Str>,
    pub decision: &'static str,
    pub reason: String,
}

/// What a budget allows when all its workloads are at their lowest size, and at their highest.
#[derive(Debug, Serialize)]
pub struct BudgetRow {
    pub namespace: Option<Str>,
    pub name: Str,
    pub evictions: Option<Evictions>,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Evictions {
    at_min: u64,
    at_max: u64,
}

/// One environment's results.
#[derive(Debug)]
pub struct Report {
    pub name: String,
    pub out: String,
    pub writer: String,
    pub is_complete: bool,
    pub workloads: Vec<Row>,
    pub budgets: Vec<BudgetRow>,
    pub changes: Vec<Change>,
    pub findings: Vec<Finding>,
    /// Why the prune guard held deletions back.
    pub guard: Option<String>,
    pub notices: Vec<String>,
    pub status: Vec<WorkloadStatus>,
}

impl Report {
    /// Whether all was read, and nothing is held back by the prune guard.
    pub fn is_whole(&self) -> bool {
        self.is_complete && self.guard.is_none()
    }

    /// With `status_time`, it also holds each workload's conditions.
    pub fn new(analysis: &Analysis, moment: Moment, status_time: Option<&str>) -> Self {
        let environment = analysis.environment;
        let now = Scene::now(analysis);
        let edits = edit::plan(&now);
        let with_limit = |(&index, &limit)| (index, Budget { limit: Some(limit), ..now.budget(index).clone() });
        let edited: BTreeMap<usize, Budget> = edits.limits.iter().map(with_limit).collect();
        let coverage;
        let scene = match moment {
            Moment::Now => now,
            Moment::After => {
                let budgets = analysis.budgets_after(&edited);
                coverage = Coverage::new(&analysis.index, &budgets);
                Scene::new(analysis, budgets, &coverage)
            }
        };
        let row = |(index, workload): (usize, &crate::model::Workload)| Row {
            workload: (&workload.meta).into(),
            replicas: workload.sizes,
            available: workload.available,
            budgets: scene.budgets_on(index).map(|(_, budget)| budget.meta.name.clone()).collect(),
            decision: analysis.decisions[index].word(),
            reason: analysis.reason(index),
        };
        let mut changes = plan::generated_files(analysis);
        let is_planning = moment == Moment::After;
        let mut notices = notices(analysis, if is_planning { &changes } else { &[] });
        notices.extend(edits.refusals.into_iter().filter(|_| is_planning));
        changes.extend(edits.changes);
        changes.sort_by(|a, b| a.path.cmp(&b.path));
        Self {
            name: environment.name.clone(),
            out: environment.out.clone(),
            writer: environment.writer.clone(),
            is_complete: analysis.is_complete(),
            workloads: analysis.workloads().map(row).collect(),
            budgets: budget_rows(&scene),
            findings: rules::run(&scene),
            guard: analysis.held.values().find(|hold| hold.is_guard() && is_planning).map(|hold| hold.reason()),
            status: status_time.map(|time| status::conditions(&scene, time)).unwrap_or_default(),
            changes,
            notices,
        }
    }
}

fn budget_rows(scene: &Scene) -> Vec<BudgetRow> {
    let row = |(index, budget): (usize, &Budget)| {
        let load = scene.load(index);
        let sizes =
            Some(load.sizes()).filter(|sizes| !sizes.is_empty() && scene.is_served(index) && load.is_countable());
        let allowed = |size: &u64| if load.unscalable().is_some() { 0 } else { load.allowed_at(*size) };
        let evictions = sizes.map(|sizes| Evictions { at_min: allowed(sizes.start()), at_max: allowed(sizes.end()) });
        BudgetRow { namespace: budget.meta.namespace.clone(), name: budget.meta.name.clone(), evictions }
    };
    scene.budgets().filter(|(_, budget)| scene.analysis.options.covers(budget.meta.namespace())).map(row).collect()
}

fn notices(analysis: &Analysis, changes: &[Change]) -> Vec<String> {
    let hidden = analysis.workloads().filter(|(index, workload)| {
        matches!(workload.baseline, Baseline::Lost(_)) && analysis.decisions[*index].is_enabled()
    });
    let mut notices: Vec<String> =
        hidden.map(|(index, workload)| format!("{}: {}", workload.meta.title(), analysis.reason(index))).collect();
    let is_empty =
        |name: &&String| analysis.index.namespace(Some(name)).is_empty() && !analysis.inventory().workloads.is_empty();
    notices.extend(
        analysis.options.namespaces.iter().filter(is_empty).map(|name| format!("`-n {name}` matches no workload")),
    );
    if let Some((path, text)) = plan::hand_written_kustomization(analysis) {
        let inside = |change| paths::below(&analysis.environment.out, change);
        let needs_care = changes
            .iter()
            .filter_map(|change| inside(&change.path).filter(|file| text.contains(file) != change.after().is_some()));
        let files = words::list(needs_care);
        notices.extend(
            (!files.is_empty())
                .then(|| format!("{path} is hand-written, so pdbops leaves it; update its resources for {files}")),
        );
    }
    notices
}
