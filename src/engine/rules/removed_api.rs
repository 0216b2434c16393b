//! A budget whose apiVersion the target version of Kubernetes does not serve.

use super::{Fault, Findings, Rule, RuleContext, Violation};
use crate::model::{PolicyApi, RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("removed-api"),
    severity: Severity::Error,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    let version = context.analysis.environment.version;
    for (id, budget) in context.budgets_with(Fault::RemovedApi) {
        let message = format!(
            "budget {} uses {}, which Kubernetes {version} does not serve",
            budget.meta,
            budget.api.as_str()
        );
        let label = match budget.api {
            PolicyApi::V1 => "served from 1.21",
            PolicyApi::V1beta1 => "removed in 1.25",
        };
        let caution = match budget.selector {
            None => "; there, an empty selector selects the whole namespace",
            Some(_) => "",
        };
        let help = format!(
            "use `apiVersion: {}`{caution}; \
             if the cluster runs another version, pass `--kube-version`",
            version.policy_api().as_str()
        );
        findings.on_budget(
            id,
            Violation::new(message, &budget.api_at, help).label(label),
        );
    }
}
