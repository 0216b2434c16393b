//! The deployers that pdbops does not follow. Each leaves a gap, so that a report says what it has not read.

use super::Deployer;
use super::context::Context;
use super::gaps::not_visible;
use crate::model::names::group_of;
use crate::model::{Cause, Gap, GitOpsObject, Reach};
use crate::source::repo::graph::Target;
use crate::yaml::json::text;

/// Where their objects name the namespace that they install into.
const NAMESPACE_FIELDS: [&str; 4] = [
    "/targetNamespace",
    "/defaultNamespace",
    "/forProvider/namespace",
    "/namespace",
];

macro_rules! not_followed {
    ($($group:literal: $($kind:literal),+;)+) => {
        $($(inventory::submit!(Deployer {
            deploys_directories: false,
            namespace,
            ..Deployer::new($group, $kind, targets)
        });)+)+
    };
}

not_followed! {
    "addons.cluster.x-k8s.io": "HelmChartProxy";
    "apps.open-cluster-management.io": "Subscription";
    "config.projectsveltos.io": "ClusterProfile", "Profile";
    "configsync.gke.io": "RepoSync", "RootSync";
    "core.oam.dev": "Application";
    "fleet.cattle.io": "Bundle", "GitRepo", "HelmOp";
    "gitops.kluctl.io": "KluctlDeployment";
    "helm.cattle.io": "HelmChart", "HelmChartConfig";
    "helm.crossplane.io": "Release";
    "helm.fluxcd.io": "HelmRelease";
    "helm.k0sproject.io": "Chart";
    "helm.m.crossplane.io": "Release";
    "kappctrl.k14s.io": "App";
    "packaging.carvel.dev": "PackageInstall";
}

fn targets(object: &GitOpsObject, _: Context) -> Vec<Target> {
    let problem = format!(
        "is deployed by the controller of {}, which pdbops does not follow",
        group_of(&object.meta.api_version)
    );
    vec![Target::of_gap(Gap {
        cause: Cause::NotSupported,
        reach: Reach::mostly_in(namespace(object)),
        ..not_visible(object, &problem, Gap::RENDER_HELP)
    })]
}

fn namespace(object: &GitOpsObject) -> Option<&str> {
    NAMESPACE_FIELDS
        .iter()
        .find_map(|path| text(object.body.pointer(path)?))
}
