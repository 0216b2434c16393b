//! A cluster as a source. It is only ever asked to `get` and `list`; tokio stays in here.

mod client;
mod discovery;
mod list;
pub mod resources;

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::Result;
use futures_util::future::{join, join_all};

use super::Found;
use crate::decode::Decoder;
use crate::model::{Budget, KubeVersion, Meta, Object, Origin, Place, PolicyApi};
use crate::system::log;
use client::{Client, Refusal};
use discovery::Served;
use list::Lister;

pub struct Access {
    pub kubeconfig: Option<PathBuf>,
    pub context: Option<String>,
    /// Empty for all.
    pub namespaces: Vec<String>,
    pub timeout: Duration,
}

pub fn read(access: &Access, decoder: Decoder) -> Result<(Found, KubeVersion)> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let result = runtime.block_on(snapshot(access, decoder));
    // Without waiting for a credentials plugin that hangs.
    runtime.shutdown_background();
    log::progress("");
    result
}

async fn snapshot(access: &Access, decoder: Decoder<'_>) -> Result<(Found, KubeVersion)> {
    let client = Client::connect(access).await?;
    let wanted = resources::wanted(decoder.kinds);
    let (info, served) = join(client.json::<serde_json::Value>("/version"), discovery::served(&client, &wanted)).await;
    let served = served.map_err(|refusal| client.unreachable(&refusal))?;
    let info = info.map_err(|refusal| client.unreachable(&refusal))?;
    let Some(budgets) = served.iter().find(|one| one.kind == Budget::KIND) else {
        anyhow::bail!("{} does not serve PodDisruptionBudgets", client.server);
    };
    let api = if budgets.api_version == PolicyApi::V1.as_str() { PolicyApi::V1 } else { PolicyApi::V1beta1 };
    let version =
        info["gitVersion"].as_str().and_then(|text| text.parse().ok()).unwrap_or(KubeVersion::CURRENT).serving(api);

    let lister = Lister { client: &client, decoder, origin: Origin::Cluster.into(), count: 0.into() };
    let namespaces: BTreeSet<_> = access.namespaces.iter().map(|namespace| Some(namespace.as_str())).collect();
    let scopes = if namespaces.is_empty() { BTreeSet::from([None]) } else { namespaces };
    let listed = served.iter().filter(|one| one.kind != "PodTemplate");
    let lists = listed.flat_map(|one| {
        scopes.iter().filter(|scope| one.is_namespaced || scope.is_none()).map(|scope| lister.list(one, *scope))
    });
    let mut found: Found = join_all(lists).await.into_iter().map(Found::of).collect();

    for (kind, namespace, name) in still_needed(&found.objects) {
        let Some(one) = served.iter().find(|one| one.kind == kind) else { continue };
        let objects = lister.get(one, Some(&namespace), &name).await;
        found
            .objects
            .extend(objects.unwrap_or_else(|refusal| vec![lister.gap("get", one, Some(&namespace), &refusal).into()]));
    }
    if let Some(one) = served.iter().find(|one| one.kind == "Namespace") {
        for name in scopes.into_iter().flatten() {
            found.absorb(namespace(&lister, one, name).await);
        }
    }
    Ok((found, version))
}

/// A Role need not allow reading its own Namespace, so that alone is no error.
async fn namespace(lister: &Lister<'_>, served: &Served, name: &str) -> Found {
    match lister.get(served, None, name).await {
        Ok(objects) if objects.is_empty() => {
            Found { notices: vec![format!("the namespace {name} does not exist")], ..Found::default() }
        }
        Ok(objects) => Found::of(objects),
        Err(Refusal::Status(403, _)) => {
            let meta = Meta::new("v1", "Namespace", None, name, Place::of(Origin::Cluster));
            let notice = format!(
                "the annotations of namespace {name} were not read; grant `get` on namespaces if it has settings"
            );
            Found { notices: vec![notice], ..Found::of(vec![Object::Namespace(Box::new(meta))]) }
        }
        Err(refusal) => Found::gap(lister.gap("get", served, Some(name), &refusal)),
    }
}

/// The kind, namespace and name of what the lists left out but something refers to: a Rollout's
/// template, and the ReplicaSet of pods that no Deployment or Rollout accounts for.
fn still_needed(objects: &[Object]) -> BTreeSet<(String, String, String)> {
    let seen: HashSet<_> = objects.iter().filter_map(Object::workload).map(|workload| workload.meta.key()).collect();
    let needed = objects.iter().filter_map(|object| {
        let (meta, kind, name) = match object {
            Object::Borrower(rollout, lender) if lender.kind != "Deployment" => {
                (&rollout.meta, &lender.kind, &lender.name)
            }
            Object::OwnedPods(pod, _) => {
                let owner = pod.controller.as_ref().filter(|owner| owner.kind == "ReplicaSet")?;
                let has_parent = pod.grandparent().is_some_and(|key| seen.contains(&key));
                (!has_parent).then_some((&**pod, &owner.kind, &owner.name))?
            }
            _ => return None,
        };
        let is_missing = !seen.contains(&(meta.namespace(), name.as_str(), kind.as_str()));
        is_missing.then(|| (kind.to_string(), meta.namespace().unwrap_or_default().to_owned(), name.to_string()))
    });
    needed.collect()
}
