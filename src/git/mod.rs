//! A git remote, its credentials, and the files of a commit.

pub mod address;
pub mod checkout;
mod config;
pub mod credentials;
pub mod history;
pub mod remote;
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

/// The commit that a revision, such as a branch, a tag or an id, leads to.
fn resolve_commit(repo: &git2::Repository, revision: &str) -> Option<git2::Oid> {
    let object = repo.revparse_single(revision).ok()?;
    Some(object.peel_to_commit().ok()?.id())
}
