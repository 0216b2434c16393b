//! Delivers the owners' parts of a proposal, each as a proposal of its own on the same base commit.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;

use super::tips::Tips;
use super::{Attempt, Delivery, Draft, Drafts, Outcome};
use crate::git::branch_ref;
use crate::git::remote::{Depth, Remote};
use crate::git::snapshot::Snapshot;
use crate::system::failure::failure;

impl Delivery<'_> {
    /// An owner who has nothing left is among the results too, if an earlier run made them a branch.
    pub(super) fn deliver_parts(
        &self,
        remote: &Remote,
        tips: &Tips,
        parent: &Snapshot,
        drafts: &Drafts,
    ) -> Result<Vec<(String, Result<Attempt>)>> {
        let Some(parts) = &drafts.parts else {
            return Ok(Vec::new());
        };
        let (refs, prefix) = (remote.refs()?, format!("{}-", self.branch));
        let existing =
            BTreeSet::from_iter(refs.branches().filter(|name| name.starts_with(&prefix)));
        let full_names = Vec::from_iter(existing.iter().map(|name| branch_ref(name)));
        let commits = remote.fetch(
            &Vec::from_iter(full_names.iter().map(String::as_str)),
            Depth::SHALLOW,
        )?;
        let tip_of = HashMap::<_, _>::from_iter(existing.iter().copied().zip(commits));

        let nothing = Draft {
            changes: Vec::new(),
            message: String::new(),
            writers: Vec::new(),
            outs: drafts.own.outs.clone(),
        };
        let mut attempts = Vec::new();
        for branch in &existing | &parts.keys().map(String::as_str).collect() {
            let part = Delivery {
                branch,
                split_from: Some(self.branch),
                ..*self
            };
            let tips = tips.with_branch_at(tip_of.get(branch).copied());
            let is_taken =
                self.base == Some(branch) || refs.default_branch == Some(branch_ref(branch));
            let attempt = match parts.get(branch) {
                Some(_) if is_taken => Err(failure(
                    format!(
                        "{branch} is the base or the default branch, and an owner's proposal would replace it"
                    ),
                    "choose another `--branch`",
                )),
                draft => part.deliver(remote, &tips, parent, draft.unwrap_or(&nothing)),
            };
            // That is a branch of someone else's, whose name only starts alike.
            if !matches!(attempt, Ok(Attempt::Finished(Outcome::NothingToDo))) {
                attempts.push((branch.to_owned(), attempt));
            }
        }
        Ok(attempts)
    }
}
