//! A budget that keeps a vertical autoscaler from resizing pods.

use super::{Fault, Findings, Rule, RuleContext, Violation};
use crate::engine::inventory::BudgetId;
use crate::model::{Remedy, RuleId, Severity, Vpa};

pub const RULE: Rule = Rule {
    id: RuleId::new("blocks-vpa"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    let inventory = context.analysis.inventory();
    for vpa in &inventory.vpas {
        for workload in inventory.workloads.targets(vpa.meta.key_of(&vpa.target)) {
            for (id, _) in context.budgets_on(workload) {
                if blocks(context, id) {
                    findings.on_budget(id, describe(context, id, vpa));
                }
            }
        }
    }
}

/// A budget that blocks for a surge counts too. eviction-autoscaler adds a pod when a node is
/// cordoned, not when an eviction is refused, so it does not help a vertical autoscaler.
fn blocks(context: &RuleContext, id: BudgetId) -> bool {
    context.fault(id) == Some(&Fault::Unscalable)
        || (context.is_accepted(id) && context.selected_pods(id).block().is_some())
}

fn describe(context: &RuleContext, id: BudgetId, vpa: &Vpa) -> Violation {
    let budget = context.budget(id);
    let message = format!(
        "budget {} keeps {} from resizing pods",
        budget.meta,
        vpa.meta.title()
    );
    let mut remedy = match context.remedy(id) {
        Some(remedy) => remedy.clone(),
        None if context.is_for_surge(id) => Remedy::manual("use the `balanced` strategy"),
        None => Remedy::manual("leave the budget to its operator"),
    };
    remedy.help += "; or use an update mode that does not evict";
    Violation::with_remedy(message, &budget.limit_at, remedy)
        .related(&vpa.mode_at, "this mode evicts a pod to resize it")
}
