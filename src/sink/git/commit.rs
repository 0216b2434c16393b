//! Makes a commit with no work tree, and recognises one that pdbops made.

use std::path::Path;

use anyhow::{Context, Result};
use git2::{Oid, Repository, Signature};
use ssh_key::{HashAlg, LineEnding, PrivateKey};

use super::Draft;
use super::credentials::passphrase;
use super::snapshot::Snapshot;
use crate::plan::change::Change;
use crate::system::failure::failure;
use crate::words::{printable, put};

const SOURCE: &str = "Pdbops-Source: ";
const TREE: &str = "Pdbops-Tree: ";
const PROPOSAL: &str = "Pdbops-Proposal: ";
const OUTPUT: &str = "Pdbops-Output: ";
const BASE: &str = "Pdbops-Base: ";

pub struct Author {
    name: String,
    email: String,
    key: Option<PrivateKey>,
}

impl Author {
    pub fn new(name: &str, email: &str, signing_key: Option<&Path>) -> Result<Self> {
        Signature::now(name, email).map_err(|error| {
            failure(
                format!("the author is not valid: {}", error.message()),
                "check `--author-name` and `--author-email`",
            )
        })?;
        Ok(Self { name: name.to_owned(), email: email.to_owned(), key: signing_key.map(read_key).transpose()? })
    }
}

fn read_key(path: &Path) -> Result<PrivateKey> {
    let unusable = |cause: &str, help: &str| failure(format!("cannot sign with {}: {cause}", path.display()), help);
    let text = std::fs::read(path).with_context(|| format!("cannot read the signing key {}", path.display()))?;
    let mut key = PrivateKey::from_openssh(text)
        .map_err(|_| unusable("it is not an OpenSSH private key", "make one with `ssh-keygen -t ed25519`"))?;
    if key.is_encrypted() {
        key = passphrase()
            .and_then(|phrase| key.decrypt(phrase).ok())
            .ok_or_else(|| unusable("it is locked", "put its passphrase in PDBOPS_KEY_PASSPHRASE"))?;
    }
    key.sign("git", HashAlg::Sha512, b"")
        .map_err(|_| unusable("its type is not supported", "use an ed25519 or ecdsa-p256 key"))?;
    Ok(key)
}

/// The tree of `base` with the changes applied.
pub fn tree_with(repo: &Repository, base: &Snapshot, changes: &[Change]) -> Result<Oid> {
    let mut update = git2::build::TreeUpdateBuilder::new();
    for change in changes {
        anyhow::ensure!(
            !change.path.contains('\0') && !crate::paths::escapes(&change.path),
            "{} is not a path in the repository",
            change.path
        );
        let mode = base.mode_for(&change.path)?;
        match change.after() {
            Some(text) => update.upsert(change.path.as_str(), repo.blob(text.as_bytes())?, mode),
            None => update.remove(change.path.as_str()),
        };
    }
    let empty = repo.find_tree(repo.treebuilder(None)?.write()?)?;
    Ok(update.create_updated(repo, base.tree.as_ref().unwrap_or(&empty))?)
}

/// The trailers name the tree and a proposal's place, so that a commit that was amended, rebased or
/// merged elsewhere no longer passes for this proposal.
pub fn create(
    repo: &Repository,
    author: &Author,
    tree: Oid,
    parent: Option<Oid>,
    draft: &Draft,
    route: Option<&str>,
) -> Result<Oid> {
    let mut message = format!("{}\n\n{SOURCE}{}\n{TREE}{tree}\n", draft.message.trim(), draft.writers.join(","));
    if let Some((route, parent)) = route.zip(parent) {
        put!(message, "{PROPOSAL}{route}\n{BASE}{parent}");
        draft.outs.iter().for_each(|out| put!(message, "{OUTPUT}{}", printable(out)));
    }
    let signature = Signature::now(&author.name, &author.email)?;
    let (tree, parent) = (repo.find_tree(tree)?, parent.map(|id| repo.find_commit(id)).transpose()?);
    let parents: Vec<_> = parent.iter().collect();
    let Some(key) = &author.key else {
        return Ok(repo.commit(None, &signature, &signature, &message, &tree, &parents)?);
    };
    let content = repo.commit_create_buffer(&signature, &signature, &message, &tree, &parents)?;
    let seal = key
        .sign("git", HashAlg::Sha512, &content)
        .and_then(|seal| seal.to_pem(LineEnding::LF))
        .context("cannot sign the commit")?;
    Ok(repo.commit_signed(content.as_str()?, seal.trim_end(), None)?)
}

/// A proposal that is just as pdbops made it.
pub struct Proposed {
    pub tree: Oid,
    pub base: Oid,
    route: String,
    outs: Vec<String>,
}

impl Proposed {
    pub fn recognise(commit: &git2::Commit) -> Option<Self> {
        let trailers = commit.message().ok()?.rsplit("\n\n").next()?;
        let all = |name: &'static str| trailers.lines().filter_map(move |line| line.strip_prefix(name));
        // In a shallow repository, only the raw header still has the parents.
        let parents: Vec<&str> =
            commit.raw_header().ok()?.lines().filter_map(|line| line.strip_prefix("parent ")).collect();
        let (tree, base) = (commit.tree_id(), all(BASE).next()?);
        if all(TREE).next()? != tree.to_string() || parents != [base] || commit.author() != commit.committer() {
            return None;
        }
        Some(Self {
            tree,
            base: base.parse().ok()?,
            route: all(PROPOSAL).next()?.to_owned(),
            outs: all(OUTPUT).map(str::to_owned).collect(),
        })
    }

    /// Whether a run with this route and draft is the one that keeps it.
    pub fn is_kept_by(&self, route: &str, draft: &Draft) -> bool {
        self.route == route && draft.outs.iter().any(|out| self.outs.contains(&printable(out)))
    }

    pub fn describe(&self) -> String {
        format!("{}, for {}", self.route, crate::words::list(&self.outs))
    }
}
