//! The report as a page: the environments, the changes, the findings, and a chart of each budget.

pub mod data;
pub mod page;

use std::collections::HashMap;

use super::{Stage, View, diff, overview, sources, terminal};
use crate::engine::Plan;
use crate::engine::plan::BudgetOutcome;
use crate::engine::rules::BLOCKED_NOW;
use crate::model::{Budget, Finding, Severity, names};
use crate::text::paint::Paint;
use crate::text::words;
use data::{Item, List};
use page::{Page, Tone, headline};

/// How many gaps the top of the page names.
const MOST_GAPS: usize = 5;

pub(super) fn of_plans(view: &View) -> String {
    let overview = overview::of_plans(view);
    let (problems, notes) = findings(view);
    let mut lists = Vec::new();
    if view.stage != Stage::Checked {
        lists.push(changes(view));
    }
    let titles = match overview.caption {
        Some(_) => [
            "Findings that the changes leave",
            "Budgets after the changes",
        ],
        None => ["Findings", "Budgets"],
    };
    lists.push(List::of(titles[0], problems));
    lists.extend((!notes.is_empty()).then(|| List::of("Notes", notes)));
    lists.push(List::of(titles[1], budgets(view)));

    let (verdict, remarks) = verdict(view, overview.caption.is_some());
    let read = [
        Some(sources::paragraph(&view.sources())),
        sources::doubts(view),
    ];
    let page = Page {
        title: "Disruption budgets",
        scope: &view.scope,
        verdict,
        tone: tone(view),
        gaps: gaps(view),
        remarks: remarks
            .into_iter()
            .chain(read.into_iter().flatten())
            .collect(),
        overview: Some(overview),
        next: view.next.as_ref(),
        lists,
    };
    page.render()
}

/// The headline, and the paragraphs under it.
fn verdict(view: &View, is_future: bool) -> (String, Vec<String>) {
    let (blocking, summary) = (what_blocks(view, is_future), terminal::summary(view));
    let last = match view.stage {
        _ if view.workload_count() == 0 && !view.is_complete() => {
            return (
                "Nothing was checked, since the input could not be read.".to_owned(),
                Vec::new(),
            );
        }
        _ if view.workload_count() == 0 => None,
        Stage::Checked if view.since.is_some() => Some(format!("New or not: {blocking}")),
        Stage::Checked => return (blocking, vec![summary.join(" ")]),
        Stage::Planned => Some(format!("Nothing has been changed yet. {blocking}")),
        Stage::Applied => Some(blocking),
    };
    let (first, rest) = headline(&summary);
    (first, rest.into_iter().chain(last).collect())
}

/// "3 budgets block drains, in 2 of 5 environments."
fn what_blocks(view: &View, is_future: bool) -> String {
    let counts = Vec::from_iter(
        view.plans
            .iter()
            .map(|plan| plan.blocking_budgets().count()),
    );
    let total: usize = counts.iter().sum();
    // These block only until their pods are healthy again.
    let for_now = view
        .findings()
        .filter(|(_, it)| it.rule == BLOCKED_NOW)
        .count();
    let verb = match (is_future, total) {
        (true, 0) => "would block",
        (true, _) => "would still block",
        (false, 0 | 1) => "blocks",
        (false, _) => "block",
    };
    let whose = match view.owners {
        [] => String::new(),
        owners => format!(" of {}", words::list(owners)),
    };
    let mut text = match total {
        0 if for_now > 0 => format!("No budget{whose} {verb} drains for good"),
        0 => format!("No budget{whose} {verb} drains"),
        _ => format!("{}{whose} {verb} drains", words::count(total, "budget")),
    };
    if total > 0 && counts.len() > 1 {
        let affected = counts.iter().filter(|count| **count > 0).count();
        text += &format!(", in {affected} of {} environments", counts.len());
    } else if total == 0 && !(view.is_complete() && view.sources().are_all_read()) {
        text += ", in the part that could be read";
    }
    let allow = if for_now == 1 { "allows" } else { "allow" };
    match (for_now, total) {
        (0, _) => text + ".",
        (_, 0) => format!("{text}, but {for_now} {allow} no eviction right now."),
        _ => format!("{text}, and {for_now} more {allow} no eviction right now."),
    }
}

fn tone(view: &View) -> Tone {
    let blocks = view
        .plans
        .iter()
        .flat_map(Plan::blocking_budgets)
        .next()
        .is_some();
    if (blocks && view.since.is_none()) || view.count(Severity::Error) > 0 {
        Tone::Bad
    } else if view.problems().is_some()
        || view.workload_count() == 0
        || !view.sources().are_all_read()
    {
        Tone::Unsure
    } else {
        Tone::Good
    }
}

fn gaps(view: &View) -> Vec<String> {
    let mut all = Vec::new();
    for plan in view.plans {
        all.extend(plan.unreadable.iter().map(|gap| match gap.place.file() {
            Some(_) => format!("{}: {}", gap.place, gap.message),
            None => format!("{}: {}", plan.name, gap.message),
        }));
    }
    let more = all.split_off(all.len().min(MOST_GAPS)).len();
    all.extend((more > 0).then(|| format!("{more} more, which are among the findings")));
    all
}

/// The errors and warnings, and the notes.
fn findings<'a>(view: &View<'a>) -> (Vec<Item<'a>>, Vec<Item<'a>>) {
    let mut budgets = HashMap::new();
    for plan in view.plans {
        let named = plan
            .budgets
            .iter()
            .map(|it| ((&plan.name, &it.namespace, &it.name), it));
        budgets.extend(named);
    }
    let items = view
        .findings_by_severity()
        .into_iter()
        .map(|(plan, finding)| {
            let object = finding.object.as_ref().filter(|it| it.kind == Budget::KIND);
            let budget = object.and_then(|it| budgets.get(&(&plan.name, &it.namespace, &it.name)));
            Item {
                chart: budget.map_or(Vec::new(), |it| chart(it)),
                ..finding_item(plan, finding)
            }
        });
    items.partition(|item| item.level != Severity::Note.as_str())
}

fn chart(budget: &BudgetOutcome) -> Vec<(u64, u64)> {
    let sizes = budget.by_size.iter();
    sizes.map(|it| (it.size, it.evictions)).collect()
}

fn finding_item<'a>(plan: &'a Plan, finding: &'a Finding) -> Item<'a> {
    let place = &finding.place;
    let mut details = Vec::from_iter((!place.is_live()).then(|| place.to_string()));
    details.extend(
        finding
            .related
            .iter()
            .map(|(place, note)| match place.file() {
                Some(_) => format!("{note} ({place})"),
                None => note.clone(),
            }),
    );
    Item {
        level: finding.severity.as_str(),
        title: finding.sentence(),
        environment: &plan.name,
        rules: vec![finding.rule.as_str()],
        owners: Vec::from_iter(finding.owner.as_deref()),
        details,
        help: &finding.remedy.help,
        ..Item::default()
    }
}

/// One item for each file. Those that people wrote come first, since they need the closest look.
fn changes<'a>(view: &View<'a>) -> List<'a> {
    let (mut edited, mut generated) = (Vec::new(), Vec::new());
    for plan in view.plans {
        let owners = plan.owners_by_path();
        for change in view.changes_of(plan) {
            let of_edits = change.shares.keys().filter_map(Option::as_deref);
            let of_budget = owners.get(change.path.as_str()).copied().flatten();
            let list = if change.is_edit {
                &mut edited
            } else {
                &mut generated
            };
            list.push(Item {
                level: change.action(),
                title: change.path.clone(),
                environment: &plan.name,
                owners: of_edits.chain(of_budget).collect(),
                details: change.reasons.clone(),
                // The first two lines only name the file.
                diff: diff::for_display(change, Paint(false))
                    .split_inclusive('\n')
                    .skip(2)
                    .collect(),
                ..Item::default()
            });
        }
    }
    let title = match view.stage {
        Stage::Applied => "Files that were changed",
        Stage::Checked | Stage::Planned => "Files that would change",
    };
    List::of(title, edited.into_iter().chain(generated))
}

fn budgets<'a>(view: &View<'a>) -> Vec<Item<'a>> {
    let mut items = Vec::new();
    for plan in view.worst_first() {
        for budget in &plan.budgets {
            let name = names::qualified(budget.namespace.as_deref(), &budget.name);
            items.push(Item {
                level: if budget.blocks { "blocks" } else { "budget" },
                title: budget
                    .limit
                    .map_or(name.clone(), |limit| format!("{name} has `{limit}`")),
                environment: &plan.name,
                owners: Vec::from_iter(budget.owner.as_deref()),
                chart: chart(budget),
                ..Item::default()
            });
        }
    }
    items.sort_by_key(|item| item.level != "blocks");
    items
}
