//! Keeps one comment on a pull request up to date.

use anyhow::Result;
use serde_json::json;

use super::{Forge, Kind, same_text};

impl Forge {
    /// `key` tells this report from others on the same pull request.
    pub fn comment(&self, number: u64, key: &str, text: &str) -> Result<&'static str> {
        let marker = format!("<!-- pdbops:{key} -->");
        let body = format!("{marker}\n{text}");
        let repository = self.repository();
        let (thread, single) = match self.kind {
            Kind::Gitlab => (
                format!("{repository}/merge_requests/{number}/notes"),
                format!("{repository}/merge_requests/{number}/notes"),
            ),
            _ => (format!("{repository}/issues/{number}/comments"), format!("{repository}/issues/comments")),
        };
        let comments = self.http.list(&format!("{thread}?{}", self.page_size()))?;
        // A reply that quotes ours has the marker too, but not at its start.
        let marked =
            comments.iter().filter(|comment| comment["body"].as_str().is_some_and(|body| body.starts_with(&marker)));
        match marked.min_by_key(|comment| comment["id"].as_u64()) {
            Some(ours) if same_text(&ours["body"], &body) => Ok("The comment is up to date"),
            Some(ours) => self
                .http
                .call(self.edit_method(), &format!("{single}/{}", ours["id"]), &json!({"body": body}))
                .map(|_| "Updated the comment"),
            None => self.http.call("POST", &thread, &json!({"body": body})).map(|_| "Added a comment"),
        }
    }
}
