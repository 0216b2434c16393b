//! Runs the upgrade again with other choices, and reports each workload for which it ends otherwise.

use std::collections::{BTreeMap, BTreeSet};

use super::choices::Choices;
use super::cluster::{Cluster, PodId, WorkloadId};
use super::result::{Risk, RiskKind};
use super::risks::{about_workload, can_be_down};
use super::upgrade::{self, Outcome};
use crate::model::live::Phase;

/// How many pods all the extra runs may move together. It keeps a large pool to a few runs.
const MOST_MOVES: usize = 40_000;
const FEWEST_RUNS: usize = 3;
const MOST_RUNS: usize = 96;

/// The first drain that each workload stalls.
type Stalls = BTreeMap<WorkloadId, usize>;

pub fn of(cluster: &Cluster, outcome: &Outcome, surge: u32) -> Vec<Risk> {
    let mut doubts = Doubts {
        cluster,
        expected: stalls_of(outcome),
        reported: BTreeSet::new(),
        risks: Vec::new(),
    };
    let usual = || Choices::usual(surge);

    let is_unready = |pod: PodId| {
        cluster.pods[pod]
            .today
            .is_some_and(|it| it.node.is_some() && it.phase != Phase::Ready)
    };
    if outcome.moved.keys().copied().any(is_unready) {
        let mut choices = usual();
        choices.unready_recover = true;
        let condition = "if the replacements of pods that are not Ready today become Ready";
        doubts.compare(
            &upgrade::simulate(cluster, choices),
            RiskKind::Assumption,
            condition,
        );
    }
    if !outcome.pending_but_fitting.is_empty() {
        let mut choices = usual();
        choices.pending_stay = true;
        let condition = "if pods that are Pending today stay so, for a reason that is not modelled";
        doubts.compare(
            &upgrade::simulate(cluster, choices),
            RiskKind::NotModelled,
            condition,
        );
    }

    // Setting up a run costs about as much as moving one pod in fifty.
    let work = outcome.moved.len() + cluster.pods.len() / 50;
    let mut may_be_down = BTreeMap::new();
    for number in 0..(MOST_MOVES / work.max(1)).clamp(FEWEST_RUNS, MOST_RUNS) {
        let other = upgrade::simulate(cluster, Choices::shuffled(surge, number as u64));
        doubts.compare(
            &other,
            RiskKind::TieBreak,
            "if pods are evicted in another order, or land on other nodes that fit",
        );
        for (workload, turn) in other.down {
            may_be_down.entry(workload).or_insert(turn);
        }
    }

    may_be_down
        .retain(|id, _| !outcome.down.contains_key(id) && can_be_down(&cluster.workloads[*id]));
    doubts
        .risks
        .extend(may_be_down.into_iter().map(|(workload, turn)| {
            let predicate = "may have no Ready pod for a time, if its pods land on the same node";
            about_workload(cluster, RiskKind::Downtime, workload, Some(turn), predicate)
        }));
    doubts.risks
}

fn stalls_of(outcome: &Outcome) -> Stalls {
    let mut stalls = Stalls::new();
    for (turn, drain) in outcome.drains.iter().enumerate() {
        for workload in drain.stuck.keys() {
            stalls.entry(*workload).or_insert(turn);
        }
    }
    stalls
}

struct Doubts<'a> {
    cluster: &'a Cluster,
    expected: Stalls,
    reported: BTreeSet<(WorkloadId, RiskKind)>,
    risks: Vec<Risk>,
}

impl Doubts<'_> {
    fn compare(&mut self, other: &Outcome, kind: RiskKind, condition: &str) {
        let (cluster, stalls) = (self.cluster, stalls_of(other));
        for &workload in BTreeSet::from_iter(stalls.keys().chain(self.expected.keys())) {
            let (expected, found) = (self.expected.get(&workload), stalls.get(&workload));
            if expected == found || !self.reported.insert((workload, kind)) {
                continue;
            }
            let predicate = match (expected, found.map(|it| cluster.name_at(*it))) {
                (None, Some(node)) => format!("stalls {node} {condition}"),
                (_, Some(node)) => format!("first stalls {node} instead {condition}"),
                (_, None) => format!("stalls no node {condition}"),
            };
            self.risks.push(about_workload(
                cluster,
                kind,
                workload,
                found.or(expected).copied(),
                &predicate,
            ));
        }
    }
}
