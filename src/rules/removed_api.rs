//! A budget whose apiVersion the target version does not serve.

use super::{Fault, Findings, Scene};
use crate::finding::{Finding, Rule};
use crate::model::PolicyApi;

pub(super) fn check(scene: &Scene, findings: &mut Findings) {
    let version = scene.analysis.environment.version;
    for (index, budget) in scene.with_fault(Fault::RemovedApi) {
        let message =
            format!("budget {} uses {}, which Kubernetes {version} does not serve", budget.meta, budget.api.as_str());
        let label = if budget.api == PolicyApi::V1 { "served from 1.21" } else { "removed in 1.25" };
        let caution =
            if budget.selector.is_none() { "; there, an empty selector selects the whole namespace" } else { "" };
        let help = format!(
            "use `apiVersion: {}`{caution}; if the cluster runs another version, pass `--kube-version`",
            version.policy_api().as_str()
        );
        findings.on_budget(index, Finding::new(Rule::RemovedApi, message, &budget.api_at, help).label(label));
    }
}
