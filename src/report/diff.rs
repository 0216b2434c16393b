//! Changes as a unified diff.

use std::time::Duration;

use similar::udiff::UnifiedDiffHunk;
use similar::{ChangeTag, DiffOp, DiffTag, TextDiff};

use super::View;
use crate::engine::change::Change;
use crate::model::Budget;
use crate::text::escape::printable;
use crate::text::paint::{Ink, Paint};
use crate::text::secrets::has_no_value;
use crate::text::words::put;
use crate::yaml::json::first_document;
use crate::yaml::{self, Document};

const CONTEXT_LINES: usize = 3;
/// What `--fix` may change in a line that holds other values too.
const EDITED_KEYS: [&str; 5] = [
    "minAvailable",
    "maxUnavailable",
    "replicas",
    "minReplicas",
    "minReplicaCount",
];
const MOST_ENTRIES_SHOWN: usize = 8;

/// The patch for `git apply`. It leaves out halted environments, as `write` would.
pub(super) fn render(view: &View) -> String {
    let mut text = String::new();
    for change in changes_to_patch(view) {
        let diff = diff_of(change);
        for cost in change.costs() {
            put!(text, "# {}", printable(cost));
        }
        if !change.is_edit {
            text += &patch(&diff, change, CONTEXT_LINES, true);
        } else if !is_safe(&diff, change, 0) {
            put!(text, "# {}", why_left_out(change));
        } else {
            // git needs one line after each change, unless it is told otherwise.
            let has_context = is_safe(&diff, change, 1);
            if !has_context {
                put!(
                    text,
                    "# A line beside this edit may be a secret, so apply this with `git apply --unidiff-zero`."
                );
            }
            text += &patch(&diff, change, usize::from(has_context), false);
        }
    }
    text
}

/// A warning for each edit that the patch lacks.
pub fn edits_left_out(view: &View) -> Vec<String> {
    let edits = changes_to_patch(view)
        .filter(|change| change.is_edit && !is_safe(&diff_of(change), change, 0));
    edits.map(why_left_out).collect()
}

fn changes_to_patch<'v>(view: &View<'v>) -> impl Iterator<Item = &'v Change> {
    let plans = view.plans.iter().filter(|plan| !plan.is_halted);
    plans.flat_map(|plan| &plan.changes)
}

/// With no context it is about the very lines that change, of which a patch cannot leave out a part.
fn is_safe(diff: &Diff, change: &Change, context_lines: usize) -> bool {
    let documents = yaml::documents(change.before().unwrap_or_default());
    shown_lines(diff, context_lines).all(|line| may_be_shown(&line, &documents))
}

fn why_left_out(change: &Change) -> String {
    format!(
        "The patch leaves out {}, since a line that changes holds other values, which may be secret. Use `pdbops write`.",
        printable(&change.path)
    )
}

/// The lines of the old file that a patch would hold. The new ones add only numbers to those.
fn shown_lines<'d>(
    diff: &'d Diff,
    context_lines: usize,
) -> impl Iterator<Item = similar::Change<&'d str>> {
    let operations = hunks(diff, context_lines, false).into_iter().flatten();
    let lines = operations.flat_map(|operation| diff.iter_changes(&operation));
    lines.filter(|line| line.tag() != ChangeTag::Insert)
}

/// `documents` are those of the old file.
fn may_be_shown(line: &similar::Change<&str>, documents: &[Document]) -> bool {
    let (text, comment) = match line.value().split_once('#') {
        Some((text, comment)) if text.is_empty() || text.ends_with(' ') => (text, comment),
        _ => (line.value(), ""),
    };
    // The comment beside a number is about that number. Any other may be a value that is out of use.
    let has_other_comment =
        !comment.trim().is_empty() && (line.tag() == ChangeTag::Equal || text.trim().is_empty());
    let is_in_budget = || {
        let number = line.old_index().unwrap_or_default();
        let count = documents.partition_point(|document| document.lines_before as usize <= number);
        let own = documents[..count].last();
        own.is_some_and(|document| first_document(document.text)["kind"] == Budget::KIND)
    };
    let is_whole_budget = || {
        let item = text
            .trim_start_matches([' ', '-'])
            .trim_end()
            .trim_end_matches(',');
        item.starts_with('{') && first_document(item)["kind"] == Budget::KIND
    };
    (!has_other_comment && (has_no_value(text) || is_whole_budget())) || is_in_budget()
}

type Diff<'t> = TextDiff<'t, 't, str>;

fn diff_of(change: &Change) -> Diff<'_> {
    diff_between(
        change.before().unwrap_or_default(),
        change.after().unwrap_or_default(),
    )
}

fn diff_between<'t>(before: &'t str, after: &'t str) -> Diff<'t> {
    TextDiff::configure()
        .timeout(Duration::from_secs(10))
        .diff_lines(before, after)
}

fn hunks(diff: &Diff, context_lines: usize, has_leading_context: bool) -> Vec<Vec<DiffOp>> {
    let mut hunks = diff.grouped_ops(context_lines);
    for hunk in hunks.iter_mut().filter(|_| !has_leading_context) {
        if hunk
            .first()
            .is_some_and(|first| first.tag() == DiffTag::Equal)
        {
            hunk.remove(0);
        }
    }
    hunks
}

/// There is no `diff --git` line. With one, `git apply` in a subdirectory would skip the patch
/// without a word.
fn patch(diff: &Diff, change: &Change, context_lines: usize, has_leading_context: bool) -> String {
    let name = |prefix: &str, text: Option<&str>| match text {
        Some(_) => quote_path(&format!("{prefix}/{}", change.path)),
        None => "/dev/null".to_owned(),
    };
    let hunks = hunks(diff, context_lines, has_leading_context).into_iter();
    let body: String = hunks
        .map(|hunk| UnifiedDiffHunk::new(hunk, diff, true).to_string())
        .collect();
    if body.is_empty() {
        return body;
    }
    format!(
        "--- {}\n+++ {}\n{body}",
        name("a", change.before()),
        name("b", change.after())
    )
}

/// As git writes a path: quoted if it holds anything odd, and ended with a tab if it holds a space.
fn quote_path(path: &str) -> String {
    if !path.contains(|c: char| c.is_control() || c == '"' || c == '\\') {
        return format!("{path}{}", if path.contains(' ') { "\t" } else { "" });
    }

    let mut quoted = String::from('"');
    for byte in path.bytes() {
        if byte.is_ascii_graphic() && byte != b'"' && byte != b'\\' {
            quoted.push(byte.into());
        } else {
            quoted += &format!("\\{byte:03o}");
        }
    }
    quoted + "\""
}

/// The patch for a person to read. Of a hand-written file it shows only the entries that change,
/// because a Secret may be on the next line, or even on the same one.
pub(super) fn for_display(change: &Change, paint: Paint) -> String {
    let is_hand_written = change.is_edit;
    let context_lines = if is_hand_written { 0 } else { CONTEXT_LINES };

    // A last line that only gains its line end has not changed, and may be a secret.
    let [before, after] = [change.before(), change.after()].map(|text| {
        let lines = text.unwrap_or_default().lines();
        String::from_iter(lines.flat_map(|line| [line, "\n"]))
    });

    let diff = diff_between(&before, &after);
    // A quoted text of several lines is written anew as a whole, with all the other values in it.
    let changes_other_values = is_hand_written && !is_safe(&diff, change, 0);

    let mut text = String::new();
    for (number, line) in patch(&diff, change, context_lines, true)
        .lines()
        .enumerate()
    {
        let is_file_name = number < 2;
        let sign = line.chars().next().unwrap_or(' ');
        let line = match sign {
            '+' | '-' if is_hand_written && !is_file_name => {
                let line = &line[1..];
                match is_one_entry(line) && (!changes_other_values || has_no_value(line)) {
                    true => format!("{sign}{line}"),
                    false => format!("{sign}{}", only_limits(line)),
                }
            }
            _ => line.to_owned(),
        };

        let line = printable(line.trim_end());
        match sign {
            _ if is_file_name => put!(text, "{}", paint.with(Ink::Strong, &line)),
            '+' => put!(text, "{}", paint.with(Ink::Added, &line)),
            '-' => put!(text, "{}", paint.with(Ink::Removed, &line)),
            '@' => put!(text, "{}", paint.with(Ink::Note, &line)),
            _ => put!(text, "{line}"),
        }
    }
    text
}

/// A line in flow style or JSON may hold any number of them.
fn is_one_entry(line: &str) -> bool {
    let content = line
        .split(" #")
        .next()
        .unwrap_or(line)
        .trim_end_matches([',', '\r'])
        .replace("{}", "")
        .replace("[]", "");
    !content.contains(['{', '}', '[', ',', '\\'])
}

/// The budgets' numbers in a line, without the rest of it.
fn only_limits(line: &str) -> String {
    let mut entries: Vec<(usize, &str)> = EDITED_KEYS
        .iter()
        .flat_map(|key| line.match_indices(key))
        .collect();
    entries.sort_unstable();

    let mut shown = " …".to_owned();
    for (position, key) in entries.into_iter().take(MOST_ENTRIES_SHOWN) {
        let rest = line[position + key.len()..].trim_start_matches(['"', '\'', ':', ' ']);
        // A parameter or a JSON patch has the number under `value`.
        let rest = rest
            .trim_start_matches([',', ' ', '"'])
            .strip_prefix("value")
            .unwrap_or(rest);
        let mut parts = rest
            .trim_start_matches(['"', '\'', ':', ' '])
            .split(|c: char| !c.is_ascii_digit() && c != '%');
        if let Some(value) = parts.next().filter(|it| !it.is_empty()) {
            shown += &format!(" {key}: {value} …");
        }
    }
    shown
}
