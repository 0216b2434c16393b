//! What else to know before the upgrade: pods that go down or never return, and autoscalers' holds.

mod unmodelled;

use std::collections::BTreeMap;

use super::cluster::{Cluster, NodeId, PodId, Replacement, Workload, WorkloadId};
use super::result::{Risk, RiskKind};
use super::scheduler::{self, Misfit};
use super::state::Status;
use super::upgrade::Outcome;
use crate::model::Subject;
use crate::text::words;

pub fn of(cluster: &Cluster, outcome: &Outcome) -> Vec<Risk> {
    let mut risks = never_returning(cluster, outcome);
    for (&workload, &turn) in outcome
        .down
        .iter()
        .filter(|(id, _)| can_be_down(&cluster.workloads[**id]) && outcome.end.healthy[**id] > 0)
    {
        let predicate = format!(
            "has no Ready pod for a time, when {} is drained",
            cluster.name_at(turn)
        );
        risks.push(about_workload(
            cluster,
            RiskKind::Downtime,
            workload,
            Some(turn),
            &predicate,
        ));
    }
    risks.extend(holds(cluster, outcome));
    risks.extend(unmodelled::of(cluster, outcome));
    risks
}

/// Whether it is meant to run all the time, and comes back.
pub fn can_be_down(workload: &Workload) -> bool {
    workload.subject.kind != "Job"
        && !matches!(
            workload.replacement,
            Replacement::Never | Replacement::StaysWithNode
        )
}

/// `predicate` completes a sentence about the workload.
pub fn about_workload(
    cluster: &Cluster,
    kind: RiskKind,
    id: WorkloadId,
    turn: Option<usize>,
    predicate: &str,
) -> Risk {
    about(
        cluster,
        kind,
        cluster.workloads[id].subject.clone(),
        turn,
        predicate,
    )
}

fn about_node(cluster: &Cluster, kind: RiskKind, id: NodeId, predicate: &str) -> Risk {
    let node = &cluster.nodes[id];
    let subject = Subject {
        kind: "Node".into(),
        namespace: None,
        name: node.spec.name.clone(),
    };
    about(cluster, kind, subject, node.turn, predicate)
}

fn about(
    cluster: &Cluster,
    kind: RiskKind,
    object: Subject,
    turn: Option<usize>,
    predicate: &str,
) -> Risk {
    Risk {
        kind,
        owner: None,
        message: format!("{} {predicate}.", object.title()),
        node: turn.map(|it| cluster.name_at(it).clone()),
        object,
    }
}

fn never_returning(cluster: &Cluster, outcome: &Outcome) -> Vec<Risk> {
    let mut lost = BTreeMap::<WorkloadId, Vec<_>>::new();
    for (&pod, &turn) in outcome
        .moved
        .iter()
        .filter(|(pod, _)| outcome.end.node_of(**pod).is_none())
    {
        lost.entry(cluster.pods[pod].workload)
            .or_default()
            .push((turn, pod));
    }

    let mut risks = Vec::new();
    for (id, mut pods) in lost {
        pods.sort_unstable();
        let (workload, (turn, first)) = (&cluster.workloads[id], pods[0]);
        // The replacement may be Pending in place of a pod that is Pending today.
        let runs_today = |it: &&PodId| cluster.pods[**it].today.is_some_and(|it| it.is_running());
        let runs_in_the_end = |it: &&PodId| outcome.end.node_of(**it).is_some();
        let count = workload
            .pods
            .iter()
            .filter(runs_today)
            .count()
            .saturating_sub(workload.pods.iter().filter(runs_in_the_end).count());
        if count == 0 {
            continue;
        }

        let has_volume = || {
            let misfits = scheduler::misfits(&outcome.end, first);
            misfits.contains_key(&Misfit::Volume) && misfits.keys().all(|it| *it >= Misfit::Volume)
        };
        let why = match (&workload.replacement, outcome.end.pods[first].status) {
            (_, Status::Absent) if workload.spare_failures.is_some() => {
                "evictions use up its `backoffLimit`, and the Job fails"
            }
            (Replacement::Never, _) => "no controller replaces it",
            (Replacement::On(_), _) => "its template names a node that is gone",
            (_, Status::Waiting) => "the StatefulSet waits for an earlier pod that is not Ready",
            _ if has_volume() => "no node that is left can reach its volume",
            _ => "no node that is left fits it",
        };
        let predicate = match workload.subject.kind.as_str() {
            "Pod" => format!("never comes back: {why}"),
            _ if outcome.end.healthy[id] == 0 => format!("is left with no Ready pod: {why}"),
            _ => format!("loses {} for good: {why}", words::count(count, "pod")),
        };
        risks.push(about_workload(
            cluster,
            RiskKind::NeverReturns,
            id,
            Some(turn),
            &predicate,
        ));
    }
    risks
}

/// kubectl ignores these annotations, so they do not change the verdict.
fn holds(cluster: &Cluster, outcome: &Outcome) -> Vec<Risk> {
    let effect = |key: &str| {
        let tool = if key.starts_with("karpenter") {
            "Karpenter"
        } else {
            "the cluster autoscaler"
        };
        format!("has `{key}`: a drain ignores that, but {tool} leaves the node alone")
    };
    let mut held = BTreeMap::new();
    for (&pod, &turn) in &outcome.moved {
        if let Some(key) = cluster.template(pod).hold {
            held.entry(cluster.pods[pod].workload)
                .or_insert((turn, key));
        }
    }

    let kind = RiskKind::DoNotEvict;
    let on_pods = held
        .into_iter()
        .map(|(id, (turn, key))| about_workload(cluster, kind, id, Some(turn), &effect(key)));
    let on_nodes = cluster.pool.iter().filter_map(|it| {
        Some(about_node(
            cluster,
            kind,
            it.old,
            &effect(cluster.nodes[it.old].spec.hold?),
        ))
    });
    on_pods.chain(on_nodes).collect()
}
