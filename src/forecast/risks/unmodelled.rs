//! The features that the simulation leaves out or takes on trust, wherever they bear on this upgrade.

use std::collections::{BTreeMap, BTreeSet};

use super::{Moved, about, about_node, about_workload};
use crate::forecast::cluster::{BudgetId, Cluster, NodeId, Origin, PodId, WorkloadId};
use crate::forecast::eviction::BudgetStatus;
use crate::forecast::result::{Risk, RiskKind};
use crate::forecast::scheduler::filters;
use crate::forecast::state::State;
use crate::forecast::upgrade::Outcome;
use crate::model::live::Access;
use crate::text::words;

const KIND: RiskKind = RiskKind::NotModelled;

/// No common machine type attaches fewer volumes than this.
const LOWEST_VOLUME_LIMIT: usize = 4;

pub fn of(cluster: &Cluster, outcome: &Outcome, moved: &Moved) -> Vec<Risk> {
    let today = State::new(cluster);
    let mut about_workloads = BTreeMap::<(WorkloadId, String), Option<NodeId>>::new();
    let most_volumes = most_volumes_on_a_node(&today).max(LOWEST_VOLUME_LIMIT);
    for (&pod, &node) in moved {
        for predicate in
            in_pod(cluster, pod).chain(over_volume_limit(&outcome.end, pod, most_volumes))
        {
            about_workloads
                .entry((cluster.pods[pod].workload, predicate))
                .or_insert(node);
        }
    }
    for pod in cluster
        .pods
        .indices()
        .filter(|it| cluster.template(*it).has_finalizer)
    {
        if let Some(node) = pool_node_of(cluster, pod) {
            let predicate = "has a finalizer on its pods, and a drain waits until that is removed";
            about_workloads
                .entry((cluster.pods[pod].workload, predicate.to_owned()))
                .or_insert(Some(node));
        }
    }
    for (drain, _, stuck) in outcome.stuck() {
        let mut budgets = stuck.diagnosis.budgets().iter();
        if let Some(pod) = stuck.pods.first()
            && budgets.any(|it| cluster.budgets[*it].spec.is_from_eviction_autoscaler())
        {
            let predicate =
                "may not stall, since eviction-autoscaler adds a pod when its node is cordoned";
            about_workloads
                .entry((cluster.pods[*pod].workload, predicate.to_owned()))
                .or_insert(Some(drain.node));
        }
    }

    let about_workloads = about_workloads.into_iter();
    let mut risks = Vec::from_iter(
        about_workloads
            .map(|((id, predicate), node)| about_workload(cluster, KIND, id, node, &predicate)),
    );
    risks.extend(about_nodes(cluster));
    for configured in cluster
        .pools
        .iter()
        .filter_map(|pool| pool.configured.as_ref())
    {
        risks.extend(
            configured
                .left_out
                .map(|it| about(cluster, KIND, configured.object.clone(), None, it)),
        );
    }
    risks.extend(
        cluster
            .budgets
            .indices()
            .filter_map(|id| about_budget(&today, outcome, moved, id)),
    );
    risks.extend(about_lifted_budgets(cluster, outcome));
    risks.extend(about_webhooks(cluster, moved));
    risks
}

/// The node that it runs on today, if that is upgraded.
fn pool_node_of(cluster: &Cluster, pod: PodId) -> Option<NodeId> {
    let node = cluster.pods[pod].today?.node?;
    cluster.nodes[node].pool.map(|_| node)
}

fn in_pod(cluster: &Cluster, pod: PodId) -> impl Iterator<Item = String> {
    let needs = &cluster.template(pod).needs;
    let terms = needs.affinity.iter().chain(&needs.anti_affinity);
    let mut namespaces = terms.filter_map(|it| it.namespace_selector.as_ref());
    let mut claims = cluster.pods[pod]
        .claims
        .iter()
        .map(|it| &cluster.claims[*it]);
    let unbound = claims.clone().find(|it| it.volume.is_none());
    let shared = claims.find(|it| {
        it.access == Access::OneNode && it.pods.len() > 1 && filters::driver_of(it).is_some()
    });

    let is_untried = cluster.workload(pod).has_untried_template;
    [
        is_untried.then(|| {
            "has a newer template than its pods, whose replacements are taken to become Ready"
                .to_owned()
        }),
        needs.other_scheduler.as_ref().map(|it| {
            format!("is placed by {it}, which is taken to act like the default scheduler")
        }),
        needs
            .claims_devices
            .then(|| "claims devices, which every node is taken to have".to_owned()),
        namespaces.any(|it| cluster.lacks_labels_for(it)).then(|| {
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

fn about_nodes(cluster: &Cluster) -> impl Iterator<Item = Risk> {
    cluster.nodes.iter_enumerated().filter_map(|(id, node)| {
        let predicate = if node.origin == Origin::Unread {
            "has pods but is not in the input, and is taken to keep them"
        } else if node.pool.is_some() && !node.spec.is_ready {
            "is not Ready, so its evicted pods may never terminate, and a drain waits for them"
        } else if node.pool.is_some() && node.spec.allocatable.is_empty() {
            "reports no capacity, and is taken to have room for any pod"
        } else {
            return None;
        };
        Some(about_node(cluster, KIND, id, predicate))
    })
}

fn about_budget(today: &State, outcome: &Outcome, moved: &Moved, id: BudgetId) -> Option<Risk> {
    let (cluster, budget) = (today.cluster, &today.cluster.budgets[id].spec);
    let risk =
        |kind, node, predicate: &str| about(cluster, kind, (&budget.meta).into(), node, predicate);
    if let Some(node) = outcome.log.operated.get(&id) {
        let mover = budget
            .operator
            .as_ref()
            .and_then(|it| it.moved_by.as_deref());
        let predicate = format!(
            "holds a drain until {} has moved the pod, which is taken to happen",
            mover.unwrap_or("its operator")
        );
        return Some(risk(RiskKind::Assumption, Some(*node), &predicate));
    }

    let node = *cluster.pods_under(id).find_map(|it| moved.get(&it))?;
    if budget.is_other_kind() {
        return Some(risk(
            KIND,
            node,
            "is enforced by a webhook, which is taken to admit every eviction",
        ));
    }
    let is_blocked = !budget.lifts_for_a_drain() && budget.live.is_some_and(|it| it.allowed == 0);
    (is_blocked && BudgetStatus::of(today, id).allowed > 0).then(|| {
        risk(RiskKind::Assumption, node, "allows no eviction by its status, though its pods suggest that it should; the forecast follows the pods")
    })
}

/// One for each controller, since it has a budget for each node or each VM.
fn about_lifted_budgets<'a>(
    cluster: &'a Cluster,
    outcome: &Outcome,
) -> impl Iterator<Item = Risk> + use<'a> {
    let stalling = BTreeSet::from_iter(
        outcome
            .stuck()
            .flat_map(|(.., stuck)| stuck.diagnosis.budgets()),
    );
    let mut by_controller = BTreeMap::<&str, Vec<_>>::new();
    for (id, budget) in cluster.budgets.iter_enumerated() {
        if let Some(hold) = budget
            .spec
            .hold
            .as_ref()
            .filter(|it| it.lifts_for_a_drain() && !stalling.contains(&id))
            && let Some(node) = cluster
                .pods_under(id)
                .find_map(|pod| pool_node_of(cluster, pod))
        {
            by_controller.entry(&hold.controller).or_default().push((
                &budget.spec.meta,
                &hold.until,
                node,
            ));
        }
    }
    by_controller.into_values().map(|all| {
        let (meta, until, node) = all[0];
        let others = match all.len() - 1 {
            0 => String::new(),
            count => format!("; the same goes for {}", words::count(count, "more budget")),
        };
        let predicate = format!("holds a drain until {until}, which is taken to happen{others}");
        about(
            cluster,
            RiskKind::Assumption,
            meta.into(),
            Some(node),
            &predicate,
        )
    })
}

/// One that selects namespaces by labels that were not read may be asked about any.
fn about_webhooks<'a>(cluster: &'a Cluster, moved: &Moved) -> impl Iterator<Item = Risk> + use<'a> {
    let names = BTreeSet::from_iter(moved.keys().map(|pod| &cluster.template(*pod).namespace));
    let namespaces = Vec::from_iter(names.into_iter().map(|name| cluster.namespace_labels(name)));
    let asked = cluster.webhooks.iter().filter(move |webhook| {
        let is_unknown = cluster.lacks_labels_for(&webhook.namespaces);
        namespaces
            .iter()
            .any(|labels| is_unknown || webhook.namespaces.matches(labels))
    });
    let predicate = "is asked about each eviction before any budget, and is taken to admit it. A refusal would stall the drain";
    asked.map(move |webhook| {
        about(
            cluster,
            KIND,
            webhook.configuration.clone(),
            None,
            predicate,
        )
    })
}
