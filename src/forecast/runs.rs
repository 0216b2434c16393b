//! Runs the upgrade many times, with other choices each time, and sums up how the runs ended.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::choices::Choices;
use super::cluster::{Cluster, NodeId, WorkloadId};
use super::result::{Cause, Duration};
use super::upgrade::{self, Outcome};
use super::{Progress, Stage};
use crate::model::Subject;
use crate::model::live::Seconds;

/// How many nodes all the runs together may look at. It keeps a large pool to a few runs.
const MOST_WORK: usize = 8_000_000;
const FEWEST_RUNS: usize = 6;
const MOST_RUNS: usize = 200;

pub struct Sample {
    /// In the order of their numbers.
    runs: Vec<Run>,
    /// The number of the run to report.
    pub shown: usize,
    /// For all that stalls some run: in how many it does, and a node at which.
    pub stalls: BTreeMap<Subject, (usize, NodeId)>,
    /// The workloads that are down in some run, each with a node whose drain does it.
    pub outages: BTreeMap<WorkloadId, Option<NodeId>>,
    /// If pods took all of their grace periods: how long the upgrade would be, and what would outlast a drain's limit.
    longest: Seconds,
    pub late_with_grace: BTreeMap<Subject, NodeId>,
}

struct Run {
    seconds: Seconds,
    has_likely_times: bool,
    /// The first batch that stalls, and what is stuck in it.
    stall: Option<(usize, BTreeSet<Subject>)>,
}

impl Sample {
    pub fn take(cluster: &Cluster, progress: Progress) -> Self {
        let mut sample = Self {
            runs: Vec::new(),
            shown: 0,
            stalls: BTreeMap::new(),
            outages: BTreeMap::new(),
            longest: 0,
            late_with_grace: BTreeMap::new(),
        };
        let mut count = FEWEST_RUNS;
        while sample.runs.len() < count {
            let number = sample.runs.len();
            progress(Stage::Run {
                number: number + 1,
                of: (number > 0).then_some(count),
            });
            let choices = Choices::of_run(number);
            let outcome = upgrade::simulate(cluster, choices.clone());
            if number == 0 {
                count = (MOST_WORK / work(cluster, &outcome)).clamp(FEWEST_RUNS, MOST_RUNS);
            }
            sample.add(&outcome, &choices);
        }

        let slowest = upgrade::simulate(cluster, Choices::slowest_possible());
        sample.late_with_grace = slowest.first_nodes_stalled_by(|cause| cause == Cause::Timeout);
        if slowest
            .stuck()
            .all(|(.., it)| it.diagnosis.cause() == Cause::Timeout)
        {
            sample.longest = slowest.seconds;
        }
        sample.shown = sample.most_telling();
        sample
    }

    fn add(&mut self, outcome: &Outcome, choices: &Choices) {
        for (subject, node) in outcome.first_nodes_stalled() {
            self.stalls.entry(subject).or_insert((0, node)).0 += 1;
        }
        for outage in outcome.log.outages.iter().filter(|it| it.until.is_some()) {
            self.outages.entry(outage.workload).or_insert(outage.node);
        }
        let subjects = outcome
            .first_stall()
            .flat_map(|drain| drain.stuck.keys().cloned());
        self.runs.push(Run {
            seconds: outcome.seconds,
            has_likely_times: choices.has_likely_times(),
            stall: outcome
                .first_stall()
                .next()
                .map(|drain| (drain.batch, subjects.collect())),
        });
    }

    pub fn len(&self) -> usize {
        self.runs.len()
    }

    pub fn stalled(&self) -> usize {
        self.runs.iter().filter(|it| it.stall.is_some()).count()
    }

    /// A run that stalls in the most common way, if any stalls.
    fn most_telling(&self) -> usize {
        let mut counts = BTreeMap::<_, usize>::new();
        for stall in self.runs.iter().filter_map(|it| it.stall.as_ref()) {
            *counts.entry(stall).or_default() += 1;
        }
        let rank = |number: &usize| {
            let run = &self.runs[*number];
            Reverse((
                run.stall.as_ref().map(|it| counts[it]),
                run.has_likely_times,
            ))
        };
        (0..self.len()).min_by_key(rank).unwrap_or(0)
    }

    /// That of the runs which complete, if any does.
    pub fn duration(&self) -> Duration {
        let mut runs = Vec::from_iter(self.runs.iter().filter(|it| it.stall.is_none()));
        if runs.is_empty() {
            runs = [&self.runs[self.shown]]
                .into_iter()
                .chain(&self.runs)
                .collect();
        }
        let all = runs.iter().map(|it| it.seconds);
        let shortest = all.clone().min().unwrap_or(0);
        Duration {
            // Pods and nodes may be a little faster than any has been so far.
            low: shortest - shortest / 10,
            likely: runs
                .iter()
                .find(|it| it.has_likely_times)
                .unwrap_or(&runs[0])
                .seconds,
            high: all.fold(self.longest, Seconds::max),
        }
    }
}

/// Setting up a run costs about as much for each pod as a look at four nodes.
fn work(cluster: &Cluster, outcome: &Outcome) -> usize {
    (outcome.log.moved.len() + outcome.drains.len()) * cluster.nodes.len().min(100)
        + 4 * cluster.pods.len()
}
