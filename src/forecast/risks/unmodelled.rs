//! The features that the simulation leaves out or takes on trust, wherever they bear on this upgrade.

use std::collections::BTreeMap;

use super::{about, about_node, about_workload};
use crate::forecast::cluster::{BudgetId, Cluster, NAMESPACE_NAME, PodId, WorkloadId};
use crate::forecast::diagnosis::{Diagnosis, Shortfall, Unscheduled};
use crate::forecast::eviction::BudgetStatus;
use crate::forecast::result::{Risk, RiskKind};
use crate::forecast::scheduler::{Misfit, filters};
use crate::forecast::state::State;
use crate::forecast::upgrade::Outcome;
use crate::model::live::Access;
use crate::model::scheduling::PodTerm;

const KIND: RiskKind = RiskKind::NotModelled;

/// No common machine type attaches fewer volumes than this.
const LOWEST_VOLUME_LIMIT: usize = 4;

pub fn of(cluster: &Cluster, outcome: &Outcome) -> Vec<Risk> {
    let today = State::new(cluster);
    let mut about_workloads = BTreeMap::<(WorkloadId, String), usize>::new();
    let mut add = |pod: PodId, turn: usize, predicate: String| {
        about_workloads
            .entry((cluster.pods[pod].workload, predicate))
            .or_insert(turn);
    };

    let most_volumes = most_volumes_on_a_node(&today).max(LOWEST_VOLUME_LIMIT);
    for (&pod, &turn) in &outcome.moved {
        for predicate in
            in_pod(cluster, pod).chain(over_volume_limit(&outcome.end, pod, most_volumes))
        {
            add(pod, turn, predicate);
        }
    }
    for (id, pod) in cluster.pods.iter_enumerated() {
        let turn = pod.today.and_then(|it| cluster.nodes[it.node?].turn);
        if let Some(turn) = turn.filter(|_| cluster.template(id).has_finalizer) {
            add(
                id,
                turn,
                "has a finalizer on its pods, and a drain waits until that is removed".to_owned(),
            );
        }
    }
    let help = HelpWithRoom::of(cluster);
    for (turn, drain) in outcome.drains.iter().enumerate() {
        for stuck in drain.stuck.values() {
            for predicate in stuck
                .diagnosis
                .iter()
                .flat_map(|it| help.for_stall(cluster, it))
            {
                add(stuck.pods[0], turn, predicate);
            }
        }
    }

    let mut risks: Vec<Risk> = about_workloads
        .into_iter()
        .map(|((id, predicate), turn)| about_workload(cluster, KIND, id, Some(turn), &predicate))
        .collect();
    risks.extend(about_nodes(cluster));
    for id in cluster.budgets.indices() {
        risks.extend(about_budget(&today, outcome, id));
    }
    risks
}

fn in_pod(cluster: &Cluster, pod: PodId) -> impl Iterator<Item = String> {
    let needs = cluster.needs(pod);
    let needs_namespace_labels = |term: &PodTerm| {
        let mut requirements = term
            .namespace_selector
            .iter()
            .flat_map(|it| it.requirements());
        !cluster.knows_namespaces && requirements.any(|it| it.key != NAMESPACE_NAME)
    };
    let mut terms = needs.affinity.iter().chain(&needs.anti_affinity);
    let mut claims = cluster.pods[pod]
        .claims
        .iter()
        .map(|it| &cluster.claims[*it]);
    let unbound = claims.clone().find(|it| it.volume.is_none());
    let shared = claims.find(|it| {
        it.access == Access::OneNode && it.pods.len() > 1 && filters::driver_of(it).is_some()
    });

    [
        needs.other_scheduler.as_ref().map(|it| {
            format!("is placed by {it}, which is taken to act like the default scheduler")
        }),
        needs
            .claims_devices
            .then(|| "claims devices, which every node is taken to have".to_owned()),
        terms.any(needs_namespace_labels).then(|| {
            "has an affinity term over the labels of namespaces, which were not read".to_owned()
        }),
        unbound.map(|it| {
            format!(
                "has claim {}, whose volume is not known and is taken to reach every node",
                it.name
            )
        }),
        shared.map(|it| {
            format!(
                "shares the ReadWriteOnce claim {}, so a replacement on another node may not start",
                it.name
            )
        }),
    ]
    .into_iter()
    .flatten()
}

fn most_volumes_on_a_node(state: &State) -> usize {
    let on_node = |pods: &[PodId]| {
        pods.iter()
            .flat_map(|it| state.claims_of(*it))
            .filter_map(filters::driver_of)
            .count()
    };
    state
        .nodes
        .iter()
        .map(|it| on_node(&it.pods))
        .max()
        .unwrap_or(0)
}

fn over_volume_limit(end: &State, pod: PodId, most: usize) -> Option<String> {
    let node = end
        .node_of(pod)
        .filter(|it| end.cluster.nodes[*it].volume_limits.is_none())?;
    let driver = end.claims_of(pod).find_map(filters::driver_of)?;
    (filters::attached(end, end.nodes[node].pods.iter(), driver) > most).then(|| {
        "lands on a node with more volumes than any has today, and the limits in CSINodes were not read".to_owned()
    })
}

/// What could make room for a pod in a real cluster.
struct HelpWithRoom {
    lowest_priority: i64,
    autoscaler: Option<&'static str>,
}

impl HelpWithRoom {
    fn of(cluster: &Cluster) -> Self {
        let runs = |name: &str| {
            cluster
                .workloads
                .iter()
                .any(|it| it.subject.name.contains(name))
        };
        let has_node_pools = cluster
            .nodes
            .iter()
            .any(|it| it.spec.labels.get("karpenter.sh/nodepool").is_some());
        let autoscalers = [
            ("Karpenter", has_node_pools || runs("karpenter")),
            ("the cluster autoscaler", runs("cluster-autoscaler")),
        ];
        Self {
            lowest_priority: cluster
                .groups
                .iter()
                .map(|it| it.template.needs.priority)
                .min()
                .unwrap_or(0),
            autoscaler: autoscalers.into_iter().find(|it| it.1).map(|it| it.0),
        }
    }

    fn for_stall(&self, cluster: &Cluster, diagnosis: &Diagnosis) -> Vec<String> {
        let Diagnosis::OneBudget(budget, _, shortfall) = diagnosis else {
            return Vec::new();
        };
        let mut predicates = Vec::new();
        if cluster.budgets[*budget].spec.is_from_eviction_autoscaler() {
            predicates.push(
                "may not stall, since eviction-autoscaler adds a pod when its node is cordoned"
                    .to_owned(),
            );
        }
        if let Shortfall::Unscheduled(Unscheduled { pod, misfits, .. }) = shortfall {
            let needs = cluster.needs(*pod);
            let pods_are_in_the_way = misfits.keys().any(|it| *it <= Misfit::Spread);
            if pods_are_in_the_way && needs.may_preempt && needs.priority > self.lowest_priority {
                predicates.push(
                    "may not stall, since its replacement can preempt pods of lower priority"
                        .to_owned(),
                );
            }
            if let Some(name) = self.autoscaler.filter(|_| pods_are_in_the_way) {
                predicates.push(format!(
                    "may not stall, if {name} adds a node for its replacement"
                ));
            }
        }
        predicates
    }
}

fn about_nodes(cluster: &Cluster) -> impl Iterator<Item = Risk> {
    cluster.nodes.iter_enumerated().filter_map(|(id, node)| {
        let predicate = if !node.was_read {
            "has pods but is not in the input, and is taken to keep them"
        } else if node.turn.is_some() && !node.spec.is_ready {
            "is not Ready, so its evicted pods may never terminate, and a drain waits for them"
        } else if node.turn.is_some() && node.spec.allocatable.is_empty() {
            "reports no capacity, and is taken to have room for any pod"
        } else {
            return None;
        };
        Some(about_node(cluster, KIND, id, predicate))
    })
}

fn about_budget(today: &State, outcome: &Outcome, id: BudgetId) -> Option<Risk> {
    let (cluster, budget) = (today.cluster, &today.cluster.budgets[id].spec);
    let turn = cluster
        .pods_under(id)
        .filter_map(|it| outcome.moved.get(&it))
        .min();
    let risk = |kind, turn: Option<&usize>, predicate: &str| {
        about(
            cluster,
            kind,
            (&budget.meta).into(),
            turn.copied(),
            predicate,
        )
    };

    if let Some(turn) = outcome.operated.get(&id) {
        let mover = budget
            .operator
            .as_ref()
            .and_then(|it| it.moved_by.as_deref())
            .unwrap_or("its operator");
        return Some(risk(
            RiskKind::Assumption,
            Some(turn),
            &format!("holds a drain until {mover} has moved the pod, which is taken to happen"),
        ));
    }
    turn?;
    if budget.is_other_kind() {
        return Some(risk(
            KIND,
            turn,
            "is enforced by a webhook, which is taken to admit every eviction",
        ));
    }
    if let Some(hold) = budget.hold.as_ref().filter(|it| it.lifts_for_a_drain()) {
        let predicate = format!(
            "holds a drain until {}, which is taken to happen",
            hold.until
        );
        return Some(risk(RiskKind::Assumption, turn, &predicate));
    }
    let is_blocked = budget.live.is_some_and(|it| it.allowed == 0);
    (is_blocked && BudgetStatus::of(today, id).allowed > 0).then(|| {
        risk(RiskKind::Assumption, turn, "allows no eviction by its status, though its pods suggest that it should; the forecast follows the pods")
    })
}
