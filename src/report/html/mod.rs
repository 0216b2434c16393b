//! The report as a page: the environments, the findings, the changes, and a chart of each budget.

pub mod page;

use std::collections::HashMap;

use super::{Stage, View, overview, sources, terminal};
use crate::engine::Plan;
use crate::engine::plan::BudgetOutcome;
use crate::model::{Budget, Finding, names};
use page::{Data, Item, List, Page};

pub(super) fn of_plans(view: &View) -> String {
    let all_budgets = view
        .plans
        .iter()
        .flat_map(|plan| plan.budgets.iter().map(move |it| (plan, it)));
    let by_name: HashMap<_, _> = all_budgets
        .clone()
        .map(|(plan, it)| {
            (
                (
                    plan.name.as_str(),
                    it.namespace.as_deref(),
                    it.name.as_str(),
                ),
                it,
            )
        })
        .collect();
    let findings = view
        .findings_by_severity()
        .into_iter()
        .map(|(plan, finding)| {
            let object = finding.object.as_ref().filter(|it| it.kind == Budget::KIND);
            let budget = object.and_then(|it| {
                by_name.get(&(
                    plan.name.as_str(),
                    it.namespace.as_deref(),
                    it.name.as_str(),
                ))
            });
            Item {
                chart: budget.map_or(Vec::new(), |it| chart(it)),
                ..finding_item(plan, finding)
            }
        });

    let mut lists = vec![List {
        title: "Findings",
        items: findings.collect(),
    }];
    if view.stage != Stage::Checked {
        lists.push(List {
            title: "Changes",
            items: changes(view),
        });
    }
    lists.push(List {
        title: "Budgets",
        items: all_budgets
            .map(|(plan, it)| budget_item(plan, it))
            .collect(),
    });

    let page = Page {
        title: "Disruption budgets",
        verdict: terminal::summary(view),
        remarks: vec![sources::paragraph(&view.sources())],
        overview: overview::of_plans(view),
        data: Data {
            lists,
            ..Data::default()
        },
    };
    page.render()
}

fn chart(budget: &BudgetOutcome) -> Vec<(u64, u64)> {
    budget
        .by_size
        .iter()
        .map(|it| (it.size, it.evictions))
        .collect()
}

fn finding_item<'a>(plan: &'a Plan, finding: &'a Finding) -> Item<'a> {
    let place = &finding.place;
    let mut details = Vec::from_iter((!place.is_live()).then(|| place.to_string()));
    details.extend(finding.related.iter().map(|(_, note)| note.clone()));
    Item {
        level: finding.severity.as_str(),
        rule: finding.rule.as_str(),
        environment: &plan.name,
        owner: finding.owner.as_deref(),
        title: finding.sentence(),
        details,
        help: &finding.remedy.help,
        chart: Vec::new(),
    }
}

fn changes<'a>(view: &View<'a>) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    for plan in view.plans {
        let owners = plan.owners_by_path();
        for change in view.changes_of(plan) {
            items.extend(change.reasons.iter().map(|reason| Item {
                level: change.action(),
                environment: &plan.name,
                owner: owners.get(change.path.as_str()).copied().flatten(),
                title: reason.clone(),
                details: vec![change.path.clone()],
                ..Item::default()
            }));
        }
    }
    items
}

fn budget_item<'a>(plan: &'a Plan, budget: &'a BudgetOutcome) -> Item<'a> {
    let name = names::qualified(budget.namespace.as_deref(), &budget.name);
    Item {
        level: "budget",
        environment: &plan.name,
        owner: budget.owner.as_deref(),
        title: budget
            .limit
            .map_or(name.clone(), |limit| format!("{name} has `{limit}`")),
        chart: chart(budget),
        ..Item::default()
    }
}
