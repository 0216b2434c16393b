//! Reads the checkout that pdbops runs in, and never writes its work tree, index or HEAD.

use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::{Oid, Reference, Repository, StatusEntry, StatusOptions};

use super::resolve_commit;
use super::snapshot::Snapshot;
use crate::system::failure::failure;
use crate::text::paths;

/// The address of the checkout's remote `origin`.
pub fn origin_url() -> Result<String> {
    let help = "pass `--repo URL`";
    let repo = open("no `--repo` is given", help)?;

    let origin = repo.find_remote("origin").ok();
    let Some(url) = origin.as_ref().and_then(|origin| origin.url().ok()) else {
        return Err(failure("this checkout has no remote named origin", help));
    };

    // A relative path starts at the top of the checkout, not at the current directory.
    match repo.workdir() {
        Some(top) if url.starts_with('.') => Ok(top.join(url).to_string_lossy().into_owned()),
        _ => Ok(url.to_owned()),
    }
}

/// What a checkout has checked out.
#[derive(Clone)]
pub struct Head {
    /// The address of its remote `origin`.
    pub origin: Option<String>,
    /// `None` before the first commit.
    pub commit: Option<Oid>,
    pub branch: Option<String>,
    /// Whether its files are as they are committed, with no new manifest among them.
    pub is_clean: bool,
    /// Whether its branch has commits that the branch which it tracks lacks.
    pub is_ahead: bool,
    /// The path that was asked about, from the top of the checkout.
    pub directory: String,
}

/// `None` if `path` is in no checkout that may be read.
pub fn head(path: &Path) -> Option<Head> {
    let repo = Repository::discover(path).ok()?;
    let (head, origin) = (repo.head().ok(), repo.find_remote("origin").ok());
    let branch = head.as_ref().filter(|head| head.is_branch());
    let real = path.canonicalize().ok()?;
    let mut options = StatusOptions::new();
    options.include_untracked(true).recurse_untracked_dirs(true);
    let statuses = repo.statuses(Some(&mut options)).ok()?;
    // The report that is being written may be a new file too.
    let is_change = |entry: StatusEntry| {
        !entry.status().is_wt_new() || entry.path().is_ok_and(paths::is_manifest_file)
    };
    Some(Head {
        origin: origin.and_then(|origin| origin.url().ok().map(str::to_owned)),
        commit: head.as_ref().and_then(Reference::target),
        branch: branch.and_then(|branch| branch.shorthand().ok().map(str::to_owned)),
        is_ahead: branch.and_then(|it| commits_ahead(&repo, it)) > Some(0),
        is_clean: !statuses.iter().any(is_change),
        directory: real
            .strip_prefix(repo.workdir()?)
            .ok()?
            .display()
            .to_string(),
    })
}

/// `None` if it tracks no branch.
fn commits_ahead(repo: &Repository, branch: &Reference) -> Option<usize> {
    let upstream = repo.branch_upstream_name(branch.name().ok()?).ok()?;
    let theirs = repo.refname_to_id(upstream.as_str().ok()?).ok()?;
    let (ahead, _behind) = repo.graph_ahead_behind(branch.target()?, theirs).ok()?;
    Some(ahead)
}

/// The addresses of all remotes of the checkout at `top`.
pub fn remote_urls(top: &Path) -> Vec<String> {
    // Opening a repository is refused if another user owns it, as is common in CI.
    let config = if top.join(".git").is_dir() {
        git2::Config::open(&top.join(".git/config"))
    } else {
        Repository::open(top).and_then(|repo| repo.config())
    };

    let mut urls = Vec::new();
    let _ = config.and_then(|config| {
        let entries = config.entries(Some(r"^remote\..*\.(push)?url$"))?;
        entries.for_each(|entry| urls.extend(entry.value().map(str::to_owned)))
    });
    urls
}

/// Exports the files at the merge base of HEAD and `reference`. If the history does not show one,
/// as in a shallow clone, it exports those at `reference` itself.
pub fn export_fork_point(reference: &str, only_file: Option<&str>) -> Result<PathBuf> {
    let repo = open("`--since` needs git history", "run it in a checkout")?;
    let Some(commit) = resolve_commit(&repo, reference) else {
        return Err(failure(
            format!("`{reference}` is not a commit in this checkout"),
            "fetch it first; a CI checkout is often shallow",
        ));
    };

    let fork_point = repo
        .refname_to_id("HEAD")
        .and_then(|head| repo.merge_base(head, commit))
        .unwrap_or(commit);
    Snapshot::of(&repo, Some(fork_point))?.export(only_file)
}

/// `why_needed` and `help` go into the error if there is no checkout.
fn open(why_needed: &str, help: &str) -> Result<Repository> {
    Repository::discover(".").map_err(|error| {
        let reason = error.message();
        let cause = format!("{why_needed}, but there is no git checkout to read here: {reason}");
        failure(cause, help)
    })
}
