//! Changes as a unified diff.

use std::time::Duration;

use similar::TextDiff;

use super::View;
use crate::engine::change::Change;
use crate::text::escape::printable;
use crate::text::paint::{Ink, Paint};
use crate::text::sensitive::has_secret_word;
use crate::text::words::put;

const CONTEXT_LINES: usize = 3;
const LIMIT_KEYS: [&str; 2] = ["minAvailable", "maxUnavailable"];
const MOST_ENTRIES_SHOWN: usize = 8;

/// The patch for `git apply`. It leaves out halted environments, as `write` would.
pub(super) fn render(view: &View) -> String {
    let plans = view.plans.iter().filter(|plan| !plan.is_halted);
    let mut text = String::new();
    for change in plans.flat_map(|plan| &plan.changes) {
        let context_lines = if change.is_edit {
            usize::from(!is_beside_secret(change))
        } else {
            CONTEXT_LINES
        };
        if context_lines == 0 {
            put!(
                text,
                "# A line beside this edit may be a secret, so apply this with `git apply --unidiff-zero`."
            );
        }
        text += &patch(change, context_lines);
    }
    text
}

/// git needs one line of context unless it is told otherwise.
fn is_beside_secret(change: &Change) -> bool {
    let may_be_secret = |line: &str| {
        let has_login = line.contains("://") && line.contains('@');
        // A variable's name is on another line than its value, and so is the key of a block of text.
        let entry = line.trim_start_matches(['-', ' ', '"']);
        let is_unnamed = entry.starts_with("value")
            || (!entry.contains([':', '#']) && entry.contains(char::is_alphanumeric));
        !line.ends_with(':')
            && !line.starts_with("selector")
            && (has_login || is_unnamed || has_secret_word(line))
    };
    let with_context = patch(change, 1).to_lowercase();
    with_context
        .lines()
        .filter(|line| line.starts_with(' '))
        .map(str::trim)
        .any(may_be_secret)
}

/// There is no `diff --git` line. With one, `git apply` in a subdirectory would skip the patch
/// without a word.
fn patch(change: &Change, context_lines: usize) -> String {
    let (before, after) = (
        change.before().unwrap_or_default(),
        change.after().unwrap_or_default(),
    );
    patch_between(before, after, change, context_lines)
}

fn patch_between(before: &str, after: &str, change: &Change, context_lines: usize) -> String {
    let name = |prefix: &str, text: Option<&str>| match text {
        Some(_) => quote_path(&format!("{prefix}/{}", change.path)),
        None => "/dev/null".to_owned(),
    };

    TextDiff::configure()
        .timeout(Duration::from_secs(10))
        .diff_lines(before, after)
        .unified_diff()
        .context_radius(context_lines)
        .header(&name("a", change.before()), &name("b", change.after()))
        .to_string()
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

    let mut text = String::new();
    for (number, line) in patch_between(&before, &after, change, context_lines)
        .lines()
        .enumerate()
    {
        let is_file_name = number < 2;
        let sign = line.chars().next().unwrap_or(' ');
        let line = match sign {
            '+' | '-' if is_hand_written && !is_file_name => {
                format!("{sign}{}", only_limits(&line[1..]))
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

/// A line in block style as it is. Of one in flow style or JSON, only the budgets' numbers.
fn only_limits(line: &str) -> String {
    let content = line
        .split(" #")
        .next()
        .unwrap_or(line)
        .trim_end_matches([',', '\r'])
        .replace("{}", "")
        .replace("[]", "");
    if !content.contains(['{', '}', '[', ',', '\\']) {
        return line.to_owned();
    }

    let mut entries: Vec<(usize, &str)> = LIMIT_KEYS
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
