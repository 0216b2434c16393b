//! Keeps one comment on a pull request up to date.

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};

use super::{Forge, Kind, is_same_text};

impl Forge {
    /// Adds or updates our comment, and returns a sentence on what it did. `key` tells this comment
    /// from those that other pdbops jobs keep on the same pull request.
    pub fn comment(&self, pull_number: u64, key: &str, text: &str) -> Result<&'static str> {
        let marker = format!("<!-- pdbops:{key} -->");
        let body = format!("{marker}\n{text}");
        let comments_path = self.path(&self.kind.comments_path(pull_number));

        match self.find_comment(&comments_path, &marker)? {
            Some(comment) if is_same_text(&comment["body"], &body) => {
                Ok("The comment is up to date")
            }
            Some(comment) => {
                let path = self.path(&self.kind.comment_path(pull_number, &comment["id"]));
                self.edit(&path, &json!({"body": body}))?;
                Ok("Updated the comment")
            }
            None => {
                let fields = json!({"body": body});
                self.http.call(&Method::POST, &comments_path, &fields)?;
                Ok("Added a comment")
            }
        }
    }

    /// The oldest comment of ours that starts with the marker. A reply that quotes our comment holds
    /// the marker too, but not at its start.
    fn find_comment(&self, comments_path: &str, marker: &str) -> Result<Option<Value>> {
        let page_size = self.kind.dialect().page_size;
        let mut comments = self.http.list(comments_path, page_size)?;
        comments.retain(|it| {
            it["body"]
                .as_str()
                .is_some_and(|body| body.starts_with(marker))
        });
        if comments.is_empty() {
            return Ok(None);
        }

        // Anyone can start a comment with our marker.
        let own_account = self
            .http
            .get("/user")
            .ok()
            .filter(|it| it["id"].is_number());
        comments.retain(|comment| match (&own_account, author_of(comment)) {
            (_, None) => true,
            (Some(account), Some(author)) => account["id"] == author["id"],
            (None, Some(author)) => self.may_be_ours(author),
        });
        Ok(comments
            .into_iter()
            .min_by_key(|comment| comment["id"].as_u64()))
    }

    /// For a token that may not ask whose it is. On GitHub that is an App's or a workflow's. On
    /// Gitea it is that of Actions, or one without `read:user`, which an account with write access has.
    fn may_be_ours(&self, author: &Value) -> bool {
        if self.kind != Kind::Gitea {
            return author["type"] == "Bot";
        }
        let writers = self.http.get(&self.path("assignees")).unwrap_or_default();
        let mut writers = writers.as_array().into_iter().flatten();
        author["login"] == "gitea-actions" || writers.any(|it| it["id"] == author["id"])
    }
}

fn author_of(comment: &Value) -> Option<&Value> {
    comment.get("user").or(comment.get("author"))
}
