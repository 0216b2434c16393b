//! Edits that are due, of budgets whose numbers are in values, patches or a shared file. Only
//! rendering can find those, so the run looks for them and plans again.

use super::reasons;
use crate::config::Strategy;
use crate::engine::inventory::BudgetId;
use crate::engine::rules::{self, RuleContext};
use crate::model::{Amount, Budget, EditLock, Finding, Limit, Scale, Workload};

#[derive(Clone, Debug)]
pub struct OpenEdit {
    pub budget: Budget,
    /// What it may become, best first. There is at least one.
    pub limits: Vec<Limit>,
    /// "3 replicas".
    sizes: String,
}

impl OpenEdit {
    /// `None` if no edit could be right.
    pub(super) fn of(now: &RuleContext, id: BudgetId) -> Option<Self> {
        let budget = now.budget(id);
        let is_editable = budget.defect.is_none()
            && budget.limit_at.file().is_some()
            && budget.edit_lock != Some(EditLock::OtherBranch)
            && !now.analysis.has_bad_settings(&budget.meta)
            && now.opt_out_of_edits(id).is_none();
        // An operator's budget that follows from a size, say, has no field of its own.
        let has_field = budget.operator.is_none()
            || budget.limit.is_none()
            || budget.limit_at.excerpt.to_lowercase().contains("available");
        if !is_editable || !has_field {
            return None;
        }

        let (limits, sizes) = match now.analysis.recommend(&now.matches_of_budget(id).certain) {
            Ok(it) if budget.is_managed() => (vec![it.limit], it.workload.replicas()),
            Ok(it) => (
                choices(now, id, it.limit, it.workload),
                it.workload.replicas(),
            ),
            Err(_) if budget.operator.is_some() => {
                (vec![rules::safe_limit(now, id)?], "its pods".to_owned())
            }
            Err(_) => return None,
        };
        Some(Self {
            budget: budget.clone(),
            limits,
            sizes,
        })
    }

    /// "shop/web: minAvailable 3 → 2, for 3 replicas".
    pub fn reason(&self, new: Limit) -> String {
        reasons::edited(&self.budget, new, &self.sizes)
    }
}

/// A chart may offer only one of the two fields, and keeping the field is the smaller edit.
fn choices(now: &RuleContext, id: BudgetId, best: Limit, workload: &Workload) -> Vec<Limit> {
    let (budget, sizes) = (now.budget(id), workload.sizes);
    let mut limits = vec![best];
    if workload.scale == Scale::Yes {
        let spare = best
            .min_count()
            .map_or(1, |count| sizes.lowest().saturating_sub(count).max(1));
        let other = Limit::MaxUnavailable(Amount::Count(spare));
        let is_better =
            best.min_count().is_some() && !matches!(budget.limit, Some(Limit::MinAvailable(_)));
        limits.insert(usize::from(!is_better), other);
    }

    // At a larger size, a fixed minimum lets more go, which a quorum cannot afford.
    let mut settings = now.workloads_under(id).filter_map(|it| now.settings(it));
    let may_grow_loose =
        sizes.is_fixed() || settings.all(|it| it.strategy.value != Strategy::Quorum);
    if sizes.lowest() >= 2 && may_grow_loose {
        limits.push(Limit::MinAvailable(Amount::Count(sizes.lowest() - 1)));
    }
    limits.dedup();
    limits
}

/// A finding about a rendered number points at a template, so this adds the value that sets it.
pub(super) fn name_where_numbers_are_set(context: &RuleContext, findings: &mut [Finding]) {
    let analysis = context.analysis;
    for (_, budget) in context.budgets() {
        let outcome = analysis
            .options
            .fixes
            .outcome(&analysis.environment.name, &budget.meta);
        let Some(place) = outcome.and_then(|it| it.set_at.as_ref()) else {
            continue;
        };
        let is_about_number = |it: &&mut Finding| {
            it.object == Some((&budget.meta).into())
                && it.place.to_string() == budget.limit_at.to_string()
                && it.place.to_string() != place.to_string()
        };
        for finding in findings.iter_mut().filter(is_about_number) {
            finding.related.push((
                place.clone(),
                format!("its number comes from `{}`", place.excerpt),
            ));
        }
    }
}
