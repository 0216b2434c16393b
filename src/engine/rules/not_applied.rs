//! A budget that has been committed for long, and that the cluster still lacks.

use std::collections::HashMap;

use super::{Findings, Rule, RuleContext, Violation};
use crate::engine::environment::Unapplied;
use crate::model::{RuleId, Severity};

pub const RULE: Rule = Rule {
    id: RuleId::new("not-applied"),
    severity: Severity::Warning,
    check,
};

fn check(context: &RuleContext, findings: &mut Findings) {
    let analysis = context.analysis;
    if analysis.environment.overdue.is_empty() {
        return;
    }
    let ids: HashMap<_, _> = context
        .budgets()
        .map(|(id, it)| (it.meta.key(), id))
        .collect();
    for Unapplied { committed, live } in &analysis.environment.overdue {
        let meta = &committed.meta;
        if analysis.damage.touches(meta.namespace())
            || analysis.pruning.deleted.contains_key(meta.place.source())
        {
            continue;
        }

        let label = match live.as_ref().map(|it| it.limit) {
            None => "the cluster does not have it".to_owned(),
            Some(Some(limit)) if Some(limit) != committed.limit => {
                format!("the cluster has `{limit}`")
            }
            Some(_) => "the cluster has another version".to_owned(),
        };
        let period = analysis.config.shared.time_to_apply();
        let message =
            format!("budget {meta} was committed over {period:#} ago, and is not applied");
        let help = format!(
            "check that Flux or Argo CD syncs {}",
            analysis.environment.out
        );
        let violation = Violation::new(message, &committed.limit_at, help).label(label);

        match ids.get(&meta.key()) {
            Some(id) => findings.on_budget(*id, violation),
            None => findings.on_object(meta, violation),
        }
    }
}
