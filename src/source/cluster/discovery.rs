//! Asks the API server which of the wanted kinds it serves, and where.

use futures_util::future::join_all;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIGroupList, APIResourceList};
use serde_json::Value;

use super::client::Client;
use super::error::RequestError;
use super::resources::Wanted;
use crate::model::names::group_of;
use crate::yaml::json::{items, scalar, text};

const WITH_KINDS: &str = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,\
    application/json;g=apidiscovery.k8s.io;v=v2beta1;as=APIGroupDiscoveryList,application/json";

/// A kind as this server serves it.
#[derive(Clone, Debug)]
pub struct Served {
    pub api_version: String,
    pub kind: String,
    pub plural: String,
    pub is_namespaced: bool,
    pub wanted: Wanted,
}

impl Served {
    /// The URL path of its objects in one namespace, or in all.
    pub fn path(&self, namespace: Option<&str>) -> String {
        let api = api_path(&self.api_version);
        match namespace {
            Some(namespace) => format!("{api}/namespaces/{namespace}/{}", self.plural),
            None => format!("{api}/{}", self.plural),
        }
    }

    /// Its name as RBAC and kubectl write it: `deployments.apps`.
    pub fn resource(&self) -> String {
        match self.api_version.split_once('/') {
            Some((group, _)) => format!("{}.{group}", self.plural),
            None => self.plural.clone(),
        }
    }
}

fn api_path(api_version: &str) -> String {
    if api_version.contains('/') {
        format!("/apis/{api_version}")
    } else {
        format!("/api/{api_version}")
    }
}

/// A kind whose CRD is absent is left out. A group that fails to answer is an error, since it may
/// hold workloads.
pub async fn served(client: &Client, wanted: &[Wanted]) -> Result<Vec<Served>, RequestError> {
    let groups: APIGroupList = client.get_json("/apis").await?;
    let api_versions = api_versions(&groups, wanted);
    let requests = api_versions
        .iter()
        .map(async |version| client.get_json::<APIResourceList>(&api_path(version)).await);

    let mut lists = Vec::new();
    for answer in join_all(requests).await {
        match answer {
            Ok(list) => lists.push(list),
            Err(error) if error.is_not_found() => {}
            Err(error) => return Err(error),
        }
    }
    Ok(wanted
        .iter()
        .filter_map(|kind| find(kind, &lists))
        .collect())
}

/// Each API as `GROUP/VERSION` and as `GROUP/VERSION/KIND`, but for the core group. A server before 1.27 does not give
/// its kinds in one answer, and those are then left out.
pub async fn all_apis(client: &Client) -> Result<Vec<String>, RequestError> {
    let answer: Value = serde_json::from_slice(&client.get("/apis", WITH_KINDS).await?)?;
    let mut apis = Vec::new();
    for group in items(&answer["groups"])
        .iter()
        .chain(items(&answer["items"]))
    {
        let name = text(&group["name"])
            .or(text(&group["metadata"]["name"]))
            .unwrap_or_default();
        for version in items(&group["versions"]) {
            let api = format!("{name}/{}", scalar(&version["version"]));
            let kinds = items(&version["resources"])
                .iter()
                .filter_map(|it| text(&it["responseKind"]["kind"]));
            apis.extend(kinds.map(|kind| format!("{api}/{kind}")));
            apis.push(api);
        }
    }
    apis.sort();
    apis.dedup();
    Ok(apis)
}

/// Every version of the wanted groups, with each group's preferred version first.
fn api_versions(groups: &APIGroupList, wanted: &[Wanted]) -> Vec<String> {
    let mut api_versions = vec!["v1".to_owned()];
    for group in &groups.groups {
        if !wanted.iter().any(|kind| kind.group == group.name) {
            continue;
        }
        for version in group.preferred_version.iter().chain(&group.versions) {
            if !api_versions.contains(&version.group_version) {
                api_versions.push(version.group_version.clone());
            }
        }
    }
    api_versions
}

/// The kind in the version that is wanted, or else in the first version that has it.
fn find(wanted: &Wanted, lists: &[APIResourceList]) -> Option<Served> {
    let offers: Vec<Served> = lists
        .iter()
        .filter(|list| group_of(&list.group_version) == wanted.group)
        .filter_map(|list| find_in(list, wanted))
        .collect();

    let exact = offers
        .iter()
        .find(|offer| offer.api_version.rsplit('/').next() == wanted.version.as_deref());
    exact.or(offers.first()).cloned()
}

fn find_in(list: &APIResourceList, wanted: &Wanted) -> Option<Served> {
    let kind = wanted.kind.as_str();
    // A name with a slash is a subresource, such as `deployments/status`.
    let resource = list
        .resources
        .iter()
        .find(|resource| resource.kind == kind && !resource.name.contains('/'))?;

    Some(Served {
        api_version: list.group_version.clone(),
        kind: kind.to_owned(),
        plural: resource.name.clone(),
        is_namespaced: resource.namespaced,
        wanted: wanted.clone(),
    })
}
