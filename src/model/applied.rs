//! The annotations with which an object tells its deployer not to apply it, or not to keep it.

use super::{Meta, Pruned, RootName};

const ARGO_HOOK: &str = "argocd.argoproj.io/hook";
const ARGO_DELETE_POLICY: &str = "argocd.argoproj.io/hook-delete-policy";
const ARGO_SKIP_RECONCILE: &str = "argocd.argoproj.io/skip-reconcile";
const ARGO_SYNC_OPTIONS: &str = "argocd.argoproj.io/sync-options";
const HELM_RESOURCE_POLICY: &str = "helm.sh/resource-policy";
const HELM_HOOK: &str = "helm.sh/hook";
const HELM_DELETE_POLICY: &str = "helm.sh/hook-delete-policy";
const FLUX_RECONCILE: &str = "kustomize.toolkit.fluxcd.io/reconcile";
const FLUX_PRUNE: &str = "kustomize.toolkit.fluxcd.io/prune";
const FLUX_APPLY: &str = "kustomize.toolkit.fluxcd.io/ssa";
pub const FLUX_OPERATOR_RECONCILE: &str = "fluxcd.controlplane.io/reconcile";

pub const APPLY_ANNOTATIONS: [&str; 11] = [
    ARGO_SYNC_OPTIONS,
    HELM_RESOURCE_POLICY,
    FLUX_PRUNE,
    ARGO_HOOK,
    ARGO_DELETE_POLICY,
    ARGO_SKIP_RECONCILE,
    HELM_HOOK,
    HELM_DELETE_POLICY,
    FLUX_RECONCILE,
    FLUX_APPLY,
    FLUX_OPERATOR_RECONCILE,
];

/// What becomes of a manifest. Where an annotation decides that, this has its key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Applied {
    Always,
    /// The cluster may lack it, or have an earlier version.
    Perhaps(&'static str),
    /// It is never applied, or is deleted again once a sync is done.
    Never(&'static str),
}

impl Meta {
    /// Each tool obeys only its own annotations, except that Argo CD also obeys Helm's. Where no
    /// deployer is known, the annotation is taken to be meant for the right one.
    pub fn applied(&self) -> Applied {
        if self.annotations.is_empty() || self.uid.is_some() {
            return Applied::Always;
        }
        let (argo, helm, flux) = match self.lineage.as_ref().map(|lineage| &lineage.root) {
            Some(RootName::Deployer(deployer)) => match deployer.kind.as_str() {
                "Application" | "ApplicationSet" => (true, true, false),
                "HelmRelease" => (false, true, false),
                _ => (false, false, true),
            },
            Some(RootName::Helmfile(_)) => (false, true, false),
            _ => (true, true, true),
        };

        // These two are for the controller of the object itself, whatever deploys that.
        if self.lists(ARGO_SKIP_RECONCILE, &["true"]) {
            Applied::Perhaps(ARGO_SKIP_RECONCILE)
        } else if self.lists(FLUX_OPERATOR_RECONCILE, &["disabled"]) {
            Applied::Perhaps(FLUX_OPERATOR_RECONCILE)
        } else if argo && self.annotation(ARGO_HOOK).is_some() {
            self.as_argo_hook()
        } else if helm && self.annotation(HELM_HOOK).is_some() {
            self.as_helm_hook()
        } else if flux {
            self.under_flux()
        } else {
            Applied::Always
        }
    }

    /// By its deployer's settings and its own annotations. Flux also takes its annotation as a label.
    pub fn pruned(&self) -> Pruned {
        let own = if self.uid.is_some() {
            Pruned::Always
        } else if self.lists(ARGO_SYNC_OPTIONS, &["Prune=false", "Prune=confirm"])
            || self.lists(HELM_RESOURCE_POLICY, &["keep"])
            || self.lists(FLUX_PRUNE, &["disabled"])
            || self.labels.get(FLUX_PRUNE) == Some("disabled")
        {
            Pruned::Never
        } else if self.lists(ARGO_SYNC_OPTIONS, &["Delete=false", "Delete=confirm"]) {
            Pruned::UnlessRootGoes
        } else {
            Pruned::Always
        };
        self.lineage
            .as_ref()
            .map_or(own, |lineage| own.max(lineage.pruned))
    }

    /// By default a hook stays until the next sync makes it anew.
    fn as_argo_hook(&self) -> Applied {
        if self.lists(ARGO_DELETE_POLICY, &["HookSucceeded"]) {
            Applied::Never(ARGO_DELETE_POLICY)
        } else if self.lists(ARGO_HOOK, &["PreSync", "Sync", "PostSync"]) {
            Applied::Always
        } else {
            Applied::Never(ARGO_HOOK)
        }
    }

    fn as_helm_hook(&self) -> Applied {
        let on_install = self.lists(HELM_HOOK, &["pre-install", "post-install"]);
        let on_upgrade = self.lists(HELM_HOOK, &["pre-upgrade", "post-upgrade"]);
        match (on_install, on_upgrade) {
            _ if self.lists(HELM_DELETE_POLICY, &["hook-succeeded"]) => {
                Applied::Never(HELM_DELETE_POLICY)
            }
            (true, true) => Applied::Always,
            (false, false) => Applied::Never(HELM_HOOK),
            _ => Applied::Perhaps(HELM_HOOK),
        }
    }

    fn under_flux(&self) -> Applied {
        if self.lists(FLUX_RECONCILE, &["disabled"]) {
            Applied::Never(FLUX_RECONCILE)
        } else if self.lists(FLUX_APPLY, &["Ignore"]) {
            Applied::Never(FLUX_APPLY)
        } else if self.lists(FLUX_APPLY, &["IfNotPresent"]) {
            Applied::Perhaps(FLUX_APPLY)
        } else {
            Applied::Always
        }
    }

    /// Whether the annotation, a list with commas, has any of these words.
    fn lists(&self, key: &str, words: &[&str]) -> bool {
        let mut listed = self.annotation(key).unwrap_or_default().split(',');
        listed.any(|item| {
            words
                .iter()
                .any(|word| item.trim().eq_ignore_ascii_case(word))
        })
    }
}
