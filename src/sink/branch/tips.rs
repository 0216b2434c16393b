//! Finds and fetches the commits that a delivery reads from and builds on.

use anyhow::Result;
use git2::Oid;

use super::{Delivery, Snapshots};
use crate::git::history::History;
use crate::git::remote::{Depth, Refs, Remote};
use crate::git::revisions::USUAL_DEFAULTS;
use crate::git::snapshot::Snapshot;
use crate::git::{branch_ref, is_commit_id};
use crate::system::failure::failure;

/// Where the remote's branches were when they were fetched. One that does not exist is `None`.
#[derive(Clone)]
pub(super) struct Tips {
    /// The commit that the manifests are read at.
    pub source: Option<Oid>,
    /// The tip of the branch that we push to.
    pub branch: Option<Oid>,
    /// The new commit's parent: the base for a proposal, and otherwise the branch's tip.
    pub parent: Option<Oid>,
    source_is_parent: bool,
    /// The full names of the source's ref and of the default branch.
    stands_for: Vec<String>,
}

impl Tips {
    /// For another proposal on the same base.
    pub fn with_branch_at(&self, branch: Option<Oid>) -> Self {
        Self {
            branch,
            ..self.clone()
        }
    }

    /// `branch` is the one that the parent is the tip of.
    pub fn snapshots<'r>(&self, remote: &'r Remote, branch: &'r str) -> Result<Snapshots<'r>> {
        let repo = &remote.repo;
        Ok(Snapshots {
            history: self.parent.map(|tip| History {
                remote,
                branch,
                tip,
            }),
            source: Snapshot::of(repo, self.source)?,
            parent: Snapshot::of(repo, self.parent)?,
            branch: Snapshot::of(repo, self.branch)?,
            source_is_parent: self.source_is_parent,
            remote,
            stands_for: self.stands_for.clone(),
        })
    }
}

impl Delivery<'_> {
    pub(super) fn fetch_tips(&self, remote: &Remote, depth: Depth) -> Result<Tips> {
        let refs = remote.refs()?;
        let source_name = self.source_name(&refs, remote.url())?;
        let branch_name = first_existing(&refs, [branch_ref(self.branch)]);

        let is_proposal = self.base.is_some();
        if is_proposal && branch_name.is_some() && branch_name == refs.default_branch {
            return Err(failure(
                format!(
                    "{} is the default branch, and a proposal would replace it",
                    self.branch
                ),
                "`--branch` is the proposal and `--base` what it is for; swap them",
            ));
        }

        // The source comes first and the branch last. If they are one ref, it is fetched once.
        let mut names: Vec<&str> = Vec::new();
        let by_id = source_name.as_deref().filter(|it| is_commit_id(it));
        let source_ref = by_id.map_or(source_name.as_deref(), |id| refs.at(id));
        names.extend(source_ref);
        names.extend(branch_name.as_deref());
        names.dedup();
        let commits = remote.fetch(&names, depth)?;
        let source = match (by_id, source_ref.and(commits.first()).copied()) {
            // The ref that was at that commit may have moved since.
            (Some(id), fetched) if fetched != id.parse().ok() => Some(remote.fetch_commit(id)?),
            (_, fetched) => fetched,
        };
        let branch = branch_name.as_ref().and(commits.last()).copied();

        Ok(Tips {
            source,
            branch,
            parent: if is_proposal { source } else { branch },
            source_is_parent: is_proposal || source_name == branch_name,
            stands_for: Vec::from_iter(source_name.into_iter().chain(default_branch(&refs))),
        })
    }

    /// Whether the manifests' branch has a newer commit. The push itself tells that of the branch that it goes to.
    pub(super) fn source_has_moved(&self, remote: &Remote, tips: &Tips) -> Result<bool> {
        let name = tips
            .stands_for
            .first()
            .and_then(|name| name.strip_prefix("refs/heads/"));
        match name.filter(|name| self.needs_source && *name != self.branch) {
            Some(name) => Ok(remote.refs()?.branch(name) != tips.source),
            None => Ok(false),
        }
    }

    /// The full name of the ref that the manifests are read at, or a commit's id. `None` if the
    /// repository has no default branch, and none is needed.
    fn source_name(&self, refs: &Refs, url: &str) -> Result<Option<String>> {
        let found = match (self.base, self.reference) {
            (Some(base), _) => first_existing(refs, [branch_ref(base)]),
            (None, None | Some("HEAD")) => default_branch(refs),
            (None, Some(id)) if is_commit_id(id) => Some(id.to_owned()),
            (None, Some(name)) => refs.named(name),
        };
        if found.is_some() {
            return Ok(found);
        }

        match self.base.or(self.reference) {
            Some(name) => Err(failure(
                format!("{url} has no branch or tag named {name}"),
                "check `--base` or `--ref`; give a commit by its full id",
            )),
            None if self.needs_source => Err(failure(
                format!("{url} has no default branch to read manifests from"),
                "pass `--ref`",
            )),
            None => Ok(None),
        }
    }
}

/// A bare repository's HEAD often names a branch that was never pushed, so the usual names are
/// tried after it.
fn default_branch(refs: &Refs) -> Option<String> {
    let usual = USUAL_DEFAULTS.map(branch_ref);
    first_existing(refs, refs.default_branch.iter().cloned().chain(usual))
}

fn first_existing(refs: &Refs, full_names: impl IntoIterator<Item = String>) -> Option<String> {
    full_names.into_iter().find(|name| refs.contains(name))
}
