//! Keeps one pull request for a proposal branch: opened, up to date, or closed.

use anyhow::Result;
use serde_json::{Value, json};

use super::{Forge, Kind, encode, same_text};
use crate::system::log;

pub struct Proposal<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    pub labels: &'a [String],
}

impl Forge {
    fn pulls(&self) -> String {
        format!("{}/{}", self.repository(), if self.kind == Kind::Gitlab { "merge_requests" } else { "pulls" })
    }

    /// The open one. Gitea ignores the filters, and a fork may have a branch of the same name, so each is checked.
    fn find(&self, Proposal { branch, base, .. }: &Proposal) -> Result<Option<Value>> {
        let owner = self.project.split('/').next().unwrap_or_default();
        let filter = match self.kind {
            Kind::Gitlab => format!("state=opened&source_branch={}&target_branch={}", encode(branch), encode(base)),
            _ => format!("state=open&head={}&base={}", encode(&format!("{owner}:{branch}")), encode(base)),
        };
        let is_it = |pull: &Value| match self.kind {
            Kind::Gitlab => {
                pull["source_branch"] == *branch
                    && pull["target_branch"] == *base
                    && pull["source_project_id"] == pull["target_project_id"]
            }
            _ => {
                pull["head"]["ref"] == *branch
                    && pull["base"]["ref"] == *base
                    && pull["head"]["repo"]["id"] == pull["base"]["repo"]["id"]
            }
        };
        Ok(self.http.list(&format!("{}?{filter}&{}", self.pulls(), self.page_size()))?.into_iter().find(is_it))
    }

    fn number<'p>(&self, pull: &'p Value) -> &'p Value {
        &pull[if self.kind == Kind::Gitlab { "iid" } else { "number" }]
    }

    fn edit(&self, pull: &Value, fields: &Value) -> Result<Value> {
        self.http.call(self.edit_method(), &format!("{}/{}", self.pulls(), self.number(pull)), fields)
    }

    /// Says what it did, with the pull request's address.
    pub fn propose(&self, proposal: &Proposal, title: &str, body: &str) -> Result<String> {
        let [head, base, text] = if self.kind == Kind::Gitlab {
            ["source_branch", "target_branch", "description"]
        } else {
            ["head", "base", "body"]
        };
        let title: String = title.chars().take(250).collect();
        let (verb, pull) = match self.find(proposal)? {
            Some(pull) if same_text(&pull["title"], &title) && same_text(&pull[text], body) => {
                return Ok(describe("Up to date:", &pull));
            }
            Some(pull) => ("Updated", self.edit(&pull, &json!({"title": title, text: body}))?),
            None => match self.http.call(
                "POST",
                &self.pulls(),
                &json!({"title": title, text: body, head: proposal.branch, base: proposal.base}),
            ) {
                Ok(pull) => ("Opened", pull),
                // Another run may have opened it meanwhile, or only the answer was lost.
                Err(error) => ("Opened", self.find(proposal).ok().flatten().ok_or(error)?),
            },
        };
        self.label(&pull, proposal.labels)?;
        Ok(describe(verb, &pull))
    }

    fn label(&self, pull: &Value, labels: &[String]) -> Result<()> {
        if labels.is_empty() {
            return Ok(());
        } else if self.kind == Kind::Gitlab {
            return self.edit(pull, &json!({"add_labels": labels.join(",")})).map(drop);
        }
        let now = self.http.call(
            "POST",
            &format!("{}/issues/{}/labels", self.repository(), self.number(pull)),
            &json!({"labels": labels}),
        )?;
        let has = |name: &String| {
            now.as_array()
                .into_iter()
                .flatten()
                .any(|label| label["name"].as_str().is_some_and(|other| other.eq_ignore_ascii_case(name)))
        };
        labels
            .iter()
            .filter(|name| !has(name))
            .for_each(|name| log::warn(&format!("the repository has no label `{name}`; create it there")));
        Ok(())
    }

    /// Closes the open one, if there is one, and says so.
    pub fn withdraw(&self, proposal: &Proposal) -> Result<Option<String>> {
        let closed =
            if self.kind == Kind::Gitlab { json!({"state_event": "close"}) } else { json!({"state": "closed"}) };
        self.find(proposal)?.map(|pull| Ok(describe("Closed", &self.edit(&pull, &closed)?))).transpose()
    }
}

fn describe(verb: &str, pull: &Value) -> String {
    format!("{verb} pull request {}", pull["html_url"].as_str().or(pull["web_url"].as_str()).unwrap_or_default())
}
