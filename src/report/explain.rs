//! Why one workload got its budget, and what that allows at each size.

use super::paint::{Ink, Paint};
use super::terminal;
use crate::config::{SetBy, Settings, Strategy};
use crate::evictions::Load;
use crate::finding::{Finding, Rule};
use crate::model::{Baseline, Workload};
use crate::policy::strategy;
use crate::rules::{Fault, Scene};
use crate::words::{self, printable, put};

/// How many sizes the strip shows before it skips to the highest.
const COLUMNS: u64 = 12;

pub fn rule(rule: Rule, paint: Paint) -> String {
    format!("{}\n\n{}\n", paint.with(Ink::Strong, rule.as_str()), rule.page().replace("**", ""))
}

/// `scene` holds the budgets as they will be, and `findings` what is then left to say.
pub fn workload(scene: &Scene, index: usize, findings: &[Finding], paint: Paint) -> String {
    let (analysis, workload) = (scene.analysis, scene.workload(index));
    let heading = |text: &str| paint.with(Ink::Strong, text);
    let mut text = String::new();
    put!(text, "{} ({})\n", heading(&workload.meta.title()), printable(&workload.meta.place.to_string()));
    put!(text, "{}\n  {}", heading("Sizes"), printable(&sizes(workload)));
    workload.available.iter().for_each(|count| put!(text, "  {count} available now"));
    if let Some(settings) = &analysis.settings[index] {
        put!(text, "\n{}", heading("Settings"));
        for (name, value, by) in setting_rows(workload, settings) {
            put!(text, "  {name:<9} {:<18} {}", printable(&value), paint.with(Ink::Faint, &format!("from {by}")));
        }
    }
    put!(
        text,
        "\n{}\n  {}: {}",
        heading("Decision"),
        analysis.decisions[index].word(),
        printable(&analysis.reason(index))
    );
    let mut subjects = vec![(&workload.meta).into()];
    for (position, budget) in scene.budgets_on(index) {
        subjects.push((&budget.meta).into());
        put!(
            text,
            "\n{} ({})",
            heading(&format!("Budget {}", printable(&budget.meta.name))),
            printable(&budget.meta.place.to_string())
        );
        put!(text, "  {}", budget.limit.map_or("no valid limit".to_owned(), |limit| limit.to_string()));
        put!(text, "  selector: {}", printable(&budget.selector.clone().unwrap_or_default().to_string()));
        let load = scene.load(position);
        if load.members.len() > 1 {
            put!(
                text,
                "  counts the pods of {}",
                printable(&words::list(load.members.iter().map(|(member, _)| member.meta.title())))
            );
        }
        let is_refused =
            scene.fault(position) == Some(&Fault::Unscalable) || scene.overlapping(index).contains(&position);
        if scene.is_served(position) && load.is_countable() && !load.sizes().is_empty() {
            text += &strip(&load, is_refused, paint);
        }
    }
    for finding in
        findings.iter().filter(|finding| finding.object.as_ref().is_some_and(|object| subjects.contains(object)))
    {
        text += &format!("\n{}", terminal::finding(finding, paint));
    }
    text
}

fn sizes(workload: &Workload) -> String {
    let from = workload.scaled_by.as_ref().map(|scaler| format!(", set by {}", scaler.title)).unwrap_or_default();
    let restored = match workload.baseline {
        Baseline::Declared => String::new(),
        Baseline::Restored(by) => format!(", as it was before {by} changed it"),
        Baseline::Lost(why) => return format!("unknown: {why}"),
    };
    let at = Some(workload.size_at()).filter(|place| !place.is_live()).map(|place| format!(" ({place})"));
    format!("{}{from}{restored}{}", workload.replicas(), at.unwrap_or_default())
}

fn setting_rows(workload: &Workload, settings: &Settings) -> Vec<(&'static str, String, SetBy)> {
    let mut rows = vec![("enabled", settings.enabled.value.to_string(), settings.enabled.by)];
    let strategy = strategy::effective(workload, settings);
    if let Some(limit) = settings.limit.value {
        rows.push(("limit", limit.to_string(), settings.limit.by));
    } else {
        let fallback = if strategy == settings.strategy.value { "" } else { " (it cannot surge)" };
        rows.push(("strategy", format!("{strategy}{fallback}"), settings.strategy.by));
        if strategy == Strategy::Balanced {
            rows.push(("tolerate", strategy::tolerate(workload, settings).to_string(), settings.tolerate.by));
            rows.push(("field", settings.field.value.to_string(), settings.field.by));
        }
    }
    rows.extend(settings.name.value.clone().map(|name| ("name", name, settings.name.by)));
    rows
}

/// Two rows: each size, and the evictions allowed at it.
fn strip(load: &Load, is_refused: bool, paint: Paint) -> String {
    let (lowest, highest) = load.sizes().into_inner();
    let last_in_row = highest.min(lowest + COLUMNS - 1);
    let (mut sizes, mut evictions) = ("  pods     ".to_owned(), "  evictions".to_owned());
    for size in (lowest..=last_in_row).chain(Some(highest).filter(|&size| size > last_in_row)) {
        let gap = if size > last_in_row + 1 { "  …" } else { "" };
        let allowed = if is_refused { 0 } else { load.allowed_at(size) };
        let width = size.to_string().len().max(2) + 1;
        sizes += &format!("{gap}{size:>width$}");
        evictions += &format!(
            "{gap}{}",
            paint.with(if allowed == 0 { Ink::Error } else { Ink::Added }, &format!("{allowed:>width$}"))
        );
    }
    format!("\n{sizes}\n{evictions}\n")
}
