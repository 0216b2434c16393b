//! Opens, updates and closes the pull request of a proposal branch.

use anyhow::Result;
use http::Method;
use serde_json::{Value, json};

use super::kind::{Dialect, LabelApi};
use super::{Forge, is_same_text};
use crate::text::words;

/// Forges refuse a title that is much longer.
const MAX_TITLE_CHARS: usize = 250;

/// A title that starts with one of these, in any case, makes a draft on GitLab or Gitea.
const DRAFT_PREFIXES: [&str; 5] = ["draft:", "[draft]", "(draft)", "wip:", "[wip]"];

/// Starts the last line of a description, which says what the pull request proposed.
const CONTENT_MARKER: &str = "<!-- pdbops:content ";

/// A closed pull request is looked for among so many, since Gitea lists all of the repository's.
const MOST_CLOSED_PULLS: usize = 500;

/// A branch that is proposed for merging into a base branch.
pub struct Proposal<'a> {
    pub branch: &'a str,
    pub base: &'a str,
    /// Added to the pull request whenever it is opened or updated.
    pub labels: &'a [String],
    /// A digest of what it changes, which stays the same when only its base moves.
    pub content: &'a str,
}

impl Forge {
    /// Makes sure that a pull request is open with this title and description, unless a person has
    /// closed one with the same content. Returns a sentence on what it did, with the pull request's URL.
    pub fn propose(&self, proposal: &Proposal, title: &str, description: &str) -> Result<String> {
        let open = self.find_pull(proposal)?;
        let old_title = open
            .as_ref()
            .and_then(|it| it["title"].as_str())
            .unwrap_or_default();
        let title = match draft_prefix_of(title) {
            "" => format!("{}{title}", draft_prefix_of(old_title)),
            _ => title.to_owned(),
        };
        let title = words::truncate(&title, MAX_TITLE_CHARS);

        let marker = format!("{CONTENT_MARKER}{} -->", proposal.content);
        let description = &format!("{}\n\n{marker}", description.trim_end());
        let description_field = self.kind.dialect().fields.description;
        let texts = json!({"title": title, description_field: description});

        let (action, pull) = match open {
            None => match self.find_declined(proposal, &marker)? {
                Some(pull) => {
                    return Ok(self.describe("Left closed until its content changes:", &pull));
                }
                None => ("Opened", self.open_pull(proposal, texts)?),
            },
            Some(pull) => {
                if is_same_text(&pull["title"], title)
                    && is_same_text(&pull[description_field], description)
                {
                    return Ok(self.describe("Up to date:", &pull));
                }
                ("Updated", self.edit_pull(&pull, &texts)?)
            }
        };

        self.add_labels(&pull, proposal.labels)?;
        Ok(self.describe(action, &pull))
    }

    /// Closes the proposal's pull request if one is open, and returns a sentence that says so.
    pub fn withdraw(&self, proposal: &Proposal) -> Result<Option<String>> {
        let Some(pull) = self.find_pull(proposal)? else {
            return Ok(None);
        };
        // Without its marker, it does not pass for one that a person closed.
        let Dialect {
            close: (field, value),
            fields,
            ..
        } = self.kind.dialect();
        let description = pull[fields.description].as_str().unwrap_or_default();
        let description = description.split(CONTENT_MARKER).next();
        let closed = self.edit_pull(
            &pull,
            &json!({field: value, fields.description: description}),
        )?;
        Ok(Some(self.describe("Closed", &closed)))
    }

    /// The proposal's open pull request.
    fn find_pull(&self, proposal: &Proposal) -> Result<Option<Value>> {
        let query = self.query(self.kind.dialect().open, proposal);
        let pulls = self.http.list(&self.pulls_path(), &query)?;

        // The query is not enough: Gitea ignores its filters, and a fork may have a branch with
        // the same name as ours.
        Ok(pulls
            .into_iter()
            .find(|pull| self.kind.is_pull_for(pull, proposal)))
    }

    /// The proposal's last pull request, if that had this marker and was closed without a merge.
    fn find_declined(&self, proposal: &Proposal, marker: &str) -> Result<Option<Value>> {
        let is_ours = |pull: &Value| self.kind.is_pull_for(pull, proposal);
        let is_enough =
            |pulls: &[Value]| pulls.len() >= MOST_CLOSED_PULLS || pulls.iter().any(is_ours);
        let closed = self.http.list_until(
            &self.pulls_path(),
            &self.query("closed", proposal),
            is_enough,
        )?;

        let last = closed
            .into_iter()
            .filter(is_ours)
            .max_by_key(|it| self.number_of(it).as_u64());
        Ok(last.filter(|pull| {
            let description = pull[self.kind.dialect().fields.description].as_str();
            pull["merged_at"].is_null() && description.is_some_and(|it| it.contains(marker))
        }))
    }

    fn query(&self, state: &str, proposal: &Proposal) -> String {
        let filter = self.kind.pulls_query(state, &self.address, proposal);
        format!("{filter}&{}", self.kind.dialect().page_size)
    }

    /// `fields` holds the title and the description.
    fn open_pull(&self, proposal: &Proposal, mut fields: Value) -> Result<Value> {
        let names = self.kind.dialect().fields;
        fields[names.branch] = proposal.branch.into();
        fields[names.base] = proposal.base.into();

        let result = self.http.call(&Method::POST, &self.pulls_path(), &fields);

        // The pull request may exist despite an error: another run may have opened it meanwhile,
        // or our request got through and only the answer was lost.
        if result.is_err()
            && let Ok(Some(pull)) = self.find_pull(proposal)
        {
            return Ok(pull);
        }
        result
    }

    fn edit_pull(&self, pull: &Value, fields: &Value) -> Result<Value> {
        let path = format!("{}/{}", self.pulls_path(), self.number_of(pull));
        self.edit(&path, fields)
    }

    fn add_labels(&self, pull: &Value, labels: &[String]) -> Result<()> {
        if labels.is_empty() {
            return Ok(());
        }
        match self.kind.dialect().labels {
            LabelApi::Field(field) => {
                self.edit_pull(pull, &json!({field: labels.join(",")}))?;
            }
            LabelApi::IssueLabels => {
                let path = self.path(&format!("issues/{}/labels", self.number_of(pull)));
                let fields = json!({"labels": labels});
                let applied = self.http.call(&Method::POST, &path, &fields)?;
                warn_of_missing_labels(labels, &applied);
            }
        }
        Ok(())
    }

    fn pulls_path(&self) -> String {
        self.path(self.kind.dialect().pulls)
    }

    fn number_of<'p>(&self, pull: &'p Value) -> &'p Value {
        &pull[self.kind.dialect().fields.number]
    }

    fn describe(&self, action: &str, pull: &Value) -> String {
        let url = pull[self.kind.dialect().fields.web_url].as_str();
        format!("{action} pull request {}", url.unwrap_or_default())
    }
}

/// With the spaces after it. Empty if the title has none.
fn draft_prefix_of(title: &str) -> &str {
    let starts_with = |prefix: &&str| {
        title
            .get(..prefix.len())
            .is_some_and(|it| it.eq_ignore_ascii_case(prefix))
    };
    let rest = DRAFT_PREFIXES
        .into_iter()
        .find(starts_with)
        .map_or(title, |it| title[it.len()..].trim_start());
    &title[..title.len() - rest.len()]
}

/// Gitea leaves out a label that the repository does not have, and reports no error.
fn warn_of_missing_labels(wanted: &[String], applied: &Value) {
    let applied_names: Vec<&str> = applied
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(|label| label["name"].as_str())
        .collect();

    for name in wanted {
        let is_applied = applied_names
            .iter()
            .any(|applied| applied.eq_ignore_ascii_case(name));
        if !is_applied {
            tracing::warn!("the repository has no label `{name}`; create it there");
        }
    }
}
