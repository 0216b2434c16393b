//! Delivers changes as a commit on a branch: never an empty one, never over a person's, and never
//! reporting a refused push as done.

pub mod address;
pub mod checkout;
pub mod commit;
pub mod credentials;
mod remote;
pub mod setup;
pub mod snapshot;

use std::time::Duration;

use anyhow::Result;
use git2::Oid;

use crate::plan::change::Change;
use crate::system::failure::failure;
use crate::system::log;
use commit::{Author, Proposed};
use credentials::Credentials;
use remote::{Refs, Remote};
use snapshot::Snapshot;

/// How often a lost race is run again.
const ATTEMPTS: u32 = 16;
/// A refusal may only mean that another push held the branch's lock.
const REFUSALS: u32 = 3;

pub struct Delivery<'a> {
    pub credentials: &'a Credentials,
    pub author: &'a Author,
    pub branch: &'a str,
    /// With a base, the branch is a proposal: the base plus one commit.
    pub base: Option<&'a str>,
    /// Where to read manifests without a base; `None` for the default branch.
    pub reference: Option<&'a str>,
    /// A cluster is a source even if the repository is empty.
    pub needs_source: bool,
    pub dry_run: bool,
    pub timeout: Duration,
}

/// The two commits that a change is computed from.
pub struct Checkouts<'r> {
    /// Where the manifests and the config are.
    pub source: Snapshot<'r>,
    /// What the new commit will be made on.
    pub target: Snapshot<'r>,
    /// The branch as it is, which for a proposal is not the target.
    pub branch: Snapshot<'r>,
    /// Whether the source is the target's own branch, so that the source's files can be edited.
    pub is_same: bool,
}

pub struct Draft {
    pub changes: Vec<Change>,
    pub message: String,
    pub writers: Vec<String>,
    pub outs: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    NothingToDo,
    /// Nothing is left of what our proposal on the branch changes.
    Obsolete,
    DryRun,
    /// The proposal already holds these changes.
    AlreadyProposed(Oid),
    Pushed(Oid),
}

/// One attempt's view of the remote.
struct Tips {
    source: Option<Oid>,
    branch: Option<Oid>,
    parent: Option<Oid>,
    is_same: bool,
}

pub fn is_branch_name(name: &str) -> bool {
    git2::Branch::name_is_valid(name).unwrap_or(false) && !name.starts_with("refs/")
}

impl Delivery<'_> {
    /// `draft` is called again after each lost race.
    pub fn run<T>(&self, mut draft: impl FnMut(&Checkouts) -> Result<(Draft, T)>) -> Result<(Outcome, T)> {
        self.check_names()?;
        let mut refusals = 0;
        for attempt in 1..=ATTEMPTS {
            let remote = Remote::open(self.credentials, self.timeout)?;
            let repo = &remote.repo;
            let tips = self.fetch(&remote, false)?;
            let checkouts = Checkouts {
                source: Snapshot::of(repo, tips.source)?,
                target: Snapshot::of(repo, tips.parent)?,
                branch: Snapshot::of(repo, tips.branch)?,
                is_same: tips.is_same,
            };
            let (draft, result) = draft(&checkouts)?;
            let route = self.base.map(|base| format!("{} onto {base}", self.branch));
            let tip = tips.branch.map(|tip| repo.find_commit(tip)).transpose()?;
            let is_ours = |proposed: &Proposed| route.as_ref().is_some_and(|route| proposed.is_kept_by(route, &draft));
            let ours = tip.as_ref().and_then(Proposed::recognise).filter(is_ours);
            if draft.changes.is_empty() {
                return Ok((if ours.is_some() { Outcome::Obsolete } else { Outcome::NothingToDo }, result));
            } else if let (Some(base), Some(tip), None) = (self.base, &tip, &ours) {
                self.refuse_others_work(tip, base)?;
            }
            let tree = commit::tree_with(repo, &checkouts.target, &draft.changes)?;
            if self.dry_run {
                return Ok((Outcome::DryRun, result));
            } else if let (Some(tip), true) =
                (tips.branch, ours.is_some_and(|ours| ours.tree == tree && Some(ours.base) == tips.parent))
            {
                return Ok((Outcome::AlreadyProposed(tip), result));
            }
            let commit = commit::create(repo, self.author, tree, tips.parent, &draft, route.as_deref())?;
            let Err(error) = remote.push(commit, self.branch, tips.branch, self.base.is_none()) else {
                return Ok((Outcome::Pushed(commit), result));
            };
            // Where the branch is now tells a lost answer, a lost race and a refusal apart.
            match remote.refs().map(|refs| refs.branch(self.branch)) {
                Ok(tip) if tip == Some(commit) => return Ok((Outcome::Pushed(commit), result)),
                Ok(tip) if tip != tips.branch => {
                    log::debug(&format!("{} moved; computing the change again", self.branch))
                }
                Ok(_) if refusals + 1 < REFUSALS => refusals += 1,
                _ => return Err(error),
            }
            std::thread::sleep(Duration::from_millis(fastrand::u64(20..=100 << attempt.min(5))));
        }
        Err(failure(
            format!("{} moved {ATTEMPTS} times while pdbops tried to push to it; nothing was pushed", self.branch),
            "run again, or give each writer its own branch",
        ))
    }

    fn check_names(&self) -> Result<()> {
        if let Some(name) = [Some(self.branch), self.base].into_iter().flatten().find(|name| !is_branch_name(name)) {
            return Err(failure(
                format!("`{name}` is not a valid branch name"),
                "give the name alone, without `refs/heads/`; see `git help check-ref-format`",
            ));
        } else if self.base == Some(self.branch) {
            return Err(failure(
                "`--branch` and `--base` are the same",
                "leave out `--base` to commit to that branch directly",
            ));
        }
        Ok(())
    }

    /// The full name of the ref that the manifests are read at, or a commit's id.
    fn source_name(&self, refs: &Refs, url: &str) -> Result<Option<String>> {
        let exists = |name: &String| refs.by_name.contains_key(name);
        let found = match (self.base, self.reference) {
            (Some(base), _) => Some(format!("refs/heads/{base}")).filter(exists),
            (_, Some(id)) if id.len() == 40 && id.parse::<Oid>().is_ok() => Some(id.to_owned()),
            (_, Some(name)) if name != "HEAD" => {
                ["refs/heads/", "refs/tags/", ""].map(|prefix| format!("{prefix}{name}")).into_iter().find(exists)
            }
            // A bare repository's HEAD often names a branch that was never pushed.
            _ => refs
                .default_branch
                .clone()
                .into_iter()
                .chain(["main", "master"].map(|name| format!("refs/heads/{name}")))
                .find(exists),
        };
        match (found, self.base.or(self.reference)) {
            (None, Some(name)) => Err(failure(
                format!("{url} has no branch or tag named {name}"),
                "check `--base` or `--ref`; give a commit by its full id",
            )),
            (None, None) if self.needs_source => {
                Err(failure(format!("{url} has no default branch to read manifests from"), "pass `--ref`"))
            }
            (found, _) => Ok(found),
        }
    }

    fn fetch(&self, remote: &Remote, with_history: bool) -> Result<Tips> {
        let refs = remote.refs()?;
        let source = self.source_name(&refs, remote.url())?;
        let branch = refs.branch(self.branch).map(|_| format!("refs/heads/{}", self.branch));
        if self.base.is_some() && branch.is_some() && branch == refs.default_branch {
            return Err(failure(
                format!("{} is the default branch, and a proposal would replace it", self.branch),
                "`--branch` is the proposal and `--base` what it is for; swap them",
            ));
        }
        let is_same = self.base.is_some() || source == branch;
        let mut names: Vec<&str> = [&source, &branch].into_iter().flatten().map(String::as_str).collect();
        names.dedup();
        let tips = remote.fetch(&names, with_history)?;
        let (source, branch) = (source.and(tips.first().copied()), branch.and(tips.last().copied()));
        Ok(Tips { source, branch, parent: if self.base.is_some() { source } else { branch }, is_same })
    }

    /// A branch that is not our proposal may be replaced only if the base has all that is on it.
    fn refuse_others_work(&self, tip: &git2::Commit, base: &str) -> Result<()> {
        let (branch, id) = (self.branch, tip.id());
        let deep = Remote::open(self.credentials, self.timeout)?;
        let base_tip = self.fetch(&deep, true)?.source;
        if base_tip
            .is_some_and(|base_tip| base_tip == id || deep.repo.graph_descendant_of(base_tip, id).unwrap_or(false))
        {
            return Ok(());
        }
        let author = String::from_utf8_lossy(tip.committer().name_bytes()).into_owned();
        Err(match Proposed::recognise(tip) {
            Some(other) => failure(
                format!("{branch} holds another proposal ({}); nothing was pushed", other.describe()),
                format!("give each proposal its own `--branch`; if that one is no longer wanted, delete {branch}"),
            ),
            None => failure(
                format!(
                    "{branch} has a commit that pdbops did not make, or that was changed since ({id:.8}, by {author}); nothing was pushed"
                ),
                format!("merge it into {base}, or move it to another branch; then delete {branch} and run again"),
            ),
        })
    }
}
