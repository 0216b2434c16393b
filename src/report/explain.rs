//! The pages that `pdbops explain` prints.

use super::excerpt;
use crate::engine::Plan;
use crate::engine::plan::explanation::{
    EvictionsAtSize, ExplainedBudget, ExplainedSetting, Explanation,
};
use crate::model::{Meta, RuleId, SizeSource, Workload};
use crate::text::escape::printable;
use crate::text::paint::{Ink, Paint};
use crate::text::words::{self, put};

pub fn rule(rule: RuleId, paint: Paint) -> String {
    let page = without_links(&rule.page().replace("**", ""));
    format!("{}\n\n{page}\n", paint.with(Ink::Strong, rule.as_str()))
}

/// `[text](target)` becomes `text`, since its target is a path among the manual's files.
fn without_links(mut markdown: &str) -> String {
    let mut plain = String::new();
    while let Some((before, after)) = markdown.split_once("](")
        && let Some(((start, text), (_target, rest))) =
            before.rsplit_once('[').zip(after.split_once(')'))
    {
        plain.extend([start, text]);
        markdown = rest;
    }
    plain + markdown
}

/// A page for each workload that the plans explain.
pub fn workloads(plans: &[Plan], paint: Paint) -> String {
    let mut pages = Vec::new();
    for plan in plans {
        let heading = match plans {
            [_] => String::new(),
            _ => format!(
                "Environment {}{}\n\n",
                printable(&plan.name),
                plan.role.remark()
            ),
        };
        for explanation in &plan.explanations {
            pages.push(format!("{heading}{}", page(explanation, plan, paint)));
        }
    }
    pages.join("\n")
}

fn page(explanation: &Explanation, plan: &Plan, paint: Paint) -> String {
    let workload = &explanation.workload;
    let heading = |text: &str| paint.with(Ink::Strong, text);
    let mut text = String::new();

    let place = printable(&workload.meta.place.to_string());
    put!(text, "{} ({place})", heading(&workload.meta.title()));

    put!(
        text,
        "\n{}\n  {}",
        heading("Sizes"),
        printable(&sizes(workload))
    );
    if let Some(count) = workload.available {
        put!(text, "  {count} available now");
    }

    put!(
        text,
        "\n{}\n  {}",
        heading("Certainty"),
        printable(&certainty(workload))
    );

    if let Some(origin) = origin(&workload.meta, plan) {
        put!(text, "\n{}\n  {origin}", heading("Origin"));
    }
    if !explanation.settings.is_empty() {
        put!(text, "\n{}", heading("Settings"));
    }
    for ExplainedSetting { name, value, by } in &explanation.settings {
        let from = paint.with(Ink::Faint, &format!("from {by}"));
        put!(text, "  {name:<9} {:<18} {from}", printable(value));
    }

    put!(text, "\n{}", heading("Decision"));
    let (decision, reason) = (explanation.decision, printable(&explanation.reason));
    if reason.starts_with(decision) {
        put!(text, "  {reason}");
    } else {
        put!(text, "  {decision}: {reason}");
    }

    if let Some(switch) = &explanation.switch {
        put!(
            text,
            "  Its chart has a budget of its own: the value `{}` gives `{}`, which allows a drain",
            printable(&switch.setting),
            switch.limit
        );
    }

    for explained in &explanation.budgets {
        text += &budget(explained, plan, paint);
    }
    for finding in &explanation.findings {
        text += &format!("\n{}", excerpt::render(finding, paint));
    }
    text
}

/// "in-sync: Application argocd/web applies it (apps/web.yaml:4:9)".
fn origin(object: &Meta, plan: &Plan) -> Option<String> {
    let trace = plan.traces.as_ref()?.get(&object.into())?;
    let what = match (trace.note.as_str(), &trace.deployer) {
        ("", Some(deployer)) => format!("{} applies it", deployer.title()),
        ("", None) => "it shows no deployer, and was found by its name".to_owned(),
        (note, _) => note.to_owned(),
    };
    let place = trace
        .place
        .as_ref()
        .map_or(String::new(), |place| format!(" ({place})"));
    Some(printable(&format!(
        "{}: {what}{place}",
        trace.state.as_str()
    )))
}

fn certainty(workload: &Workload) -> String {
    let meta = &workload.meta;
    let is_unknown = workload.size_source.is_unknown();
    let state = if is_unknown { "unknown" } else { "likely" };
    match (&meta.doubt, workload.why_uncertain(), &meta.lineage) {
        (None, Some(reason), _) if !is_unknown => format!("certain, but {reason}"),
        (Some(doubt), ..) => format!("{state}: {} ({})", doubt.reason, doubt.place),
        (None, Some(reason), _) => format!("{state}: {reason}"),
        (None, None, Some(lineage)) => {
            format!("certain: all that {} deploys was read", lineage.root)
        }
        (None, None, None) => "certain: it is deployed as it was read".to_owned(),
    }
}

fn sizes(workload: &Workload) -> String {
    if let Some(why) = workload.size_source.why_unknown() {
        return format!("unknown: {why}");
    }
    let mut text = workload.replicas();
    if let Some(autoscaler) = &workload.scaled_by {
        text += &format!(", set by {}", autoscaler.title());
    }
    if let SizeSource::Restored(by) = workload.size_source {
        text += &format!(", as it was before {by} changed it");
    }
    if !workload.size_at().is_live() {
        text += &format!(" ({})", workload.size_at());
    }
    text
}

fn budget(explained: &ExplainedBudget, plan: &Plan, paint: Paint) -> String {
    let ExplainedBudget {
        budget,
        workloads,
        set_at,
        is_partial,
        evictions,
    } = explained;
    let mut text = String::new();

    let heading = paint.with(
        Ink::Strong,
        &format!("Budget {}", printable(&budget.meta.name)),
    );
    put!(
        text,
        "\n{heading} ({})",
        printable(&budget.meta.place.to_string())
    );
    match budget.limit {
        Some(limit) => put!(text, "  {limit}"),
        None => put!(text, "  no valid limit"),
    }
    if let Some(origin) = origin(&budget.meta, plan) {
        put!(text, "  {origin}");
    }
    if let Some(place) = set_at {
        put!(
            text,
            "  from `{}` ({})",
            printable(&place.excerpt),
            printable(&place.to_string())
        );
    }
    let selector = budget.selector.clone().unwrap_or_default();
    put!(text, "  selector: {}", printable(&selector.to_string()));

    if workloads.len() > 1 {
        put!(
            text,
            "  counts the pods of {}",
            printable(&words::list(workloads))
        );
    }
    if *is_partial {
        put!(text, "  selects only some of these pods");
    }
    if !evictions.is_empty() {
        text += &evictions_table(evictions, paint);
    }
    text
}

/// Two rows: each size, and under it the evictions that are allowed at that size.
fn evictions_table(columns: &[EvictionsAtSize], paint: Paint) -> String {
    let mut sizes_row = "  pods     ".to_owned();
    let mut evictions_row = "  evictions".to_owned();
    let mut previous_size = None;

    for &EvictionsAtSize { size, evictions } in columns {
        if previous_size.is_some_and(|previous| size > previous + 1) {
            sizes_row += "  …";
            evictions_row += "  …";
        }
        previous_size = Some(size);

        let width = size.to_string().len().max(2) + 1;
        let ink = if evictions == 0 {
            Ink::Error
        } else {
            Ink::Added
        };
        sizes_row += &format!("{size:>width$}");
        evictions_row += &paint.with(ink, &format!("{evictions:>width$}"));
    }
    format!("\n{sizes_row}\n{evictions_row}\n")
}
