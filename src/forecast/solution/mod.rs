//! Searches for changes with which no run of the upgrade stalls.
//!
//! Each round simulates all the cures so far together, and adds the next one for each stall that is left. So a
//! second problem behind the first is found. Then each cure is dropped in turn, the costliest first, and stays
//! out if the upgrade still completes. No change is left that is not needed, though fewer others might do.

mod changes;
mod cures;
mod overlaps;
pub mod settings;

use std::collections::BTreeSet;

use super::advice::Advice;
use super::choices::Choices;
use super::cluster::{Cluster, PodId, PoolId, Replacement, ResourceId};
use super::pod_edit::PodEdit;
use super::result::Solution;
use super::scheduler::{self, Misfit};
use super::settings::Setting;
use super::state::{State, Status};
use super::upgrade::{self, Outcome};
use super::{Progress, Stage, blockers};
use crate::engine::inventory::Inventory;
use crate::model::Subject;
use cures::{Change, Cure, Cures};

/// After so many, the stalls that are left count as having no cure.
const MOST_ROUNDS: usize = 60;

pub struct Search<'a> {
    pub cluster: &'a Cluster,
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
    /// `stalled` is a run without any cure.
    pub fn solve(mut self, stalled: Outcome) -> Solution {
        let (mut plan, mut round) = (Plan::default(), 0);
        let finder = Cures::new(self.cluster, self.cluster, self.advice);
        let mut next = Setback::of(&stalled, &[], &plan.hopeless, Some(&finder));
        drop((stalled, finder));
        while let Some(setback) = next {
            round += 1;
            (self.progress)(Stage::Search { round });
            plan.answer(setback, round > MOST_ROUNDS);
            next = self.first_setback(&plan.cures, &plan.hopeless, true);
        }

        // The cures stay in their order, since a later one may override an earlier one.
        let mut by_cost = plan.cures.clone();
        by_cost.sort_by_key(|cure| cure.rank);
        while let Some(cure) = by_cost.pop() {
            (self.progress)(Stage::Prune {
                left: by_cost.len() + 1,
            });
            let fewer = Vec::from_iter(plan.cures.iter().filter(|it| **it != cure).cloned());
            if self.first_setback(&fewer, &plan.hopeless, false).is_none() {
                plan.cures = fewer;
            }
        }
        for position in 0..plan.cures.len() {
            self.lower_amount(position, &mut plan);
        }
        self.describe(&plan)
    }

    fn with(&self, cures: &[Cure]) -> Cluster {
        let mut cluster = self.cluster.clone();
        for (pool, setting) in settings_of(cures) {
            cluster.pools[pool].flags.push(setting);
        }
        // All are made together, so a rollout that one stops brings the pods none of the others.
        let (first, rest): (Vec<_>, Vec<_>) = cures
            .iter()
            .partition(|it| matches!(it.change, Change::Pods(_, PodEdit::StopRollout(_))));
        for cure in first.into_iter().chain(rest) {
            match &cure.change {
                Change::Setting(..) => {}
                Change::Deletion(pod) => cluster.delete_pod(*pod),
                Change::Budget(_, way) => cluster.apply(&way.edits, self.inventory),
                Change::Pods(workload, edit) => edit.apply(&mut cluster, *workload),
            }
        }
        if cures
            .iter()
            .any(|it| !matches!(it.change, Change::Setting(..)))
        {
            cluster.link();
        }
        cluster
    }

    fn first_setback(
        &mut self,
        cures: &[Cure],
        hopeless: &BTreeSet<Subject>,
        wants_cures: bool,
    ) -> Option<Setback> {
        let cluster = self.with(cures);
        let finder = wants_cures.then(|| Cures::new(&cluster, self.cluster, self.advice));
        let stops_at_stall = !wants_cures && hopeless.is_empty();
        let (position, setback) = self
            .runs
            .iter()
            .enumerate()
            .find_map(|(position, number)| {
                let outcome = upgrade::simulate(
                    &cluster,
                    Choices {
                        stops_at_stall,
                        ..Choices::of_run(*number)
                    },
                );
                Some((
                    position,
                    Setback::of(&outcome, cures, hopeless, finder.as_ref())?,
                ))
            })?;
        self.runs[..=position].rotate_right(1);
        Some(setback)
    }

    /// Halves the range between the pool's own setting and one that is known to work.
    fn lower_amount(&mut self, position: usize, plan: &mut Plan) {
        let Change::Setting(pool, setting) = plan.cures[position].change else {
            return;
        };
        let own = self.cluster.pools[pool].settings();
        let (make, mut fails, mut works): (fn(u32) -> Setting, _, _) = match setting {
            Setting::Surge(count) => (Setting::Surge, own.surge, count),
            Setting::Autoscale(count) => (Setting::Autoscale, own.autoscale, count),
            _ => return,
        };
        while works.saturating_sub(fails) > 1 {
            let middle = fails.midpoint(works);
            plan.cures[position].change = Change::Setting(pool, make(middle));
            match self.first_setback(&plan.cures, &plan.hopeless, false) {
                None => works = middle,
                Some(_) => fails = middle,
            }
        }
        plan.cures[position].change = Change::Setting(pool, make(works));
    }

    fn describe(&self, plan: &Plan) -> Solution {
        let cluster = self.with(&plan.cures);
        let simulate = |number: usize| upgrade::simulate(&cluster, Choices::of_run(number));
        let (mut left, mut seen) = (Vec::new(), BTreeSet::new());
        for outcome in self
            .runs
            .iter()
            .take_while(|_| !plan.hopeless.is_empty())
            .map(|it| simulate(*it))
        {
            let nodes = blockers::by_node(&cluster, &outcome, self.advice, None);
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
            settings: settings_of(&plan.cures)
                .into_iter()
                .map(|(pool, setting)| changes::of_setting(self.cluster, pool, setting))
                .collect(),
            changes: changes::of_objects(self.cluster, self.advice, &plan.cures)
                .into_iter()
                .chain(changes::of_pods(self.cluster, self.inventory, &plan.cures))
                .collect(),
            hidden_changes: 0,
            seconds: left.is_empty().then(|| simulate(0).seconds),
            left,
        }
    }
}

impl Setback {
    /// Without a `finder`, its stalls have no cures.
    fn of(
        outcome: &Outcome,
        cures: &[Cure],
        hopeless: &BTreeSet<Subject>,
        finder: Option<&Cures>,
    ) -> Option<Self> {
        let (mut stalls, mut seen) = (Vec::new(), BTreeSet::new());
        for (drain, subject, stuck) in outcome.stuck() {
            if !hopeless.contains(subject) && seen.insert((subject, drain.pool)) {
                stalls.push((
                    subject.clone(),
                    finder.map_or(Vec::new(), |it| it.of(&stuck.diagnosis, drain.pool)),
                ));
            }
        }
        if !stalls.is_empty() {
            return Some(Self::Stalls(stalls));
        }
        let (budget, pod) = pod_that_is_lost(cures, outcome)?;
        let cluster = outcome.end.cluster;
        let pool = cluster.pods[pod]
            .today
            .and_then(|it| cluster.nodes[it.node?].pool);
        Some(Self::Loses(
            budget.clone(),
            pool.and_then(|id| settings::in_place(id, &cluster.pools[id])),
        ))
    }
}

impl Plan {
    fn answer(&mut self, setback: Setback, is_too_late: bool) {
        match setback {
            Setback::Loses(_, Some(cure)) if !self.tried.contains(&cure) => self.add(cure),
            Setback::Loses(budget, _) => {
                self.cures
                    .retain(|cure| cure.loosened_budget() != Some(&budget));
                self.needed.insert(budget);
            }
            Setback::Stalls(stalls) => self.answer_stalls(stalls, is_too_late),
        }
    }

    fn answer_stalls(&mut self, stalls: Vec<(Subject, Vec<Cure>)>, is_too_late: bool) {
        let tried_before = self.tried.len();
        let grown = BTreeSet::from_iter(self.cures.iter().filter_map(Cure::grown_budget).cloned());
        for (subject, cures) in stalls {
            let is_open = |cure: &Cure| {
                !self.tried[..tried_before].contains(cure)
                    && cure
                        .loosened_budget()
                        .is_none_or(|it| !self.needed.contains(it))
            };
            let Some(cure) = cures.into_iter().find(is_open).filter(|_| !is_too_late) else {
                self.hopeless.insert(subject);
                continue;
            };
            // A `maxUnavailable` that counts on an added replica works without it too, and would then keep fewer pods
            // than its cost says. So the replica goes now, and the next round finds the number.
            let is_maximum = cure.limit().is_some_and(|it| it.min_count().is_none());
            match cure
                .loosened_budget()
                .filter(|it| is_maximum && grown.contains(it))
            {
                Some(budget) => self.cures.retain(|it| it.grown_budget() != Some(budget)),
                None => self.add(cure),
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

/// The last value of each flag for each pool. An upgrade in place has no surge node.
fn settings_of(cures: &[Cure]) -> Vec<(PoolId, Setting)> {
    let of_cures = cures.iter().filter_map(|cure| match cure.change {
        Change::Setting(pool, setting) => Some((pool, setting)),
        _ => None,
    });
    let in_place = of_cures
        .clone()
        .filter(|(_, setting)| *setting == Setting::InPlace(true));
    let mut all = Vec::<(PoolId, Setting)>::new();
    for (pool, setting) in of_cures.chain(in_place.map(|(pool, _)| (pool, Setting::Surge(0)))) {
        all.retain(|other| (other.0, other.1.flag()) != (pool, setting.flag()));
        all.push((pool, setting));
    }
    all
}

/// A budget that has been loosened, with a pod of it that was Ready and never is again.
fn pod_that_is_lost<'c>(cures: &'c [Cure], outcome: &Outcome) -> Option<(&'c Subject, PodId)> {
    let cluster = outcome.end.cluster;
    cures
        .iter()
        .filter_map(Cure::loosened_budget)
        .find_map(|budget| {
            let mut pods = cluster.pods_under(cluster.budget(budget)?);
            Some((
                budget,
                pods.find(|pod| is_lost_for_good(*pod, &outcome.end))?,
            ))
        })
}

fn fits_no_added_node(pod: PodId, end: &State) -> bool {
    let group = end.group(pod);
    let is_too_large = |(resource, request): &(ResourceId, i64)| {
        end.cluster
            .largest_fresh_node(group, *resource)
            .is_some_and(|room| room < *request)
    };
    group.requests.iter().any(is_too_large)
        || scheduler::misfits(end, pod)
            .keys()
            .all(|it| *it >= Misfit::ClaimDeleted)
}

/// Whether no number of nodes would bring it back, or its workload is left with no Ready pod.
fn is_lost_for_good(id: PodId, end: &State) -> bool {
    let (pod, workload) = (&end.cluster.pods[id], end.cluster.workload(id));
    let is_meant_to_run = workload.can_be_down() || workload.replacement == Replacement::Never;
    pod.is_ready_today()
        && is_meant_to_run
        && !end.is_healthy(id)
        && match end.pods[id].status {
            _ if end.healthy[pod.workload] == 0 => true,
            Status::Unscheduled => fits_no_added_node(id, end),
            status => status != Status::Waiting,
        }
}
