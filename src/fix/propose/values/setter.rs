//! Finds the value of a chart that makes an edit. Charts give their values any name, so it tries those that
//! look likely, and renders.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::experiment::{Experiment, Solution};
use super::leaves::{KeyPath, leaves_of, words_in_name};
use super::number;
use crate::engine::ChartSwitch;
use crate::engine::coverage::{Coverage, PodIndex, SelectedPods};
use crate::engine::inventory::Inventory;
use crate::fix::compare::Comparison;
use crate::fix::propose::{Aim, are_alike, has_hint, has_word};
use crate::model::{Action, EVICTION_POLICY, LIMIT_FIELDS, Limit, Workload};
use crate::source::repo::graph::{Reading, Release};
use crate::yaml::json::scalar;

/// How many switches or sizes are tried.
const MOST_TRIED: usize = 8;

type Leaves = BTreeMap<KeyPath, Value>;

pub struct Setter {
    pub path: KeyPath,
    /// Null if nothing sets it.
    pub current: Value,
    pub solutions: Vec<Solution>,
}

/// The error says why no value will do.
pub(super) fn find(repos: Comparison, release: &Release, aim: Aim) -> Result<Setter, String> {
    let experiment = Experiment::new(repos, release);
    let leaves = leaves_of(repos.before, release, aim.budget.written_limit());
    let candidates = match aim.edit.action {
        Action::Limit(limit) => return number::find(&experiment, &leaves, aim, limit),
        Action::Replicas(count) => sizes(&leaves, aim, count),
        Action::AlwaysAllow(_) => eviction_policies(&leaves),
        Action::Delete => switches(&leaves, false),
        Action::Create(..) | Action::Selector(_) => Vec::new(),
    };

    let mut likeliest = likeliest(candidates, &aim.edit.object.name);
    let (chart, role) = (release.chart.title(), role(&aim.edit.action));
    match likeliest.find(|solution| experiment.makes(aim.edit, solution)) {
        Some(solution) => Ok(Setter {
            path: solution.values[0].0.clone(),
            current: leaves
                .get(&solution.values[0].0)
                .cloned()
                .unwrap_or_default(),
            solutions: vec![solution],
        }),
        None => Err(match experiment.take_side_effect() {
            Some(other) => format!("the value of {chart} that {role} would change {other} too"),
            None => format!("no value of {chart} {role}"),
        }),
    }
}

/// Completes "the value `x` of the chart …".
pub(super) fn role(action: &Action) -> &'static str {
    match action {
        Action::Limit(_) => "sets its number",
        Action::Selector(_) => "sets its selector",
        Action::AlwaysAllow(_) => "sets its eviction policy",
        Action::Replicas(_) => "sets its workload's size",
        Action::Delete => "turns it off",
        Action::Create(..) => "turns it on",
    }
}

/// The value that makes the release give this workload a budget, if that then allows a drain.
pub fn switch_that_adds_budget(
    repos: Comparison,
    release: &Release,
    workload: &Workload,
) -> Option<ChartSwitch> {
    let experiment = Experiment::new(repos, release);
    let leaves = leaves_of(repos.before, release, None);
    likeliest(switches(&leaves, true), &workload.meta.name).find_map(|solution| {
        let limit = working_limit(experiment.reading_with(&solution)?, workload)?;
        experiment
            .has_no_side_effect(None, &solution)
            .then(|| ChartSwitch {
                setting: solution.settings().collect(),
                limit,
            })
    })
}

/// The limit of the one budget over the workload, if it keeps a pod and lets one go. `workload` has its sizes
/// from the whole environment, while the chart shows which other pods the budget selects.
fn working_limit(reading: Reading, workload: &Workload) -> Option<Limit> {
    let inventory = Inventory::new(reading.objects, &[]);
    let coverage = Coverage::new(&PodIndex::new(&inventory.workloads), &inventory.budgets);
    let mut rendered = inventory.workloads.iter();
    let (id, _) = rendered.find(|(_, it)| {
        (&it.meta.kind, &it.meta.name) == (&workload.meta.kind, &workload.meta.name)
    })?;
    let [(budget, _)] = Vec::from_iter(coverage.budgets_on(id))[..] else {
        return None;
    };

    let limit = inventory.budgets[budget].limit?;
    let in_chart = SelectedPods::new(
        Some(limit),
        &coverage.of_budget(budget).certain,
        &inventory.workloads,
    );
    let alone = SelectedPods::of_workload(limit, workload);
    let keeps_a_pod = alone.evictions_at(alone.highest_size()) < alone.highest_size();
    (in_chart.allow_a_drain() && alone.allow_a_drain() && keeps_a_pod).then_some(limit)
}

fn likeliest(mut candidates: Vec<Solution>, name: &str) -> impl Iterator<Item = Solution> + use<> {
    candidates.sort_by_key(|solution| {
        let path = &solution.values[0].0;
        (Reverse(words_in_name(path, name)), path.len())
    });
    candidates.into_iter().take(MOST_TRIED)
}

/// The values that could turn a budget on or off, each set so.
fn switches(leaves: &Leaves, is_on: bool) -> Vec<Solution> {
    let mut all = Vec::new();
    for (path, current) in leaves.iter().filter(|(path, _)| has_hint(path)) {
        let last = &path[path.len() - 1..];
        let wanted = is_on != has_word(last, &["disable"]);
        let is_switch = current.is_null() && has_word(last, &["enable", "create", "disable"]);
        if is_switch || scalar(current) == (!wanted).to_string() {
            all.push(Solution::of(path.clone(), wanted.into()));
        }
    }
    all
}

fn sizes(leaves: &Leaves, aim: Aim, count: u32) -> Vec<Solution> {
    let old = aim.old_number().unwrap_or_default();
    let likely = leaves.iter().filter(|(path, current)| {
        let names_replicas = current.is_null() && has_word(&path[path.len() - 1..], &["replica"]);
        aim.is_hinted_by(path) && (are_alike(current, &old) || names_replicas)
    });
    likely
        .map(|(path, _)| Solution::of(path.clone(), count.into()))
        .collect()
}

/// A chart either names the field, or copies a whole map into the budget's spec.
fn eviction_policies(leaves: &Leaves) -> Vec<Solution> {
    let mut paths = BTreeSet::new();
    for path in leaves.keys() {
        let (parent, last) = path.split_at(path.len() - 1);
        if has_word(last, &["unhealthy"]) {
            paths.insert(path.clone());
        } else if LIMIT_FIELDS.contains(&last[0].as_str()) {
            paths.insert([parent, &[EVICTION_POLICY.to_owned()]].concat());
        }
    }
    paths
        .into_iter()
        .map(|path| Solution::of(path, "AlwaysAllow".into()))
        .collect()
}
