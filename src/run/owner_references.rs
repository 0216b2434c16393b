//! Refuses `--owner-references` where it would keep a budget that git no longer has.

use std::collections::HashSet;

use anyhow::Result;

use crate::model::{APPLICATION, Object, Subject, Tracking};
use crate::source::Found;
use crate::system::failure::failure;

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

    let names_application = |tracking: &Tracking| {
        tracking
            .deployers
            .iter()
            .any(|deployer| deployer.kind == APPLICATION)
    };
    let sign = if !generated.is_empty() {
        // pdbops does not write the label by which Argo CD can also track an object.
        let is_of_argo = |tracking: &Tracking| {
            names_application(tracking)
                || (tracking.deployers.is_empty() && tracking.instance.is_some())
        };
        let mut of_generated = trackings().filter(|tracking| generated.contains(&tracking.object));
        of_generated
            .any(is_of_argo)
            .then_some("it syncs the generated budgets")
    } else if trackings().any(names_application) {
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
            "leave out `--owner-references`; if something else is to sync the budgets, add it again once it has",
        )),
    }
}
