//! The commit message and the pull request's description, from templates.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Value, json};

use super::tally::{self, tally};
use super::{View, markdown};
use crate::engine::Plan;
use crate::engine::change::Change;
use crate::text::escape::commit_text;
use crate::text::{paths, template, words};

pub const COMMIT_TEMPLATE: &str = include_str!("../../templates/commit-message.txt");
pub const DESCRIPTION_TEMPLATE: &str = include_str!("../../templates/pull-request.md");

/// Room kept for what a template puts around the report.
const TEMPLATE_ALLOWANCE: usize = 2000;

/// Fills in a template with the run's changes, and cuts the result to `limit` bytes. `owners` are those whose part
/// of a proposal it is for.
pub fn fill(text: &str, view: &View, owners: &[Arc<str>], limit: usize) -> Result<String, String> {
    let report_limit = limit
        .saturating_sub(TEMPLATE_ALLOWANCE)
        .min(markdown::COMMENT_LIMIT);
    let variables = json!({
        "summary": summary(view),
        "owner": commit_text(&words::list(owners)),
        "unblocked": commit_text(&words::list(unblocked(view))),
        "changes": changes(view),
        "sources": view.plans.iter().map(|plan| &plan.writer).collect::<Vec<_>>(),
        "report": markdown::render(view, report_limit),
    });

    let mut filled = template::render(text, &template::context(&variables))?;
    filled.truncate(filled.floor_char_boundary(limit));
    if filled.trim().is_empty() {
        return Err("the template gives no text".to_owned());
    }
    Ok(filled)
}

/// Counts the budgets that change. If none does, as when only the status file moves, names the files.
fn summary(view: &View) -> String {
    if view.changes().all(|change| change.reasons.is_empty()) {
        words::list(
            view.changes()
                .map(|change| commit_text(paths::file_name(&change.path))),
        )
    } else {
        tally(view, tally::IN_A_COMMIT)
    }
}

fn unblocked<'v>(view: &View<'v>) -> BTreeSet<&'v String> {
    let shares = view.changes().flat_map(|change| change.shares.values());
    shares.flat_map(|share| &share.unblocked).collect()
}

fn changes(view: &View) -> Vec<Value> {
    let entry = |(plan, change, reason): (&Plan, &Change, &String)| {
        json!({
            "action": change.action(),
            "environment": commit_text(&plan.name),
            "path": commit_text(&change.path),
            "reason": commit_text(reason),
        })
    };
    view.reasons().into_iter().map(entry).collect()
}
