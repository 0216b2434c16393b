//! The clusters that are registered in Argo CD, as far as the repo and the config tell.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::config::ClusterEntry;
use crate::model::{ARGO_SECRET_TYPE, GitOpsObject};
use crate::source::IN_CLUSTER;
use crate::source::repo::deployers::written::Written;
use crate::yaml::json::{scalar, text};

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
        in_repo: &Written,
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

    /// One name for a cluster that some Applications name and others address by its URL. `used` are
    /// all the names and URLs that they have. It is `None` for the cluster that Argo CD runs in.
    ///
    /// A cluster that only its URL is used for stays known by that, unless the config names it, so
    /// that adding its Secret to the repo does not rename its environment.
    pub fn name_of(&self, written: &str, used: &BTreeSet<String>) -> Option<String> {
        match self.find(written) {
            Some(cluster) if is_in_cluster(&cluster.server) => None,
            Some(cluster) if cluster.is_configured || used.contains(&cluster.name) => {
                Some(cluster.name.clone())
            }
            _ => Some(written.to_owned()),
        }
    }
}

impl Cluster {
    /// SOPS may hide the name and the server. The Secret's own name then stands in for both.
    fn of_secret(secret: &GitOpsObject) -> Option<Self> {
        let body = &secret.body;
        if !secret.is_cluster_secret() {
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
        labels[ARGO_SECRET_TYPE] = "cluster".into();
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
