//! The changes to a pod template that can end a stall. A blocker's help and a solution both read these.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::cluster::{Cluster, Partition, PodId, Refusal, WorkloadId};
use super::diagnosis::{Diagnosis, Shortfall, Unscheduled};
use super::scheduler::Misfit;
use crate::model::Str;
use crate::model::demand::{amount_in_words, amount_of, quantity, set_amount};
use crate::model::scheduling::{Needs, PREFERRED, REQUIRED, Taint, Toleration};
use crate::yaml::json::{items, merge, nested};

const SPREAD: &str = "topologySpreadConstraints";
/// What a requirement weighs once it is only a preference.
const HIGHEST_WEIGHT: i64 = 100;

#[derive(Clone, Debug, PartialEq)]
pub enum PodEdit {
    HonorTaints,
    DropMinDomains,
    PreferSpread,
    PreferAntiAffinity,
    PreferAffinity,
    Request(Request),
    /// A taint of the node that the pod runs on today.
    Tolerate(Taint),
    DropPriorityClass(Str),
    StopRollout(Partition),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Request {
    pub container: Str,
    pub resource: Str,
    pub from: i64,
    pub to: i64,
}

/// The edits that could end this stall, each with the workload to make it in.
pub fn for_diagnosis(cluster: &Cluster, diagnosis: &Diagnosis) -> Vec<(WorkloadId, PodEdit)> {
    let (pod, edits) = match (diagnosis, diagnosis.unscheduled()) {
        (_, Some(unscheduled)) => {
            let misfits = unscheduled.misfits.keys();
            let mut edits =
                Vec::from_iter(misfits.filter_map(|it| for_misfit(cluster, unscheduled, *it)));
            edits.extend(
                unscheduled
                    .misfits
                    .contains_key(&Misfit::Spread)
                    .then_some(PodEdit::PreferSpread),
            );
            edits.splice(..0, stop_rollout(cluster, unscheduled.pod));
            (unscheduled.pod, edits)
        }
        (
            Diagnosis::OneBudget(_, _, Shortfall::Refused(pod, Refusal::NoPriorityClass(class))),
            _,
        ) => (*pod, vec![PodEdit::DropPriorityClass(class.clone())]),
        (Diagnosis::OneBudget(_, _, Shortfall::Unready { pods, .. }), _) => {
            (pods[0], Vec::from_iter(stop_rollout(cluster, pods[0])))
        }
        _ => return Vec::new(),
    };
    edits
        .into_iter()
        .map(|edit| (cluster.pods[pod].workload, edit))
        .collect()
}

pub fn stop_rollout(cluster: &Cluster, pod: PodId) -> Option<PodEdit> {
    cluster
        .partition_to_stop(cluster.pods[pod].workload)
        .map(PodEdit::StopRollout)
}

/// The help for a pod that [`Cluster::is_mended_by_deletion`]. `which` follows "delete".
pub fn deletion_help(which: &str) -> String {
    format!("delete {which}, so that it comes back at the old revision")
}

pub fn for_misfit(cluster: &Cluster, unscheduled: &Unscheduled, misfit: Misfit) -> Option<PodEdit> {
    let pod = &cluster.pods[unscheduled.pod];
    let needs = &cluster.groups[pod.next].template.needs;
    Some(match misfit {
        Misfit::Resource(resource) => {
            let (_, fitting) = unscheduled
                .largest_request
                .filter(|(id, _)| *id == resource)?;
            let edit = PodEdit::Request(lower_request(
                cluster,
                unscheduled.pod,
                &cluster.resources[resource],
                fitting,
            )?);
            // A LimitRange may have a minimum, or tie the request to the limit.
            let template = cluster.edited(pod.next, |needs| edit.change_needs(needs));
            cluster
                .admission
                .refusal(&template)
                .is_none()
                .then_some(edit)?
        }
        Misfit::AntiAffinity => PodEdit::PreferAntiAffinity,
        Misfit::Affinity => PodEdit::PreferAffinity,
        Misfit::Spread if unscheduled.needs_honored_taints => PodEdit::HonorTaints,
        Misfit::Spread if needs.spread.iter().any(|it| it.min_domains > 1) => {
            PodEdit::DropMinDomains
        }
        Misfit::Spread => PodEdit::PreferSpread,
        Misfit::Taint => {
            let node = &cluster.nodes[cluster.nodes[pod.today?.node?].fresh?].spec;
            PodEdit::Tolerate(
                node.taints
                    .iter()
                    .find(|it| !needs.nodes.tolerate(it))?
                    .clone(),
            )
        }
        _ => return None,
    })
}

/// It lowers the container that requests the most, to a round amount.
fn lower_request(cluster: &Cluster, pod: PodId, resource: &str, fitting: i64) -> Option<Request> {
    let step = match resource {
        "cpu" => 50,
        "memory" => 16 << 20,
        _ => return None,
    };
    let demand = &cluster.groups[cluster.pods[pod].next].template.needs.demand;
    let written = cluster.workload(pod).written.as_ref();
    let own = demand.containers.iter().filter(|it| {
        !it.is_init && written.is_none_or(|all| all.container_names.contains(&it.name))
    });
    let (from, container) = own
        .filter_map(|it| Some((amount_of(&it.requests, resource)?, &it.name)))
        .max()?;
    let to = from.saturating_sub(demand.request(resource, 0).saturating_sub(fitting)) / step * step;
    let request = Request {
        container: container.clone(),
        resource: resource.into(),
        from,
        to,
    };
    (amount_of(&demand.whole, resource).is_none() && request.is_sound()).then_some(request)
}

impl PodEdit {
    /// A clause that says what to do.
    pub fn help(&self) -> String {
        match self {
            Self::HonorTaints => {
                "set `nodeTaintsPolicy: Honor` on its spread constraint, so that a cordoned node does not count".to_owned()
            }
            Self::DropMinDomains => "remove `minDomains` from its spread constraint".to_owned(),
            Self::PreferSpread => "use `whenUnsatisfiable: ScheduleAnyway`".to_owned(),
            Self::PreferAntiAffinity => "make its anti-affinity preferred".to_owned(),
            Self::PreferAffinity => "make its pod affinity preferred".to_owned(),
            Self::Request(Request { resource, from, to, .. }) => {
                format!("request {}, not {}", amount_in_words(resource, *to), quantity(resource, *from))
            }
            Self::Tolerate(taint) => format!("let it tolerate `{}`, the taint of the node that it runs on", taint.key),
            Self::DropPriorityClass(class) => format!("remove `priorityClassName: {class}` from its template"),
            Self::StopRollout(Partition { count, .. }) => format!("set `partition: {count}`, so that its pods come back at the old revision"),
        }
    }

    /// For an edit that was found after others: the same, as a change to the cluster that has none of them.
    pub fn applied_to(mut self, cluster: &Cluster, workload: WorkloadId) -> Option<Self> {
        let Self::Request(request) = &mut self else {
            return Some(self);
        };
        let pods = cluster.workloads[workload].pods.iter();
        let containers = pods.flat_map(|it| {
            &cluster.groups[cluster.pods[*it].next]
                .template
                .needs
                .demand
                .containers
        });
        let same = containers.filter(|it| it.name == request.container);
        request.from = same
            .filter_map(|it| amount_of(&it.requests, &request.resource))
            .max()?;
        request.is_sound().then_some(self)
    }

    /// What is given up, as a clause.
    pub fn cost(&self) -> Option<&'static str> {
        match self {
            Self::HonorTaints => None,
            Self::Tolerate(_) => {
                Some("its pods may use nodes that the taint may be meant to keep them off")
            }
            Self::DropMinDomains | Self::PreferSpread => {
                Some("its pods may end up less evenly spread")
            }
            Self::PreferAntiAffinity => Some("its pods may end up together, and fail together"),
            Self::PreferAffinity => {
                Some("its pods may run apart from those that they are meant to be near")
            }
            Self::Request(_) => Some("its pods are sure of less than before"),
            Self::DropPriorityClass(_) => Some("its pods have the default priority"),
            Self::StopRollout(Partition {
                takes_pods_back: false,
                ..
            }) => Some("its rollout stops until the partition is lowered"),
            Self::StopRollout(_) => Some(
                "its rollout stops, and a pod that has left the old revision goes back to it when it is replaced",
            ),
        }
    }

    pub fn apply(&self, cluster: &mut Cluster, workload: WorkloadId) {
        match self {
            Self::StopRollout(partition) => cluster.set_partition(workload, partition.count),
            _ => cluster.edit_pods(workload, |needs| self.change_needs(needs)),
        }
    }

    fn change_needs(&self, needs: &mut Needs) {
        let preferences = &mut needs.preferences;
        match self {
            Self::HonorTaints => needs
                .spread
                .iter_mut()
                .for_each(|it| it.honors_taints = true),
            Self::DropMinDomains => needs.spread.iter_mut().for_each(|it| it.min_domains = 1),
            Self::PreferSpread => preferences.spread.append(&mut needs.spread),
            Self::PreferAntiAffinity => preferences.pods.extend(
                needs
                    .anti_affinity
                    .drain(..)
                    .map(|it| (-HIGHEST_WEIGHT, it)),
            ),
            Self::PreferAffinity => preferences
                .pods
                .extend(needs.affinity.drain(..).map(|it| (HIGHEST_WEIGHT, it))),
            Self::Request(request) => {
                for container in needs
                    .demand
                    .containers
                    .iter_mut()
                    .filter(|it| it.name == request.container)
                {
                    set_amount(&mut container.requests, &request.resource, request.to);
                    container
                        .default_requests
                        .retain(|it| *it != request.resource);
                }
            }
            Self::Tolerate(Taint { key, value, effect }) => {
                needs.nodes.tolerations.push(Toleration {
                    key: key.clone(),
                    value: Some(value.clone()),
                    effect: effect.clone(),
                });
            }
            Self::DropPriorityClass(_) => (needs.priority_class, needs.priority) = (None, 0),
            Self::StopRollout(_) => {}
        }
    }

    /// Adds the same change to a JSON merge patch of the workload's `spec`. `written` has the lists of its pod
    /// template, and takes the change too, since a patch replaces a list whole.
    pub fn add_to_patch(&self, patch: &mut Value, written: &mut Value) {
        let key = match self {
            Self::HonorTaints | Self::DropMinDomains | Self::PreferSpread => {
                written[SPREAD] = self.changed_spread(&written[SPREAD]);
                SPREAD
            }
            Self::PreferAntiAffinity => prefer(written, "podAntiAffinity"),
            Self::PreferAffinity => prefer(written, "podAffinity"),
            Self::Request(request) => {
                request.write_in(&mut written["containers"]);
                "containers"
            }
            Self::Tolerate(Taint { key, value, effect }) => {
                let new =
                    json!({"key": key, "operator": "Equal", "value": value, "effect": effect});
                written["tolerations"] = [items(&written["tolerations"]), &[new]].concat().into();
                "tolerations"
            }
            Self::DropPriorityClass(_) => "priorityClassName",
            Self::StopRollout(Partition { count, .. }) => {
                return patch["updateStrategy"] = json!({"rollingUpdate": {"partition": count}});
            }
        };
        patch["template"]["spec"][key] = written[key].clone();
    }

    fn changed_spread(&self, constraints: &Value) -> Value {
        let mut constraints = items(constraints).to_vec();
        let required = constraints
            .iter_mut()
            .filter(|it| it["whenUnsatisfiable"] != "ScheduleAnyway");
        for fields in required.filter_map(Value::as_object_mut) {
            match self {
                Self::HonorTaints => fields.insert("nodeTaintsPolicy".into(), "Honor".into()),
                _ => fields.remove("minDomains"),
            };
            if *self == Self::PreferSpread {
                fields.insert("whenUnsatisfiable".into(), "ScheduleAnyway".into());
            }
        }
        // The API server takes one constraint for each key and action.
        let mut seen = BTreeSet::new();
        constraints.retain(|it| {
            seen.insert([
                it["topologyKey"].to_string(),
                it["whenUnsatisfiable"].to_string(),
            ])
        });
        constraints.into()
    }
}

/// Turns the required terms of one kind of affinity into preferred ones. Returns the key that it has changed.
fn prefer(written: &mut Value, kind: &str) -> &'static str {
    let old = &written["affinity"][kind];
    let terms = items(&old[REQUIRED])
        .iter()
        .map(|term| json!({"weight": HIGHEST_WEIGHT, "podAffinityTerm": term}));
    let preferred = Value::from_iter(items(&old[PREFERRED]).iter().cloned().chain(terms));
    let new = json!({REQUIRED: null, PREFERRED: preferred});
    merge(written, &nested(&["affinity", kind], new));
    "affinity"
}

impl Request {
    /// Less than half is no advice.
    fn is_sound(&self) -> bool {
        self.to > 0 && (self.from / 2..self.from).contains(&self.to)
    }

    /// Containers that could not be kept are named alone, as in a strategic merge patch.
    fn write_in(&self, containers: &mut Value) {
        let mut all = items(containers).to_vec();
        let position = all
            .iter()
            .position(|it| it["name"] == self.container.as_str())
            .unwrap_or_else(|| {
                all.push(json!({"name": self.container}));
                all.len() - 1
            });
        let path = ["resources", "requests", self.resource.as_str()];
        let amount = quantity(&self.resource, self.to);
        merge(&mut all[position], &nested(&path, amount.into()));
        *containers = all.into();
    }
}
