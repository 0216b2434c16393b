//! Words for a pod that fits on no node.

use crate::forecast::cluster::{Cluster, PodId, Replacement};
use crate::forecast::diagnosis::Unscheduled;
use crate::forecast::scheduler::Misfit;

/// More ways out than this are no longer advice.
const MOST_REMEDIES: usize = 2;

/// A sentence with the reason, and at least one remedy as a clause.
pub fn words(cluster: &Cluster, unscheduled: &Unscheduled) -> (String, Vec<String>) {
    let Unscheduled {
        pod,
        ref misfits,
        was_pending,
        ..
    } = *unscheduled;
    let (name, workload) = (&cluster.pods[pod].name, cluster.workload(pod));
    let subject = if was_pending {
        format!("{name}, which is Pending today,")
    } else {
        format!("{}'s replacement", workload.subject.name)
    };
    if let Replacement::On(node) = &workload.replacement {
        let reason = format!("{subject} must run on {node}, which is gone by then.");
        return (
            reason,
            vec!["remove `nodeName` from its template".to_owned()],
        );
    }
    if cluster.needs(pod).is_gated {
        return (
            format!("{subject} is held by a scheduling gate."),
            vec!["lift the gate".to_owned()],
        );
    }

    let counts: Vec<String> = misfits
        .iter()
        .map(|(misfit, count)| counted(cluster, *misfit, *count))
        .collect();
    // The misfits are in the order of how near a node came to fitting.
    let mut remedies: Vec<String> = misfits
        .keys()
        .filter_map(|it| remedy(cluster, unscheduled, *it))
        .collect();
    let is_near = |misfit: &&Misfit| **misfit < Misfit::Taint;
    remedies.truncate(
        misfits
            .keys()
            .filter(is_near)
            .count()
            .clamp(1, MOST_REMEDIES),
    );
    if remedies.is_empty() {
        remedies.push("add a node".to_owned());
    }
    (
        format!("{subject} fits on no node: {}.", counts.join(", ")),
        remedies,
    )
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
        Misfit::Volume => "cannot reach its volume".to_owned(),
        Misfit::Taint => format!("{has} a taint that it does not tolerate"),
        Misfit::NodeAffinity => format!("{fails} its node selector or affinity"),
        Misfit::Cordoned | Misfit::Absent => format!("{} cordoned", pick("is", "are")),
    };
    format!("{count} {predicate}")
}

fn remedy(cluster: &Cluster, unscheduled: &Unscheduled, misfit: Misfit) -> Option<String> {
    let pod = unscheduled.pod;
    let wants_domains = cluster
        .needs(pod)
        .spread
        .iter()
        .any(|it| it.min_domains > 1);
    let text = match misfit {
        Misfit::Resource(id) if cluster.resources[id] == "pods" => "add a node",
        Misfit::Resource(id) => {
            return Some(format!(
                "lower its request for {}",
                resource_name(&cluster.resources[id])
            ));
        }
        Misfit::Port(_) => "do without the host port",
        Misfit::AntiAffinity => "make its anti-affinity preferred",
        Misfit::Repelled => "add a node that the other pod does not use",
        Misfit::Affinity => "make its pod affinity preferred",
        Misfit::Spread if unscheduled.needs_honored_taints => {
            "set `nodeTaintsPolicy: Honor` on its spread constraint, so that a cordoned node does not count"
        }
        Misfit::Spread if wants_domains => "lower `minDomains` in its spread constraint",
        Misfit::Spread => "use `whenUnsatisfiable: ScheduleAnyway`",
        Misfit::NoTopologyKey => "spread it by a label that the nodes have",
        Misfit::VolumeLimit => "add a node",
        Misfit::ClaimTaken => "give each pod a claim of its own",
        Misfit::Volume => return Some(volume_remedy(cluster, pod)),
        Misfit::Taint => "let it tolerate another node's taint",
        Misfit::NodeAffinity if cluster.needs(pod).nodes.name_hosts() => {
            "stop tying it to a hostname, which no fresh node has"
        }
        Misfit::NodeAffinity => "widen its node selector or affinity",
        Misfit::Cordoned | Misfit::Absent => return None,
    };
    Some(text.to_owned())
}

fn volume_remedy(cluster: &Cluster, pod: PodId) -> String {
    let mut claims = cluster.pods[pod]
        .claims
        .iter()
        .map(|it| &cluster.claims[*it]);
    let tied = claims.find(|claim| {
        claim
            .volume
            .as_ref()
            .is_some_and(|it| !it.node_affinity.is_empty() || !it.zones.is_empty())
    });
    let name = tied.map_or("", |it| &it.name);
    format!("move the data of claim {name} to storage that another node can reach")
}
