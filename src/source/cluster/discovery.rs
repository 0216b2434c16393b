//! Asks the API server which of the wanted kinds it serves, and where.

use futures_util::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResourceList};

use super::client::{Client, Refusal};
use super::resources::Wanted;
use crate::model::names::group_of;

#[derive(Clone, Debug)]
pub struct Served {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub is_namespaced: bool,
}

fn prefix(api_version: &str) -> String {
    format!("/{}/{api_version}", if api_version.contains('/') { "apis" } else { "api" })
}

impl Served {
    pub fn path(&self, namespace: Option<&str>) -> String {
        let scope = namespace.map(|namespace| format!("/namespaces/{namespace}")).unwrap_or_default();
        format!("{}{scope}/{}", prefix(&self.api_version), self.plural)
    }

    /// As RBAC and kubectl name it: `deployments.apps`.
    pub fn resource(&self) -> String {
        self.api_version.split_once('/').map_or(self.plural.clone(), |(group, _)| format!("{}.{group}", self.plural))
    }
}

/// A kind whose CRD is absent is left out; a group that fails to answer is an error, since it may hold workloads.
pub async fn served(client: &Client, wanted: &[Wanted]) -> Result<Vec<Served>, Refusal> {
    let groups: APIGroupList = client.json("/apis").await?;
    let mut versions = vec!["v1".to_owned()];
    for group in groups.groups.iter().filter(|group| wanted.iter().any(|one| one.group == group.name)) {
        for version in group.preferred_version.iter().chain(&group.versions) {
            if !versions.contains(&version.group_version) {
                versions.push(version.group_version.clone());
            }
        }
    }
    let lists =
        join_all(versions.iter().map(async |version| client.json::<APIResourceList>(&prefix(version)).await)).await;
    let lists = lists
        .into_iter()
        .filter(|list| !matches!(list, Err(Refusal::Status(404, _))))
        .collect::<Result<Vec<_>, _>>()?;
    let find = |one: &Wanted| {
        let in_group = lists.iter().filter(|list| group_of(&list.group_version) == one.group);
        let offers = in_group.filter_map(|list| {
            Some((
                list,
                list.resources.iter().find(|resource| resource.kind == one.kind && !resource.name.contains('/'))?,
            ))
        });
        let (list, resource) =
            offers.min_by_key(|(list, _)| list.group_version.rsplit('/').next() != one.version.as_deref())?;
        Some(Served {
            api_version: list.group_version.clone(),
            kind: one.kind.clone(),
            plural: resource.name.clone(),
            is_namespaced: resource.namespaced,
        })
    };
    Ok(wanted.iter().filter_map(find).collect())
}
