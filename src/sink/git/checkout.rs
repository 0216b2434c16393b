//! The checkout that pdbops runs in. It is only read: never its work tree, index or HEAD written.

use anyhow::Result;
use git2::Repository;

use super::snapshot::{Export, Snapshot};
use crate::system::failure::failure;

fn open(purpose: &str, help: &str) -> Result<Repository> {
    Repository::discover(".").map_err(|error| {
        failure(format!("{purpose}, but there is no git checkout to read here: {}", error.message()), help)
    })
}

pub fn origin_url() -> Result<String> {
    let repo = open("no `--repo` is given", "pass `--repo URL`")?;
    let url = repo.find_remote("origin").ok().and_then(|remote| Some(remote.url().ok()?.to_owned()));
    let url = url.ok_or_else(|| failure("this checkout has no remote named origin", "pass `--repo URL`"))?;
    // A relative path starts at the top of the checkout.
    let from_top =
        repo.workdir().filter(|_| url.starts_with('.')).map(|top| top.join(&url).to_string_lossy().into_owned());
    Ok(from_top.unwrap_or(url))
}

/// The files at the point where HEAD left `reference`; at `reference` itself if the history does not show that.
pub fn export_fork_point(reference: &str) -> Result<Export> {
    let repo = open("`--since` needs git history", "run it in a checkout")?;
    let commit = repo.revparse_single(reference).and_then(|object| object.peel_to_commit());
    let commit = commit
        .map_err(|_| {
            failure(
                format!("`{reference}` is not a commit in this checkout"),
                "fetch it first; a CI checkout is often shallow",
            )
        })?
        .id();
    let fork = repo.refname_to_id("HEAD").and_then(|head| repo.merge_base(head, commit)).unwrap_or(commit);
    Snapshot::of(&repo, Some(fork))?.export(None)
}
