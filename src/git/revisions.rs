//! The branches, tags and commits of a repository, other than the one whose files a run reads.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use git2::{ObjectType, Oid, Repository};

use super::remote::{Depth, Remote};
use super::snapshot::Snapshot;
use super::{branch_ref, is_commit_id, resolve_commit};
use crate::system::env;

/// How CI systems name the default branch, a pull request's base, and the branch that is checked out.
const CI_VARIABLES: [&str; 4] = [
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "CI_DEFAULT_BRANCH",
    "CI_COMMIT_BRANCH",
];

pub const USUAL_DEFAULTS: [&str; 2] = ["main", "master"];

/// The id of each file's content, by its path from the top of the repository.
pub struct Listing(pub(super) BTreeMap<String, Oid>);

pub struct Revisions {
    /// The branches that the files are taken to be those of, besides `HEAD`.
    stands_for: Vec<String>,
    /// The checkout to look others up in. Without one, they must be [fetched](Self::fetch_missing).
    checkout: Option<PathBuf>,
    /// Each that was asked for; `None` if it was not found.
    listings: Mutex<BTreeMap<String, Option<Arc<Listing>>>>,
}

impl Revisions {
    /// A checkout stands for its own branch, and for those that it is on its way to: the default branch,
    /// and a pull request's base. `since` is the REF of `--since`, which may be that base.
    pub fn of_checkout(top: Option<&Path>, since: Option<&str>) -> Self {
        let repo = top.and_then(|top| Repository::open(top).ok());
        let mut stands_for = Vec::from_iter(CI_VARIABLES.into_iter().filter_map(env::variable));
        match &repo {
            Some(repo) => {
                let own = repo.find_reference("HEAD").ok();
                stands_for.extend(own.and_then(|head| branch_behind(&head)));
                stands_for.extend(default_branches(repo));
                let base = since.and_then(|name| repo.resolve_reference_from_short_name(name).ok());
                stands_for.extend(base.and_then(|base| branch_name(base.name().ok()?)));
            }
            None => stands_for.extend(USUAL_DEFAULTS.map(str::to_owned)),
        }
        Self {
            checkout: top.map(Path::to_owned),
            ..Self::of_commit(stands_for)
        }
    }

    /// For a commit that was fetched from a remote, and that stands for these branches or tags.
    pub fn of_commit(stands_for: Vec<String>) -> Self {
        Self {
            stands_for,
            checkout: None,
            listings: Mutex::default(),
        }
    }

    pub fn stands_for(&self, revision: &str) -> bool {
        let short = revision.trim_start_matches("refs/heads/");
        let is_it = |name: &String| name.trim_start_matches("refs/heads/") == short;
        short == "HEAD" || self.stands_for.iter().any(is_it)
    }

    /// `None` if the revision is not here, as in a shallow clone, or is a range of versions.
    pub fn listing(&self, revision: &str) -> Option<Arc<Listing>> {
        let mut listings = self.lock();
        let listing = listings.entry(revision.to_owned()).or_insert_with(|| {
            let repo = Repository::open(self.checkout.as_ref()?).ok()?;
            // A deployer sees the remote's branch, which a local one of that name may be ahead of.
            let short = revision.trim_start_matches("refs/heads/");
            let names = [&format!("refs/remotes/origin/{short}"), revision];
            let commit = names.iter().find_map(|name| resolve_commit(&repo, name))?;
            let listing = Snapshot::of(&repo, Some(commit)).ok()?.listing();
            listing.ok().map(Arc::new)
        });
        listing.clone()
    }

    /// Fetches those that were asked for in vain, and returns whether the remote had any.
    pub fn fetch_missing(&self, remote: &Remote) -> Result<bool> {
        let mut listings = self.lock();
        if listings.values().all(Option::is_some) {
            return Ok(false);
        }
        let (remote, mut has_any) = (remote.open_again()?, false);
        let refs = remote.refs()?;
        for (revision, listing) in listings.iter_mut().filter(|(_, found)| found.is_none()) {
            let name = refs.named(revision);
            let commit = match name.as_deref().or(refs.at(revision)) {
                Some(name) => remote.fetch(&[name], Depth::SHALLOW)?.pop(),
                None if is_commit_id(revision) => remote.fetch_commit(revision).ok(),
                None => None,
            };
            if commit.is_some() {
                *listing = Some(Snapshot::of(&remote.repo, commit)?.listing()?.into());
                has_any = true;
            }
        }
        Ok(has_any)
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<String, Option<Arc<Listing>>>> {
        self.listings.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Listing {
    /// Whether it has the file with this content, or lacks it if there is none. For a link, that is
    /// the path that it holds.
    pub fn agrees(&self, path: &str, content: Option<&[u8]>) -> bool {
        let has = |bytes: &[u8]| {
            Oid::hash_object(ObjectType::Blob, bytes).ok().as_ref() == self.0.get(path)
        };
        match content {
            // git may have checked it out with other line ends.
            Some(bytes) => {
                has(bytes)
                    || has(String::from_utf8_lossy(bytes)
                        .replace("\r\n", "\n")
                        .as_bytes())
            }
            None => !self.0.contains_key(path),
        }
    }

    /// The paths of its files below a directory, from there.
    pub fn below(&self, directory: &str) -> Vec<&str> {
        let prefix = match directory {
            "." => String::new(),
            _ => format!("{directory}/"),
        };
        let from_there = self.0.range(prefix.clone()..);
        from_there
            .map_while(|(path, _)| path.strip_prefix(&prefix))
            .collect()
    }
}

/// Only a clone records which it is. Otherwise it is the first of the usual ones that exists, or either.
fn default_branches(repo: &Repository) -> Vec<String> {
    let recorded = repo.find_reference("refs/remotes/origin/HEAD").ok();
    let exists = |name: &&str| {
        [format!("refs/remotes/origin/{name}"), branch_ref(name)]
            .iter()
            .any(|full_name| repo.find_reference(full_name).is_ok())
    };
    let usual = || USUAL_DEFAULTS.into_iter().find(exists).map(str::to_owned);
    match recorded
        .and_then(|head| branch_behind(&head))
        .or_else(usual)
    {
        Some(name) => vec![name],
        None => USUAL_DEFAULTS.map(str::to_owned).into(),
    }
}

fn branch_behind(head: &git2::Reference) -> Option<String> {
    branch_name(head.symbolic_target().ok()??)
}

/// `main` for `refs/heads/main` and for `refs/remotes/origin/main`; `None` for a tag.
fn branch_name(full_name: &str) -> Option<String> {
    let of_remote = || Some(full_name.strip_prefix("refs/remotes/")?.split_once('/')?.1);
    let name = full_name.strip_prefix("refs/heads/").or_else(of_remote);
    name.map(str::to_owned)
}
