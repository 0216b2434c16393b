//! Reports for a person at a terminal.

use std::collections::BTreeMap;

use super::paint::{Ink, Paint};
use super::{Moment, Report, View, diff};
use crate::finding::{Finding, Severity};
use crate::model::Origin;
use crate::plan::change::{Change, Content, tally};
use crate::words::{self, printable, put};

pub(super) fn render(view: &View) -> String {
    let mut text = String::new();
    for report in view.reports {
        let body = environment(view, report);
        if view.reports.len() > 1 && !(view.is_quiet && body.is_empty()) {
            let heading = format!(
                "Environment {}: {}",
                printable(&report.name),
                words::count(report.workloads.len(), "workload")
            );
            put!(text, "{}{}", view.paint.with(Ink::Strong, &heading), if body.is_empty() { "" } else { "\n" });
        }
        text += &body;
    }
    if !view.is_quiet {
        if !text.is_empty() && !text.ends_with("\n\n") {
            text.push('\n');
        }
        text += &summary(view);
    }
    text
}

fn environment(view: &View, report: &Report) -> String {
    let mut blocks = Vec::new();
    if view.is_verbose {
        let row = |row: &super::Row| {
            format!("{:<8} {} {}: {}\n", row.decision, row.workload.kind, row.workload, printable(&row.reason))
        };
        blocks.push(report.workloads.iter().map(row).collect());
    }
    if view.moment == Moment::After && (report.is_complete || !view.is_done) {
        blocks.push(report.changes.iter().map(|change| change_lines(change, view.paint)).collect());
        if !view.is_done && !view.is_quiet {
            blocks.push(report.changes.iter().map(|change| diff::shown(change, view.paint)).collect());
        }
    }
    let is_shown = |finding: &&Finding| finding.severity > Severity::Note || view.is_verbose;
    blocks.extend(report.findings.iter().filter(is_shown).map(|one| finding(one, view.paint)));
    blocks.into_iter().filter(|block: &String| !block.is_empty()).map(|block| block + "\n").collect()
}

fn change_lines(change: &Change, paint: Paint) -> String {
    let sign = match change.content {
        Content::Create(_) => paint.with(Ink::Added, "+"),
        Content::Update { .. } => paint.with(Ink::Changed, "~"),
        Content::Delete(_) => paint.with(Ink::Removed, "-"),
    };
    change.why.iter().map(|why| format!("{sign} {}\n", printable(why))).collect()
}

pub fn finding(finding: &Finding, paint: Paint) -> String {
    let ink = match finding.severity {
        Severity::Error => Ink::Error,
        Severity::Warning => Ink::Warning,
        Severity::Note => Ink::Note,
    };
    let place = &finding.place;
    let quoted =
        place.quote.split_at_checked(place.lead.into()).filter(|(_, value)| !value.is_empty() && place.line > 0);
    let number = place.line.to_string();
    let gutter = " ".repeat(number.len().max(2));
    let margin = |mark: &str| format!("{gutter}{}", paint.with(Ink::Margin, mark));

    let mut text = String::new();
    let message = if quoted.is_some() { finding.message.clone() } else { finding.sentence() };
    put!(
        text,
        "{}: {}",
        paint.with(ink, &format!("{}[{}]", finding.severity, finding.rule)),
        paint.with(Ink::Strong, &printable(&message))
    );
    if !place.is_live() {
        let is_rendered = matches!(*place.origin, Origin::Rendered(_)) && quoted.is_some();
        put!(
            text,
            "{} {}{}",
            margin("-->"),
            printable(&place.to_string()),
            if is_rendered { " (shown as rendered)" } else { "" }
        );
    }
    if let Some((lead, value)) = quoted {
        let (lead, value) = (printable(lead), printable(value));
        let indent = " ".repeat((place.column as usize).saturating_sub(lead.chars().count() + 1).min(16));
        let carets = format!("{} {}", "^".repeat(value.chars().count()), printable(&finding.label));
        put!(text, "{}", margin(" |"));
        put!(text, "{} {indent}{lead}{value}", paint.with(Ink::Margin, &format!("{number:>2} |")));
        put!(
            text,
            "{} {indent}{}{}",
            margin(" |"),
            " ".repeat(lead.chars().count()),
            paint.with(ink, carets.trim_end())
        );
    }
    for (place, what) in &finding.related {
        let at = if place.is_live() { String::new() } else { format!(" ({place})") };
        put!(text, "{} {}: {}", margin(" ="), paint.with(Ink::Strong, "note"), printable(&format!("{what}{at}")));
    }
    put!(text, "{} {}: {}", margin(" ="), paint.with(Ink::Strong, "help"), printable(&finding.help));
    text
}

fn summary(view: &View) -> String {
    let mut text = String::new();
    let mut notes = BTreeMap::<_, usize>::new();
    view.findings()
        .filter(|(_, finding)| finding.severity == Severity::Note)
        .for_each(|(_, finding)| *notes.entry(finding.rule).or_default() += 1);
    if !notes.is_empty() && !view.is_verbose {
        let line = format!(
            "Notes: {}. `-v` shows them.",
            words::list(notes.iter().map(|(rule, count)| format!("{count} {rule}")))
        );
        put!(text, "{}", view.paint.with(Ink::Faint, &line));
    }
    let problems = view.problems();
    let since = view.since.map(|since| format!(" new since {}", printable(since))).unwrap_or_default();
    let mut line = match view.moment {
        _ if view.workload_count() == 0 && view.changes().next().is_none() && problems.is_empty() => {
            "No workload was found, so nothing was checked.".to_owned()
        }
        Moment::Now if problems.is_empty() => format!("No errors or warnings{since}."),
        Moment::Now => format!("Found {problems}{since}."),
        Moment::After if view.is_done => format!("Done: {}.", tally(view.changes(), ["created", "updated", "deleted"])),
        Moment::After => format!("Plan: {}{since}.", tally(view.changes(), ["to create", "to update", "to delete"])),
    };
    if view.moment == Moment::After && !problems.is_empty() {
        line += &format!(" Still open: {problems}.");
    }
    if view.reports.iter().any(|report| !report.is_complete) {
        line += " The input is incomplete.";
    }
    put!(text, "{}", view.paint.with(Ink::Strong, &line));
    text
}
