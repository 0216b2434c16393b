//! Delivers changes as a commit on a branch.
//!
//! It never pushes an empty commit, never overwrites someone else's work, and never reports a
//! refused push as done.

pub mod commit;
mod parts;
mod tips;
mod trailers;

use std::collections::BTreeMap;
use std::thread;
use std::time::Duration;

use anyhow::Result;
use git2::{Commit, Oid};

use crate::engine::change::Change;
use crate::git::credentials::Credentials;
use crate::git::history::History;
use crate::git::is_branch_name;
use crate::git::remote::{BranchUpdate, Depth, PushMode, Remote};
use crate::git::snapshot::Snapshot;
use crate::system::failure::failure;
use crate::system::interrupt;
use commit::Author;
use tips::Tips;
use trailers::ProposalTrailers;
pub use trailers::Scope;

/// How many times we fetch, compute and push before giving up on a branch that keeps moving.
const MAX_ATTEMPTS: u32 = 16;

/// How often we start again because the source has moved on. A busy branch must not keep every run from finishing.
const MAX_RESTARTS: u32 = 8;

/// How many refused pushes it takes to give up. One is not enough, because it may only mean that
/// another push held the branch's lock.
const MAX_REFUSALS: u32 = 3;

/// Where and how to push.
#[derive(Clone, Copy)]
pub struct Delivery<'a> {
    pub credentials: &'a Credentials,
    pub author: &'a Author,
    pub branch: &'a str,
    /// With a base, the branch is a proposal: the base plus one commit.
    pub base: Option<&'a str>,
    /// Where to read manifests if there is no base; `None` for the default branch.
    pub reference: Option<&'a str>,
    /// Whether the manifests are read from the repository. If they come from a cluster or from
    /// standard input instead, the repository may be empty.
    pub needs_source: bool,
    pub scope: &'a Scope,
    pub dry_run: bool,
    pub timeout: Duration,
    /// If the branch is one owner's part of a proposal, the branch of the rest.
    pub split_from: Option<&'a str>,
}

/// The commits that a change is computed from.
pub struct Snapshots<'r> {
    /// Where the manifests and the config are.
    pub source: Snapshot<'r>,
    /// The parent of the new commit.
    pub parent: Snapshot<'r>,
    /// The branch as it is. For a proposal this differs from the parent, which is the base.
    pub branch: Snapshot<'r>,
    /// That of the parent, if there is one.
    pub history: Option<History<'r>>,
    /// Whether the source and the parent are one branch, so that the source's files can be edited.
    pub source_is_parent: bool,
    pub remote: &'r Remote<'r>,
    /// The refs that the source's files are taken to be those of.
    pub stands_for: Vec<String>,
}

impl Snapshots<'_> {
    pub fn source_branch(&self) -> Option<String> {
        let name = self.stands_for.first()?;
        Some(name.trim_start_matches("refs/heads/").to_owned())
    }
}

/// What to push, all on the same parent.
pub struct Drafts {
    pub own: Draft,
    /// If the proposal is split, the other parts by their branches. Those start with the own branch and `-`.
    pub parts: Option<BTreeMap<String, Draft>>,
}

/// What became of each branch. One that fails stops no other.
pub type Outcomes = BTreeMap<String, Result<Outcome>>;

/// The content of a commit that is not made yet.
pub struct Draft {
    pub changes: Vec<Change>,
    /// The commit message, without trailers.
    pub message: String,
    /// The name of each environment's source, for the trailers.
    pub writers: Vec<String>,
    /// The output directories, which tell one proposal from another.
    pub outs: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    NothingToDo,
    /// There is nothing to change, but the branch still holds our earlier proposal.
    Obsolete,
    DryRun,
    /// The proposal already holds these changes.
    AlreadyProposed(Oid),
    Pushed(Oid),
}

/// How one round of fetching, computing and pushing ended.
enum Attempt {
    Finished(Outcome),
    /// Someone else moved the branch first.
    LostRace,
    /// The push failed, although the branch has not moved.
    Refused(anyhow::Error),
}

impl Delivery<'_> {
    /// Fetches, has `make_drafts` compute the changes, and pushes them. If a push fails, all three
    /// steps are run again. The `T` of the last call is handed back with the outcomes.
    pub fn run<T>(
        &self,
        mut make_drafts: impl FnMut(&Snapshots) -> Result<(Drafts, T)>,
    ) -> Result<(Outcomes, T)> {
        self.check_names()?;

        let (mut outcomes, mut refusals, mut round) = (Outcomes::new(), 0, 0);
        loop {
            round += 1;
            let remote = Remote::open(self.credentials, self.timeout)?;
            let tips = self.fetch_tips(&remote, Depth::SHALLOW)?;
            let snapshots = tips.snapshots(&remote, self.base.unwrap_or(self.branch))?;
            let (drafts, result) = make_drafts(&snapshots)?;

            // The run for the newer commit may have found nothing to do, and then nothing would undo this one.
            let has_changes = drafts
                .parts
                .iter()
                .flat_map(BTreeMap::values)
                .chain([&drafts.own])
                .any(|it| !it.changes.is_empty());
            if has_changes
                && !self.dry_run
                && round <= MAX_RESTARTS
                && self.source_has_moved(&remote, &tips)?
            {
                tracing::debug!("the source has moved on; computing the change again");
                continue;
            }

            let mut attempts = self.deliver_parts(&remote, &tips, &snapshots.parent, &drafts)?;
            let own = self.deliver(&remote, &tips, &snapshots.parent, &drafts.own);
            attempts.push((self.branch.to_owned(), own));

            refusals += u32::from(
                attempts
                    .iter()
                    .any(|(_, it)| matches!(it, Ok(Attempt::Refused(_)))),
            );
            let mut is_settled = true;
            for (branch, attempt) in attempts {
                match settled(&branch, attempt, round, refusals) {
                    // An earlier round has pushed it.
                    Some(Ok(Outcome::AlreadyProposed(_)))
                        if matches!(outcomes.get(&branch), Some(Ok(Outcome::Pushed(_)))) => {}
                    Some(outcome) => drop(outcomes.insert(branch, outcome)),
                    None => is_settled = false,
                }
            }
            if is_settled {
                return Ok((outcomes, result));
            }
            thread::sleep(backoff(round));
        }
    }

    fn check_names(&self) -> Result<()> {
        for name in [Some(self.branch), self.base].into_iter().flatten() {
            if !is_branch_name(name) {
                return Err(failure(
                    format!("`{name}` is not a valid branch name"),
                    "give the name alone, without `refs/heads/`; see `git help check-ref-format`",
                ));
            }
        }
        if self.base == Some(self.branch) {
            return Err(failure(
                "`--branch` and `--base` are the same",
                "leave out `--base` to commit to that branch directly",
            ));
        }
        Ok(())
    }

    /// Commits the draft on top of `parent` and pushes it, unless there is no need.
    fn deliver(
        &self,
        remote: &Remote,
        tips: &Tips,
        parent: &Snapshot,
        draft: &Draft,
    ) -> Result<Attempt> {
        let repo = &remote.repo;
        let tip = tips.branch.map(|id| repo.find_commit(id)).transpose()?;
        let proposal = self.proposal_trailers(tips, draft);
        let earlier = earlier_version(proposal.as_ref(), tip.as_ref());

        if draft.changes.is_empty() {
            return Ok(Attempt::Finished(match earlier {
                Some(_) => Outcome::Obsolete,
                None => Outcome::NothingToDo,
            }));
        }
        if let (Some(base), Some(tip)) = (self.base, &tip)
            && earlier.is_none()
        {
            self.check_merged(tip, base)?;
        }

        let tree = commit::write_tree(repo, parent, &draft.changes)?;
        if self.dry_run {
            return Ok(Attempt::Finished(Outcome::DryRun));
        }
        if let (Some(tip), Some(earlier)) = (&tip, &earlier)
            && tip.tree_id() == tree
            && tips.parent == Some(earlier.base_commit())
        {
            return Ok(Attempt::Finished(Outcome::AlreadyProposed(tip.id())));
        }

        let message = trailers::commit_message(draft, tree, proposal.as_ref());
        let commit = commit::create(repo, self.author, &message, tree, tips.parent)?;
        self.push(remote, tips, commit)
    }

    /// `None` if this delivery is not a proposal.
    fn proposal_trailers(&self, tips: &Tips, draft: &Draft) -> Option<ProposalTrailers> {
        let (base, base_commit) = self.base.zip(tips.parent)?;
        Some(ProposalTrailers::new(
            self.branch,
            base,
            base_commit,
            draft,
            self.split_from,
            self.scope,
        ))
    }

    fn push(&self, remote: &Remote, tips: &Tips, commit: Oid) -> Result<Attempt> {
        let update = BranchUpdate {
            branch: self.branch,
            from: tips.branch,
            to: commit,
            mode: match self.base {
                Some(_) => PushMode::Force,
                None => PushMode::FastForward,
            },
        };
        let branch = self.branch;
        interrupt::note_effect(format!(
            "the push of {commit:.8} to {branch} may have landed; running again is safe"
        ));
        let Err(error) = remote.push(&update) else {
            interrupt::note_effect(format!("{commit:.8} was pushed to {branch}"));
            return Ok(Attempt::Finished(Outcome::Pushed(commit)));
        };

        // The error does not tell us what happened, but the branch's position does. If it is at our
        // commit, the push worked and only the server's answer was lost.
        let Ok(refs) = remote.refs() else {
            return Err(error.context(format!(
                "the push of {commit:.8} to {branch} may have landed"
            )));
        };
        let tip = refs.branch(self.branch);
        if tip == Some(commit) {
            Ok(Attempt::Finished(Outcome::Pushed(commit)))
        } else if tip == tips.branch {
            Ok(Attempt::Refused(error))
        } else {
            Ok(Attempt::LostRace)
        }
    }

    /// Fails unless the base contains all of the branch. Only then can a branch that is not our
    /// proposal be replaced without losing someone's work.
    fn check_merged(&self, tip: &Commit, base: &str) -> Result<()> {
        let remote = Remote::open(self.credentials, self.timeout)?;
        let base_tip = self.fetch_tips(&remote, Depth::Full)?.source;

        if let Some(base_tip) = base_tip {
            let is_ancestor = remote.repo.graph_descendant_of(base_tip, tip.id());
            if base_tip == tip.id() || is_ancestor.unwrap_or(false) {
                return Ok(());
            }
        }
        Err(unmerged_work_error(self.branch, base, tip))
    }
}

/// `None` if it is worth another round.
fn settled(
    branch: &str,
    attempt: Result<Attempt>,
    round: u32,
    refusals: u32,
) -> Option<Result<Outcome>> {
    match attempt {
        Ok(Attempt::Finished(outcome)) => Some(Ok(outcome)),
        Ok(Attempt::Refused(_)) if refusals < MAX_REFUSALS && round < MAX_ATTEMPTS => None,
        Ok(Attempt::Refused(error)) | Err(error) => Some(Err(error)),
        Ok(Attempt::LostRace) if round < MAX_ATTEMPTS => {
            tracing::debug!("{branch} moved; computing the change again");
            None
        }
        Ok(Attempt::LostRace) => Some(Err(failure(
            format!(
                "{branch} moved {MAX_ATTEMPTS} times while pdbops tried to push to it; nothing was pushed"
            ),
            "run again, or give each writer its own branch",
        ))),
    }
}

/// The trailers of the branch's tip, if that is an untouched earlier version of our proposal.
fn earlier_version(
    ours: Option<&ProposalTrailers>,
    tip: Option<&Commit>,
) -> Option<ProposalTrailers> {
    let earlier = ProposalTrailers::read(tip?)?;
    ours?.is_same_proposal(&earlier).then_some(earlier)
}

fn unmerged_work_error(branch: &str, base: &str, tip: &Commit) -> anyhow::Error {
    if let Some(other) = ProposalTrailers::read(tip) {
        return failure(
            format!("{branch} holds another proposal ({other}); nothing was pushed"),
            format!(
                "give each proposal its own `--branch`; \
                 if that one is no longer wanted, delete {branch}"
            ),
        );
    }

    let id = tip.id();
    let committer = String::from_utf8_lossy(tip.committer().name_bytes()).into_owned();
    failure(
        format!(
            "{branch} has a commit that pdbops did not make, or that was changed since \
             ({id:.8}, by {committer}); nothing was pushed"
        ),
        format!(
            "merge it into {base}, or move it to another branch; \
             then delete {branch} and run again"
        ),
    )
}

/// A random wait, so that writers who collided do not collide again. Its upper bound doubles with
/// each attempt, from 0.2 to 3.2 seconds.
fn backoff(attempt: u32) -> Duration {
    let longest_ms = 100 * 2_u64.pow(attempt.min(5));
    Duration::from_millis(fastrand::u64(20..=longest_ms))
}
