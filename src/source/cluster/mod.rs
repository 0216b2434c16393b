//! A cluster as a source. It is only ever asked to `get` and `list`, and all async code is in here.

mod client;
mod client_key;
mod discovery;
mod error;
mod kubeconfig;
mod list;
mod missing;
mod pod_details;
pub mod resources;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail};
use futures_util::future::{join, join_all};
use serde_json::Value;
use tokio::runtime;

use super::Found;
use crate::decode::Decoder;
use crate::model::{Budget, KubeVersion, Meta, Object, Origin, Place, PolicyApi};
use client::Client;
use discovery::Served;
pub use kubeconfig::contexts;
use list::{Lister, failed_request, request_gap};
use missing::missing_objects;

/// Which cluster to read, and how much of it.
pub struct Access {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// Empty for all.
    pub namespaces: Vec<String>,
    /// The time limit for each request.
    pub timeout: Duration,
    pub reading: resources::Reading,
    /// Whether to list Applications and Flux objects too.
    pub lists_deployers: bool,
}

/// The cluster's objects, and its version.
pub fn read(access: &Access, decoder: Decoder) -> Result<(Found, KubeVersion)> {
    let runtime = runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    let result = runtime.block_on(read_cluster(access, decoder));

    // Dropping the runtime would wait for a credentials plugin that hangs.
    runtime.shutdown_background();
    result
}

async fn read_cluster(access: &Access, decoder: Decoder<'_>) -> Result<(Found, KubeVersion)> {
    let client = Client::connect(access).await?;
    let wanted = resources::wanted(decoder.kinds, decoder.holds, access.reading);
    let (version_info, served) = join(
        client.get_json::<Value>("/version"),
        discovery::served(&client, &wanted),
    )
    .await;
    let served = served.map_err(|error| client.cannot_read(&error))?;
    let version_info = version_info.map_err(|error| client.cannot_read(&error))?;

    let Some(budgets) = find_kind(&served, Budget::KIND) else {
        bail!("{} does not serve PodDisruptionBudgets", client.server);
    };
    let version = server_version(&version_info, budgets);

    let lister = Lister::new(&client, decoder);
    let mut found = if access.namespaces.is_empty() {
        list_all(&lister, &served, None).await
    } else {
        let names = BTreeSet::from_iter(&access.namespaces).into_iter();
        join_all(names.map(|name| read_namespace(&lister, &served, name)))
            .await
            .into_iter()
            .collect()
    };
    get_missing(&lister, &served, &mut found).await;
    if access.lists_deployers {
        // They are seldom in the namespaces that they deploy to.
        let deployers = discovery::served(&client, &resources::deployers()).await;
        let deployers = deployers.map_err(|error| client.cannot_read(&error))?;
        found.absorb(list_all(&lister, &deployers, None).await);
    }
    if decoder.is_tracking {
        found.apis = discovery::all_apis(&client)
            .await
            .map_err(|error| client.cannot_read(&error))?;
    }
    if let Some(pods) = find_kind(&served, "Pod").filter(|_| !decoder.is_for_forecast) {
        pod_details::read(&lister, pods, &mut found).await;
    }
    Ok((found, version))
}

/// A namespace's RoleBinding goes with it, so nothing is listed in one that is gone or going.
async fn read_namespace(lister: &Lister<'_>, served: &[Served], name: &str) -> Found {
    let Some(kind) = find_kind(served, "Namespace") else {
        return list_all(lister, served, Some(name)).await;
    };
    let mut found = get_namespace(lister, kind, name).await;
    let is_there = |object: &Object| object.meta().is_none_or(|meta| !meta.terminating);
    if found.objects.iter().any(is_there) {
        found.absorb(list_all(lister, served, Some(name)).await);
    }
    found
}

fn find_kind<'s>(served: &'s [Served], kind: &str) -> Option<&'s Served> {
    served.iter().find(|served| served.kind == kind)
}

/// The version that the server reports, made to agree with the budget API that it really serves.
fn server_version(version_info: &Value, budgets: &Served) -> KubeVersion {
    let api = if budgets.api_version == PolicyApi::V1.as_str() {
        PolicyApi::V1
    } else {
        PolicyApi::V1beta1
    };
    let text = version_info["gitVersion"].as_str();
    let reported = text.and_then(|text| text.parse().ok());
    reported.unwrap_or(KubeVersion::CURRENT).serving(api)
}

/// Lists every kind across the cluster, or else the namespaced kinds in one namespace.
async fn list_all(lister: &Lister<'_>, served: &[Served], namespace: Option<&str>) -> Found {
    // Some kinds matter only if a workload names them, so they are fetched by name.
    let is_listed = |it: &&Served| {
        it.wanted.verbs.contains(&"list") && (it.is_namespaced || namespace.is_none())
    };
    let lists = served
        .iter()
        .filter(is_listed)
        .map(|kind| lister.list(kind, namespace));
    join_all(lists).await.into_iter().collect()
}

async fn get_missing(lister: &Lister<'_>, served: &[Served], found: &mut Found) {
    for missing in missing_objects(&found.objects) {
        // A forecast lists the PriorityClasses, so one that is not among them does not exist.
        let may_get = |kind: &&Served| kind.wanted.verbs.contains(&"get");
        let Some(kind) = find_kind(served, &missing.kind).filter(may_get) else {
            continue;
        };
        let namespace = Some(missing.namespace.as_str()).filter(|_| kind.is_namespaced);
        match lister.get(kind, namespace, &missing.name).await {
            Ok(fetched) => found.objects.extend(fetched),
            Err(error) => found.absorb(failed_request("get", kind, namespace, &error)),
        }
    }
}

/// A Role need not allow reading its own Namespace, so a refusal of that alone is no error.
async fn get_namespace(lister: &Lister<'_>, served: &Served, name: &str) -> Found {
    let mut found = Found::default();
    match lister.get(served, None, name).await {
        Ok(objects) if objects.is_empty() => {
            let notice = format!("the namespace {name} does not exist");
            found.notices.push(notice);
        }
        Ok(objects) => found.objects = objects,
        Err(error) if error.is_forbidden() => {
            let meta = Meta::new("v1", "Namespace", None, name, Place::of(Origin::Cluster));
            found.objects.push(Object::Namespace(Box::new(meta)));
            found.notices.push(format!(
                "the annotations of namespace {name} were not read; \
                 grant `get` on namespaces if it has settings"
            ));
        }
        Err(error) => {
            let gap = request_gap("get", served, Some(name), &error);
            found.objects.push(gap.into());
        }
    }
    found
}
