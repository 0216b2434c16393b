//! An environment's changes and their diffs. Of very many, it shows a few and counts the rest.

use std::collections::HashMap;

use crate::engine::Plan;
use crate::engine::change::{Change, Content};
use crate::report::{Stage, View, diff};
use crate::text::escape::printable;
use crate::text::paint::{Ink, Paint};
use crate::text::words::{self, put};

/// Up to so many generated files are shown in full.
const MOST_FILES: usize = 50;
/// Of more, so many of each action are listed, and so many in all have their diffs shown.
const FEW_LINES: usize = 10;
const FEW_DIFFS: usize = 2;

/// The list of changes, and their diffs.
pub fn of(view: &View, plan: &Plan) -> [String; 2] {
    let (mut list, mut diffs) = (String::new(), String::new());
    if view.stage == Stage::Checked {
        return [list, diffs];
    }
    let (changes, paint) = (view.changes_of(plan), view.style.paint);
    let is_cut =
        !view.style.is_verbose && changes.iter().filter(|it| !it.is_edit).count() > MOST_FILES;
    let has_diffs = view.stage == Stage::Planned && !view.style.is_quiet;

    let (mut listed, mut shown_diffs, mut left_out) = (HashMap::<&str, usize>::new(), 0, 0);
    for change in changes {
        // A person's own file is always shown.
        let is_optional = is_cut && !change.is_edit;
        let count = listed.entry(change.action()).or_default();
        if is_optional && (*count == FEW_LINES || change.reasons.is_empty()) {
            left_out += change.reasons.len();
            continue;
        }
        *count += usize::from(is_optional);
        list += &reasons(change, paint);
        if has_diffs && !(is_optional && shown_diffs == FEW_DIFFS) {
            shown_diffs += usize::from(is_optional);
            diffs += &diff::for_display(change, paint);
        }
    }
    if is_cut {
        put!(
            list,
            "… and {}. `-v` shows every change and diff.",
            words::count(left_out, "more budget")
        );
    }
    [list, diffs]
}

fn reasons(change: &Change, paint: Paint) -> String {
    let sign = match change.content {
        Content::Create(_) => paint.with(Ink::Added, "+"),
        Content::Update { .. } => paint.with(Ink::Changed, "~"),
        Content::Delete(_) => paint.with(Ink::Removed, "-"),
    };
    let lines = change
        .reasons
        .iter()
        .map(|reason| format!("{sign} {}\n", printable(reason)));
    lines.collect()
}
