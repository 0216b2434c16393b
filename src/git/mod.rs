//! A git remote, its credentials, and the files of a commit.

pub mod address;
pub mod checkout;
mod config;
pub mod credentials;
pub mod history;
pub mod remote;
pub mod revisions;
pub mod setup;
pub mod snapshot;

/// Whether this is a valid short name for a branch, such as `main` but not `refs/heads/main`.
pub fn is_branch_name(name: &str) -> bool {
    git2::Branch::name_is_valid(name).unwrap_or(false) && !name.starts_with("refs/")
}

/// The full name of a branch's ref.
pub fn branch_ref(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

/// Only a full id counts, because a server cannot be asked for an abbreviated one.
pub fn is_commit_id(text: &str) -> bool {
    text.len() == 40 && text.parse::<git2::Oid>().is_ok()
}

/// The commit that a revision, such as a branch, a tag or an id, leads to.
fn resolve_commit(repo: &git2::Repository, revision: &str) -> Option<git2::Oid> {
    let object = repo.revparse_single(revision).ok()?;
    Some(object.peel_to_commit().ok()?.id())
}
