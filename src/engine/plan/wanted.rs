//! What the engine wants a hand-written budget to become.

use super::reasons;
use crate::config::Strategy;
use crate::engine::inventory::BudgetId;
use crate::engine::rules::RuleContext;
use crate::model::{Amount, Budget, Finding, Limit, Scale, Workload};

#[derive(Clone, Debug)]
pub struct WantedEdit {
    pub budget: Budget,
    /// What it may become, best first. There is at least one.
    pub limits: Vec<Limit>,
    /// "3 replicas".
    sizes: String,
}

impl WantedEdit {
    /// `recommended` is what a generated budget for the one workload under it would have.
    pub(super) fn new(
        now: &RuleContext,
        id: BudgetId,
        recommended: Limit,
        workload: &Workload,
    ) -> Self {
        let budget = now.budget(id);
        // A number that is written out for this budget alone can take any form, so it takes that one.
        let is_its_own = budget.limit.is_some()
            && budget.operator.is_none()
            && budget.limit_at.literal_file().is_some()
            && !budget.may_share_line;
        let mut limits = if budget.is_managed() {
            vec![recommended]
        } else {
            choices(now, id, recommended, workload)
        };
        limits.sort_by_key(|limit| is_its_own && *limit != recommended);
        Self {
            budget: budget.clone(),
            limits,
            sizes: workload.replicas(),
        }
    }

    pub(super) fn for_any_size(budget: &Budget, limit: Limit) -> Self {
        Self {
            budget: budget.clone(),
            limits: vec![limit],
            sizes: "its pods".to_owned(),
        }
    }

    /// Keeps only the limits that are as strict at any size, if it has any.
    pub(super) fn avoid_counts(&mut self) {
        if self.limits.iter().any(|limit| limit.min_count().is_none()) {
            self.limits.retain(|limit| limit.min_count().is_none());
        }
    }

    pub fn best(&self) -> Limit {
        self.limits[0]
    }

    /// The limit that the budget has once it is read as `edited`, if that is one of those wanted.
    pub fn met_by(&self, edited: &Budget) -> Option<Limit> {
        let limit = match (self.budget.all_but(), edited.all_but()) {
            // Its operator counts the pods, and there are as many as before.
            (Some(old), Some(new)) => {
                let pods = self.budget.limit?.min_count()?.saturating_add(old);
                Limit::MinAvailable(Amount::Count(pods.saturating_sub(new)))
            }
            _ => edited.limit?,
        };
        self.limits.contains(&limit).then_some(limit)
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
