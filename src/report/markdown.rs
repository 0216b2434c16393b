//! The report for a pull request: a verdict, what changes and why, the findings, and folded diffs.

use super::paint::Paint;
use super::{Moment, View, diff};
use crate::finding::Severity;
use crate::plan::change::{Change, tally};
use crate::words::{self, markdown};

/// GitHub takes 65,536 characters in a comment.
pub const COMMENT_LIMIT: usize = 60_000;

/// At most `limit` bytes. The verdict always fits; then findings, changes and diffs, in that order of need.
pub fn render(view: &View, limit: usize) -> String {
    let verdict = format!("### {}\n\n", verdict(view));
    let footer = format!(
        "<sub>pdbops saw {} in {}.</sub>\n",
        words::count(view.workload_count(), "workload"),
        words::count(view.reports.len(), "environment")
    );
    let mut room = limit.saturating_sub(verdict.len() + footer.len() + 1000);
    let problems = table("| | Finding | Where | What to do |\n|-|-|-|-|\n", findings(view, false), room * 2 / 3);
    room = room.saturating_sub(problems.len());
    let (mut changes, mut diffs) = (String::new(), String::new());
    if view.moment == Moment::After {
        changes = table("| | Change | File |\n|-|-|-|\n", change_rows(view), room * 2 / 3);
        room = room.saturating_sub(changes.len());
        diffs = folded_diff(view.changes().collect(), room * 3 / 4);
        room = room.saturating_sub(diffs.len());
    }
    let notes = match view.count(Severity::Note) {
        0 => String::new(),
        count => fold(
            &words::count(count, "note"),
            &table("| | Note | Where | What to do |\n|-|-|-|-|\n", findings(view, true), room),
        ),
    };
    // So that a reviewer does not take them for the changes' doing.
    let lead = if changes.is_empty() || problems.is_empty() { "" } else { "These changes do not mend:\n\n" }.to_owned();
    [verdict, changes, lead, problems, diffs, notes, footer].concat()
}

fn verdict(view: &View) -> String {
    let problems = view.problems();
    let since = view
        .since
        .map(|since| format!(" since {}", markdown(&since.chars().take(100).collect::<String>())))
        .unwrap_or_default();
    let new = if since.is_empty() { "" } else { " new" };
    let icon = match (view.count(Severity::Error), problems.is_empty() && view.workload_count() > 0) {
        (1.., _) => "❌",
        (_, false) => "⚠️",
        (_, true) => "✅",
    };
    let found = match () {
        () if view.reports.iter().any(|report| !report.is_complete) => format!("the input is incomplete ({problems})"),
        () if view.workload_count() == 0 && problems.is_empty() => "no workload was found".to_owned(),
        () if problems.is_empty() => format!("no{new} errors or warnings{since}"),
        () if view.moment == Moment::After && since.is_empty() => format!("{problems} left open"),
        () => format!("{problems}{new}{since}"),
    };
    match view.moment {
        Moment::Now => format!("{icon} Disruption budgets: {found}"),
        Moment::After => format!(
            "{icon} Disruption budgets: {}; {found}",
            tally(view.changes(), ["to create", "to update", "to delete"])
        ),
    }
}

fn change_rows(view: &View) -> Vec<String> {
    let rows = view.changes().flat_map(|change| change.why.iter().map(move |why| (change, why)));
    rows.map(|(change, why)| {
        format!("| **{}** | {} | {} |\n", change.action(), markdown(why), code(&view.in_repository(&change.path)))
    })
    .collect()
}

fn findings(view: &View, notes: bool) -> Vec<String> {
    let all = view.worst_first().filter(|(_, finding)| (finding.severity == Severity::Note) == notes);
    let row = |(report, finding): (&super::Report, &crate::finding::Finding)| {
        let icon = match finding.severity {
            Severity::Error => "❌",
            Severity::Warning => "⚠️",
            Severity::Note => "ℹ️",
        };
        let line = if finding.place.line > 0 { format!(":{}", finding.place.line) } else { String::new() };
        let place = code(&format!("{}{line}", view.path_of(&finding.place)));
        format!(
            "| {icon} | **{}**: {} | {place} | {} |\n",
            finding.rule,
            markdown(&view.sentence(report, finding)),
            markdown(&finding.help)
        )
    };
    all.map(row).collect()
}

fn code(text: &str) -> String {
    markdown(&format!("`{}`", text.replace('`', "'")))
}

/// As many whole parts as fit in `room`, and how many did not.
fn fit(parts: impl ExactSizeIterator<Item = String>, room: usize) -> (String, usize) {
    let (mut text, total) = (String::new(), parts.len());
    let shown =
        parts.take_while(|part| (text.len() + part.len() <= room).then(|| text.push_str(part)).is_some()).count();
    (text, total - shown)
}

fn rest(count: usize) -> String {
    if count == 0 { String::new() } else { format!("… and {count} more; run pdbops to see all.\n\n") }
}

fn table(head: &str, rows: Vec<String>, room: usize) -> String {
    let (rows, left) = fit(rows.into_iter(), room);
    if rows.is_empty() { rest(left) } else { format!("{head}{rows}\n{}", rest(left)) }
}

fn fold(summary: &str, body: &str) -> String {
    format!("<details><summary>{summary}</summary>\n\n{body}</details>\n\n")
}

fn folded_diff(changes: Vec<&Change>, room: usize) -> String {
    let (patch, left) = fit(changes.iter().map(|change| diff::shown(change, Paint(false))), room);
    // Of a diff's lines, only one of context could close the fence; a zero-width space keeps it from that.
    let patch = patch.replace("```", "`\u{200b}`\u{200b}`");
    match changes.len() {
        0 => String::new(),
        count => {
            fold(&format!("Diff of {}", words::count(count, "file")), &format!("```diff\n{patch}```\n\n{}", rest(left)))
        }
    }
}
