//! Runs the upgrade again on other assumptions, and reports each workload for which it ends otherwise.

use std::collections::{BTreeMap, BTreeSet};

use super::choices::Choices;
use super::cluster::{Cluster, NodeId, Pool, PoolId};
use super::providers::Order;
use super::result::{Risk, RiskKind};
use super::risks::about;
use super::runs::Sample;
use super::settings::{Basis, Setting};
use super::upgrade::{self, Outcome};
use crate::model::Subject;
use crate::model::live::Phase;

/// One run in another order of nodes is made for so many that the verdict comes from.
const RUNS_FOR_AN_ORDER: usize = 6;

/// `shown` is the outcome of the run that is reported.
pub fn of(cluster: &Cluster, sample: &Sample, shown: &Outcome) -> Vec<Risk> {
    let mut doubts = Doubts {
        cluster,
        expected: shown.first_nodes_stalled(),
        reported: BTreeSet::new(),
        risks: Vec::new(),
    };
    doubts.add_from_sample(sample);

    let usual = Choices::of_run(sample.shown);
    if shown
        .log
        .moved
        .iter()
        .any(|(pod, _)| cluster.pods[*pod].next_phase != Phase::Ready)
    {
        let other = upgrade::simulate(
            cluster,
            Choices {
                unready_recover: true,
                ..usual.clone()
            },
        );
        doubts.compare(
            &other,
            RiskKind::Assumption,
            "if the replacements of pods that are not Ready today become Ready",
        );
    }
    if !cluster.refused_today.is_empty() && shown.stalls() {
        let other = upgrade::simulate(
            cluster,
            Choices {
                refused_start: true,
                ..usual.clone()
            },
        );
        let condition = "if pods that the scheduler refuses today, for a reason that is not modelled, get a node";
        doubts.compare(&other, RiskKind::NotModelled, condition);
    }
    if let Some((pool, name)) = unseen_autoscaler(cluster, shown) {
        let growing = cluster.with_setting(pool, Setting::Autoscale(Pool::MOST_NODES_TRIED));
        let condition =
            format!("if {name} adds nodes; pass `--autoscale` with how many it may add");
        doubts.compare(
            &upgrade::simulate(&growing, usual),
            RiskKind::NotModelled,
            &condition,
        );
    }

    // Nothing makes a person keep to the order of names, and where it stalls anyway, the order matters little.
    let is_by_name = |pool: &Pool| pool.provider.order == Order::ByName && pool.nodes.len() > 1;
    if sample.stalled() == 0 && cluster.pools.iter().any(is_by_name) {
        for number in 1..=sample.len() / RUNS_FOR_AN_ORDER {
            let other = upgrade::simulate(
                cluster,
                Choices {
                    ignores_order: true,
                    ..Choices::of_run(4 * number)
                },
            );
            doubts.compare(
                &other,
                RiskKind::TieBreak,
                "if the nodes are drained in another order",
            );
        }
    }
    doubts.risks
}

/// What may add a node for a pod that stalls for want of one, in a pool of which nothing says how far it may grow.
fn unseen_autoscaler(cluster: &Cluster, shown: &Outcome) -> Option<(PoolId, &'static str)> {
    let mut stalls = shown
        .stuck()
        .filter(|(.., stuck)| stuck.diagnosis.unscheduled().is_some());
    stalls.find_map(|(drain, ..)| {
        let pool = &cluster.pools[drain.pool];
        let is_unknown =
            pool.settings().autoscale == 0 && pool.basis(Setting::Autoscale(0)) == Basis::Default;
        Some((drain.pool, pool.unseen_autoscaler.filter(|_| is_unknown)?))
    })
}

struct Doubts<'a> {
    cluster: &'a Cluster,
    expected: BTreeMap<Subject, NodeId>,
    reported: BTreeSet<(Subject, RiskKind)>,
    risks: Vec<Risk>,
}

impl Doubts<'_> {
    fn add_from_sample(&mut self, sample: &Sample) {
        let runs = sample.len();
        for (subject, (count, node)) in sample.stalls.iter().filter(|(_, (count, _))| *count < runs)
        {
            let predicate = format!(
                "stalls a node in {count} of {runs} runs, by where pods land and how long they take"
            );
            self.add(
                RiskKind::TieBreak,
                subject,
                *self.expected.get(subject).unwrap_or(node),
                &predicate,
            );
        }
        for (subject, node) in sample
            .late_with_grace
            .iter()
            .filter(|(it, _)| !sample.stalls.contains_key(it))
        {
            let name = self.cluster.node_name(*node);
            self.add(
                RiskKind::Assumption,
                subject,
                *node,
                &format!(
                    "outlasts the limit on {name}'s drain if pods take all of their grace periods"
                ),
            );
        }
    }

    fn compare(&mut self, other: &Outcome, kind: RiskKind, condition: &str) {
        let stalls = other.first_nodes_stalled();
        for (subject, node) in &stalls {
            if !self.expected.contains_key(subject) {
                self.add(
                    kind,
                    subject,
                    *node,
                    &format!("stalls {} {condition}", self.cluster.node_name(*node)),
                );
            }
        }
        for (subject, node) in self
            .expected
            .clone()
            .into_iter()
            .filter(|(it, _)| !stalls.contains_key(it))
        {
            self.add(kind, &subject, node, &format!("stalls no node {condition}"));
        }
    }

    fn add(&mut self, kind: RiskKind, subject: &Subject, node: NodeId, predicate: &str) {
        if self.reported.insert((subject.clone(), kind)) {
            self.risks.push(about(
                self.cluster,
                kind,
                subject.clone(),
                Some(node),
                predicate,
            ));
        }
    }
}
