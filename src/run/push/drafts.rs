//! Turns a run's changes into the commits to push, and the texts of their pull requests.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, anyhow};

use super::PushRequest;
use crate::engine::change::Change;
use crate::report::{Stage, View, proposal};
use crate::run::{Run, writing};
use crate::sink::branch::{Draft, Drafts};
use crate::sink::forge::Forge;
use crate::text::digest::digest;
use crate::text::words;

const LONGEST_COMMIT_MESSAGE: usize = 100_000;
const LONGEST_OWNER_IN_A_BRANCH: usize = 50;

pub struct PullRequestText {
    pub title: String,
    pub description: String,
    /// A digest of the changes.
    pub content: String,
}

pub struct Templates {
    commit: String,
    description: String,
}

/// One proposal: all of a run, or a part of it.
struct Part<'a> {
    view: View<'a>,
    /// Empty unless it is their part.
    owners: &'a [Arc<str>],
    templates: &'a Templates,
}

/// With a forge, each branch also gets a text.
pub fn of(
    run: &Run,
    push: &PushRequest,
    templates: &Templates,
    forge: Option<&Forge>,
) -> Result<(Drafts, BTreeMap<String, PullRequestText>)> {
    let mut texts = BTreeMap::new();
    let mut draft_for = |branch: &str, owners: &[Arc<str>]| {
        let split = push
            .splits_by_owner
            .then(|| Vec::from_iter(run.plans.iter().map(|plan| plan.part_for(owners))));
        let plans = split.as_ref().unwrap_or(&run.plans);
        let view = View::new(plans, Stage::Applied, &run.directories);
        let part = Part {
            view,
            owners,
            templates,
        };
        let draft = part.draft()?;
        if let Some(forge) = forge {
            texts.insert(branch.to_owned(), part.describe(&draft, forge)?);
        }
        anyhow::Ok(draft)
    };

    let own = draft_for(&push.branch, &[])?;
    let mut parts = push.splits_by_owner.then(BTreeMap::new);
    if let Some(parts) = &mut parts {
        for (branch, owners) in owners_by_branch(run, &push.branch) {
            parts.insert(branch.clone(), draft_for(&branch, &owners)?);
        }
    }
    Ok((Drafts { own, parts }, texts))
}

/// Owners whose names differ only in what a branch's name cannot hold share one.
fn owners_by_branch(run: &Run, branch: &str) -> BTreeMap<String, Vec<Arc<str>>> {
    let view = run.view(Stage::Applied);
    let owners = BTreeSet::from_iter(
        view.changes()
            .flat_map(|change| change.shares.keys().flatten()),
    );
    let mut by_branch = BTreeMap::<_, Vec<_>>::new();
    for owner in owners {
        by_branch
            .entry(format!("{branch}-{}", in_branch_name(owner)))
            .or_default()
            .push(owner.clone());
    }
    by_branch
}

/// "acme-cart" for "@acme/cart".
fn in_branch_name(owner: &str) -> String {
    let parts = owner
        .split(|c: char| !c.is_alphanumeric() && c != '_')
        .filter(|part| !part.is_empty());
    match words::truncate(&Vec::from_iter(parts).join("-"), LONGEST_OWNER_IN_A_BRANCH) {
        "" => digest(owner, 8),
        name => name.to_owned(),
    }
}

impl Part<'_> {
    fn draft(&self) -> Result<Draft> {
        let plans = self.view.plans;
        Ok(Draft {
            changes: writing::changes(plans)?,
            message: self
                .fill(&self.templates.commit, LONGEST_COMMIT_MESSAGE)
                .context("cannot make the commit message")?,
            writers: plans.iter().map(|plan| plan.writer.clone()).collect(),
            outs: plans.iter().map(|plan| plan.out.clone()).collect(),
        })
    }

    fn describe(&self, draft: &Draft, forge: &Forge) -> Result<PullRequestText> {
        let title = draft
            .message
            .trim()
            .lines()
            .next()
            .unwrap_or_default()
            .to_owned();
        let description = self
            .fill(&self.templates.description, forge.body_limit())
            .context("cannot make the description")?;

        // The status file only follows from the other changes, and the rest of an edited file is not ours.
        let mut changes: Vec<&Change> = draft
            .changes
            .iter()
            .filter(|it| !it.reasons.is_empty())
            .collect();
        if changes.is_empty() {
            changes.extend(&draft.changes);
        }
        let content: String = changes
            .iter()
            .map(|it| {
                format!(
                    "{:?} {:?} {:?}\n",
                    it.path,
                    it.reasons,
                    it.after().filter(|_| !it.is_edit)
                )
            })
            .collect();
        Ok(PullRequestText {
            title,
            description,
            content: digest(&content, 16),
        })
    }

    fn fill(&self, template: &str, limit: usize) -> Result<String> {
        proposal::fill(template, &self.view, self.owners, limit).map_err(|error| anyhow!(error))
    }
}

impl Templates {
    pub fn read(push: &PushRequest) -> Result<Self> {
        let read = |file: Option<&Path>, built_in: &str| match file {
            Some(file) => std::fs::read_to_string(file)
                .with_context(|| format!("cannot read the template {}", file.display())),
            None => Ok(built_in.to_owned()),
        };
        Ok(Self {
            commit: read(push.commit_template.as_deref(), proposal::COMMIT_TEMPLATE)?,
            description: read(
                push.description_template.as_deref(),
                proposal::DESCRIPTION_TEMPLATE,
            )?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::git::is_branch_name;

    #[test]
    fn any_owner_gives_a_valid_branch_name() {
        for (owner, expected) in [
            ("cart", "cart"),
            ("team-a_b", "team-a_b"),
            ("@acme/cart", "acme-cart"),
            ("Équipe paiement", "Équipe-paiement"),
            ("../x.lock", "x-lock"),
        ] {
            assert_eq!(in_branch_name(owner), expected);
        }
        for owner in ["~", "\n", &"a-".repeat(400)] {
            assert!(
                is_branch_name(&format!("fix-{}", in_branch_name(owner))),
                "{owner}"
            );
        }
    }
}
