//! The clusters that are registered in Argo CD, as far as the repo and the config tell.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::config::ClusterEntry;
use crate::model::GitOpsObject;
use crate::source::repo::deployers::scan::RepoScan;
use crate::source::repo::json::{scalar, text};
use crate::source::{Found, IN_CLUSTER};

pub const SECRET_TYPE: &str = "argocd.argoproj.io/secret-type";
pub const IN_CLUSTER_SERVER: &str = "https://kubernetes.default.svc";

#[derive(Default)]
pub struct Cluster {
    pub name: String,
    pub server: String,
    pub project: String,
    pub labels: Value,
    pub annotations: Value,
    pub is_configured: bool,
}

pub struct Clusters(pub Vec<Cluster>);

impl Clusters {
    /// A repo may serve several Argo CDs, so the Secrets outside this one's environment count only
    /// if it has none. The config wins over a Secret of the same name.
    pub fn new(
        configured: &[ClusterEntry],
        in_environment: &[GitOpsObject],
        in_repo: &RepoScan,
    ) -> Self {
        let mut clusters: Vec<Cluster> = in_environment
            .iter()
            .filter_map(Cluster::of_secret)
            .collect();
        if clusters.is_empty() {
            clusters.extend(in_repo.referable().iter().filter_map(Cluster::of_secret));
        }
        clusters.extend(configured.iter().map(Cluster::of_entry));

        let by_name: BTreeMap<String, Cluster> = clusters
            .into_iter()
            .map(|it| (it.name.clone(), it))
            .collect();
        Self(by_name.into_values().collect())
    }

    pub fn find(&self, name_or_server: &str) -> Option<&Cluster> {
        let server = name_or_server.trim_end_matches('/');
        self.0
            .iter()
            .find(|it| it.name == name_or_server || it.server.trim_end_matches('/') == server)
    }

    /// Joins what goes to one cluster under its name and under its URL.
    ///
    /// A cluster that only its URL is used for stays known by that, unless the config names it, so
    /// that adding its Secret to the repo does not rename its environment.
    pub fn merge_namesakes(
        &self,
        by_cluster: BTreeMap<Option<String>, Found>,
    ) -> BTreeMap<Option<String>, Found> {
        let used: Vec<String> = by_cluster.keys().flatten().cloned().collect();
        let mut merged = BTreeMap::<Option<String>, Found>::new();
        for (written, found) in by_cluster {
            let known = written.as_deref().and_then(|it| self.find(it));
            let key = match known {
                Some(cluster) if is_in_cluster(&cluster.server) => None,
                Some(cluster) if cluster.is_configured || used.contains(&cluster.name) => {
                    Some(cluster.name.clone())
                }
                _ => written,
            };

            let role = found.role;
            let all = merged.entry(key).or_insert_with(|| Found {
                role,
                ..Found::default()
            });
            all.role = all.role.min(role);
            all.absorb(found);
            if let Some(cluster) = known {
                all.destinations = vec![cluster.name.clone(), cluster.server.clone()];
            }
        }
        merged
    }
}

impl Cluster {
    /// SOPS may hide the name and the server. The Secret's own name then stands in for both.
    fn of_secret(secret: &GitOpsObject) -> Option<Self> {
        let body = &secret.body;
        if secret.meta.kind != "Secret" || body["labels"][SECRET_TYPE] != "cluster" {
            return None;
        }

        let data = &body["data"];
        let name = text(&data["name"]).unwrap_or(&secret.meta.name);
        Some(Self {
            name: name.to_owned(),
            server: text(&data["server"]).unwrap_or(name).to_owned(),
            project: scalar(&data["project"]),
            labels: body["labels"].clone(),
            annotations: body["annotations"].clone(),
            is_configured: false,
        })
    }

    fn of_entry(entry: &ClusterEntry) -> Self {
        let usual_server = if entry.name == IN_CLUSTER {
            IN_CLUSTER_SERVER
        } else {
            &entry.name
        };
        let mut labels = json!(entry.labels);
        labels[SECRET_TYPE] = "cluster".into();
        Self {
            name: entry.name.clone(),
            server: entry.server.as_deref().unwrap_or(usual_server).to_owned(),
            project: String::new(),
            labels,
            annotations: json!(entry.annotations),
            is_configured: true,
        }
    }
}

/// Whether a name or URL is that of the cluster that Argo CD runs in.
pub fn is_in_cluster(name_or_server: &str) -> bool {
    name_or_server == IN_CLUSTER || name_or_server.starts_with(IN_CLUSTER_SERVER)
}
