//! Counts changes in words: "2 budgets to create, 1 to delete".

use super::View;
use crate::engine::change::Content;
use crate::text::words;

pub struct Verbs {
    create: &'static str,
    update: &'static str,
    delete: &'static str,
}

pub const TO_DO: Verbs = Verbs {
    create: "to create",
    update: "to update",
    delete: "to delete",
};
pub const DONE: Verbs = Verbs {
    create: "created",
    update: "updated",
    delete: "deleted",
};
pub const IN_A_COMMIT: Verbs = Verbs {
    create: "added",
    update: "changed",
    delete: "removed",
};

/// Counts budgets, or files if no budget changes.
pub fn tally(view: &View, verbs: Verbs) -> String {
    let (mut created, mut updated, mut deleted) = (0, 0, 0);
    for change in view.changes() {
        let count = match change.content {
            Content::Create(_) => &mut created,
            Content::Update { .. } => &mut updated,
            Content::Delete(_) => &mut deleted,
        };
        *count += change.reasons.len();
    }

    let mut parts = Vec::new();
    for (count, verb) in [
        (created, verbs.create),
        (updated, verbs.update),
        (deleted, verbs.delete),
    ] {
        if count > 0 && parts.is_empty() {
            parts.push(format!("{} {verb}", words::count(count, "budget")));
        } else if count > 0 {
            parts.push(format!("{count} {verb}"));
        }
    }

    match view.changes().count() {
        0 => "no changes".to_owned(),
        files if parts.is_empty() => format!("{} {}", words::count(files, "file"), verbs.update),
        _ => parts.join(", "),
    }
}
