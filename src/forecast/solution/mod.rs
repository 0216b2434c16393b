//! Searches for changes with which no run of the upgrade stalls.
//!
//! Each round simulates all the cures so far together, and adds the next one for each stall that is left. So a
//! second problem behind the first is found. Then each cure is dropped in turn, the costliest first, and stays
//! out if the upgrade still completes. No change is left that is not needed, though fewer others might do.

mod changes;
pub mod cures;

use std::collections::BTreeSet;

use super::advice::Advice;
use super::choices::Choices;
use super::cluster::{Cluster, Pool, Replacement, WorkloadId};
use super::result::Solution;
use super::scheduler::{self, Misfit};
use super::settings::Setting;
use super::state::Status;
use super::upgrade::{self, Outcome};
use super::{Progress, Stage, blockers};
use crate::engine::inventory::Inventory;
use crate::model::live::Phase;
use crate::model::{Action, Subject};
use cures::{Change, Cure, Cures};

/// After so many, the stalls that are left count as having no cure.
const MOST_ROUNDS: usize = 60;

pub struct Search<'a> {
    pub cluster: &'a Cluster,
    pub flags: &'a [Setting],
    pub advice: &'a Advice,
    pub inventory: &'a Inventory,
    pub progress: Progress<'a>,
    /// The numbers of the runs that must all complete. One that has stalled moves to the front.
    pub runs: Vec<usize>,
}

/// What the search has come to.
#[derive(Default)]
struct Plan {
    cures: Vec<Cure>,
    tried: Vec<Cure>,
    /// What still stalls when all its cures have been tried.
    hopeless: BTreeSet<Subject>,
    /// The budgets that are all that keeps their pods from being lost for good.
    needed: BTreeSet<Subject>,
}

/// Why a run does not count as completing.
enum Setback {
    /// Each stall, with its cures.
    Stalls(Vec<(Subject, Vec<Cure>)>),
    /// It completes only by losing pods of this budget for good. This cure might keep them.
    Loses(Subject, Option<Cure>),
}

impl Search<'_> {
    pub fn solve(mut self) -> Solution {
        let (mut plan, mut round) = (Plan::default(), 0);
        while let Some(setback) = self.first_setback(&plan.cures, &plan.hopeless, true) {
            round += 1;
            (self.progress)(Stage::Search { round });
            plan.answer(setback, round > MOST_ROUNDS);
        }

        plan.cures.sort_by_key(|cure| cure.rank);
        for position in (0..plan.cures.len()).rev() {
            (self.progress)(Stage::Prune { left: position + 1 });
            let mut fewer = plan.cures.clone();
            fewer.remove(position);
            if self.first_setback(&fewer, &plan.hopeless, false).is_none() {
                plan.cures = fewer;
            }
        }
        for position in 0..plan.cures.len() {
            self.lower_amount(position, &mut plan);
        }
        self.describe(&plan)
    }

    /// The cluster and the flags with these cures.
    fn with(&self, cures: &[Cure]) -> (Cluster, Vec<Setting>) {
        let mut cluster = self.cluster.clone();
        for cure in cures {
            match &cure.change {
                Change::Setting(_) => {}
                Change::Budget(_, way) => cluster.apply(&way.edits, self.inventory),
                Change::Pods(workload, edit) => edit.apply(&mut cluster, *workload),
            }
        }
        cluster.link();
        (cluster, [self.flags, &settings_of(cures)].concat())
    }

    fn first_setback(
        &mut self,
        cures: &[Cure],
        hopeless: &BTreeSet<Subject>,
        wants_cures: bool,
    ) -> Option<Setback> {
        let (cluster, flags) = self.with(cures);
        let finder = Cures {
            cluster: &cluster,
            advice: self.advice,
            flags: self.flags,
        };
        let stops_at_stall = !wants_cures && hopeless.is_empty();
        let (position, setback) = self
            .runs
            .iter()
            .enumerate()
            .find_map(|(position, number)| {
                let outcome = upgrade::simulate(
                    &cluster,
                    &flags,
                    Choices {
                        stops_at_stall,
                        ..Choices::of_run(*number)
                    },
                );
                let mut seen = BTreeSet::new();
                let stalls = outcome
                    .stuck()
                    .filter(|(_, subject, _)| !hopeless.contains(subject) && seen.insert(*subject));
                let stalls = Vec::from_iter(stalls.map(|(drain, subject, stuck)| {
                    let cures = wants_cures
                        .then(|| finder.of(&stuck.diagnosis, &cluster.pools[drain.pool]));
                    (subject.clone(), cures.unwrap_or_default())
                }));
                if !stalls.is_empty() {
                    return Some((position, Setback::Stalls(stalls)));
                }
                let budget = budget_that_loses_pods(cures, &outcome)?;
                let in_place = cluster
                    .pools
                    .iter()
                    .find_map(|pool| cures::in_place(pool, pool.settings(&flags)));
                Some((position, Setback::Loses(budget.clone(), in_place)))
            })?;
        self.runs[..=position].rotate_right(1);
        Some(setback)
    }

    /// Halves the range between the pool's own setting and one that is known to work.
    fn lower_amount(&mut self, position: usize, plan: &mut Plan) {
        let own = self
            .cluster
            .pools
            .iter()
            .map(|pool: &Pool| pool.settings(self.flags));
        let (make, mut fails, mut works): (fn(u32) -> Setting, _, _) =
            match plan.cures[position].change {
                Change::Setting(Setting::Surge(count)) => (
                    Setting::Surge,
                    own.map(|it| it.surge).min().unwrap_or(0),
                    count,
                ),
                Change::Setting(Setting::Autoscale(count)) => (
                    Setting::Autoscale,
                    own.map(|it| it.autoscale).min().unwrap_or(0),
                    count,
                ),
                _ => return,
            };
        while works.saturating_sub(fails) > 1 {
            let middle = fails.midpoint(works);
            plan.cures[position].change = Change::Setting(make(middle));
            match self.first_setback(&plan.cures, &plan.hopeless, false) {
                None => works = middle,
                Some(_) => fails = middle,
            }
        }
        plan.cures[position].change = Change::Setting(make(works));
    }

    fn describe(&self, plan: &Plan) -> Solution {
        let (cluster, flags) = self.with(&plan.cures);
        let simulate = |number: usize| upgrade::simulate(&cluster, &flags, Choices::of_run(number));
        let (mut left, mut seen) = (Vec::new(), BTreeSet::new());
        for outcome in self
            .runs
            .iter()
            .take_while(|_| !plan.hopeless.is_empty())
            .map(|it| simulate(*it))
        {
            let nodes = blockers::by_node(&cluster, &flags, &outcome, self.advice, None);
            left.extend(
                nodes
                    .into_iter()
                    .flat_map(|it| it.blockers)
                    .filter(|it| seen.insert(it.workload.clone())),
            );
            if plan.hopeless.is_subset(&seen) {
                break;
            }
        }
        Solution {
            completes: left.is_empty(),
            settings: changes::of_settings(self.cluster, self.flags, &settings_of(&plan.cures)),
            changes: changes::of_objects(self.cluster, self.advice, &plan.cures),
            hidden_changes: 0,
            seconds: left.is_empty().then(|| simulate(0).seconds),
            left,
        }
    }
}

impl Plan {
    fn answer(&mut self, setback: Setback, is_too_late: bool) {
        let tried_before = self.tried.len();
        match setback {
            Setback::Loses(_, Some(cure)) if !self.tried.contains(&cure) => self.add(cure),
            Setback::Loses(budget, _) => {
                self.cures
                    .retain(|cure| loosened_budget(cure) != Some(&budget));
                self.needed.insert(budget);
            }
            Setback::Stalls(stalls) => {
                for (subject, cures) in stalls {
                    let is_open = |cure: &Cure| {
                        !self.tried[..tried_before].contains(cure)
                            && loosened_budget(cure).is_none_or(|it| !self.needed.contains(it))
                    };
                    if let Some(cure) = cures.into_iter().find(is_open).filter(|_| !is_too_late) {
                        self.add(cure);
                    } else {
                        self.hopeless.insert(subject);
                    }
                }
            }
        }
    }

    /// Two stalls may have the same cure.
    fn add(&mut self, cure: Cure) {
        if !self.tried.contains(&cure) {
            self.tried.push(cure.clone());
            self.cures.push(cure);
        }
    }
}

/// An upgrade in place has no surge node.
fn settings_of(cures: &[Cure]) -> Vec<Setting> {
    let mut all = Vec::<Setting>::new();
    let of_cures = cures.iter().filter_map(|cure| match cure.change {
        Change::Setting(setting) => Some(setting),
        _ => None,
    });
    let no_surge = of_cures
        .clone()
        .any(|it| it == Setting::InPlace(true))
        .then_some(Setting::Surge(0));
    for setting in of_cures.chain(no_surge) {
        all.retain(|other| other.flag() != setting.flag());
        all.push(setting);
    }
    all
}

fn loosened_budget(cure: &Cure) -> Option<&Subject> {
    let Change::Budget(budget, way) = &cure.change else {
        return None;
    };
    way.edits
        .iter()
        .any(|edit| matches!(edit.action, Action::Limit(_)))
        .then_some(budget)
}

fn budget_that_loses_pods<'c>(cures: &'c [Cure], outcome: &Outcome) -> Option<&'c Subject> {
    let cluster = outcome.end.cluster;
    cures.iter().filter_map(loosened_budget).find(|budget| {
        let pods = cluster
            .budget(budget)
            .into_iter()
            .flat_map(|id| cluster.pods_under(id));
        let workloads = BTreeSet::from_iter(pods.map(|pod| cluster.pods[pod].workload));
        workloads
            .into_iter()
            .any(|workload| is_lost_for_good(workload, outcome))
    })
}

/// Whether it ends with no Ready pod, or with a pod that no amount of room would bring back.
fn is_lost_for_good(id: WorkloadId, outcome: &Outcome) -> bool {
    let (end, workload) = (&outcome.end, &outcome.end.cluster.workloads[id]);
    let was_ready = workload.pods.iter().copied().filter(|it| {
        end.cluster.pods[*it]
            .today
            .is_some_and(|today| today.phase == Phase::Ready && today.is_running())
    });
    let mut lost = was_ready.filter(|it| !end.is_healthy(*it));
    let never_fits = |pod| {
        scheduler::misfits(end, pod)
            .keys()
            .all(|it| *it >= Misfit::ClaimDeleted)
    };
    (workload.can_be_down() || workload.replacement == Replacement::Never)
        && lost.any(|pod| match end.pods[pod].status {
            _ if end.healthy[id] == 0 => true,
            Status::Unscheduled => never_fits(pod),
            status => status != Status::Waiting,
        })
}
