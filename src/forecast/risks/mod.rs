//! What else to know before the upgrade: pods that go down, never return or are preempted, and autoscalers' holds.

mod unmodelled;

use std::collections::{BTreeMap, BTreeSet};

use super::cluster::{Cluster, NodeId, PodId, Replacement, WorkloadId};
use super::result::{Risk, RiskKind};
use super::runs::Sample;
use super::scheduler::{self, Misfit};
use super::state::Status;
use super::upgrade::Outcome;
use crate::model::Subject;
use crate::text::words;

/// Each pod that was taken off its node, with the last drain that did it.
type Moved = BTreeMap<PodId, Option<NodeId>>;

pub fn of(cluster: &Cluster, sample: &Sample, outcome: &Outcome) -> Vec<Risk> {
    let moved = Moved::from_iter(outcome.log.moved.iter().copied());
    let mut risks = never_returning(cluster, outcome, &moved);
    risks.extend(downtime(cluster, sample, outcome));
    risks.extend(preempted(cluster, outcome));
    risks.extend(outcome.log.came_back.iter().map(|(workload, node)| {
        let predicate = format!(
            "has a pod that lands on {} again during its drain, and goes down with the node. A provider that waits \
             for an empty node, as EKS does, would stall",
            cluster.node_name(*node)
        );
        about_workload(cluster, RiskKind::PodComesBack, *workload, Some(*node), &predicate)
    }));
    risks.extend(holds(cluster, outcome, &moved));
    risks.extend(unmodelled::of(cluster, outcome, &moved));
    risks
}

/// `predicate` completes a sentence about the object.
pub fn about(
    cluster: &Cluster,
    kind: RiskKind,
    object: Subject,
    node: Option<NodeId>,
    predicate: &str,
) -> Risk {
    Risk {
        kind,
        owner: None,
        message: format!("{} {predicate}.", object.title()),
        node: node.map(|it| cluster.node_name(it).clone()),
        object,
    }
}

fn about_workload(
    cluster: &Cluster,
    kind: RiskKind,
    id: WorkloadId,
    node: Option<NodeId>,
    predicate: &str,
) -> Risk {
    about(
        cluster,
        kind,
        cluster.workloads[id].subject.clone(),
        node,
        predicate,
    )
}

fn about_node(cluster: &Cluster, kind: RiskKind, id: NodeId, predicate: &str) -> Risk {
    let subject = Subject::new("Node", None, cluster.node_name(id));
    about(
        cluster,
        kind,
        subject,
        cluster.nodes[id].pool.map(|_| id),
        predicate,
    )
}

/// ", when n1 is drained".
fn when(cluster: &Cluster, node: Option<NodeId>) -> String {
    node.map_or(String::new(), |it| {
        format!(", when {} is drained", cluster.node_name(it))
    })
}

fn downtime(cluster: &Cluster, sample: &Sample, outcome: &Outcome) -> Vec<Risk> {
    let mut longest = BTreeMap::<WorkloadId, (u32, Option<NodeId>)>::new();
    for outage in &outcome.log.outages {
        let seconds = outage.until.map_or(0, |until| until - outage.from);
        let entry = longest
            .entry(outage.workload)
            .or_insert((seconds, outage.node));
        if seconds > entry.0 {
            *entry = (seconds, outage.node);
        }
    }
    let possible = sample.outages.iter().filter(|(id, _)| !longest.contains_key(*id)).map(|(id, node)| {
        (*id, *node, "may have no Ready pod for a time, if its pods land on the same node or are drained together".to_owned())
    });
    let certain = longest.iter().map(|(id, (seconds, node))| {
        (
            *id,
            *node,
            format!(
                "has no Ready pod for about {}{}",
                words::duration(*seconds),
                when(cluster, *node)
            ),
        )
    });
    // One that never comes back has a risk of its own.
    let all = certain
        .chain(possible)
        .filter(|(id, ..)| outcome.end.healthy[*id] > 0);
    all.map(|(id, node, predicate)| {
        about_workload(cluster, RiskKind::Downtime, id, node, &predicate)
    })
    .collect()
}

/// Pods of negative priority are there to give way, unless a budget says otherwise.
fn preempted<'a>(cluster: &'a Cluster, outcome: &'a Outcome) -> impl Iterator<Item = Risk> + 'a {
    outcome.log.preempted.iter().filter_map(|(id, (node, by))| {
        let group = &cluster.groups[cluster.pods[cluster.workloads[*id].pods[0]].group];
        let despite = if group.budgets.is_empty() {
            ""
        } else {
            ", whatever its budget says"
        };
        let predicate = format!(
            "is preempted by {}{despite}{}",
            cluster.workload(*by).subject,
            when(cluster, *node)
        );
        let matters = group.template.needs.priority >= 0 || !group.budgets.is_empty();
        matters.then(|| about_workload(cluster, RiskKind::Preemption, *id, *node, &predicate))
    })
}

fn never_returning(cluster: &Cluster, outcome: &Outcome, moved: &Moved) -> Vec<Risk> {
    let mut lost = BTreeMap::<WorkloadId, (PodId, Option<NodeId>)>::new();
    for (pod, _) in outcome
        .log
        .moved
        .iter()
        .filter(|(pod, _)| outcome.end.node_of(*pod).is_none())
    {
        lost.entry(cluster.pods[*pod].workload)
            .or_insert((*pod, moved[pod]));
    }

    let mut risks = Vec::new();
    for (id, (first, node)) in lost {
        let workload = &cluster.workloads[id];
        // The replacement may be Pending in place of a pod that is Pending today.
        let today = workload
            .pods
            .iter()
            .filter(|it| cluster.pods[**it].today.is_some_and(|it| it.is_running()));
        let in_the_end = workload
            .pods
            .iter()
            .filter(|it| outcome.end.node_of(**it).is_some());
        let count = today.count().saturating_sub(in_the_end.count());
        if count == 0 {
            continue;
        }
        let why = why_lost(outcome, first);
        let predicate = match workload.subject.kind.as_str() {
            "Pod" => format!("never comes back: {why}"),
            _ if outcome.end.healthy[id] == 0 => format!("is left with no Ready pod: {why}"),
            _ => format!("loses {} for good: {why}", words::count(count, "pod")),
        };
        risks.push(about_workload(
            cluster,
            RiskKind::NeverReturns,
            id,
            node,
            &predicate,
        ));
    }
    risks
}

fn why_lost(outcome: &Outcome, pod: PodId) -> &'static str {
    let workload = outcome.end.cluster.workload(pod);
    match (&workload.replacement, outcome.end.pods[pod].status) {
        (_, Status::Absent) if workload.spare_failures.is_some() => {
            "evictions use up its `backoffLimit`, and the Job fails"
        }
        (Replacement::Never, _) => "no controller replaces it",
        (_, Status::Refused) => "the API server refuses its replacements",
        (Replacement::On(_), _) => "its template names a node that is gone",
        (_, Status::Waiting) => "the StatefulSet waits for an earlier pod that is not Ready",
        _ => match scheduler::misfits(&outcome.end, pod).keys().next() {
            Some(Misfit::ClaimDeleted) => "its claim is being deleted",
            Some(Misfit::Volume) => "no node that is left can reach its volume",
            _ => "no node that is left fits it",
        },
    }
}

/// Those that the provider ignores, and that so do not change the verdict.
fn holds(cluster: &Cluster, outcome: &Outcome, moved: &Moved) -> Vec<Risk> {
    let on_pods = moved.iter().filter_map(|(pod, node)| {
        Some((
            cluster.workload(*pod).subject.clone(),
            *node,
            cluster.template(*pod).hold?,
        ))
    });
    let on_nodes = outcome.drains.iter().filter_map(|drain| {
        let node = &cluster.nodes[drain.node].spec;
        Some((
            Subject::new("Node", None, &node.name),
            Some(drain.node),
            node.hold?,
        ))
    });
    let mut known = BTreeSet::new();
    let all = on_pods.chain(on_nodes).filter(|(subject, node, key)| {
        let pool = node.and_then(|it| cluster.nodes[it].pool);
        pool.is_none_or(|it| !cluster.pools[it].provider.obeys.contains(key))
            && known.insert(subject.clone())
    });
    let risk = |(subject, node, key): (Subject, _, &str)| {
        let tool = if key.starts_with("karpenter") {
            "Karpenter"
        } else {
            "the cluster autoscaler"
        };
        let predicate = format!(
            "has `{key}`: this upgrade ignores that, but {tool} does not remove the node by itself"
        );
        about(cluster, RiskKind::DoNotEvict, subject, node, &predicate)
    };
    all.map(risk).collect()
}
