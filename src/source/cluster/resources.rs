//! The kinds that pdbops reads from a cluster. The ClusterRole is made from the same table.

use crate::config::KindDefinition;

#[derive(Clone, Debug)]
pub struct Wanted {
    pub group: String,
    pub kind: String,
    /// The version to take if it is served; else the server's preferred one.
    pub version: Option<String>,
    /// For the ClusterRole. A run asks discovery.
    pub plural: String,
    pub verbs: &'static [&'static str],
}

const LIST: &[&str] = &["list"];
const BOTH: &[&str] = &["get", "list"];

const BUILT_IN: [(&str, &str, &[&str]); 18] = [
    ("", "Namespace", BOTH),
    ("", "Pod", LIST),
    ("", "PodTemplate", &["get"]),
    ("", "ReplicationController", LIST),
    ("apps", "DaemonSet", LIST),
    ("apps", "Deployment", LIST),
    ("apps", "ReplicaSet", BOTH),
    ("apps", "StatefulSet", LIST),
    ("autoscaling", "HorizontalPodAutoscaler", LIST),
    ("batch", "CronJob", LIST),
    ("batch", "Job", LIST),
    ("policy", "PodDisruptionBudget", LIST),
    ("argoproj.io", "Rollout", LIST),
    ("autoscaling.k8s.io", "VerticalPodAutoscaler", LIST),
    ("autoscaling.katalyst.kubewharf.io", "KatalystVerticalPodAutoscaler", LIST),
    ("eviction-autoscaler.azure.com", "EvictionAutoScaler", LIST),
    ("flagger.app", "Canary", LIST),
    ("keda.sh", "ScaledObject", LIST),
];

/// Each kind once. Never Secrets or ConfigMaps, whatever is declared.
pub fn wanted(kinds: &[KindDefinition]) -> Vec<Wanted> {
    let entry = |group: &str, kind: &str, verbs| Wanted {
        group: group.to_owned(),
        kind: kind.to_owned(),
        version: None,
        plural: plural(kind),
        verbs,
    };
    let mut all: Vec<Wanted> = BUILT_IN.iter().map(|(group, kind, verbs)| entry(group, kind, verbs)).collect();
    for definition in kinds.iter().filter(|definition| !definition.group().is_empty()) {
        if !all.iter().any(|other| definition.describes(&other.group, &other.kind)) {
            let version = definition.api_version.rsplit('/').next().map(str::to_owned);
            let usual = entry(definition.group(), &definition.kind, LIST);
            all.push(Wanted { version, plural: definition.plural.clone().unwrap_or(usual.plural.clone()), ..usual });
        }
    }
    all
}

fn plural(kind: &str) -> String {
    let kind = kind.to_lowercase();
    match kind.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if ["s", "x", "ch", "sh"].iter().any(|end| kind.ends_with(end)) => format!("{kind}es"),
        _ => format!("{kind}s"),
    }
}
