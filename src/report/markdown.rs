//! The report for a pull request: a verdict, what changes and why, the findings, and folded diffs.

use super::grouping::{Keys, group};
use super::tally::{self, tally};
use super::view::Merged;
use super::{Stage, View, diff, sources};
use crate::model::Severity;
use crate::text::escape::markdown;
use crate::text::paint::Paint;
use crate::text::words;

/// GitHub takes 65,536 characters in a comment.
pub const COMMENT_LIMIT: usize = 60_000;

/// Room kept for table heads, folds and the lines that say what was left out.
const MARKUP_ALLOWANCE: usize = 1000;

/// At most `limit` bytes. The verdict always fits. The other parts take their share of the room in
/// order of need: errors and warnings, changes, diffs, notes.
pub fn render(view: &View, limit: usize) -> String {
    let verdict = format!("### {}\n\n{}", verdict(view), what_was_not_read(view));
    let doubts = sources::doubts(view).map(|doubts| format!(" {}", markdown(&doubts)));
    let footer = format!(
        "<sub>pdbops saw {} in {}. {}{}</sub>\n",
        words::count(view.workload_count(), "workload"),
        words::count(view.plans.len(), "environment"),
        sources::counts(&view.sources()),
        doubts.unwrap_or_default()
    );
    let mut room = limit.saturating_sub(verdict.len() + footer.len() + MARKUP_ALLOWANCE);

    let problems = findings_table(view, "Finding", |it| it > Severity::Note, room * 2 / 3);
    room = room.saturating_sub(problems.len());

    let (mut changes, mut diffs) = (String::new(), String::new());
    if view.stage != Stage::Checked {
        changes = changes_table(view, room * 2 / 3);
        room = room.saturating_sub(changes.len());
        diffs = folded_diffs(view, room * 3 / 4);
        room = room.saturating_sub(diffs.len());
    }
    let notes = folded_notes(view, room);

    // Without this line, a reviewer would take the findings for the effect of the changes.
    if !changes.is_empty() && !problems.is_empty() {
        changes += "These changes do not fix:\n\n";
    }
    [verdict, changes, problems, diffs, notes, footer].concat()
}

fn verdict(view: &View) -> String {
    let icon = if view.count(Severity::Error) > 0 {
        icon(Severity::Error)
    } else if view.problems().is_some()
        || view.workload_count() == 0
        || !view.sources().are_all_read()
    {
        icon(Severity::Warning)
    } else {
        "✅"
    };

    let mut found = what_was_found(view);
    let hidden = view.sources().not_visible;
    if hidden > 0 {
        found += &format!("; {} not visible", words::count(hidden, "source"));
    }
    let whose = markdown(words::truncate(&view.for_owners(), 200));
    match view.stage {
        Stage::Checked => format!("{icon} Disruption budgets{whose}: {found}"),
        _ => format!(
            "{icon} Disruption budgets{whose}: {}; {found}",
            tally(view, tally::TO_DO)
        ),
    }
}

fn what_was_not_read(view: &View) -> String {
    let remedies = sources::remedies(&view.sources());
    if remedies.is_empty() {
        return String::new();
    }
    let items: String = remedies
        .iter()
        .map(|it| format!("- {}\n", markdown(it)))
        .collect();
    format!("To check what is not visible:\n\n{items}\n")
}

fn what_was_found(view: &View) -> String {
    let since = view.since.map(|it| markdown(words::truncate(it, 100)));
    match (view.problems(), since) {
        (problems, _) if !view.is_complete() => {
            format!("the input is incomplete ({})", problems.unwrap_or_default())
        }
        (None, _) if view.workload_count() == 0 => "no workload was found".to_owned(),
        (None, None) => "no errors or warnings".to_owned(),
        (None, Some(since)) => format!("no new errors or warnings since {since}"),
        (Some(problems), Some(since)) => format!("{problems} new since {since}"),
        (Some(problems), None) if view.stage == Stage::Checked => problems,
        (Some(problems), None) => format!("{problems} left open"),
    }
}

fn icon(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "❌",
        Severity::Warning => "⚠️",
        Severity::Note => "ℹ️",
    }
}

fn changes_table(view: &View, room: usize) -> String {
    let mut rows = Vec::new();
    for (_, change, reason) in view.reasons() {
        let file = code(&view.directories.in_repository(&change.path));
        rows.push(format!(
            "| **{}** | {} | {file} |\n",
            change.action(),
            markdown(reason)
        ));
    }
    table(&["", "Change", "File"], rows, room)
}

fn findings_table(view: &View, title: &str, includes: fn(Severity) -> bool, room: usize) -> String {
    let mut findings = view.merged_findings();
    findings.retain(|it| includes(it.finding.severity));

    let mut rows = Vec::new();
    for (heading, findings) in group(findings, view.style.group_by, |it| Keys::of(it.finding)) {
        rows.extend(
            (!heading.is_empty()).then(|| format!("| | **{}** | | |\n", markdown(&heading))),
        );
        rows.extend(findings.iter().map(|it| finding_row(view, it)));
    }
    table(&["", title, "Where", "What to do"], rows, room)
}

fn finding_row(view: &View, merged: &Merged) -> String {
    let finding = merged.finding;
    let mut sentence = view.sentence(merged.plan, finding);
    if !merged.repeats.is_empty() {
        sentence += &format!(
            "; also in {}",
            Vec::from_iter(merged.environments().skip(1)).join(", ")
        );
    }
    if let Some(owner) = &finding.owner {
        sentence += &format!(" (owner: {owner})");
    }
    let mut place = view.path_of(&finding.place);
    if finding.place.line > 0 {
        place += &format!(":{}", finding.place.line);
    }
    format!(
        "| {} | **{}**: {} | {} | {} |\n",
        icon(finding.severity),
        finding.rule,
        markdown(&sentence),
        code(&place),
        markdown(&finding.remedy.help)
    )
}

fn folded_notes(view: &View, room: usize) -> String {
    let count = view.count(Severity::Note);
    if count == 0 {
        return String::new();
    }
    let table = findings_table(view, "Note", |severity| severity == Severity::Note, room);
    fold(&words::count(count, "note"), &table)
}

fn folded_diffs(view: &View, room: usize) -> String {
    let count = view.changes().count();
    if count == 0 {
        return String::new();
    }

    let diffs = view
        .changes()
        .map(|change| diff::for_display(change, Paint(false)));
    let (diffs, shown) = as_many_as_fit(diffs, room);
    // A line of context could close the code block. Zero-width spaces keep it from doing so.
    let diffs = diffs.replace("```", "`\u{200b}`\u{200b}`");
    let body = format!("```diff\n{diffs}```\n\n{}", and_more(count - shown));
    fold(&format!("Diff of {}", words::count(count, "file")), &body)
}

pub(super) fn table(columns: &[&str], rows: Vec<String>, room: usize) -> String {
    let names = columns.iter().map(|name| {
        if name.is_empty() {
            " |".to_owned()
        } else {
            format!(" {name} |")
        }
    });
    let (head, count) = (
        format!(
            "|{}\n|{}\n",
            String::from_iter(names),
            "-|".repeat(columns.len())
        ),
        rows.len(),
    );
    match as_many_as_fit(rows, room) {
        (_, 0) => and_more(count),
        (rows, shown) => format!("{head}{rows}\n{}", and_more(count - shown)),
    }
}

/// Joins whole parts while they fit in `room`, and says how many did.
fn as_many_as_fit(parts: impl IntoIterator<Item = String>, room: usize) -> (String, usize) {
    let (mut text, mut count) = (String::new(), 0);
    for part in parts {
        if text.len() + part.len() > room {
            break;
        }
        text += &part;
        count += 1;
    }
    (text, count)
}

fn and_more(count: usize) -> String {
    match count {
        0 => String::new(),
        _ => format!("… and {count} more; run pdbops to see all.\n\n"),
    }
}

fn code(text: &str) -> String {
    markdown(&format!("`{}`", text.replace('`', "'")))
}

pub(super) fn fold(summary: &str, body: &str) -> String {
    if body.is_empty() {
        return String::new();
    }
    format!("<details><summary>{summary}</summary>\n\n{body}</details>\n\n")
}
