//! The facts behind `pdbops explain`: why a workload got its budget, and what that allows.

use crate::config::{SetBy, Settings, Strategy};
use crate::engine::inventory::{BudgetId, WorkloadId};
use crate::engine::options::ChartSwitch;
use crate::engine::policy::strategy::{self, Basis};
use crate::engine::rules::{Fault, RuleContext};
use crate::model::{Budget, Finding, Meta, Place, Subject, Workload};

/// How many sizes are listed one by one. After those, only the highest is.
const SIZES_LISTED: u64 = 12;

#[derive(Debug)]
pub struct Explanation {
    pub workload: Workload,
    /// The settings that mattered. Empty if its annotations have a mistake.
    pub settings: Vec<ExplainedSetting>,
    pub decision: &'static str,
    pub reason: String,
    /// The value that would make its chart give it a budget, if it has no budget of its own.
    pub switch: Option<ChartSwitch>,
    /// The budgets that will select it.
    pub budgets: Vec<ExplainedBudget>,
    /// The findings about it and about those budgets.
    pub findings: Vec<Finding>,
}

#[derive(Debug)]
pub struct ExplainedSetting {
    pub name: &'static str,
    pub value: String,
    pub by: SetBy,
}

#[derive(Debug)]
pub struct ExplainedBudget {
    pub budget: Budget,
    /// The titles of the workloads whose pods it counts.
    pub workloads: Vec<String>,
    /// The value that sets its number, if that is not in its own manifest.
    pub set_at: Option<Place>,
    /// Whether it selects only some of their pods.
    pub is_partial: bool,
    /// In ascending order. Empty if the pods cannot be counted.
    pub evictions: Vec<EvictionsAtSize>,
}

#[derive(Debug)]
pub struct EvictionsAtSize {
    pub size: u64,
    pub evictions: u64,
}

/// `name` is `NAME`, `NAMESPACE/NAME`, `Kind/NAME` or `NAMESPACE/Kind/NAME`.
pub(super) fn of_workloads_named(
    name: &str,
    context: &RuleContext,
    findings: &[Finding],
) -> Vec<Explanation> {
    let analysis = context.analysis;
    let all = analysis.inventory().workloads.iter();
    all.filter(|(_, it)| is_named(&it.meta, name) && analysis.is_in_scope(&it.meta))
        .map(|(id, _)| explain(context, id, findings))
        .collect()
}

fn is_named(meta: &Meta, name: &str) -> bool {
    let namespace = meta.namespace().unwrap_or("_");
    let mut parts = name.rsplit('/');
    parts.next() == Some(&meta.name)
        && parts.all(|part| part == namespace || part.eq_ignore_ascii_case(&meta.kind))
}

fn explain(context: &RuleContext, id: WorkloadId, findings: &[Finding]) -> Explanation {
    let workload = context.workload(id);
    let mut subjects = vec![Subject::from(&workload.meta)];
    subjects.extend(
        context
            .budgets_on(id)
            .map(|(_, budget)| Subject::from(&budget.meta)),
    );
    let is_relevant = |finding: &&Finding| {
        finding
            .object
            .as_ref()
            .is_some_and(|it| subjects.contains(it))
    };

    let is_in_group = context
        .analysis
        .budget_for(id)
        .is_some_and(|it| it.basis == Basis::Group);
    let settings = context
        .settings(id)
        .map(|settings| explain_settings(workload, settings, is_in_group));
    let budgets = context
        .budgets_on(id)
        .map(|(budget, _)| explain_budget(context, budget, id));
    Explanation {
        workload: workload.clone(),
        settings: settings.unwrap_or_default(),
        decision: context.decision(id).as_str(),
        reason: context.analysis.reason(id),
        switch: context
            .outcome(&workload.meta)
            .and_then(|it| it.switch.clone()),
        budgets: budgets.collect(),
        findings: findings.iter().filter(is_relevant).cloned().collect(),
    }
}

fn explain_settings(
    workload: &Workload,
    settings: &Settings,
    is_in_group: bool,
) -> Vec<ExplainedSetting> {
    let mut explained = Vec::new();
    let mut add = |name, value: String, by| explained.push(ExplainedSetting { name, value, by });
    add(
        "enabled",
        settings.enabled.value.to_string(),
        settings.enabled.by,
    );

    if !settings.group.value.is_empty() {
        add("group", settings.group.value.clone(), settings.group.by);
    }
    if is_in_group {
        return explained;
    }

    if let Some(limit) = settings.limit.value {
        add("limit", limit.to_string(), settings.limit.by);
    } else {
        let strategy = strategy::effective(workload, settings);
        let remark = if strategy == settings.strategy.value {
            ""
        } else {
            " (it cannot surge)"
        };
        add(
            "strategy",
            format!("{strategy}{remark}"),
            settings.strategy.by,
        );
        if strategy == Strategy::Balanced {
            let tolerate = strategy::tolerate(workload, settings);
            add("tolerate", tolerate.to_string(), settings.tolerate.by);
            add("field", settings.field.value.to_string(), settings.field.by);
        }
    }

    if let Some(name) = &settings.name.value {
        add("name", name.clone(), settings.name.by);
    }
    explained
}

fn explain_budget(context: &RuleContext, id: BudgetId, workload: WorkloadId) -> ExplainedBudget {
    let counted = context.selected_pods(id).workloads;
    ExplainedBudget {
        budget: context.budget(id).clone(),
        workloads: counted
            .iter()
            .map(|(workload, _)| workload.meta.title())
            .collect(),
        set_at: context
            .outcome(&context.budget(id).meta)
            .and_then(|it| it.set_at.clone()),
        is_partial: counted.iter().any(|(_, share)| !share.is_whole()),
        evictions: evictions_by_size(context, id, workload),
    }
}

pub(super) fn evictions_by_size(
    context: &RuleContext,
    id: BudgetId,
    workload: WorkloadId,
) -> Vec<EvictionsAtSize> {
    let Some(pods) = context.countable_pods(id) else {
        return Vec::new();
    };
    // In these two cases the Eviction API refuses, whatever the arithmetic says.
    let is_refused = context.fault(id) == Some(&Fault::Unscalable)
        || context.overlapping_budgets(workload).contains(&id);

    let (lowest, highest) = pods.sizes().into_inner();
    let mut sizes: Vec<u64> = (lowest..=highest.min(lowest + SIZES_LISTED - 1)).collect();
    if !sizes.contains(&highest) {
        sizes.push(highest);
    }
    let at_size = |size| EvictionsAtSize {
        size,
        evictions: if is_refused {
            0
        } else {
            pods.evictions_at(size)
        },
    };
    sizes.into_iter().map(at_size).collect()
}
