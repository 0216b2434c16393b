//! Edits that change a render, and that a deployer would still not bring to the cluster.

use serde_json::Value;

use super::view::{Effects, RepoView};
use crate::source::repo::graph::{NodeId, Start};

/// Why the cluster would not get this edit, if there is a reason.
pub fn why(view: &RepoView, effects: &Effects) -> Option<String> {
    chart_of_same_version(view, effects).or_else(|| {
        let mut starts = view.starts_in(effects);
        starts.find_map(|(before, after)| new_null(before, after))
    })
}

/// Flux packs a chart from git, along with its `valuesFiles`, once for each version.
fn chart_of_same_version(view: &RepoView, effects: &Effects) -> Option<String> {
    let guarded = effects.users.iter().filter(|site| view.is_guarded(**site));
    let waiting = guarded.filter(|site| {
        view.node(**site)
            .target()
            .is_some_and(|it| it.awaits_version)
    });
    let asked_at = view.node(*waiting.min()?).target()?.asked_at.as_ref()?;
    Some(format!(
        "the HelmRelease at {asked_at} has no `reconcileStrategy: Revision`, so Flux would not take that file up until the chart's version changes"
    ))
}

/// `kubectl apply`, which Argo CD uses by default, takes a null as the wish to remove that key from the object.
/// So a null that is meant to clear a chart's default never reaches helm.
fn new_null(before: &Start, after: &Start) -> Option<String> {
    after.nodes.iter_enumerated().find_map(|(id, node)| {
        let (old, new) = (before.nodes.get(id)?.deployer()?, node.deployer()?);
        (nulls_in(&new.body) > nulls_in(&old.body) && is_under_argo_cd(after, id)).then(|| {
            format!(
                "it takes a null in {}, which `kubectl apply` would drop",
                new.meta.title()
            )
        })
    })
}

/// Flux applies on the server, which keeps a null in a HelmRelease's values.
fn is_under_argo_cd(start: &Start, id: NodeId) -> bool {
    let mut deployers = start.ancestors(id).filter_map(|(_, node)| node.deployer());
    deployers.any(|deployer| deployer.meta.api_version.starts_with("argoproj.io/"))
}

fn nulls_in(value: &Value) -> usize {
    match value {
        Value::Null => 1,
        Value::Array(items) => items.iter().map(nulls_in).sum(),
        Value::Object(fields) => fields.values().map(nulls_in).sum(),
        _ => 0,
    }
}
