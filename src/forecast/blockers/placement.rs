//! Words for a pod that fits on no node, or that the API server refuses.

use super::Explainer;
use crate::forecast::cluster::{Cluster, PodId, Refusal, Replacement, ResourceId};
use crate::forecast::diagnosis::Unscheduled;
use crate::forecast::pod_edit::{self, PodEdit};
use crate::forecast::scheduler::{Misfit, filters};
use crate::model::Subject;
use crate::model::demand::amount_in_words;

/// More ways out than this are no longer advice.
const MOST_REMEDIES: usize = 2;
const ADD_A_NODE: &str = "add a node";

/// A sentence.
pub fn reason(cluster: &Cluster, unscheduled: &Unscheduled) -> String {
    let (pod, workload) = (unscheduled.pod, cluster.workload(unscheduled.pod));
    let subject = if unscheduled.was_pending {
        format!("{}, which is Pending today,", cluster.pods[pod].name)
    } else {
        format!("{}'s replacement", workload.subject.name)
    };
    match (&workload.replacement, cluster.refused_today.get(&pod)) {
        (Replacement::On(node), _) => {
            format!("{subject} must run on {node}, which is gone by then.")
        }
        _ if is_gated(cluster, pod) => format!("{subject} is held by a scheduling gate."),
        (_, Some(refusal)) => format!(
            "{subject} is refused by the scheduler: {}.",
            refusal.message.trim_end_matches(['.', ' '])
        ),
        _ if unscheduled.misfits.contains_key(&Misfit::ClaimDeleted) => {
            format!(
                "{subject} is never scheduled, since claim {} is being deleted.",
                deleted_claim(cluster, pod)
            )
        }
        _ => {
            let counts = unscheduled
                .misfits
                .iter()
                .map(|(misfit, count)| counted(cluster, *misfit, *count));
            format!(
                "{subject} fits on no node: {}.",
                Vec::from_iter(counts).join(", ")
            )
        }
    }
}

fn is_gated(cluster: &Cluster, pod: PodId) -> bool {
    cluster.groups[cluster.pods[pod].next]
        .template
        .needs
        .is_gated
        || cluster.template(pod).needs.is_gated
}

fn deleted_claim(cluster: &Cluster, pod: PodId) -> &str {
    let mut claims = cluster.pods[pod]
        .claims
        .iter()
        .map(|it| &cluster.claims[*it]);
    claims
        .find(|it| it.is_terminating)
        .map_or("", |it| &it.name)
}

/// A sentence with the reason, and a clause with the remedy.
pub fn refused(cluster: &Cluster, pod: PodId, refusal: &Refusal) -> (String, String) {
    let (why, help) = match refusal {
        Refusal::NoPriorityClass(class) => (
            format!("PriorityClass {class} does not exist"),
            format!(
                "create it again, or {}",
                PodEdit::DropPriorityClass(class.clone()).help()
            ),
        ),
        Refusal::Security(level, fault) => (
            format!(
                "its namespace enforces the `{level}` Pod Security level, and {}",
                fault.reason
            ),
            format!("change its template to meet the `{level}` level"),
        ),
        Refusal::Breaks(object, clause) => (
            format!("of {} {}: {clause}", object.kind, object.name),
            format!("change its resources, or {} {}", object.kind, object.name),
        ),
    };
    let conjunction = if matches!(refusal, Refusal::Breaks(..)) {
        "because"
    } else {
        "since"
    };
    let name = &cluster.workload(pod).subject.name;
    (
        format!("The API server refuses {name}'s replacement, {conjunction} {why}."),
        help,
    )
}

impl Explainer<'_> {
    /// The help for `stuck`, whose drain waits for this pod.
    pub(super) fn to_place(&self, stuck: &Subject, unscheduled: &Unscheduled) -> String {
        let mut remedies = remedies(self.cluster, unscheduled);
        let workload = &self.cluster.workload(unscheduled.pod).subject;
        if workload != stuck {
            remedies[0].insert_str(0, &format!("for {}, ", workload.name));
        }
        if let Some(help) = self.cured_by_surge.get(stuck) {
            remedies.retain(|it| it != ADD_A_NODE);
            remedies.insert(0, help.clone());
        }
        remedies.join(", or ")
    }
}

/// At least one.
fn remedies(cluster: &Cluster, unscheduled: &Unscheduled) -> Vec<String> {
    let (pod, misfits) = (unscheduled.pod, &unscheduled.misfits);
    let only = match (
        &cluster.workload(pod).replacement,
        cluster.refused_today.get(&pod),
    ) {
        (Replacement::On(_), _) => "remove `nodeName` from its template",
        _ if is_gated(cluster, pod) => "lift the gate",
        (_, Some(refusal)) if refusal.awaits_claim => "find out why its claim is not bound",
        (_, Some(_)) => "find out why the scheduler refuses it",
        _ => {
            let near = misfits.keys().filter(|it| **it < Misfit::Volume).count();
            let all = misfits
                .keys()
                .filter_map(|it| remedy(cluster, unscheduled, *it));
            let mut all = Vec::from_iter(all.take(near.clamp(1, MOST_REMEDIES)));
            all.dedup();
            if !all.is_empty() {
                return all;
            }
            ADD_A_NODE
        }
    };
    vec![only.to_owned()]
}

fn resource_name(name: &str) -> &str {
    match name {
        "cpu" => "CPU",
        "pods" => "room for another pod",
        other => other,
    }
}

/// "3 lack CPU".
fn counted(cluster: &Cluster, misfit: Misfit, count: usize) -> String {
    let pick = |one, several| if count == 1 { one } else { several };
    let (has, fails) = (pick("has", "have"), pick("fails", "fail"));
    let predicate = match misfit {
        Misfit::Resource(id) => format!(
            "{} {}",
            pick("lacks", "lack"),
            resource_name(&cluster.resources[id])
        ),
        Misfit::Port(number) => format!("{has} host port {number} in use"),
        Misfit::AntiAffinity => format!("{fails} its anti-affinity"),
        Misfit::Repelled => format!("{fails} another pod's anti-affinity"),
        Misfit::Affinity => format!("{fails} its pod affinity"),
        Misfit::Spread => format!("{fails} its topology spread"),
        Misfit::NoTopologyKey => {
            format!("{} the label that it is spread by", pick("lacks", "lack"))
        }
        Misfit::VolumeLimit => "can attach no more volumes".to_owned(),
        Misfit::ClaimTaken => "cannot share its ReadWriteOncePod claim".to_owned(),
        Misfit::Volume | Misfit::ClaimDeleted => "cannot reach its volume".to_owned(),
        Misfit::Taint => format!("{has} a taint that it does not tolerate"),
        Misfit::NodeAffinity => format!("{fails} its node selector or affinity"),
        Misfit::Cordoned | Misfit::Absent => format!("{} cordoned", pick("is", "are")),
    };
    format!("{count} {predicate}")
}

fn remedy(cluster: &Cluster, unscheduled: &Unscheduled, misfit: Misfit) -> Option<String> {
    let pod = unscheduled.pod;
    if let Some(edit) = pod_edit::for_misfit(cluster, unscheduled, misfit) {
        let is_held = cluster.workload(pod).updates.are_held();
        return Some(
            edit.help()
                + if is_held {
                    ", and resume its rollout"
                } else {
                    ""
                },
        );
    }
    let text = match misfit {
        Misfit::Resource(resource) => return Some(resource_remedy(cluster, pod, resource)),
        Misfit::VolumeLimit => ADD_A_NODE,
        Misfit::Port(_) => "do without the host port",
        Misfit::Repelled => "add a node that the other pod does not use",
        Misfit::NoTopologyKey => "spread it by a label that the nodes have",
        Misfit::ClaimDeleted => "save its data, let the deletion finish, and make the claim again",
        Misfit::ClaimTaken => "give each pod a claim of its own",
        Misfit::Volume => return Some(volume_remedy(cluster, pod)),
        Misfit::Taint => "let it tolerate another node's taint",
        Misfit::NodeAffinity if cluster.template(pod).needs.nodes.name_hosts() => {
            "stop tying it to a hostname, which no fresh node has"
        }
        Misfit::NodeAffinity => "widen its node selector or affinity",
        Misfit::AntiAffinity
        | Misfit::Affinity
        | Misfit::Spread
        | Misfit::Cordoned
        | Misfit::Absent => return None,
    };
    Some(text.to_owned())
}

/// One more of the nodes that there are is no help to a pod that none of them could hold.
fn resource_remedy(cluster: &Cluster, pod: PodId, resource: ResourceId) -> String {
    let group = &cluster.groups[cluster.pods[pod].next];
    let (key, demand) = (&cluster.resources[resource], &group.template.needs.demand);
    let request = demand.request(key, 0);
    let Some(largest) = cluster
        .largest_fresh_node(group, resource)
        .filter(|it| *it < request)
    else {
        return ADD_A_NODE.to_owned();
    };
    let mut own = demand.clone();
    own.containers
        .retain(|it| !it.default_requests.contains(key));
    let amount = amount_in_words(key, request);
    if own.request(key, 0) <= largest {
        format!(
            "give it a request of its own, since a LimitRange's default makes it ask for {amount}"
        )
    } else {
        format!("add a node that has room for {amount}")
    }
}

/// A volume that a copy of its pod's node would reach is tied to a zone, and not to the node.
fn volume_remedy(cluster: &Cluster, id: PodId) -> String {
    let pod = &cluster.pods[id];
    let copy = pod
        .today
        .and_then(|it| cluster.nodes[it.node?].fresh)
        .map(|it| &cluster.nodes[it]);
    let mut claims = pod.claims.iter().map(|it| &cluster.claims[*it]);
    let tied = claims.find(|claim| {
        claim
            .volume
            .as_ref()
            .zip(copy)
            .is_some_and(|(volume, copy)| !filters::reaches(copy, volume))
    });
    match tied {
        Some(claim) => format!(
            "move the data of claim {} to storage that another node can reach",
            claim.name
        ),
        None => "add a node in the zone of its volume".to_owned(),
    }
}
