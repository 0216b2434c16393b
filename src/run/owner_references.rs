//! Refuses `--owner-references` where it would keep a budget that git no longer has.

use std::collections::HashSet;

use anyhow::Result;

use crate::model::{Object, Subject};
use crate::source::Found;
use crate::system::failure::failure;

const APPLICATION: &str = "Application";

/// Argo CD takes an object with an owner reference for a controller's, and never prunes it. Generated budgets in the
/// cluster show what syncs them. Until there are some, any sign of Argo CD counts.
pub fn check_are_pruned(cluster: &Found) -> Result<()> {
    let budgets = cluster.objects.iter().filter_map(Object::budget);
    let generated = HashSet::<Subject>::from_iter(
        budgets
            .filter(|it| it.is_generated())
            .map(|it| (&it.meta).into()),
    );
    let trackings = || cluster.objects.iter().filter_map(Object::tracking);

    let of_generated = trackings().filter(|tracking| generated.contains(&tracking.object));
    let syncing = Vec::from_iter(of_generated.flat_map(|tracking| &tracking.deployers));
    let is_argo = |deployer: &Subject| deployer.kind == APPLICATION;
    let sign = if !syncing.is_empty() {
        syncing
            .into_iter()
            .any(is_argo)
            .then_some("it syncs the generated budgets")
    } else if trackings()
        .flat_map(|tracking| &tracking.deployers)
        .any(is_argo)
    {
        Some("it deploys to this cluster")
    } else {
        let is_installed = cluster
            .apis
            .iter()
            .any(|api| api == "argoproj.io/v1alpha1/Application");
        is_installed.then_some("it is installed in this cluster")
    };
    match sign {
        None => Ok(()),
        Some(sign) => Err(failure(
            format!("Argo CD never prunes a budget that has an owner reference, and {sign}"),
            "leave out `--owner-references`; if Flux is to sync the budgets, add it again once it has",
        )),
    }
}
