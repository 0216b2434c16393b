//! The commit message and the pull request's description, from templates.

use serde_json::json;

use super::{View, markdown};
use crate::plan::change::tally;
use crate::template;
use crate::words::printable;

pub const COMMIT_TEMPLATE: &str = include_str!("../../templates/commit-message.txt");
pub const DESCRIPTION_TEMPLATE: &str = include_str!("../../templates/pull-request.md");

/// At most `limit` bytes of a template filled in with the run's changes.
pub fn fill(text: &str, view: &View, limit: usize) -> Result<String, String> {
    let changes = view.changes().flat_map(|change| {
        change.why.iter().map(
            move |why| json!({"action": change.action(), "path": printable(&change.path), "reason": printable(why)}),
        )
    });
    let summary = match view.changes().all(|change| change.why.is_empty()) {
        true => crate::words::list(view.changes().map(|change| printable(crate::paths::file_name(&change.path)))),
        false => tally(view.changes(), ["added", "changed", "removed"]),
    };
    let context = json!({
        "summary": summary,
        "changes": changes.collect::<Vec<_>>(),
        "sources": view.reports.iter().map(|report| &report.writer).collect::<Vec<_>>(),
        "report": markdown::render(view, limit.saturating_sub(2000).min(markdown::COMMENT_LIMIT)),
    });
    let mut filled = template::render(text, &template::context(&context))?;
    filled.truncate(filled.floor_char_boundary(limit));
    if filled.trim().is_empty() { Err("the template gives no text".to_owned()) } else { Ok(filled) }
}
