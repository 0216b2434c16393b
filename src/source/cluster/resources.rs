//! The kinds that pdbops reads from a cluster. The ClusterRole is made from the same table.

use crate::decode::holds::{HoldDefinition, ResourceDefinition};
use crate::decode::kinds::KindDefinition;
use crate::model::live::POOL_KINDS;

#[derive(Clone, Debug)]
pub struct Wanted {
    pub group: String,
    pub kind: String,
    /// The version to take if it is served; else the server's preferred one.
    pub version: Option<String>,
    /// Only the ClusterRole uses this. A run asks the server for the plural.
    pub plural: String,
    pub verbs: &'static [&'static str],
    /// Whether a run goes on if it may not read this. A job's role need not grant every kind.
    pub is_optional: bool,
    /// Whether all that matters is if there are several. A run that may not list them says nothing of that.
    pub is_only_counted: bool,
    /// The kinds of workload that it declares, as far as they are written out.
    pub declares: Vec<String>,
    pub reading: Reading,
}

const ADMISSION: &str = "admissionregistration.k8s.io";

const GET: &[&str] = &["get"];
const LIST: &[&str] = &["list"];
const GET_AND_LIST: &[&str] = &["get", "list"];

/// The group, the kind and the verbs that it needs.
const BUILT_IN: [(&str, &str, &[&str]); 18] = [
    ("", "Namespace", GET_AND_LIST),
    ("", "Pod", LIST),
    ("", "PodTemplate", GET),
    ("", "ReplicationController", LIST),
    ("apps", "DaemonSet", LIST),
    ("apps", "Deployment", LIST),
    ("apps", "ReplicaSet", GET_AND_LIST),
    ("apps", "StatefulSet", LIST),
    ("autoscaling", "HorizontalPodAutoscaler", LIST),
    ("batch", "CronJob", LIST),
    ("batch", "Job", LIST),
    ("policy", "PodDisruptionBudget", LIST),
    ("argoproj.io", "Rollout", LIST),
    ("autoscaling.k8s.io", "VerticalPodAutoscaler", LIST),
    (
        "autoscaling.katalyst.kubewharf.io",
        "KatalystVerticalPodAutoscaler",
        LIST,
    ),
    ("eviction-autoscaler.azure.com", "EvictionAutoScaler", LIST),
    ("flagger.app", "Canary", LIST),
    ("keda.sh", "ScaledObject", LIST),
];

/// The same for the kinds that a run can do without, if it is not allowed to read them.
const OPTIONAL: [(&str, &str, &[&str]); 4] = [
    ("http.keda.sh", "HTTPScaledObject", LIST),
    ("keda.sh", "ScaledJob", LIST),
    (
        "rollout-operator.grafana.com",
        "ZoneAwarePodDisruptionBudget",
        LIST,
    ),
    ("scheduling.k8s.io", "PriorityClass", GET),
];

/// What only a forecast reads, and whether it can do without it.
const FOR_FORECAST: [(&str, &str, bool); 9] = [
    ("", "LimitRange", true),
    ("", "Node", false),
    ("", "PersistentVolume", false),
    ("", "PersistentVolumeClaim", false),
    ("", "ResourceQuota", true),
    (ADMISSION, "MutatingWebhookConfiguration", true),
    (ADMISSION, "ValidatingWebhookConfiguration", true),
    ("scheduling.k8s.io", "PriorityClass", true),
    ("storage.k8s.io", "CSINode", true),
];

/// The other kinds without which a forecast would be wrong.
const VITAL_TO_FORECAST: [&str; 6] = [
    "Pod",
    "PodDisruptionBudget",
    "Deployment",
    "ReplicaSet",
    "StatefulSet",
    "DaemonSet",
];

/// The built-in kinds that make it more exact. With the autoscalers, its remedies are those of `check`.
const USEFUL_TO_FORECAST: [&str; 7] = [
    "HorizontalPodAutoscaler",
    "ScaledObject",
    "Namespace",
    "Job",
    "ReplicationController",
    "Rollout",
    "ZoneAwarePodDisruptionBudget",
];

/// The deployers that `--trace` reads, for their paths and revisions. A run can do without them.
const FOR_TRACE: [(&str, &str); 4] = [
    ("argoproj.io", "Application"),
    ("helm.toolkit.fluxcd.io", "HelmRelease"),
    ("kustomize.toolkit.fluxcd.io", "Kustomization"),
    ("source.toolkit.fluxcd.io", "GitRepository"),
];

/// What a cluster is read for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reading {
    Budgets,
    Forecast,
    /// A forecast that takes the plan as applied.
    Both,
}

impl Wanted {
    fn new(group: &str, kind: &str, verbs: &'static [&'static str]) -> Self {
        Self {
            group: group.to_owned(),
            kind: kind.to_owned(),
            version: None,
            plural: plural(kind),
            verbs,
            is_optional: false,
            is_only_counted: false,
            declares: Vec::new(),
            reading: Reading::Budgets,
        }
    }

    fn declared(definition: &KindDefinition) -> Self {
        let mut wanted = Self::new(definition.group(), &definition.kind, LIST);
        wanted.version = definition.api_version.rsplit('/').next().map(str::to_owned);
        wanted.is_optional = definition.is_from_catalogue;
        let kinds = definition
            .pods
            .iter()
            .filter_map(|it| it.workload.as_str().split_once('/'));
        wanted.declares = kinds.map(|(kind, _)| kind.to_owned()).collect();
        if let Some(plural) = &definition.plural {
            wanted.plural = plural.clone();
        }
        wanted
    }

    /// Without it, a hold is still recognised. Only its trouble cannot be told.
    fn for_hold(definition: &ResourceDefinition) -> Self {
        let usual = Self::new(definition.group(), &definition.kind, LIST);
        Self {
            is_optional: true,
            plural: definition.plural.clone().unwrap_or(usual.plural.clone()),
            ..usual
        }
    }
}

pub fn wanted(kinds: &[KindDefinition], holds: &[HoldDefinition], reading: Reading) -> Vec<Wanted> {
    let mut all = for_budgets(kinds);
    if reading == Reading::Forecast {
        let makes_budgets = |it: &Wanted| {
            kinds
                .iter()
                .any(|kind| kind.describes(&it.group, &it.kind) && !kind.budgets.is_empty())
        };
        for it in &mut all {
            it.is_optional = !VITAL_TO_FORECAST.contains(&it.kind.as_str());
        }
        all.retain(|it| {
            !it.is_optional || USEFUL_TO_FORECAST.contains(&it.kind.as_str()) || makes_budgets(it)
        });
    }
    for resource in holds.iter().flat_map(|hold| hold.resources.values()) {
        if !all
            .iter()
            .any(|it| it.group == resource.group() && it.kind == resource.kind)
        {
            all.push(Wanted::for_hold(resource));
        }
    }
    if reading == Reading::Budgets {
        all.push(Wanted {
            is_optional: true,
            is_only_counted: true,
            ..Wanted::new("", "Node", LIST)
        });
    } else {
        let of_pools = POOL_KINDS.map(|(group, kind)| (group, kind, true));
        for (group, kind, is_optional) in FOR_FORECAST.into_iter().chain(of_pools) {
            all.retain(|it| it.group != group || it.kind != kind);
            all.push(Wanted {
                is_optional,
                ..Wanted::new(group, kind, LIST)
            });
        }
    }
    for it in &mut all {
        it.reading = reading;
    }
    all
}

pub fn deployers() -> Vec<Wanted> {
    let optional = |(group, kind)| Wanted {
        is_optional: true,
        ..Wanted::new(group, kind, LIST)
    };
    FOR_TRACE.map(optional).into()
}

/// The built-in kinds and the declared ones, each once. A declared kind of the core group is left
/// out, so that Secrets and ConfigMaps are never read, whatever the config says.
fn for_budgets(kinds: &[KindDefinition]) -> Vec<Wanted> {
    let mut all: Vec<Wanted> = BUILT_IN
        .iter()
        .map(|(group, kind, verbs)| Wanted::new(group, kind, verbs))
        .collect();

    all.extend(OPTIONAL.map(|(group, kind, verbs)| Wanted {
        is_optional: true,
        ..Wanted::new(group, kind, verbs)
    }));
    for definition in kinds {
        let is_known = all
            .iter()
            .any(|wanted| definition.describes(&wanted.group, &wanted.kind));
        if !is_known && !definition.group().is_empty() && definition.add_budget_with.is_none() {
            all.push(Wanted::declared(definition));
        }
    }
    all
}

/// The plural that a CRD usually gives this kind.
fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "ch", "sh"].iter().any(|end| kind.ends_with(end)) => format!("{kind}es"),
        _ => format!("{kind}s"),
    }
}
