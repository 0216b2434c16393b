//! The report for a person at a terminal.

mod changes;
mod findings;

use super::grouping::{Keys, group};
use super::tally::{self, tally};
use super::view::Merged;
use super::{Stage, View, overview, sources};
use crate::engine::{Plan, rules};
use crate::model::{Finding, Severity};
use crate::text::escape::printable;
use crate::text::paint::Ink;
use crate::text::words::{self, put};
use findings::Excerpts;

/// With more environments than this, one with nothing to say is only in the table.
const MOST_EMPTY_HEADINGS: usize = 12;

pub(super) fn render(view: &View) -> String {
    let mut shown = view.merged_findings();
    shown.retain(|it| view.shows(it.finding));

    let mut text = String::new();
    if view.style.group_by.is_none() {
        text = by_environment(view, &shown);
    } else {
        text.extend(
            view.plans
                .iter()
                .map(|plan| environment(view, plan, String::new())),
        );
        for (heading, members) in group(shown, view.style.group_by, |it| Keys::of(it.finding)) {
            let mut excerpts = Excerpts::new(view);
            text += &self::heading(
                view,
                &format!("{heading}: {}", words::count(members.len(), "finding")),
            );
            text += &format!("\n{}{}", excerpts.of(members.iter()), excerpts.left_out());
        }
    }
    if view.style.is_quiet {
        return text;
    }

    if !text.is_empty() && !text.ends_with("\n\n") {
        text.push('\n');
    }
    text + &ending(view)
}

/// With several environments, the errors of all come before anything else.
fn by_environment(view: &View, shown: &[Merged]) -> String {
    let (mut text, mut excerpts) = (String::new(), Excerpts::new(view));
    let comes_first = |it: &Merged| view.plans.len() > 1 && it.finding.severity == Severity::Error;
    let (first, rest) = shown.split_at(shown.partition_point(comes_first));

    for errors in first.chunk_by(|a, b| a.plan.name == b.plan.name) {
        let (plan, body) = (errors[0].plan, excerpts.of(errors.iter()));
        if !body.is_empty() {
            text += &heading(
                view,
                &format!("Errors in environment {}{}", plan.name, plan.role.remark()),
            );
            text += &format!("\n{body}");
        }
    }
    for plan in view.plans {
        text += &environment(
            view,
            plan,
            excerpts.of(rest.iter().filter(|it| it.plan.name == plan.name)),
        );
    }

    let left_out = excerpts.left_out();
    if !left_out.is_empty() && !text.ends_with("\n\n") {
        text.push('\n');
    }
    text + &left_out
}

fn heading(view: &View, text: &str) -> String {
    view.style.paint.with(Ink::Strong, &printable(text)) + "\n"
}

/// Its decisions, changes, diffs and then `findings`, under its heading if it needs one.
fn environment(view: &View, plan: &Plan, findings: String) -> String {
    let mut blocks = Vec::from_iter(view.style.is_verbose.then(|| decisions(plan)));
    blocks.extend(changes::of(view, plan));
    blocks.retain(|it| !it.is_empty());
    let body = String::from_iter(blocks.into_iter().map(|it| it + "\n")) + &findings;

    let needs_heading = view.plans.len() > 1 || !plan.role.remark().is_empty();
    let hides_empty = view.style.is_quiet
        || view.style.group_by.is_some()
        || view.plans.len() > MOST_EMPTY_HEADINGS;
    if !needs_heading || (body.is_empty() && hides_empty) {
        return body;
    }
    let workloads = words::count(plan.workloads.len(), "workload");
    let heading = heading(
        view,
        &format!(
            "Environment {}{}: {workloads}",
            plan.name,
            plan.role.remark()
        ),
    );
    if body.is_empty() {
        heading
    } else {
        format!("{heading}\n{body}")
    }
}

fn decisions(plan: &Plan) -> String {
    let mut text = String::new();
    if let Some(reason) = &plan.reason {
        put!(
            text,
            "This is one environment because {}.",
            printable(reason)
        );
    }
    for outcome in &plan.workloads {
        let (title, reason) = (outcome.workload.title(), printable(&outcome.reason));
        put!(text, "{:<8} {title}: {reason}", outcome.decision);
    }
    text
}

/// What was read, the table of environments, the verdict, and the one step that would reveal the most.
fn ending(view: &View) -> String {
    let (paint, read) = (view.style.paint, view.sources());
    let ink = if read.are_all_read() {
        Ink::Faint
    } else {
        Ink::Warning
    };
    let mut text = paint.with(ink, &sources::counts(&read)) + "\n";
    let remedies = sources::remedies(&read);
    let lesser = remedies.iter().skip(1).filter(|_| view.style.is_verbose);
    for line in sources::ranges(view).iter().chain(lesser) {
        put!(text, "  {}", printable(line));
    }
    if let Some(doubts) = sources::doubts(view) {
        put!(text, "{}", printable(&doubts));
    }
    if let Some(notes) = hidden_notes(view) {
        put!(text, "{}", paint.with(Ink::Faint, &notes));
    }
    if view.workload_count() > 0 || view.plans.len() > 1 {
        put!(text, "\n{}\n", overview::of_plans(view).lines().join("\n"));
    }
    text += &heading(view, &summary(view).join(" "));
    if let Some(best) = remedies.first() {
        let lead = format!(
            "Not visible: {} of {}.",
            read.not_visible,
            words::count(read.read + read.not_visible + read.failed, "source")
        );
        put!(
            text,
            "{} {}",
            paint.with(Ink::Warning, &lead),
            printable(best)
        );
    }
    text
}

/// Counts the notes that were not shown, by rule.
fn hidden_notes(view: &View) -> Option<String> {
    let findings = view.findings().map(|(_, finding)| finding);
    let notes: Vec<_> = findings
        .filter(|finding| finding.severity == Severity::Note)
        .collect();
    if notes.is_empty() || view.style.is_verbose {
        return None;
    }

    let counts = rules::ALL.iter().filter_map(|rule| {
        let count = notes.iter().filter(|note| note.rule == rule.id).count();
        (count > 0).then(|| format!("{count} {}", rule.id))
    });
    Some(format!("Notes: {}. `-v` shows them.", words::list(counts)))
}

/// One sentence or more.
pub(super) fn summary(view: &View) -> Vec<String> {
    let problems = view.problems();
    let since = view
        .since
        .map(|revision| format!(" new since {}", printable(revision)));
    let since = printable(&view.for_owners()) + &since.unwrap_or_default();
    let found_nothing =
        view.workload_count() == 0 && view.changes().next().is_none() && problems.is_none();

    let mut sentences = vec![match (view.stage, &problems) {
        _ if found_nothing => "No workload was found, so nothing was checked.".to_owned(),
        (Stage::Checked, None) if view.sources().not_visible > 0 => {
            format!("No errors or warnings{since} in what is visible.")
        }
        (Stage::Checked, None) => format!("No errors or warnings{since}."),
        (Stage::Checked, Some(problems)) => format!("Found {problems}{since}."),
        (Stage::Planned, _) => format!("Plan: {}{since}.", tally(view, tally::TO_DO)),
        (Stage::Applied, _) => format!("Done: {}.", tally(view, tally::DONE)),
    }];
    if let Some(problems) = problems
        && view.stage != Stage::Checked
    {
        sentences.push(format!("Still open: {problems}."));
    }
    let awaits_sync = |it: &Finding| it.severity > Severity::Note && it.remedy.awaits_sync;
    match view.findings().filter(|(_, it)| awaits_sync(it)).count() {
        0 => {}
        count => sentences.push(format!(
            "For {count} of those, the repo has the fix, and the cluster does not yet."
        )),
    }
    if !view.is_complete() {
        sentences.push("The input is incomplete.".to_owned());
    }
    sentences
}
